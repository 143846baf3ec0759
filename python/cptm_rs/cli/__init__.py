"""The `cptm-rs` command, which parses arguments, calls the API and prints the result.

Commands import NumPy, Polars and the rest of the package when they run, so that `--help` is fast.
"""

import atexit
import gc
import logging
import os
import sys

from typer import Typer

from cptm_rs.cli.application import build_app
from cptm_rs.errors import CptmError, escape_controls

_SWITCH_INTERVAL_SECONDS = 0.0005


def __getattr__(name: str) -> Typer:
    """Build `app`, the application with every command, on request."""
    if name != "app":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return build_app()


def run_program() -> None:
    """Run `main` as the entry point of a process, with settings that shorten its life."""
    # SciPy and NumPy would otherwise start threads that spin beside the sampler's.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Garbage collection during the imports would take about 0.1 s.
    gc.set_threshold(500_000)
    # A background thread would otherwise wait 5 ms for the GIL after each native call.
    sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)
    atexit.register(_exit_without_teardown)  # The first to be registered runs last.
    try:
        main()
    except BaseException as error:
        if not isinstance(error, SystemExit) or error.code:
            atexit.unregister(_exit_without_teardown)
        raise


def _exit_without_teardown() -> None:
    """Exit with status 0, and leave it to the operating system to free every object."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)


def main() -> None:
    """Run the command line, and report an expected error in one line without a traceback."""
    logging.basicConfig(format="%(message)s")
    try:
        build_app(sys.argv[1:])()
    except CptmError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        _flush_or_discard_stdout()
        sys.exit(f"Error: {escape_controls(str(error))}")
    except MemoryError:
        sys.exit("Error: There is not enough memory; use fewer topics or fewer documents.")
    finally:
        if "ray" in sys.modules:
            atexit.register(_redirect_stdout_to_stderr)  # The last to be registered runs first.


def _flush_or_discard_stdout() -> None:
    """Flush stdout or, on a full disk, discard it so that the flush at exit does not fail too."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _redirect_stdout_to_stderr() -> None:
    """Keep Ray's shutdown messages from being appended to a table on stdout."""
    sys.stdout.flush()
    sys.stdout = sys.stderr
