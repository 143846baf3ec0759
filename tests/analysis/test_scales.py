"""Left-right and the user's scales, on planted positions and placebos."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import cptm_rs as cptm
from cptm_rs import validation
from cptm_rs.analysis.concept_scores import ConceptCounts
from cptm_rs.analysis.scales import DictionaryScales
from tests.support.left_right import SIGNS, fit_left_right_model

PARTY_POSITIONS = [-0.9, -0.45, 0, 0.45, 0.9]


@pytest.fixture(scope="module")
def planted():
    return fit_left_right_model(PARTY_POSITIONS, 20)


def test_compute_scores_matches_worked_example():
    counts = ConceptCounts(np.array([[0.0, 9, 3]]), np.array([[3.0, 3, 3]]))
    # Left: ln(3 / 6) / 0.5. Right: (ln(12 / 6) + 0) / (0.5 + 0.5).
    assert counts.compute_scores(np.array([-1.0, 1, 1])) == pytest.approx([3 * np.log(2)])


def test_left_right_recovers_planted_parties(planted):
    table = planted[0].positions()
    assert table.columns[:4] == ["perspective", "left_right", "left_right_low", "left_right_high"]
    for name in ("left_right", "economic", "social"):
        assert table[name].to_list() == pytest.approx(PARTY_POSITIONS, abs=0.2)
    assert table["left_right_high"][0] < table["left_right_low"][2]


def test_left_right_intervals_cover_planted_parties():
    positions = np.linspace(-0.6, 0.6, 120)
    table = fit_left_right_model(positions, 5, document_count=2)[0].positions(1, n_resamples=2)
    is_covered = (table["left_right_low"] <= positions) & (table["left_right_high"] >= positions)
    assert 0.9 <= is_covered.mean() < 1


def test_members_are_shrunk_with_calibrated_intervals(planted):
    model, speaker_positions = planted
    table = model.positions(by="speaker")
    expected = table["speaker"].replace_strict(speaker_positions)
    deviations = table.with_columns(x=expected).select(
        pl.col("x") - pl.col("x").mean().over("perspective")
    )
    assert np.corrcoef(table["left_right_deviation"], deviations.to_series())[0, 1] > 0.8
    assert (
        (table["left_right_low"] < expected) & (expected < table["left_right_high"])
    ).mean() > 0.88
    assert abs(np.corrcoef(table["dim1"], expected)[0, 1]) > 0.9


def test_identical_members_do_not_deviate():
    table = fit_left_right_model([-0.5, 0.5], 30, spread=0)[0].positions(by="speaker")
    assert table["left_right_deviation_low"].max() < 0 < table["left_right_deviation_high"].min()


def test_positions_by_year_average_to_the_perspective(planted):
    whole, table = planted[0].positions(), planted[0].positions(by=["year"])
    assert table.columns[:3] == ["perspective", "year", "left_right"]
    means = table.group_by("perspective", maintain_order=True).agg(pl.mean("left_right", "dim1"))
    for name in ("left_right", "dim1"):
        assert means[name].to_list() == pytest.approx(whole[name].to_list(), abs=0.03)


def test_left_right_is_null_where_parties_differ_on_other_lines():
    tilts = np.outer([-0.5, 0, 0.5], np.resize([1, -1], len(SIGNS)))
    model = fit_left_right_model([0, 0, 0], spread=0, tilts=tilts)[0]
    assert "single-issue" in DictionaryScales(model.fitted_).null_reason
    table = model.positions()
    assert (table["left_right"].count(), table["dim1"].count()) == (0, 3)


def test_model_without_concepts_advises_a_refit(planted):
    scales = DictionaryScales(replace(planted[0].fitted_, concepts=None))
    assert "fit it again" in scales.null_reason


def test_concept_contributions_sum_to_the_score(planted, tmp_path):
    planted[0].save(tmp_path / "model.cptm")
    table = cptm.load(tmp_path / "model.cptm").concepts()
    sums = table.group_by("perspective", maintain_order=True).agg(pl.col("contribution").sum())
    assert sums["contribution"].to_list() == pytest.approx(planted[0].positions()["left_right"])


def test_dimensions_identify_left_right_and_noise(planted):
    table = planted[0].dimensions()
    assert abs(table["left_right"][0]) == pytest.approx(1)
    assert table["government"][0] == pytest.approx(0)
    assert table["p_value"][0] < 0.05 < table["p_value"][2]
    assert planted[0].positions()["dim3"].count() == 0


def test_placebo_has_no_axis_in_any_output(tmp_path):
    model = fit_left_right_model([0] * 5, spread=0.3)[0]
    assert model.positions().select("dim1", "dim2", "dim3").count().row(0) == (0, 0, 0)
    assert model.positions(anchors=("P000", "P001"))["dim1"].count() == 0
    assert model.poles().is_empty()
    experts = pl.DataFrame({"party": model.perspectives_, "score": range(5)})
    assert validation.positions(model, experts)["best"]["spearman"].to_list() == [None]
    cptm.write_report(model, tmp_path / "report.html")
    assert "so there is no map" in (tmp_path / "report.html").read_text()


def test_validation_scores_parties_and_members(planted):
    model, speaker_positions = planted
    experts = pl.DataFrame({"party": model.perspectives_, "score": PARTY_POSITIONS})
    assert validation.positions(model, experts)["best"]["left_right"][0] == pytest.approx(1)
    members = pl.DataFrame(
        {"speaker": list(speaker_positions), "score": speaker_positions.values()}
    )
    table = validation.positions(model, members, by="speaker").table
    assert table["members"].to_list() == [20] * 5
    assert table["spearman"].min() > 0.6


def test_user_scale_is_signed_by_its_side_names(tmp_path):
    path = tmp_path / "scales.csv"
    path.write_text("scale,side,word\nEU,for,single market\nEU,against,Brussel*\n")
    texts = ["The single market is a good market.", "Brussels is a bad market."] * 30
    frame = pl.DataFrame({"text": [*texts, texts[0]], "party": [*"AB" * 30, "C"]})
    corpus = cptm.Corpus.read(frame, perspective="party", language="en")
    model = cptm.CPT(1, max_iter=2, dictionary=path, drop_widespread=0).fit(corpus)
    in_favor, against, too_short = model.positions()["eu"]
    assert (in_favor > 1, against < -1, too_short) == (True, True, None)
    assert set(model.concordance(corpus, concept="brussel*")["perspective"]) == {"B"}


def test_fit_rejects_an_id_column_as_the_perspective():
    corpus = cptm.Corpus.from_tokens([["tax"]] * 2001, [["low"]] * 2001, range(2001))
    with pytest.raises(cptm.InputError, match="as an id column would"):
        cptm.CPT(1).fit(corpus)
