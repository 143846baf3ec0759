"""`export` in the tidy formats, and its argument validation."""

import re

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

import cptm_rs as cptm
from cptm_rs.cli import app


def test_export_parquet_equals_model_tables(labeled_model, tmp_path):
    cptm.export(labeled_model, tmp_path, "parquet")
    assert_frame_equal(pl.read_parquet(tmp_path / "positions.parquet"), labeled_model.positions())
    documents = pl.read_parquet(tmp_path / "documents.parquet")
    shares = documents.select("topic_0", "topic_1", "topic_2")
    np.testing.assert_array_equal(shares[1:], labeled_model.doc_topic_[1:])
    assert shares.row(0) == (None, None, None)
    assert documents["input_topic_1"][0] == "mine"


def test_export_csv_escapes_formulas(labeled_model, tmp_path):
    cptm.export(labeled_model, tmp_path / "new", tables=["topics"])
    assert [path.name for path in (tmp_path / "new").glob("[!.]*")] == ["topics.csv"]
    assert pl.read_csv(tmp_path / "new/topics.csv")["label"].to_list() == [None, "'=Health", None]


def test_export_xlsx_preserves_formula_like_text(labeled_model, tmp_path):
    cptm.export(labeled_model, tmp_path / "all.xlsx")
    sheets = pl.read_excel(tmp_path / "all.xlsx", sheet_id=0)
    assert sheets["documents"]["note"].to_list() == labeled_model.documents_["note"].to_list()
    assert sheets["topics"]["label"][1] == "=Health"
    np.testing.assert_allclose(sheets["shares"]["share"], labeled_model.shares()["share"])


def test_export_of_count_matrix_model_writes_only_topic_tables(tmp_path):
    files = cptm.export(cptm.LDA(2).fit(np.eye(4) * 3), tmp_path)
    assert [file.stem for file in files] == ["topics", "topic_words", "documents", "trace"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "m.cptm", "--format", "xlsx"], "it is an input"),
        (["-o", "m.cptm"], "name a directory"),
        (["-o", "out", "--format", "dta"], "must be one of csv"),
        (["-o", "out", "--table", "words"], "must be one of topics"),
        (["-o", "out", "--format", "nlesc", "--table", "topics"], "takes no --table"),
    ],
)
def test_export_rejects_invalid_arguments(labeled_model, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    labeled_model.save("m.cptm")
    assert message in str(CliRunner().invoke(app, ["export", "m.cptm", *options]).exception)
    assert [path.name for path in tmp_path.glob("[!.]*")] == ["m.cptm"]


@pytest.mark.parametrize(
    ("name", "read"), [("t.xlsx", pl.read_excel), ("t.parquet", pl.read_parquet)]
)
def test_query_command_infers_table_format_from_suffix(labeled_model, tmp_path, name, read):
    labeled_model.save(tmp_path / "m.cptm")
    CliRunner().invoke(app, ["topics", str(tmp_path / "m.cptm"), "-o", str(tmp_path / name)])
    assert read(tmp_path / name)["label"].to_list() == [None, "=Health", None]


@pytest.mark.parametrize(("name", "table_format"), [("t.tex", "latex"), ("t.md", "markdown")])
def test_export_of_one_table_equals_its_command(labeled_model, tmp_path, name, table_format):
    labeled_model.save(model_path := str(tmp_path / "m.cptm"))
    cptm.export(labeled_model, tmp_path / name, tables=["topics"])
    printed = CliRunner().invoke(app, ["topics", model_path, "--format", table_format]).stdout
    assert (tmp_path / name).read_text() == printed
    assert "=Health" in printed


def test_export_markdown_has_a_heading_for_each_result_table(sample_model, tmp_path):
    cptm.export(sample_model, tmp_path / "all.md", n=3)
    names = re.findall("^## (.*)", (tmp_path / "all.md").read_text(), re.MULTILINE)
    assert {"frames", "positions", "concepts", "tone", "polarization", "trends"} <= set(names)
    assert "documents" not in names


def test_export_skips_inestimable_table_unless_requested(labeled_model, tmp_path):
    files = cptm.export(labeled_model, tmp_path, "latex")
    assert tmp_path / "topics.tex" in files
    assert tmp_path / "trends.tex" not in files
    with pytest.raises(cptm.InputError, match="date"):
        cptm.export(labeled_model, tmp_path, "latex", tables=["trends"])


def test_query_command_keeps_requested_columns(sample_model_file):
    arguments = ["topics", str(sample_model_file), "--format", "csv", "--columns"]
    assert CliRunner().invoke(app, [*arguments, "words, topic"]).stdout.startswith("words,topic\n")
    assert "no column 'x'" in str(CliRunner().invoke(app, [*arguments, "x"]).exception)
