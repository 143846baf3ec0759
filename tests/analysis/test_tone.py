"""Tone by group, on planted effects and placebos."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import cptm_rs as cptm
from cptm_rs.analysis.tone import compute_tone
from cptm_rs.features.tone import load_tone_lexicon
from tests.support.paths import STORED_DIRECTORY

VALENCES = {word: value / 10 for word, value in load_tone_lexicon("en").iter_rows()}
TOPIC_WORDS = (["tram", "gantry", "siding"], ["gurney", "scalpel", "suture"])  # Not in the lexicon.


def fit_planted_model(positive_rates, with_speakers=True):
    """Fit 200-word rows. `positive_rates` maps a party to its share of "good" in each topic."""
    rng, nouns, adjectives, rows = np.random.default_rng(0), [], [], []
    for party, rates in positive_rates.items():
        for index in range(6 if party == "Tiny" else 80):
            is_positive = rng.random(100) < rates[index % 2]
            nouns.append(rng.choice(TOPIC_WORDS[index % 2], 100).tolist())
            adjectives.append(np.where(is_positive, "good", "terrible").tolist())
            rows.append((party, f"{party}{index // 8}", 2020 + index % 2))
    metadata = pl.DataFrame(rows, ["party", "speaker", "year"], orient="row")
    metadata = metadata if with_speakers else metadata.drop("speaker")
    corpus = cptm.Corpus.from_tokens(nouns, adjectives, metadata["party"], metadata=metadata)
    corpus = replace(corpus, tagger_config=replace(corpus.tagger_config, language="en"))
    return cptm.CPT(2, random_state=0).fit(corpus)


def compute_expected_tone(rate):
    return 50 * (rate * VALENCES["good"] + (1 - rate) * VALENCES["terrible"])


@pytest.fixture(scope="module")
def model():
    return fit_planted_model({"A": (0.8, 0.6), "B": (0.2, 0.6), "Tiny": (0.5, 0.6)})


def test_planted_tone_is_recovered(model):
    table = model.tone()
    assert table.columns == ["perspective", "tone", "tone_low", "tone_high", "words"]
    expected = [compute_expected_tone(rate) for rate in (0.7, 0.4)]
    assert table["tone"][:2].to_list() == pytest.approx(expected, abs=3)
    assert table["tone_low"][0] > table["tone_high"][1]


def test_by_column_subdivides_perspectives(model):
    table = model.tone(by="year")
    assert table.columns[:3] == ["perspective", "year", "tone"]
    expected = [compute_expected_tone(rate) for rate in (0.8, 0.6, 0.2, 0.6)]
    assert table["tone"][:4].to_list() == pytest.approx(expected, abs=5)


def test_topic_tone_is_relative_to_topic_mean(model):
    transport = int(model.doc_topic_[0].argmax())
    gap = compute_expected_tone(0.8) - compute_expected_tone(0.5)
    assert model.tone(transport)["tone"][:2].to_list() == pytest.approx([gap, -gap], abs=6)
    assert model.tone(1 - transport)["tone"][:2].to_list() == pytest.approx([0, 0], abs=6)


def test_placebo_intervals_cover_common_mean(model):
    """Speakers differ and parties do not, so intervals from rows would be far too narrow."""
    rng, fitted = np.random.default_rng(0), model.fitted_
    speakers = np.unique(fitted.metadata.row_speakers.to_numpy(), return_inverse=True)[1]
    tables = []
    for _ in range(150):
        sums = rng.normal(0, 300, speakers.max() + 1)[speakers] + rng.normal(0, 99, len(speakers))
        tables.append(compute_tone(replace(fitted, row_valences=sums.astype(np.int32))).head(2))
    table = pl.concat(tables)
    assert 0.92 <= ((table["tone_low"] < 0) & (table["tone_high"] > 0)).mean() <= 0.98


def test_group_with_too_few_words_is_null(model, caplog):
    assert model.tone().row(2) == ("Tiny", None, None, None, 1200)
    assert "fewer than 2,000 words" in caplog.text


def test_intervals_are_null_without_speakers(caplog):
    model = fit_planted_model({"A": (0.8, 0.6), "B": (0.2, 0.6)}, with_speakers=False)
    assert model.tone().null_count().row(0) == (0, 0, 2, 2, 0)
    assert "speakers are unknown" in caplog.text


def test_invalid_topic_is_rejected(model):
    with pytest.raises(cptm.SettingError, match="topic"):
        model.tone(2)


def test_model_from_release_0_2_must_be_fitted_again():
    with pytest.raises(cptm.InputError, match="fit it again"):
        cptm.load(STORED_DIRECTORY / "0.2.0" / "model").tone()


def test_saved_model_and_export_have_same_tone(model, tmp_path):
    model.save(tmp_path / "model")
    loaded = cptm.load(tmp_path / "model")
    assert_frame_equal(loaded.tone(), model.tone())
    cptm.export(loaded, tmp_path / "tables", tables=["tone"])
    assert_frame_equal(pl.read_csv(tmp_path / "tables" / "tone.csv"), model.tone())
