"""Tests of whether a group gives a topic more attention than the other groups do."""

import numpy as np
import polars as pl

from cptm_rs._utils.arrays import FloatArray, IndexArray
from cptm_rs._utils.sparse import build_indicator_matrix, build_sparse_counts
from cptm_rs.analysis.comparison import MIN_SPEAKERS
from cptm_rs.analysis.controls import Control
from cptm_rs.analysis.permutations import assign_strata, permute_labels
from cptm_rs.analysis.units import SamplingUnits
from cptm_rs.models import FittedModel

PERMUTATION_COUNT = 499
_MAX_UNITS = 3_000
"""Above this many units, the test uses a random sample of them."""
_PERMUTATION_BATCH_COUNT = 50


def compare_attention(
    fitted: FittedModel,
    row_groups: IndexArray,
    group_count: int,
    topics: IndexArray,
    control: Control,
) -> pl.DataFrame:
    """Return a row for each group and topic, with `share`, `other_share`, `ratio` and `p_value`.

    `row_groups` gives each row's group, or -1. `ratio` compares the group with the others within
    the levels of `control`. `p_value` is one-sided, adjusted for the whole table, and null for a
    group without `MIN_SPEAKERS` independent units.
    """
    row_groups = np.where(fitted.row_lengths > 0, row_groups, -1)
    units = SamplingUnits.from_groups(fitted, row_groups, group_count, exchangeable=True)
    by_unit = build_indicator_matrix(units.row_units, len(units))
    by_group = build_indicator_matrix(units.groups, group_count)
    row_levels, counts = (
        np.where(row_groups >= 0, control.row_levels, -1),
        fitted.row_topics[:, topics],
    )
    by_level = build_indicator_matrix(row_levels, control.level_count)
    level_rates = (by_level @ counts).toarray() / (by_level @ fitted.row_lengths).clip(1)[:, None]
    observed, level_sizes = by_unit @ counts, by_unit @ by_level.multiply(fitted.row_lengths).T

    p_values = np.full((group_count, len(topics)), np.nan)
    rng, sample = np.random.default_rng(0), np.flatnonzero(units.is_independent[units.groups])
    if len(sample) > _MAX_UNITS:
        sample = rng.choice(sample, _MAX_UNITS, replace=False)
    if len(np.unique(units.groups[sample])) > 1 and len(topics):
        sizes = level_sizes[sample]
        ratios = (observed[sample].toarray() + 1) / (sizes @ level_rates + 1)
        strata = assign_strata(sizes.sum(axis=1), sizes.argmax(axis=1), group_count, rng)
        p_values = _compute_p_values(ratios, units.groups[sample], group_count, strata, rng)

    totals, group_sizes = (by_group @ observed).toarray(), by_group @ level_sizes
    share, other_share = _divide_by_group(totals, group_sizes.sum(axis=1)[:, None])
    ratio, other_ratio = _divide_by_group(totals, group_sizes @ level_rates)
    return pl.DataFrame(
        {
            "group": np.repeat(np.arange(group_count), len(topics)),
            "topic": np.tile(topics, group_count),
            "share": share.ravel(),
            "other_share": other_share.ravel(),
            "ratio": (ratio / other_ratio.clip(1e-9)).ravel(),
            "p_value": p_values.ravel(),
        }
    ).fill_nan(None)


def _divide_by_group(counts: FloatArray, sizes: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return `counts / sizes` for each group, and for the sum of the other groups."""
    other_counts, other_sizes = counts.sum(axis=0) - counts, sizes.sum(axis=0) - sizes
    return counts / sizes.clip(1e-9), other_counts / other_sizes.clip(1e-9)


def _compute_p_values(
    values: FloatArray,
    groups: IndexArray,
    group_count: int,
    strata: IndexArray,
    rng: np.random.Generator,
) -> FloatArray:
    """Return (groups, topics) p-values of a stratified normal-scores test of `values`.

    Ranks keep one spokesperson from deciding a group's result. Each statistic is compared with the
    largest of each permutation (Westfall and Young), which controls the family-wise error rate.
    """
    from scipy.special import ndtri

    scores = ndtri(
        pl.DataFrame(values, orient="row").select(pl.all().rank()).to_numpy() / (len(values) + 1)
    )
    sizes = np.bincount(strata)
    by_stratum = build_indicator_matrix(strata, len(sizes))
    scores -= (by_stratum @ scores / sizes[:, None])[strata]
    members = (build_indicator_matrix(groups, group_count) @ by_stratum.T).toarray()
    variances = (
        members * (sizes - members) / (sizes * (sizes - 1)).clip(1) @ (by_stratum @ scores**2)
    )
    is_tested = (members.sum(axis=1) >= MIN_SPEAKERS)[:, None] & (variances > 1e-9)
    scales = is_tested / np.sqrt(variances.clip(1e-9))

    def compute_statistics(labels: IndexArray) -> FloatArray:
        """Return z-scores (labellings, groups, topics) for `labels` (labellings, units)."""
        rows = labels + group_count * np.arange(len(labels))[:, None]
        columns = np.tile(np.arange(len(groups)), len(labels))
        shape = len(labels) * group_count, len(groups)
        sums = build_sparse_counts(np.ones(labels.size), rows.ravel(), columns, shape) @ scores
        return np.asarray(sums.reshape(len(labels), group_count, -1) * scales)

    permutations = permute_labels(groups, strata, PERMUTATION_COUNT, rng)
    batches = np.array_split(permutations, _PERMUTATION_BATCH_COUNT)
    maxima = np.sort(
        np.concatenate([compute_statistics(batch).max(axis=(1, 2)) for batch in batches])
    )
    exceedances = len(maxima) - np.searchsorted(maxima, compute_statistics(groups[None])[0] - 1e-9)
    return np.asarray(np.where(is_tested, (exceedances + 1) / (len(maxima) + 1), np.nan))
