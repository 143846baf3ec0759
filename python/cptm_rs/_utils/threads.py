"""The number of threads that a call uses, and background execution."""

import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from numbers import Integral

from cptm_rs.errors import SettingError

_core_limit = sys.maxsize


def limit_cores(core_count: int) -> None:
    """Cap the core count of this process, for a cluster worker that has part of a machine."""
    global _core_limit
    _core_limit = core_count


def resolve_thread_count(n_jobs: int | None) -> int:
    """Convert `n_jobs` as scikit-learn does: -1 is all cores, -2 all but one, None is 1."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise SettingError(
            f"n_jobs (--threads) must be a nonzero integer (-1 for all cores), not {n_jobs!r}."
        )
    core_count = min(os.process_cpu_count() or 1, _core_limit)
    return min(int(n_jobs), 4 * core_count) if n_jobs > 0 else max(1, core_count + 1 + int(n_jobs))


@contextmanager
def run_in_background[T](function: Callable[[], T], thread_count: int) -> Iterator[Future[T]]:
    """Run `function` in a thread during the block or, if `thread_count` is 1, before it."""
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(function)
        if thread_count == 1:
            future.result()
        yield future
