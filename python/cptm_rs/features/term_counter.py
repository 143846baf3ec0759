"""Selection and counting of terms: adjective, noun and verb lemmas, and two-word phrases."""

from collections.abc import Collection
from copy import copy
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array

from cptm_rs import _native
from cptm_rs._utils.arrays import IndexArray, IntegerArray
from cptm_rs._utils.sparse import count_indices, sum_rows
from cptm_rs.corpus.corpus import Corpus
from cptm_rs.corpus.tagging import TaggerConfig
from cptm_rs.features.dropped_words import DropReason
from cptm_rs.features.encoder import Encoder
from cptm_rs.features.occurrences import IS_WORD
from cptm_rs.features.rules import WordRules
from cptm_rs.features.token_context import is_lowercase_in
from cptm_rs.features.vocabulary import get_word_keys
from cptm_rs.languages import get_languages
from cptm_rs.text import normalize_spelling

PHRASE_SCHEMA = pl.Schema({"first": pl.UInt32, "second": pl.UInt32, "is_linked": pl.Boolean})

_TERM_TAGS = ("ADJ", "NOUN", "VERB")
_NO_WORD = 2**32 - 1
_ROLES = {"ADJ": 1, "NOUN": 2}
_LINK_ROLE = 3


class _Text(NamedTuple):
    """The fields of `cptm_terms::Text`."""

    entries: NDArray[np.uint32]
    starts_sentence: NDArray[np.bool_]
    offsets: NDArray[np.uintp]
    excluded: NDArray[np.uintp]
    entry_words: NDArray[np.uint32]
    entry_roles: NDArray[np.uint8]
    word_count: int


class TermFilters(NamedTuple):
    """The parts of an `Encoder` that decide which lexicon entries are terms."""

    tagger_config: TaggerConfig
    rules: WordRules
    forms_of_address: Collection[str]
    """In lower case."""


class TermCounter:
    """Counts terms in one corpus."""

    def __init__(self, corpus: Corpus, filters: TermFilters, name_positions: IndexArray) -> None:
        """`corpus` has corrected lemmas. The tokens at `name_positions` are not counted."""
        self._corpus, self._filters = corpus, filters
        self._lexicon = _classify_entries(corpus.tokens.lexicon, filters)
        self._name_positions = name_positions.view(np.uintp)

    @classmethod
    def from_encoder(cls, corpus: Corpus, encoder: Encoder) -> Self:
        """Return a counter that applies the corrections and filters of a fitted `encoder`."""
        corpus = replace(corpus, tokens=encoder.lemma_corrections.apply(corpus.tokens))
        is_address = pl.col("reason") == DropReason.FORM_OF_ADDRESS
        addresses = encoder.dropped_words.filter(is_address)["word"].str.to_lowercase()
        filters = TermFilters(encoder.tagger_config, encoder.rules, addresses.to_list())
        return cls(corpus, filters, encoder.find_dropped_names(corpus.tokens))

    def for_proper_nouns(self) -> TermCounter:
        """Return a counter whose words are the proper nouns that are not dropped as names."""
        counter = copy(self)
        counter._lexicon = self._lexicon.with_columns(key="proper_key")
        return counter

    def select_words(self) -> pl.Series:
        """Return the words that reach `min_count`, by descending frequency."""
        entries, rules = self._corpus.tokens.entries, self._filters.rules
        counts = count_indices(entries, self._lexicon.height)
        counts -= count_indices(entries[self._name_positions], self._lexicon.height)
        totals = pl.DataFrame({"word": self._lexicon["key"], "count": counts}).drop_nulls()
        totals = totals.group_by("word").sum().filter(pl.col("count") > 0)
        min_count = rules.resolve_min_count(int(totals["count"].sum()))
        is_kept = (pl.col("count") >= min_count) | is_lowercase_in("word", rules.keep_lemmas)
        return totals.filter(is_kept).sort("count", "word", descending=[True, False])["word"]

    def select_phrases(self, words: pl.Series) -> pl.DataFrame:
        """Return the phrases of three or more speakers, or documents if speakers are unknown.

        The columns are `word`, the usual spelling, and those of `PHRASE_SCHEMA`.
        """
        metadata, text = self._corpus.metadata, self._build_text(words)
        units = pl.Series(metadata.row_documents)
        if metadata.row_speakers is not None:
            units = metadata.row_speakers.rank("dense").fill_null(0)
        found = _native.find_phrases(text, units.cast(pl.UInt32).to_numpy())
        language = self._filters.tagger_config.language
        first, second = self._lexicon[found.first], self._lexicon[found.second]
        # Outside English, a pair of lemmas is ungrammatical: "sociaal zekerheid".
        head = second["key"] if language == "en" else second["word"].str.to_lowercase()
        links = _spell_links(pl.Series(found.is_linked), head, self._filters)
        table = pl.DataFrame(
            {
                "word": first["word"].str.to_lowercase() + links + head,
                "first": text.entry_words[found.first],
                "second": text.entry_words[found.second],
                "is_linked": found.is_linked,
            }
        )
        return table.filter(pl.col("word").is_first_distinct())

    def count(self, words: pl.Series, phrases: pl.DataFrame) -> csc_array:
        """Return counts of shape (input rows, words + phrases)."""
        fields = (phrases[name].to_numpy() for name in PHRASE_SCHEMA)
        table = _native.count_terms(self._build_text(words), *fields)
        offsets = pl.Series(table.offsets).cast(pl.Int32).to_numpy()
        arrays = table.counts.view(np.int32), table.terms.view(np.int32), offsets
        shape = len(self._corpus.tokens), len(words) + phrases.height
        return csr_array(arrays, shape).tocsc()

    def count_tokens(self) -> IntegerArray:
        """Return each row's number of tokens that could be words, however rare."""
        words = self._lexicon["key"].drop_nulls().unique()
        return sum_rows(self.count(words, PHRASE_SCHEMA.to_frame()).tocsr())

    def _build_text(self, words: pl.Series) -> _Text:
        tokens = self._corpus.tokens
        indices = self._lexicon["key"].cast(pl.Enum(words), strict=False).to_physical()
        return _Text(
            np.require(tokens.entries, requirements=["C", "A"]),
            np.ascontiguousarray(tokens.starts_sentence),
            tokens.offsets.astype(np.uintp),
            self._name_positions,
            indices.cast(pl.UInt32).fill_null(_NO_WORD).to_numpy(),
            self._lexicon["role"].to_numpy(),
            len(words),
        )


