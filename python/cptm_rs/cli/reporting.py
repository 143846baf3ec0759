"""What the commands `fit --report`, `report` and `chart` share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from cptm_rs._utils.logging import logger
from cptm_rs.cli.options import ReadOptions
from cptm_rs.errors import SettingError

Colors = Annotated[
    list[str] | None,
    Option("--color", metavar="PARTY=COLOR", help="Set a party's color, such as Labour=#e4003b."),
]


def parse_colors(assignments: list[str] | None) -> dict[str, str] | None:
    colors = {}
    for assignment in assignments or []:
        name, equals, color = assignment.rpartition("=")
        if not equals:
            raise SettingError(
                f"--color takes PARTY=COLOR, such as Labour=red, not {assignment!r}."
            )
        colors[name] = color
    return colors or None


def write_report_file(model: Any, output: Path, reading: ReadOptions, **options: Any) -> None:
    """Write the report, and log its size and whether it quotes the corpus."""
    from cptm_rs.report import write_report

    write_report(model, output, date=reading.date, date_order=reading.date_order, **options)
    contents = "passages from the corpus" if options["corpus"] is not None else "no document text"
    size_bytes = output.expanduser().stat().st_size
    logger.info(f"Wrote {output}: {size_bytes / 1e6:.1f} MB, with {contents}.")
