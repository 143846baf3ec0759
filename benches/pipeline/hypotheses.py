"""Time `effects` and the comparisons over time: `python -m benches.pipeline.hypotheses DATA`.

The inputs are 300 speeches of the Commons, all 18,976, ten copies of those with new speakers, and
the Dutch corpus. Each cell is one run in seconds: the command, then the call on a loaded model.
"""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import cptm_rs as cptm
from benches.harness import create_parser, silence_warnings, time_call
from benches.papers.disagreement import read_speeches
from benches.pipeline.commands import SPEECH_COMMANDS, run_command
from benches.workloads import read_dutch_corpus

CALLS: list[Callable[[cptm.CPT], object]] = [
    lambda model: model.contested(by="year"),
    lambda model: model.distances(by="year"),
    lambda model: model.opinions(by="year"),
    lambda model: model.frames(1, by="year"),
    lambda model: model.effects("party + year"),
    lambda model: model.polarization(),
    lambda model: model.polarization(topic="each", trend=True),
    lambda model: model.trends(),
]
"""The equivalent of each of `SPEECH_COMMANDS`."""


def resample_corpus(corpus: cptm.Corpus, row_count: int) -> cptm.Corpus:
    """Return `row_count` rows in random order. Each further copy of a row has its own speaker."""
    copies, indices = np.divmod(np.arange(row_count), len(corpus))
    rows = np.random.default_rng(0).permutation(len(corpus))[indices]
    metadata = corpus.metadata.take(rows)
    speakers = pl.format("{} {}", "speaker", pl.Series(copies)).alias("speaker")
    metadata = replace(metadata, rows=metadata.rows.with_columns(speakers))
    return replace(corpus, metadata=metadata, tokens=corpus.tokens.take(rows))


def time_model(path: Path) -> list[str]:
    cells = []
    for command, call in zip(SPEECH_COMMANDS, CALLS, strict=True):
        command_seconds = time_call(partial(run_command, command, {"model": path}))[0]
        cells.append(f"{command_seconds:.1f}, {time_call(partial(call, cptm.load(path)))[0]:.1f}")
    return cells


def main() -> None:
    data = create_parser(__doc__, with_data=True).parse_args().data
    silence_warnings()
    commons, columns = read_speeches(data, "uk_commons"), []
    corpora = [resample_corpus(commons, 300), commons, resample_corpus(commons, 10 * len(commons))]
    with tempfile.TemporaryDirectory() as directory:
        for corpus in [*corpora, read_dutch_corpus(data)]:
            cptm.CPT().fit(corpus).save(path := Path(directory, "model.cptm"))
            columns.append(time_model(path))
    print("| Command, call | 300 | Commons | Ten times | Dutch |\n|---|--:|--:|--:|--:|")
    for command, *cells in zip(SPEECH_COMMANDS, *columns, strict=True):
        print(f"| `{command.replace(' model', '')}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
