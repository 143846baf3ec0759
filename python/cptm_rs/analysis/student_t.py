"""Critical values of Student's t, without the 0.3 s that importing `scipy.special` takes."""

import math

import numpy as np

from cptm_rs._utils.arrays import FloatArray, IndexArray

_QUADRATURE_ORDER, _NEWTON_STEPS = 32, 16


def compute_critical_values(degrees_of_freedom: IndexArray, confidence: float) -> FloatArray:
    """Return each t with P(|T| < t) = `confidence`; NaN where `degrees_of_freedom` is under 1."""
    degrees, inverse = np.unique(np.maximum(degrees_of_freedom, 1), return_inverse=True)
    # With t = sqrt(degrees) * tan(angle), the density is scale * cos(angle) ** (degrees - 1).
    log_ratios = [math.lgamma((value + 1) / 2) - math.lgamma(value / 2) for value in degrees]
    scales = 2 * np.exp(log_ratios) / math.sqrt(math.pi)
    nodes, weights = np.polynomial.legendre.leggauss(_QUADRATURE_ORDER)
    # The integral is concave, so Newton's method converges from below.
    angles = np.zeros(len(degrees))
    for _ in range(_NEWTON_STEPS):
        densities = scales * np.cos(np.outer((nodes + 1) / 2, angles)) ** (degrees - 1)
        coverage = weights @ densities * angles / 2
        angles += (confidence - coverage) / (scales * np.cos(angles) ** (degrees - 1))
    critical_values = np.sqrt(degrees) * np.tan(angles)
    return np.asarray(np.where(degrees_of_freedom < 1, np.nan, critical_values[inverse]))
