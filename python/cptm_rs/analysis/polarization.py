"""Polarization by period, overall or by topic, and its trend. See docs/time.md."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.sparse import csr_array
from scipy.special import stdtr, stdtrit

from cptm_rs._utils.arrays import FloatArray, IndexArray, IntegerArray
from cptm_rs._utils.batching import compute_offsets
from cptm_rs._utils.columns import find_first_column
from cptm_rs._utils.logging import logger
from cptm_rs._utils.progress import track_progress
from cptm_rs._utils.sparse import build_indicator_matrix, build_sparse_counts
from cptm_rs._utils.validation import validate_choice
from cptm_rs.analysis.assortativity import Assortativity, combine_variances, estimate_assortativity
from cptm_rs.analysis.comparison import MIN_SPEAKERS, Comparison
from cptm_rs.analysis.controls import Control
from cptm_rs.analysis.grouping import prepend_keys, validate_perspective_count
from cptm_rs.analysis.lookup import get_comparable_perspectives, require_terms, validate_topic_index
from cptm_rs.analysis.periods import Periods, get_row_times
from cptm_rs.analysis.permutations import compute_q_values
from cptm_rs.analysis.topic_terms import TopicTerms
from cptm_rs.analysis.units import CONFIDENCE, SamplingUnits
from cptm_rs.errors import InputError
from cptm_rs.models import FittedModel

_DEBATE_COLUMNS = ("debate_id", "debate", "date")
_MIN_SHARED_USES = 100
"""With fewer uses of shared terms, an estimate is far from normal."""
_MIN_RAREFIED_SHARE = 0.1
"""Of the median period's size, so that one tiny period does not weaken all the others."""
_MAX_PERSPECTIVES = 200
_LARGE_GROUP_UNITS, _LARGE_GROUP_BLOCKS, _MAX_BLOCKS = 30, 300, 2_000


