"""The table of input formats. A new format is a module in `formats` and an entry here."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import polars as pl

from cptm_rs.readers.files import InputFile
from cptm_rs.readers.formats import (
    columnar,
    conllu,
    delimited,
    excel,
    json,
    lines,
    office,
    parlamint,
    statistical,
    text_files,
    xml,
)
from cptm_rs.readers.options import ReadOptions
from cptm_rs.readers.source import Source
from cptm_rs.readers.store import ContentStore


@dataclass(frozen=True)
class TableFormat:
    """A format with a row per document, read one file at a time."""

    suffixes: tuple[str, ...]
    read_batches: Callable[[IO[bytes], Path, ReadOptions], Iterator[pl.DataFrame]]
    """Yields at least one batch, so that an empty table keeps its columns."""
    signature: bytes | None = None
    """Pattern for the start of the file. A match takes precedence over the suffix."""
    requires_signature: bool = False
    """Whether a file with this suffix but no signature is delimited text, as many `.xls` are."""


@dataclass(frozen=True)
class DocumentFormat:
    """A format whose reader receives all of its files and appends their contents to the store."""

    suffixes: tuple[str, ...]
    read_sources: Callable[[Sequence[InputFile], ContentStore, ReadOptions], Iterator[Source]]
    is_proceedings: bool = False
    """Whether the chair's turns, and speeches that another format repeats, are dropped."""


FORMATS: dict[str, TableFormat | DocumentFormat] = {
    "delimited": TableFormat((".csv", ".tsv", ".tab"), delimited.read_delimited),
    "json": TableFormat((".json", ".jsonl", ".ndjson"), json.read_json, json.SIGNATURE),
    "excel": TableFormat(
        (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
        excel.read_workbook,
        rb"PK\x03\x04|\xd0\xcf\x11\xe0",
        requires_signature=True,
    ),
    "parquet": TableFormat((".parquet", ".pq"), columnar.read_parquet, rb"PAR1[\x00-\x1f]"),
    "arrow": TableFormat((".arrow", ".arrows", ".feather", ".ipc"), columnar.read_arrow, b"ARROW1"),
    "stata": TableFormat((".dta",), statistical.read_stata, b"<stata_dta>"),
    "spss": TableFormat((".sav", ".zsav"), statistical.read_spss, rb"\$FL[23]@"),
    "r": TableFormat((".rds", ".rdata", ".rda"), statistical.read_r_data, rb"(RDX\d\n)?X\n\0"),
    "lines": TableFormat((), lines.read_lines),
    "xml": DocumentFormat((".xml", ".tei", ".folia"), xml.read_xml, is_proceedings=True),
    "sitting": DocumentFormat((), parlamint.read_sittings, is_proceedings=True),
    "conllu": DocumentFormat((".conllu", ".conll"), conllu.read_treebanks),
    "text": DocumentFormat(
        (".txt", ".text", ".md", *office.OFFICE_READERS), text_files.read_text_files
    ),
}
FORMAT_BY_SUFFIX = {suffix: name for name, entry in FORMATS.items() for suffix in entry.suffixes}
