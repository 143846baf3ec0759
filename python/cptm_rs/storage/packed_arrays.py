"""Lossless compression of numeric arrays and tables, with Pcodec, and rounding before it."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pcodec import ChunkConfig, standalone  # type: ignore[import-untyped]

_MIN_PACKED_ROWS = 10_000
_PACKED_DTYPES = (pl.UInt16, pl.UInt32, pl.UInt64, pl.Int32, pl.Int64, pl.Float32, pl.Float64)
_DROPPED_BITS = 8


def round_mantissas(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """Round to 16 significant bits, a relative error under 2e-5, so that `values` pack smaller."""
    half = np.uint32(1 << (_DROPPED_BITS - 1))
    return ((values.view(np.uint32) + half) >> _DROPPED_BITS << _DROPPED_BITS).view(np.float32)


def pack_array(values: NDArray[Any]) -> bytes:
    """Compress a one-dimensional array."""
    return bytes(standalone.simple_compress(np.ascontiguousarray(values), ChunkConfig()))


def unpack_array(content: bytes) -> NDArray[Any]:
    """Invert `pack_array`; an empty array has no stored dtype. Raise `ValueError` if damaged."""
    try:
        values = standalone.simple_decompress(content)
    except RuntimeError as error:
        raise ValueError(str(error)) from error
    return np.zeros(0, np.int32) if values is None else np.asarray(values)


def is_packable(table: pl.DataFrame) -> bool:
    """Return whether `table` is large and has only numbers, so that packing halves its size."""
    return table.height >= _MIN_PACKED_ROWS and all(
        column.dtype in _PACKED_DTYPES and not column.has_nulls() for column in table
    )


def pack_table(table: pl.DataFrame) -> pl.DataFrame:
    """Return one row, with each column of `table` packed into a binary value."""
    return pl.DataFrame({column.name: [pack_array(column.to_numpy())] for column in table})


def unpack_table(packed: pl.DataFrame) -> pl.DataFrame:
    """Invert `pack_table`."""
    return pl.DataFrame({column.name: unpack_array(column.item()) for column in packed})
