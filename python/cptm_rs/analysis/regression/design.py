"""The design matrix of a formula over a model's rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from formulaic import ModelMatrix
from formulaic.transforms import basis_spline, center, natural_cubic_spline, poly, scale

from cptm_rs._utils.arrays import BoolArray, IndexArray
from cptm_rs._utils.columns import format_cell, format_values, normalize_key
from cptm_rs._utils.logging import logger
from cptm_rs._utils.validation import validate_integer
from cptm_rs.analysis.grouping import sort_keys
from cptm_rs.analysis.regression.covariates import read_covariate
from cptm_rs.analysis.regression.formula import MAX_COEFFICIENTS, FactorCall, ParsedFormula
from cptm_rs.errors import InputError, SettingError
from cptm_rs.models import FittedModel

_CATEGORY_FUNCTIONS = ("C", "factor")
_MIN_REFERENCE_CLUSTERS = 3
_DEFAULT_SPLINE_DF = 10
"""As in stm's `s`."""
_MAX_FUNCTION_COLUMNS = 50


@dataclass(frozen=True, eq=False)
class _FactorEncoder:
    """A function from a factor's values to formulaic's input, and the width of its result."""

    encode: Callable[[pl.Series], Any]
    column_count: int = 1
    reference: str | None = None


class Design:
    """A formula with its levels, knots and scales fixed by the rows that have every value."""

    def __init__(
        self,
        fitted: FittedModel,
        formula: ParsedFormula,
        is_usable: BoolArray,
        clusters: IndexArray,
    ) -> None:
        """`is_usable` and `clusters` have one entry per input row."""
        self.formula = formula
        columns = {
            key: read_covariate(fitted, call.column, _get_kind(call))
            for key, call in formula.factors.items()
        }
        self.rows = _select_complete_rows(list(columns.values()), is_usable)
        """The indices of the input rows that are used."""
        self.values = pl.DataFrame({key: values[self.rows] for key, values in columns.items()})
        """The untransformed values in `rows`, with one column per key of `formula.factors`."""
        self._encoders = {
            key: _build_encoder(call, self.values[key], clusters[self.rows])
            for key, call in formula.factors.items()
        }
        self.column_count = self._count_columns()

    @property
    def references(self) -> dict[str, str]:
        """The reference level of each categorical column."""
        return {
            self.formula.factors[key].column: encoder.reference
            for key, encoder in self._encoders.items()
            if encoder.reference is not None
        }

    def build_matrix(self, values: pl.DataFrame) -> ModelMatrix[Any]:
        """Return the design matrix of `values`, which has the columns of `self.values`."""
        factors = {key: encoder.encode(values[key]) for key, encoder in self._encoders.items()}
        matrix: ModelMatrix[Any] = self.formula.terms.get_model_matrix(
            pd.DataFrame(index=range(values.height)), factors, output="numpy", na_action="ignore"
        )
        return matrix

    def _count_columns(self) -> int:
        """Return the approximate width of the matrix; raise `InputError` if it is too large."""
        widths = {key: encoder.column_count for key, encoder in self._encoders.items()}
        count = sum(
            math.prod(widths.get(factor.expr, 1) for factor in term.factors)
            for term in self.formula.terms
        )
        limit = min(MAX_COEFFICIENTS, len(self.rows) - 1)
        if count > limit:
            widest = max(widths, key=widths.__getitem__, default=None)
            cause = f" {widest!r} alone gives {widths[widest]:,}." if widest else ""
            raise InputError(
                f"formula (--formula) gives {count:,} coefficients for "
                f"{len(self.rows):,} rows; the limit is {limit:,}.{cause}"
            )
        return count


def _get_kind(call: FactorCall) -> str | None:
    if call.function is None:
        return None
    return "category" if call.function in _CATEGORY_FUNCTIONS else "number"


