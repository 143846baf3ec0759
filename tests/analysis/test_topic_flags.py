import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array
from typer.testing import CliRunner

import cptm_rs as cptm
from cptm_rs.cli import app
from cptm_rs.languages import get_languages
from cptm_rs.models.speaker_shares import compute_main_speaker_shares

TOPICS = {
    "amendment clause bill reading committee": "procedure",
    "email fax phone suite washington": "contact details",
    "Boise Idaho Nampa Pocatello salmon": "few speakers",
    "Kyiv Moscow Crimea Donbas war": None,
    "speech campus student university lecturer": None,
    "press newspaper editor journalist libel": None,
    "hospital nurse doctor patient ward": None,
}


def fit_model(speaker_count):
    """Fit `TOPICS`. One speaker gives 40% of the third, and another 30% of the last."""
    rng, topics = np.random.default_rng(0), [words.split() for words in TOPICS]
    documents = [rng.choice(words, 20).tolist() for words in topics for _ in range(50)]
    speakers = rng.integers(speaker_count, size=len(documents))
    speakers[100:120], speakers[300:315] = 0, 1
    metadata = pl.DataFrame({"speaker": speakers})
    return cptm.LDA(len(TOPICS)).fit(cptm.Corpus.from_tokens(documents, metadata=metadata))


def test_topics_flags_planted_topics_and_no_others(topic_of, tmp_path):
    model = fit_model(speaker_count=500)
    flags = model.topics()["flag"]
    assert {words: flags[topic_of(model, words.split()[0])] for words in TOPICS} == TOPICS
    model.save(path := tmp_path / "model.cptm")
    CliRunner().invoke(app, ["hide", str(path), "--flagged"])
    assert cptm.load(path).hidden_topics_ == flags.is_not_null().arg_true().to_list()


def test_topics_does_not_flag_speakers_who_dominate_the_whole_corpus():
    assert "few speakers" not in fit_model(speaker_count=3).topics()["flag"]


def test_compute_main_speaker_shares_exempts_a_topic_of_few_rows():
    row_topics = np.zeros((40, 2), np.float32)
    row_topics[:, 0], row_topics[:2, 1] = 1, 30
    speakers = pl.Series(["a", "b", *"c" * 20, *"d" * 10, *[None] * 8])
    shares = compute_main_speaker_shares(csr_array(row_topics), speakers)
    np.testing.assert_allclose(shares, [[0.75, 0], [0.3, 0]], rtol=1e-6)


@pytest.mark.parametrize("language", get_languages(), ids=lambda language: language.code)
def test_language_lists_words_of_procedure_and_contact_details(language):
    assert min(len(language.procedure_words), len(language.contact_words)) >= 10
    assert not set(language.procedure_words) & set(language.contact_words)


def test_topics_flags_those_without_tokens():
    model = cptm.LDA(8).fit(np.repeat([[40, 0], [0, 40]], 2, axis=0))
    is_flagged = model.topics()["flag"].eq_missing("nearly empty").to_numpy()
    assert is_flagged.any()
    assert (is_flagged == (model.fitted_.word_topics.sum(axis=0) < 160 / 8 / 100)).all()
