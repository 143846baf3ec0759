"""Frames: distinctive terms that several speakers support."""

import logging

import numpy as np
import polars as pl
import pytest

import cptm_rs as cptm
from tests.analysis.helpers import fit_from_counts, fit_model
from tests.support.synthetic import make_synthetic_corpus

BASE = {"plain": 20, "usual": 10}
LONG_COLUMNS = ["perspective", "word", "count", "speakers", "z", "strength", "other_count"]


def build_rows(get_words, speaker_count=12):
    """Return a row for each speaker of the parties A and B; odd speakers are "new"."""
    return [
        (party, f"{party}{index}", ("old", "new")[index % 2], BASE | get_words(party, index))
        for party in "AB"
        for index in range(speaker_count)
    ]


def list_words(table):
    return sorted(table.select("perspective", "word").rows())


@pytest.fixture(scope="module")
def speeches():
    rows = []
    for index in range(12):
        common = "The border needs a fence. The budget is large. We discuss the budget. "
        rows += [
            (
                "R",
                f"r{index}",
                common + "We reject amnesty for illegal aliens on  immigration. " * 3,
            ),
            ("D", f"d{index}", common + "We protect undocumented workers on immigration. " * 3),
            ("R", f"r{index}", "Farmers grow golden corn. The harvest is good."),
        ]
    return pl.DataFrame(rows, ["party", "speaker", "text"], orient="row")


@pytest.fixture(scope="module")
def speech_model(speeches):
    return fit_model(cptm.Corpus.read(speeches, perspective="party", language="en"), 1)


def test_frames_z_matches_worked_example():
    model = fit_from_counts(build_rows(lambda party, _: {"ours": 3} if party == "A" else {}))
    other_size = np.log(21) + np.log(11) + np.log(2)  # With the one topic word.
    size = other_size + np.log(4)
    rate = np.log(4) / (size + other_size)
    share, residual = size / (size + other_size), other_size * rate
    squares = np.array([1 - share, share]) ** 2
    variance = 12 * squares.sum() * residual**2 + 2 * squares @ [share, 1 - share]
    expected_z = pytest.approx(12 * residual / np.sqrt(variance), rel=1e-5)
    table = model.frames(0, long=True)
    assert table.columns == ["topic", *LONG_COLUMNS]
    assert table.rows() == [(0, "A", "ours", 36, 12, expected_z, expected_z, 0)]


@pytest.mark.parametrize("method", ["frames", "opinions"])
def test_word_of_one_speaker_is_not_listed(method):
    def get_words(party, index):
        return {} if party == "B" else {"ours": 3, "orange": 200 if index == 0 else 3}

    model = fit_from_counts(build_rows(get_words))
    assert list_words(getattr(model, method)(0, long=True).filter(perspective="A")) == [
        ("A", "ours")
    ]


@pytest.mark.parametrize("method", ["frames", "opinions"])
def test_control_removes_word_of_an_era_and_keeps_word_of_a_party(method):
    rows = []
    for party, old_count in ("A", 24), ("B", 6):
        for index in range(30):
            era = "old" if index < old_count else "new"
            words = BASE | {era: 6} | ({"ours": 4} if party == "A" else {})
            rows.append((party, f"{party}{index}", era, words))
    query = getattr(fit_from_counts(rows), method)
    assert list_words(query(0, long=True)) == [("A", "old"), ("A", "ours"), ("B", "new")]
    assert list_words(query(0, long=True, control="status")) == [("A", "ours")]


def test_frames_contrasts_column_or_chosen_parties():
    rows = build_rows(lambda party, index: {f"of_{party}": 4} | ({"fresh": 4} if index % 2 else {}))
    rows += [("C", f"C{index}", None, BASE | {"of_A": 4}) for index in range(60)]
    model = fit_from_counts(rows)
    assert ("A", "of_A") not in list_words(model.frames(0, long=True))
    assert list_words(model.frames(0, long=True, between=["a", "B"])) == [
        ("A", "of_A"),
        ("B", "of_B"),
    ]
    assert list_words(model.frames(0, long=True, contrast="status")) == [("new", "fresh")]


def test_frames_lists_strong_word_of_small_party():
    rows = build_rows(lambda party, _: {"ours": 9} if party == "A" else {}, speaker_count=4)
    rows += [("C", f"C{index}", "old", BASE) for index in range(20)]
    assert list_words(fit_from_counts(rows).frames(0, long=True)) == [("A", "ours")]


