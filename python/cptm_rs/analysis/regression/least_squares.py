"""Weighted least squares for many outcomes, with cluster-robust variances."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from cptm_rs._utils.arrays import BoolArray, FloatArray, IndexArray
from cptm_rs._utils.batching import compute_offsets

_RANK_TOLERANCE = 1e-9
_ESTIMABILITY_TOLERANCE = 1e-6
_LEVERAGE_TOLERANCE = 1e-7
_MAX_UNREPLICATED_SHARE = 0.05
"""The share of a contrast's variance that may come from parameters that one cluster determines."""
_MAX_PAIRED_CLUSTERS = 100
"""Covariances enter the degrees of freedom for the largest clusters; the rest are negligible."""


@dataclass(frozen=True, eq=False)
class ContrastEstimates:
    """Estimates and their variances, each (contrasts, outcomes)."""

    estimates: FloatArray
    variances: FloatArray
    pooled_variances: FloatArray
    """The variance between clusters, if all clusters of one size varied alike."""


class ClusteredRegression:
    """The factorization of a design whose rows are cells: observations of one cluster and one x.

    Summing the observations of a cell changes neither the coefficients nor their variances. The
    variance is the bias-reduced estimator CR2 (Bell and McCaffrey 2002).
    """

    def __init__(self, design: FloatArray, weights: FloatArray, clusters: IndexArray) -> None:
        """`weights` are the cells' total weights, and `clusters` their sorted, dense indices."""
        self._root_weights = np.sqrt(weights)[:, None]
        scaled = design * self._root_weights
        self._norms = np.linalg.norm(scaled, axis=0)
        self._norms[self._norms == 0] = 1
        scaled /= self._norms
        triangle = np.linalg.qr(scaled, mode="r")
        self.is_independent = _find_independent_columns(triangle)
        """Whether each column is linearly independent of the columns before it."""
        rotation, reduced = np.linalg.qr(triangle[:, self.is_independent])
        self._inverse = np.linalg.inv(reduced)
        self._coordinates = rotation.T @ triangle
        self._basis = scaled[:, self.is_independent] @ self._inverse
        self._offsets = compute_offsets(np.bincount(clusters))
        self._adjusted_basis, self._unreplicated = _adjust_for_leverage(self._basis, self._offsets)

    def find_estimable(self, contrasts: FloatArray, columns: BoolArray) -> BoolArray:
        """Return whether each contrast is identified in the model that has only `columns`."""
        scaled = (contrasts / self._norms)[:, columns]
        errors = self._compute_loadings(contrasts) @ self._coordinates[:, columns] - scaled
        tolerances = _ESTIMABILITY_TOLERANCE * np.abs(scaled).max(axis=1)
        return np.asarray(np.abs(errors).max(axis=1) < tolerances)

    def compute_degrees_of_freedom(self, contrasts: FloatArray) -> FloatArray:
        """Return Satterthwaite's degrees of freedom; NaN if a contrast rests on one cluster."""
        degrees = np.full(len(contrasts), np.nan)
        for index, loading in enumerate(self._compute_loadings(contrasts)):
            total = loading @ loading
            if np.square(self._unreplicated @ loading).sum() >= _MAX_UNREPLICATED_SHARE * total:
                continue
            variances = np.add.reduceat(np.square(self._basis @ loading), self._offsets[:-1])
            largest = np.argsort(-variances)[:_MAX_PAIRED_CLUSTERS]
            projections = self._build_score_matrix(loading)[largest] @ self._basis
            covariances = np.triu(projections @ projections.T, 1)
            degrees[index] = total**2 / (variances @ variances + 2 * np.square(covariances).sum())
        return np.maximum(degrees, 1)

    def estimate(
        self, contrasts: FloatArray, sums: FloatArray, error_variances: FloatArray
    ) -> ContrastEstimates:
        """Estimate `contrasts` from each cell's weighted `sums` of outcomes, (cells, outcomes).

        `error_variances` are the variances of the measurement errors of `sums`.
        """
        residuals = sums / self._root_weights
        coefficients = self._basis.T @ residuals
        residuals -= self._basis @ coefficients
        loadings = self._compute_loadings(contrasts)
        variances = np.empty((len(contrasts), sums.shape[1]))
        for index, loading in enumerate(loadings):
            scores = self._build_score_matrix(loading) @ residuals
            influences = self._basis @ loading / self._root_weights[:, 0]
            variances[index] = (
                np.einsum("ij,ij->j", scores, scores) + influences**2 @ error_variances
            )
        pooled_variances = self._estimate_pooled_variances(loadings, residuals)
        return ContrastEstimates(loadings @ coefficients, variances, pooled_variances)

    def _estimate_pooled_variances(self, loadings: FloatArray, residuals: FloatArray) -> FloatArray:
        """Fit the variance `a + b / weight` to the clusters' mean residuals, and apply it."""
        root_weights = self._root_weights[:, 0]
        by_cluster = csr_array((root_weights, np.arange(len(root_weights)), self._offsets))
        weights = by_cluster @ root_weights
        sizes = weights / weights.mean()
        # The scale keeps the smallest clusters, whose squares vary most, from deciding the fit.
        scale = (sizes / (1 + sizes))[:, None]
        squares = np.square(by_cluster @ residuals / weights[:, None]) * scale
        design = np.column_stack([np.ones(len(sizes)), 1 / sizes])
        components = np.maximum(np.linalg.lstsq(design * scale, squares)[0], 0)
        components *= squares.sum(axis=0) / ((design * scale).sum(axis=0) @ components + 1e-300)
        # A contrast weights the clusters' means by `cluster_basis @ loading`.
        cluster_basis = by_cluster @ self._basis
        grams = np.stack([cluster_basis.T * column @ cluster_basis for column in design.T])
        return np.asarray((loadings @ grams * loadings).sum(axis=2).T @ components)

    def _compute_loadings(self, contrasts: FloatArray) -> FloatArray:
        """Return `contrasts` in the coordinates of the orthonormal basis."""
        columns = self.is_independent
        return np.asarray(contrasts[:, columns] / self._norms[columns] @ self._inverse)

    def _build_score_matrix(self, loading: FloatArray) -> csr_array:
        """Return the (clusters, cells) matrix from residuals to each cluster's score."""
        weights = self._adjusted_basis @ loading
        return csr_array((weights, np.arange(len(weights)), self._offsets))


