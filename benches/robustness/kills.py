"""Kill `fit` at random times and resume it: `python -m benches.robustness.kills DATA [KILLS]`.

The corpus is a tenth of the Dutch one, from raw Parquet. Each trial starts with an existing file at
the output path. A third of the kills wait until a partial file exists.
"""

import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import polars as pl

from benches.harness import create_parser, time_call
from benches.workloads import DUTCH

PREVIOUS_CONTENT = b"an earlier model"
COMMAND = [sys.executable, "-m", "cptm_rs", "fit", "speeches.parquet", "--perspective", "party"]
COMMAND += ["-k", "20", "--iterations", "400", "-o", "m.cptm", "--checkpoint-every", "0.1"]
COMMAND += ["--force"]  # PREVIOUS_CONTENT is not a real model.


def start_fit(directory: Path, *options: str) -> subprocess.Popen[str]:
    return subprocess.Popen([*COMMAND, *options], cwd=directory, stderr=subprocess.PIPE, text=True)


def kill_fit(
    directory: Path, delay: float, signal_number: signal.Signals, while_saving: bool
) -> bool:
    """Start a fit and signal it after `delay` seconds; return whether it was still running."""
    with start_fit(directory) as process:
        time.sleep(delay)
        while while_saving and process.poll() is None and not any(directory.glob(".*.partial")):
            time.sleep(0.0002)
        process.send_signal(signal_number)
        process.communicate()
    return process.returncode != 0


def main() -> None:
    parser = create_parser(__doc__, with_data=True)
    parser.add_argument("kills", type=int, nargs="?", default=50)
    arguments = parser.parse_args()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    rng, outcomes = random.Random(0), Counter[str]()
    with tempfile.TemporaryDirectory() as name:
        directory, model = Path(name), Path(name, "m.cptm")
        pl.read_parquet(arguments.data / DUTCH).gather_every(10).write_parquet(
            directory / COMMAND[4]
        )
        seconds, _ = time_call(lambda: start_fit(directory).communicate())
        expected = model.read_bytes()
        while outcomes["kills"] < arguments.kills:
            model.write_bytes(PREVIOUS_CONTENT)
            signal_number = rng.choice([signal.SIGKILL] * 4 + [signal.SIGTERM, signal.SIGINT])
            if not kill_fit(
                directory, rng.uniform(0, seconds), signal_number, rng.random() < 1 / 3
            ):
                continue
            has_partial_file = any(directory.glob(".*.partial"))
            is_intact = model.read_bytes() in (PREVIOUS_CONTENT, expected)
            stderr = start_fit(directory, "--resume").communicate()[1]
            outcomes.update(
                {
                    "kills": 1,
                    f"by {signal_number.name}": 1,
                    "left a partial file": has_partial_file,
                    "resumed from a checkpoint": bool(re.search(r"from \w+ [\d,]+ of", stderr)),
                    "FAULT: corrupted the previous model": not is_intact,
                    "FAULT: produced a different model": model.read_bytes() != expected,
                    "FAULT: left files behind": len(list(directory.iterdir())) != 2,
                }
            )
    for outcome, count in outcomes.items():
        print(f"{count:4} {outcome}")


if __name__ == "__main__":
    main()
