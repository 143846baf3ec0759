"""Tables as R, MALLET, manifestoR and scrapers write them."""

import csv
import io
import json
import random

import polars as pl
import pytest

import cptm_rs as cptm
from cptm_rs.errors import InputError, SettingError
from cptm_rs.readers import read_table, store
from tests.support.read_back import read_source

TEXTS = ['She said "no", twice.', 'Two\nlines and "NA"', "Third; text"]
PARTIES = ["Red", None, "NA"]


def format_r_table(separator, quote_escape, row_names):
    """Return what `write.table` writes; `row_names` is "blank" for `col.names=NA`."""

    def quote(cell):
        return "NA" if cell is None else '"' + cell.replace('"', quote_escape) + '"'

    rows = [[""] * (row_names == "blank") + ["party", "text"]]
    for number, cells in enumerate(zip(PARTIES, TEXTS, strict=True), 1):
        rows.append([str(number)] * bool(row_names) + list(cells))
    return "".join(separator.join(map(quote, row)) + "\n" for row in rows)


@pytest.mark.parametrize("row_names", [None, "blank", "omitted"])
@pytest.mark.parametrize("quote_escape", ['""', '\\"'])
@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
def test_read_source_reads_r_write_table(tmp_path, separator, quote_escape, row_names):
    (tmp_path / "a.txt").write_text(format_r_table(separator, quote_escape, row_names))
    source = read_source(tmp_path, columns=["party"])
    assert (source.rows["party"].to_list(), source.texts.to_list()) == (PARTIES, TEXTS)


def test_read_table_matches_csv_module_at_any_batch_size(tmp_path, monkeypatch):
    rng = random.Random(0)
    for _ in range(40):
        rows = [
            [f"x{''.join(rng.choices('a,;"\n é\\', k=rng.randrange(6)))}x" for _ in range(3)]
            for _ in range(rng.randrange(1, 9))
        ]
        content = io.StringIO()
        csv.writer(content).writerows([["a", "b", "text"], *rows])
        (tmp_path / "a.csv").write_text(content.getvalue() + rng.choice(["", "\n", ",,,\n"]))
        monkeypatch.setattr(store, "BATCH_BYTES", rng.choice([2, 60, 10**6]))
        assert read_table(tmp_path / "a.csv", ["text"]).rows() == list(map(tuple, rows))


@pytest.mark.parametrize("suffix", ["csv", "ndjson", "json"])
def test_read_table_reads_more_than_1000_columns(tmp_path, suffix):
    frame = pl.DataFrame({f"c{index}": [str(index), "x"] for index in range(1001)})
    getattr(frame, f"write_{suffix}")(tmp_path / f"a.{suffix}")
    assert read_table(tmp_path / f"a.{suffix}").equals(frame)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ('{"a": NaN, "b": "y"}', {"a": None, "b": "y"}),
        ('{"a": ["p", "q"], "b": 7.0}', {"a": "p q", "b": "7"}),
        ('{"a": "[1st Day]", "c": "z"}', {"a": "[1st Day]", "b": None, "c": "z"}),
        ('{"a": {"d": true}, "b": null}', {"a": None, "b": None, "a.d": "true"}),
        ('{"A": 1234567890123456789, "b": "y"}', {"a": "1234567890123456789", "b": "y"}),
    ],
)
def test_read_table_keeps_json_line_that_differs_from_first(tmp_path, line, expected):
    (tmp_path / "a.jsonl").write_text(f'{{"a": "x", "b": "y"}}\n{line}\n')
    assert read_table(tmp_path / "a.jsonl").row(1, named=True) == expected


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a.parquet"])
def test_read_source_splits_speeches_but_joins_tokens_and_paragraphs(tmp_path, name):
    texts = ["We want more schools.", "We want lower taxes."]
    records = [
        {"id": None, "party": "A", "text": texts},
        {"id": None, "party": "B", "text": ["more", "schools"]},
        {"id": "7", "party": "C", "text": texts},
    ]
    if name == "a.parquet":
        pl.DataFrame(records).write_parquet(tmp_path / name)
    else:
        lines = "\n".join(map(json.dumps, records))
        (tmp_path / name).write_text(json.dumps(records) if name == "a.json" else lines)
    source = read_source(tmp_path)
    assert source.texts.to_list() == [*texts, "more schools", " ".join(texts)]
    assert source.rows["party"].to_list() == list("AABC")
    assert source.rows["record"].to_list() == ["1", "1", None, None]


@pytest.mark.parametrize(
    "content",
    [
        "manifesto_id,cmp_code,text\n11_201505,NA,a\n11_201912,101,b\n22_201505,101,c\n",
        "party,date,cmp_code,text\n11,201505,NA,a\n11,201912,101,b\n22,201505,101,c\n",
    ],
)
def test_read_source_keeps_manifestos_of_one_table_apart(tmp_path, content):
    (tmp_path / "all.csv").write_text(content)
    rows = read_source(tmp_path).rows
    assert rows["debate_id"].to_list() == ["11_201505", "11_201912", "22_201505"]
    assert rows["party"].to_list() == ["11", "11", "22"]


def test_read_source_reads_one_document_per_line(tmp_path):
    (tmp_path / "a.txt").write_text("d1\tRed Party\tFirst, text\n\nd2 Blue second one\n")
    source = read_source(tmp_path, lines="mallet")
    assert source.rows.select("id", "party").rows() == [("d1", "Red Party"), ("d2", "Blue")]
    assert source.texts.to_list() == ["First, text", "second one"]
    source = read_source(tmp_path, lines="plain")
    assert (source.rows["line"].to_list(), source.texts[1]) == (["1", "3"], "d2 Blue second one")
    with pytest.raises(SettingError, match="plain or mallet"):
        read_source(tmp_path, lines="yes")


def test_fit_rejects_single_document(tmp_path):
    (tmp_path / "a.txt").write_text("The schools need teachers.\n" * 9)
    with pytest.raises(InputError, match=r"One document cannot be fitted.*--lines"):
        cptm.LDA(2).fit(cptm.Corpus.read(tmp_path / "a.txt", language="en"))


@pytest.mark.parametrize(
    ("limit", "expected"),
    [(32_767, "32,767 characters, the limit of an Excel"), (1000, "1,000 char"), (None, None)],
)
def test_read_source_reports_only_truncated_texts(limit, expected, caplog):
    rng = random.Random(0)
    texts = [("words" * int(rng.lognormvariate(6, 1.5)))[:limit] for _ in range(300)]
    read_source(pl.DataFrame({"text": texts}))
    assert expected in caplog.text if expected else not caplog.messages
