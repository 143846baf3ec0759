"""The term counts that belong to a topic, or to the sentences near a query."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import coo_array, csc_array, csr_array

from cptm_rs._utils.arrays import FloatArray, IndexArray
from cptm_rs._utils.batching import compute_offsets, expand_ranges
from cptm_rs._utils.logging import logger
from cptm_rs._utils.near_matches import format_near_matches
from cptm_rs.analysis.lookup import require_encoder, require_opinions, require_terms
from cptm_rs.analysis.query import validate_query
from cptm_rs.analysis.row_matching import find_model_rows
from cptm_rs.analysis.speaker_evidence import WeightedCounts
from cptm_rs.analysis.word_search import Matches, WordSearch, find_sentence_spans
from cptm_rs.corpus import Corpus
from cptm_rs.errors import InputError
from cptm_rs.features.terms import TermTable
from cptm_rs.models import FittedModel
from cptm_rs.text import Tokens

_MIN_POSTERIOR = 0.3
_MIN_ROW_SHARE, _MAX_ROW_SHARE = 0.02, 1 - 1e-6
_SMOOTHING_COUNT = 0.5
_NARROW_WINDOW, _WIDE_WINDOW = (1, 50), (4, 150)
"""The sentences, and the most tokens, on either side of a match."""
_MAX_WIDE_MATCHES = 500
"""A query with more matches has enough text in the narrow window, which is more specific."""
_MIN_PHRASE_SHARE = 0.02
"""Query words form a phrase if it has this share of the uses of the rarest of them."""


@dataclass(frozen=True, eq=False)
class Scope:
    """Weighted counts of the terms of `table` in a part of the corpus."""

    table: TermTable
    weighted: WeightedCounts
    corpus_terms: IndexArray | None = None
    """Each term's index in the model's table, or -1; None if `table` is the model's."""
    query_lemmas: Sequence[str] = ()


class TopicScopes:
    """Weights each row's terms by their posterior probability of a topic.

    The prior is the row's share of the topic. The likelihood ratio is the same for all
    perspectives: the larger of the model's, and the one that the rows' shares imply.
    """

    def __init__(self, fitted: FittedModel, topics: Sequence[int]) -> None:
        self._table = table = require_terms(fitted)
        self._columns = {topic: column for column, topic in enumerate(topics)}
        # For one topic, transposing the whole table would take most of the time.
        self._counts = table.counts if len(topics) > 1 else table.counts_by_term
        self._row_topics, self._row_lengths = (
            fitted.row_topics[:, topics].tocsc(),
            fitted.row_lengths,
        )
        model_counts = _count_model_words(fitted, table)
        self._model_totals = model_counts @ np.ones(fitted.n_topics, np.float32)
        self._model_counts = model_counts @ np.eye(fitted.n_topics, dtype=np.float32)[:, topics]
        self._phrase_words = [
            table.terms[key].drop_nulls().to_numpy() for key in ("first", "second")
        ]

    def build(self, topic: int) -> Scope:
        """Return the scope of one of `topics`."""
        counts, rows, prior_odds, ratios = self._compute_odds(topic)
        weighted = WeightedCounts.from_matrix(counts)._replace(
            row_weights=prior_odds, term_weights=ratios, has_odds=True
        )
        return Scope(self._table, weighted.expand_rows(rows, self._table.row_count))

    def select_counts(self, topic: int) -> tuple[csr_array, IndexArray]:
        """Return the whole counts that probably belong to `topic`, and the input row of each."""
        counts, rows, prior_odds, ratios = self._compute_odds(topic)
        odds = prior_odds[counts.indices] * np.repeat(ratios, np.diff(counts.indptr))
        counts.data[odds < _MIN_POSTERIOR * (1 + odds)] = 0
        counts.eliminate_zeros()
        return counts.tocsr(), rows

    def _compute_odds(
        self, topic: int
    ) -> tuple[csc_array, IndexArray, NDArray[np.float32], NDArray[np.float32]]:
        """Return the counts of some rows, those rows, their prior odds, and each term's ratio."""
        table, column = self._table, self._columns[topic]
        span = slice(*self._row_topics.indptr[column : column + 2])
        rows = self._row_topics.indices[span].astype(np.intp)
        shares = self._row_topics.data[span] / np.maximum(self._row_lengths[rows], 1)
        is_used = shares >= _MIN_ROW_SHARE
        rows, priors = rows[is_used], shares[is_used].clip(max=_MAX_ROW_SHARE)
        counts = self._counts[rows].tocsc()
        # Long rows have similar shares, so there only the model can tell the topics apart.
        model_ratios = _compute_ratios(self._model_counts[:, column], self._model_totals)
        first, second = self._phrase_words
        model_ratios[table.word_count :] = np.maximum(model_ratios[first], model_ratios[second])
        ratios = np.maximum(_compute_ratios(priors @ counts, table.totals), model_ratios)
        return counts, rows, (priors / (1 - priors)).astype(np.float32), ratios.astype(np.float32)


