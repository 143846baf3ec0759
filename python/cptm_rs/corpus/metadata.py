"""Metadata of the input rows, and their grouping into documents and perspectives."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cptm_rs._utils.batching import compute_offsets
from cptm_rs._utils.columns import (
    cast_to_text,
    find_column,
    find_first_column,
    normalize_key,
    normalize_keys,
    prepend_columns,
    unify_spellings,
)
from cptm_rs.errors import InputError
from cptm_rs.storage.archive import ArchiveContents

_SPEAKER_COLUMNS = ("speaker", "speaker_name", "spreker", "author")


@dataclass(frozen=True, eq=False)
class CorpusMetadata:
    """Per-row metadata. Its length is the number of documents, after merging by `merge_by`."""

    rows: pl.DataFrame
    """Each input row's metadata."""
    ids: pl.Series
    lengths: NDArray[np.int64]
    """Token count of each row, shape (n_rows,)."""
    perspective_columns: tuple[str, ...] = ()
    merge_by: str | None = None
    speaker_column: str | None = None
    digests: NDArray[np.uint64] | None = None
    """Each row's content digest. Only a model has them, from format version 2 on."""

    @classmethod
    def from_lengths(
        cls, lengths: NDArray[np.int64], rows: pl.DataFrame | None = None
    ) -> CorpusMetadata:
        """Build metadata with the default id and speaker columns; ids default to row indices."""
        indices = pl.int_range(len(lengths), eager=True).rename("id")
        if rows is None or not rows.width:
            return cls(indices.to_frame(), indices, lengths)
        ids = rows[name].rename("id") if (name := find_first_column(rows, ["id"])) else indices
        return cls(rows, ids, lengths, speaker_column=find_first_column(rows, _SPEAKER_COLUMNS))

    def __len__(self) -> int:
        return len(self.first_rows)

    @cached_property
    def row_perspectives(self) -> pl.Series:
        """Perspective of each row; null where any of `perspective_columns` is blank."""
        if not self.perspective_columns:
            return pl.repeat(None, len(self.ids), dtype=pl.String, eager=True).rename("perspective")
        parts = pl.DataFrame([unify_spellings(self.rows[c]) for c in self.perspective_columns])
        names = parts.select(perspective=pl.concat_str(pl.all(), separator="/")).to_series()
        if names.drop_nulls().n_unique() < parts.drop_nulls().n_unique():
            raise InputError("Joined by '/', two perspectives get the same name; rename one.")
        return names

    @cached_property
    def row_documents(self) -> NDArray[np.int64]:
        """Document index of each row. Documents are ordered by their first row."""
        if self.merge_by is None:
            return np.arange(len(self.ids))
        keys = pl.DataFrame(
            {"key": cast_to_text(self.rows[self.merge_by]), "perspective": self.row_perspectives}
        )
        row = pl.col("index")
        first = (
            pl.when(pl.col("key").is_null())
            .then(row)
            .otherwise(row.min().over("key", "perspective"))
        )
        indices = keys.with_row_index().select(first.rank("dense") - 1).to_series()
        return indices.cast(pl.Int64).to_numpy()

    @cached_property
    def first_rows(self) -> NDArray[np.intp]:
        """Index of each document's first row, shape (n_documents,)."""
        running_maxima = np.maximum.accumulate(self.row_documents)
        return np.flatnonzero(np.diff(running_maxima, prepend=-1))

    @cached_property
    def document_rows(self) -> tuple[NDArray[np.int64], NDArray[np.intp]]:
        """Offsets by document, shape (n_documents + 1,), into the rows sorted by document."""
        documents = self.row_documents
        return compute_offsets(np.bincount(documents)), np.argsort(documents, kind="stable")

    def find_top_rows(self, scores: NDArray[np.number]) -> NDArray[np.intp]:
        """Return each document's row with the highest score; ties go to the earlier row."""
        order = np.lexsort((-scores, self.row_documents))
        return order[np.searchsorted(self.row_documents[order], np.arange(len(self)))]

    @cached_property
    def perspectives(self) -> list[str]:
        names = self.row_perspectives.drop_nulls().unique()
        return sorted(names, key=lambda name: (name.casefold(), name))

    @cached_property
    def document_perspectives(self) -> NDArray[np.int32]:
        """Index of each document's perspective in `perspectives`, or -1."""
        names = self.row_perspectives.gather(self.first_rows).cast(pl.Enum(self.perspectives))
        return names.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()

    @cached_property
    def document_ids(self) -> pl.Series:
        """Id of each document; "key/perspective" for merged rows."""
        if self.merge_by is None:
            return self.ids
        key = cast_to_text(self.rows[self.merge_by])
        merged_id = pl.concat_str(pl.lit(key), pl.lit(self.row_perspectives), separator="/")
        ids = pl.select(id=pl.coalesce(merged_id, pl.lit(key), pl.lit(self.ids.cast(pl.String))))
        return ids.to_series().gather(self.first_rows)

    @cached_property
    def row_speakers(self) -> pl.Series | None:
        """Normalized speaker of each row, or None if no row has one."""
        if self.speaker_column is None:
            return None
        speakers = normalize_keys(self.rows[self.speaker_column]).rename("speaker")
        return speakers if speakers.count() else None

    @cached_property
    def other_columns(self) -> pl.DataFrame:
        """`rows`, without columns that only repeat the ids or the perspectives."""
        leading_columns = [self.ids.rename("id"), self.row_perspectives]
        return self.rows.drop(
            c.name
            for c in leading_columns
            if c.name in self.rows.columns and self.rows[c.name].equals(c)
        )

    @cached_property
    def documents(self) -> pl.DataFrame:
        """One row per document. A column holds lists if its values differ within a document."""
        leading_columns = [self.document_ids.rename("id")]
        if self.perspective_columns:
            leading_columns.append(self.row_perspectives.gather(self.first_rows))
        rows = self.other_columns
        if self.merge_by is not None:
            documents = pl.Series(self.row_documents)
            members = self.ids.to_frame("ids").group_by(documents.rename("d"), maintain_order=True)
            leading_columns.append(members.all()["ids"])
            rows = _merge_rows(rows, documents)
        return prepend_columns(rows, leading_columns)

    @cached_property
    def speaker_counts(self) -> pl.Series:
        """The number of speakers of each perspective; null where none is named."""
        counts = {}
        if self.speaker_column is not None:
            speakers = self.rows[self.speaker_column].rename("speaker")
            pairs = pl.DataFrame([self.row_perspectives, speakers]).unique()
            pairs = pairs.with_columns(normalize_keys(pairs["speaker"])).drop_nulls().unique()
            counts = dict(pairs["perspective"].value_counts().iter_rows())
        return pl.Series("speakers", [counts.get(name) for name in self.perspectives], pl.Int64)

    def take(self, rows: NDArray[np.integer]) -> CorpusMetadata:
        """Return the metadata of the row indices `rows`."""
        return replace(
            self,
            rows=self.rows[rows],
            ids=self.ids.gather(rows),
            lengths=self.lengths[rows],
            digests=None if self.digests is None else self.digests[rows],
        )

    def with_speakers(self, column: str) -> CorpusMetadata:
        """Return a copy whose speakers are in `column`. "id" also works for row numbers."""
        rows = self.rows
        if normalize_key(column) == "id" and not find_first_column(rows, [column]):
            rows = rows.with_columns(self.ids.rename("id"))
        return replace(self, rows=rows, speaker_column=find_column(rows, column))

    def to_parts(self) -> ArchiveContents:
        return {
            "rows": self.rows,
            "row_ids": pl.DataFrame({"id": self.ids, "tokens": self.lengths}),
            "perspective_columns": self.perspective_columns,
            "merge_by": self.merge_by,
            "speaker_column": self.speaker_column,
            "row_digests": self.digests,
        }

    @classmethod
    def from_parts(cls, parts: ArchiveContents) -> CorpusMetadata:
        return cls(
            parts["rows"],
            parts["row_ids"]["id"],
            parts["row_ids"]["tokens"].to_numpy(),
            tuple(parts["perspective_columns"]),
            parts["merge_by"],
            parts["speaker_column"],
            parts.get("row_digests"),
        )


def _merge_rows(rows: pl.DataFrame, documents: pl.Series) -> pl.DataFrame:
    """Aggregate `rows` by document, into lists where a column has several distinct values."""
    groups = rows.group_by(documents.rename("\0document"), maintain_order=True)
    lists = groups.agg(pl.all().drop_nulls().unique(maintain_order=True)).drop("\0document")
    return pl.DataFrame([c if (c.list.len() > 1).any() else c.list.first() for c in lists])
