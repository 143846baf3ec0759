"""Saving and loading models and corpora."""

import json
import os
import zipfile

import numpy as np
import polars as pl
import pytest

import cptm_rs as cptm
from tests.support import corruption


def read_members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_load_returns_identical_model(sample_model, sample_model_file, tmp_path):
    loaded = cptm.load(sample_model_file)
    assert loaded.get_params() == sample_model.get_params()
    assert np.array_equal(loaded.topic_word_, sample_model.topic_word_)
    assert np.array_equal(loaded.doc_topic_, sample_model.doc_topic_)
    assert np.array_equal(loaded.opinion_word("Market"), sample_model.opinion_word("Market"))
    assert loaded.documents_.equals(sample_model.documents_)
    assert loaded.opinions(long=True).equals(sample_model.opinions(long=True))
    assert loaded.positions().equals(sample_model.positions())
    loaded.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == sample_model_file.read_bytes()


def test_load_returns_identical_model_of_count_matrix(tmp_path):
    model = cptm.LDA(np.int64(2), max_iter=3).fit(np.array([[1, 0, 0], [2, 5, 0], [0, 0, 0]]))
    model.save(tmp_path / "m")
    assert isinstance(loaded := cptm.load(tmp_path / "m"), cptm.LDA)
    assert np.array_equal(loaded.topic_word_, model.topic_word_)
    assert np.array_equal(loaded.doc_topic_, model.doc_topic_)


def test_save_stores_opinion_counts_per_document(sample_model_file, sample_corpus):
    table = pl.read_parquet(read_members(sample_model_file)["document_opinions.parquet"])
    adjectives = sample_corpus.tokens.to_frame().filter(pl.col("upos") == "ADJ")
    assert np.array_equal(
        np.bincount(table["document"], table["count"]), np.bincount(adjectives["doc"])
    )


def test_save_stores_no_running_text_or_path(sample_csv, tmp_path):
    speeches = pl.read_csv(sample_csv).with_columns(
        original=pl.col("text"), title=pl.lit("A long title of a debate")
    )
    (tmp_path / "stop.txt").write_text("ward")
    model = cptm.CPT(2, max_iter=2, stop_words=tmp_path / "stop.txt")
    model.fit(cptm.Corpus.read(speeches, perspective="party")).save(tmp_path / "m")
    content = "".join(
        pl.read_parquet(member).write_json() if name.endswith("parquet") else repr(member)
        for name, member in read_members(tmp_path / "m").items()
    )
    assert "A long title of a debate" in content
    assert "depends on the" not in content
    assert "stop.txt" not in content


def test_load_rejects_newer_version_and_wrong_kind(sample_model_file, tmp_path):
    with zipfile.ZipFile(tmp_path / "newer", "w") as archive:
        archive.writestr("cptm-rs.json", json.dumps({"format": "model", "version": 99}))
    with pytest.raises(cptm.FileFormatError, match=r"version 99.*upgrade"):
        cptm.load(tmp_path / "newer")
    with pytest.raises(cptm.FileFormatError, match="is a model, but a corpus is needed"):
        cptm.Corpus.read(sample_model_file)


def test_load_of_corrupt_file_raises_or_returns_same_content(tmp_path):
    outcomes = corruption.run_trials(tmp_path, 1000)
    for kind in ("model", "corpus", "checkpoint", "tagger"):
        assert outcomes[kind, "rejected"] > 150


def test_save_keeps_previous_file_on_failure(sample_model, tmp_path, monkeypatch):
    def raise_disk_full(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "m").write_bytes(b"earlier")
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(cptm.OutputError, match="No space left"):
        sample_model.save(tmp_path / "m", force=True)
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("m", b"earlier")]


def test_save_rejects_symlink_to_input(sample_csv, tmp_path):
    (source := tmp_path / "speeches.csv").write_bytes(sample_csv.read_bytes())
    (tmp_path / "link").symlink_to(source)
    corpus = cptm.Corpus.read(source)
    for save in (corpus.save, cptm.LDA(2, max_iter=1).fit(corpus).save):
        with pytest.raises(cptm.OutputError, match="is an input"):
            save(tmp_path / "link")
    assert source.read_bytes() == sample_csv.read_bytes()
