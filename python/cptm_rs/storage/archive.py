"""The container of models, corpora and checkpoints: an uncompressed zip. See docs/files.md."""

import io
import json
import math
import struct
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cptm_rs._native import __version__
from cptm_rs._utils.deferred import Deferred
from cptm_rs.errors import CptmError, FileFormatError, InputError
from cptm_rs.storage.output import PathLike, atomic_write
from cptm_rs.storage.packed_arrays import is_packable, pack_table, unpack_table
from cptm_rs.storage.spill_buffer import SpillBuffer

FORMAT_VERSIONS = {"model": 2, "corpus": 2, "checkpoint": 1}

_MANIFEST_NAME = "cptm-rs.json"
_PACKED_SUFFIX = ".pco.parquet"
_ZIP_MAGIC = b"PK\x03\x04"
_NAME_OFFSET = 30
"""Byte offset of the file name in a zip member's local header."""
_ZIP64_FIELD_BYTES = 20
_PADDING_FIELD = 0xD935
_ALIGNMENT = 64
_THREAD_COUNT = 3
_BLOCK_BYTES = 1 << 20

type ArchiveContents = dict[str, Any]
"""Values by name. Frames, arrays and bytes become zip members; the manifest stores the rest.

A callable is a lazy array: it is called just before its member is written.
"""


def is_archive(path: Path) -> bool:
    """Return whether `path` starts with an archive's signature; the rest may be damaged."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(_NAME_OFFSET + len(_MANIFEST_NAME))
    return start.startswith(_ZIP_MAGIC) and start.endswith(_MANIFEST_NAME.encode())


def write_archive(
    path: PathLike,
    kind: str,
    contents: Mapping[str, Any],
    *,
    force: bool = False,
    text_sources: Iterable[PathLike] = (),
) -> None:
    """Write `contents` atomically as an archive of `kind`. The options are `atomic_write`'s."""
    members = {
        name: name + suffix
        for name, value in contents.items()
        if (suffix := _get_member_suffix(value))
    }
    manifest = {
        "format": kind,
        "version": FORMAT_VERSIONS[kind],
        "written_by": __version__,
        "members": members,
        "values": {name: value for name, value in contents.items() if name not in members},
    }
    with (
        atomic_write(path, kind, force=force, text_sources=text_sources) as file,
        zipfile.ZipFile(file, "w") as archive,
        ThreadPoolExecutor(_THREAD_COUNT) as pool,
    ):
        # A bare ZipInfo has a fixed date, so the same content gives the same bytes.
        archive.writestr(zipfile.ZipInfo(_MANIFEST_NAME), json.dumps(manifest, indent=1))
        values = [contents[name] for name in members]
        tables = pool.map(_encode_table, [v for v in values if isinstance(v, pl.DataFrame)])
        for member, value in zip(members.values(), values, strict=True):
            with archive.open(
                _build_aligned_header(member, file.tell()), "w", force_zip64=True
            ) as stream:
                _write_member(stream, next(tables) if isinstance(value, pl.DataFrame) else value)


@contextmanager
def read_archive(path: PathLike, kind: str, *, lazy: bool = False) -> Iterator[ArchiveContents]:
    """Yield an archive's contents. An unexpected error in the block becomes `FileFormatError`.

    Every member is copied and its checksum verified, so the file may be overwritten or deleted
    afterwards. Arrays are read-only. If `lazy`, tables are decoded in the background.
    """
    source = Path(path).expanduser()
    if not source.exists():
        raise InputError(f"There is no file {source}.")
    if not is_archive(source):
        raise FileFormatError(f"{source} is not a cptm-rs {kind}, or it is damaged.")
    with _translate_format_errors(source):
        with source.open("rb") as file, zipfile.ZipFile(file) as archive:
            file_size = source.stat().st_size
            if any(info.compress_type != zipfile.ZIP_STORED for info in archive.infolist()):
                raise ValueError("a member is compressed")
            if any(info.compress_size > file_size for info in archive.infolist()):
                raise ValueError("a member is larger than the file")
            manifest = json.loads(archive.read(_MANIFEST_NAME))
            _validate_format(source, manifest, kind)
            # Checksums and Parquet decoding release the GIL.
            with ThreadPoolExecutor(_THREAD_COUNT) as pool:
                read_member = partial(_read_member, archive, lazy=lazy)
                values = pool.map(read_member, manifest["members"].values())
                members = dict(zip(manifest["members"], values, strict=True))
        contents = manifest["values"] | members
        yield _LazyContents(_load_in_background(contents), source) if lazy else contents


