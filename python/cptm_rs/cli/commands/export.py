"""The `export` command, which writes results for other tools."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from cptm_rs._utils.logging import logger
from cptm_rs.cli.options import Force, Model, WordCount

app = Typer()


@app.command("export")
def export_results(
    model: Model,
    output: Annotated[
        Path,
        Option("--output", "-o", help="Write to this directory or, by its suffix, file."),
    ],
    format: Annotated[
        str | None,
        Option(
            metavar="csv|parquet|xlsx|latex|markdown|nlesc|pyldavis|config",
            help="The default follows the suffix of --output (.json is pyldavis, .toml a config "
            "for fit), or else is csv.",
        ),
    ] = None,
    table: Annotated[
        list[str] | None, Option(metavar="NAME", help="Write only these tables, such as documents.")
    ] = None,
    words: WordCount = 30,
    force: Force = False,
) -> None:
    """Write the results for R, Stata, Excel, a paper, NLeSC/cptm or pyLDAvis.

    Example: cptm-rs export speeches.cptm -o results.xlsx
    """
    from cptm_rs.estimators.loading import load_model
    from cptm_rs.exporting import writer

    files = writer.export(
        load_model(model), output, format, tables=table or None, n=words, force=force
    )
    names = "" if files == [output] else f": {', '.join(file.name for file in files)}"
    logger.info(f"Wrote {output}{names}.")
