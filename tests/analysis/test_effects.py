import io

import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf
from polars.testing import assert_frame_equal
from scipy.stats import false_discovery_control
from typer.testing import CliRunner

import cptm_rs as cptm
from cptm_rs.cli import app
from tests.support import panel
from tests.support.paths import STORED_DIRECTORY

YEAR = pl.col("date").cast(pl.String).str.head(4).cast(int)
SPEAKER = pl.col("speaker").cast(int)


def fit_lda(corpus):
    return cptm.LDA(panel.TOPIC_COUNT, max_iter=20, n_jobs=1).fit(corpus)


def drop_intercept(table):
    return table.filter(pl.col("term") != "Intercept")


@pytest.fixture(scope="module")
def corpus():
    return panel.make_panel_corpus(0)


@pytest.fixture(scope="module")
def model(corpus):
    return fit_lda(corpus)


def fit_statsmodels(model, formula, topic):
    rows = model.documents_.with_columns(year=YEAR, share=model.doc_topic_[:, topic]).to_pandas()
    clusters = {"groups": rows["speaker"].factorize()[0]}
    return smf.ols(f"share ~ {formula}", rows).fit("qr", "cluster", clusters), rows


@pytest.mark.parametrize(
    "formula",
    ["party + year", "party * C(year)", "0 + party + bs(year, df=4)", "party / center(year)"],
)
def test_effects_agree_with_statsmodels(model, formula):
    expected, _ = fit_statsmodels(model, formula, 1)
    actual = model.effects(formula, 1)
    np.testing.assert_allclose(np.sort(actual["estimate"]), np.sort(expected.params), rtol=1e-6)
    ratios = np.sort(actual["standard_error"]) / np.sort(expected.bse)
    assert 1 < ratios.min() <= ratios.max() < 1.1


def test_predictions_agree_with_mean_prediction_of_statsmodels(model):
    expected, rows = fit_statsmodels(model, "party * bs(year, df=4)", 1)
    actual = model.effects("party * bs(year, df=4)", 1, predict="year")
    assert actual.columns == ["year", "topic", "share", "low", "high"]
    means = [expected.predict(rows.assign(year=year)).mean() for year in range(2010, 2016)]
    np.testing.assert_allclose(actual["share"], means)
    assert actual.select(pl.col("share").is_between("low", "high", "none").all()).item()


def test_weighted_predictions_equal_shares(model):
    actual = model.effects("party", predict="party", weighted=True).sort("party", "topic")
    np.testing.assert_allclose(actual["share"], model.shares("party")["share"], rtol=1e-5)


def test_predictions_over_date_span_corpus(model):
    dates = model.effects("party + s(date, 4)", 0, predict=["party", "date"])["date"]
    expected = model.documents_["date"].cast(pl.String)
    assert (len(dates), dates.min(), dates.max()) == (80, expected.min(), expected.max())


def test_intervals_cover_planted_effects():
    truth, is_covered = np.column_stack([panel.PARTY_EFFECTS, panel.YEAR_EFFECTS]), []
    for seed in range(16):
        model = fit_lda(panel.make_panel_corpus(seed, [12] * 6, noun_count=60))
        table = drop_intercept(model.effects("party + year"))
        low, high = (
            table[name].to_numpy().reshape(-1, 2)[panel.find_planted_topics(model)]
            for name in ("low", "high")
        )
        is_covered.append((low <= truth) & (truth <= high))
    assert 0.92 <= np.mean(is_covered) <= 0.98


def test_effects_find_planted_effect(model):
    topic = panel.find_planted_topics(model)[1]
    table = drop_intercept(model.effects("party + year"))
    assert table.filter(topic=topic, term="party[T.B]")["high"].item() < 0
    np.testing.assert_allclose(table["q"], false_discovery_control(table["p"]))


def test_fake_parties_of_unequal_size_have_few_effects(model):
    rng, tables = np.random.default_rng(0), []
    for _ in range(40):
        parties = rng.permutation(np.repeat(list("XYZ"), [28, 8, 4]))
        fake = SPEAKER.replace_strict(range(40), parties, default=None).alias("fake")
        tables.append(drop_intercept(panel.with_columns(model, fake).effects("fake")))
    assert (pl.concat(tables)["p"] <= 0.05).mean() <= 0.05


