"""Each group's distinctive words and phrases on a topic or near a query, and the shared ones."""

from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from cptm_rs._utils.arrays import BoolArray
from cptm_rs._utils.logging import logger
from cptm_rs._utils.progress import map_with_progress
from cptm_rs._utils.threads import resolve_thread_count, run_in_background
from cptm_rs._utils.validation import validate_integer
from cptm_rs.analysis.comparison import Comparison
from cptm_rs.analysis.lookup import require_terms, validate_topic_index
from cptm_rs.analysis.new_text import convert_to_corpus
from cptm_rs.analysis.periods import tabulate_by_period
from cptm_rs.analysis.scopes import Scope, TopicScopes, build_query_scope
from cptm_rs.analysis.speaker_evidence import (
    ListingRule,
    SpeakerEvidence,
    TermComparison,
    WeightedCounts,
)
from cptm_rs.errors import InputError, SettingError
from cptm_rs.models import FittedModel

_RULE = ListingRule(z=1.5, strength=2.25, rate_ratio=2)
SHARED_NAME = "(shared)"


def list_frames(
    fitted: FittedModel,
    build_comparison: Callable[[BoolArray | None], Comparison],
    topic: int | None,
    query: str | Sequence[str] | None,
    corpus: Any,
    *,
    by: str | Sequence[str] | None,
    n: int,
    shared: bool,
    long: bool,
    n_jobs: int | None,
) -> pl.DataFrame:
    """Return the frames of `topic`, of `query` in `corpus`, or of every topic.

    `build_comparison` takes the mask of a period's rows, or None for all rows.
    """
    table, n = require_terms(fitted), validate_integer("n (--words)", n, 1)
    if topic is not None and query is not None:
        raise SettingError("Give a topic or a query, not both.")
    comparison = build_comparison(None)
    if len(comparison.names) < 2:
        raise InputError("There is nothing to compare: the model has one perspective.")
    if query is not None and corpus is None:
        raise SettingError(
            "query (--query) searches sentences, which a model does not store: give the model's "
            "corpus (INPUT) too, or a topic (--topic)."
        )
    topics: Sequence[int] = fitted.topic_ids.tolist()
    if topic is not None:
        topics = [validate_topic_index(fitted, topic)]
    thread_count, query_scope = resolve_thread_count(n_jobs), None
    if query is not None:
        texts = convert_to_corpus(fitted, corpus, n_jobs, string_as="path")
        query_scope = build_query_scope(fitted, texts, query)
    elif not table.is_complete:
        logger.warning(
            "This model has no term table, so only its opinion words are compared; refit it for "
            "nouns, verbs and phrases."
        )
    corpus_counts = WeightedCounts.from_matrix(table.counts_by_term)

    def list_period(row_mask: BoolArray | None) -> pl.DataFrame:
        groups = comparison if row_mask is None else build_comparison(row_mask)
        groups.log_limits(fitted)
        if query_scope is not None:
            terms = TermComparison(groups, corpus_counts)
            return tabulate_frames(fitted, terms, query_scope, n, shared, long)
        with run_in_background(lambda: TermComparison(groups, corpus_counts), thread_count) as job:
            scopes = TopicScopes(fitted, topics)

            def list_topic(index: int) -> pl.DataFrame:
                scope = scopes.build(index)
                frames = tabulate_frames(fitted, job.result(), scope, n, shared, long)
                return frames.select(pl.lit(index, pl.Int64).alias("topic"), pl.all())

            return pl.concat(map_with_progress("Comparing", list_topic, topics, thread_count))

    return tabulate_by_period(fitted, by, list_period)


def tabulate_frames(
    fitted: FittedModel, comparison: TermComparison, scope: Scope, n: int, shared: bool, long: bool
) -> pl.DataFrame:
    """Return one row per listed term if `long`, and else one per group and one of shared terms."""
    evidence = comparison.compare(scope.weighted, scope.corpus_terms)
    terms = evidence.find_distinctive_terms(_RULE).sort("group", -pl.col("strength"), "term")
    names, unit_counts = comparison.names, evidence.unit_counts
    groups = (
        pl.DataFrame(
            {"perspective": [*names, SHARED_NAME], "speakers": [*unit_counts, unit_counts.sum()]},
            {"perspective": pl.String, "speakers": pl.Int64},
        )
        .with_row_index("group")
        .cast({"group": pl.Int64})
    )
    if shared or not long:
        shared_terms = _find_shared_terms(fitted, scope, evidence, terms["term"])
        terms = pl.concat(
            [terms, shared_terms.with_columns(group=pl.lit(len(names), pl.Int64))], how="diagonal"
        )
    if shared:
        groups = groups.tail(1)
    terms = terms.with_columns(
        pl.col("count", "other_count").round().cast(pl.Int64),
        word=scope.table.vocabulary.gather(terms["term"]),
        is_phrase=pl.col("term") >= scope.table.word_count,
    )
    terms = terms.with_columns(rank=pl.int_range(1, pl.len() + 1).over("group", "is_phrase"))
    terms = terms.filter(pl.col("rank") <= n)
    if long:
        table = groups.drop("speakers").join(terms, "group", maintain_order="right")
        table = table.select(
            "perspective", "word", "count", "speakers", "z", "strength", "other_count"
        )
    else:
        lists = terms.group_by("group").agg(
            words=pl.col("word").filter(~pl.col("is_phrase")),
            phrases=pl.col("word").filter("is_phrase"),
        )
        table = groups.join(lists, "group", "left", maintain_order="left").drop("group")
        table = table.with_columns(pl.col("words", "phrases").fill_null([]))
    if comparison.is_descriptive:
        return table.with_columns(speakers=pl.lit(None, pl.Int64))
    return table


def _find_shared_terms(
    fitted: FittedModel, scope: Scope, evidence: SpeakerEvidence, distinctive: pl.Series
) -> pl.DataFrame:
    """Return the terms that each large group uses and none overuses, most specific first."""
    table = evidence.find_shared_terms().filter(~pl.col("term").is_in(distinctive.implode()))
    terms, totals = table["term"].to_numpy(), require_terms(fitted).totals
    indices = terms if scope.corpus_terms is None else scope.corpus_terms[terms]
    lift = table["rate"] / pl.Series(totals[indices] / totals.sum())
    # A term's part of the Kullback-Leibler divergence of the scope from the corpus.
    table = table.with_columns(score=pl.col("count") * lift.log())
    is_listed = (pl.col("score") > 0) & pl.Series(indices >= 0)
    is_listed &= ~scope.table.vocabulary.gather(terms).is_in(list(scope.query_lemmas))
    return table.filter(is_listed).sort(-pl.col("score"), "term").drop("score", "rate")
