"""The view of a formula's effects."""

import polars as pl

from cptm_rs.report.plots import model_charts
from cptm_rs.report.plots.primitives import Chart
from cptm_rs.report.results import ModelResults

_MAX_TERMS, _TOPIC_COUNT = 60, 20


def plot_term_charts(results: ModelResults) -> dict[str, Chart]:
    """Return, by term, a chart of the subjects on which its effect is most certain."""
    if results.effects is None:
        return {}
    names = {topic: f"{topic} {results.topic_names[topic]}" for topic in results.subjects.tolist()}
    table = results.effects.filter(pl.col("topic").is_in(list(names)))
    table = table.with_columns(pl.col("topic").replace_strict(names, return_dtype=pl.String))
    charts = {}
    for terms in table.partition_by("term", maintain_order=True)[:_MAX_TERMS]:
        clearest = terms.sort("p", nulls_last=True, maintain_order=True).head(_TOPIC_COUNT)
        chart = model_charts.plot_effects(clearest.sort("estimate", descending=True), "topic")
        if chart.table.height:
            charts[terms["term"][0]] = chart
    return charts
