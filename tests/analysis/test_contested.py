"""Permutation tests of contested topics and words."""

import logging

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import mutual_info_score

import cptm_rs as cptm
from tests.analysis.helpers import fit_from_counts, fit_model
from tests.support.synthetic import make_synthetic_corpus


def test_contested_divergence_equals_mutual_information_in_bits():
    model = fit_from_counts(
        [
            ("A", "a", 0, {"x": 5, "y": 1}),
            ("B", "b", 0, {"x": 2, "y": 4, "z": 3}),
            ("B", "c", 0, {"y": 1}),
        ]
    )
    expected = mutual_info_score(
        None, None, contingency=np.array([[5, 1, 0, 1], [2, 5, 3, 2]])
    ) / np.log(2)
    assert model.contested()["divergence"][0] == pytest.approx(expected)


def test_contested_partisanship_matches_leave_out_formula():
    """With equal sizes, the estimate is the published one, rescaled for the leave-out prior."""
    words = [("x", "y"), ("x", "y"), ("x", "z"), ("y", "z"), ("z", "w"), ("z", "w")]
    rows = [("AB"[s // 3], f"S{s}", 0, dict.fromkeys(pair, 1)) for s, pair in enumerate(words)]
    words = [(*pair, "noun") for pair in words]
    posteriors = [
        np.mean([t // 3 == s // 3 for t in range(6) if t != s and word in words[t]])
        for s in range(6)
        for word in words[s]
    ]
    expected = 0.5 + (np.mean(posteriors) - 2 / 5) / (1 - 2 / 5) / 2
    assert fit_from_counts(rows).contested()["partisanship"][0] == pytest.approx(expected)


def make_dated_corpus(seed, party_effect):
    """Party A's speakers are mostly early, and every year has its own word frequencies."""
    rng = np.random.default_rng(seed)
    year_effects, party_effects = rng.normal(size=(6, 80)).cumsum(axis=0), rng.normal(size=80)
    rows, words = [], []
    for speaker in range(90):
        first_year = speaker % 5
        party = int(rng.random() < 0.1 + 0.2 * first_year)
        for year in (first_year, first_year + 1):
            weights = np.exp(0.3 * year_effects[year] + party_effect * party * party_effects)
            words.append([f"w{i}" for i in rng.choice(80, 60, p=weights / weights.sum())])
            rows.append(("AB"[party], f"S{speaker}", str(2000 + year)))
    table = pl.DataFrame(rows, ["party", "speaker", "date"], orient="row")
    return cptm.Corpus.from_tokens([["noun"]] * len(rows), words, table["party"], metadata=table)


def test_contested_controls_for_period_by_default():
    models = [fit_model(make_dated_corpus(seed, 0), 1) for seed in range(10)]
    controlled = pl.concat(model.contested() for model in models)
    uncontrolled = pl.concat(model.contested(control="none") for model in models)
    assert controlled["contested"].sum() <= 1
    assert uncontrolled["contested"].sum() >= 9
    bias, confounding = (table["partisanship"].mean() - 0.5 for table in (controlled, uncontrolled))
    assert abs(bias) < confounding / 3
    planted = fit_model(make_dated_corpus(0, 0.3), 1)
    assert planted.contested()["contested"][0]
    assert planted.contested().equals(planted.contested(control="year"))


def test_contested_with_too_few_speakers_gives_no_verdict(caplog):
    rows = [("AB"[s % 2], f"S{s}", 0, {"xy"[s % 2]: 200, "z": 9}) for s in range(6)]
    with caplog.at_level(logging.WARNING, "cptm_rs"):
        row = fit_from_counts(rows).contested().row(0, named=True)
    assert "too little power" in caplog.text
    assert (row["p_value"], row["contested"], row["speakers"]) == (None, None, 6)
    assert row["partisanship"] > 0.7


def test_contested_does_not_depend_on_thread_count():
    model = fit_model(make_synthetic_corpus(0, largest=100).corpus)
    assert model.set_params(n_jobs=1).contested().equals(model.set_params(n_jobs=2).contested())


def test_contested_ranks_planted_topics_and_their_words_first(topic_of):
    model = fit_model(make_synthetic_corpus(0, polarization=1, contested_topics=2).corpus)
    table = model.contested()
    assert set(table["topic"][:2]) == {topic_of(model, "n0_0"), topic_of(model, "n1_0")}
    assert table["contested"][:2].all()
    assert table["partisanship"][1] - 0.5 > 3 * (table["partisanship"][2] - 0.5)
    assert {word[:2] for word in model.contested("words", n_words=24)["word"][:6]} == {"n0", "n1"}


def test_contested_finds_nothing_in_placebo_with_speaker_effects():
    corpora = [
        make_synthetic_corpus(seed, polarization=0, idiolect=0.7, largest=300).corpus
        for seed in range(6)
    ]
    tables = pl.concat(fit_model(corpus).contested() for corpus in corpora)
    assert tables["contested"].sum() <= 1
    assert 0.35 < tables["p_value"].mean() < 0.75
    # Permuting documents instead of speakers gives false positives from speaker effects.
    assert (
        fit_model(cptm.Corpus.read(corpora[0], speaker="perspective"))
        .contested()["contested"]
        .sum()
        > 2
    )
