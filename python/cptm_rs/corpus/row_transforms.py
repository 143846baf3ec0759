"""Row filters, perspective renaming, periods and joins."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cptm_rs._utils.columns import (
    build_text_series,
    cast_to_text,
    find_column,
    find_first_column,
    format_cell,
    format_values,
    normalize_key,
    normalize_keys,
    unify_spellings,
)
from cptm_rs._utils.dates import parse_date_ranges
from cptm_rs._utils.logging import logger
from cptm_rs.errors import InputError, SettingError
from cptm_rs.readers.periods import get_date_ranges, get_periods, join_dated_table
from cptm_rs.readers.tables import read_table

_OLD_NAMES = ("old", "from", "old_name", "original", "oud")
_NEW_NAMES = ("new", "to", "new_name", "nieuw")


@dataclass(frozen=True)
class RowTransforms:
    """Row filters and derived columns. The defaults leave the rows unchanged."""

    where: Mapping[str, Any] | str | Sequence[str] | None = None
    """Column to value or values, or conditions such as "party=VVD,CDA" and "party!=other"."""
    since: Any = None
    """The first day to keep."""
    until: Any = None
    """The last day to keep; a year or month counts to its end."""
    date: str = "date"
    """The column that holds the date."""
    date_order: str | None = None
    """"dmy" or "mdy", for dates such as 03/04/2015."""
    rename: Any = None
    """Old to new perspective: a mapping, or a table of two columns."""
    period: Any = None
    """Adds `period`: "year", "quarter", "month", or a table of terms."""
    join: Any = None
    """A table whose other columns are added by party and date range."""


@dataclass(frozen=True, eq=False)
class TransformedRows:
    """The selected rows, and the number of dropped rows by reason."""

    rows: pl.DataFrame
    kept: NDArray[np.int64]
    """Input index of each selected row."""
    dropped: dict[str, int]


def transform_rows(
    rows: pl.DataFrame, transforms: RowTransforms, perspective: Sequence[str] = ()
) -> TransformedRows:
    """Apply `rename`, `period` and `join`, then the filters, which can use the new columns."""
    original = rows
    perspective_columns = {
        name for requested in perspective if (name := find_first_column(rows, [requested]))
    }
    if transforms.rename is not None:
        rows = _rename_perspectives(rows, transforms.rename, perspective_columns)
    rows = rows.with_columns(_unify_trailing_periods(rows[name]) for name in perspective_columns)
    added: list[tuple[pl.DataFrame, pl.Series, str]] = []
    if transforms.period is not None:
        period = get_periods(rows, transforms.period, transforms.date, transforms.date_order)
        added.append((period.to_frame(), period.is_null(), "rows in no period"))
    if transforms.join is not None:
        keys = ["party", *perspective]
        joined = join_dated_table(
            [original, rows], transforms.join, keys, transforms.date, transforms.date_order
        )
        added.append((*joined, "rows that match nothing in the joined table"))
    for columns, unmatched, reason in added:
        if len(unmatched) and unmatched.all():
            raise InputError(f"There are only {reason}; compare its dates and names with theirs.")
        if duplicate := find_first_column(rows, columns.columns):
            raise InputError(
                f"Cannot add the column {duplicate!r}: the documents already have one."
            )
        rows = rows.hstack(columns)

    row_filter = _RowFilter(rows.height)
    for column, values, is_inclusion in _parse_conditions(transforms.where):
        name = find_column(rows, column)
        versions = [frame[name] for frame in (rows, original) if name in frame.columns]
        matches = _match_values(versions, values, required=is_inclusion)
        row_filter.drop(~matches if is_inclusion else matches, f"rows not selected by {name}")
    if transforms.since is not None or transforms.until is not None:
        _select_dates(rows, transforms, row_filter)
    for columns, unmatched, reason in added:
        if find_first_column(columns, perspective):
            row_filter.drop(unmatched, reason)
        elif count := (unmatched & row_filter.keep).sum():
            logger.warning(
                f"Kept {count:,} {reason}, with a blank {format_values(columns.columns)}."
            )
    if not row_filter.dropped:
        return TransformedRows(rows, np.arange(rows.height, dtype=np.int64), {})
    if not row_filter.keep.any():
        counts = ", ".join(f"{count:,} {reason}" for reason, count in row_filter.dropped.items())
        raise InputError(f"No row meets all the conditions together ({counts}).")
    row_indices = row_filter.keep.arg_true().to_numpy().astype(np.int64)
    return TransformedRows(rows.filter(row_filter.keep), row_indices, row_filter.dropped)


class _RowFilter:
    """Mask of the remaining rows. A dropped row is counted under the first matching reason."""

    def __init__(self, row_count: int) -> None:
        self.keep = pl.repeat(True, row_count, eager=True)
        self.dropped: dict[str, int] = {}

    def drop(self, mask: pl.Series, reason: str) -> None:
        if count := int((mask & self.keep).sum()):
            self.dropped[reason] = self.dropped.get(reason, 0) + count
            self.keep &= ~mask


def _parse_conditions(where: Any) -> Iterable[tuple[str, str | list[Any], bool]]:
    """Yield (column, values, is_inclusion). A string of values is not yet split at commas."""
    if isinstance(where, Mapping):
        for column, values in where.items():
            is_collection = isinstance(values, Iterable) and not isinstance(values, str)
            yield column, list(values) if is_collection else [values], True
        return
    for condition in where if isinstance(where, list | tuple) else [] if where is None else [where]:
        match = re.fullmatch(r"([^=!<>]+)(!=|==?)(.*)", str(condition), re.DOTALL)
        if match is None or not isinstance(condition, str):
            raise SettingError(
                f"where (--where) takes COLUMN=A,B or COLUMN!=A,B, not {str(condition)!r}."
            )
        yield match[1].strip(), match[3], match[2] != "!="


def _match_values(versions: list[pl.Series], values: str | list[Any], required: bool) -> pl.Series:
    """Return the mask of rows that have one of `values` in any of `versions`.

    `versions` holds the column after and before renaming, so both names match. A blank matches the
    empty string. A value that no row has is an error if `required`, otherwise a warning.
    """
    keys = [normalize_keys(version).fill_null("") for version in versions]
    present = {key for column in keys for key in column.unique()}
    if isinstance(values, str):  # "Hoyle, Lindsay" is one value if it occurs.
        is_single_value = normalize_key(values) in present
        values = (
            [values]
            if is_single_value
            else [part.strip().strip("\"'") for part in values.split(",")]
        )
    values_by_key = {normalize_key(format_cell(value) or ""): value for value in values}
    if missing_values := [value for key, value in values_by_key.items() if key not in present]:
        available_values = unify_spellings(versions[0]).drop_nulls().unique().sort()
        message = (
            f"No row has {format_values(missing_values)} as its {versions[0].name}; "
            f"the values are {format_values(available_values)}."
        )
        if required:
            raise InputError(message)
        logger.warning(message)
    return pl.select(pl.any_horizontal(key.is_in(list(values_by_key)) for key in keys)).to_series()


def _select_dates(rows: pl.DataFrame, transforms: RowTransforms, row_filter: _RowFilter) -> None:
    """Drop the rows without a date, or outside the range from `since` to `until`."""
    days = get_date_ranges(rows, transforms.date, transforms.date_order)["first"]
    in_range = days.is_not_null()
    for name, bound in (("since", transforms.since), ("until", transforms.until)):
        if bound is not None:
            first, last = parse_date_ranges(
                build_text_series(name, [bound]), transforms.date_order
            ).row(0)
            if first is None:
                raise SettingError(f"{name} (--{name}) must be a date, not {bound!r}.")
            in_range &= days >= first if name == "since" else days <= last
    if not in_range.any():
        available_range = (
            f"they run from {days.min()!s} to {days.max()!s}" if days.count() else "all are blank"
        )
        raise InputError(f"No row has a date in the requested range; {available_range}.")
    row_filter.drop(days.is_null(), "rows without a date")
    row_filter.drop(~in_range, "rows outside the date range")


def _unify_trailing_periods(values: pl.Series) -> pl.Series:
    """Map values that differ by a trailing period ("VVD", "VVD.") to the most frequent one."""
    if values.dtype != pl.String or not values.unique().str.contains(r"\.\s*$").any():
        return values
    unified = unify_spellings(values)
    counts = unified.drop_nulls().rename("value").value_counts()
    most_frequent: dict[str, str] = {}
    changes = {
        value: canonical
        for value in counts.sort("count", "value", descending=[True, False])["value"]
        if (canonical := most_frequent.setdefault(normalize_key(value.rstrip(".")), value)) != value
    }
    for value, canonical in changes.items():
        logger.info(f"Took the {values.name} {value!r} for {canonical!r}.")
    return unified.replace(changes) if changes else values


def _rename_perspectives(rows: pl.DataFrame, rename: Any, names: set[str]) -> pl.DataFrame:
    """Apply the mapping `rename` to the columns `names`, or to "party" if there are none."""
    columns = [rows[name] for name in names or [find_column(rows, "party")]]
    keys = [normalize_keys(column) for column in columns]
    present = {key for column in keys for key in column.unique()}
    new_names: dict[str, str] = {}
    unused = []
    for old, new, maybe_header in _read_rename_pairs(rename):
        if normalize_key(new_names.setdefault(normalize_key(old), new)) != normalize_key(new):
            raise InputError(
                f"The mapping renames {old!r} to both "
                f"{new_names[normalize_key(old)]!r} and {new!r}."
            )
        if normalize_key(old) not in present and not maybe_header:
            unused.append(old)
    if not present & set(new_names):
        available_values = unify_spellings(columns[0]).drop_nulls().unique().sort()
        raise InputError(
            f"The mapping renames nothing; the values are {format_values(available_values)}."
        )
    if unused:
        logger.warning(f"Not renamed, since no row has them: {format_values(unused)}.")
    return rows.with_columns(
        key.replace_strict(new_names, default=None).fill_null(cast_to_text(column))
        for key, column in zip(keys, columns, strict=True)
    )


def _read_rename_pairs(rename: Any) -> list[tuple[str, str, bool]]:
    """Return (old, new, may_be_header) triples. A header row is harmless: it matches no value."""
    if isinstance(rename, Mapping):
        pairs = [(format_cell(old), format_cell(new), False) for old, new in rename.items()]
    else:
        table = read_table(rename, [*_OLD_NAMES, *_NEW_NAMES], header=False)
        if table.width == 1 or table.is_empty():
            raise InputError("A mapping needs two columns: the old name and the new one.")
        has_generated_header = table.columns[0].startswith("column_")
        headers = [
            normalize_key(title or "")
            for title in (table.row(0) if has_generated_header else table.columns)
        ]
        old = next((headers.index(name) for name in _OLD_NAMES if name in headers), None)
        new = next((headers.index(name) for name in _NEW_NAMES if name in headers), None)
        if old is None or new is None:
            if table.width > 2:
                raise InputError("A mapping of over two columns needs the headers 'old' and 'new'.")
            old, new = 0, 1
        pairs = [
            (row[old], row[new], has_generated_header and not index)
            for index, row in enumerate(table.iter_rows())
        ]
    return [(old, new, header) for old, new, header in pairs if old and new]
