"""Typical documents of a topic, and concordances of words and phrases."""

from typing import Any

import numpy as np
import polars as pl

from cptm_rs._utils.arrays import FloatArray, IndexArray
from cptm_rs._utils.columns import find_first_column, prepend_columns
from cptm_rs._utils.logging import logger
from cptm_rs._utils.validation import validate_integer
from cptm_rs.analysis.lookup import (
    find_perspective_index,
    require_encoder,
    require_opinions,
    validate_topic_index,
)
from cptm_rs.analysis.new_text import convert_to_corpus
from cptm_rs.analysis.query import get_word_probabilities
from cptm_rs.analysis.row_matching import find_model_rows, match_rows
from cptm_rs.analysis.scales import find_concept
from cptm_rs.analysis.scopes import explain_absent_word
from cptm_rs.analysis.word_search import WordSearch, find_sentence_spans
from cptm_rs.corpus import Corpus
from cptm_rs.errors import InputError, SettingError
from cptm_rs.models import FittedModel
from cptm_rs.text.quoting import Quoter

_EXCERPT_TOKENS = 80
_MIN_TOPIC_WEIGHT = 0.1
"""Minimum posterior probability of the requested topic for a token in a concordance."""


def find_typical_documents(
    fitted: FittedModel,
    topic: int,
    perspective: str | None,
    n: int,
    corpus: Any,
    n_jobs: int | None,
) -> pl.DataFrame:
    """Return the `n` distinct documents with the highest length-damped share of `topic`.

    If `corpus`, the model's training input, is given, an `excerpt` column is added.
    """
    metadata, lengths = fitted.metadata, fitted.document_lengths
    counts = fitted.document_topics[:, [validate_topic_index(fitted, topic)]].toarray().ravel()
    # Adding the median length keeps very short documents from ranking first.
    scores = counts / (lengths + np.median(lengths[lengths > 0]))
    if perspective is not None:
        scores[metadata.document_perspectives != find_perspective_index(fitted, perspective)] = 0
    scores[counts < 1] = 0
    top_indices = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)]
    row_counts = fitted.row_topics[:, [validate_topic_index(fitted, topic)]].toarray().ravel()
    rows = metadata.find_top_rows(row_counts)[top_indices]
    n, digests = validate_integer("n", n, 1), metadata.digests
    texts = None if corpus is None else convert_to_corpus(fitted, corpus, n_jobs, string_as="path")
    if texts is not None:
        matches = match_rows(metadata, texts)
        if digests is None:
            placeholder_digests = np.arange(len(matches), dtype=np.uint64)
            digests = np.where(matches < 0, placeholder_digests, texts.row_digests[matches])
    if digests is not None:
        is_first = pl.Series(digests[rows]).is_first_distinct().to_numpy()
        top_indices, rows = top_indices[is_first], rows[is_first]
    top_indices, rows = top_indices[:n], rows[:n]
    result_columns = [
        metadata.document_ids.gather(top_indices).rename("id"),
        *([metadata.row_perspectives.gather(rows)] if metadata.perspective_columns else []),
        pl.Series("share", counts[top_indices] / lengths[top_indices]),
        pl.Series("topic_words", lengths[top_indices]),
    ]
    table = prepend_columns(metadata.other_columns[rows], result_columns)
    if texts is None:
        return table
    corpus_rows = matches[rows]
    if missing_count := int((corpus_rows < 0).sum()):
        logger.warning(f"{missing_count:,} excerpts are null, since the corpus lacks their text.")
    starts, ends = texts.tokens.offsets[corpus_rows], texts.tokens.offsets[corpus_rows + 1]
    excerpts = Quoter(texts.tokens).quote_spans(
        starts,
        np.where(corpus_rows < 0, starts, np.minimum(ends, starts + _EXCERPT_TOKENS)),
    )
    return table.with_columns(excerpt=excerpts)


