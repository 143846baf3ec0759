from dataclasses import replace

import polars as pl
import pytest

import cptm_rs as cptm
from cptm_rs.features.keyword_lists import load_keyword_lists, parse_keywords
from cptm_rs.features.learning import learn_encoder
from cptm_rs.languages import list_language_codes
from cptm_rs.models.settings import OpinionSettings

TEXTS = [
    "The minimum wage is a fair wage. Minimum wages help the workers. The minimum. Wages fell.",
    "They deported the family. Medical staff gave the medical advice in a small hospital.",
    "They saw him. She saw it. We saw them. I saw her. You saw us. He saw me. A saw is a tool.",
    "Immigration and immigrants need housing. The council can house them in a new house.",
]


def count_words(keywords, texts=TEXTS, **settings):
    """Return the encoder, and the counts of the topic words in `texts`."""
    corpus = cptm.Corpus.read(pl.DataFrame({"text": TEXTS}), language="en")
    rules = OpinionSettings(**settings).build_word_rules(corpus.tagger_config)
    encoder, *_ = learn_encoder(corpus, rules, parse_keywords({"Topic": keywords}))
    counts = encoder.encode(cptm.Corpus.read(pl.DataFrame({"text": texts}), language="en"))[
        0
    ].counts
    return encoder, dict(zip(encoder.topic_vocabulary, counts.sum(axis=0), strict=True))


@pytest.mark.parametrize(
    ("keyword", "expected"),
    [
        ("Workers", {"worker": 1}),
        ("hospitals", {"hospital": 1}),
        ("housing", {"housing": 1}),
        ("house", {"house": 1}),
        ("saw", {"saw": 1}),
        ("medical", {"medical": 2}),
        ("deporting", {"deport": 1}),
        ("minimum wage", {"minimum wage": 2}),
        ("immigr*", {"immigration": 1, "immigrant": 1}),
    ],
)
def test_keyword_is_counted_as_its_lemmas_despite_filters(keyword, expected):
    encoder, counts = count_words([keyword], stop_words=["worker", "medical"], drop_frequent=1)
    words = encoder.keywords.locate_terms(encoder.topic_vocabulary)["word"]
    assert {word: counts[word] for word in encoder.topic_vocabulary.gather(words)} == expected


def test_phrase_and_adjective_are_counted_once_in_new_text():
    texts = ["A fair minimum wage, a medical wage, and a minimum wage rise."]
    encoder, counts = count_words(["minimum wage", "medical", "wage rise"], texts)
    assert (counts["minimum wage"], counts["wage"], counts["medical"]) == (2, 1, 1)
    assert {"medical", "fair"} & set(encoder.opinion_vocabulary) == {"fair"}


def test_keyword_within_a_name_is_not_counted():
    corpus = cptm.Corpus.read(
        pl.DataFrame({"text": ["The Home Office sold a home."] * 6}), language="en"
    )
    rules = OpinionSettings().build_word_rules(corpus.tagger_config)
    encoder, counts, _ = learn_encoder(
        corpus, replace(rules, opinion_tags=()), {"Housing": ["home"]}
    )
    assert dict(zip(encoder.topic_vocabulary, counts.sum(axis=0), strict=True)) == {
        "home": 6,
        "Home Office": 6,
    }


@pytest.mark.parametrize(
    "content",
    [
        "topic,word\nHealth,nurse\nTax,VAT\nHealth,care home\n",
        "My keywords\n\nWord;Topic\nnurse;Health\nVAT;Tax\n care  home ; health\nvat;Tax\n",
        'label,keywords\nHealth,"nurse, care home"\nTax,VAT\n',
        "topic\tword\nHealth\tnurse\n\tcare home\nTax\tVAT\n",
    ],
)
def test_parse_keywords_reads_layouts_of_a_table(content, tmp_path):
    (path := tmp_path / "keywords.csv").write_text(content)
    assert parse_keywords(path) == {"Health": ["nurse", "care home"], "Tax": ["VAT"]}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("missing.csv", "no file missing.csv"),
        (["nurse"], "must be a mapping"),
        ({}, "has 0 words"),
        ({"Health": "nurse", "Tax": []}, "'Tax' has no keyword"),
        ({"Health": "n*rse"}, "'n.rse' is invalid"),
        (pl.DataFrame({"topic": [None, "Tax"], "word": ["nurse", "VAT"]}), "'nurse' has no topic"),
        (pl.DataFrame({"topic": ["Tax"], "text": ["VAT"]}), "no column 'word'"),
    ],
)
def test_parse_keywords_rejects_invalid_source(source, message):
    with pytest.raises(cptm.CptmError, match=message):
        parse_keywords(source)


@pytest.mark.parametrize("language", list_language_codes())
def test_built_in_set_has_the_same_topics_and_no_shared_keyword(language):
    lists = load_keyword_lists("cap", [language])
    keywords = [keyword for group in lists.values() for keyword in group]
    assert list(lists) == list(load_keyword_lists("cap", ["en"]))
    assert len(lists) == 20
    assert len(keywords) == len(set(keywords)) >= 300
