"""Attribution of new text to the perspective under which it has the lowest perplexity."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import hstack

from cptm_rs._utils.arrays import FloatArray, IntegerArray
from cptm_rs._utils.logging import logger
from cptm_rs._utils.progress import track_progress
from cptm_rs._utils.threads import resolve_thread_count
from cptm_rs.analysis.lookup import (
    find_perspective_index,
    require_encoder,
    require_opinions,
    require_terms,
)
from cptm_rs.analysis.new_text import convert_to_corpus, warn_about_unknown_words
from cptm_rs.analysis.term_attribution import get_classifier, score_texts
from cptm_rs.corpus import Corpus
from cptm_rs.errors import SettingError
from cptm_rs.features.encoder import EncodedWords
from cptm_rs.features.term_counter import TermCounter
from cptm_rs.models import FittedModel
from cptm_rs.models.inference import compute_log_likelihoods, infer_pruned_mixtures
from cptm_rs.models.row_counts import merge_rows
from cptm_rs.models.word_likelihoods import build_word_topic_table


@dataclass(frozen=True, eq=False)
class _Scores:
    """Each document's perplexities and probabilities, of shape (documents, candidates)."""

    words: EncodedWords
    perplexities: FloatArray
    probabilities: FloatArray | None = None


def attribute_texts(
    fitted: FittedModel, texts: Any, candidates: Sequence[str] | None, n_jobs: int | None
) -> pl.DataFrame:
    """Attribute each document by its terms, or by its opinion words as the CPT paper does."""
    indices = _resolve_candidates(fitted, candidates)
    corpus = convert_to_corpus(fitted, texts, n_jobs)
    if fitted.terms is None or fitted.settings.get("preset") == "paper":
        logger.info("probability is null for the paper's preset and for models without terms.")
        scores = _score_opinion_words(fitted, corpus, indices, resolve_thread_count(n_jobs))
    else:
        scores = _score_terms(fitted, corpus, indices)
    return _build_table(corpus, pl.Series(fitted.metadata.perspectives).gather(indices), scores)


def _score_terms(fitted: FittedModel, corpus: Corpus, indices: list[int]) -> _Scores:
    terms, metadata = require_terms(fitted), corpus.metadata
    counter = TermCounter.from_encoder(corpus, require_encoder(fitted))
    counters = [(terms, counter)]
    if terms.proper_nouns is not None:
        counters.append((terms.proper_nouns, counter.for_proper_nouns()))
    counts = merge_rows(hstack([table.count(c) for table, c in counters], format="csr"), metadata)
    known = counts[:, ~np.concatenate([table.is_phrase for table, _ in counters])]
    row_totals = np.sum([c.count_tokens() for _, c in counters], axis=0)
    totals = np.bincount(metadata.row_documents, row_totals, len(metadata)).astype(np.int64)
    words = EncodedWords(known, totals - known.sum(axis=1))
    warn_about_unknown_words(fitted, known.sum(axis=1), words, "content")
    classifier = get_classifier(fitted)
    likelihoods, lengths = score_texts(
        counts, classifier.log_probabilities[:, indices], classifier.pooled_rates
    )
    if classifier.calibration is None:
        logger.warning("probability is null: two perspectives need two rows each to calibrate it.")
        return _Scores(words, np.exp(-likelihoods))
    probabilities = classifier.calibration.compute_probabilities(likelihoods, lengths)
    return _Scores(words, np.exp(-likelihoods), probabilities)


def _score_opinion_words(
    fitted: FittedModel, corpus: Corpus, indices: list[int], threads: int
) -> _Scores:
    estimate = require_opinions(fitted).estimate
    topic_words, words = require_encoder(fitted).encode(corpus)
    mixtures = infer_pruned_mixtures(fitted, topic_words.counts, threads)
    known_counts = words.counts.sum(axis=1)
    warn_about_unknown_words(fitted, known_counts, words, "opinion")
    used_words = np.union1d(words.counts.indices, [0])  # Word 0 keeps the selection non-empty.
    used_counts = words.counts[:, used_words]
    perplexities = np.empty((len(known_counts), len(indices)))
    with track_progress("Attributing", len(indices)) as report_progress:
        for column, index in enumerate(indices):
            table = build_word_topic_table(estimate.compute_for_perspective(index, used_words))
            likelihoods = compute_log_likelihoods(used_counts, mixtures, table, threads)
            perplexities[:, column] = np.exp(-likelihoods / np.maximum(known_counts, 1))
            report_progress(column + 1)
    return _Scores(words, perplexities)


def _build_table(corpus: Corpus, names: pl.Series, scores: _Scores) -> pl.DataFrame:
    perplexities, probabilities = scores.perplexities, scores.probabilities
    known_counts: IntegerArray = scores.words.counts.sum(axis=1)
    if probabilities is None:
        probabilities = np.full(perplexities.shape, np.nan)
    documents = np.arange(len(perplexities))
    best, second = np.argsort(perplexities, axis=1, kind="stable")[:, :2].T
    predictions = pl.DataFrame(
        {
            "predicted": names.gather(best),
            "perplexity": perplexities[documents, best],
            "runner_up": names.gather(second),
            "margin": perplexities[documents, second] - perplexities[documents, best],
            "probability": probabilities[documents, best],
        }
    )
    columns = [f"{kind}_{name}" for kind in ("perplexity", "probability") for name in names]
    by_candidate = pl.DataFrame(np.hstack([perplexities, probabilities]), columns, orient="row")
    predictions, by_candidate = (
        table.fill_nan(None).select(pl.when(pl.Series(known_counts > 0)).then(pl.all()))
        for table in (predictions, by_candidate)
    )
    return pl.DataFrame(
        [
            corpus.metadata.document_ids.rename("id"),
            *predictions,
            *([corpus.documents["perspective"]] if corpus.perspectives else []),
            pl.Series("known_words", known_counts),
            pl.Series("unknown_words", scores.words.unknown_counts),
            pl.Series("empty", known_counts == 0),
            *by_candidate,
        ]
    )


def _resolve_candidates(fitted: FittedModel, names: Sequence[str] | None) -> list[int]:
    """Return the sorted perspective indices for `names`.

    The default excludes perspectives without opinion words: their estimate is the pooled
    distribution, which would attract misclassified documents.
    """
    if names is None:
        indices = require_opinions(fitted).table["perspective"].unique().sort().to_list()
    else:
        indices = sorted(
            {
                find_perspective_index(fitted, name)
                for name in ([names] if isinstance(names, str) else names)
            }
        )
    if len(indices) < 2:
        raise SettingError(
            f"candidates must name at least two perspectives for attribution, not {len(indices)}."
        )
    return indices
