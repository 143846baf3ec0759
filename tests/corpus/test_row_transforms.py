"""Row filters, renaming, periods and joins, and the date parsing that they depend on."""

from datetime import date

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cptm_rs as cptm
from cptm_rs._utils.dates import parse_dates
from cptm_rs.corpus.row_transforms import RowTransforms, transform_rows
from cptm_rs.errors import InputError, SettingError
from cptm_rs.readers import get_periods

ROWS = pl.DataFrame(
    {
        "Party": ["VVD", "cda ", "GL", "PvdA", None],
        "date": ["2010-01-05", "2010-10-14", "2012-12-31", "2013-01-01", None],
    }
)
COALITIONS = "2012-11-05,Rutte II,VVD,PvdA,\n2010-10-14,Rutte I,VVD,CDA,PVV\n"


@pytest.fixture
def write_table(tmp_path):
    def write(content):
        (tmp_path / "side.csv").write_text(content)
        return tmp_path / "side.csv"

    return write


@pytest.mark.parametrize(
    "value",
    [
        *("2015-03-24", "2015/3/24", "20150324", "24-03-2015", "3/24/2015", "24.3.15", "24-Mar-15"),
        *("Tuesday 24th of March 2015", "March 24, 2015", "dinsdag 24 maart 2015", "24 mrt. 2015"),
        *("2015-03-24T23:30:00.5-05:00", "3/24/2015 1:05 PM", "Tue Mar 24 10:00:00 2015"),
        *(42087, 42087.5, 1427198400, 1427198400000, date(2015, 3, 24)),
    ],
)
def test_parse_dates_accepts_common_formats(value):
    assert parse_dates(pl.Series([value, None])).to_list() == [date(2015, 3, 24), None]


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.dates(date(1969, 1, 1), date(2025, 12, 31))),
    st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d %B %Y", "%a, %b %d %Y", "%Y%m%d"]),
)
def test_parse_dates_round_trips_a_formatted_column(days, date_format):
    days = [*days, date(2001, 2, 25)]
    assert parse_dates(pl.Series([day.strftime(date_format) for day in days])).to_list() == days


def test_parse_dates_rejects_ambiguous_day_and_month():
    values = pl.Series("date", ["05/05/2015", "03/04/2015"])
    with pytest.raises(InputError, match=r"'03/04/2015'.*--date-order"):
        parse_dates(values)
    assert parse_dates(values, "dmy")[1] == date(2015, 4, 3)
    assert parse_dates(values, "mdy")[1] == date(2015, 3, 4)
    with pytest.raises(InputError, match="write them one way"):
        parse_dates(pl.Series(["13/04/2015", "04/13/2015"]))


@pytest.mark.parametrize("value", ["2015-02-30", "soon", "12", "31/31/2015", "March", "2010-2012"])
def test_parse_dates_rejects_invalid_dates(value):
    with pytest.raises(InputError, match=f"'{value}' in 'date' .row 2. is not a date"):
        parse_dates(pl.Series("date", ["2015", value]))


@pytest.mark.parametrize(
    ("settings", "expected_rows"),
    [
        ({}, [0, 1, 2, 3, 4]),
        ({"where": "party=vvd, CDA"}, [0, 1]),
        ({"where": ["party!=VVD", "party!="]}, [1, 2, 3]),
        ({"where": {"party": ["GL"]}}, [2]),
        ({"since": "2010-10-14", "until": 2012}, [1, 2]),
        ({"until": date(2010, 1, 5)}, [0]),
        ({"period": "year", "where": {"period": 2010}}, [0, 1]),
        ({"rename": {"GL": "Left", "PvdA": "Left"}, "where": "party=Left"}, [2, 3]),
        ({"rename": {"GL": "Left", "PvdA": "Left"}, "where": "party=GL"}, [2]),
    ],
)
def test_transform_rows_selects_or_counts_every_row(settings, expected_rows):
    transformed = transform_rows(ROWS, RowTransforms(**settings), ["party"])
    assert transformed.kept.tolist() == expected_rows
    assert transformed.rows["date"].to_list() == [ROWS["date"][row] for row in expected_rows]
    assert sum(transformed.dropped.values()) == 5 - len(expected_rows)


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"where": "party=VVD,CDU"}, InputError, "'CDU'.*'GL', 'PvdA', 'VVD', 'cda'"),
        ({"where": "club=VVD"}, InputError, "columns are 'Party', 'date'"),
        ({"where": "party"}, SettingError, "COLUMN=A,B"),
        ({"since": 2020}, InputError, "from 2010-01-05 to 2013-01-01"),
        ({"since": 2013, "where": "party=GL"}, InputError, "all the conditions"),
        ({"rename": {"SP": "Left"}}, InputError, "renames nothing"),
        ({"period": "decade"}, SettingError, "year, quarter, month"),
    ],
)
def test_transform_rows_rejects_invalid_or_empty_selections(settings, error, message):
    with pytest.raises(error, match=message):
        transform_rows(ROWS, RowTransforms(**settings), ["party"])


