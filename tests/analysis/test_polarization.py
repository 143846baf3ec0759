import io

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array
from typer.testing import CliRunner

import cptm_rs as cptm
from cptm_rs.analysis.assortativity import estimate_assortativity
from cptm_rs.cli import app
from tests.support import panel

GROWING_COUNTS = (6, 12, 25, 50)


@pytest.fixture(scope="module")
def rising_model():
    return panel.fit_word_panel(0, [30] * 5, polarization=np.linspace(0, 0.5, 5))


def estimate_from_counts(counts, groups, attendance=None):
    attendance = np.ones((len(groups), 1)) if attendance is None else attendance
    return estimate_assortativity(csr_array(counts), np.array(groups), csr_array(attendance))


@pytest.mark.parametrize("speaker_count", [3, 30])
@pytest.mark.parametrize(("rates", "expected"), [((50, 50), 0), ((100, 0), 1), ((80, 20), 0.36)])
def test_assortativity_of_known_rates_does_not_depend_on_speaker_count(
    speaker_count, rates, expected
):
    # At 80 to 20, the expected posterior of the true party is 0.8 ** 2 + 0.2 ** 2 = 0.5 + 0.36 / 2.
    counts = np.repeat([rates, rates[::-1]], speaker_count, axis=0).astype(float)
    actual = estimate_from_counts(counts, np.repeat([0, 1], speaker_count))
    assert actual.value == pytest.approx(expected, abs=0.15 / speaker_count)


def test_assortativity_is_not_lowered_by_colleagues_in_separate_debates():
    attendance = np.tile(np.eye(10), (2, 1)) * 100
    counts, groups = np.hstack([attendance / 2, np.full((20, 1), 50)]), np.repeat([0, 1], 10)
    assert estimate_from_counts(counts, groups).value < -0.3
    assert estimate_from_counts(counts, groups, attendance).value == pytest.approx(0, abs=0.01)


def test_rarefied_assortativity_equals_that_of_subsample():
    rng, groups = np.random.default_rng(0), np.repeat([0, 1], 20)
    # Only the rare terms are partisan, and a subsample shares few of them.
    rare_rates = np.repeat(0.1 * (groups[:, None] == [0, 1]), 2000, axis=1)
    counts = rng.poisson(np.hstack([rare_rates, np.full((40, 100), 2)]))
    subsample = estimate_from_counts(rng.binomial(counts, 0.2) * 1.0, groups).value
    assert estimate_from_counts(counts * 1.0, groups).value > 1.5 * subsample
    rarefied = estimate_assortativity(csr_array(counts * 1.0), groups, csr_array((40, 1)), 0.2)
    assert rarefied.value == pytest.approx(subsample, rel=0.1)


@pytest.mark.parametrize("strength", [0, 0.3])
def test_polarization_is_flat_while_size_grows(strength):
    models = [
        panel.fit_word_panel(seed, GROWING_COUNTS, polarization=strength) for seed in range(8)
    ]
    trends = pl.concat(model.polarization(trend=True) for model in models)
    periods = pl.concat(model.polarization() for model in models)
    assert (trends["p"] <= 0.05).sum() <= 1
    assert abs(trends["slope"].mean()) < 0.002
    truth = periods["polarization"].mean() if strength else 0.5
    assert ((periods["low"] <= truth) & (truth <= periods["high"])).mean() >= 0.9


def test_polarization_finds_planted_rise(rising_model):
    periods, trend = rising_model.polarization(), rising_model.polarization(trend=True)
    assert periods.columns == ["year", "polarization", "low", "high", "speakers"]
    assert periods["speakers"].to_list() == [60] * 5
    assert periods["low"][0] < 0.5 < periods["high"][0] < periods["low"][-1]
    assert trend["low"].item() > 0


def test_trend_is_per_year_for_any_period(rising_model):
    by_year, by_quarter = (rising_model.polarization(by, trend=True) for by in ("year", "quarter"))
    assert by_year["low"].item() < by_quarter["slope"].item() < by_year["high"].item()


def test_period_of_one_party_is_null(rising_model, caplog):
    is_first_year = pl.col("date").cast(pl.String) < "2011"
    party = pl.when(is_first_year).then(pl.lit("A")).otherwise("party").alias("perspective")
    table = panel.with_columns(rising_model, party).polarization()
    assert table["polarization"].is_null().to_list() == [True, False, False, False, False]
    assert "null in 1 of 5 rows" in caplog.text


def test_polarization_without_speakers_has_no_test(rising_model, caplog):
    anonymous = panel.with_columns(rising_model, pl.lit(None, pl.String).alias("speaker"))
    assert anonymous.polarization()["low"].count() == 0
    assert anonymous.polarization(trend=True)["p"].item() is None
    assert "speakers are unknown" in caplog.text


def test_trend_rejects_column_whose_values_overlap_in_time(rising_model):
    house = (pl.int_range(pl.len()) % 2).cast(pl.String).alias("house")
    with pytest.raises(cptm.CptmError, match="'house' overlap in time"):
        panel.with_columns(rising_model, house).polarization("house", trend=True)


def test_polarization_rejects_perspective_as_period(rising_model):
    with pytest.raises(cptm.CptmError, match="must name a column"):
        rising_model.polarization("perspective")


def test_polarization_command_tests_trend_of_each_topic(rising_model, tmp_path):
    rising_model.save(path := tmp_path / "model.cptm")
    arguments = ["polarization", str(path), "--each-topic", "--trend", "--format", "csv"]
    table = pl.read_csv(io.StringIO(CliRunner().invoke(app, arguments).stdout))
    assert table["topic"].to_list() == list(range(panel.TOPIC_COUNT))
    assert table["slope"].min() > 0
    assert table["slope"][1] == pytest.approx(
        rising_model.polarization(topic=1, trend=True)["slope"][0]
    )
