"""Time and memory of `fit` on large inputs: `python -m benches.pipeline.scale DATA [OPTION...]`.

Each figure is one run of the command, from raw Parquet to a saved model, start-up included.
Memory is the process's peak resident size, mapped files included. Other options go to `fit`.

The larger corpus is the Dutch one several times over. Each later copy has its own ids and debates,
and respells some of the rarer words, so that the vocabulary keeps growing by Heaps' law, with
the exponent that the Dutch corpus itself has.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl

from benches.harness import create_parser, time_call
from benches.workloads import DUTCH

MAX_RARE_COUNT = 20
"""A word that is used at most this often may be respelled."""
PREFIXES = ["on", "her", "ver", "be", "voor", "na", "mee", "bij", "uit", "over", "tegen", "door"]
PERSPECTIVE_COUNT = 500


def generate_copies(speeches: pl.DataFrame, copy_count: int) -> Iterator[pl.DataFrame]:
    words = speeches["text"].str.split(" ")
    word_counts = words.explode().alias("word").value_counts().sort("word")
    tenth = words.filter(speeches["debate_id"].rank("dense") % 10 == 0).explode()
    exponent = np.log(word_counts.height / tenth.n_unique()) / np.log(
        word_counts["count"].sum() / len(tenth)
    )
    rare = word_counts.filter(
        pl.col("count") <= MAX_RARE_COUNT, pl.col("word").str.contains("^[a-z]")
    )["word"]
    vocabulary_size = word_counts.height
    yield speeches
    for copy in range(1, copy_count):
        new_word_count = round(word_counts.height * (copy + 1) ** exponent) - vocabulary_size
        respelled = rare.sample(min(new_word_count, len(rare)), seed=copy)
        prefix = PREFIXES[copy % len(PREFIXES)] * (1 + copy // len(PREFIXES))
        vocabulary_size += len(respelled)
        yield speeches.with_columns(
            pl.format("{}-{}", "id", copy).alias("id"),
            pl.format("{}-{}", "debate_id", copy).alias("debate_id"),
            text=words.list.eval(pl.element().replace(respelled, prefix + respelled)).list.join(
                " "
            ),
        )
    print(
        f"Vocabulary: {word_counts.height:,} words at 1x, "
        f"about {vocabulary_size:,} at {copy_count}x",
        flush=True,
    )


def write_inputs(source: Path, copy_count: int, large: Path, divided: Path) -> None:
    speeches = pl.read_parquet(source)
    group = (pl.struct("party", "debate_id").rank("dense") % PERSPECTIVE_COUNT).cast(pl.String)
    speeches.with_columns(group=group).write_parquet(divided)
    pl.concat(generate_copies(speeches, copy_count)).write_parquet(
        large, row_group_size=speeches.height
    )


def time_fit(name: str, path: Path, options: list[str], directory: str) -> float:
    output = Path(directory, "model")
    command = [sys.executable, "-m", "cptm_rs", "fit", str(path), "-o", str(output), *options]
    seconds, (_, status, usage) = time_call(lambda: os.wait4(subprocess.Popen(command).pid, 0))
    if status:
        sys.exit(f"{name}: the fit failed.")
    print(f"{name}: {seconds:.1f} s, {usage.ru_maxrss * 1024 / 1e9:.2f} GB", flush=True)
    return seconds


def main() -> None:
    parser = create_parser(__doc__, with_data=True)
    parser.add_argument("--times", type=int, default=10, help="copies of the Dutch corpus")
    parser.add_argument("--only", choices=["size", "perspectives"])
    parser.add_argument("--keep", type=Path, help="directory that caches the generated inputs")
    arguments, options = parser.parse_known_args()
    options = ["--merge-by", "debate_id", *options]
    with tempfile.TemporaryDirectory() as directory:
        source, inputs = arguments.data / DUTCH, arguments.keep or Path(directory)
        large, divided = inputs / f"dutch-{arguments.times}x.parquet", inputs / "divided.parquet"
        if not large.exists():
            # Use a subprocess, because a child's peak RSS starts at the RSS of its parent.
            with get_context("spawn").Pool(1) as pool:
                pool.apply(write_inputs, (source, arguments.times, large, divided))
        if arguments.only != "perspectives":
            by_party = ["--perspective", "party", "-k", "100", *options]
            baseline_seconds = time_fit("1x", source, by_party, directory)
            seconds = time_fit(f"{arguments.times}x", large, by_party, directory)
            print(f"Ratio: {seconds / baseline_seconds:.1f}")
        if arguments.only != "size":
            by_group = ["--perspective", "group", "-k", "1000", *options]
            time_fit(f"K 1,000 with {PERSPECTIVE_COUNT} perspectives", divided, by_group, directory)


if __name__ == "__main__":
    main()