@pytest.mark.parametrize(
    "content",
    [
        "gl,Left\nPvdA,Left\n",
        "Mergers\n\nparty;bloc\nGL;Left\nPvdA;Left\n",
        "new,old,note\nLeft,GL,\nLeft,PvdA,2023\n",
    ],
)
def test_rename_reads_mapping_file_layouts(write_table, content):
    renamed = transform_rows(ROWS, RowTransforms(rename=write_table(content)), ["party"]).rows[
        "Party"
    ]
    assert renamed.to_list() == ["VVD", "cda", "Left", "Left", None]


def test_rename_rejects_conflicting_mappings(write_table):
    with pytest.raises(InputError, match="both 'A' and 'B'"):
        transform_rows(ROWS, RowTransforms(rename=write_table("GL,A\ngl,B\n")), ["party"])


def test_get_periods_returns_calendar_periods():
    assert get_periods(ROWS, "quarter").to_list()[:2] == ["2010-Q1", "2010-Q4"]
    assert get_periods(ROWS, "month").to_list()[3:] == ["2013-01", None]
    years = pl.DataFrame({"year": [1999]})
    assert get_periods(years, "year").to_list() == ["1999"]
    with pytest.raises(InputError, match="only a year"):
        get_periods(years, "month")


@pytest.mark.parametrize(
    "content",
    [
        COALITIONS,
        "Cabinet;From;To\nRutte I;14-10-2010;05-11-2012\nRutte II;05-11-2012;present\n",
        "Rutte I,2010-10-14\nRutte II,2012-11-05\n",
    ],
)
def test_period_table_assigns_government_terms(write_table, content):
    transformed = transform_rows(
        ROWS, RowTransforms(period=write_table(content)), ["party", "period"]
    )
    assert transformed.rows["period"].to_list() == ["Rutte I", "Rutte II", "Rutte II"]
    assert transformed.dropped == {"rows in no period": 2}


def test_join_matches_by_party_and_date(write_table, caplog):
    table = write_table(
        "party,start,end,status\nCDA,2007,2010-10-14,senior\nCDA,2010-10-14,2012,junior\n"
        "VVD,,2010-01-05,out\nGL,2000,2012-12-30,out\nPvdA,2012,,in\nPvdA,2012,,in\n"
    )
    transformed = transform_rows(
        ROWS, RowTransforms(join=table, rename={"PvdA": "Left"}), ["party"]
    )
    assert transformed.rows["status"].to_list() == ["out", "junior", None, "in", None]
    assert "Kept 2 rows that match nothing" in caplog.text
    assert transform_rows(ROWS, RowTransforms(join=table), ["status"]).kept.tolist() == [0, 1, 3]


def test_join_rejects_overlapping_rows(write_table):
    for content in ("party,side\nGL,a\ngl,b\n", "party,from,to,side\nGL,2000,2012,a\nGL,2011,,b\n"):
        with pytest.raises(InputError, match="overlaps another"):
            transform_rows(ROWS, RowTransforms(join=write_table(content)), ["party"])


def test_join_with_coalitions_adds_government_status(write_table):
    status = transform_rows(ROWS, RowTransforms(join=write_table(COALITIONS)), ["party"]).rows[
        "status"
    ]
    assert status.to_list() == [None, "government", "opposition", "government", None]


def test_read_unifies_perspectives_that_differ_by_a_trailing_period():
    parties = ["VVD", "vvd. ", "VVD", "Lab.", "Lab", "Lab.", "U.S.", None]
    frame = pl.DataFrame({"party": parties, "text": "We want schools."})
    corpus = cptm.Corpus.read(frame, perspective="party", language="en")
    assert corpus.documents["perspective"].to_list() == ["VVD"] * 3 + ["Lab."] * 3 + ["U.S.", None]
    assert len(cptm.Corpus.read(corpus, where="party=VVD")) == 3
    renamed_corpus = cptm.Corpus.read(
        frame, perspective="party", language="en", rename={"Lab": "Old"}
    )
    assert renamed_corpus.perspectives == ["Lab.", "Old", "U.S.", "VVD"]
