"""Construction of a vocabulary: term counting, filtering and selection."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from cptm_rs._utils.arrays import BoolArray
from cptm_rs._utils.sparse import count_indices, sum_columns
from cptm_rs.corpus.corpus import Corpus
from cptm_rs.corpus.metadata import CorpusMetadata
from cptm_rs.corpus.tagging import TaggerConfig
from cptm_rs.errors import InputError
from cptm_rs.features.boilerplate import WordFlag, WordFlags
from cptm_rs.features.dropped_words import DropReason
from cptm_rs.features.occurrences import TermSequence
from cptm_rs.features.rules import WordRules
from cptm_rs.features.selection import Selection, select_by_variance


@dataclass(frozen=True, eq=False)
class TermCounts:
    """The terms of one word class, before the filters."""

    terms: pl.Series
    """By descending frequency, each in its most frequent spelling."""
    counts: csr_array
    """Shape (n_documents, n_terms)."""
    sequence: TermSequence
    spelling_terms: NDArray[np.int32]
    """The index in `terms` of each of `sequence.spellings`, or -1."""

    def count_rows(self, metadata: CorpusMetadata, columns: NDArray[np.intp]) -> csr_array:
        """Return the counts of the terms at `columns` by input row, instead of by document."""
        # The last element serves the index -1.
        term_columns = np.full(len(self.terms) + 1, -1, np.int32)
        term_columns[columns] = np.arange(len(columns))
        unmerged = replace(metadata, merge_by=None)
        return self.sequence.count(unmerged, term_columns[self.spelling_terms], len(columns))


@dataclass(frozen=True, eq=False)
class VocabularyChoice:
    """The columns of a count matrix that form the vocabulary, and those that were dropped."""

    columns: NDArray[np.intp]
    """Indices of the selected columns, ascending."""
    dropped: dict[DropReason, BoolArray]
    """The columns that each filter drops. The masks can overlap."""
    selection: Selection | None

    def list_dropped_words(self, terms: TermCounts, word_class: str) -> pl.DataFrame:
        """Return the word, class, count and first reason of each dropped column."""
        reasons = (
            pl.when(pl.Series(mask)).then(pl.lit(reason.value))
            for reason, mask in self.dropped.items()
        )
        table = pl.DataFrame({"word": terms.terms, "count": sum_columns(terms.counts)})
        table = table.with_columns(
            pl.lit(word_class).alias("class"), reason=pl.coalesce(*reasons, pl.lit(None, pl.String))
        )
        return table.drop_nulls("reason")


def get_word_keys(words: pl.Series, tagger_config: TaggerConfig) -> pl.Series:
    """Return the keys that identify `words`: lowercase, unless the corpus is verbatim."""
    return words if tagger_config.verbatim else words.str.to_lowercase()


def count_terms(corpus: Corpus, words: TermSequence) -> TermCounts:
    """Group the spellings of `words` into terms, and count those by document."""
    spelling_counts = pl.DataFrame(
        {
            "word": words.spellings,
            "key": get_word_keys(words.spellings, corpus.tagger_config),
            "count": count_indices(words.terms, len(words.spellings)),
        }
    )
    by_spelling = spelling_counts.filter(pl.col("count") > 0).group_by("word", "key").sum()
    terms = (
        by_spelling.sort("count", "word", descending=True)
        .group_by("key")
        .agg(pl.col("word").first(), pl.col("count").sum())
        .sort("count", "key", descending=[True, False])
    )
    columns = spelling_counts.join(
        terms.with_row_index(), on="key", how="left", maintain_order="left"
    )["index"]
    spelling_terms = columns.cast(pl.Int32).fill_null(-1).to_numpy()
    counts = words.count(corpus.metadata, spelling_terms, terms.height)
    return TermCounts(terms["word"], counts, words, spelling_terms)


def choose_topic_words(counts: csr_array, rules: WordRules, flags: WordFlags) -> VocabularyChoice:
    """Apply the filters, then select by variance among the remaining columns."""
    empty_reason = f"no word is tagged {' or '.join(rules.topic_tags)}"
    if rules.chunks is not None:
        empty_reason = f"nothing matches {rules.chunks}"
    choice = _filter_columns(counts, rules, flags, "topic", empty_reason)
    if rules.select is None:
        return choice
    candidates = counts[:, choice.columns]
    keep = select_by_variance(candidates, rules.select, rules.select_by)
    keep |= flags[choice.columns] == WordFlag.KEEP
    is_unselected = np.zeros(counts.shape[1], bool)
    is_unselected[choice.columns[~keep]] = True
    dropped = choice.dropped | {DropReason.NOT_SELECTED: is_unselected}
    return VocabularyChoice(choice.columns[keep], dropped, Selection.build(candidates, keep))


def choose_opinion_words(counts: csr_array, rules: WordRules, flags: WordFlags) -> VocabularyChoice:
    """Apply the filters. The vocabulary is empty if there are no `opinion_tags`."""
    if not rules.opinion_tags:
        return VocabularyChoice(np.zeros(0, np.intp), {}, None)
    qualifier = "" if rules.chunks is None else " outside the chunks"
    empty_reason = f"no word{qualifier} is tagged {' or '.join(rules.opinion_tags)}"
    return _filter_columns(counts, rules, flags, "opinion", empty_reason)


def _filter_columns(
    counts: csr_array, rules: WordRules, flags: WordFlags, word_class: str, empty_reason: str
) -> VocabularyChoice:
    dropped = rules.apply_filters(counts, flags)
    columns = np.flatnonzero(~np.any(list(dropped.values()), axis=0))
    if not len(columns):
        cause = (
            f"the filters removed all {counts.shape[1]:,}; "
            "lower min_count, drop_frequent or drop_widespread"
            if counts.shape[1]
            else f"besides stop words and names, {empty_reason}"
        )
        raise InputError(f"The vocabulary of {word_class} words is empty: {cause}.")
    return VocabularyChoice(columns, dropped, None)
