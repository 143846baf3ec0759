"""Column lookup and text conversion that ignore case, spacing and Unicode composition."""

import json
import math
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import datetime, time
from decimal import Decimal

import polars as pl

from cptm_rs.errors import InputError

_MAX_LISTED_VALUES = 30
_DIRECT_CAST_DTYPES = (pl.String, pl.Categorical, pl.Enum, pl.Date, pl.Boolean, pl.Null)
_INVISIBLE_CHARACTERS = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u00ad"))


def normalize_key(name: str) -> str:
    """Return `name` in NFKC, case-folded, without invisible characters or redundant spaces."""
    return " ".join(
        unicodedata.normalize("NFKC", name.translate(_INVISIBLE_CHARACTERS)).casefold().split()
    )


def normalize_keys(values: pl.Series) -> pl.Series:
    """Apply `normalize_key` to each value; a blank value becomes null."""
    text = cast_to_text(values)
    return text.replace(
        {value: normalize_key(value) or None for value in text.drop_nulls().unique()}
    )


def format_values(values: Iterable[object]) -> str:
    """Quote and join `values` for a message, truncating long values and long lists."""
    quoted = [
        repr(text if len(text := str(value)) <= 60 else f"{text[:57]}...") for value in values
    ]
    suffix = (
        f" and {len(quoted) - _MAX_LISTED_VALUES:,} more"
        if len(quoted) > _MAX_LISTED_VALUES
        else ""
    )
    return ", ".join(quoted[:_MAX_LISTED_VALUES]) + suffix if quoted else "none"


def find_first_column(frame: pl.DataFrame, names: Iterable[str]) -> str | None:
    """Return the column that matches the earliest of `names`, or None if none matches."""
    for name in names:
        if name in frame.columns:
            return name
        matches = [
            column for column in frame.columns if normalize_key(column) == normalize_key(name)
        ]
        if len(matches) > 1:
            raise InputError(f"The column {name!r} could be any of {format_values(matches)}.")
        if matches:
            return matches[0]
    return None


def find_column(frame: pl.DataFrame, name: str, origin: str = "The input") -> str:
    """Return the column that matches `name`, or raise an `InputError` that names `origin`."""
    column = find_first_column(frame, [name])
    if column is None:
        raise InputError(
            f"{origin} has no column {name!r}; its columns are {format_values(frame.columns)}."
        )
    return column


def concat_frames(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Concatenate `frames` vertically, aligning columns by their normalized names."""
    spellings: dict[str, str] = {}
    aligned = []
    for frame in frames:
        names = [spellings.setdefault(normalize_key(name), name) for name in frame.columns]
        if names != frame.columns and len(set(names)) == len(names):
            frame = frame.rename(dict(zip(frame.columns, names, strict=True)))
        aligned.append(frame)
    return pl.concat(aligned, how="diagonal", rechunk=True)


def unify_spellings(values: pl.Series) -> pl.Series:
    """Replace values that share a normalized key by their most frequent spelling."""
    text = cast_to_text(values)
    counts = text.drop_nulls().rename("value").value_counts()
    counts = counts.with_columns(composed=pl.col("value").str.normalize("NFC"))
    total_count = pl.col("count").sum().over("composed")
    by_frequency = counts.sort(total_count, "composed", descending=[True, False])
    spelling_by_key: dict[str, str | None] = {"": None}
    spellings = {
        value: spelling_by_key.setdefault(normalize_key(composed), composed)
        for value, composed in by_frequency.select("value", "composed").iter_rows()
    }
    changes = {value: spelling for value, spelling in spellings.items() if spelling != value}
    return text.replace(changes) if changes else text


def cast_to_text(values: pl.Series) -> pl.Series:
    """Cast `values` to stripped strings, as a CSV file holds them; blank becomes null."""
    dtype = values.dtype
    if dtype.is_float():
        text = values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    elif dtype.is_integer() or dtype in _DIRECT_CAST_DTYPES:
        text = values.cast(pl.String)
    elif dtype == pl.Datetime:
        text = values.dt.to_string("%Y-%m-%d %H:%M:%S").str.strip_suffix(" 00:00:00")
    else:
        text = build_text_series(values.name, values.to_list())
    return text.to_frame().select(trim_text(pl.first())).to_series()


def trim_text(text: pl.Expr) -> pl.Expr:
    """Strip the surrounding whitespace from `text`; blank becomes null."""
    return text.str.strip_chars().replace("", None)


def build_text_series(name: str, cells: Iterable[object]) -> pl.Series:
    """Build a String series from Python values of mixed types."""
    return pl.Series(name, [format_cell(cell) for cell in cells], pl.String)


def format_cell(cell: object) -> str | None:
    """Format one Python value as `cast_to_text` does; None and NaN give None."""
    if cell is None or isinstance(cell, str):
        return cell
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float | Decimal):
        return None if math.isnan(cell) else str(float(cell)).removesuffix(".0")
    if isinstance(cell, datetime):
        return cell.strftime("%Y-%m-%d" if cell.time() == time() else "%Y-%m-%d %H:%M:%S")
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    if isinstance(cell, list | tuple):  # Paragraphs, words or labels.
        return " ".join(filter(None, map(format_cell, cell)))
    return format_cell(cell.tolist()) if hasattr(cell, "tolist") else str(cell)


def prepend_columns(frame: pl.DataFrame, columns: list[pl.Series]) -> pl.DataFrame:
    """Insert `columns` before those of `frame`, renaming a conflicting one to `input_<name>`."""
    names = {column.name for column in columns}
    renamed = (
        column.rename(f"input_{column.name}") if column.name in names else column
        for column in frame
    )
    return pl.DataFrame([*columns, *renamed])
