"""One timed LDA fit for each library, and the worker process that runs it.

Every library starts from alpha 10/K and beta 0.02, and optimizes alpha if it can. Our time is a
whole `fit` call. A peer's time excludes the conversion of its input and output.

Release 0.2.0 also runs this module, so it uses only the public API.
"""

import os
import pickle
import re
import signal
import string
import subprocess
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import islice, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from benches.harness import silence_warnings, time_call
from benches.workloads import convert_to_token_lists

ALPHA_SUM, BETA, THREAD_COUNT, OPTIMIZE_INTERVAL = 10, 0.02, 2, 10


class FitRequest(NamedTuple):
    counts: csr_array
    """Shape (n_documents, n_words), without an empty row or column."""
    n_topics: int
    iteration_count: int | None = None
    """None selects the default of cptm-rs."""
    timeout_seconds: float = 0
    """SIGALRM terminates the process after this much fitting time. 0 disables the timeout."""
    seed: int = 0


class FitResult(NamedTuple):
    seconds: float
    topic_word: NDArray[np.floating]
    """Probabilities, shape (n_topics, n_words)."""
    alpha: NDArray[np.floating]


def _time_fit(fit: Callable[[], object], request: FitRequest) -> float:
    signal.setitimer(signal.ITIMER_REAL, request.timeout_seconds)
    seconds, _ = time_call(fit)
    signal.setitimer(signal.ITIMER_REAL, 0)
    return seconds


def _sort_columns(topic_word: Any, vocabulary: Any) -> NDArray[np.floating]:
    """Restore the column order of the counts, given the peer's vocabulary of column indices."""
    return np.asarray(topic_word, np.float32)[:, np.argsort([int(word) for word in vocabulary])]


def fit_cptm(request: FitRequest, **settings: Any) -> FitResult:
    import cptm_rs as cptm

    silence_warnings()
    if request.iteration_count is not None:
        settings["max_iter"] = request.iteration_count
    cptm.LDA(2, max_iter=1).fit(request.counts[:2])  # Completes the lazy imports.
    model = cptm.LDA(request.n_topics, n_jobs=THREAD_COUNT, random_state=request.seed, **settings)
    seconds = _time_fit(lambda: model.fit(request.counts), request)
    return FitResult(seconds, model.topic_word_, np.asarray(model.doc_topic_prior_))


def fit_tomotopy(request: FitRequest) -> FitResult:
    """Use `PARTITION`: the other parallel scheme is no faster, and fits far worse."""
    import tomotopy

    warnings.filterwarnings("ignore", "The training result may differ", RuntimeWarning)
    n_topics = request.n_topics
    model = tomotopy.LDAModel(k=n_topics, alpha=ALPHA_SUM / n_topics, eta=BETA, seed=request.seed)
    model.optim_interval = OPTIMIZE_INTERVAL
    for words in convert_to_token_lists(request.counts):
        model.add_doc(words)
    scheme = tomotopy.ParallelScheme.PARTITION
    seconds = _time_fit(
        lambda: model.train(request.iteration_count, workers=THREAD_COUNT, parallel=scheme), request
    )
    topic_word = [model.get_topic_word_dist(topic) for topic in range(n_topics)]
    return FitResult(seconds, _sort_columns(topic_word, model.used_vocabs), model.alpha)


def fit_topica(request: FitRequest, sampler: str, thread_count: int = THREAD_COUNT) -> FitResult:
    """A Gibbs sampler averages five further states, which lowers its perplexity."""
    import topica

    corpus = topica.Corpus.from_documents(convert_to_token_lists(request.counts))
    model = topica.LDA(
        request.n_topics,
        alpha_sum=ALPHA_SUM,
        beta=BETA,
        optimize_interval=OPTIMIZE_INTERVAL,
        burn_in=OPTIMIZE_INTERVAL,
        num_threads=thread_count,
        sampler=sampler,
        seed=request.seed,
    )
    fit = partial(
        model.fit,
        corpus,
        iters=request.iteration_count,
        num_samples=1 if sampler == "cvb0" else 5,
        sample_interval=0 if sampler == "cvb0" else 2,
        keep_theta_draws=False,
        check_every=request.iteration_count,
    )
    seconds = _time_fit(fit, request)
    topic_word = _sort_columns(model.topic_word, model.vocabulary)
    return FitResult(seconds, topic_word, np.asarray(model.alpha))


