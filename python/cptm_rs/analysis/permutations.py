"""Stratified permutation of group labels, and false discovery control."""

import numpy as np

from cptm_rs._utils.arrays import FloatArray, IndexArray

FALSE_DISCOVERY_RATE = 0.05

_MIN_STRATUM_SIZE = 10


def assign_strata(
    sizes: FloatArray, levels: IndexArray, group_count: int, rng: np.random.Generator
) -> IndexArray:
    """Return each unit's stratum: its level of the control, subdivided by size.

    The noise in a unit's profile depends on its size, so only units of similar size are
    exchangeable. A subdivision has at least `_MIN_STRATUM_SIZE` and `group_count` units.
    """
    # Ties are broken at random, because units are sorted by group.
    order = np.lexsort((rng.random(len(sizes)), sizes, levels))
    _, starts, level_indices, counts = np.unique(
        levels[order], return_index=True, return_inverse=True, return_counts=True
    )
    starts, counts = starts[level_indices], counts[level_indices]
    subdivision_counts = np.maximum(counts // max(group_count, _MIN_STRATUM_SIZE), 1)
    strata = np.empty(len(sizes), np.intp)
    strata[order] = starts + (np.arange(len(sizes)) - starts) * subdivision_counts // counts
    return np.unique(strata, return_inverse=True)[1]


def permute_labels(
    labels: IndexArray, strata: IndexArray, count: int, rng: np.random.Generator
) -> IndexArray:
    """Return `count` permutations of `labels` within `strata`, of shape (count, n_units)."""
    permuted = np.tile(labels, (count, 1))
    order = np.argsort(strata, kind="stable")
    for members in np.split(order, np.flatnonzero(np.diff(strata[order])) + 1):
        permuted[:, members] = rng.permuted(permuted[:, members], axis=1)
    return permuted


def compute_min_p_value(labels: IndexArray, strata: IndexArray) -> float:
    """Return the lowest p-value that a test of `labels` within `strata` can give.

    It is the share of the labellings that give the observed partition. Groups with the same count
    in every stratum can swap their labels without changing the partition.
    """
    log_factorials = np.log(np.arange(len(labels) + 1).clip(1)).cumsum()
    counts = np.zeros((labels.max() + 1, strata.max() + 1), np.intp)
    np.add.at(counts, (labels, strata), 1)
    counts = counts[counts.any(axis=1)]
    log_labellings = log_factorials[counts.sum(axis=0)].sum() - log_factorials[counts].sum()
    log_swaps = log_factorials[np.unique(counts, axis=0, return_counts=True)[1]].sum()
    return float(np.exp(log_swaps - log_labellings))


def compute_q_values(p_values: FloatArray) -> FloatArray:
    """Return Benjamini-Hochberg adjusted p-values. NaN does not count as a test, and stays NaN.

    SciPy has an equivalent, but importing `scipy.stats` takes about a second.
    """
    order = np.argsort(p_values)[: np.isfinite(p_values).sum()][::-1]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum.accumulate(
        p_values[order] * len(order) / np.arange(len(order), 0, -1)
    )
    return adjusted
