"""The rules for every file that is written. See docs/files.md.

An output is written atomically, never replaces an input, and replaces only an earlier output of
its own kind unless `force` is given.
"""

import os
import stat
import tempfile
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from cptm_rs.errors import OutputError
from cptm_rs.storage.provenance import is_output_of_kind, record_output

PathLike = str | os.PathLike[str]
PATH_TYPES = (str, os.PathLike)


def validate_output_path(
    path: PathLike, inputs: Iterable[PathLike] = (), *, kind: str, force: bool = False
) -> None:
    """Raise `OutputError` unless an output of `kind` may be written to `path`."""
    target = Path(path).expanduser()
    with translate_io_errors(target):
        if target.exists():
            if not target.is_file():
                raise OutputError(f"Cannot write {target}: it is a directory or a device.")
            if is_input(target, inputs):
                raise OutputError(f"Cannot write {target}: it is an input; choose another name.")
            if not os.access(target, os.W_OK):
                raise OutputError(f"Cannot write {target}: it is read-only.")
            if not force and target.stat().st_size and not is_output_of_kind(target, kind):
                raise OutputError(
                    f"Cannot write {target}: it exists, and is not a {kind} as cptm-rs wrote it; "
                    "choose another name, or replace it with --force (force=True)."
                )
        tempfile.TemporaryFile(dir=target.resolve().parent).close()


def is_input(path: Path, inputs: Iterable[PathLike]) -> bool:
    """Return whether `path` is the same file as one of `inputs`."""
    sources = (Path(source).expanduser() for source in inputs)
    return path.exists() and any(source.exists() and path.samefile(source) for source in sources)


@contextmanager
def atomic_write(
    path: PathLike,
    kind: str,
    *,
    force: bool = False,
    text_sources: Iterable[PathLike] = (),
    model_digest: str | None = None,
) -> Iterator[BinaryIO]:
    """Yield a file that replaces `path` only once it is complete and on disk.

    It grants no access that one of `text_sources`, the files whose text it holds, denies.
    `model_digest` identifies the model of a table in an export directory.
    """
    validate_output_path(path, kind=kind, force=force)
    target = Path(path).expanduser().resolve()
    partial = target.with_name(f"{_get_partial_prefix(target)}{uuid.uuid4().hex}.partial")
    with translate_io_errors(target):
        mode = _get_permitted_mode(target.parent, text_sources)
        mode &= stat.S_IMODE(target.stat().st_mode) if (exists := target.exists()) else 0o666
        try:
            with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                if exists:  # The umask does not apply to an existing file's mode.
                    partial.chmod(mode)
                yield file
                if not file.closed:
                    sync_and_close(file)
            record_output(target, kind, partial, model_digest)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def sync_and_close(file: BinaryIO) -> None:
    """Finish a file of `atomic_write` early. It is still renamed only when the block ends."""
    file.flush()
    os.fsync(file.fileno())
    file.close()


@contextmanager
def lock_output(path: PathLike) -> Iterator[None]:
    """Hold an exclusive lock on the name `path`, or raise `OutputError` if another run does."""
    from filelock import FileLock, Timeout

    target = Path(path).expanduser().resolve()
    lock_path = target.with_name(f"{_get_partial_prefix(target)}cptm-rs.lock")

    def reject_unlinked(descriptor: int) -> None:
        # Its last holder unlinked it after we opened it, so a third run can lock a new file.
        if not os.fstat(descriptor).st_nlink:
            raise Timeout(str(lock_path))

    lock = FileLock(lock_path, blocking=False, thread_local=False, on_acquired=reject_unlinked)
    with translate_io_errors(target):
        try:
            lock.acquire()
        except Timeout:
            raise OutputError(
                f"Cannot write {path}: another run is writing it; wait, or choose another name."
            ) from None
    try:
        yield
    finally:
        # Windows cannot unlink an open file; there, filelock removes it on release.
        with suppress(OSError):
            lock_path.unlink()
        lock.release()


def remove_partials(path: PathLike) -> None:
    """Delete the partial files of processes that were killed while writing `path`."""
    target = Path(path).expanduser().resolve()
    for partial in target.parent.glob(f"{_get_partial_prefix(target)}*.partial"):
        partial.unlink(missing_ok=True)


@contextmanager
def translate_io_errors(target: PathLike) -> Iterator[None]:
    """Turn an `OSError` into an `OutputError` that names `target`."""
    try:
        yield
    except OutputError:
        raise
    except OSError as error:
        raise OutputError(f"Cannot write {target}: {error.strerror or error}.") from error


def _get_partial_prefix(target: Path) -> str:
    """Return a hidden prefix from a checksum, since the name may be at the length limit."""
    return f".{zlib.crc32(os.fsencode(target.name)):08x}-"


def _get_permitted_mode(directory: Path, sources: Iterable[PathLike]) -> int:
    """Return the widest mode for a new file in `directory` that exposes none of `sources`."""
    paths = {Path(source).expanduser().resolve() for source in sources}
    if not paths:
        return 0o777
    # A parent directory restricts access too; one that is shared with the output restricts both.
    parents = {parent for path in paths for parent in path.parents}
    parents -= {directory, *directory.parents}
    required = dict.fromkeys(paths, stat.S_IROTH) | dict.fromkeys(parents, stat.S_IXOTH)
    with tempfile.TemporaryFile(dir=directory) as probe:
        group_id = os.fstat(probe.fileno()).st_gid
    mode = 0o777
    for path, bit in required.items():
        try:
            status = path.stat()
        except OSError:
            return stat.S_IRWXU
        group_has_access = status.st_mode & (bit << 3)
        is_public = group_has_access and status.st_mode & bit
        if not is_public:
            mode &= 0o770 if group_has_access and status.st_gid == group_id else 0o700
    return mode
