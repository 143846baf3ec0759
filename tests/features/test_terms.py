"""The term table: selection, counting and storage of words and phrases."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import cptm_rs as cptm
from cptm_rs.errors import FileFormatError
from cptm_rs.features.learning import learn_encoder
from cptm_rs.features.rules import WordRules
from cptm_rs.features.term_counter import TermCounter
from cptm_rs.features.terms import TermTable

RULES = WordRules(("NOUN", "PROPN"), ("ADJ",), True, True, (), 1, 0, 0)
ROWS = [
    ("Ann Baker", "Illegal immigrants need jobs. Mr Cook opposes the death tax in Ohio."),
    ("Bob Cook", "We deport illegal immigrants. I oppose the death tax, the death tax."),
    ("Cy Dunn", "An illegal immigrant pays tax."),
    ("Bob Cook", "Repeal the death tax."),
]


def learn_table(corpus, rules=RULES):
    encoder = learn_encoder(corpus, rules)[0]
    return TermTable.learn(corpus, encoder), encoder


def read_corpus(rows=ROWS, columns=("speaker", "text")):
    frame = pl.DataFrame(rows, ["speaker", "text"], orient="row").select(columns)
    return cptm.Corpus.read(frame, language="en")


def get_counts(table, term, counts=None):
    matrix = table.counts if counts is None else counts
    return matrix.toarray()[:, table.vocabulary.index_of(term)].tolist()


def test_learn_counts_lemmas_and_phrases_by_row():
    table, _ = learn_table(read_corpus())
    assert get_counts(table, "tax") == [1, 2, 1, 1]
    assert get_counts(table, "oppose") == [1, 1, 0, 0]
    assert get_counts(table, "illegal") == get_counts(table, "illegal immigrant") == [1, 1, 1, 0]
    assert not {"cook", "ohio", "the"} & set(table.vocabulary)
    assert "cook" not in table.proper_nouns.vocabulary
    assert get_counts(table.proper_nouns, "ohio") == [1, 0, 0, 0]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [(("speaker", "text"), ["illegal immigrant"]), (("text",), ["death tax", "illegal immigrant"])],
)
def test_learn_requires_three_speakers_or_documents_for_phrase(columns, expected):
    table, _ = learn_table(read_corpus(columns=columns))
    assert table.vocabulary.filter(table.is_phrase).to_list() == expected


def test_learn_omits_stop_words_and_their_phrases():
    table, _ = learn_table(read_corpus(), replace(RULES, stop_words=("immigrant",)))
    assert not table.vocabulary.str.contains("immigrant").any()


def test_learn_finds_romance_phrases_in_their_inflected_spelling():
    words = [
        ("familles", "famille", "NOUN"),
        ("homoparentales", "homoparental", "ADJ"),
        ("et", "et", "CCONJ"),
        ("projet", "projet", "NOUN"),
        ("de", "de", "ADP"),
        ("loi", "loi", "NOUN"),
        ("d'", "de", "ADP"),
        ("État", "état", "NOUN"),
    ]
    rows = [(document, 0, *word) for document in range(3) for word in words]
    frame = pl.DataFrame(rows, ["doc", "sentence", "word", "lemma", "upos"], orient="row")
    corpus = read_corpus(ROWS[:3])
    corpus = replace(
        corpus,
        tokens=type(corpus.tokens).from_frame(frame, 3),
        tagger_config=replace(corpus.tagger_config, language="fr"),
    )
    table, _ = learn_table(corpus)
    phrases = table.vocabulary.filter(table.is_phrase)
    assert sorted(phrases) == ["familles homoparentales", "loi d'état", "projet de loi"]


def test_count_applies_stored_terms_to_new_text():
    corpus = read_corpus()
    table, encoder = learn_table(corpus)
    assert (table.count(TermCounter.from_encoder(corpus, encoder)) != table.counts).nnz == 0
    counts = table.count(
        TermCounter.from_encoder(
            read_corpus([("X", "Illegal immigrants eat cake."), ("Y", "")]), encoder
        )
    )
    assert get_counts(table, "illegal immigrant", counts) == [1, 0]
    assert counts.sum() == 3


@pytest.mark.parametrize("seed", range(5))
def test_saved_model_has_counts_of_its_token_lists(seed, tmp_path):
    counts = np.random.default_rng(seed).poisson(0.3, (400, 30))
    counts[7, 3] = 300
    words = np.array([f"w{index}" for index in range(30)])
    documents = [np.repeat(words, row).tolist() for row in counts]
    corpus = cptm.Corpus.from_tokens(documents, [["good"]] * 400, ["a", "b"] * 200)
    cptm.CPT(2, max_iter=2).fit(corpus).save(tmp_path / "model.cptm")
    table = cptm.load(tmp_path / "model.cptm").fitted_.terms
    assert [get_counts(table, word) for word in words] == counts.T.tolist()


def test_counts_rejects_inconsistent_table():
    table, _ = learn_table(read_corpus())
    for damaged in replace(table, packed_gaps=table.packed_gaps[:-3]), replace(table, row_count=2):
        with pytest.raises(FileFormatError, match="term table is damaged"):
            damaged.counts  # noqa: B018
