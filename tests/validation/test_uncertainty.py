import numpy as np
import pytest
from scipy.stats import binomtest

from cptm_rs.validation.dependence import build_clustering
from cptm_rs.validation.uncertainty import compare_to_baseline, compute_clustered_interval


def test_compare_to_baseline_is_exact_for_independent_trials():
    result = compare_to_baseline(np.arange(30) < 20, 0.5, [build_clustering(np.arange(30))])
    assert result["p"] == pytest.approx(binomtest(20, 30, alternative="greater").pvalue)
    assert (result["low"], result["high"]) == pytest.approx(binomtest(20, 30).proportion_ci())


@pytest.mark.parametrize(("rate", "minimum", "maximum"), [(0.5, 0, 0.07), (0.8, 0.8, 1)])
def test_clustered_tests_detect_planted_effect_but_not_placebo(rate, minimum, maximum):
    rng, speakers = np.random.default_rng(0), np.repeat(np.arange(20), 30)
    clusterings, rejections = [build_clustering(speakers)], []
    for _ in range(300):
        is_hit = rng.random(600) < rng.beta(2 * rate, 2 * (1 - rate), 20)[speakers]
        low = compute_clustered_interval(is_hit * 1.0, np.ones(600), clusterings)[1]
        rejections.append((compare_to_baseline(is_hit, 0.5, clusterings)["p"] < 0.05, low > 0.5))
    assert all(minimum <= share <= maximum for share in np.mean(rejections, axis=0))
