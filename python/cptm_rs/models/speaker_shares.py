"""How much of each topic its main speakers supply."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from cptm_rs._utils.arrays import FloatArray
from cptm_rs._utils.sparse import build_indicator_matrix

_MAIN_SPEAKER_COUNT = 2
"""A state has two senators."""
_MIN_EFFECTIVE_ROWS = 20
"""A topic of fewer rows, by Kish's effective size, has few speakers whatever its subject."""


def compute_main_speaker_shares(row_topics: csr_array, speakers: pl.Series | None) -> FloatArray:
    """Return each topic's main speakers' share of it and of the corpus, shape (2, topics).

    `speakers` names the speaker of each row of `row_topics`. Without any, or for a topic of few
    rows, the shares are 0.
    """
    shares = np.zeros((2, row_topics.shape[1]))
    if speakers is None:
        return shares
    indices = (speakers.rank("dense").cast(pl.Int64) - 1).fill_null(-1).to_numpy()
    by_speaker = build_indicator_matrix(indices, int(indices.max()) + 1).astype(row_topics.dtype)
    counts, topic_sizes = (by_speaker @ row_topics).tocsc(), row_topics.sum(axis=0)
    corpus_shares = counts.sum(axis=1) / topic_sizes.sum()
    squares = np.bincount(row_topics.indices, row_topics.data**2, len(topic_sizes))
    for topic in np.flatnonzero(topic_sizes**2 > _MIN_EFFECTIVE_ROWS * squares):
        entries = slice(*counts.indptr[topic : topic + 2])
        main = np.argsort(-counts.data[entries], kind="stable")[:_MAIN_SPEAKER_COUNT]
        shares[0, topic] = counts.data[entries][main].sum() / topic_sizes[topic]
        shares[1, topic] = corpus_shares[counts.indices[entries][main]].sum()
    return shares
