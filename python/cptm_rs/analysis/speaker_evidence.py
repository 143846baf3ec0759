"""The terms that a group's speakers use more than other speakers do. See docs/frames.md."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csc_array

from cptm_rs import _native
from cptm_rs._utils.arrays import BoolArray, FloatArray, IndexArray
from cptm_rs._utils.sparse import to_uint32
from cptm_rs.analysis.comparison import MIN_SPEAKERS, Comparison
from cptm_rs.analysis.design import Design

_MIN_SPEAKER_TERMS, _MIN_DOCUMENT_TERMS = 5, 1
"""A short document, unlike a speaker, rarely reaches the minimum for speakers."""
_PSEUDO_COUNT_RANGE, _TERMS_PER_PSEUDO_COUNT = (2, 8), 50
"""z gets the variance of a term with the pseudo-count, which damps rare terms. The count grows with
the number of terms tested, since more of them reach a given z by chance."""
_OUTSIDE_WEIGHT, _OUTSIDE_Z_RANGE = 0.3, (1, 4)
"""Strength is z plus the weight times the part of the z outside the scope that is in the range."""
_LARGE_GROUP_UNITS = 10
_SMALL_GROUP_Z_RATIO, _SMALL_GROUP_RESIDUAL = 0.7, 8
"""S units give a z of about sqrt(S) at most. Part of that suffices if the token counts agree."""
_RESIDUAL_DAMPING = 2


class ListingRule(NamedTuple):
    """The minimums that a distinctive term reaches."""

    z: float
    strength: float
    rate_ratio: float


class WeightedCounts(NamedTuple):
    """The fields of `cptm_terms::evidence::Scope`: counts of input rows by terms, with weights."""

    offsets: NDArray[np.uint32]
    rows: NDArray[np.uint32]
    counts: NDArray[np.float32]
    row_weights: NDArray[np.float32]
    term_weights: NDArray[np.float32]
    has_odds: bool = False

    @classmethod
    def from_matrix(cls, matrix: csc_array) -> WeightedCounts:
        """Give every entry of `matrix` a weight of 1."""
        return cls(
            to_uint32(matrix.indptr),
            to_uint32(matrix.indices),
            matrix.data.astype(np.float32, copy=False),
            np.ones(matrix.shape[0], np.float32),
            np.ones(matrix.shape[1], np.float32),
        )

    def expand_rows(self, rows: IndexArray, row_count: int) -> WeightedCounts:
        """Renumber the rows as `rows`, among `row_count`. The other rows are empty."""
        row_weights = np.zeros(row_count, np.float32)
        row_weights[rows] = self.row_weights
        return self._replace(rows=to_uint32(rows)[self.rows], row_weights=row_weights)


class TermComparison:
    """Compares the groups' terms in any number of scopes, such as topics, of one corpus."""

    def __init__(self, comparison: Comparison, corpus_counts: WeightedCounts) -> None:
        self.names, self.is_descriptive = comparison.names, comparison.is_descriptive
        self._design = Design.build(comparison.units, comparison.control)
        self._min_unit_size, self._small_group_units = _MIN_SPEAKER_TERMS, 0
        if comparison.is_descriptive:
            self._min_unit_size, self._small_group_units = _MIN_DOCUMENT_TERMS, _LARGE_GROUP_UNITS
        self._corpus = self._find_candidates(corpus_counts)
        self._corpus_damping = _compute_damping(self._corpus)
        self._corpus_keys = self._compute_keys(self._corpus.terms, self._corpus.groups)

    def compare(
        self, counts: WeightedCounts, corpus_terms: IndexArray | None = None
    ) -> SpeakerEvidence:
        """Return the evidence in one scope.

        If the scope has a vocabulary of its own, `corpus_terms` gives each term's index in the
        corpus's, or -1.
        """
        found = self._find_candidates(counts)
        terms = found.terms if corpus_terms is None else corpus_terms[found.terms]
        counts_tokens = found.unit_counts < self._small_group_units
        return SpeakerEvidence(found, self._compute_outside_z(found, terms), counts_tokens)

    def _find_candidates(self, counts: WeightedCounts) -> _native.Evidence:
        return _native.compare_groups(
            counts, self._design, self._min_unit_size, MIN_SPEAKERS, self._small_group_units
        )

    def _compute_keys(self, terms: NDArray[np.integer], groups: NDArray[np.uint32]) -> IndexArray:
        return terms.astype(np.intp) * self._design.group_count + groups

    def _compute_outside_z(
        self, found: _native.Evidence, corpus_terms: NDArray[np.integer]
    ) -> FloatArray:
        """Return the z of each candidate in the corpus without the scope, or 0 if not positive."""
        corpus, keys = self._corpus, self._compute_keys(corpus_terms, found.groups)
        if not len(self._corpus_keys):
            return np.zeros(len(keys))
        indices = np.searchsorted(self._corpus_keys[:-1], keys)
        scores = (corpus.scores[indices] - found.scores) * (self._corpus_keys[indices] == keys)
        variances = (corpus.variances[indices] - found.variances).clip(0)
        return _compute_z(scores.clip(0), variances, self._corpus_damping[found.groups])


