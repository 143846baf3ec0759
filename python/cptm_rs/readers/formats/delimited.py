"""CSV and other delimited text files.

Polars parses blocks that follow RFC 4180. It misreads or rejects stray quotes, padding and ragged
rows, and its errors have no line number, so the `csv` module takes over at the first other block.
"""

import csv
import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from cptm_rs._utils.batching import batch_by_size
from cptm_rs._utils.columns import normalize_key
from cptm_rs.errors import InputError
from cptm_rs.readers import store
from cptm_rs.readers.decoding import TextFile
from cptm_rs.readers.files import open_bytes
from cptm_rs.readers.formats.rows import (
    MAX_HEADER_ROWS,
    build_batch,
    build_column_names,
    count_bytes,
    count_matching_columns,
    count_nonblank_cells,
    find_header_index,
)
from cptm_rs.readers.options import ReadOptions

_SEPARATORS = ",\t;|"
_SEPARATOR_HINT = re.compile(r'"?sep=(.)"?\W*')
"""Excel's declaration of the separator, on the first line."""
_QUOTED_HEADER = re.compile(r'"[^"]*"([,\t;| ]"[^"]*")*\n')
"""A header as R writes it. Such a file quotes every string, so a bare NA is a missing value."""
_QUOTED_NA = r'"NA"(?<!""NA")(?!")'
_PADDED_NA = '"NA "'
"""Replaces a quoted NA, which parsers cannot tell from a bare one. Cells are trimmed later."""
_MAX_RECORD_BYTES = 64 << 20
_LIMIT_LOCK = threading.Lock()


@dataclass(frozen=True)
class _Row:
    line: int
    last_line: int
    cells: list[str]


@dataclass(frozen=True)
class _Layout:
    separator: str
    header: _Row
    is_r_style: bool = False

    @property
    def may_be_unquoted(self) -> bool:
        """Tab-separated files often have no quoting, so that a quotation mark is just text."""
        return self.separator == "\t" and not self.is_r_style


def read_delimited(file: IO[bytes], path: Path, options: ReadOptions) -> Iterator[pl.DataFrame]:
    """Find the separator and the header, and yield the rows below it in batches."""
    text = TextFile(file, path, options.encoding)
    layout = _detect_layout(text, options.required_columns)
    if not options.header:
        rows = _iter_lenient_rows(text, layout, layout.header.line)
        records = [row.cells for row in rows]
        titles = [""] * max(map(len, records))
        cells = _build_cells(records, len(titles), layout)
        yield build_batch(cells, titles, build_column_names(titles, (), str(path)))
        return
    titles = layout.header.cells
    names = build_column_names(
        titles, options.required_columns, f"{path}, line {layout.header.line}"
    )
    for cells in _iter_cells(text, layout, options.required_columns):
        yield build_batch(cells, titles, names)


def _iter_cells(
    text: TextFile, layout: _Layout, required_columns: Sequence[str]
) -> Iterator[pl.DataFrame]:
    """Yield the cells below the header, in at least one batch."""
    line, titles = layout.header.last_line + 1, layout.header.cells
    # One stray quote shows that a TSV file has no quoting, which changes all of its rows.
    if not layout.may_be_unquoted or all(
        _count_escaped_quotes(block, layout) is not None
        for block in _iter_record_blocks(text, layout)
    ):
        for block in _iter_record_blocks(text, layout):
            cells = _parse_block(block, layout)
            if cells is None and not layout.may_be_unquoted:
                cells = _parse_block(block.replace(b'\\"', b'""'), layout)
            if cells is None:
                break
            yield cells
            line += count_bytes(block, "\n") - 1
        else:
            return
    rows = _iter_lenient_rows(text, layout, line)
    records = _validate_widths(rows, titles, required_columns, text.path)
    for batch in batch_by_size(records, _estimate_row_bytes, store.BATCH_BYTES):
        yield _build_cells(batch, len(titles), layout)


def starts_with_header(path: Path, options: ReadOptions) -> bool:
    """Return whether a text file is a table, because spreadsheets and R also export to `.txt`."""
    text_column = options.required_columns[0]
    with open_bytes(path) as file:
        # Few documents contain the column's name; the test on bytes saves decoding the others.
        prefix = file.read(8000).replace(b"\0", b"").lower()
        if text_column.isascii() and text_column.lower().encode() not in prefix:
            return False
        lines = list(islice(TextFile(file, path, options.encoding).iter_lines(), 10))
    for line in lines:
        cells = [normalize_key(cell.strip(' "\n')) for cell in re.split('[\t,;|]|" "', line[:2000])]
        has_name_like_cells = "\t" in line or all(len(cell.split()) < 3 for cell in cells)
        is_header = has_name_like_cells and (len(cells) > 1 or _QUOTED_HEADER.fullmatch(line))
        if is_header and normalize_key(text_column) in cells:
            return True
    return False


