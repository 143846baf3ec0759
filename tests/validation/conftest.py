"""Corpora and models shared by the tests of the checks."""

import polars as pl
import pytest

import cptm_rs as cptm
from tests.support.synthetic import make_synthetic_corpus
from tests.validation.inputs import (
    TOPIC_COUNT,
    make_corpus,
    make_topic_texts,
    replace_columns,
    select_rows,
)


@pytest.fixture(scope="session")
def speeches():
    return make_synthetic_corpus(
        0, n_parties=4, n_topics=4, smallest=60, largest=90, polarization=1.2
    ).corpus


@pytest.fixture(scope="session")
def training_speeches(speeches):
    return select_rows(speeches, range(0, len(speeches), 2))


@pytest.fixture(scope="session")
def unseen_speeches(speeches):
    return select_rows(speeches, range(1, len(speeches), 2))


@pytest.fixture(scope="session")
def speech_model(training_speeches):
    return cptm.CPT(4, max_iter=30).fit(training_speeches)


@pytest.fixture(scope="session")
def synthetic_parliament():
    return make_synthetic_corpus(
        0, n_parties=8, n_topics=4, smallest=100, largest=250, polarization=1.2
    )


@pytest.fixture(scope="session")
def party_splits(synthetic_parliament):
    """The training speeches and the test speeches."""
    corpus = replace_columns(synthetic_parliament.corpus, "party", part=pl.int_range(pl.len()) % 5)
    return [cptm.Corpus.read(corpus, where=where) for where in ("part!=0", "part=0")]


@pytest.fixture(scope="session")
def party_model(party_splits):
    return cptm.CPT(4, max_iter=60).fit(party_splits[0])


@pytest.fixture(scope="session")
def shuffled_party_model(party_splits):
    corpus = replace_columns(party_splits[0], "party", party=pl.col("party").shuffle(0))
    return cptm.CPT(4, max_iter=60).fit(corpus)


@pytest.fixture(scope="session")
def term_model(party_splits):
    """Each party speaks in 2010-2013 and in 2014-2017."""
    year = 2010 + pl.int_range(pl.len()) % 8
    term = pl.when(year < 2014).then(pl.lit("early")).otherwise(pl.lit("late"))
    corpus = replace_columns(
        party_splits[0], "term", "party", date=pl.format("{}-06-01", year), term=term
    )
    return cptm.CPT(4, max_iter=60).fit(corpus)


@pytest.fixture(scope="session")
def experts(synthetic_parliament):
    return pl.DataFrame(
        {
            "party": list(synthetic_parliament.positions),
            "left": synthetic_parliament.positions.values(),
        }
    )


@pytest.fixture(scope="session")
def training_texts():
    return make_topic_texts(0)[0]


@pytest.fixture(scope="session")
def topic_model(training_texts):
    return cptm.LDA(TOPIC_COUNT).fit(make_corpus(training_texts))


@pytest.fixture(scope="session")
def noise_corpus():
    return make_corpus(make_topic_texts(1, noise=1)[0])


@pytest.fixture(scope="session")
def noise_model(noise_corpus):
    """A model of the same vocabulary, fitted to texts without topics."""
    return cptm.LDA(TOPIC_COUNT).fit(noise_corpus)
