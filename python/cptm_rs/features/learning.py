"""Learning of an `Encoder` from a training corpus."""

from dataclasses import dataclass
from typing import Self

import polars as pl
from scipy.sparse import csr_array

from cptm_rs._utils.logging import logger
from cptm_rs._utils.sparse import count_indices
from cptm_rs.corpus.corpus import Corpus
from cptm_rs.corpus.metadata import CorpusMetadata
from cptm_rs.features.count_matrices import select_columns
from cptm_rs.features.dropped_words import COMMON_REASONS, DropReason, combine_dropped_words
from cptm_rs.features.encoder import Encoder
from cptm_rs.features.keyword_lists import Keywords
from cptm_rs.features.occurrences import TermSequence, extract_training_terms
from cptm_rs.features.preparation import PreparedCorpus
from cptm_rs.features.rules import WordRules
from cptm_rs.features.selection import Selection
from cptm_rs.features.token_context import is_lowercase_in
from cptm_rs.features.vocabulary import (
    TermCounts,
    VocabularyChoice,
    choose_opinion_words,
    choose_topic_words,
    count_terms,
)
from cptm_rs.features.word_lists import find_lemmas
from cptm_rs.text import Tokens


@dataclass(frozen=True, eq=False)
class TrainingWords:
    """The topic words or the opinion words of a training corpus."""

    terms: TermCounts
    choice: VocabularyChoice

    @classmethod
    def choose(cls, prepared: PreparedCorpus, words: TermSequence, word_class: str) -> Self:
        """Count `words`, whose class is "topic" or "opinion", and apply the filters."""
        terms, rules = count_terms(prepared.corpus, words), prepared.rules
        flags = rules.flag_words(terms.terms, word_class, prepared.boilerplate)
        choose_words = choose_topic_words if word_class == "topic" else choose_opinion_words
        return cls(terms, choose_words(terms.counts, rules, flags))

    @property
    def vocabulary(self) -> pl.Series:
        """The words in descending order of frequency."""
        return self.terms.terms.gather(self.choice.columns)

    def count_documents(self) -> csr_array:
        """Return the counts, (documents, words)."""
        return select_columns(self.terms.counts, self.choice.columns)

    def count_rows(self, metadata: CorpusMetadata) -> csr_array:
        """Return the counts, (input rows, words)."""
        return self.terms.count_rows(metadata, self.choice.columns)


def learn_encoder(
    corpus: Corpus, rules: WordRules, keywords: Keywords | None = None
) -> tuple[Encoder, csr_array, csr_array]:
    """Return the encoder of `corpus`, with its topic and opinion counts by document."""
    encoder, topics, opinions = build_encoder(PreparedCorpus.learn(corpus, rules, keywords))
    return encoder, topics.count_documents(), opinions.count_documents()


def build_encoder(prepared: PreparedCorpus) -> tuple[Encoder, TrainingWords, TrainingWords]:
    """Choose the vocabularies, and return the encoder with the topic and the opinion words."""
    corpus, rules = prepared.corpus, prepared.rules
    topic_words, opinion_words, dropped_tokens = extract_training_terms(
        prepared.named_tokens, corpus.tagger_config, rules
    )
    topics = TrainingWords.choose(prepared, topic_words, "topic")
    opinions = TrainingWords.choose(prepared, opinion_words, "opinion")
    tables = [
        dropped_tokens,
        topics.choice.list_dropped_words(topics.terms, "topic"),
        opinions.choice.list_dropped_words(opinions.terms, "opinion"),
    ]
    dropped = combine_dropped_words(tables, corpus.tagger_config.verbatim)
    _log_filters(dropped, topics.choice.selection)
    _log_missing_keep_words(corpus, rules, pl.concat([topics.vocabulary, opinions.vocabulary]))
    # A query in an inflected form must also resolve to a dropped word.
    reported = dropped.filter(pl.col("class") == "topic", pl.col("reason") != DropReason.RARE)
    common = dropped.filter(pl.col("reason").is_in(COMMON_REASONS))
    encoder = Encoder(
        corpus.tagger_config,
        rules,
        prepared.names,
        topics.vocabulary,
        opinions.vocabulary,
        common.sort("class", descending=True, maintain_order=True)["word"].to_list(),
        _build_form_table(corpus.tokens, rules, pl.concat([topics.vocabulary, reported["word"]])),
        topics.choice.selection,
        dropped,
        prepared.lemma_corrections,
        prepared.keywords,
        prepared.named_tokens.multiword_names,
    )
    return encoder, topics, opinions


def _build_form_table(tokens: Tokens, rules: WordRules, vocabulary: pl.Series) -> pl.DataFrame:
    """Return the (form, lemma) pairs of `vocabulary`, with each form's most frequent first."""
    if rules.chunks is not None:
        vocabulary = vocabulary.str.split(" ").explode()
    is_topic_word = pl.col("upos").is_in(list(rules.topic_tags)) & is_lowercase_in(
        "lemma", vocabulary.str.to_lowercase()
    )
    entry_counts = tokens.lexicon.with_columns(
        count=count_indices(tokens.entries, tokens.lexicon.height)
    )
    pairs = entry_counts.filter(is_topic_word, pl.col("count") > 0).group_by(
        form=pl.col("word").str.to_lowercase(), lemma=pl.col("lemma").str.to_lowercase()
    )
    ranked = pairs.agg(pl.col("count").sum()).sort(
        "form", "count", "lemma", descending=[False, True, False]
    )
    return ranked.filter(pl.col("form") != pl.col("lemma")).drop("count")


def _log_filters(dropped: pl.DataFrame, selection: Selection | None) -> None:
    is_common = pl.col("reason").is_in(COMMON_REASONS)
    groups = {
        "topic words as too common": is_common & (pl.col("class") == "topic"),
        "opinion words as too common": is_common & (pl.col("class") == "opinion"),
        "names of speakers and parties": pl.col("reason") == DropReason.NAME,
    }
    for description, condition in groups.items():
        if len(words := dropped.filter(condition)["word"].unique(maintain_order=True)):
            logger.info(f"Dropped {len(words):,} {description}, such as {', '.join(words[:8])}.")
    if selection is not None:
        logger.info(
            f"Selected {selection.kept:,} of {selection.candidates:,} topic words by variance; "
            f"mean document ratio {selection.mean_document_ratio:.4f}, "
            f"documents emptied: {selection.emptied_documents:,}."
        )


def _log_missing_keep_words(corpus: Corpus, rules: WordRules, vocabulary: pl.Series) -> None:
    present_lemmas = set(rules.keep_lemmas).intersection(vocabulary.str.to_lowercase())
    if missing := [
        word for word in rules.keep_words if not present_lemmas & find_lemmas(word, corpus)
    ]:
        logger.warning(
            "These keep_words (--keep-words) do not occur in the corpus as topic or opinion "
            f"words: {', '.join(missing)}."
        )
