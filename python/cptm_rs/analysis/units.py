"""Sampling units: the groups of rows that tests and intervals treat as independent."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cptm_rs import readers
from cptm_rs._utils.arrays import FloatArray, IndexArray
from cptm_rs._utils.columns import find_column, find_first_column, normalize_key, unify_spellings
from cptm_rs.analysis.student_t import compute_critical_values
from cptm_rs.errors import InputError
from cptm_rs.models import FittedModel

CONFIDENCE = 0.95
PERIOD_NAMES = ("year", "quarter", "month")
_UNKNOWN_SPEAKERS = (
    "speakers are unknown, since one author's documents are not independent. Name the column of "
    "independent units with speaker (--speaker), or give --speaker id if each row is one"
)
_NO_ROW_COUNTS = "a merged model has no counts by row, as in format version 1; fit it again"


@dataclass(frozen=True, eq=False)
class SamplingUnits:
    """Sets of rows, each within one group, indexed in group order."""

    row_units: IndexArray
    """Each row's unit, or -1 for an excluded row."""
    groups: IndexArray
    """Each unit's group."""
    is_independent: NDArray[np.bool_]
    """For each group, whether its units support a test or an interval."""
    null_reason: str | None
    """Why `is_independent` is false for some group, or None."""

    @classmethod
    def from_groups(
        cls,
        fitted: FittedModel,
        groups: NDArray[np.integer],
        n_groups: int,
        max_units: int | None = None,
        *,
        exchangeable: bool = False,
    ) -> SamplingUnits:
        """Make each speaker in each group a unit. `groups` gives each row's group, or -1.

        A group's rows without a speaker form one unit. A group with a single unit is split into
        documents, which describe that speaker alone. Documents and speakers are not
        `exchangeable`, so with that flag groups are split only if all can be. If a group has more
        than `max_units` units, adjacent ones are merged.
        """
        metadata, speakers = fitted.metadata, fitted.metadata.row_speakers
        reason = find_null_reason(fitted)
        rows = (
            pl.DataFrame({"group": groups, "document": metadata.row_documents})
            .with_columns(speaker=pl.lit(None, pl.String) if speakers is None else speakers)
            .with_row_index("row")
            .filter(pl.col("group") >= 0)
        )
        is_split = pl.col("speaker").n_unique().over("group") == 1
        rows = rows.with_columns(is_split=is_split)
        if exchangeable:
            rows = rows.with_columns(pl.col("is_split").all())
        first_row = pl.col("row").min()
        rows = rows.with_columns(
            first=pl.when("is_split")
            .then(first_row.over("group", "document"))
            .otherwise(first_row.over("group", "speaker"))
        )
        index = pl.col("first").rank("dense").over("group").cast(pl.Int64) - 1
        if max_units is not None:
            # Merge adjacent units, because they may come from the same debate.
            count = pl.col("first").n_unique().over("group")
            index = index * pl.min_horizontal(count, max_units) // count
        keys = rows.select(pl.col("group").cast(pl.Int64) * len(groups) + index).to_series()
        distinct_keys, units = np.unique(keys.to_numpy(), return_inverse=True)
        row_units = np.full(len(groups), -1)
        row_units[rows["row"].to_numpy()] = units

        is_independent = np.full(n_groups, reason is None)
        unknown_groups = rows.filter("is_split", pl.col("speaker").is_null())["group"].to_numpy()
        is_independent[unknown_groups] = False
        reason = reason or (_UNKNOWN_SPEAKERS if len(unknown_groups) else None)
        return cls(row_units, distinct_keys // len(groups), is_independent, reason)

    def __len__(self) -> int:
        return len(self.groups)

    @property
    def n_groups(self) -> int:
        return len(self.is_independent)

    @property
    def counts(self) -> IndexArray:
        """The number of units in each group."""
        return np.bincount(self.groups, minlength=self.n_groups)

    def compute_t_quantiles(self) -> FloatArray:
        """Return each group's Student's t quantile; NaN for one unit or dependent units."""
        quantiles = compute_critical_values(self.counts - 1, CONFIDENCE)
        return np.asarray(np.where(self.is_independent, quantiles, np.nan))


def find_null_reason(fitted: FittedModel) -> str | None:
    """Return why the model supports no test or interval, or None if it does."""
    if (speakers := fitted.metadata.row_speakers) is None:
        return _UNKNOWN_SPEAKERS
    return None if _has_counts_by(fitted, speakers) else _NO_ROW_COUNTS


def with_speakers(fitted: FittedModel, speaker: str | None) -> FittedModel:
    """Return the model with the column `speaker`, if given, as its sampling units."""
    if speaker is None:
        return fitted
    return replace(fitted, metadata=fitted.metadata.with_speakers(speaker))


def get_row_values(
    fitted: FittedModel, name: str, date: str = "date", date_order: str | None = None
) -> pl.Series:
    """Return each row's value of a column, or its "perspective", "year", "quarter" or "month"."""
    metadata = fitted.metadata
    if normalize_key(name) == "perspective" and metadata.perspective_columns:
        return metadata.row_perspectives
    if normalize_key(name) in PERIOD_NAMES and not find_first_column(metadata.rows, [name]):
        values = readers.get_periods(metadata.rows, name, date, date_order).rename(
            normalize_key(name)
        )
    else:
        values = unify_spellings(metadata.rows[find_column(metadata.rows, name, "The model")])
    if not _has_counts_by(fitted, values):
        raise InputError(
            f"{name!r} varies within documents, so it is unusable where {_NO_ROW_COUNTS}."
        )
    return values


def _has_counts_by(fitted: FittedModel, values: pl.Series) -> bool:
    """Whether every token's value is known. Format version 1 has counts by document only."""
    metadata = fitted.metadata
    if metadata.merge_by is None or fitted.merged_row_topics is not None:
        return True
    return values.gather(metadata.first_rows[metadata.row_documents]).equals(values)
