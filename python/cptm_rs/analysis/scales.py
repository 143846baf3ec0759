"""Positions on dictionary scales: left-right, its subscales, and the user's own."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from cptm_rs._utils.arrays import BoolArray, FloatArray, IndexArray
from cptm_rs._utils.columns import format_values, normalize_key, normalize_keys
from cptm_rs._utils.logging import logger
from cptm_rs._utils.validation import validate_choice
from cptm_rs.analysis.concept_scores import (
    ConceptCounts,
    ConceptRates,
    compute_side_p_value,
    estimate_score_variance,
)
from cptm_rs.analysis.controls import resolve_control
from cptm_rs.analysis.grouping import RowGroups, group_rows
from cptm_rs.analysis.intervals import SamplingVariance
from cptm_rs.analysis.members import estimate_deviations, smooth_variances
from cptm_rs.analysis.units import SamplingUnits
from cptm_rs.corpus import Corpus
from cptm_rs.errors import InputError, SettingError
from cptm_rs.features.concept_matching import find_concept_matches, find_own_name_concepts
from cptm_rs.features.dictionaries import LEFT_RIGHT, SUBSCALES
from cptm_rs.models import FittedModel

MIN_EXPECTED_MATCHES = 10
"""The least text that is scored, as the number of matches at the corpus's rate."""
_MIN_SIDE_MATCHES = 5
"""The matches that each side of a scale needs in the whole corpus."""
_APPLICABILITY_LEVEL = 0.05
_NORMAL_QUANTILE = 1.959964
_NO_CONCEPTS = "the model was stored without concept counts, as by release 0.2.0; fit it again"


@dataclass(frozen=True, eq=False)
class _Scale:
    name: str
    concepts: pl.DataFrame
    rates: ConceptRates

    @property
    def signs(self) -> FloatArray:
        return self.concepts["sign"].to_numpy().astype(float)

    def find_scorable(self, counts: ConceptCounts) -> BoolArray:
        """Return which sets of rows have enough text, given enough matches in the corpus."""
        side_totals = np.bincount(self.signs > 0, self.rates.counts.sum(axis=0), 2)
        has_text = counts.expected.sum(axis=1) >= MIN_EXPECTED_MATCHES
        is_finite = np.isfinite(counts.compute_scores(self.signs))
        return np.asarray(has_text & is_finite & (side_totals.min() >= _MIN_SIDE_MATCHES))


