"""The sampling units and control levels of a comparison, in the layout of the extension."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cptm_rs._utils.sparse import to_uint32
from cptm_rs.analysis.controls import Control
from cptm_rs.analysis.units import SamplingUnits


class Design(NamedTuple):
    """The fields of `cptm_terms::evidence::Design`. A cell is one unit within one level."""

    row_cells: NDArray[np.int32]
    cell_units: NDArray[np.uint32]
    cell_levels: NDArray[np.uint32]
    unit_groups: NDArray[np.uint32]
    group_count: int

    @classmethod
    def build(cls, units: SamplingUnits, control: Control) -> Design:
        is_used, row_cells = units.row_units >= 0, np.full(len(units.row_units), -1, np.int32)
        keys = units.row_units * control.level_count + control.row_levels
        cells, row_cells[is_used] = np.unique(keys[is_used], return_inverse=True)
        cell_units, cell_levels = map(to_uint32, np.divmod(cells, control.level_count))
        return cls(row_cells, cell_units, cell_levels, to_uint32(units.groups), units.n_groups)
