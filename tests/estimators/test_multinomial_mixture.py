"""The multinomial mixture against planted clusters and scikit-learn's naive Bayes."""

import pickle

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.naive_bayes import MultinomialNB

import cptm_rs as cptm


@pytest.fixture(scope="module")
def planted_clusters():
    """Six topics of unequal sizes, which share one vocabulary."""
    generator = np.random.default_rng(0)
    topics = generator.dirichlet(np.full(300, 0.2), 6)
    labels = generator.choice(6, 600, p=[0.3, 0.2, 0.2, 0.1, 0.1, 0.1])
    return generator.multinomial(80, topics[labels]), labels


@pytest.mark.parametrize("seed", range(3))
def test_fit_recovers_planted_clusters(planted_clusters, seed):
    counts, labels = planted_clusters
    model = cptm.MultinomialMixture(6, random_state=seed).fit(counts)
    assert adjusted_rand_score(labels, model.doc_topic_.argmax(axis=1)) == 1
    assert np.sort(model.weights_) == pytest.approx(np.sort(np.bincount(labels) + 1) / 606)


def test_fit_matches_naive_bayes_on_its_assignments(planted_clusters):
    counts, _ = planted_clusters
    model = cptm.MultinomialMixture(6, n_samples=1).fit(counts)
    peer = MultinomialNB(alpha=0.02, class_prior=model.weights_)
    peer.fit(counts, model.doc_topic_.argmax(axis=1))
    short_documents = np.random.default_rng(1).poisson(0.01, (20, 300))
    assert model.topic_word_ == pytest.approx(np.exp(peer.feature_log_prob_))
    assert model.transform(short_documents) == pytest.approx(peer.predict_proba(short_documents))


def test_fit_gives_empty_document_the_topic_weights():
    corpus = cptm.Corpus.from_tokens([["tax", "tax", "debt"], [], ["army", "war", "war"]] * 10)
    model = pickle.loads(pickle.dumps(cptm.MultinomialMixture(2).fit(corpus)))
    words = model.topics()["words"].to_list()
    assert sorted(words) == [["tax", "debt"], ["war", "army"]]
    assert model.doc_topic_[1] == pytest.approx([0.5, 0.5])
    assert words[model.transform(["army war"]).argmax()] == ["war", "army"]


def test_mixture_rejects_invalid_input(planted_clusters):
    with pytest.raises(cptm.NotFittedError):
        cptm.MultinomialMixture().topics()
    with pytest.raises(cptm.InputError, match="no document has a word"):
        cptm.MultinomialMixture(2).fit(np.zeros((3, 3)))
    with pytest.raises(cptm.SettingError, match="priors"):
        cptm.MultinomialMixture(2, topic_word_prior=1e-30).fit(planted_clusters[0])
    with pytest.raises(cptm.InputError, match="300 words"):
        cptm.MultinomialMixture(2, max_iter=1).fit(planted_clusters[0]).transform(np.eye(3))
