"""The package's logger, and filters for it."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from cptm_rs.errors import escape_controls


def _escape_record(record: logging.LogRecord) -> bool:
    """Escape control characters, because messages quote user input to a terminal."""
    record.msg, record.args = escape_controls(record.getMessage()), ()
    return True


logger = logging.getLogger("cptm_rs")
logger.addFilter(_escape_record)


@contextmanager
def suppress_logging(quiet: bool = True) -> Iterator[None]:
    """Drop log records within the block if `quiet`. Progress bars are unaffected.

    Used for a series of fits, each of which would log the same messages.
    """

    def is_enabled(record: logging.LogRecord) -> bool:
        return not quiet

    logger.addFilter(is_enabled)
    try:
        yield
    finally:
        logger.removeFilter(is_enabled)


@contextmanager
def deduplicate_logging(known_reason: str | None = None) -> Iterator[None]:
    """Within the block, drop a message of this thread that repeats one or gives `known_reason`."""
    seen_messages: set[str] = set()
    thread_id = threading.get_ident()

    def is_new(record: logging.LogRecord) -> bool:
        if threading.get_ident() != thread_id:
            return True
        message = record.getMessage()
        if message in seen_messages or (known_reason is not None and known_reason in message):
            return False
        seen_messages.add(message)
        return True

    logger.addFilter(is_new)
    try:
        yield
    finally:
        logger.removeFilter(is_new)


@contextmanager
def collect_logs() -> Iterator[list[logging.LogRecord]]:
    """Within the block, append the records of this thread to the yielded list instead."""
    records: list[logging.LogRecord] = []
    thread_id = threading.get_ident()

    def is_from_other_thread(record: logging.LogRecord) -> bool:
        if threading.get_ident() == thread_id:
            records.append(record)
            return False
        return True

    # An enclosing `deduplicate_logging` must not see a record that is logged again later.
    logger.filters.insert(0, is_from_other_thread)
    try:
        yield records
    finally:
        logger.removeFilter(is_from_other_thread)
