"""Convert tables to `Source`s, moving each batch's text column to the store."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import polars as pl

from cptm_rs._utils.columns import concat_frames, find_column, find_first_column
from cptm_rs.readers.files import InputFile, escape_file_name, get_stem, iter_with_progress
from cptm_rs.readers.formats.manifesto import add_manifesto_columns
from cptm_rs.readers.formats.rows import drop_blank_cells
from cptm_rs.readers.frames import iter_frame_batches, normalize_columns
from cptm_rs.readers.options import ReadOptions
from cptm_rs.readers.source import Source
from cptm_rs.readers.store import EMPTY_TEXT_INDEX, ContentStore
from cptm_rs.readers.tables import iter_table_batches
from cptm_rs.readers.truncation import log_truncation, measure_texts

_TEXT_INDEX_COLUMN = "\0text"


def read_frame_source(frame: Any, store: ContentStore, options: ReadOptions) -> Source:
    """Read a frame, keeping blank rows so that results align with the input."""
    batches = map(normalize_columns, iter_frame_batches(frame))
    return _build_source(_store_texts(batches, store, options, "The frame"))


def read_table_sources(
    files: Sequence[InputFile], store: ContentStore, options: ReadOptions
) -> Iterator[Source]:
    """Yield a `Source` per table file; several files add the column `file`."""
    for file in iter_with_progress(files):
        batches = iter_table_batches(file.path, options)
        table = drop_blank_cells(_store_texts(batches, store, options, str(file.path)))
        name = escape_file_name(get_stem(file.path))
        if find_first_column(table, ["cmp_code"]):
            table = add_manifesto_columns(table, name)
        part = _build_source(table)
        if len(files) > 1 and not find_first_column(table, ["file"]):
            part = part.with_rows(part.rows.with_columns(file=pl.lit(name)))
        yield part


def _store_texts(
    batches: Iterable[pl.DataFrame], store: ContentStore, options: ReadOptions, origin: str
) -> pl.DataFrame:
    """Concatenate `batches`, with the text column replaced by the texts' indices in `store`."""
    tables, measurements = [], []
    for batch in batches:
        name = options.required_columns[0]
        if find_first_column(batch, ["cmp_code"]):
            name = find_first_column(batch, [name, "content"]) or name
        texts = batch[find_column(batch, name, origin)]
        indices = store.add_texts(texts).alias(_TEXT_INDEX_COLUMN)
        tables.append(batch.with_columns(indices).drop(texts.name))
        measurements.append(measure_texts(texts))
    log_truncation(pl.concat(measurements), origin)
    return concat_frames(tables)


def _build_source(table: pl.DataFrame) -> Source:
    rows = table.drop(_TEXT_INDEX_COLUMN)
    if not rows.width:  # A frame without columns may lose its row count.
        rows = table.select(row=pl.int_range(pl.len()).cast(pl.String))
    return Source.from_texts(rows, table[_TEXT_INDEX_COLUMN].fill_null(EMPTY_TEXT_INDEX))
