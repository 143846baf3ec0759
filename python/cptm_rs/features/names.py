"""Detection of the names of the corpus's speakers and parties in its text.

Unfiltered, they form topics about who was present. A surname can also be a location ("Baroness
Scotland", "the Bishop of London"), and is then dropped only after a name or title. A speaker's name
is dropped everywhere only if the corpus uses it for a person.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from cptm_rs._utils.arrays import BoolArray, IndexArray
from cptm_rs._utils.columns import cast_to_text
from cptm_rs.corpus.metadata import CorpusMetadata
from cptm_rs.features.abbreviations import find_party_full_names
from cptm_rs.features.token_context import (
    compute_lexicon_mask,
    compute_lexicon_masks,
    find_tokens,
    has_next_token,
    is_lowercase_in,
    is_preceded_by,
    match_tokens,
)
from cptm_rs.languages import collect_words
from cptm_rs.text import Tokens, normalize_spelling
from cptm_rs.text.taggers import RELEASE_0_2_LANGUAGES

_NAME_PART = re.compile(r"[^\W_]+(?:['-][^\W_]+)*")
_MAX_NAME_TOKENS = 3
_MAX_IMPERSONAL_SHARE = 0.1
_MIN_PERSONAL_SHARE = 1 / 3
"""Of a surname's uses, the share next to a title or another part of a name."""
_MIN_PERSONAL_SHARE_IN_SPEAKER_ROWS = 0.1
"""The same for a name that is mostly in its bearer's rows, as in press releases."""
_IDENTIFIER = re.compile(r"\S*\d\S*")
_WORD = pl.col("word").str.to_lowercase()
_CAPITALIZED = pl.col("word").str.contains(r"\p{Lu}")
_PROPER = pl.col("upos") == "PROPN"


@dataclass(frozen=True)
class NameLists:
    """Lowercase names: dropped `always`, only `after_a_name` or title, or as whole `phrases`."""

    always: tuple[str, ...] = ()
    after_a_name: tuple[str, ...] = ()
    phrases: tuple[str, ...] = ()
    """Multi-word party names, whose individual words are not dropped."""
    languages: tuple[str, ...] = ()
    """The languages whose titles apply."""

    def to_dict(self) -> dict[str, Any]:
        """Return the stored representation, whose keys are part of the file format."""
        return {
            "always": self.always,
            "after_a_name": self.after_a_name,
            "phrases": self.phrases,
            "languages": self.languages,
        }

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> NameLists:
        """Invert `to_dict`."""
        return cls(
            always=tuple(values["always"]),
            after_a_name=tuple(values["after_a_name"]),
            phrases=tuple(values["phrases"]),
            languages=tuple(values.get("languages", RELEASE_0_2_LANGUAGES)),
        )

    @classmethod
    def build(
        cls, metadata: CorpusMetadata, tokens: Tokens, languages: tuple[str, ...]
    ) -> NameLists:
        """Collect the names in the speaker and party columns, and classify them by usage."""
        persons, locations = set(), set()
        party_column = re.compile(
            "|".join(collect_words("party_columns", ["en", "nl", *languages]))
        )
        links = [f" {link} " for link in collect_words("name_links")]
        for speaker in _get_speaker_names(metadata):
            person, _, location = speaker.partition(next((x for x in links if x in speaker), "\n"))
            persons.update(_NAME_PART.findall(person))
            locations.update(_NAME_PART.findall(location))
        columns = [name for name in metadata.rows.columns if party_column.search(name.lower())]
        columns = [name for name in columns if cast_to_text(metadata.rows[name]).count()]
        columns = columns or list(metadata.perspective_columns)
        parties = {
            " ".join(_NAME_PART.findall(party))
            for party in _get_lowercase_values(metadata, columns)
        }
        if parties:
            listed = collect_words("party_names", languages)
            parties.update(listed, (f"{name}s" for name in listed if " " not in name))
        phrases = {party for party in parties if " " in party}
        if columns:
            phrases |= find_party_full_names(metadata.rows[columns[0]], tokens)
        always = (persons - _find_ambiguous_names(metadata, tokens, persons, languages)) | (
            parties - phrases - {""}
        )
        return cls(
            always=tuple(sorted(always)),
            after_a_name=tuple(sorted((persons | locations) - always)),
            phrases=tuple(sorted(phrases)),
            languages=languages,
        )

    def find_positions(self, tokens: Tokens) -> IndexArray:
        """Return the ascending positions of the names in `tokens`."""
        found = [np.zeros(0, np.intp)]
        if self != NameLists():
            finder, start = _NameFinder(tokens.lexicon, self), 0
            for batch in tokens.iter_batches():
                found.append(np.unique(finder.find(batch)) + start)
                start += len(batch.entries)
        return np.concatenate(found)


