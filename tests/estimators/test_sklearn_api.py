import inspect
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import cptm_rs as cptm

SUBJECTS = np.arange(120) % 4
TEXTS = [
    " ".join(f"s{subject}w{word}" for word in np.random.default_rng(row).integers(10, size=30))
    for row, subject in enumerate(SUBJECTS)
]
COUNTS = CountVectorizer().fit_transform(TEXTS)


@pytest.mark.parametrize("model_class", [cptm.LDA, cptm.MultinomialMixture])
def test_estimator_passes_scikit_learn_checks(model_class):
    results = check_estimator(model_class(3, max_iter=5), on_skip=None)
    assert len(results) > 40
    # This check is skipped for every estimator unless SciPy's array API is switched on.
    assert {result["check_name"] for result in results if result["status"] != "passed"} <= {
        "check_array_api_input"
    }


def test_lda_in_pipeline_predicts_subjects():
    pipeline = make_pipeline(CountVectorizer(), cptm.LDA(4), LogisticRegression())
    pipeline.fit(TEXTS[:80], SUBJECTS[:80])
    assert pipeline.score(TEXTS[80:], SUBJECTS[80:]) == 1
    assert pipeline[:-1].get_feature_names_out().tolist() == [f"topic_{k}" for k in range(4)]
    copy = pickle.loads(pickle.dumps(pipeline))
    np.testing.assert_array_equal(copy.predict_proba(TEXTS), pipeline.predict_proba(TEXTS))


def test_grid_search_finds_the_planted_number_of_topics():
    pipeline = make_pipeline(CountVectorizer(), cptm.LDA(doc_topic_prior=0.1))
    search = GridSearchCV(pipeline, {"lda__n_components": [1, 2, 4]}, cv=3).fit(TEXTS)
    assert search.best_params_ == {"lda__n_components": 4}


def test_components_are_pseudo_counts_as_in_scikit_learn():
    settings = {"n_components": 4, "doc_topic_prior": 0.1, "topic_word_prior": 0.05}
    model = cptm.LDA(**settings).fit(COUNTS)
    reference = LatentDirichletAllocation(**settings, random_state=0).fit(COUNTS)
    np.testing.assert_allclose(model.components_.sum(0), reference.components_.sum(0), rtol=1e-4)


def test_perplexity_approaches_vocabulary_size_of_subject():
    model = cptm.LDA(4, doc_topic_prior=0.01).fit(COUNTS[:80])
    assert 10 < model.perplexity(COUNTS[80:]) < 10.5
    assert model.score(COUNTS[80:]) == pytest.approx(
        -COUNTS[80:].sum() * np.log(model.perplexity(COUNTS[80:]))
    )


def test_score_is_equal_for_text_and_its_counts():
    model = cptm.LDA(4).fit(cptm.Corpus.from_tokens([text.split() for text in TEXTS]))
    counts = CountVectorizer(vocabulary=model.vocabulary_).transform(TEXTS[:9])
    assert model.score(TEXTS[:9]) == pytest.approx(model.score(counts))


def test_clone_preserves_set_output():
    frame = pd.DataFrame(COUNTS.toarray(), index=range(100, 220))
    result = clone(cptm.LDA(2).set_output(transform="pandas")).fit_transform(frame)
    assert result.columns.tolist() == ["topic_0", "topic_1"]
    assert result.index.equals(frame.index)


def test_fit_rejects_fractional_counts():
    with pytest.raises(cptm.InputError, match=r"row 0, column 1 holds 0\.5"):
        cptm.LDA(2).fit(csr_array([[1, 0.5]]))


def test_repr_shows_parameters_and_fitted_sizes():
    assert repr(cptm.LDA(4)) == "LDA(n_components=4)"
    assert repr(cptm.LDA(4).fit(COUNTS)) == (
        "<LDA(n_components=4): 4 topics, 120 documents, 40 words>"
    )


@pytest.mark.parametrize("model_class", [cptm.LDA, cptm.MultinomialMixture])
@pytest.mark.parametrize("frame_type", [pd.DataFrame, pl.DataFrame])
def test_transform_rejects_reordered_columns(model_class, frame_type):
    frame = frame_type({"nurse": [9, 0] * 5, "ward": [7, 0] * 5, "exam": [0, 9] * 5})
    model = model_class(2).fit(frame)
    assert model.feature_names_in_.tolist() == model.vocabulary_ == ["nurse", "ward", "exam"]
    with pytest.raises(cptm.InputError, match="same order"):
        model.transform(frame[["exam", "ward", "nurse"]])
    assert not hasattr(model.fit(frame.to_numpy()), "feature_names_in_")


def test_load_restores_feature_names(tmp_path):
    frame = pd.DataFrame(COUNTS.toarray()).add_prefix("word")
    cptm.LDA(2).fit(frame).save(tmp_path / "model")
    model = cptm.load(tmp_path / "model")
    assert isinstance(model, cptm.LDA)
    assert model.feature_names_in_.tolist() == frame.columns.tolist()
    for call in (model.score, lambda counts: cptm.validation.fit(model, counts)):
        with pytest.raises(cptm.InputError, match="same order"):
            call(frame[frame.columns[::-1]])


@pytest.mark.parametrize("model_class", [cptm.LDA, cptm.MultinomialMixture])
def test_transform_follows_global_output_configuration(model_class):
    with sklearn.config_context(transform_output="polars"):
        assert model_class(2).fit(COUNTS).transform(COUNTS).columns == ["topic_0", "topic_1"]


@pytest.mark.parametrize("model_class", [cptm.LDA, cptm.CPT, cptm.MultinomialMixture])
@pytest.mark.parametrize("error", [cptm.NotFittedError, NotFittedError])
def test_unfitted_transform_raises_both_not_fitted_errors(model_class, error):
    with pytest.raises(error, match=f"This {model_class.__name__} is not fitted"):
        model_class().transform(COUNTS)


def test_clone_keeps_opinion_parameters():
    assert repr(clone(cptm.CPT(3, shrink=False))) == "CPT(n_components=3, shrink=False)"


def test_fit_and_query_commands_import_neither_scikit_learn_nor_plotly(tmp_path):
    pl.DataFrame({"text": TEXTS}).write_csv(tmp_path / "in.csv")
    script = (
        "import sys; from cptm_rs.cli import app\n"
        "for command in ('fit in.csv -k 2 --tagger none -o m', 'topics m', 'export m -o out'):\n"
        "    app(command.split(), standalone_mode=False)\n"
        "sys.exit(len({'sklearn', 'plotly', 'jinja2'} & sys.modules.keys()))"
    )
    subprocess.run([sys.executable, "-c", script], check=True, cwd=tmp_path)
    assert (tmp_path / "out" / "topics.csv").exists()


@pytest.mark.parametrize("model_class", [cptm.LDA, cptm.CPT, cptm.MultinomialMixture])
def test_docstrings_document_every_parameter(model_class):
    members = [
        method
        for name, method in inspect.getmembers(model_class, inspect.isfunction)
        if method.__module__.startswith("cptm_rs") and not name.startswith(("_", "validate"))
    ]
    assert model_class.fit in members
    for member in [model_class, *members]:
        documented = {line.split(" : ")[0].lstrip("*") for line in member.__doc__.splitlines()}
        assert inspect.signature(member).parameters.keys() - {"self"} <= documented, member
