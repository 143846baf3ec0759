"""Match document dates to calendar periods, terms of office and dated tables."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from cptm_rs import readers
from cptm_rs._utils.columns import (
    find_column,
    find_first_column,
    format_values,
    normalize_key,
    normalize_keys,
)
from cptm_rs._utils.dates import flag_dates, parse_date_ranges
from cptm_rs.errors import InputError, SettingError
from cptm_rs.readers.files import is_frame

_START_COLUMNS = (
    "start",
    "start_date",
    "start date",
    "from",
    "since",
    "begin",
    "van",
    "date",
    "year",
)
_END_COLUMNS = ("end", "end_date", "end date", "to", "until", "eind", "einde", "tot")
_NAME_COLUMNS = ("period", "term", "name", "cabinet", "government", "kabinet", "naam")
_OPEN_END_PATTERN = "(?i)^(present|now|ongoing|current|incumbent|heden)$"
_CALENDAR_UNITS = ("year", "quarter", "month")


def get_date_ranges(rows: pl.DataFrame, date: str, date_order: str | None) -> pl.DataFrame:
    """Return each row's `first` and `last` day. The default `date` column falls back to `year`."""
    column = find_first_column(rows, ["date", "year"]) if date == "date" else None
    return parse_date_ranges(rows[column or find_column(rows, date)], date_order)


def get_periods(
    rows: pl.DataFrame, period: Any, date: str = "date", date_order: str | None = None
) -> pl.Series:
    """Return each row's period label, or null where there is none.

    `period` is "year", "quarter", "month" or a table of terms.
    """
    if isinstance(period, str) and normalize_key(period) in _CALENDAR_UNITS:
        return _get_calendar_periods(get_date_ranges(rows, date, date_order), normalize_key(period))
    if isinstance(period, str) and period.isalpha() and not Path(period).exists():
        raise SettingError(
            f"period (--period) must be year, quarter, month or a table of terms, not {period!r}."
        )
    terms = _DatedTable(period, date_order)
    if terms.start is None or not terms.value_columns:
        raise InputError(
            f"{terms.origin} needs a 'start' and a 'name' column, but has "
            f"{format_values(terms.table.columns)}."
        )
    name = (
        find_first_column(terms.table.select(terms.value_columns), _NAME_COLUMNS)
        or terms.value_columns[0]
    )
    row_indices = terms.match_rows(get_date_ranges(rows, date, date_order)["first"])
    return terms.table[name].gather(row_indices).rename("period")


def _get_calendar_periods(date_ranges: pl.DataFrame, unit: str) -> pl.Series:
    def format_period(day: pl.Expr) -> pl.Expr:
        if unit == "quarter":
            return pl.format("{}-Q{}", day.dt.year(), day.dt.quarter())
        return day.dt.to_string("%Y" if unit == "year" else "%Y-%m")

    labels = date_ranges.select(
        period=format_period(pl.col("first")), last=format_period(pl.col("last"))
    )
    if (labels["period"] != labels["last"]).any():
        raise InputError(f"Some dates are only a year, so their {unit} is unknown; use year.")
    return labels["period"]


def join_dated_table(
    row_variants: Sequence[pl.DataFrame],
    source: Any,
    keys: Sequence[str],
    date: str,
    date_order: str | None,
) -> tuple[pl.DataFrame, pl.Series]:
    """Return the columns that the table `source` adds to each row, and a mask of unmatched rows.

    The join key is the first of `keys` that both sides have. `row_variants` are copies of the same
    rows with alternative key values, tried in order.
    """
    rows, dated_table = row_variants[0], _DatedTable(source, date_order)
    days = None if dated_table.start is None else get_date_ranges(rows, date, date_order)["first"]
    if dated_table.is_headerless:
        return _get_government_status(row_variants, dated_table, keys, days)
    key = next(
        (
            name
            for name in keys
            if find_first_column(rows, [name]) and find_first_column(dated_table.table, [name])
        ),
        None,
    )
    if key is None:
        raise InputError(
            f"{dated_table.origin} and the documents must both have a column {keys[0]!r}; "
            f"the table has {format_values(dated_table.table.columns)} and the documents have "
            f"{format_values(rows.columns)}."
        )
    table_key = find_column(dated_table.table, key)
    added_columns = [name for name in dated_table.value_columns if name != table_key]
    if not added_columns:
        raise InputError(f"{dated_table.origin} has no column to add, such as 'status'.")
    matches = [
        dated_table.match_rows(days, table_key, variant[find_column(rows, key)])
        for variant in row_variants
    ]
    row_indices = pl.select(pl.coalesce(matches)).to_series()
    return dated_table.table.select(
        pl.col(added_columns).gather(row_indices)
    ), row_indices.is_null()


