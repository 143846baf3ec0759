"""The command that writes the report."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from cptm_rs.cli.decorators import with_option_groups
from cptm_rs.cli.options import Control, Force, Model, ReadOptions, Threads
from cptm_rs.cli.reporting import Colors, parse_colors, write_report_file
from cptm_rs.storage.output import validate_output_path

app = Typer()


@app.command("report")
@with_option_groups
def write_report(
    model: Model,
    output: Annotated[
        Path, Option("--output", "-o", metavar="HTML", help="Write the report to this file.")
    ],
    reading: ReadOptions,
    corpus: Annotated[
        list[Path] | None,
        Option(metavar="INPUT", help="Read the model's corpus, for quotations and coherence."),
    ] = None,
    validation: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Include a result written with --save. Repeat it for more."),
    ] = None,
    title: Annotated[
        str | None, Option(help="Set the title. The default is the model's file name.")
    ] = None,
    control: Control = None,
    formula: Annotated[
        str | None, Option(help="Add the effects of this formula, such as 'party + year'.")
    ] = None,
    colors: Colors = None,
    members: Annotated[bool, Option(help="List the speakers by name.")] = True,
    threads: Threads = -1,
    force: Force = False,
) -> None:
    """Write one page of findings, to explore and share. Without --corpus it holds no document text.

    Example: cptm-rs report speeches.cptm --corpus speeches.csv -o report.html
    """
    from cptm_rs.estimators.loading import load_model

    inputs = reading.list_input_files(corpus or [], model, *(validation or []))
    validate_output_path(output, inputs, kind="report", force=force)
    estimator = load_model(model)
    estimator.n_jobs = threads
    write_report_file(
        estimator,
        output,
        reading,
        corpus=reading.read_for_model(estimator, corpus, threads) if corpus else None,
        validation=validation or [],
        title=title or model.stem,
        control=control,
        speaker=reading.speaker,
        formula=formula,
        colors=parse_colors(colors),
        members=members,
        force=force,
    )
