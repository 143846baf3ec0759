"""Draws the Plotly JSON of `primitives` with Matplotlib, which needs no browser."""

import re
from html import unescape
from typing import Any, BinaryIO

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.container import Container
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cptm_rs._utils.arrays import FloatArray
from cptm_rs.errors import SettingError
from cptm_rs.report.plots.colors import BLUE, GRAY, TEXT_COLOR
from cptm_rs.report.plots.primitives import Json

_PIXELS_PER_INCH = 96
_POINTS_PER_PIXEL = 72 / _PIXELS_PER_INCH
_LINE_STYLES = {"solid": "-", "dash": "--", "dot": ":", "dashdot": "-."}
_STYLE: Any = {
    "font.size": 9,
    "text.color": TEXT_COLOR,
    "text.parse_math": False,
    "axes.axisbelow": True,
    **{f"axes.spines.{side}": False for side in ("left", "right", "top", "bottom")},
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    # Text stays text, and the same chart gives the same bytes.
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "svg.hashsalt": "cptm-rs",
}
_UNDATED_METADATA = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


def write_image(figure: Json, file: BinaryIO, image_format: str, scale: float) -> None:
    """Write `figure`, a dictionary with `data` and `layout`, as "svg", "pdf" or "png"."""
    with matplotlib.style.context(["default", _STYLE]):
        _draw_figure(figure["data"], figure["layout"]).savefig(
            file,
            format=image_format,
            dpi=_PIXELS_PER_INCH * scale,
            metadata=_UNDATED_METADATA[image_format],
        )


def _draw_figure(traces: list[Json], layout: Json) -> Figure:
    size = layout.get("width", 720) / _PIXELS_PER_INCH, layout.get("height", 450) / _PIXELS_PER_INCH
    figure = Figure(figsize=size, layout="constrained")
    axes, x_axis, y_axis = figure.add_subplot(), layout.get("xaxis", {}), layout.get("yaxis", {})
    legend = _draw_traces(axes, traces, x_axis.get("categoryarray"))
    for shape in layout.get("shapes", []):
        axes.axvline(shape["x0"], **_convert_line_style(shape["line"]))
    for annotation in layout.get("annotations", []):
        _draw_annotation(axes, annotation)
    x_limits = axes.set_xlim(_get_limits(x_axis, axes.get_xlim()))
    y_limits = axes.set_ylim(_get_limits(y_axis, axes.get_ylim()))
    for axis, settings, limits, draw_line in (
        (axes.xaxis, x_axis, x_limits, axes.axvline),
        (axes.yaxis, y_axis, y_limits, axes.axhline),
    ):
        _style_axis(axis, settings)
        is_numeric = not settings.keys() & {"tickvals", "categoryarray", "visible"}
        if is_numeric and min(limits) < 0 < max(limits):
            draw_line(0, color=GRAY, linewidth=0.6, zorder=1)
    if title := _get_title(layout):
        figure.suptitle(title, x=0.01, horizontalalignment="left", fontsize=12)
    if layout.get("showlegend") and legend:
        handles, labels = zip(*legend, strict=True)
        figure.legend(handles, labels, loc="outside right upper", frameon=False)
    return figure


def _draw_traces(
    axes: Axes, traces: list[Json], categories: list[str] | None
) -> list[tuple[Artist | Container, str]]:
    """Draw the visible traces, and return the handle and the label of each legend entry."""
    legend: list[tuple[Artist | Container, str]] = []
    previous_y = np.zeros(0)
    for trace in traces:
        if trace.get("visible", True) is not True:
            continue
        if trace["type"] == "heatmap":
            _draw_heatmap(axes, trace)
            continue
        if trace["type"] not in ("scatter", "bar"):
            raise SettingError(f"The engine 'matplotlib' cannot draw a {trace['type']} trace.")
        x = np.array(list(map(categories.index, trace["x"])) if categories else trace["x"], float)
        y = np.array(trace["y"], float)
        handle: Artist | Container
        if trace["type"] == "bar":
            handle = axes.barh(y, x, color=trace["marker"]["color"])
        elif trace["mode"] == "markers":
            handle = _draw_markers(axes, trace, x, y)
        elif trace.get("fill") == "tonexty":
            handle = axes.fill_between(
                x, previous_y, y, color=_convert_color(trace["fillcolor"]), lw=0
            )
        else:
            marker = "o" if "markers" in trace["mode"] else ""
            (handle,) = axes.plot(x, y, marker=marker, ms=3.5, **_convert_line_style(trace["line"]))
        if trace.get("showlegend", True):
            legend.append((handle, unescape(trace.get("name", ""))))
        previous_y = y
    return legend


