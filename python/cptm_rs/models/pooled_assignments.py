"""Assignment of opinion tokens to topics, independently of perspective.

The sampler's assignments follow each perspective's counts, so by chance one party's "fair"
concentrates in one topic and another party's in a different one, which would look like
disagreement. Comparisons therefore reassign every token, using its document's topics and the pooled
opinions.
"""

from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from cptm_rs._utils.arrays import FloatArray
from cptm_rs.models.word_likelihoods import (
    WordTopicTable,
    build_word_topic_table,
    draw_topics,
    refit_word_topics,
    scale_counts,
)

_EM_ITERATIONS = 8


class PooledAssignments:
    """Expected and sampled topic assignments under the (topics, words) `pooled` opinions."""

    def __init__(
        self,
        assignments: pl.DataFrame,
        rows: NDArray[np.integer],
        document_topics: csr_array,
        pooled: FloatArray,
        threads: int,
    ) -> None:
        """`assignments` is sorted by document, and `rows` gives the input row of each entry."""
        n_documents, n_words = document_topics.shape[0], pooled.shape[1]
        offsets = np.searchsorted(
            assignments["document"].to_numpy(), np.arange(n_documents + 1, dtype=np.uint32)
        )
        columns = (assignments[name].to_numpy().astype(np.int32) for name in ("count", "word"))
        self.words = csr_array((*columns, offsets.astype(np.int32)), shape=(n_documents, n_words))
        """Counts, (documents, opinion words). A row may have duplicate entries for a word."""
        self.document_topics = document_topics
        self.pooled = pooled
        self._rows = rows
        self._table = build_word_topic_table(pooled)
        self._threads = threads

    @cached_property
    def scaled_counts(self) -> csr_array:
        """`words`, with each entry divided by its unnormalized likelihood in its document."""
        return scale_counts(self.words, self.document_topics, self._table, self._threads)

    @cached_property
    def tokens(self) -> pl.DataFrame:
        """One row per token, in document order: input row, word, and a sampled topic."""
        return pl.DataFrame(
            {
                "row": np.repeat(self._rows, self.words.data),
                "word": np.repeat(self.words.indices, self.words.data),
                "topic": draw_topics(
                    self.words,
                    self.document_topics,
                    self._refit_pooled_opinions(),
                    0,
                    self._threads,
                ),
            }
        )

    def _refit_pooled_opinions(self) -> WordTopicTable:
        """Return the pooled opinions without smoothing, estimated by expectation-maximization.

        Smoothing gives a topic the words of topics that co-occur with it. These differ between
        parties, so a test on such words would report spurious differences.
        """
        return refit_word_topics(
            self.words, self.document_topics, self._table, _EM_ITERATIONS, self._threads
        )
