"""Ranked opinion words."""

import pytest

import cptm_rs as cptm


def test_opinions_for_query_list_distinctive_words(sample_model):
    market = sample_model.opinions(query="turbines", n=2).filter(perspective="Market")
    assert set(market["words"][0]) == {"nuclear", "profitable"}


@pytest.mark.parametrize("shrink", [True, False])
def test_opinions_and_topics_probabilities_match_dense_tables(sample_corpus, shrink):
    model = cptm.CPT(4, max_iter=20, shrink=shrink).fit(sample_corpus)
    for topic, word, probability in model.topics(long=True)["topic", "word", "probability"].rows():
        assert probability == pytest.approx(model.topic_word_[topic, model.vocabulary_.index(word)])
    for row in model.opinions(long=True).iter_rows(named=True):
        index = row["topic"], model.opinion_vocabulary_.index(row["word"])
        assert row["probability"] == pytest.approx(model.opinion_word(row["perspective"])[index])


def test_opinions_for_query_name_their_topics(sample_model, topic_of):
    topic = topic_of(sample_model, "turbine")
    table = sample_model.opinions(query="turbines")
    assert table["topics"].to_list() == [[topic]] * 4
    assert table["words"].equals(sample_model.opinions(topic)["words"])
