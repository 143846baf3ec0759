"""Query commands against another release: `python -m benches.pipeline.queries DATA INTERPRETER`.

Each release fits its own models, to 300 speeches of the Lords and to the Dutch corpus. A time is
the fastest of several runs of the command, start-up included.
"""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from benches.harness import create_parser, time_call
from benches.workloads import DUTCH, LORDS

QUERIES = ["topics", "opinions --topic 1", "opinions", "shares --by year"]


def run_command(interpreter: str, *arguments: Path | str) -> None:
    environment = dict(os.environ)
    if interpreter != sys.executable:
        environment.pop("PYTHONPATH", None)
    command = [interpreter, "-m", "cptm_rs", *arguments]
    subprocess.run(command, check=True, capture_output=True, env=environment)


def main() -> None:
    parser = create_parser(__doc__, with_data=True)
    parser.add_argument("baseline", metavar="INTERPRETER", help="Python with another release")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--small-only", action="store_true", help="skip the Dutch corpus")
    arguments = parser.parse_args()
    print("| Model | Command | Seconds | Baseline | Speedup |\n|---|---|--:|--:|--:|")
    with TemporaryDirectory() as directory:
        small_path = Path(directory, "small.parquet")
        pl.read_parquet(arguments.data / LORDS, n_rows=300).write_parquet(small_path)
        inputs: dict[str, list[Path | str]] = {"300 speeches": [small_path]}
        if not arguments.small_only:
            inputs["Dutch"] = [arguments.data / DUTCH, "--merge-by", "debate_id", "-k", "100"]
        models = {
            sys.executable: Path(directory, "current"),
            arguments.baseline: Path(directory, "baseline"),
        }
        for name, options in inputs.items():
            for interpreter, model in models.items():
                model.unlink(missing_ok=True)
                run_command(interpreter, "fit", *options, "--perspective", "party", "-o", model)
            for query in QUERIES:
                seconds, baseline_seconds = (
                    time_call(
                        partial(run_command, interpreter, *query.split(), model), arguments.repeats
                    )[0]
                    for interpreter, model in models.items()
                )
                print(
                    f"| {name} | `{query}` | {seconds:.2f} | {baseline_seconds:.2f} "
                    f"| {baseline_seconds / seconds:.1f}x |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
