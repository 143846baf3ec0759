"""SIGINT and SIGTERM handlers. Outside the main thread, these context managers do nothing."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def defer_signals() -> Iterator[list[int]]:
    """Yield the list of received signals, and raise the first one again after the block.

    A second signal raises immediately.
    """
    received: list[int] = []

    def record_signal(signal_number: int, _: Any) -> None:
        received.append(signal_number)
        if len(received) > 1:
            raise (
                KeyboardInterrupt
                if signal_number == signal.SIGINT
                else SystemExit(128 + signal_number)
            )

    signal_numbers = [
        signal_number
        for signal_number in (signal.SIGINT, signal.SIGTERM)
        if signal.getsignal(signal_number) not in (signal.SIG_IGN, None)
    ]
    with _install_handler(signal_numbers, record_signal):
        yield received
    if received:
        signal.raise_signal(received[0])


@contextmanager
def raise_on_sigterm() -> Iterator[None]:
    """Raise `SystemExit` on SIGTERM within the block, unless the program has its own handler."""

    def raise_exit(signal_number: int, _: Any) -> None:
        raise SystemExit(128 + signal_number)

    is_default = signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    with _install_handler([signal.SIGTERM] * is_default, raise_exit):
        yield


@contextmanager
def _install_handler(
    signal_numbers: Iterable[int], handler: Callable[[int, Any], None]
) -> Iterator[None]:
    is_main_thread = threading.current_thread() is threading.main_thread()
    previous_handlers = {
        signal_number: signal.signal(signal_number, handler)
        for signal_number in signal_numbers
        if is_main_thread
    }
    try:
        yield
    finally:
        for signal_number, previous_handler in previous_handlers.items():
            signal.signal(signal_number, previous_handler)
