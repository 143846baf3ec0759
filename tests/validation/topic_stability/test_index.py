import numpy as np
import pytest

import cptm_rs as cptm
from cptm_rs.validation import Result, stability
from cptm_rs.validation.dependence import find_copy_groups
from cptm_rs.validation.topic_stability.index import _split_indices
from tests.validation.inputs import (
    FAST_SETTINGS,
    make_corpus_from_counts,
    make_planted_counts,
    select_rows,
)


def test_split_indices_keeps_copies_on_one_side(training_speeches):
    groups = find_copy_groups(select_rows(training_speeches, np.tile(np.arange(20), 3)))
    first, second = _split_indices(groups, 0.2, np.random.default_rng(0))
    assert (len(first), len(second)) == (48, 12)
    assert not set(first % 20) & set(second % 20)


@pytest.mark.parametrize("transfer", ["inference", "svm"])
@pytest.mark.parametrize("estimator_class", [cptm.LDA, cptm.MultinomialMixture])
def test_stability_is_near_one_for_planted_topics(estimator_class, transfer):
    counts = make_planted_counts(concentration=0.05 if estimator_class is cptm.LDA else 0.002)
    result = stability(estimator_class(4, **FAST_SETTINGS), counts, transfer=transfer, n_repeats=3)
    row = result.table.row(0, named=True)
    assert min(row["stability"], row["by_topic"]) > 0.95
    assert row["by_topic_floor"] < 0.3
    assert row["variance"] == pytest.approx(
        np.var(result["repeats"]["stability"].to_list(), ddof=1)
    )


@pytest.mark.parametrize("transfer", ["inference", "svm"])
@pytest.mark.parametrize("alpha", [0.1, 1.0])
def test_stability_is_near_floor_for_noise(transfer, alpha):
    noise = np.random.default_rng(0).multinomial(60, np.full(80, 1 / 80), 400)
    model = cptm.LDA(4, doc_topic_prior=alpha, **FAST_SETTINGS)
    row = stability(model, noise, transfer=transfer).table.row(0, named=True)
    # With a small alpha one topic takes most of the noise, and luck decides whether it is matched
    # with its like. Single splits then score from -0.5 to 0.6 by document.
    assert row["stability"] == pytest.approx(row["floor"], abs=0.07 if alpha == 1 else 0.35)
    assert row["by_topic"] == pytest.approx(row["by_topic_floor"], abs=0.07)
    assert row["stability"] < 0.3


def test_stability_separates_planted_topics_from_noise_topics():
    """Half of the documents have one of two subjects, and the rest must share three topics."""
    noise = np.random.default_rng(0).multinomial(60, np.full(60, 1 / 60), 200)
    counts = np.vstack(
        [np.pad(make_planted_counts(2, 200), [(0, 0), (0, 60)]), np.pad(noise, [(0, 0), (40, 0)])]
    )
    corpus = make_corpus_from_counts(counts)
    settings = {"n_components": 5, "doc_topic_prior": 0.05, **FAST_SETTINGS}
    model = cptm.LDA(**settings).fit(corpus)
    for estimator in (model, cptm.LDA(**settings)):
        topics = stability(estimator, corpus, n_repeats=5)["topics"]
        assert topics["words"].to_list() == model.topics()["words"].to_list()
        # The fit may split a subject in two, at an arbitrary boundary.
        prefixes = topics["words"].list.first().str.head(3)
        is_whole_subject = prefixes.is_in(["t0_", "t1_"]) & prefixes.is_unique()
        assert topics.filter(is_whole_subject)["stability"].min() > 0.8
        assert topics.filter(~is_whole_subject)["stability"].mean() < 0.6


def test_stability_uses_same_splits_for_all_feature_sets_and_thread_counts(tmp_path):
    corpus = make_corpus_from_counts(make_planted_counts())
    features = {"all": {}, "same": {"select": 1.0}, "few": {"select": 5}}
    first_result, second_result = (
        stability(cptm.LDA(4, max_iter=30, n_jobs=n), corpus, features=features, n_repeats=2)
        for n in (1, 2)
    )
    assert first_result.table.equals(second_result.table)
    assert first_result.table.row(0)[1:] == first_result.table.row(1)[1:]
    assert first_result.table["vocabulary"].to_list() == [80, 80, 5]
    assert first_result.table["empty"][2] > first_result.table["empty"][0] == 0
    first_result.save(tmp_path / "s.json")
    assert Result.load(tmp_path / "s.json")["topics"].equals(first_result["topics"])


def test_stability_omits_floor_and_topics_when_disabled():
    result = stability(
        cptm.LDA(4, **FAST_SETTINGS),
        make_planted_counts(),
        n_repeats=1,
        floor=False,
        by_topic=False,
    )
    assert list(result.tables) == ["index", "repeats"]
    assert result.table.select("floor", "variance").row(0) == (None, None)


@pytest.mark.parametrize(
    ("k", "rows", "options", "message"),
    [
        (1, 400, {}, "n_components"),
        (2, 8, {}, "at least 3 documents"),
        (2, 400, {"test_share": 1}, "test_share"),
        (2, 400, {"transfer": "forest"}, "transfer"),
        (2, 400, {"features": ["nouns"]}, "features"),
        (2, 400, {"features": [{"chunk": "nouns"}]}, "no setting 'chunk'"),
    ],
)
def test_stability_rejects_invalid_arguments(k, rows, options, message):
    with pytest.raises(cptm.CptmError, match=message):
        stability(cptm.LDA(k), make_planted_counts()[:rows], **options)
