"""Timing, argument parsing and logging, shared by the benchmarks."""

import argparse
import logging
import time
from collections.abc import Callable
from pathlib import Path


def create_parser(description: str | None, *, with_data: bool = False) -> argparse.ArgumentParser:
    """Return a parser for a benchmark. `with_data` adds the positional DATA directory."""
    parser = argparse.ArgumentParser(
        description=description,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    if with_data:
        parser.add_argument("data", type=Path, metavar="DATA", help="directory of the real corpora")
    return parser


def time_call[T](function: Callable[[], T], repeat_count: int = 1) -> tuple[float, T]:
    """Return the minimum wall time in seconds over `repeat_count` calls, and the last result."""
    durations = []
    for _ in range(repeat_count):
        start_time = time.perf_counter()
        result = function()
        durations.append(time.perf_counter() - start_time)
    return min(durations), result


def silence_warnings() -> None:
    """Restrict the package's logger to errors."""
    logging.getLogger("cptm_rs").setLevel(logging.ERROR)


def run_parts(description: str | None, parts: dict[str, Callable[[Path], None]]) -> None:
    """Call the `parts` that the command line names, or all, with the DATA directory."""
    parser = create_parser(description, with_data=True)
    parser.add_argument("parts", nargs="*", choices=parts)
    arguments = parser.parse_args()
    silence_warnings()
    for name in arguments.parts or parts:
        parts[name](arguments.data)