def test_frames_finds_planted_differences_and_few_in_placebo():
    counts = []
    for polarization in 0.0, 1.0:
        options = {"n_parties": 2, "n_topics": 4, "smallest": 300, "largest": 300, "idiolect": 0.5}
        corpus = make_synthetic_corpus(0, polarization=polarization, **options).corpus
        counts.append(fit_model(corpus, 4).frames(long=True, n=1000).height)
    tested_count = 2 * 4 * 120  # Parties, topics, and the words of a topic.
    assert counts[0] <= 0.02 * tested_count  # The threshold has a normal tail of 1.2%.
    assert counts[1] >= 100


def test_frames_lists_nouns_verbs_and_phrases(speech_model):
    table = speech_model.frames(0, n=20)
    assert table["perspective"].to_list() == ["D", "R", "(shared)"]
    assert set(table["words"][0]) == {"protect", "undocumented", "worker"}
    assert table["phrases"][0].to_list() == ["undocumented worker"]
    assert {"amnesty", "reject", "alien"} <= set(table["words"][1])


def test_frames_for_query_counts_only_nearby_sentences(speech_model, speeches):
    table = speech_model.frames(query="Immigration", corpus=speeches.reverse(), long=True)
    assert table.columns == LONG_COLUMNS
    assert table.filter(perspective="R").select("word", "count", "speakers").sort(
        "word"
    ).rows() == [
        (word, 36, 12) for word in ("alien", "amnesty", "illegal", "illegal alien", "reject")
    ]
    shared = speech_model.frames(query="immigration", corpus=speeches, long=True, shared=True)
    assert set(shared["word"]) == {"border", "budget", "discuss", "fence", "large", "need"}


def test_frames_for_frequent_query_uses_narrow_window(speech_model, speeches, monkeypatch):
    monkeypatch.setattr("cptm_rs.analysis.scopes._MAX_WIDE_MATCHES", 10)
    shared = speech_model.frames(query="immigration", corpus=speeches, long=True, shared=True)
    assert shared.select("word", "count", "speakers").rows() == [("discuss", 24, 24)]


@pytest.mark.parametrize("is_used_elsewhere", [False, True])
def test_frames_lists_weak_term_only_with_evidence_outside_the_scope(is_used_elsewhere):
    rows = []
    for party in "AB":
        for index in range(20):
            near = "liberty " * (party == "A" and index < 5)
            elsewhere = "liberty " * (party == "A" and is_used_elsewhere)
            for text in f"border fence wall law agent {near}", f"farm corn crop soil {elsewhere}":
                rows.append((party, f"{party}{index}", text.split()))
    parties, speakers, words = zip(*rows, strict=True)
    corpus = cptm.Corpus.from_tokens(
        words, words, parties, metadata=pl.DataFrame({"speaker": speakers})
    )
    table = fit_model(corpus, 1).frames(query="border", corpus=corpus, long=True)
    assert list_words(table) == [("A", "liberty")] * is_used_elsewhere
    assert (table["z"] < 2.25).all()


def test_frames_without_speakers_is_descriptive(caplog):
    rows = [("A", None, "x", BASE | {"ours": 30}), ("B", None, "x", BASE | {"theirs": 1})]
    with caplog.at_level(logging.WARNING):
        table = fit_from_counts(rows).frames(0, long=True)
    assert table.filter(perspective="A").select("word", "count", "speakers").rows() == [
        ("ours", 30, None)
    ]
    assert "theirs" not in table["word"]
    assert "descriptive" in caplog.text


def test_frames_of_version_1_model_lists_opinion_words(caplog, tmp_path):
    model = fit_from_counts(build_rows(lambda party, _: {"ours": 3} if party == "A" else {}))
    object.__setattr__(model.fitted_, "terms", None)
    model.save(tmp_path / "model.cptm")
    assert list_words(cptm.load(tmp_path / "model.cptm").frames(0, long=True)) == [("A", "ours")]
    assert "refit" in caplog.text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"topic": 0, "query": "border"}, "not both"),
        ({"query": "border"}, "corpus"),
        ({"between": ["R"]}, "two or more of 'D', 'R'"),
        ({"between": ["R", "X"]}, "two or more"),
        ({"contrast": "missing"}, "missing"),
        ({"topic": 1}, "topic"),
    ],
)
def test_frames_rejects_invalid_arguments(speech_model, arguments, message):
    with pytest.raises(cptm.CptmError, match=message):
        speech_model.frames(**arguments)


def test_frames_for_absent_query_suggests_near_matches(speech_model, speeches):
    with pytest.raises(cptm.InputError, match="does not occur in the corpus; near matches: border"):
        speech_model.frames(query="bordre", corpus=speeches)
