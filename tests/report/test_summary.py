"""The summary's sentences, on placebos and on planted effects."""

import re

import numpy as np
import polars as pl
import pytest

import cptm_rs as cptm
from cptm_rs.report.summary import build_summary
from tests.support.left_right import fit_left_right_model
from tests.support.panel import fit_word_panel, with_columns
from tests.support.paths import STORED_DIRECTORY
from tests.support.report import build_results

NOUNS = np.array(
    [[f"{name}{index}" for index in range(8)] for name in ("farm", "tax", "war", "care")]
)
LABELS = ["Farming", "Taxes", "War", "Care"]
ADJECTIVES = np.array([f"a{index}" for index in range(30)])


def summarize(model, formula=None):
    """Return the texts of the findings and of the limits, each by section title."""
    findings, limits = {}, {}
    for section in build_summary(build_results(model, formula)):
        for statement in section.statements:
            texts = findings if statement.is_finding else limits
            texts[section.title] = f"{texts.get(section.title, '')} {statement.text}".strip()
    return findings, limits


def make_debates(seed, *, is_planted, has_long_debate=False):
    """Generate three parties over 60 days, in which speakers and days have topics of their own.

    If `is_planted`, Green discusses farming, war rises after 2012, and Red words taxes differently.
    With `has_long_debate`, half of the later speeches are on one day, about care.
    """
    rng, count = np.random.default_rng(seed), 900
    speakers, days = rng.integers(60, size=count), rng.integers(60, size=count)
    weights = rng.gamma(4, size=(60, 4))[speakers] * rng.gamma(4, size=(60, 4))[days]
    if has_long_debate:
        days[(days >= 30) & (rng.random(count) < 0.5)] = 45
        weights[days == 45, 3] *= 50
    parties = np.array(["Blue", "Green", "Red"])[speakers % 3]
    weights[:, 0] *= np.where(is_planted & (parties == "Green"), 5, 1)
    weights[:, 2] *= np.where(is_planted & (days >= 30), 6, 1)
    topics = (weights / rng.exponential(size=weights.shape)).argmax(axis=1)
    adjectives = rng.choice(ADJECTIVES, (count, 10)).astype(object)
    adjectives[is_planted & (parties == "Red") & (topics == 1), :3] = "unfair"
    dates = np.datetime64("2010-01-01") + (days * 36.55).astype("timedelta64[D]")
    metadata = pl.DataFrame({"party": parties, "speaker": speakers, "date": dates, "debate": days})
    nouns = NOUNS[topics[:, None], rng.integers(8, size=(count, 20))]
    return cptm.Corpus.from_tokens(
        nouns.tolist(), adjectives.tolist(), metadata["party"], metadata=metadata
    )


def fit_labeled(corpus, estimator=cptm.CPT):
    model = estimator(4, max_iter=10, n_jobs=1).fit(corpus)
    topics = model.topic_word_[:, [model.vocabulary_.index(words[0]) for words in NOUNS]].argmax(
        axis=0
    )
    return model.set_labels(dict(zip(topics.tolist(), LABELS, strict=True)))


@pytest.fixture(scope="module")
def planted_corpus():
    return make_debates(0, is_planted=True)


@pytest.fixture(scope="module")
def planted_model(planted_corpus):
    return fit_labeled(planted_corpus)


@pytest.mark.parametrize("seed", range(4))
def test_summary_of_placebo_claims_no_difference(seed):
    findings, limits = summarize(fit_labeled(make_debates(seed, is_planted=False)))
    assert list(findings) == ["What is discussed"]
    assert "No perspective gives a subject clearly more" in limits["Who owns which subject"]
    assert "no single topic" in limits["Where the perspectives disagree"]
    assert "No subject clearly rose or fell" in limits["What changed"]


def test_summary_states_planted_owner_disagreement_and_change(planted_model):
    findings, _ = summarize(planted_model)
    shares = planted_model.shares().filter(label="Farming", perspective="Green")["share"].item()
    assert (
        f"Green says more than the others about Farming ({shares:.1%} against"
        in findings["Who owns which subject"]
    )
    disagreement = findings["Where the perspectives disagree"]
    assert "on 1 of 4 topics. They differ most on Taxes: Red says “unfair”" in disagreement
    before, after = re.search(
        r"rose for War \(from ([\d.]+)% to ([\d.]+)%\)\.", findings["What changed"]
    ).groups()
    assert float(after) > 2 * float(before)
    assert "In 2013 to 2015, compared with 2010 to 2012" in findings["What changed"]


