"""A byte buffer that spills to disk."""

import mmap
import os
import sys
import tempfile
import weakref
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from cptm_rs.errors import OutputError

_MAX_MEMORY_BYTES = 32 << 20
_READ_BUFFER_BYTES = 512
"""Small, because the default of 128 KiB would be filled for each short text."""


class SpillBuffer:
    """An append-only buffer that moves to an anonymous temporary file above `_MEMORY_BYTES`."""

    def __init__(self) -> None:
        self._size = 0
        self._buffer = bytearray()
        self._file: IO[bytes] | None = None

    @property
    def size(self) -> int:
        """The number of bytes appended so far."""
        return self._size

    def append(self, data: bytes | memoryview) -> None:
        self._size += memoryview(data).nbytes
        if self._size <= _MAX_MEMORY_BYTES:
            self._buffer += data
            return
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            self._file.seek(0, os.SEEK_END)
            for remaining in (memoryview(self._buffer), memoryview(data).cast("B")):
                while remaining:
                    remaining = remaining[self._file.write(remaining) :]
        except OSError as error:
            raise OutputError(
                f"Cannot write a temporary file in {tempfile.gettempdir()} ({error.strerror}); "
                "set TMPDIR to a directory with free space for twice the text."
            ) from error
        self._buffer = bytearray()

    def read(self, start: int, end: int) -> bytes:
        """Return a copy of the bytes from offset `start` up to `end`."""
        if self._file is None:
            return bytes(memoryview(self._buffer)[start:end])
        with open(self._file.fileno(), "rb", _READ_BUFFER_BYTES, closefd=False) as file:
            file.seek(start)
            return file.read(end - start)

    def to_array(self, dtype: DTypeLike) -> NDArray[Any]:
        """Return a read-only, zero-copy view of the whole buffer. Do not append afterwards."""
        if self._file is None:
            return np.frombuffer(memoryview(self._buffer).toreadonly(), dtype)
        return np.frombuffer(mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ), dtype)


def release_pages(array: NDArray[Any]) -> None:
    """Remove a spilled `array` from resident memory. A later access reads its file again."""
    owner: object = array
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.base if isinstance(owner, np.ndarray) else owner.obj
    if isinstance(owner, mmap.mmap) and sys.platform != "win32":
        owner.madvise(mmap.MADV_DONTNEED)
