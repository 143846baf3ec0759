"""Basic chart types as Plotly JSON, which is much cheaper to build than `Figure` objects.

Perspectives are always distinguished by name, and not by color alone.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from html import escape
from typing import Any

import numpy as np
import polars as pl

from cptm_rs.report.plots.colors import (
    BLUE,
    GRAY,
    LIGHT_BLUE,
    ORANGE,
    PALETTE,
    TEXT_COLOR,
    Colors,
    add_opacity,
)
from cptm_rs.report.plots.label_layout import compute_label_offsets

type Json = dict[str, Any]

_DASHES = ("solid", "dash", "dot", "dashdot")
_MAX_NAME_LENGTH, _ROW_HEIGHT = 30, 20
_MAP_MARGINS = (80, 70)
_MAX_VISIBLE_LINES, _MAX_VISIBLE_BANDS = 6, 3
_MAX_MARKED_POINTS = 40


@dataclass(frozen=True, eq=False)
class Chart:
    """Plotly traces and layout, with the table that they show."""

    title: str
    traces: list[Json]
    layout: Json
    table: pl.DataFrame
    """The plotted values."""
    min_width: int = 0
    """In pixels. A narrower screen scrolls."""
    series: Sequence[str] = ()
    """The names of the lines that the page can show one at a time; `meta` holds their indices."""

    def build_layout(self) -> Json:
        """Merge `layout` with the default style."""
        axis = {"automargin": True, "gridcolor": "#e6eaee", "zerolinecolor": "#c5ccd3"}
        return {
            "font": {"family": "system-ui, Arial, sans-serif", "size": 12, "color": TEXT_COLOR},
            "plot_bgcolor": "white",
            "paper_bgcolor": "white",
            "margin": {"l": 10, "r": 20, "t": 24, "b": 10},
            "height": 320,
            "showlegend": False,
            "legend": {
                "orientation": "h",
                "x": 0,
                "y": 1,
                "yanchor": "bottom",
                "traceorder": "normal",
            },
            "hoverlabel": {"bgcolor": "white"},
            "dragmode": False,
            **self.layout,
            **{name: axis | self.layout.get(name, {}) for name in ("xaxis", "yaxis")},
        }


def escape_plot_text(text: object, max_length: int | None = None) -> str:
    """Truncate to `max_length` and escape HTML tags, TeX and templates, which Plotly parses."""
    full_text = "(none)" if text is None else str(text)
    truncated = (
        full_text
        if max_length is None or len(full_text) <= max_length
        else f"{full_text[: max_length - 1]}…"
    )
    return escape(truncated, quote=False).replace("$", "&#36;").replace("%{", "%&#123;")


def build_axis(title: str, tickformat: str = "", **options: Any) -> Json:
    return {
        "title": {"text": escape_plot_text(title), "standoff": 8},
        "tickformat": tickformat,
        **options,
    }


def _build_category_axis(names: Sequence[object], *, reverse: bool = True) -> Json:
    """Build an axis by position, since names can repeat or resemble numbers and dates."""
    ends = [-0.5, len(names) - 0.5]
    return {
        "tickvals": list(range(len(names))),
        "ticktext": [escape_plot_text(name, _MAX_NAME_LENGTH) + " " for name in names],
        "range": ends[::-1] if reverse else ends,
        "zeroline": False,
        "showgrid": False,
    }


def _build_row_layout(names: Sequence[object], x: Json) -> Json:
    return {
        "height": 90 + _ROW_HEIGHT * max(4, len(names)),
        "xaxis": x,
        "yaxis": _build_category_axis(names),
    }


def plot_dots(
    title: str,
    table: pl.DataFrame,
    name: str,
    value: str,
    x: Json,
    baseline: str | None = None,
    *,
    colors: Colors | None = None,
) -> Chart:
    """Plot a dot per row, with an error bar if `table` has the columns `low` and `high`."""
    names, rows = table[name].to_list(), list(range(table.height))
    trace = {
        "type": "scatter",
        "mode": "markers",
        "name": "model",
        "x": round_values(table[value]),
        "y": rows,
        "marker": {"color": _get_marker_colors(names, colors), "size": 10},
        **_build_hover(names, "%{x}"),
    }
    error_bars = (
        {"error_x": _build_error_bars(table, value, "low", "high")} if "low" in table else {}
    )
    traces = [trace | error_bars]
    if baseline is not None:
        marker = {"color": ORANGE, "size": 9, "symbol": "x-thin", "line": _build_line_style(ORANGE)}
        traces.append(
            trace | {"name": baseline, "x": round_values(table[baseline]), "marker": marker}
        )
    layout: Json = _build_row_layout(names, x) | {"showlegend": baseline is not None}
    layout["yaxis"] |= {"showgrid": True, "gridcolor": "#f1f3f5"}
    return Chart(title, traces, layout, table)


def plot_strips(
    title: str, table: pl.DataFrame, group: str, name: str, value: str, x: Json, colors: Colors
) -> Chart:
    """Plot a dot per row, on one line for each value of `group`, in order of their medians."""
    medians = table.group_by(group).agg(pl.col(value).median()).sort(value, group)
    groups = medians[group].to_list()
    lines = table[group].replace_strict(groups, range(len(groups)), return_dtype=pl.Float64)
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, table.height)
    trace = {
        "type": "scatter",
        "mode": "markers",
        "x": round_values(table[value]),
        "y": round_values(lines + jitter),
        "marker": {"color": _get_marker_colors(table[group], colors), "size": 7, "opacity": 0.65},
        **_build_hover(table[name].to_list(), "%{x:.2f}"),
    }
    layout = _build_row_layout(groups, x) | {"height": 90 + 26 * max(4, len(groups))}
    return Chart(title, [trace], layout, table)


def plot_bars(
    title: str, table: pl.DataFrame, name: str, series: Mapping[str, str], x: Json
) -> Chart:
    """Plot overlaid bars. `series` maps one or two columns to legends: a total, then its part."""
    names = table[name].to_list()
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "name": legend,
            "x": round_values(table[column]),
            "y": list(range(table.height)),
            "marker": {"color": color},
            **_build_hover(names, "%{x}"),
        }
        for (column, legend), color in zip(
            series.items(), (LIGHT_BLUE, BLUE)[-len(series) :], strict=True
        )
    ]
    layout = _build_row_layout(names, x) | {"barmode": "overlay", "showlegend": len(series) > 1}
    return Chart(title, traces, layout, table)


def plot_lines(
    title: str,
    table: pl.DataFrame,
    x: str,
    y: str,
    axes: tuple[Json, Json],
    by: str | None = None,
    *,
    colors: Colors | None = None,
) -> Chart:
    """Plot a line per value of `by`, with a band if `table` has the columns `low` and `high`.

    Rows in which `by` is null form a reference line named "all". With `colors`, lines follow its
    order, and only the first `_MAX_VISIBLE_LINES` are visible.
    """
    lines = _collect_lines(table, x, y, by)
    names = [name for name in (colors or lines) if name in lines and name is not None]
    traces = []
    if None in lines:
        style = {"color": TEXT_COLOR, "dash": "dot"} if names else {"color": BLUE}
        traces += _build_line_traces(lines[None], "all", style, is_band_visible=not names)
    for index, name in enumerate(names):
        style = (
            {"color": colors[name]}
            if colors
            else {"color": PALETTE[index % len(PALETTE)], "dash": _DASHES[index % len(_DASHES)]}
        )
        *band, line = _build_line_traces(lines[name], name, style, len(names) <= _MAX_VISIBLE_BANDS)
        line["visible"] = not colors or index < _MAX_VISIBLE_LINES
        traces += [trace | {"meta": index} for trace in (*band, line)]
    layout = {"xaxis": axes[0], "yaxis": axes[1], "showlegend": len(lines) > 1}
    return Chart(title, traces, layout, table, series=names if colors else ())


def plot_periods(
    title: str, table: pl.DataFrame, period: str, y: str, y_axis: Json, colors: Colors | None = None
) -> Chart:
    """Plot lines over years or other periods: one for each `perspective`, if that is a column."""
    years = table[period].cast(pl.Int64, strict=False)
    if years.null_count():
        labels = _escape_texts(table[period].unique().sort())
        x_axis = build_axis(period, type="category", categoryarray=labels, nticks=6)
    else:
        step = {"dtick": 1} if years.n_unique() and np.ptp(years.to_numpy()) < 8 else {}
        table, x_axis = table.with_columns(years), build_axis(period, "d", **step)
    by = "perspective" if "perspective" in table else None
    chart = plot_lines(title, table, period, y, (x_axis, y_axis), by, colors=colors)
    return replace(chart, layout=chart.layout | {"height": 380})


def _collect_lines(table: pl.DataFrame, x: str, y: str, by: str | None) -> dict[Any, Json]:
    """Return the lists `x`, `y` and, if `table` has them, `low` and `high` by value of `by`."""
    bounds = [pl.col(end).fill_null(pl.col(y)) for end in ("low", "high") if end in table]
    points = round_table(table.select(*bounds, x=x, y=y, line=by or pl.lit(None, pl.String)))
    if not table[x].dtype.is_numeric():
        points = points.with_columns(x=pl.Series(_escape_texts(table[x]), dtype=pl.String))
    lines = points.group_by("line", maintain_order=True).all()
    return {line.pop("line"): line for line in lines.iter_rows(named=True)}


def _build_line_traces(points: Json, name: str, style: Json, is_band_visible: bool) -> list[Json]:
    """Return the two edges of the band, if `points` has one, and then the line."""
    base, label = (
        {"type": "scatter", "mode": "lines", "x": points["x"]},
        escape_plot_text(name, _MAX_NAME_LENGTH),
    )
    line = base | {
        "mode": "lines+markers" if len(points["x"]) <= _MAX_MARKED_POINTS else "lines",
        "name": label,
        "y": points["y"],
        "line": {"width": 2} | style,
        "marker": {"size": 5},
        "hovertemplate": "%{x}: %{y}",
    }
    if "low" not in points:
        return [line]
    edge = base | {
        "line": {"width": 0},
        "hoverinfo": "skip",
        "showlegend": False,
        "visible": is_band_visible,
    }
    fill = {"fill": "tonexty", "fillcolor": add_opacity(style["color"], 0.15)}
    return [edge | {"y": points["low"]}, edge | fill | {"y": points["high"]}, line]


def plot_heatmap(
    title: str,
    table: pl.DataFrame,
    names: tuple[Sequence[Any], Sequence[Any]],
    cell_format: str,
    missing: float | None = None,
) -> Chart:
    """Plot a table of (row, column, value) as a heat map, in the order of `names`."""
    rows, columns = names
    row, column, value = table.columns
    cell_values = {(first, second): cell for first, second, cell in table.rows()}
    cells = [[cell_values.get((first, second), missing) for second in columns] for first in rows]
    has_cell_text = len(columns) <= 25
    trace = {
        "type": "heatmap",
        "z": [round_values(line) for line in cells],
        "hovertext": [
            [f"{escape_plot_text(first)} / {escape_plot_text(second)}" for second in columns]
            for first in rows
        ],
        "hovertemplate": f"%{{hovertext}}: %{{z:{cell_format}}}<extra></extra>",
        "hoverongaps": False,
        "colorscale": [[0, "#f3f8fc"], [0.5, "#5fa8d3"], [1, "#08365c"]],
        "colorbar": {"title": {"text": value}, "thickness": 12, "outlinewidth": 0},
        "showscale": table[value].round(9).n_unique() > 1,
        "xgap": 1,
        "ygap": 1,
    }
    if has_cell_text:
        trace |= {
            "text": [
                [format(cell, cell_format) if cell else "" for cell in line] for line in cells
            ],
            "texttemplate": "%{text}",
            "textfont": {"size": 10},
        }
    width, height = (32, 28) if has_cell_text else (16, 16)
    layout = {
        "height": 170 + height * len(rows),
        "xaxis": build_axis(column)
        | _build_category_axis(columns, reverse=False)
        | {"tickangle": -45},
        "yaxis": build_axis(row) | _build_category_axis(rows),
    }
    return Chart(title, [trace], layout, table, 200 + width * len(columns))


def plot_points(
    title: str,
    table: pl.DataFrame,
    name: str,
    x: str,
    y: str,
    titles: tuple[str, str],
    colors: Colors | None = None,
) -> Chart:
    """Plot labeled points, with error bars if `table` has `<column>_low` and `<column>_high`.

    Long intervals are clipped, or one party of two speakers would compress all the others.
    """
    table = table.drop_nulls([x, y])
    names = [escape_plot_text(text, _MAX_NAME_LENGTH) for text in table[name]]
    ranges = [compute_padded_range(table, column, f"{column}_high") for column in (x, y)]
    trace = {
        "type": "scatter",
        "mode": "markers",
        "x": round_values(table[x]),
        "y": round_values(table[y]),
        "marker": {"color": _get_marker_colors(table[name], colors), "size": 10},
        **_build_hover(table[name].to_list(), "%{x:.3f}, %{y:.3f}"),
    }
    for key, column in (("error_x", x), ("error_y", y)):
        if f"{column}_low" in table:
            errors = _build_error_bars(table, column, f"{column}_low", f"{column}_high")
            trace[key] = errors | {"color": add_opacity(GRAY, 0.45), "thickness": 1.2}
    size = (560, 480) if len(names) <= 15 else (640, 560) if len(names) <= 30 else (900, 760)
    plot_size = np.subtract(size, _MAP_MARGINS)
    low, high = np.transpose(ranges)
    pixels = (table.select(x, y).to_numpy() - low) / (high - low) * plot_size
    offsets = compute_label_offsets(pixels, [7 * len(text) + 6 for text in names], plot_size)
    annotations = [
        {"x": point_x, "y": point_y, "text": text, "ax": right, "ay": -up}
        | {"arrowcolor": GRAY, "arrowhead": 0, "arrowwidth": 1, "standoff": 4, "borderpad": 0}
        for point_x, point_y, text, (right, up) in zip(
            table[x], table[y], names, offsets, strict=True
        )
    ]
    layout = {
        "height": size[1],
        "xaxis": build_axis(titles[0], range=ranges[0]),
        "yaxis": build_axis(titles[1], range=ranges[1]),
        "annotations": annotations,
    }
    return Chart(title, [trace], layout, table, size[0])


def select_estimate(table: pl.DataFrame, name: str, *keys: str) -> pl.DataFrame:
    """Select `keys` and the non-null values of `name`, with its bounds as `low` and `high`."""
    bounds = {end: f"{name}_{end}" for end in ("low", "high") if f"{name}_{end}" in table}
    return table.select(*keys, name, **bounds).drop_nulls(name)


def compute_padded_range(table: pl.DataFrame, column: str, high: str) -> list[float]:
    """Return the axis range of `column`, padded to fit the median interval up to `high`."""
    values = table[column].drop_nulls().to_list() or [0.0]
    margin = table.select((pl.col(high) - pl.col(column)).median()).item() if high in table else 0
    padding = max(0.14 * (max(values) - min(values)), 1.2 * (margin or 0)) or 1.0
    return [min(values) - padding, max(values) + padding]


def round_table(table: pl.DataFrame) -> pl.DataFrame:
    """Apply `round_values` to every column of floats, which is faster for a large table."""
    values = pl.selectors.float().cast(pl.Float64)
    return table.with_columns(pl.when(values.is_finite()).then(values.round_sig_figs(5)))


def round_values(values: Iterable[Any]) -> list[Any]:
    """Round floats to five significant digits; a non-finite one becomes None."""
    return [_round_value(value) for value in values]


def _round_value(value: Any) -> Any:
    if not isinstance(value, float):
        return value
    return float(f"{value:.5g}") if abs(value) < float("inf") else None


def _build_error_bars(table: pl.DataFrame, value: str, low: str, high: str) -> Json:
    return {
        "array": round_values(table[high] - table[value]),
        "arrayminus": round_values(table[value] - table[low]),
        "color": GRAY,
        "thickness": 1.5,
        "width": 0,
    }


def _get_marker_colors(names: Iterable[Any], colors: Colors | None) -> str | list[str]:
    return [colors.get(name, GRAY) for name in names] if colors else BLUE


def _escape_texts(texts: Iterable[object]) -> list[str]:
    return list(map(escape_plot_text, texts))


def _build_hover(names: Sequence[object], value: str) -> Json:
    return {
        "hovertext": _escape_texts(names),
        "hovertemplate": f"%{{hovertext}}: {value}<extra></extra>",
    }


def _build_line_style(color: str) -> Json:
    return {"color": color, "width": 2}
