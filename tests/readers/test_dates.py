"""Month names, two-digit years and the unit of a date column."""

import subprocess
import sys
from datetime import date, timedelta

import polars as pl
import pytest

from cptm_rs._utils.dates import parse_dates
from cptm_rs.errors import InputError


def test_parse_dates_reads_month_names_of_eleven_languages():
    values = [
        *("Tue 24 March 2015", "24 maart 2015", "Dienstag, 24. März 2015", "mar. 24 mars 2015"),
        *("24 de marzo de 2015", "terça-feira, 24 de março de 2015", "martedì 24 marzo 2015"),
        *("den 24 mars 2015", "24. marts 2015", "tirsdag 24. mars 2015", "24. maaliskuuta 2015"),
    ]
    assert parse_dates(pl.Series(values)).to_list() == [date(2015, 3, 24)] * 11


def test_parse_dates_never_puts_two_digit_year_in_future():
    days = [date.today() - timedelta(1), date.today() + timedelta(400)]
    past, future = parse_dates(pl.Series([day.strftime("%d %b %y") for day in days]))
    assert (past, future.year) == (days[0], days[1].year - 100)


@pytest.mark.parametrize("unit", [1, 10**3, 10**6, 10**9])
def test_parse_dates_applies_one_unit_to_unix_times(unit):
    days = [date(1969, 11, 3), date(1970, 1, 1), date(1970, 1, 22), date(2015, 3, 24)]
    values = [(day - date(1970, 1, 1)).days * 86_400 * unit for day in days]
    assert parse_dates(pl.Series(values)).to_list() == days


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([18262, 18300], r"Excel \(1950-02-06\).*R \(2020-02-08\)"),
        ([1427198401, 1427198400000], "different units"),
        ([42087, 1427198400], "different units"),
        ([20151324], "is not a date"),
    ],
)
def test_parse_dates_rejects_ambiguous_numbers(values, message):
    with pytest.raises(InputError, match=message):
        parse_dates(pl.Series(values))


def test_parse_dates_does_not_import_babel_for_iso_dates():
    code = (
        "import sys, polars; from cptm_rs._utils.dates import parse_dates; "
        "parse_dates(polars.Series(['2015-03-24', '2015-03-24T10:00:00Z'])); "
        "print('babel' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
