"""What an output may replace, who may read it, and how a failed write is reported."""

import errno
import logging
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import cptm_rs as cptm
from cptm_rs.cli import app
from cptm_rs.storage.output import atomic_write, lock_output
from cptm_rs.storage.provenance import MANIFEST_NAME, is_output_of_kind
from tests.support.paths import STORED_DIRECTORY

STORED = STORED_DIRECTORY / "0.2.0"
USER_TABLE = "name,value\nmine,1\n"
FIT = "fit speeches.csv --perspective party -k 2 --iterations 2"
WRITING_COMMANDS = [
    f"{FIT} -o out",
    f"{FIT} -o other.cptm --report out",
    "prepare speeches.csv -o out",
    "label m.cptm --set 0=Health -o out",
    "report m.cptm -o out",
    "export m.cptm --format xlsx -o out",
    "export m.cptm --format pyldavis -o out",
    "topics m.cptm --format csv -o out",
    "validate coherence m.cptm speeches.csv --save out",
    "validate topics m.cptm speeches.csv --code party --folds 2 --repeats 1 --labelled out",
    "tagger train tiny.conllu -o out",
]

requires_posix = pytest.mark.skipif(
    sys.platform == "win32", reason="needs POSIX permissions and limits"
)


@pytest.fixture(autouse=True)
def working_directory(tmp_path, sample_csv, sample_model_file, monkeypatch):
    shutil.copyfile(sample_csv, tmp_path / "speeches.csv")
    shutil.copyfile(sample_model_file, tmp_path / "m.cptm")
    sentence = "1\tWe\twe\tPRON\t_\t_\t_\t_\t_\t_\n2\tvote\tvote\tVERB\t_\t_\t_\t_\t_\t_\n\n"
    (tmp_path / "tiny.conllu").write_text(sentence * 20)
    monkeypatch.chdir(tmp_path)


def run_command(command):
    CliRunner().invoke(app, command.split(), catch_exceptions=False)


def read_directory(directory):
    return {p.name: p.read_bytes() for p in Path(directory).iterdir() if p.name != MANIFEST_NAME}


@pytest.mark.parametrize("command", WRITING_COMMANDS)
def test_command_replaces_only_its_own_kind_unless_forced(command):
    Path("out").write_text(USER_TABLE)
    with pytest.raises(cptm.OutputError, match="--force"):
        run_command(command)
    assert Path("out").read_text() == USER_TABLE
    run_command(f"{command} --force")
    assert Path("out").read_bytes() != USER_TABLE.encode()
    first_inode = Path("out").stat().st_ino
    run_command(command)
    assert Path("out").stat().st_ino != first_inode


def test_save_methods_reject_another_kind_unless_forced(sample_model, sample_corpus):
    result = cptm.validation.Result.load(STORED / "validation.json")
    Path("out").write_text(USER_TABLE)
    for output in (sample_model, sample_corpus, result):
        before = Path("out").read_bytes()
        with pytest.raises(cptm.OutputError, match="force=True"):
            output.save("out")
        assert Path("out").read_bytes() == before
        output.save("out", force=True)
        output.save("out")


def test_force_never_replaces_an_input():
    with pytest.raises(cptm.OutputError, match="it is an input"):
        run_command(f"{FIT} -o speeches.csv --force")


@pytest.mark.parametrize("name", ["model", "corpus", "checkpoint", "tagger", "validation.json"])
def test_stored_file_is_of_exactly_its_kind(name):
    kinds = ["model", "corpus", "checkpoint", "tagger", "validation result", "report", "table"]
    matches = [kind for kind in kinds if is_output_of_kind(STORED / name, kind)]
    assert matches == [name.replace(".json", " result")]


def test_filled_in_intrusion_sheet_is_not_replaced():
    run_command(command := "validate intrusion-sheet m.cptm -o sheet.csv")
    Path("sheet.csv").write_text(filled := Path("sheet.csv").read_text()[:-1] + "ward\n")
    with pytest.raises(cptm.OutputError, match="--force"):
        run_command(command)
    assert Path("sheet.csv").read_text() == filled


def test_export_leaves_an_input_that_is_named_like_a_table():
    Path("speeches.csv").rename("shares.csv")
    before = read_directory(".")
    with pytest.raises(cptm.OutputError, match=r"shares\.csv"):
        run_command("export m.cptm -o .")
    assert read_directory(".") == before


@pytest.mark.parametrize("format", ["csv", "parquet", "nlesc"])
def test_export_removes_only_the_tables_of_another_model(sample_model, format):
    cptm.export(sample_model, "out", format)
    Path("out/notes.csv").write_text(USER_TABLE)
    run_command("topics m.cptm -o out/printed.csv")
    files = cptm.export(cptm.LDA(2, max_iter=2).fit(np.eye(4) * 3), "out")
    assert set(read_directory("out")) == {"notes.csv", "printed.csv", *(f.name for f in files)}


def test_export_keeps_other_tables_of_the_same_model():
    run_command("export m.cptm -o out --table topics")
    run_command("export m.cptm -o out --table trace")
    assert set(read_directory("out")) == {"topics.csv", "trace.csv"}


def test_export_never_removes_an_edited_table(sample_model):
    cptm.export(sample_model, "out", tables=["opinions"])
    Path("out/opinions.csv").write_text(USER_TABLE)
    other = cptm.LDA(2, max_iter=2).fit(np.eye(4) * 3)
    with pytest.raises(cptm.OutputError, match=r"opinions\.csv is an edited table"):
        cptm.export(other, "out")
    cptm.export(other, "out", force=True)
    assert Path("out/opinions.csv").read_text() == USER_TABLE


