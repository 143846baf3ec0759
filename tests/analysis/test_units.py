"""Every token counts under its own row's metadata, and only independent units are tested."""

import logging
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import cptm_rs as cptm
from tests.support import synthetic
from tests.support.paths import STORED_DIRECTORY

STORED = STORED_DIRECTORY / "0.2.0"


def read_merged_by_speaker():
    """Each speaker discusses health at length in 2022, and trains briefly in 2023."""
    health, trains = ["nurse", "ward", "doctor"], ["rail", "station", "fare"]
    rows = [(s, y) for s in range(12) for y in ("2022", "2023")]
    rows += [(s, ("2022", "2023")[s % 2]) for s in range(12, 24)]  # They identify the topics.
    nouns = [health * 9 if year == "2022" else trains * (1 + s % 6) for s, year in rows]
    adjectives = [["ill"] * 4 if year == "2022" else ["late", "fast"] for _, year in rows]
    metadata = pl.DataFrame(
        {"speaker": [f"S{s}" for s, _ in rows], "date": [f"{year}-03-01" for _, year in rows]}
    )
    parties = ["AB"[s % 2] for s, _ in rows]
    corpus = cptm.Corpus.from_tokens(nouns, adjectives, parties, metadata=metadata)
    return cptm.Corpus.read(corpus, merge_by="speaker")


def replace_columns(corpus, **columns):
    rows = corpus.metadata.rows.with_columns(**columns)
    return replace(corpus, metadata=replace(corpus.metadata, rows=rows))


def make_placebo(seed, **options):
    sizes = {"n_parties": 4, "n_topics": 4, "smallest": 80, "largest": 160}
    return synthetic.make_synthetic_corpus(
        seed, **sizes, **({"polarization": 0, "idiolect": 0.7} | options)
    )


def test_shares_by_year_of_merged_model_follow_each_row(tmp_path, topic_of):
    cptm.CPT(2, doc_topic_prior=0.1).fit(read_merged_by_speaker()).save(tmp_path / "model")
    model = cptm.load(tmp_path / "model")
    shares = model.shares("year", topic_of(model, "rail"))
    assert shares["year"].to_list() == ["2022", "2023"]
    assert shares["share"].to_list() == pytest.approx([0, 1], abs=0.05)
    assert shares["speakers"].to_list() == [18, 18]
    typical = model.typical(topic_of(model, "rail"))
    assert set(typical["date"]) == {"2023-03-01"}


def test_row_counts_of_merged_model_add_up_to_rows_and_documents(sample_csv):
    corpus = cptm.Corpus.read(sample_csv, perspective="party", merge_by="debate_id")
    model = cptm.CPT(5, max_iter=30).fit(corpus)
    fitted, documents = model.fitted_, corpus.metadata.row_documents
    topic_words, opinion_words = fitted.encoder.encode(cptm.Corpus.read(corpus, merge_by=""))
    np.testing.assert_array_equal(fitted.row_topics.sum(axis=1), topic_words.counts.sum(axis=1))
    sums = np.zeros(fitted.document_topics.shape)
    np.add.at(sums, documents, fitted.row_topics.toarray())
    np.testing.assert_allclose(sums, fitted.document_topics.toarray(), atol=0.5)
    observed = np.zeros(opinion_words.counts.shape)
    row, word, count = fitted.opinions.assignments.select("row", "word", "count").to_numpy().T
    np.add.at(observed, (row, word), count)
    np.testing.assert_array_equal(observed, opinion_words.counts.toarray())
    assert set(model.shares("speaker")["speaker"]) == set(corpus.metadata.rows["speaker"])


def test_control_of_merged_model_removes_an_effect_of_each_rows_period():
    """Party A speaks mostly early and B late; only the period determines the adjective."""
    rows = [(s, n) for s in range(16) for n in range(5)]
    is_early = [n < (4 if s % 2 else 1) for s, n in rows]
    metadata = pl.DataFrame({"speaker": [f"S{s}" for s, _ in rows], "early": is_early})
    adjectives = [["old" if early else "new"] * 6 + ["good"] * 4 for early in is_early]
    nouns = [["tax"] * 5] * len(rows)
    parties = ["AB"[s % 2] for s, _ in rows]
    corpus = cptm.Corpus.from_tokens(nouns, adjectives, parties, metadata=metadata)
    model = cptm.CPT(1).fit(cptm.Corpus.read(corpus, merge_by="speaker"))
    assert model.distances()["distance_low"][0] > 0.5
    assert model.distances(control="early")["distance"][0] < 0.1


def test_merged_model_of_format_1_rejects_columns_that_vary_within_documents():
    model = cptm.load(STORED / "model")
    with pytest.raises(cptm.InputError, match=r"'speaker' varies within documents.*fit it again"):
        model.shares("speaker")
    assert model.shares("debate_id")["share"].sum() == pytest.approx(15)
    assert model.contested()["p_value"].null_count() == 3


def test_unknown_speakers_give_a_ranking_without_tests_or_intervals(caplog):
    corpus = replace_columns(make_placebo(0).corpus, speaker=pl.lit(None, pl.String))
    model = cptm.CPT(4, max_iter=40).fit(corpus)
    with caplog.at_level(logging.WARNING, "cptm_rs"):
        contested = model.contested()
    assert "--speaker id" in caplog.text
    assert contested.select("p_value", "q_value", "contested").null_count().row(0) == (4, 4, 4)
    assert contested["partisanship"].is_sorted(descending=True)
    assert model.shares()["low"].count() == model.positions()["dim1_low"].count() == 0
    assert model.distances()["distance_low"].max() == 0
    # The placebo's documents are not independent, which is why they are no default unit.
    assert model.contested(speaker="id")["contested"].all()
    assert model.shares(speaker="id")["low"].null_count() == 0


def test_contested_finds_nothing_when_some_speakers_are_unknown_or_alone():
    speaker, party = pl.col("speaker"), pl.col("perspective")
    unknown = pl.when(party != "P00").then(speaker)
    alone = pl.when(speaker == "P01-0").then(pl.lit("Solo")).otherwise(party)
    has_discovery = [
        cptm.CPT(4, max_iter=40)
        .fit(replace_columns(make_placebo(seed).corpus, speaker=unknown, perspective=alone))
        .contested()["contested"]
        .any()
        for seed in range(6)
    ]
    assert sum(has_discovery) <= 1


def test_distance_intervals_reach_zero_in_placebos_but_not_for_planted_differences():
    def compute_distances(seed, polarization):
        corpus = make_placebo(seed, polarization=polarization, idiolect=0.3).corpus
        return cptm.CPT(4, max_iter=40).fit(corpus).distances()

    placebo = pl.concat(compute_distances(seed, 0) for seed in range(6))
    assert (placebo["distance_low"] > 0).mean() <= 0.06
    assert placebo["distance"].min() > 0
    assert (placebo["distance_high"] > placebo["distance"]).all()
    assert compute_distances(0, 1)["distance_low"].min() > 0


def test_speaker_id_makes_each_row_a_unit_without_an_id_column(sample_csv):
    frame = pl.read_csv(sample_csv).drop("id", "speaker")
    model = cptm.CPT(5, max_iter=40).fit(cptm.Corpus.read(frame, perspective="party", speaker="id"))
    assert model.contested()["contested"].all()
    assert model.positions()["speakers"].sum() == frame.height
