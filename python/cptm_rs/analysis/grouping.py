"""Grouping of the input rows by perspective and by further columns (`--by`)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from cptm_rs._utils.arrays import IndexArray
from cptm_rs._utils.columns import find_first_column, normalize_key
from cptm_rs._utils.logging import logger
from cptm_rs.analysis.units import get_row_values
from cptm_rs.errors import InputError, SettingError
from cptm_rs.models import FittedModel

MAX_PERSPECTIVES = 2_000
MAX_GROUPS = 50_000


@dataclass(frozen=True, eq=False)
class RowGroups:
    """The combinations of a perspective and the values of the `by` columns that occur."""

    keys: pl.DataFrame
    """One row per group, sorted: `perspective`, then each `by` column."""
    row_groups: IndexArray
    """Each input row's group, or -1 if it lacks a perspective or a value."""
    perspectives: IndexArray
    """Each group's perspective index."""
    speaker_column: str | None
    """The column of `keys` that holds the speaker, if the groups are members."""

    def __len__(self) -> int:
        return self.keys.height

    @property
    def has_columns(self) -> bool:
        """Whether the groups subdivide the perspectives."""
        return self.keys.width > 1

    def attach_keys(self, table: pl.DataFrame, groups: IndexArray | None = None) -> pl.DataFrame:
        """Prepend `keys` to a table with one row per group, or per entry of `groups`."""
        return prepend_keys(self.keys if groups is None else self.keys[groups], table)


def prepend_keys(keys: pl.DataFrame, table: pl.DataFrame) -> pl.DataFrame:
    """Return the columns of `keys`, then those of `table`; raise `SettingError` if one recurs."""
    if duplicates := [name for name in keys.columns if name in table]:
        raise SettingError(
            f"by (--by) names {duplicates[0]!r}, which is also a result column; rename it."
        )
    return keys.hstack(table)


def sort_keys(keys: pl.DataFrame) -> pl.DataFrame:
    """Sort by every column. Text that holds only numbers is sorted by value, so 9 precedes 10."""
    return keys.sort([*map(_get_sort_key, keys), *keys.columns])


def group_rows(fitted: FittedModel, by: str | Sequence[str] | None = None) -> RowGroups:
    """Group the rows by perspective and `by`: columns, "speaker", "year", "quarter" or "month"."""
    metadata = fitted.metadata
    validate_perspective_count(fitted, MAX_PERSPECTIVES)
    names = [by] if isinstance(by, str) else [] if by is None else by
    if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
        raise SettingError(f"by (--by) must be a column name or a list of them, not {by!r}.")
    columns, speaker_column = {}, None
    for name in names:
        if normalize_key(name) == "perspective":
            continue
        column = find_first_column(metadata.rows, [name])
        if column is None and normalize_key(name) == "speaker" and metadata.speaker_column:
            column, values = (
                metadata.speaker_column,
                get_row_values(fitted, metadata.speaker_column).rename("speaker"),
            )
        else:
            values = get_row_values(fitted, name)
        if column is not None and column == metadata.speaker_column:
            speaker_column = values.name
        columns[values.name] = values

    row_perspectives = metadata.document_perspectives[metadata.row_documents]
    rows = pl.DataFrame({"perspective": row_perspectives, **columns})
    is_grouped = (row_perspectives >= 0) & rows.select(
        pl.all_horizontal(pl.all().is_not_null())
    ).to_series().to_numpy()
    if not is_grouped.any():
        raise InputError(f"No row has a perspective and a value of {', '.join(columns)}.")
    if missing_count := int((row_perspectives >= 0).sum() - is_grouped.sum()):
        logger.warning(f"Excluded {missing_count:,} rows without a value of {', '.join(columns)}.")
    keys = rows.filter(is_grouped).unique()
    if keys.height > MAX_GROUPS:
        raise InputError(
            f"by (--by) gives {keys.height:,} groups; the limit is {MAX_GROUPS:,}. "
            "Choose columns with fewer values."
        )
    keys = sort_keys(keys)
    indices = rows.join(
        keys.with_row_index("\0group"), rows.columns, how="left", maintain_order="left"
    )
    perspectives = keys["perspective"].to_numpy().astype(np.intp)
    return RowGroups(
        keys.with_columns(pl.Series("perspective", metadata.perspectives).gather(perspectives)),
        indices["\0group"].cast(pl.Int64).fill_null(-1).to_numpy(),
        perspectives,
        speaker_column,
    )


def validate_perspective_count(fitted: FittedModel, limit: int) -> None:
    """Raise `InputError` if the model has more than `limit` perspectives."""
    if (count := len(fitted.metadata.perspectives)) > limit:
        raise InputError(
            f"The model has {count:,} perspectives; the limit of this comparison is {limit:,}. "
            "Fit with the party as --perspective, and subdivide it with --by."
        )


def _get_sort_key(values: pl.Series) -> pl.Expr:
    column = pl.col(values.name)
    if values.dtype == pl.String and not values.cast(pl.Float64, strict=False).has_nulls():
        return column.cast(pl.Float64)
    return column
