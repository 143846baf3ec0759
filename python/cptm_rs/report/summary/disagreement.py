"""Statements on the topics that the perspectives word differently."""

from collections.abc import Iterator
from string.templatelib import Template

import polars as pl

from cptm_rs.report.results import ModelResults
from cptm_rs.report.summary.sentences import (
    SIGNIFICANCE_LEVEL,
    Link,
    Statement,
    format_count,
    join_phrases,
    link_perspective,
    link_topic,
    state_finding,
    state_limit,
)

_TOPIC_COUNT, _PERSPECTIVE_COUNT, _WORD_COUNT = 3, 3, 3


def describe_disagreement(results: ModelResults) -> Iterator[Statement]:
    plural = results.nouns[1]
    if results.contested is None:
        if len(results.colors) > 1:
            yield state_limit(
                t"The model has no opinion words of two {plural}, so their wording, tone and "
                t"positions cannot be compared."
            )
        return
    table = results.contested.filter(pl.col("topic").is_in(results.subjects.tolist()))
    contested = table.filter("contested")["topic"]
    if len(contested):
        link = Link(f"{len(contested):,} of {format_count(table.height, 'topic')}", "overview")
        yield state_finding(t"The {plural} use different words on {link}.")
    elif table["contested"].count():
        yield state_limit(
            t"The test finds no single topic on which the {plural} clearly differ in wording."
        )
    for rank, topic in enumerate(contested.head(_TOPIC_COUNT)):
        lead = "They differ most on" if rank == 0 else "Next comes" if rank == 1 else "Then"
        yield state_finding(
            t"{lead} {link_topic(results, topic, 'frames')}{_describe_frames(results, topic)}."
        )
    if count := table["contested"].null_count():
        yield state_limit(
            t"For {format_count(count, 'topic')}, there are too few speakers or words for a "
            t"verdict."
        )


def describe_polarization(results: ModelResults) -> Iterator[Statement]:
    if results.polarization is None:
        return
    _, trend = results.polarization
    slope, p_value = trend.select("slope", "p").row(0)
    link, plural = Link("Polarization", "positions&card=polarization"), results.nouns[1]
    if p_value is None:
        return
    if p_value > SIGNIFICANCE_LEVEL:
        yield state_limit(t"{link} shows no clear trend.")
    else:
        verb, comparative = ("rose", "easier") if slope > 0 else ("fell", "harder")
        yield state_finding(
            t"{link} {verb}: it became {comparative} to tell the {plural} apart by their words."
        )


def _describe_frames(results: ModelResults, topic: int) -> Template:
    """Return ", where A says ... and B says ...", or nothing if no term is distinctive."""
    if results.frames is None:
        return t""
    terms = results.filter_charted(results.frames.filter(topic=topic)).sort(
        "z", descending=True, maintain_order=True
    )
    lists = terms.group_by("perspective", maintain_order=True).agg(pl.col("word").head(_WORD_COUNT))
    phrases = [
        t"{link_perspective(results, name, 'frames')} says "
        t"{', '.join(f'“{word}”' for word in words)}"
        for name, words in lists.head(_PERSPECTIVE_COUNT).rows()
    ]
    return t": {join_phrases(phrases, '; ', '; ')}" if phrases else t""
