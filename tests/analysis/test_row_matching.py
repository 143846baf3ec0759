"""Matching of rows by digest, and omission of free text from a model."""

import logging

import polars as pl
import pytest

import cptm_rs as cptm
from tests.support.paths import STORED_DIRECTORY

STORED = STORED_DIRECTORY / "0.2.0"
NOUNS = ["nurse", "doctor", "clinic", "farmer", "harvest", "tractor"]


def make_frame():
    """Rows of equal length, without ids, so that only the text tells them apart."""
    pairs = [(first, second) for first in NOUNS for second in NOUNS]
    return pl.DataFrame(
        {
            "text": [f"The good {first} needs a new {second}." for first, second in pairs],
            "subject": [f"{first}-{second}" for first, second in pairs],
            "party": ["Red", "Blue"] * 18,
        }
    )


def fit_model(frame, **settings):
    corpus = cptm.Corpus.read(frame, perspective="party", language="en")
    return cptm.CPT(2, max_iter=20, **settings).fit(corpus)


@pytest.mark.parametrize("edit", [pl.DataFrame.reverse, lambda frame: frame[1:]])
def test_typical_quotes_each_rows_own_text_from_an_edited_corpus(edit):
    frame = make_frame()
    typical = fit_model(frame).typical(0, n=36, corpus=edit(frame)).drop_nulls("excerpt")
    assert typical.height > 10
    assert typical["excerpt"].to_list() == frame["text"].gather(typical["id"]).to_list()


def test_typical_rejects_other_texts_with_the_same_ids_and_lengths():
    other = make_frame().with_columns(pl.col("text").str.replace("new", "big"))
    with pytest.raises(cptm.InputError, match="0 of its 36 rows match"):
        fit_model(make_frame()).typical(0, corpus=other)


def test_duplicates_are_reported_and_listed_once(caplog):
    frame = make_frame()
    copies = frame.with_columns(pl.col("text").str.replace(".", "!", literal=True))
    with caplog.at_level(logging.WARNING, "cptm_rs"):
        model = fit_model(pl.concat([frame, copies]))
    assert "36 of 72 rows duplicate" in caplog.text
    assert model.typical(0, n=72)["subject"].is_unique().all()


def test_row_digests_ignore_case_spacing_and_tokenization_but_not_order():
    texts = [["can", "not", "go"], ["Cannot", "go", "!"], ["go", "cannot"]]
    first, second, third = cptm.Corpus.from_tokens(texts).row_digests
    assert first == second != third
    assert cptm.Corpus.from_tokens([[]]).row_digests[0] == 0x2D06800538D394C2  # XXH3 of no bytes.


def test_model_of_format_1_matches_rows_by_unique_metadata():
    model, frame = cptm.load(STORED / "unmerged-model"), pl.read_csv(STORED / "speeches.csv")
    typical = model.typical(0, corpus=frame.reverse()).join(frame, "id")
    assert typical.height == 5
    assert all(row["text"].startswith(row["excerpt"][:60]) for row in typical.rows(named=True))
    with pytest.raises(cptm.InputError, match="not the corpus"):
        model.typical(0, corpus=pl.concat([frame, frame]))


@pytest.mark.parametrize(
    "values",
    [
        ["He told us that he will resign next week"] + [None] * 35,
        ["said in strict confidence to be ill"] * 3 + [None] * 33,
        ["alcoholic", "bankrupt"] + [None] * 34,
        ["checked"] * 35 + ["took money from the builder"],
        ["We will cut every tax.", "Will he give way?", "I beg to move."] * 12,
        [f"source{n}@example.org" for n in range(36)],
        [f"第{n}位议员私下表示他将辞职" for n in range(36)],
    ],
)
def test_model_omits_a_column_that_may_hold_free_text(values, tmp_path, caplog):
    frame = make_frame().with_columns(note=pl.Series(values))
    with caplog.at_level(logging.INFO, "cptm_rs"):
        fit_model(frame).save(tmp_path / "model")
    assert "'note'" in caplog.text
    assert "note" not in cptm.load(tmp_path / "model").documents_.columns
    assert fit_model(frame, keep_columns="NOTE").documents_["note"].to_list() == values


@pytest.mark.parametrize(
    "values",
    [
        ["House of Commons", "Westminster Hall", "Public Bill Committee"] * 12,
        ["aye", "no", "aye", "no"] + [None] * 32,
        [f"{n}.5" for n in range(35)] + ["NA"],
        [f"{n % 28 + 1} March {1980 + n}" for n in range(36)],
        [f"uk.org/debate/2020-01-{n}.a" for n in range(36)],
    ],
)
def test_model_keeps_categories_numbers_dates_and_ids(values):
    frame = make_frame().with_columns(extra=pl.Series(values))
    assert fit_model(frame).documents_["extra"].to_list() == values


def test_model_replaces_ids_that_are_prose_by_row_numbers():
    frame = make_frame().with_columns(id=pl.concat_str(["text"] * 3, separator=" "))
    documents = fit_model(frame).documents_
    assert documents["id"].to_list() == list(range(36))
    assert "needs" not in documents.write_csv()