class DictionaryScales:
    """The dictionary scales of a model, with expected counts within each level of `control`."""

    def __init__(self, fitted: FittedModel, control: str | None = None) -> None:
        self._fitted, metadata = fitted, fitted.metadata
        self._perspectives = group_rows(fitted)
        self._scales: dict[str, _Scale] = {}
        if (table := fitted.concepts) is None or table.concepts.is_empty():
            return
        row_perspectives = metadata.document_perspectives[metadata.row_documents]
        rates = ConceptRates.build(
            table.counts,
            metadata.lengths.astype(float),
            resolve_control(fitted, control, row_perspectives).row_levels,
            row_perspectives.astype(np.intp),
            ~find_own_name_concepts(table.concepts, metadata.perspectives),
        )
        concepts = table.concepts.with_row_index()
        for scale in concepts.partition_by("scale", maintain_order=True):
            parts = {scale["scale"][0]: scale}
            if scale["scale"][0] == LEFT_RIGHT:
                parts |= {name: scale.filter(subscale=name) for name in SUBSCALES}
            for name, part in parts.items():
                self._scales[name] = _Scale(
                    name, part, rates.select_concepts(part["index"].to_numpy())
                )

    @property
    def user_scale_names(self) -> list[str]:
        return [name for name in self._scales if name not in (LEFT_RIGHT, *SUBSCALES)]

    @cached_property
    def side_p_value(self) -> float | None:
        """The p-value of left-right against shuffled sides; None without two scorable parties."""
        scale, groups = self._scales[LEFT_RIGHT], self._perspectives
        counts = scale.rates.sum_by(groups.row_groups, len(groups))
        is_scorable = scale.find_scorable(counts)
        if is_scorable.sum() < 2:
            return None
        return compute_side_p_value(counts.take(is_scorable), scale.signs)

    @cached_property
    def null_reason(self) -> str | None:
        """Why left-right does not apply to the corpus, or None if it does."""
        if self._fitted.concepts is None:
            return _NO_CONCEPTS
        if LEFT_RIGHT not in self._scales:
            encoder = self._fitted.encoder
            if language := encoder and encoder.tagger_config.language:
                return f"there is no left-right dictionary for the language {language!r}"
            return "the corpus has no language; for files, give language (--language)"
        if self.side_p_value is None:
            return "fewer than two perspectives have enough text with left-right concepts"
        if self.side_p_value > _APPLICABILITY_LEVEL:
            return (
                "the perspectives differ no more between left and right concepts than between "
                f"random halves of them (p = {self.side_p_value:.2f}), as in a single-issue debate "
                "or in text that is not about politics"
            )
        return None

    def build_columns(
        self, groups: RowGroups, has_intervals: bool, topic: int | None = None
    ) -> pl.DataFrame:
        """Return each group's score on every scale, and each member's deviation from the party."""
        if topic is not None:
            logger.warning("Dictionary scales are null with topic (--topic): they use all text.")
        elif self.null_reason:
            logger.warning(f"left_right is null, because {self.null_reason}.")
        are_members, units = groups.speaker_column is not None, None
        if self._scales and (has_intervals or are_members):
            units = SamplingUnits.from_groups(self._fitted, groups.row_groups, len(groups))
        columns: dict[str, FloatArray] = {}
        for name in (LEFT_RIGHT, *SUBSCALES, *self.user_scale_names):
            is_applicable = topic is None and (
                not self.null_reason or name in self.user_scale_names
            )
            estimates: tuple[FloatArray, ...] = (np.full(len(groups), np.nan),) * 4
            if is_applicable and are_members:
                assert units is not None
                estimates = self._estimate_members(self._scales[name], groups, units)
            elif is_applicable:
                scores, variance = self._estimate_groups(self._scales[name], groups, units)
                estimates = scores, variance.compute_margins()
            scores, margins = estimates[:2]
            columns |= _name_columns(name, scores, margins, has_intervals)
            if name in SUBSCALES:
                continue
            if are_members:
                columns |= _name_columns(
                    f"{name}_deviation", estimates[2], estimates[3], has_intervals
                )
            if is_applicable:
                _log_null_scores(self._scales[name], scores, margins, units)
        return pl.DataFrame(columns).fill_nan(None)

    def build_concept_table(self, groups: RowGroups, scale_name: str) -> pl.DataFrame:
        """Return each group's concepts, with the largest contributions to its score first."""
        if scale_name in (LEFT_RIGHT, *SUBSCALES):
            if LEFT_RIGHT not in self._scales:
                raise InputError(
                    f"The model has no left-right concepts, because {self.null_reason}."
                )
            if self.null_reason:
                logger.warning(f"The contributions are null, because {self.null_reason}.")
        scale = self._scales[validate_choice("scale (--scale)", scale_name, self._scales)]
        counts = scale.rates.sum_by(groups.row_groups, len(groups))
        is_scored = scale.find_scorable(counts) & (
            self.null_reason is None or scale_name in self.user_scale_names
        )
        contributions = counts.compute_contributions(scale.signs)
        group_indices, concept_indices = np.nonzero(counts.expected > 0)
        concepts = scale.concepts[concept_indices]
        table = pl.DataFrame(
            {
                "concept": concepts["concept"],
                "side": concepts["side"],
                "count": counts.observed[group_indices, concept_indices].astype(np.int64),
                "expected": counts.expected[group_indices, concept_indices],
                "contribution": np.where(
                    is_scored[group_indices], contributions[group_indices, concept_indices], np.nan
                ),
                "words": concepts["patterns"],
            }
        ).fill_nan(None)
        order = np.lexsort((-table["contribution"].abs().fill_null(0).to_numpy(), group_indices))
        return groups.attach_keys(table[order], group_indices[order])

    def estimate_left_right(self, groups: RowGroups) -> tuple[FloatArray, SamplingVariance]:
        """Return the groups' left-right scores and their variance. Requires no `null_reason`."""
        units = SamplingUnits.from_groups(self._fitted, groups.row_groups, len(groups))
        return self._estimate_groups(self._scales[LEFT_RIGHT], groups, units)

    @staticmethod
    def _estimate_groups(
        scale: _Scale, groups: RowGroups, units: SamplingUnits | None
    ) -> tuple[FloatArray, SamplingVariance]:
        """Return the scores and their variance, which is NaN without independent `units`."""
        counts = scale.rates.sum_by(groups.row_groups, len(groups))
        scores = np.where(scale.find_scorable(counts), counts.compute_scores(scale.signs), np.nan)
        if units is None or not units.is_independent.any():
            return scores, SamplingVariance(*np.full((2, len(groups)), np.nan))
        unit_counts = scale.rates.sum_by(units.row_units, len(units))
        variance = estimate_score_variance(unit_counts, units, scale.signs)
        is_known = units.is_independent & (variance.variances > 0)
        return scores, replace(variance, variances=np.where(is_known, variance.variances, np.nan))

    @staticmethod
    def _estimate_members(
        scale: _Scale, members: RowGroups, units: SamplingUnits
    ) -> tuple[FloatArray, ...]:
        """Return the positions, their half-widths, the deviations and their half-widths."""
        parties = _find_parties(members)
        unit_counts = scale.rates.sum_by(units.row_units, len(units))
        counts = unit_counts.sum_by(units.groups, len(members))
        party_counts = counts.sum_by(parties, int(parties.max()) + 1)
        variance = estimate_score_variance(unit_counts, units, scale.signs)
        sizes = np.maximum(counts.expected.sum(axis=1), 1e-9)
        scorable = np.flatnonzero(scale.find_scorable(counts))
        variances = smooth_variances(variance.take(scorable), sizes[scorable])
        # With one document per member, the Poisson variance is the only estimate.
        poisson_variances = counts.take(scorable).compute_poisson_variances(scale.signs)
        estimates = np.full((4, len(members)), np.nan)
        if len(scorable):
            posterior = estimate_deviations(
                counts.take(scorable).compute_scores(scale.signs),
                np.where(np.isnan(variances), poisson_variances, variances),
                parties[scorable],
            )
            has_peers = np.bincount(parties[scorable])[parties[scorable]] > 1
            quantiles = np.where(np.isnan(variances), np.nan, _NORMAL_QUANTILE)
            estimates[:, scorable] = [
                party_counts.compute_scores(scale.signs)[parties[scorable]] + posterior.means,
                quantiles * np.sqrt(posterior.position_variances),
                np.where(has_peers, posterior.means, np.nan),
                quantiles * np.sqrt(posterior.variances),
            ]
        return tuple(estimates)


