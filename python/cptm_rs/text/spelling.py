"""Apply the tokenizer's Unicode normalization to words from other sources."""

import polars as pl

from cptm_rs import _native


def normalize_spelling(expr: pl.Expr) -> pl.Expr:
    """Compose accents, straighten apostrophes, expand ligatures and drop invisible characters."""
    return expr.map_batches(_normalize_series, pl.String, is_elementwise=True)


def _normalize_series(words: pl.Series) -> pl.Series:
    words = words.cast(pl.String)
    non_ascii_words = words.filter(words.str.len_bytes() != words.str.len_chars()).unique()
    return words.replace(
        non_ascii_words, pl.Series(_native.normalize(non_ascii_words.to_list()), dtype=pl.String)
    )
