"""The estimate of a fit's memory beside what it takes: `python -m benches.scaling.memory CORPUS`.

Each case runs in a fresh process, on a prepared corpus with perspectives. What is measured is the
rise of the peak resident size from the estimate on. With one topic the count tables are next to
nothing, so that case shows what the sampler holds for a token. Linux only.
"""

import logging
import os
import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import cptm_rs as cptm
from benches.harness import create_parser
from cptm_rs.models.sampling import driver

CASES = [("LDA", 1), ("CPT", 1), ("LDA", 100), ("CPT", 100), ("CPT", 1000)]


def run_in_subprocess[T](function: Callable[..., T], *arguments: object, **environment: str) -> T:
    with patch.dict(os.environ, environment), ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def read_resident_bytes(field: str) -> int:
    match = re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    assert match
    return int(match[1]) * 1024


def reset_peak_memory() -> int:
    """Reset the peak resident size to the current one, and return it in bytes."""
    Path("/proc/self/clear_refs").write_text("5")
    return read_resident_bytes("VmRSS")


def measure(path: str, kind: str, k: int) -> tuple[int, int, int, int]:
    """Tokens; and the bytes estimated, taken while sweeping, and taken in all."""
    logging.getLogger("cptm_rs").setLevel(logging.ERROR)
    seen, finish = {}, driver._drive

    def note_start(needed: int) -> None:
        seen.update(estimate=needed, before=reset_peak_memory())

    def note_sweeps(sampler: driver.Sampler, work: driver.SamplerInput, _: object) -> dict:
        while sampler.progress()[0] < sampler.progress()[1]:
            sampler.advance(1)
        opinions = 0 if work.opinion_words is None else work.opinion_words.sum()
        seen.update(tokens=work.lengths.sum() + opinions, sweeping=read_resident_bytes("VmHWM"))
        return finish(sampler, work, None)

    with patch.multiple(driver, check_memory=note_start, _drive=note_sweeps):
        getattr(cptm, kind)(k, max_iter=60).fit(cptm.Corpus.read(path))
    peaks = (peak - seen["before"] for peak in (seen["sweeping"], read_resident_bytes("VmHWM")))
    return seen["tokens"], seen["estimate"], *peaks


def main(path: str) -> None:
    print("| Model | Estimated MB | Taken | Bytes a token while sweeping |\n|---|--:|--:|--:|")
    for kind, k in CASES:
        tokens, estimate, sweeping, taken = run_in_subprocess(
            measure, path, kind, k, MALLOC_MMAP_THRESHOLD_="131072", MIMALLOC_PURGE_DELAY="0"
        )
        cells = f"{estimate / 1e6:.0f} | {taken / 1e6:.0f} | {sweeping / tokens:.1f}"
        print(f"| {kind}, K {k:,} | {cells} |", flush=True)


if __name__ == "__main__":
    parser = create_parser(__doc__)
    parser.add_argument("path")
    main(parser.parse_args().path)
