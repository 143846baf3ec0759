"""Controls: the levels of a column or period within which groups are compared."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import polars as pl

from cptm_rs._utils.arrays import IndexArray, IntegerArray
from cptm_rs._utils.columns import find_first_column, normalize_key
from cptm_rs._utils.logging import logger
from cptm_rs.analysis.units import get_row_values
from cptm_rs.errors import InputError, SettingError
from cptm_rs.models import FittedModel
from cptm_rs.readers.periods import get_date_ranges

AUTO_CONTROL = "auto"
NO_CONTROL = "none"

_MAX_PERIODS = 30
"""More periods would leave too few speakers in each to compare."""
_MIN_COMPARABLE_SHARE = 0.5
"""The share of rows that must lie in a period with two or more groups."""
_MIN_DATE_SPAN = timedelta(days=31)
"""A shorter corpus is one period, even if it crosses the end of a month."""
_YEAR_SPANS = (2, 5, 10, 25, 50)


@dataclass(frozen=True, eq=False)
class Control:
    """Each row's level of a control variable. Missing values form one level."""

    name: str | None
    """None if there is no control, and so a single level."""
    row_levels: IndexArray

    @classmethod
    def from_values(cls, name: str, values: pl.Series) -> Control:
        ranks = values.rank("dense").fill_null(0).to_numpy().astype(np.intp)
        return cls(name, ranks - ranks.min())

    @property
    def level_count(self) -> int:
        return int(self.row_levels.max()) + 1

    def compute_comparable_share(self, row_groups: IntegerArray) -> float:
        """Return the share of grouped rows whose level has two or more groups."""
        rows = pl.DataFrame({"level": self.row_levels, "group": row_groups})
        is_comparable = pl.col("group").n_unique().over("level") > 1
        return float(rows.filter(pl.col("group") >= 0).select(is_comparable.mean()).item() or 0)


def resolve_control(fitted: FittedModel, name: str | None, row_groups: IntegerArray) -> Control:
    """Return the control `name`: a column, a calendar period, "auto", or "none" (also None).

    `row_groups` gives each row's group, or -1 for an excluded row.
    """
    if name is not None and not isinstance(name, str):
        raise SettingError(f"control (--control) must be a column name or None, not {name!r}.")
    no_control = Control(None, np.zeros(len(row_groups), np.intp))
    if name is None or normalize_key(name) == NO_CONTROL:
        return no_control
    if normalize_key(name) == AUTO_CONTROL:
        return _select_period(fitted, row_groups) or no_control
    control = Control.from_values(name, get_row_values(fitted, name))
    if not control.compute_comparable_share(row_groups):
        raise InputError(f"No two perspectives share a value of {name!r}, so none can be compared.")
    return control


def _select_period(fitted: FittedModel, row_groups: IntegerArray) -> Control | None:
    """Return the shortest period in which the groups can be compared, or None."""
    column = find_first_column(fitted.metadata.rows, ["date", "year"])
    if column is None or not fitted.metadata.rows[column].count():
        return None
    try:
        dates = get_date_ranges(fitted.metadata.rows, "date", None)
        years = get_row_values(fitted, "year")
    except InputError as error:
        logger.warning(f"There is no control for period. {error}")
        return None
    if not dates.select(pl.col("last").max() - pl.col("first").min() >= _MIN_DATE_SPAN).item():
        return None
    for control in _iterate_periods(fitted, years):
        if (
            control.level_count <= _MAX_PERIODS
            and control.compute_comparable_share(row_groups) >= _MIN_COMPARABLE_SHARE
        ):
            if control.level_count > 1:
                return control
            break
    if control.level_count > 1 or years.n_unique() > 1:
        logger.warning(
            "There is no control for period, because the perspectives speak in different periods; "
            "their differences include change over time."
        )
    return None


def _iterate_periods(fitted: FittedModel, years: pl.Series) -> Iterator[Control]:
    """Yield the calendar periods that the dates resolve, shortest first."""
    for name, periods_per_year in (("month", 12), ("quarter", 4)):
        # The first and the last year may be incomplete.
        if (years.n_unique() - 2) * periods_per_year < _MAX_PERIODS:
            try:
                yield Control.from_values(name, get_row_values(fitted, name))
            except InputError:
                continue
    yield Control.from_values("year", years)
    numbers = years.cast(pl.Float64, strict=False)
    for span in _YEAR_SPANS:
        yield Control.from_values(f"period of {span} years", numbers // span)
