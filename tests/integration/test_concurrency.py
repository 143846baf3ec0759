"""Fits in threads and in child processes, and the error after an unsafe `fork`."""

import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import polars as pl
import pytest

import cptm_rs as cptm

requires_fork = pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
CHUNKED_METADATA = pl.concat([pl.DataFrame({"speaker": ["A"], "year": [1]})] * 2, rechunk=False)
COUNTS = np.arange(60).reshape(6, 10)
TIMEOUT_SECONDS = 120
pytestmark = pytest.mark.filterwarnings("ignore:.*fork")


def run_study(seed, corpus, directory):
    """Fit each kind of input, and return the results as plain values."""
    model = cptm.CPT(4, max_iter=10, random_state=seed)
    assert model.fit(corpus) is model
    model.save(directory / f"{seed}.cptm")
    token_corpus = cptm.Corpus.from_tokens(
        (["a", "b", str(n)] for n in range(2)), metadata=CHUNKED_METADATA
    )
    generator = np.random.default_rng(seed)
    models = [cptm.LDA(2, max_iter=1, random_state=generator).fit(token_corpus) for _ in range(2)]
    with pytest.raises(cptm.SettingError, match="n_components"):
        cptm.LDA(0).fit(corpus)
    return [
        (len(corpus), repr(model), model.perspectives_, model.vocabulary_),
        model.topic_word_.tolist(),
        cptm.load(directory / f"{seed}.cptm").opinions(topic=1).rows(),
        model.transform(["The hospitals need nurses."]).tolist(),
        [model.fitted_.sampler_config.seed for model in models],
        cptm.LDA(3, max_iter=9).fit(COUNTS).doc_topic_.tolist(),
    ]


@pytest.fixture(scope="module")
def expected(sample_corpus, tmp_path_factory):
    return [run_study(seed, sample_corpus, tmp_path_factory.mktemp("serial")) for seed in range(3)]


def test_fits_in_threads_equal_serial_fits(expected, sample_corpus, tmp_path):
    def fit_with_checkpoint(seed):
        model = cptm.CPT(4, max_iter=10, random_state=seed)
        return model.fit(sample_corpus, checkpoint=tmp_path / str(seed)).topic_word_.tolist()

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda n: run_study(n, sample_corpus, tmp_path), range(3))) == expected
        assert list(pool.map(fit_with_checkpoint, range(3))) == [results[1] for results in expected]


def test_joblib_pickles_corpora_and_models(expected, sample_corpus):
    fits = (cptm.CPT(4, max_iter=10, random_state=seed).fit for seed in range(2))
    parallel = joblib.Parallel(2, timeout=TIMEOUT_SECONDS)
    models = parallel(joblib.delayed(fit)(sample_corpus) for fit in fits)
    assert [model.topic_word_.tolist() for model in models] == [row[1] for row in expected[:2]]


POOL_SCRIPT = """
import multiprocessing, sys
import polars
from cptm_rs import CPT, Corpus

def fit_file(path):
    return CPT(4, max_iter=10).fit(Corpus.read(path, perspective="party")).topics().rows()

if __name__ == "__main__":
    start_method, path = sys.argv[1:]
    # `fork` is safe only before the first use of Polars.
    expected = None if start_method == "fork" else fit_file(path)
    with multiprocessing.get_context(start_method).Pool(1) as pool:
        assert pool.apply_async(fit_file, [path]).get(100) == (expected or fit_file(path))
"""


@pytest.mark.parametrize(
    "start_method",
    [
        "spawn",
        pytest.param("forkserver", marks=requires_fork),
        pytest.param("fork", marks=requires_fork),
    ],
)
def test_pool_fits_corpus_when_script_imports_polars(start_method, sample_csv, tmp_path):
    (script := tmp_path / "script.py").write_text(POOL_SCRIPT)
    command = [sys.executable, script, start_method, sample_csv]
    subprocess.run(command, check=True, timeout=TIMEOUT_SECONDS)


def call_in_forked_process(function):
    """Return the result of `function`, or the `CptmError` that it raises, in a forked child."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def send_result():
        try:
            sender.send(function())
        except cptm.CptmError as error:
            sender.send(error)

    process = multiprocessing.get_context("fork").Process(target=send_result)
    process.start()
    sender.close()
    try:
        assert receiver.poll(TIMEOUT_SECONDS), "The forked process hangs."
        return receiver.recv()
    finally:
        process.kill()
        process.join()


@pytest.fixture
def polars_calls(sample_corpus, sample_model, sample_model_file, sample_csv, tmp_path):
    """Public calls that need Polars' threads, by name."""
    frame, mixture = pl.DataFrame(COUNTS), cptm.MultinomialMixture(2, max_iter=1).fit(COUNTS)
    return {
        "fit": lambda: cptm.CPT(2).fit(sample_corpus),
        "fit_frame": lambda: cptm.LDA(2).fit(frame),
        "fit_many": lambda: cptm.fit_many([cptm.LDA(2)], sample_corpus),
        "mixture_fit": lambda: cptm.MultinomialMixture(2).fit(sample_corpus),
        "mixture_topics": mixture.topics,
        "load": lambda: cptm.load(sample_model_file),
        "read": lambda: cptm.Corpus.read(sample_csv),
        "tag": lambda: cptm.tag("The hospitals need nurses."),
        "topics": sample_model.topics,
        "positions": sample_model.positions,
        "transform": lambda: sample_model.transform(["The hospitals need nurses."]),
        "save": lambda: sample_model.save(tmp_path / "model"),
        "validation": lambda: cptm.validation.coherence(sample_model, sample_corpus),
        "write_report": lambda: cptm.write_report(sample_model, tmp_path / "report.html"),
        "export": lambda: cptm.export(sample_model, tmp_path / "tables"),
    }


@requires_fork
def test_call_that_needs_polars_raises_after_fork(polars_calls):
    for name, call in polars_calls.items():
        error = call_in_forked_process(call)
        assert isinstance(error, cptm.CptmError), name
        assert "'forkserver' or 'spawn'" in str(error), name


@requires_fork
@pytest.mark.usefixtures("sample_corpus")  # Reading it starts Polars' threads.
@pytest.mark.parametrize("model_class", [cptm.LDA, cptm.MultinomialMixture])
def test_matrix_fit_after_fork_equals_fit_in_parent(model_class):
    def fit_and_transform():
        model = model_class(3, max_iter=2).fit(np.tile(COUNTS % 3, (2000, 1)))
        return model, model.topic_word_, model.transform(COUNTS)

    model, topic_word, mixtures = call_in_forked_process(fit_and_transform)
    _, expected_topic_word, expected_mixtures = fit_and_transform()
    np.testing.assert_array_equal(model.topic_word_, expected_topic_word)
    np.testing.assert_array_equal(topic_word, expected_topic_word)
    np.testing.assert_array_equal(mixtures, expected_mixtures)
