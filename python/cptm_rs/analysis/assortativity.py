"""Leave-out partisanship as a sum over pairs of units, which gives its sampling variance.

`estimate_partisanship` ranks topics within one sample. This estimate compares samples of different
sizes, so it corrects for the number of units in a group and for the terms that a sample shares.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from cptm_rs._utils.arrays import FloatArray, IndexArray

_BALANCING_ROUNDS = 30


@dataclass(frozen=True, eq=False)
class Assortativity:
    """How much more often a term's other uses come from the user's group than by chance."""

    value: float
    """0 if terms are independent of the groups, and 1 if no two groups share a term."""
    influences: FloatArray
    """Each unit's first-order contribution to the error of `value`."""
    pair_variance: float
    """The second-order variance, which is all of it if the groups do not differ."""
    degrees_of_freedom: float

    @property
    def variance(self) -> float:
        return combine_variances(self.influences, self.pair_variance)


def combine_variances(influences: FloatArray, pair_variance: float) -> float:
    """Return the variance of a U-statistic, whose squared `influences` count each pair twice."""
    return max(float(influences @ influences) - pair_variance, pair_variance)


def estimate_assortativity(
    counts: csr_array, groups: IndexArray, attendance: csr_array, sample_rate: float = 1
) -> Assortativity | None:
    """Return the estimate from (units, terms) `counts`, or None if one group has all shared terms.

    `attendance` has each unit's number of terms in each debate. The estimate is that expected
    in a sample of `sample_rate` of the uses, in which fewer of the rare terms would be shared.
    """
    posteriors = _compute_posteriors(counts, sample_rate)
    total = posteriors.sum()
    expected, sizes = _fit_independence(posteriors), posteriors.sum(axis=1) / total
    membership = np.equal.outer(groups, np.unique(groups)).astype(float)
    is_same, shares = np.equal.outer(groups, groups), sizes @ membership

    def center_blocks(matrix: FloatArray) -> FloatArray:
        """Subtract `expected`, scaled to the sum of `matrix` over each pair of groups."""
        sums, expected_sums = (membership.T @ m @ membership for m in (matrix, expected))
        ratios = membership @ (sums / expected_sums.clip(1e-30)) @ membership.T
        return np.asarray(matrix - expected * ratios)

    # Opponents share a debate and its terms, whereas colleagues divide the debates among them.
    overlaps = _compute_posteriors(attendance, 1)
    overlaps -= _fit_independence(overlaps)
    regressor = np.where(is_same, 0, center_blocks(overlaps))
    weighted = regressor / expected.clip(1e-9)
    # The ridge penalty of 1 gives a coefficient of 0 where attendance does not vary.
    coefficient = np.vdot(weighted, center_blocks(posteriors)) / (np.vdot(weighted, regressor) + 1)
    posteriors -= np.clip(coefficient, 0, 1) * overlaps

    observed_rate, expected_rate = (m[is_same].sum() / total for m in (posteriors, expected))
    # A unit never meets itself, so the odds ratio is applied to the rate of an unlimited sample.
    chance_rate, excess = shares @ shares, observed_rate - expected_rate
    denominator = expected_rate * (1 - observed_rate) + chance_rate * excess
    if min(denominator, 1 - chance_rate) < 1e-9:
        return None
    slope = chance_rate * expected_rate * (1 - expected_rate) / denominator**2
    residuals, contrasts = center_blocks(posteriors), membership - shares
    pairs = (residuals + residuals.T) * (contrasts @ contrasts.T) * (slope / total)
    # Centering within a group shrinks the residuals of its large units most.
    leverages = (sizes / (membership @ shares).clip(1e-30)).clip(max=0.9)
    pairs /= np.sqrt(np.outer(1 - leverages, 1 - leverages))
    return Assortativity(
        chance_rate * excess / denominator,
        pairs.sum(axis=1),
        float(np.square(pairs).sum() / 2),
        max(1 / (sizes @ sizes) - 1, 1),
    )


def _compute_posteriors(counts: csr_array, sample_rate: float) -> FloatArray:
    """Divide each use of a term among the other units by their uses of it, (units, units).

    A use is weighted by the probability that a sample at `sample_rate` has one of those others.
    """
    other_counts = counts.sum(axis=0)[counts.indices] - counts.data
    weights = counts.data * (1 - (1 - sample_rate) ** other_counts) / other_counts.clip(1)
    ratios = csr_array((weights, counts.indices, counts.indptr), counts.shape)
    posteriors = (ratios @ counts.T).toarray()
    np.fill_diagonal(posteriors, 0)
    return np.asarray(posteriors)


def _fit_independence(matrix: FloatArray) -> FloatArray:
    """Return the rank-one matrix that, without its diagonal, has the margins of `matrix`."""
    row_sums, column_sums = matrix.sum(axis=1), matrix.sum(axis=0)
    column_factors = np.ones(len(matrix))
    for _ in range(_BALANCING_ROUNDS):
        row_factors = row_sums / (column_factors.sum() - column_factors).clip(1e-30)
        column_factors = column_sums / (row_factors.sum() - row_factors).clip(1e-30)
    expected = np.outer(row_factors, column_factors)
    np.fill_diagonal(expected, 0)
    return expected
