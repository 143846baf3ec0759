"""Charts of positions and distances, shared by the report and `charts`."""

from dataclasses import replace

import numpy as np
import polars as pl

from cptm_rs.report.plots import primitives
from cptm_rs.report.plots.colors import Colors
from cptm_rs.report.plots.primitives import Chart, build_axis

_POLE_WIDTH = 28
"""In characters, so that both poles fit along the map's height."""
_MAX_COLOR_RATIO = 4
"""The end of the distances' color scale, relative to their median."""
_LEFT_RIGHT_TITLE = "← left   right →"


def plot_left_right(positions: pl.DataFrame, colors: Colors) -> Chart:
    return _plot_position_column(positions, "left_right", "Left-right", _LEFT_RIGHT_TITLE, colors)


def plot_left_right_timeline(positions: pl.DataFrame, colors: Colors) -> Chart:
    """Plot each perspective's left-right score by the second column of `positions`."""
    period = positions.columns[1]
    table = primitives.select_estimate(positions, "left_right", "perspective", period)
    y = build_axis(
        _LEFT_RIGHT_TITLE, range=primitives.compute_padded_range(table, "left_right", "high")
    )
    return primitives.plot_periods(
        f"Left-right by {period}", table, period, "left_right", y, colors
    )


def plot_members(members: pl.DataFrame, colors: Colors) -> Chart:
    """Plot the left-right score of each member, whose name is in the second column."""
    name = members.columns[1]
    table = primitives.select_estimate(members, "left_right", "perspective", name)
    x = build_axis(_LEFT_RIGHT_TITLE)
    return primitives.plot_strips("Members", table, "perspective", name, "left_right", x, colors)


def plot_position_map(
    positions: pl.DataFrame, poles: pl.DataFrame, first: int, second: int, *, colors: Colors
) -> Chart:
    x, y = f"dim{first}", f"dim{second}"
    titles = _format_axis_title(poles, first), _format_axis_title(poles, second)
    table = positions.select("perspective", pl.col(f"^({x}|{y})(_low|_high)?$"))
    return primitives.plot_points("Positions", table, "perspective", x, y, titles, colors)


def plot_dimension(
    positions: pl.DataFrame, poles: pl.DataFrame | None, dimension: int, *, colors: Colors
) -> Chart:
    """Plot the positions on one dimension. With `poles`, their words form the axis title."""
    axis_title = "position" if poles is None else _format_axis_title(poles, dimension)
    return _plot_position_column(
        positions, f"dim{dimension}", f"Dimension {dimension}", axis_title, colors
    )


def _plot_position_column(
    positions: pl.DataFrame, name: str, title: str, axis_title: str, colors: Colors
) -> Chart:
    table = primitives.select_estimate(positions, name, "perspective").sort(name)
    x = build_axis(axis_title, range=primitives.compute_padded_range(table, name, "high"))
    return primitives.plot_dots(title, table, "perspective", name, x, colors=colors)


def plot_distances(table: pl.DataFrame) -> Chart:
    """Plot a distance heat map, with the perspectives ordered by hierarchical clustering."""
    from scipy.cluster.hierarchy import leaves_list, linkage
    from scipy.spatial.distance import squareform

    pairs = table.select("perspective", "other", "distance")
    names = pairs["perspective"].unique(maintain_order=True).to_list()
    cell_values = {(first, second): distance for first, second, distance in pairs.rows()}
    square = [[cell_values.get((first, second), 0.0) for second in names] for first in names]
    tree = linkage(squareform(square, checks=False), "average", optimal_ordering=True)
    order = [names[index] for index in leaves_list(tree)]
    chart = primitives.plot_heatmap("Distances", pairs, (order, order), ".2f")
    untitled = {name: chart.layout[name] | {"title": None} for name in ("xaxis", "yaxis")}
    # One tiny perspective, far from all others, would leave every other cell the same color.
    limit = min(np.max(square), _MAX_COLOR_RATIO * np.median(pairs["distance"].to_numpy()))
    scale = {"zmin": 0, "zmax": float(limit)} if limit > 0 else {}
    return replace(chart, traces=[chart.traces[0] | scale], layout=chart.layout | untitled)


def _format_axis_title(poles: pl.DataFrame, dimension: int) -> str:
    low, high = map(_format_pole_words, poles.filter(pl.col("dimension") == dimension)["words"])
    return f"← {low}   ({dimension})   {high} →"


def _format_pole_words(words: pl.Series) -> str:
    ends = (words.str.len_chars() + 2).cum_sum()
    return ", ".join(words.head(min(3, max(1, int((ends <= _POLE_WIDTH).sum())))))
