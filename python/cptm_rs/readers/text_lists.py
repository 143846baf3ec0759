"""Text cells that hold a list: several documents, or the words or paragraphs of one."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl

from cptm_rs._utils.columns import find_first_column
from cptm_rs._utils.logging import logger

_DOCUMENT_KEYS = ("id", "doc_id", "speech_id", "url", "title")
"""Columns which show that a record is one document."""
_MIN_MEAN_WORD_COUNT = 3
"""Shorter items are tokens or phrases."""


def split_text_lists(
    batches: Iterable[pl.DataFrame], text_column: str, path: Path
) -> Iterator[pl.DataFrame]:
    """Give each text in a list its own row, unless its record identifies one document.

    A split row gains `record`, its record's number from 1. Other lists are joined later.
    """
    record_count = split_count = 0
    for batch in batches:
        name, first_record = find_first_column(batch, [text_column]), record_count + 1
        record_count += batch.height
        if name is None or batch.schema[name] != pl.List(pl.String):
            yield batch
            continue
        texts = pl.col(name)
        keys = filter(None, (find_first_column(batch, [key]) for key in _DOCUMENT_KEYS))
        word_counts = texts.list.eval(pl.element().str.count_matches(r"\S+"))
        is_split = pl.all_horizontal(
            texts.list.len() > 1,
            word_counts.list.mean() >= _MIN_MEAN_WORD_COUNT,
            *(pl.col(key).is_null() for key in keys),
        ).fill_null(False)
        if batch_split_count := batch.select(is_split.sum()).item():
            split_count += batch_split_count
            if not find_first_column(batch, ["record"]):
                numbers = pl.int_range(pl.len()) + first_record
                batch = batch.with_columns(record=pl.when(is_split).then(numbers))
        joined = pl.concat_list(texts.list.join(" "))
        yield batch.with_columns(pl.when(is_split).then(texts).otherwise(joined)).explode(name)
    if split_count:
        logger.info(
            f"In {path}, {split_count:,} records have a list of texts; read each text as a "
            "document. If they are parts of one, join them with --merge-by record."
        )