def test_party_of_one_speaker_has_null_error_and_is_not_reference(model, caplog):
    party = pl.when(SPEAKER == 3).then(pl.lit("0 alone")).otherwise("party").alias("party")
    table = panel.with_columns(model, party).effects("party + year", 0)
    assert table.filter(pl.col("p").is_null())["term"].to_list() == ["party[T.0 alone]"]
    assert table["estimate"].null_count() == 0
    assert "rests on a single 'speaker': 'party[T.0 alone]'" in caplog.text


def test_redundant_term_is_null_and_leaves_others_unchanged(model, caplog):
    table = panel.with_columns(model, pl.col("party").alias("bloc")).effects("party + bloc", 0)
    assert_frame_equal(table.head(2), model.effects("party", 0))
    assert table["estimate"][2] is None
    assert "collinear" in caplog.text


@pytest.mark.parametrize("value", ["Lords", "2020"])
def test_constant_column_leaves_other_terms_unchanged(model, value, caplog):
    table = panel.with_columns(model, pl.lit(value).alias("session")).effects("party + session")
    assert_frame_equal(table.drop_nulls("estimate"), model.effects("party"))
    assert f"is {value!r} in every row" in caplog.text


def test_term_nested_in_later_term_is_null(model):
    table = model.effects("year + C(year) + party", 0)
    assert table.drop_nulls("estimate")["term"].to_list() == ["party[T.B]"]


def test_numbers_as_users_save_them_give_same_estimates(model, caplog):
    age = pl.when(SPEAKER % 7 > 0).then(SPEAKER / 4 + 20)
    saved = age.cast(pl.String).str.replace(".", ",", literal=True).fill_null("NA")
    edited = panel.with_columns(model, age.alias("age"), saved.alias("Age in years"))
    expected, actual = edited.effects("log(age)"), edited.effects("log(`age in years`)")
    assert_frame_equal(actual.drop("term"), expected.drop("term"))
    assert "rows without a value of 'Age in years'" in caplog.text


def test_merged_model_regresses_its_rows(corpus, model):
    merged = fit_lda(cptm.Corpus.read(corpus, merge_by="date"))
    actual, expected = (
        fitted.effects("year").filter(term="year")["estimate"][panel.find_planted_topics(fitted)]
        for fitted in (merged, model)
    )
    np.testing.assert_allclose(actual, expected, atol=1e-3)


def test_effects_without_speakers_have_null_errors(model, caplog):
    anonymous = panel.with_columns(model, pl.lit(None, pl.String).alias("speaker"))
    assert anonymous.effects("party")["standard_error"].count() == 0
    assert "speakers are unknown" in caplog.text
    assert anonymous.effects("party", speaker="id")["standard_error"].null_count() == 0


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("prty", {}, "Did you mean `party`"),
        ("debate_id", {}, "'debate_id' alone gives"),
        ("s(session)", {}, "is '1' in every row"),
        ("log(party)", {}, "not plain numbers, such as 'A'"),
        ("age", {}, "not plain numbers, such as '4O'"),
        ("bs(year, df=6)", {}, "from 1 to 5, not 6"),
        ("C(party, 'Z')", {}, "no value 'Z'"),
        ("party", {"predict": "year"}, "must name a column of the formula"),
    ],
)
def test_effects_reject_unusable_formula(model, formula, options, message):
    edited = panel.with_columns(
        model,
        pl.int_range(pl.len()).alias("debate_id"),
        pl.lit("1").alias("session"),
        SPEAKER.cast(pl.String).replace("40", "4O").alias("age"),
    )
    with pytest.raises(cptm.CptmError, match=message):
        edited.effects(formula, **options)


def test_effects_command_prints_table_of_method_for_stored_model():
    path = STORED_DIRECTORY / "0.2.0" / "unmerged-model"
    result = CliRunner().invoke(
        app, ["effects", str(path), "--formula", "party", "--format", "json"]
    )
    actual = pl.read_json(io.StringIO(result.stdout)).drop("label", strict=False)
    assert actual.columns == [
        "topic",
        "term",
        "estimate",
        "standard_error",
        "low",
        "high",
        "p",
        "q",
    ]
    np.testing.assert_allclose(actual["estimate"], cptm.load(path).effects("party")["estimate"])
