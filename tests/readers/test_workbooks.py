"""The choice of sheets, and sheets with stray cells."""

import struct
import zipfile
from pathlib import Path

import pytest
import xlsxwriter

from cptm_rs.errors import InputError
from cptm_rs.readers.tables import read_table
from tests.support.read_back import read_source

SPEECH = "We want more schools and lower taxes."


def write_workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as workbook:
        for name, rows in sheets.items():
            sheet = workbook.add_worksheet(name)
            for index, cells in enumerate(rows):
                sheet.write_row(index, 0, cells)
    return path


@pytest.mark.parametrize(
    ("header", "missing"), [(["Party name", "text"], "party"), (["party", "Speech"], "text")]
)
def test_read_source_rejects_skipped_sheet_of_documents(tmp_path, header, missing):
    path = write_workbook(
        tmp_path / "a.xlsx", Old=[["party", "text"], ["A", SPEECH]], New=[header, ["B", SPEECH]]
    )
    with pytest.raises(InputError, match=f"sheet 'New' has no column '{missing}'.*--sheet"):
        read_source(path, columns=["party"])
    assert read_source(path, columns=["party"], sheet="old").rows["party"].to_list() == ["A"]
    with pytest.raises(InputError, match="no sheet 'X'; its sheets are 'Old', 'New'"):
        read_source(path, sheet=["X"])


def test_read_source_skips_codebook_and_lookup_sheets(tmp_path):
    path = write_workbook(
        tmp_path / "a.xlsx",
        Codebook=[["variable", "meaning"], ["text", "The speech"], ["party", "The party"]],
        Parties=[["party", "seats"], ["A", 7]],
        Data=[["party", "text"], ["A", SPEECH]],
    )
    assert read_source(path, columns=["party"]).texts.to_list() == [SPEECH]


@pytest.mark.parametrize("value", ["x", None])
def test_read_source_rejects_far_cell_only_if_filled(tmp_path, value):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_column(0, 0, ["text", SPEECH])
        sheet.write(59_999, 999, value, workbook.add_format({"bold": True}))
    if value is None:
        assert read_source(tmp_path).texts.to_list() == [SPEECH]
    else:
        with pytest.raises(InputError, match="row 60,000 and column 1,000"):
            read_source(tmp_path)


def test_read_table_skips_chart_sheet_of_xlsb(tmp_path):
    original = Path(__file__).parents[1] / "workbooks" / "speeches.xlsb"
    # A BrtBundleSh record (visibility, tab id, relationship id, name) after BrtBeginBundleShs.
    fields = struct.pack(
        "<III8sI10s", 0, 2, 4, "rId9".encode("utf-16-le"), 5, "Chart".encode("utf-16-le")
    )
    insertions = {
        "xl/workbook.bin": (b"\x8f\x01\x00", b"\x9c\x01" + bytes([len(fields)]) + fields),
        "xl/_rels/workbook.bin.rels": (
            b'/package/2006/relationships">',
            b'<Relationship Id="rId9" Target="chartsheets/sheet1.bin" Type="http://'
            b'schemas.openxmlformats.org/officeDocument/2006/relationships/chartsheet"/>',
        ),
    }
    with zipfile.ZipFile(original) as source, zipfile.ZipFile(tmp_path / "a.xlsb", "w") as target:
        for name in source.namelist():
            marker, addition = insertions.get(name, (b"", b""))
            assert marker in source.read(name)
            target.writestr(name, source.read(name).replace(marker, marker + addition, 1))
        target.writestr("xl/chartsheets/sheet1.bin", b"\x81\x01\x00\x82\x01\x00")
    assert read_table(tmp_path / "a.xlsb", ["text"]).equals(read_table(original, ["text"]))
