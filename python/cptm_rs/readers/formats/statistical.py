"""Stata, SPSS and R data files, read whole through the libraries of the `stats` extra."""

import importlib
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import IO, Any

import numpy as np
import polars as pl

from cptm_rs._utils.columns import build_text_series, cast_to_text, format_cell, format_values
from cptm_rs.errors import InputError
from cptm_rs.readers.frames import iter_frame_batches
from cptm_rs.readers.options import ReadOptions


def read_stata(file: IO[bytes], path: Path, options: ReadOptions) -> Iterator[pl.DataFrame]:
    """Yield the rows of a `.dta` file, with value labels in place of codes."""
    return _read_labeled_table("read_dta", "Stata", file, path, options)


def read_spss(file: IO[bytes], path: Path, options: ReadOptions) -> Iterator[pl.DataFrame]:
    """Yield the rows of a `.sav` file, with value labels in place of codes."""
    return _read_labeled_table("read_sav", "SPSS", file, path, options)


def read_r_data(file: IO[bytes], path: Path, options: ReadOptions) -> Iterator[pl.DataFrame]:
    """Yield the rows of the data frame or character vector in an `.rds` or `.RData` file."""
    rdata = _import_library("rdata", path)
    constructors = {
        "data.frame": _build_r_frame,
        "factor": _convert_r_factor,
        "haven_labelled": _convert_r_labels,
        "Date": lambda days, _: _convert_r_vector(days).floor().cast(pl.Int32).cast(pl.Date),
        "POSIXct": _convert_r_times,
    }
    with _translate_parse_errors(path, "R data"), warnings.catch_warnings():
        # rdata warns about each class without a constructor, such as tbl_df, and tries the next.
        warnings.filterwarnings("ignore", "Missing constructor|Unknown (file type|encoding)")
        warnings.filterwarnings("ignore", "Wrong extension|Tag not implemented")
        content = rdata.conversion.convert(
            rdata.parser.parse_data(file.read()),
            constructors,
            default_encoding=options.encoding or "utf-8",
        )
    if isinstance(content, Mapping):  # An .RData file maps names to objects.
        names = [name for name, value in content.items() if isinstance(value, pl.DataFrame)]
        if len(names) > 1:
            raise InputError(
                f"{path} has the data frames {format_values(names)}; save one with saveRDS()."
            )
        content = content[names[0]] if names else None
    elif isinstance(content, np.ndarray) and content.ndim == 1 and content.dtype.kind in "UO":
        content = _convert_r_vector(content).to_frame(options.text_column or "text")
    if not isinstance(content, pl.DataFrame):
        raise InputError(f"{path} holds no data frame; convert the object with as.data.frame().")
    return iter_frame_batches(content)


def _import_library(name: str, path: Path) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise InputError(
            f"Reading {path} needs the package {name}: pip install 'cptm-rs[stats]'."
        ) from None


@contextmanager
def _translate_parse_errors(path: Path, format_name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # Both libraries raise many built-in types on damaged input.
        reason = str(error).partition("\n")[0][:100] or type(error).__name__
        raise InputError(f"{path} is not a readable {format_name} file ({reason}).") from error


def _read_labeled_table(
    function_name: str, format_name: str, file: IO[bytes], path: Path, options: ReadOptions
) -> Iterator[pl.DataFrame]:
    read = getattr(_import_library("pyreadstat", path), function_name)
    with _translate_parse_errors(path, format_name):
        frame, metadata = read(file, output_format="polars", encoding=options.encoding)
    labels = metadata.variable_value_labels
    columns = [_apply_labels(column, labels.get(column.name, {})) for column in frame]
    return iter_frame_batches(pl.DataFrame(columns))


def _apply_labels(codes: pl.Series, labels: Mapping[Any, str]) -> pl.Series:
    """Replace each code that has a label; the others stay as they are."""
    if not labels:
        return codes
    text_labels = {key: label for code, label in labels.items() if (key := format_cell(code))}
    return cast_to_text(codes).replace(text_labels)


def _convert_r_vector(values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return values
    if isinstance(values, pl.DataFrame):
        return values.to_struct()
    if isinstance(values, Mapping | list):
        return build_text_series("", values.values() if isinstance(values, Mapping) else values)
    array = np.asanyarray(values)
    if array.ndim == 1 and array.dtype.kind in "biuf":
        return pl.Series(array.tolist(), strict=False)  # Masked values become None.
    return build_text_series("", array.tolist())


def _build_r_frame(columns: Mapping[str, Any], attributes: Mapping[str, Any]) -> pl.DataFrame:
    return pl.DataFrame({str(name): _convert_r_vector(values) for name, values in columns.items()})


def _convert_r_factor(codes: Any, attributes: Mapping[str, Any]) -> pl.Series:
    levels = _convert_r_vector(attributes["levels"])
    return levels.gather(_convert_r_vector(codes).cast(pl.Int64).replace(0, None) - 1)


def _convert_r_labels(codes: Any, attributes: Mapping[str, Any]) -> pl.Series:
    """Apply the value labels of a column that haven imported from Stata or SPSS."""
    labels: Any = attributes.get("labels")
    if not hasattr(labels, "coords"):  # rdata returns a named vector as an xarray.DataArray.
        return _convert_r_vector(codes)
    names = labels.coords[labels.dims[0]].values.tolist()
    return _apply_labels(
        _convert_r_vector(codes), dict(zip(labels.values.tolist(), names, strict=True))
    )


def _convert_r_times(seconds: Any, attributes: Mapping[str, Any]) -> pl.Series:
    """Return times in the vector's time zone, or in UTC if it names none."""
    zone = str(next(iter(attributes.get("tzone", ())), "")) or "UTC"
    milliseconds = (_convert_r_vector(seconds).cast(pl.Float64) * 1000).cast(pl.Int64, strict=False)
    return milliseconds.cast(pl.Datetime("ms", "UTC")).dt.convert_time_zone(zone)
