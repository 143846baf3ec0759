"""A model's recorded origin: `replay`, and the exported config."""

import hashlib
import shutil
import tomllib
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import cptm_rs as cptm
from cptm_rs.cli import app
from tests.support.paths import STORED_DIRECTORY

FIT = "-k 3 --iterations 5 --runs 1 --perspective party -o m.cptm"


def run_command(command):
    return CliRunner().invoke(app, command.split())


def list_differences(checks):
    return checks.filter(~pl.col("same"))["name"].to_list()


@pytest.fixture
def speeches(sample_csv, tmp_path, monkeypatch):
    """Write data/speeches.csv and two side tables to a new working directory."""
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()
    frame = pl.read_csv(sample_csv).gather_every(3)
    frame.write_csv("data/speeches.csv")
    frame.select(pl.col("party").unique().sort(), bloc=pl.lit("a")).write_csv("blocs.csv")
    Path("scale.csv").write_text("side,word\nleft,school\nright,tax\n")
    return frame


@pytest.fixture
def study(speeches):
    command = f"fit data/speeches.csv {FIT} --join blocs.csv --dictionary scale.csv --until 2100"
    assert run_command(command).exit_code == 0


@pytest.mark.usefixtures("study")
def test_replay_confirms_edited_model_whose_files_have_moved():
    assert run_command("merge m.cptm 0 1").exit_code == 0
    Path("archive").mkdir()
    for name in ("m.cptm", "data/speeches.csv", "blocs.csv", "scale.csv"):
        shutil.move(name, "archive")
    assert run_command("replay archive/m.cptm -o checks.csv").exit_code == 0
    checks = pl.read_csv("checks.csv")
    inputs = checks.filter(kind="input")["name"].to_list()
    assert inputs == ["data/speeches.csv", "blocs.csv", "scale.csv", "built-in en"]
    assert checks["same"].all()


@pytest.mark.usefixtures("study")
def test_replay_names_edited_input_and_row(speeches):
    speeches[5, "text"] = "The hospital needs a nurse."
    speeches.write_csv("data/speeches.csv")
    result = run_command("replay m.cptm -o checks.csv")
    checks = pl.read_csv("checks.csv")
    assert result.exit_code == 1
    assert {"data/speeches.csv", "text", "topics", "model"} <= set(list_differences(checks))
    assert checks.filter(name="text")["detail"].item().endswith(f"ids: '{speeches['id'][5]}'")


@pytest.mark.usefixtures("study")
@pytest.mark.parametrize(
    ("name", "edit", "result"),
    [("blocs.csv", (",a", ",b"), "rows"), ("scale.csv", ("tax", "energy"), "other counts")],
)
def test_replay_detects_side_table_that_leaves_the_topics_unchanged(name, edit, result):
    Path(name).write_text(Path(name).read_text().replace(*edit))
    assert list_differences(cptm.replay(cptm.load("m.cptm"))) == [name, result, "model"]


@pytest.mark.usefixtures("study")
def test_replay_accepts_the_same_data_in_another_file(speeches):
    speeches.write_csv("copy.tsv", separator="\t")
    Path("data/speeches.csv").unlink()
    assert "'data/speeches.csv' is neither" in str(run_command("replay m.cptm").exception)
    assert list_differences(cptm.replay(cptm.load("m.cptm"), "copy.tsv")) == ["data/speeches.csv"]


def test_replay_names_a_default_that_has_changed(speeches):
    model = cptm.LDA(3, max_iter=5).fit(cptm.Corpus.read("data/speeches.csv"))
    sampler_config = replace(model.fitted_.sampler_config, n_passes=7)
    model._fitted = replace(model.fitted_, sampler_config=sampler_config)
    assert cptm.replay(model).filter(name="n_passes")["detail"].item() == "7, now 24"


def test_replay_needs_data_that_was_in_memory(speeches):
    model = cptm.LDA(3, max_iter=5, random_state=None).fit(cptm.Corpus.read(speeches, until=2100))
    with pytest.raises(cptm.InputError, match="source was an object in memory"):
        cptm.replay(model)
    assert cptm.replay(model, speeches)["same"].all()
    matrix = np.random.default_rng(0).poisson(1, (20, 8))
    assert cptm.replay(cptm.LDA(2, max_iter=5).fit(matrix), matrix)["same"].all()


def test_model_stores_digest_but_no_directory_of_absolute_path(speeches, tmp_path):
    path = tmp_path / "data" / "speeches.csv"
    corpus = cptm.Corpus.read(path, join=f"../{tmp_path.name}/blocs.csv")
    cptm.LDA(2, max_iter=1).fit(corpus).save("m.cptm")
    assert tmp_path.name.encode() not in Path("m.cptm").read_bytes()
    cptm.export(cptm.load("m.cptm"), "out", tables=["inputs"])
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    assert pl.read_csv("out/inputs.csv").row(0) == ("source", "speeches.csv", digest)


@pytest.mark.parametrize("model_class", [cptm.LDA, cptm.CPT])
def test_exported_config_refits_a_model_made_in_python(speeches, model_class):
    parties = speeches["party"].unique().sort().to_list()
    corpus = cptm.Corpus.read(
        "data/speeches.csv",
        perspective="party",
        where={"party": parties[:3]},
        since=date(1990, 1, 1),
        rename={parties[0]: 'New "party"'},
        period="year",
    )
    model = model_class(
        max_iter=5,
        random_state=None,
        keywords={"Health, care": ["hospital", "nurse"]},
        stop_words=["school"],
        keep_words=["people"],
        topic_tags=["NOUN"],
        drop_names=False,
        select=0.9,
    ).fit(corpus)
    Path("study").mkdir()
    shutil.move("data", "study")
    cptm.export(model, "study/study.toml")
    assert run_command("fit --config study/study.toml -o again.cptm").exit_code == 0
    again = cptm.load("again.cptm")
    assert (again.fitted_.digest, again.labels_) == (model.fitted_.digest, model.labels_)
    assert again.documents_.equals(model.documents_)


def test_model_of_0_2_0_says_what_it_lacks(tmp_path, caplog):
    model = cptm.load(STORED_DIRECTORY / "0.2.0" / "model")
    with pytest.raises(cptm.InputError, match=r"release 0\.2\.0, which recorded neither"):
        cptm.replay(model)
    cptm.export(model, tmp_path / "study.toml")
    assert (
        tomllib.loads((tmp_path / "study.toml").read_text())["fit"]["topics"] == model.n_components_
    )
    assert "add them to the config" in caplog.text
