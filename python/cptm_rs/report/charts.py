"""The report's charts as Plotly figures.

Jupyter displays a figure, and `save` writes it to a file.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import polars as pl

from cptm_rs._utils.validation import validate_choice
from cptm_rs.analysis.grouping import group_rows
from cptm_rs.analysis.lookup import require_opinions, validate_topic_index
from cptm_rs.analysis.scales import DictionaryScales
from cptm_rs.analysis.topics import rank_relevant_words
from cptm_rs.errors import InputError, OutputError, SettingError
from cptm_rs.estimators.cpt import OpinionModel
from cptm_rs.estimators.lda import TopicModel
from cptm_rs.report.plots import model_charts, position_charts, primitives, validation_charts
from cptm_rs.report.plots.colors import Colors, assign_colors
from cptm_rs.report.plots.primitives import Chart, build_axis
from cptm_rs.report.timeline import Timeline
from cptm_rs.storage.output import PathLike, atomic_write
from cptm_rs.validation import Result

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


def topics(model: TopicModel) -> Figure:
    """Plot the topics by their share of topic words.

    Parameters
    ----------
    model : LDA or CPT
        A fitted model.

    Returns
    -------
    plotly.graph_objects.Figure
    """
    return _build_figure(model_charts.plot_topics("Topics", model.topics(3)))


def words(model: TopicModel, topic: int, *, relevance: float = 0.6, n: int = 15) -> Figure:
    """Plot a topic's top words, with their counts in the topic and in the corpus.

    Parameters
    ----------
    model : LDA or CPT
        A fitted model.
    topic : int
        The topic index.
    relevance : float, default 0.6
        From 0 (rank by exclusivity) to 1 (rank by probability).
    n : int, default 15
        The number of words.

    Returns
    -------
    plotly.graph_objects.Figure
    """
    table = rank_relevant_words(
        model.fitted_, [relevance], n, validate_topic_index(model.fitted_, topic)
    )
    series = {"in_corpus": "in the corpus", "in_topic": "in this topic"}
    return _build_figure(
        primitives.plot_bars("Words", table, "word", series, build_axis("uses")), model, topic
    )


def attention(
    model: TopicModel, topic: int, by: str = "perspective", *, colors: Colors | None = None
) -> Figure:
    """Plot a topic's share in each group of documents, with 95% intervals.

    Parameters
    ----------
    model : LDA or CPT
        A fitted model.
    topic : int
        The topic index.
    by : str, default "perspective"
        The grouping, as in `shares`: the perspective, a metadata column or a period.
    colors : mapping of str to str, optional
        A CSS color name or a code such as "#0087dc" for any of the perspectives.

    Returns
    -------
    plotly.graph_objects.Figure
    """
    shares, palette = model.shares(by, topic), assign_colors(model.fitted_, colors)
    is_by_perspective = set(shares.to_series().drop_nulls()) <= palette.keys()
    chart = model_charts.plot_attention(shares, palette if is_by_perspective else None)
    return _build_figure(chart, model, topic)


def timeline(
    model: TopicModel,
    topic: int,
    *,
    by: str | None = None,
    date: str = "date",
    date_order: str | None = None,
    colors: Colors | None = None,
) -> Figure:
    """Plot a topic's share over time, with a 95% band.

    Parameters
    ----------
    model : LDA or CPT
        A fitted model.
    topic : int
        The topic index.
    by : {"perspective"}, optional
        Add a line for each of the six largest perspectives.
    date : str, default "date"
        The metadata column with the dates.
    date_order : {"dmy", "mdy", "ymd"}, optional
        The order of numeric dates; inferred from the values by default.
    colors : mapping of str to str, optional
        A CSS color name or a code such as "#0087dc" for any of the perspectives.

    Returns
    -------
    plotly.graph_objects.Figure
    """
    fitted, palette = model.fitted_, assign_colors(model.fitted_, colors)
    if by is not None:
        validate_choice(
            "by (--by)", by, ["perspective", *map(str.lower, fitted.metadata.perspective_columns)]
        )
    periods = Timeline.select(fitted, date, date_order)
    shares = periods.compute_shares(topic, [] if by is None else list(palette))
    return _build_figure(model_charts.plot_timeline(shares, periods.unit, palette), model, topic)


def convergence(model: TopicModel) -> Figure:
    """Plot the log-likelihood per word by sweep.

    Parameters
    ----------
    model : LDA or CPT
        A fitted model.

    Returns
    -------
    plotly.graph_objects.Figure
    """
    return _build_figure(model_charts.plot_convergence(model.trace_))


def opinions(
    model: OpinionModel, topic: int | None = None, *, query: str | None = None, n: int = 6
) -> Figure:
    """Plot each perspective's distinctive opinion words, for a topic or a query.

    Parameters
    ----------
    model : CPT
        A fitted model with perspectives.
    topic : int, optional
        The topic index. Either `topic` or `query` is required.
    query : str, optional
        One or more topic words.
    n : int, default 6
        The number of words per perspective.

    Returns
    -------
    plotly.graph_objects.Figure
    """
    require_opinions(model.fitted_)
    if topic is None and query is None:
        raise SettingError("Give a topic or a query.")
    table = model.opinions(topic, query=query, n=n, long=True)
    title = "Opinions" if query is None else f"Opinions on {query}"
    return _build_figure(model_charts.plot_word_grid(title, table), model, topic)


def frames(model: OpinionModel, topic: int, *, n: int = 6, control: str | None = None) -> Figure:
    """Plot each perspective's most distinctive words and phrases on a topic.

    Parameters
    ----------
    model : CPT
        A fitted model with perspectives.
    topic : int
        The topic index.
    n : int, default 6
        The number of terms per perspective.
    control : str, optional
        A metadata column; perspectives are compared within each of its values.

    Returns
    -------
    plotly.graph_objects.Figure
    """
    require_opinions(model.fitted_)
    terms = model.frames(topic, n=n, long=True, control=control).rename({"z": "score"})
    if terms.is_empty():
        raise InputError(f"No perspective has a distinctive term on topic {topic}.")
    rank = pl.col("score").rank("ordinal", descending=True).over("perspective")
    table = terms.with_columns(rank=rank).filter(pl.col("rank") <= n).sort("perspective", "rank")
    return _build_figure(model_charts.plot_word_grid("Frames", table), model, topic)


def tone(model: OpinionModel, topic: int | None = None, *, colors: Colors | None = None) -> Figure:
    """Plot how positive each perspective's wording is, with 95% intervals.

    Parameters
    ----------
    model : CPT
        A fitted model with perspectives.
    topic : int, optional
        The topic index; all text by default.
    colors : mapping of str to str, optional
        A CSS color name or a code such as "#0087dc" for any of the perspectives.

    Returns
    -------
    plotly.graph_objects.Figure
    """
    require_opinions(model.fitted_)
    chart = model_charts.plot_tone(model.tone(topic), assign_colors(model.fitted_, colors))
    return _build_figure(chart, model, topic)


def left_right(
    model: OpinionModel,
    by: str | None = None,
    *,
    control: str | None = None,
    colors: Colors | None = None,
) -> Figure:
    """Plot the perspectives' left-right scores, with 95% intervals.

    Parameters
    ----------
    model : CPT
        A fitted model with perspectives.
    by : str, optional
        "speaker" plots the members. A period or another column plots lines over its values.
    control : str, optional
        A metadata column; perspectives are compared within each of its values.
    colors : mapping of str to str, optional
        A CSS color name or a code such as "#0087dc" for any of the perspectives.

    Returns
    -------
    plotly.graph_objects.Figure
    """
    fitted = model.fitted_
    require_opinions(fitted)
    groups, scales = group_rows(fitted, by), DictionaryScales(fitted, control)
    if scales.null_reason:
        raise InputError(f"There is no left-right score, because {scales.null_reason}.")
    plot: Callable[[pl.DataFrame, Colors], Chart] = position_charts.plot_left_right
    if groups.has_columns:
        plot = (
            position_charts.plot_members
            if groups.speaker_column
            else position_charts.plot_left_right_timeline
        )
    scores = groups.attach_keys(scales.build_columns(groups, True))
    return _build_figure(plot(scores, assign_colors(fitted, colors)))


def polarization(model: OpinionModel, topic: int | None = None, *, by: str = "year") -> Figure:
    """Plot how well terms tell the perspectives apart in each period, with a 95% band.

    Parameters
    ----------
    model : CPT
        A fitted model with perspectives.
    topic : int, optional
        The topic index; all terms by default.
    by : str, default "year"
        The periods: "year", "quarter", "month" or a metadata column.

    Returns
    -------
    plotly.graph_objects.Figure
    """
    require_opinions(model.fitted_)
    table = model.polarization(by, topic).drop("topic", "label", strict=False)
    return _build_figure(model_charts.plot_polarization(table, table.columns[0]), model, topic)


def effects(model: TopicModel, topic: int, formula: str, *, predict: str | None = None) -> Figure:
    """Plot the effects of a formula's terms on a topic's share, with 95% intervals.

    Parameters
    ----------
    model : LDA or CPT
        A fitted model.
    topic : int
        The topic index.
    formula : str
        A formula of `effects`.
    predict : str, optional
        Plot the predicted share at each value of this column instead.

    Returns
    -------
    plotly.graph_objects.Figure
    """
    from cptm_rs.report.effects import estimate_named_effects

    if predict is None:
        table = estimate_named_effects(model.fitted_, formula, topic)
        return _build_figure(model_charts.plot_effects(table, "term"), model, topic)
    shares = model.effects(formula, topic, predict=predict)
    return _build_figure(model_charts.plot_predictions(shares), model, topic)


def positions(
    model: OpinionModel,
    dimensions: int | tuple[int, int] = (1, 2),
    *,
    colors: Colors | None = None,
    **axes: Any,
) -> Figure:
    """Plot the perspectives' positions in one or two dimensions.

    Parameters
    ----------
    model : CPT
        A fitted model with perspectives.
    dimensions : int or (int, int), default (1, 2)
        The dimensions to plot, numbered from 1.
    colors : mapping of str to str, optional
        A CSS color name or a code such as "#0087dc" for any of the perspectives.
    **axes
        Keyword arguments of `CPT.poles`.

    Returns
    -------
    plotly.graph_objects.Figure
    """
    require_opinions(model.fitted_)
    requested = [dimensions] if isinstance(dimensions, int) else list(dimensions)
    dimension_count = axes.pop("n_dimensions", max(3, *requested))
    table, poles = model.positions(dimension_count, **axes), model.poles(dimension_count, **axes)
    # Anchors and two perspectives give a single dimension.
    available = [dimension for dimension in dict.fromkeys(requested) if f"dim{dimension}" in table]
    if available != requested and (available, requested) != ([1], [1, 2]):
        raise SettingError(
            f"dimensions must be one or two distinct dimensions of the map, not {dimensions!r}."
        )
    if not (available := [index for index in available if table[f"dim{index}"].count()]):
        raise InputError(f"On dimensions {dimensions!r}, the perspectives differ only by noise.")
    plot = (
        position_charts.plot_dimension if len(available) == 1 else position_charts.plot_position_map
    )
    chart = plot(table, poles, *available, colors=assign_colors(model.fitted_, colors))
    return _build_figure(chart, model, axes.get("topic"))


def distances(
    model: OpinionModel, topic: int | None = None, *, control: str | None = None
) -> Figure:
    """Plot the distances between the perspectives as a heat map.

    Parameters
    ----------
    model : CPT
        A fitted model with perspectives.
    topic : int, optional
        The topic index; all topics by default.
    control : str, optional
        A metadata column; perspectives are compared within each of its values.

    Returns
    -------
    plotly.graph_objects.Figure
    """
    require_opinions(model.fitted_)
    topic_index = None if topic is None else validate_topic_index(model.fitted_, topic)
    return _build_figure(
        position_charts.plot_distances(model.distances(topic_index, control=control)), model, topic
    )


def validation(result: Result) -> dict[str, Figure]:
    """Plot the result of a validation check.

    Parameters
    ----------
    result : Result
        The result of a function in `cptm_rs.validation`.

    Returns
    -------
    dict of str to Figure
        The charts by title; empty for a result that has only tables.
    """
    return {chart.title: _build_figure(chart) for chart in validation_charts.plot_result(result)}


def save(
    figure: Figure,
    path: PathLike,
    *,
    scale: float = 2,
    engine: str = "kaleido",
    force: bool = False,
) -> None:
    """Write a figure as an image.

    Parameters
    ----------
    figure : plotly.graph_objects.Figure
        The figure to write.
    path : str or path-like
        The output file; its suffix is .svg, .png or .pdf.
    scale : float, default 2
        For PNG, the image pixels per layout pixel.
    engine : {"kaleido", "matplotlib"}, default "kaleido"
        Kaleido draws any figure, but needs the `images` extra, and Chrome or Chromium. Matplotlib
        needs neither. It draws this module's figures, with any changed titles, ranges and size.
    force : bool, default False
        Replace a file that is not a previous chart.
    """
    image_format = validate_choice(
        "The file's suffix", Path(path).suffix[1:], ("svg", "png", "pdf")
    )
    uses_kaleido = validate_choice("engine", engine, ("kaleido", "matplotlib")) == "kaleido"
    scale = scale if image_format == "png" else 1
    with atomic_write(path, "chart", force=force) as file:
        if uses_kaleido:
            _write_with_kaleido(figure, file, image_format, scale)
        else:
            from cptm_rs.report.plots.static_image import write_image

            write_image(figure.to_plotly_json(), file, image_format, scale)


def _write_with_kaleido(figure: Figure, file: BinaryIO, image_format: str, scale: float) -> None:
    alternative = 'or give engine="matplotlib"'
    try:
        import kaleido
    except ImportError as error:
        raise OutputError(
            f"Saving a chart needs Kaleido: pip install kaleido, {alternative}."
        ) from error
    options = {"format": image_format, "scale": scale}
    try:
        # `figure.write_image` would fetch MathJax from the network.
        file.write(kaleido.calc_fig_sync(figure, opts=options, kopts={"mathjax": False}))
    except kaleido.errors.ChromeNotFoundError as error:
        raise OutputError(
            f"Kaleido needs Chrome or Chromium: install one, {alternative}."
        ) from error


def _build_figure(
    chart: Chart, model: TopicModel | None = None, topic: int | None = None
) -> Figure:
    """Convert `chart` to a figure, appending the name of `topic` to its title if given."""
    from plotly.graph_objects import Figure

    if model is not None and topic is not None:
        name = model_charts.get_numbered_topic_names(model.topics(3).filter(topic=topic))[0]
        chart = replace(chart, title=f"{chart.title}: {name}")
    layout = chart.build_layout()
    layout |= {
        "template": "none",
        "title": {"text": primitives.escape_plot_text(chart.title), "x": 0.01},
        "margin": layout["margin"] | {"t": 74},
        "height": layout["height"] + 50,
        "width": max(720, chart.min_width),
    }
    return Figure(chart.traces, layout)
