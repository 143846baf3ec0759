import os
import signal
from pathlib import Path

import pytest

import cptm_rs as cptm
from tests.support.paths import SAMPLE_CSV
from tests.support.ray_cluster import Cluster


@pytest.fixture(scope="session")
def data():
    """The directory of real corpora. CPTM_DATA names it or its parent."""
    if not os.environ.get("CPTM_DATA"):
        pytest.skip("CPTM_DATA is not set")
    directory = Path(os.environ["CPTM_DATA"])
    return directory / "data" if (directory / "data").is_dir() else directory


@pytest.fixture(scope="session")
def sample_csv():
    return SAMPLE_CSV


@pytest.fixture(scope="session")
def sample_corpus(sample_csv):
    return cptm.Corpus.read(sample_csv, perspective="party")


@pytest.fixture(scope="session")
def sample_model(sample_corpus):
    return cptm.CPT(5).fit(sample_corpus)


@pytest.fixture(scope="session")
def sample_model_file(sample_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "sample.cptm"
    sample_model.save(path)
    return path


@pytest.fixture(scope="session")
def topic_of():
    """A function that returns the topic in which a model gives a word the highest probability."""
    return lambda model, word: int(model.topic_word_[:, model.vocabulary_.index(word)].argmax())


@pytest.fixture(scope="session")
def ray_cluster(tmp_path_factory):
    """A head and two workers of one core each. A test that kills a worker adds another."""
    cluster = Cluster(tmp_path_factory.mktemp("home"))
    try:
        cluster.add_worker()
        cluster.add_worker()
        yield cluster
    finally:
        cluster.stop()


@pytest.fixture(scope="session")
def ray_address(ray_cluster):
    return ray_cluster.address


@pytest.fixture(scope="session", autouse=True)
def restore_sigint_handler():
    """Install Python's SIGINT handler, because a shell's background jobs ignore SIGINT."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
