from itertools import permutations

import numpy as np
import pytest
from scipy.sparse import csr_array

from cptm_rs.validation.topic_stability.splits import compute_agreement, shuffle_tokens
from tests.validation.inputs import make_planted_counts


def test_compute_agreement_equals_best_of_all_matchings():
    rng = np.random.default_rng(1)
    first = rng.dirichlet(np.ones(4), 30)
    second = (first + rng.dirichlet(np.ones(4), 30))[:, [2, 0, 3, 1]] / 2

    def correlate_rows(left_rows, right_rows):
        return [
            np.corrcoef(left, right)[0, 1]
            for left, right in zip(left_rows, right_rows, strict=True)
        ]

    options = [second[:, order] for order in permutations(range(4))]
    best = max(options, key=lambda option: sum(correlate_rows(first.T, option.T)))
    actual = compute_agreement(first, second)
    assert actual.topics == pytest.approx(correlate_rows(first.T, best.T))
    assert actual.by_document == pytest.approx(np.mean(correlate_rows(first, best)))


def test_shuffle_tokens_preserves_lengths_and_frequencies():
    counts = csr_array(make_planted_counts())
    shuffled = shuffle_tokens(counts, np.random.default_rng(0))
    assert all((shuffled.sum(axis=axis) == counts.sum(axis=axis)).all() for axis in (0, 1))
    assert shuffled.nnz > 1.5 * counts.nnz
