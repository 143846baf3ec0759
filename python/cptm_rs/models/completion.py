"""Held-out likelihood by document completion.

Half of each document's words give its mixture of topics, under which the other half is scored;
then the halves swap. So every word is scored once, and never under a mixture inferred from it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from cptm_rs._utils.arrays import FloatArray
from cptm_rs._utils.sparse import get_row_indices
from cptm_rs.errors import InputError
from cptm_rs.models.fitted import FittedModel
from cptm_rs.models.inference import compute_log_likelihoods, iter_mixture_batches, to_full_csr


@dataclass(frozen=True, eq=False)
class DocumentScores:
    """The log-likelihood and the token count of each document."""

    log_likelihoods: FloatArray
    tokens: FloatArray

    @property
    def log_likelihood(self) -> float:
        return float(self.log_likelihoods.sum())

    @property
    def perplexity(self) -> float:
        if not self.tokens.any():
            raise InputError("There is nothing to score: no word of the text is in the model.")
        return float(np.exp(-self.log_likelihood / self.tokens.sum()))


def score_document_completion(
    fitted: FittedModel, counts: csr_array, threads: int, seed: int = 0
) -> DocumentScores:
    """Score held-out (documents, words) `counts`, whose columns are the model's vocabulary."""
    first, second = split_tokens(counts, seed)
    total, table = np.zeros(counts.shape[0]), fitted.inference_table
    for observed, held_out in ((first, second), (second, first)):
        for rows, mixtures in iter_mixture_batches(fitted, observed, threads):
            total[rows] += compute_log_likelihoods(
                held_out[rows], to_full_csr(mixtures, table.shape[1]), table, threads
            )
    return DocumentScores(total, counts.sum(axis=1).astype(np.float64))


def split_tokens(counts: csr_array, seed: int) -> tuple[csr_array, csr_array]:
    """Split `counts` into two matrices, assigning each token to either with probability 0.5."""
    first_counts = np.random.default_rng(seed).binomial(counts.data, 0.5).astype(counts.dtype)
    first = csr_array((first_counts, counts.indices, counts.indptr), shape=counts.shape, copy=True)
    first.eliminate_zeros()
    return first, counts - first


def score_by_frequency(frequencies: FloatArray, counts: csr_array, prior: float) -> DocumentScores:
    """Score `counts` under a unigram baseline: `frequencies` smoothed by `prior`."""
    log_probabilities = np.log((frequencies + prior) / (frequencies + prior).sum())
    totals = np.bincount(
        get_row_indices(counts), counts.data * log_probabilities[counts.indices], counts.shape[0]
    )
    return DocumentScores(totals.astype(np.float64), counts.sum(axis=1).astype(np.float64))