def fit_mallet(request: FitRequest) -> FitResult:
    """Time `train-topics` from its report that the tokens are loaded to that of the total time."""
    n_words = request.counts.shape[1]
    # MALLET's tokenizer keeps only letters.
    words = list(islice(map("".join, product(string.ascii_lowercase, repeat=4)), n_words))
    documents = convert_to_token_lists(request.counts, words)
    Path("texts").write_text("".join(f"0 x {' '.join(tokens)}\n" for tokens in documents))
    import_command = "mallet import-file --keep-sequence --input texts --output corpus"
    subprocess.run(import_command.split(), check=True)
    train_command = (
        "mallet train-topics --input corpus --word-topic-counts-file counts "
        f"--output-topic-keys keys --num-top-words 1 --num-topics {request.n_topics} "
        f"--num-iterations {request.iteration_count} --num-threads {THREAD_COUNT} "
        f"--alpha {ALPHA_SUM} --beta {BETA} --optimize-interval {OPTIMIZE_INTERVAL} "
        f"--optimize-burn-in {OPTIMIZE_INTERVAL} --show-topics-interval 0 "
        f"--random-seed {request.seed + 1}"
    )
    with subprocess.Popen(train_command.split(), stderr=subprocess.PIPE, text=True) as process:

        def read_log_until(prefix: str) -> None:
            assert process.stderr is not None
            for line in process.stderr:
                log_lines.append(line)
                if line.startswith(prefix):
                    return
            raise RuntimeError(f"MALLET exited before {prefix!r}: {''.join(log_lines[-10:])}")

        log_lines: list[str] = []
        read_log_until("total tokens")
        seconds = _time_fit(lambda: read_log_until("Total time"), request)
        process.communicate()
    learned_betas = re.findall(r"\[beta: ([\d.]+)\]", "".join(log_lines))
    smoothed = np.full((request.n_topics, n_words), float([BETA, *learned_betas][-1]), np.float32)
    word_indices = {word: index for index, word in enumerate(words)}
    for line in Path("counts").read_text().splitlines():
        _, word, *pairs = line.split()
        for pair in pairs:
            topic, count = map(int, pair.split(":"))
            smoothed[topic, word_indices[word]] += count
    # The file rounds alpha to five decimals, so an unused topic can have 0.
    alpha = np.maximum(np.loadtxt("keys", usecols=1), 5e-6)
    return FitResult(seconds, smoothed / smoothed.sum(axis=1, keepdims=True), alpha)


FIT_FUNCTIONS: dict[str, Callable[[FitRequest], FitResult]] = {
    "default": fit_cptm,
    "scvb": partial(fit_cptm, algorithm="scvb"),
    "tomotopy": fit_tomotopy,
    "topica-cvb0": partial(fit_topica, sampler="cvb0"),
    # It needs fewer sweeps on one thread, where no count is stale.
    "topica-sparse": partial(fit_topica, sampler="sparse", thread_count=1),
    "topica-sparse-parallel": partial(fit_topica, sampler="sparse"),
    "topica-warp": partial(fit_topica, sampler="warp"),
    "MALLET": fit_mallet,
}


def fit_in_subprocess(
    name: str, request: FitRequest, interpreter: Path | str = sys.executable
) -> FitResult | None:
    """Run `FIT_FUNCTIONS[name]` under `interpreter`. Return None on a timeout."""
    search_path = [str(Path(__file__).parents[2])]
    if interpreter == sys.executable:
        search_path += sys.path
    with TemporaryDirectory() as directory:
        Path(directory, "request").write_bytes(pickle.dumps(tuple(request)))
        process = subprocess.Popen(
            [Path(interpreter).absolute(), "-m", "benches.sampler.fits", name],
            cwd=directory,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(search_path)},
            process_group=0,
        )
        try:
            exit_code = process.wait()
        finally:
            # MALLET's JVM outlives a worker that timed out.
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        if exit_code == -signal.SIGALRM:
            return None
        if exit_code:
            raise subprocess.CalledProcessError(exit_code, process.args)
        return FitResult(*pickle.loads(Path(directory, "result").read_bytes()))


def main() -> None:
    request = FitRequest(*pickle.loads(Path("request").read_bytes()))
    Path("result").write_bytes(pickle.dumps(tuple(FIT_FUNCTIONS[sys.argv[1]](request))))


if __name__ == "__main__":
    main()
