"""Text, PDF and Word files with one document each and a subdirectory per perspective.

A file holds raw text or NLeSC/cptm's lines of lemmas.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import polars as pl

from cptm_rs._utils.batching import batch_by_size, slice_by_size
from cptm_rs._utils.logging import logger
from cptm_rs.errors import InputError
from cptm_rs.readers.files import (
    InputFile,
    escape_file_name,
    get_stem,
    get_suffix,
    iter_with_progress,
    read_text,
)
from cptm_rs.readers.formats.office import OFFICE_READERS
from cptm_rs.readers.options import ReadOptions
from cptm_rs.readers.source import Source, build_speech_rows
from cptm_rs.readers.store import BATCH_BYTES, ContentStore, StoredTexts

_LINE_TAGS = ["NOUN", "ADJ", "ADV", "VERB"]
_FUNCTION_WORD_PATTERN = r"(?i)\b(the|of|and|to|is|we|a|de|het|een|van|en|dat|ik)\b"
_SAMPLE_FILES, _SAMPLE_CHARACTERS = 500, 2000


def get_path_metadata(files: Sequence[InputFile]) -> list[dict[str, str | None]]:
    """Return the columns derived from each file's path.

    The perspective is the first subdirectory of an input directory or, if the files come from
    several directories, the file's parent. A file next to such subdirectories has none.
    """
    relative_parts = [
        file.path.parts[len(file.input_directory.parts) if file.input_directory else -1 :]
        for file in files
    ]
    nested_inputs = {
        file.input_directory
        for file, parts in zip(files, relative_parts, strict=True)
        if len(parts) > 1
    }
    has_multiple_parents = len({file.path.parts[:-1] for file in files}) > 1
    records: list[dict[str, str | None]] = []
    for file, parts in zip(files, relative_parts, strict=True):
        directories = parts[:-1]
        if not directories and file.input_directory not in nested_inputs and has_multiple_parents:
            parent = file.path.absolute().parent
            directories = (parent.resolve().name if parent.name == ".." else parent.name,)
        directories = tuple(map(escape_file_name, directories))
        name, perspective = (
            escape_file_name(get_stem(file.path)),
            directories[0] if directories else None,
        )
        records.append(
            {
                "id": "/".join([*directories, name]),
                "party": perspective,
                "debate_id": name,
                "perspective": perspective,
            }
        )
    return records


def read_text_files(
    files: Sequence[InputFile], store: ContentStore, options: ReadOptions
) -> Iterator[Source]:
    """Yield one `Source` with a document per file."""
    texts = (_read_document(file.path, options.encoding) for file in iter_with_progress(files))
    text_indices = pl.concat(
        store.add_texts(pl.Series(batch, dtype=pl.String))
        for batch in batch_by_size(texts, len, BATCH_BYTES)
    )
    yield read_text_documents(files, store.get_texts(text_indices), store)


def _read_document(path: Path, encoding: str | None) -> str:
    read_office_file = OFFICE_READERS.get(get_suffix(path))
    return read_office_file(path) if read_office_file else read_text(path, encoding)


def read_text_documents(
    files: Sequence[InputFile], contents: StoredTexts, store: ContentStore
) -> Source:
    """Detect the layout of the stored `contents`, and store them again as text or tokens.

    Detection needs a sample of all files, so it cannot run when they are first stored.
    """
    sample = range(0, len(files), max(1, len(files) // _SAMPLE_FILES))
    has_lemma_layout = _is_lemma_layout(contents[row] for row in sample)
    parts = []
    for rows in slice_by_size(contents.sizes, BATCH_BYTES):
        texts = pl.Series(contents.read_utf8(rows), dtype=pl.Binary).cast(pl.String)
        parts.append(
            store.add_tokens(_parse_lemma_lines(files[rows], texts), len(texts))
            if has_lemma_layout
            else store.add_texts(texts.str.strip_chars())
        )
    if not has_lemma_layout:
        return Source.from_texts(build_speech_rows(get_path_metadata(files)), pl.concat(parts))
    logger.info("Read the text files as NLeSC/cptm's lines of lemmas, not as running text.")
    return Source.from_tokens(build_speech_rows(get_path_metadata(files)), pl.concat(parts))


def _parse_lemma_lines(files: Sequence[InputFile], texts: pl.Series) -> pl.DataFrame:
    lines = texts.str.strip_chars_end().str.split("\n")
    if len(overlong_indices := (lines.list.len() > len(_LINE_TAGS)).arg_true()):
        raise InputError(
            f"{files[overlong_indices[0]].path}, line 5: the other files are in NLeSC/cptm's "
            "layout, which has a line each for nouns, adjectives, adverbs and verbs, and no more."
        )
    words = (
        lines.to_frame("word")
        .with_row_index("doc")
        .explode("word")
        .with_columns(
            pl.col("word").str.extract_all(r"\S+"),
            upos=pl.lit(pl.Series(_LINE_TAGS)).gather(pl.int_range(pl.len()).over("doc")),
        )
        .explode("word")
        .drop_nulls("word")
    )
    # Adjacent lemmas were not adjacent in the speech, so each is a separate sentence.
    return words.with_row_index("sentence").with_columns(lemma="word")


def _is_lemma_layout(contents: Iterable[str]) -> bool:
    """Return whether most texts are 2-4 lowercase lines with few stop words and no sentences."""
    prefixes, matching_count, capitalized_count = [], 0, 0
    for text in filter(str.strip, contents):
        prefixes.append(text[:_SAMPLE_CHARACTERS])
        matching_count += "\n" in text[:-1] and text.rstrip().count("\n") < 4
        capitalized_count += text.lstrip()[0].isupper()
    if 2 * matching_count <= len(prefixes):
        return False
    sample = " ".join(prefixes)
    word_count = len(sample.split())
    return (
        len(re.findall(_FUNCTION_WORD_PATTERN, sample)) < 0.03 * word_count
        and len(re.findall(r"[.,!?](\s|$)", sample)) < 0.02 * word_count
        and 2 * capitalized_count <= len(prefixes)
    )
