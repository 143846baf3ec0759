"""Conversion of the perspectives' inner products to coordinates."""

from collections.abc import Callable

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from cptm_rs._utils.arrays import FloatArray, IndexArray
from cptm_rs._utils.sparse import build_indicator_matrix, build_sparse_counts, get_row_indices
from cptm_rs.analysis.lookup import require_opinions
from cptm_rs.analysis.profiles import Profiles, StratifiedTokens
from cptm_rs.models import FittedModel

_CENTERING_ITERATIONS = 30
_NULL_DRAWS = 199
_MIN_RELATIVE_SPREAD = 0.25
"""Fraction of the median spread added to each, to bound the weight of a central perspective."""


def compute_robust_axes(
    products: FloatArray, noise: FloatArray, n_dimensions: int
) -> tuple[FloatArray, FloatArray]:
    """Return coordinates on inverse-spread-weighted principal axes, and the weights.

    Each unweighted component would be dominated by one outlying or noisy perspective. The weights
    determine the axes only: the coordinates are not rescaled.
    """
    weights = np.full(len(noise), 1 / len(noise))
    for _ in range(_CENTERING_ITERATIONS):
        center_products = products @ weights
        spread = (
            np.maximum(products.diagonal() - 2 * center_products + weights @ center_products, 0)
            + noise
        )
        weights = 1 / (spread + _MIN_RELATIVE_SPREAD * np.median(spread) + 1e-12)
        weights /= weights.sum()
    return compute_principal_axes(products, weights, n_dimensions), weights


def compute_principal_axes(
    products: FloatArray, weights: FloatArray, n_dimensions: int
) -> FloatArray:
    """Return weighted principal coordinates (n_perspectives, n_dimensions).

    Each axis is oriented so that the coordinate with the largest magnitude is positive.
    """
    centered, sqrt_weights = _center_products(products, weights), np.sqrt(weights)
    values, vectors = np.linalg.eigh(centered * np.outer(sqrt_weights, sqrt_weights))
    coordinates = (vectors * np.sqrt(np.maximum(values, 0)) / sqrt_weights[:, None])[:, ::-1][
        :, :n_dimensions
    ]
    furthest = np.abs(coordinates).round(9).argmax(axis=0)
    return np.asarray(coordinates * np.sign(coordinates[furthest, np.arange(n_dimensions)]))


def compute_axis_p_values(
    profiles: Profiles, coordinates: FloatArray, weights: FloatArray
) -> FloatArray:
    """Test each principal axis against the largest axis of noise beside the preceding ones."""
    products, sqrt_weights = profiles.compute_products()[0], np.sqrt(weights)
    center = products - _center_products(products, weights)
    preceding = [coordinates[:, :index] for index in range(coordinates.shape[1])]
    null_products = profiles.draw_null_products(
        [center + axes @ axes.T for axes in preceding], _NULL_DRAWS, np.random.default_rng(0)
    )
    p_values = []
    for axes, draws, variance in zip(
        preceding, null_products, weights @ coordinates**2, strict=True
    ):
        known = np.column_stack([sqrt_weights, axes * sqrt_weights[:, None]])
        basis = np.linalg.qr(known, mode="complete").Q[:, known.shape[1] :] * sqrt_weights[:, None]
        p_values.append(
            _compute_p_value(np.linalg.eigvalsh(basis.T @ draws @ basis)[:, -1], variance)
        )
    return np.maximum.accumulate(p_values)


def compute_anchor_p_value(profiles: Profiles, left: int, right: int) -> float:
    """Test the squared distance between two perspectives against noise."""
    products = profiles.compute_products()[0]
    contrast = np.zeros(len(products))
    contrast[[left, right]] = -1, 1
    # Under the null hypothesis, both anchors have the profile of their midpoint.
    midpoint = np.abs(contrast) / 2
    explained = np.full(products.shape, midpoint @ products @ midpoint)
    draws = profiles.draw_null_products([explained], _NULL_DRAWS, np.random.default_rng(0))[0]
    return _compute_p_value(draws @ contrast @ contrast, contrast @ products @ contrast)


