"""Positions, poles and distances, on corpora with planted structure."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import spearmanr
from sklearn.decomposition import PCA

import cptm_rs as cptm
from tests.analysis.helpers import fit_from_counts, fit_model
from tests.support.synthetic import make_synthetic_corpus


def compute_rank_correlation(values, expected):
    return abs(spearmanr(values, list(expected.values()))[0])


@pytest.mark.parametrize("seed", range(3))
def test_positions_first_dimension_recovers_planted_order(seed):
    planted = make_synthetic_corpus(seed, idiolect=0.3, eccentricity=1)
    model = fit_model(planted.corpus)
    assert (
        compute_rank_correlation(model.positions(n_resamples=0)["dim1"], planted.positions) >= 0.9
    )


def test_positions_without_shrinkage_match_sklearn_pca(sample_corpus):
    model = cptm.CPT(5, shrink=False).fit(sample_corpus)
    opinions = [model.opinion_word(party).ravel() for party in model.perspectives_]
    expected = PCA(3, svd_solver="full").fit_transform(np.array(opinions))
    actual = model.positions().select("dim1", "dim2", "dim3").to_numpy()
    assert np.abs(actual) == pytest.approx(np.abs(expected), abs=1e-5)


def test_positions_with_anchors_range_from_minus_one_to_one(sample_model):
    table = sample_model.positions(anchors=("workers", "Market")).sort("dim1")
    assert table["perspective"].to_list() == ["Workers", "Greens", "Heritage", "Market"]
    assert (table["dim1"][0], table["dim1"][3]) == pytest.approx((-1, 1))
    assert table["speakers"].to_list() == [6] * 4


def test_poles_within_one_topic_list_the_planted_words(sample_model, topic_of):
    axes = {"anchors": ("Workers", "Market"), "topic": topic_of(sample_model, "hospital")}
    low, high = sample_model.poles(n=2, **axes)["words"]
    assert (set(low), set(high)) == ({"public", "universal"}, {"private", "efficient"})
    assert sample_model.positions(**axes)["opinion_words"].sum() < 800


def test_positions_separate_parties_with_opposite_words_per_topic():
    nouns = [[noun] * 10 for noun in ["tax", "war"] * 60]
    parties = np.repeat(list("ABC"), 40)
    good = [{"A": 9, "B": 5, "C": 1}[party] for party in parties]
    shares = [count if index % 2 else 10 - count for index, count in enumerate(good)]
    adjectives = [["good"] * count + ["bad"] * (10 - count) for count in shares]
    a, b, c = fit_model(cptm.Corpus.from_tokens(nouns, adjectives, parties), 2).positions(1)["dim1"]
    assert abs(a - c) > 1
    assert b == pytest.approx((a + c) / 2, abs=0.1)


def test_positions_with_control_remove_its_effect():
    rng, rows = np.random.default_rng(0), []
    for party, left, in_office in [("A", 7, 10), ("B", 7, 0), ("C", 3, 10), ("D", 3, 0)]:
        for speaker in range(10):
            status, n = int(speaker < in_office), int(rng.binomial(100, left / 10))
            rows.append(
                (
                    party,
                    f"{party}{speaker}",
                    status,
                    {"social": n, "free": 100 - n, ("bad", "good")[status]: 100},
                )
            )
    model = fit_from_counts(rows)

    def compute_gap(first, second, control):
        coordinates = dict(
            model.positions(1, anchors=("A", "D"), control=control)["perspective", "dim1"].rows()
        )
        return abs(coordinates[first] - coordinates[second])

    assert compute_gap("A", "B", None) > 0.5
    assert compute_gap("A", "B", "status") < 0.2
    assert compute_gap("A", "C", "status") > 1.5
    with pytest.raises(cptm.InputError, match="No two perspectives share"):
        model.positions(control="party")


def test_distances_do_not_depend_on_party_size():
    rng, shares = np.random.default_rng(0), np.full(200, 1 / 200)
    other = shares * np.repeat([1.5, 0.5], 100)
    rows = [
        (
            party,
            f"{party}{speaker}",
            0,
            dict(zip(map(str, range(200)), rng.multinomial(size, words), strict=True)),
        )
        for party, size, words in [
            ("A", 3000, shares),
            ("a2", 100, shares),
            ("B", 3000, other),
            ("b2", 100, other),
        ]
        for speaker in range(20)
    ]
    distance = {(a, b): d for a, b, d, *_ in fit_from_counts(rows).distances().rows()}
    # The chi-square distance of the two distributions, under the metric of their mean.
    expected_distance = np.sqrt(np.sum((shares - other) ** 2 / ((shares + other) / 2)))
    assert [distance["A", "B"], distance["a2", "B"], distance["a2", "b2"]] == pytest.approx(
        [expected_distance] * 3, rel=0.2
    )
    assert max(distance["A", "a2"], distance["B", "b2"]) < 0.35 * expected_distance


def test_positions_intervals_cover_truth_and_widen_with_few_speakers():
    rng, rows = np.random.default_rng(0), []
    parties = {"L": (0.2, 300), "R": (0.8, 300)} | {
        f"P{n:03}": (0.5, 2 if n < 10 else 8) for n in range(110)
    }
    for party, (share, speakers) in parties.items():
        for speaker, n in enumerate(
            rng.binomial(60, rng.beta(20 * share, 20 - 20 * share, speakers))
        ):
            rows.append((party, f"{party}-{speaker}", 0, {"x": n, "y": 60 - n}))
    table = (
        fit_from_counts(rows)
        .positions(anchors=("L", "R"))
        .filter(pl.col("perspective").str.starts_with("P"))
    )
    assert 0.88 <= ((table["dim1_low"] <= 0) & (table["dim1_high"] >= 0)).mean() < 1
    widths = table["dim1_high"] - table["dim1_low"]
    assert widths[:10].median() > 3 * widths[10:].median()


def test_distances_for_each_topic_match_single_topic_results(sample_model):
    table = sample_model.distances("each").filter(perspective="Workers")
    assert table.height == 5 * 3
    assert (
        table.filter(topic=2)
        .drop("topic")
        .equals(sample_model.distances(2).filter(perspective="Workers"))
    )
    assert (
        table.filter(other="Market")["distance"] > table.filter(other="Greens")["distance"]
    ).all()


def test_comparisons_reject_a_single_perspective():
    model = fit_from_counts([("A", "a", 0, {"x": 3}), ("A", "b", 0, {"x": 2})])
    for method in (model.contested, model.positions, model.distances):
        with pytest.raises(cptm.InputError, match="nothing to compare"):
            method()


def test_poles_rank_party_word_above_single_speaker_word():
    rng, opinions = np.random.default_rng(0), []
    for document in range(400):
        words = [f"plain{n}" for n in rng.integers(30, size=20)]
        words += ["shared"] * (document % 2 == 0 and rng.random() < 0.3)
        words += ["other"] * (document % 2) + ["idiosyncratic"] * 60 * (document % 40 == 0)
        opinions.append(words)
    speakers = pl.DataFrame({"speaker": [f"s{document % 40}" for document in range(400)]})
    corpus = cptm.Corpus.from_tokens([["tax"]] * 400, opinions, ["A", "B"] * 200, metadata=speakers)
    poles = cptm.CPT(1, max_iter=2).fit(corpus).poles(long=True)
    scores = dict(poles["word", "score"].rows())
    assert scores["idiosyncratic"] < 1 < 2 < scores["shared"]
