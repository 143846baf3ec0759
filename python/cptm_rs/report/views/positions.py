"""The view of positions: left-right, the map, its dimensions and the distances."""

from dataclasses import dataclass

import polars as pl

from cptm_rs.analysis.axes import AxisOptions, PerspectiveScaling
from cptm_rs.analysis.axis_correlates import build_dimension_table, format_correlations
from cptm_rs.analysis.grouping import group_rows
from cptm_rs.analysis.positions import compute_poles, compute_positions, compute_scaling_distances
from cptm_rs.report.plots import model_charts, position_charts
from cptm_rs.report.plots.primitives import Chart, Json
from cptm_rs.report.results import ModelResults

_POLE_WORD_COUNT = 10


@dataclass(frozen=True, eq=False)
class PositionView:
    table: pl.DataFrame
    """The table of `positions`."""
    dimensions: list[Json]
    """The words at the poles of each dimension that is not noise, and its correlations."""
    charts: dict[str, Chart]


def build_position_view(results: ModelResults) -> PositionView | None:
    if not results.has_positions:
        return None
    scaling = PerspectiveScaling(results.fitted, AxisOptions(control=results.control))
    positions, poles = (
        compute_positions(scaling),
        compute_poles(scaling, _POLE_WORD_COUNT, long=False),
    )
    correlations = build_dimension_table(
        scaling,
        positions.select(pl.col(r"^dim\d+$")).to_numpy(),
        positions["opinion_words"].to_numpy(),
        positions["left_right"],
    ).rows(named=True)
    words, colors = poles["words"].to_list(), results.colors
    dimensions = [
        {"low": low, "high": high, "correlations": format_correlations(correlations[index])}
        for index, (low, high) in enumerate(zip(words[::2], words[1::2], strict=True))
    ]
    distances = results.filter_charted(compute_scaling_distances(scaling))
    charts = {"distances": position_charts.plot_distances(distances)}
    for dimension in range(1, len(dimensions) + 1):
        charts[f"dimension/{dimension}"] = position_charts.plot_dimension(
            positions, None, dimension, colors=colors
        )
    if len(dimensions) > 1:
        charts["map"] = position_charts.plot_position_map(positions, poles, 1, 2, colors=colors)
    return PositionView(positions, dimensions, charts | _plot_scores(results, positions))


def _plot_scores(results: ModelResults, positions: pl.DataFrame) -> dict[str, Chart]:
    """Return the charts of left-right, polarization and tone that have any value."""
    colors, charts = results.colors, {}
    if results.has_left_right:
        charts["left-right"] = position_charts.plot_left_right(
            results.filter_charted(positions), colors
        )
    if results.period_scales is not None and (timeline := results.timeline) is not None:
        groups = group_rows(timeline.fitted, timeline.unit)
        scores = results.filter_charted(
            groups.attach_keys(results.period_scales.build_columns(groups, True))
        )
        charts["left-right-timeline"] = position_charts.plot_left_right_timeline(scores, colors)
    if results.members is not None and "left_right" in results.members:
        charts["members"] = position_charts.plot_members(
            results.filter_charted(results.members), colors
        )
    if results.polarization is not None and results.timeline is not None:
        table, _ = results.polarization
        charts["polarization"] = model_charts.plot_polarization(table, results.timeline.unit)
    if results.tone is not None:
        charts["tone"] = model_charts.plot_tone(results.filter_charted(results.tone), colors)
    return {key: chart for key, chart in charts.items() if chart.table.height}
