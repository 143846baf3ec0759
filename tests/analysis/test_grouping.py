"""Grouping of rows by perspective and further columns."""

import polars as pl
import pytest

import cptm_rs as cptm
from cptm_rs.analysis import grouping


@pytest.fixture(scope="module")
def fitted():
    metadata = pl.DataFrame(
        {
            "author": ["Ann", "ann ", "Bob", "Cy"],
            "date": ["2011-05-01", "2010-01-01", "2010-02-01", None],
            "term": ["10", "9", "9", "9"],
        }
    )
    corpus = cptm.Corpus.from_tokens([["tax"]] * 4, [["low"]] * 4, list("BBAA"), metadata=metadata)
    return cptm.CPT(1, max_iter=2).fit(corpus).fitted_


def test_group_rows_by_year_excludes_rows_without_a_date(fitted):
    groups = grouping.group_rows(fitted, "year")
    assert groups.keys.cast(pl.String).rows() == [("A", "2010"), ("B", "2010"), ("B", "2011")]
    assert groups.row_groups.tolist() == [2, 1, 0, -1]


def test_group_rows_by_speaker_uses_the_speaker_column(fitted):
    groups = grouping.group_rows(fitted, ["speaker"])
    assert (groups.speaker_column, groups.row_groups.tolist()) == ("speaker", [2, 2, 0, 1])


def test_group_rows_sorts_numeric_strings_by_value(fitted):
    assert grouping.group_rows(fitted, "term").keys["term"].to_list() == ["9", "9", "10"]


@pytest.mark.parametrize("limit", ["MAX_GROUPS", "MAX_PERSPECTIVES"])
def test_group_rows_rejects_counts_above_the_limit(fitted, monkeypatch, limit):
    monkeypatch.setattr(grouping, limit, 1)
    with pytest.raises(cptm.InputError, match=r"limit .*is 1\."):
        grouping.group_rows(fitted, "term")
