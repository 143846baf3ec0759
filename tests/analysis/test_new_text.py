"""Conversion of new text, topic inference and attribution."""

import itertools
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.special import gammaln

import cptm_rs as cptm
from cptm_rs import _native
from cptm_rs.analysis.new_text import convert_to_corpus
from tests.support.synthetic import make_synthetic_corpus

TEXTS = [
    "The hospitals need doctors and nurses.",
    "The teachers take the bus to the school.",
    "Zebras eat grass.",
    "",
]


def test_convert_to_corpus_interprets_a_string_by_string_as(sample_model, sample_csv):
    fitted, row_count = sample_model.fitted_, pl.read_csv(sample_csv).height
    assert len(convert_to_corpus(fitted, TEXTS[0], 1)) == 1
    assert len(convert_to_corpus(fitted, str(sample_csv), 1, string_as="path")) == row_count
    assert len(convert_to_corpus(fitted, sample_csv, 1, string_as="text")) == row_count
    assert len(convert_to_corpus(fitted, [str(sample_csv)], 1, string_as="path")) == 1


def test_convert_to_corpus_with_allow_matrix_returns_counts(sample_model):
    matrix = np.eye(2, len(sample_model.vocabulary_), dtype=int)
    counts = convert_to_corpus(sample_model.fitted_, matrix, 1, allow_matrix=True)
    np.testing.assert_array_equal(counts.toarray(), matrix)


def test_transform_infers_topics_and_flags_empty_documents(sample_model, topic_of):
    before = sample_model.topic_word_.copy()
    mixtures = sample_model.transform(TEXTS)
    assert mixtures[0, topic_of(sample_model, "hospital")] > 0.95
    assert mixtures[1, topic_of(sample_model, "school")] > 0.6
    assert mixtures[1, topic_of(sample_model, "bus")] > 0.15
    assert np.isnan(mixtures[2:]).all()
    assert np.array_equal(sample_model.topic_word_, before)
    table = sample_model.infer(TEXTS)
    assert table.select("id", "known_words", "unknown_words", "empty").rows() == [
        (0, 3, 0, False),
        (1, 3, 0, False),
        (2, 0, 2, True),
        (3, 0, 0, True),
    ]
    assert np.array_equal(table[:, 1:6].to_numpy(), mixtures, equal_nan=True)


def test_transform_is_independent_of_batch_threads_and_instruction_set(monkeypatch):
    counts = np.random.default_rng(0).poisson(0.4, (300, 80))
    model = cptm.LDA(37, max_iter=20, n_jobs=1).fit(counts)
    expected = model.transform(counts)
    for thread_count, name in enumerate(_native.get_instruction_sets(), 2):
        monkeypatch.setenv("CPTM_SIMD", name)
        assert np.array_equal(
            model.set_params(n_jobs=thread_count).transform(counts[::-3]), expected[::-3]
        )


def test_transform_approximates_enumerated_posterior_mean():
    counts = np.random.default_rng(1).poisson(2, (40, 6)) * (
        np.arange(40)[:, None] % 3 != np.arange(6) % 3
    )
    model = cptm.LDA(3, doc_topic_prior=0.5, topic_word_prior=2).fit(counts)
    words, total, mean = [0, 0, 1, 3, 4, 4, 5], 0, np.zeros(3)
    for topics in itertools.product(range(3), repeat=len(words)):
        smoothed = np.bincount(topics, minlength=3) + 0.5
        weight = model.topic_word_[topics, words].prod() * np.exp(gammaln(smoothed).sum())
        total, mean = total + weight, mean + weight * smoothed / smoothed.sum()
    assert model.transform(np.bincount(words)[None])[0] == pytest.approx(mean / total, abs=0.04)


def test_attribute_predicts_party_and_flags_empty_documents(sample_model):
    frame = pl.DataFrame(
        {
            "id": ["a", "b", "c"],
            "party": ["Market", "Greens", "Greens"],
            "text": [
                "We want private, efficient hospitals.",
                "We want renewable, clean electricity.",
                "We can.",
            ],
        }
    )
    table = sample_model.attribute(frame)
    assert table.select("id", "predicted", "perspective", "empty").rows() == [
        ("a", "Market", "Market", False),
        ("b", "Greens", "Greens", False),
        ("c", None, "Greens", True),
    ]
    assert sample_model.attribute(frame, ["Workers", "heritage"])["predicted"][0] == "Heritage"


def test_attribute_perplexity_of_paper_preset_matches_formula(sample_corpus):
    sample_model = cptm.CPT(5, preset="paper", drop_frequent=0, drop_widespread=0, max_iter=30).fit(
        sample_corpus
    )
    text = "The private hospital has a strict teacher and a private school."
    row, mixture = sample_model.attribute(text).row(0, named=True), sample_model.transform(text)[0]
    words = [
        sample_model.opinion_vocabulary_.index(word) for word in ("private", "strict", "private")
    ]
    expected = {
        party: np.exp(-np.log(mixture @ sample_model.opinion_word(party)[:, words]).mean())
        for party in sample_model.perspectives_
    }
    assert {party: row[f"perplexity_{party}"] for party in expected} == pytest.approx(
        expected, rel=1e-3
    )
    assert row["probability"] is None
    best, second = sorted(expected.values())[:2]
    assert (row["perplexity"], row["margin"]) == pytest.approx((best, second - best), rel=1e-2)