def _select_complete_rows(columns: list[pl.Series], is_usable: BoolArray) -> IndexArray:
    is_missing = {values.name: values.is_null().to_numpy() & is_usable for values in columns}
    names = format_values(name for name, mask in is_missing.items() if mask.any())
    rows = np.flatnonzero(is_usable & ~np.any(list(is_missing.values()), axis=0))
    if not len(rows):
        raise InputError(f"No row has topic words and a value of each of {names}.")
    if missing_count := int(is_usable.sum()) - len(rows):
        logger.warning(f"Excluded {missing_count:,} rows without a value of {names}.")
    return rows


def _build_encoder(call: FactorCall, values: pl.Series, clusters: IndexArray) -> _FactorEncoder:
    if (distinct_count := values.n_unique()) < 2:
        message = f"{call.column!r} is {format_cell(values[0])!r} in every row"
        if _get_kind(call) == "number":
            raise InputError(f"{message}; remove {values.name} from formula (--formula).")
        logger.warning(f"{message}, so it has no effect.")
    if values.dtype == pl.String:
        levels = _order_levels(call, values, clusters)
        categories = pl.Enum(levels)

        def encode(text: pl.Series) -> Any:
            codes = text.cast(categories).to_physical().to_numpy()
            return pd.Series(pd.Categorical.from_codes(codes, levels))

        return _FactorEncoder(encode, len(levels) - 1, levels[0])
    if call.function is None:
        return _FactorEncoder(pl.Series.to_numpy)
    if call.function == "log":
        if (values <= 0).any():
            raise InputError(f"log({call.column}) needs values above 0, not {values.min()!r}.")
        return _FactorEncoder(lambda numbers: np.log(numbers.to_numpy()))
    transform, column_count = _select_transform(call, distinct_count)
    state: dict[str, Any] = {}
    try:
        transform(values.to_numpy(), _state=state)
    except ValueError:
        raise InputError(
            f"{call.function}({call.column}) has no basis with df={column_count} on these "
            f"{distinct_count:,} distinct values."
        ) from None
    return _FactorEncoder(lambda numbers: transform(numbers.to_numpy(), _state=state), column_count)


def _select_transform(call: FactorCall, distinct_count: int) -> tuple[Callable[..., Any], int]:
    """Return formulaic's stateful transform for `call`, and the number of columns it gives."""
    if call.function in ("center", "scale"):
        return center if call.function == "center" else scale, 1
    limit = min(distinct_count - 1, _MAX_FUNCTION_COLUMNS)
    default = min(2 if call.function == "poly" else _DEFAULT_SPLINE_DF, limit)
    count = validate_integer(
        f"The second argument of {call.function}({call.column})",
        default if call.argument is None else call.argument,
        1,
        limit,
    )
    if call.function == "poly":
        return partial(poly, degree=count), count
    if call.function == "cr":
        # Without the constraint, the basis would span the intercept.
        return partial(natural_cubic_spline, df=count, constraints="center"), count
    return partial(basis_spline, df=count, degree=min(count, 3)), count


def _order_levels(call: FactorCall, values: pl.Series, clusters: IndexArray) -> list[str]:
    """Return the sorted levels, with the reference level first."""
    pairs = pl.DataFrame({"level": values, "cluster": clusters})
    counts = pairs.group_by("level").n_unique()
    levels = sort_keys(counts.select("level"))["level"].to_list()
    cluster_counts = dict(counts.iter_rows())
    if call.argument is not None:
        key = normalize_key(format_cell(call.argument) or "")
        reference = next((level for level in levels if normalize_key(level) == key), None)
        if reference is None:
            raise SettingError(
                f"{call.column!r} has no value {call.argument!r} to use as the reference; it has "
                f"{format_values(levels)}."
            )
    elif cluster_counts[levels[0]] >= _MIN_REFERENCE_CLUSTERS:
        reference = levels[0]
    else:
        # Every contrast would share the uncertainty of so small a reference level.
        reference = max(levels, key=cluster_counts.__getitem__)
    return [reference, *(level for level in levels if level != reference)]
