"""Conversion of charts and tables to the JSON that the page's scripts read."""

import base64
import gzip
import json
from typing import Any

import polars as pl

from cptm_rs.report.plots.primitives import Chart, Json, round_table
from cptm_rs.storage.table_writer import flatten_lists

JSON_OPTIONS: Json = {"separators": (",", ":"), "allow_nan": False}
_MAX_TABLE_ROWS = 400


def compress_json(value: Any) -> str:
    """Return `value` as gzipped JSON in base64."""
    content = json.dumps(value, **JSON_OPTIONS).encode()
    return base64.b64encode(gzip.compress(content, compresslevel=3, mtime=0)).decode()


def serialize_chart(chart: Chart) -> Json:
    return {
        "title": chart.title,
        "traces": chart.traces,
        "layout": chart.build_layout(),
        "minWidth": chart.min_width,
        "series": chart.series,
        "table": serialize_table(chart.table),
    }


def serialize_table(table: pl.DataFrame) -> Json:
    rows = round_table(flatten_lists(table.head(_MAX_TABLE_ROWS))).rows()
    return {"columns": table.columns, "rows": rows, "omittedRowCount": table.height - len(rows)}


def serialize_records(table: pl.DataFrame) -> list[Json]:
    """Return the rows as objects without their null values."""
    return [
        {name: value for name, value in row.items() if value is not None}
        for row in round_table(table).iter_rows(named=True)
    ]


def partition_table(table: pl.DataFrame | None, column: str) -> dict[Any, pl.DataFrame]:
    """Return the rows for each value of `column`, without that column; nothing for None."""
    parts = {} if table is None else table.partition_by(column, include_key=False, as_dict=True)
    return {key: part for (key,), part in parts.items()}
