"""JSON and JSON Lines, in the layouts that common tools write.

Polars parses JSON Lines. The `json` module parses single values, and any block of lines that Polars
rejects (NaN, control characters) or would alter (a field with values of mixed types).
"""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from cptm_rs._utils.batching import batch_by_size
from cptm_rs._utils.columns import format_cell, format_values, normalize_key
from cptm_rs.errors import InputError
from cptm_rs.readers import store
from cptm_rs.readers.decoding import TextFile
from cptm_rs.readers.files import MAX_NESTING, peek_bytes
from cptm_rs.readers.formats.rows import count_bytes
from cptm_rs.readers.frames import flatten_columns
from cptm_rs.readers.options import ReadOptions

SIGNATURE = rb'(\xef\xbb\xbf|\xff\xfe)?(\{\0?"|\[\0?\{)'

_WHITESPACE = re.compile(r"[\s\x1a\x1e\ufeff]*")
_SERIALIZED_VALUE = r'\A(?:\{["}]|\[(?:["\[\]{]|(?:-?[\d.]+|true|false|null)(?:, |\]\z)))'
"""The start of a list or object that Polars has serialized because other values are strings."""
_MAX_ORDERED_FIELDS = 32
"""Polars infers the fields of a larger object in hash order."""
_DECODER = json.JSONDecoder(parse_int=str, strict=False)

type _Cells = dict[str, str | list[str | None] | None]


def read_json(file: IO[bytes], path: Path, options: ReadOptions) -> Iterator[pl.DataFrame]:
    """Yield batches of rows, each with all columns seen so far."""
    text = TextFile(file, path, options.encoding)
    names: dict[str, str] = {}
    is_array = peek_bytes(file, 1) == b"["  # Saves decoding a long first line twice.
    read = _read_lines if not is_array and _is_json_lines(text) else _read_whole_file
    for batch in read(text, options):
        columns = {names.setdefault(normalize_key(c.name), c.name): c for c in batch}
        missing = pl.repeat(None, batch.height, dtype=pl.String, eager=True)
        yield pl.DataFrame({name: columns.get(name, missing) for name in names.values()})


def _is_json_lines(text: TextFile) -> bool:
    lines = (line.strip() for line in text.iter_lines() if not line.isspace())
    first = next(lines, "")
    return first.startswith("{") and first.endswith("}") and next(lines, "").startswith("{")


def _read_whole_file(text: TextFile, options: ReadOptions) -> Iterator[pl.DataFrame]:
    values = _iter_values(text.read(), iter(()), 1, text.path)
    if not (first := list(islice(values, 2))):
        raise InputError(f"{text.path} is empty.")
    return _build_batches(chain(first, values), len(first) == 1, 0, text.path, options)


