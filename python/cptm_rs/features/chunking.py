"""Matching of tag patterns, and conversion of the matches to phrases."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cptm_rs._utils.arrays import BoolArray, IndexArray
from cptm_rs._utils.batching import expand_ranges
from cptm_rs.features.patterns import TAG_CODES, compile_pattern
from cptm_rs.text import Tokens

_BARRIER = ord(" ")
"""A tag code that no pattern matches."""
_TAGS = pl.Enum(list(TAG_CODES))
_CODES = np.array([*map(ord, TAG_CODES.values()), _BARRIER], np.uint8)


@dataclass(frozen=True, eq=False)
class Chunks:
    """Chunk `c` is the tokens `starts[c]:ends[c]`."""

    starts: IndexArray
    ends: IndexArray

    @property
    def lengths(self) -> IndexArray:
        return self.ends - self.starts

    def positions(self) -> IndexArray:
        """Return the positions of all tokens in the chunks."""
        return expand_ranges(self.starts, self.lengths)

    def where(self, keep: BoolArray) -> Chunks:
        return Chunks(self.starts[keep], self.ends[keep])

    def filter_containing(self, mask: BoolArray) -> Chunks:
        """Return the chunks that contain a token in `mask`, of shape (n_tokens,)."""
        prefix_counts = _compute_prefix_counts(mask)
        return self.where(prefix_counts[self.ends] > prefix_counts[self.starts])

    def trim(self, mask: BoolArray) -> Chunks:
        """Trim each chunk to its first and last token in `mask`; drop chunks that have none."""
        prefix_counts, positions = _compute_prefix_counts(mask), np.flatnonzero(mask)
        firsts, ends = prefix_counts[self.starts], prefix_counts[self.ends]
        is_nonempty = ends > firsts
        return Chunks(positions[firsts[is_nonempty]], positions[ends[is_nonempty] - 1] + 1)


def encode_tags(lexicon: pl.DataFrame) -> NDArray[np.uint8]:
    """Return the `TAG_CODES` byte of each lexicon entry, shape (n_entries,)."""
    tags = lexicon["upos"].cast(_TAGS, strict=False).to_physical().fill_null(len(TAG_CODES))
    return np.asarray(_CODES.take(tags.to_numpy()))


def find_chunks(
    tokens: Tokens,
    pattern: str,
    skipped: IndexArray | None = None,
    tag_codes: NDArray[np.uint8] | None = None,
) -> Chunks:
    """Return the ordered, non-overlapping matches of `pattern` within sentences.

    No chunk contains a position in `skipped`. `tag_codes` is a cached result of `encode_tags`.
    """
    text = (encode_tags(tokens.lexicon) if tag_codes is None else tag_codes).take(tokens.entries)
    if skipped is not None:
        text[skipped] = _BARRIER
    text = np.insert(text, np.flatnonzero(tokens.starts_sentence), ord("."))
    starts, ends = np.zeros((2, len(text) + 1), bool)
    rules = compile_pattern(pattern).rules
    for rule_count, rule in enumerate(rules, start=1):
        matches = _find_matches(text, rule)
        starts[matches.starts], ends[matches.ends - 1] = True, True
        if rule_count < len(rules):
            text[matches.positions()] = _BARRIER
    is_token = text != ord(".")
    return Chunks(np.flatnonzero(starts[:-1][is_token]), np.flatnonzero(ends[:-1][is_token]) + 1)


def build_phrases(tokens: Tokens, chunks: Chunks) -> tuple[NDArray[np.int32], pl.Series]:
    """Return each chunk's term index, and the distinct phrases.

    A one-token chunk has its lexicon index; phrase `i` has the index `lexicon.height + i`.
    """
    lemmas, terms = tokens.lexicon["lemma"], tokens.entries[chunks.starts].astype(np.int32)
    is_phrase = chunks.lengths > 1
    phrases = chunks.where(is_phrase)
    chunk_indices = np.repeat(np.arange(len(phrases.starts), dtype=np.uint32), phrases.lengths)
    words = pl.DataFrame(
        {"chunk": chunk_indices, "lemma": lemmas.gather(tokens.entries[phrases.positions()])}
    )
    joined = (
        words.set_sorted("chunk")
        .group_by("chunk", maintain_order=True)
        .agg("lemma")
        .select(pl.col("lemma").list.join(" "))
    )
    distinct = joined.unique(maintain_order=True)
    phrase_indices = joined.join(distinct.with_row_index(), on="lemma", maintain_order="left")[
        "index"
    ]
    terms[is_phrase] = len(lemmas) + phrase_indices.to_numpy()
    return terms, distinct["lemma"]


def _find_matches(text: NDArray[np.uint8], rule: str) -> Chunks:
    """Return the non-empty matches of `rule` in `text`.

    Polars returns no match positions, so delimiters are inserted and then located.
    """
    marked = pl.Series([text.tobytes()]).cast(pl.String).str.replace_all(rule, "|${0}|")
    delimiters = np.flatnonzero(np.frombuffer(marked.cast(pl.Binary).item(), np.uint8) == ord("|"))
    delimiters -= np.arange(len(delimiters))
    matches = Chunks(delimiters[::2], delimiters[1::2])
    return matches.where(matches.lengths > 0)


def _compute_prefix_counts(mask: BoolArray) -> NDArray[np.uint32]:
    return np.concatenate([np.zeros(1, np.uint32), np.cumsum(mask, dtype=np.uint32)])