class PolarizationSeries:
    """The leave-out partisanship of each period, for all terms together or for each topic."""

    def __init__(
        self,
        fitted: FittedModel,
        by: str | Sequence[str],
        topic: int | str | None,
        between: Sequence[str] | None,
        thread_count: int,
    ) -> None:
        get_comparable_perspectives(fitted)
        validate_perspective_count(fitted, _MAX_PERSPECTIVES)
        self._fitted, self._periods = fitted, Periods.build(fitted, by)
        self._row_debates = _get_row_debates(fitted)
        self._topics = _select_topics(fitted, topic)
        self._units = units = Comparison.build(fitted, between=between).units
        self._unit_blocks, self._block_groups = _assign_blocks(units)
        self._estimates: list[dict[int, _PeriodEstimate]] = []
        with track_progress("Comparing", len(self._topics or [0])) as report_progress:
            for counts, rows in _iterate_counts(fitted, self._topics, thread_count):
                self._estimates.append(self._estimate_periods(counts, rows))
                report_progress(len(self._estimates))
        if units.null_reason:
            logger.warning(
                f"Intervals and tests of polarization are null where {units.null_reason}."
            )

    def build_period_table(self) -> pl.DataFrame:
        """Return each period's polarization, its interval and its number of speakers."""
        periods = np.arange(len(self._periods))
        estimates = [
            series.get(period) for series in self._estimates for period in periods.tolist()
        ]
        values, variances, degrees, speakers = np.array(
            [estimate.summarize() if estimate else [np.nan] * 4 for estimate in estimates]
        ).T
        if self._units.null_reason:
            variances = speakers = np.full(len(values), np.nan)
        margins = stdtrit(degrees, (1 + CONFIDENCE) / 2) * np.sqrt(variances)
        bounds = np.clip(0.5 + np.array([values, values - margins, values + margins]) / 2, 0, 1)
        table = pl.DataFrame([*bounds, speakers], ["polarization", "low", "high", "speakers"])
        if null_count := np.isnan(values).sum():
            logger.warning(
                f"polarization is null in {null_count:,} of {len(values):,} rows: a period needs "
                f"two perspectives of {MIN_SPEAKERS} speakers each, and enough terms in common."
            )
        keys = self._periods.keys[np.tile(periods, len(self._estimates))]
        table = prepend_keys(keys, table.fill_nan(None).cast({"speakers": pl.Int64}))
        return self._prepend_topics(table)

    def build_trend_table(self) -> pl.DataFrame:
        """Return the change in polarization per year, with its interval and test."""
        times = _get_period_times(self._fitted, self._periods)
        fits = [_fit_trend(series, times, len(self._block_groups)) for series in self._estimates]
        slopes, variances, degrees = np.array(fits).T
        slopes, errors = slopes / 2, np.sqrt(variances) / 2
        if self._units.null_reason:
            errors[:] = np.nan
        if null_count := np.isnan(slopes).sum():
            logger.warning(
                f"slope is null in {null_count:,} of {len(slopes):,} rows: it needs two periods "
                f"with two perspectives of {MIN_SPEAKERS} speakers each."
            )
        margins = stdtrit(degrees, (1 + CONFIDENCE) / 2) * errors
        p_values = 2 * stdtr(degrees, -np.abs(slopes) / errors)
        columns = {
            "slope": slopes,
            "standard_error": errors,
            "low": slopes - margins,
            "high": slopes + margins,
            "p": p_values,
            "q": compute_q_values(p_values),
            "periods": [len(series) for series in self._estimates],
        }
        return self._prepend_topics(pl.DataFrame(columns).fill_nan(None))

    def _prepend_topics(self, table: pl.DataFrame) -> pl.DataFrame:
        if self._topics is None:
            return table
        topics = np.repeat(self._topics, table.height // len(self._topics))
        return prepend_keys(pl.DataFrame({"topic": topics}), table)

    def _estimate_periods(
        self, counts: csr_array, rows: IntegerArray
    ) -> dict[int, _PeriodEstimate]:
        """Return the periods that can be estimated. `rows` has each row's input row index."""
        is_used = (self._units.row_units[rows] >= 0) & (np.diff(counts.indptr) > 0)
        periods, samples = np.where(is_used, self._periods.row_periods[rows], -1), {}
        use_counts = np.bincount(periods + 1, np.diff(counts.indptr))[1:]
        for period in np.flatnonzero(use_counts >= _MIN_SHARED_USES).tolist():
            members = np.flatnonzero(periods == period)
            if sample := self._build_sample(counts[members], rows[members]):
                samples[period] = sample
        if not samples:
            return {}
        # Rare terms are the most partisan, so every period is rarefied to one size.
        sizes = np.array([sample.counts.sum() for sample in samples.values()])
        rates = np.minimum(max(sizes.min(), _MIN_RAREFIED_SHARE * np.median(sizes)) / sizes, 1)
        estimates = {}
        for (period, sample), rate in zip(samples.items(), rates, strict=True):
            groups = self._block_groups[sample.blocks]
            if estimate := estimate_assortativity(sample.counts, groups, sample.attendance, rate):
                estimates[period] = _PeriodEstimate(estimate, sample.blocks, sample.speaker_count)
        return estimates

    def _build_sample(self, counts: csr_array, rows: IntegerArray) -> _PeriodSample | None:
        """Sum one period's rows by block; None if it has too few speakers or shared terms."""
        units, unit_groups = self._units.row_units[rows], self._units.groups
        block_groups = self._block_groups[np.unique(self._unit_blocks[units])]
        is_large = np.bincount(block_groups, minlength=self._units.n_groups) >= MIN_SPEAKERS
        if is_large.sum() < 2:
            return None
        is_kept, row_blocks = is_large[unit_groups[units]], np.full(len(rows), -1)
        blocks, row_blocks[is_kept] = np.unique(
            self._unit_blocks[units[is_kept]], return_inverse=True
        )
        block_counts = build_indicator_matrix(row_blocks, len(blocks)) @ counts
        is_shared = np.bincount(block_counts.indices)[block_counts.indices] > 1
        if block_counts.data[is_shared].sum() < _MIN_SHARED_USES:
            return None
        lengths, debates = np.diff(counts.indptr)[is_kept], self._row_debates[rows[is_kept]]
        shape = len(blocks), int(debates.max()) + 1
        attendance = build_sparse_counts(lengths.astype(float), row_blocks[is_kept], debates, shape)
        return _PeriodSample(block_counts, attendance, blocks, len(np.unique(units[is_kept])))


@dataclass(frozen=True, eq=False)
class _PeriodSample:
    """Counts by term and by debate, with one row for each of `blocks`."""

    counts: csr_array
    attendance: csr_array
    blocks: IndexArray
    speaker_count: int


@dataclass(frozen=True, eq=False)
class _PeriodEstimate:
    assortativity: Assortativity
    blocks: IndexArray
    """The block of each of the influences. A speaker has the same block in every period."""
    speaker_count: int

    def summarize(self) -> list[float]:
        """Return the value, its variance, its degrees of freedom and the number of speakers."""
        estimate = self.assortativity
        return [estimate.value, estimate.variance, estimate.degrees_of_freedom, self.speaker_count]


def _assign_blocks(units: SamplingUnits) -> tuple[IndexArray, IndexArray]:
    """Return each unit's block and each block's group.

    The cost is quadratic in the blocks, so the speakers of a large group share blocks.
    """
    large_count = max(2, int((units.counts > _LARGE_GROUP_UNITS).sum()))
    limit = max(_LARGE_GROUP_BLOCKS // large_count, _MAX_BLOCKS // _MAX_PERSPECTIVES)
    limit = min(limit, _MAX_BLOCKS // units.n_groups)
    block_counts = np.minimum(units.counts, limit)
    ranks = np.arange(len(units)) - compute_offsets(units.counts)[units.groups]
    blocks = compute_offsets(block_counts)[units.groups] + ranks % limit
    return blocks, np.repeat(np.arange(units.n_groups), block_counts)


def _select_topics(fitted: FittedModel, topic: int | str | None) -> list[int] | None:
    if isinstance(topic, str):
        validate_choice("topic", topic, ["each"])
        return [int(index) for index in fitted.topic_ids]
    return None if topic is None else [validate_topic_index(fitted, topic)]


def _get_row_debates(fitted: FittedModel) -> IndexArray:
    """Return the index of each row's debate, or else of its date; 0 where it is unknown."""
    metadata = fitted.metadata
    column = find_first_column(metadata.rows, _DEBATE_COLUMNS)
    if column is None:
        return np.zeros(len(metadata.ids), np.intp)
    return Control.from_values(column, metadata.rows[column]).row_levels


def _iterate_counts(
    fitted: FittedModel, topics: list[int] | None, thread_count: int
) -> Iterator[tuple[csr_array, IntegerArray]]:
    """Yield which terms each row has, and those rows: for each topic, or once for all of them."""
    if topics is None and not fitted.edits.hidden:
        counts = require_terms(fitted).counts
        yield counts.sign(), np.arange(counts.shape[0])
        return
    tokens, rng = TopicTerms.draw(fitted, thread_count), np.random.default_rng(0)
    for selected in [fitted.topic_ids] if topics is None else topics:
        rates = np.isin(np.arange(fitted.n_topics), selected).astype(float)
        counts, rows = tokens.sample_counts(rates, len(tokens.rows), rng)
        counts.sum_duplicates()
        yield counts.sign(), rows


def _get_period_times(fitted: FittedModel, periods: Periods) -> FloatArray:
    """Return each period's number if it has one, as a year does, or else its rows' mean date."""
    numbers = periods.keys.to_series().cast(pl.Float64, strict=False)
    has_dates = find_first_column(fitted.metadata.rows, ["date", "year"]) is not None
    if periods.keys.width > 1 or (numbers.has_nulls() and not has_dates):
        raise InputError("trend (--trend) needs one by (--by) column, and numbers or dates in it.")
    if not has_dates or (numbers.name.casefold() == "year" and not numbers.has_nulls()):
        return numbers.to_numpy()
    times = get_row_times(fitted)
    rows = pl.DataFrame({"period": periods.row_periods, "time": times}, nan_to_null=True)
    by_period = rows.filter(pl.col("period") >= 0).group_by("period")
    spans = by_period.agg(first=pl.min("time"), mean=pl.mean("time"), last=pl.max("time"))
    first, mean, last = spans.sort("period").drop("period").to_numpy().T
    if ((first[:, None] < mean) & (mean < last[:, None]))[~np.eye(len(mean), dtype=bool)].any():
        raise InputError(
            f"trend (--trend) needs successive periods, but the values of {numbers.name!r} overlap "
            "in time."
        )
    return np.asarray(mean)


def _fit_trend(
    series: dict[int, _PeriodEstimate], period_times: FloatArray, block_count: int
) -> tuple[float, float, float]:
    """Return the weighted least squares slope, its variance and its degrees of freedom.

    The variance has two parts: the sampling of speakers, who recur between periods, and any scatter
    of the periods around the line that sampling does not explain.
    """
    series = {period: e for period, e in series.items() if np.isfinite(period_times[period])}
    times = period_times[list(series)]
    if len(np.unique(times)) < 2:
        return np.nan, np.nan, np.nan
    values, variances, degrees, _ = np.array([e.summarize() for e in series.values()]).T
    pair_variances = np.array([e.assortativity.pair_variance for e in series.values()])
    # The full variances would give low weights to the periods whose estimate is high by chance.
    weights = 1 / (pair_variances + np.median(variances) + 1e-30)
    weights /= weights.sum()
    centered = times - weights @ times
    contrast = weights * centered / (weights @ centered**2)
    influences = np.zeros(block_count)
    for coefficient, estimate in zip(contrast, series.values(), strict=True):
        influences[estimate.blocks] += coefficient * estimate.assortativity.influences
    sampling = combine_variances(influences, contrast**2 @ pair_variances) + 1e-30

    residual_maker = np.eye(len(times)) - weights - np.outer(centered, contrast)
    residual_degrees, scatter = max(len(times) - 2, 1), 0.0
    if len(times) > 2:
        loadings = weights @ residual_maker**2
        excess = weights @ (residual_maker @ values) ** 2 - loadings @ variances
        scatter = max(excess / loadings.sum(), 0) * (contrast @ contrast)
    total = sampling + scatter
    total_degrees = total**2 / (sampling**2 / (weights @ degrees) + scatter**2 / residual_degrees)
    return contrast @ values, total, total_degrees
