"""Writes an export directory, which always describes one model."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

import polars as pl

from cptm_rs._utils.logging import logger
from cptm_rs.errors import OutputError
from cptm_rs.storage.output import (
    atomic_write,
    is_input,
    lock_output,
    sync_and_close,
    translate_io_errors,
    validate_output_path,
)
from cptm_rs.storage.provenance import MANIFEST_NAME, find_record, read_manifest

_UNRECORDED_HEADERS = {
    "topics": r"topic,(label,)?share,words",
    "topic_words": r"topic,(label,)?share,rank,word,probability,score",
    "documents": r"id,topic_words,empty,(.*,)?topic_\d+",
    "trace": r"sweep,log_likelihood",
    "shares": r"perspective,topic,(label,)?share,low,high,documents(,speakers)?",
    "opinions": r"topic,(label,)?perspective,(speakers,)?opinion_words,rank,word,probability,score",
    "contested": r"topic,(label,)?divergence,by_chance,excess,p_value,q_value,contested,"
    r"opinion_words,words",
    "positions": r"perspective,(dim\d+(_low|_high)?,)+opinion_words(,speakers)?",
    "poles": r"dimension,pole,rank,word,probability,score",
    "distances": r"perspective,other,distance",
    r"(topics|theta|opinions_.+)_\d+": r'(""),0(,\d+)*',
}
"""By file stem, the columns of the exports of 0.2.0 and earlier, which have no manifest."""
_MAX_HEADER_BYTES = 1 << 20


def write_export_directory(
    directory: Path,
    writers: Mapping[str, Callable[[BinaryIO], None]],
    model_digest: str,
    inputs: Sequence[Path],
    force: bool,
) -> list[Path]:
    """Write a file for each of `writers`, by name, and delete other models' exported tables.

    No file is replaced or deleted until every new one is on disk.
    """
    with translate_io_errors(directory):
        directory.mkdir(parents=True, exist_ok=True)
    paths = [directory / name for name in writers]
    with lock_output(directory / MANIFEST_NAME), translate_io_errors(directory):
        stale, edited = _find_previous_tables(directory, model_digest)
        for path in paths:
            validate_output_path(path, inputs, kind="table", force=force or path in stale)
        edited = [path for path in edited if path not in paths and not is_input(path, inputs)]
        if edited and not force:
            raise OutputError(
                f"Cannot write {directory}: {edited[0].name} is an edited table of another model; "
                "move it, or keep it there with --force (force=True)."
            )
        with ExitStack() as stack:
            for path, write in zip(paths, writers.values(), strict=True):
                file = stack.enter_context(
                    atomic_write(path, "table", force=True, model_digest=model_digest)
                )
                write(file)
                sync_and_close(file)
            for path in stale:
                if path not in paths and not is_input(path, inputs):
                    path.unlink()
                    logger.info(f"Removed {path}, a table of an earlier export.")
    return paths


def _find_previous_tables(directory: Path, model_digest: str) -> tuple[list[Path], list[Path]]:
    """Return the exported tables of other models: the unmodified and the user-edited ones."""
    records = read_manifest(directory)
    latest = {record.name: record for record in records}
    stale: list[Path] = []
    edited: list[Path] = []
    for path in sorted(directory.iterdir()):
        if path.is_symlink() or not path.is_file():
            continue
        if path.name in latest:
            record = find_record(path, records)
            if (record or latest[path.name]).model_digest not in (None, model_digest):
                (stale if record else edited).append(path)
        elif header := _match_unrecorded_header(path):
            # Users type their labels into this table, and no digest exists to detect an edit.
            has_labels = path.stem == "topics" and "label" in header
            (edited if has_labels else stale).append(path)
    return stale, edited


def _match_unrecorded_header(path: Path) -> str | None:
    """Return the header of `path` if its name and columns match an export without a manifest."""
    patterns = [p for stem, p in _UNRECORDED_HEADERS.items() if re.fullmatch(stem, path.stem)]
    if not patterns or path.suffix not in (".csv", ".parquet"):
        return None
    try:
        with path.open("rb") as file:
            if path.suffix == ".parquet":
                header = ",".join(pl.read_parquet_schema(file))
            else:
                header = file.readline(_MAX_HEADER_BYTES).decode().removesuffix("\n")
    except OSError, ValueError, pl.exceptions.PolarsError:
        return None
    return header if re.fullmatch(patterns[0], header) else None
