"""The score of a two-sided dictionary scale, its jackknife variance and its applicability test.

With observed counts O and expected counts E of the concepts c in a side S:

    side(S) = sum_c ln((O + 3) / (E + 3)) / sum_c E / (E + 3)
    score = side(positive) - side(negative)

The logarithm keeps a party's one favorite concept from deciding its score.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from cptm_rs._utils.arrays import BoolArray, FloatArray, IndexArray
from cptm_rs._utils.sparse import build_indicator_matrix, build_sparse_counts
from cptm_rs.analysis.intervals import SamplingVariance
from cptm_rs.analysis.units import SamplingUnits

_PSEUDO_COUNT = 3
_SIDE_PERMUTATIONS = 1999


@dataclass(frozen=True, eq=False)
class ConceptCounts:
    """Observed and expected counts, each of shape (sets of rows, concepts)."""

    observed: FloatArray
    expected: FloatArray

    def sum_by(self, groups: IndexArray, group_count: int) -> Self:
        by_group = build_indicator_matrix(groups, group_count)
        return type(self)(by_group @ self.observed, by_group @ self.expected)

    def take(self, indices: IndexArray | BoolArray) -> Self:
        return type(self)(self.observed[indices], self.expected[indices])

    @property
    def log_ratios(self) -> FloatArray:
        return np.asarray(np.log((self.observed + _PSEUDO_COUNT) / (self.expected + _PSEUDO_COUNT)))

    @property
    def reliabilities(self) -> FloatArray:
        """The factor by which the pseudo-count shrinks each log ratio."""
        return np.asarray(self.expected / (self.expected + _PSEUDO_COUNT))

    def compute_contributions(self, signs: FloatArray) -> FloatArray:
        """Return each concept's term of the score; NaN where its side has no expected count."""
        sides = np.column_stack([signs < 0, signs > 0]).astype(float)
        totals = self.reliabilities @ sides @ sides.T
        return np.asarray(signs * self.log_ratios / np.where(totals > 0, totals, np.nan))

    def compute_poisson_variances(self, signs: FloatArray) -> FloatArray:
        """Return the variance of each score if the counts were Poisson."""
        terms = self.reliabilities / (self.expected + _PSEUDO_COUNT)
        sides = np.column_stack([signs < 0, signs > 0]).astype(float)
        return np.asarray((terms @ sides / (self.reliabilities @ sides) ** 2).sum(axis=1))

    def compute_scores(self, signs: FloatArray) -> FloatArray:
        """Return the scores for `signs` (concepts,), or for each column of (concepts, n)."""
        log_ratios, reliabilities = self.log_ratios, self.reliabilities
        with np.errstate(divide="ignore", invalid="ignore"):
            positive, negative = (
                log_ratios @ side / (reliabilities @ side) for side in (signs > 0, signs < 0)
            )
            return np.asarray(positive - negative)


