"""Cluster-robust intervals, against Student's t and in simulation."""

import numpy as np
import pytest
from scipy import stats

from cptm_rs.analysis.intervals import estimate_means
from cptm_rs.analysis.units import SamplingUnits


def build_units(groups):
    return SamplingUnits(np.arange(len(groups)), groups, np.ones(groups.max() + 1, bool), None)


def test_estimate_means_with_equal_weights_matches_students_t():
    values = np.array([1.0, 4, 2, 8, 5, 3])
    means, margins = estimate_means(build_units(np.array([0] * 5 + [1])), 7 * values, np.full(6, 7))
    expected = stats.ttest_1samp(values[:5], 0).confidence_interval()
    assert (means[0] - margins[0], means[0] + margins[0]) == pytest.approx(expected)
    assert means[1] == 3
    assert np.isnan(margins[1])


@pytest.mark.parametrize("speaker_count", [2, 5, 40])
@pytest.mark.parametrize("speaker_deviation", [0, 0.1, 1])
def test_estimate_means_covers_with_unequal_speakers(speaker_count, speaker_deviation):
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(2000), speaker_count)
    weights = rng.lognormal(4, 1.2, len(groups))
    values = rng.normal(0, np.sqrt(speaker_deviation**2 + 1 / weights))
    means, margins = estimate_means(build_units(groups), values * weights, weights)
    assert 0.93 <= (np.abs(means) <= margins).mean() <= 0.98
