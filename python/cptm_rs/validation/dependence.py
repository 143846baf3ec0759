"""Groups of dependent documents: copies of one text, and texts of one speaker."""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from cptm_rs.corpus import Corpus, CorpusMetadata
from cptm_rs.models.matrices import digest_rows

type CorpusOrMatrix = Corpus | csr_array
type Clustering = csr_array
"""Shape (n_clusters, n_observations): the share of each observation in each cluster."""


def get_row_digests(texts: CorpusOrMatrix) -> NDArray[np.uint64]:
    return texts.row_digests if isinstance(texts, Corpus) else digest_rows(texts)


def get_row_lengths(texts: CorpusOrMatrix) -> NDArray[np.int64]:
    return np.asarray(texts.metadata.lengths if isinstance(texts, Corpus) else texts.sum(axis=1))


def find_copy_groups(texts: CorpusOrMatrix) -> NDArray[np.int64]:
    """Return each document's group of identical documents, numbered in order of appearance.

    An empty document is a group of its own.
    """
    digests, lengths = get_row_digests(texts), get_row_lengths(texts)
    if isinstance(texts, Corpus):
        documents, totals = texts.metadata.row_documents, np.zeros(len(texts), np.uint64)
        np.add.at(totals, documents[lengths > 0], digests[lengths > 0])
        digests, lengths = totals, np.bincount(documents[lengths > 0], minlength=len(texts))
    _, first_indices, groups = np.unique(digests, return_index=True, return_inverse=True)
    first_copies = np.where(lengths > 0, first_indices[groups], np.arange(len(groups)))
    return np.unique(first_copies, return_inverse=True)[1].astype(np.int64)


def build_clustering(labels: NDArray[np.integer]) -> Clustering:
    """Return the clustering in which observation `i` belongs to cluster `labels[i]`."""
    return csr_array((np.ones(len(labels)), (labels, np.arange(len(labels)))))


def cluster_documents(texts: CorpusOrMatrix) -> list[Clustering]:
    """Return the documents' clustering by copies and, if two speakers are named, by speaker."""
    clusterings = [build_clustering(find_copy_groups(texts))]
    speakers = texts.metadata.row_speakers if isinstance(texts, Corpus) else None
    if speakers is not None and speakers.drop_nulls().n_unique() > 1:
        clusterings.append(_cluster_by_speaker(texts.metadata, speakers))
    return clusterings


def _cluster_by_speaker(metadata: CorpusMetadata, speakers: pl.Series) -> Clustering:
    """A merged document is divided by token count. Unnamed speakers of a party are one cluster."""
    unnamed = "\0" + metadata.row_perspectives.fill_null("")
    labels = speakers.fill_null(unnamed).rank("dense").to_numpy() - 1
    documents, weights = metadata.row_documents, np.maximum(metadata.lengths, 1)
    return csr_array((weights / np.bincount(documents, weights)[documents], (labels, documents)))


def get_shared_values(metadata: CorpusMetadata, values: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Return each document's value of a row column, and whether its rows differ (then null)."""
    rows = pl.DataFrame({"document": metadata.row_documents, "value": values})
    groups = rows.group_by("document").agg(
        pl.col("value").first(), is_mixed=pl.col("value").n_unique() > 1
    )
    groups = groups.sort("document").with_columns(pl.when(~pl.col("is_mixed")).then("value"))
    return groups["value"].rename(values.name), groups["is_mixed"]
