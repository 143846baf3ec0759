"""Distribution of merged documents' counts over their input rows.

The sampler works on documents, but each token must count under its own row's metadata.
"""

from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from cptm_rs import _native
from cptm_rs._utils.batching import slice_by_size
from cptm_rs._utils.sparse import from_sparse_rows, to_ragged_arrays, to_uint32
from cptm_rs.corpus import CorpusMetadata
from cptm_rs.features.count_matrices import stack_batches
from cptm_rs.models.fitted import FittedModel

_BATCH_ENTRIES = 1 << 16


def merge_rows(counts: csr_array, metadata: CorpusMetadata) -> csr_array:
    """Sum a (rows, words) matrix into a (documents, words) matrix."""
    if metadata.merge_by is None:
        return counts
    offsets, rows = metadata.document_rows
    arrays = np.ones(len(rows), np.int32), rows.astype(np.int32), offsets.astype(np.int32)
    membership = csr_array(arrays, (len(metadata), len(rows)))
    slices = slice_by_size(membership @ (np.diff(counts.indptr) + 1), _BATCH_ENTRIES)
    return stack_batches(
        ((membership[batch] @ counts).sorted_indices() for batch in slices), counts.shape[1]
    )


def attach_row_counts(
    fitted: FittedModel, topic_rows: csr_array, opinion_rows: csr_array, thread_count: int
) -> FittedModel:
    """Return a merged model with its counts by row, given the (rows, words) matrices."""
    metadata, opinions = fitted.metadata, fitted.opinions
    if opinions is not None:
        assignments = _assign_to_rows(opinions.assignments, opinion_rows, metadata, thread_count)
        opinions = replace(opinions, assignments=assignments)
    row_topics = _compute_row_topics(fitted, topic_rows, thread_count)
    return replace(fitted, opinions=opinions, merged_row_topics=row_topics)


def _compute_row_topics(fitted: FittedModel, row_words: csr_array, thread_count: int) -> csr_array:
    """Return the expected topic counts of each row, as a (rows, topics) matrix."""
    counts, table = fitted.document_topics.sorted_indices(), fitted.inference_table
    row_topics = _native.compute_row_topics(
        to_ragged_arrays(*fitted.metadata.document_rows),
        _to_native_counts(row_words),
        (to_ragged_arrays(counts.indptr, counts.indices), counts.data),
        table.ravel(),
        table.shape[1],
        thread_count,
    )
    return from_sparse_rows(row_topics, fitted.n_topics)


def _assign_to_rows(
    assignments: pl.DataFrame, row_words: csr_array, metadata: CorpusMetadata, thread_count: int
) -> pl.DataFrame:
    """Convert (document, topic, word, count) to the same with a `row` column."""
    by_row = _native.assign_to_rows(
        to_ragged_arrays(*metadata.document_rows),
        _to_native_counts(row_words),
        tuple(column.to_numpy() for column in assignments),
        thread_count,
    )
    return pl.DataFrame(
        {
            "document": metadata.row_documents.astype(np.uint32)[by_row.rows],
            "row": by_row.rows,
            "topic": by_row.topics,
            "word": by_row.words,
            "count": by_row.counts,
        }
    )


def _to_native_counts(
    counts: csr_array,
) -> tuple[tuple[NDArray[np.uintp], NDArray[np.uint32]], NDArray[np.uint32]]:
    return to_ragged_arrays(counts.indptr, counts.indices), to_uint32(counts.data)
