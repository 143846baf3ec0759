"""Controls, term counts by unit, and stratified permutations."""

import logging

import numpy as np
import polars as pl
import pytest
from scipy.stats import false_discovery_control

import cptm_rs as cptm
from cptm_rs._native import UnitTerms
from cptm_rs.analysis.controls import Control, resolve_control
from cptm_rs.analysis.design import Design
from cptm_rs.analysis.kernel_test import compute_kernel
from cptm_rs.analysis.permutations import (
    assign_strata,
    compute_min_p_value,
    compute_q_values,
    permute_labels,
)
from cptm_rs.analysis.units import SamplingUnits


def resolve_for_dates(dates, parties, name="auto"):
    words = [["tax"] * 5] * len(dates)
    corpus = cptm.Corpus.from_tokens(words, words, parties, metadata=pl.DataFrame({"date": dates}))
    fitted = cptm.CPT(1, max_iter=1).fit(corpus).fitted_
    return resolve_control(fitted, name, fitted.metadata.document_perspectives)


@pytest.mark.parametrize(
    ("dates", "expected_name", "expected_count"),
    [
        ([f"2020-{month:02}-15" for month in range(1, 13)], "month", 12),
        ([f"{2020 + n // 12}-{n % 12 + 1:02}-15" for n in range(36)], "quarter", 12),
        (["2020", "2021"], "year", 2),
        ([f"{year}-01-15" for year in range(1950, 2010)], "period of 2 years", 30),
        (["2020-01-25", "2020-02-16"], None, 1),
    ],
)
def test_resolve_control_auto_selects_shortest_period(dates, expected_name, expected_count):
    control = resolve_for_dates(dates * 2, ["A"] * len(dates) + ["B"] * len(dates))
    assert (control.name, control.level_count) == (expected_name, expected_count)


def test_resolve_control_without_shared_period_warns_or_raises(caplog):
    dates, parties = ["2001-01-15", "2012-01-15"], ["A", "B"]
    with caplog.at_level(logging.WARNING, "cptm_rs"):
        assert resolve_for_dates(dates, parties).name is None
    assert "different periods" in caplog.text
    with pytest.raises(cptm.InputError, match="share a value of 'year'"):
        resolve_for_dates(dates, parties, "year")


@pytest.mark.parametrize("seed", range(3))
def test_compute_kernel_matches_dense_computation(seed):
    rng = np.random.default_rng(seed)
    rows, terms = rng.integers([[60], [9]], size=(2, 500), dtype=np.uint32)
    row_units, levels = np.arange(60) % 6, rng.integers(3, size=60)
    units = SamplingUnits(row_units, np.arange(6) // 3, np.ones(2, bool), None)
    table = UnitTerms(rows, terms, Design.build(units, Control("level", levels)))
    cells = np.zeros((6, 3, 9))
    np.add.at(cells, (row_units[rows], levels[rows], terms), 1)
    cells = np.log1p(cells)
    level_sizes = cells.sum(axis=2)
    assert table.compute_level_sizes() == pytest.approx(level_sizes.ravel())

    tested = np.array([0, 1, 3, 4, 5])
    rates, sizes = cells.sum(axis=0) / level_sizes.sum(axis=0)[:, None], level_sizes.sum(axis=1)
    vectors = (cells.sum(axis=1) - level_sizes @ rates) / np.sqrt(cells.sum(axis=(0, 1)))
    vectors *= (sizes / (sizes + 10) / np.linalg.norm(vectors, axis=1))[:, None]
    is_pair = 1 - np.eye(5)
    cosines = vectors[tested] @ vectors[tested].T * is_pair
    sums = cosines.sum(axis=1)
    expected = (cosines - np.add.outer(sums, sums) / 3 + sums.sum() / 12) * is_pair
    assert compute_kernel(table, tested, level_sizes[tested]) == pytest.approx(expected, abs=1e-3)


def test_permute_labels_stays_within_level_and_size():
    rng = np.random.default_rng(0)
    sizes, levels = np.arange(45.0), (np.arange(45) >= 40).astype(np.intp)
    strata = assign_strata(sizes, levels, 2, rng)
    assert strata.tolist() == (np.arange(45) // 10).tolist()
    permuted = permute_labels(np.arange(45), strata, 200, rng)
    assert (permuted // 10 == strata).all()
    assert set(permuted[:, 0]) == set(range(10))


@pytest.mark.parametrize(
    ("labels", "strata", "expected"),
    [
        ([0, 0, 0, 1, 1, 1], [0] * 6, 2 / 20),
        ([0, 0, 0, 1], [0] * 4, 1 / 4),
        ([0, 1, 2], [0] * 3, 1),
        ([0, 0, 1, 1], [0, 0, 1, 1], 1),
    ],
)
def test_compute_min_p_value_counts_distinct_partitions(labels, strata, expected):
    assert compute_min_p_value(np.array(labels), np.array(strata)) == pytest.approx(expected)


def test_compute_q_values_matches_scipy_and_ignores_nan():
    p_values = np.random.default_rng(0).random(50) ** 3
    q_values = compute_q_values(np.append(np.nan, p_values))
    assert np.isnan(q_values[0])
    assert q_values[1:] == pytest.approx(false_discovery_control(p_values))
