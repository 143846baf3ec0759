"""Open corrupted files of each kind: `python -m benches.robustness.corruptions [TRIALS]`.

Each must raise one of the package's errors or give the original content. Any other outcome aborts
the run.
"""

import faulthandler
import resource
import tempfile
import time
from pathlib import Path

from benches.harness import create_parser, silence_warnings
from tests.support.corruption import run_trials


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("trials", type=int, nargs="?", default=10_000)
    trial_count = parser.parse_args().trials
    silence_warnings()
    faulthandler.dump_traceback_later(900, exit=True)
    start_time = time.perf_counter()
    with tempfile.TemporaryDirectory() as directory:
        for (kind, outcome), outcome_count in sorted(
            run_trials(Path(directory), trial_count).items()
        ):
            print(f"{kind:11}{outcome:10}{outcome_count:6,}")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{time.perf_counter() - start_time:.0f} s in all; peak memory {peak:.0f} MiB")


if __name__ == "__main__":
    main()
