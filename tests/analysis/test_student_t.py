import numpy as np
import pytest
from scipy.special import stdtrit

from cptm_rs.analysis.student_t import compute_critical_values


@pytest.mark.parametrize("confidence", [0.5, 0.95, 0.99])
def test_compute_critical_values_matches_scipy(confidence: float) -> None:
    degrees = np.array([7, -1, 0, *range(1, 200), 10**4, 10**6])
    expected = stdtrit(degrees.astype(float), (1 + confidence) / 2)
    np.testing.assert_allclose(compute_critical_values(degrees, confidence), expected, rtol=1e-7)
