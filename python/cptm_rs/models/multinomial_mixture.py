"""The multinomial mixture: every document has one topic."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from cptm_rs import _native
from cptm_rs._utils.arrays import FloatArray
from cptm_rs._utils.progress import track_progress
from cptm_rs._utils.sparse import (
    build_sparse_counts,
    normalize_rows,
    smooth_counts,
    to_token_arrays,
)
from cptm_rs.errors import InputError, SettingError
from cptm_rs.models.fitting import fit_matrix
from cptm_rs.models.settings import Settings

_FLAT_PRIOR = 1.0
_INITIALIZATION_SETTINGS = Settings(max_iter=20, doc_topic_prior=0.1, n_samples=1)


@dataclass(frozen=True, eq=False)
class FittedMixture:
    """The parameters of a fitted multinomial mixture."""

    weights: FloatArray
    """Each topic's share of the documents."""
    topic_word: FloatArray
    doc_topic: FloatArray
    """The fraction of states with each assignment, (documents, topics); `weights` if empty."""
    n_sweeps: int

    @classmethod
    def fit(cls, counts: csr_array, settings: Settings) -> FittedMixture:
        """Fit (documents, words) `counts` by collapsed Gibbs sampling, initialized by LDA."""
        if settings.keywords is not None or settings.n_runs != 1:
            raise SettingError("A mixture takes neither keywords nor n_runs; fit LDA instead.")
        nonempty_rows = np.flatnonzero(counts.sum(axis=1))
        if not len(nonempty_rows):
            raise InputError("The vocabulary is empty: no document has a word.")
        sampler_config = settings.build_sampler_config(int(counts.sum()), is_plain=True)
        if not sampler_config.samples:
            raise SettingError("algorithm must be 'gibbs' for a mixture, not 'scvb'.")
        alpha, words = sampler_config.alpha or _FLAT_PRIOR, counts[nonempty_rows]
        # From a random initialization, topics merge and an empty topic is never used again. LDA
        # reassigns single tokens, so its solution keeps all topics.
        lda_settings = replace(
            _INITIALIZATION_SETTINGS,
            n_components=sampler_config.n_topics,
            random_state=sampler_config.seed,
            n_jobs=settings.n_jobs,
        )
        initial_topics = (
            fit_matrix(words, lda_settings).document_topics.argmax(axis=1).astype(np.uint16)
        )
        with track_progress("Sampling", sampler_config.samples[-1]) as report_progress:
            states = _native.sample_multinomial_mixture(
                to_token_arrays(words),
                initial_topics,
                replace(sampler_config, alpha=alpha),
                report_progress,
            )
        n_states = len(sampler_config.samples)
        state_weights = np.full(len(states), 1 / n_states)
        memberships = build_sparse_counts(
            state_weights,
            np.tile(nonempty_rows, n_states),
            states,
            (counts.shape[0], sampler_config.n_topics),
        )
        weights = normalize_rows(memberships.sum(axis=0) + alpha)
        doc_topic = np.tile(weights, (counts.shape[0], 1))
        doc_topic[nonempty_rows] = memberships[nonempty_rows].toarray()
        topic_word = smooth_counts(memberships.T @ counts, sampler_config.beta)
        return cls(weights, topic_word, doc_topic, sampler_config.n_iterations)

    def posterior(self, counts: csr_array) -> FloatArray:
        """Return the posterior topic probabilities of new documents, (documents, topics)."""
        log_joint = counts @ np.log(self.topic_word.T) + np.log(self.weights)
        return normalize_rows(np.exp(log_joint - log_joint.max(axis=1, keepdims=True)))