def _classify_entries(lexicon: pl.DataFrame, filters: TermFilters) -> pl.DataFrame:
    """Add each entry's `key` (null if it is never a term), `proper_key` and `role` in a phrase."""
    rules, config = filters.rules, filters.tagger_config
    stop_words = pl.select(normalize_spelling(pl.lit(pl.Series(rules.stop_words, dtype=pl.String))))
    is_dropped = is_lowercase_in("lemma", [*stop_words.to_series(), *filters.forms_of_address])
    if rules.stop_words:
        is_dropped |= is_lowercase_in("word", stop_words.to_series())
    tags = {*_TERM_TAGS, *rules.opinion_tags, *(rules.topic_tags if rules.chunks is None else ())}
    has_tag = pl.col("upos").is_in(list(tags - {"PROPN"})) | config.verbatim
    is_allowed = (IS_WORD | config.verbatim) & ~is_dropped
    if rules.keep_lemmas:
        is_allowed |= is_lowercase_in("lemma", rules.keep_lemmas)
    is_link = (pl.col("upos") == "ADP") & (pl.col("lemma") == _get_compound_link(filters))
    role = (
        # A token list has no word order, and a phrase of multi-word tokens has over two words.
        pl.when(pl.col("word").str.contains(" ", literal=True) | config.verbatim)
        .then(0)
        .when(is_link)
        .then(_LINK_ROLE)
        .otherwise(pl.col("upos").replace_strict(_ROLES, default=0))
    )
    keys, is_proper = (
        get_word_keys(lexicon["lemma"], config),
        ~has_tag & (pl.col("upos") == "PROPN"),
    )
    return (
        lexicon.lazy()
        .select(
            "word",
            key=pl.when(has_tag & is_allowed).then(keys),
            proper_key=pl.when(is_proper & is_allowed).then(keys),
            role=role.cast(pl.UInt8),
        )
        .collect()
    )


def _spell_links(is_linked: pl.Series, heads: pl.Series, filters: TermFilters) -> pl.Series:
    """Return the text before each phrase's second word: " ", " de " or, elided, " d'"."""
    link = _get_compound_link(filters)
    elided = f"{link[:-1]}'"
    languages = get_languages(filters.rules.languages or ())
    can_elide = any(elided in language.tokenizer.elisions for language in languages)
    is_elided = heads.str.normalize("NFD").str.contains("^[aeiouœ]") & can_elide
    linked = pl.when(is_elided).then(pl.lit(f" {elided}")).otherwise(pl.lit(f" {link} "))
    return pl.select(pl.when(is_linked).then(linked).otherwise(pl.lit(" "))).to_series()


def _get_compound_link(filters: TermFilters) -> str:
    languages = get_languages(filters.rules.languages or ())
    return next((language.compound_link for language in languages), "")
