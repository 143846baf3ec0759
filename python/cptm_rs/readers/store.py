"""Temporary storage for document contents while the metadata is read.

Row filters and language detection need all of the metadata, so readers append each batch to the
store and retain only an index per document.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cptm_rs._utils.batching import slice_by_size
from cptm_rs.storage.spill_buffer import SpillBuffer

BATCH_BYTES = 8 << 20
"""Approximate size of the batch that a reader holds in memory."""
CELL_BYTES = 50
"""Memory overhead of one Python string."""
EMPTY_TEXT_INDEX = 0
"""Index of the empty text, which every store contains."""
_MAX_GAP_BYTES = 1024


@dataclass(frozen=True, eq=False)
class StoredTexts:
    """A selection of a store's texts, as byte ranges of its buffer."""

    buffer: SpillBuffer
    starts: NDArray[np.int64]
    sizes: NDArray[np.int64]
    """Length of each text in bytes, shape (text_count,)."""

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, row: int) -> str:
        return self.read_utf8(slice(row, row + 1))[0].decode()

    def clear_rows(self, rows: list[int]) -> StoredTexts:
        """Return a copy in which the texts at `rows` are empty."""
        sizes = self.sizes.copy()
        sizes[rows] = 0
        return StoredTexts(self.buffer, self.starts, sizes)

    def read_utf8(self, rows: slice) -> list[bytes]:
        """Return the texts in `rows` as UTF-8, coalescing reads of nearby byte ranges."""
        starts, sizes = self.starts[rows], self.sizes[rows]
        texts = [b""] * len(sizes)
        order = np.flatnonzero(sizes)
        if not len(order):
            return texts
        order = order[np.argsort(starts[order], kind="stable")]
        starts, ends = starts[order], starts[order] + sizes[order]
        boundaries = np.flatnonzero(starts[1:] - ends[:-1] > _MAX_GAP_BYTES) + 1
        spans = list(zip(order.tolist(), starts.tolist(), ends.tolist(), strict=True))
        for first, last in pairwise([0, *boundaries.tolist(), len(spans)]):
            offset = spans[first][1]
            block = self.buffer.read(offset, spans[last - 1][2])
            for row, start, end in spans[first:last]:
                texts[row] = block[start - offset : end - offset]
        return texts


class ContentStore:
    """Appends raw text to a spill buffer and passes tagged text to `consume_tokens`."""

    def __init__(self, consume_tokens: Callable[[pl.DataFrame, int], None]) -> None:
        self._consume_tokens = consume_tokens
        self._buffer = SpillBuffer()
        self._sizes = [np.zeros(1, np.int64)]
        self._text_count, self._tagged_count = 1, 0

    def add_texts(self, texts: pl.Series) -> pl.Series:
        """Append `texts` and return their indices, null where the text is null."""
        sizes = texts.str.len_bytes().fill_null(0).cast(pl.Int64).to_numpy()
        for rows in slice_by_size(sizes, BATCH_BYTES):
            self._buffer.append(texts[rows].str.join("").cast(pl.Binary).item())
        self._sizes.append(sizes)
        first, self._text_count = self._text_count, self._text_count + len(texts)
        return pl.Series(np.arange(first, self._text_count)).set(texts.is_null(), None)

    def add_tokens(self, words: pl.DataFrame, document_count: int) -> pl.Series:
        """Append tagged documents and return their indices.

        `words` has one row per token, in order: doc (from 0), sentence, word, lemma, upos.
        """
        self._consume_tokens(words, document_count)
        first, self._tagged_count = self._tagged_count, self._tagged_count + document_count
        return pl.Series(np.arange(first, self._tagged_count))

    def get_texts(self, text_indices: pl.Series) -> StoredTexts:
        """Return a lazy view of the texts at `text_indices`."""
        sizes, indices = np.concatenate(self._sizes), text_indices.to_numpy()
        return StoredTexts(self._buffer, (np.cumsum(sizes) - sizes)[indices], sizes[indices])
