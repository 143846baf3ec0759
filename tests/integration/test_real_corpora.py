"""Expected topics, opinions and positions in real corpora."""

import polars as pl
import pytest

import cptm_rs as cptm


def has_topic_with(model, *words):
    return any(set(words) <= set(top_words) for top_words in model.topics(15)["words"])


@pytest.fixture(scope="module")
def dutch_model(data):
    path = data / "nl_tweede_kamer" / "speeches.parquet"
    corpus = cptm.Corpus.read(path, perspective="party", merge_by="debate_id", where="party!=other")
    return cptm.CPT(100).fit(corpus)


def test_dutch_model_has_expected_topics_and_opinions(dutch_model):
    assert has_topic_with(dutch_model, "school", "onderwijs", "leerling")
    assert has_topic_with(dutch_model, "Groningen", "gaswinning", "aardbeving")
    assert not {"voorzitter", "VVD", "Omtzigt"} & set(dutch_model.vocabulary_)
    topics = dutch_model.topics(15).filter(pl.col("words").list.contains("boer"))["topic"]
    opinions = dutch_model.opinions(n=15, long=True).filter(pl.col("topic").is_in(topics.implode()))
    assert {"intensief", "plantaardig"} & set(opinions.filter(perspective="PvdD")["word"])


def test_scaling_positions_are_less_size_dependent_than_pca(dutch_model):
    def compute_size_correlation(method):
        table = dutch_model.positions(method=method, n_resamples=0)
        return abs(table.select(pl.corr("dim1", "opinion_words", method="spearman")).item())

    assert compute_size_correlation("scaling") < 0.5 < compute_size_correlation("pca")


def test_state_of_the_union_model_has_expected_topics(data):
    model = cptm.CPT().fit(
        cptm.Corpus.read(data / "sotu" / "paragraphs.parquet", perspective="party")
    )
    assert has_topic_with(model, "school", "education", "teacher")
    assert has_topic_with(model, "health", "care", "insurance")
