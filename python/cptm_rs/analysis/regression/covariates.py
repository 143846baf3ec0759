"""Interpretation of a metadata column, which is stored as text, as numbers or categories."""

import re
from difflib import get_close_matches

import numpy as np
import polars as pl

from cptm_rs._utils.columns import find_first_column, format_values, normalize_key
from cptm_rs.analysis.periods import get_row_times
from cptm_rs.analysis.units import PERIOD_NAMES, get_row_values
from cptm_rs.errors import InputError
from cptm_rs.models import FittedModel

DATE = "date"
_MISSING_MARKERS = ("na", "n/a", "#n/a", "nan", "null", "none", ".", "-", "?")
_THOUSANDS_PATTERN = r"^-?[1-9]\d{0,2}(,\d{3})+$"
_MIN_NUMERIC_SHARE = 0.8
"""From this share of number-like distinct values, the other values are taken for errors."""
_ID_PATTERN = re.compile(r"(^|[ _.-])id$")


def read_covariate(fitted: FittedModel, name: str, kind: str | None) -> pl.Series:
    """Return each row's value of `name` as Float64 or, for categories, as String.

    `kind` is "number", "category", or None to infer it. A date is a number of years.
    """
    values = _read_text(fitted, name)
    if kind == "category" or (kind is None and _is_identifier(fitted, values.name)):
        return values
    if normalize_key(name) == DATE:
        return pl.Series(values.name, get_row_times(fitted), nan_to_null=True)
    text = values.set(values.str.to_lowercase().is_in(_MISSING_MARKERS).fill_null(False), None)
    distinct = text.drop_nulls().unique().sort()
    numbers = _parse_numbers(distinct)
    if not numbers.has_nulls():
        return text.replace_strict(distinct, numbers, default=None, return_dtype=pl.Float64)
    if kind == "number" and normalize_key(name) in PERIOD_NAMES:
        times = pl.DataFrame({"period": values, "time": get_row_times(fitted)}, nan_to_null=True)
        return times.select(pl.col("time").mean().over("period").alias(values.name)).to_series()
    is_number_like = numbers.is_not_null() | distinct.str.contains(_THOUSANDS_PATTERN)
    if kind == "number" or is_number_like.sum() > _MIN_NUMERIC_SHARE * len(distinct):
        raise InputError(
            f"{name!r} has values that are not plain numbers, such as "
            f"{format_values(distinct.filter(numbers.is_null()).head(3))}. Correct them, or write "
            f"C({name}) for categories."
        )
    return values


def _read_text(fitted: FittedModel, name: str) -> pl.Series:
    metadata, key = fitted.metadata, normalize_key(name)
    if find_first_column(metadata.rows, [name]) or key in PERIOD_NAMES:
        return get_row_values(fitted, name)
    if key == "perspective" and metadata.perspective_columns:
        return metadata.row_perspectives
    names = list(dict.fromkeys([*metadata.rows.columns, *PERIOD_NAMES]))
    matches = get_close_matches(key, names, 1) or [n for n in names if key in re.split(r"\W", n)]
    suggestion = f" Did you mean `{matches[0]}`?" if matches else ""
    raise InputError(
        f"formula (--formula) names {name!r}, but the model's columns are "
        f"{format_values(metadata.rows.columns)}.{suggestion}"
    )


def _is_identifier(fitted: FittedModel, column: str) -> bool:
    """Whether the values of `column` are names even if they are digits, as party codes are."""
    metadata, key = fitted.metadata, normalize_key(column)
    names = (
        "perspective",
        *metadata.perspective_columns,
        metadata.speaker_column,
        metadata.merge_by,
    )
    return key not in (DATE, "year") and (column in names or bool(_ID_PATTERN.search(key)))


def _parse_numbers(values: pl.Series) -> pl.Series:
    """Return finite numbers, or null. A comma is a decimal mark unless it could group thousands."""
    with_comma = values.filter(values.str.contains(",", literal=True))
    if not with_comma.str.contains(_THOUSANDS_PATTERN).all():
        values = values.str.replace(",", ".", literal=True)
    numbers = values.cast(pl.Float64, strict=False)
    return numbers.scatter(np.flatnonzero(~np.isfinite(numbers.to_numpy())), None)
