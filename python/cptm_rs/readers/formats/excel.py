"""Excel and OpenDocument workbooks."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import polars as pl

from cptm_rs._utils.columns import format_values, normalize_key
from cptm_rs._utils.logging import logger
from cptm_rs.errors import InputError
from cptm_rs.readers.formats.excel_archive import inspect_archive
from cptm_rs.readers.formats.rows import (
    MAX_HEADER_ROWS,
    build_batch,
    build_column_names,
    count_matching_columns,
    find_header_index,
    find_missing_columns,
)
from cptm_rs.readers.options import ReadOptions


@dataclass(frozen=True)
class _Sheet:
    name: str
    cells: pl.DataFrame
    """The rows that are not blank."""

    def find_header(self, required_columns: Sequence[str]) -> tuple[int, tuple[str, ...]]:
        """Return the index of the header row in `cells`, and its titles."""
        rows = self.cells.head(MAX_HEADER_ROWS).fill_null("").rows()
        index = find_header_index(rows, required_columns)
        return index, rows[index]

    def get_max_mean_length(self) -> float:
        """Return the mean cell length of the column with the longest cells."""
        means = self.cells.select(pl.all().str.len_bytes().mean()).row(0)
        return max(mean or 0.0 for mean in means)


def read_workbook(file: IO[bytes], path: Path, options: ReadOptions) -> Iterator[pl.DataFrame]:
    """Yield a batch per selected sheet; several sheets add the column `sheet`."""
    sheets = _load_sheets(file.read(), path, options.sheets)
    if not sheets:
        raise InputError(f"{path} is empty.")
    batches = {}
    for sheet in _select_sheets(sheets, path, options):
        index, titles = sheet.find_header(options.required_columns)
        location = f"{path}, sheet {sheet.name!r}"
        missing = find_missing_columns(titles, options.required_columns)
        # Other columns may come from the options, and a Manifesto Project table has `content`.
        if options.text_column in missing and not count_matching_columns(titles, ["cmp_code"]):
            raise InputError(
                f"{location} has no column {options.text_column!r}; "
                f"its columns are {format_values(titles)}."
            )
        titles = titles if options.header else ("",) * len(titles)
        names = build_column_names(titles, options.required_columns, location)
        batches[sheet.name] = build_batch(sheet.cells[index:], titles, names)
    is_labeled = len(batches) > 1 and not any("sheet" in b.columns for b in batches.values())
    for name, batch in batches.items():
        yield batch.with_columns(sheet=pl.lit(name)) if is_labeled else batch


def _load_sheets(data: bytes, path: Path, requested_names: Sequence[str]) -> list[_Sheet]:
    """Return the requested sheets, or else the visible ones, except those that are blank."""
    import fastexcel

    chart_count = inspect_archive(io.BytesIO(data), path)
    sheets = []
    try:
        workbook = fastexcel.read_excel(data)
        for name in _resolve_names(workbook.sheet_names, requested_names, path):
            try:
                sheet = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            except fastexcel.CalamineError:
                # fastexcel does not expose a sheet's type, and fails on the chart sheets of .xlsb.
                if (chart_count := chart_count - 1) < 0:
                    raise
                continue
            if sheet.width and (requested_names or sheet.visible == "visible"):
                cells = sheet.to_polars()
                has_content = pl.any_horizontal(pl.all().str.contains(r"\S"))
                if len(indices := cells.select(has_content).to_series().arg_true()):
                    trimmed = pl.all().str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")
                    sheets.append(_Sheet(name, cells[indices].select(trimmed)))
    except fastexcel.FastExcelError as error:
        raise InputError(
            f"{path} is not a readable workbook: it is damaged or has a password."
        ) from error
    return sheets


def _resolve_names(names: list[str], requested_names: Sequence[str], path: Path) -> list[str]:
    for name in requested_names:
        if not count_matching_columns(names, [name]):
            raise InputError(
                f"{path} has no sheet {name!r}; its sheets are {format_values(names)}."
            )
    return [n for n in names if not requested_names or count_matching_columns([n], requested_names)]


def _select_sheets(sheets: list[_Sheet], path: Path, options: ReadOptions) -> list[_Sheet]:
    """Return the sheets with the most required columns; reject a skipped sheet of documents."""
    headers = [sheet.find_header(options.required_columns)[1] for sheet in sheets]
    scores = [count_matching_columns(titles, options.required_columns) for titles in headers]
    best_index = scores.index(max(scores))
    if options.sheets and min(scores) == max(scores):
        return sheets
    if not scores[best_index]:
        if len(sheets) > 1:
            logger.info(f"Of the {len(sheets)} sheets in {path}, read {sheets[0].name}.")
        return sheets[:1]
    selected, reasons = [], []
    for sheet, titles, score in zip(sheets, headers, scores, strict=True):
        if score == scores[best_index]:
            selected.append(sheet)
            continue
        missing = next(
            name
            for name in find_missing_columns(titles, options.required_columns)
            if count_matching_columns(headers[best_index], [name])
        )
        if options.sheets or _holds_documents(sheet, sheets[best_index], options):
            raise InputError(
                f"{path}: the sheet {sheet.name!r} has no column {missing!r}; its columns are "
                f"{format_values(filter(None, titles))}. Rename one, or choose the sheets "
                "with sheet (--sheet)."
            )
        reasons.append(f"; {sheet.name} has no column {missing!r}")
    if len(sheets) > 1:
        names = ", ".join(sheet.name for sheet in selected)
        logger.info(f"Of the {len(sheets)} sheets in {path}, read {names}{''.join(reasons)}.")
    return selected


def _holds_documents(sheet: _Sheet, reference: _Sheet, options: ReadOptions) -> bool:
    """Return whether `sheet` resembles `reference`, unlike notes, a codebook or a lookup table."""
    if options.text_column is None:
        return False
    expected = {normalize_key(t) for t in reference.find_header(options.required_columns)[1] if t}
    _, titles = sheet.find_header(())
    if sheet.cells.height < 2:
        return False
    return bool(count_matching_columns(titles, [options.text_column])) or (
        2 * count_matching_columns(titles, list(expected)) >= len(expected)
        and 2 * sheet.get_max_mean_length() >= reference.get_max_mean_length()
    )
