import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

import cptm_rs as cptm
from cptm_rs import validation
from cptm_rs.cli import app
from cptm_rs.validation import Result
from cptm_rs.validation.result import Check


@pytest.fixture
def result():
    main_table = pl.DataFrame(
        {
            "topic": np.array([0, 1], np.uint16),
            "npmi": [0.25, float("nan")],
            "words": [["België", "<b>"], []],
        }
    )
    return Result(
        "coherence", {"topics": main_table, "nothing": main_table.clear()}, "It is <fine>."
    )


def test_load_returns_saved_result_unchanged(result, tmp_path):
    result.save(tmp_path / "r.json")
    loaded = Result.load(tmp_path / "r.json")
    assert (loaded.kind, loaded.sentence) == ("coherence", "It is <fine>.")
    assert list(loaded.tables) == ["topics", "nothing"]
    assert loaded.table["npmi"].to_list() == [0.25, None]
    for name, table in result.tables.items():
        assert_frame_equal(loaded[name], table)
    assert "<fine>" not in loaded._repr_html_()


@pytest.mark.parametrize("content", [b"", b"[1]", b'{"format": "x"}', b"\xff\xfe\x00"])
def test_load_rejects_other_files(content, tmp_path):
    (tmp_path / "r.json").write_bytes(content)
    with pytest.raises(cptm.FileFormatError, match="not a validation result"):
        Result.load(tmp_path / "r.json")


def test_validate_show_prints_any_table_and_does_not_overwrite_input(result, tmp_path):
    result.save(path := tmp_path / "r.json")
    show_arguments = ["validate", "show", str(path), "--format", "csv"]
    assert (
        CliRunner().invoke(app, [*show_arguments, "--table", "nothing"]).stdout
        == "topic,npmi,words\n"
    )
    assert "no table 'x'" in str(
        CliRunner().invoke(app, [*show_arguments, "--table", "x"]).exception
    )
    assert "is an input" in str(
        CliRunner().invoke(app, [*show_arguments, "--save", str(path)]).exception
    )


def test_write_report_matches_results_by_model_digest(speech_model, training_speeches, tmp_path):
    result_path, report_path = tmp_path / "result.json", tmp_path / "report.html"
    validation.coherence(speech_model, training_speeches).save(result_path)
    assert validation.Result.load(result_path).model_digest == speech_model.fitted_.digest
    other = cptm.LDA(4, max_iter=5).fit(training_speeches)
    with pytest.raises(cptm.InputError, match="another model"):
        cptm.write_report(other, report_path, validation=result_path)
    content = json.loads(result_path.read_text()) | {"version": 1}
    del content["model_digest"]
    result_path.write_text(json.dumps(content))
    cptm.write_report(other, report_path, validation=result_path)
    assert "Unverified" in report_path.read_text(encoding="utf-8")


def test_build_result_orders_tables_as_declared_and_rejects_others(result):
    check, table = Check("example", ("main", "optional", "last")), result.table
    assert list(check.build_result({"last": table, "main": table}, "").tables) == ["main", "last"]
    with pytest.raises(ValueError, match="not in tuple"):
        check.build_result({"undeclared": table}, "")
