"""Prints a command's table to stdout, or writes it to `--output`."""

import io
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import TextIO

import polars as pl
import polars.selectors as cs

from cptm_rs._utils.columns import find_column
from cptm_rs.cli.options import OutputFormat, OutputOptions
from cptm_rs.storage.output import atomic_write, validate_output_path
from cptm_rs.storage.provenance import is_output_of_kind
from cptm_rs.storage.table_writer import FORMAT_BY_SUFFIX, flatten_lists, write_table

_MAX_WRAPPED_CELLS = 5_000
_MAX_WRAPPED_COLUMNS = 12
_DECIMALS_BY_COLUMN = {"estimate": 6, "slope": 6, "polarization": 4}
"""A table with one of these columns needs more than 3 decimals to show its differences."""


def print_result(
    printing: OutputOptions, inputs: list[Path | str], compute_table: Callable[[], pl.DataFrame]
) -> None:
    """Compute and output a table. The output path is validated first, so that no work is lost."""
    # A table may quote any input but a model, which holds no text.
    paths = [path for source in inputs if (path := Path(source).expanduser()).exists()]
    text_sources = [
        path for path in paths if not (path.is_file() and is_output_of_kind(path, "model"))
    ]
    open_output = partial(
        atomic_write, kind="table", force=printing.force, text_sources=text_sources
    )
    if printing.output is not None:
        validate_output_path(printing.output, inputs, kind="table", force=printing.force)
    with redirect_stdout(sys.stderr):  # Ray prints there when it loses a worker.
        table = compute_table()
    if printing.columns:
        names = (find_column(table, name, "The result") for name in printing.columns.split(","))
        table = table[list(dict.fromkeys(names))]
    suffix = printing.output.suffix.lower() if printing.output else ""
    table_format = printing.format or FORMAT_BY_SUFFIX.get(suffix, OutputFormat.table)
    if printing.output is not None:
        with open_output(printing.output) as file:
            if table_format == OutputFormat.table:
                file.write(_format_aligned(table).encode())
            else:
                write_table(table, file, table_format)
    elif table_format == OutputFormat.table:
        print_table(table, sys.stdout)
    else:
        buffer = io.BytesIO()
        write_table(table, buffer, table_format)
        _write_all(buffer.getvalue(), sys.stdout)


def print_table(table: pl.DataFrame, stream: TextIO) -> None:
    """Print `table` in aligned columns. On a terminal, long cells wrap within their column."""
    if (
        not stream.isatty()
        or table.height * table.width > _MAX_WRAPPED_CELLS
        or table.width > _MAX_WRAPPED_COLUMNS
    ):
        _write_all(_format_aligned(table).encode(stream.encoding, "replace"), stream)
        return
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = (
        Column(
            Text(column.name),
            justify="right" if column.dtype.is_numeric() else "left",
            overflow="fold",
        )
        for column in table
    )
    wrapped = Table(*columns, box=None, pad_edge=False)
    for row in _format_cells(table).iter_rows():
        wrapped.add_row(*map(Text, row))
    Console(file=stream).print(wrapped)


def _write_all(content: bytes, stream: TextIO) -> None:
    """Retry short writes, by which an unbuffered stream (`python -u`) signals a full disk."""
    stream.flush()
    remaining = memoryview(content)
    while remaining:
        remaining = remaining[stream.buffer.write(remaining) :]
    stream.buffer.flush()


def _format_cells(table: pl.DataFrame) -> pl.DataFrame:
    """Cast all cells to strings, with floats rounded and control characters replaced."""
    decimals = pl.Decimal(38, max(_DECIMALS_BY_COLUMN.get(name, 3) for name in table.columns))
    rounded = flatten_lists(table).with_columns(cs.float().cast(decimals, strict=False))
    return rounded.cast(pl.String).select(pl.all().fill_null("").str.replace_all(r"\p{Cc}", " "))


def _format_aligned(table: pl.DataFrame) -> str:
    header = pl.DataFrame({name: [name] for name in table.columns})
    cells = pl.concat([_format_cells(header), _format_cells(table)])
    padded = []
    for index, dtype in enumerate(table.dtypes):
        text = pl.nth(index).str
        padded.append(
            (text.pad_start if dtype.is_numeric() else text.pad_end)(text.len_chars().max())
        )
    lines = cells.select(pl.concat_str(padded, separator="  ").str.strip_chars_end()).to_series()
    return "\n".join(lines) + "\n"
