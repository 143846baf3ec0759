import numpy as np
import pytest

from cptm_rs.analysis.regression.least_squares import ClusteredRegression


@pytest.mark.parametrize("seed", range(5))
def test_estimate_on_cells_equals_dense_cr2_on_rows(seed):
    rng = np.random.default_rng(seed)
    cell_clusters = np.repeat(np.arange(8), rng.integers(1, 7, 8))
    cell_design = np.column_stack(
        [np.ones(len(cell_clusters)), rng.normal(size=(len(cell_clusters), 2))]
    )
    cells = np.repeat(np.arange(len(cell_clusters)), rng.integers(1, 4, len(cell_clusters)))
    design, clusters, outcome = (
        cell_design[cells],
        cell_clusters[cells],
        rng.normal(size=len(cells)),
    )

    # Bell and McCaffrey's definitions, with a matrix entry for each pair of rows.
    solver = np.linalg.pinv(design)
    residual_maker = np.eye(len(cells)) - design @ solver
    scores = []
    for cluster in range(8):
        rows = clusters == cluster
        values, vectors = np.linalg.eigh(residual_maker[np.ix_(rows, rows)])
        scores.append(
            solver[:, rows] @ (vectors / np.sqrt(values)) @ vectors.T @ residual_maker[rows]
        )
    scores = np.stack(scores, axis=1)
    eigenvalues = np.linalg.eigvalsh(scores @ scores.mT)

    regression = ClusteredRegression(cell_design, np.bincount(cells), cell_clusters)
    sums = np.bincount(cells, outcome)[:, None]
    actual = regression.estimate(np.eye(3), sums, 0.25 * np.bincount(cells)[:, None])
    np.testing.assert_allclose(actual.estimates[:, 0], solver @ outcome)
    np.testing.assert_allclose(
        actual.variances[:, 0], ((scores @ outcome) ** 2).sum(1) + 0.25 * (solver**2).sum(1)
    )
    np.testing.assert_allclose(
        regression.compute_degrees_of_freedom(np.eye(3)),
        eigenvalues.sum(1) ** 2 / (eigenvalues**2).sum(1),
    )
