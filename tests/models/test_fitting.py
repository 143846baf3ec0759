import pickle
import signal
import threading

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array

import cptm_rs as cptm
from cptm_rs import _native
from tests.support.synthetic import make_synthetic_corpus

# Small enough for a quick fit, and large enough for a grid of partitions.
GRID_CORPUS = {"n_parties": 4, "smallest": 200, "largest": 600}


def get_tables(model):
    return [model.topic_word_, model.doc_topic_, *map(model.opinion_word, model.perspectives_)]


def is_same_model(first, second):
    return all(map(np.array_equal, get_tables(first), get_tables(second), strict=True))


def test_fit_recovers_planted_topics_and_opinions(sample_model, topic_of):
    health = topic_of(sample_model, "hospital")
    planted = "ambulance clinic doctor hospital medicine nurse patient surgery treatment ward"
    assert " ".join(sorted(sample_model.topics()["words"][health])) == planted
    opinions = sample_model.opinions(health, n=2)
    expected = {
        "Greens": {"preventive", "healthy"},
        "Heritage": {"personal", "compassionate"},
        "Market": {"private", "efficient"},
        "Workers": {"public", "universal"},
    }
    # A party has only six speakers, so a planted word can lack the evidence to be listed.
    listed = dict(opinions.select("perspective", "words").rows())
    assert all(set(listed[party]) <= words for party, words in expected.items())
    assert sum(map(len, listed.values())) >= 7
    for table in get_tables(sample_model):
        assert np.allclose(table.sum(axis=1), 1)
    assert sample_model.topics()["share"].sum() == pytest.approx(1)


def test_opinions_by_distinctiveness_omits_shared_words():
    nouns = [["tax", "all", "all"]] * 40 + [["war", "all", "all"]] * 40
    adjectives = [["good", "good", "good", word] for word in ["low", "high"] * 40]
    model = cptm.CPT(1, max_iter=5).fit(cptm.Corpus.from_tokens(nouns, adjectives, "AB" * 40))
    assert model.opinions(0)["words"].to_list() == [["low"], ["high"]]
    assert model.opinions(0, n=1, by="probability")["words"].to_list() == [["good"], ["good"]]


def test_topics_ranks_by_distinctiveness_and_gives_long_form(topic_of):
    documents = [[word] * 8 + ["all"] * 10 for word in ["tax", "war"] * 30]
    model = cptm.LDA(2, doc_topic_prior=0.01, topic_word_prior=1).fit(
        cptm.Corpus.from_tokens(documents)
    )
    tax = topic_of(model, "tax")
    assert model.topics(1)["words"][tax].to_list() == ["all"]
    assert model.topics(1, by="distinctiveness")["words"][tax].to_list() == ["tax"]
    for topic, word, probability in (
        model.topics(long=True).select("topic", "word", "probability").rows()
    ):
        assert probability == model.topic_word_[topic, model.vocabulary_.index(word)]


def test_fit_is_identical_across_thread_counts_and_instruction_sets(monkeypatch):
    corpus = make_synthetic_corpus(0, **GRID_CORPUS).corpus
    expected = cptm.CPT(20, max_iter=20, n_jobs=1).fit(corpus)
    for threads, name in enumerate(_native.get_instruction_sets(), 2):
        monkeypatch.setenv("CPTM_SIMD", name)
        assert is_same_model(cptm.CPT(20, max_iter=20, n_jobs=threads).fit(corpus), expected)
    assert not is_same_model(cptm.CPT(20, max_iter=20, random_state=1).fit(corpus), expected)
    monkeypatch.setenv("CPTM_SIMD", "abacus")
    with pytest.raises(cptm.SettingError, match="abacus"):
        cptm.LDA(2).fit(corpus)


def test_cpt_fit_gives_the_topics_of_lda(sample_corpus, sample_model):
    assert np.array_equal(cptm.LDA(5).fit(sample_corpus).topic_word_, sample_model.topic_word_)


