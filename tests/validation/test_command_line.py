import io
import json
import subprocess
import sys

import polars as pl
from typer.testing import CliRunner

import cptm_rs as cptm
from cptm_rs import validation
from cptm_rs.cli import app


def run_csv_command(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), "--format", "csv"])
    assert result.exception is None, result.exception
    return pl.read_csv(io.StringIO(result.stdout))


def test_validate_commands_print_result_of_each_check(
    party_model, party_splits, experts, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    party_model.save("m.cptm")
    party_splits[1].save("new.corpus")
    experts.write_csv("experts.csv", separator=";", decimal_comma=True)
    assert run_csv_command("validate", "fit", "m.cptm", "new.corpus")["documents"][0] == len(
        party_splits[1]
    )
    assert run_csv_command("validate", "coherence", "m.cptm", "new.corpus")["npmi"].min() > 0
    assert run_csv_command("validate", "opinions", "m.cptm", "new.corpus")["p"][0] < 0.001
    assert run_csv_command("validate", "positions", "m.cptm", "experts.csv")["score"].to_list() == [
        "left"
    ]
    assert run_csv_command("select-k", "new.corpus", "-k", "2:4:2", "-k", "6,8")["k"].to_list() == [
        2,
        4,
        6,
        8,
    ]

    coded = ["validate", "topics", "m.cptm", "new.corpus", "--code", "party", "--repeats", 1]
    mapping = run_csv_command(
        *coded, "--labelled", "l.cptm", "--save", "t.json", "--table", "mapping"
    )
    assert validation.Result.load("t.json")["mapping"]["code"].equals(mapping["code"])
    assert cptm.load("l.cptm").topics()["label"].str.starts_with(mapping["code"]).all()

    sheet = run_csv_command("validate", "intrusion-sheet", "m.cptm")
    sheet.with_columns(intruder="word_2").write_excel("anna.xlsx")
    assert run_csv_command("validate", "intrusion", "m.cptm", "anna.xlsx")["answers"].to_list() == [
        4,
        4,
    ]


def test_validate_stability_compares_feature_sets(tmp_path):
    texts = ["The asylum seekers fear border controls.", "The income tax is a heavy burden."]
    distinct_texts = [f"{text} {number}." for number, text in enumerate(texts * 30)]
    pl.DataFrame({"text": distinct_texts}).write_csv(tmp_path / "s.csv")
    corpus = cptm.Corpus.read(tmp_path / "s.csv", language="en")
    cptm.LDA(2, doc_topic_prior=0.1).fit(corpus).save(tmp_path / "m.cptm")
    words = "validate stability m.cptm s.csv --chunks none --chunks nouns --repeats 2 --format json"
    command = [sys.executable, "-m", "cptm_rs", *words.split()]
    rows = json.loads(subprocess.check_output(command, cwd=tmp_path))
    assert [(row["features"], row["vocabulary"]) for row in rows] == [
        ("chunks=none", 7),
        ("chunks=nouns", 4),
    ]
    assert all(row["stability"] > 0.95 for row in rows)
