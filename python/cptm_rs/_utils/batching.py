"""Batches of bounded size, and index arithmetic on ragged arrays."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray


def slice_by_size(sizes: NDArray[np.integer], limit: int) -> list[slice]:
    """Split items into consecutive slices whose `sizes` sum to about `limit`.

    A slice exceeds `limit` by at most one item. Empty input gives one empty slice.
    """
    starts = np.cumsum(sizes, dtype=np.int64) - sizes
    boundaries = np.flatnonzero(np.diff(starts // limit)) + 1
    return [slice(*bounds) for bounds in pairwise([0, *boundaries.tolist(), len(sizes)])]


def batch_by_size[Item](
    items: Iterable[Item], get_size: Callable[[Item], int], limit: int
) -> Iterator[list[Item]]:
    """Yield lists of `items`, each ending once its total size reaches `limit`.

    Empty input gives one empty list.
    """
    batch: list[Item] = []
    batch_size = 0
    for item in items:
        if batch_size >= limit:
            yield batch
            batch, batch_size = [], 0
        batch.append(item)
        batch_size += get_size(item)
    yield batch


def expand_ranges(starts: NDArray[np.integer], lengths: NDArray[np.integer]) -> NDArray[np.intp]:
    """Concatenate `range(start, start + length)` for each of `starts` and `lengths`."""
    positions = np.repeat(starts + lengths - np.cumsum(lengths, dtype=np.intp), lengths)
    positions += np.arange(len(positions))
    return positions


def compute_offsets(lengths: NDArray[np.integer]) -> NDArray[np.int64]:
    """Return the cumulative sum of `lengths` with a leading 0, shape (len(lengths) + 1,)."""
    return np.concatenate([np.zeros(1, np.int64), np.cumsum(lengths, dtype=np.int64)])
