"""Row selection and column roles of `Corpus.read`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cptm_rs._utils.columns import find_column, format_values, normalize_key
from cptm_rs.corpus.metadata import CorpusMetadata
from cptm_rs.corpus.row_transforms import RowTransforms, transform_rows
from cptm_rs.errors import InputError, SettingError


@dataclass(frozen=True)
class CorpusOptions:
    """Column names by role, and the row transforms. None selects the default."""

    perspective: Sequence[str] | None
    merge_by: str | None
    id: str | None
    speaker: str | None
    transforms: RowTransforms

    def __post_init__(self) -> None:
        perspective = self.perspective or ()
        names = [*perspective] if isinstance(perspective, Iterable) else [perspective]
        for name in [*names, self.merge_by, self.id, self.speaker]:
            if name is not None and not isinstance(name, str):
                raise SettingError(f"Expected a column name (str), got {name!r}.")

    def with_defaults(self, prepared: CorpusMetadata) -> CorpusOptions:
        """Return a copy whose unset roles are those of the `prepared` corpus."""
        return replace(
            self,
            perspective=prepared.perspective_columns
            if self.perspective is None
            else self.perspective,
            merge_by=prepared.merge_by if self.merge_by is None else self.merge_by,
            speaker=prepared.speaker_column if self.speaker is None else self.speaker,
        )

    def to_arguments(self) -> dict[str, Any]:
        """Return these options as keyword arguments of `Corpus.read`."""
        roles = {name: value for name, value in vars(self).items() if name != "transforms"}
        return roles | vars(self.transforms)

    def get_required_columns(self) -> list[str]:
        """Return the columns that the input must contain."""
        speaker = None if normalize_key(self.speaker or "") == "id" else self.speaker
        return [
            name for name in (*(self.perspective or ()), self.merge_by, self.id, speaker) if name
        ]

    def apply(
        self, input_metadata: CorpusMetadata
    ) -> tuple[CorpusMetadata, NDArray[np.int64], dict[str, int]]:
        """Return the selected rows, their input indices, and the dropped row counts by reason."""
        transformed = transform_rows(input_metadata.rows, self.transforms, self.perspective or ())
        rows = transformed.rows
        metadata = CorpusMetadata(
            rows,
            rows[find_column(rows, self.id)].rename("id")
            if self.id
            else input_metadata.ids.gather(transformed.kept),
            input_metadata.lengths[transformed.kept],
            tuple(dict.fromkeys(find_column(rows, name) for name in self.perspective or ())),
            find_column(rows, self.merge_by) if self.merge_by else None,
            input_metadata.speaker_column,
        )
        if self.speaker:
            metadata = metadata.with_speakers(self.speaker)
        if metadata.perspective_columns and not metadata.perspectives:
            raise InputError(
                f"No row has a value for {format_values(metadata.perspective_columns)}."
            )
        return metadata, transformed.kept, transformed.dropped