def remove_keep_words(
    positions: IndexArray, tokens: Tokens, keep_lemmas: tuple[str, ...]
) -> IndexArray:
    """Return the `positions` whose lemma is not in `keep_lemmas`."""
    if not keep_lemmas:
        return positions
    is_kept = compute_lexicon_mask(tokens, is_lowercase_in("lemma", keep_lemmas))
    return positions[~match_tokens(tokens, positions, is_kept)]


class _NameFinder:
    """Matcher of `NameLists` for batches of tokens that share one lexicon."""

    def __init__(self, lexicon: pl.DataFrame, names: NameLists) -> None:
        is_party_name = is_lowercase_in("word", collect_words("party_names", names.languages))
        is_unambiguous, is_ambiguous, self._proper, self._capitalized, self._of, title, part = (
            compute_lexicon_masks(
                lexicon,
                is_lowercase_in("word", names.always) | is_lowercase_in("lemma", names.always),
                is_lowercase_in("word", names.after_a_name),
                # A party's name is often tagged as a common word at the start of a sentence.
                _PROPER | (_CAPITALIZED & is_party_name),
                _CAPITALIZED,
                is_lowercase_in("word", collect_words("name_links", names.languages)),
                is_lowercase_in("word", collect_words("titles", names.languages)),
                is_lowercase_in("word", names.always + names.after_a_name),
            )
        )
        self._unambiguous = is_unambiguous | _match_name_compounds(lexicon, names.always)
        self._candidates = (self._unambiguous | is_ambiguous) & (self._proper | self._capitalized)
        self._name_or_title = (part & self._capitalized) | title
        self._titles = title
        self._vocatives, self._is_initial_capital, self._articles = compute_lexicon_masks(
            lexicon,
            is_lowercase_in("word", collect_words("vocatives", names.languages)),
            pl.col("word").str.contains(r"^\p{Lu}"),
            pl.col("upos") == "DET",
        )
        phrases = [phrase.split() for phrase in names.phrases]
        words = sorted(
            {word + suffix for phrase in phrases for word in phrase for suffix in ("", "s")}
        )
        word_index = _WORD.cast(pl.Enum(words), strict=False).to_physical().cast(pl.Int32)
        self._phrase_word_indices = lexicon.select(word_index.fill_null(-1)).to_series().to_numpy()
        word_indices = {word: index for index, word in enumerate(words)}
        self._phrases = [
            [(word_indices[w], word_indices[f"{w}s"]) for w in phrase] for phrase in phrases
        ]
        self._phrase_starts = np.isin(
            self._phrase_word_indices, [phrase[0][0] for phrase in self._phrases]
        )

    def find(self, tokens: Tokens) -> IndexArray:
        """Return the positions of name tokens, unsorted and possibly repeated."""
        positions = _find_proper_nouns(tokens, self._candidates, self._proper)
        after_of = is_preceded_by(tokens, positions, self._of)
        after_name = is_preceded_by(tokens, positions - after_of, self._name_or_title)
        single = positions[match_tokens(tokens, positions, self._unambiguous) | after_name]
        return np.concatenate(
            [single, *self._iter_phrase_positions(tokens), *self._iter_address_positions(tokens)]
        )

    def _iter_address_positions(self, tokens: Tokens) -> Iterator[IndexArray]:
        """Yield the positions of addresses such as "Frau Merkel" and "madame la ministre"."""
        positions = find_tokens(tokens, self._vocatives)
        following = positions[has_next_token(tokens, positions)] + 1
        following += match_tokens(tokens, following, self._articles) & has_next_token(
            tokens, following
        )
        yield following[match_tokens(tokens, following, self._titles)]
        for index in range(_MAX_NAME_TOKENS):
            positions = positions[has_next_token(tokens, positions)] + 1
            # A later capitalized word may be a German noun.
            name_part = self._proper if index else self._is_initial_capital
            positions = positions[match_tokens(tokens, positions, name_part)]
            yield from (positions - 1, positions)

    def _iter_phrase_positions(self, tokens: Tokens) -> Iterator[IndexArray]:
        starts = find_tokens(tokens, self._phrase_starts)
        first_words = self._phrase_word_indices[tokens.entries[starts]]
        for phrase in self._phrases:
            ends = starts[first_words == phrase[0][0]]
            for word, plural in phrase[1:]:
                ends = ends[has_next_token(tokens, ends)] + 1
                next_words = self._phrase_word_indices[tokens.entries[ends]]
                ends = ends[(next_words == word) | (next_words == plural)]
            ends = ends[match_tokens(tokens, ends, self._capitalized)]
            yield from (ends - offset for offset in range(len(phrase)))


