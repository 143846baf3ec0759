"""Likelihoods of words under their documents' mixtures of fixed topics."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from cptm_rs import _native
from cptm_rs._utils.sparse import normalize_rows, to_entry_arrays, to_token_arrays

type WordTopicTable = NDArray[np.float32]
"""Word probabilities, (words, topics), in C order."""

_BATCH_CELLS = 4_000_000
_MIN_COUNT = 1e-3


def slice_dense_batches(n_rows: int, width: int) -> list[slice]:
    """Return one or more slices of rows, each small enough to convert to a dense array."""
    batch_size = max(1, _BATCH_CELLS // width)
    return [slice(start, start + batch_size) for start in range(0, max(1, n_rows), batch_size)]


def build_word_topic_table(topic_word: NDArray[Any]) -> WordTopicTable:
    """Convert (topics, words) probabilities to the layout that the extension reads."""
    return np.ascontiguousarray(topic_word.T, np.float32)


def compute_word_likelihoods(
    words: csr_array, mixtures: csr_array, table: WordTopicTable, threads: int
) -> NDArray[np.float32]:
    """For each stored (d, w), the sum over k of mixtures[d, k] * table[w, k]."""
    return _native.compute_word_likelihoods(
        (to_entry_arrays(words), *_to_native_arrays(mixtures, table)), threads
    )


def draw_topics(
    words: csr_array, mixtures: csr_array, table: WordTopicTable, seed: int, threads: int
) -> NDArray[np.uint16]:
    """Draw a topic k for each token (d, w), in proportion to mixtures[d, k] * table[w, k]."""
    return _native.draw_word_topics(
        (to_token_arrays(words), *_to_native_arrays(mixtures, table)), seed, threads
    )


def scale_counts(
    words: csr_array, mixtures: csr_array, table: WordTopicTable, threads: int
) -> csr_array:
    """Return `words`, with each entry divided by its unnormalized likelihood in its document."""
    values = words.data / compute_word_likelihoods(words, mixtures, table, threads)
    return csr_array((values.astype(np.float32), words.indices, words.indptr), words.shape)


def sum_mixtures_by_word(words: csr_array, mixtures: csr_array) -> WordTopicTable:
    """Return `words.T @ mixtures`. With one side dense, the product is several times as fast."""
    sums = np.zeros((words.shape[1], mixtures.shape[1]), np.float32)
    for rows in slice_dense_batches(*mixtures.shape):
        sums += words[rows].T @ mixtures[rows].toarray()
    return sums


def normalize_word_counts(counts: WordTopicTable) -> WordTopicTable:
    """Convert (words, topics) counts to probabilities, none of which is zero."""
    return build_word_topic_table(normalize_rows((counts + _MIN_COUNT).T))


def refit_word_topics(
    words: csr_array, mixtures: csr_array, table: WordTopicTable, iterations: int, threads: int
) -> WordTopicTable:
    """Improve `table` by expectation-maximization, with the `mixtures` held fixed."""
    for _ in range(iterations):
        scaled_counts = scale_counts(words, mixtures, table, threads)
        table = normalize_word_counts(sum_mixtures_by_word(scaled_counts, mixtures) * table)
    return table


def _to_native_arrays(
    mixtures: csr_array, table: WordTopicTable
) -> tuple[Any, WordTopicTable, WordTopicTable]:
    return to_entry_arrays(mixtures), mixtures.data.astype(np.float32, copy=False), table.ravel()
