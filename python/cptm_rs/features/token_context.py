"""Vectorized lookups of tokens and their neighbors. `entries` is a mask over the lexicon."""

from collections.abc import Collection

import numpy as np
import polars as pl

from cptm_rs import _native
from cptm_rs._utils.arrays import BoolArray, IndexArray
from cptm_rs._utils.sparse import to_uint32
from cptm_rs.text import Tokens


def is_lowercase_in(column: str, words: Collection[str]) -> pl.Expr:
    """Return an expression for whether the lowercased `column` is in `words`."""
    return pl.col(column).str.to_lowercase().is_in(list(words))


def compute_lexicon_masks(lexicon: pl.DataFrame, *conditions: pl.Expr) -> list[BoolArray]:
    """Return a lexicon mask per condition. Common subexpressions are evaluated once."""
    expressions = [
        condition.fill_null(False).alias(str(index)) for index, condition in enumerate(conditions)
    ]
    return [column.to_numpy() for column in lexicon.lazy().select(expressions).collect()]


def compute_lexicon_mask(tokens: Tokens, condition: pl.Expr) -> BoolArray:
    return compute_lexicon_masks(tokens.lexicon, condition)[0]


def find_tokens(tokens: Tokens, entries: BoolArray) -> IndexArray:
    """Return the positions of the tokens in `entries`."""
    if not entries.any():
        return np.zeros(0, np.intp)
    positions = _native.find_entries(to_uint32(tokens.entries), np.ascontiguousarray(entries))
    return positions.view(np.intp)


def match_tokens(tokens: Tokens, positions: IndexArray, entries: BoolArray) -> BoolArray:
    """Return whether the token at each position is in `entries`."""
    return entries[tokens.entries[positions]]


def is_preceded_by(tokens: Tokens, positions: IndexArray, entries: BoolArray) -> BoolArray:
    """Return whether the previous token is in `entries` and in the same sentence."""
    return ~tokens.starts_sentence[positions] & match_tokens(tokens, positions - 1, entries)


def has_next_token(tokens: Tokens, positions: IndexArray) -> BoolArray:
    """Return whether the sentence continues. The last position wraps to 0, a sentence start."""
    return ~tokens.starts_sentence[(positions + 1) % max(1, len(tokens.entries))]
