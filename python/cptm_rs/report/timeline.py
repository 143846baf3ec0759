"""The calendar periods by which a model's results are shown over time."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from cptm_rs.analysis.shares import compute_shares
from cptm_rs.analysis.units import get_row_values
from cptm_rs.errors import InputError
from cptm_rs.models import FittedModel
from cptm_rs.readers.periods import get_date_ranges

_MIN_PERIODS = 5
HALF_COLUMN, DAY_COLUMN = "half of the time", "date"


@dataclass(frozen=True, eq=False)
class Timeline:
    """Each input row's year, quarter or month."""

    source: FittedModel
    unit: str
    values: pl.Series
    days: pl.Series | None
    """Each row's date, if every known date is a single day."""

    @classmethod
    def select(cls, fitted: FittedModel, date: str, date_order: str | None) -> Timeline:
        """Use the coarsest unit that gives `_MIN_PERIODS`, or else the finest possible."""
        unit, values = "year", get_row_values(fitted, "year", date, date_order)
        for finer_unit in ("quarter", "month"):
            if values.drop_nulls().n_unique() >= _MIN_PERIODS:
                break
            try:
                unit, values = finer_unit, get_row_values(fitted, finer_unit, date, date_order)
            except InputError:
                break
        return cls(fitted, unit, values.rename(unit), _find_days(fitted, date, date_order))

    @cached_property
    def labels(self) -> list[str]:
        """The periods that have topic words, in order."""
        return (
            self.values.filter(self.source.row_lengths > 0).drop_nulls().unique().sort().to_list()
        )

    @cached_property
    def halves(self) -> tuple[list[str], list[str]]:
        """The earlier and the later periods, with about the same number of topic words."""
        rows = pl.DataFrame({"period": self.values, "words": self.source.row_lengths})
        sizes = (
            rows.filter(pl.col("words") > 0).drop_nulls().group_by("period").sum().sort("period")
        )
        totals = sizes["words"].to_numpy().cumsum()
        split = int(np.abs(totals[:-1] - totals[-1] / 2).argmin()) + 1
        return self.labels[:split], self.labels[split:]

    @cached_property
    def row_halves(self) -> pl.Series:
        """0 for a row in the earlier half, 1 for one in the later half, and else null."""
        indices = {label: index for index, half in enumerate(self.halves) for label in half}
        return self.values.replace_strict(indices, default=None, return_dtype=pl.Int64)

    @cached_property
    def fitted(self) -> FittedModel:
        """The model with the metadata columns `unit`, `HALF_COLUMN` and, if known, `DAY_COLUMN`."""
        metadata, columns = self.source.metadata, [self.values, self.row_halves.rename(HALF_COLUMN)]
        if self.days is not None:
            columns.append(self.days.rename(DAY_COLUMN))
        # Replacing one of these would change the documents.
        keys = metadata.merge_by, *metadata.perspective_columns
        rows = metadata.rows.with_columns(column for column in columns if column.name not in keys)
        return replace(self.source, metadata=replace(metadata, rows=rows))

    def compute_shares(self, topic: int | None, perspectives: list[str]) -> pl.DataFrame:
        """Return the shares by period in the corpus and, if there are any, in `perspectives`.

        The corpus's rows then have a null `perspective`.
        """
        table = compute_shares(self.fitted, self.unit, topic, "date", None)
        if perspectives:
            parts = compute_shares(self.fitted, ["perspective", self.unit], topic, "date", None)
            parts = parts.filter(pl.col("perspective").is_in(perspectives))
            table = pl.concat([parts, table], how="diagonal")
        return table.drop_nulls(self.unit)

    def format_halves(self) -> tuple[str, str]:
        early, late = (
            half[0] if len(half) == 1 else f"{half[0]} to {half[-1]}" for half in self.halves
        )
        return early, late

    def format_range(self) -> str:
        """Return the first and the last date, such as "3 May 2010 to 1 June 2023"."""
        ends = [self.labels[0], self.labels[-1]]
        if self.days is not None:
            ends = [f"{day.day} {day:%B %Y}" for day in self.days.drop_nulls().sort()[[0, -1]]]
        return " to ".join(dict.fromkeys(ends))


def _find_days(fitted: FittedModel, date: str, date_order: str | None) -> pl.Series | None:
    try:
        first, last = get_date_ranges(fitted.metadata.rows, date, date_order).select(
            "first", "last"
        )
    except InputError:
        # A `year` column can hold labels such as "2019/20", which are periods but not dates.
        return None
    return first if first.count() and first.equals(last) else None
