"""The `validate` group, and its command for saved results."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Typer

from cptm_rs.cli.checks import ResultOptions, run_check
from cptm_rs.cli.decorators import with_option_groups

if TYPE_CHECKING:
    pass

app = Typer(help="Validate a model.", no_args_is_help=True)


@app.command("show")
@with_option_groups
def show_result(
    result: Annotated[
        Path, Argument(metavar="FILE", help="Read this result, written with --save.")
    ],
    result_options: ResultOptions,
) -> None:
    """Print a table of a saved result.

    Example: cptm-rs validate show opinions.json --table confusion
    """
    from cptm_rs.validation import Result

    run_check(result_options, [result], lambda: Result.load(result))
