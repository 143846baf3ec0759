"""Positions of the perspectives, the words at the poles of each axis, and pairwise distances."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from cptm_rs._utils.arrays import BoolArray
from cptm_rs._utils.logging import logger
from cptm_rs._utils.progress import track_progress
from cptm_rs._utils.validation import validate_choice, validate_integer
from cptm_rs.analysis.axes import MAX_PCA_PERSPECTIVES, PerspectiveScaling
from cptm_rs.analysis.axis_correlates import build_dimension_table, log_dimension_table
from cptm_rs.analysis.grouping import RowGroups, group_rows, validate_perspective_count
from cptm_rs.analysis.lookup import get_comparable_perspectives, require_encoder, require_opinions
from cptm_rs.analysis.profiles import StratifiedTokens
from cptm_rs.analysis.scales import DictionaryScales
from cptm_rs.analysis.word_lists import format_word_table, list_top_words
from cptm_rs.errors import InputError, SettingError
from cptm_rs.models import FittedModel

RESAMPLES = 200
MAX_DISTANCE_PERSPECTIVES = 1_000
_POLE_DAMPING = 5


def is_within_limits(fitted: FittedModel) -> bool:
    """Return whether the default positions and distances accept the model; warn if not."""
    uses_pca = require_opinions(fitted).shrinkage is None
    limit = MAX_PCA_PERSPECTIVES if uses_pca else MAX_DISTANCE_PERSPECTIVES
    if (count := len(fitted.metadata.perspectives)) > limit:
        logger.warning(f"Omitted positions and distances: {count:,} perspectives exceed {limit:,}.")
    return count <= limit


def compute_positions(
    perspective_scaling: PerspectiveScaling,
    n_resamples: int = RESAMPLES,
    seed: int = 0,
    by: str | Sequence[str] | None = None,
) -> pl.DataFrame:
    """Return each group's dictionary scores and coordinates; intervals if `n_resamples` > 0."""
    validate_integer("random_state (--seed)", seed, 0)
    if validate_integer("n_resamples (--resamples)", n_resamples, 0, 100_000) == 1:
        raise SettingError("n_resamples (--resamples) must be 0, for no intervals, or at least 2.")
    fitted, options = perspective_scaling.fitted, perspective_scaling.options
    groups, scales = group_rows(fitted, by), DictionaryScales(fitted, options.control)
    scores = scales.build_columns(groups, n_resamples > 0, options.topic)
    perspective_scaling.log_noise_axes()
    coordinates, margins, sizes = perspective_scaling.estimate_groups(groups, n_resamples, seed)
    columns = {f"dim{dimension}": values for dimension, values in enumerate(coordinates.T, 1)}
    if n_resamples:
        if reason := perspective_scaling.tokens.units.null_reason:
            logger.warning(f"Intervals of positions are null where {reason}.")
        for index in range(coordinates.shape[1]):
            columns[f"dim{index + 1}_low"] = coordinates[:, index] - margins[:, index]
            columns[f"dim{index + 1}_high"] = coordinates[:, index] + margins[:, index]
    if not groups.has_columns:
        log_dimension_table(
            build_dimension_table(perspective_scaling, coordinates, sizes, scores["left_right"])
        )
    table = pl.DataFrame({**columns, "opinion_words": sizes}).fill_nan(None)
    speaker_counts = _count_speakers(fitted, groups)
    return groups.attach_keys(scores.hstack(table).with_columns(speaker_counts))


def describe_dimensions(perspective_scaling: PerspectiveScaling) -> pl.DataFrame:
    """Return each axis's test against noise, and its correlations with known properties."""
    fitted, options = perspective_scaling.fitted, perspective_scaling.options
    groups = group_rows(fitted)
    scores = DictionaryScales(fitted, options.control).build_columns(groups, False, options.topic)
    perspective_scaling.log_noise_axes()
    coordinates, _, sizes = perspective_scaling.estimate_groups(groups)
    table = build_dimension_table(perspective_scaling, coordinates, sizes, scores["left_right"])
    names = [name for name in ("date", "size", "government") if not table[name].count()]
    if names and perspective_scaling.is_signal.any():
        logger.warning(
            f"Null: {', '.join(names)}. A correlation needs three perspectives and values that "
            "differ; dates come from a column `date` or `year`, and office from `government`."
        )
    return table


def _count_speakers(fitted: FittedModel, groups: RowGroups) -> pl.Series:
    """Return the number of speakers of each group; null where none is named."""
    counts = np.zeros(len(groups), np.int64)
    if (speakers := fitted.metadata.row_speakers) is not None:
        pairs = (
            pl.DataFrame({"group": groups.row_groups, "speaker": speakers}).drop_nulls().unique()
        )
        counts = np.bincount(pairs["group"].to_numpy() + 1, minlength=len(groups) + 1)[1:]
    return pl.Series("speakers", counts).replace(0, None)


