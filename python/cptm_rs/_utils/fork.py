"""Detection of a process that was forked after Polars had started its worker threads.

Those threads do not survive `fork`, so a call that needs them would never return. Importing Polars
does not start them, which is why the children of a fork server that has imported it can work.
"""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from cptm_rs.errors import CptmError

_WORKER_THREAD_NAME = re.compile(r"polars-\d|async-executor")

_had_threads_before_fork = False
_has_lost_threads = False


def require_unforked_process() -> None:
    """Raise `CptmError` if this process was forked from one that had used Polars."""
    if _has_lost_threads:
        raise CptmError(
            "This call would hang, because the process was forked after Polars had started its "
            "threads; use the multiprocessing start method 'forkserver' or 'spawn', and keep the "
            "script's work under `if __name__ == '__main__'`."
        )


def _has_polars_threads() -> bool:
    if "polars" not in sys.modules:
        return False
    if sys.platform != "linux":
        # Thread names are not available, so assume that only a fork server has left Polars unused.
        return not any("multiprocessing.forkserver" in argument for argument in sys.orig_argv)
    for path in Path("/proc/self/task").glob("*/comm"):
        with suppress(OSError):  # The thread may have exited since the listing.
            if _WORKER_THREAD_NAME.match(path.read_text(errors="replace")):
                return True
    return False


def _record_threads_in_parent() -> None:
    global _had_threads_before_fork
    _had_threads_before_fork = _has_polars_threads()


def _record_fork_in_child() -> None:
    global _has_lost_threads
    _has_lost_threads |= _had_threads_before_fork


if sys.platform != "win32":
    os.register_at_fork(before=_record_threads_in_parent, after_in_child=_record_fork_in_child)
