import pickle
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array
from typer.testing import CliRunner

import cptm_rs as cptm
from cptm_rs.cli import app
from cptm_rs.models.keyword_priors import weight_keyword_topics
from cptm_rs.models.settings import Settings
from tests.support.synthetic import make_synthetic_corpus

KEYWORDS = {"Fifth": ["n5_3", "n5_9"], "Absent": ["n5_3x"], "Second": ["n2_7"]}


@pytest.fixture(scope="module")
def corpus():
    return make_synthetic_corpus(0, n_parties=3, n_topics=6, smallest=80, largest=100).corpus


@pytest.mark.parametrize("algorithm", ["gibbs", "scvb"])
@pytest.mark.parametrize("model_class", [cptm.LDA, cptm.CPT])
def test_keywords_select_planted_topics_and_absent_ones_are_reported(
    corpus, model_class, algorithm, caplog
):
    model = model_class(6, keywords=KEYWORDS, algorithm=algorithm, max_iter=30).fit(corpus)
    table = model.topics(5)
    assert table["label"].to_list() == [*KEYWORDS, None, None, None]
    assert all(word.startswith("n5_") for word in table["words"][0])
    assert all(word.startswith("n2_") for word in table["words"][2])
    assert table["flag"].to_list() == [None, "no keyword support", None, None, None, None]
    assert "'n5_3x' of 'Absent' is not in the corpus; near matches: n5_3," in caplog.text
    assert "are flagged: 'Absent'" in caplog.text


def test_topic_of_rare_keywords_is_flagged():
    rng = np.random.default_rng(0)
    documents = [rng.choice(list(words), 30).tolist() for words in ["abc", "def"] * 200]
    for document in documents[:20]:
        document.append("rare")
    model = cptm.LDA(2, keywords={"Rare": "rare", "Common": "a"}, max_iter=20)
    flags = model.fit(cptm.Corpus.from_tokens(documents)).topics()["flag"]
    assert flags.to_list() == ["no keyword support", None]


def test_keywords_match_column_names_of_a_frame():
    counts = np.kron(np.eye(3, dtype=int), np.full((20, 2), 5))
    frame = pl.DataFrame(counts, ["tax", "debt", "School", "pupil", "farmer", "crop"])
    model = cptm.LDA(3, keywords={"Farming": "farm*", "Schools": "school"}, max_iter=20).fit(frame)
    assert model.transform(frame).argmax(axis=1)[[0, 20, 40]].tolist() == [2, 1, 0]
    with pytest.raises(cptm.SettingError, match="words as column names"):
        model.fit(counts)


def test_fit_command_stores_keywords_without_their_path(sample_csv, tmp_path):
    (path := tmp_path / "private.csv").write_text("topic,word\nRail,railways\nCare,nurse\n")
    options = ["--keywords", str(path), "--runs", "1", "--iterations", "20"]
    CliRunner().invoke(app, ["fit", str(sample_csv), *options, "-o", str(tmp_path / "model")])
    model = pickle.loads(pickle.dumps(cptm.load(tmp_path / "model")))
    assert model.keywords == {"Rail": ["railways"], "Care": ["nurse"]}
    assert model.n_components_ == 8
    assert model.transform(["A railway.", "The nurses."]).argmax(axis=1).tolist() == [0, 1]


def test_built_in_keywords_label_the_sample_s_topics(sample_corpus, topic_of):
    model = cptm.LDA(keywords="cap", max_iter=20).fit(sample_corpus)
    table = model.topics()
    assert model.labels_[topic_of(model, "hospital")] == "Health"
    assert table.filter(label="Health")["flag"].item() is None
    assert "no keyword support" in table.filter(label="Defence")["flag"].item()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda corpus: cptm.LDA(2, keywords=KEYWORDS).validate(), "must be at least 3"),
        (lambda corpus: cptm.LDA(keywords={"A": "zzz"}).fit(corpus), "No keyword occurs"),
        (lambda corpus: cptm.MultinomialMixture(keywords=KEYWORDS).fit(corpus), "neither keywords"),
        (lambda corpus: cptm.validation.stability(cptm.LDA(keywords="cap"), corpus), "not support"),
        (
            lambda corpus: cptm.validation.select_k(corpus, model=cptm.LDA(keywords="cap")),
            "not supp",
        ),
    ],
)
def test_unusable_keywords_are_rejected(corpus, call, message):
    with pytest.raises(cptm.CptmError, match=message):
        call(corpus)


def test_weight_keyword_topics_keeps_free_topics_and_row_sums():
    config = replace(
        Settings(3).build_sampler_config(1),
        keyword_priors=((0, 0, 1), (1, 1, 1), (0, 2, 1), (1, 2, 1)),
    )
    topic_counts = csr_array(np.array([[2, 6, 4], [1, 1, 0], [0, 0, 3]], np.float32))
    word_counts = csr_array([[2, 0, 0, 10], [0, 1, 1, 0], [0, 0, 0, 3]])
    weighted = weight_keyword_topics(topic_counts, word_counts, config).toarray()
    np.testing.assert_allclose(weighted, [[5, 3, 4], [0.6, 1.4, 0], [0, 0, 3]], rtol=1e-6)


def test_fitted_and_inferred_shares_of_keyword_topics_agree(corpus):
    model = cptm.LDA(6, keywords={"A": ["n0_0", "n0_1"], "B": "n1_20"}, max_iter=30).fit(corpus)
    inferred, fitted = model.transform(corpus).mean(axis=0), model.doc_topic_.mean(axis=0)
    np.testing.assert_allclose(inferred, fitted, atol=0.005)
