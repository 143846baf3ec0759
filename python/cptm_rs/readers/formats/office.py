"""The text of PDF and Word files."""

import re
import zipfile
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from cptm_rs._utils.logging import logger
from cptm_rs.errors import InputError
from cptm_rs.readers.files import (
    InputFile,
    get_stem,
    get_suffix,
    open_bytes,
    validate_unpacked_size,
)

_MIN_PAGE_LETTERS = 20
_MAX_BLANK_PAGE_SHARE = 0.8
_MARGIN_LINE_COUNT = 2
"""Number of lines at each end of a page that can be a running header or footer."""
_MIN_RUNNING_PAGES = 3
_MIN_RUNNING_SHARE = 0.3
"""Below a half, because odd and even pages can differ."""

# Word stores a text box twice, and keeps the old position of moved text.
_WORD_CONTENT = (
    "//w:body//*[self::w:p or self::w:t or self::w:br or self::w:cr or self::w:tab"
    " or self::w:noBreakHyphen][not(ancestor::w:moveFrom or ancestor::*[local-name()='Fallback'])]"
)
_TEXT_BY_WORD_TAG = {"p": "\n\n", "br": "\n", "cr": "\n", "tab": " ", "noBreakHyphen": "-"}


def read_pdf(path: Path) -> str:
    """Return the text layer of a PDF file, without running headers, footers and page numbers."""
    import pypdfium2

    with open_bytes(path) as file:
        try:
            with pypdfium2.PdfDocument(file.read()) as document:
                pages = [page.get_textpage().get_text_range() for page in document]
        except pypdfium2.PdfiumError as error:
            raise InputError(f"{path} is not a readable PDF file: {error}") from error
    blank_count = sum(sum(map(str.isalpha, page)) < _MIN_PAGE_LETTERS for page in pages)
    if blank_count >= _MAX_BLANK_PAGE_SHARE * len(pages):
        raise InputError(
            f"{path} has no text on {blank_count:,} of its {len(pages):,} pages. "
            "If it is a scan, add a text layer with OCR."
        )
    if 2 * blank_count >= len(pages):
        logger.warning(f"{path} has no text on {blank_count:,} of its {len(pages):,} pages.")
    # PDFium replaces a hyphen at a line end, and the line break, with one control character.
    lines = [re.sub("[\x02\ufffe]", "-\n", page).strip().splitlines() for page in pages]
    return _join_pages(lines)


def _join_pages(pages: list[list[str]]) -> str:
    """Join the lines of `pages`, without those that recur at the top or bottom of a page."""

    def mask_numbers(line: str) -> str:
        return re.sub(r"\d+", "0", line.strip())

    margin = _MARGIN_LINE_COUNT
    counts = Counter(
        key for lines in pages for key in set(map(mask_numbers, lines[:margin] + lines[-margin:]))
    )
    min_count = max(_MIN_RUNNING_PAGES, _MIN_RUNNING_SHARE * len(pages))
    return "\n".join(
        line
        for lines in pages
        for index, line in enumerate(lines)
        if margin <= index < len(lines) - margin or counts[mask_numbers(line)] < min_count
    )


def read_word(path: Path) -> str:
    """Return the body of a `.docx` file with its tables, and with tracked changes accepted."""
    import docx

    with open_bytes(path) as file:
        try:
            with zipfile.ZipFile(file) as archive:
                validate_unpacked_size(path, sum(entry.file_size for entry in archive.infolist()))
            elements = docx.Document(file).element.xpath(_WORD_CONTENT)
        except InputError:
            raise
        # A damaged file can fail in the zip, zlib, XML or package layer, with no common base class.
        except Exception as error:
            raise InputError(f"{path} is not a Word file, is damaged or has a password.") from error
    pieces = (
        _TEXT_BY_WORD_TAG.get(element.tag.rpartition("}")[2]) or element.text or ""
        for element in elements
    )
    if not (text := "".join(pieces).strip()):
        raise InputError(f"{path} has no text. If it holds scans, convert them with OCR.")
    return text


OFFICE_READERS: dict[str, Callable[[Path], str]] = {".docx": read_word, ".pdf": read_pdf}
"""In order of preference for a document that is there in both formats."""


def find_redundant_files(files: Sequence[InputFile], has_other_formats: bool) -> set[InputFile]:
    """Return the PDF and Word files among text `files` that a directory does not mean as input.

    Those are copies of another file and, if `has_other_formats`, all of them: the codebook
    beside a table is not a document.
    """
    if not any(get_suffix(file.path) in OFFICE_READERS for file in files):
        return set()
    rank_by_suffix = {suffix: rank for rank, suffix in enumerate(OFFICE_READERS, 1)}
    stems, redundant_files = set(), set()
    for file in sorted(files, key=lambda file: rank_by_suffix.get(get_suffix(file.path), 0)):
        stem = (file.path.parent, get_stem(file.path))
        is_office = file.input_directory is not None and get_suffix(file.path) in OFFICE_READERS
        if is_office and (has_other_formats or stem in stems):
            redundant_files.add(file)
        stems.add(stem)
    return redundant_files
