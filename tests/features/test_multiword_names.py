"""Names of several words as one term, in fitting, in new text and in queries."""

import polars as pl
import pytest

import cptm_rs as cptm
from cptm_rs.analysis.query import resolve_query_words
from cptm_rs.features.learning import learn_encoder
from cptm_rs.models.settings import build_settings
from tests.support.paths import STORED_DIRECTORY

TEXTS = [
    "We sent a long letter about visas to the Home Office before the protests in Hong Kong.",
    "Hong Kong needs free courts, and the Bank of England needs stable prices.",
    "They warned the Bank of England about high inflation in Hong Kong.",
] * 6


def read_texts(texts, language="en", **columns):
    return cptm.Corpus.read(pl.DataFrame({"text": texts, **columns}), language=language)


def count_topic_words(corpus, **settings):
    model = cptm.LDA(2, drop_widespread=0, drop_frequent=0, min_count=1, **settings)
    encoder, counts, _ = learn_encoder(
        corpus, build_settings(model).build_word_rules(corpus.tagger_config)
    )
    return dict(zip(encoder.topic_vocabulary, counts.sum(axis=0).tolist(), strict=True))


def list_names(corpus, **settings):
    return {word for word in count_topic_words(corpus, **settings) if " " in word}


@pytest.fixture(scope="module")
def corpus():
    return read_texts(TEXTS)


@pytest.fixture(scope="module")
def model(corpus, tmp_path_factory):
    path = tmp_path_factory.mktemp("names") / "model"
    cptm.LDA(2, max_iter=2, drop_widespread=0).fit(corpus).save(path)
    return cptm.load(path)


def test_recurring_name_is_one_term_also_at_sentence_start(corpus):
    counts = count_topic_words(corpus)
    assert (counts["Hong Kong"], counts["Home Office"], counts["Bank of England"]) == (18, 6, 12)
    assert not {"Hong", "Kong", "Office", "England"} & counts.keys()


@pytest.mark.parametrize("settings", [{"join_names": False}, {"preset": "paper"}])
def test_names_are_split_on_request(corpus, settings):
    assert list_names(corpus, topic_tags="NOUN PROPN", **settings) == set()


@pytest.mark.parametrize(
    "texts",
    [
        ["We met the owners of Acme Widgets today."] * 2,
        ["We met Acme Widgets, and later we left Acme Widgets, which sued Acme Widgets."] * 2,
        ["A Plan for Rural Water Supplies\n\nFarmers need rain this year."] * 9,
        ["They wrote about Water Supplies today."] * 6 + ["We need more water supplies."] * 9,
    ],
    ids=["rare", "two rows", "heading", "mostly lower case"],
)
def test_capitalized_words_are_not_joined_without_evidence(texts):
    assert list_names(read_texts(texts)) == set()


@pytest.mark.parametrize(
    ("language", "texts", "expected"),
    [
        (
            "de",
            [
                "Wir wollen, dass die Europäische Union den Bauern Geld gibt.",
                "Wir geben in der Europäischen Union den Kindern Bücher.",
            ],
            {"Europäische Union": 12},
        ),
        ("fr", ["Nous pensons que l'Union européenne doit agir."], {"Union européenne": 6}),
        ("nl", ["Wij wachten op het advies van de Raad van State."], {"Raad van State": 6}),
    ],
)
def test_names_follow_each_languages_capitalization(language, texts, expected):
    counts = count_topic_words(read_texts(texts * 6, language))
    assert {word: count for word, count in counts.items() if " " in word} == expected


def test_speakers_name_is_dropped_instead_of_joined():
    texts = ["I agree with Maria Novak about the harbour in Hong Kong."] * 6
    counts = count_topic_words(read_texts(texts, speaker=["Maria Novak", "Ian Holt"] * 3))
    assert counts == {"harbour": 6, "Hong Kong": 6}


def test_stop_word_that_is_a_name_drops_only_that_name():
    corpus = read_texts([*TEXTS, "The office is closed."])
    counts = count_topic_words(corpus, stop_words=["Home Office", "kong"])
    assert (counts["office"], counts["Hong"]) == (1, 18)
    assert not {"Home Office", "Home", "Hong Kong", "Kong"} & counts.keys()


def test_loaded_model_joins_names_in_new_text(model):
    encoded = model.fitted_.encoder.encode(model.read(pl.DataFrame({"text": ["HONG KONG wins."]})))
    assert [model.vocabulary_[index] for index in encoded[0].counts.indices] == ["Hong Kong"]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("hong kong", ["Hong Kong"]),
        ("visas Hong Kong bank of England", ["visa", "Hong Kong", "Bank of England"]),
        ("Kong", ["Hong Kong"]),
    ],
)
def test_query_resolves_to_names(model, query, expected):
    indices = resolve_query_words(model.fitted_, query)
    assert [model.vocabulary_[index] for index in indices] == expected


def test_model_of_earlier_release_joins_no_names():
    encoder = cptm.load(STORED_DIRECTORY / "0.2.0" / "unmerged-model").fitted_.encoder
    assert encoder.multiword_names.table.is_empty()
    assert not encoder.rules.join_names
