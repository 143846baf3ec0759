"""Ranked opinion words of each perspective, for a topic or a query."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from cptm_rs._utils.arrays import BoolArray, FloatArray, IndexArray
from cptm_rs._utils.logging import logger
from cptm_rs._utils.progress import map_with_progress
from cptm_rs._utils.validation import validate_integer
from cptm_rs.analysis.comparison import Comparison
from cptm_rs.analysis.lookup import require_encoder, require_opinions, validate_topic_index
from cptm_rs.analysis.opinion_scopes import OpinionScopes
from cptm_rs.analysis.query import compute_query_mixture
from cptm_rs.analysis.speaker_evidence import ListingRule, TermComparison
from cptm_rs.analysis.word_lists import (
    RANKINGS,
    build_word_lists,
    format_word_table,
    is_by_probability,
)
from cptm_rs.errors import SettingError
from cptm_rs.models import FittedModel

MIN_QUERY_SCORE = 1.0
MIN_RELATIVE_TOPIC_WEIGHT = 0.1
"""Topics below this fraction of a query's largest topic weight are ignored."""
_RULE = ListingRule(z=1, strength=1, rate_ratio=1.5)


@dataclass(frozen=True, eq=False)
class OpinionScores:
    """The scored opinion words of several lists: one for each perspective in each topic."""

    sizes: FloatArray
    """The number of opinion tokens, shape (topics, perspectives)."""
    entries: pl.DataFrame
    """`row` (an index into the flattened `sizes`), `word` (a vocabulary index) and `score`."""


def get_opinion_vocabulary(fitted: FittedModel) -> pl.Series:
    return require_encoder(fitted).opinion_vocabulary


def split_ranking(by: str | Sequence[str]) -> tuple[str, list[str]]:
    """Return the ranking that `by` names, by default "distinctiveness", and its other names."""
    names: list[Any] = list(by) if isinstance(by, list | tuple) else [by]
    rankings = [name for name in names if str(name).lower() in RANKINGS]
    ranking, columns = ["distinctiveness", *rankings][-1], [n for n in names if n not in rankings]
    if columns and is_by_probability(ranking):
        raise SettingError(
            f"by (--by) cannot combine 'probability' with {columns[0]!r}, because the model has "
            "one set of probabilities."
        )
    return ranking, columns


def list_topic_opinions(
    fitted: FittedModel,
    topic: int | None,
    n: int,
    by: str,
    long: bool,
    control: str | None = None,
    thread_count: int = 1,
    row_mask: BoolArray | None = None,
) -> pl.DataFrame:
    """Return the top `n` opinion words of each perspective for `topic`, or for every topic."""
    topics = fitted.topic_ids if topic is None else np.array([validate_topic_index(fitted, topic)])
    if _is_by_probability(n, by, control):
        mixtures = (1.0 * (np.arange(fitted.n_topics) == index) for index in topics)
        scores = OpinionScores(
            _count_tokens(fitted, topics), _rank_by_probability(fitted, mixtures, n)
        )
    else:
        scores = score_opinions(fitted, topics, control, thread_count, row_mask)
    return tabulate_topic_opinions(fitted, topics, scores, n, long, row_mask)


def tabulate_topic_opinions(
    fitted: FittedModel,
    topics: IndexArray,
    scores: OpinionScores,
    n: int,
    long: bool,
    row_mask: BoolArray | None = None,
) -> pl.DataFrame:
    """Return the table of `list_topic_opinions`, given the `scores` of `topics`."""
    entries, perspective_count = _select_top_entries(scores.entries, n), scores.sizes.shape[1]
    rows, words, probabilities = (column.to_numpy() for column in entries)
    row_topics = np.repeat(topics.astype(np.int64), perspective_count)
    if long:
        estimate = require_opinions(fitted).estimate
        probabilities = estimate.compute_probabilities(
            rows % perspective_count, row_topics[rows], words
        )
    table = _build_opinion_table(fitted, scores.sizes.ravel(), entries, probabilities, row_mask)
    return format_word_table(table.insert_column(0, pl.Series("topic", row_topics)), long)


def list_query_opinions(
    fitted: FittedModel,
    query: str | Sequence[str],
    n: int,
    by: str,
    long: bool,
    control: str | None = None,
    row_mask: BoolArray | None = None,
) -> pl.DataFrame:
    """Return the top `n` opinion words of each perspective for the topic mixture of `query`."""
    estimate, mixture = require_opinions(fitted).estimate, compute_query_mixture(fitted, query)
    weights = compute_token_weights(fitted, mixture)
    topics = np.argsort(-mixture, kind="stable")[: np.count_nonzero(weights)]
    _log_query_topics(fitted, topics, mixture)
    if _is_by_probability(n, by, control):
        sizes, entries = _count_tokens(fitted, topics), _rank_by_probability(fitted, [mixture], n)
    else:
        scores = score_opinions(fitted, topics, control, row_mask=row_mask)
        sizes, entries = scores.sizes, _combine_scores(scores, mixture[topics])
    entries = _select_top_entries(entries, n)
    rows, words, probabilities = (column.to_numpy() for column in entries)
    if long:
        probabilities = estimate.compute_for_mixture(mixture)[rows, words]
    table = _build_opinion_table(fitted, weights[topics] @ sizes, entries, probabilities, row_mask)
    return format_word_table(table, long).with_columns(topics=topics.tolist())


