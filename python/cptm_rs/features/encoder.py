"""Conversion of tagged tokens to count matrices of topic words and opinion words.

Most queries need only the vocabularies, so the modules that process text load on first use.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from cptm_rs import features
from cptm_rs._utils.arrays import IndexArray
from cptm_rs._utils.deferred import DeferredAttributesMixin
from cptm_rs.features.dropped_words import DropReason, list_version_1_words
from cptm_rs.features.rules import WordRules
from cptm_rs.features.selection import Selection
from cptm_rs.storage.archive import ArchiveContents, defer_reading
from cptm_rs.text import Tokens

if TYPE_CHECKING:
    from cptm_rs.corpus import Corpus
    from cptm_rs.corpus.tagging import TaggerConfig
    from cptm_rs.features import (
        KeywordTerms,
        LemmaCorrections,
        MultiwordNames,
        NamedTokens,
        NameLists,
    )
    from cptm_rs.features.occurrences import Occurrences, TermSequence


@dataclass(frozen=True, eq=False)
class EncodedWords:
    """Counts of one word class (topic or opinion) in a corpus."""

    counts: csr_array
    """Shape (n_documents, vocabulary_size)."""
    unknown_counts: NDArray[np.int64]
    """Out-of-vocabulary token count of each document, shape (n_documents,)."""


@dataclass(frozen=True, eq=False)
class Encoder(DeferredAttributesMixin):
    """A model's feature extraction, applied identically to the training corpus and to new text."""

    tagger_config: TaggerConfig
    rules: WordRules
    names: NameLists
    topic_vocabulary: pl.Series
    opinion_vocabulary: pl.Series
    too_common: list[str]
    forms: pl.DataFrame
    """The corpus's inflected forms of its topic words: form, lemma."""
    selection: Selection | None
    dropped_words: pl.DataFrame
    """Every word that a filter removed: word, class, count, reason."""
    lemma_corrections: LemmaCorrections
    keywords: KeywordTerms | None
    multiword_names: MultiwordNames

    def find_occurrences(self, tokens: Tokens) -> tuple[Occurrences, Occurrences]:
        """Return the topic terms and opinion terms of `tokens`, with their positions."""
        return features.find_occurrences(
            self._annotate_tokens(tokens), self.tagger_config, self.rules
        )

    def find_dropped_names(self, tokens: Tokens) -> IndexArray:
        """Return the ascending positions of the names of speakers and parties, but no keep word."""
        positions = self.names.find_positions(tokens)
        return features.remove_keep_words(positions, tokens, self.rules.keep_lemmas)

    def _annotate_tokens(self, tokens: Tokens) -> NamedTokens:
        tokens = self.prepare_tokens(tokens)
        return features.NamedTokens(tokens, self.find_dropped_names(tokens), self.multiword_names)

    def prepare_tokens(self, tokens: Tokens) -> Tokens:
        """Correct the lemmas, and tag keywords and a token-list model's words by their class."""
        from cptm_rs.corpus.token_lists import OPINION_TAG, TOPIC_TAG, UNCLASSIFIED_TAG

        if self.tagger_config.verbatim:
            word = pl.col("lemma")
            is_opinion = word.is_in(self.opinion_vocabulary.implode()) & ~word.is_in(
                self.topic_vocabulary.implode()
            )
            class_tag = pl.when(is_opinion).then(pl.lit(OPINION_TAG)).otherwise(pl.lit(TOPIC_TAG))
            tags = pl.when(pl.col("upos") == UNCLASSIFIED_TAG).then(class_tag).otherwise("upos")
            tokens = replace(tokens, lexicon=tokens.lexicon.with_columns(upos=tags))
        tokens = self.lemma_corrections.apply(tokens)
        return tokens if self.keywords is None else self.keywords.apply(tokens, self.rules)

    def encode(self, corpus: Corpus) -> tuple[EncodedWords, EncodedWords]:
        """Count the topic words and the opinion words of `corpus`."""
        tokens = self._annotate_tokens(corpus.tokens)
        topic_words, opinion_words = features.extract_terms(tokens, self.tagger_config, self.rules)
        return (
            self._encode_terms(corpus, topic_words, self.topic_vocabulary),
            self._encode_terms(corpus, opinion_words, self.opinion_vocabulary),
        )

    def _encode_terms(
        self, corpus: Corpus, words: TermSequence, vocabulary: pl.Series
    ) -> EncodedWords:
        columns = self.find_word_indices(words.spellings, vocabulary)
        counts = words.count(corpus.metadata, columns, len(vocabulary))
        unknown = words.count(corpus.metadata, np.where(columns < 0, 0, -1), 1)
        return EncodedWords(counts, unknown.sum(axis=1))

    def find_word_indices(self, words: pl.Series, vocabulary: pl.Series) -> NDArray[np.int32]:
        """Return the index of each of `words` in `vocabulary`, or -1."""
        keys = features.get_word_keys(vocabulary, self.tagger_config)
        indices = pl.int_range(len(keys), dtype=pl.Int32, eager=True)
        word_indices = features.get_word_keys(words, self.tagger_config).replace_strict(
            keys, indices, default=-1, return_dtype=pl.Int32
        )
        return word_indices.to_numpy()

    def get_lemmas(self, word: str) -> list[str]:
        """Return the lemmas of `word` in the training corpus, or else the tagger's."""
        lemmas = self.forms.filter(pl.col("form") == word.lower())["lemma"]
        if lemmas.is_empty() and self.tagger_config.record is not None:
            tagger = self.tagger_config.load_tagger(pl.Series([word]))
            tokens = tagger.tag(pl.Series([[word], [word.lower()]]), 1)
            lemmas = self.lemma_corrections.apply(tokens).lexicon["lemma"]
        return lemmas.to_list()

    def to_parts(self) -> ArchiveContents:
        return self.tagger_config.to_parts() | {
            "word_rules": self.rules.to_dict(),
            "forms": self.forms,
            "lemma_corrections": self.lemma_corrections.table,
            "keywords": self.keywords and self.keywords.table,
            "multiword_names": self.multiword_names.table,
            "too_common": self.too_common,
            "dropped_words": self.dropped_words,
            "selection": self.selection and self.selection.to_dict(),
            "names": self.names.to_dict(),
            "topic_vocabulary": self.topic_vocabulary.to_frame("word"),
            "opinion_vocabulary": self.opinion_vocabulary.to_frame("word"),
        }

    @classmethod
    def from_parts(cls, parts: ArchiveContents) -> Encoder:
        def defer[T](read_part: Callable[[ArchiveContents], T]) -> T:
            return defer_reading(parts, lambda: read_part(parts))

        return cls(
            defer(_read_tagger_config),
            WordRules.from_dict(parts["word_rules"]),
            defer(lambda parts: features.NameLists.from_dict(parts["names"])),
            parts["topic_vocabulary"]["word"],
            parts["opinion_vocabulary"]["word"],
            parts["too_common"],
            defer(lambda parts: parts["forms"]),
            Selection.from_dict(parts["selection"]) if parts["selection"] else None,
            defer(_read_dropped_words),
            defer(_read_lemma_corrections),
            None if parts.get("keywords") is None else features.KeywordTerms(parts["keywords"]),
            defer(_read_multiword_names),
        )


def _read_tagger_config(parts: ArchiveContents) -> TaggerConfig:
    from cptm_rs.corpus.tagging import TaggerConfig

    return TaggerConfig.from_parts(parts)


def _read_dropped_words(parts: ArchiveContents) -> pl.DataFrame:
    if "dropped_words" in parts:
        return cast(pl.DataFrame, parts["dropped_words"])
    return list_version_1_words(
        {
            DropReason.TOO_COMMON: parts["too_common"],
            DropReason.STOP_WORD: parts["word_rules"]["stop_words"],
            DropReason.NAME: parts["names"]["always"] + parts["names"]["phrases"],
        }
    )


def _read_lemma_corrections(parts: ArchiveContents) -> LemmaCorrections:
    table = parts.get("lemma_corrections")
    return features.LemmaCorrections() if table is None else features.LemmaCorrections(table)


def _read_multiword_names(parts: ArchiveContents) -> MultiwordNames:
    table = parts.get("multiword_names")
    return features.MultiwordNames() if table is None else features.MultiwordNames(table)
