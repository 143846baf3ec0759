import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import binom

import cptm_rs as cptm
from cptm_rs import validation
from cptm_rs.validation.word_intrusion import _compute_precision
from tests.validation.inputs import TOPIC_COUNT


def fill_sheet(sheet, choose):
    rows = sheet.select(pl.selectors.starts_with("word_")).rows()
    return sheet.with_columns(intruder=pl.Series([choose(row) for row in rows]))


def find_intruder(words):
    return min(words, key=lambda word: [other[:2] for other in words].count(word[:2]))


def test_intrusion_precision_is_high_for_planted_topics_only(topic_model, noise_model):
    sheet = validation.intrusion_sheet(topic_model, n_items=8)
    assert_frame_equal(sheet, validation.intrusion_sheet(topic_model, n_items=8))
    assert sheet.shape == (8 * TOPIC_COUNT, 8)
    constant_answers = fill_sheet(sheet, lambda _: "1").with_columns(
        pl.when(pl.col("item") > 4).then("intruder")
    )
    result = validation.intrusion(
        topic_model, [fill_sheet(sheet, find_intruder).reverse(), constant_answers]
    )
    correct_coder, guessing_coder = result.table.rows(named=True)[1:]
    assert correct_coder["precision"] == 1
    assert guessing_coder["low"] < 1 / 6 < guessing_coder["high"]
    assert (guessing_coder["answers"], guessing_coder["blank"]) == (36, 4)

    noise_sheet = fill_sheet(validation.intrusion_sheet(noise_model, n_items=8), find_intruder)
    assert validation.intrusion(noise_model, noise_sheet).table["precision"][0] < 0.5
    with pytest.raises(cptm.InputError, match="no item of this model"):
        validation.intrusion(topic_model, noise_sheet)
    with pytest.raises(cptm.InputError, match="not one of that row's words"):
        validation.intrusion(topic_model, fill_sheet(sheet, lambda _: "7"))
    with pytest.raises(cptm.InputError, match="no answers"):
        validation.intrusion(topic_model, sheet)


def simulate_precision(mean_precision):
    """Return 300 summary rows for 20 topics of 15 answers, whose precision varies by topic."""
    rng, topics, rows = np.random.default_rng(0), np.repeat(np.arange(20), 15), []
    for _ in range(300):
        precisions = rng.beta(2 * mean_precision, 2 * (1 - mean_precision), 20)
        correct = rng.random(len(topics)) < precisions[topics]
        answers = pl.DataFrame({"coder": "a", "topic": topics, "correct": correct, "chance": 1 / 6})
        rows.append(_compute_precision(answers))
    return pl.DataFrame(rows)


def test_compute_precision_keeps_its_level_on_clustered_placebo():
    summary = simulate_precision(1 / 6)
    assert (summary["p"] < 0.05).mean() <= 0.07
    assert ((summary["low"] < 1 / 6) & (summary["high"] > 1 / 6)).mean() >= 0.9
    # A binomial test of the same answers, which ignores the topics, rejects too often.
    binomial_p_values = binom.sf((summary["precision"] * 300).round() - 1, 300, 1 / 6)
    assert np.mean(binomial_p_values < 0.05) > 0.15


def test_compute_precision_detects_and_covers_planted_precision():
    summary = simulate_precision(0.5)
    assert (summary["p"] < 0.05).mean() > 0.95
    assert ((summary["low"] < 0.5) & (summary["high"] > 0.5)).mean() >= 0.9
