"""A formula's effects, with names that a reader understands. Importing this module is slow."""

import polars as pl

from cptm_rs.analysis.effects import INTERCEPT, ShareRegression
from cptm_rs.models import FittedModel

_CATEGORY_PATTERN = r"^(?:C\()?(?<column>[^\[(),:]+)[^\[:]*\[T\.(?<level>[^\]]*)\]$"


def estimate_named_effects(fitted: FittedModel, formula: str, topic: int | None) -> pl.DataFrame:
    """Return the table of `effects` without intercepts, and with `column`, `level` and `reference`.

    Those are null except for a level of one categorical column, whose `term` becomes, for example,
    "party: Green vs Labour".
    """
    regression = ShareRegression(fitted, formula)
    table = regression.estimate_coefficients(topic).filter(pl.col("term") != INTERCEPT)
    table = table.hstack(table["term"].str.extract_groups(_CATEGORY_PATTERN).struct.unnest())
    references = [regression.references.get(column) for column in table["column"]]
    name = pl.format("{}: {} vs {}", "column", "level", "reference")
    table = table.with_columns(reference=pl.Series(references, dtype=pl.String))
    return table.with_columns(term=pl.coalesce(name, "term"))