def _load_in_background(contents: ArchiveContents) -> ArchiveContents:
    """Start loading each `Deferred` value in turn. A lookup runs one that has not started."""
    pool = ThreadPoolExecutor(1)

    def submit(value: Deferred) -> Deferred:
        future = pool.submit(value.load)
        return Deferred(lambda: value.load() if future.cancel() else future.result())

    submitted = {name: submit(v) for name, v in contents.items() if isinstance(v, Deferred)}
    pool.shutdown(wait=False)
    return contents | submitted


def defer_reading[T](contents: ArchiveContents, build_value: Callable[[], T]) -> T:
    """Return `build_value()` or, if `contents` were read lazily, a `Deferred` call of it."""
    if not isinstance(contents, _LazyContents):
        return build_value()
    return cast(T, Deferred(_translate_format_errors(contents.source)(build_value)))


class _LazyContents(dict[str, Any]):
    """Archive contents in which a lookup resolves a `Deferred` value."""

    def __init__(self, contents: ArchiveContents, source: Path) -> None:
        super().__init__(contents)
        self.source = source

    def __getitem__(self, name: str) -> Any:
        value = super().__getitem__(name)
        if isinstance(value, Deferred):
            value = self[name] = value.load()
        return value

    def get(self, name: str, default: Any = None, /) -> Any:
        return self[name] if name in self else default


@contextmanager
def _translate_format_errors(source: Path) -> Iterator[None]:
    try:
        yield
    except CptmError, MemoryError:
        raise
    except Exception as error:
        raise FileFormatError(f"{source} is damaged or incomplete ({error}).") from error


def _validate_format(source: Path, manifest: ArchiveContents, kind: str) -> None:
    if manifest["format"] != kind:
        raise FileFormatError(f"{source} is a {manifest['format']}, but a {kind} is needed here.")
    if manifest["version"] > FORMAT_VERSIONS[kind]:
        raise FileFormatError(
            f"{source} has format version {manifest['version']}, which is newer than cptm-rs "
            f"{__version__} can read; upgrade cptm-rs."
        )


def _get_member_suffix(value: object) -> str | None:
    """Return the suffix of the member that stores `value`, or None if the manifest stores it."""
    if isinstance(value, np.ndarray) or callable(value):
        return ".npy"
    if isinstance(value, pl.DataFrame) and is_packable(value):
        return _PACKED_SUFFIX
    return {pl.DataFrame: ".parquet", bytes: ".bin"}.get(type(value))


def _build_aligned_header(member: str, position: int) -> zipfile.ZipInfo:
    """Build a header padded as by `zipalign`, so that a memory-mapped array is aligned."""
    info = zipfile.ZipInfo(member)
    padding = -(position + _NAME_OFFSET + len(member) + 4 + _ZIP64_FIELD_BYTES) % _ALIGNMENT
    info.extra = struct.pack("<HH", _PADDING_FIELD, padding) + bytes(padding)
    return info


def _encode_table(table: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    table = pack_table(table) if is_packable(table) else table.rechunk()
    table.write_parquet(buffer, compression_level=1, statistics=False)
    return buffer.getvalue()


def _write_member(stream: IO[bytes], value: Any) -> None:
    if isinstance(value, bytes):
        stream.write(value)
    else:
        array = np.asarray(value() if callable(value) else value, order="C")
        np.lib.format.write_array_header_1_0(
            stream, np.lib.format.header_data_from_array_1_0(array)
        )
        stream.write(array.reshape(-1).view(np.uint8).data)


def _read_member(archive: zipfile.ZipFile, member: str, *, lazy: bool) -> Any:
    """Read `member` to its end, which verifies its CRC, and only then parse it."""
    if member.endswith(".parquet"):
        parse = partial(_parse_table, archive.read(member), member.endswith(_PACKED_SUFFIX))
        return Deferred(parse) if lazy else parse()
    if not member.endswith(".npy"):
        return archive.read(member)
    # A mapping of the file itself would raise SIGBUS once another program truncated it.
    buffer = SpillBuffer()
    with archive.open(member) as stream:
        while block := stream.read(_BLOCK_BYTES):
            buffer.append(block)
    return _parse_array(buffer.to_array(np.uint8).data)


def _parse_table(content: bytes, is_packed: bool) -> pl.DataFrame:
    table = pl.read_parquet(content)
    return unpack_table(table) if is_packed else table


def _parse_array(content: memoryview) -> NDArray[Any]:
    """Parse a .npy file without copying, so that a corrupt shape cannot allocate memory."""
    header = io.BytesIO(content[:4096])
    np.lib.format.read_magic(header)
    shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(header)
    array = np.frombuffer(content[header.tell() :], dtype)
    if len(array) != math.prod(shape):
        raise ValueError("an array does not have its stated shape")
    return array.reshape(shape, order="F" if is_fortran else "C")
