"""Inference of the topic mixtures of new documents, with the topics held fixed."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array, vstack

from cptm_rs import _native
from cptm_rs._utils.arrays import FloatArray
from cptm_rs._utils.progress import track_progress
from cptm_rs._utils.sparse import (
    build_indicator_matrix,
    get_row_indices,
    normalize_rows,
    to_entry_arrays,
)
from cptm_rs.models.fitted import FittedModel
from cptm_rs.models.keyword_priors import weight_keyword_topics
from cptm_rs.models.word_likelihoods import (
    WordTopicTable,
    compute_word_likelihoods,
    slice_dense_batches,
)

_NEGLIGIBLE_SHARE = 1e-4


def infer_mixtures(fitted: FittedModel, topic_words: csr_array, threads: int) -> FloatArray:
    """Return (documents, topics) mixtures. An empty document gets the prior's mean."""
    mixtures = np.empty((topic_words.shape[0], fitted.n_topics))
    for rows, batch in iter_mixture_batches(fitted, topic_words, threads):
        mixtures[rows] = batch
    return mixtures


def iter_mixture_batches(
    fitted: FittedModel, topic_words: csr_array, threads: int
) -> Iterator[tuple[slice, FloatArray]]:
    """Yield the result of `infer_mixtures` in batches, each with its slice of rows."""
    if fitted.unmerged is not None:
        # A merged topic's share is the sum of its members' shares, as in the training documents.
        membership = build_indicator_matrix(
            fitted.edits.get_targets(fitted.n_topics), fitted.n_topics
        )
        for rows, mixtures in iter_mixture_batches(fitted.unmerged, topic_words, threads):
            yield rows, mixtures @ membership.T
        return
    n_documents = topic_words.shape[0]
    with track_progress("Inferring", n_documents) as report:
        for rows in slice_dense_batches(n_documents, fitted.n_topics):
            batch = topic_words[rows]
            batch.sum_duplicates()
            counts = _native.infer_topic_counts(
                to_entry_arrays(batch),
                batch.data.astype(np.float32),
                fitted.inference_table.ravel(),
                fitted.alpha.tolist(),
                threads,
                lambda done, start=rows.start: report(start + done),  # type: ignore[misc]
            )
            counts = counts.reshape(-1, fitted.n_topics)
            if fitted.sampler_config.keyword_priors:
                counts = weight_keyword_topics(
                    csr_array(counts), batch, fitted.sampler_config
                ).toarray()
            yield rows, normalize_rows(counts + fitted.alpha)


def compute_log_likelihoods(
    words: csr_array, mixtures: csr_array, table: WordTopicTable, threads: int
) -> FloatArray:
    """Return each document's log-likelihood under its mixture of the topics in `table`."""
    log_likelihoods = np.log(
        compute_word_likelihoods(words, mixtures, table, threads), dtype=np.float64
    )
    return np.bincount(get_row_indices(words), words.data * log_likelihoods, words.shape[0]).astype(
        np.float64
    )


def to_full_csr(mixtures: FloatArray, n_columns: int) -> csr_array:
    """Convert to CSR with every entry stored, which avoids SciPy's search for zeros."""
    n_documents, n_topics = mixtures.shape
    topics = np.tile(np.arange(n_topics, dtype=np.int32), n_documents)
    offsets = np.arange(n_documents + 1, dtype=np.int32) * n_topics
    return csr_array(
        (mixtures.astype(np.float32).ravel(), topics, offsets), (n_documents, n_columns)
    )


def infer_pruned_mixtures(fitted: FittedModel, topic_words: csr_array, threads: int) -> csr_array:
    """Return sparse mixtures: topics of negligible share are dropped, to save time later."""
    batches = []
    for _, mixtures in iter_mixture_batches(fitted, topic_words, threads):
        threshold = np.minimum(_NEGLIGIBLE_SHARE, mixtures.mean(axis=1, keepdims=True) / 100)
        batches.append(
            csr_array(
                normalize_rows(np.where(mixtures >= threshold, mixtures, 0)).astype(np.float32)
            )
        )
    return vstack(batches, format="csr")
