import numpy as np
import pytest
from scipy.sparse import csr_array

import cptm_rs as cptm
from cptm_rs import validation
from cptm_rs.models.completion import score_by_frequency, score_document_completion, split_tokens
from tests.support.synthetic import make_synthetic_corpus
from tests.validation.inputs import make_corpus, make_topic_texts


def test_document_completion_reaches_planted_entropy_and_gains_nothing_on_noise():
    rng = np.random.default_rng(0)
    topics = np.kron(np.eye(4), np.full(10, 0.1))
    planted = csr_array(rng.multinomial(100, topics[rng.integers(4, size=400)]))
    model = cptm.LDA(4, doc_topic_prior=0.05, max_iter=100).fit(planted[:300])
    assert score_document_completion(model.fitted_, planted[300:], 1).perplexity == pytest.approx(
        10, rel=0.03
    )
    baseline = score_by_frequency(planted[:300].sum(axis=0), planted[300:], 0.02)
    assert baseline.perplexity == pytest.approx(40, rel=0.03)

    noise = csr_array(rng.multinomial(20, np.full(40, 1 / 40), size=400))
    model = cptm.LDA(30, doc_topic_prior=0.1, max_iter=50).fit(noise[:300])
    assert score_document_completion(model.fitted_, noise[300:], 1).perplexity > 40

    first, second = split_tokens(noise, 0)
    assert not (first + second != noise).nnz
    assert min(first.data.min(), second.data.min()) > 0


def test_fit_scores_given_model_on_new_text(topic_model, noise_model):
    new = make_corpus(make_topic_texts(2)[0])
    result, placebo = (validation.fit(estimator, new) for estimator in (topic_model, noise_model))
    assert result.table["high"][0] < 0.6 * result.table["baseline"][0]
    assert result.table["tokens"][0] == len(new.tokens.entries)
    assert result["chains"].height == 1
    assert placebo.table["perplexity"][0] > 0.9 * placebo.table["baseline"][0]
    assert "words better than" in result.sentence
    assert "words better than" not in placebo.sentence


def test_fit_chains_agree_on_planted_topics_but_not_on_noise(
    topic_model, training_texts, noise_model, noise_corpus
):
    result = validation.fit(topic_model, make_corpus(training_texts))
    assert result.sentence.startswith("Refitted")
    assert result.table["documents"][0] == 30
    assert result["chains"]["seed"].n_unique() == 3
    assert result["topics"]["agreement"].min() > 0.9 > 0.3 > result["topics"]["baseline"].max()
    assert validation.fit(noise_model, noise_corpus)["topics"]["agreement"].mean() < 0.7


def test_fit_reports_that_short_chain_has_not_converged():
    corpus = make_corpus(make_topic_texts(3, n_topics=20, noise=0.5)[0])
    # The chain of this preset starts from a random state.
    unfiltered = {"min_count": 1, "drop_frequent": 0, "drop_widespread": 0}
    short_fit = cptm.LDA(20, max_iter=20, doc_topic_prior=0.1, preset="paper", **unfiltered)
    short_fit.fit(corpus)
    assert "had not settled" in validation.fit(short_fit, corpus, n_chains=1).sentence


def test_fit_opinion_perplexity_improves_only_if_parties_differ():
    gains = []
    for polarization in (1.0, 0.0):
        corpus = make_synthetic_corpus(
            0, n_parties=4, smallest=80, largest=200, polarization=polarization
        )
        model = cptm.CPT(8, max_iter=60).fit(corpus.corpus)
        table = validation.fit(model, corpus.corpus, n_chains=1).table
        assert table["words"].to_list() == ["topic", "opinion", "opinion, pooled"]
        gains.append(table["perplexity"][2] / table["perplexity"][1])
    assert gains[0] > 1.05
    assert gains[1] == pytest.approx(1, abs=0.01)
