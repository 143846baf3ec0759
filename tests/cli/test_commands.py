import io
import json
import subprocess
import sys
from dataclasses import asdict

import polars as pl
import pytest

import cptm_rs as cptm
from cptm_rs.cli import main
from cptm_rs.cli.options import ReadOptions


@pytest.fixture
def run_main(monkeypatch, capsys):
    """Return a function that runs `main` and returns its exit code or message, and stdout."""

    def run_command(*arguments):
        monkeypatch.setattr(sys, "argv", ["cptm-rs", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_info:
            main()
        return exit_info.value.code, capsys.readouterr().out

    return run_command


def parse_table(result):
    code, stdout = result
    assert code == 0
    return pl.read_csv(io.StringIO(stdout))


def test_main_writes_results_to_stdout_and_notices_to_stderr(
    sample_csv, sample_model_file, tmp_path
):
    def run_process(*arguments):
        return subprocess.run(
            [sys.executable, "-m", "cptm_rs", *arguments],
            capture_output=True,
            text=True,
            cwd=tmp_path,
        )

    fit = run_process(
        "fit", sample_csv, "--perspective", "party", "-k", "5", "--runs", "1", "-o", "m"
    )
    assert (fit.returncode, fit.stdout) == (0, "")
    assert "5 topics, 4 perspectives, 480 documents" in fit.stderr
    assert f"vocabulary of {len(cptm.load(tmp_path / 'm').vocabulary_):,} words" in fit.stderr
    assert (tmp_path / "m").read_bytes() == sample_model_file.read_bytes()
    failed = run_process("topics", "absent")
    assert (failed.returncode, failed.stdout, failed.stderr) == (
        1,
        "",
        "Error: There is no file absent.\n",
    )


def test_fit_of_prepared_corpus_gives_same_model(run_main, sample_csv, sample_model_file, tmp_path):
    code, summary = run_main("prepare", sample_csv, "--perspective", "party", "-o", tmp_path / "c")
    assert code == 0
    assert summary.splitlines()[1].split()[:3] == ["Greens", "120", "120"]
    options = ("-k", 5, "--runs", 1, "--threads", 1, "-o", tmp_path / "m")
    assert run_main("fit", tmp_path / "c", *options)[0] == 0
    assert run_main("replay", tmp_path / "m", sample_csv)[0] == 0
    assert cptm.load(tmp_path / "m").fitted_.digest == cptm.load(sample_model_file).fitted_.digest


def test_fit_without_perspective_fits_lda(run_main, sample_csv, tmp_path):
    assert run_main("fit", sample_csv, "--iterations", 3, "-o", tmp_path / "m")[0] == 0
    assert isinstance(cptm.load(tmp_path / "m"), cptm.LDA)
    assert (
        "LDA model, which has no opinions" in run_main("opinions", tmp_path / "m", "--topic", 0)[0]
    )


@pytest.mark.parametrize(
    ("arguments", "columns", "height"),
    [
        ("topics", "topic share words", 5),
        ("opinions --topic 3", "topic perspective", 4),
        ("opinions --query buses", "perspective", 4),
        ("contested", "topic divergence by_chance excess", 5),
        ("contested --of words --top 7", "word divergence", 7),
        ("distances --each-topic", "topic perspective other distance", 60),
        ("positions", "perspective left_right left_right_low left_right_high", 4),
        ("dimensions", "dimension p_value left_right date size government", 3),
        ("positions --anchors Workers Market --control year", "perspective left_right", 4),
        ("tone --topic 1", "perspective tone tone_low tone_high", 4),
        ("poles --dimensions 2", "dimension pole words", 4),
        ("shares --by year --topic 0", "year topic share low high", 4),
        ("typical --topic 1 -n 2", "id perspective share", 2),
        ("concordance INPUT --word fast -n 3", "id perspective speaker date", 3),
        ("infer INPUT", "id topic_0 topic_1", 480),
        ("attribute INPUT", "id predicted perplexity", 480),
        ("attribute INPUT --merge-by debate_id", "id predicted perplexity", 240),
    ],
)
def test_query_command_prints_expected_table(
    run_main, sample_model_file, sample_csv, arguments, columns, height
):
    name, *rest = (sample_csv if word == "INPUT" else word for word in arguments.split())
    table = parse_table(run_main(name, sample_model_file, *rest, "--format", "csv"))
    assert table.columns[: len(columns.split())] == columns.split()
    assert table.height == height


def test_infer_does_not_merge_prepared_corpus_by_default(
    run_main, sample_csv, sample_model_file, tmp_path
):
    run_main(
        "prepare",
        sample_csv,
        "--perspective",
        "party",
        "--merge-by",
        "debate_id",
        "-o",
        tmp_path / "c",
    )
    assert (
        parse_table(run_main("infer", sample_model_file, tmp_path / "c", "--format", "csv")).height
        == 480
    )


def test_topics_gives_same_table_in_every_format(
    run_main, sample_model, sample_model_file, tmp_path
):
    expected = sample_model.topics()
    assert run_main("topics", sample_model_file, "--output", tmp_path / "t.json") == (0, "")
    assert json.loads((tmp_path / "t.json").read_text()) == expected.to_dicts()
    words = expected["words"].list.join(", ").to_list()
    assert (
        parse_table(run_main("topics", sample_model_file, "--format", "CSV"))["words"].to_list()
        == words
    )
    assert run_main("topics", sample_model_file)[1].splitlines()[1].endswith(words[0])


def test_opinions_escapes_names_for_spreadsheets_and_terminals(run_main, tmp_path):
    parties = ["=1+1", "-5", "[red]\x1b[2J"]
    cptm.CPT(1).fit(cptm.Corpus.from_tokens([["a"]] * 3, [["b"]] * 3, parties)).save(tmp_path / "m")
    table = parse_table(run_main("opinions", tmp_path / "m", "--format", "csv"))
    assert table["perspective"].to_list() == ["-5", "'=1+1", parties[2]]
    assert "[red] [2J" in run_main("opinions", tmp_path / "m")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit in.csv --perspective fraction -o m", "its columns are 'id', 'party'"),
        ("fit in.csv -k 0 -o m", "from 1 to 10,000, not 0"),
        ("fit in.csv --min-count 100000 -o m", "vocabulary of topic words is empty"),
        ("fit in.csv --language pl -o m", "--tagger"),
        ("fit in.csv --text absent -o no/directory/m", "Cannot write no/directory/m"),
        ("fit in.csv -o ./in.csv", "it is an input"),
        ("prepare . -o in.csv", "it is an input"),
        ("topics model -o model", "it is an input"),
        ("infer model in.csv -o in.csv", "it is an input"),
        ("topics cut", "damaged or incomplete"),
        ("topics in.csv", "not a cptm-rs model"),
        ("opinions model --topic -1", "from 0 to 4, not -1"),
    ],
)
def test_main_reports_invalid_input_in_one_line_and_changes_no_file(
    run_main, sample_csv, sample_model_file, tmp_path, monkeypatch, arguments, message
):
    model = sample_model_file.read_bytes()
    files = {"in.csv": sample_csv.read_bytes(), "model": model, "cut": model[:-100]}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    monkeypatch.chdir(tmp_path)
    error, stdout = run_main(*arguments.split())
    assert message in error
    assert "\n" not in error
    assert not stdout
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == files


def test_reading_to_dict_has_every_option():
    options = ReadOptions(text="body", merge_by="debate", since="2001", until="2002", min_words=3)
    assert options.to_dict() == asdict(options)