def _draw_markers(axes: Axes, trace: Json, x: FloatArray, y: FloatArray) -> Artist:
    for key, argument in (("error_x", "xerr"), ("error_y", "yerr")):
        if bars := trace.get(key):
            sizes: Any = {argument: np.abs(np.array([bars["arrayminus"], bars["array"]], float))}
            color = _convert_color(bars["color"])
            axes.errorbar(x, y, fmt="none", ecolor=color, elinewidth=1, **sizes)
    marker = trace["marker"]
    return axes.scatter(
        x,
        y,
        s=(marker["size"] * _POINTS_PER_PIXEL) ** 2,
        color=marker["color"],
        alpha=marker.get("opacity"),
        marker="x" if "symbol" in marker else "o",
        linewidths=1.5 if "symbol" in marker else 0,
        zorder=3,
    )


def _draw_heatmap(axes: Axes, trace: Json) -> None:
    values = np.ma.masked_invalid(np.array(trace["z"], float))
    if not values.count():
        return
    colormap = LinearSegmentedColormap.from_list("scale", list(map(tuple, trace["colorscale"])))
    mesh = axes.pcolormesh(
        *(np.arange(size + 1) - 0.5 for size in values.shape[::-1]),
        values,
        cmap=colormap,
        vmin=trace.get("zmin"),
        vmax=trace.get("zmax"),
        edgecolors="white",
        linewidth=0.5,
    )
    if trace["showscale"]:
        colorbar = axes.figure.colorbar(mesh, label=_get_title(trace["colorbar"]), aspect=30)
        colorbar.outline.set_visible(False)
    is_dark = np.asarray(mesh.norm(values)) > 0.6
    for row, texts in enumerate(trace.get("text", [])):
        for column, text in enumerate(texts):
            if text:
                color = "white" if is_dark[row, column] else TEXT_COLOR
                axes.text(column, row, unescape(text), ha="center", va="center", size=7.5, c=color)


def _draw_annotation(axes: Axes, annotation: Json) -> None:
    axes.annotate(
        unescape(annotation["text"]),
        (annotation["x"], annotation["y"]),
        (annotation["ax"] * _POINTS_PER_PIXEL, -annotation["ay"] * _POINTS_PER_PIXEL),
        textcoords="offset points",
        ha="center",
        va="center",
        arrowprops={"arrowstyle": "-", "color": GRAY, "lw": 0.6, "shrinkA": 0, "shrinkB": 4},
    )


def _get_limits(settings: Json, automatic: tuple[float, float]) -> tuple[float, float]:
    low, high = settings.get("range", automatic)
    if "range" not in settings and settings.get("rangemode") == "tozero":
        return min(low, 0), high
    return (low, high) if low != high else automatic


def _style_axis(axis: Axis, settings: Json) -> None:
    axis.set_visible(settings.get("visible", True))
    axis.set_label_text(_get_title(settings))
    if settings.get("showgrid", True):
        axis.grid(color=settings.get("gridcolor", GRAY), linewidth=0.6)
    tick_format = settings.get("tickformat", "")
    if "tickvals" in settings:
        rotation: Any = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        labels = map(unescape, settings["ticktext"])
        axis.set_ticks(
            settings["tickvals"], list(labels), **(rotation if "tickangle" in settings else {})
        )
    elif categories := settings.get("categoryarray"):
        step = -(-len(categories) // settings["nticks"])
        axis.set_ticks(range(0, len(categories), step), list(map(unescape, categories[::step])))
    elif tick_format.endswith("%"):
        axis.set_major_formatter(
            lambda value, _: f"{round(100 * value, 6):g}%".replace("-", "\N{MINUS SIGN}")
        )
    elif tick_format == "d":
        axis.set_major_locator(MaxNLocator(integer=True))
        axis.set_major_formatter("{x:.0f}")


def _get_title(settings: Json) -> str:
    return unescape(settings.get("title", {}).get("text", ""))


def _convert_line_style(line: Json) -> Json:
    return {
        "color": line.get("color", BLUE),
        "linewidth": line["width"] * _POINTS_PER_PIXEL,
        "linestyle": _LINE_STYLES[line.get("dash", "solid")],
    }


def _convert_color(color: str) -> Any:
    """Convert rgba(), which Matplotlib does not parse, to a tuple."""
    if not color.startswith("rgba"):
        return color
    *channels, opacity = map(float, re.findall(r"[\d.]+", color))
    return *(channel / 255 for channel in channels), opacity
