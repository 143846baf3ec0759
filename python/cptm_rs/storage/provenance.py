"""Recognizes the files that cptm-rs wrote.

Native formats have a signature. A table or chart has none, and users edit tables, so its digest is
recorded in a manifest in its directory.
"""

import hashlib
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cptm_rs._utils.logging import logger

MANIFEST_NAME = ".cptm-rs-outputs"

_SIGNATURE_BYTES = 1024
_SIGNATURES = {
    **{
        kind: rb'PK\x03\x04.{26}cptm-rs\.json\{\s*"format": "%b"' % kind.encode()
        for kind in ("model", "corpus", "checkpoint")
    },
    "tagger": rb"CPTMTAG\n",
    "validation result": rb'\{"format": "cptm-rs validation"',
    "pyLDAvis export": rb'\{"topic_term_dists": \[\[',
    "report": rb"\s*<!DOCTYPE html>.*style-src 'unsafe-inline'; img-src data: blob:\">\s*"
    rb'<link rel="icon" href="data:,">',
}


class OutputRecord(NamedTuple):
    """One line of a manifest."""

    name: str
    kind: str
    digest: str
    model_digest: str | None
    """None unless the file is part of an export directory."""


def is_output_of_kind(path: Path, kind: str) -> bool:
    """Return whether `path` has the signature of `kind`, or the digest recorded for that kind."""
    if kind in _SIGNATURES:
        with path.open("rb") as file:
            return re.match(_SIGNATURES[kind], file.read(_SIGNATURE_BYTES), re.DOTALL) is not None
    path = path.resolve()
    record = find_record(path, read_manifest(path.parent))
    return record is not None and record.kind == kind


def find_record(path: Path, records: list[OutputRecord]) -> OutputRecord | None:
    """Return the latest of `records` with the name and current content of `path`."""
    candidates = {record.digest: record for record in records if record.name == path.name}
    return candidates.get(digest_file(path)) if candidates else None


def read_manifest(directory: Path) -> list[OutputRecord]:
    """Return the records of `directory`, oldest first, skipping damaged lines."""
    records = []
    with suppress(OSError):
        for line in (directory / MANIFEST_NAME).read_bytes().splitlines():
            with suppress(ValueError, TypeError, RecursionError):
                record = OutputRecord(**json.loads(line))
                if all(isinstance(value, str | None) for value in record):
                    records.append(record)
    return records


def record_output(target: Path, kind: str, content: Path, model_digest: str | None) -> None:
    """Record that the file `content` will be renamed to `target`, unless `kind` has a signature."""
    if kind in _SIGNATURES:
        return
    record = OutputRecord(target.name, kind, digest_file(content), model_digest)
    if [entry for entry in read_manifest(target.parent) if entry.name == target.name][-1:] == [
        record
    ]:
        return
    try:
        # Append-only, so that concurrent runs need no lock.
        with (target.parent / MANIFEST_NAME).open("a", encoding="ascii") as file:
            file.write("\n" + json.dumps(record._asdict()))
    except PermissionError as error:
        logger.warning(f"Cannot write {error.filename}, so replacing {target} will need --force.")


def digest_file(path: Path) -> str:
    """Return the SHA-256 digest of a file, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