def _detect_layout(text: TextFile, required_columns: Sequence[str]) -> _Layout:
    """Return the layout under which the first rows best form a table with `required_columns`."""
    first_line = next(text.iter_lines(), "")
    hint = _SEPARATOR_HINT.fullmatch(first_line)
    separators = hint[1] if hint else _SEPARATORS + " " * bool(_QUOTED_HEADER.fullmatch(first_line))
    candidates = []
    for separator in separators:
        lines: Iterator[str] = islice(text.iter_lines(), bool(hint), None)
        all_rows = _iter_rows(lines, separator, 1 + bool(hint), strict=False)
        nonblank_rows = (row for row in all_rows if count_nonblank_cells(row.cells))
        if not (rows := list(islice(nonblank_rows, MAX_HEADER_ROWS))):
            continue
        header, *body = rows[find_header_index([row.cells for row in rows], required_columns) :]
        header_line = next(islice(text.iter_lines(), header.line - 1, None))
        is_r_style = bool(_QUOTED_HEADER.fullmatch(header_line))
        if is_r_style:  # The escapes of `write.table` would split cells.
            lines = (
                line.replace('\\"', '""') for line in islice(text.iter_lines(), header.line, None)
            )
            escaped = list(islice(_iter_rows(lines, separator, 1, strict=False), len(body)))
            body = min(body, escaped, key=lambda rows: len({len(row.cells) for row in rows}))
        if _has_row_names(header, body, is_r_style, separator):
            header = replace(header, cells=["", *header.cells])
        width = len(header.cells)
        regular_share = (1 + sum(len(row.cells) == width for row in body)) / (1 + len(body))
        score = count_matching_columns(header.cells, required_columns), width > 1, regular_share
        candidates.append(((*score, width), _Layout(separator, header, is_r_style)))
        if score == (len(required_columns), True, 1) and required_columns:
            break
    if not candidates:
        raise InputError(f"{text.path}, line 1: the file is empty.")
    return max(candidates, key=lambda candidate: candidate[0])[1]


def _has_row_names(header: _Row, body: list[_Row], is_r_style: bool, separator: str) -> bool:
    """Return whether each row starts with a name that the header omits, as in `write.table`."""
    names = [row.cells[0] for row in body if len(row.cells) == len(header.cells) + 1]
    return (
        len(set(names)) == len(body)
        and any(row.cells[-1].strip() for row in body)
        and (is_r_style or (separator == "\t" and all(map(str.isdecimal, names))))
    )


