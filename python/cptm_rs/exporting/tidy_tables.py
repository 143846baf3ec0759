"""The tidy tables of the CSV, Parquet and Excel exports."""

from collections.abc import Callable, Sequence
from functools import cache

import polars as pl

from cptm_rs._utils.arrays import FloatArray
from cptm_rs._utils.columns import prepend_columns
from cptm_rs._utils.logging import logger
from cptm_rs._utils.validation import validate_choice, validate_integer
from cptm_rs.analysis.axes import AxisOptions, PerspectiveScaling
from cptm_rs.analysis.positions import (
    compute_poles,
    compute_positions,
    compute_scaling_distances,
    is_within_limits,
)
from cptm_rs.errors import InputError, SettingError
from cptm_rs.estimators.cpt import OpinionModel
from cptm_rs.estimators.lda import TopicModel
from cptm_rs.exporting.config import list_inputs

type TableFactories = dict[str, Callable[[], pl.DataFrame]]
"""By table name, a function that computes the table just before it is written."""

_CONDITIONAL_TABLES = ("concepts", "polarization", "trends")
"""These need a dictionary for the language, several years, or speakers."""


def get_tidy_tables(model: TopicModel, table_names: Sequence[str] | None, n: int) -> TableFactories:
    """Return the tables in `table_names`, or all that the model has, with `n` words per list."""
    validate_integer("n (--words)", n, 1)
    factories = _list_tables(model, n)
    if table_names is not None:
        names = [table_names] if isinstance(table_names, str) else table_names
        keys = (validate_choice("tables (--table)", name, factories) for name in names)
        return {key: factories[key] for key in keys}
    for name in filter(factories.__contains__, _CONDITIONAL_TABLES):
        factories[name] = cache(factories[name])
        try:
            factories[name]()
        except (InputError, SettingError) as error:
            logger.info(f"The export has no table {name!r}. {error}")
            del factories[name]
    return factories


def _list_tables(model: TopicModel, n: int) -> TableFactories:
    factories: TableFactories = {
        "topics": model.topics,
        "topic_words": lambda: model.topics(n, long=True),
        "documents": lambda: _build_document_table(model),
        "trace": lambda: model.trace_,
    }
    if model.fitted_.encoder is not None and model.fitted_.origin is not None:
        factories["inputs"] = lambda: list_inputs(model.fitted_)
    if model.fitted_.encoder is not None:
        factories["dropped_words"] = model.dropped_words
    if model.fitted_.metadata.perspectives:
        factories["shares"] = model.shares
    if isinstance(model, OpinionModel):
        factories["opinions"] = lambda: model.opinions(n=n, long=True)
        if model.fitted_.row_valences is not None:
            factories["tone"] = model.tone
        if model.fitted_.can_compare:
            factories |= {
                "contested": model.contested,
                "concepts": model.concepts,
                "polarization": model.polarization,
                "trends": lambda: model.trends(n=n),
            }
        if model.fitted_.can_compare and is_within_limits(model.fitted_):
            get_scaling = cache(lambda: PerspectiveScaling(model.fitted_, AxisOptions()))
            factories |= {
                "frames": lambda: model.frames(n=n, long=True),
                "positions": lambda: compute_positions(get_scaling()),
                "poles": lambda: compute_poles(get_scaling(), n, long=True),
                "distances": lambda: compute_scaling_distances(get_scaling()),
            }
    return factories


def _build_document_table(model: TopicModel) -> pl.DataFrame:
    """Append topic shares to the documents: null for an empty one, which has only the prior."""
    documents = model.documents_
    shares = build_topic_columns(model, model.doc_topic_, "topic_").select(
        pl.when(~documents["empty"]).then(pl.all())
    )
    table = prepend_columns(documents, shares.get_columns())
    return table.select(pl.nth(*range(shares.width, table.width), *range(shares.width)))


def build_topic_columns(model: TopicModel, values: FloatArray, prefix: str) -> pl.DataFrame:
    """Convert a (rows, topics) array to a table with columns named `<prefix><topic>`."""
    return pl.DataFrame(values, [f"{prefix}{topic}" for topic in model.topic_ids_], orient="row")
