"""Execution of a validation command: run the check, save its result, print one table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from cptm_rs._utils.logging import logger
from cptm_rs.cli.options import OutputOptions
from cptm_rs.errors import SettingError
from cptm_rs.storage.output import validate_output_path

if TYPE_CHECKING:
    import polars as pl

    from cptm_rs.validation import Result


@dataclass(frozen=True)
class ResultOptions(OutputOptions):
    """The options of every command that prints a `Result`."""

    table: Annotated[
        str | None, Option(metavar="NAME", help="Print this table instead of the main one.")
    ] = None
    save: Annotated[
        Path | None,
        Option(metavar="FILE", help="Save all tables as JSON, for `report` and `validate show`."),
    ] = None


def run_check(
    result_options: ResultOptions,
    inputs: Sequence[Path | str],
    compute_result: Callable[[], Result],
    table_names: Sequence[str] = (),
) -> None:
    """Print one table of the result to stdout, and its sentence to stderr.

    `table_names` allows a misspelled --table to be rejected before the computation.
    """
    from cptm_rs._utils.validation import validate_choice
    from cptm_rs.cli.printing import print_result

    if table_names and result_options.table is not None:
        validate_choice("--table", result_options.table, table_names)
    if result_options.save is not None:
        validate_output_path(
            result_options.save, inputs, kind="validation result", force=result_options.force
        )
        if (
            result_options.output is not None
            and result_options.output.resolve() == result_options.save.resolve()
        ):
            raise SettingError("--save and --output must be different files.")
    results: list[Result] = []

    def compute_table() -> pl.DataFrame:
        results.append(result := compute_result())
        if result_options.save is not None:
            result.save(result_options.save, force=result_options.force)
        return result.table if result_options.table is None else result[result_options.table]

    print_result(result_options, list(inputs), compute_table)
    logger.info(results[0].sentence)
    if result_options.table is None and (other_tables := list(results[0].tables)[1:]):
        logger.info(f"Other tables (--table): {', '.join(other_tables)}.")


def run_model_check(
    model_path: Path,
    result_options: ResultOptions,
    inputs: Sequence[Path | str],
    table_names: Sequence[str],
    compute_result: Callable[[Any], Result],
    thread_count: int = -1,
) -> None:
    """Load the model at `model_path`, and run a check on it with `run_check`."""
    from cptm_rs.estimators.loading import load_model

    run_check(
        result_options,
        [model_path, *inputs],
        lambda: compute_result(load_model(model_path, thread_count)),
        table_names,
    )
