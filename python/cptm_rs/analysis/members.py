"""Partial pooling of members' scores within their parties."""

from dataclasses import dataclass

import numpy as np

from cptm_rs._utils.arrays import FloatArray, IndexArray
from cptm_rs.analysis.intervals import SamplingVariance

_GRID_SIZE = 64


@dataclass(frozen=True, eq=False)
class MemberDeviations:
    """The posterior of a normal hierarchical model, with one entry per member."""

    means: FloatArray
    """The deviation from the party's mean."""
    variances: FloatArray
    position_variances: FloatArray
    """The variance of the party's mean plus the deviation."""


def smooth_variances(variance: SamplingVariance, sizes: FloatArray) -> FloatArray:
    """Return the members' sampling variances, pooled along a power law in `sizes`.

    A member's own estimate rests on few documents, and is lowest where it is most misleading.
    """
    is_known = variance.variances > 0
    if not is_known.any():
        return np.full(len(sizes), np.nan)
    variances, degrees = variance.variances[is_known], variance.degrees_of_freedom[is_known]
    log_sizes, exponent = np.log(sizes[is_known]), -1.0
    if is_known.sum() >= 20 and log_sizes.std() > 0.3:
        from scipy.special import digamma

        # The logarithm of a chi-square variable has a bias that depends on its degrees of freedom.
        unbiased = np.log(variances) - digamma(degrees / 2) + np.log(degrees / 2)
        exponent = np.clip(np.polyfit(log_sizes, unbiased, 1, w=np.sqrt(degrees))[0], -1, -0.5)
    factor = np.average(variances / sizes[is_known] ** exponent, weights=np.minimum(degrees, 20))
    return np.asarray(factor * sizes**exponent)


def estimate_deviations(
    scores: FloatArray, variances: FloatArray, parties: IndexArray
) -> MemberDeviations:
    """Shrink `scores`, which have the sampling `variances`, toward the mean of their party.

    The standard deviation within parties has a flat prior and is integrated out, because its point
    estimate can be 0, which would give intervals of no width.
    """
    parties = np.unique(parties, return_inverse=True)[1]
    limit = 2 * np.sqrt(np.var(scores) + np.median(variances))
    log_likelihoods, moments = [], []
    for step in (np.arange(_GRID_SIZE) + 0.5) / _GRID_SIZE:
        spread = (limit * step**2) ** 2
        precisions = 1 / (variances + spread)
        party_precisions = np.bincount(parties, precisions)
        residuals = scores - (np.bincount(parties, precisions * scores) / party_precisions)[parties]
        deviance = (
            precisions @ residuals**2 - np.log(precisions).sum() + np.log(party_precisions).sum()
        )
        # The grid is quadratic, so a cell's width is proportional to `step`.
        log_likelihoods.append(np.log(step) - deviance / 2)
        retained, mean_variances = spread * precisions, 1 / party_precisions[parties]
        means = retained * residuals
        squares = means**2 + retained * variances
        moments.append(
            [
                means,
                squares + retained**2 * mean_variances,
                squares + (1 - retained) ** 2 * mean_variances,
            ]
        )
    weights = np.exp(np.array(log_likelihoods) - max(log_likelihoods))
    means, deviation_squares, position_squares = np.average(moments, axis=0, weights=weights)
    return MemberDeviations(means, deviation_squares - means**2, position_squares - means**2)
