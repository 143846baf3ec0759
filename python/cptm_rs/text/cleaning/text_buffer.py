"""Scanning, sampling and rewriting of stored texts, in batches of bounded size."""

from collections.abc import Callable, Iterator
from enum import IntEnum

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cptm_rs import _native
from cptm_rs._utils.batching import compute_offsets, slice_by_size
from cptm_rs.readers.store import BATCH_BYTES, CELL_BYTES, StoredTexts
from cptm_rs.text.cleaning.word_lists import load_word_list

type RowIndices = NDArray[np.intp]
type Repair = Callable[[pl.Series], pl.Series]


class Flag(IntEnum):
    """What a text may contain. The values are those of `rust/clean/src/scan.rs`."""

    ESCAPE = 1
    HTML = 2
    ENCODING = 4
    LINK = 8
    BRACKET = 16
    BROKEN_WORD = 32
    UNPUNCTUATED = 64


class TextBuffer:
    """Texts with their scan results. A rewritten text is appended to the same spill buffer."""

    def __init__(self, texts: StoredTexts, thread_count: int) -> None:
        self.texts = StoredTexts(texts.buffer, texts.starts.copy(), texts.sizes.copy())
        self.thread_count = thread_count
        self.flags = np.zeros(len(texts), np.uint8)
        self.hyphen_counts = np.zeros(len(texts), np.uint32)
        for rows in self._split_rows(np.flatnonzero(texts.sizes)):
            starts, sizes = texts.starts[rows], texts.sizes[rows]
            first, last = int(starts.min()), int((starts + sizes).max())
            if last - first <= 4 * sizes.sum():
                self._scan(rows, texts.buffer.read(first, last), starts - first)
            else:
                self._scan(rows, b"".join(self._read_utf8(rows)), compute_offsets(sizes)[:-1])

    def find_rows(self, flag: Flag) -> RowIndices:
        """Return the indices of the texts that have `flag`."""
        return np.flatnonzero(self.flags & np.uint8(flag))

    def iter_batches(self, rows: RowIndices) -> Iterator[pl.Series]:
        """Yield the texts at `rows`."""
        return map(self._read, self._split_rows(rows))

    def sample_rows(self, rows: RowIndices, byte_limit: int) -> RowIndices:
        """Return evenly spaced `rows` that hold about `byte_limit` bytes, or all of them."""
        return rows[:: 1 + int(self.texts.sizes[rows].sum()) // byte_limit]

    def rewrite(self, rows: RowIndices, repair: Repair) -> int:
        """Apply `repair` to the texts at `rows`, and return the number of texts that changed."""
        changed_count = 0
        for batch_rows in self._split_rows(rows):
            original = self._read(batch_rows)
            repaired = repair(original)
            is_changed = repaired != original
            if not is_changed.any():
                continue
            changed_rows, repaired = batch_rows[is_changed.to_numpy()], repaired.filter(is_changed)
            block = repaired.str.join("").cast(pl.Binary).item()
            self.texts.sizes[changed_rows] = repaired.str.len_bytes().to_numpy()
            starts = compute_offsets(self.texts.sizes[changed_rows])[:-1]
            self.texts.starts[changed_rows] = self.texts.buffer.size + starts
            self.texts.buffer.append(block)
            self._scan(changed_rows, block, starts)
            changed_count += len(changed_rows)
        return changed_count

    def _split_rows(self, rows: RowIndices) -> list[RowIndices]:
        batches = slice_by_size(self.texts.sizes[rows] + CELL_BYTES, BATCH_BYTES)
        return [rows[batch] for batch in batches] if len(rows) else []

    def _read_utf8(self, rows: RowIndices) -> list[bytes]:
        texts = self.texts
        return StoredTexts(texts.buffer, texts.starts[rows], texts.sizes[rows]).read_utf8(
            slice(None)
        )

    def _read(self, rows: RowIndices) -> pl.Series:
        return pl.Series(self._read_utf8(rows), dtype=pl.Binary).cast(pl.String)

    def _scan(self, rows: RowIndices, block: bytes, starts: NDArray[np.int64]) -> None:
        ends = starts + self.texts.sizes[rows]
        scan = _native.scan_texts(
            block,
            starts.astype(np.uintp),
            ends.astype(np.uintp),
            list(load_word_list("conjunctions")),
            self.thread_count,
        )
        self.flags[rows], self.hyphen_counts[rows] = scan.flags, scan.hyphen_counts
