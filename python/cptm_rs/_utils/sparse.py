"""Operations on sparse count matrices, and conversions for the sampler and for storage."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from cptm_rs import _native
from cptm_rs._utils.arrays import FloatArray


def to_token_arrays(counts: csr_array) -> tuple[NDArray[np.uint32], NDArray[np.uint64], int]:
    """Expand a (documents, words) count matrix to one word index per token.

    Returns the word indices, the document offsets with shape (documents + 1,), and the
    vocabulary size.
    """
    offsets = np.concatenate([[0], np.cumsum(sum_rows(counts))]).astype(np.uint64)
    return np.repeat(counts.indices.astype(np.uint32), counts.data), offsets, counts.shape[1]


def to_entry_arrays(matrix: csr_array) -> tuple[NDArray[np.uint32], NDArray[np.uint64], int]:
    """Return the column indices, the row offsets and the column count of `matrix`."""
    return to_uint32(matrix.indices), matrix.indptr.astype(np.uint64), matrix.shape[1]


def to_ragged_arrays(
    offsets: NDArray[np.integer], values: NDArray[np.integer]
) -> tuple[NDArray[np.uintp], NDArray[np.uint32]]:
    """Return a ragged array in the extension's types. Row `r` starts at `values[offsets[r]]`."""
    return offsets.astype(np.uintp), to_uint32(values)


def to_uint32(indices: NDArray[np.integer]) -> NDArray[np.uint32]:
    """Convert non-negative `indices` to contiguous uint32, without a copy if they have 32 bits."""
    dtype = np.uint32 if indices.dtype == np.uint32 else np.int32
    return np.require(indices, dtype, ["C", "A"]).view(np.uint32)


def from_sparse_rows(rows: _native.SparseRows, column_count: int) -> csr_array:
    """Wrap a matrix from the extension without copying its entries."""
    offsets = rows.offsets.astype(np.int32 if len(rows.columns) < 2**31 else np.int64)
    arrays = rows.values, rows.columns.view(np.int32), offsets
    return csr_array(arrays, (len(offsets) - 1, column_count))


def get_row_indices(matrix: csr_array) -> NDArray[np.int32]:
    """Return the row index of each stored entry, shape (matrix.nnz,)."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def to_triplets(matrix: csr_array, row_column: str) -> pl.DataFrame:
    """Convert a (rows, topics) matrix to a table with columns `row_column`, topic and count."""
    topics = matrix.indices.astype(np.uint16)
    return pl.DataFrame(
        {row_column: get_row_indices(matrix), "topic": topics, "count": matrix.data}
    )


def from_triplets(table: pl.DataFrame, row_column: str, shape: tuple[int, int]) -> csr_array:
    """Invert `to_triplets`. Raise `ValueError` if `table` is not a matrix of `shape`."""
    rows = pl.int_range(shape[0] + 1, eager=True).cast(table[row_column].dtype)
    offsets = table[row_column].search_sorted(rows)
    columns = table["count"], table["topic"].cast(pl.Int32), offsets.cast(pl.Int32)
    counts = csr_array(tuple(column.to_numpy(writable=True) for column in columns), shape=shape)
    counts.check_format()
    counts.sort_indices()
    return counts


def build_sparse_counts(counts: Any, rows: Any, columns: Any, shape: tuple[int, int]) -> csr_array:
    """Build a CSR matrix from coordinates, summing the `counts` of duplicates."""
    coordinates = (np.asarray(rows, np.int32), np.asarray(columns, np.int32))
    return csr_array((np.asarray(counts), coordinates), shape=shape)


def build_dense_counts(counts: Any, rows: Any, columns: Any, shape: tuple[int, int]) -> FloatArray:
    """Build a dense float array from coordinates, summing the `counts` of duplicates."""
    flat_indices = np.asarray(rows, np.intp) * shape[1] + np.asarray(columns)
    return (
        np.bincount(flat_indices, counts, shape[0] * shape[1])
        .astype(np.float64, copy=False)
        .reshape(shape)
    )


def normalize_rows(rows: NDArray[Any]) -> FloatArray:
    """Scale each row in place to sum to 1. A row of zeros is unchanged."""
    totals = rows.sum(axis=-1, keepdims=True)
    np.divide(rows, totals, out=rows, where=totals > 0)
    return rows


def smooth_counts(counts: csr_array, prior: float | FloatArray) -> FloatArray:
    """Return each row's posterior mean under a Dirichlet `prior`, as a dense array."""
    rows = counts.astype(np.float64).toarray(order="C")
    rows += prior
    return normalize_rows(rows)


def sum_rows(counts: csr_array) -> NDArray[np.int64]:
    """Return the row sums, shape (rows,).

    Sums in the dtype of `counts`, which holds MAX_TOKENS, because a wider one would copy the data.
    """
    return np.asarray(counts @ np.ones(counts.shape[1], np.int32), np.int64)


def sum_columns(counts: csr_array) -> NDArray[np.int64]:
    """Return the column sums, shape (columns,)."""
    return sum_rows(counts.T)


def count_indices(indices: NDArray[np.integer], size: int) -> NDArray[np.int64]:
    """Count each index below `size`. Unlike `np.bincount`, makes no 64-bit copy of `indices`."""
    return _native.count_indices(to_uint32(indices), size)


def build_indicator_matrix(
    groups: NDArray[np.integer], group_count: int, weights: FloatArray | None = None
) -> csr_array:
    """Build the (group_count, len(groups)) matrix that sums rows by group, skipping group -1."""
    rows = np.flatnonzero(groups >= 0)
    values = np.ones(len(rows)) if weights is None else weights[rows]
    return build_sparse_counts(values, groups[rows], rows, (group_count, len(groups)))
