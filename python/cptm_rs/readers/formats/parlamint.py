"""ParlaMint's text and CoNLL-U forms, whose metadata is in a `-meta.tsv` beside each file."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from cptm_rs._utils.columns import (
    concat_frames,
    find_column,
    format_values,
    normalize_key,
    normalize_keys,
)
from cptm_rs._utils.logging import logger
from cptm_rs._utils.progress import track_progress
from cptm_rs.errors import InputError
from cptm_rs.languages import collect_words
from cptm_rs.readers.files import InputFile, get_stem, get_suffix, open_bytes, read_text
from cptm_rs.readers.formats.conllu import read_conllu_documents
from cptm_rs.readers.formats.delimited import read_delimited
from cptm_rs.readers.formats.parlamint_release import LANGUAGE_PART_NAME
from cptm_rs.readers.formats.rows import drop_blank_cells
from cptm_rs.readers.frames import normalize_columns
from cptm_rs.readers.options import ReadOptions
from cptm_rs.readers.source import SPEECH_COLUMNS, Source, concat_sources, get_common_language
from cptm_rs.readers.store import ContentStore

METADATA_FILE_NAME = re.compile(r"(.+?)(-ana)?-meta(-en)?\.tsv(\.gz)?", re.IGNORECASE)

_COLUMN_RENAMES = {
    "speaker_party": "party",
    "speaker_party_name": "party_name",
    "speaker_name": "speaker",
    "text_id": "debate_id",
}
# The terms of ParlaMint's taxonomy of speaker types, in the languages that are not built in.
_CHAIR_ROLES = (
    "יושב ראש, "
    "председател, predsjedavajući, presidència, předsedající, προεδρευον, juhataja, házelnök, "
    "þingforseti, pirmininkas, sēdes vadītājs, przewodniczący, predsedujoči, predsedavajući, "
    "başkan, головуючий"
)
_OTHER_ROLES = (
    "regular, guest, mp, government, vast, gast, reguläre/r sprecherin, redovni, говорещ, "
    "poslanec, saadik, diputat/da, deputado/a, diputado/a, tavallinen, orateur, invité, τακτικός, "
    "képviselő, vendég, דובר רגיל, דובר אורח, venjulegur, membro, deputāts, viesis, "
    "parlamentarzysta, navadni, normal, регулярний"
)


def get_sitting_stem(path: Path) -> str:
    """Return the stem of the sitting's metadata file, which its single-language parts share."""
    part = LANGUAGE_PART_NAME.fullmatch(path.name)
    has_own_metadata = not part or any(path.parent.glob(f"{glob.escape(get_stem(path))}-meta*"))
    return part[1] if part and not has_own_metadata else get_stem(path)


def build_speech_key(column: str) -> pl.Expr:
    """Return the ids in `column` without ".ana", which some corpora add in their tagged forms."""
    return pl.col(column).str.replace(r"\.ana(\.|$)", "$1")


def find_metadata_file(path: Path) -> Path | None:
    """Return the metadata file of `path`, preferring English, whose role names are uniform."""
    suffixes = ("-meta-en.tsv", "-meta-en.tsv.gz", "-meta.tsv", "-meta.tsv.gz")
    base = str(path).removesuffix(path.name) + get_sitting_stem(path)
    return next(map(Path, filter(os.path.isfile, (base + suffix for suffix in suffixes))), None)


def is_chair(roles: pl.Series) -> pl.Series:
    """Return a mask of the chair's `roles`; log a warning if no role is recognized."""
    keys = normalize_keys(roles)
    chair_roles = [*collect_words("chair_roles"), *_CHAIR_ROLES.split(",")]
    chair_mask = keys.is_in([normalize_key(term) for term in chair_roles])
    is_unknown = ~keys.is_in([normalize_key(term) for term in _OTHER_ROLES.split(",")])
    if is_unknown.any() and not chair_mask.any():
        logger.warning(
            f"None of the roles {format_values(roles.drop_nulls().unique().sort())} is known "
            "as the chair's; if one is, leave it out with --where 'speaker_role!=ROLE'."
        )
    return chair_mask


