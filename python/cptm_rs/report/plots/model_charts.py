"""Charts of topics, attention, wording and effects, shared by the report and `charts`."""

import polars as pl

from cptm_rs.report.plots import primitives
from cptm_rs.report.plots.colors import Colors
from cptm_rs.report.plots.primitives import Chart, build_axis, escape_plot_text

_SHARE_AXIS = build_axis("share of topic words", ".1~%", rangemode="tozero", hoverformat=".2%")


def get_topic_names(topics: pl.DataFrame) -> list[str]:
    """Return each topic's label, or else its top three words."""
    return [row.get("label") or ", ".join(row["words"][:3]) for row in topics.iter_rows(named=True)]


def get_numbered_topic_names(topics: pl.DataFrame) -> pl.Series:
    """Return each topic's index followed by its name."""
    pairs = zip(topics["topic"], get_topic_names(topics), strict=True)
    return pl.Series("topic", [f"{topic} {name}" for topic, name in pairs], pl.String)


def plot_topics(title: str, topics: pl.DataFrame) -> Chart:
    """Plot a table of `topics` as bars, by descending share."""
    table = topics.select(get_numbered_topic_names(topics), "share").sort(
        "share", descending=True, maintain_order=True
    )
    return primitives.plot_bars(title, table, "topic", {"share": "share"}, _SHARE_AXIS)


def plot_convergence(trace: pl.DataFrame) -> Chart:
    axes = build_axis("sweep"), build_axis("log-likelihood per word")
    if "chain" not in trace:
        return primitives.plot_lines("Convergence", trace, "sweep", "log_likelihood", axes)
    table = trace.with_columns(chain=pl.format("chain {}", "chain"))
    return primitives.plot_lines("Convergence", table, "sweep", "log_likelihood", axes, "chain")


def plot_attention(shares: pl.DataFrame, colors: Colors | None) -> Chart:
    """Plot one topic's share by group. The first column of `shares` holds the groups."""
    name = shares.columns[0]
    table = shares.select(name, "share", "low", "high").sort(
        "share", descending=True, maintain_order=True
    )
    # A party of two speakers has an interval that would flatten all the others.
    largest = max(table["share"].to_list(), default=0.0)
    axis_limit = min(
        1.6 * largest, 1.05 * max(table["high"].fill_null(largest).to_list(), default=0.0)
    )
    x = _SHARE_AXIS | {"range": [-0.02 * axis_limit, axis_limit]} if axis_limit else _SHARE_AXIS
    return primitives.plot_dots(f"Attention by {name}", table, name, "share", x, colors=colors)


def plot_timeline(shares: pl.DataFrame, period: str, colors: Colors) -> Chart:
    """Plot one topic's share by `period`, and by `perspective` if `shares` has that column."""
    table = shares.select(pl.col("^perspective$"), period, "share", "low", "high")
    return primitives.plot_periods(
        "Attention over time", table, period, "share", _SHARE_AXIS, colors
    )


def plot_polarization(table: pl.DataFrame, period: str) -> Chart:
    points = table.select(period, "polarization", "low", "high").drop_nulls("polarization")
    low, high = primitives.compute_padded_range(points, "polarization", "high")
    y = build_axis("polarization (0.5 is none)", range=[min(low, 0.5), high])
    return primitives.plot_periods("Polarization", points, period, "polarization", y)


def plot_effects(effects: pl.DataFrame, name: str) -> Chart:
    """Plot coefficients, with the rows labeled by the column `name`."""
    table = effects.select(name, "estimate", "low", "high", "q").drop_nulls("estimate")
    x = build_axis("difference in share", ".2~%", rangemode="tozero")
    return primitives.plot_dots("Effects", table, name, "estimate", x)


def plot_predictions(shares: pl.DataFrame) -> Chart:
    """Plot predicted shares by the first column: as a line if it holds numbers or dates."""
    name, title = shares.columns[0], "Predicted attention"
    table = shares.select(name, "share", "low", "high").drop_nulls("share")
    if table[name].dtype.is_numeric():
        x = build_axis(name, "d" if table[name].dtype.is_integer() else "")
        return primitives.plot_lines(title, table, name, "share", (x, _SHARE_AXIS))
    if table[name].cast(pl.String).str.contains(r"^\d{4}-\d\d-\d\d$").all():
        return primitives.plot_periods(title, table, name, "share", _SHARE_AXIS)
    return primitives.plot_dots(title, table, name, "share", _SHARE_AXIS)


def plot_tone(tone: pl.DataFrame, colors: Colors) -> Chart:
    table = primitives.select_estimate(tone, "tone", "perspective").sort("tone", descending=True)
    limits = primitives.compute_padded_range(table, "tone", "high")
    x = build_axis("← more negative   more positive →", range=limits)
    return primitives.plot_dots("Tone", table, "perspective", "tone", x, colors=colors)


def plot_word_grid(title: str, words: pl.DataFrame) -> Chart:
    """Plot a row of words per perspective, shaded by score."""
    names, ranks = (
        words[column].unique(maintain_order=True).to_list() for column in ("perspective", "rank")
    )
    chart = primitives.plot_heatmap(
        title, words.select("perspective", "rank", "score"), (names, ranks), ".1f"
    )
    cell_values = {key[:2]: key[2] for key in words.select("perspective", "rank", "word").rows()}
    texts = [
        [escape_plot_text(cell_values.get((name, rank), ""), 20) for rank in ranks]
        for name in names
    ]
    trace = chart.traces[0] | {"text": texts, "texttemplate": "%{text}", "textfont": {"size": 11}}
    layout = chart.layout | {"xaxis": {"visible": False}, "height": 90 + 28 * len(names)}
    return Chart(title, [trace], layout, words, 200 + 110 * len(ranks))
