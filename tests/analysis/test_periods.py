import io

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

import cptm_rs as cptm
from cptm_rs.cli import app
from tests.support import panel


@pytest.fixture(scope="module")
def model():
    """The parties use the same words in 2010, and different ones in 2011."""
    return panel.fit_word_panel(0, [25, 30], polarization=[0, 1])


@pytest.mark.parametrize("method", ["opinions", "frames"])
def test_word_lists_by_year_are_long_only_in_polarized_year(model, method):
    table = getattr(model, method)(by="year", long=True, n=100)
    assert table.columns[:3] == ["year", "topic", "perspective"]
    assert table.filter(year="2011").height > 5 * table.filter(year="2010").height


def test_opinions_by_year_divide_words_and_count_speakers_of_year(model):
    table = model.opinions(0, by=["year", "distinctiveness"])
    assert table["speakers"].to_list() == [25, 25, 30, 30]
    expected = model.opinions(0)["opinion_words"].sum()
    assert table["opinion_words"].sum() == pytest.approx(expected, abs=3)


def test_contested_by_year_finds_only_polarized_year(model):
    table = (
        model.contested(by="year").group_by("year", maintain_order=True).agg(pl.sum("contested"))
    )
    assert table.rows() == [("2010", 0), ("2011", panel.TOPIC_COUNT)]


def test_distances_by_year_exclude_zero_only_in_polarized_year(model):
    table = model.distances(by="year").filter(perspective="A")
    assert (table["distance_low"] > 0).to_list() == [False, True]


@pytest.mark.parametrize("method", ["opinions", "frames", "contested", "distances"])
def test_single_period_gives_table_of_whole_corpus(model, method):
    query = getattr(panel.with_columns(model, pl.lit("I").alias("term")), method)
    assert_frame_equal(query(by="term").drop("term"), query())


def test_period_of_one_party_is_omitted_with_warning(model, caplog):
    is_alone = pl.col("speaker").cast(int) < 5
    term = pl.when(is_alone).then(pl.lit("I")).otherwise(pl.lit("II")).alias("term")
    assert set(panel.with_columns(model, term).distances(by="term")["term"]) == {"II"}
    assert "Omitted 'I'. There is nothing to compare" in caplog.text


def test_period_with_one_speaker_per_party_lists_no_words(model):
    speakers = model.documents_.group_by("party").agg(pl.col("speaker").mode().min())["speaker"]
    is_busiest = pl.col("speaker").is_in(speakers.implode()).alias("busiest")
    table = panel.with_columns(model, is_busiest).frames(by="busiest", long=True)
    assert set(table["busiest"]) == {"false"}


def test_opinions_reject_probability_by_period(model):
    with pytest.raises(cptm.CptmError, match="cannot combine 'probability' with 'year'"):
        model.opinions(by=["probability", "year"])


@pytest.mark.parametrize("command", ["opinions", "frames", "contested", "distances"])
def test_command_takes_by_year(model, command, tmp_path):
    model.save(path := tmp_path / "model.cptm")
    result = CliRunner().invoke(app, [command, str(path), "--by", "year", "--format", "csv"])
    assert pl.read_csv(io.StringIO(result.stdout))["year"].unique().sort().to_list() == [2010, 2011]
