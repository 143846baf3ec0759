"""Detection of procedural words and forms of address, from word lists and corpus statistics."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from cptm_rs._utils.arrays import BoolArray, FloatArray
from cptm_rs._utils.sparse import sum_columns, sum_rows
from cptm_rs.features.count_matrices import iter_row_batches
from cptm_rs.features.templates import find_template_lemmas
from cptm_rs.features.token_context import is_lowercase_in
from cptm_rs.languages import collect_words
from cptm_rs.text import Tokens

_MIN_COVERAGE = 0.1
"""Minimum share of the tokens that lie in passages containing a boilerplate word."""
_MAX_TOKENS_PER_OCCURRENCE = 3000
"""Inverse of the minimum relative frequency. Long texts share much rarer words."""
_MAX_CLASS_TOKENS_PER_OCCURRENCE = 300
_MAX_BURSTINESS = 2.5
"""Limit on the ratio of a word's within-document pairs to the number expected by chance."""
_MAX_LONG_TEXT_BURSTINESS = 1.5
"""Stricter, because subjects such as "economy" occur on every page of a manifesto."""
_VOCABULARY_SIZE_PER_DROP = 200
"""At most one word in this many is dropped, which protects small vocabularies."""
_MIN_EXPECTED_PAIRS = 10
"""With fewer pairs by chance, a name that is never repeated may still be a subject."""
_MIN_MEAN_LENGTH = 15
"""Minimum token-weighted mean document length at which burstiness can be estimated."""
_MAX_EXPECTED_COUNT = 2
"""Limit per median document. In documents that cover every subject, no word is bursty."""
_MIN_LIST_COVERAGE = 0.2
"""A list of general words in the text's language covers at least this share of the tokens."""
_MAX_FUNCTION_WORD_LENGTH = 4
_MAX_FUNCTION_WORD_BURSTINESS = 1.5
_PASSAGE_TOKENS = 1000
_SAMPLE_TOKENS = 1_000_000
_MIN_ADDRESS_PASSAGE_RATIO = 0.01
_MIN_ADDRESS_COUNT = 10
_MAX_TOKENS_PER_ADDRESS = 20_000


class WordFlag(IntEnum):
    """What is known about a word before its documents are counted. A higher value overrides."""

    NONE = 0
    GENERAL = 1
    """Boilerplate if it is evenly spread over the documents."""
    GENERAL_PHRASE = 2
    """A phrase with a general word, which is tested in the same way at a far lower frequency."""
    BOILERPLATE = 3
    FORM_OF_ADDRESS = 4
    KEEP = 5


WordFlags = NDArray[np.uint8]


@dataclass(frozen=True)
class Boilerplate:
    """Sets of lowercase lemmas that the boilerplate filter uses."""

    topic_words: frozenset[str] = frozenset()
    opinion_words: frozenset[str] = frozenset()
    forms_of_address: frozenset[str] = frozenset()
    general_words: frozenset[str] = frozenset()

    @classmethod
    def build(
        cls,
        tokens: Tokens,
        languages: tuple[str, ...],
        topic_tags: tuple[str, ...],
        opinion_tags: tuple[str, ...],
    ) -> Boilerplate:
        """Estimate the sets from a deterministic sample of `tokens`."""
        if not len(tokens.entries):
            return cls()
        sample = _PassageSample(tokens, languages)
        address = sample.find_forms_of_address()
        is_listed = address | sample.match_lemmas("function_words")
        templated = find_template_lemmas(tokens)
        masks = [
            sample.find_non_bursty_lemmas(tags) | is_listed for tags in (topic_tags, opinion_tags)
        ]
        topic, opinion, forms = (
            frozenset(sample.lemmas.filter(mask)) for mask in [*masks, address]
        )
        # Negated function words, such as "nicht viel", are no opinions either.
        opinion |= {
            f"{negator} {word}"
            for negator in collect_words("negators", languages)
            for word in collect_words("function_words", languages)
        }
        return cls(topic | templated, opinion | templated, forms, sample.general_words)

    def flag_words(self, words: pl.Series, word_class: str, has_names: bool) -> WordFlags:
        """Return a `WordFlag` for each of `words`, whose class is "topic" or "opinion".

        `has_names` says whether the phrases among `words` are multiword names.
        """
        boilerplate = self.topic_words if word_class == "topic" else self.opinion_words
        flags = np.zeros(len(words), np.uint8)
        flags[match_boilerplate(words, self.general_words)] = WordFlag.GENERAL
        if has_names:
            parts = words.str.to_lowercase().str.split(" ")
            is_general = parts.list.eval(pl.element().is_in(list(self.general_words | boilerplate)))
            flags[(is_general.list.any() & (parts.list.len() > 1)).to_numpy()] = (
                WordFlag.GENERAL_PHRASE
            )
        flags[match_boilerplate(words, boilerplate)] = WordFlag.BOILERPLATE
        flags[match_boilerplate(words, self.forms_of_address)] = WordFlag.FORM_OF_ADDRESS
        return flags