def _get_government_status(
    row_variants: Sequence[pl.DataFrame], terms: _DatedTable, keys: Sequence[str], days: Any
) -> tuple[pl.DataFrame, pl.Series]:
    """Return each row's status and a mask of unmatched rows, from an NLeSC/cptm coalition table.

    That table has no header and lists each cabinet's parties after its name.
    """
    if len(terms.value_columns) < 2:
        raise InputError(f"{terms.origin} needs a header row, such as party,start,end,status.")
    key = find_first_column(row_variants[0], keys) or find_column(row_variants[0], keys[0])
    row_indices = terms.match_rows(days)
    members = [
        normalize_keys(terms.table[name]).gather(row_indices) for name in terms.value_columns[1:]
    ]
    is_in_government = pl.any_horizontal(
        normalize_keys(variant[key]).eq_missing(member)
        for variant in row_variants
        for member in members
    )
    is_unmatched = row_indices.is_null() | row_variants[0][key].is_null()
    status = pl.when(is_in_government).then(pl.lit("government")).otherwise(pl.lit("opposition"))
    return pl.select(status=pl.when(~is_unmatched).then(status)), is_unmatched


class _DatedTable:
    """A table whose rows are valid from a start date until an end date or the next start."""

    def __init__(self, source: Any, date_order: str | None) -> None:
        self.origin = "The table" if is_frame(source) else str(source)
        cells = readers.read_table(source, [*_START_COLUMNS, *_END_COLUMNS], header=False)
        if cells.is_empty():
            raise InputError(f"{self.origin} has no rows.")
        is_date = flag_dates(pl.Series(cells.row(0), dtype=pl.String))
        date_columns = pl.Series(cells.columns).filter(is_date).to_list()
        self.is_headerless = bool(date_columns) and cells.columns[0].startswith("column_")
        table = (
            cells
            if self.is_headerless
            else readers.read_table(source, [*_START_COLUMNS, *_END_COLUMNS])
        )
        self.table = table.unique(maintain_order=True)
        self.start: str | None
        if self.is_headerless:
            self.start, self.end = date_columns[0], next(iter(date_columns[1:]), None)
        else:
            self.start = find_first_column(self.table, _START_COLUMNS)
            self.end = find_first_column(self.table, _END_COLUMNS)
        self.value_columns = [
            name for name in self.table.columns if name not in (self.start, self.end)
        ]
        self.date_order = date_order

    def _parse_ranges(self) -> pl.DataFrame:
        """Parse starts and ends together, because either may determine the day/month order."""
        null = pl.lit(None, pl.String)
        bounds = self.table.select(
            start=pl.col(self.start) if self.start else null,
            end=pl.col(self.end) if self.end else null,
            row=pl.int_range(pl.len()),
        )
        ends = bounds["end"].str.replace(_OPEN_END_PATTERN, "")
        date_ranges = parse_date_ranges(
            pl.concat([bounds["start"], ends]).rename(self.origin), self.date_order
        )
        return bounds.with_columns(
            start=date_ranges["first"][: bounds.height].fill_null(pl.date(1, 1, 1)),
            end=date_ranges["last"][bounds.height :],
        )

    def match_rows(
        self, days: pl.Series | None, key: str | None = None, values: pl.Series | None = None
    ) -> pl.Series:
        """Return the index of the table row that is valid for each document, or null."""
        ranges = self._parse_ranges().with_columns(
            key=normalize_keys(self.table[key]) if key else pl.lit("")
        )
        ranges = ranges.drop_nulls("key")
        ranges = ranges.sort("start", "row")
        self._validate_ranges(ranges)
        documents = pl.select(
            day=pl.date(1, 1, 1) if days is None else days,
            key=pl.lit("") if values is None else normalize_keys(values),
        ).with_row_index()
        matched = documents.sort("day").join_asof(
            ranges, left_on="day", right_on="start", by="key", check_sortedness=False
        )
        has_ended = (pl.col("day") > pl.col("end")).fill_null(False)
        return matched.sort("index").select(pl.when(~has_ended).then("row")).to_series()

    def _validate_ranges(self, ranges: pl.DataFrame) -> None:
        """Reject reversed or overlapping ranges. A shared boundary day goes to the later one."""
        start, end, next_start = (
            pl.col("start"),
            pl.col("end"),
            pl.col("start").shift(-1).over("key"),
        )
        for is_invalid, reason in [
            (end < start, "ends before it starts"),
            ((next_start == start) | (next_start < end), "overlaps another, so both would apply"),
        ]:
            if (invalid_rows := ranges.filter(is_invalid)).height:
                cells = format_values(filter(None, self.table.row(invalid_rows["row"][0])[:5]))
                raise InputError(f"{self.origin}: the row {cells} {reason}.")
