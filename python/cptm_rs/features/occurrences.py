"""Extraction of topic terms (words or phrases) and opinion terms from tokens."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from cptm_rs import _native
from cptm_rs._utils.arrays import BoolArray, IndexArray
from cptm_rs._utils.batching import compute_offsets, slice_by_size
from cptm_rs._utils.sparse import from_sparse_rows, to_ragged_arrays
from cptm_rs.corpus.metadata import CorpusMetadata
from cptm_rs.corpus.tagging import TaggerConfig
from cptm_rs.errors import InputError
from cptm_rs.features.chunking import build_phrases, encode_tags, find_chunks
from cptm_rs.features.count_matrices import stack_batches
from cptm_rs.features.dropped_words import DropReason
from cptm_rs.features.named_tokens import NamedTokens
from cptm_rs.features.negation import NegationFinder
from cptm_rs.features.rules import WordRules
from cptm_rs.features.token_context import compute_lexicon_masks, find_tokens, is_lowercase_in
from cptm_rs.storage.spill_buffer import SpillBuffer
from cptm_rs.text import Tokens, normalize_spelling
from cptm_rs.text.taggers import RELEASE_0_2_LANGUAGES

IS_WORD = pl.col("lemma").str.contains(r"\p{L}.|.\p{L}")
_TOPIC, _OPINION = 1, 2
_BATCH_TERMS = 1 << 18


@dataclass(frozen=True, eq=False)
class TermSequence:
    """The tokens of one class of words, in order."""

    terms: NDArray[np.int32]
    """Index of each term in `spellings`, shape (n_terms,)."""
    spellings: pl.Series
    """Term strings; they may repeat or differ only in case."""
    offsets: NDArray[np.int64]
    """Row `r` has the terms `offsets[r]:offsets[r + 1]`; shape (n_rows + 1,)."""

    def count(
        self, metadata: CorpusMetadata, columns: NDArray[np.integer], column_count: int
    ) -> csr_array:
        """Return counts of shape (n_documents, column_count); `columns` maps spellings, or -1."""
        first_rows, rows = metadata.document_rows
        terms, columns = to_ragged_arrays(self.offsets, self.terms), columns.astype(np.int32)

        def count_batch(batch: slice) -> csr_array:
            offsets = first_rows[batch.start : batch.stop + 1]
            documents = to_ragged_arrays(offsets - offsets[0], rows[offsets[0] : offsets[-1]])
            counts = _native.count_groups(terms, documents, columns, column_count)
            return from_sparse_rows(counts, column_count)

        lengths = np.diff(compute_offsets(np.diff(self.offsets)[rows])[first_rows])
        return stack_batches(map(count_batch, slice_by_size(lengths, _BATCH_TERMS)), column_count)


@dataclass(frozen=True, eq=False)
class Occurrences(TermSequence):
    """A `TermSequence` with token positions."""

    positions: IndexArray
    """Corpus position of each term's first token, shape (n_terms,)."""


def extract_terms(
    tokens: NamedTokens, tagger_config: TaggerConfig, rules: WordRules
) -> tuple[TermSequence, TermSequence]:
    """Return the topic terms and the opinion terms. No token belongs to both."""
    topic_words, opinion_words = _TermExtractor(tokens, tagger_config, rules).collect()
    return topic_words.build_sequence(), opinion_words.build_sequence()


def extract_training_terms(
    tokens: NamedTokens, tagger_config: TaggerConfig, rules: WordRules
) -> tuple[TermSequence, TermSequence, pl.DataFrame]:
    """Return the result of `extract_terms`, and a table of the dropped stop words and names.

    Raises `InputError` if there are stop words and none matches.
    """
    extractor = _TermExtractor(tokens, tagger_config, rules)
    topic_words, opinion_words = extractor.collect()
    if rules.stop_words and not extractor.has_stop_word_match:
        raise InputError(
            f"No entry of stop_words (--stop-words), such as {rules.stop_words[0]!r}, occurs in "
            "the corpus; expected one word or phrase per line."
        )
    return (
        topic_words.build_sequence(),
        opinion_words.build_sequence(),
        extractor.list_dropped_words(),
    )


