"""Input discovery, and opening of plain and gzip files."""

import glob
import gzip
import io
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, cast

from cptm_rs._utils.progress import track_progress
from cptm_rs.errors import InputError, OutputError
from cptm_rs.readers.decoding import TextFile

MAX_UNPACKED_BYTES = 8 << 30
"""Maximum decompressed size of one gzip file or workbook."""
MAX_NESTING = 200
"""Maximum depth of XML elements and JSON objects."""

_IGNORED_NAME = re.compile(r"\.|~\$|(__MACOSX|Thumbs\.db|desktop\.ini|.*\.checkpoint(\.corpus)?)$")


@dataclass(frozen=True)
class InputFile:
    """A file to read."""

    path: Path
    input_directory: Path | None = None
    """The directory given as input, if the file was found by traversing it."""


@dataclass(frozen=True)
class Batches:
    """One table, given as a single-use iterator of frames."""

    frames: Iterator[Any]


def is_frame(source: object) -> bool:
    """Return whether `source` is a Polars, pandas or Arrow table, without importing those."""
    class_names = {kind.__name__ for kind in type(source).__mro__}
    is_arrow = hasattr(source, "__arrow_c_stream__") and class_names & {"RecordBatch", "Table"}
    return bool(is_arrow or class_names & {"DataFrame", "LazyFrame"}) or isinstance(source, Batches)


def wrap_batch_iterators(source: Any) -> Any:
    """Wrap each iterator of frames in `Batches`, consuming only its first item."""
    if isinstance(source, Iterator):
        first = list(islice(source, 1))
        items = chain(first, source)
        return Batches(items) if first and is_frame(first[0]) else list(items)
    return list(map(wrap_batch_iterators, source)) if isinstance(source, list | tuple) else source


def flatten_sources(source: Any) -> list[Any]:
    """Return the paths and frames in `source` as a flat list."""
    if is_frame(source) or isinstance(source, str | os.PathLike):
        return [source]
    if isinstance(source, list | tuple | Iterator):
        return [item for part in source for item in flatten_sources(part)]
    if isinstance(source, set | frozenset):
        return flatten_sources(sorted(source, key=str))
    raise InputError(
        "An input is a path, a data frame, an iterator of frames or a list of those, "
        f"not {type(source).__name__}."
    )


def find_files(source: Any) -> list[InputFile]:
    """Return the distinct files in input order, sorted by name within a directory or glob."""
    files_by_real_path: dict[str, InputFile] = {}
    for item in flatten_sources(source):
        if not is_frame(item):
            for file in _expand_path(os.fspath(item)):
                files_by_real_path.setdefault(os.path.realpath(file.path), file)
    return list(files_by_real_path.values())


def _expand_path(pattern: str) -> list[InputFile]:
    path = Path(os.path.expanduser(pattern))  # noqa: PTH111 (Path's raises on an unknown user)
    with translate_read_errors(path):
        if pattern and path.exists():
            matches = [path]
        else:
            matches = [Path(match) for match in glob.glob(str(path), recursive=True)]  # noqa: PTH207
        if not pattern or not matches:
            raise InputError(f"There is no file or directory {pattern!r}.")
        files = []
        for match in sorted(matches, key=_get_natural_sort_key):
            if match.is_dir():
                files += [InputFile(file, match) for file in _walk_directory(match, frozenset())]
            elif match == path or not _IGNORED_NAME.match(match.name):
                files.append(InputFile(match))
    if not files:
        raise InputError(f"There are no files in {pattern}.")
    return files


def _walk_directory(directory: Path, ancestors: frozenset[Path]) -> Iterator[Path]:
    real_path = directory.resolve()
    if real_path in ancestors:  # A symbolic link to an ancestor would recurse forever.
        return
    for entry in sorted(directory.iterdir(), key=_get_natural_sort_key):
        if not _IGNORED_NAME.match(entry.name):
            yield from (
                _walk_directory(entry, ancestors | {real_path}) if entry.is_dir() else [entry]
            )


def _get_natural_sort_key(path: Path) -> tuple[list[str | int], str]:
    """Return a platform-independent key that sorts `2.txt` before `10.txt`."""
    pieces = re.split(r"([0-9]+)", path.as_posix())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], str(path)


def iter_with_progress(files: Sequence[InputFile]) -> Iterator[InputFile]:
    """Yield `files`, reporting the number completed."""
    with track_progress("Reading", len(files)) as report_progress:
        for completed_count, file in enumerate(files):
            report_progress(completed_count)
            yield file


def get_suffix(path: Path) -> str:
    """Return the lowercase extension that identifies the format: `.csv` for `A.CSV.gz`."""
    return _strip_gzip_suffix(path).suffix.lower()


def get_stem(path: Path) -> str:
    """Return the file name without its extension and any `.gz`."""
    return _strip_gzip_suffix(path).stem


def escape_file_name(name: str) -> str:
    """Escape the bytes of `name` that are not valid UTF-8, which a string column cannot hold."""
    return os.fsencode(name).decode(errors="backslashreplace")


def _strip_gzip_suffix(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


@contextmanager
def translate_read_errors(path: Path) -> Iterator[None]:
    """Convert OS and gzip errors to an `InputError` that names the file."""
    try:
        yield
    except OutputError:
        raise
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is a damaged or incomplete gzip file.") from error
    except OSError as error:
        name = error.filename or path
        raise InputError(f"Cannot read {name}: {error.strerror or error}.") from error


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Open `path` as a seekable stream, decompressing it if it has the gzip signature."""
    with translate_read_errors(path), ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(path.open("rb"))
        if not file.seekable():
            pipe, file = file, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(pipe, file)
        is_gzip = peek_bytes(file, 2) == b"\x1f\x8b"
        yield (
            cast(IO[bytes], stack.enter_context(_SizeLimitedGzipFile(path, file)))
            if is_gzip
            else file
        )


class _SizeLimitedGzipFile(gzip.GzipFile):
    def __init__(self, path: Path, file: IO[bytes]) -> None:
        super().__init__(fileobj=file, mode="rb")
        self._path = path

    def read(self, size: int | None = -1) -> bytes:
        if size is None or size < 0:
            return b"".join(iter(lambda: self.read(1 << 20), b""))
        data = super().read(size)
        validate_unpacked_size(self._path, self.tell())
        return data

    def read1(self, size: int = -1) -> bytes:
        return self.read(size if size >= 0 else io.DEFAULT_BUFFER_SIZE)


def peek_bytes(file: IO[bytes], size: int) -> bytes:
    """Return the first `size` bytes and rewind `file`."""
    file.seek(0)
    start = file.read(size)
    file.seek(0)
    return start


def validate_unpacked_size(path: Path, size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{path} unpacks to more than the limit of {MAX_UNPACKED_BYTES / 2**30:g} GiB; "
            "split it into several files."
        )


def read_text(path: Path, encoding: str | None = None) -> str:
    """Return the decoded contents of `path`, detecting the encoding if `encoding` is None."""
    with open_bytes(path) as file:
        return TextFile(file, path, encoding).read()
