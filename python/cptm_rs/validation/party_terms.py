"""A model's perspectives as parties and terms, and when each term ran."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from cptm_rs._utils.columns import find_first_column, unify_spellings
from cptm_rs.corpus import CorpusMetadata
from cptm_rs.readers.periods import get_date_ranges

_MAX_OVERLAP = 1.5
"""Terms are consecutive. Concurrent values, such as chambers, overlap more than this."""
_MAX_GAP = np.timedelta64(550, "D")
"""A term further than this from a text is not the one before or after it."""


@dataclass(frozen=True, eq=False)
class PartyTerms:
    """The party and term of each perspective, and the date range of each term."""

    perspectives: pl.DataFrame
    """perspective, party, term. The term is null where the model has none."""
    party_column: str
    term_column: str | None
    spans: pl.DataFrame
    """term, first, last: the dates of its speeches, in order. Empty without dates."""

    @classmethod
    def build(
        cls, metadata: CorpusMetadata, date: str | None, date_order: str | None
    ) -> PartyTerms:
        """Derive parties and terms. Of two perspective columns, the term is the consecutive one."""
        columns = [unify_spellings(metadata.rows[name]) for name in metadata.perspective_columns]
        date_ranges = get_optional_date_ranges(metadata.rows, date, date_order)
        party, term = columns[0], pl.repeat(None, len(columns[0]), dtype=pl.String, eager=True)
        term_column = None
        if len(columns) == 2:
            overlaps = [_compute_overlap(_compute_spans(date_ranges, column)) for column in columns]
            if overlaps[0] < min(overlaps[1], _MAX_OVERLAP):
                columns.reverse()
            party = columns[0]
            if min(overlaps) < _MAX_OVERLAP or not date_ranges["first"].count():
                term, term_column = columns[1], columns[1].name
        perspectives = pl.DataFrame(
            {"perspective": metadata.row_perspectives, "party": party, "term": term}
        )
        distinct = perspectives.drop_nulls("perspective").unique().sort("perspective")
        spans = _compute_spans(date_ranges, term if term_column else term.fill_null(""))
        return cls(distinct, party.name, term_column, spans)

    def find_adjacent_terms(self, date_ranges: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
        """Return the last term to begin before each date range, and the first to begin after.

        A text of which only the year is known comes before any term that begins in that year, as
        a manifesto does.
        """
        starts, ends = (self.spans[name].to_numpy() for name in ("first", "last"))
        first, last = date_ranges["first"].to_numpy(), date_ranges["last"].to_numpy()
        following = np.searchsorted(starts, first)
        before, after = np.maximum(following - 1, 0), np.minimum(following, len(starts) - 1)
        has_previous = (following > 0) & (first - ends[before] <= _MAX_GAP)
        has_next = (following < len(starts)) & (starts[after] - last <= _MAX_GAP)
        return self._get_term_names(before, has_previous), self._get_term_names(after, has_next)

    def find_overlapping_term(self, date_ranges: pl.DataFrame) -> pl.Series:
        """Return the term that overlaps each date range most, or null if none does."""
        starts, ends = (self.spans[name].to_numpy() for name in ("first", "last"))
        first, last = (date_ranges[name].to_numpy()[:, None] for name in ("first", "last"))
        overlaps = np.minimum(last, ends) - np.maximum(first, starts)
        return self._get_term_names(
            overlaps.argmax(axis=1), overlaps.max(axis=1) >= np.timedelta64(0, "D")
        )

    def _get_term_names(self, indices: Any, is_known: Any) -> pl.Series:
        names = self.spans["term"].gather(indices)
        return pl.select(pl.when(pl.Series(is_known)).then(names)).to_series()


def get_optional_date_ranges(
    rows: pl.DataFrame, date: str | None = "date", order: str | None = None
) -> pl.DataFrame:
    """Return each row's `first` and `last` day, null where it has no date."""
    if date and (date != "date" or find_first_column(rows, ["date", "year"])):
        return get_date_ranges(rows, date, order)
    unknown = pl.repeat(None, rows.height, dtype=pl.Date, eager=True)
    return pl.DataFrame({"first": unknown, "last": unknown})


def _compute_spans(date_ranges: pl.DataFrame, terms: pl.Series) -> pl.DataFrame:
    by_term = date_ranges.with_columns(term=terms).drop_nulls().group_by("term")
    return by_term.agg(pl.col("first").min(), pl.col("last").max()).sort("first", "term")


def _compute_overlap(spans: pl.DataFrame) -> float:
    """Return the mean number of spans that contain a day."""
    if spans.is_empty():
        return np.inf
    first, last = (spans[name].to_physical().to_numpy() for name in ("first", "last"))
    return float((last - first + 1).sum() / (last.max() - first.min() + 1))
