"""Convert Polars, pandas and Arrow frames to batches of string columns."""

import re
from collections.abc import Iterator
from typing import Any

import polars as pl

from cptm_rs._utils.columns import (
    build_text_series,
    cast_to_text,
    trim_text,
)
from cptm_rs.errors import InputError
from cptm_rs.readers import store
from cptm_rs.readers.files import (
    Batches,
    is_frame,
)

_PANDAS_BATCH_ROWS = 10_000


def iter_frame_batches(frame: Any) -> Iterator[pl.DataFrame]:
    """Yield `frame` as Polars batches; at least one, so that an empty table keeps its columns."""
    if isinstance(frame, Batches):
        for batch_number, part in enumerate(frame.frames, 1):
            if not is_frame(part):
                raise InputError(
                    f"Batch {batch_number:,} is a {type(part).__name__}, not a data frame."
                )
            yield from iter_frame_batches(part)
    elif isinstance(frame, pl.LazyFrame):
        yield pl.DataFrame(schema=frame.collect_schema())
        for part in frame.collect_batches(engine="streaming"):
            yield from iter_frame_batches(part)
    elif isinstance(frame, pl.DataFrame):
        batch_row_count = 1 + store.BATCH_BYTES * frame.height // (1 + int(frame.estimated_size()))
        yield from frame.iter_slices(batch_row_count) if frame.height else [frame]
    elif hasattr(frame, "iloc"):
        for read_prefix in range(0, len(frame) or 1, _PANDAS_BATCH_ROWS):
            yield _convert_pandas_frame(frame.iloc[read_prefix : read_prefix + _PANDAS_BATCH_ROWS])
    elif hasattr(frame, "__arrow_c_stream__"):
        yield from iter_frame_batches(pl.DataFrame(frame))
    else:
        raise InputError(f"A table is a Polars, pandas or Arrow frame, not {type(frame).__name__}.")


def _convert_pandas_frame(frame: Any) -> pl.DataFrame:
    """Convert cell by cell, because `pl.from_pandas` needs PyArrow and one type per column."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    if frame.columns.has_duplicates:
        duplicate_name = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"The frame has two columns called {duplicate_name!r}; rename one.")
    return pl.DataFrame(
        {
            str(name): build_text_series("", column.astype(object).where(column.notna(), None))
            for name, column in frame.items()
        }
    )


def flatten_columns(frame: pl.DataFrame) -> list[pl.Series]:
    """Return the columns of `frame`, with each struct field as a column `<struct>.<field>`."""
    columns = []
    pending = frame.get_columns()[::-1]
    while pending:
        column = pending.pop()
        if re.fullmatch(r"\*|\^.*\$", column.name.strip()):  # Polars parses these as patterns.
            column = column.rename(f"_{column.name.strip()}")
        if column.dtype == pl.Struct:
            fields = column.struct.unnest().get_columns()
            pending += [field.rename(f"{column.name}.{field.name}") for field in fields[::-1]]
        else:
            columns.append(column)
    return columns


def normalize_columns(frame: pl.DataFrame) -> pl.DataFrame:
    """Flatten struct columns and convert every column to trimmed strings."""
    names, columns = set(frame.columns), {}
    for column in flatten_columns(frame):
        name = column.name.strip()
        is_string = column.dtype == pl.String
        columns[column.name if name in names else name] = (
            column if is_string else cast_to_text(column)
        )
    return pl.DataFrame(columns).select(trim_text(pl.all()))