def _iter_record_blocks(text: TextFile, layout: _Layout) -> Iterator[bytes]:
    """Yield the lines below the header, in blocks that do not end inside a quoted cell."""
    skipped_line_count = layout.header.last_line
    # An empty first record fixes the width for Polars, and hides any file signature from it.
    first_record = f"{layout.separator * (len(layout.header.cells) - 1)}\n".encode()
    pending, pending_size, quote_count, block_count = [first_record], 0, 0, 0
    for block in text.iter_utf8_blocks(store.BATCH_BYTES // 2):
        if skipped_line_count:
            *skipped_lines, block = block.split(b"\n", skipped_line_count)
            skipped_line_count -= len(skipped_lines)
        quote_count += count_bytes(block, '"')
        end, open_quote_count = len(block), quote_count
        while open_quote_count % 2 and end:
            start = block.rfind(b"\n", 0, end - 1) + 1
            open_quote_count -= block.count(b'"', start, end)
            end = start
        if end or pending_size > _MAX_RECORD_BYTES:
            yield b"".join([*pending, memoryview(block)[:end]])
            pending, pending_size, block_count = [first_record], 0, block_count + 1
        pending.append(block[end:])
        pending_size += len(block) - end
    if pending_size or not block_count:
        yield b"".join(pending)


def _count_escaped_quotes(block: bytes, layout: _Layout) -> int | None:
    """Return the number of doubled quotes inside cells, or None if a quote violates RFC 4180."""
    data, separator = np.frombuffer(block, np.uint8), ord(layout.separator)
    quotes = np.flatnonzero(data == ord('"'))
    opening, closing = quotes[::2], quotes[1::2]
    neighbors = np.concatenate([data[opening - 1], data[closing + 1]])
    if len(quotes) % 2 or not np.isin(neighbors, [separator, *b'"\n']).all():
        return None
    if (
        layout.may_be_unquoted
        and (quotes.searchsorted(np.flatnonzero(data == separator)) % 2).any()
    ):
        return None
    return int(np.count_nonzero(data[closing + 1] == ord('"')))


def _parse_block(block: bytes, layout: _Layout) -> pl.DataFrame | None:
    """Parse `block` with Polars; return None unless it is RFC 4180 with rows of equal width."""
    block = block if not block.endswith(b"\n\n") else block.rstrip(b"\n") + b"\n"
    if layout.is_r_style:
        block = re.sub(_QUOTED_NA.encode(), _PADDED_NA.encode(), block)
    if (
        not layout.separator.isascii()
        or (escape_count := _count_escaped_quotes(block, layout)) is None
    ):
        return None
    schema = {str(index): pl.String for index in range(len(layout.header.cells))}
    try:
        cells = pl.read_csv(block, has_header=False, separator=layout.separator, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    # Polars pads short rows. Without any, the cells and their delimiters account for every byte.
    cell_bytes = sum(cells.select(pl.all().str.len_bytes().sum()).row(0))
    delimiter_bytes = cells.height * cells.width + count_bytes(block, '"') - escape_count
    return _replace_na(cells[1:], layout) if cell_bytes + delimiter_bytes == len(block) else None


def _replace_na(cells: pl.DataFrame, layout: _Layout) -> pl.DataFrame:
    return cells.select(pl.when(pl.all() != "NA").then(pl.all())) if layout.is_r_style else cells


class _QuotingError(Exception):
    def __init__(self, line: int) -> None:
        self.line = line


def _iter_rows(lines: Iterable[str], separator: str, line: int, strict: bool) -> Iterator[_Row]:
    """Parse `lines`, of which the first has the number `line`."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    offset = line - 1
    while True:
        # Raise `csv.field_size_limit` under a lock, because the limit is process-global.
        with _LIMIT_LOCK:
            previous_limit = csv.field_size_limit(2**31 - 1)
            try:
                cells = next(reader, None)
            except csv.Error:
                raise _QuotingError(line) from None
            finally:
                csv.field_size_limit(previous_limit)
        if cells is None:
            return
        yield _Row(line, offset + reader.line_num, cells)
        line = offset + reader.line_num + 1


def _iter_lenient_rows(text: TextFile, layout: _Layout, first_line: int) -> Iterator[_Row]:
    """Yield the rows from `first_line` on, under the first quoting rule that fits all of them."""
    separator = layout.separator
    padding = re.compile(f'" +(?=[{re.escape(separator)}\n])')

    def iter_lines() -> Iterator[str]:
        return islice(text.iter_lines(), first_line - 1, None)

    def iter_quoted_rows(repair: str | None) -> Iterator[_Row]:
        lines = iter_lines()
        if repair == "padding":  # Stray spaces may follow a closing quote.
            lines = (padding.sub('"', line) for line in lines)
        elif repair == "backslashes":
            lines = (line.replace('\\"', '""') for line in lines)
        if layout.is_r_style:
            lines = (re.sub(_QUOTED_NA, _PADDED_NA, line) for line in lines)
        return _iter_rows(lines, separator, first_line, strict=True)

    error_lines, has_multiline_cells = [], False
    for repair in (None, "padding", *["backslashes"] * (not layout.may_be_unquoted)):
        try:
            has_multiline_cells = sum(r.last_line - r.line for r in iter_quoted_rows(repair)) > 0
        except _QuotingError as error:
            error_lines.append(error.line)
        else:
            error_lines = []
            break
    if layout.may_be_unquoted and (error_lines or has_multiline_cells):
        widths = {line.count("\t") + 1 for line in iter_lines() if not line.isspace()}
        width = len(layout.header.cells)
        if len(widths) == 1 and widths.pop() >= width and (error_lines or width > 1):
            return (
                _Row(number, number, line[:-1].split("\t"))
                for number, line in enumerate(iter_lines(), first_line)
            )
    if error_lines:
        raise InputError(
            f"{text.path}, line {max(error_lines)}: a quoted cell is not closed properly "
            '(a quotation mark inside one is written "").'
        )
    return iter_quoted_rows(repair)


def _validate_widths(
    rows: Iterable[_Row], titles: Sequence[str], required_columns: Sequence[str], path: Path
) -> Iterator[list[str]]:
    """Yield each row's cells, tolerating only missing or extra empty trailing cells."""
    width = len(titles)
    required_positions = [
        position
        for position, title in enumerate(titles, 1)
        if count_matching_columns([title], required_columns)
    ]
    # If no required column exists, the caller reports that instead of a row's width.
    should_validate = required_positions or not required_columns
    min_width = max(required_positions, default=0)
    for row in rows:
        cells = row.cells
        is_invalid = len(cells) < min_width or count_nonblank_cells(cells[width:])
        if should_validate and is_invalid and count_nonblank_cells(cells):
            raise InputError(
                f"{path}, line {row.line}: the header has {width} cells but this row has "
                f"{len(cells)}; a cell that holds a separator or line break needs double quotes "
                "around it."
            )
        yield cells


def _estimate_row_bytes(cells: Sequence[str]) -> int:
    return sum(map(len, cells)) + store.CELL_BYTES * len(cells)


def _build_cells(records: Sequence[list[str]], width: int, layout: _Layout) -> pl.DataFrame:
    padded = [(cells + [""] * (width - len(cells))) for cells in records]
    frame = pl.DataFrame(
        [pl.Series(str(i), [cells[i] for cells in padded], pl.String) for i in range(width)]
    )
    return _replace_na(frame, layout)
