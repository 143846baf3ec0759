"""User-defined topic labels."""

import pickle

import polars as pl
import pytest
from typer.testing import CliRunner

import cptm_rs as cptm
from cptm_rs.cli import app
from tests.support.synthetic import make_synthetic_corpus


@pytest.fixture(scope="module")
def corpus():
    return make_synthetic_corpus(0, n_parties=3, n_topics=3, smallest=30, largest=40).corpus


@pytest.fixture
def model(corpus):
    return cptm.CPT(3, max_iter=20).fit(corpus)


def test_set_labels_adds_label_column_to_every_topic_table(model, corpus):
    assert "label" not in model.topics().columns
    labels = {0: "Health", 2: "Trade"}
    model.set_labels(labels)
    for table in (
        model.topics(),
        model.topics(long=True),
        model.opinions(),
        model.shares(),
        model.contested(),
        model.contested("words", n_words=20),
        model.distances("each"),
        model.concordance(corpus, "any_0", n=500),
    ):
        assert table.columns.index("label") == table.columns.index("topic") + 1
        assert table["label"].to_list() == [labels.get(topic) for topic in table["topic"]]


def test_set_labels_merges_and_survives_save_and_pickle(model, tmp_path):
    model.set_labels(["a", "b", "c"]).set_labels({1: None, "2": " Zorg  en\nwelzijn "})
    model.save(tmp_path / "m.cptm")
    for copy in (model, cptm.load(tmp_path / "m.cptm"), pickle.loads(pickle.dumps(model))):
        assert copy.labels_ == {0: "a", 2: "Zorg en welzijn"}


def test_fit_clears_labels(model, corpus):
    assert model.set_labels({0: "a"}).fit(corpus).labels_ == {}


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({3: "a"}, "from 0 to 2, not 3"),
        ({"Health": 1}, "not 'Health'"),
        (["a"], "length 3, the number of topics, not 1"),
        (7, "a mapping, a list or a table"),
        (pl.DataFrame({"topic": [0], "name": ["a"]}), "no column 'label'"),
        (pl.DataFrame({"topic": [0, 0], "label": ["a", "b"]}), "two labels"),
    ],
)
def test_set_labels_rejects_invalid_labels(model, labels, message):
    with pytest.raises(cptm.CptmError, match=message):
        model.set_labels(labels)


def test_label_command_accepts_a_table_and_set_options(model, tmp_path):
    saved, table, copy = (tmp_path / name for name in ("m.cptm", "labels.csv", "copy.cptm"))
    model.save(saved)
    table.write_text("Topic;words; Label\n0;x;Café\n0;y;\n1;z;Trade\n", encoding="utf-8-sig")
    CliRunner().invoke(app, ["label", str(saved), str(table), "--set", "1=a=b"])
    CliRunner().invoke(app, ["label", str(saved), "--set", "0=", "-o", str(copy)])
    assert cptm.load(saved).labels_ == {0: "Café", 1: "a=b"}
    assert cptm.load(copy).labels_ == {1: "a=b"}