def _compute_ratios(inside: FloatArray, totals: NDArray[np.number]) -> FloatArray:
    """Return each term's rate in a topic over its rate outside; 0 for a term without counts."""
    share = np.clip(float(inside.sum()) / max(1, float(totals.sum())), 1e-9, 1 - 1e-9)
    outside = np.maximum(totals - inside, 0).astype(float)
    ratios = (inside / share + _SMOOTHING_COUNT) / (outside / (1 - share) + _SMOOTHING_COUNT)
    return np.asarray(ratios * (totals > 0))


def _count_model_words(fitted: FittedModel, table: TermTable) -> coo_array:
    """Return the model's counts of topic words and opinion words, shape (terms, topics)."""
    encoder, opinions = require_encoder(fitted), require_opinions(fitted).table
    words, shape = table.vocabulary[: table.word_count], (table.terms.height, fitted.n_topics)
    topic_words = fitted.word_topics.tocoo()
    topic_terms, opinion_terms = (
        encoder.find_word_indices(vocabulary, words)
        for vocabulary in (encoder.topic_vocabulary, encoder.opinion_vocabulary)
    )
    terms = np.concatenate([topic_terms[topic_words.row], opinion_terms[opinions["word"]]])
    topics = np.concatenate([topic_words.col, opinions["topic"]])
    counts = np.concatenate([topic_words.data, opinions["count"]])
    is_term = terms >= 0
    return coo_array((counts[is_term], (terms[is_term], topics[is_term])), shape)


def build_query_scope(fitted: FittedModel, corpus: Corpus, query: str | Sequence[str]) -> Scope:
    """Count the terms of the sentences that have a part of `query`, and of their neighbors."""
    model_rows, tokens = find_model_rows(fitted.metadata, corpus), corpus.tokens
    matches = _find_query_matches(fitted, WordSearch(corpus), query)
    positions = np.unique(np.concatenate([match.positions for match in matches]))
    corpus_rows = np.searchsorted(tokens.offsets, positions, side="right") - 1
    positions, corpus_rows = (
        array[model_rows[corpus_rows] >= 0] for array in (positions, corpus_rows)
    )
    window = _WIDE_WINDOW if len(positions) <= _MAX_WIDE_MATCHES else _NARROW_WINDOW
    starts, ends = find_sentence_spans(tokens, positions, *window)
    selected = np.unique(expand_ranges(starts, ends - starts))
    corpus_rows = np.unique(corpus_rows)
    row_lengths = np.diff(np.searchsorted(selected, tokens.offsets))[corpus_rows]
    used_entries, entries = np.unique(tokens.entries[selected], return_inverse=True)
    windows = Tokens(
        tokens.lexicon[used_entries],
        entries.astype(np.uint32),
        tokens.starts_sentence[selected] | (np.diff(selected, prepend=-2) > 1),
        compute_offsets(row_lengths),
    )
    rows = model_rows[corpus_rows]
    logger.info(f"The query occurs {len(positions):,} times, in {len(rows):,} rows.")
    excerpt = replace(corpus, metadata=fitted.metadata.take(rows), tokens=windows)
    table = TermTable.learn(excerpt, require_encoder(fitted))
    indices = table.vocabulary.cast(pl.Enum(require_terms(fitted).vocabulary), strict=False)
    return Scope(
        table,
        WeightedCounts.from_matrix(table.counts_by_term).expand_rows(
            rows, len(fitted.metadata.ids)
        ),
        indices.to_physical().cast(pl.Int64).fill_null(-1).to_numpy(),
        [" ".join(match.lemmas) for match in matches],
    )


def _find_query_matches(
    fitted: FittedModel, search: WordSearch, query: str | Sequence[str]
) -> list[Matches]:
    """Search for each comma-separated part as a phrase or, if it is not one, for its words."""
    parts = [part for text in validate_query(query) for part in re.split("[,;]", text)]
    matches: dict[str, Matches] = {}
    for part in filter(str.strip, parts):
        words = {word: search.find(word) for word in part.split()}
        if len(words) > 1:
            phrase, min_count = search.find(part), min(len(m.positions) for m in words.values())
            if len(phrase.positions) > _MIN_PHRASE_SHARE * min_count:
                words = {part: phrase}
            else:
                logger.info(f"{part.strip()!r} is rarely a phrase, so any of its words matches.")
        matches |= words
    missing = [word for word, match in matches.items() if not len(match.positions)]
    explanations = [explain_absent_word(fitted, word) for word in missing]
    if len(missing) == len(matches):
        raise InputError(" ".join(explanations) or f"The query {query!r} has no word.")
    for explanation in explanations:
        logger.warning(f"{explanation} It is omitted from the query.")
    return list(matches.values())


def explain_absent_word(fitted: FittedModel, word: str) -> str:
    """Return the message for a word that is not in the corpus, with the model's near matches."""
    vocabulary = require_terms(fitted).vocabulary
    return f"{word!r} does not occur in the corpus{format_near_matches(word, vocabulary)}"
