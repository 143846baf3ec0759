"""Statements on attention: the main subjects, who owns which, and which rose or fell."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from cptm_rs.analysis.attention import compare_attention
from cptm_rs.analysis.comparison import MIN_SPEAKERS
from cptm_rs.analysis.controls import resolve_control
from cptm_rs.analysis.units import with_speakers
from cptm_rs.report.results import ModelResults
from cptm_rs.report.summary.sentences import (
    SIGNIFICANCE_LEVEL,
    Link,
    Statement,
    format_count,
    format_share,
    join_phrases,
    link_perspective,
    link_topic,
    state_finding,
    state_limit,
)
from cptm_rs.report.timeline import DAY_COLUMN, Timeline

MIN_RATIO = 1.5
"""A smaller difference in attention is not reported, however certain it is."""
_MIN_GENERAL_TOPIC_RATIO = 3
"""A topic of general vocabulary is reported only if it is this specific to a party or period."""
_SUBJECT_COUNT, _OWNED_TOPIC_COUNT, _CHANGED_TOPIC_COUNT = 5, 2, 3
_SHARE, _OTHER_SHARE = pl.col("share"), pl.col("other_share")


def describe_subjects(results: ModelResults) -> Iterator[Statement]:
    table = results.main_subjects
    largest = table.filter(~pl.col("is_general")).head(_SUBJECT_COUNT)
    if phrases := [
        t"{link_topic(results, topic)} ({format_share(share)})"
        for topic, share in largest.select("topic", "share").rows()
    ]:
        subject = "subjects are" if len(phrases) > 1 else "subject is"
        yield state_finding(
            t"By share of the topic words, the main {subject} {join_phrases(phrases)}."
        )
        larger = table.filter("is_general", pl.col("share") > largest["share"][-1])
        if larger.height:
            example = link_topic(results, larger["topic"][0])
            yield state_limit(t"That skips topics of general vocabulary, such as {example}.")
    if count := results.topics.height - table.height + len(results.fitted.edits.hidden):
        link = Link(format_count(count, "flagged or hidden topic"), "overview&card=set-apart")
        yield state_limit(t"The summary leaves out {link}.")


def select_higher_attention(table: pl.DataFrame) -> pl.DataFrame:
    """Keep the rows of `compare_attention` that are significant and large, the largest first."""
    is_large = (pl.col("ratio") >= MIN_RATIO) & (_SHARE >= MIN_RATIO * _OTHER_SHARE)
    # The topic's term of the Kullback-Leibler divergence favors topics that are not tiny.
    size = _SHARE * (_SHARE / _OTHER_SHARE.clip(1e-4)).log()
    significant = table.filter(is_large, pl.col("p_value") <= SIGNIFICANCE_LEVEL)
    return significant.sort(size, descending=True, maintain_order=True)


def describe_ownership(results: ModelResults) -> Iterator[Statement]:
    singular, plural = results.nouns
    if (table := results.attention) is None or table.is_empty():
        return
    if not table["p_value"].count():
        yield state_limit(
            t"Attention cannot be compared: a test needs {MIN_SPEAKERS} speakers of one "
            t"{singular}, and another {singular} that speaks in the same period."
        )
        return
    owned = _drop_general_topics(results, select_higher_attention(table))
    for (name,), topics in owned.group_by("perspective", maintain_order=True):
        rows = topics.head(_OWNED_TOPIC_COUNT).select("topic", "share", "other_share").rows()
        phrases = [
            t"{link_topic(results, topic, 'attention')} "
            t"({format_share(share)} against {format_share(other_share)})"
            for topic, share, other_share in rows
        ]
        yield state_finding(
            t"{link_perspective(results, name)} says more than the others about "
            t"{join_phrases(phrases)}."
        )
    others = [name for name in results.charted_perspectives if name not in owned["perspective"]]
    if owned.is_empty():
        yield state_limit(
            t"No {singular} gives a subject clearly more attention than the other {plural} do."
        )
    elif others:
        names = join_phrases(others, last=" or ")
        yield state_limit(
            t"No subject clearly belongs to {names}. A {singular} with few speakers seldom passes "
            t"this test."
        )


def describe_changes(results: ModelResults) -> Iterator[Statement]:
    if (timeline := results.timeline) is None:
        yield state_limit(
            t"Change cannot be measured: the texts have no dates, or all are from one period."
        )
        return
    changes, (early, late) = _find_changes(results, timeline), timeline.format_halves()
    lead = f"In {late}, compared with {early}, attention"
    for half, verb, columns in (
        (1, "rose", ("other_share", "share")),
        (0, "fell", ("share", "other_share")),
    ):
        rows = changes.filter(group=half).head(_CHANGED_TOPIC_COUNT).select("topic", *columns)
        if phrases := [
            t"{link_topic(results, topic, 'timeline')} "
            t"(from {format_share(before)} to {format_share(after)})"
            for topic, before, after in rows.rows()
        ]:
            yield state_finding(t"{lead} {verb} for {join_phrases(phrases)}.")
            lead = "It"
    if changes.is_empty():
        yield state_limit(t"No subject clearly rose or fell in {late}, compared with {early}.")


def _find_changes(results: ModelResults, timeline: Timeline) -> pl.DataFrame:
    """Return the topics that differ between the halves, among speakers and among days.

    One long debate raises a topic's share for many speakers at once, but only for one day.
    """
    fitted, halves = timeline.fitted, timeline.row_halves.fill_null(-1).to_numpy().astype(np.intp)
    no_control = resolve_control(fitted, None, halves)
    table = compare_attention(fitted, halves, 2, results.subjects, no_control)
    if timeline.days is not None:
        by_day = with_speakers(fitted, DAY_COLUMN)
        p_values = compare_attention(by_day, halves, 2, results.subjects, no_control)["p_value"]
        table = table.filter(p_values <= SIGNIFICANCE_LEVEL)
    return _drop_general_topics(results, select_higher_attention(table))


def _drop_general_topics(results: ModelResults, table: pl.DataFrame) -> pl.DataFrame:
    general = results.main_subjects.filter("is_general")["topic"]
    is_general = pl.col("topic").is_in(general.implode())
    return table.filter(~is_general | (pl.col("ratio") >= _MIN_GENERAL_TOPIC_RATIO))
