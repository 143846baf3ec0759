import logging
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import nullcontext

import numpy as np
import pytest
from typer.testing import CliRunner

import cptm_rs as cptm
from cptm_rs.cli import app
from cptm_rs.models import replication
from cptm_rs.models.sampling import checkpoint as checkpoints
from cptm_rs.models.sampling import driver
from tests.support import synthetic
from tests.support.paths import STORED_DIRECTORY

EARLIER_MODEL = (STORED_DIRECTORY / "0.2.0" / "model").read_bytes()

requires_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


@pytest.fixture(scope="module")
def corpus():
    return synthetic.make_synthetic_corpus(0, largest=500).corpus


@pytest.fixture
def interrupt_after(monkeypatch):
    """Return a function that makes the next fit raise a signal once, after the given sweep."""

    def schedule_signal(sweep, signal_number=signal.SIGINT):
        pending = {sweep}

        def report_progress(done):
            if done in pending:
                pending.clear()
                signal.raise_signal(signal_number)

        monkeypatch.setattr(driver, "_POLL_INTERVAL_SECONDS", 0)
        monkeypatch.setattr(driver, "track_progress", lambda *_: nullcontext(report_progress))

    return schedule_signal


def serialize_model(model, directory):
    model.save(directory / "compared")
    content = (directory / "compared").read_bytes()
    (directory / "compared").unlink()
    return content


def run_fit_command(directory, *options, source="speeches.csv"):
    common = ["--perspective", "party", "-k", "5", "--iterations", "60"]
    arguments = ["fit", str(directory / source), *common, "-o", str(directory / "m.cptm"), *options]
    return CliRunner().invoke(app, arguments)


@pytest.fixture
def study_directory(tmp_path, sample_csv):
    shutil.copy(sample_csv, tmp_path)
    return tmp_path


def list_file_names(directory):
    return sorted(path.name for path in directory.iterdir())


@pytest.mark.parametrize(
    ("algorithm", "step", "expected_step"),
    [
        ("gibbs", 1, "pass 1 of 24"),
        ("gibbs", 11, "pass 11 of 24"),
        ("gibbs", 24, "pass 24 of 24"),
        ("gibbs", 79, "sweep 55 of 60"),
        ("gibbs", 84, "sweep 60 of 60"),
        ("gibbs", 99, "sweep 60 of 60"),
        ("scvb", 22, "pass 22 of 60"),
        ("scvb", 75, "pass 60 of 60"),
    ],
)
def test_resume_after_sigint_gives_uninterrupted_model(
    algorithm, step, expected_step, corpus, interrupt_after, tmp_path, caplog
):
    settings = {"n_components": 8, "algorithm": algorithm, "max_iter": 60}
    expected = serialize_model(cptm.CPT(**settings).fit(corpus), tmp_path)
    interrupt_after(step)
    with pytest.raises(KeyboardInterrupt):
        cptm.CPT(**settings).fit(corpus, checkpoint=tmp_path / "state")
    with caplog.at_level(logging.INFO, "cptm_rs"):
        model = cptm.CPT(**settings, n_jobs=1)
        model.fit(corpus, checkpoint=tmp_path / "state", resume=True)
    assert f"from {expected_step}" in caplog.text
    assert serialize_model(model, tmp_path) == expected
    assert list_file_names(tmp_path) == []


@pytest.mark.parametrize("interrupted_run", [0, 2])
def test_resume_of_several_runs_repeats_at_most_the_chosen_one(
    interrupted_run, corpus, interrupt_after, tmp_path, monkeypatch
):
    seeds, run_sampler = [], replication.run_sampler

    def record_run(sampler_input, *arguments):
        if len(seeds) == interrupted_run:
            interrupt_after(5)
        seeds.append(sampler_input.sampler_config.seed)
        return run_sampler(sampler_input, *arguments)

    monkeypatch.setattr(replication, "run_sampler", record_run)
    model = cptm.CPT(5, max_iter=4, n_runs=4, random_state=None)
    with pytest.raises(KeyboardInterrupt):
        model.fit(corpus, checkpoint=tmp_path / "state")
    content = serialize_model(
        model.fit(corpus, checkpoint=tmp_path / "state", resume=True), tmp_path
    )
    assert seeds[interrupted_run + 1 : 5] == replication.derive_seeds(seeds[0], 4)[interrupted_run:]
    assert len(seeds) <= 6
    assert content == serialize_model(model.set_params(random_state=seeds[0]).fit(corpus), tmp_path)


@requires_posix
def test_sigterm_saves_checkpoint_with_drawn_seed(corpus, interrupt_after, tmp_path):
    interrupt_after(7, signal.SIGTERM)
    handler = signal.signal(signal.SIGTERM, signal.SIG_DFL)
    try:
        with pytest.raises(SystemExit, match="143"):
            cptm.LDA(4, max_iter=9, random_state=None).fit(corpus, checkpoint=tmp_path / "state")
        assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    finally:
        signal.signal(signal.SIGTERM, handler)
    model = cptm.LDA(4, max_iter=9, random_state=None)
    model.fit(corpus, checkpoint=tmp_path / "state", resume=True)
    refitted = cptm.LDA(4, max_iter=9, random_state=model.fitted_.sampler_config.seed).fit(corpus)
    assert np.array_equal(model.topic_word_, refitted.topic_word_)


