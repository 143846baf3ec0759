"""Names of several words, such as "Hong Kong" and "Union européenne", which count as one term."""

from collections.abc import Collection
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cptm_rs import _native
from cptm_rs._utils.arrays import BoolArray, IndexArray
from cptm_rs._utils.batching import expand_ranges
from cptm_rs._utils.sparse import count_indices, to_uint32
from cptm_rs.features.token_context import (
    compute_lexicon_mask,
    compute_lexicon_masks,
    is_lowercase_in,
    match_tokens,
)
from cptm_rs.languages import collect_words, get_languages
from cptm_rs.text import Tokens

_SCHEMA = pl.Schema({"form": pl.String, "name": pl.String})
_IS_CAPITALIZED = pl.col("word").str.contains(r"^\p{Lu}")
_NO_KEY = 2**32 - 1
_MIN_ROW_COUNT = 3
_MIN_COUNT = 5
_MAX_LOWERCASE_SHARE = 1 / 3
"""A phrase that is in lower case more often is no name, whatever a few titles make of it."""
_MIN_COLLOCATION_SHARE = 0.5
"""The share of a capitalized word's uses that a common word needs to be part of its name."""
_MIN_SPELLING_SHARE = 0.1
"""A name is shown in its shortest spelling, usually the uninflected one, with this share."""


class _WordClass(IntEnum):
    """The values of `cptm_tokens::class`."""

    NONE = 0
    CAPITALIZED = 1
    MODIFIER = 2
    LINK = 3
    COMMON = 4


class NameMatches(NamedTuple):
    """Non-overlapping occurrences of names, in ascending order."""

    starts: IndexArray
    rows: NDArray[np.uint32]
    """The row of each occurrence in `MultiwordNames.table`."""


@dataclass(frozen=True, eq=False)
class MultiwordNames:
    """The recurring names of a corpus, which a model also joins in new text."""

    table: pl.DataFrame = field(default_factory=_SCHEMA.to_frame)
    """Each `form`, as lower-case tokens between spaces, and the `name` that it is counted as."""

    @classmethod
    def learn(
        cls,
        tokens: Tokens,
        excluded: IndexArray,
        languages: tuple[str, ...],
        titles: Collection[str],
        min_count: int,
    ) -> Self:
        """Find the names with `min_count` uses, without `titles` or the `excluded` positions."""
        classes = _classify_entries(tokens.lexicon, languages, titles)
        spellings = _list_spellings(tokens, excluded, classes, languages)
        candidates = cls(_group_spellings(spellings))
        starts, rows = candidates.find(tokens, excluded)
        is_lowercase = candidates._flag_lowercase_uses(tokens, NameMatches(starts, rows))
        count = pl.lit(np.bincount(rows, minlength=candidates.table.height))
        lowercase_count = pl.lit(np.bincount(rows, is_lowercase, candidates.table.height))
        total = pl.col("count").sum().over("name")
        table = candidates.table.with_columns(count=count, lowercase=lowercase_count).filter(
            total >= max(min_count, _MIN_COUNT),
            pl.col("lowercase").sum().over("name") <= _MAX_LOWERCASE_SHARE * total,
        )
        return cls(table.select(*_SCHEMA))

    @property
    def token_counts(self) -> IndexArray:
        """The number of tokens in each row of `table`."""
        return np.asarray(self.table["form"].str.count_matches(" ") + 1, np.intp)

    def split_at(self, words: Collection[str]) -> Self:
        """Return the names that contain none of the lower-case `words`, or are among them."""
        has_word = pl.col("form").str.split(" ").list.eval(pl.element().is_in(list(words)))
        is_kept = ~has_word.list.any() | is_lowercase_in("form", words)
        return type(self)(self.table.filter(is_kept))

    def find(self, tokens: Tokens, excluded: IndexArray) -> NameMatches:
        """Return the leftmost longest matches, in any letter case, outside `excluded` positions."""
        if self.table.is_empty():
            return NameMatches(np.zeros(0, np.intp), np.zeros(0, np.uint32))
        forms = self.table["form"].str.split(" ")
        words = pl.Enum(forms.explode().unique(maintain_order=True))
        keys = tokens.lexicon["word"].str.to_lowercase().cast(words, strict=False).to_physical()
        matches = _native.match_names(
            _to_token_arrays(tokens, excluded),
            keys.cast(pl.UInt32).fill_null(_NO_KEY).to_numpy(),
            forms.cast(pl.List(words)).to_physical().to_list(),
        )
        return NameMatches(matches.starts.view(np.intp), matches.names)

    def _flag_lowercase_uses(self, tokens: Tokens, matches: NameMatches) -> BoolArray:
        """Return which `matches` lack a capital that the name has in its first two words."""
        is_capitalized = compute_lexicon_mask(tokens, _IS_CAPITALIZED)
        has_second_capital = self.table["name"].str.contains(r"^\S+ \p{Lu}").to_numpy()
        first, second = (match_tokens(tokens, matches.starts + i, is_capitalized) for i in (0, 1))
        return np.asarray(~first | (has_second_capital[matches.rows] & ~second))


