"""The command that writes a chart."""

import inspect
from annotationlib import Format
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from cptm_rs._utils.logging import logger
from cptm_rs.cli.options import Control, DateOrder, Force, Model, Topic
from cptm_rs.cli.reporting import Colors, parse_colors
from cptm_rs.errors import InputError, SettingError
from cptm_rs.storage.output import validate_output_path

app = Typer()

_OPTION_NAMES = {"colors": "--color", "dimensions": "--dimension", "n": "--words"}
"""The options whose name differs from that of the chart function's parameter."""


class _ChartKind(StrEnum):
    """The members' names are those of the functions in `charts`."""

    topics = "topics"
    words = "words"
    attention = "attention"
    timeline = "timeline"
    frames = "frames"
    opinions = "opinions"
    tone = "tone"
    left_right = "left-right"
    positions = "positions"
    distances = "distances"
    polarization = "polarization"
    effects = "effects"
    convergence = "convergence"
    validation = "validation"


@app.command("chart")
def write_chart(
    model: Model,
    kind: Annotated[_ChartKind, Argument(help="Draw this chart.", case_sensitive=False)],
    output: Annotated[
        Path, Option("--output", "-o", help="Write to this .svg, .pdf or .png file.")
    ],
    topic: Topic = None,
    query: Annotated[str | None, Option(help="Draw the opinions on these words.")] = None,
    by: Annotated[
        str | None,
        Option(metavar="COL", help="Group by this column, speaker, perspective or year."),
    ] = None,
    control: Control = None,
    word_count: Annotated[int | None, Option("--words", "-n", help="Show this many words.")] = None,
    relevance: Annotated[
        float | None, Option(help="Rank the words from 0 (exclusive) to 1 (frequent).")
    ] = None,
    dimensions: Annotated[
        list[int] | None, Option("--dimension", help="Draw this dimension. Repeat it for a map.")
    ] = None,
    anchors: Annotated[
        tuple[str, str] | None, Option(help="Draw the axis between these two parties.")
    ] = None,
    formula: Annotated[str | None, Option(help="Draw the effects of this formula.")] = None,
    predict: Annotated[
        str | None, Option(metavar="COL", help="Draw the predicted share by this column.")
    ] = None,
    date: Annotated[
        str | None, Option(metavar="COL", help="Read the date from this column.")
    ] = None,
    date_order: DateOrder = None,
    validation: Annotated[
        Path | None, Option(metavar="FILE", help="Draw this result, written with --save.")
    ] = None,
    number: Annotated[int, Option(help="Draw this one of the result's charts, from 1.")] = 1,
    colors: Colors = None,
    title: Annotated[str | None, Option(help="Set the title; '' removes it.")] = None,
    force: Force = False,
) -> None:
    """Write one of the report's charts as SVG, PDF or PNG. It needs no browser.

    Example: cptm-rs chart speeches.cptm attention --topic 3 -o attention.pdf
    """
    from cptm_rs.estimators.loading import load_model
    from cptm_rs.report import charts
    from cptm_rs.report.plots.primitives import escape_plot_text

    validate_output_path(output, filter(None, [model, validation]), kind="chart", force=force)
    options = {
        "topic": topic,
        "query": query,
        "by": by,
        "control": control,
        "n": word_count,
        "relevance": relevance,
        "dimensions": dimensions or None,
        "anchors": anchors,
        "formula": formula,
        "predict": predict,
        "date": date,
        "date_order": date_order,
        "validation": validation,
        "colors": parse_colors(colors),
    }
    arguments: dict[str, Any] = {
        name: value for name, value in options.items() if value is not None
    }
    if kind is _ChartKind.validation:
        plot, arguments = _plot_validation, arguments | {"number": number}
    else:
        plot = getattr(charts, kind.name)
    _validate_arguments(kind, plot, arguments)
    figure = plot(load_model(model), **arguments)
    if title is not None:
        figure.update_layout(title_text=escape_plot_text(title))
    charts.save(figure, output, engine="matplotlib", force=force)
    logger.info(f"Wrote {output}.")


def _plot_validation(model: Any, validation: Path, number: int) -> Any:
    from cptm_rs.report import charts
    from cptm_rs.report.page import verify_result

    figures = charts.validation(verify_result(validation, model.fitted_))
    if not figures:
        raise InputError(f"{validation} has only tables, and no chart.")
    titles = "; ".join(f"{index} for {title}" for index, title in enumerate(figures, 1))
    if not 1 <= number <= len(figures):
        raise SettingError(f"--number must be {titles}; not {number}.")
    if len(figures) > 1:
        logger.info(f"--number is {titles}.")
    return list(figures.values())[number - 1]


def _validate_arguments(kind: _ChartKind, plot: Any, arguments: dict[str, Any]) -> None:
    """Raise `SettingError` for an option that `plot` does not take, or one that it lacks."""
    _, *parameters = inspect.signature(plot, annotation_format=Format.STRING).parameters.values()
    accepted = {parameter.name for parameter in parameters}
    if "axes" in accepted:
        accepted |= {"topic", "control", "anchors"}
    required = [p.name for p in parameters if p.default is p.empty and p.kind is not p.VAR_KEYWORD]
    for names, problem in (
        ([name for name in arguments if name not in accepted], "does not take"),
        ([name for name in required if name not in arguments], "needs"),
    ):
        if names:
            options = (_OPTION_NAMES.get(name, f"--{name.replace('_', '-')}") for name in names)
            raise SettingError(f"The chart {kind} {problem} {' and '.join(options)}.")
