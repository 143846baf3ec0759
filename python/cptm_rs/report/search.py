"""The search index, from which search_index.js computes `list_query_opinions` in the browser."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from cptm_rs.analysis import opinions
from cptm_rs.models import FittedModel

_COUNT_SCALE = 50
"""Counts are stored as integer multiples of 1 / `_COUNT_SCALE`."""


def build_search_index(
    fitted: FittedModel, scores: opinions.OpinionScores | None
) -> dict[str, Any]:
    """Return the index, given the `scores` of every listed topic. It holds no running text."""
    encoder = fitted.encoder
    index: dict[str, Any] = {
        "words": fitted.vocabulary.to_list(),
        "forms": [] if encoder is None else encoder.forms.rows(),
        "tooCommon": [] if encoder is None else encoder.too_common,
        "wordTopics": _encode_matrix(fitted.word_topics),
        "beta": fitted.sampler_config.beta,
        "topicSizes": (fitted.topic_sizes * fitted.is_listed).tolist(),
        "wordTotals": fitted.word_totals.tolist(),
        "countScale": _COUNT_SCALE,
    }
    if encoder is not None and scores is not None:
        rows, words, values = scores.entries.select("row", "word", "score").sort("row", "word")
        # Index by topic number, with empty rows for the topics that are not listed.
        all_rows = np.arange(fitted.n_topics * scores.sizes.shape[1]).reshape(fitted.n_topics, -1)
        row_numbers = all_rows[fitted.topic_ids].ravel()
        used_words, columns = np.unique(words, return_inverse=True)
        index |= {
            "opinionWords": encoder.opinion_vocabulary.gather(used_words).to_list(),
            "opinionScores": {
                "rowOffsets": np.searchsorted(
                    row_numbers[rows], np.arange(all_rows.size + 1)
                ).tolist(),
                "columns": columns.tolist(),
                "values": values.round(5).to_list(),
            },
            "minQueryScore": opinions.MIN_QUERY_SCORE,
            "minRelativeTopicWeight": opinions.MIN_RELATIVE_TOPIC_WEIGHT,
        }
    return index


def _encode_matrix(matrix: csr_array) -> dict[str, list[int]]:
    """Encode a CSR matrix with fixed-point values and column deltas, which compress well."""
    matrix = matrix.sorted_indices()
    column_deltas = np.diff(matrix.indices.astype(np.int64), prepend=0)
    row_starts = matrix.indptr[:-1][np.diff(matrix.indptr) > 0]
    column_deltas[row_starts] = matrix.indices[row_starts]
    return {
        "rowOffsets": matrix.indptr.tolist(),
        "columnDeltas": column_deltas.tolist(),
        "values": (matrix.data * _COUNT_SCALE).round().astype(np.int64).tolist(),
    }
