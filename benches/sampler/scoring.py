"""The benchmark's corpora, and the one scorer of every library's topics."""

from copy import copy
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from scipy.sparse import csr_array

import cptm_rs as cptm
from benches.sampler.fits import BETA, THREAD_COUNT, FitResult
from benches.workloads import LORDS, MANIFESTOS
from cptm_rs.models.completion import score_document_completion
from cptm_rs.validation import coherence
from cptm_rs.validation.held_out import count_topic_words, split_documents

CORPORA = {"Lords": (LORDS, 5.1), "Manifestos": (MANIFESTOS, 4.1)}
"""Each corpus's path, and its approximate number of words per topic-word token."""
HELD_OUT_SHARE = 0.2


def sample_corpus(data: Path, name: str, token_count: int) -> cptm.Corpus:
    """Return random whole documents of the corpus `name`, with about `token_count` topic words."""
    path, words_per_token = CORPORA[name]
    rows = pl.read_parquet(data / path, columns=["text"]).sample(fraction=1, shuffle=True, seed=0)
    word_offsets = pl.col("text").str.count_matches(" ", literal=True).cum_sum()
    return cptm.Corpus.read(rows.filter(word_offsets <= token_count * words_per_token))


class Scorer:
    """Splits a corpus, and scores topics that were fitted to `training_counts`."""

    def __init__(self, corpus: cptm.Corpus, n_topics: int) -> None:
        training, held_out = split_documents(corpus, HELD_OUT_SHARE, seed=0)
        self._corpus = corpus
        self._template = cptm.LDA(
            n_topics, algorithm="scvb", max_iter=1, topic_word_prior=BETA
        ).fit(training)
        counts = count_topic_words(self._template.fitted_, training)
        self.training_counts = counts[np.flatnonzero(counts.sum(axis=1))].sorted_indices()
        self.held_out_counts = count_topic_words(self._template.fitted_, held_out)

    def build_model(self, result: FitResult) -> cptm.LDA:
        """Return a model with the word probabilities and alpha of `result`."""
        # Smoothing these counts by BETA restores the probabilities, whatever the peer's beta.
        counts = BETA * (result.topic_word / result.topic_word.min(axis=1, keepdims=True) - 1)
        model = copy(self._template)
        model._fitted = replace(
            model.fitted_,
            word_topics=csr_array(counts.astype(np.float32)).T.tocsr(),
            alpha=np.broadcast_to(result.alpha, len(counts)).astype(np.float64),
        )
        return model

    def compute_perplexity(self, model: cptm.LDA) -> float:
        """Return the perplexity of the held-out documents, by document completion."""
        scores = score_document_completion(model.fitted_, self.held_out_counts, THREAD_COUNT)
        return scores.perplexity

    def compute_npmi(self, model: cptm.LDA) -> float:
        """Return the topics' mean NPMI on the whole corpus."""
        return float(np.nanmean(coherence(model, self._corpus).table["npmi"].to_numpy()))
