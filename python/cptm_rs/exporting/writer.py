"""`export`: selects a format and writes its files."""

import hashlib
import reprlib
from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from cptm_rs._utils.validation import validate_choice
from cptm_rs.errors import OutputError, SettingError
from cptm_rs.estimators.cpt import OpinionModel
from cptm_rs.estimators.lda import TopicModel
from cptm_rs.exporting.config import write_config
from cptm_rs.exporting.directory import write_export_directory
from cptm_rs.exporting.nlesc import get_nlesc_tables
from cptm_rs.exporting.pyldavis import encode_pyldavis_json
from cptm_rs.exporting.tidy_tables import TableFactories, get_tidy_tables
from cptm_rs.storage.output import PathLike, atomic_write, validate_output_path
from cptm_rs.storage.table_writer import (
    FORMAT_BY_SUFFIX,
    SUFFIX_BY_FORMAT,
    flatten_lists,
    write_table,
    write_workbook,
)

FORMATS = ("csv", "parquet", "xlsx", "latex", "markdown", "nlesc", "pyldavis", "config")
_FORMAT_BY_SUFFIX = {
    ".toml": "config",
    ".xlsx": "xlsx",
    ".tex": "latex",
    ".md": "markdown",
    ".json": "pyldavis",
}
_HEADING_MARKERS = {"latex": "%", "markdown": "##"}
_BULK_TABLES = ("topic_words", "documents", "dropped_words", "trace")
"""Data for other programs, which LaTeX and Markdown have only on request."""


def export(
    model: TopicModel,
    path: PathLike,
    format: str | None = None,
    *,
    tables: Sequence[str] | None = None,
    n: int = 30,
    force: bool = False,
) -> list[Path]:
    """Write a model's results as files for other tools.

    Parameters
    ----------
    model : LDA or CPT
        A fitted model.
    path : str or path-like
        A directory for "csv", "parquet" and "nlesc"; a file for "xlsx", "pyldavis" and "config";
        either for "latex" and "markdown".
    format : str, optional
        "csv", "parquet", "xlsx", "latex", "markdown", "nlesc", "pyldavis" or "config".
        Defaults to the format of the suffix .xlsx, .tex, .md, .json (pyLDAvis) or .toml (a config
        for `fit`), or else "csv".
    tables : sequence of str, optional
        The tidy tables to write. By default all, except that LaTeX and Markdown omit topic_words,
        documents, dropped_words and trace. Not valid with the last three formats.
    n : int, default 30
        The number of words per topic, perspective or pole in the long tables.
    force : bool, default False
        Replace files that are not previous exports.

    Returns
    -------
    list of Path
        The files that were written.
    """
    target = Path(path).expanduser()
    suffix = target.suffix.lower()
    export_format = validate_choice(
        "format (--format)", format or _FORMAT_BY_SUFFIX.get(suffix, "csv"), FORMATS
    )
    if tables is not None and export_format in ("nlesc", "pyldavis", "config"):
        raise SettingError(
            f"The format {export_format} has fixed contents, so it takes no --table."
        )
    if export_format == "config":
        return write_config(model, target, force)
    if export_format == "pyldavis":
        validate_output_path(target, model.inputs_, kind="pyLDAvis export", force=force)
        content = encode_pyldavis_json(model)
        with atomic_write(target, "pyLDAvis export", force=force) as file:
            file.write(content)
        return [target]
    if export_format == "xlsx" or export_format == _FORMAT_BY_SUFFIX.get(suffix):
        validate_output_path(target, model.inputs_, kind="table", force=force)
        factories = _select_tables(model, export_format, tables, n)
        with atomic_write(target, "table", force=force) as file:
            _write_tables({name: build() for name, build in factories.items()}, file, export_format)
        return [target]
    if target.is_file() or suffix in (".csv", ".parquet"):
        raise OutputError(f"Cannot write {target}: there are several tables, so name a directory.")
    table_format = "csv" if export_format == "nlesc" else export_format
    writers = {
        name + SUFFIX_BY_FORMAT[table_format]: partial(_build_and_write_table, build, table_format)
        for name, build in _select_tables(model, export_format, tables, n).items()
    }
    return write_export_directory(target, writers, _digest_model(model), model.inputs_, force)


def save_table(table: pl.DataFrame, path: PathLike, *, force: bool = False) -> None:
    """Write any result table in the format that the suffix of `path` names.

    Parameters
    ----------
    table : DataFrame
        A Polars frame, such as `model.topics()`.
    path : str or path-like
        A file ending in .tex, .md, .csv, .json, .parquet or .xlsx.
    force : bool, default False
        Replace a file that is not a table as cptm-rs wrote it.
    """
    if not isinstance(table, pl.DataFrame) or not table.width:
        raise SettingError(f"table must be a Polars frame with columns, not {reprlib.repr(table)}.")
    suffix = validate_choice("The suffix of path", Path(path).suffix.lower(), FORMAT_BY_SUFFIX)
    validate_output_path(path, kind="table", force=force)
    with atomic_write(path, "table", force=force) as file:
        write_table(table, file, FORMAT_BY_SUFFIX[suffix])


def _select_tables(
    model: TopicModel, export_format: str, names: Sequence[str] | None, n: int
) -> TableFactories:
    if export_format == "nlesc":
        return get_nlesc_tables(model)
    factories = get_tidy_tables(model, names, n)
    if names is None and export_format in _HEADING_MARKERS:
        return {name: build for name, build in factories.items() if name not in _BULK_TABLES}
    return factories


def _write_tables(tables: dict[str, pl.DataFrame], file: BinaryIO, export_format: str) -> None:
    """Write `tables` to one workbook, LaTeX file or Markdown file."""
    if export_format == "xlsx":
        write_workbook(tables, file)
        return
    for index, (name, table) in enumerate(tables.items()):
        if len(tables) > 1:
            file.write(f"{'\n' * bool(index)}{_HEADING_MARKERS[export_format]} {name}\n\n".encode())
        write_table(table, file, export_format)


def _build_and_write_table(
    build_table: Callable[[], pl.DataFrame], table_format: str, file: BinaryIO
) -> None:
    write_table(flatten_lists(build_table()), file, table_format)


def _digest_model(model: TopicModel) -> str:
    """Hash the settings, labels, documents and counts that the exported tables depend on."""
    settings = {field.name: getattr(model, field.name) for field in fields(model)} | {
        "n_jobs": None
    }
    digest = hashlib.sha256(repr((settings, model.labels_, model.vocabulary_)).encode())
    digest.update(model.documents_.hash_rows().to_numpy().tobytes())
    digest.update(np.ascontiguousarray(model.topic_word_).data)
    if isinstance(model, OpinionModel):
        digest.update(repr(model.opinion_vocabulary_).encode())
    return digest.hexdigest()