def _find_independent_columns(matrix: FloatArray) -> BoolArray:
    """Orthogonalize the columns in order, since pivoting would drop arbitrary ones."""
    basis, is_independent = np.zeros(matrix.shape[::-1]), np.zeros(matrix.shape[1], bool)
    for index, column in enumerate(matrix.T):
        for _ in range(2):  # The second pass removes the rounding error of the first.
            column = column - basis[:index] @ column @ basis[:index]
        if (norm := np.linalg.norm(column)) > _RANK_TOLERANCE:
            basis[index], is_independent[index] = column / norm, True
    return is_independent


def _adjust_for_leverage(basis: FloatArray, offsets: IndexArray) -> tuple[FloatArray, FloatArray]:
    """Multiply each cluster's rows by (I - H) ** -0.5, where H is its block of the hat matrix.

    Also returns the directions with leverage 1, which leave no residual to estimate a variance.
    """
    adjusted, unreplicated, sizes = np.empty_like(basis), [], np.diff(offsets)
    for size in np.unique(sizes):
        cells = offsets[:-1][sizes == size, None] + np.arange(size)
        blocks = basis[cells]
        # The smaller of the two Gram matrices has the same non-zero eigenvalues.
        is_tall = size > basis.shape[1]
        wide = blocks.mT if is_tall else blocks
        leverages, vectors = np.linalg.eigh(wide @ wide.mT)
        is_full = leverages > 1 - _LEVERAGE_TOLERANCE
        factors = ~is_full / np.sqrt((1 - leverages).clip(_LEVERAGE_TOLERANCE))
        components = vectors.mT @ wide
        result = vectors @ (components * factors[..., None])
        adjusted[cells] = result.mT if is_tall else result
        unreplicated.append((vectors.mT if is_tall else components)[is_full])
    return adjusted, np.vstack(unreplicated)
