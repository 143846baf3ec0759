"""Files written by earlier releases must load completely. Never rewrite those in tests/stored.

Each directory has the formats that are new in a release; `format-2` has those since 0.2.0.
Its `answers.json` is the output of `compute_answers` under that release.
"""

import json
import logging
import shutil

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest

import cptm_rs as cptm
from tests.support.paths import STORED_DIRECTORY

RELEASE_DIRECTORIES = sorted(path.parent for path in STORED_DIRECTORY.glob("*/answers.json"))
TEXT = "The crowded hospitals need nurses, and it is not fair."


def format_csv(frame):
    return frame.with_columns(cs.list().cast(pl.List(pl.String)).list.join("|")).write_csv()


def compute_answers(directory):
    model, matrix_model = cptm.load(directory / "model"), cptm.load(directory / "matrix-model")
    corpus = cptm.Corpus.read(directory / "corpus")
    validation_result = cptm.validation.Result.load(directory / "validation.json")
    exact = {
        "settings": [model.n_components, model.max_iter, model.stop_words, model.labels_[1]],
        "words": [model.vocabulary_, model.opinion_vocabulary_, model.perspectives_],
        "documents": format_csv(model.documents_),
        "corpus": [format_csv(corpus.documents), corpus.tokens.to_frame().write_csv()],
        "tags": cptm.tag("l'sano zuzaj kikoj ktp. !", tagger=directory / "tagger").write_csv(),
        "validation": [validation_result.sentence, validation_result.table.to_dicts()],
    }
    numbers = {
        "topics": model.topic_word_,
        "mixtures": model.doc_topic_,
        "opinions": np.array([model.opinion_word(party) for party in model.perspectives_]),
        "trace": model.trace_.to_numpy(),
        "new text": model.transform([TEXT]),
        "matrix": matrix_model.topic_word_,
    }
    return exact, numbers


@pytest.mark.parametrize("directory", RELEASE_DIRECTORIES, ids=lambda directory: directory.name)
def test_stored_files_give_recorded_answers(directory):
    expected = json.loads((directory / "answers.json").read_text(encoding="utf-8"))
    exact, numbers = compute_answers(directory)
    assert exact == expected[0]
    for name, values in numbers.items():
        np.testing.assert_allclose(values, expected[1][name], rtol=1e-4, atol=1e-7, err_msg=name)


@pytest.mark.parametrize("directory", RELEASE_DIRECTORIES, ids=lambda directory: directory.name)
def test_stored_files_support_report_and_new_fit(directory, tmp_path):
    model, corpus = cptm.load(directory / "model"), cptm.Corpus.read(directory / "corpus")
    cptm.write_report(model, tmp_path / "report.html", corpus=corpus)
    assert model.labels_[1] in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert cptm.CPT(2, max_iter=2).fit(corpus).perspectives_ == model.perspectives_


def fit_checkpoint_corpus(**fit_options):
    nouns = [[f"n{n % 2}{(n * index) % 5}" for index in range(12)] for n in range(30)]
    adjectives = [[f"a{n % 2}{n % 3}", "any"] for n in range(30)]
    corpus = cptm.Corpus.from_tokens(nouns, adjectives, [f"party {n % 3}" for n in range(30)])
    return cptm.CPT(2, max_iter=40).fit(corpus, **fit_options)


@pytest.mark.parametrize(
    "path", sorted(STORED_DIRECTORY.glob("*/checkpoint")), ids=lambda p: p.parent.name
)
def test_fit_resumes_from_stored_checkpoint(path, tmp_path, caplog):
    with caplog.at_level(logging.INFO, "cptm_rs"):
        model = fit_checkpoint_corpus(checkpoint=shutil.copy(path, tmp_path), resume=True)
    assert "from sweep 35 of 40" in caplog.text
    assert sorted({topic[0][1] for topic in model.topics(1)["words"]}) == ["0", "1"]


def test_fit_restarts_from_checkpoint_within_initialization_of_0_2_0(tmp_path, caplog):
    path = shutil.copy(STORED_DIRECTORY / "0.2.0" / "early-checkpoint", tmp_path)
    model = fit_checkpoint_corpus(checkpoint=path, resume=True)
    assert "stopped within the initialization of an earlier release" in caplog.text
    assert (model.topic_word_ == fit_checkpoint_corpus().topic_word_).all()
