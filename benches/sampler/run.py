"""Time to tomotopy's 200-sweep held-out perplexity: `python -m benches.sampler.run DATA`.

The corpora are samples of the Lords (short documents) and the Dutch manifestos (long ones); the
sampler was tuned on neither. Every library fits the same counts, and one scorer judges all.

A library is refitted with more iterations until it reaches the target. Our time is that of the fit
that reached it. A peer's time is interpolated between its last two fits. A peer is stopped once it
is slower than the fastest peer so far, which gives a lower bound (">").
"""

import shutil
from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import cptm_rs as cptm
from benches.harness import create_parser, silence_warnings
from benches.sampler.fits import FIT_FUNCTIONS, FitRequest, FitResult, fit_in_subprocess
from benches.sampler.scoring import CORPORA, Scorer, sample_corpus

TARGET_SWEEPS = 200
SCVB_PASS_COUNTS = (3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20, 30, 50)
INITIAL_ITERATION_COUNTS = {
    "topica-sparse": 40,
    "topica-cvb0": 8,
    "MALLET": 100,
    "topica-sparse-parallel": 40,
    "topica-warp": 100,
}
DEFAULT_PEERS = ["topica-sparse", "topica-cvb0", "MALLET"]
COLUMNS = ["Corpus", "K", "Fit", "Iterations", "Seconds", "Perplexity", "NPMI"]
COLUMNS += ["Speed against tomotopy", "Time against scvb"]


@dataclass(frozen=True)
class Measurement:
    seconds: float
    iteration_count: int | None = None
    model: cptm.LDA | None = None
    """None if no fit finished before the timeout."""
    perplexity: float = float("inf")
    is_lower_bound: bool = False
    """Whether the target was not reached within `seconds`."""


def score_fit(scorer: Scorer, result: FitResult | None, iteration_count: int | None) -> Measurement:
    assert result is not None
    model = scorer.build_model(result)
    return Measurement(result.seconds, iteration_count, model, scorer.compute_perplexity(model))


def measure_scvb(scorer: Scorer, request: FitRequest, target: float) -> Measurement:
    """Bisect `SCVB_PASS_COUNTS` by separate fits, since a run is not a prefix of a longer one."""

    @cache
    def measure(pass_count: int) -> Measurement:
        result = FIT_FUNCTIONS["scvb"](request._replace(iteration_count=pass_count))
        return score_fit(scorer, result, pass_count)

    index = bisect_left(SCVB_PASS_COUNTS, True, key=lambda n: measure(n).perplexity <= target)
    if index == len(SCVB_PASS_COUNTS):
        return replace(measure(SCVB_PASS_COUNTS[-1]), is_lower_bound=True)
    return measure(SCVB_PASS_COUNTS[index])


def interpolate_seconds(before: Measurement, after: Measurement, target: float) -> float:
    """Return the time at which perplexity is `target`, if it is linear in 1 / seconds."""
    fraction = (before.perplexity - target) / (before.perplexity - after.perplexity)
    return 1 / ((1 - fraction) / before.seconds + fraction / after.seconds)


