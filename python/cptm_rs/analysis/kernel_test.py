"""A permutation test of whether units of one group use more similar terms than other units."""

import numpy as np

from cptm_rs._native import UnitTerms
from cptm_rs._utils.arrays import FloatArray, IndexArray
from cptm_rs._utils.sparse import to_uint32
from cptm_rs.analysis.permutations import assign_strata, compute_min_p_value, permute_labels

MIN_UNITS = 3

_MAX_UNITS = 1000
"""The kernel is quadratic in the units, so only this many of the largest are tested."""
_HALF_WEIGHT_SIZE = 10
"""A unit of this size has half the weight of a very large one."""
_MAX_GATHERED_SHARE = 1 / 8
"""For a group with more than this share of the units, a matrix product is faster than indexing."""
_BATCH_PERMUTATIONS = 200
_TOLERANCE = 1e-5


class KernelTest:
    """The statistic sums the similarity of all pairs in a group, divided by the group's size."""

    def __init__(self, table: UnitTerms, level_sizes: FloatArray, rng: np.random.Generator) -> None:
        """`table` has at least `MIN_UNITS` units, and `level_sizes` is (units, levels)."""
        sizes = level_sizes.sum(axis=1)
        units = np.sort(np.lexsort((rng.random(len(sizes)), -sizes))[:_MAX_UNITS])
        groups = np.unique(table.groups[units], return_inverse=True)[1]
        self._members = [np.flatnonzero(groups == group) for group in range(groups.max() + 1)]
        self._strata = assign_strata(
            sizes[units], level_sizes[units].argmax(axis=1), len(self._members), rng
        )
        self._kernel = compute_kernel(table, units, level_sizes[units]).astype(np.float32)
        self._rng = rng
        self.min_p_value = compute_min_p_value(groups, self._strata)

    def count_exceedances(self, permutation_count: int) -> int:
        """Return how many of `permutation_count` new permutations reach the observed statistic."""
        identity, count = np.arange(len(self._kernel)), 0
        for start in range(0, permutation_count, _BATCH_PERMUTATIONS):
            batch_size = min(_BATCH_PERMUTATIONS, permutation_count - start)
            orders = permute_labels(identity, self._strata, batch_size, self._rng)
            statistics = self._compute_statistics(np.vstack([identity, orders]))
            tolerance = _TOLERANCE * np.abs(statistics).max()
            count += int((statistics[1:] >= statistics[0] - tolerance).sum())
        return count

    def _compute_statistics(self, orders: IndexArray) -> FloatArray:
        """Return the statistic for each row of `orders`, a permutation of the units."""
        kernel, statistics = self._kernel, np.zeros(len(orders))
        # With the permutations along the rows, each step below reads contiguous memory.
        slots = np.ascontiguousarray(orders.T)
        for members in self._members:
            units = slots[members]
            if len(members) <= _MAX_GATHERED_SHARE * len(kernel):
                first, second = np.triu_indices(len(members), 1)
                sums = 2 * kernel.take((units * len(kernel))[first] + units[second]).sum(axis=0)
            else:
                indicators = np.zeros(orders.shape, np.float32)
                np.put_along_axis(indicators, units.T, 1, axis=1)
                sums = np.vecdot(indicators @ kernel, indicators)
            statistics += sums / len(members)
        return statistics


def compute_kernel(table: UnitTerms, units: IndexArray, level_sizes: FloatArray) -> FloatArray:
    """Return the U-centered cosines of the Pearson residuals of `units`, with a zero diagonal."""
    # The residuals would be dense, so their products are expanded into sparse terms.
    count, width = len(units), sum(level_sizes.shape)
    triangle = table.compute_products(to_uint32(units)).reshape(width, width).astype(float)
    products = triangle + triangle.T
    np.fill_diagonal(products, triangle.diagonal())
    kernel = products[:count, :count].copy()
    overlaps = (
        products[:count, count:] - level_sizes @ products[count:, count:] / 2
    ) @ level_sizes.T
    # Rounding leaves a tiny norm where a unit equals its expectation.
    noise_floor = _TOLERANCE * kernel.diagonal()
    kernel -= overlaps + overlaps.T
    norms = np.sqrt(np.where(kernel.diagonal() > noise_floor, kernel.diagonal(), np.inf))
    sizes = level_sizes.sum(axis=1)
    scales = sizes / (sizes + _HALF_WEIGHT_SIZE) / norms
    kernel *= np.outer(scales, scales)
    np.fill_diagonal(kernel, 0)
    sums = kernel.sum(axis=1)
    kernel += sums.sum() / ((count - 1) * (count - 2)) - np.add.outer(sums, sums) / (count - 2)
    np.fill_diagonal(kernel, 0)
    return np.asarray(kernel)
