import numpy as np
import pytest

import cptm_rs as cptm
from cptm_rs.models.settings import build_settings
from cptm_rs.validation import feature_grid
from cptm_rs.validation.topic_stability.feature_sets import CandidateFeatures
from tests.validation.inputs import make_corpus_from_counts


@pytest.mark.parametrize("select_by", ["mean", "probabilities"])
def test_choose_columns_uses_training_part_only(select_by):
    counts = np.random.default_rng(0).poisson(0.04, (60, 200))
    model = cptm.LDA(2, select=0.3, select_by=select_by, max_iter=1)
    candidates = CandidateFeatures.build(make_corpus_from_counts(counts), build_settings(model))
    chosen = candidates.words.gather(candidates.choose_columns(np.arange(40))).to_list()
    assert chosen == model.fit(make_corpus_from_counts(counts[:40])).vocabulary_


def test_feature_grid_omits_select_by_without_select():
    assert feature_grid(select=[None, 9], select_by=["mean", "ratio"]) == [
        {"select": None},
        {"select": 9, "select_by": "mean"},
        {"select": 9, "select_by": "ratio"},
    ]
