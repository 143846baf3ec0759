"""Topic shares and their intervals."""

import numpy as np
import polars as pl
import pytest

import cptm_rs as cptm


def fit_two_topic_model(rows):
    """Fit LDA to rows of (party, speaker, date, count of "tax", count of "war")."""
    table = pl.DataFrame(rows, ["party", "speaker", "date", "tax", "war"], orient="row")
    documents = [["tax"] * tax + ["war"] * war for *_, tax, war in rows]
    corpus = cptm.Corpus.from_tokens(documents, None, table["party"], metadata=table[:, 1:3])
    return cptm.LDA(2, doc_topic_prior=1, topic_word_prior=1e-4).fit(corpus)


def test_shares_by_column_or_period_are_fractions_of_words(topic_of):
    model = fit_two_topic_model(
        [
            ("A", "a", "31/12/2020", 30, 10),
            ("A", "b", "1/1/2021", 0, 60),
            ("B", "c", "5/5/2021", 20, 20),
            ("B", "c", "5/5/2021", 0, 0),
        ]
    )
    tax = topic_of(model, "tax")
    by_party = model.shares(topic=tax)
    assert by_party["share"].to_list() == pytest.approx([0.3, 0.5])
    assert by_party.select("perspective", "documents", "speakers").rows() == [
        ("A", 2, 2),
        ("B", 1, 1),
    ]
    assert by_party["low"][1] is None, "one document cannot give an interval"
    by_year = model.shares("year", tax)
    assert dict(by_year.select("year", "share").rows()) == pytest.approx(
        {"2020": 0.75, "2021": 0.2}
    )
    assert model.shares(["perspective", "year"]).height == 6


def test_shares_intervals_cover_truth_with_speaker_effects(topic_of):
    rng, rows = np.random.default_rng(0), []
    for party in range(200):
        for speaker in range(6):
            taxes = rng.binomial(20, rng.beta(3, 7), size=5).tolist()
            rows += [(f"P{party}", f"{party}-{speaker}", None, tax, 20 - tax) for tax in taxes]
    # Documents of one word alone tie each topic to its word.
    model = fit_two_topic_model(
        rows + [("pure", "", None, 30 * n, 30 - 30 * n) for n in [0, 1] * 2000]
    )
    table = model.shares(topic=topic_of(model, "tax"))[:200]
    assert 0.9 <= ((table["low"] <= 0.3) & (table["high"] >= 0.3)).mean() <= 0.99
