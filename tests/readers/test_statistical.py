"""Stata, SPSS and R data files."""

import sys
from datetime import date

import pandas as pd
import pyreadstat
import pytest
import rdata

from cptm_rs.errors import InputError
from cptm_rs.readers import read_table


@pytest.mark.parametrize("suffix", ["dta", "sav"])
def test_read_table_applies_value_labels_and_date_formats(tmp_path, suffix):
    columns = {
        "party": [1, 3, None],
        "text": ["é" * 3000, "b", "c"],
        "date": [date(2020, 1, 2)] * 3,
    }
    getattr(pyreadstat, f"write_{suffix}")(
        pd.DataFrame(columns),
        tmp_path / f"a.{suffix}",
        variable_value_labels={"party": {1: "Féin"}},
    )
    assert read_table(tmp_path).rows() == [
        ("Féin", "é" * 3000, "2020-01-02"),
        ("3", "b", "2020-01-02"),
        (None, "c", "2020-01-02"),
    ]


@pytest.mark.parametrize("compression", ["gzip", "xz", None])
def test_read_table_reads_r_factors_and_missing_values(tmp_path, compression):
    party = pd.Categorical.from_codes([0, -1], pd.Index(["NA"], dtype=object))
    columns = {"party": party, "text": pd.array(["é", "b"], "string[python]"), "seats": [7.0, None]}
    rdata.write_rds(tmp_path / "a.rds", pd.DataFrame(columns), compression=compression)
    assert read_table(tmp_path).rows() == [("NA", "é", "7"), (None, "b", None)]


def test_read_table_converts_r_dates_and_haven_labels(tmp_path):
    def strings(*values):
        return f"16 {len(values)} " + " ".join(f"262153 {len(value)} {value}" for value in values)

    def attribute(name, value):
        return f"1026 1 262153 {len(name)} {name} {value}"

    labels = f"526 1 2 {attribute('names', strings('Blue'))} 254"
    classes = strings("haven_labelled", "vctrs_vctr", "double")
    fields = [  # R's ASCII serialization of a tibble with one row.
        "A 2 262144 131840 787 3",
        f"782 1 18262 {attribute('class', strings('Date'))} 254",
        f"782 1 2 {attribute('labels', labels)} {attribute('class', classes)} 254",
        f"782 1 1577880000 {attribute('class', strings('POSIXct', 'POSIXt'))} 254",
        attribute("names", strings("date", "party", "time")),
        attribute("row.names", "13 1 1"),
        attribute("class", strings("tbl_df", "tbl", "data.frame")),
        "254 ",
    ]
    (tmp_path / "a.rds").write_text(" ".join(fields).replace(" ", "\n"))
    assert read_table(tmp_path).rows() == [("2020-01-01", "Blue", "2020-01-01 12:00:00")]


@pytest.mark.parametrize("name", ["a.dta", "a.sav", "a.rds"])
def test_read_table_names_damaged_file_and_missing_extra(tmp_path, monkeypatch, name):
    (tmp_path / name).write_bytes(b"\x01\x02 no data")
    with pytest.raises(InputError, match=f"{name} is not a readable"):
        read_table(tmp_path)
    for library in ("pyreadstat", "rdata"):
        monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(InputError, match=r"cptm-rs\[stats\]"):
        read_table(tmp_path)