def test_fit_with_one_topic_matches_worked_example():
    corpus = cptm.Corpus.from_tokens(
        [["a", "a", "b"], ["a"], []], [["x", "x"], ["y"], ["y"] * 9], "PQP"
    )
    model = cptm.CPT(1, topic_word_prior=0.5, opinion_word_prior=1, shrink=False).fit(corpus)
    assert model.topic_word_[0] == pytest.approx([3.5 / 5, 1.5 / 5])
    # The last document has no topic word, so its opinion words cannot be assigned to a topic.
    assert model.opinion_vocabulary_ == ["y", "x"]
    assert model.opinion_word("P")[0] == pytest.approx([1 / 4, 3 / 4])
    assert model.opinion_word(" q")[0] == pytest.approx([2 / 3, 1 / 3])


def test_fit_keeps_all_matrix_columns_in_order():
    matrix = csr_array(np.array([[0, 70_000, 0, 1], [0, 0, 0, 0], [3, 0, 0, 0]]))
    model = cptm.LDA(1, max_iter=2, topic_word_prior=1).fit(matrix)
    assert model.topic_word_[0] == pytest.approx(np.array([4, 70_001, 1, 2]) / 70_008)
    assert model.documents_["empty"].to_list() == [False, True, False]
    assert model.trace_["sweep"].to_list() == [2]


def test_fit_learns_doc_topic_prior_unless_given(sample_corpus, sample_model):
    # Each speech of the sample is about one topic.
    assert sample_model.doc_topic_prior_.max() < 0.05
    assert (
        cptm.LDA(5, doc_topic_prior=0.7).fit(sample_corpus).doc_topic_prior_.tolist() == [0.7] * 5
    )


def test_fit_shrinks_more_when_parties_do_not_differ():
    def learn_strength(polarization):
        corpus = make_synthetic_corpus(0, polarization=polarization, largest=200).corpus
        return cptm.CPT(8, max_iter=100).fit(corpus).fitted_.opinions.shrinkage.opinion

    assert learn_strength(0) >= 4 * learn_strength(1.5)


def test_fit_with_500_perspectives_and_1000_topics_stays_sparse():
    generator = np.random.default_rng(0)
    words = [generator.integers(2000, size=(1000, 10)).astype(str).tolist() for _ in range(2)]
    model = cptm.CPT(1000, max_iter=2, shrink=False).fit(
        cptm.Corpus.from_tokens(*words, np.arange(1000) % 500)
    )
    assert len(model.perspectives_) == 500
    assert model.fitted_.opinions.table["count"].sum() == 10_000
    assert np.allclose(model.opinion_word("499").sum(axis=1), np.ones(1000))


def test_pickle_round_trip_preserves_model(sample_model):
    assert is_same_model(pickle.loads(pickle.dumps(sample_model)), sample_model)


def test_fit_releases_gil_and_stops_on_sigint(sample_corpus):
    # The timer's thread can only fire while the fit, which would take hours, releases the GIL.
    threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
    model = cptm.CPT(500, max_iter=10_000_000)
    with pytest.raises(KeyboardInterrupt):
        model.fit(sample_corpus)
    assert not hasattr(model, "topic_word_")


def test_fit_and_queries_reject_unsupported_arguments(sample_model):
    with pytest.raises(cptm.SettingError, match="from 0 to 4, not 5"):
        sample_model.opinions(5)
    with pytest.raises(cptm.SettingError, match="there are 'Greens', 'Heritage'"):
        sample_model.opinion_word("Blues")
    with pytest.raises(cptm.InputError, match="needs a corpus with perspectives"):
        cptm.CPT(2).fit(cptm.Corpus.from_tokens([["a"]]))
    untagged = pl.DataFrame({"text": ["mots simples"], "party": ["A"]})
    with pytest.raises(cptm.SettingError, match="need parts of speech"):
        cptm.CPT(2).fit(cptm.Corpus.read(untagged, perspective="party", tagger="none"))


@pytest.mark.parametrize(("document_count", "is_expected"), [(9, True), (10, False)])
def test_fit_warns_of_few_long_documents(document_count, is_expected, caplog):
    cptm.LDA(2, max_iter=1).fit(np.full((document_count, 10), 100))
    assert ("describe documents rather than subjects" in caplog.text) == is_expected
