import polars as pl
import pytest

import cptm_rs as cptm
from cptm_rs import validation
from tests.validation.inputs import add_columns, replace_columns


def write_surveys(model, directory):
    parties = {"party": model.perspectives_, "party_id": [1, 2, 3, 4]}
    pl.DataFrame(parties | {"country": 10, "year": 2019, "lrgen": [1, 2, 3, 4]}).write_csv(
        directory / "trend.csv"
    )
    pl.DataFrame(
        parties | {"country": "nl", "electionyear": 2023, "lrgen": [3, 4, 5, 6]}
    ).write_csv(directory / "latest.csv")
    return [directory / "trend.csv", directory / "latest.csv"]


@pytest.mark.parametrize("where", [None, "country=10"])
def test_positions_uses_both_ches_files(speech_model, tmp_path, where):
    result = validation.positions(
        speech_model, write_surveys(speech_model, tmp_path), where=where, since=2019
    )
    assert result["points"]["expert"].to_list() == [2, 3, 4, 5]
    assert "surveys of 2019, 2024" in result.sentence


def test_positions_infers_year_of_ches_2024(training_speeches, tmp_path):
    model = cptm.CPT(4, max_iter=5).fit(add_columns(training_speeches, date=pl.lit("1998-05-01")))
    survey = write_surveys(model, tmp_path)[1]
    assert "2024 is 26 years after the last speech" in validation.positions(model, survey).sentence
    assert "2024 is 26 years after" in validation.positions(model, survey, since=2024).sentence


def test_positions_result_is_charted_for_each_score(training_speeches, tmp_path):
    model = cptm.CPT(4, max_iter=5).fit(training_speeches)
    result = validation.positions(model, write_surveys(model, tmp_path)[1])
    titles = list(cptm.charts.validation(result))
    assert any(title.startswith("lrgen against") for title in titles)


def test_positions_rejects_table_without_rows(speech_model, tmp_path):
    (tmp_path / "empty.csv").write_text("country,party,lrgen\n")
    with pytest.raises(cptm.InputError, match=r"empty\.csv has no rows"):
        validation.positions(speech_model, tmp_path / "empty.csv")


def test_positions_matches_trend_file_by_country_id_and_year(term_model, experts):
    def make_survey(country, year, shift):
        return experts.with_row_index("party_id").select(
            "party_id", "party", country=country, year=year, lrgen=pl.col("left") + shift
        )

    trend = pl.concat(
        [
            make_survey(1, 2011, 50).head(3),
            make_survey(2, 1999, 90),
            make_survey(2, 2011, 0),
            make_survey(2, 2012, 2).with_columns(pl.col("party").replace("P01", "Renamed")),
            make_survey(2, 2016, 10),
        ]
    ).with_columns(pl.col("party").replace("P07", "P07 party"))
    result = validation.positions(term_model, trend, n_permutations=99)
    scores = dict(result["points"].select("perspective", "expert").iter_rows())
    left = experts["left"][1]
    assert (scores["early/P01"], scores["late/P01"]) == pytest.approx((left + 1, left + 10))
    assert result["unmatched"].select("name", "source", "suggestion").rows() == [
        ("P07", "model", "P07 party"),
        ("P07 party", "experts", "P07"),
    ]
    mapped = validation.positions(term_model, trend, rename={"P07 party": "P07"}, n_permutations=99)
    assert (mapped.table["perspectives"][0], mapped["unmatched"].height) == (16, 0)


def test_positions_rejects_invalid_expert_tables(party_model, experts):
    two_countries = pl.concat(experts.with_columns(country=country) for country in (1, 2))
    typo = experts.with_columns(pl.col("left").cast(pl.String).replace("1.0", "high"))
    for table, message in [
        (experts.head(3), "needs 4 parties"),
        (experts.rename({"party": "who"}), "no column 'party'"),
        (two_countries, "several countries"),
        (typo, "'high' in the column 'left' is not a number"),
    ]:
        with pytest.raises(cptm.InputError, match=message):
            validation.positions(party_model, table)


def test_positions_selects_dutch_rows_of_published_ches_file(data, party_splits):
    dutch = ["SP", "PvdD", "GroenLinks", "PvdA", "D66", "CDA", "VVD", "FvD"]
    names = {f"P0{index}": name for index, name in enumerate(dutch)}
    corpus = replace_columns(party_splits[0], "party", party=pl.col("party").replace(names))
    model = cptm.CPT(4, max_iter=30).fit(corpus)
    trend = data / "ches" / "1999-2019_CHES_dataset_means_v3.csv"
    result = validation.positions(model, trend, rename={"GL": "GroenLinks"}, since=2014)
    rows = pl.read_csv(data / "ches" / "positions_nl_uk.csv").filter(pl.col("year") >= 2014)
    expected = dict(rows.group_by("party").agg(pl.col("lrgen").mean()).iter_rows())
    actual = dict(result["points"].filter(score="lrgen").select("perspective", "expert").rows())
    assert actual == pytest.approx({name: expected[name] for name in dutch})
