"""Selection by variance against the paper's formulas, written out on dense arrays."""

import numpy as np
import pytest
from scipy.sparse import csr_array

import cptm_rs as cptm
from cptm_rs.features.selection import (
    NORMALIZATIONS,
    Selection,
    compute_variances,
    select_by_variance,
)

DOCUMENTS = [
    ["the", "tax", "tax", "tax"],
    ["the", "war"],
    ["the", "sea", "war", "sea"],
    ["the"],
    [],
]


@pytest.mark.parametrize("normalization", NORMALIZATIONS)
def test_compute_variances_matches_the_dense_formulas(normalization):
    random = np.random.default_rng(0)
    counts = random.poisson(random.gamma(1, 1, 30) + 0.2, (40, 30))
    probabilities = counts / counts.sum(axis=1, keepdims=True)
    expected = {
        "none": probabilities.var(axis=0),
        "mean": probabilities.var(axis=0) / probabilities.mean(axis=0),
        "ratio": probabilities.var(axis=0) / (counts > 0).mean(axis=0),
        "probabilities": (probabilities / probabilities.sum(axis=0)).var(axis=0),
    }[normalization]
    with_empty_row_and_column = csr_array(np.pad(counts, (0, 1)))
    assert compute_variances(with_empty_row_and_column, normalization) == pytest.approx(
        [*expected, 0]
    )
    keep = select_by_variance(with_empty_row_and_column, 7, normalization)
    assert set(np.flatnonzero(keep)) == set(np.argsort(-expected)[:7])


@pytest.mark.parametrize(
    ("select", "expected_size"),
    [(1, 1), (1.0, 4), (0.5, 2), ("50%", 2), ("3", 3), (99, 4), (0.001, 1)],
)
def test_select_accepts_a_count_or_a_share(select, expected_size):
    model = cptm.LDA(2, select=select, max_iter=2).fit(cptm.Corpus.from_tokens(DOCUMENTS))
    assert len(model.vocabulary_) == expected_size


def test_selection_summary_survives_save_and_load(tmp_path):
    corpus = cptm.Corpus.from_tokens(DOCUMENTS)
    cptm.LDA(2, select=2, select_by="ratio", max_iter=2).fit(corpus).save(tmp_path / "m.cptm")
    model = cptm.load(tmp_path / "m.cptm")
    assert (model.select, model.select_by, model.vocabulary_) == (2, "ratio", ["tax", "sea"])
    assert model.selection_ == Selection(4, 2, mean_document_ratio=0.2, emptied_documents=2)


@pytest.mark.parametrize("select", [0, -1, 1.5, True, "many", "nan", "120%", "²", [3]])
def test_select_rejects_invalid_values(select):
    with pytest.raises(cptm.SettingError, match="select"):
        cptm.LDA(select=select).validate()


def test_select_by_without_select_is_rejected():
    with pytest.raises(cptm.SettingError, match="needs select"):
        cptm.LDA(select_by="ratio").validate()
