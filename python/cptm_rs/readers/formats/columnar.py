"""Parquet and Arrow IPC files."""

import io
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import polars as pl

from cptm_rs.errors import InputError
from cptm_rs.readers import store
from cptm_rs.readers.files import peek_bytes
from cptm_rs.readers.frames import iter_frame_batches
from cptm_rs.readers.options import ReadOptions


def read_parquet(file: IO[bytes], path: Path, options: ReadOptions) -> Iterator[pl.DataFrame]:
    """Yield the batches of a Parquet file."""
    return _iter_batches(file, path, pl.scan_parquet, "Parquet")


def read_arrow(file: IO[bytes], path: Path, options: ReadOptions) -> Iterator[pl.DataFrame]:
    """Yield the batches of an Arrow IPC file or stream."""
    is_stream = peek_bytes(file, 6) != b"ARROW1"
    return _iter_batches(file, path, pl.read_ipc_stream if is_stream else pl.scan_ipc, "Arrow")


def _iter_batches(
    file: IO[bytes], path: Path, read: Callable[[Any], Any], format_name: str
) -> Iterator[pl.DataFrame]:
    # Polars reads the underlying file descriptor, which for gzip holds the compressed bytes.
    content = file.raw if isinstance(file, io.BufferedReader) else io.BytesIO(file.read())
    is_one_batch = content.seek(0, 2) <= store.BATCH_BYTES
    content.seek(0)
    try:
        frame = read(content).lazy()
        yield from iter_frame_batches(frame.collect() if is_one_batch else frame)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"{path} is damaged, or is no {format_name} file.") from error
