"""Dispatch each input to the reader for its format."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from cptm_rs._utils.columns import format_values
from cptm_rs._utils.logging import logger
from cptm_rs._utils.threads import resolve_thread_count
from cptm_rs.errors import InputError, SettingError
from cptm_rs.readers.decoding import aggregate_encoding_warnings
from cptm_rs.readers.files import (
    InputFile,
    find_files,
    flatten_sources,
    get_stem,
    get_suffix,
    is_frame,
)
from cptm_rs.readers.formats.delimited import starts_with_header
from cptm_rs.readers.formats.lines import LINE_LAYOUTS
from cptm_rs.readers.formats.office import OFFICE_READERS, find_redundant_files
from cptm_rs.readers.formats.parlamint import (
    METADATA_FILE_NAME,
    build_speech_key,
    find_metadata_file,
    get_sitting_stem,
    is_chair,
)
from cptm_rs.readers.formats.parlamint_release import select_release_files
from cptm_rs.readers.formats.parlamint_speakers import find_speaker_lists
from cptm_rs.readers.options import ReadOptions
from cptm_rs.readers.registry import FORMAT_BY_SUFFIX, FORMATS, DocumentFormat, TableFormat
from cptm_rs.readers.source import (
    Source,
    concat_sources,
    get_common_language,
)
from cptm_rs.readers.store import ContentStore
from cptm_rs.readers.table_sources import read_frame_source, read_table_sources

_DOCUMENTATION_NAME = re.compile(r"\d*readme\b|licen[cs]e(\.|$)", re.IGNORECASE)
_CHAIR_DROP_REASON = "turns of the chair"
_UNSUPPORTED_SUFFIXES = {".doc", ".odt", ".rtf", ".html", ".htm"}


def expand_inputs(source: Any) -> list[Path]:
    """Return the files in `source`, followed by the sidecar files that reading it would open."""
    paths = [file.path for file in find_files(source)]
    metadata_files = [
        find_metadata_file(path)
        for path in paths
        if FORMAT_BY_SUFFIX.get(get_suffix(path)) in ("text", "conllu")
    ]
    speaker_lists = find_speaker_lists(
        path for path in paths if FORMAT_BY_SUFFIX.get(get_suffix(path)) == "xml"
    )
    sidecar_paths = [
        *filter(None, metadata_files),
        *(path for list_paths in set(speaker_lists.values()) for path in list_paths),
    ]
    input_paths = {path.absolute() for path in paths} if sidecar_paths else set()
    return paths + sorted({path for path in sidecar_paths if path.absolute() not in input_paths})


@aggregate_encoding_warnings()
def read_source(
    source: Any,
    store: ContentStore,
    *,
    text: str = "text",
    columns: Sequence[str] = (),
    encoding: str | None = None,
    sheet: str | Sequence[str] | None = None,
    lines: str | None = None,
    keep_chair: bool = False,
    n_jobs: int | None = -1,
) -> Source:
    """Read paths, directories, globs and frames, grouped by format and otherwise in input order.

    Document contents are appended to `store` in batches. `text` names the text column; `columns`
    are other expected column names, used to find a header below title rows.
    """
    if lines not in (None, *LINE_LAYOUTS):
        raise SettingError(f"lines (--lines) must be plain or mallet, not {lines!r}.")
    if not isinstance(sheet, str | Sequence | None) or not all(
        isinstance(n, str) for n in sheet or ()
    ):
        raise SettingError(f"sheet (--sheet) must be a name or a list of names, not {sheet!r}.")
    options = ReadOptions(
        text,
        tuple(columns),
        encoding,
        sheets=(sheet,) if isinstance(sheet, str) else tuple(sheet or ()),
        lines=lines,
        thread_count=resolve_thread_count(n_jobs),
    )
    parts = [
        read_frame_source(item, store, options)
        for item in flatten_sources(source)
        if is_frame(item)
    ]
    proceedings: list[Source] = []
    for format_name, files in _group_by_format(find_files(source), options).items():
        if isinstance(entry := FORMATS.get(format_name), DocumentFormat):
            sources = entry.read_sources(files, store, options)
            (proceedings if entry.is_proceedings else parts).extend(sources)
        else:
            parts += read_table_sources(files, store, options)
    if proceedings:
        parts.append(_filter_speeches(concat_sources(proceedings), keep_chair))
    if not parts:
        raise InputError("The input has no file in a format that can be read.")
    combined = concat_sources(parts)
    if not combined.rows.height:
        if _CHAIR_DROP_REASON in combined.dropped:
            raise InputError(
                "The input has only turns of the chair; keep_chair=True (--keep-chair) keeps them."
            )
        raise InputError(f"There are no documents in {format_values(_describe_inputs(source))}.")
    return combined


def _describe_inputs(source: Any) -> list[str]:
    return ["the frame" if is_frame(item) else Path(item).name for item in flatten_sources(source)]


def _group_by_format(
    files: Sequence[InputFile], options: ReadOptions
) -> dict[str, list[InputFile]]:
    """Group `files` by the name of their `DocumentFormat`, or under "table"."""
    files_by_format: dict[str, list[InputFile]] = {}
    metadata_files = []
    for file in select_release_files(files):
        if METADATA_FILE_NAME.fullmatch(file.path.name):
            metadata_files.append(file)
        else:
            files_by_format.setdefault(_detect_format(file, options), []).append(file)
    sittings = {
        (file.path.parent, get_sitting_stem(file.path))
        for file in files_by_format.get("sitting", [])
    }
    for file in metadata_files:
        if (file.path.parent, METADATA_FILE_NAME.sub(r"\1", file.path.name)) not in sittings:
            # Outside ParlaMint, a `-meta.tsv` without a sitting is an ordinary table.
            is_parlamint = file.path.name.startswith("ParlaMint")
            if is_parlamint and len(files) == 1:
                raise InputError(f"{file.path} is only metadata; give its .txt or .conllu file.")
            files_by_format.setdefault("other" if is_parlamint else "table", []).append(file)
    if text_files := files_by_format.get("text"):
        has_other_formats = bool(files_by_format.keys() - {"text", "other"})
        if redundant_files := find_redundant_files(text_files, has_other_formats):
            names = format_values(sorted(file.path.name for file in redundant_files))
            logger.warning(
                f"Did not read {len(redundant_files):,} PDF or Word files beside the same "
                f"document or a corpus in another format: {names}. Name them to read them."
            )
            files_by_format["text"] = [file for file in text_files if file not in redundant_files]
            if not files_by_format["text"]:
                del files_by_format["text"]
    if unsupported_files := files_by_format.pop("other", None):
        logger.warning(
            f"Did not read {len(unsupported_files):,} files that hold no documents "
            f"in a known format: {format_values(file.path.name for file in unsupported_files)}."
        )
    return files_by_format


def _detect_format(file: InputFile, options: ReadOptions) -> str:
    path, suffix = file.path, get_suffix(file.path)
    if file.input_directory is None:
        if suffix in _UNSUPPORTED_SUFFIXES:
            raise InputError(
                f"{path} is in a format that cannot be read; save it as plain text or .docx."
            )
        format_name = FORMAT_BY_SUFFIX.get(suffix, "table")
    elif _DOCUMENTATION_NAME.match(path.name):
        format_name = "other"
    else:
        format_name = FORMAT_BY_SUFFIX.get(
            suffix, "other" if re.search("[a-z]", suffix) else "text"
        )
    if suffix in OFFICE_READERS:
        return format_name
    if format_name in ("text", "conllu") and find_metadata_file(path):
        return "sitting"
    if format_name in ("text", "conllu") and re.match(r"ParlaMint-[\w-]+_\d{4}", path.name):
        raise InputError(f"{path} needs {get_stem(path)}-meta.tsv beside it, for its speakers.")
    if format_name == "text" and (options.lines or starts_with_header(path, options)):
        return "table"
    return "table" if isinstance(FORMATS.get(format_name), TableFormat) else format_name


def _filter_speeches(source: Source, keep_chair: bool) -> Source:
    """Drop speeches duplicated across formats and, unless `keep_chair`, the chair's turns."""
    keys = source.rows.select(
        pl.struct(build_speech_key("debate_id"), build_speech_key("id"))
    ).to_series()
    if keys.is_duplicated().any() and "speaker_role" in source.rows.columns:
        is_raw = source.text_indices.is_not_null()
        order = keys.to_frame("key").with_columns(raw=is_raw)  # Tagged copies come first.
        is_duplicate = order.select(pl.col("raw").rank("ordinal").over("key") > 1).to_series()
        is_duplicate &= source.rows["speaker_role"].is_not_null()
        source = source.drop_rows(is_duplicate, "speeches that are also there in another form")
        source = replace(source, language=source.language or get_common_language(source.rows))
    if keep_chair or "speaker_role" not in source.rows.columns:
        return source
    return source.drop_rows(is_chair(source.rows["speaker_role"]), _CHAIR_DROP_REASON)
