"""The `replay` command, which confirms that a model can be reproduced."""

from functools import cache
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Typer

from cptm_rs.cli.decorators import with_option_groups
from cptm_rs.cli.options import Model, OutputOptions, Ray, Threads

app = Typer()


@app.command("replay")
@with_option_groups
def replay_model(
    model: Model,
    printing: OutputOptions,
    inputs: Annotated[
        list[Path] | None,
        Argument(help="Read the data from here, if it has moved.", metavar="[INPUT]..."),
    ] = None,
    ray: Ray = None,
    threads: Threads = -1,
) -> None:
    """Fit a model again from its recorded inputs. The exit status is 1 if the result differs.

    Example: cptm-rs replay speeches.cptm
    """
    from cptm_rs.cli.printing import print_result
    from cptm_rs.estimators.loading import load_model
    from cptm_rs.exporting.reproduction import replay

    get_checks = cache(lambda: replay(load_model(model, threads), inputs or None, ray=ray))
    print_result(printing, [model, *(inputs or ())], get_checks)
    if not get_checks()["same"][-1]:
        raise Exit(1)
