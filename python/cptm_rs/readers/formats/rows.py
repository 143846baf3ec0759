"""Header detection and blank cells, shared by delimited files and workbooks."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from cptm_rs._utils.columns import normalize_key
from cptm_rs.errors import InputError

MAX_HEADER_ROWS = 50


def count_nonblank_cells(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell and not cell.isspace())


def count_matching_columns(cells: Sequence[str], required_columns: Sequence[str]) -> int:
    return len(
        {normalize_key(cell) for cell in cells if len(cell) < 200}
        & set(map(normalize_key, required_columns))
    )


def find_missing_columns(cells: Sequence[str], required_columns: Sequence[str]) -> list[str]:
    return [name for name in required_columns if not count_matching_columns(cells, [name])]


def find_header_index(rows: Sequence[Sequence[str]], required_columns: Sequence[str]) -> int:
    """Return the index of the row that names the most `required_columns`.

    Ties go to the first row that is more than half filled, because title rows are short.
    """
    leading_rows = rows[:MAX_HEADER_ROWS]
    max_width = max(map(count_nonblank_cells, leading_rows))
    if count_nonblank_cells(rows[0]) == max_width and not find_missing_columns(
        rows[0], required_columns
    ):
        return 0
    scores = [
        (
            count_matching_columns(cells, required_columns),
            2 * count_nonblank_cells(cells) > max_width,
        )
        for cells in leading_rows
    ]
    return scores.index(max(scores))


def build_column_names(
    titles: Sequence[str], required_columns: Sequence[str], location: str
) -> list[str]:
    """Return distinct names for `titles`; a blank title becomes `column_<position>`."""
    names: dict[str, str] = {}
    for position, title in enumerate(titles, 1):
        name = title.strip() or f"column_{position}"
        while normalize_key(name) in names:
            if count_matching_columns([name], required_columns):
                raise InputError(f"{location}: two columns are called {name!r}; rename one.")
            name = f"{name}_{position}"
        names[normalize_key(name)] = name
    return list(names.values())


def build_batch(cells: pl.DataFrame, titles: Sequence[str], names: Sequence[str]) -> pl.DataFrame:
    """Name the columns of `cells`, and drop blank rows and rows that repeat `titles`."""
    first = pl.first().fill_null("")
    if cells.select(((first == titles[0]) | ~first.str.contains(r"\S")).any()).item():
        is_header = pl.all_horizontal(
            pl.nth(index).fill_null("") == title for index, title in enumerate(titles)
        )
        cells = cells.filter(pl.any_horizontal(pl.all().str.contains(r"\S")) & ~is_header)
    return cells.rename(dict(zip(cells.columns, names, strict=True)))


def drop_blank_cells(table: pl.DataFrame) -> pl.DataFrame:
    """Drop the all-null rows of `table`, and its all-null columns that have no title."""
    table = table.drop(
        column.name
        for column in table
        if re.fullmatch(r"column_\d+", column.name) and not column.count()
    )
    # Where the text is the only column, a blank record is an empty document.
    if table.width > 1 and all(column.has_nulls() for column in table):
        return table.filter(pl.any_horizontal(pl.all().is_not_null()))
    return table


def count_bytes(block: bytes, character: str) -> int:
    """Count an ASCII `character` in `block`, several times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(character)))
