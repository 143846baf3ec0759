"""Execution of a query command: load the model, compute a table, print it."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cptm_rs._utils.logging import logger
from cptm_rs.cli.options import OutputOptions

if TYPE_CHECKING:
    import polars as pl


def run_query(
    model_path: Path,
    printing: OutputOptions,
    query: Callable[[Any], pl.DataFrame],
    *inputs: Path | str,
    requires_opinions: bool = False,
) -> None:
    """Print the table that `query` computes from the model at `model_path`.

    `inputs` are the other files that it reads. `requires_opinions` rejects an LDA model.
    """
    from cptm_rs.analysis import lookup
    from cptm_rs.cli.printing import print_result
    from cptm_rs.estimators.loading import load_model

    def compute_table() -> pl.DataFrame:
        model = load_model(model_path, lazy=True)
        if requires_opinions:
            lookup.require_opinions(model.fitted_)
        if edits := model.fitted_.edits.describe():
            logger.info(edits)
        return query(model)

    print_result(printing, [model_path, *inputs], compute_table)
