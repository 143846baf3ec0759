"""Decode bytes to text: chardet names the encoding, and `io.TextIOWrapper` applies it."""

import codecs
import io
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO

from cptm_rs._utils.logging import logger
from cptm_rs.errors import InputError, SettingError

_PAGE_BYTES, _SAMPLE_PAGES = 1 << 12, 32
_LATIN_UTF8 = re.compile(rb"[\xc2\xc3]|\xe2\x80")
"""Starts of accented letters and punctuation, which a legacy encoding never forms by accident."""
_UNICODE_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_LEGACY_ENCODINGS = {"cp1252": "Windows-1252", "mac-roman": "Mac Roman"}
_MIN_MAC_ROMAN_BYTES = 5
"""With fewer non-ASCII bytes, chardet often takes Windows-1252 for the far rarer Mac Roman."""


class TextFile:
    """A binary file decoded with Unix line endings; supports one iteration at a time."""

    def __init__(self, file: IO[bytes], path: Path, encoding: str | None) -> None:
        self.path = path
        self._file = file
        try:
            "".encode(name := encoding or _detect_encoding(file, path))
        except LookupError:
            raise SettingError(
                f"encoding (--encoding) {encoding!r} is not a known encoding."
            ) from None
        self._encoding = codecs.lookup(name).name

    def read(self) -> str:
        """Return the whole text."""
        with self._open() as stream:
            return stream.read().removeprefix("\ufeff")

    def iter_lines(self) -> Iterator[str]:
        """Yield each line, terminated by a line feed."""
        with self._open() as stream:
            line = stream.readline().removeprefix("\ufeff")
            while line.endswith("\n"):
                yield line
                line = stream.readline()
        if line := line.rstrip("\x1a"):  # DOS ends a file with Ctrl-Z.
            yield f"{line}\n"

    def iter_utf8_blocks(self, size: int) -> Iterator[bytes]:
        """Yield whole lines as UTF-8 for Polars, in blocks of about `size` bytes.

        A UTF-8 file is not validated here, because Polars does that faster.
        """
        for index, block in enumerate(self._iter_transcoded(size)):
            block = block if index else block.removeprefix(codecs.BOM_UTF8)
            if b"\r" in block:
                block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            yield block if block.endswith(b"\n") else block.rstrip(b"\x1a") + b"\n"

    def raise_decoding_error(self) -> None:
        """Raise an `InputError` that names the first line with invalid bytes, if there is one."""
        with self._open(errors="surrogateescape") as stream:
            for number, line in enumerate(stream, 1):
                if re.search("[\udc80-\udcff]", line):
                    raise InputError(
                        f"{self.path}, line {number}: this is not valid {self._encoding}; "
                        "correct the line or name the encoding (--encoding)."
                    ) from None

    def _iter_transcoded(self, size: int) -> Iterator[bytes]:
        if self._encoding in ("ascii", "utf-8", "utf-8-sig"):
            self._file.seek(0)
            yield from iter(lambda: self._file.read(size) + self._file.readline(), b"")
        else:
            with self._open() as stream:
                yield from iter(lambda: (stream.read(size) + stream.readline()).encode(), b"")

    @contextmanager
    def _open(self, errors: str = "strict") -> Iterator[IO[str]]:
        self._file.seek(0)
        stream = io.TextIOWrapper(self._file, self._encoding, errors)
        try:
            yield stream
        except UnicodeError:
            if errors == "strict":
                self.raise_decoding_error()
            raise InputError(
                f"{self.path} is not valid {self._encoding}; name the encoding (--encoding)."
            ) from None
        finally:
            if not stream.closed:
                stream.detach()  # The wrapper would close the file.


def _detect_encoding(file: IO[bytes], path: Path) -> str:
    file.seek(0)
    pages = iter(lambda: file.read(_PAGE_BYTES), b"")
    # ASCII fits every encoding, so such pages are skipped.
    non_ascii_pages = (page for page in pages if not page.isascii())
    sample = next(pages, b"") + b"".join(islice(non_ascii_pages, _SAMPLE_PAGES))
    if _is_utf8(sample):
        return "utf-8"
    import chardet

    is_short = _count_non_ascii(sample) < _MIN_MAC_ROMAN_BYTES
    name = chardet.detect(
        sample,
        include_encodings=(*_UNICODE_ENCODINGS, *_LEGACY_ENCODINGS),
        exclude_encodings=["mac-roman"] if is_short else None,
        compat_names=False,
    )["encoding"]
    if name is None:
        raise InputError(f"{path} is not text; if it is, name its encoding (--encoding).")
    if name in _LEGACY_ENCODINGS and (accent := re.search(rb"[^\0-\x7f]", sample)):
        excerpt = sample[max(0, accent.start() - 10) : accent.end() + 10].decode(name, "replace")
        logger.warning(
            f"Read {path} as {_LEGACY_ENCODINGS[name]}, as in {excerpt!r}; "
            "if that is garbled, give --encoding.",
            extra={"is_encoding_warning": True},
        )
    return name


def _is_utf8(sample: bytes) -> bool:
    """Return whether `sample` is UTF-8, possibly damaged: chardet rules it out for one bad byte."""
    valid = sample.decode(errors="ignore").encode()
    invalid_count = len(sample) - len(valid)
    return b"\0" not in sample[:100] and (
        not invalid_count
        or invalid_count <= 10 * len(_LATIN_UTF8.findall(valid))
        or 2 * invalid_count < _count_non_ascii(valid)
    )


def _count_non_ascii(content: bytes) -> int:
    return len(content.translate(None, bytes(range(128))))


@contextmanager
def aggregate_encoding_warnings() -> Iterator[None]:
    """Log the legacy encoding warning for the first file only, then the number of such files."""
    warning_count = 0

    def should_log(record: logging.LogRecord) -> bool:
        nonlocal warning_count
        # An earlier filter has already formatted `record.msg`, so it cannot identify the warning.
        if not hasattr(record, "is_encoding_warning"):
            return True
        warning_count += 1
        return warning_count == 1

    logger.addFilter(should_log)
    try:
        yield
    finally:
        logger.removeFilter(should_log)
    if warning_count > 1:
        logger.warning(f"Read {warning_count:,} files in all as Windows-1252 or Mac Roman.")