def _get_lowercase_values(metadata: CorpusMetadata, columns: list[str]) -> set[str]:
    values = (
        cast_to_text(metadata.rows[name].unique()).drop_nulls().to_frame("name") for name in columns
    )
    normalized = normalize_spelling(pl.col("name")).str.to_lowercase()
    return {name for frame in values for name in frame.select(normalized)["name"]}


def _get_speaker_names(metadata: CorpusMetadata) -> set[str]:
    """Return the speaker column's values in lower case, without ids."""
    column = metadata.speaker_column
    if column is None or re.search(r"(^|[\W_])id$", column.lower()):
        return set()
    values = _get_lowercase_values(metadata, [column])
    if metadata.rows[column].equals(metadata.ids):
        values = {value for value in values if " " in value}
    return {value for value in values if not _IDENTIFIER.fullmatch(value)}


def _match_name_compounds(lexicon: pl.DataFrame, names: tuple[str, ...]) -> BoolArray:
    """Return the lexicon mask of compounds with a name ("VVD-fractie", "motie-Omtzigt")."""
    mask = lexicon["word"].str.contains("-", literal=True).fill_null(False).to_numpy(writable=True)
    contains_name = _WORD.str.split("-").list.eval(pl.element().is_in(list(names))).list.any()
    has_name_case = pl.col("word").str.contains(r"^\p{Lu}\S*\p{Lu}\S*-|-\p{Lu}")
    mask[mask] = compute_lexicon_masks(lexicon.filter(mask), contains_name & has_name_case)[0]
    return mask


def _find_proper_nouns(tokens: Tokens, candidates: BoolArray, proper: BoolArray) -> IndexArray:
    """Return the positions of `candidates` that are tagged PROPN or are not sentence-initial."""
    positions = find_tokens(tokens, candidates)
    return positions[match_tokens(tokens, positions, proper) | ~tokens.starts_sentence[positions]]


def _find_ambiguous_names(
    metadata: CorpusMetadata, tokens: Tokens, names: set[str], languages: tuple[str, ...]
) -> set[str]:
    """Return the `names` that the corpus also uses for locations or things."""
    if not names or metadata.speaker_column is None:
        return set()
    candidates, proper, impersonal, title = compute_lexicon_masks(
        tokens.lexicon,
        is_lowercase_in("word", names) & (_PROPER | _CAPITALIZED),
        _PROPER,
        is_lowercase_in("word", collect_words("non_person_markers", languages)),
        # In any language, a title is a noun directly before the name: "collega", "Senator".
        is_lowercase_in("word", collect_words("titles", languages))
        | pl.col("upos").is_in(["NOUN", "PROPN"]),
    )
    speakers = normalize_spelling(pl.lit(cast_to_text(metadata.rows[metadata.speaker_column])))
    row_speakers = pl.select(speakers.str.to_lowercase()).to_series()
    totals, first_row = [], 0
    for batch in tokens.iter_batches():
        positions = _find_proper_nouns(batch, candidates, proper)
        rows = first_row + np.searchsorted(batch.offsets, positions, "right") - 1
        first_row += len(batch)
        following = np.minimum(positions + 1, len(batch.entries) - 1)
        before_name = has_next_token(batch, positions) & match_tokens(batch, following, candidates)
        occurrences = pl.DataFrame(
            {
                "word": tokens.lexicon["word"][batch.entries[positions]].str.to_lowercase(),
                "speaker": row_speakers[rows],
                "impersonal": is_preceded_by(batch, positions, impersonal),
                "personal": is_preceded_by(batch, positions, title | candidates) | before_name,
            }
        )
        is_speaker_row = pl.col("speaker").str.contains(pl.col("word"), literal=True)
        totals.append(
            occurrences.group_by("word").agg(
                pl.col("impersonal", "personal").sum(),
                by_speaker=is_speaker_row.sum(),
                count=pl.len(),
            )
        )
    shares = pl.concat(totals).group_by("word").agg(pl.exclude("count").sum() / pl.sum("count"))
    min_share = (
        pl.when(pl.col("by_speaker") >= 0.5)
        .then(_MIN_PERSONAL_SHARE_IN_SPEAKER_ROWS)
        .otherwise(_MIN_PERSONAL_SHARE)
    )
    is_ambiguous = (pl.col("impersonal") >= _MAX_IMPERSONAL_SHARE) | (
        pl.col("personal") < min_share
    )
    return set(shares.filter(is_ambiguous)["word"])
