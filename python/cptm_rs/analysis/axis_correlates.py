"""What each unsupervised axis measures: its correlation with left-right, date, size and office."""

import numpy as np
import polars as pl

from cptm_rs._utils.arrays import FloatArray, IndexArray
from cptm_rs._utils.columns import find_first_column, normalize_keys
from cptm_rs._utils.logging import logger
from cptm_rs.analysis.axes import PerspectiveScaling
from cptm_rs.errors import InputError
from cptm_rs.models import FittedModel
from cptm_rs.readers.periods import get_date_ranges

_MIN_PERSPECTIVES = 3
_GOVERNMENT_COLUMNS = ("government", "in_government", "party_status", "coalition", "cabinet_party")
_GOVERNMENT_VALUES = {
    **dict.fromkeys(("true", "1", "1.0", "yes", "government", "coalition", "coalitie"), 1.0),
    **dict.fromkeys(("false", "0", "0.0", "no", "opposition", "oppositie"), 0.0),
}


def build_dimension_table(
    scaling: PerspectiveScaling, coordinates: FloatArray, sizes: IndexArray, left_right: pl.Series
) -> pl.DataFrame:
    """Return one row per axis: `p_value`, and Spearman correlations over the perspectives."""
    fitted = scaling.fitted
    properties = {
        "left_right": left_right.fill_null(np.nan).to_numpy(),
        "date": _average_by_perspective(fitted, _get_days(fitted)),
        "size": sizes.astype(float),
        "government": _average_by_perspective(fitted, _get_government_status(fitted)),
    }
    correlations = {
        name: [_compute_spearman(axis, values) for axis in coordinates.T]
        for name, values in properties.items()
    }
    dimensions = np.arange(coordinates.shape[1]) + 1
    table = pl.DataFrame({"dimension": dimensions, "p_value": scaling.p_values, **correlations})
    return table.fill_nan(None)


def format_correlations(row: dict[str, float | None]) -> str:
    """Return the correlations in one row of the dimension table; empty if all are null."""
    names = ("left_right", "date", "size", "government")
    return ", ".join(f"{name} {row[name]:+.2f}" for name in names if row[name] is not None)


def log_dimension_table(table: pl.DataFrame) -> None:
    for row in table.iter_rows(named=True):
        if correlations := format_correlations(row):
            logger.info(f"Rank correlations of dim{row['dimension']}: {correlations}.")


def _get_days(fitted: FittedModel) -> pl.Series | None:
    """Return each row's date as a day number; None without usable dates."""
    rows = fitted.metadata.rows
    if (column := find_first_column(rows, ["date", "year"])) is None:
        return None
    try:
        return get_date_ranges(rows, column, None)["first"].to_physical()
    except InputError:
        return None


def _get_government_status(fitted: FittedModel) -> pl.Series | None:
    """Return 1 for each row of the government and 0 for the opposition; None without a column."""
    rows = fitted.metadata.rows
    if (column := find_first_column(rows, _GOVERNMENT_COLUMNS)) is None:
        return None
    return normalize_keys(rows[column]).replace_strict(
        _GOVERNMENT_VALUES, default=None, return_dtype=pl.Float64
    )


def _average_by_perspective(fitted: FittedModel, values: pl.Series | None) -> FloatArray:
    """Return each perspective's token-weighted mean of the known `values`, or NaN."""
    metadata = fitted.metadata
    count = len(metadata.perspectives)
    if values is None:
        return np.full(count, np.nan)
    bins = metadata.document_perspectives[metadata.row_documents] + 1
    weights = metadata.lengths * values.is_not_null().to_numpy()
    totals = np.bincount(bins, weights * values.fill_null(0).to_numpy(), count + 1)[1:]
    with np.errstate(invalid="ignore"):
        return np.asarray(totals / np.bincount(bins, weights, count + 1)[1:])


def _compute_spearman(first: FloatArray, second: FloatArray) -> float:
    pairs = pl.DataFrame({"first": first, "second": second}).drop_nans()
    if pairs.height < _MIN_PERSPECTIVES:
        return np.nan
    return float(pairs.select(pl.corr("first", "second", method="spearman")).item())
