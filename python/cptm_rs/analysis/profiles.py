"""Residuals of opinion word counts by speaker, and unbiased inner products of perspectives.

A perspective's profile is the sum of its speakers' residuals, divided by its token count. Noise
inflates the norm of a small perspective's profile, which makes a scaling depend on size. The noise
of two speakers is independent, so inner products between different speakers only are unbiased.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from cptm_rs._utils.arrays import BoolArray, FloatArray, IndexArray
from cptm_rs._utils.sparse import build_dense_counts, build_indicator_matrix, build_sparse_counts
from cptm_rs.analysis.controls import resolve_control
from cptm_rs.analysis.lookup import get_comparable_perspectives, validate_topic_index
from cptm_rs.analysis.units import CONFIDENCE, SamplingUnits
from cptm_rs.errors import InputError
from cptm_rs.models import FittedModel
from cptm_rs.models.word_likelihoods import slice_dense_batches

_MAX_UNITS, _MAX_UNITS_PER_PERSPECTIVE = 1000, 60
_RARE_WORD_DAMPING = 5
_DISPERSION_DAMPING = 20
_BOUNDARY_PENALTY = 0.25
"""An unbiased squared distance of 0 is reported as a quarter of its standard error."""


@dataclass(frozen=True, eq=False)
class StratifiedTokens:
    """Opinion tokens, each with its unit, word and stratum (a topic within a control's value)."""

    perspectives: IndexArray
    """Model indices of the perspectives that have tokens; `units.groups` indexes this array."""
    units: SamplingUnits
    words: IndexArray
    """Vocabulary indices of the words that occur; `token_words` indexes this array."""
    token_units: IndexArray
    token_words: IndexArray
    token_strata: IndexArray
    token_rows: IndexArray
    """Each token's input row."""

    @classmethod
    def build(
        cls,
        fitted: FittedModel,
        topic: int | None,
        control: str | None,
        is_merged: BoolArray | None = None,
        row_mask: BoolArray | None = None,
    ) -> StratifiedTokens:
        """Collect the opinion tokens of `topic` (all topics if None), stratified by `control`.

        The perspectives for which `is_merged` is true form one, with the index `len(is_merged)`.
        """
        row_perspectives, tokens = (
            get_comparable_perspectives(fitted),
            fitted.pooled_assignments.tokens,
        )
        if is_merged is not None:
            is_merged_row = (row_perspectives >= 0) & is_merged[row_perspectives]
            row_perspectives = np.where(is_merged_row, len(is_merged), row_perspectives)
        if topic is not None:
            tokens = tokens.filter(pl.col("topic") == validate_topic_index(fitted, topic))
        elif fitted.edits.hidden:
            tokens = tokens.filter(~pl.col("topic").is_in(fitted.edits.hidden))
        if row_mask is not None:
            tokens = tokens.filter(row_mask[tokens["row"].to_numpy()])
        row, stratum = tokens["row"].to_numpy(), tokens["topic"].to_numpy().astype(np.intp)
        rows = np.flatnonzero(np.bincount(row, minlength=len(row_perspectives)))
        groups = np.full(len(row_perspectives), -1)
        perspectives, groups[rows] = _factorize(row_perspectives[rows])
        if len(perspectives) < 2:
            subject = "have opinion words" if topic is None else f"use topic {topic}"
            raise InputError(f"There is nothing to compare: fewer than two perspectives {subject}.")
        stratum += resolve_control(fitted, control, groups).row_levels[row] * fitted.n_topics
        max_units = min(_MAX_UNITS_PER_PERSPECTIVE, max(4, _MAX_UNITS // len(perspectives)))
        units = SamplingUnits.from_groups(fitted, groups, len(perspectives), max_units)
        words, word = _factorize(tokens["word"].to_numpy())
        return cls(
            perspectives, units, words, units.row_units[row], word, _factorize(stratum)[1], row
        )

    @cached_property
    def _rows(self) -> tuple[IndexArray, IndexArray]:
        """Each token's row index and each row's group.

        A row is a sampling unit, or a random half of it if the unit is the only one in its group.
        """
        is_single_unit = self.units.counts[self.units.groups] == 1
        is_second_half = is_single_unit[self.token_units] & (
            np.random.default_rng(0).random(len(self.token_units)) < 0.5
        )
        keys, row = _factorize(2 * self.token_units + is_second_half)
        return row, self.units.groups[keys // 2]

    @cached_property
    def _stratum_counts(self) -> csr_array:
        """Token counts of shape (n_rows, n_strata)."""
        return _count_pairs(self._rows[0], self.token_strata)

    @cached_property
    def _pooled(self) -> csr_array:
        """Word distribution of each stratum, of shape (n_strata, n_words)."""
        return _count_pairs(
            self.token_strata,
            self.token_words,
            1 / np.bincount(self.token_strata)[self.token_strata],
        )

    def _compute_expected_counts(self, sizes: csr_array) -> FloatArray:
        """Return `sizes @ _pooled`, in dense batches, which is several times faster than sparse."""
        total = np.zeros((sizes.shape[0], len(self.words)))
        for batch in slice_dense_batches(*self._pooled.shape):
            total += sizes[:, batch] @ self._pooled[batch].toarray()
        return total

    @cached_property
    def residuals(self) -> FloatArray:
        """Observed minus expected word counts, of shape (n_rows, n_words)."""
        row, groups = self._rows
        observed = build_dense_counts(None, row, self.token_words, (len(groups), len(self.words)))
        observed -= self._compute_expected_counts(self._stratum_counts)
        return observed

    @cached_property
    def dispersion(self) -> FloatArray:
        """Overdispersion (n_words,) between the speakers of one perspective; at least 1."""
        squares = self._compute_squared_residuals().sum(axis=0)
        ratio = (squares + _DISPERSION_DAMPING) / (
            np.bincount(self.token_words) + _DISPERSION_DAMPING
        )
        return np.asarray(np.maximum(1, ratio))

    def _compute_squared_residuals(self) -> FloatArray:
        """Return squared residuals (n_rows, n_words), centered on each perspective's rate."""
        lengths, by_group = (
            self._stratum_counts.sum(axis=1),
            build_indicator_matrix(self._rows[1], self.units.n_groups),
        )
        rates = by_group @ self.residuals / (by_group @ lengths)[:, None]
        residuals = rates[self._rows[1]]
        residuals *= lengths[:, None]
        residuals -= self.residuals
        return np.asarray(np.square(residuals, out=residuals))

    def compute_variances(self) -> FloatArray:
        """Return HC3 variances (n_perspectives, n_words) of the summed residuals."""
        lengths, groups = self._stratum_counts.sum(axis=1), self._rows[1]
        leverage_complement = 1 - lengths / np.bincount(groups, lengths)[groups]
        by_group = build_indicator_matrix(
            groups, self.units.n_groups, np.maximum(leverage_complement, 1e-3) ** -2
        )
        return np.asarray(by_group @ self._compute_squared_residuals())

    def sum_by_perspective(self) -> tuple[FloatArray, FloatArray]:
        """Return the residuals and the expected counts, each (n_perspectives, n_words)."""
        by_group = build_indicator_matrix(self._rows[1], self.units.n_groups)
        return by_group @ self.residuals, self._compute_expected_counts(
            by_group @ self._stratum_counts
        )

    @cached_property
    def profiles(self) -> Profiles:
        """Profiles over words or over (stratum, word) cells, whichever is more reliable."""
        lengths, groups = self._stratum_counts.sum(axis=1), self._rows[1]
        candidates = [Profiles(self._compute_word_products(), lengths, groups, False)]
        if self.token_strata.any():
            candidates.append(Profiles(self._compute_stratum_products(), lengths, groups, True))
        return max(candidates, key=Profiles.compute_reliability)

    @cached_property
    def _cells(self) -> tuple[IndexArray, IndexArray, FloatArray, FloatArray]:
        """Each token's (stratum, word) cell, and each cell's stratum, weight and pooled share."""
        cells, cell = np.unique(
            self.token_strata * len(self.words) + self.token_words, return_inverse=True
        )
        (stratum, word), counts = np.divmod(cells, len(self.words)), np.bincount(cell).astype(float)
        shares = counts / np.bincount(self.token_strata)[stratum]
        return cell, stratum, self._compute_word_weights(counts, word), shares

    def project_tokens(self, coefficients: FloatArray, coordinates: FloatArray) -> FloatArray:
        """Return each token's score on the axis that sums the profiles with `coefficients`.

        The mean over a perspective's tokens is its entry of `coordinates`. A row's own residuals
        are left out of its scores, since they would pull it toward its perspective.
        """
        profiles, (row, groups) = self.profiles, self._rows
        totals = np.bincount(groups, profiles.lengths)
        row_coefficients = (coefficients / totals)[groups]
        if profiles.is_by_stratum:
            cell, stratum, weights, shares = self._cells
            expected = shares * (row_coefficients @ self._stratum_counts)[stratum]
            scores = (weights * (np.bincount(cell, row_coefficients[row]) - expected))[cell]
        else:
            counts = np.bincount(self.token_words).astype(float)
            weights = self._compute_word_weights(counts, slice(None))
            scores = (weights * (row_coefficients @ self.residuals))[self.token_words]
        strata = self.token_strata
        scores -= (np.bincount(strata, scores) / np.bincount(strata))[strata]
        scores -= (row_coefficients * profiles.row_products.diagonal() / profiles.lengths)[row]
        return np.asarray(
            scores + (coordinates - np.bincount(groups[row], scores) / totals)[groups[row]]
        )

    def _compute_word_weights(self, counts: FloatArray, words: IndexArray | slice) -> FloatArray:
        """Return the weights of the chi-square metric, reduced for overdispersed words."""
        return np.asarray(
            len(self.token_words) / (counts + _RARE_WORD_DAMPING) / self.dispersion[words]
        )

    def _compute_word_products(self) -> FloatArray:
        """Return inner products (n_rows, n_rows) of the residuals over words."""
        weights = self._compute_word_weights(
            np.bincount(self.token_words).astype(float), slice(None)
        )
        variances = (self._pooled - self._pooled.power(2)) @ weights
        scaled = self.residuals * np.sqrt(weights)
        return np.asarray(
            scaled @ scaled.T
            + self._compute_stratum_overlap(self._compute_bias_correction(variances))
        )

    def _compute_stratum_products(self) -> FloatArray:
        """Return inner products (n_rows, n_rows) of the residuals over (stratum, word) cells.

        The residual matrix would be dense, so the product is expanded into sparse terms.
        """
        cell, stratum, weights, shares = self._cells
        observed = _count_pairs(self._rows[0], cell, np.sqrt(weights)[cell])
        cross_products = (
            _count_pairs(self._rows[0], self.token_strata, (weights * shares)[cell])
            @ self._stratum_counts.T
        ).toarray()
        expected = np.bincount(stratum, weights * shares**2)
        correction = self._compute_bias_correction(
            np.bincount(stratum, weights * shares * (1 - shares))
        )
        return np.asarray(
            (observed @ observed.T).toarray()
            - cross_products
            - cross_products.T
            + self._compute_stratum_overlap(expected + correction)
        )

    def _compute_bias_correction(self, variances: NDArray[Any]) -> FloatArray:
        """Correct for the negative covariance of rows: a stratum's residuals sum to zero."""
        return np.asarray(variances / np.maximum(np.bincount(self.token_strata) - 1, 1))

    def _compute_stratum_overlap(self, weights: FloatArray) -> FloatArray:
        return np.asarray(
            (self._stratum_counts.multiply(weights) @ self._stratum_counts.T).toarray()
        )


@dataclass(frozen=True, eq=False)
class Profiles:
    """Inner products (n_rows, n_rows) of residuals, with each row's token count and group."""

    row_products: FloatArray
    lengths: FloatArray
    groups: IndexArray
    is_by_stratum: bool
    """Whether the residuals are over (stratum, word) cells instead of words."""

    def draw_null_products(
        self, explained: list[FloatArray], count: int, rng: np.random.Generator
    ) -> FloatArray:
        """Return what noise adds to each matrix of `explained` products, in `count` draws.

        Each draw flips the signs of the rows at random, which removes whatever the speakers of a
        perspective share. The shape is (len(explained), count, n_perspectives, n_perspectives).
        """
        groups, lengths = self.groups, self.lengths
        totals, squares = np.bincount(groups, lengths), np.bincount(groups, lengths**2)
        pairs = np.outer(totals, totals) - np.diag(squares)
        pairs[pairs <= 1e-9 * np.outer(totals, totals)] = np.inf
        self_products = np.diag(np.bincount(groups, self.row_products.diagonal()))
        draws = []
        for signs in rng.choice([-1.0, 1.0], (count, len(groups))):
            by_group = build_indicator_matrix(groups, len(totals), signs)
            products = by_group @ (by_group @ self.row_products).T - self_products
            signed_totals = by_group @ lengths
            signed_pairs = np.outer(signed_totals, signed_totals) - np.diag(squares)
            draws.append([(products - signed_pairs * part) / pairs for part in explained])
        return np.swapaxes(draws, 0, 1)

    def compute_products(
        self, row_weights: FloatArray | None = None
    ) -> tuple[FloatArray, FloatArray]:
        """Return the perspectives' unbiased inner products and the noise in each squared norm."""
        by_group = build_indicator_matrix(self.groups, int(self.groups.max()) + 1, row_weights)
        totals, squared = by_group @ self.lengths, by_group.power(2)
        products = by_group @ (by_group @ self.row_products).T / np.outer(totals, totals)
        with_noise = products.diagonal().copy()
        pairs = totals**2 - squared @ self.lengths**2
        cross_products = with_noise * totals**2 - squared @ self.row_products.diagonal()
        unbiased = np.divide(
            cross_products, pairs, out=np.zeros(len(totals)), where=pairs > 1e-9 * totals**2
        )
        np.fill_diagonal(products, unbiased)
        return products, np.maximum(with_noise - unbiased, 0)

    def estimate_distances(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return the distances and their 95% bounds, each as a square matrix of perspectives.

        The unbiased estimate of a squared distance can be negative, where clipping would claim
        identity. A weak log penalty keeps it positive instead, and the upper bound is that of
        its sampling distribution truncated at 0.
        """
        from scipy.special import stdtr, stdtrit

        products, noise = self.compute_products()
        squares, counts = _compute_squared_distances(products), np.bincount(self.groups)
        variances = self._compute_jackknife_variances(noise) + 1e-30
        satterthwaite_terms = variances**2 / np.maximum(counts - 1, 1)[:, None]
        variance = variances + variances.T
        standard_error, degrees_of_freedom = (
            np.sqrt(variance),
            variance**2 / (satterthwaite_terms + satterthwaite_terms.T),
        )  # Satterthwaite.
        tail = (1 - CONFIDENCE) / 2
        # Beyond 2 standard errors below 0, the deficit is bias and must not narrow the interval.
        scores = np.maximum(squares / standard_error, -2)
        estimate = standard_error * (scores + np.sqrt(scores**2 + _BOUNDARY_PENALTY)) / 2
        low = standard_error * np.maximum(scores + stdtrit(degrees_of_freedom, tail), 0)
        high = standard_error * (
            scores - stdtrit(degrees_of_freedom, tail * stdtr(degrees_of_freedom, scores))
        )
        return np.sqrt(estimate), np.sqrt(low), np.sqrt(high)

    def _compute_jackknife_variances(self, noise: FloatArray) -> FloatArray:
        """Entry (a, b) is the variance that the rows of `a` give its squared distance to `b`."""
        groups, lengths, counts = self.groups, self.lengths, np.bincount(self.groups)
        by_group = build_indicator_matrix(groups, len(counts))
        totals, sums = by_group @ lengths, (by_group @ self.row_products).T
        remaining = totals[groups] - lengths
        within_group_sums = sums[np.arange(len(groups)), groups] - self.row_products.diagonal()
        pairs = (by_group @ (lengths * remaining))[groups] - 2 * lengths * remaining
        with np.errstate(divide="ignore", invalid="ignore"):
            within = ((by_group @ within_group_sums)[groups] - 2 * within_group_sums) / pairs
            between = ((by_group @ sums)[groups] - sums) / np.outer(remaining, totals)
            replicates = np.where(counts[groups, None] > 2, within[:, None] - 2 * between, 0)
        deviations = replicates - (by_group @ replicates / counts[:, None])[groups]
        variances = by_group @ deviations**2 * ((counts - 1) / counts)[:, None]
        # Deleting one of two rows leaves no pair, so the size of the noise bounds the error.
        squares = np.abs(_compute_squared_distances(self.compute_products()[0]))
        bound = noise[:, None] * (noise[:, None] + squares)
        return np.where(counts[:, None] > 2, variances, bound)

    def compute_reliability(self) -> float:
        """Return the median, over pairs, of the signal's share of the squared distance."""
        products, noise = self.compute_products()
        pairs = np.triu_indices(len(noise), 1)
        signal, noise = (
            _compute_squared_distances(products)[pairs],
            np.add.outer(noise, noise)[pairs],
        )
        return float(np.median(signal / (np.abs(signal) + noise + 1e-300)))


def _compute_squared_distances(products: FloatArray) -> FloatArray:
    return np.asarray(np.add.outer(products.diagonal(), products.diagonal()) - 2 * products)


def _factorize(values: NDArray[np.integer]) -> tuple[IndexArray, IndexArray]:
    """Return the sorted distinct `values` and the index of each value among them."""
    occurs = np.bincount(values) > 0
    return np.flatnonzero(occurs), (np.cumsum(occurs) - 1)[values]


def _count_pairs(
    rows: IndexArray, columns: IndexArray, values: FloatArray | None = None
) -> csr_array:
    shape = (int(rows.max()) + 1, int(columns.max()) + 1)
    return build_sparse_counts(
        np.ones(len(rows)) if values is None else values, rows, columns, shape
    )