def test_resume_rejects_other_data_or_settings_and_keeps_checkpoint(
    corpus, interrupt_after, tmp_path
):
    interrupt_after(3)
    with pytest.raises(KeyboardInterrupt):
        cptm.CPT(4).fit(corpus, checkpoint=tmp_path / "state")
    before = (tmp_path / "state").read_bytes()
    other = synthetic.make_synthetic_corpus(1, largest=500).corpus
    for model, data, cause in [
        (cptm.CPT(4), other, "the counted words"),
        (cptm.LDA(4), corpus, "the counted words"),
        (cptm.CPT(5), corpus, "n_topics"),
        (cptm.CPT(4, random_state=1), corpus, "seed"),
        (cptm.CPT(4, shrink=False), corpus, "shrink"),
    ]:
        with pytest.raises(cptm.SettingError, match=f"differs in {cause}"):
            model.fit(data, checkpoint=tmp_path / "state", resume=True)
    assert (tmp_path / "state").read_bytes() == before


def test_fit_opens_checkpoint_outside_with_block(corpus, interrupt_after, tmp_path, caplog):
    checkpoint = cptm.Checkpoint(tmp_path / "state", resume=True)
    interrupt_after(3)
    with pytest.raises(KeyboardInterrupt):
        cptm.LDA(4, max_iter=5).fit(corpus, checkpoint=checkpoint)
    with caplog.at_level(logging.INFO, "cptm_rs"):
        cptm.LDA(4, max_iter=5).fit(corpus, checkpoint=checkpoint)
    assert "from pass 3 of 24" in caplog.text
    assert list_file_names(tmp_path) == []


def test_fit_does_not_overwrite_file_of_another_kind(corpus, sample_model_file, tmp_path):
    shutil.copy(sample_model_file, tmp_path / "model")
    with pytest.raises(cptm.FileFormatError, match="is a model"):
        cptm.LDA(2).fit(corpus, checkpoint=tmp_path / "model")
    assert (tmp_path / "model").read_bytes() == sample_model_file.read_bytes()


def test_fit_command_resumes_without_reading_inputs(study_directory, interrupt_after, monkeypatch):
    assert run_fit_command(study_directory).exit_code == 0
    expected = (study_directory / "m.cptm").read_bytes()
    (study_directory / "m.cptm").write_bytes(EARLIER_MODEL)
    interrupt_after(30)
    assert run_fit_command(study_directory).exit_code == 130
    assert (study_directory / "m.cptm").read_bytes() == EARLIER_MODEL

    for options, cause in [(["--seed", "1"], "random_state"), (["--min-words", "9"], "min_words")]:
        assert f"differs in {cause}" in str(
            run_fit_command(study_directory, "--resume", *options).exception
        )
    (study_directory / "fewer.csv").write_text(
        (study_directory / "speeches.csv").read_text().rpartition("\n4")[0]
    )
    assert "differs in input files" in str(
        run_fit_command(study_directory, "--resume", source="fewer.csv").exception
    )
    (study_directory / "fewer.csv").unlink()

    monkeypatch.setattr("cptm_rs.cli.options.ReadOptions.read", None)
    assert run_fit_command(study_directory, "--resume", "--threads", "1").exit_code == 0
    assert (study_directory / "m.cptm").read_bytes() == expected
    assert list_file_names(study_directory) == ["m.cptm", "speeches.csv"]


def test_fit_command_ignores_checkpoint_in_input_directory(study_directory, interrupt_after):
    interrupt_after(30)
    assert run_fit_command(study_directory, source=".").exit_code == 130
    assert run_fit_command(study_directory, "--resume", source=".").exit_code == 0


def test_different_fit_overwrites_only_short_checkpoint(
    study_directory, interrupt_after, monkeypatch
):
    assert run_fit_command(study_directory, "--seed", "1").exit_code == 0
    expected = (study_directory / "m.cptm").read_bytes()
    interrupt_after(30)
    run_fit_command(study_directory)
    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "_OVERWRITE_LIMIT_SECONDS", 0)
        assert "finish that fit" in str(run_fit_command(study_directory, "--seed", "1").exception)
    assert run_fit_command(study_directory, "--seed", "1").exit_code == 0
    assert (study_directory / "m.cptm").read_bytes() == expected


def test_unrecoverable_error_deletes_cached_corpus(study_directory):
    assert "vocabulary" in str(run_fit_command(study_directory, "--min-count", "99999").exception)
    assert list_file_names(study_directory) == ["speeches.csv"]


