"""Resolution of queries to words and topic mixtures."""

import polars as pl
import pytest

import cptm_rs as cptm
from cptm_rs.analysis.query import resolve_query_words


def test_query_mixture_matches_fangs_formula(sample_model):
    indices = [sample_model.vocabulary_.index(word) for word in ("hospital", "school")]
    weights = (
        sample_model.topic_word_[:, indices].prod(axis=1)
        * sample_model.topics()["share"].to_numpy()
    )
    table = sample_model.opinions(query="Hospitals, schools", by="probability", n=100, long=True)
    for party in sample_model.perspectives_:
        expected = weights @ sample_model.opinion_word(party) / weights.sum()
        actual = dict(table.filter(perspective=party).select("word", "probability").rows())
        assert [actual[word] for word in sample_model.opinion_vocabulary_] == pytest.approx(
            expected, rel=1e-4
        )


def test_query_with_unknown_word_suggests_near_matches(sample_model, caplog):
    with pytest.raises(cptm.InputError, match="near matches: hospital"):
        sample_model.opinions(query="hospitle")
    assert sample_model.opinions(query=["zebra", "bus"]).equals(sample_model.opinions(query="bus"))
    assert "'zebra' is not among" in caplog.text
    with pytest.raises(cptm.SettingError, match="not both"):
        sample_model.opinions(1, query="bus")


def test_resolve_query_words_prefers_frequent_lemma_to_rare_name():
    texts = ["The farmers sell the harvest."] * 5 + ["He joined the National Farmers Union."]
    model = cptm.LDA(1).fit(cptm.Corpus.read(pl.DataFrame({"text": texts}), language="en"))
    actual = resolve_query_words(model.fitted_, ["farmers", "Farmers"])
    assert [model.vocabulary_[index] for index in actual] == ["farmer", "Farmers"]
