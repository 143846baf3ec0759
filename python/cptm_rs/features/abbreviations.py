"""Expansion of party abbreviations, from the text of the party's members."""

import re

import numpy as np
import polars as pl

from cptm_rs._utils.arrays import BoolArray
from cptm_rs._utils.batching import expand_ranges
from cptm_rs._utils.columns import cast_to_text
from cptm_rs.text import Tokens

_SAMPLE_TOKENS = 2_000_000
_MIN_OCCURRENCES = 3
_MIN_RATE_RATIO = 2
"""Minimum ratio of a name's rate in the party's rows to its rate in the other rows."""
_ABBREVIATION = re.compile(r"[A-Z][A-Za-z]{0,4}[A-Z]")
_MAX_CONNECTOR_LENGTH = 4
"""In letters. Tags are unreliable here: inside a name, "voor" and "of" can be PROPN."""


def find_party_full_names(parties: pl.Series, tokens: Tokens) -> set[str]:
    """Return lowercase full names ("partij voor de dieren" for PvdD), given each row's party."""
    parties = cast_to_text(parties).fill_null("")
    abbreviations = [party for party in parties.unique() if _ABBREVIATION.fullmatch(party)]
    if not abbreviations:
        return set()
    rows = np.arange(0, len(tokens), 1 + len(tokens.entries) // _SAMPLE_TOKENS)
    sample, parties = tokens.take(rows), parties[rows]
    initials = _encode_initials(sample)
    names = (
        _find_full_name(name, (parties == name).to_numpy(), sample, initials)
        for name in abbreviations
    )
    return set(filter(None, names))


def _encode_initials(tokens: Tokens) -> bytes:
    """Return one byte per token: its initial if capitalized or a connector, otherwise a space."""
    first = pl.col("word").str.head(1)
    is_eligible = first.is_between(pl.lit("A"), pl.lit("Z")) | (
        first.is_between(pl.lit("a"), pl.lit("z"))
        & (pl.col("word").str.len_bytes() <= _MAX_CONNECTOR_LENGTH)
    )
    letters = tokens.lexicon.select(
        pl.when(is_eligible).then(first).otherwise(pl.lit(" ")).str.join("")
    )
    return np.frombuffer(letters.item().encode(), np.uint8).take(tokens.entries).tobytes()


def _find_full_name(
    party: str, is_party_row: BoolArray, tokens: Tokens, initials: bytes
) -> str | None:
    """Return the most frequent phrase with the initials `party`, if specific to its rows."""
    inner = [f"[{letter.lower()}{letter.upper()}]" for letter in party[1:-1]]
    pattern = "[a-z]{0,2}".join([party[0], *inner, party[-1]]).encode()
    if not (spans := [match.span() for match in re.finditer(pattern, initials)]):
        return None
    starts, ends = np.array(spans).T
    words = tokens.lexicon["word"][tokens.entries[expand_ranges(starts, ends - starts)]]
    occurrences = (
        pl.DataFrame({"word": words, "start": np.repeat(starts, ends - starts)})
        .group_by("start", maintain_order=True)
        # Count a plural with its singular.
        .agg(name=pl.col("word").str.to_lowercase().str.join(" ").str.strip_suffix("s"))
        .with_columns(in_party=is_party_row[np.searchsorted(tokens.offsets, starts, "right") - 1])
        .group_by("name")
        .agg(pl.col("in_party").sum(), others=(~pl.col("in_party")).sum())
    )
    name, party_count, other_count = occurrences.sort("in_party", "name", descending=True).row(0)
    party_token_count = tokens.lengths[is_party_row].sum()
    is_preferred = (
        party_count * (len(initials) - party_token_count)
        >= _MIN_RATE_RATIO * other_count * party_token_count
    )
    return str(name) if party_count >= _MIN_OCCURRENCES and is_preferred else None
