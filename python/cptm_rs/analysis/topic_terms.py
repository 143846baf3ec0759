"""Assignment of the term table's tokens to topics, independently of perspective."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from cptm_rs._utils.arrays import BoolArray, FloatArray, IndexArray
from cptm_rs._utils.batching import compute_offsets
from cptm_rs._utils.sparse import get_row_indices
from cptm_rs.analysis.lookup import require_terms
from cptm_rs.models import FittedModel
from cptm_rs.models.word_likelihoods import (
    WordTopicTable,
    draw_topics,
    normalize_word_counts,
    refit_word_topics,
    sum_mixtures_by_word,
)

_EM_ITERATIONS = 8
_MAX_EM_ENTRIES = 300_000
"""Above this many non-zero counts, the iterations use a subsample of the rows."""
_MIN_EM_ROWS = 10
"""A term in fewer rows of the subsample keeps its initial estimate."""


def compute_row_mixtures(fitted: FittedModel) -> csr_array:
    """Return each row's topic shares, (rows, topics); all zero for a row without topic words."""
    mixtures = fitted.row_topics.astype(np.float32)
    mixtures.data /= mixtures.sum(axis=1).clip(1e-30)[get_row_indices(mixtures)]
    return mixtures


def estimate_term_topics(counts: csr_array, mixtures: csr_array) -> WordTopicTable:
    """Return (terms, topics) probabilities, with each row's terms divided by its topic shares."""
    return normalize_word_counts(sum_mixtures_by_word(counts.astype(np.float32), mixtures))


@dataclass(frozen=True, eq=False)
class TopicTerms:
    """The input row and the term of every token, sorted by topic and then by row."""

    rows: NDArray[np.int32]
    terms: NDArray[np.int32]
    topic_offsets: IndexArray
    term_count: int

    @classmethod
    def draw(cls, fitted: FittedModel, threads: int) -> TopicTerms:
        """Draw each token's topic from its posterior. Rows without topic words are left out.

        Weighting whole rows by topic share instead would carry the disagreement on one topic over
        to every topic that occurs with it.
        """
        mixtures = compute_row_mixtures(fitted)
        rows = np.flatnonzero(mixtures.sum(axis=1)).astype(np.int32)
        counts, mixtures = require_terms(fitted).counts[rows], mixtures[rows]
        topics = draw_topics(
            counts, mixtures, _fit_term_topics(counts, mixtures, threads), 0, threads
        )
        order = np.argsort(topics, kind="stable")
        return cls(
            np.repeat(rows, counts.sum(axis=1))[order],
            np.repeat(counts.indices, counts.data)[order],
            compute_offsets(np.bincount(topics, minlength=fitted.n_topics)),
            counts.shape[1],
        )

    def select(self, row_mask: BoolArray) -> TopicTerms:
        """Return the tokens of the input rows for which `row_mask` is true."""
        tokens = np.flatnonzero(row_mask[self.rows])
        offsets = np.searchsorted(tokens, self.topic_offsets)
        return TopicTerms(self.rows[tokens], self.terms[tokens], offsets, self.term_count)

    def sample_tokens(
        self, rates: FloatArray, max_tokens: int, rng: np.random.Generator
    ) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """Sample each topic's tokens at its rate in [0, 1], scaled down to about `max_tokens`.

        Returns the input row and the term of each token.
        """
        rates = rates * min(1, max_tokens / max(1, rates @ np.diff(self.topic_offsets)))
        spans = [
            (np.arange(*self.topic_offsets[topic : topic + 2]), rates[topic])
            for topic in np.flatnonzero(rates)
        ]
        tokens = np.concatenate([span[rng.random(len(span)) < rate] for span, rate in spans])
        return self.rows[tokens], self.terms[tokens]

    def sample_counts(
        self, rates: FloatArray, max_tokens: int, rng: np.random.Generator
    ) -> tuple[csr_array, NDArray[np.int32]]:
        """Return `sample_tokens` as counts by term, and the input row of each of their rows."""
        rows, terms = self.sample_tokens(rates, max_tokens, rng)
        starts = np.flatnonzero(np.diff(rows, prepend=-1))
        offsets = np.append(starts, len(rows)).astype(np.int32)
        arrays = np.ones(len(rows)), terms, offsets
        return csr_array(arrays, (len(starts), self.term_count)), rows[starts]


def _fit_term_topics(counts: csr_array, mixtures: csr_array, threads: int) -> WordTopicTable:
    """Return `estimate_term_topics`, with the frequent terms separated further by topic."""
    table = estimate_term_topics(counts, mixtures)
    rows = slice(None, None, counts.nnz // _MAX_EM_ENTRIES + 1)
    counts, mixtures = counts[rows], mixtures[rows]
    terms = np.flatnonzero(np.bincount(counts.indices, minlength=len(table)) >= _MIN_EM_ROWS)
    if len(terms):
        masses = table[terms].sum(axis=0)
        table[terms] = masses * refit_word_topics(
            counts[:, terms], mixtures, table[terms] / masses, _EM_ITERATIONS, threads
        )
    return table
