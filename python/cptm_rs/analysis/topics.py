"""Ranked words of each topic."""

from collections.abc import Iterator, Sequence
from numbers import Real

import numpy as np
import polars as pl

from cptm_rs._utils.arrays import FloatArray, IndexArray
from cptm_rs._utils.sparse import normalize_rows
from cptm_rs._utils.validation import validate_integer
from cptm_rs.analysis.topic_flags import TOP_WORD_COUNT, flag_topics
from cptm_rs.analysis.word_lists import (
    build_lists_from_rows,
    find_top_indices,
    format_word_table,
    is_by_probability,
)
from cptm_rs.errors import SettingError
from cptm_rs.models import FittedModel

_LIFT_WEIGHT = 0.5


def describe_topics(fitted: FittedModel, n: int, by: str) -> pl.DataFrame:
    """Return `list_topics` with each topic's flags, its replication and any merged members."""
    topics, replication = fitted.topic_ids, fitted.replication
    n = validate_integer("n (--words)", n, 1)
    most_probable = _rank_topic_words(fitted, max(n, TOP_WORD_COUNT), "probability")
    ranked = most_probable if is_by_probability(by) else _rank_topic_words(fitted, n, by)
    table = format_word_table(ranked, long=False).with_columns(
        pl.col("words").list.head(min(n, len(fitted.vocabulary))),
        flag_topics(fitted, most_probable),
        replication=pl.lit(None, pl.Float64) if replication is None else replication[topics],
    )
    if groups := fitted.edits.groups:
        members = pl.Series([groups.get(topic) for topic in topics], dtype=pl.List(pl.Int64))
        return table.with_columns(merged=members)
    return table


def list_topics(fitted: FittedModel, n: int, by: str, long: bool) -> pl.DataFrame:
    """Return each topic's share of the corpus and its top `n` words, ranked by `by`."""
    return format_word_table(_rank_topic_words(fitted, n, by), long)


def _rank_topic_words(fitted: FittedModel, n: int, by: str) -> pl.DataFrame:
    """Return `topic`, `share`, and the list columns `words`, `probability` and `score`."""
    shares = normalize_rows(fitted.topic_sizes.copy())
    # This is Sievert and Shirley's relevance, without its logarithm.
    scale = _compute_marginal_probabilities(fitted) ** (
        0 if is_by_probability(by) else -_LIFT_WEIGHT
    )
    rows = []
    for word_indices, _, probabilities in _iterate_topic_words(fitted):
        scores = probabilities * scale[word_indices]
        top_indices = find_top_indices(scores, n)
        rows.append((word_indices[top_indices], probabilities[top_indices], scores[top_indices]))
    words = build_lists_from_rows(rows, fitted.vocabulary)
    topics = fitted.topic_ids
    return pl.DataFrame({"topic": topics, "share": shares[topics]}).hstack(words)


def rank_relevant_words(
    fitted: FittedModel, weights: Sequence[float], n: int, topic: int | None = None
) -> pl.DataFrame:
    """Return the top `n` words at each weight of Sievert and Shirley's relevance.

    Weight 1 ranks by probability. The columns are `topic`, `weight`, `word`, and the word's counts
    `in_topic` and `in_corpus`.
    """
    n = validate_integer("n", n, 1)
    if not all(isinstance(weight, Real) and 0 <= weight <= 1 for weight in weights):
        raise SettingError(f"relevance must be from 0 to 1, not {weights[0]!r}.")
    marginals, totals = _compute_marginal_probabilities(fitted), fitted.word_topics.sum(axis=1)
    tables = []
    for topic_index, (word_indices, counts, probabilities) in zip(
        fitted.topic_ids, _iterate_topic_words(fitted), strict=True
    ):
        if topic not in (None, topic_index):
            continue
        top_indices = np.concatenate(
            [
                find_top_indices(probabilities * marginals[word_indices] ** (weight - 1.0), n)
                for weight in weights
            ]
        )
        columns = {
            "topic": np.full(len(top_indices), topic_index),
            "weight": np.repeat(np.array(weights, float), len(top_indices) // len(weights)),
            "word": fitted.vocabulary.gather(word_indices[top_indices]),
            "in_topic": counts[top_indices],
            "in_corpus": totals[word_indices[top_indices]],
        }
        tables.append(pl.DataFrame(columns))
    return pl.concat(tables)


def _iterate_topic_words(
    fitted: FittedModel,
) -> Iterator[tuple[IndexArray, FloatArray, FloatArray]]:
    """Yield the non-zero word indices, counts and probabilities of each of `topic_ids`.

    This avoids the dense `topic_word` matrix, which is much larger.
    """
    counts, totals = fitted.word_topics.T.tocsr(), _compute_smoothed_totals(fitted)
    for topic in fitted.topic_ids:
        start, end = counts.indptr[topic : topic + 2]
        topic_counts = counts.data[start:end]
        yield (
            counts.indices[start:end],
            topic_counts,
            (topic_counts.astype(np.float64) + fitted.sampler_config.beta) / totals[topic],
        )


def _compute_smoothed_totals(fitted: FittedModel) -> FloatArray:
    return np.asarray(fitted.word_totals + fitted.sampler_config.beta * fitted.word_topics.shape[0])


def _compute_marginal_probabilities(fitted: FittedModel) -> FloatArray:
    """Return each word's probability in the corpus, of shape (n_words,)."""
    weights = normalize_rows(fitted.topic_sizes.copy()) / _compute_smoothed_totals(fitted)
    return np.asarray(fitted.word_topics @ weights + fitted.sampler_config.beta * weights.sum())
