"""Reading CSV, JSON, workbook and columnar tables."""

import gzip
import json
from datetime import date, datetime

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from cptm_rs._utils.columns import find_column, unify_spellings
from cptm_rs.errors import InputError, SettingError
from cptm_rs.readers import files, read_table
from tests.support.paths import WORKBOOK_DIRECTORY
from tests.support.read_back import read_source

CLEAN_CSV = 'id,party,text\n007,NA,"Café, ""€5""\nmore"\n8,Féin,\n'
EXPECTED = [("007", "NA", 'Café, "€5"\nmore'), ("8", "Féin", "")]


@pytest.fixture
def read_content(tmp_path):
    def read_content(content, name="a.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return get_rows(read_source(path, columns=["party"], **options))

    return read_content


def get_rows(source):
    columns = [source.rows[find_column(source.rows, name)] for name in ("id", "party")]
    return list(zip(*columns, source.texts, strict=True))


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_read_source_detects_encoding_and_line_endings(read_content, codec, line_end):
    assert read_content(CLEAN_CSV.replace("\n", line_end).encode(codec)) == EXPECTED


def test_read_source_detects_windows_1252_late_in_file(read_content):
    content = "id,party,text\n" + "1,A,plain words\n" * 30_000 + "2,B,één\n"
    assert read_content(content.encode("cp1252"))[-1] == ("2", "B", "één")


def test_read_source_applies_and_validates_explicit_encoding(read_content):
    content = "id,party,text\n1,A,Łódź\n".encode("cp1250")
    assert read_content(content, encoding="cp1250") == [("1", "A", "Łódź")]
    with pytest.raises(InputError, match="line 2: this is not valid utf-8"):
        read_content(content, encoding="utf-8")
    with pytest.raises(SettingError, match="'klingon'"):
        read_content(content, encoding="klingon")


@pytest.mark.parametrize(
    "content",
    [
        'id;party;text\n007;NA;"Café, ""€5""\nmore"\n8;Féin;\n',
        'sep=|\nid|party|text\n007|NA|"Café, ""€5""\nmore"\n8|Féin|\n',
        'id\tparty\ttext\n007\tNA\t"Café, ""€5""\nmore"\n8\tFéin\t\n',
        ' ID , Party, TEXT ,\n007 , NA, "Café, ""€5""\nmore" ,\n,,,\n\n8,Féin,,\n',
        f"Speeches; by party, 2020\nExported,today\n,,\n{CLEAN_CSV}",
        CLEAN_CSV.replace("\n8", "\nid,party,text\n8"),
    ],
)
@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
def test_read_source_accepts_irregular_delimited_files(read_content, content, name):
    assert read_content(content, name) == EXPECTED


def test_read_source_keeps_quotes_in_unquoted_tsv(read_content):
    content = 'id\tparty\ttext\n1\tA\t"No\n2\tB\tshe said"\n'
    assert read_content(content) == [("1", "A", '"No'), ("2", "B", 'she said"')]


def test_read_source_keeps_commas_in_single_column(tmp_path):
    (tmp_path / "a.csv").write_text("text\nOne, two\nThree; four\n")
    assert read_source(tmp_path).texts.to_list() == ["One, two", "Three; four"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.csv",
            CLEAN_CSV + "9,A,one, two\n",
            "line 5: the header has 3 cells but this row has 4",
        ),
        (
            "a.csv",
            CLEAN_CSV + "9,A,one\ntwo\n",
            "line 6: the header has 3 cells but this row has 1",
        ),
        ("a.csv", CLEAN_CSV + '9,A,"open\n10,B,x\n', "line 5: a quoted cell is not closed"),
        ("a.csv", "id,text,Text\n1,a,b\n", "two columns are called 'Text'"),
        ("a.csv", "id,speech\n1,a\n", "no column 'text'; its columns are 'id', 'speech'"),
        ("a.csv", "", "empty"),
        ("a.csv", bytes(range(256)), "is not text"),
        ("a.csv.gz", gzip.compress(CLEAN_CSV.encode())[:-9], "damaged or incomplete gzip"),
        ("a.jsonl", '{"text": "a"}\n{"text": "b"\n{"text": "c"}', "line 2: this is not valid JSON"),
        ("a.jsonl", '{"text": "a"}\n7\n', "line 2: record 2 is not an object"),
        ("a.json", '[{"text": "\\ud83d"}]', "surrogate"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.json", '{"text":"a","b":' + '{"b":' * 200 + "1" + "}" * 201, "nested too deeply"),
        ("a.parquet", "PAR1 and no more", "damaged"),
        ("a.xlsx", "PK\x03\x04 and no more", "not a readable workbook"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_read_source_error_names_file_and_cause(read_content, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_content(content, name)


def test_read_source_rejects_gzip_over_size_limit(read_content, monkeypatch):
    monkeypatch.setattr(files, "MAX_UNPACKED_BYTES", 20)
    with pytest.raises(InputError, match="more than the limit"):
        read_content(gzip.compress(CLEAN_CSV.encode()))


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table"])
def test_read_source_reads_every_pandas_json_orientation(read_content, orient):
    frame = pd.DataFrame(EXPECTED, columns=["id", "party", "text"])
    assert read_content(frame.to_json(orient=orient), "a.json") == EXPECTED


def test_read_table_flattens_wrapped_json_with_mixed_types(tmp_path):
    rows = [{"id": "007", "by": {"party": "A"}}, {"ID": 8.0, "by": None, "text": ["x", "y"]}]
    (tmp_path / "a.json").write_text(json.dumps({"count": 2, "speeches": rows}))
    table = read_table(tmp_path / "a.json").select("id", "by.party", "text")
    assert table.rows() == [("007", "A", None), ("8", None, "x y")]


def test_read_table_formats_values_identically_across_formats(tmp_path):
    columns = {
        "number": [7.0, 1.5, None],
        "day": [date(2020, 1, 2), None, date(1999, 12, 31)],
        "moment": [datetime(2020, 1, 2), datetime(2020, 1, 2, 3, 4, 5), None],
        "flag": [True, False, None],
        "code": ["007", "NA", None],
    }
    frame = pl.DataFrame(columns)
    frame.write_parquet(tmp_path / "a.parquet")
    frame.write_excel(tmp_path / "a.xlsx", position="B3")
    frame.write_ipc_stream(tmp_path / "a.arrow")
    for source in (frame, frame.lazy(), pd.DataFrame(columns), *tmp_path.iterdir()):
        assert read_table(source).rows() == [
            ("7", "2020-01-02", "2020-01-02", "true", "007"),
            ("1.5", None, "2020-01-02 03:04:05", "false", "NA"),
            (None, "1999-12-31", None, None, None),
        ]


def test_read_source_selects_sheets_with_required_columns(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
        workbook.add_worksheet("Notes").write_row(0, 0, ["About", "this file"])
        for row in EXPECTED:
            sheet = workbook.add_worksheet()
            for row_index, cells in enumerate([["Title"], [], ["id", "party", "text"], row]):
                sheet.write_row(row_index, 0, cells)
    assert get_rows(read_source(tmp_path)) == EXPECTED


@pytest.mark.parametrize("suffix", ["xls", "xlsb", "ods"])
def test_read_table_reads_xls_xlsb_and_ods(suffix):
    """The fixtures come from xlwt, pyxlsbwriter and odswriter, and have a title row."""
    table = read_table(WORKBOOK_DIRECTORY / f"speeches.{suffix}", ["text"])
    assert table.columns == ["id", "party", "text", "seats", "date"]
    assert table.rows() == [
        ("007", "NA", 'Café, "€5"', "7", "2020-01-02"),
        ("8", "Féin", None, "1.5", "1999-12-31"),
    ]


def test_read_source_keeps_empty_rows_of_text_only_frame():
    source = read_source(pl.DataFrame({"text": ["a", "", None, "b"]}))
    assert (source.texts.to_list(), source.rows.height) == (["a", "", "", "b"], 4)


def test_unify_spellings_uses_most_frequent_spelling():
    spellings = pl.Series(["vvd", " VVD", "VVD\xa0", "Fe\u0301in", "féin", "", None])
    assert unify_spellings(spellings).to_list() == [*["VVD"] * 3, "Féin", "Féin", None, None]
