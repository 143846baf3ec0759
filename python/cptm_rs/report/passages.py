"""Selects passages that show each topic's words in use, for each perspective."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cptm_rs._utils.arrays import FloatArray, IndexArray
from cptm_rs._utils.sparse import to_triplets
from cptm_rs.analysis.lookup import require_encoder
from cptm_rs.analysis.row_matching import match_rows
from cptm_rs.corpus import Corpus
from cptm_rs.models import FittedModel
from cptm_rs.report.excerpts import (
    OPINION_WORD_MARK,
    TOPIC_WORD_MARK,
    describe_sources,
    format_excerpt,
)
from cptm_rs.text import Tokens
from cptm_rs.text.quoting import Quoter

_MAX_PASSAGES = 4000
_MIN_PASSAGES_PER_TOPIC = 4
_CANDIDATES_PER_PERSPECTIVE = 3
_WINDOW_TOKENS = 60
"""The length of the scored window."""
_MAX_PASSAGE_TOKENS = 90
"""A passage may extend to this length to finish its sentence."""
_OPINION_WEIGHT = 2.0


def select_passages(
    fitted: FittedModel, corpus: Corpus, topic_words: pl.DataFrame, opinions: pl.DataFrame | None
) -> dict[int, list[dict[str, Any]]]:
    """Return each topic's passages, best first, marking the words of the two long tables."""
    metadata, corpus_rows = fitted.metadata, match_rows(fitted.metadata, corpus)
    candidates = _select_candidates(
        fitted, corpus_rows, corpus.row_digests[corpus_rows] * (corpus_rows >= 0)
    )
    rows = candidates["row"].unique().sort().to_numpy()
    texts = _CandidateTexts(fitted, corpus.tokens.take(corpus_rows[rows]))
    marked_words = _group_word_indices(topic_words, ["topic"], fitted.vocabulary)
    distinctive_words = (
        {}
        if opinions is None
        else _group_word_indices(
            opinions, ["topic", "perspective"], require_encoder(fitted).opinion_vocabulary
        )
    )
    by_topic = fitted.word_topics.T.tocsr()
    word_counts = np.maximum(fitted.word_topics.sum(axis=1), 1)
    groups = candidates.group_by("topic", "perspective_index", maintain_order=True).agg("row")
    passage_count = (
        -(-_MIN_PASSAGES_PER_TOPIC // candidates["perspective_index"].n_unique())
        if groups.height
        else 0
    )
    selected, passages = [], []
    for (topic,), topic_groups in groups.partition_by("topic", as_dict=True).items():
        # Weight words by exclusivity and frequency.
        # The padding is the weight of index -1, an out-of-vocabulary token.
        counts = by_topic[[topic]].toarray()[0]
        weights = np.pad(counts / word_counts * np.log1p(counts), (0, 1))
        is_marked = _build_mask(marked_words.get((topic,), []), len(weights))
        for _, perspective_index, candidate_rows in topic_groups.rows():
            name = metadata.perspectives[perspective_index] if perspective_index >= 0 else None
            is_distinctive = _build_mask(
                distinctive_words.get((topic, name), []), texts.opinion_vocabulary_size + 1
            )
            windows = [
                (*texts.find_best_window(text_index, weights, is_distinctive), text_index, row)
                for row, text_index in zip(
                    candidate_rows, np.searchsorted(rows, candidate_rows), strict=True
                )
            ]
            for score, start, text_index, row in sorted(windows, reverse=True)[:passage_count]:
                selected.append((topic, score, row))
                passages.append(texts.mark_words(text_index, start, is_marked, is_distinctive))
    return _group_passages(fitted, selected, passages)


class _CandidateTexts:
    """The tokens of candidate rows, with each token's index in either vocabulary, or -1."""

    def __init__(self, fitted: FittedModel, tokens: Tokens) -> None:
        encoder = require_encoder(fitted)
        self._tokens, self.opinion_vocabulary_size = tokens, len(encoder.opinion_vocabulary)
        index_arrays = np.full((2, len(tokens.entries)), -1)
        self._topic_word_indices, self._opinion_word_indices = index_arrays
        vocabularies = encoder.topic_vocabulary, encoder.opinion_vocabulary
        for indices, occurrences, vocabulary in zip(
            index_arrays, encoder.find_occurrences(tokens), vocabularies, strict=True
        ):
            term_indices = encoder.find_word_indices(occurrences.spellings, vocabulary)
            indices[occurrences.positions] = term_indices[occurrences.terms]
        self._quoter = Quoter(tokens)
        # Ignore nearby repeats, so that a list that repeats one word does not score highest.
        positions = np.flatnonzero(self._topic_word_indices >= 0)
        positions = positions[np.argsort(self._topic_word_indices[positions], kind="stable")]
        repeats = (np.diff(self._topic_word_indices[positions]) == 0) & (
            np.diff(positions) < _WINDOW_TOKENS // 2
        )
        self._is_not_repeat = ~_build_mask(positions[1:][repeats], len(tokens.entries))
        is_phrase = encoder.rules.chunks is not None or encoder.rules.has_multiword_names
        self._extra_token_counts = vocabularies[0].str.count_matches(" ").to_numpy() * is_phrase

    def find_best_window(
        self, text_index: int, weights: FloatArray, is_distinctive: NDArray[np.bool_]
    ) -> tuple[float, int]:
        """Return the score and first token position of the best window in a text."""
        span = slice(*self._tokens.offsets[text_index : text_index + 2])
        scores = weights[self._topic_word_indices[span]] * self._is_not_repeat[span]
        starts = np.flatnonzero(self._tokens.starts_sentence[span])
        ends = np.minimum(starts + _WINDOW_TOKENS, len(scores))
        topic_scores, opinion_counts = (
            (totals := np.cumulative_sum(values, dtype=float, include_initial=True))[ends]
            - totals[starts]
            for values in (scores, is_distinctive[self._opinion_word_indices[span]])
        )
        # Opinion words multiply, so that they count only in a passage that is on the topic.
        total = topic_scores * np.sqrt(1 + _OPINION_WEIGHT * opinion_counts)
        return float(total.max()), int(span.start + starts[total.argmax()])

    def mark_words(
        self,
        text_index: int,
        start: int,
        is_marked: NDArray[np.bool_],
        is_distinctive: NDArray[np.bool_],
    ) -> str:
        """Return the passage from token position `start`, with marks applied."""
        text_end = self._tokens.offsets[text_index + 1]
        sentence_starts = np.flatnonzero(
            self._tokens.starts_sentence[start + _WINDOW_TOKENS : start + _MAX_PASSAGE_TOKENS]
        )
        length = (
            _WINDOW_TOKENS + sentence_starts[0] if len(sentence_starts) else _MAX_PASSAGE_TOKENS
        )
        end = min(text_end, start + length)
        word_indices = self._topic_word_indices[start:end]
        is_opinion = is_distinctive[self._opinion_word_indices[start:end]]
        marks = dict.fromkeys(np.flatnonzero(is_opinion).tolist(), OPINION_WORD_MARK)
        for offset in np.flatnonzero(is_marked[word_indices]).tolist():
            stop = min(
                offset + 1 + int(self._extra_token_counts[word_indices[offset]]), end - start
            )
            marks |= dict.fromkeys(range(offset, stop), TOPIC_WORD_MARK)
        return format_excerpt(self._quoter, self._tokens, start, int(end), marks)


def _select_candidates(
    fitted: FittedModel, corpus_rows: IndexArray, digests: NDArray[np.uint64]
) -> pl.DataFrame:
    """Select each perspective's distinct rows with the highest share of each topic."""
    metadata, lengths = fitted.metadata, fitted.row_lengths
    counts = to_triplets(fitted.row_topics, "row").filter(
        pl.col("count") >= 1, pl.col("topic").is_in(fitted.topic_ids.tolist())
    )
    rows = counts["row"].to_numpy()
    keys = pl.DataFrame({"digest": digests, "perspective": metadata.row_perspectives})
    is_first = keys.to_struct().is_first_distinct().to_numpy()
    table = counts.with_columns(
        perspective_index=metadata.document_perspectives[metadata.row_documents[rows]],
        score=counts["count"] / (lengths[rows] + np.median(lengths[lengths > 0])),
    ).filter(((corpus_rows >= 0) & (metadata.lengths > 0) & is_first)[rows])
    candidate_count = _CANDIDATES_PER_PERSPECTIVE + _MIN_PASSAGES_PER_TOPIC // max(
        1, table["perspective_index"].n_unique()
    )
    best = table.sort("score", descending=True, maintain_order=True).filter(
        pl.int_range(pl.len()).over("topic", "perspective_index") < candidate_count
    )
    best = best.with_row_index().with_columns(
        first=pl.col("index").min().over("topic", "perspective_index")
    )
    rank = pl.col("first").rank("dense").over("topic")
    return best.filter(rank <= max(_MIN_PASSAGES_PER_TOPIC, _MAX_PASSAGES // fitted.n_topics))


def _group_word_indices(
    table: pl.DataFrame, keys: list[str], vocabulary: pl.Series
) -> dict[Any, list[int]]:
    """Map each combination of the `keys` columns to the vocabulary indices of its words."""
    indices = pl.col("word").replace_strict(
        vocabulary, range(len(vocabulary)), return_dtype=pl.Int64
    )
    return {row[:-1]: row[-1] for row in table.group_by(keys).agg(indices).rows()}


def _build_mask(indices: list[int] | IndexArray, length: int) -> NDArray[np.bool_]:
    mask = np.zeros(length, bool)
    mask[indices] = True
    return mask


def _group_passages(
    fitted: FittedModel, selected: list[tuple[int, float, int]], texts: list[str]
) -> dict[int, list[dict[str, Any]]]:
    sources = describe_sources(fitted.metadata, np.array([row for *_, row in selected], np.intp))
    by_topic: dict[int, list[dict[str, Any]]] = {}
    for (topic, _, _), source, text in sorted(
        zip(selected, sources, texts, strict=True), key=lambda entry: -entry[0][1]
    ):
        by_topic.setdefault(topic, []).append(source | {"text": text})
    return by_topic
