"""Keyword topics: their pseudo-counts, their documents' shares, and their support."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from cptm_rs._native import MAX_TOKENS
from cptm_rs._utils.columns import format_values
from cptm_rs._utils.logging import logger
from cptm_rs._utils.near_matches import format_near_matches
from cptm_rs._utils.sparse import build_sparse_counts, get_row_indices
from cptm_rs.errors import InputError
from cptm_rs.models.fitted import FittedModel
from cptm_rs.models.settings import SamplerConfig

if TYPE_CHECKING:
    from cptm_rs.features.keyword_terms import KeywordTerms

_PRIOR_PER_USE = 10
"""A keyword's pseudo-count for each of its uses, which keeps nearly all of them in its topic."""
_KEYWORD_WEIGHT = 5
"""The number of tokens that a keyword counts as, in dividing a document among keyword topics."""
_MIN_KEYWORD_COUNT = 10
_MIN_SHARE_PER_KEYWORD, _MIN_SHARE_BOUNDS = 0.01, (0.02, 0.07)
"""The share of its tokens that a topic's keywords need to support its label."""
_MAX_REPORTED_KEYWORDS = 20


@dataclass(frozen=True, eq=False)
class KeywordColumns:
    """The labels of the first topics, and their keywords as columns of a count matrix."""

    labels: list[str]
    pairs: pl.DataFrame
    """The distinct `topic` and `word` indices, in ascending order."""

    def build_priors(self, frequencies: NDArray[np.int64]) -> tuple[tuple[int, int, int], ...]:
        """Return each (topic, word, pseudo-count), given the frequency of every word."""
        counts = _PRIOR_PER_USE * frequencies[self.pairs["word"]]
        # The sampler counts tokens and pseudo-counts together, up to `MAX_TOKENS`.
        counts //= 1 + 2 * counts.sum() // (MAX_TOKENS - frequencies.sum())
        return tuple(self.pairs.with_columns(count=counts.clip(1)).rows())


def weight_keyword_topics(
    topic_counts: csr_array, word_counts: csr_array, sampler_config: SamplerConfig
) -> csr_array:
    """Redivide each document's count of keyword topics, with `_KEYWORD_WEIGHT` for a keyword.

    The arguments are (documents, topics) and (documents, words). The free topics' counts and the
    row sums do not change. Otherwise the general words that a topic has collected would outvote
    the keywords of another.
    """
    if not sampler_config.keyword_priors:
        return topic_counts
    topics, words, _ = np.array(sampler_config.keyword_priors).T
    shape = word_counts.shape[1], sampler_config.n_topics
    weights = build_sparse_counts(
        (_KEYWORD_WEIGHT - 1) / np.bincount(words)[words], words, topics, shape
    )
    has_keywords = np.isin(np.arange(shape[1]), topics)
    weighted = topic_counts + word_counts @ weights
    scales = (topic_counts @ has_keywords) / (weighted @ has_keywords).clip(1e-30)
    weighted.data *= np.where(has_keywords[weighted.indices], scales[get_row_indices(weighted)], 1)
    weighted.eliminate_zeros()
    return weighted.astype(topic_counts.dtype).sorted_indices()


def locate_keywords(
    terms: KeywordTerms, vocabulary: pl.Series, *, is_built_in: bool
) -> KeywordColumns:
    """Find `terms` in `vocabulary`, and report the absent ones; of a built-in set, their number."""
    matches, labels = terms.locate_terms(vocabulary), list(terms.lists)
    absent = matches.filter(pl.col("word").is_null())
    listed = absent.head(0 if is_built_in else _MAX_REPORTED_KEYWORDS)
    for topic, keyword, _ in listed.iter_rows():
        logger.warning(
            f"The keyword {keyword!r} of {labels[topic]!r} is not in the corpus"
            + format_near_matches(keyword.removesuffix("*"), vocabulary)
        )
    if absent.height == matches.height:
        raise InputError("No keyword occurs in the corpus; check their spelling and language.")
    if absent.height > listed.height:
        log = logger.info if is_built_in else logger.warning
        keyword_count = matches.n_unique(["topic", "keyword"])
        log(f"{absent.height:,} of {keyword_count:,} keywords are not in the corpus.")
    pairs = matches.select("topic", "word").drop_nulls().unique()
    return KeywordColumns(labels, pairs.sort("topic", "word"))


def find_unsupported_topics(fitted: FittedModel) -> list[int]:
    """Return the keyword topics in which their keywords are too rare to justify the label."""
    if not (priors := fitted.sampler_config.keyword_priors):
        return []
    terms = fitted.encoder and fitted.encoder.keywords
    list_lengths = np.array(
        list(map(len, (terms.lists if terms else fitted.settings["keywords"]).values()))
    )
    topics, words, _ = np.array(priors).T
    topics = fitted.edits.get_targets(fitted.n_topics)[topics]
    counts = np.bincount(topics, fitted.word_topics[words, topics], fitted.n_topics)
    min_shares = np.clip(_MIN_SHARE_PER_KEYWORD * list_lengths, *_MIN_SHARE_BOUNDS)
    labelled = slice(len(list_lengths))
    min_counts = np.maximum(_MIN_KEYWORD_COUNT, min_shares * fitted.word_totals[labelled])
    return list(map(int, np.flatnonzero(counts[labelled] < min_counts)))


def log_unsupported_topics(fitted: FittedModel) -> None:
    """Warn of the topics that `find_unsupported_topics` returns."""
    if labels := [fitted.labels[topic] for topic in find_unsupported_topics(fitted)]:
        logger.warning(
            "These topics have too few of their keywords to deserve their labels, and are "
            f"flagged: {format_values(labels)}."
        )