def test_full_disk_preserves_model_and_checkpoint(study_directory, monkeypatch, caplog):
    run_fit_command(study_directory)
    expected, successful_writes, fsync = (
        (study_directory / "m.cptm").read_bytes(),
        iter(range(12)),
        os.fsync,
    )
    (study_directory / "m.cptm").write_bytes(EARLIER_MODEL)

    def fsync_until_disk_full(descriptor):
        if next(successful_writes, None) is None:
            raise OSError(28, "No space left on device")
        fsync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync_until_disk_full)
        assert "No space left" in str(
            run_fit_command(study_directory, "--checkpoint-every", "0").exception
        )
    assert (study_directory / "m.cptm").read_bytes() == EARLIER_MODEL
    with caplog.at_level(logging.INFO, "cptm_rs"):
        assert run_fit_command(study_directory, "--resume").exit_code == 0
    assert "from pass 10 of 24" in caplog.text
    assert (study_directory / "m.cptm").read_bytes() == expected


@requires_posix
def test_resume_after_random_sigkills_gives_same_model(study_directory):
    """benches/robustness/kills.py does this fifty times, on a real corpus."""
    command = [sys.executable, "-m", "cptm_rs", "fit", "speeches.csv", "--perspective", "party"]
    command += ["--iterations", "400", "-o", "m.cptm", "--resume", "--checkpoint-every"]
    subprocess.run([*command, "60"], cwd=study_directory, check=True)
    expected, generator = (study_directory / "m.cptm").read_bytes(), random.Random(0)
    (study_directory / "m.cptm").write_bytes(EARLIER_MODEL)
    for _ in range(3):
        with subprocess.Popen([*command, "0"], cwd=study_directory) as process:
            while process.poll() is None and not list(study_directory.glob(".*.partial")):
                time.sleep(0.001)
            time.sleep(generator.uniform(0, 0.05))
            process.kill()
        assert (study_directory / "m.cptm").read_bytes() in (EARLIER_MODEL, expected)
    subprocess.run([*command, "60"], cwd=study_directory, check=True)
    assert (study_directory / "m.cptm").read_bytes() == expected
    assert list_file_names(study_directory) == ["m.cptm", "speeches.csv"]


def test_resume_ignores_cached_corpus_of_another_fit(study_directory, interrupt_after):
    run_fit_command(study_directory)
    expected = (study_directory / "m.cptm").read_bytes()
    interrupt_after(30)
    run_fit_command(study_directory)
    other = cptm.Corpus.read(
        study_directory / "speeches.csv", perspective="party", where="party=Market"
    )
    other.save(study_directory / "m.cptm.checkpoint.corpus")
    assert run_fit_command(study_directory, "--resume").exit_code == 0
    assert (study_directory / "m.cptm").read_bytes() == expected


@requires_posix
def test_interrupted_fit_names_its_private_copy_of_the_text(
    study_directory, interrupt_after, caplog
):
    (study_directory / "speeches.csv").chmod(0o600)
    interrupt_after(30)
    run_fit_command(study_directory)
    assert "m.cptm.checkpoint.corpus holds the whole text" in caplog.text
    assert [path.stat().st_mode & 0o777 for path in study_directory.glob("m.cptm.*")] == [
        0o600,
        0o600,
    ]


@pytest.mark.parametrize("change", ["none", "counted words", "cached corpus"])
def test_resume_finishes_an_interrupted_fit_of_0_2_0(change, tmp_path, monkeypatch, caplog):
    stored = STORED_DIRECTORY / "0.2.0"
    for path in [stored / "speeches.csv", *stored.glob("interrupted.*")]:
        shutil.copyfile(path, tmp_path / path.name)
    monkeypatch.chdir(tmp_path)
    corpus = cptm.Corpus.read("speeches.csv", perspective="party")
    if change == "counted words":
        monkeypatch.setattr(checkpoints.SamplerInput, "digest", "other words")
    elif change == "cached corpus":
        other = cptm.Corpus.read("speeches.csv", perspective="party", where="party=Market")
        other.save("interrupted.cptm.checkpoint.corpus")
    command = "fit speeches.csv --perspective party -k 3 --iterations 20000 -o interrupted.cptm"
    CliRunner().invoke(app, [*command.split(), "--resume", "--threads=1"], catch_exceptions=False)
    model = cptm.load("interrupted.cptm")
    assert model.doc_topic_.shape == (len(corpus), 3)
    assert model.perspectives_ == corpus.perspectives
    assert change != "counted words" or "sampling again from sweep 0" in caplog.text
    assert list_file_names(tmp_path) == ["interrupted.cptm", "speeches.csv"]


def test_option_absent_from_a_checkpoint_has_its_default(study_directory, sample_corpus):
    def interrupt_resumed_fit(options):
        with cptm.Checkpoint(study_directory / "state", resume=True) as checkpoint:
            checkpoint.corpus(lambda: sample_corpus, options, {}, {"added": 3})
            raise KeyboardInterrupt

    for options in ({}, {"added": 3}):
        with pytest.raises(KeyboardInterrupt):
            interrupt_resumed_fit(options)
    with pytest.raises(cptm.SettingError, match="differs in added"):
        interrupt_resumed_fit({"added": 4})
