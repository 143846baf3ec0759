"""The writer of tables in every format. No text becomes a spreadsheet formula."""

import io
import re
from collections.abc import Mapping
from contextlib import suppress
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import polars as pl
import polars.selectors as cs

from cptm_rs._utils.logging import logger
from cptm_rs._utils.progress import track_progress
from cptm_rs.errors import OutputError
from cptm_rs.storage.markup_tables import format_latex, format_markdown

SUFFIX_BY_FORMAT = {
    "csv": ".csv",
    "json": ".json",
    "parquet": ".parquet",
    "xlsx": ".xlsx",
    "latex": ".tex",
    "markdown": ".md",
}
FORMAT_BY_SUFFIX = {suffix: name for name, suffix in SUFFIX_BY_FORMAT.items()}

_MAX_EXCEL_ROWS = 1_048_575
_MAX_EXCEL_COLUMNS = 16_384
_MAX_EXCEL_CELL_LENGTH = 32_767
_FORMULA_START = r"'*\s*[=+\-@]"
"""Leading apostrophes count, so that `unescape_formula` exactly inverts `_escape_formulas`."""


def flatten_lists(table: pl.DataFrame) -> pl.DataFrame:
    """Join each list column into comma-separated strings."""
    return table.with_columns(cs.list().cast(pl.List(pl.String)).list.join(", "))


def _escape_formulas(table: pl.DataFrame) -> pl.DataFrame:
    """Flatten lists, and prefix an apostrophe to text that a spreadsheet would evaluate."""

    def escape_text(text: pl.Expr) -> pl.Expr:
        is_formula = text.str.contains(f"^{_FORMULA_START}") & ~text.str.contains(r"^[+-][\d.,]*$")
        return pl.when(is_formula).then("'" + text).otherwise(text)

    table = flatten_lists(table)
    text_columns = [
        escape_text(pl.nth(index)).alias(column.name)
        for index, column in enumerate(table)
        if column.dtype == pl.String
    ]
    names = pl.DataFrame({"name": table.columns}).select(escape_text(pl.col("name"))).to_series()
    return table.with_columns(text_columns).rename(dict(zip(table.columns, names, strict=True)))


def unescape_formula(cell: str) -> str:
    """Remove the apostrophe that `write_table` added to a CSV cell."""
    return re.sub(f"^'(?={_FORMULA_START})", "", cell)


def write_table(table: pl.DataFrame, file: BinaryIO, table_format: str) -> None:
    """Write `table` in a format of `SUFFIX_BY_FORMAT`. Only JSON and Parquet keep lists."""
    match table_format:
        case "csv":
            _escape_formulas(table).write_csv(file)
        case "json":
            file.write(f"{table.write_json()}\n".encode())
        case "parquet":
            # Buffered, because Polars reports a full disk as a `ComputeError`.
            buffer = io.BytesIO()
            table.write_parquet(buffer)
            file.write(buffer.getbuffer())
        case "xlsx":
            write_workbook({"table": table}, file)
        case "latex":
            file.write(format_latex(flatten_lists(table)).encode())
        case "markdown":
            file.write(format_markdown(flatten_lists(table)).encode())
        case _:
            raise ValueError(f"table_format {table_format!r} is not in SUFFIX_BY_FORMAT.")


def write_workbook(tables: Mapping[str, pl.DataFrame], file: BinaryIO) -> None:
    """Write one sheet per table. Polars' writer would treat `{=1+1}` as a formula."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    for name, table in tables.items():
        if table.height > _MAX_EXCEL_ROWS or table.width > _MAX_EXCEL_COLUMNS:
            raise OutputError(
                f"The table {name!r} has {table.height:,} rows and {table.width:,} columns, "
                f"but Excel holds at most {_MAX_EXCEL_ROWS:,} and {_MAX_EXCEL_COLUMNS:,}; "
                "use CSV or Parquet."
            )
    # XlsxWriter leaves its zip file and temporary files behind after a failed write.
    buffer = io.BytesIO()
    with TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        workbook = Workbook(buffer, {"constant_memory": True, "tmpdir": directory})
        try:
            for name, table in tables.items():
                _write_sheet(workbook.add_worksheet(name), flatten_lists(table).fill_nan(None))
            workbook.close()
        except FileCreateError as error:
            raise error.args[0] from None
        finally:
            for sheet in workbook.worksheets():
                with suppress(OSError):  # Flushing to a full disk would fail again at exit.
                    sheet.row_data_fh.close()
    file.write(buffer.getbuffer())


def _write_sheet(sheet: Any, table: pl.DataFrame) -> None:
    def write_text(row: int, column: int, cell: object) -> None:
        text = str(cell)
        if len(text) > _MAX_EXCEL_CELL_LENGTH:
            logger.warning(f"Excel truncates a cell in row {row + 1:,} of {sheet.name!r}.")
        if text.startswith("<r>"):  # XlsxWriter would write this as rich-text markup.
            sheet.write_rich_string(row, column, "<", "r", text[2:])
        else:
            sheet.write_string(row, column, text)

    writers = [
        sheet.write_number
        if dtype.is_numeric()
        else sheet.write_boolean
        if dtype == pl.Boolean
        else write_text
        for dtype in table.dtypes
    ]
    sheet.freeze_panes(1, 0)
    for column, name in enumerate(table.columns):
        write_text(0, column, name)
    with track_progress(f"Writing {sheet.name}", table.height) as report_progress:
        for row, cells in enumerate(table.iter_rows(), 1):
            for column, cell in enumerate(cells):
                if cell is not None:
                    writers[column](row, column, cell)
            report_progress(row)