def compute_poles(perspective_scaling: PerspectiveScaling, n: int, long: bool) -> pl.DataFrame:
    """Return the top `n` words at each end of each axis, by z-score of their linear trend."""
    tokens, is_signal = perspective_scaling.tokens, perspective_scaling.is_signal
    perspective_scaling.log_noise_axes()
    residuals, expected = tokens.sum_by_perspective()
    # Weighting by rate instead of count keeps large perspectives from dominating the ranking.
    token_weights = perspective_scaling.weights / (
        expected.sum(axis=1) + np.median(expected.sum(axis=1))
    )
    shares = expected.sum(axis=0) / expected.sum()
    speaker_variances, rows = tokens.compute_variances(), []
    for coordinates in np.nan_to_num(perspective_scaling.coordinates.T):
        contrast = token_weights * (
            coordinates - np.average(coordinates, weights=token_weights * expected.sum(axis=1))
        )
        variance = contrast**2 @ expected * tokens.dispersion + _POLE_DAMPING * np.mean(contrast**2)
        # A word specific to one speaker has a large residual but does not characterize an axis.
        variance += contrast**2 @ speaker_variances
        scores = contrast @ residuals / np.sqrt(np.maximum(variance, 1e-300))
        rows += [(-scores, shares), (scores, shares)]
    labels = pl.DataFrame(
        {"dimension": np.arange(len(rows)) // 2 + 1, "pole": ["low", "high"] * (len(rows) // 2)}
    )
    words = list_top_words(
        rows, require_encoder(perspective_scaling.fitted).opinion_vocabulary.gather(tokens.words), n
    )
    return format_word_table(labels.hstack(words).filter(np.repeat(is_signal, 2)), long)


def compute_distances(
    fitted: FittedModel,
    topic: int | str | None,
    control: str | None,
    row_mask: BoolArray | None = None,
) -> pl.DataFrame:
    """Return pairwise distances over all topics (None), one topic, or per topic ("each")."""
    validate_perspective_count(fitted, MAX_DISTANCE_PERSPECTIVES)
    if not isinstance(topic, str):
        return build_distance_table(
            fitted, StratifiedTokens.build(fitted, topic, control, row_mask=row_mask)
        )
    validate_choice("topic", topic, ["each"])
    row_perspectives, tokens = get_comparable_perspectives(fitted), fitted.pooled_assignments.tokens
    if row_mask is not None:
        tokens = tokens.filter(row_mask[tokens["row"].to_numpy()])
    perspective_counts = (
        tokens.with_columns(perspective=row_perspectives[tokens["row"].to_numpy()])
        .group_by("topic")
        .agg(pl.col("perspective").n_unique())
    )
    topics = perspective_counts.filter(pl.col("perspective") > 1)["topic"].sort().to_list()
    topics = [index for index in topics if fitted.is_listed[index]]
    tables = []
    with track_progress("Comparing", len(topics)) as report_progress:
        for step, topic_index in enumerate(topics):
            table = build_distance_table(
                fitted,
                StratifiedTokens.build(fitted, topic_index, control, row_mask=row_mask),
                warn=step == 0,
            )
            tables.append(table.insert_column(0, pl.lit(topic_index, pl.Int64).alias("topic")))
            report_progress(step)
    if not tables:
        raise InputError("There is nothing to compare: no two perspectives share a topic.")
    return pl.concat(tables)


def compute_scaling_distances(perspective_scaling: PerspectiveScaling) -> pl.DataFrame:
    """Return the distances under the options of a scaling, reusing its tokens where possible."""
    fitted, options = perspective_scaling.fitted, perspective_scaling.options
    if perspective_scaling.has_all_perspectives:
        return build_distance_table(fitted, perspective_scaling.tokens)
    return compute_distances(fitted, options.topic, options.control)


def build_distance_table(
    fitted: FittedModel, tokens: StratifiedTokens, warn: bool = True
) -> pl.DataFrame:
    """Return the distance and its bounds for each ordered pair of perspectives."""
    names = pl.Series(fitted.metadata.perspectives).gather(tokens.perspectives)
    first, second = np.nonzero(~np.eye(len(names), dtype=bool))
    distance, low, high = (matrix[first, second] for matrix in tokens.profiles.estimate_distances())
    # Dependence between units inflates a distance, so only its upper bound is valid.
    units = tokens.units
    is_testable = units.is_independent & (units.counts > 1)
    if warn and units.null_reason:
        logger.warning(f"distance_low is 0 where {units.null_reason}.")
    return pl.DataFrame(
        {
            "perspective": names.gather(first),
            "other": names.gather(second),
            "distance": distance,
            "distance_low": low * (is_testable[first] & is_testable[second]),
            "distance_high": high,
        }
    )