def match_boilerplate(words: pl.Series, boilerplate: frozenset[str]) -> BoolArray:
    """Return the mask of `words` that are in `boilerplate`, as a whole or word by word."""
    keys, listed = words.str.to_lowercase(), list(boilerplate)
    has_listed_parts = keys.str.split(" ").list.eval(pl.element().is_in(listed)).list.all()
    return (keys.is_in(listed) | has_listed_parts).to_numpy()


def find_non_bursty_words(counts: csr_array, is_general: BoolArray) -> BoolArray:
    """Return the mask of general words that are evenly spread over the documents.

    `counts` has shape (n_documents, n_words). Merged documents reveal a few words that the passage
    sample does not.
    """
    lengths = sum_rows(counts)
    rate = sum_columns(counts) / max(1, int(lengths.sum()))
    is_estimable = rate * np.median(lengths) < _MAX_EXPECTED_COUNT
    return _select_non_bursty(
        counts,
        _MAX_BURSTINESS,
        is_general & is_estimable & (rate * _MAX_CLASS_TOKENS_PER_OCCURRENCE >= 1),
    )


def find_formulaic_names(counts: csr_array, candidates: BoolArray) -> BoolArray:
    """Return the mask of `candidates` that are evenly spread, as "Deputy Speaker" is."""
    if not candidates.any():
        return candidates
    is_formulaic = candidates & (_compute_expected_pairs(counts) >= _MIN_EXPECTED_PAIRS)
    words = np.flatnonzero(is_formulaic)
    is_formulaic[words] = _measure_spread(counts, words)[0] < _MAX_BURSTINESS
    return is_formulaic


def _compute_expected_pairs(counts: csr_array) -> FloatArray:
    """Return each word's number of ordered pairs within documents, if it is spread at random."""
    lengths = sum_rows(counts).astype(np.float64)
    return np.asarray((sum_columns(counts) / lengths.sum()) ** 2 * np.sum(lengths**2))


def _measure_spread(counts: csr_array, words: NDArray[np.intp]) -> tuple[FloatArray, FloatArray]:
    """Return the burstiness of the columns `words`, and the share of tokens in their documents."""
    lengths = sum_rows(counts).astype(np.float64)
    coverage, squares = np.zeros((2, len(words)))
    for rows, batch in iter_row_batches(counts, words):
        coverage += lengths[rows] @ batch.sign()
        squares += batch.astype(np.float64).power(2).sum(axis=0)
    pairs = squares - sum_columns(counts)[words]
    return pairs / _compute_expected_pairs(counts)[words], coverage / lengths.sum()


def _select_non_bursty(
    counts: csr_array, max_burstiness: float, candidates: BoolArray
) -> BoolArray:
    """Return the mask of widespread `candidates` with burstiness below `max_burstiness`.

    Subject words cluster within documents; words such as "minister" and "point" do not.
    """
    is_selected = np.zeros(counts.shape[1], bool)
    lengths = sum_rows(counts).astype(np.float64)
    if np.sum(lengths**2) <= _MIN_MEAN_LENGTH * lengths.sum():
        return is_selected
    words, frequencies = np.flatnonzero(candidates), sum_columns(counts)
    burstiness, coverage = _measure_spread(counts, words)
    non_bursty = np.flatnonzero((burstiness < max_burstiness) & (coverage >= _MIN_COVERAGE))
    max_word_count = np.count_nonzero(frequencies) // _VOCABULARY_SIZE_PER_DROP
    is_selected[
        words[non_bursty[np.argsort(-coverage[non_bursty], kind="stable")[:max_word_count]]]
    ] = True
    return is_selected