def find_concept(fitted: FittedModel, corpus: Corpus, name: Any) -> IndexArray:
    """Return the token positions in `corpus` that count for the concept `name`."""
    if fitted.concepts is None:
        raise InputError(f"There are no concepts, because {_NO_CONCEPTS}.")
    concepts = fitted.concepts.concepts
    selected = concepts.filter(normalize_keys(concepts["concept"]) == normalize_key(str(name)))
    if selected.is_empty():
        raise SettingError(
            f"There is no concept {name!r}; there are {format_values(concepts['concept'])}."
        )
    positions = find_concept_matches(corpus.tokens, selected, fitted.metadata)[0]
    if not len(positions):
        raise InputError(f"The concept {name!r} does not occur in the corpus.")
    return positions


def _find_parties(members: RowGroups) -> IndexArray:
    """Return the index of each member's combination of the keys other than the speaker."""
    keys = members.keys.drop(members.speaker_column or ())
    return keys.select(pl.struct(pl.all()).rank("dense") - 1).to_series().cast(int).to_numpy()


def _name_columns(
    name: str, values: FloatArray, margins: FloatArray, has_intervals: bool
) -> dict[str, FloatArray]:
    bounds = {f"{name}_low": values - margins, f"{name}_high": values + margins}
    return {name: values, **(bounds if has_intervals else {})}


def _log_null_scores(
    scale: _Scale,
    scores: FloatArray,
    margins: FloatArray,
    units: SamplingUnits | None,
) -> None:
    if null_count := int(np.isnan(scores).sum()):
        logger.warning(
            f"{scale.name} is null for {null_count:,} of {len(scores):,} rows with too little "
            f"text: a score needs {MIN_EXPECTED_MATCHES} expected matches, and each side of the "
            f"scale {_MIN_SIDE_MATCHES} in the corpus."
        )
    if (
        units is not None
        and not units.null_reason
        and (np.isnan(margins) & ~np.isnan(scores)).any()
    ):
        # The caller reports unknown speakers once, for all columns.
        logger.warning(f"Intervals of {scale.name} are null where there is a single document.")
