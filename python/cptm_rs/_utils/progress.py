"""Progress bars for long stages."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from cptm_rs._utils.logging import logger

_BAR_DELAY_SECONDS = 0.3


@contextmanager
def track_progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a callback that takes the number of completed units, out of `total`.

    A progress bar appears after `_BAR_DELAY_SECONDS`, on a terminal or in Jupyter, unless the level
    of the `cptm_rs` logger is above INFO. Only the main thread shows one, since two would clash.
    """
    start_time = time.monotonic()
    is_enabled = (
        logger.level <= logging.INFO
        and threading.current_thread() is threading.main_thread()
        and (sys.stderr.isatty() or "ipykernel" in sys.modules)
    )
    update_bar: Callable[[int], None] | None = None

    def report_progress(completed_count: int) -> None:
        nonlocal update_bar
        if update_bar is None and is_enabled and time.monotonic() - start_time > _BAR_DELAY_SECONDS:
            update_bar = stack.enter_context(_show_bar(label, total))
        if update_bar is not None:
            update_bar(completed_count)

    with ExitStack() as stack:
        yield report_progress


def map_with_progress[T, R](
    label: str, function: Callable[[T], R], items: Sequence[T], thread_count: int
) -> list[R]:
    """Apply `function` to `items` on `thread_count` threads, and track the progress."""
    results = []
    with (
        track_progress(label, len(items)) as report_progress,
        ThreadPoolExecutor(thread_count) as pool,
    ):
        # A bounded queue lets Ctrl-C stop the remaining items.
        for result in pool.map(function, items, buffersize=2 * thread_count):
            results.append(result)
            report_progress(len(results))
    return results


@contextmanager
def _show_bar(label: str, total: int) -> Iterator[Callable[[int], None]]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(label, total=total)
        yield lambda completed_count: progress.update(task, completed=completed_count)
