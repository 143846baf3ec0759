"""The text that was tagged, kept so that it can be quoted."""

from collections.abc import Iterator, Sequence
from compression import zstd
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cptm_rs._utils.batching import compute_offsets
from cptm_rs.errors import FileFormatError
from cptm_rs.readers import StoredTexts
from cptm_rs.storage.archive import ArchiveContents
from cptm_rs.storage.spill_buffer import SpillBuffer

_BLOCK_BYTES = 1 << 16
"""The uncompressed size of a stored block. It is part of the corpus format."""


class _Buffer(Protocol):
    def read(self, start: int, end: int) -> bytes: ...


@dataclass(frozen=True, eq=False)
class _CompressedBuffer:
    """Zstandard frames of `_BLOCK_BYTES` each, so that any range can be read."""

    content: NDArray[np.uint8]
    offsets: NDArray[np.int64]

    def read(self, start: int, end: int) -> bytes:
        offsets = self.offsets[start // _BLOCK_BYTES : -(-end // _BLOCK_BYTES) + 1]
        try:
            blocks = b"".join(
                zstd.ZstdDecompressor().decompress(self.content[first:last].data, _BLOCK_BYTES)
                for first, last in pairwise(offsets)
            )
        except zstd.ZstdError as error:
            raise FileFormatError(f"The corpus's text is damaged ({error}).") from error
        return blocks[start % _BLOCK_BYTES :][: end - start]


@dataclass(frozen=True, eq=False)
class SourceTexts:
    """Each row's text as a byte range of one of `buffers`. A pre-tagged row has an empty range."""

    buffers: tuple[_Buffer, ...]
    ranges: NDArray[np.int64]
    """Buffer index, start and end, shape (row_count, 3)."""

    @classmethod
    def from_stored(cls, texts: StoredTexts) -> SourceTexts:
        columns = np.zeros(len(texts), np.int64), texts.starts, texts.starts + texts.sizes
        return cls((texts.buffer,), np.column_stack(columns))

    @classmethod
    def concat(cls, parts: Sequence[tuple[SourceTexts | None, int]]) -> SourceTexts | None:
        """Concatenate pairs of texts and their row count. Return None if no part has texts."""
        buffers: list[_Buffer] = []
        ranges = []
        for texts, row_count in parts:
            if texts is None:
                ranges.append(np.zeros((row_count, 3), np.int64))
            else:
                ranges.append(texts.ranges + np.array([len(buffers), 0, 0]))
                buffers += texts.buffers
        return cls(tuple(buffers), np.concatenate(ranges)) if buffers else None

    def take(self, rows: NDArray[np.integer]) -> SourceTexts:
        return SourceTexts(self.buffers, self.ranges[rows])

    def __getitem__(self, row: int) -> str:
        buffer, start, end = self.ranges[row].tolist()
        return str(self.buffers[buffer].read(start, end), "utf-8", "replace")

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the text itself, because a buffer may be a temporary file."""
        return self.from_parts, (self.to_parts(),)

    def to_parts(self) -> ArchiveContents:
        content, sizes = SpillBuffer(), []
        for block in self._iter_blocks():
            content.append(frame := zstd.compress(block, 1))
            sizes.append(len(frame))
        return {
            "text_blocks": content.to_array(np.uint8),
            "text_block_offsets": compute_offsets(np.array(sizes, np.int64)),
            "text_sizes": pl.DataFrame({"bytes": self.ranges[:, 2] - self.ranges[:, 1]}),
        }

    @classmethod
    def from_parts(cls, parts: ArchiveContents) -> SourceTexts:
        offsets = compute_offsets(parts["text_sizes"]["bytes"].to_numpy())
        buffer = _CompressedBuffer(parts["text_blocks"], parts["text_block_offsets"])
        return cls((buffer,), np.column_stack([0 * offsets[1:], offsets[:-1], offsets[1:]]))

    def _iter_blocks(self) -> Iterator[bytes]:
        """Yield the concatenated texts in pieces of `_BLOCK_BYTES`."""
        buffers, starts, ends = self.ranges[self.ranges[:, 2] > self.ranges[:, 1]].T
        # Adjacent rows are read together.
        is_first = (np.diff(buffers, prepend=-1) != 0) | (starts != np.roll(ends, 1))
        runs = buffers[is_first], starts[is_first], ends[np.roll(is_first, -1)]
        pending = b""
        for buffer, start, end in zip(*(column.tolist() for column in runs), strict=True):
            for position in range(start, end, _BLOCK_BYTES):
                pending += self.buffers[buffer].read(position, min(end, position + _BLOCK_BYTES))
                if len(pending) >= _BLOCK_BYTES:
                    yield pending[:_BLOCK_BYTES]
                    pending = pending[_BLOCK_BYTES:]
        yield pending
