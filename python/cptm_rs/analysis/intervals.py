"""Cluster-robust confidence intervals for statistics that sum over sampling units."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cptm_rs._utils.arrays import FloatArray, IndexArray
from cptm_rs.analysis.units import CONFIDENCE, SamplingUnits

_DEGREES_FACTOR = 1.5
"""Satterthwaite's degrees of freedom give up to 99% coverage with speakers of unequal size."""


@dataclass(frozen=True, eq=False)
class SamplingVariance:
    """Each group's variance estimate and its degrees of freedom; NaN with fewer than two units."""

    variances: FloatArray
    degrees_of_freedom: FloatArray

    @classmethod
    def from_residuals(
        cls, groups: IndexArray, group_count: int, residuals: FloatArray, weights: FloatArray
    ) -> Self:
        """Estimate the variance of weighted means from each unit's deviation from its group's mean.

        This is the bias-reduced estimator CR2 with Satterthwaite's degrees of freedom (Bell and
        McCaffrey 2002), under a working model in which a unit's variance is `a + b / weight`. A
        group that one speaker dominates therefore gets few degrees of freedom.
        """
        is_used = (weights > 0) & np.isfinite(residuals)
        groups, residuals, weights = groups[is_used], residuals[is_used], weights[is_used]

        def sum_by_group(values: FloatArray) -> FloatArray:
            return np.bincount(groups, values, group_count).astype(float)

        shares = weights / sum_by_group(weights)[groups]
        unit_variances = _fit_unit_variances(residuals, weights, shares)
        totals = sum_by_group(shares**2 * unit_variances)
        # Under the working model, cov(residual s, residual t) = [s = t] v[s] + u[s] + u[t].
        offsets = totals[groups] / 2 - shares * unit_variances
        factors = shares**2 / np.maximum(1 + 2 * offsets / unit_variances, 1e-12)
        squared_covariances = (
            2 * sum_by_group(factors) * sum_by_group(factors * offsets**2)
            + 2 * sum_by_group(factors * offsets) ** 2
            + sum_by_group(factors**2 * unit_variances * (unit_variances + 4 * offsets))
        )
        unit_counts = np.bincount(groups, minlength=group_count)
        degrees = totals**2 / np.maximum(squared_covariances, 1e-300)
        degrees = np.clip(1 + _DEGREES_FACTOR * (degrees - 1), 1, unit_counts - 1)
        is_estimable = unit_counts > 1
        return cls(
            np.where(is_estimable, sum_by_group(factors * residuals**2), np.nan),
            np.where(is_estimable, degrees, np.nan),
        )

    def take(self, groups: IndexArray) -> Self:
        return type(self)(self.variances[groups], self.degrees_of_freedom[groups])

    def add_variance(self, variances: FloatArray) -> Self:
        """Add an independent variance component that is known precisely."""
        total = self.variances + variances
        ratio = np.divide(total, self.variances, out=np.ones(len(total)), where=self.variances > 0)
        # The component must not hide that the group's own variance is uncertain.
        return type(self)(total, self.degrees_of_freedom * np.minimum(ratio, 2))

    def compute_margins(self) -> FloatArray:
        """Return the half-widths of the 95% intervals."""
        from scipy.special import stdtrit

        quantiles = stdtrit(self.degrees_of_freedom, (1 + CONFIDENCE) / 2)
        return np.asarray(quantiles * np.sqrt(self.variances))

    def compare_pairs(self, means: FloatArray, first: IndexArray, second: IndexArray) -> FloatArray:
        """Return the two-sided p-value of a t-test with unequal variances for each pair of groups.

        It has the smaller group's degrees of freedom, since Welch's are too many far in the tail.
        """
        from scipy.special import stdtr

        degrees = np.minimum(self.degrees_of_freedom[first], self.degrees_of_freedom[second])
        errors = np.sqrt(self.variances[first] + self.variances[second])
        return np.asarray(2 * stdtr(degrees, -np.abs(means[first] - means[second]) / errors))


def estimate_means(
    units: SamplingUnits, row_sums: FloatArray, row_weights: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return each group's `sum(row_sums) / sum(row_weights)` and the half-width of its interval.

    A mean without weight is NaN, as is a half-width without two independent units.
    """
    # Bin 0 holds the excluded rows.
    bins = units.row_units + 1
    sums, weights = (
        np.bincount(bins, values, len(units) + 1)[1:] for values in (row_sums, row_weights)
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        means = np.bincount(units.groups, sums, units.n_groups) / np.bincount(
            units.groups, weights, units.n_groups
        )
        residuals = sums / weights - means[units.groups]
    variance = SamplingVariance.from_residuals(units.groups, units.n_groups, residuals, weights)
    return means, np.where(units.is_independent, variance.compute_margins(), np.nan)


def _fit_unit_variances(
    residuals: FloatArray, weights: FloatArray, shares: FloatArray
) -> FloatArray:
    """Return relative variances `a + b / weight`, fitted by moments over all groups."""
    is_informative = shares < 0.9
    if is_informative.sum() < 3:
        return np.ones(len(weights))
    sizes = weights[is_informative] / weights.mean()
    scaled_squares = residuals[is_informative] ** 2 / (1 - shares[is_informative]) * sizes
    design = np.column_stack([sizes, np.ones(len(sizes))])
    # The weighting keeps the largest units, whose squares vary most, from deciding the fit.
    scale = 1 / (1 + sizes)
    between, within = np.maximum(
        np.linalg.lstsq(design * scale[:, None], scaled_squares * scale)[0], 0
    )
    if between + within == 0:
        return np.ones(len(weights))
    return np.asarray((between + within * weights.mean() / weights) / (between + within))
