"""Size checks on a zipped workbook, before calamine allocates each sheet as a dense grid."""

import re
import struct
import zipfile
import zlib
from pathlib import Path
from typing import IO

import polars as pl

from cptm_rs.errors import InputError
from cptm_rs.readers.files import validate_unpacked_size

MAX_SPARSE_CELLS = 1 << 24
"""Maximum area of a sheet in which under 1 cell in `_MAX_SPARSITY` is filled; a cell is 32 B."""
_MAX_SPARSITY = 20
_BLOCK_BYTES = 1 << 22
_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,9})"')
_BINARY_DIMENSION = re.compile(rb"\x94\x01\x10(.{16})", re.DOTALL)
"""The BrtWsDim record of .xlsb: first row, last row, first column and last column, from 0."""
_FILLED_CELL = r'<(?:[a-z0-9]+:)?c (?:[^>]* )?r="[A-Z]{1,3}\d{1,9}"(?:[^>]*[^>/])?>\s*<[^/]'


def inspect_archive(file: IO[bytes], path: Path) -> int:
    """Reject a workbook that is too large or too sparse; return its number of chart sheets.

    A file that is no valid zip archive is left to the workbook parser.
    """
    try:
        with zipfile.ZipFile(file) as archive:
            members = archive.infolist()
            validate_unpacked_size(path, sum(member.file_size for member in members))
            for member in members:
                if re.fullmatch(r"xl/worksheets/[^/]+", member.filename):
                    _validate_extent(archive, member, path)
    except InputError:
        raise
    except zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError:
        return 0
    return sum(bool(re.fullmatch(r"xl/(chart|dialog)sheets/[^/]+", m.filename)) for m in members)


def _validate_extent(archive: zipfile.ZipFile, member: zipfile.ZipInfo, path: Path) -> None:
    with archive.open(member) as stream:
        prefix = stream.read(4096)
        if member.filename.endswith(".bin"):
            if not (record := _BINARY_DIMENSION.search(prefix)):
                return
            _, last_row, _, last_column = struct.unpack("<4I", record[1])
            # The record includes formatted blank cells, so it is compared with the size in bytes.
            rows, columns, cell_count = last_row + 1, last_column + 1, member.file_size
        else:
            declared = _DIMENSION.search(prefix)
            area = declared and _parse_column(declared[1].decode()) * int(declared[2])
            if area and area <= MAX_SPARSE_CELLS:
                return
            rows, columns, cell_count = _measure_filled_cells(prefix, stream)
    if rows * columns > max(MAX_SPARSE_CELLS, _MAX_SPARSITY * cell_count):
        raise InputError(
            f"{path}: {Path(member.filename).stem} extends to row {rows:,} and column {columns:,} "
            f"but is almost empty, and the limit for that is {MAX_SPARSE_CELLS:,} cells. Delete "
            "the stray cells outside the table (Ctrl+End goes there), or save it as CSV."
        )


def _measure_filled_cells(prefix: bytes, stream: IO[bytes]) -> tuple[int, int, int]:
    """Return the last row, the last column and the number of the cells that have a value."""
    rows = columns = cell_count = 0
    while block := stream.read(_BLOCK_BYTES) or prefix:
        is_last = block is prefix
        # Blocks overlap, so that no tag is missed at a boundary.
        content, prefix = (block, b"") if is_last else (prefix + block, block[-512:])
        tags = pl.Series([content.decode("latin-1")]).str.extract_all(_FILLED_CELL).item()
        references = tags.str.extract_groups(r'\br="([A-Z]+)(\d+)"').struct.unnest()
        rows = max([rows, *references["2"].cast(pl.Int64).top_k(1)])
        columns = max([columns, *map(_parse_column, references["1"].unique())])
        cell_count += len(tags)
    return rows, columns, cell_count


def _parse_column(letters: str) -> int:
    """Return the number of a column from 1: 28 for AB."""
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters)))