def _compute_p_value(null_values: FloatArray, value: float) -> float:
    if value <= 1e-12:
        return 1.0
    return float((1 + (null_values >= value * (1 - 1e-9)).sum()) / (1 + len(null_values)))


def _center_products(products: FloatArray, weights: FloatArray) -> FloatArray:
    center_products = products @ weights
    return np.asarray(
        products - np.add.outer(center_products, center_products) + weights @ center_products
    )


def compute_anchored_axis(products: FloatArray, left: int, right: int) -> FloatArray:
    """Project onto the line from `left` (-1) to `right` (1); NaN if the two coincide."""
    projections = products[:, right] - products[:, left]
    length = projections[right] - projections[left]
    return np.asarray(
        (2 * (projections - projections[left]) / (length if length > 0 else np.nan) - 1)[:, None]
    )


def align_coordinates(
    coordinates: FloatArray, target: FloatArray, weights: FloatArray
) -> FloatArray:
    """Translate and rotate `coordinates` to fit `target` (weighted orthogonal Procrustes)."""
    centered, center = coordinates - weights @ coordinates, weights @ target
    left, _, right = np.linalg.svd((centered * weights[:, None]).T @ (target - center))
    return np.asarray(centered @ left @ right + center)


def build_pca_products(
    fitted: FittedModel, tokens: StratifiedTokens, topic: int | None
) -> Callable[[FloatArray | None], FloatArray]:
    """Return a function that computes the inner products for the paper's PCA.

    Each perspective's vector concatenates its unshrunk opinion distributions over topics. Given
    unit weights, the function reweights the last sampler state instead of using the mean counts.
    """
    opinions = require_opinions(fitted)
    n_perspectives, n_topics, n_words = opinions.shape
    topics = fitted.topic_ids if topic is None else np.array([topic])
    topic_filter = pl.col("topic").is_in(topics.tolist())

    def build_count_matrix(table: pl.DataFrame, rows: IndexArray, n_rows: int) -> csr_array:
        cells = table["topic"].to_numpy().astype(np.int64) * n_words + table["word"].to_numpy()
        return build_sparse_counts(
            table["count"].cast(pl.Float64), rows, cells, (n_rows, n_topics * n_words)
        )

    mean_counts, units = opinions.table.filter(topic_filter), tokens.units
    by_perspective = build_count_matrix(
        mean_counts, mean_counts["perspective"].to_numpy(), n_perspectives
    )[tokens.perspectives]
    last_assignments = opinions.assignments.with_columns(row=fitted.opinion_rows).filter(
        topic_filter
    )
    token_units = units.row_units[last_assignments["row"].to_numpy()]
    by_unit = build_count_matrix(
        last_assignments.filter(token_units >= 0), token_units[token_units >= 0], len(units)
    )
    by_topic = build_indicator_matrix(np.arange(n_topics * n_words) // n_words, n_topics).T.tocsr()

    def compute_products(unit_weights: FloatArray | None) -> FloatArray:
        counts = (
            by_perspective
            if unit_weights is None
            else build_indicator_matrix(units.groups, units.n_groups, unit_weights) @ by_unit
        )
        totals = (counts @ by_topic).toarray()
        scale = 1 / (totals + opinions.beta * n_words)
        rows = get_row_indices(counts)
        observed = csr_array(
            (counts.data * scale[rows, counts.indices // n_words], counts.indices, counts.indptr),
            counts.shape,
        )
        floor, mass = opinions.beta * scale[:, topics], (totals * scale)[:, topics]
        return np.asarray(
            (observed @ observed.T).toarray()
            + mass @ floor.T
            + floor @ mass.T
            + n_words * floor @ floor.T
        )

    return compute_products
