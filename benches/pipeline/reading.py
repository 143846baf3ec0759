"""Time each reader at two input sizes: `python -m benches.pipeline.reading [FORMAT...]`.

The corpus is synthetic: speeches of 200 words, drawn by Zipf's law from 20,000. With `--speeches`,
real speeches are read instead, at three sizes, as CSV and JSON Lines. Each figure is the best of
three calls of `read_source` on files in the page cache.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benches.harness import create_parser, time_call
from cptm_rs.corpus.tagging import RowContents
from cptm_rs.readers import expand_inputs, read_source
from tests.support import writers

SIZES = (500, 5000)
SENTENCES_PER_SPEECH, WORDS_PER_SENTENCE, VOCABULARY_SIZE = 10, 20, 20_000
TIMING_SCRIPT = """
import sys, timeit
from cptm_rs.corpus import tagging
from cptm_rs.readers import read_source
contents = getattr(tagging, "RowContents", None) or tagging.Contents  # Its name in 0.2.0.
print(min(timeit.repeat(lambda: read_source(sys.argv[1], contents().store), number=1, repeat=3)))
"""


def generate_speeches(speeches: int) -> list[writers.Speech]:
    rng = np.random.default_rng(0)
    letters, tags = list("bcdefgiklmnoprstué"), ["NOUN", "ADJ", "ADV", "VERB"]
    forms = ["".join(rng.choice(letters, rng.integers(3, 9))) for _ in range(VOCABULARY_SIZE)]
    tokens = [(form, form, tags[rank % 4]) for rank, form in enumerate(forms)]
    weights = 1 / np.arange(1, VOCABULARY_SIZE + 1)
    word_indices = rng.choice(
        VOCABULARY_SIZE,
        (speeches, SENTENCES_PER_SPEECH, WORDS_PER_SENTENCE),
        p=weights / weights.sum(),
    )
    return [
        writers.Speech(f"u{n}", f"P{n % 8}", [[tokens[t] for t in words] for words in sentences])
        for n, sentences in enumerate(word_indices.tolist())
    ]


def measure_format(name: str, speeches: list[writers.Speech]) -> tuple[float, float]:
    """Return the size on disk in megabytes, and the read time in seconds."""
    with tempfile.TemporaryDirectory() as directory:
        target = writers.ALL[name](Path(directory), speeches)
        seconds, source = time_call(lambda: read_source(target, RowContents().store), 3)
        assert source.rows.height == len(speeches)
        return sum(path.stat().st_size for path in expand_inputs(target)) / 1e6, seconds


def time_reading(path: Path, interpreter: str) -> float:
    """Return the seconds in which the release that `interpreter` has installed reads `path`."""
    isolation = [] if interpreter == sys.executable else ["-I"]
    return float(subprocess.check_output([interpreter, *isolation, "-c", TIMING_SCRIPT, path]))


def compare_real_speeches(path: Path, baseline: str | None) -> None:
    speeches = pl.read_parquet(path)
    print("| Format | MB | ms | Growth | Baseline, ms | Speedup |\n|---|--:|--:|--:|--:|--:|")
    for name, write in (("CSV", pl.DataFrame.write_csv), ("JSON Lines", pl.DataFrame.write_ndjson)):
        previous_seconds = None
        for frame in (speeches.gather_every(10), speeches, pl.concat([speeches] * 10)):
            with tempfile.TemporaryDirectory() as directory:
                write(frame, target := Path(directory, "speeches"))
                seconds = time_reading(target, sys.executable)
                cells = [name, f"{target.stat().st_size / 1e6:.0f}", f"{seconds * 1e3:,.0f}"]
                cells.append(f"{seconds / previous_seconds:.1f}x" if previous_seconds else "")
                if baseline:
                    baseline_seconds = time_reading(target, baseline)
                    cells += [
                        f"{baseline_seconds * 1e3:,.0f}",
                        f"{baseline_seconds / seconds:.1f}x",
                    ]
            print(f"| {' | '.join(cells)} |", flush=True)
            previous_seconds = seconds


def compare_formats(formats: list[str]) -> None:
    small, large = map(generate_speeches, SIZES)
    words = [size * SENTENCES_PER_SPEECH * WORDS_PER_SENTENCE for size in SIZES]
    print(f"| Format | {words[0]:,} words, ms | {words[1]:,} words, ms | Growth | MB/s |")
    print("|---|--:|--:|--:|--:|")
    for name in formats or writers.ALL:
        (_, small_seconds), (megabytes, large_seconds) = (
            measure_format(name, small),
            measure_format(name, large),
        )
        growth = large_seconds / small_seconds
        cells = f"{small_seconds * 1e3:.0f} | {large_seconds * 1e3:.0f} | {growth:.1f}x"
        print(f"| {name} | {cells} | {megabytes / large_seconds:.0f} |", flush=True)


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("formats", nargs="*", choices=list(writers.ALL))
    parser.add_argument("--speeches", type=Path, help="Parquet file with a text column")
    parser.add_argument("--baseline", metavar="INTERPRETER", help="Python with another release")
    arguments = parser.parse_args()
    if arguments.speeches:
        compare_real_speeches(arguments.speeches, arguments.baseline)
    else:
        compare_formats(arguments.formats)


if __name__ == "__main__":
    main()
