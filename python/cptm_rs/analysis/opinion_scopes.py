"""The expected counts of the opinion words that belong to a topic."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from cptm_rs._utils.arrays import BoolArray, FloatArray
from cptm_rs._utils.batching import compute_offsets
from cptm_rs.analysis.lookup import require_opinions
from cptm_rs.analysis.speaker_evidence import WeightedCounts
from cptm_rs.models import FittedModel

_MIN_TOPIC_TOKENS = 0.25
"""Skip documents below this mean count: many have a topic in only one of the averaged states."""


class OpinionScopes:
    """Divides each opinion word among its document's topics, by the pooled opinions."""

    def __init__(self, fitted: FittedModel, row_mask: BoolArray | None = None) -> None:
        """With `row_mask`, only the words of those input rows count."""
        require_opinions(fitted)
        self._metadata, self._assignments = fitted.metadata, fitted.pooled_assignments
        self._document_topics = fitted.document_topics.tocsc()
        scaled = self._assignments.scaled_counts
        word_count = scaled.shape[1]
        entries = None if row_mask is None else np.flatnonzero(row_mask[fitted.opinion_rows])
        words = scaled.indices if entries is None else scaled.indices[entries]
        # NumPy sorts 16-bit keys by radix, in linear time.
        order = np.argsort(words.astype(np.min_scalar_type(word_count)), kind="stable")
        self._order = order if entries is None else entries[order]
        offsets = compute_offsets(np.bincount(words, minlength=word_count))
        rows = fitted.opinion_rows[self._order].astype(np.int32)
        self._scaled = csc_array(
            (scaled.data[self._order], rows, offsets.astype(np.int32)),
            (len(fitted.metadata.ids), word_count),
        )
        self._weighted = WeightedCounts.from_matrix(self._scaled)

    def count_corpus(self) -> WeightedCounts:
        """Return the counts in all topics together."""
        counts = self._assignments.words.data[self._order]
        return self._weighted._replace(counts=counts.astype(np.float32))

    def build(self, topic: int) -> WeightedCounts:
        """Return the expected counts in `topic`."""
        return self._weighted._replace(
            row_weights=self._get_row_weights(topic),
            term_weights=self._assignments.pooled[topic].astype(np.float32),
        )

    def count_by_word(self, topic: int) -> FloatArray:
        """Return each word's expected count in `topic`."""
        row_weights = self._get_row_weights(topic)
        return np.asarray(row_weights @ self._scaled * self._assignments.pooled[topic])

    def count_by_perspective(self, topic: int) -> FloatArray:
        """Return each perspective's expected number of opinion words in `topic`."""
        weighted, metadata = self.build(topic), self._metadata
        row_counts = self._scaled @ weighted.term_weights * weighted.row_weights
        groups = metadata.document_perspectives[metadata.row_documents] + 1
        return np.bincount(groups, row_counts, len(metadata.perspectives) + 1)[1:].astype(float)

    def _get_row_weights(self, topic: int) -> NDArray[np.float32]:
        table, weights = self._document_topics, np.zeros(len(self._metadata), np.float32)
        span = slice(*table.indptr[topic : topic + 2])
        weights[table.indices[span]] = table.data[span] * (table.data[span] >= _MIN_TOPIC_TOKENS)
        return weights.take(self._metadata.row_documents)
