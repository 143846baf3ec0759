"""Selection of the metadata columns that a model may store.

A model is meant to be shared, so a column is stored only if every value in it is certainly a
number, a date, an identifier or a category label.
"""

from dataclasses import replace
from typing import Any

import polars as pl

from cptm_rs._utils.columns import cast_to_text, find_column, format_values
from cptm_rs._utils.dates import flag_dates
from cptm_rs._utils.logging import logger
from cptm_rs.corpus.metadata import CorpusMetadata
from cptm_rs.errors import SettingError

_NUMBER_OR_NUMERIC_DATE = (
    r"(?i)^([-+\d\s.,:/%tze]*\d[-+\d\s.,:/%tze]*|-|na|n/a|#n/a|nan|null|none)$"
)
_MAX_NUMBER_LENGTH = 40
_IDENTIFIER = r"^[\p{Latin}\d_.:/#+-]{1,120}$"
_SENTENCE = r"\s.*[.…]\W*$|[?!\u3002\uff0c]"
_MAX_LABEL_WORDS, _MAX_LABEL_LENGTH = 7, 80
_MAX_RARE_LABEL_WORDS = 3
"""Limit for a label that occurs once, and for every label of a mostly empty column."""
_MAX_ID_WORDS = 15


def drop_text_columns(metadata: CorpusMetadata, keep_columns: Any) -> CorpusMetadata:
    """Return `metadata` without the columns that may hold free text, and log their names."""
    names = keep_columns if isinstance(keep_columns, list | tuple) else [keep_columns]
    if keep_columns is not None and not all(isinstance(name, str) for name in names):
        raise SettingError(
            f"keep_columns (--keep-column) must be column names, not {keep_columns!r}."
        )
    rows, ids = metadata.rows, metadata.ids
    requested: set[str | None] = {find_column(rows, name) for name in names if name}
    requested |= {*metadata.perspective_columns, metadata.merge_by, metadata.speaker_column}
    id_columns = {column.name for column in rows if column.equals(ids)}
    if (cast_to_text(ids).str.count_matches(r"\S+") <= _MAX_ID_WORDS).all():
        requested |= id_columns
    elif not requested & id_columns:
        ids = pl.int_range(len(ids), eager=True).rename("id")
    dropped = [c.name for c in rows if c.name not in requested and not _is_shareable(c)]
    if dropped:
        logger.info(
            f"The model omits columns that may hold free text: {format_values(dropped)}. "
            "keep_columns (--keep-column) stores one."
        )
    stored_columns = rows.drop(dropped)
    return replace(
        metadata, rows=stored_columns if stored_columns.width else ids.to_frame(), ids=ids
    )


def _is_shareable(column: pl.Series) -> bool:
    """Return whether every value is a number, a date, an identifier or a category label."""
    if column.dtype.is_numeric() or column.dtype.is_temporal() or column.dtype == pl.Boolean:
        return True
    text = cast_to_text(column).drop_nulls().rename("value")
    value, count = pl.col("value"), pl.col("count")
    is_number = value.str.contains(_NUMBER_OR_NUMERIC_DATE) & (
        value.str.len_chars() <= _MAX_NUMBER_LENGTH
    )
    levels = text.value_counts().filter(~is_number)
    if levels.is_empty():
        return True
    is_sparse = 2 * len(text) < len(column)
    if not is_sparse and levels["value"].str.contains(_IDENTIFIER).all():
        return True
    word_count = value.str.count_matches(r"\S+")
    max_words = pl.when((count > 1) & (not is_sparse)).then(_MAX_LABEL_WORDS)
    is_label = (
        (word_count <= max_words.otherwise(_MAX_RARE_LABEL_WORDS))
        & (value.str.len_chars() <= _MAX_LABEL_LENGTH)
        & ~value.str.contains(_SENTENCE)
    )
    if levels.select(is_label.all() & (2 * pl.len() <= count.sum())).item():
        return True
    return (
        levels["value"].str.len_bytes().le(_MAX_LABEL_LENGTH).all()
        and flag_dates(levels["value"]).all()
    )
