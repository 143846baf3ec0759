"""The charts of each kind of validation result."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import polars as pl

from cptm_rs.report.plots import model_charts, primitives
from cptm_rs.report.plots.colors import BLUE, ORANGE
from cptm_rs.report.plots.primitives import Chart, build_axis
from cptm_rs.validation import Result

_ACCURACY_AXIS = build_axis("accuracy", ".0%", range=[-0.02, 1.02])


def plot_result(result: Result) -> list[Chart]:
    """Return the non-empty charts of `result`; an empty list for a kind that has only tables."""
    plot = _PLOTTERS.get(result.kind)
    return [] if plot is None else [chart for chart in plot(result) if chart.table.height]


def _plot_fit(result: Result) -> Iterator[Chart]:
    table, x = result["perplexity"], build_axis("perplexity (lower is better)", rangemode="tozero")
    yield primitives.plot_dots("Held-out perplexity", table, "words", "perplexity", x, "baseline")
    yield model_charts.plot_convergence(result["trace"])


def _plot_coherence(result: Result) -> Iterator[Chart]:
    table = (
        result["topics"]
        .select(model_charts.get_numbered_topic_names(result["topics"]), "npmi", "exclusivity")
        .drop_nulls()
    )
    trace = {
        "type": "scatter",
        "mode": "markers",
        "x": primitives.round_values(table["npmi"]),
        "y": primitives.round_values(table["exclusivity"]),
        "marker": {"color": BLUE, "size": 8, "opacity": 0.75},
        "hovertext": list(map(primitives.escape_plot_text, table["topic"])),
        "hoverinfo": "text",
    }
    layout = {"xaxis": build_axis("NPMI"), "yaxis": build_axis("exclusivity")}
    yield Chart("Coherence and exclusivity of each topic", [trace], layout, table)


def _plot_topics(result: Result) -> Iterator[Chart]:
    coverage = result["coverage"].with_columns(name=pl.coalesce("name", pl.col("code").cast(str)))
    series = {"topics": "all topics", "high_quality_topics": "high-quality topics"}
    yield primitives.plot_bars(
        "Coverage of the codes", coverage, "name", series, build_axis("topics")
    )
    yield primitives.plot_dots(
        "Classifiers", result["classifiers"], "classifier", "accuracy", _ACCURACY_AXIS
    )
    names = {
        code: f"{code} {name}" for code, name in result["coverage"]["code", "name"].rows() if name
    }
    confusion = result["confusion"].with_columns(pl.col("actual", "predicted").replace(names))
    yield _plot_confusion("Confusion of codes", confusion)


def _plot_opinions(result: Result) -> Iterator[Chart]:
    yield primitives.plot_dots(
        "Attribution", result["accuracy"], "score", "accuracy", _ACCURACY_AXIS, "baseline"
    )
    for table in result["confusion"].partition_by("score", maintain_order=True):
        yield _plot_confusion(f"Confusion: {table['score'][0]}", table)


def _plot_positions(result: Result) -> Iterator[Chart]:
    for table in result["points"].partition_by("score", maintain_order=True):
        if "left_right" in table and table["left_right"].count():
            label, score = "speaker" if "speaker" in table else "perspective", table["score"][0]
            yield primitives.plot_points(
                f"{score} against left-right",
                table.select(label, "expert", "left_right").drop_nulls(),
                label,
                "expert",
                "left_right",
                (f"expert score: {score}", "left_right"),
            )
    if "best" not in result.tables:
        return
    for best in result["best"].drop_nulls("spearman").iter_rows(named=True):
        score, column = best["score"], f"dim{str(best['dimension']).removeprefix('dim')}"
        table = result["points"].filter(pl.col("score") == score)
        yield primitives.plot_points(
            f"{score} against the best dimension (Spearman {best['spearman']:.2f})",
            table.select("perspective", "expert", column),
            "perspective",
            "expert",
            column,
            (f"expert score: {score}", f"dimension {column[3:]}"),
        )


def _plot_select_k(result: Result) -> Iterator[Chart]:
    criteria = result["criteria"]
    line = {"type": "line", "yref": "paper", "y0": 0, "y1": 1}
    marks = [
        line | {"x0": k, "x1": k, "line": {"color": ORANGE, "dash": "dash", "width": 1.5}}
        for k in criteria.filter("recommended")["k"]
    ]
    for name in ("perplexity", "npmi", "exclusivity", "stability"):
        if name in criteria:
            table = primitives.select_estimate(criteria, name, "k")
            title = "NPMI" if name == "npmi" else name.capitalize()
            axes = build_axis("number of topics (dashed: recommended)"), build_axis(title)
            chart = primitives.plot_lines(f"{title} by number of topics", table, "k", name, axes)
            yield replace(chart, layout=chart.layout | {"shapes": marks})


def _plot_stability(result: Result) -> Iterator[Chart]:
    margin, x = pl.col("sd"), build_axis("correlation ± 1 SD over the splits", rangemode="tozero")
    bounds = {"low": pl.col("stability") - margin, "high": pl.col("stability") + margin}
    index = result["index"].select("features", "stability", "floor", **bounds)
    floor = "floor" if index["floor"].count() else None
    yield primitives.plot_dots("Stability index", index, "features", "stability", x, floor)
    feature_sets = result["topics"].partition_by("features") if "topics" in result.tables else []
    for topics in feature_sets:
        table = topics.select(
            model_charts.get_numbered_topic_names(topics), "stability", "floor", **bounds
        )
        table = table.sort("stability", descending=True, nulls_last=True)
        title = "Stability of each topic" + f": {topics['features'][0]}" * (len(feature_sets) > 1)
        yield primitives.plot_dots(title, table, "topic", "stability", x, floor)


def _plot_intrusion(result: Result) -> Iterator[Chart]:
    table, x = result["summary"], _ACCURACY_AXIS | build_axis("intruders found", ".0%")
    yield primitives.plot_dots("Word intrusion", table, "coder", "precision", x, "baseline")


def _plot_confusion(title: str, table: pl.DataFrame) -> Chart:
    table = table.select("actual", "predicted", "texts")
    actual = table["actual"].unique(maintain_order=True).to_list()
    predicted = list(dict.fromkeys([*actual, *table["predicted"]]))
    return primitives.plot_heatmap(title, table, (actual, predicted), ".0f", missing=0)


_PLOTTERS: dict[str, Callable[[Result], Iterator[Chart]]] = {
    "fit": _plot_fit,
    "coherence": _plot_coherence,
    "topics": _plot_topics,
    "opinions": _plot_opinions,
    "positions": _plot_positions,
    "select-k": _plot_select_k,
    "stability": _plot_stability,
    "intrusion": _plot_intrusion,
}
