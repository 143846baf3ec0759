"""User-defined topic labels."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from cptm_rs import readers
from cptm_rs._utils.columns import find_column, format_cell
from cptm_rs._utils.validation import validate_integer
from cptm_rs.errors import InputError, SettingError
from cptm_rs.models import FittedModel
from cptm_rs.readers.files import is_frame
from cptm_rs.storage.output import PATH_TYPES
from cptm_rs.storage.table_writer import unescape_formula


def update_labels(fitted: FittedModel, labels: Any) -> FittedModel:
    """Return the model with `labels` merged in. A blank label removes the existing one."""
    new_labels: dict[int, str] = {}
    for topic, label in _parse_label_pairs(labels, fitted.n_topics):
        if isinstance(topic, str) and (digits := topic.strip().removesuffix(".0")).isdecimal():
            topic = int(digits)
        text = " ".join((format_cell(label) or "").split())
        topic_index = validate_integer(
            f"The topic of the label {text!r}", topic, 0, fitted.n_topics - 1
        )
        if text and new_labels.get(topic_index) not in (None, "", text):
            raise InputError(
                f"Topic {topic_index} has two labels, {new_labels[topic_index]!r} and {text!r}."
            )
        new_labels[topic_index] = text or new_labels.get(topic_index, "")
    merged = sorted((fitted.labels | new_labels).items())
    return replace(fitted, labels={topic: label for topic, label in merged if label})


def _parse_label_pairs(labels: Any, n_topics: int) -> list[tuple[Any, Any]]:
    """Return unvalidated (topic, label) pairs from a mapping, a list, a frame or a file."""
    if isinstance(labels, Mapping):
        return list(labels.items())
    if isinstance(labels, list | tuple):
        if len(labels) != n_topics:
            raise SettingError(
                f"labels must have length {n_topics:,}, the number of topics, not {len(labels):,}."
            )
        return list(enumerate(labels))
    if not isinstance(labels, PATH_TYPES) and not is_frame(labels):
        raise SettingError(f"labels must be a mapping, a list or a table, not {labels!r}.")
    table = readers.read_table(labels, ["topic", "label"])
    columns = [find_column(table, name, "The table of labels") for name in ("topic", "label")]
    rows = [row for row in table.select(columns).rows() if any(row)]
    if is_frame(labels) or Path(labels).suffix.lower() in (".xlsx", ".parquet", ".json"):
        return rows
    return [(topic, unescape_formula(format_cell(label) or "")) for topic, label in rows]


def add_label_column(fitted: FittedModel, table: pl.DataFrame) -> pl.DataFrame:
    """Insert a `label` column after `topic`, if that column exists and the model has labels."""
    if not fitted.labels or "topic" not in table.columns:
        return table
    if "label" in table.columns:
        table = table.rename({"label": "input_label"})
    labels = pl.Series("label", map(fitted.labels.get, range(fitted.n_topics)), pl.String)
    return table.clone().insert_column(
        table.columns.index("topic") + 1, labels.gather(table["topic"])
    )