def compute_token_weights(fitted: FittedModel, mixture: FloatArray) -> FloatArray:
    """Return per-topic token weights in [0, 1] under which the tokens follow `mixture`."""
    per_token = mixture / np.maximum(fitted.topic_sizes, 1)
    weights = per_token / per_token[mixture.argmax()]
    weights[mixture < MIN_RELATIVE_TOPIC_WEIGHT * mixture.max()] = 0
    return np.asarray(np.minimum(weights, 1))


def score_opinions(
    fitted: FittedModel,
    topics: IndexArray,
    control: str | None,
    thread_count: int = 1,
    row_mask: BoolArray | None = None,
) -> OpinionScores:
    """Return every distinctive opinion word of `topics`, scored by its strength."""
    scopes = OpinionScopes(fitted, row_mask)
    comparison = Comparison.build(fitted, control, row_mask=row_mask)
    comparison.log_limits(fitted)
    words, can_compare = TermComparison(comparison, scopes.count_corpus()), fitted.can_compare

    def score_topic(index: int) -> tuple[FloatArray, pl.DataFrame]:
        evidence = words.compare(scopes.build(topics[index]))
        sizes = evidence.candidates.token_counts
        if can_compare:
            table = evidence.find_distinctive_terms(_RULE)
        else:
            counts = scopes.count_by_word(topics[index])
            table = pl.DataFrame({"strength": counts}).with_row_index("term")
            table = table.filter(counts > 0).with_columns(group=int(sizes.argmax()))
        return sizes, table.select("group", "term", "strength", index=index)

    results = map_with_progress("Comparing", score_topic, range(len(topics)), thread_count)
    sizes, tables = zip(*results, strict=True)
    row = pl.col("index").cast(pl.Int64) * len(comparison.names) + pl.col("group")
    entries = pl.concat(tables).select(
        row=row, word=pl.col("term").cast(pl.Int64), score="strength"
    )
    return OpinionScores(np.array(sizes), entries)


def _is_by_probability(n: int, by: str, control: str | None) -> bool:
    """Validate the arguments, and return whether `by` is "probability"."""
    validate_integer("n (--words)", n, 1)
    if is_by_probability(by) and control is not None:
        raise SettingError("control (--control) requires by (--by) 'distinctiveness'.")
    return is_by_probability(by)


def _count_tokens(fitted: FittedModel, topics: IndexArray) -> FloatArray:
    return np.array(list(map(OpinionScopes(fitted).count_by_perspective, topics)))


def _rank_by_probability(
    fitted: FittedModel, mixtures: Iterable[FloatArray], n: int
) -> pl.DataFrame:
    """Return the entries of each perspective's `n` most probable words in each mixture."""
    tables = []
    for index, mixture in enumerate(mixtures):
        table = require_opinions(fitted).estimate.compute_for_mixture(mixture)
        cutoff = -min(n, table.shape[1])
        rows, words = np.nonzero(table >= np.partition(table, cutoff)[:, [cutoff]])
        columns = {"row": rows + index * len(table), "word": words, "score": table[rows, words]}
        tables.append(pl.DataFrame(columns))
    return pl.concat(tables)


def _combine_scores(scores: OpinionScores, weights: FloatArray) -> pl.DataFrame:
    """Combine the topics' scores by Stouffer's method, with 0 for a word that is not listed."""
    perspective_count = scores.sizes.shape[1]
    topic_weights = pl.Series(weights / np.linalg.norm(weights))
    weighted = scores.entries.with_columns(
        pl.col("row") % perspective_count,
        pl.col("score") * topic_weights.gather(scores.entries["row"] // perspective_count),
    )
    return weighted.group_by("row", "word").sum().filter(pl.col("score") >= MIN_QUERY_SCORE)


def _select_top_entries(entries: pl.DataFrame, n: int) -> pl.DataFrame:
    ranked = entries.sort("row", -pl.col("score"), "word")
    return ranked.filter(pl.int_range(pl.len()).over("row") < n)


def _log_query_topics(fitted: FittedModel, topics: IndexArray, mixture: FloatArray) -> None:
    descriptions = []
    for topic in topics[:5].tolist():
        counts = fitted.word_topics[:, [topic]].toarray().ravel()
        words = ", ".join(fitted.vocabulary.gather(np.argsort(-counts, kind="stable")[:3]))
        descriptions.append(f"{topic} ({fitted.labels.get(topic, words)}; {mixture[topic]:.0%})")
    others = f" and {len(topics) - 5:,} more" if len(topics) > 5 else ""
    logger.info(
        f"These are the opinions on the query's topics: {', '.join(descriptions)}{others}. "
        "For the sentences that have the query, use frames with the corpus."
    )


def _build_opinion_table(
    fitted: FittedModel,
    sizes: FloatArray,
    entries: pl.DataFrame,
    probabilities: FloatArray,
    row_mask: BoolArray | None,
) -> pl.DataFrame:
    metadata = fitted.metadata
    table = pl.DataFrame(
        {"perspective": metadata.perspectives, "speakers": metadata.speaker_counts}
    )
    if row_mask is not None:
        subset = metadata.take(np.flatnonzero(row_mask))
        speakers = pl.col("perspective").replace_strict(
            subset.perspectives, subset.speaker_counts, default=0
        )
        table = table.with_columns(speakers=speakers)
    table = table[np.arange(len(sizes)) % table.height]
    rows, words, scores = (column.to_numpy() for column in entries)
    lists = build_word_lists(
        rows, table.height, get_opinion_vocabulary(fitted).gather(words), probabilities, scores
    )
    return table.with_columns(opinion_words=sizes.round().astype(np.int64)).hstack(lists)
