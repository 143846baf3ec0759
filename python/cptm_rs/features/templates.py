"""Detection of the words of headers and footers that many rows share, as press releases do."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cptm_rs._utils.arrays import BoolArray
from cptm_rs._utils.batching import expand_ranges
from cptm_rs.text import Tokens

_SAMPLE_TOKENS = 3_000_000
_MIN_ROW_TOKENS, _MAX_ROW_TOKENS = 100, 10_000
_EDGE_TOKENS = 60
"""The length of a row's start and of its end, each of which is at most a fifth of the row."""
_FIELD_TOKENS = 5
"""This many tokens without a lowercase word are a title, a dateline or contact details."""
_FORMULA_TOKENS = 12
_MIN_ROW_COUNT = 10
_MIN_TEMPLATE_SHARE = 0.45


def find_template_lemmas(tokens: Tokens) -> frozenset[str]:
    """Return the lowercase lemmas that mostly occur in the templated start or end of a row."""
    rows = _sample_rows(tokens)
    if len(rows) < _MIN_ROW_COUNT:
        return frozenset()
    starts, lengths = tokens.offsets[rows], tokens.lengths[rows]
    widths = np.minimum(_EDGE_TOKENS, lengths // 5)
    edge_starts = np.column_stack([starts, starts + lengths - widths]).ravel()
    entries = tokens.entries[expand_ranges(edge_starts, widths.repeat(2))]
    is_lowercase = tokens.lexicon["word"].str.contains(r"^\p{Ll}").fill_null(False).to_numpy()
    is_template = _flag_fields(is_lowercase[entries]) | _flag_formulas(entries)
    counts = tokens.lexicon.select(
        "lemma",
        total=np.bincount(tokens.entries[expand_ranges(starts, lengths)], None, len(is_lowercase)),
        template=np.bincount(entries[is_template], None, len(is_lowercase)),
    ).filter(pl.col("total") > 0)
    # In text that is all capitals or all formulas, the edges have their share by chance.
    min_share = max(_MIN_TEMPLATE_SHARE, 2 * len(entries) / lengths.sum())
    template = pl.col("template")
    counts = counts.group_by(pl.col("lemma").str.to_lowercase()).sum()
    counts = counts.filter(template >= _MIN_ROW_COUNT, template >= min_share * pl.col("total"))
    return frozenset(counts["lemma"].drop_nulls())


def _sample_rows(tokens: Tokens) -> NDArray[np.intp]:
    """Return evenly spaced rows of moderate length, without copies of one text."""
    lengths = tokens.lengths
    rows = np.flatnonzero((lengths >= _MIN_ROW_TOKENS) & (lengths <= _MAX_ROW_TOKENS))
    rows = rows[:: 1 + lengths[rows].sum() // _SAMPLE_TOKENS]
    probes = tokens.offsets[rows, None] + lengths[rows, None] * np.arange(16) // 16
    return rows[np.sort(np.unique(tokens.entries[probes], axis=0, return_index=True)[1])]


def _flag_fields(is_lowercase: BoolArray) -> BoolArray:
    lowercase_counts = np.convolve(is_lowercase, np.ones(_FIELD_TOKENS, np.uint8), "valid")
    return _flag_windows(lowercase_counts == 0, _FIELD_TOKENS)


def _flag_formulas(entries: NDArray[np.uint32]) -> BoolArray:
    """Return the mask of tokens in a long sequence that is repeated verbatim."""
    multipliers = np.random.default_rng(0).integers(2**64, size=_FORMULA_TOKENS, dtype=np.uint64)
    hashes = pl.DataFrame({"hash": np.convolve(entries, multipliers, "valid")})
    is_repeated = hashes.select(pl.len().over("hash") >= _MIN_ROW_COUNT)
    return _flag_windows(is_repeated.to_series().to_numpy(), _FORMULA_TOKENS)


def _flag_windows(is_start: BoolArray, length: int) -> BoolArray:
    """Return the mask of tokens in the windows of `length` tokens that begin at `is_start`."""
    return np.convolve(is_start, np.ones(length, np.uint8)) > 0
