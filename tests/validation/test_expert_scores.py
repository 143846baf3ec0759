import numpy as np
import polars as pl
import pytest
from scipy.stats import kendalltau, spearmanr

from cptm_rs import validation


def test_positions_correlates_with_experts_unless_labels_are_shuffled(
    party_model, shuffled_party_model, experts
):
    result = validation.positions(party_model, experts)
    best = result.table.row(0, named=True)
    assert (best["dimension"], abs(best["spearman"])) == (1, pytest.approx(1))
    assert best["p"] < 0.01
    points = result["points"]
    for row in result["correlations"].iter_rows(named=True):
        pair = points["expert"], points[f"dim{row['dimension']}"]
        assert row["spearman"] == pytest.approx(spearmanr(*pair).statistic)
        assert row["kendall"] == pytest.approx(kendalltau(*pair).statistic)
    assert "do not clearly follow" in validation.positions(shuffled_party_model, experts).sentence


@pytest.mark.parametrize("name", ["party_model", "term_model"])
def test_positions_corrects_false_positive_rate_for_dimension_selection(request, name, experts):
    rng = np.random.default_rng(0)
    noise = experts.select("party", **{f"s{index}": rng.random(8) for index in range(200)})
    # The PCA keeps its dimensions of noise, so there are five to select from.
    model = request.getfixturevalue(name)
    result = validation.positions(model, noise, n_permutations=1999, method="pca")
    assert 0.01 <= (result.table["p"] <= 0.05).mean() <= 0.1
    uncorrected = result["correlations"].group_by("score").agg(pl.col("p").min())["p"]
    assert (uncorrected <= 0.05).mean() > 0.12
    assert result.table["spearman"].abs().mean() == pytest.approx(
        result.table["baseline"].mean(), abs=0.04
    )
