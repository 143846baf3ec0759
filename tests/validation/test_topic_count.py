from cptm_rs import validation
from tests.validation.inputs import TOPIC_COUNT, make_corpus


def test_select_k_recommends_planted_count_and_none_on_noise(training_texts, noise_corpus):
    result = validation.select_k(make_corpus(training_texts), [2, 3, TOPIC_COUNT, 10, 20])
    assert result.table.filter("recommended")["k"].to_list() == [TOPIC_COUNT]
    placebo = validation.select_k(noise_corpus, [2, TOPIC_COUNT])
    assert not placebo.table["recommended"].any()
    assert "none is recommended" in placebo.sentence


def test_select_k_uses_stability_when_requested(training_texts):
    table = validation.select_k(make_corpus(training_texts), [TOPIC_COUNT, 20], stability=2).table
    assert table["stability"][0] > max(0.9, table["stability"][1], table["stability_floor"][0])
    assert table["recommended"][0]
