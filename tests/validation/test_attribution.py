import polars as pl
import pytest
from scipy.stats import binomtest

import cptm_rs as cptm
from cptm_rs import validation
from tests.validation.inputs import add_columns, replace_columns, select_rows


def test_opinions_excludes_training_rows(speech_model, speeches, unseen_speeches):
    mixed = validation.opinions(speech_model, speeches)
    assert mixed.table["texts"][0] == len(unseen_speeches)
    assert mixed.table.equals(validation.opinions(speech_model, unseen_speeches).table)


def test_opinions_test_is_null_without_speakers(speech_model, unseen_speeches, caplog):
    assert validation.opinions(speech_model, unseen_speeches).table["p"][0] < 0.01
    result = validation.opinions(
        speech_model, select_rows(unseen_speeches, range(len(unseen_speeches)), speaker_column=None)
    )
    assert result.table.select("low", "high", "p").row(0) == (None, None, None)
    assert "--speaker id" in caplog.text


def test_opinions_does_not_take_term_from_one_merged_row(training_speeches, unseen_speeches):
    def add_terms(corpus, **changes):
        term = pl.when(pl.int_range(pl.len()) % 2 == 0).then(pl.lit("a")).otherwise(pl.lit("b"))
        return select_rows(add_columns(corpus, term=term, debate=1), range(len(corpus)), **changes)

    party = training_speeches.metadata.perspective_columns[0]
    model = cptm.CPT(4, max_iter=5).fit(
        add_terms(training_speeches, perspective_columns=(party, "term"))
    )
    result = validation.opinions(model, add_terms(unseen_speeches, merge_by="debate"))
    assert result.table["score"].to_list() == ["party"]
    assert (
        result["unmatched"]["reason"].to_list() == ["its merged rows differ in their own term"] * 4
    )


def test_opinions_identifies_parties_unless_labels_are_shuffled(
    party_model, shuffled_party_model, party_splits
):
    result, placebo = (
        validation.opinions(estimator, party_splits[1])
        for estimator in (party_model, shuffled_party_model)
    )
    row, predictions = result.table.row(0, named=True), party_model.attribute(party_splits[1])
    assert row["correct"] == (predictions["predicted"] == predictions["perspective"]).sum()
    test = binomtest(row["correct"], row["texts"])
    # Clustering by speaker widens the binomial interval.
    assert row["low"] < test.proportion_ci().low < test.proportion_ci().high < row["high"]
    assert row["p"] < 0.001 < 0.05 < placebo.table["p"][0]
    assert "not clearly" in placebo.sentence
    diagonal = result["confusion"].filter(pl.col("actual") == pl.col("predicted"))
    assert diagonal["texts"].sum() == row["correct"]
    with pytest.raises(cptm.InputError, match="not held out"):
        validation.opinions(party_model, party_splits[0])


def test_opinions_lists_unknown_parties_without_scoring_them(party_model, party_splits, caplog):
    texts = replace_columns(
        party_splits[1], party=pl.col("party").replace({"P00": "P-00", "P01": " p01"})
    )
    result = validation.opinions(party_model, texts)
    assert result["unmatched"].select("name", "suggestion").rows() == [("P-00", "P00")]
    assert "'P-00' (is it 'P00'?)" in caplog.text
    assert set(result["texts"]["actual"]) == {f"P0{party}" for party in range(1, 8)}
    with pytest.raises(cptm.InputError, match="none of the texts' parties"):
        validation.opinions(party_model, replace_columns(party_splits[1], party=pl.lit("Whigs")))


@pytest.mark.parametrize(
    ("year", "expected"),
    [
        (2014, {"previous term": "early", "next term": "late"}),
        (2010, {"next term": "early"}),
        (2018, {"previous term": "late"}),
        (1990, {}),
    ],
)
def test_opinions_scores_terms_adjacent_to_text_year(term_model, party_splits, year, expected):
    result = validation.opinions(
        term_model, replace_columns(party_splits[1], year=pl.lit(str(year)))
    )
    assert result.table["score"].to_list() == ["party", *expected]
    assert result.table["p"][0] < 0.001
    for score, term in expected.items():
        assert result["texts"].filter(score=score)["actual"].str.starts_with(f"{term}/").all()
    assert result["unmatched"].height == (2 - len(expected)) * len(party_splits[1])
