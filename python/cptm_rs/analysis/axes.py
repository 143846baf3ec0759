"""The unsupervised axes on which the perspectives' opinion words differ."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from cptm_rs._utils.arrays import BoolArray, FloatArray, IndexArray
from cptm_rs._utils.logging import logger
from cptm_rs._utils.progress import track_progress
from cptm_rs._utils.validation import validate_choice, validate_integer
from cptm_rs.analysis import scaling
from cptm_rs.analysis.grouping import MAX_PERSPECTIVES, RowGroups, validate_perspective_count
from cptm_rs.analysis.intervals import estimate_means
from cptm_rs.analysis.lookup import find_perspective_index, require_opinions
from cptm_rs.analysis.profiles import StratifiedTokens
from cptm_rs.analysis.units import SamplingUnits, with_speakers
from cptm_rs.errors import InputError, SettingError
from cptm_rs.models import FittedModel

_METHODS = ("scaling", "pca")
_MAX_LANDMARKS = 64
"""The largest perspectives define the axes. The others are projected, at a linear cost."""
MAX_PCA_PERSPECTIVES = 500
_NOISE_LEVEL = 0.05
_MIN_GROUP_TOKENS = 50
"""The opinion tokens that a part of a perspective needs for a coordinate."""
_MAX_RELATIVE_MARGIN = 3
"""An interval that extends over more times the range of its axis is null."""


@dataclass(frozen=True)
class AxisOptions:
    """Options that define the axes of a `PerspectiveScaling`."""

    n_dimensions: int = 3
    """Capped at the number of perspectives minus one."""
    method: str | None = None
    """Either "scaling" (unbiased by size) or "pca" (the paper's; default without shrinkage)."""
    anchors: Sequence[str] | None = None
    """Two perspectives that define a single axis, at -1 and 1."""
    topic: int | None = None
    control: str | None = None
    """A column, or "year": words are compared only within each of its values."""
    speaker: str | None = None
    """The column of independent units, overriding the corpus's speaker column."""


class PerspectiveScaling:
    """Coordinates (n_landmarks, n_dimensions) of the perspectives in `tokens`."""

    def __init__(self, fitted: FittedModel, axes: AxisOptions) -> None:
        fitted = with_speakers(fitted, axes.speaker)
        self.fitted, self.options, opinions = fitted, axes, require_opinions(fitted)
        defaults_to_pca = opinions.shrinkage is None and axes.control is None
        self._method = validate_choice(
            "method (--method)", axes.method or ("pca" if defaults_to_pca else "scaling"), _METHODS
        )
        if self._method == "pca" and axes.control is not None:
            raise SettingError("control (--control) requires the method 'scaling', not 'pca'.")
        is_pca, anchors = self._method == "pca", _resolve_anchors(fitted, axes.anchors)
        validate_perspective_count(fitted, MAX_PCA_PERSPECTIVES if is_pca else MAX_PERSPECTIVES)
        is_merged = None if is_pca else _select_merged_perspectives(fitted, anchors)
        self.has_all_perspectives = is_merged is None
        self.tokens = tokens = StratifiedTokens.build(fitted, axes.topic, axes.control, is_merged)
        n_dimensions = validate_integer("n_dimensions (--dimensions)", axes.n_dimensions, 1)
        self._n_dimensions = min(n_dimensions, len(tokens.perspectives) - 1)
        if missing := [index for index in anchors if index not in tokens.perspectives]:
            raise InputError(
                f"The anchor {fitted.metadata.perspectives[missing[0]]!r} has no opinion words "
                "in the selected topics."
            )
        self._anchor_indices = np.searchsorted(tokens.perspectives, anchors).tolist() or None
        self._compute_products: Callable[[FloatArray | None], tuple[FloatArray, FloatArray | None]]
        if is_pca:
            compute_pca_products = scaling.build_pca_products(fitted, tokens, axes.topic)
            self._compute_products = lambda weights: (compute_pca_products(weights), None)
            self._n_rows = len(tokens.units)
        else:
            profiles = tokens.profiles
            self._compute_products, self._n_rows = profiles.compute_products, len(profiles.groups)
        self.coordinates, self.weights = self._compute_coordinates(None)
        self.p_values = self._test_axes()
        self.is_signal = ~(self.p_values > _NOISE_LEVEL) & ~np.isnan(self.coordinates).any(axis=0)

    def _test_axes(self) -> FloatArray:
        """Return each axis's p-value against noise; NaN for the paper's PCA, which has no test."""
        if self._method == "pca":
            return np.full(self.coordinates.shape[1], np.nan)
        profiles = self.tokens.profiles
        if self._anchor_indices is not None:
            return np.array([scaling.compute_anchor_p_value(profiles, *self._anchor_indices)])
        return scaling.compute_axis_p_values(profiles, self.coordinates, self.weights)

    def log_noise_axes(self) -> None:
        """Warn about the axes that are null."""
        if self.is_signal.all():
            return
        names = ", ".join(f"dim{index + 1}" for index in np.flatnonzero(~self.is_signal))
        subject = "the two anchors" if self._anchor_indices else "the perspectives"
        logger.warning(f"Null: {names}, on which {subject} differ by no more than noise.")

    def estimate_groups(
        self, groups: RowGroups, n_resamples: int = 0, seed: int = 0
    ) -> tuple[FloatArray, FloatArray, IndexArray]:
        """Return the coordinates and half-widths, (groups, n_dimensions), and the token counts.

        Landmarks get `n_resamples` bootstrap resamples. Other groups are projected on fixed axes.
        """
        tokens, is_signal = self.tokens, self.is_signal
        sizes = np.bincount(groups.row_groups[tokens.token_rows] + 1, minlength=len(groups) + 1)[1:]
        coordinates, margins = np.full((2, len(groups), len(is_signal)), np.nan)
        if groups.has_columns and self._method == "pca":
            logger.warning(
                "With by (--by), the dimensions are null unless the method is 'scaling'."
            )
            return coordinates, margins, sizes
        if not is_signal.any():
            return coordinates, margins, sizes
        if groups.has_columns or not self.has_all_perspectives:
            coordinates, margins = self._project_groups(groups)
        if groups.has_columns:
            if small_count := int((is_small := sizes < _MIN_GROUP_TOKENS).sum()):
                logger.warning(
                    f"The dimensions are null for {small_count:,} of {len(groups):,} rows with "
                    f"fewer than {_MIN_GROUP_TOKENS} opinion words."
                )
            coordinates[is_small] = np.nan
        else:
            is_landmark = tokens.perspectives < len(groups)
            landmarks = tokens.perspectives[is_landmark]
            coordinates[landmarks] = self.coordinates[is_landmark]
            if n_resamples:
                margins[landmarks] = self._compute_margins(n_resamples, seed)[is_landmark]
        coordinates[:, ~is_signal] = np.nan
        is_unbounded = margins > _MAX_RELATIVE_MARGIN * np.ptp(self.coordinates, axis=0)
        if n_resamples and (count := int((is_unbounded & ~np.isnan(coordinates)).sum())):
            logger.warning(
                f"{count:,} intervals of dimensions are null: with so few speakers or documents, "
                f"they would extend over {_MAX_RELATIVE_MARGIN} times the range of the axis."
            )
        return coordinates, np.where(is_unbounded, np.nan, margins), sizes

    def _project_groups(self, groups: RowGroups) -> tuple[FloatArray, FloatArray]:
        """Return each group's mean token score on each axis, and the half-width of its interval."""
        rows, row_count = self.tokens.token_rows, len(groups.row_groups)
        row_sizes = np.bincount(rows, minlength=row_count).astype(float)
        row_groups = np.where(row_sizes > 0, groups.row_groups, -1)
        units = SamplingUnits.from_groups(self.fitted, row_groups, len(groups))
        coordinates, margins = np.full((2, len(groups), len(self.is_signal)), np.nan)
        for index in np.flatnonzero(self.is_signal):
            axis = self.coordinates[:, index]
            if self._anchor_indices is None:
                coefficients = self.weights * axis / (self.weights @ axis**2)
            else:
                contrast = np.zeros(len(axis))
                contrast[self._anchor_indices] = -1, 1
                coefficients = (
                    2 * contrast / (contrast @ self._compute_products(None)[0] @ contrast)
                )
            row_sums = np.bincount(rows, self.tokens.project_tokens(coefficients, axis), row_count)
            coordinates[:, index], margins[:, index] = estimate_means(units, row_sums, row_sizes)
        return coordinates, margins

    def _compute_coordinates(self, row_weights: FloatArray | None) -> tuple[FloatArray, FloatArray]:
        """Return coordinates and perspective weights, for the data or for a weighted resample."""
        products, noise = self._compute_products(row_weights)
        uniform_weights = np.full(len(products), 1 / len(products))
        if self._anchor_indices is not None:
            return scaling.compute_anchored_axis(products, *self._anchor_indices), uniform_weights
        if noise is None:
            return scaling.compute_principal_axes(
                products, uniform_weights, self._n_dimensions
            ), uniform_weights
        return scaling.compute_robust_axes(products, noise, self._n_dimensions)

    def _compute_margins(self, n_resamples: int, seed: int) -> FloatArray:
        """Return the half-widths of the confidence intervals, in the shape of `coordinates`.

        The Bayesian bootstrap keeps every unit in every resample, so it works with two speakers.
        """
        rng, resamples = np.random.default_rng(seed), []
        with track_progress("Resampling", n_resamples) as report_progress:
            for step in range(n_resamples):
                coordinates = self._compute_coordinates(rng.exponential(size=self._n_rows))[0]
                if self._anchor_indices is None:
                    coordinates = scaling.align_coordinates(
                        coordinates, self.coordinates, self.weights
                    )
                resamples.append(coordinates)
                report_progress(step)
        units = self.tokens.units
        # With n units, this bootstrap's variance is (n - 1) / (n + 1) of the unbiased one.
        factors = units.compute_t_quantiles() * np.sqrt(
            (units.counts + 1) / np.maximum(units.counts - 1, 1)
        )
        return np.asarray(
            np.ma.masked_invalid(resamples).std(axis=0, ddof=1).filled(np.nan) * factors[:, None]
        )


def _resolve_anchors(fitted: FittedModel, names: Sequence[str] | None) -> list[int]:
    """Return the perspective indices of the two anchors; empty if there are none."""
    if names is None:
        return []
    indices = (
        [] if isinstance(names, str) else [find_perspective_index(fitted, name) for name in names]
    )
    if len(indices) != 2 or indices[0] == indices[1]:
        raise SettingError(
            f"anchors (--anchors) must be two different perspectives, not {names!r}."
        )
    return indices


def _select_merged_perspectives(fitted: FittedModel, anchors: list[int]) -> BoolArray | None:
    """Return which perspectives are too small to be landmarks; None if all are landmarks."""
    metadata = fitted.metadata
    if len(metadata.perspectives) <= _MAX_LANDMARKS:
        return None
    row_perspectives = metadata.document_perspectives[metadata.row_documents]
    sizes = np.bincount(row_perspectives + 1, metadata.lengths)[1:]
    sizes[anchors] = np.inf
    is_merged = np.ones(len(sizes), bool)
    is_merged[np.argsort(-sizes, kind="stable")[: _MAX_LANDMARKS - 1]] = False
    return is_merged
