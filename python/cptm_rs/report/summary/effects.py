"""Statements on the effects of a formula's terms on attention."""

from collections.abc import Iterator

import polars as pl

from cptm_rs.report.results import ModelResults
from cptm_rs.report.summary.sentences import (
    SIGNIFICANCE_LEVEL,
    Link,
    Statement,
    format_count,
    link_topic,
    state_finding,
    state_limit,
)

_EFFECT_COUNT = 4


def describe_effects(results: ModelResults) -> Iterator[Statement]:
    if results.effects is None:
        return
    table = results.effects.filter(pl.col("topic").is_in(results.subjects.tolist())).drop_nulls("q")
    significant = table.filter(pl.col("q") <= SIGNIFICANCE_LEVEL)
    formula = Link(str(results.formula), "effects")
    if significant.is_empty():
        yield state_limit(t"No term of {formula} has a clear effect on the attention to a subject.")
        return
    yield state_finding(
        t"Of {format_count(table.height, 'effect')} of {formula} on attention, "
        t"{significant.height:,} passed the test."
    )
    # The coefficient of a spline or an interaction means nothing by itself.
    is_simple = pl.col("reference").is_not_null() | ~pl.col("term").str.contains(r"[\[(:]")
    certainty = (pl.col("estimate") / pl.col("standard_error")).abs()
    strongest = significant.filter(is_simple).sort(certainty, descending=True)
    strongest = strongest.filter(pl.col("topic").is_first_distinct()).head(_EFFECT_COUNT)
    for row in strongest.iter_rows(named=True):
        direction = "more" if row["estimate"] > 0 else "less"
        size = f"{100 * abs(row['estimate']):.2g} percentage points {direction}"
        link = link_topic(results, row["topic"], "effects")
        if row["reference"] is None:
            yield state_finding(t"Each unit of {row['term']} goes with {size} attention to {link}.")
        else:
            yield state_finding(
                t"Texts whose {row['column']} is {row['level']}, rather than {row['reference']}, "
                t"give {size} attention to {link}."
            )
