"""Type aliases for NumPy arrays."""

import numpy as np
from numpy.typing import NDArray

type BoolArray = NDArray[np.bool_]
type FloatArray = NDArray[np.float64]
type IndexArray = NDArray[np.intp]
type IntegerArray = NDArray[np.integer]
