import numpy as np
import pytest
from scipy.stats import ttest_ind_from_stats
from sklearn.metrics import f1_score

import cptm_rs as cptm
from cptm_rs import validation
from cptm_rs.validation.coded_topics import CLASSIFIERS, _compare_classifiers, _CrossValidation
from cptm_rs.validation.dependence import build_clustering
from tests.validation.inputs import TOPIC_COUNT, make_corpus, make_topic_texts


def get_accuracies(result):
    return dict(result.table.select("classifier", "accuracy").iter_rows())


def test_topics_predicts_codes_from_planted_topics_only(topic_model, noise_model):
    texts, codes = make_topic_texts(6, n=150)
    coded = make_corpus(texts, code=codes)
    names = {code: f"Subject {code}" for code in range(TOPIC_COUNT)}
    result = validation.topics(topic_model, coded, names=names, n_repeats=2)
    assert get_accuracies(result)["dominant topic"] > 0.95
    assert result["coverage"]["topics"].to_list() == [1] * TOPIC_COUNT
    for topic, label in validation.topic_labels(result).items():
        word = topic_model.topics()["words"][topic][0]
        assert label == f"Subject {word[1]}: {word}"
    placebo = get_accuracies(validation.topics(noise_model, coded, n_repeats=2))
    assert placebo["dominant topic"] < 0.6 < 0.95 < placebo["svm"]


def test_topics_finds_nothing_in_shuffled_codes_and_matches_scipy(topic_model):
    texts, codes = make_topic_texts(7, n=150)
    shuffled = make_corpus(texts, code=np.random.default_rng(0).permutation(codes))
    result = validation.topics(topic_model, shuffled, n_repeats=3)
    assert max(get_accuracies(result).values()) < 0.33
    assert "not clearly better" in result.sentence
    first, _, svm = result.table.select("accuracy", "accuracy_sd").rows()[:3]
    welch = ttest_ind_from_stats(*first, 3, *svm, 3, equal_var=False)
    row = result["tests"].filter(measure="accuracy", first="dominant topic", second="svm")
    assert row["t"][0] == pytest.approx(welch.statistic)
    assert row["p"][0] > welch.pvalue

    single_repeat = validation.topics(topic_model, shuffled, n_repeats=1)
    actual, predicted, counts = single_repeat["confusion"].get_columns()
    expected = f1_score(actual, predicted, sample_weight=counts, average="weighted")
    assert single_repeat.table["f1"][0] == pytest.approx(expected)


def test_topics_does_not_leak_copies_or_groups_across_folds(topic_model):
    texts = make_topic_texts(8, n=60)[0]
    codes = np.random.default_rng(0).integers(TOPIC_COUNT, size=60).tolist()
    copies = validation.topics(topic_model, make_corpus(texts * 4, code=codes * 4), n_repeats=1)
    assert get_accuracies(copies)["svm"] < 0.4

    near_copies = [[*text, f"extra{index}"] for index, text in enumerate(texts * 4)]
    coded = make_corpus(near_copies, code=codes * 4, source=list(range(60)) * 4)
    ungrouped, grouped = (
        get_accuracies(validation.topics(topic_model, coded, group=group, n_repeats=1))["svm"]
        for group in (None, "source")
    )
    assert ungrouped > 0.7 > 0.4 > grouped


@pytest.mark.parametrize(
    ("codes", "options", "message"),
    [
        (["a"] * 30, {}, "two different codes"),
        (range(30), {}, "no coding scheme"),
        (["a", "b"] * 15, {"code": "cap"}, "no column 'cap'"),
        (["a", "b"] * 15, {"group": "code"}, "need as many groups"),
    ],
)
def test_topics_rejects_unusable_codes(topic_model, training_texts, codes, options, message):
    with pytest.raises(cptm.InputError, match=message):
        validation.topics(topic_model, make_corpus(training_texts[:30], code=codes), **options)


def measure_rejection_rates(mean_advantage):
    """Return how often two classifiers differ at the 5% level, by speaker and by text.

    The first classifier's advantage in accuracy varies between 20 speakers of 30 texts each.
    """
    rng, speakers = np.random.default_rng(0), np.repeat(np.arange(20), 30)
    codes, rejections = np.arange(600) % 2, []
    for _ in range(200):
        advantages = mean_advantage + rng.uniform(-0.5, 0.5, 20)[speakers]
        accuracies = np.full((len(CLASSIFIERS), 2, 600), 0.5)
        accuracies[0] += advantages / 2
        accuracies[1] -= advantages / 2
        predictions = np.where(rng.random(accuracies.shape) < accuracies, codes, 1 - codes)
        folds = np.array([rng.permutation(600) % 5 for _ in range(2)])
        cross_validation = _CrossValidation(predictions, folds, mappings=np.empty(0))
        measures = {"accuracy": (predictions == codes).mean(axis=2)}
        rejections.append(
            [
                _compare_classifiers(measures, cross_validation, codes, [build_clustering(labels)])[
                    "p"
                ][0]
                < 0.05
                for labels in (speakers, np.arange(600))
            ]
        )
    return np.mean(rejections, axis=0)


def test_compare_classifiers_keeps_its_level_on_clustered_placebo():
    clustered_rate, unclustered_rate = measure_rejection_rates(0)
    assert clustered_rate <= 0.08
    assert unclustered_rate > 0.15


def test_compare_classifiers_detects_planted_advantage():
    assert measure_rejection_rates(0.3)[0] > 0.9
