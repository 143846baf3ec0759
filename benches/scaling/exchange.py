"""Sharded against local fit: `python -m benches.scaling.exchange INPUT ADDRESS [SWEEPS]`.

It fits CPT with 100 topics to a prepared corpus, checks that both give the same file, and reports
the bytes that the workers sent one another in a sweep late in burn-in.
"""

import logging
import tempfile
import time
from pathlib import Path

import cptm_rs as cptm
from benches.harness import create_parser


class Steps(logging.Handler):
    """The time and the bytes of each step, from the package's debugging notices."""

    def __init__(self) -> None:
        super().__init__()
        self.seen: dict[int, tuple[float, int]] = {}

    def emit(self, record: logging.LogRecord) -> None:
        if record.msg.startswith("Step"):
            self.seen[record.args[0]] = time.perf_counter(), record.args[1]


def main(path: str, address: str, sweeps: str = "60") -> None:
    logger, steps, last = logging.getLogger("cptm_rs"), Steps(), int(sweeps)
    logger.addHandler(steps)
    logger.setLevel(logging.DEBUG)
    corpus, files = cptm.Corpus.read(path), []
    for ray in (None, address):
        started = time.perf_counter()
        model = cptm.CPT(100, max_iter=last).fit(corpus, ray=ray)
        print(f"{'On the cluster' if ray else 'Here'}: {time.perf_counter() - started:.1f} s")
        with tempfile.TemporaryDirectory() as folder:
            model.save(Path(folder, "model"))
            files.append(Path(folder, "model").read_bytes())
    print("The same file." if files[0] == files[1] else "FAULT: the models differ.")
    fitted = model.fitted_
    tokens = fitted.document_lengths.sum() + fitted.opinions.assignments["count"].sum()
    (before, _), (after, sent) = steps.seen[last * 3 // 4 - 10], steps.seen[last * 3 // 4]
    print(f"{tokens:,} tokens; a sweep: {(after - before) / 10:.3f} s, {sent / 1e6:.2f} MB sent")


if __name__ == "__main__":
    parser = create_parser(__doc__)
    parser.add_argument("path")
    parser.add_argument("address")
    parser.add_argument("sweeps", nargs="?", default="60")
    main(**vars(parser.parse_args()))
