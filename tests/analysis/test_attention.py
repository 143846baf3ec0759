"""The test of differences in attention."""

import numpy as np
import polars as pl
import pytest

import cptm_rs as cptm
from cptm_rs.analysis.attention import compare_attention
from cptm_rs.analysis.controls import resolve_control
from tests.support.panel import find_planted_topics, make_panel_corpus, with_columns


@pytest.fixture(scope="module")
def model():
    """Speakers have interests of their own and unequal sizes, but parties and years are alike."""
    return cptm.LDA(4, max_iter=10).fit(make_panel_corpus(0, (60, 60), has_topic_effects=False))


def compare_groups(model, groups, control=None):
    fitted = model.fitted_
    levels = resolve_control(fitted, control, groups)
    return compare_attention(fitted, groups, int(groups.max()) + 1, fitted.topic_ids, levels)


def get_speakers(model):
    return model.fitted_.metadata.rows["speaker"].cast(pl.Int64).to_numpy()


def get_speaker_shares(model, topic):
    counts, speakers = model.fitted_.row_topics[:, topic].toarray(), get_speakers(model)
    return np.bincount(speakers, counts) / np.bincount(speakers, model.fitted_.row_lengths)


def test_compare_attention_shares_match_shares_table(model):
    table = compare_groups(model, model.fitted_.metadata.document_perspectives.astype(np.intp))
    shares = model.shares()["share"].to_numpy().reshape(2, -1)
    np.testing.assert_allclose(table["share"], shares.ravel(), rtol=1e-5)
    np.testing.assert_allclose(table["other_share"], shares[::-1].ravel(), rtol=1e-5)
    np.testing.assert_allclose(table["ratio"], (shares / shares[::-1]).ravel(), rtol=1e-5)


def test_compare_attention_on_random_parties_keeps_family_wise_error_rate(model):
    rng, speakers = np.random.default_rng(0), get_speakers(model)
    labellings = (rng.choice(4, 120, p=[0.6, 0.25, 0.1, 0.05]) for _ in range(60))
    smallest = np.array(
        [compare_groups(model, labels[speakers])["p_value"].min() for labels in labellings]
    )
    assert (smallest <= 0.05).sum() <= 7
    assert 0.3 < np.median(smallest) < 0.7


def test_compare_attention_finds_small_party_of_specialists(model):
    topic = find_planted_topics(model)[2]
    specialists = np.argsort(-get_speaker_shares(model, topic))[:6]
    table = compare_groups(model, np.isin(get_speakers(model), specialists).astype(np.intp))
    assert table.filter(pl.col("p_value") <= 0.01, group=1)["topic"].to_list() == [topic]


def test_compare_attention_ignores_difference_that_control_explains(model):
    topic = find_planted_topics(model)[2]
    shares, speakers = get_speaker_shares(model, topic), get_speakers(model)
    is_late = shares > np.median(shares)
    is_new_party = np.random.default_rng(0).random(120) < np.where(is_late, 0.85, 0.15)
    dated, groups = (
        with_columns(model, pl.Series("era", is_late[speakers])),
        is_new_party[speakers].astype(np.intp),
    )
    raw, controlled = (
        compare_groups(dated, groups, name).row(4 + topic, named=True) for name in (None, "era")
    )
    assert raw["p_value"] <= 0.01 < controlled["p_value"]
    assert abs(controlled["ratio"] - 1) < (raw["ratio"] - 1) / 3


def test_compare_attention_has_no_p_value_for_group_of_two_speakers(model):
    table = compare_groups(model, (get_speakers(model) < 2).astype(np.intp))
    assert table.filter(group=1)["p_value"].null_count() == 4