@dataclass(frozen=True, eq=False)
class ConceptRates:
    """Concept counts by input row, with the pooled rates that give the expected counts."""

    counts: csr_array
    """Shape (rows, concepts)."""
    lengths: FloatArray
    """Each row's token count."""
    row_levels: IndexArray
    row_perspectives: IndexArray
    is_counted: BoolArray
    """Shape (perspectives, concepts); false for a concept in the perspective's own name."""
    rates: FloatArray
    """Matches per token, of shape (levels of the control, concepts)."""

    @classmethod
    def build(
        cls,
        counts: csr_array,
        lengths: FloatArray,
        row_levels: IndexArray,
        row_perspectives: IndexArray,
        is_counted: BoolArray,
    ) -> Self:
        """Pool the rows that have a perspective within each level."""
        rows, level_count = np.flatnonzero(row_perspectives >= 0), int(row_levels.max()) + 1
        entries = counts.tocoo()
        perspectives = row_perspectives[entries.row]
        values = entries.data * ((perspectives >= 0) & is_counted[perspectives, entries.col])
        counts = build_sparse_counts(values, entries.row, entries.col, counts.shape)
        sizes = build_sparse_counts(
            lengths[rows], row_levels[rows], row_perspectives[rows], (level_count, len(is_counted))
        ) @ is_counted.astype(float)
        totals = (build_indicator_matrix(row_levels, level_count) @ counts).toarray()
        rates = np.divide(totals, sizes, out=np.zeros(sizes.shape), where=sizes > 0)
        return cls(counts, lengths, row_levels, row_perspectives, is_counted, rates)

    def select_concepts(self, concepts: IndexArray) -> Self:
        return replace(
            self,
            counts=self.counts[:, concepts],
            is_counted=self.is_counted[:, concepts],
            rates=self.rates[:, concepts],
        )

    def sum_by(self, row_sets: IndexArray, set_count: int) -> ConceptCounts:
        """Sum the rows by set. Each set lies within one perspective; -1 excludes a row."""
        rows = np.flatnonzero(row_sets >= 0)
        sizes = build_sparse_counts(
            self.lengths[rows], row_sets[rows], self.row_levels[rows], (set_count, len(self.rates))
        )
        perspectives = np.zeros(set_count, np.intp)
        perspectives[row_sets[rows]] = self.row_perspectives[rows]
        observed = (build_indicator_matrix(row_sets, set_count) @ self.counts).toarray()
        return ConceptCounts(observed, sizes @ self.rates * self.is_counted[perspectives])


def estimate_score_variance(
    unit_counts: ConceptCounts, units: SamplingUnits, signs: FloatArray
) -> SamplingVariance:
    """Return the variance of each group's score, by deleting one unit at a time.

    A unit also moves the pooled rates. For the other groups that effect is nearly the same, so it
    is computed once, which keeps the cost linear in the number of units.
    """
    groups, group_count = units.groups, units.n_groups
    totals, corpus = unit_counts.sum_by(groups, group_count), unit_counts.observed.sum(axis=0)
    rate_changes = (corpus - unit_counts.observed + _PSEUDO_COUNT) / (
        np.maximum(corpus - unit_counts.expected, 0) + _PSEUDO_COUNT
    )
    replicates = ConceptCounts(
        totals.observed[groups] - unit_counts.observed,
        np.maximum(totals.expected[groups] - unit_counts.expected, 0) * rate_changes,
    ).compute_scores(signs)
    weights = unit_counts.expected.sum(axis=1)
    shares = weights / np.maximum(totals.expected.sum(axis=1), 1e-300)[groups]
    # For a weighted mean, this is the unit's deviation from the mean.
    residuals = (totals.compute_scores(signs)[groups] - replicates) * (1 - shares)
    residuals /= np.maximum(shares, 1e-300)
    # Deleting any unit lowers its group's share of the corpus. That shift is no sampling error.
    residuals -= np.bincount(groups, np.nan_to_num(shares * residuals), group_count)[groups]
    variance = SamplingVariance.from_residuals(groups, group_count, residuals, weights)
    pooled = np.broadcast_to(corpus, rate_changes.shape)
    shifts = np.nan_to_num(ConceptCounts(pooled, pooled * rate_changes).compute_scores(signs))
    shifts -= shares * np.bincount(groups, shifts, group_count)[groups]
    squares = shifts**2 / np.maximum(1 - shares, 0.1)
    outside = squares.sum() - np.bincount(groups, squares, group_count)
    return variance.add_variance(np.maximum(outside, 0))


def compute_side_p_value(counts: ConceptCounts, signs: FloatArray) -> float:
    """Return how often a random split of the concepts into sides spreads the groups as widely."""
    rng = np.random.default_rng(0)
    permuted = rng.permuted(np.tile(signs, (_SIDE_PERMUTATIONS, 1)), axis=1)
    scores = np.nan_to_num(counts.compute_scores(np.vstack([signs, permuted]).T))
    weights = counts.reliabilities.sum(axis=1)
    weights /= weights.sum()
    variances = weights @ (scores - weights @ scores) ** 2
    return float((variances >= variances[0] * (1 - 1e-9)).mean())
