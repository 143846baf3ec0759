"""The index of many words and phrases."""

import polars as pl

import cptm_rs as cptm
from cptm_rs.analysis.word_search import WordIndex, WordSearch


def test_word_index_finds_inflections_and_phrases_within_a_sentence():
    texts = ["We need safe routes. A route is not safe", "Routes close. The safe route works."]
    corpus = cptm.Corpus.read(pl.DataFrame({"text": texts}), language="en")
    terms = ["safe route", "Route", "not safe", "unicorn", "safe unicorn"]
    index = WordIndex(corpus.tokens, pl.Series(terms))
    assert [index.find(term)[1].tolist() for term in terms] == [[0, 1], [0, 0, 1, 1], [0], [], []]
    for term in terms[:3]:
        (positions, _, length), expected = index.find(term), WordSearch(corpus).find(term)
        assert (positions.tolist(), length) == (expected.positions.tolist(), expected.length)