def test_export_recognizes_a_directory_without_a_manifest(sample_model):
    Path("out").mkdir()
    Path("out/topics.csv").write_text("topic,share,words\n0,1.0,earlier\n")
    Path("out/distances.csv").write_text("perspective,other,distance\nA,B,0.5\n")
    Path("out/theta_2.csv").write_text('"",0,1\n0,0.5,0.5\n')
    Path("out/shares.csv").write_text("perspective,topic,share,low,high,documents\n")
    Path("out/poles.csv").write_text(USER_TABLE)
    cptm.export(sample_model, "out", tables=["topics"])
    assert set(read_directory("out")) == {"topics.csv", "poles.csv"}
    assert pl.read_csv("out/topics.csv").height == 5


def test_export_keeps_previous_files_on_failure(sample_model, monkeypatch):
    cptm.export(sample_model, "out", tables=["topics", "opinions"])
    before, calls = read_directory("out"), []

    def fail_on_third_file(descriptor):
        calls.append(descriptor)
        if len(calls) == 3:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail_on_third_file)
    with pytest.raises(cptm.OutputError, match="No space left"):
        cptm.export(cptm.LDA(2, max_iter=2).fit(np.eye(4) * 3), "out")
    assert read_directory("out") == before


@pytest.mark.parametrize("options", ["", "--no-checkpoint"])
def test_fit_rejects_an_output_that_another_run_locked(options):
    before = read_directory(".")
    with lock_output("m.cptm"), pytest.raises(cptm.OutputError, match="another run"):
        run_command(f"{FIT} -o m.cptm {options}")
    assert read_directory(".") == before


def test_checkpoint_is_locked_while_open():
    with cptm.Checkpoint("state"), pytest.raises(cptm.OutputError, match="another run"):
        cptm.LDA(2).fit(np.eye(4), checkpoint="state")


def test_checkpoint_leaves_a_users_corpus_with_its_name(sample_corpus):
    sample_corpus.save("study.corpus")
    cptm.LDA(2, max_iter=1).fit(sample_corpus, checkpoint="study")
    assert len(cptm.Corpus.read("study.corpus")) == len(sample_corpus)


def test_open_corpus_survives_truncation_of_its_file():
    cptm.Corpus.from_tokens([["a", "b"] * 200_000]).save("large.corpus")
    script = (
        "import cptm_rs; corpus = cptm_rs.Corpus.read('large.corpus');"
        "open('large.corpus', 'wb').close(); print(corpus.tokens.entries.sum())"
    )
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert int(process.stdout) == 200_000


@requires_posix
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644])
@pytest.mark.parametrize(
    "command",
    [
        "prepare speeches.csv",
        "report m.cptm --corpus speeches.csv",
        "typical m.cptm speeches.csv --topic 0",
    ],
)
def test_output_with_text_is_no_more_readable_than_its_input(command, mode):
    Path("speeches.csv").chmod(mode)
    Path("out").touch()
    Path("out").chmod(0o644)
    run_command(f"{command} -o out")
    assert stat.S_IMODE(Path("out").stat().st_mode) == mode


@requires_posix
def test_partial_file_is_private_if_the_inputs_directory_is():
    Path("private").mkdir(0o700)
    source = Path("speeches.csv").rename("private/speeches.csv")
    source.chmod(0o644)
    with atomic_write("out", "corpus", text_sources=[source]) as file:
        assert stat.S_IMODE(os.fstat(file.fileno()).st_mode) == 0o600


@requires_posix
@pytest.mark.parametrize(
    "command",
    [
        f"{FIT} -q --no-checkpoint -o out",
        "export m.cptm -o out",
        "export m.cptm -o out --format parquet",
        "export m.cptm -o out.xlsx",
        "topics m.cptm",
        "topics m.cptm --format csv",
    ],
)
def test_command_prints_one_error_line_on_full_disk(command):
    script = (
        "import resource, cptm_rs.cli;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)); cptm_rs.cli.main()"
    )
    with Path("stdout").open("wb") as stdout:
        process = subprocess.run(
            [sys.executable, "-B", "-c", script, *command.split()],
            stdout=stdout,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"PYTHONUNBUFFERED": "1" if "csv" in command else ""},
            check=False,
        )
    *notices, error = process.stderr.splitlines()
    assert process.returncode == 1
    assert not any("Error" in line or "Traceback" in line for line in notices), process.stderr
    assert error.startswith("Error: ")
    assert "File too large" in error


@pytest.mark.parametrize("format", ["csv", "parquet", "xlsx"])
def test_labels_that_start_like_formulas_survive_export_and_import(format):
    labels = ["+ pensions", "=1+1", "-5", "@home", "'+ quoted"]
    [path] = cptm.export(
        cptm.load("m.cptm").set_labels(labels), f"{format}", format, tables=["topics"]
    )
    path = path.rename(f"labels.{format}")
    assert cptm.load("m.cptm").set_labels(path).labels_ == dict(enumerate(labels))


def test_messages_and_errors_escape_control_characters(caplog):
    rows = pl.DataFrame({"party": ["A", "\x1b[2JB"], "text": ["many words " * 9, "few"]})
    with caplog.at_level(logging.WARNING, "cptm_rs"):
        cptm.Corpus.read(rows, perspective="party", tagger="none", min_words=5)
    assert "\\x1b[2JB" in caplog.messages[-1]
    assert str(cptm.InputError("a\x1b\nb\x9b é")) == "a\\x1b\\nb\\x9b é"
    assert str(cptm.InputError("a\nb", "  ^")) == "a\\nb\n  ^"
