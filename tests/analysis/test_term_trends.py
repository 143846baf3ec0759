import io

import polars as pl
import pytest
from typer.testing import CliRunner

import cptm_rs as cptm
from cptm_rs.cli import app
from tests.support import panel


@pytest.fixture(scope="module")
def model():
    return panel.fit_word_panel(0, [30] * 6, word_trend=0.4)


def test_trends_command_lists_planted_words_in_their_party_only(model, tmp_path):
    model.save(path := tmp_path / "model.cptm")
    result = CliRunner().invoke(app, ["trends", str(path), "--format", "csv"])
    table = pl.read_csv(io.StringIO(result.stdout))
    assert table.select("perspective", "direction", "word").rows() == [
        ("B", "rose", panel.RISING_WORD),
        ("B", "fell", panel.FALLING_WORD),
    ]
    assert (table["late_rate"] > table["early_rate"]).to_list() == [True, False]


def test_trends_find_nothing_when_only_speakers_change():
    tables = [panel.fit_word_panel(seed, (3, 6, 12, 40)).trends() for seed in range(6)]
    assert sum(table.height for table in tables) <= 1


def test_trends_in_topic_count_part_of_uses():
    model = panel.fit_word_panel(0, [80] * 4, word_trend=1.5)
    counts = [
        table.filter(word=panel.RISING_WORD)["count"].sum() for table in map(model.trends, range(4))
    ]
    assert 0 < max(counts) < model.trends().filter(word=panel.RISING_WORD)["count"].item()


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [("date", "2015-01-01", "two different dates"), ("speaker", None, "speakers are unknown")],
)
def test_trends_reject_model_without_dates_or_speakers(model, column, value, message):
    with pytest.raises(cptm.CptmError, match=message):
        panel.with_columns(model, pl.lit(value, pl.String).alias(column)).trends()
