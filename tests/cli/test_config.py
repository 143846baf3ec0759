import logging
import shutil
import subprocess
import sys

import pytest
from typer.testing import CliRunner

import cptm_rs as cptm
from cptm_rs.cli import app
from tests.support.paths import SAMPLE_CSV

STUDY_CONFIG = """
inputs = "speeches.csv"
output = "study.cptm"
perspective = "party"
topics = 4
since = 1990-01-01
topic_tags = ["NOUN", "VERB"]
keep-names = true
seed = 5

[fit]
iterations = 7
seed = 6

[opinions]
words = 2
"""


def run_app(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


@pytest.fixture
def config_path(tmp_path):
    shutil.copy(SAMPLE_CSV, tmp_path)
    (tmp_path / "study.toml").write_text(STUDY_CONFIG)
    return tmp_path / "study.toml"


def test_config_precedence_is_flag_then_command_table_then_top_level(config_path):
    assert run_app("fit", "-k", 3, "--config", config_path).exit_code == 0
    model = cptm.load(config_path.with_suffix(".cptm"))
    assert isinstance(model, cptm.CPT)
    assert (model.n_components, model.max_iter, model.random_state) == (3, 7, 6)
    assert (model.topic_tags, model.drop_names) == (["NOUN", "VERB"], False)

    stdout = run_app(
        "opinions", config_path.with_suffix(".cptm"), "--long", "--config", config_path
    ).stdout
    assert {line.split()[-4] for line in stdout.splitlines()[1:]} == {"1", "2"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("iteratons = 5", "unknown setting 'iteratons'; did you mean 'iterations'"),
        ("[fit]\nquery = 'x'", "unknown setting 'query' in [fit]"),
        ("[fitt]\nseed = 1", "unknown command 'fitt'; did you mean 'fit'"),
        ("topic = 7", "fit ignores 'topic'; did you mean 'topics'"),
        pytest.param("seed = " + "[" * 5000 + "]" * 5000, "nested too deeply", id="deep list"),
        ("seed = [[1]]", "nested too deeply"),
        ("seed = ", "not valid TOML"),
        ("lda = 'no'", "lda must be true or false"),
        ("topics = 2.5", "Invalid value for '--topics'"),
    ],
)
def test_config_error_names_invalid_key_or_value(config_path, content, message):
    config_path.write_text(content)
    result = run_app(
        "fit", SAMPLE_CSV, "-o", config_path.with_suffix(".cptm"), "--config", config_path
    )
    assert message in f"{result.exception}{result.output}"


def test_config_accepts_key_of_another_command_beside_similar_key(config_path):
    config_path.write_text("topic = 1\n" + STUDY_CONFIG)
    assert run_app("fit", "--config", config_path).exit_code == 0
    assert cptm.load(config_path.with_suffix(".cptm")).n_components_ == 4


def test_config_file_is_rejected_as_output(config_path):
    assert "it is an input" in str(
        run_app("fit", "--config", config_path, "-o", config_path).exception
    )


def test_quiet_works_before_or_after_command(config_path, caplog):
    caplog.set_level(logging.INFO, "cptm_rs")
    run_app("-q", "fit", "--config", config_path)
    run_app("fit", "--config", config_path, "--quiet")
    assert "Wrote" not in caplog.text
    run_app("fit", "--config", config_path)
    assert "Wrote" in caplog.text


def test_command_exits_silently_on_closed_pipe(config_path):
    run_app("fit", "--config", config_path)
    command = [sys.executable, "-m", "cptm_rs", "topics", config_path.with_suffix(".cptm")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
