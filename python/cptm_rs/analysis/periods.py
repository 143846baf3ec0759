"""The time of each row, and the division of the rows into periods (`--by`)."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from logging import LogRecord

import numpy as np
import polars as pl

from cptm_rs._utils.arrays import BoolArray, FloatArray, IndexArray
from cptm_rs._utils.columns import find_first_column, format_values
from cptm_rs._utils.logging import collect_logs, logger
from cptm_rs.analysis.grouping import group_rows, prepend_keys, sort_keys
from cptm_rs.analysis.units import get_row_values
from cptm_rs.errors import InputError, SettingError
from cptm_rs.models import FittedModel
from cptm_rs.readers.periods import get_date_ranges

_MAX_PERIODS = 500
_DAYS_PER_YEAR = 365.2425
_EPOCH_YEAR = 1970


@dataclass(frozen=True, eq=False)
class Periods:
    """The combinations of values of the `by` columns that occur. Any column can be a period."""

    keys: pl.DataFrame
    """One row per period, sorted."""
    row_periods: IndexArray
    """Each input row's period, or -1 if it lacks a perspective or a value."""

    @classmethod
    def build(cls, fitted: FittedModel, by: str | Sequence[str]) -> Periods:
        groups = group_rows(fitted, by)
        if not groups.has_columns:
            raise SettingError(
                f"by (--by) must name a column, or year, quarter or month, not {by!r}."
            )
        values = groups.keys.drop("perspective")
        keys = sort_keys(values.unique())
        if keys.height > _MAX_PERIODS:
            raise InputError(
                f"by (--by) gives {keys.height:,} periods; the limit is {_MAX_PERIODS}. "
                "Choose a longer period, such as year."
            )
        indices = values.join(keys.with_row_index("\0"), keys.columns, maintain_order="left")["\0"]
        return cls(keys, np.append(indices.to_numpy().astype(np.intp), -1)[groups.row_groups])

    def __len__(self) -> int:
        return self.keys.height

    def format_names(self, indices: Sequence[int] | IndexArray) -> str:
        """Return the names of some periods, for a message."""
        return format_values(", ".join(row) for row in self.keys[indices].iter_rows())


def tabulate_by_period(
    fitted: FittedModel,
    by: str | Sequence[str] | None,
    compute_table: Callable[[BoolArray | None], pl.DataFrame],
) -> pl.DataFrame:
    """Stack `compute_table(row_mask)` over the periods, after their columns.

    Without `by`, the mask is None. A period with fewer than two perspectives is omitted.
    """
    if not by:
        return compute_table(None)
    periods, tables = Periods.build(fitted, by), {}
    errors: dict[int, InputError] = {}
    messages: dict[str, list[tuple[int, LogRecord]]] = {}
    for period in range(len(periods)):
        with collect_logs() as records:
            try:
                tables[period] = compute_table(periods.row_periods == period)
            except InputError as error:
                errors[period] = error
        for record in records:
            template = re.sub(r"[\d,]|: '.*", "", record.getMessage())
            messages.setdefault(template, []).append((period, record))
    for occurrences in messages.values():
        _log_once(periods, occurrences)
    if errors:
        first_error = next(iter(errors.values()))
        if not tables:
            raise first_error
        logger.warning(f"Omitted {periods.format_names(list(errors))}. {first_error}")
    indices = np.repeat(list(tables), [table.height for table in tables.values()])
    return prepend_keys(periods.keys[indices], pl.concat(tables.values(), how="vertical_relaxed"))


def _log_once(periods: Periods, occurrences: list[tuple[int, LogRecord]]) -> None:
    """Log the first of several similar messages, with its period unless all periods have it."""
    (period, record), count = occurrences[0], len(occurrences)
    message = record.getMessage()
    if count < len(periods) or any(other.getMessage() != message for _, other in occurrences):
        others = f" (and similarly in {count - 1:,} more)" if count > 1 else ""
        message = f"In {periods.format_names([period])}{others}: {message}"
    logger.log(record.levelno, message)


def get_row_times(fitted: FittedModel) -> FloatArray:
    """Return the middle of each row's date in decimal years, or NaN if it has no date."""
    column = find_first_column(fitted.metadata.rows, ["date", "year"]) or "date"
    ranges = get_date_ranges(get_row_values(fitted, column).to_frame(), "date", None)
    days = (ranges["first"].to_physical() + ranges["last"].to_physical() + 1) / 2
    return np.asarray(_EPOCH_YEAR + days.to_numpy() / _DAYS_PER_YEAR)


def convert_to_dates(times: FloatArray) -> pl.Series:
    """Return the day of each time in decimal years."""
    days = np.floor((times - _EPOCH_YEAR) * _DAYS_PER_YEAR)
    return pl.Series(days.astype(np.int32)).cast(pl.Date)