def _read_lines(text: TextFile, options: ReadOptions) -> Iterator[pl.DataFrame]:
    def decode_block(block: bytes) -> str:
        try:
            return block.decode()
        except UnicodeDecodeError:
            text.raise_decoding_error()
            raise

    line, record_count = 1, 0
    blocks = text.iter_utf8_blocks(store.BATCH_BYTES // 2)
    for block in blocks:
        if (frame := _parse_block(block)) is not None:
            batches = iter([frame])
        else:
            values = _iter_values(decode_block(block), map(decode_block, blocks), line, text.path)
            batches = _build_batches(values, False, record_count, text.path, options)
        for batch in batches:
            record_count += batch.height
            if batch.height:
                yield batch
        line += count_bytes(block, "\n")
    if not record_count:
        yield pl.DataFrame()


def _parse_block(block: bytes) -> pl.DataFrame | None:
    """Parse JSON Lines with Polars; return None if the result could differ from `json`'s."""
    if not block.startswith(b"{"):
        return None
    try:
        nested = _parse_flat_block(block)
        if nested is None:
            nested = pl.read_ndjson(block, infer_schema_length=None)
            if len(flatten_columns(nested)) > _MAX_ORDERED_FIELDS:
                return None
    except pl.exceptions.PolarsError, pl.exceptions.PanicException, ValueError, RecursionError:
        return None
    columns = flatten_columns(nested)
    if len({normalize_key(column.name) for column in columns}) < max(len(columns), 1):
        return None
    if any(column.name.count(".") >= MAX_NESTING for column in columns):
        return None
    frame, strings = pl.DataFrame(columns), pl.col(pl.String)
    is_altered = pl.any_horizontal(
        False,
        strings.str.contains(_SERIALIZED_VALUE).any(),
        (pl.col(pl.Float64).abs() >= 2**53).any(),
        # Polars decodes half of a surrogate pair as NUL.
        strings.str.contains("\0", literal=True).any(),
    )
    return None if frame.select(is_altered).item() else frame


def _parse_flat_block(block: bytes) -> pl.DataFrame | None:
    """Parse the first record's fields as strings, which saves inferring a schema from all records.

    Return None if that record is nested, or if the block has values in other fields.
    """
    record = json.loads(block[: block.index(b"\n")])
    if not record or any(isinstance(value, dict | list) for value in record.values()):
        return None
    frame = pl.read_ndjson(block, schema=dict.fromkeys(record, pl.String))
    data = np.frombuffer(block, np.uint8)
    colons = np.flatnonzero(data == ord(":"))
    colons = colons[(data[colons - 1] == ord('"')) & (data[colons - 2] != ord("\\"))]
    value_starts = data[colons + 1 + (data[colons + 1] == ord(" "))]
    value_count = np.count_nonzero(value_starts != ord("n"))
    return frame if value_count == sum(column.count() for column in frame) else None


def _iter_values(
    content: str, remainder: Iterator[str], line: int, path: Path
) -> Iterator[tuple[int, Any]]:
    """Yield the line number and value of each top-level value; `content` starts at `line`.

    `remainder` is the rest of the file, which is consumed only if a value continues in it.
    """
    position = 0
    while True:
        start = gap.end() if (gap := _WHITESPACE.match(content, position)) else position
        if start == len(content):
            return
        line += content.count("\n", position, start)
        try:
            value, position = _DECODER.raw_decode(content, start)
        except json.JSONDecodeError as error:
            is_truncated = error.pos == len(content) or error.msg.startswith("Unterminated")
            if is_truncated and (rest := "".join(remainder)):
                content, position = content + rest, start
                continue
            # In JSON Lines a cut-off record is noticed only on the next line.
            line += content.count("\n", start, error.pos) if line == 1 else 0
            reason = error.msg.removesuffix(" at").removesuffix(" starting")
            raise InputError(f"{path}, line {line}: this is not valid JSON ({reason}).") from None
        except RecursionError:
            raise InputError(f"{path}, line {line}: it is nested too deeply.") from None
        yield line, value
        line += content.count("\n", start, position)


def _build_batches(
    values: Iterator[tuple[int, Any]],
    is_container: bool,
    record_count: int,
    path: Path,
    options: ReadOptions,
) -> Iterator[pl.DataFrame]:
    rows = _iter_rows(values, is_container, record_count, path, options)
    for batch in batch_by_size(rows, _estimate_row_bytes, store.BATCH_BYTES):
        names = dict.fromkeys(chain.from_iterable(batch))
        try:
            columns = {name: _build_column([row.get(name) for row in batch]) for name in names}
        except UnicodeEncodeError, TypeError:
            raise InputError(
                f"{path} has half of a \\u surrogate pair, which is no text."
            ) from None
        yield pl.DataFrame(columns)


def _build_column(cells: list[Any]) -> pl.Series:
    if list not in map(type, cells):
        return pl.Series(cells, dtype=pl.String)
    lists = [[cell] if isinstance(cell, str) else cell for cell in cells]
    return pl.Series(lists, dtype=pl.List(pl.String))


def _estimate_row_bytes(row: _Cells) -> int:
    return sum(map(len, filter(None, row.values()))) + store.CELL_BYTES * len(row)


def _iter_rows(
    values: Iterator[tuple[int, Any]],
    is_container: bool,
    record_count: int,
    path: Path,
    options: ReadOptions,
) -> Iterator[_Cells]:
    keys = set(map(normalize_key, options.required_columns))
    spellings: dict[str, str] = {}
    names: dict[str, str] = {}
    for line, value in values:
        try:
            has_records = is_container or isinstance(value, list)
            for record in _extract_records(value, keys) if has_records else [value]:
                record_count += 1
                if not isinstance(record, dict):
                    raise ValueError(f"record {record_count} is not an object with named fields")
                row: _Cells = {}
                for field, cell in _flatten_record(record, "", 1):
                    if field not in names:
                        names[field] = spellings.setdefault(normalize_key(field), field)
                    if names[field] in row:
                        raise ValueError(f"record {record_count} has {field!r} twice")
                    is_list = isinstance(cell, list)
                    row[names[field]] = [*map(format_cell, cell)] if is_list else format_cell(cell)
                yield row
        except (ValueError, RecursionError) as error:
            reason = error if isinstance(error, ValueError) else "it is nested too deeply"
            raise InputError(f"{path}, line {line}: {reason}.") from None


def _extract_records(value: Any, required_columns: set[str]) -> list[Any]:
    """Return the records in a top-level JSON value."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        names = list(map(str, value["columns"]))
        if not all(isinstance(row, list) and len(row) == len(names) for row in value["data"]):
            raise ValueError("a row of 'data' does not match 'columns'")
        return [dict(zip(names, row, strict=True)) for row in value["data"]]
    record_list_keys = [name for name, inner in value.items() if _is_record_list(inner)]
    has_required_key = bool(required_columns & set(map(normalize_key, value)))
    if record_list_keys and not has_required_key:
        candidate_keys = [
            name
            for name in record_list_keys
            if required_columns & set(map(normalize_key, value[name][0]))
        ] or record_list_keys
        if len(candidate_keys) > 1:
            raise ValueError(
                f"any of {format_values(candidate_keys)} could hold the rows; keep one list"
            )
        return list(value[candidate_keys[0]])
    if value and all(isinstance(inner, list) for inner in value.values()):
        if len(set(map(len, value.values()))) > 1:
            raise ValueError("its columns differ in length")
        return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]
    if value and all(isinstance(inner, dict) for inner in value.values()):
        first, *others = value.values()
        if not others and not has_required_key and any(map(_is_record_list, first.values())):
            return _extract_records(first, required_columns)
        if required_columns and not has_required_key:
            return [
                inner if "id" in map(normalize_key, inner) else {"id": label, **inner}
                for label, inner in value.items()
            ]
        labels = dict.fromkeys(label for inner in value.values() for label in inner)
        return [{name: inner.get(label) for name, inner in value.items()} for label in labels]
    return [value]


def _is_record_list(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _flatten_record(record: dict[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    """Yield (column, cell) pairs; `{"speaker": {"party": ...}}` gives `speaker.party`."""
    if depth > MAX_NESTING:
        raise ValueError("it is nested too deeply")
    for name, cell in record.items():
        if isinstance(cell, dict):
            yield from _flatten_record(cell, f"{prefix}{name}.", depth + 1)
        else:
            yield prefix + name, cell
