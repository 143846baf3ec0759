"""Batch operations on document-word matrices, which can spill to disk and are never copied."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from cptm_rs._utils.batching import compute_offsets, slice_by_size
from cptm_rs.storage.spill_buffer import SpillBuffer

_BATCH_ENTRIES = 1 << 18


def stack_batches(batches: Iterable[csr_array], column_count: int) -> csr_array:
    """Stack `batches` vertically into an int32 matrix that can spill to disk."""
    counts, words, sizes = SpillBuffer(), SpillBuffer(), []
    for batch in batches:
        counts.append(batch.data.astype(np.int32, copy=False).data)
        words.append(batch.indices.astype(np.int32, copy=False).data)
        sizes.append(np.diff(batch.indptr))
    row_offsets = compute_offsets(np.concatenate(sizes))
    row_offsets = row_offsets.astype(np.int32) if row_offsets[-1] < 2**31 else row_offsets
    return csr_array(
        (counts.to_array(np.int32), words.to_array(np.int32), row_offsets),
        (len(row_offsets) - 1, column_count),
    )


def iter_row_batches(
    counts: csr_array, columns: NDArray[np.intp]
) -> Iterator[tuple[slice, csr_array]]:
    """Yield (row slice, submatrix) pairs of `counts`, restricted to `columns`."""
    for rows in slice_by_size(np.diff(counts.indptr), _BATCH_ENTRIES):
        yield rows, counts[rows][:, columns]


def select_columns(counts: csr_array, columns: NDArray[np.intp]) -> csr_array:
    """Return `counts[:, columns]`, computed in batches."""
    return stack_batches((batch for _, batch in iter_row_batches(counts, columns)), len(columns))
