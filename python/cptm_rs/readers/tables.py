"""Read a table in any registered format as batches of strings."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import polars as pl

from cptm_rs._utils.columns import concat_frames
from cptm_rs.errors import InputError
from cptm_rs.readers.files import (
    find_files,
    flatten_sources,
    get_suffix,
    is_frame,
    open_bytes,
    peek_bytes,
)
from cptm_rs.readers.formats.rows import drop_blank_cells
from cptm_rs.readers.frames import iter_frame_batches, normalize_columns
from cptm_rs.readers.options import ReadOptions
from cptm_rs.readers.registry import FORMAT_BY_SUFFIX, FORMATS, TableFormat
from cptm_rs.readers.text_lists import split_text_lists

_TABLE_FORMATS = {name: entry for name, entry in FORMATS.items() if isinstance(entry, TableFormat)}
_SIGNATURE_BYTES = 16


def read_table(
    source: Any, columns: Sequence[str] = (), *, encoding: str | None = None, header: bool = True
) -> pl.DataFrame:
    """Read files or frames as one table of strings, with null for blank cells.

    `columns` are expected column names, used to find the header. With `header=False`, the header of
    a CSV file or sheet, if it has one, is returned as the first row.
    """
    options = ReadOptions(columns=tuple(columns), encoding=encoding, header=header)
    frames = [read_frame(item) for item in flatten_sources(source) if is_frame(item)]
    frames += [
        drop_blank_cells(concat_frames(list(iter_table_batches(file.path, options))))
        for file in find_files(source)
    ]
    if not frames:
        raise InputError("No table was given.")
    return concat_frames(frames)


def read_frame(frame: Any) -> pl.DataFrame:
    """Convert `frame` to strings, keeping blank rows so that results align with the input."""
    return concat_frames([normalize_columns(batch) for batch in iter_frame_batches(frame)])


def iter_table_batches(path: Path, options: ReadOptions) -> Iterator[pl.DataFrame]:
    """Yield the rows of one table file as batches of trimmed strings."""
    with open_bytes(path) as file:
        batches = _select_format(file, path, options).read_batches(file, path, options)
        if options.text_column is not None:
            batches = split_text_lists(batches, options.text_column, path)
        yield from map(normalize_columns, batches)


def _select_format(file: IO[bytes], path: Path, options: ReadOptions) -> TableFormat:
    prefix, suffix = peek_bytes(file, _SIGNATURE_BYTES), get_suffix(path)
    if suffix == ".zip" and prefix.startswith(b"PK"):
        raise InputError(f"{path} is a zip archive; unpack it and give the directory.")
    if options.lines and FORMAT_BY_SUFFIX.get(suffix, "text") in ("text", "delimited"):
        return _TABLE_FORMATS["lines"]
    for entry in _TABLE_FORMATS.values():
        if entry.signature and re.match(entry.signature, prefix):
            return entry
    for entry in _TABLE_FORMATS.values():
        if suffix in entry.suffixes and not entry.requires_signature:
            return entry
    return _TABLE_FORMATS["delimited"]
