"""Typical documents and concordances."""

import polars as pl
import pytest

import cptm_rs as cptm


def test_typical_returns_documents_of_the_topic_with_excerpts(
    sample_model, sample_corpus, sample_csv, topic_of
):
    table = sample_model.typical(topic_of(sample_model, "bus"), "greens", n=3, corpus=sample_corpus)
    assert table["perspective"].to_list() == ["Greens"] * 3
    assert all(int(debate[1:]) % 5 == 4 for debate in table["debate_id"])
    texts = dict(pl.read_csv(sample_csv).select("id", "text").rows())
    assert all(
        texts[id].startswith(excerpt) for id, excerpt in table.select("id", "excerpt").rows()
    )


def test_concordance_returns_exactly_the_sentences_with_the_word(
    sample_model, sample_csv, topic_of
):
    speeches = pl.read_csv(sample_csv)
    transport = speeches.filter(pl.col("debate_id").str.slice(1).cast(int) % 5 == 4, party="Market")
    expected = [
        (id, f"{sentence.strip()}.")
        for id, text in transport.select("id", "text").rows()
        for sentence in text.split(".")
        if " serious" in sentence
    ]
    options = {"topic": topic_of(sample_model, "bus"), "perspective": "Market", "n": 1000}
    table = sample_model.concordance(speeches.reverse(), "Serious", **options)
    assert expected
    assert sorted(table.select("id", "sentence").rows()) == sorted(expected)
    with pytest.raises(cptm.InputError, match="not the corpus that the model was fitted to"):
        sample_model.concordance(speeches.with_columns(text=pl.col("text") + " So."), "serious")
    with pytest.raises(cptm.InputError, match="near matches: serious"):
        sample_model.concordance(speeches, "serius")


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("death tax", ["The “death  taxes” aren\u2019t fair( really )."]),
        ("oppose", ["We opposed it,\nalways ."]),
        ("aren't fair", ["The “death  taxes” aren\u2019t fair( really )."]),
        ("not good", ["It is not very good."]),
    ],
)
def test_concordance_quotes_any_word_or_phrase_verbatim(word, expected, tmp_path):
    texts = [
        "The “death  taxes” aren\u2019t fair( really ). We opposed it,\nalways .",
        "I fear death. Tax is high. It is not very good.",
    ]
    frame = pl.DataFrame({"text": texts, "party": ["A", "B"]})
    corpus = cptm.Corpus.read(frame, perspective="party", language="en", clean=False)
    corpus.save(tmp_path / "corpus")
    model = cptm.CPT(2, max_iter=5).fit(corpus)
    for source in frame, corpus, tmp_path / "corpus":
        assert model.concordance(source, word)["sentence"].to_list() == expected
        assert model.concordance(source, "fear", perspective="A").is_empty()
