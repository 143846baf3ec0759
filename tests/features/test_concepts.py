"""Dictionaries, and the counting of their concepts."""

import polars as pl
import pytest

import cptm_rs as cptm
from cptm_rs.features.concept_matching import find_own_name_concepts
from cptm_rs.features.concepts import ConceptTable
from cptm_rs.features.dictionaries import load_left_right, read_dictionary

LANGUAGES = ["da", "de", "en", "es", "fi", "fr", "it", "nl", "no", "pt", "sv"]


@pytest.mark.parametrize("language", LANGUAGES)
def test_left_right_is_a_valid_dictionary_with_31_concepts_a_side(language):
    concepts = load_left_right(language)
    table = concepts.select("side", "concept", word=pl.col("patterns").list.join(","))
    assert read_dictionary(table, None)["sign"].to_list() == [-1] * 31 + [1] * 31


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "Trade unions fight poverty and poverty.", {"union": 1, "poverty": 2}),
        ("en", "We favour trade. Unions do not.", {}),
        ("en", "They are far-right.", {"far_right": 1}),
        ("en", "Socialists oppose christian values.", {"socialism": 1, "christian": 1}),
        ("en", "The Socialist Party and the Christian Democrats met Christian Smith.", {}),
        ("nl", "De ChristenUnie en de Partij voor de Vrijheid steunen de politie.", {"police": 1}),
    ],
)
def test_learn_counts_concepts_but_not_names(language, text, expected):
    frame = pl.DataFrame({"text": [text], "party": ["A"], "speaker": ["Christian Smith"]})
    corpus = cptm.Corpus.read(frame, perspective="party", language=language)
    table = ConceptTable.learn(corpus, read_dictionary(None, None))
    counts = zip(table.concepts["concept"], table.counts.toarray()[0], strict=True)
    assert {concept: count for concept, count in counts if count} == expected


def test_find_own_name_concepts_marks_only_that_party():
    concepts = load_left_right("en")
    is_own_name = find_own_name_concepts(concepts, ["Christian Union", "Labour", "Socialist/2010"])
    names = [concepts["concept"].filter(row).to_list() for row in is_own_name]
    assert names == [["christian"], [], ["socialism"]]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"side": ["a", "a"], "word": ["x", "y"]}, "exactly two"),
        ({"side": ["a", "b"], "word": ["x", "X"]}, "both sides"),
        ({"side": ["a", "b"], "word": ["*x", "y"]}, "only at the end"),
        ({"side": ["a", None], "word": ["x", "y"]}, "no side"),
        ({"side": ["a", "b"], "word": ["x", "y"], "scale": ["dim1"] * 2}, "result column"),
        ({"word": ["x", "y"]}, "side"),
    ],
)
def test_read_dictionary_rejects_invalid_tables(columns, message):
    with pytest.raises(cptm.InputError, match=message):
        read_dictionary(pl.DataFrame(columns), "en")
