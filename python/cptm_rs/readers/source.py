"""The return type of every reader."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from cptm_rs._utils.columns import concat_frames, find_first_column, normalize_keys
from cptm_rs.languages import resolve_language_code

SPEECH_COLUMNS = dict.fromkeys(("id", "party", "speaker", "date", "debate_id"), pl.String)
"""Columns that every non-tabular format provides, null where unknown."""


@dataclass(frozen=True, eq=False)
class Source:
    """Documents as read, before tagging and row transforms."""

    rows: pl.DataFrame
    """Metadata as strings, one row per document."""
    text_indices: pl.Series
    """Each row's text index in the `ContentStore`; null where the row is already tagged."""
    tagged_indices: pl.Series
    """Each row's index among the store's tagged documents; valid only if it has no text."""
    language: str | None = None
    dropped: dict[str, int] = field(default_factory=dict)
    """Number of dropped rows, by reason."""

    @classmethod
    def from_texts(
        cls, rows: pl.DataFrame, indices: pl.Series, language: str | None = None
    ) -> Source:
        return cls(rows, indices, indices.clear(len(indices)), language)

    @classmethod
    def from_tokens(
        cls, rows: pl.DataFrame, indices: pl.Series, language: str | None = None
    ) -> Source:
        return cls(rows, indices.clear(len(indices)), indices, language)

    def drop_rows(self, is_dropped: pl.Series, reason: str) -> Source:
        """Drop the rows where `is_dropped` is true, and count them under `reason`."""
        is_retained = ~is_dropped.fill_null(False)
        if is_retained.all():
            return self
        dropped = Counter(self.dropped) + Counter({reason: int((~is_retained).sum())})
        return Source(
            self.rows.filter(is_retained),
            self.text_indices.filter(is_retained),
            self.tagged_indices.filter(is_retained),
            self.language,
            dict(dropped),
        )

    def with_rows(self, rows: pl.DataFrame) -> Source:
        return replace(self, rows=rows)


def build_speech_rows(records: Sequence[Mapping[str, str | None]]) -> pl.DataFrame:
    """Build a string frame with `SPEECH_COLUMNS` and every other key of `records`."""
    schema = SPEECH_COLUMNS | {name: pl.String for record in records for name in record}
    return pl.DataFrame({name: [record.get(name) for record in records] for name in schema}, schema)


def get_declared_languages(rows: pl.DataFrame) -> set[str]:
    """Return the declared languages, as codes where known; "" represents rows without one."""
    column = find_first_column(rows, ["lang", "language"])
    declared = normalize_keys(rows[column]).unique() if column else [None]
    return {resolve_language_code(name) if name else "" for name in declared}


def get_common_language(rows: pl.DataFrame) -> str | None:
    """Return the two-letter language code that all rows declare, or None."""
    codes = get_declared_languages(rows)
    return code if len(codes) == 1 and len(code := codes.pop()) == 2 else None


def concat_sources(parts: Sequence[Source]) -> Source:
    if len(parts) == 1:
        return parts[0]
    # The result has a language only if every non-empty part declares the same one.
    languages = {part.language for part in parts if part.rows.height}
    return Source(
        concat_frames([part.rows for part in parts]),
        pl.concat([part.text_indices for part in parts], rechunk=True),
        pl.concat([part.tagged_indices for part in parts], rechunk=True),
        languages.pop() if len(languages) == 1 else None,
        dict(sum((Counter(part.dropped) for part in parts), Counter[str]())),
    )
