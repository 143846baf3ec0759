"""One split of the stability index: two solutions for the same documents, and their agreement."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from cptm_rs._utils.arrays import FloatArray
from cptm_rs._utils.sparse import build_sparse_counts, get_row_indices, to_token_arrays
from cptm_rs._utils.threads import resolve_thread_count
from cptm_rs.models import Settings, fit_matrix
from cptm_rs.models.inference import infer_mixtures
from cptm_rs.models.multinomial_mixture import FittedMixture

TRANSFERS = ("inference", "svm")

_CALIBRATION_STRIDE = 10
_INVERSE_TEMPERATURES = 2.0 ** np.arange(-1, 5.5, 0.5)


class MixtureSettings(Settings):
    """Settings for which `fit_solution` fits a multinomial mixture."""


@dataclass(frozen=True, eq=False)
class Solution:
    """A fit's mixtures (n_documents, K), topics (K, n_words), and inference for new counts."""

    doc_topic: FloatArray
    topic_word: FloatArray
    infer: Callable[[csr_array], FloatArray]


@dataclass(frozen=True, eq=False)
class Agreement:
    by_document: float
    topics: FloatArray
    """Each topic's correlation across documents, in the first solution's order."""


def fit_solution(counts: csr_array, settings: Settings) -> Solution:
    """Fit a multinomial mixture for `MixtureSettings`, and LDA otherwise."""
    if isinstance(settings, MixtureSettings):
        clusters = FittedMixture.fit(counts, settings)
        return Solution(clusters.doc_topic, clusters.topic_word, clusters.posterior)
    fitted = fit_matrix(counts, replace(settings, chunks=None, select=None, select_by=None))
    thread_count = resolve_thread_count(settings.n_jobs)
    return Solution(
        fitted.doc_topic, fitted.topic_word, lambda new: infer_mixtures(fitted, new, thread_count)
    )


def score_replication(
    training: csr_array, test: csr_array, settings: Settings, transfer: str, seed: int
) -> tuple[FloatArray, Agreement]:
    """Return the training part's mixtures, and how well its fit predicts a fit of `test`."""
    training_solution = fit_solution(training, replace(settings, random_state=2 * seed))
    test_solution = fit_solution(test, replace(settings, random_state=2 * seed + 1))
    predicted = (
        training_solution.infer(test)
        if transfer == "inference"
        else _transfer_by_svm(training, training_solution, test)
    )
    return training_solution.doc_topic, compute_agreement(predicted, test_solution.doc_topic)


def compute_agreement(first: FloatArray, second: FloatArray) -> Agreement:
    """Correlate two (n_documents, K) mixtures after matching their topics one to one."""
    matches, correlations = match_topics(first, second)
    return Agreement(_compute_mean_row_correlation(first, second[:, matches]), correlations)


def match_topics(first: FloatArray, second: FloatArray) -> tuple[NDArray[np.intp], FloatArray]:
    """Return the Hungarian match in `second` of each topic of `first`, and their correlation."""
    from scipy.optimize import linear_sum_assignment

    correlations = _standardize_rows(first.T) @ _standardize_rows(second.T).T
    topics, matches = linear_sum_assignment(correlations, maximize=True)
    return matches, correlations[topics, matches]


def _transfer_by_svm(training: csr_array, solution: Solution, test: csr_array) -> FloatArray:
    """Predict mixtures of `test` as the softmax of a linear SVM's margins for the main topic."""
    from scipy.special import softmax
    from sklearn.feature_extraction.text import TfidfTransformer
    from sklearn.svm import LinearSVC

    weighting = TfidfTransformer().fit(training)
    features, labels = weighting.transform(training), solution.doc_topic.argmax(axis=1)
    # Margins on training documents are overconfident, so the softmax is calibrated on others.
    is_calibration = np.arange(len(labels)) % _CALIBRATION_STRIDE == 0
    classes = np.unique(labels[~is_calibration])
    if len(classes) < 2:
        return np.tile(solution.doc_topic.mean(axis=0), (test.shape[0], 1))
    svm = LinearSVC(dual=True, tol=1e-2, max_iter=100_000, random_state=0)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")
        svm.fit(features[~is_calibration], labels[~is_calibration])

    def compute_margins(documents: csr_array) -> FloatArray:
        scores = svm.decision_function(documents)
        padded = np.full((len(scores), solution.doc_topic.shape[1]), -np.inf)
        padded[:, classes] = scores if scores.ndim == 2 else np.outer(scores, [-1, 1])
        return padded

    calibration_margins, expected = (
        compute_margins(features[is_calibration]),
        solution.doc_topic[is_calibration],
    )
    correlations = [
        _compute_mean_row_correlation(softmax(scale * calibration_margins, axis=1), expected)
        for scale in _INVERSE_TEMPERATURES
    ]
    best_scale = _INVERSE_TEMPERATURES[np.argmax(correlations)]
    return np.asarray(softmax(best_scale * compute_margins(weighting.transform(test)), axis=1))


def shuffle_tokens(counts: csr_array, rng: np.random.Generator) -> csr_array:
    """Permute tokens across documents, preserving document lengths and word frequencies."""
    words = to_token_arrays(counts)[0]
    documents = np.repeat(get_row_indices(counts), counts.data)
    return build_sparse_counts(
        np.ones(len(words), np.int32), documents, rng.permutation(words), counts.shape
    )


def _compute_mean_row_correlation(first: FloatArray, second: FloatArray) -> float:
    return float(np.mean(np.sum(_standardize_rows(first) * _standardize_rows(second), axis=1)))


def _standardize_rows(rows: FloatArray) -> FloatArray:
    """Return rows whose dot products are correlations. A constant row becomes zero."""
    centered = rows - rows.mean(axis=1, keepdims=True)
    norms = np.linalg.norm(centered, axis=1, keepdims=True)
    return np.asarray(np.divide(centered, norms, out=np.zeros_like(centered), where=norms > 1e-12))