def test_summary_does_not_call_one_long_debate_a_change():
    model = fit_labeled(make_debates(0, is_planted=False, has_long_debate=True), cptm.LDA)
    assert "What changed" not in summarize(model)[0]
    # Without days, only the speakers can be tested, and they agree that the topic rose.
    years = with_columns(model, pl.col("date").str.slice(0, 4))
    assert "rose for Care" in summarize(years)[0]["What changed"]


def test_summary_of_lda_has_attention_but_no_wording(planted_corpus):
    findings, limits = summarize(fit_labeled(planted_corpus, cptm.LDA))
    assert list(findings) == ["What is discussed", "Who owns which subject", "What changed"]
    assert "no opinion words" in limits["Where the perspectives disagree"]


def test_summary_of_merged_model_tests_speakers(planted_corpus):
    findings, _ = summarize(fit_labeled(cptm.Corpus.read(planted_corpus, merge_by="debate")))
    assert "Green says more than the others about Farming" in findings["Who owns which subject"]


def test_summary_leaves_out_hidden_topic(planted_corpus):
    model = fit_labeled(planted_corpus, cptm.LDA)
    model.hide_topics([topic for topic, label in model.labels_.items() if label == "Farming"])
    findings, limits = summarize(model)
    assert "Farming" not in "".join(findings.values())
    assert "1 flagged or hidden topic." in limits["What is discussed"]


def test_summary_states_effects_against_reference_level(planted_model):
    effects = summarize(planted_model, "party")[0]["Effects"]
    assert re.search(
        r"party is Green, rather than Blue, give [\d.]+ percentage points more .* Farming",
        effects,
    )


def test_summary_without_speakers_claims_no_difference(planted_corpus):
    rows = planted_corpus.metadata.rows.drop("speaker")
    corpus = cptm.Corpus.from_tokens(
        [[f"w{party}"] * 5 for party in rows["party"]], None, rows["party"], metadata=rows
    )
    findings, limits = summarize(cptm.LDA(3, max_iter=2).fit(corpus))
    assert list(findings) == ["What is discussed"]
    assert "speakers are unknown" in limits["What the data cannot support"]


def test_summary_of_stored_merged_model_says_to_refit():
    findings, limits = summarize(cptm.load(STORED_DIRECTORY / "0.2.0/model"))
    assert list(findings) == ["What is discussed"]
    assert "fit it again" in limits["What the data cannot support"]


def test_summary_orders_planted_positions_and_names_tie():
    model, _ = fit_left_right_model([0.8, -0.8, 0, 0], spread=0.05)
    findings, limits = summarize(model)
    assert re.search(r"emphasize: P001, P00[23], P00[23], P000\.$", findings["Left and right"])
    assert re.fullmatch(r"The data cannot tell P00[23] from P00[23]\.", limits["Left and right"])
    assert "clearly moved" in limits["What changed"]
    assert "Who stands apart" not in findings


def test_summary_does_not_position_party_of_one_speaker():
    model, _ = fit_left_right_model([0.8, -0.8], spread=0.05)
    party = pl.when(pl.col("speaker") == "s0x0").then(pl.lit("Solo")).otherwise("party")
    findings, limits = summarize(with_columns(model, party.alias("perspective")))
    assert findings["Left and right"].endswith("emphasize: P001, P000.")
    assert limits["Left and right"] == "The evidence is too weak to position Solo."


def test_summary_of_equal_positions_claims_no_order():
    findings, limits = summarize(fit_left_right_model([0, 0, 0], spread=0.5)[0])
    assert "Left and right" not in findings
    assert re.search("no left-right order|do not differ clearly", limits["Left and right"])


def test_summary_states_planted_shift_and_outlying_member():
    model, _ = fit_left_right_model([-0.9, 0.9, -0.9, 0.9, -0.9], spread=0.02)
    # P002 becomes the later years of P001, and one speaker of P004 joins P003.
    party, speaker = pl.col("party"), pl.col("speaker")
    rows = model.fitted_.metadata.rows.with_columns(
        party.replace("P002", "P001"),
        year=pl.when(party == "P001").then(2010).when(party == "P002").then(2011).otherwise("year"),
    ).with_columns(party=pl.when(speaker == "s4x0").then(pl.lit("P003")).otherwise(party))
    findings, _ = summarize(with_columns(model, *rows.with_columns(perspective="party")))
    assert "P001 moved left relative to the average" in findings["What changed"]
    assert "s4x0 (P003)" in findings["Who stands apart"].split("to the left")[0]


def test_summary_states_planted_rise_in_polarization():
    model = fit_word_panel(0, (40,) * 6, polarization=np.linspace(0, 0.6, 6))
    assert "Polarization rose" in summarize(model)[0]["What changed"]