def find_occurrences(
    tokens: NamedTokens, tagger_config: TaggerConfig, rules: WordRules
) -> tuple[Occurrences, Occurrences]:
    """Return the result of `extract_terms` with positions, at eight bytes per term."""
    extractor = _TermExtractor(tokens, tagger_config, rules)
    topic_words, opinion_words = extractor.collect(with_positions=True)
    return topic_words.build_occurrences(), opinion_words.build_occurrences()


class _BatchTerms(NamedTuple):
    """The terms of one word class in one batch of tokens."""

    positions: IndexArray
    terms: NDArray[np.int32]
    phrases: pl.Series
    """Phrase `i` has the term index `lexicon.height + i`."""


class _TermCollector:
    """Concatenation of `_BatchTerms`, with phrase indices made unique across batches."""

    def __init__(self, lemmas: pl.Series, with_positions: bool) -> None:
        self._spellings = [lemmas]
        self._terms = SpillBuffer()
        self._lengths: list[IndexArray] = []
        self._positions = bytearray() if with_positions else None
        self._n_tokens = self._n_phrases = 0

    def add(self, batch: Tokens, batch_terms: _BatchTerms) -> None:
        if self._n_phrases:
            batch_terms.terms[batch_terms.terms >= batch.lexicon.height] += self._n_phrases
        self._terms.append(batch_terms.terms.data)
        self._spellings.append(batch_terms.phrases)
        self._lengths.append(np.diff(np.searchsorted(batch_terms.positions, batch.offsets)))
        if self._positions is not None:
            self._positions += (batch_terms.positions + self._n_tokens).data
        self._n_tokens += len(batch.entries)
        self._n_phrases += len(batch_terms.phrases)

    def build_sequence(self) -> TermSequence:
        spellings = pl.concat(self._spellings, rechunk=True)
        offsets = compute_offsets(np.concatenate(self._lengths))
        return TermSequence(self._terms.to_array(np.int32), spellings, offsets)

    def build_occurrences(self) -> Occurrences:
        positions = np.frombuffer(self._positions or b"", np.intp)
        return Occurrences(**vars(self.build_sequence()), positions=positions)