def read_sittings(
    files: Sequence[InputFile], store: ContentStore, options: ReadOptions
) -> Iterator[Source]:
    """Read text or CoNLL-U files and join their speeches to the metadata files beside them."""
    encoding = options.encoding
    sittings = [(file.path, path) for file in files if (path := find_metadata_file(file.path))]
    parts, metadata_tables = [], []
    with track_progress("Reading", len(sittings)) as report_progress:
        for index, (path, metadata_path) in enumerate(sittings):
            read = _read_speech_lines if get_suffix(path) == ".txt" else read_conllu_documents
            part = read(path, encoding, store)
            parts.append(part.with_rows(part.rows.select("id").with_columns(_sitting=index)))
            metadata_tables.append(
                _read_metadata(metadata_path, encoding).with_columns(_sitting=index)
            )
            report_progress(index)
    source, table = concat_sources(parts), concat_frames(metadata_tables)
    cells = normalize_columns(table.drop("_sitting")).select(pl.all().replace("-", None))
    table = cells.with_columns(table["_sitting"]).unique(maintain_order=True)
    table = table.with_columns(_key=build_speech_key("id")).drop("id")
    source = source.with_rows(source.rows.with_columns(_key=build_speech_key("id")))
    keys = ["_sitting", "_key"]
    for invalid_rows, problem in (
        (table.filter(table.select(keys).is_duplicated()), "has more than one row"),
        (source.rows.join(table, keys, "anti", maintain_order="left"), "has no row"),
    ):
        if invalid_rows.height:
            path, metadata_path = sittings[invalid_rows["_sitting"][0]]
            raise InputError(
                f"{metadata_path} {problem} for the speech {invalid_rows['_key'][0]!r} "
                f"of {path.name}."
            )
    rows = source.rows.join(table, keys, "left", maintain_order="left").drop(keys)
    rows = pl.concat([pl.DataFrame(schema=SPEECH_COLUMNS), rows], how="diagonal")
    missing_text_count = table.join(source.rows, keys, "anti").height
    is_translated = all("-en_" in path.name for path, _ in sittings)
    yield replace(
        source,
        rows=rows,
        language="en" if is_translated else source.language or get_common_language(rows),
        dropped={"speeches with metadata but no text": missing_text_count}
        if missing_text_count
        else {},
    )


def _read_metadata(path: Path, encoding: str | None) -> pl.DataFrame:
    with open_bytes(path) as file:
        options = ReadOptions(columns=("ID",), encoding=encoding)
        table = drop_blank_cells(concat_frames(list(read_delimited(file, path, options))))
    find_column(table, "ID", str(path))
    keys = {name: normalize_key(name).replace(" ", "_") for name in table.columns}
    names = {name: _COLUMN_RENAMES.get(key, key) for name, key in keys.items()}
    # A user-added column, such as `party`, takes precedence over ParlaMint's.
    return table.rename(
        {name: keys[name] if new in keys.values() else new for name, new in names.items()}
    )


def _read_speech_lines(path: Path, encoding: str | None, store: ContentStore) -> Source:
    """Read lines of an ID, a tab and a speech, removing transcriber's remarks in `[[ ]]`."""
    ids, texts = [], []
    for line_number, line in enumerate(read_text(path, encoding).rstrip("\x1a").split("\n"), 1):
        if line.strip():
            speech_id, tab, text = line.partition("\t")
            if not tab and len(speech_id.split()) > 1:
                raise InputError(
                    f"{path}, line {line_number}: expected an id, a tab and the speech."
                )
            ids.append(speech_id.strip())
            texts.append(text)
    speeches = pl.Series("text", texts, pl.String).str.replace_all(r"\s*\[\[.*?\]\]+\s*", " ")
    return Source.from_texts(
        pl.DataFrame({"id": ids}, {"id": pl.String}), store.add_texts(speeches.str.strip_chars())
    )