class _PassageSample:
    """Passages sampled from the input rows, regardless of merging. Results mask `lemmas`."""

    def __init__(self, tokens: Tokens, languages: tuple[str, ...]) -> None:
        self._is_long = np.median(tokens.lengths[tokens.lengths > 0]) > _PASSAGE_TOKENS
        self._passages, positions = _draw_passages(tokens)
        entries = tokens.entries[positions]
        is_used = np.bincount(entries, minlength=tokens.lexicon.height) > 0
        self._lexicon = tokens.lexicon.filter(is_used).with_columns(
            pl.col("lemma").str.to_lowercase().fill_null("")
        )
        self._entries = (np.cumsum(is_used, dtype=np.int32) - 1)[entries]
        self.lemmas = self._lexicon["lemma"].unique().sort()
        lemma_indices = self._lexicon["lemma"].rank("dense").cast(pl.Int32) - 1
        self._words = lemma_indices.to_numpy()[self._entries]
        self._continues_sentence = ~tokens.starts_sentence[positions]
        self._continues_sentence[0] = False
        self._lemma_counts = np.bincount(self._words, minlength=len(self.lemmas))
        self._languages = languages
        self.general_words = frozenset(collect_words("general_words", languages))

    def match_lemmas(self, key: str) -> BoolArray:
        """Return the mask of `lemmas` that are in the languages' word list `key`."""
        return self.lemmas.is_in(collect_words(key, self._languages)).to_numpy()

    def _get_coverage(self, words: frozenset[str]) -> float:
        """Return the share of the tokens whose lemma is in `words`."""
        is_listed = self.lemmas.is_in(list(words)).to_numpy()
        return float(self._lemma_counts[is_listed].sum() / len(self._words))

    def find_non_bursty_lemmas(self, tags: tuple[str, ...]) -> BoolArray:
        limit = _MAX_LONG_TEXT_BURSTINESS if self._is_long else _MAX_BURSTINESS
        counts = self._count_by_passage(self._find_tagged(*tags))
        is_frequent = counts.sum(axis=0) * _MAX_TOKENS_PER_OCCURRENCE >= len(self._words)
        is_general = self.lemmas.is_in(list(self.general_words)).to_numpy()
        is_non_bursty = _select_non_bursty(counts, limit, is_frequent & is_general)
        if "X" in tags and self._get_coverage(self.general_words) < _MIN_LIST_COVERAGE:
            # Untagged text in a language without a list: function words are short and very even.
            is_short = (self.lemmas.str.len_chars() <= _MAX_FUNCTION_WORD_LENGTH).to_numpy()
            is_non_bursty |= _select_non_bursty(
                counts, _MAX_FUNCTION_WORD_BURSTINESS, is_frequent & is_short
            )
        return is_non_bursty

    def find_forms_of_address(self) -> BoolArray:
        """Find honorifics ("noble"), the words that follow them ("Baroness") and titles ("Mr")."""
        positions = self._find_tagged("NOUN", "PROPN", "ADJ")
        words, counts = self._words[positions], self._count_by_passage(positions)
        frequencies = counts.sum(axis=0)
        passage_frequencies = np.bincount(counts.indices, minlength=len(frequencies))
        min_count = max(_MIN_ADDRESS_COUNT, len(self._words) // _MAX_TOKENS_PER_ADDRESS)
        is_common = (passage_frequencies >= _MIN_ADDRESS_PASSAGE_RATIO * counts.shape[0]) & (
            frequencies >= min_count
        )

        def compute_share(mask: BoolArray) -> NDArray[np.float64]:
            return np.asarray(
                np.bincount(words[mask], minlength=len(frequencies)) / np.maximum(frequencies, 1)
            )

        def compute_top_neighbor_share(
            mask: BoolArray, neighbors: NDArray[np.intp]
        ) -> NDArray[np.float64]:
            pairs = _count_pairs(
                words[mask], self._words[neighbors[mask]], (len(frequencies), len(frequencies))
            )
            return np.asarray(pairs.max(axis=1).toarray().ravel() / np.maximum(frequencies, 1))

        is_capitalized = self._match_tokens(pl.col("word").str.contains(r"^\p{Lu}"))
        is_noun = self._match_tokens(pl.col("upos") == "NOUN")
        if 2 * np.sum(is_capitalized & is_noun) > is_noun.sum():  # German capitalizes every noun.
            is_capitalized &= ~is_noun
        tag = {
            name: self._match_tokens(pl.col("upos") == name) for name in ("PRON", "DET", "CCONJ")
        }
        previous, following = (
            self._get_previous(positions),
            np.minimum(positions + 1, len(is_capitalized) - 1),
        )
        before_capital = is_capitalized[following] & self._continues_sentence[following]
        before_name = before_capital & self._match_tokens(pl.col("upos") == "PROPN")[following]
        # "At Fort Hood" and "the Naval Academy" name locations, which take no title.
        is_impersonal = tag["DET"] | self._match_tokens(
            is_lowercase_in("word", collect_words("locative_prepositions", self._languages))
        )
        # "Your Lordships", and "Mr" or "Senator" before many different names.
        is_title = is_common & (
            compute_share(tag["PRON"][previous] & is_capitalized[positions]) >= 0.8
        )
        is_title |= (
            is_common
            & (compute_share(before_name) >= 0.8)
            & (compute_top_neighbor_share(before_name, following) <= 0.2)
            & (compute_share(is_impersonal[previous]) <= 0.1)
        )
        # "My noble friend" and "the noble Lord", but not "its former Soviet ally".
        may_be_honorific = compute_share(~is_capitalized[positions] & before_capital) >= 1 / 3
        is_honorific = may_be_honorific & (
            compute_share(
                self._match_tokens(
                    is_lowercase_in("word", collect_words("possessives", self._languages))
                )[previous]
            )
            >= 0.1
        )
        is_honorific = is_common & (is_honorific | self.match_lemmas("honorifics"))
        # "Right reverend Prelate", but not "New Zealand" or "high school".
        after_general_adjective = (
            self.find_non_bursty_lemmas(("ADJ",))[self._words[previous]] & ~is_capitalized[previous]
        )
        is_collocate = is_common & (
            compute_top_neighbor_share(after_general_adjective & (previous < positions), previous)
            >= 2 / 3
        )
        is_honorific |= is_collocate & may_be_honorific
        # In "noble and gallant", the honorific applies across the conjunction.
        previous = np.where(tag["CCONJ"][previous], self._get_previous(previous), previous)
        follows_honorific = (frequencies >= 3) & (
            compute_share(is_honorific[self._words[previous]] & (previous < positions)) >= 0.4
        )
        return np.asarray(
            is_title | is_honorific | follows_honorific | self.match_lemmas("forms_of_address")
        )

    def _match_tokens(self, condition: pl.Expr) -> BoolArray:
        """Return the mask of sampled tokens whose lexicon entry satisfies `condition`."""
        mask = self._lexicon.select(condition.fill_null(False)).to_series()
        return np.asarray(mask.to_numpy()[self._entries])

    def _find_tagged(self, *tags: str) -> NDArray[np.intp]:
        return np.flatnonzero(self._match_tokens(pl.col("upos").is_in(tags)))

    def _get_previous(self, positions: NDArray[np.intp]) -> NDArray[np.intp]:
        """Return the preceding positions; a sentence's first token maps to itself."""
        return positions - self._continues_sentence[positions]

    def _count_by_passage(self, positions: NDArray[np.intp]) -> csr_array:
        shape = (int(self._passages[-1]) + 1, len(self.lemmas))
        return _count_pairs(self._passages[positions], self._words[positions], shape)


def _draw_passages(tokens: Tokens) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """Sample passages, and return each sampled token's passage index and corpus position."""
    passage_counts = -(-tokens.lengths // _PASSAGE_TOKENS)
    rows = np.repeat(np.arange(len(tokens)), passage_counts)
    starts = tokens.offsets[rows] + _PASSAGE_TOKENS * _compute_run_indices(passage_counts)
    lengths = np.minimum(_PASSAGE_TOKENS, tokens.offsets[rows + 1] - starts)
    shuffled = np.random.default_rng(0).permutation(len(starts))
    sampled = np.sort(shuffled[np.cumsum(lengths[shuffled]) <= _SAMPLE_TOKENS])
    passages = np.repeat(np.arange(len(sampled), dtype=np.int32), lengths[sampled])
    return passages, starts[sampled][passages] + _compute_run_indices(lengths[sampled])


def _compute_run_indices(lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the concatenation of `arange(length)` for each of `lengths`."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)


def _count_pairs(
    rows: NDArray[np.integer], columns: NDArray[np.integer], shape: tuple[int, int]
) -> csr_array:
    return csr_array((np.ones(len(rows), np.int32), (rows, columns)), shape=shape)
