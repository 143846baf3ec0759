import copy
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

import cptm_rs as cptm
from cptm_rs.cli import app
from tests.support.synthetic import make_synthetic_corpus

LISTED = [0, 1, 3, 5]


@pytest.fixture(scope="module")
def corpus():
    corpus = make_synthetic_corpus(0, n_parties=3, n_topics=6, smallest=80, largest=100).corpus
    rows = corpus.metadata.rows.with_columns(half=(pl.int_range(pl.len()) % 2).cast(pl.String))
    return replace(corpus, metadata=replace(corpus.metadata, rows=rows))


@pytest.fixture(scope="module")
def original(corpus):
    return cptm.CPT(6, max_iter=20).fit(corpus).set_labels({4: "Trade"})


@pytest.fixture
def model(original):
    return copy.copy(original)


@pytest.fixture(scope="module")
def edited(original):
    return copy.copy(original).hide_topics(2).merge_topics([4, 1])


def apply_edits(shares):
    """Add column 4 to column 1, and drop it and column 2."""
    shares = shares.copy()
    shares[:, 1] += shares[:, 4]
    return shares[:, LISTED]


def test_arrays_sum_merged_topics_and_omit_hidden_ones(original, edited, corpus):
    assert (edited.topic_ids_, edited.n_components_) == (LISTED, 4)
    assert (edited.hidden_topics_, edited.merged_topics_) == ([2], {1: [1, 4]})
    np.testing.assert_allclose(edited.doc_topic_, apply_edits(original.doc_topic_), atol=1e-6)
    np.testing.assert_allclose(edited.transform(corpus), apply_edits(original.transform(corpus)))
    counts = original.components_ - original.topic_word_prior_
    np.testing.assert_allclose(
        edited.components_ - edited.topic_word_prior_, apply_edits(counts.T).T, atol=1e-3
    )
    assert edited.topic_word_.shape[0] == edited.opinion_word("P00").shape[0] == 4
    names = [f"topic_{topic}" for topic in LISTED]
    assert list(edited.get_feature_names_out()) == edited.infer(corpus).columns[1:5] == names


@pytest.mark.parametrize(
    "query",
    [
        lambda model, corpus: model.topics(),
        lambda model, corpus: model.topics(long=True),
        lambda model, corpus: model.shares(),
        lambda model, corpus: model.opinions(),
        lambda model, corpus: model.opinions(by="probability", long=True),
        lambda model, corpus: model.frames(),
        lambda model, corpus: model.contested(),
        lambda model, corpus: model.contested("words"),
        lambda model, corpus: model.distances("each"),
        lambda model, corpus: model.effects("party"),
        lambda model, corpus: model.polarization("half", "each"),
        lambda model, corpus: cptm.validation.coherence(model, corpus).table,
        lambda model, corpus: cptm.validation.fit(model, corpus, n_chains=1)["topics"],
        lambda model, corpus: cptm.validation.stability(model, corpus, n_repeats=2)["topics"],
    ],
)
def test_table_lists_only_remaining_topics(edited, corpus, query):
    assert query(edited, corpus)["topic"].unique().sort().to_list() == LISTED


def test_merged_topic_has_members_label_words_and_opinions(original, edited):
    row = edited.topics(4).row(1, named=True)
    assert (row["label"], row["merged"]) == ("Trade", [1, 4])
    assert set(row["words"]) >= set(original.topics(1)["words"].gather([1, 4]).list.first())
    sizes = [original.opinions(topic, by="probability")["opinion_words"] for topic in (1, 4)]
    merged_sizes = edited.opinions(1, by="probability")["opinion_words"]
    np.testing.assert_allclose(merged_sizes, sizes[0] + sizes[1], rtol=0.02)


def test_hide_topics_leaves_other_topics_unchanged(original, model):
    model.hide_topics([2])
    for name in ("topics", "shares", "opinions", "frames"):
        expected = getattr(original, name)().filter(pl.col("topic") != 2)
        assert_frame_equal(getattr(model, name)(), expected)


def test_distances_over_one_remaining_topic_equal_that_topic_s(original, model):
    assert_frame_equal(model.hide_topics([0, 1, 2, 4, 5]).distances(), original.distances(3))


def test_exports_follow_edits(edited, tmp_path):
    cptm.export(edited, tmp_path / "tidy", tables=["documents"])
    cptm.export(edited, tmp_path / "nlesc", "nlesc")
    documents = pl.read_csv(tmp_path / "tidy/documents.csv")
    assert documents.columns[-4:] == [f"topic_{topic}" for topic in LISTED]
    assert pl.read_csv(tmp_path / "nlesc/theta_4.csv").columns[1:] == ["0", "1", "3", "5"]
    inputs = cptm.pyldavis_inputs(edited)
    np.testing.assert_allclose(inputs["doc_topic_dists"].sum(axis=1), 1)
    assert inputs["plot_opts"]["xlab"].endswith("the topics 1, 3, 5")


def test_commands_store_edits_and_restore_gives_the_original_file(original, edited, tmp_path):
    path = tmp_path / "model.cptm"
    original.save(path)
    content = path.read_bytes()

    def run_command(name, *arguments):
        assert CliRunner().invoke(app, [name, str(path), *arguments]).exit_code == 0

    run_command("hide", "2")
    run_command("merge", "4", "1")
    assert_frame_equal(cptm.load(path).topics(), edited.topics())
    run_command("restore")
    assert path.read_bytes() == content


def test_merge_topics_joins_groups_and_restore_topics_splits_them(model):
    model.merge_topics([3, 4]).merge_topics([1, 5]).merge_topics([4, 5])
    assert model.merged_topics_ == {1: [1, 3, 4, 5]}
    assert model.restore_topics(4).merged_topics_ == {1: [1, 3, 5]}
    assert model.restore_topics(1).topic_ids_ == list(range(6))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.shares(topic=2), "Topic 2 is hidden"),
        (lambda model: model.opinions(4), "Topic 4 is merged into topic 1"),
        (lambda model: model.merge_topics([0, 2]), "Topic 2 is hidden"),
        (lambda model: model.merge_topics([3, 3]), "at least two different"),
        (lambda model: model.hide_topics(LISTED), "Cannot hide every topic"),
        (lambda model: model.hide_topics("1"), "whole number, from 0 to 5, not '1'"),
        (lambda model: model.restore_topics([6]), "from 0 to 5, not 6"),
    ],
)
def test_invalid_topic_is_rejected(edited, call, message):
    with pytest.raises(cptm.SettingError, match=message):
        call(copy.copy(edited))