def _to_token_arrays(
    tokens: Tokens, excluded: IndexArray
) -> tuple[NDArray[np.uint32], NDArray[np.bool_], NDArray[np.uintp]]:
    starts_sentence = np.ascontiguousarray(tokens.starts_sentence)
    return to_uint32(tokens.entries), starts_sentence, excluded.view(np.uintp)


def _classify_entries(
    lexicon: pl.DataFrame, languages: tuple[str, ...], titles: Collection[str]
) -> NDArray[np.uint8]:
    """Return the `_WordClass` of each lexicon entry."""
    word, tag = pl.col("word"), pl.col("upos")
    links = [
        *collect_words("name_links", languages),
        *(language.compound_link for language in get_languages(languages)),
    ]
    is_word, is_capitalized, is_noun, is_proper, is_adjective, is_link = compute_lexicon_masks(
        lexicon,
        word.str.contains(r"^\p{L}\S+$") & ~is_lowercase_in("word", titles),
        _IS_CAPITALIZED,
        tag == "NOUN",
        tag == "PROPN",
        tag == "ADJ",
        # The tagger marks the particles of a name: "Raad van State".
        word.is_in(links) | ((tag == "PROPN") & word.str.contains(r"^\p{Ll}{2,3}$")),
    )
    classes = np.zeros(lexicon.height, np.uint8)
    classes[is_noun | is_proper | is_adjective] = _WordClass.COMMON
    classes[is_capitalized & (classes > 0)] = _WordClass.CAPITALIZED
    classes[is_link] = _WordClass.LINK
    if any(language.capitalizes_nouns for language in get_languages(languages)):
        classes[is_noun] = _WordClass.COMMON
        classes[is_adjective] = is_capitalized[is_adjective] * _WordClass.MODIFIER
    return classes * is_word


def _list_spellings(
    tokens: Tokens, excluded: IndexArray, classes: NDArray[np.uint8], languages: tuple[str, ...]
) -> pl.DataFrame:
    """Return the `spelling`, `lemmas` and number of `rows` of each capitalized sequence."""
    # Title case leaves only short words in lower case.
    is_running_text = compute_lexicon_mask(tokens, pl.col("word").str.contains(r"^\p{Ll}{4}"))
    found = _native.find_name_candidates(
        _to_token_arrays(tokens, excluded),
        tokens.offsets.astype(np.uintp),
        classes,
        is_running_text,
    )
    starts, lengths = found.starts.view(np.intp), found.lengths.view(np.intp)
    first, last = tokens.entries[starts], tokens.entries[starts + lengths - 1]
    first_counts = count_indices(tokens.entries, tokens.lexicon.height)[first]
    is_collocation = found.counts >= _MIN_COLLOCATION_SHARE * first_counts
    if any(language.capitalizes_nationalities for language in get_languages(languages)):
        is_collocation[:] = False  # "Syrian refugees" is no name.
    is_name = (
        (classes[last] != _WordClass.COMMON)
        | (classes[tokens.entries[starts + lengths - 2]] == _WordClass.MODIFIER)
        | is_collocation
    )
    starts, lengths = starts[is_name], lengths[is_name]
    words = tokens.lexicon[tokens.entries[expand_ranges(starts, lengths)]]
    return (
        words.with_columns(start=np.repeat(starts, lengths))
        .group_by("start", maintain_order=True)
        .agg(spelling="word", lemmas="lemma")
        .select(
            pl.col("spelling").list.join(" "),
            pl.col("lemmas").list.join(" ").str.to_lowercase(),
            rows=found.row_counts[is_name],
        )
        # A heading in upper case often runs into the first sentence.
        .filter(pl.col("spelling").str.contains(r"\p{Ll}"))
    )


def _group_spellings(spellings: pl.DataFrame) -> pl.DataFrame:
    """Return a table of `_SCHEMA`, in which the forms with the same lemmas share a name."""
    rows = pl.col("rows")
    by_spelling = (
        spellings.sort("rows", "lemmas", descending=True)
        .with_columns(form=pl.col("spelling").str.to_lowercase())
        .with_columns(pl.col("lemmas").first().over("form"))
        .group_by("spelling", "form", "lemmas")
        .sum()
        .filter(rows.sum().over("lemmas") >= _MIN_ROW_COUNT)
    )
    is_rare = rows < _MIN_SPELLING_SHARE * rows.max().over("lemmas")
    return (
        by_spelling.sort(is_rare, pl.col("form").str.len_chars(), -rows.cast(pl.Int64), "spelling")
        .select("form", name=pl.col("spelling").first().over("lemmas"))
        .unique()
        .sort("form")
    )