def measure_peer(scorer: Scorer, name: str, request: FitRequest, target: float) -> Measurement:
    """Double or halve the iterations until two fits bracket `target`, or time runs out."""
    iteration_count, has_timed_out = INITIAL_ITERATION_COUNTS[name], False
    failing: Measurement | None = None
    passing: Measurement | None = None
    while iteration_count:
        result = fit_in_subprocess(name, request._replace(iteration_count=iteration_count))
        if result is None:
            if failing or has_timed_out:
                break
            has_timed_out = True
        elif (current := score_fit(scorer, result, iteration_count)).perplexity <= target:
            passing = current
        else:
            failing = current
        if failing is None:
            iteration_count //= 2
        elif passing:
            return replace(passing, seconds=interpolate_seconds(failing, passing, target))
        else:
            growth = min(2, 0.95 * request.timeout_seconds / failing.seconds)
            if growth < 1.2:
                break
            iteration_count = round(iteration_count * growth)
    return passing or replace(failing or Measurement(request.timeout_seconds), is_lower_bound=True)


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def run_case(
    name: str, scorer: Scorer, request: FitRequest, peers: list[str], baseline: Path | None
) -> None:
    """Print a row for tomotopy, each of our fits, the `baseline` interpreter and each peer."""

    def report(fit_name: str, measurement: Measurement) -> None:
        model, seconds = measurement.model, measurement.seconds
        above, below = ("> ", "< ") if measurement.is_lower_bound else ("", "")
        print_row(
            name,
            request.n_topics,
            fit_name,
            measurement.iteration_count or "",
            f"{above}{seconds:.3f}",
            "" if model is None else f"{measurement.perplexity:,.1f}",
            "" if model is None else f"{scorer.compute_npmi(model):.3f}",
            f"{below}{tomotopy.seconds / seconds:.1f}x",
            "" if scvb.is_lower_bound else f"{above}{seconds / scvb.seconds:.1f}x",
        )

    result = FIT_FUNCTIONS["tomotopy"](request._replace(iteration_count=TARGET_SWEEPS))
    tomotopy = score_fit(scorer, result, TARGET_SWEEPS)
    scvb = measure_scvb(scorer, request, tomotopy.perplexity)
    report("tomotopy", tomotopy)
    report("scvb", scvb)
    report("default", score_fit(scorer, FIT_FUNCTIONS["default"](request), None))
    if baseline is not None:
        baseline_result = fit_in_subprocess("default", request, baseline)
        report("baseline's default", score_fit(scorer, baseline_result, None))
    request = request._replace(timeout_seconds=tomotopy.seconds)
    for peer in peers:
        measurement = measure_peer(scorer, peer, request, tomotopy.perplexity)
        report(peer, measurement)
        if not measurement.is_lower_bound:
            request = request._replace(
                timeout_seconds=min(request.timeout_seconds, measurement.seconds)
            )


def main() -> None:
    parser = create_parser(__doc__, with_data=True)
    parser.add_argument("--topics", type=int, nargs="+", default=[25, 100, 300, 1000])
    parser.add_argument("--corpora", nargs="+", choices=CORPORA, default=list(CORPORA))
    parser.add_argument(
        "--peers", nargs="*", choices=INITIAL_ITERATION_COUNTS, default=DEFAULT_PEERS
    )
    parser.add_argument("--tokens", type=int, default=400_000, help="topic words per corpus")
    parser.add_argument("--seed", type=int, default=0, help="seed of the fits")
    parser.add_argument("--baseline", type=Path, help="Python interpreter with another release")
    arguments = parser.parse_args()
    if "MALLET" in arguments.peers and not shutil.which("mallet"):
        parser.error("`mallet` is not on PATH; install it from conda-forge, or set --peers.")
    silence_warnings()
    corpora = {
        name: sample_corpus(arguments.data, name, arguments.tokens) for name in arguments.corpora
    }
    print_row("Corpus", "Training documents", "Vocabulary", "Training tokens", "Held-out tokens")
    print_row("---", *["--:"] * 4)
    for name, corpus in corpora.items():
        scorer = Scorer(corpus, 2)
        training, held_out = scorer.training_counts, scorer.held_out_counts
        print_row(
            name, *(f"{size:,}" for size in (*training.shape, training.sum(), held_out.sum()))
        )
    print()
    print_row(*COLUMNS)
    print_row("---", "--:", "---", *["--:"] * 6)
    for n_topics in arguments.topics:
        for name, corpus in corpora.items():
            scorer = Scorer(corpus, n_topics)
            request = FitRequest(scorer.training_counts, n_topics, seed=arguments.seed)
            run_case(name, scorer, request, arguments.peers, arguments.baseline)


if __name__ == "__main__":
    main()
