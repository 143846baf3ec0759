"""The contrasts that give the mean prediction at each value of some columns."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from cptm_rs._utils.arrays import FloatArray
from cptm_rs._utils.columns import format_values, normalize_key
from cptm_rs.analysis.grouping import sort_keys
from cptm_rs.analysis.periods import convert_to_dates
from cptm_rs.analysis.regression.covariates import DATE
from cptm_rs.analysis.regression.design import Design
from cptm_rs.errors import InputError, SettingError

_GRID_SIZE = 40
_MAX_PREDICTIONS = 2_000
_MAX_MATRIX_ENTRIES = 20_000_000
_WEIGHT = "\0weight"


def build_prediction_contrasts(
    design: Design, weights: FloatArray, names: Sequence[str]
) -> tuple[pl.DataFrame, FloatArray]:
    """Return a grid over the columns `names`, and the mean row of the design at each point.

    The other columns keep their observed values, and the rows are averaged with `weights`.
    """
    factor_keys = {name: _find_factor_keys(design, name) for name in names}
    axes = [_build_axis(design.values.select(keys)) for keys in factor_keys.values()]
    if (count := math.prod(axis.height for axis in axes)) > _MAX_PREDICTIONS:
        raise InputError(
            f"predict (--predict) gives {count:,} combinations; the limit is {_MAX_PREDICTIONS:,}."
        )
    grid = axes[0]
    for axis in axes[1:]:
        grid = grid.join(axis, how="cross", maintain_order="left_right")
    others = design.values.with_columns(pl.Series(_WEIGHT, weights)).drop(grid.columns)
    others = _summarize_rows(others, max(1, _MAX_MATRIX_ENTRIES // (count * design.column_count)))
    matrix = design.build_matrix(grid.join(others, how="cross", maintain_order="left_right"))
    contrasts = np.average(
        np.asarray(matrix, float).reshape(count, others.height, -1), 1, others[_WEIGHT].to_numpy()
    )
    columns = [_format_axis(grid[keys[0]], name) for name, keys in factor_keys.items()]
    return pl.DataFrame(columns), contrasts


def _find_factor_keys(design: Design, name: str) -> list[str]:
    factors = design.formula.factors
    keys = [
        key for key, call in factors.items() if normalize_key(call.column) == normalize_key(name)
    ]
    if not keys:
        columns = dict.fromkeys(call.column for call in factors.values())
        raise SettingError(
            f"predict (--predict) must name a column of the formula, {format_values(columns)}, "
            f"not {name!r}."
        )
    return keys


def _build_axis(values: pl.DataFrame) -> pl.DataFrame:
    """Return the distinct rows of one column's factors, or an even grid over many numbers."""
    distinct = sort_keys(values.unique())
    if distinct.height <= _GRID_SIZE or pl.String in values.dtypes:
        return distinct
    grid = np.linspace(distinct[0, 0], distinct[-1, 0], _GRID_SIZE)
    return pl.DataFrame(dict.fromkeys(values.columns, grid))


def _summarize_rows(rows: pl.DataFrame, max_count: int) -> pl.DataFrame:
    """Sum the weights of equal rows. Above `max_count` rows, draw a systematic sample."""
    columns = rows.drop(_WEIGHT).columns
    rows = rows.group_by(columns).sum().sort(columns) if columns else rows.sum()
    if rows.height <= max_count:
        return rows
    totals = rows[_WEIGHT].to_numpy().cumsum()
    indices = np.searchsorted(totals, (np.arange(max_count) + 0.5) / max_count * totals[-1])
    sample: pl.DataFrame = rows[indices]
    return sample.with_columns(pl.lit(1.0).alias(_WEIGHT))


def _format_axis(values: pl.Series, name: str) -> pl.Series:
    if values.dtype == pl.Float64:
        if normalize_key(name) == DATE:
            values = convert_to_dates(values.to_numpy()).cast(pl.String)
        elif (values == values.round()).all():
            values = values.cast(pl.Int64)
    return values.rename(name)
