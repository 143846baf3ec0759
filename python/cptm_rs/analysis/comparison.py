"""The groups, sampling units and control levels of a comparison of words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from cptm_rs._utils.arrays import BoolArray, IndexArray
from cptm_rs._utils.columns import cast_to_text, format_cell, format_values, normalize_key
from cptm_rs._utils.logging import logger
from cptm_rs.analysis.controls import Control, resolve_control
from cptm_rs.analysis.units import SamplingUnits, get_row_values
from cptm_rs.errors import InputError, SettingError
from cptm_rs.models import FittedModel

MIN_SPEAKERS = 3
"""The number of a group's speakers that must use a listed term."""
_MAX_CONTRAST_VALUES = 1000


@dataclass(frozen=True, eq=False)
class Comparison:
    """Groups of input rows, to be compared within each level of a control."""

    names: list[str]
    units: SamplingUnits
    control: Control
    is_descriptive: bool
    """Whether the units are documents, because no group has two known speakers."""

    @classmethod
    def build(
        cls,
        fitted: FittedModel,
        control: str | None = None,
        contrast: str | None = None,
        between: Sequence[str] | None = None,
        row_mask: BoolArray | None = None,
    ) -> Comparison:
        """Compare the perspectives or the values of `contrast`; all, or those in `between`."""
        names, groups = _get_groups(fitted, contrast)
        if between is not None:
            indices = _find_group_indices(names, between)
            new_indices = np.full(len(names) + 1, -1)
            new_indices[indices] = range(len(indices))
            names, groups = [names[index] for index in indices], new_indices[groups]
        pairs = pl.DataFrame({"group": groups}).with_columns(speaker=fitted.metadata.row_speakers)
        is_descriptive = pairs.filter(groups >= 0).drop_nulls().unique()["group"].is_unique().all()
        units = SamplingUnits.from_groups(fitted, groups, len(names), exchangeable=True)
        if row_mask is not None:
            # A period with one speaker in each group must not fall back to documents as units.
            units = replace(units, row_units=np.where(row_mask, units.row_units, -1))
        return cls(names, units, resolve_control(fitted, control, groups), is_descriptive)

    def log_limits(self, fitted: FittedModel) -> None:
        """Report a descriptive comparison, and the groups that can have no list."""
        if self.is_descriptive:
            logger.warning(
                "No perspective has two known speakers, so these lists are descriptive: their "
                "units are documents, and one author's word can pass as a group's."
            )
            return
        if fitted.metadata.merge_by is not None and fitted.merged_row_topics is None:
            logger.warning(
                "Format version 1 has no counts by row, so a merged document counts for the "
                "speaker of its longest row; refit the model for exact speaker counts."
            )
        if small := [self.names[i] for i in np.flatnonzero(self.units.counts < MIN_SPEAKERS)]:
            logger.warning(
                f"Groups of fewer than {MIN_SPEAKERS} known speakers have no distinctive words: "
                f"{format_values(small)}."
            )


def _get_groups(fitted: FittedModel, contrast: str | None) -> tuple[list[str], IndexArray]:
    """Return the group names, and each row's group index or -1."""
    metadata = fitted.metadata
    if contrast is None:
        groups = metadata.document_perspectives[metadata.row_documents]
        return metadata.perspectives, groups.astype(np.intp)
    values = get_row_values(fitted, contrast)
    names = cast_to_text(values.drop_nulls().unique().sort()).to_list()
    if not 2 <= len(names) <= _MAX_CONTRAST_VALUES:
        raise InputError(
            f"contrast (--contrast) needs a column with 2 to {_MAX_CONTRAST_VALUES:,} values; "
            f"{contrast!r} has {len(names):,}."
        )
    return names, (values.rank("dense").fill_null(0).cast(pl.Int64) - 1).to_numpy()


def _find_group_indices(names: list[str], between: Sequence[str]) -> list[int]:
    keys = {normalize_key(name): index for index, name in enumerate(names)}
    values = [between] if isinstance(between, str) else list(between)
    indices = [keys.get(normalize_key(format_cell(value) or ""), -1) for value in values]
    if -1 in indices or len(set(indices)) < 2:
        raise SettingError(
            f"between (--between) must name two or more of {format_values(names)}, not {between!r}."
        )
    return list(dict.fromkeys(indices))
