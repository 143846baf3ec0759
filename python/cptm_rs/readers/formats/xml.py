"""XML corpora: ParlaMint TEI, FoLiA and PoliticalMashup. Rust parses; this adds the metadata."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cptm_rs import _native
from cptm_rs._utils.batching import batch_by_size
from cptm_rs._utils.columns import format_values
from cptm_rs._utils.logging import logger
from cptm_rs._utils.progress import track_progress
from cptm_rs.errors import InputError
from cptm_rs.readers import files
from cptm_rs.readers.formats.parlamint_speakers import SpeakerRegistry, find_speaker_lists
from cptm_rs.readers.formats.text_files import get_path_metadata
from cptm_rs.readers.options import ReadOptions
from cptm_rs.readers.source import Source, build_speech_rows, get_common_language
from cptm_rs.readers.store import ContentStore
from cptm_rs.readers.tagsets import convert_to_upos, is_cgn_tagset, validate_tags

_BATCH_BYTES_PER_THREAD = 16 << 20
"""Measured as file size on disk, most of which is markup."""


class _Speech(NamedTuple):
    fields: dict[str, str]
    is_partly_tagged: bool
    """Whether part of the speech's text has no tokens."""
    is_empty: bool


class _ParsedFiles:
    """Parses files in batches and appends their contents to the store."""

    def __init__(self, paths: list[Path], store: ContentStore, thread_count: int) -> None:
        self.parsed: list[tuple[str, list[_Speech]]] = []
        self.text_indices: list[pl.Series] = []
        self.tagged_indices: list[pl.Series] = []
        self.lexicon: set[str] = set()
        with track_progress("Reading", len(paths)) as report_progress:
            for batch in batch_by_size(
                paths, _estimate_file_bytes, thread_count * _BATCH_BYTES_PER_THREAD
            ):
                self._read_batch(batch, store, thread_count, report_progress)

    def _read_batch(
        self,
        paths: list[Path],
        store: ContentStore,
        thread_count: int,
        report_progress: Callable[[int], None],
    ) -> None:
        batch = _native.read_xml(
            paths,
            files.MAX_NESTING,
            files.MAX_UNPACKED_BYTES,
            thread_count,
            lambda completed_count: report_progress(len(self.parsed) + completed_count),
        )
        self.parsed += [
            (
                file.format,
                [_Speech(s.fields, s.is_partly_tagged, s.text == "") for s in file.speeches],
            )
            for file in batch.files
        ]
        lexicon = batch.lexicon
        self.lexicon.update(lexicon)
        speeches = [speech for file in batch.files for speech in file.speeches]
        self.text_indices.append(
            store.add_texts(pl.Series([s.text for s in speeches], dtype=pl.String))
        )
        positions = _build_token_positions(
            batch.starts_sentence, [speech.token_count for speech in speeches]
        )
        words = positions.hstack(convert_to_upos(_parse_lexicon(lexicon))[batch.entries])
        self.tagged_indices.append(store.add_tokens(words, len(speeches)))


def read_xml(
    inputs: Sequence[files.InputFile], store: ContentStore, options: ReadOptions
) -> Iterator[Source]:
    """Read the speeches in `inputs` and add their path and speaker metadata."""
    paths = [file.path for file in inputs]
    result = _ParsedFiles(paths, store, options.thread_count)
    parsed = result.parsed
    explicit_lists = tuple(
        path for path, (format_name, _) in zip(paths, parsed, strict=True) if format_name == "lists"
    )
    speaker_lists, load_registry = find_speaker_lists(paths), cache(SpeakerRegistry)
    records: list[Mapping[str, str | None]] = []
    unlisted_speakers: list[str] = []
    for file, path_metadata, (format_name, speeches) in zip(
        inputs, get_path_metadata(inputs), parsed, strict=True
    ):
        if not speeches and format_name != "lists":
            logger.info(f"{file.path} holds no speeches of its own.")
        for position, (fields, *_) in enumerate(speeches, 1):
            name = files.escape_file_name(files.get_stem(file.path))
            record: dict[str, str | None] = {
                "id": f"{name}.{position}",
                "debate_id": name,
                **fields,
            }
            if format_name == "folia":
                record = {
                    **path_metadata,
                    **fields,
                    "perspective": fields.get("party") or path_metadata["party"],
                }
            elif format_name == "tei" and (speaker := fields.get("speaker_id")):
                speakers = load_registry(speaker_lists[file.path] or explicit_lists)
                speaker_metadata = speakers.get_metadata(speaker, fields.get("date", ""))
                record |= {"speaker": speaker, **speaker_metadata}
                unlisted_speakers += [] if speaker_metadata else [speaker]
            records.append(record)
    if not records and len(inputs) == 1:
        raise InputError(f"{paths[0]} holds no speeches; give the directory with the sittings.")
    if unlisted_speakers:
        logger.warning(
            f"{len(unlisted_speakers):,} speeches have no party, since no listPerson file "
            "beside or above them has their speakers: "
            f"{format_values(sorted(set(unlisted_speakers)))}."
        )
    speeches = [speech for _, file_speeches in parsed for speech in file_speeches]
    if partly_tagged_ids := [
        record["id"]
        for record, speech in zip(records, speeches, strict=True)
        if speech.is_partly_tagged
    ]:
        logger.warning(
            f"Left out text that has no tokens in the tagged {format_values(partly_tagged_ids)}."
        )
    rows, texts = build_speech_rows(records), pl.concat(result.text_indices)
    if texts.has_nulls():
        # A speech that is only a gap or a note has no tags, but needs no tagger either.
        texts = texts.set(pl.Series([speech.is_empty for speech in speeches]), None)
    tags = _parse_lexicon(list(result.lexicon))["upos"]
    validate_tags(tags, paths[0] if len(paths) == 1 else f"The XML around {paths[0]}")
    is_dutch = not texts.count() and is_cgn_tagset(tags) and "lang" not in rows.columns
    language = get_common_language(rows) or ("nl" if is_dutch else None)
    yield Source(rows, texts, pl.concat(result.tagged_indices), language)


def _estimate_file_bytes(path: Path) -> int:
    with files.translate_read_errors(path):
        return path.stat().st_size * (10 if path.suffix.lower() == ".gz" else 1)


def _parse_lexicon(lexicon: list[str]) -> pl.DataFrame:
    fields = pl.Series(lexicon, dtype=pl.String).str.splitn("\t", 3)
    return fields.struct.rename_fields(["word", "lemma", "upos"]).struct.unnest()


def _build_token_positions(starts_sentence: NDArray[np.bool_], lengths: list[int]) -> pl.DataFrame:
    documents = np.repeat(np.arange(len(lengths), dtype=np.uint32), lengths)
    return pl.DataFrame(
        {"doc": documents, "sentence": np.cumsum(starts_sentence, dtype=np.uint32) - 1}
    )