class _TermExtractor:
    """Term extraction with masks precomputed per lexicon entry, so a batch needs only lookups."""

    def __init__(self, tokens: NamedTokens, tagger_config: TaggerConfig, rules: WordRules) -> None:
        lexicon = tokens.lexicon
        self._tokens, self._rules, self._lemmas = tokens, rules, lexicon["lemma"]
        stop_words = pl.lit(pl.Series(rules.stop_words, dtype=pl.String))
        self._stop_words = pl.select(normalize_spelling(stop_words)).to_series()
        self._is_word, *tagged = compute_lexicon_masks(
            lexicon,
            IS_WORD,
            *(pl.col("upos").is_in(list(tags)) for tags in (rules.topic_tags, rules.opinion_tags)),
        )
        is_keep_word, self._is_stop_word = np.zeros((2, lexicon.height), bool)
        if rules.keep_lemmas:
            is_kept = is_lowercase_in("lemma", rules.keep_lemmas)
            is_keep_word = compute_lexicon_masks(lexicon, is_kept)[0]
            self._is_word = self._is_word | is_keep_word
        if rules.stop_words:
            stopped = is_lowercase_in("lemma", self._stop_words) | is_lowercase_in(
                "word", self._stop_words
            )
            self._is_stop_word = compute_lexicon_masks(lexicon, stopped)[0]
        self._allowed = ~self._is_stop_word | is_keep_word
        self._unfiltered_roles = np.zeros(lexicon.height, np.uint8)
        for role, has_tag in zip((_TOPIC, _OPINION), tagged, strict=True):
            self._unfiltered_roles[has_tag & (self._is_word | tagger_config.verbatim)] = role
        self._roles = self._unfiltered_roles * self._allowed
        self._dropped_counts = np.zeros(lexicon.height, np.int64)
        self._stopped_phrases = self._lemmas[:0]
        self._tag_codes = None if rules.chunks is None else encode_tags(lexicon)
        negates = rules.negation and rules.opinion_tags
        languages = rules.languages
        if languages is None:
            stated = tagger_config.language
            languages = tuple(code for code in RELEASE_0_2_LANGUAGES if stated in (code, None))
        self._negations = NegationFinder(lexicon, languages) if negates else None

    def collect(self, with_positions: bool = False) -> list[_TermCollector]:
        topic_words, opinion_words = (
            _TermCollector(self._lemmas, with_positions) for _ in range(2)
        )
        for batch, name_positions in self._tokens.iter_batches():
            roles = self._roles.take(batch.entries)
            dropped = np.union1d(name_positions, find_tokens(batch, ~self._allowed))
            np.add.at(self._dropped_counts, batch.entries[dropped], 1)
            roles[name_positions] = 0
            topic_words.add(batch, self._extract_topic_terms(batch, roles, name_positions))
            opinion_words.add(batch, self._extract_opinion_terms(batch, roles))
        return [topic_words, opinion_words]

    @property
    def has_stop_word_match(self) -> bool:
        """Whether a stop word is in the lexicon, or `collect` met a stop phrase."""
        return bool(self._is_stop_word.any() or len(self._stopped_phrases))

    def list_dropped_words(self) -> pl.DataFrame:
        """Return the stop words and names that `collect` dropped."""
        counts = self._dropped_counts
        entries = np.flatnonzero((counts > 0) & (self._unfiltered_roles > 0))
        is_topic = self._unfiltered_roles[entries] == _TOPIC
        words = {
            "word": self._lemmas[entries],
            "class": np.where(is_topic, "topic", "opinion"),
            "count": counts[entries],
            "reason": np.where(
                self._allowed[entries], DropReason.NAME.value, DropReason.STOP_WORD.value
            ),
        }
        phrases = self._stopped_phrases.to_frame("word").with_columns(
            pl.lit("topic").alias("class"),
            count=pl.lit(1, pl.Int64),
            reason=pl.lit(DropReason.STOP_WORD.value),
        )
        return pl.concat([pl.DataFrame(words, phrases.schema), phrases])

    def _extract_single_words(self, tokens: Tokens, mask: BoolArray) -> _BatchTerms:
        positions = np.flatnonzero(mask)
        return _BatchTerms(
            positions, tokens.entries.take(positions).view(np.int32), self._lemmas[:0]
        )

    def _extract_topic_terms(
        self, tokens: Tokens, roles: NDArray[np.uint8], name_positions: IndexArray
    ) -> _BatchTerms:
        """Return the topic terms, and clear `roles` in place for the tokens of each chunk."""
        if self._rules.chunks is None:
            return self._extract_single_words(tokens, roles == _TOPIC)
        chunks = find_chunks(tokens, self._rules.chunks, name_positions, self._tag_codes)
        if self._rules.stop_words:
            chunks = chunks.trim(self._allowed.take(tokens.entries))
        chunks = chunks.filter_containing(self._is_word.take(tokens.entries))
        roles[chunks.positions()] = 0
        terms, phrases = build_phrases(tokens, chunks)
        keys = phrases.str.to_lowercase()
        is_stopped = keys.is_in(self._stop_words.implode()) & ~keys.is_in(self._rules.keep_lemmas)
        is_stopped = is_stopped.fill_null(False)
        keep = np.concatenate([self._allowed, ~is_stopped.to_numpy()])[terms]
        stopped = terms[~keep & (terms >= len(self._lemmas))] - len(self._lemmas)
        self._stopped_phrases = pl.concat([self._stopped_phrases, phrases.gather(stopped)])
        return _BatchTerms(chunks.starts[keep], terms[keep], phrases)

    def _extract_opinion_terms(self, tokens: Tokens, roles: NDArray[np.uint8]) -> _BatchTerms:
        words = self._extract_single_words(tokens, roles == _OPINION)
        if self._negations is None:
            return words
        adjectives, negators = self._negations.find(tokens)
        is_opinion = roles[adjectives] == _OPINION
        adjectives, negators = adjectives[is_opinion], negators[is_opinion]
        negator, adjective = (
            self._lemmas[tokens.entries[positions]] for positions in (negators, adjectives)
        )
        term_indices = len(self._lemmas) + np.arange(len(adjectives))
        words.terms[np.searchsorted(words.positions, adjectives)] = term_indices
        return words._replace(phrases=negator.str.to_lowercase() + " " + adjective)
