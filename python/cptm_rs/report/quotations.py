"""Selects the sentences that the page shows when a word is clicked."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from cptm_rs._utils.arrays import FloatArray, IndexArray
from cptm_rs.analysis.row_matching import find_model_rows
from cptm_rs.analysis.word_search import WordIndex, find_sentence_spans
from cptm_rs.corpus import Corpus
from cptm_rs.models import FittedModel
from cptm_rs.report.excerpts import TOPIC_WORD_MARK, describe_sources, format_excerpt
from cptm_rs.text.quoting import Quoter

_MAX_QUOTATIONS = 12_000
_QUOTATIONS_PER_WORD = 3
_CONTEXT_TOKENS = 25


def select_quotations(
    fitted: FittedModel, corpus: Corpus, words: pl.DataFrame
) -> list[dict[str, Any]]:
    """Return `words` (`topic`, `perspective` or null, `word`) as objects with `quotations`.

    They come from different speakers, in the rows with the highest share of the topic. If there are
    many words, the later ones get a single quotation, or none.
    """
    metadata, tokens, words = fitted.metadata, corpus.tokens, words.head(_MAX_QUOTATIONS)
    index, model_rows = WordIndex(tokens, words["word"]), find_model_rows(metadata, corpus)
    speakers = metadata.ids if metadata.row_speakers is None else metadata.row_speakers
    row_speakers = speakers.rank("dense").fill_null(0).to_numpy()
    row_perspectives = metadata.document_perspectives[metadata.row_documents]
    perspective_indices = {name: index for index, name in enumerate(metadata.perspectives)}
    # Adding the median length keeps very short rows from ranking first.
    lengths = fitted.row_lengths + np.median(fitted.row_lengths[fitted.row_lengths > 0])
    full_count = (_MAX_QUOTATIONS - words.height) // (_QUOTATIONS_PER_WORD - 1)
    row_topics, selected = fitted.row_topics.tocsc(), []
    for (topic,), topic_words in words.with_row_index().group_by("topic", maintain_order=True):
        shares = row_topics[:, [topic]].toarray().ravel() / lengths
        for request, _, perspective, word in topic_words.rows():
            positions, corpus_rows, length = index.find(word)
            rows = model_rows[corpus_rows]
            scores = shares[rows] * (rows >= 0)
            if perspective is not None:
                scores *= row_perspectives[rows] == perspective_indices[perspective]
            count = _QUOTATIONS_PER_WORD if request < full_count else 1
            best = islice(_rank_by_speaker(scores, row_speakers[rows]), count)
            selected += [(request, positions[use], length, rows[use]) for use in best]
    entries: list[dict[str, Any]] = [
        entry | {"quotations": []} for entry in words.iter_rows(named=True)
    ]
    requests, positions, phrase_lengths, rows = np.array(selected, np.intp).reshape(-1, 4).T
    texts = _quote_uses(corpus, positions, phrase_lengths)
    for request, text, source in zip(
        requests, texts, describe_sources(metadata, rows), strict=True
    ):
        entries[request]["quotations"].append(source | {"text": text})
    return entries


def _rank_by_speaker(scores: FloatArray, speakers: IndexArray) -> Iterator[int]:
    """Yield the index of each speaker's highest positive score, in descending order."""
    while len(scores) and scores[best := int(scores.argmax())] > 0:
        yield best
        scores = scores * (speakers != speakers[best])


def _quote_uses(corpus: Corpus, positions: IndexArray, lengths: IndexArray) -> Iterator[str]:
    """Yield the sentence around each position, with `lengths` tokens marked from there on."""
    tokens, quoter = corpus.tokens, Quoter(corpus.tokens)
    starts, ends = find_sentence_spans(tokens, positions, 0, _CONTEXT_TOKENS)
    for position, length, start, end in zip(
        *(a.tolist() for a in (positions, lengths, starts, ends)), strict=True
    ):
        offsets = range(position - start, min(position + length, end) - start)
        yield format_excerpt(quoter, tokens, start, end, dict.fromkeys(offsets, TOPIC_WORD_MARK))