def split_synthetic_corpus(polarization):
    """Return a model, and a third of the speakers, which it has not seen."""
    corpus = make_synthetic_corpus(
        0, polarization=polarization, idiolect=0.5, n_parties=3, smallest=600, largest=900
    ).corpus
    speakers = corpus.documents["speaker"]
    held_out = speakers.unique().sort().to_list()[::3]
    if not polarization:  # The parties still differ in their topics, so deal the speakers anew.
        rows = corpus.metadata.rows.with_columns(perspective=speakers.rank("dense") // 3 % 3)
        corpus = replace(corpus, metadata=replace(corpus.metadata, rows=rows))
    training = cptm.Corpus.read(corpus, where=f"speaker!={','.join(held_out)}")
    test = cptm.Corpus.read(corpus, where={"speaker": held_out})
    return cptm.CPT(8, max_iter=40).fit(training), test


@pytest.mark.parametrize(("polarization", "low", "high"), [(0, 0.25, 0.42), (0.6, 0.55, 0.95)])
def test_attribute_probability_matches_accuracy_on_unseen_speakers(polarization, low, high):
    model, test = split_synthetic_corpus(polarization)
    table = model.attribute(test)
    accuracy = (table["predicted"] == table["perspective"]).mean()
    assert low < table["probability"].mean() < high
    assert table["probability"].mean() == pytest.approx(accuracy, abs=0.06)
    probabilities = table.select("^probability_.*$").to_numpy()
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert probabilities.max(axis=1) == pytest.approx(table["probability"].to_numpy())
    assert table["margin"].min() >= 0


def test_attribute_uses_proper_nouns_and_counts_each_word_once(tmp_path):
    rows = [
        (party, f"{party}{index}", f"We support the farmers in {place}.")
        for party, place in (("North", "Scotland"), ("South", "Cornwall"))
        for index in range(6)
    ]
    frame = pl.DataFrame(rows, ["party", "speaker", "text"], orient="row")
    corpus = cptm.Corpus.read(
        frame.with_columns(pl.col("text") + " It is good."), perspective="party"
    )
    cptm.CPT(1).fit(corpus).save(tmp_path / "model.cptm")
    texts = ["We support Cornwall.", "We visited the farmers in Scotland and Paris."]
    table = cptm.load(tmp_path / "model.cptm").attribute(texts)
    assert table.select("predicted", "known_words", "unknown_words").rows() == [
        ("South", 2, 0),
        ("North", 2, 2),
    ]


def test_attribute_does_not_depend_on_other_texts(sample_model):
    texts = ["We want private, efficient hospitals.", "Clean electricity is cheap.", "Tax it."]
    assert sample_model.attribute(texts[:1]).equals(sample_model.attribute(texts)[:1])


def test_attribute_without_rows_to_hold_out_has_null_probability(caplog):
    corpus = cptm.Corpus.from_tokens([["tax"] * 9] * 2, [["low"] * 9, ["just"] * 9], "AB")
    table = cptm.CPT(1).fit(corpus).attribute([["tax", "just"]])
    assert table.select("predicted", "probability").row(0) == ("B", None)
    assert "probability is null" in caplog.text


def test_attribute_is_not_biased_toward_large_parties():
    correct_count = 0
    for seed in range(3):
        planted = make_synthetic_corpus(
            seed, polarization=1, n_parties=4, smallest=40, largest=1200
        )
        speakers = planted.corpus.documents["speaker"].unique()
        held_out = speakers.filter(speakers.str.ends_with("-0")).to_list()
        training = cptm.Corpus.read(planted.corpus, where=f"speaker!={','.join(held_out)}")
        test = cptm.Corpus.read(planted.corpus, where={"speaker": held_out}, merge_by="speaker")
        table = cptm.CPT(8, max_iter=30).fit(training).attribute(test)
        correct_count += (table["predicted"] == table["perspective"]).sum()
    assert correct_count >= 10  # Of 12; always naming the largest party gives 3.


def test_pretokenized_model_accepts_token_lists_and_strings():
    corpus = cptm.Corpus.from_tokens([["Tax_1"], ["war"]] * 20, [["low"], ["just"]] * 20, "AB" * 20)
    model = cptm.CPT(2).fit(corpus)
    assert np.array_equal(model.transform(["Tax_1 low"]), model.transform([["Tax_1"]]))
    assert model.attribute([["Tax_1", "low"], ["war", "just"]])["predicted"].to_list() == ["A", "B"]


def test_transform_rejects_ambiguous_or_incompatible_input(sample_model, sample_csv):
    with pytest.raises(cptm.InputError, match="a text or a file"):
        sample_model.transform(str(sample_csv))
    dutch = cptm.Corpus.read(pl.DataFrame({"text": ["De zorg is duur."]}), language="nl")
    with pytest.raises(cptm.InputError, match="in 'nl', but the model in 'en'"):
        sample_model.transform(dutch)
    with pytest.raises(cptm.InputError, match="has 3 columns, but the model has 50"):
        sample_model.transform(np.ones((1, 3)))


def test_inference_is_independent_of_batch_size(sample_model, sample_corpus, monkeypatch):
    def compute_results():
        perplexities = sample_model.attribute(sample_corpus)["perplexity"].to_numpy()
        return (
            sample_model.transform(sample_corpus),
            perplexities,
            sample_model.score(sample_corpus),
        )

    expected = compute_results()
    monkeypatch.setattr("cptm_rs.models.word_likelihoods._BATCH_CELLS", 35)
    np.testing.assert_equal(compute_results(), expected)