@dataclass(frozen=True, eq=False)
class SpeakerEvidence:
    """The statistics in one scope of each candidate: a term that a group's units support."""

    candidates: _native.Evidence
    outside_z: FloatArray
    counts_tokens: BoolArray
    """Whether each group consists of so few documents that tokens are the only evidence."""

    @property
    def unit_counts(self) -> IndexArray:
        """Each group's number of units with enough terms in the scope."""
        return self.candidates.unit_counts.astype(np.intp)

    def find_distinctive_terms(self, rule: ListingRule) -> pl.DataFrame:
        """Return group, term, count, speakers, z, strength and other_count, in order of term."""
        found, groups = self.candidates, self.candidates.groups
        counts, shares = found.counts, found.expected_shares.astype(float)
        other_counts = (found.total_counts - counts).clip(0)
        expected = other_counts * shares / (1 - shares).clip(1e-9)
        residuals = (counts - expected) / np.sqrt(expected + _RESIDUAL_DAMPING)
        z = _compute_z(found.scores, found.variances, _compute_damping(found)[groups])
        z = np.where(self.counts_tokens[groups], residuals, z)
        outside_z = self.outside_z.clip(*_OUTSIDE_Z_RANGE) - _OUTSIDE_Z_RANGE[0]
        strengths = z + _OUTSIDE_WEIGHT * outside_z
        is_near_limit = z >= _SMALL_GROUP_Z_RATIO * np.sqrt(self.unit_counts[groups])
        is_listed = (z >= rule.z) & (strengths >= rule.strength)
        is_listed |= is_near_limit & (residuals >= _SMALL_GROUP_RESIDUAL)
        # A share of 1 means that no other group speaks in the levels that have the term.
        is_listed &= (counts >= rule.rate_ratio * expected) & (shares < 1 - 1e-5)
        columns: dict[str, NDArray[Any]] = {
            "group": groups.astype(np.int64),
            "term": found.terms.astype(np.int64),
            "count": counts,
            "speakers": _round_users(found.users),
            "z": z,
            "strength": strengths,
            "other_count": other_counts,
        }
        return pl.DataFrame({name: values[is_listed] for name, values in columns.items()})

    def find_shared_terms(self) -> pl.DataFrame:
        """Return term, count, speakers and rate of the terms that each large group supports."""
        found = self.candidates
        min_units = np.clip(np.sort(self.unit_counts)[-2], 1, _LARGE_GROUP_UNITS)
        is_large = self.unit_counts >= min_units
        indices = np.flatnonzero(is_large[found.groups])
        _, starts, group_counts = np.unique(
            found.terms[indices], return_index=True, return_counts=True
        )
        indices = indices[starts[group_counts >= max(2, is_large.sum())]]
        columns = {
            "term": found.terms[indices].astype(np.int64),
            "count": found.total_counts[indices],
            "speakers": _round_users(found.total_users[indices]),
            "rate": found.total_counts[indices] / found.token_counts.sum(),
        }
        return pl.DataFrame(columns)


def _compute_damping(found: _native.Evidence) -> FloatArray:
    """Return the variance that the pseudo-count adds, for each group."""
    term_count = np.count_nonzero(np.diff(found.terms)) + 1
    pseudo_count = np.clip(term_count / _TERMS_PER_PSEUDO_COUNT, *_PSEUDO_COUNT_RANGE)
    return np.asarray(pseudo_count * found.unit_variances.astype(float))


def _compute_z(
    scores: NDArray[np.floating], variances: NDArray[np.floating], damping: FloatArray
) -> FloatArray:
    return np.asarray(scores / np.sqrt((variances + damping).clip(1e-12)))


def _round_users(users: NDArray[np.float32]) -> NDArray[np.int64]:
    """Round half up, as the extension does when it requires `MIN_SPEAKERS`."""
    return (users + 0.5).astype(np.int64)