def build_concordance(
    fitted: FittedModel,
    corpus: Any,
    word: str | None,
    topic: int | None,
    perspective: str | None,
    n: int,
    n_jobs: int | None,
    concept: str | None = None,
) -> pl.DataFrame:
    """Return up to `n` sentences of `corpus` that contain `word`, by descending topic weight."""
    metadata, n = fitted.metadata, validate_integer("n", n, 1)
    if (word is None) == (concept is None):
        raise SettingError("Give either word (--word) or concept (--concept).")
    if word is not None and (not isinstance(word, str) or not word.strip()):
        raise SettingError(f"word (--word) must be a word or a phrase, not {word!r}.")
    topic = None if topic is None else validate_topic_index(fitted, topic)
    perspective_index = None if perspective is None else find_perspective_index(fitted, perspective)
    texts = convert_to_corpus(fitted, corpus, n_jobs, string_as="path")
    tokens, model_rows = texts.tokens, find_model_rows(metadata, texts)
    if word is None:
        positions, probabilities = find_concept(fitted, texts, concept), np.ones(fitted.n_topics)
    else:
        positions, probabilities = _find_uses(fitted, texts, " ".join(word.split()))

    rows = model_rows[np.searchsorted(tokens.offsets, positions, side="right") - 1]
    is_selected = rows >= 0
    if perspective_index is not None:
        is_selected &= (
            metadata.row_perspectives.gather(rows)
            .eq_missing(metadata.perspectives[perspective_index])
            .to_numpy()
        )
    positions, rows = positions[is_selected], rows[is_selected]
    weights = fitted.document_topics[metadata.row_documents[rows]].multiply(probabilities).tocsr()
    totals, weights = weights.sum(axis=1), weights.multiply(fitted.is_listed).tocsr()
    totals[weights.sum(axis=1) == 0] = 0
    topics = (
        weights.argmax(axis=1) if topic is None and len(rows) else np.full(len(rows), topic or 0)
    )
    topic_weights = (
        weights.max(axis=1) if topic is None else weights[:, topic]
    ).toarray() / np.where(totals > 0, totals, np.nan)

    sentences = np.searchsorted(np.flatnonzero(tokens.starts_sentence), positions, side="right")
    candidates = np.unique(sentences, return_index=True)[1]
    if topic is not None:
        candidates = candidates[topic_weights[candidates] >= _MIN_TOPIC_WEIGHT]
    top_indices = candidates[np.argsort(-topic_weights[candidates], kind="stable")[:n]]
    starts, ends = find_sentence_spans(tokens, positions[top_indices], 0, _EXCERPT_TOKENS)
    # A document without words of a listed topic has no topic.
    top_weights = pl.Series(topic_weights[top_indices], nan_to_null=True)
    columns = {
        "speaker": metadata.speaker_column,
        "date": find_first_column(metadata.rows, ["date"]),
    }
    return pl.DataFrame(
        {
            "id": metadata.ids.gather(rows[top_indices]),
            "perspective": metadata.row_perspectives.gather(rows[top_indices]),
            **{
                name: metadata.rows[column].gather(rows[top_indices])
                for name, column in columns.items()
                if column
            },
            "topic": pl.Series(topics[top_indices], dtype=pl.Int64).set(
                top_weights.is_null(), None
            ),
            "weight": top_weights,
            "sentence": Quoter(tokens).quote_spans(starts, ends),
        }
    )


def _find_uses(fitted: FittedModel, corpus: Corpus, text: str) -> tuple[IndexArray, FloatArray]:
    """Return the positions of `text`, and each topic's probability of its words, where known."""
    encoder, matches = require_encoder(fitted), WordSearch(corpus).find(text)
    positions, probabilities = matches.positions, np.ones(fitted.n_topics)
    words = pl.Series([text, *matches.lemmas])
    opinion_indices = encoder.find_word_indices(words, encoder.opinion_vocabulary)
    if opinion_indices[0] >= 0 and " " in text:
        # A negated opinion word such as "not fair" also stands for "not very fair".
        occurrences = encoder.find_occurrences(corpus.tokens)[1]
        indices = encoder.find_word_indices(occurrences.spellings, encoder.opinion_vocabulary)
        is_use = indices[occurrences.terms] == opinion_indices[0]
        positions = np.union1d(positions, occurrences.positions[is_use])
    if not len(positions):
        raise InputError(explain_absent_word(fitted, text))
    topic_indices = encoder.find_word_indices(words, encoder.topic_vocabulary)
    is_whole = max(opinion_indices[0], topic_indices[0]) >= 0
    for index in range(1) if is_whole else range(1, len(words)):
        if opinion_indices[index] >= 0:
            probabilities *= require_opinions(fitted).estimate.pooled[:, opinion_indices[index]]
        elif topic_indices[index] >= 0:
            probabilities *= get_word_probabilities(fitted, topic_indices[index])
        probabilities /= probabilities.max()
    return positions, probabilities
