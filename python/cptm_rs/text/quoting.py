"""Quotation of token spans in the spelling and spacing of their source text."""

import re
import unicodedata
from functools import cache, cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cptm_rs import _native
from cptm_rs._utils.arrays import IndexArray
from cptm_rs._utils.batching import compute_offsets
from cptm_rs.text.tokens import Tokens

_NO_SPACE_BEFORE = re.compile(r"[.,;:!?%)\]”]|n't\b|'(?:s|re|ve|ll|d|m)\b")
_NO_SPACE_AFTER = ("(", "[", "$", "£", "“")


class _AlignedText(NamedTuple):
    """A row's text, with the character range of each token."""

    text: str
    starts: IndexArray
    ends: IndexArray


class Quoter:
    """Quotes spans of `tokens`. Only the quoted rows are aligned with their text."""

    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self._aligned_rows: dict[int, _AlignedText] = {}

    @cached_property
    def _lexicon_words(self) -> NDArray[np.object_]:
        """Indexing this array is much faster than a Polars call for each row."""
        return self._tokens.lexicon["word"].fill_null("").to_numpy()

    def quote_spans(self, starts: IndexArray, ends: IndexArray) -> pl.Series:
        """Return the text of each token span [start, end); null for an empty span."""
        spans = zip(starts.tolist(), ends.tolist(), strict=True)
        quotes = [self.quote(start, end) if end > start else None for start, end in spans]
        return pl.Series(quotes, dtype=pl.String)

    def quote(self, start: int, end: int) -> str:
        """Return the text of the tokens [start, end), which must lie in one row."""
        return "".join(self.split_span(start, end))

    def split_span(self, start: int, end: int) -> list[str]:
        """Return the pieces of `quote`: token `start + i` at index `2 * i`, and the gaps."""
        offsets = self._tokens.offsets
        row = int(np.searchsorted(offsets, start, side="right")) - 1
        if row not in self._aligned_rows:
            self._aligned_rows[row] = self._align_row(row)
        text, starts, ends = self._aligned_rows[row]
        span = slice(start - offsets[row], end - offsets[row])
        bounds = np.column_stack([starts[span], ends[span]]).ravel().tolist()
        return [text[first:last] for first, last in pairwise(bounds)]

    def _align_row(self, row: int) -> _AlignedText:
        tokens = self._tokens
        entries = tokens.entries[tokens.offsets[row] : tokens.offsets[row + 1]]
        words = self._lexicon_words[entries].tolist()
        if tokens.sources is None:
            return _join_words(words)
        # Tokenization keeps every visible character, so their running count locates each token.
        text, bounds = tokens.sources[row], compute_offsets(np.fromiter(map(len, words), np.intp))
        text_counts = _count_visible(text)
        word_counts = _count_visible("".join(words))[bounds]
        if text_counts[-1] != word_counts[-1]:
            return _join_words(words)
        starts = np.searchsorted(text_counts, word_counts[:-1], side="right") - 1
        ends = np.searchsorted(text_counts, word_counts[1:], side="left")
        return _AlignedText(text, starts, np.maximum(starts, ends))


def _join_words(words: list[str]) -> _AlignedText:
    """Apply conventional spacing, for input that has no source text."""
    pieces = [
        word if previous.endswith(_NO_SPACE_AFTER) or _NO_SPACE_BEFORE.match(word) else f" {word}"
        for previous, word in pairwise(["(", *words])
    ]
    ends = np.cumsum(np.fromiter(map(len, pieces), np.intp))
    return _AlignedText("".join(pieces), ends - np.fromiter(map(len, words), np.intp), ends)


def _count_visible(text: str) -> NDArray[np.intp]:
    """Return the number of visible characters in each prefix of `text`, shape (len(text) + 1,)."""
    codes = np.frombuffer(text.encode("utf-32-le"), "<u4")
    widths, is_non_ascii = ((codes > 0x20) & (codes < 0x7F)).astype(np.intp), codes > 0x7F
    widths[is_non_ascii] = list(map(_get_width, codes[is_non_ascii].tolist()))
    return np.concatenate([[0], np.cumsum(widths)])


@cache
def _get_width(code: int) -> int:
    """Return a character's number of visible parts, which normalization does not change."""
    parts = unicodedata.normalize("NFD", _native.normalize([chr(code)])[0])
    return sum(unicodedata.category(part) not in ("Cc", "Zl", "Zp", "Zs") for part in parts)
