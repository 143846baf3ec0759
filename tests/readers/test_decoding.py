"""Encoding detection and its warnings."""

import polars as pl
import pytest

from cptm_rs.errors import InputError
from tests.support.read_back import read_source


def test_read_source_aggregates_windows_1252_warnings(tmp_path, caplog):
    for index in range(5):
        (tmp_path / f"{index}.txt").write_bytes("Het café.".encode("cp1252"))
    assert read_source(tmp_path).texts.to_list() == ["Het café."] * 5
    first, rest = caplog.messages
    assert "'Het café.'" in first
    assert "5 files" in rest


@pytest.mark.parametrize("codec", ["mac-roman", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "De reële kosten van de patiënten in Italië zijn geëvalueerd, en dat is één zorg.",
        "Die Bürger müssen für größere Straßen und höhere Löhne zahlen.",
        "Le ministère a présenté une réforme très contestée à l'Assemblée.",
    ],
)
def test_read_source_tells_mac_roman_from_windows_1252(tmp_path, codec, text):
    (tmp_path / "a.csv").write_text(f'party,text\rA,"{text}"\r', codec)
    assert read_source(tmp_path).texts.to_list() == [text]


def test_read_source_names_line_of_invalid_byte_in_long_utf8_file(tmp_path):
    (tmp_path / "a.csv").write_bytes(("id,text\n" + "1,België\n" * 9000).encode() + b"2,caf\xe9\n")
    with pytest.raises(InputError, match="line 9002: this is not valid utf-8"):
        read_source(tmp_path)


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
@pytest.mark.parametrize("party", ["Grüne", "Единство"])
@pytest.mark.parametrize("ascii_row_count", [0, 9000])
def test_read_source_names_line_of_early_invalid_byte(tmp_path, suffix, party, ascii_row_count):
    rows = pl.DataFrame({"party": ["A", "X", *["A"] * ascii_row_count, party], "text": "a word"})
    content = (rows.write_csv() if suffix == "csv" else rows.write_ndjson()).encode()
    (tmp_path / f"a.{suffix}").write_bytes(content.replace(b"X", b"\xe9"))
    with pytest.raises(InputError, match=f"line {2 + (suffix == 'csv')}: this is not valid utf-8"):
        read_source(tmp_path)


@pytest.mark.parametrize(
    ("codec", "text"),
    [("cp1252", "Der »Fuß« ist breit."), ("mac-roman", "L\u2019école a été créée à côté.")],
)
def test_read_source_reads_legacy_bytes_that_form_utf8_by_accident(tmp_path, codec, text):
    (tmp_path / "a.txt").write_text(text, codec)
    assert read_source(tmp_path).texts.to_list() == [text]
