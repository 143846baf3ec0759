"""The terms whose rate rose or fell over time in each perspective. See docs/time.md."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array
from scipy.special import stdtr

from cptm_rs._utils.arrays import FloatArray, IndexArray
from cptm_rs._utils.columns import format_values
from cptm_rs._utils.logging import logger
from cptm_rs._utils.sparse import build_indicator_matrix
from cptm_rs._utils.validation import validate_integer
from cptm_rs.analysis.comparison import MIN_SPEAKERS, Comparison
from cptm_rs.analysis.lookup import require_terms, validate_topic_index
from cptm_rs.analysis.periods import get_row_times
from cptm_rs.analysis.permutations import FALSE_DISCOVERY_RATE, compute_q_values
from cptm_rs.analysis.scopes import TopicScopes
from cptm_rs.errors import InputError
from cptm_rs.models import FittedModel

_MIN_COUNT = 10
_MIN_DATE_CLUSTERS = 30
"""Fewer distinct dates are periods, not sittings, and too few to cluster by."""
_RATE_BASE = 10_000
_SCHEMA = pl.Schema(
    {
        "term": pl.Int64,
        "count": pl.Int64,
        "speakers": pl.Int64,
        "early_rate": pl.Float64,
        "late_rate": pl.Float64,
        "z": pl.Float64,
        "p": pl.Float64,
    }
)


def list_term_trends(fitted: FittedModel, topic: int | None, n: int) -> pl.DataFrame:
    """Return up to `n` rising and `n` falling terms per perspective, among the discoveries."""
    table, n = require_terms(fitted), validate_integer("n (--words)", n, 1)
    counts, rows = table.counts, np.arange(table.counts.shape[0])
    if topic is not None:
        topic = validate_topic_index(fitted, topic)
        counts, rows = TopicScopes(fitted, [topic]).select_counts(topic)
    times, comparison = get_row_times(fitted)[rows], Comparison.build(fitted)
    if len(np.unique(times[np.isfinite(times)])) < 2:
        raise InputError("A trend needs two different dates, but the rows have at most one.")
    if comparison.units.null_reason:
        raise InputError(f"Trends cannot be tested where {comparison.units.null_reason}.")
    units = comparison.units.row_units[rows]
    is_used = (units >= 0) & np.isfinite(times) & (np.diff(counts.indptr) > 0)
    groups = np.where(is_used, comparison.units.groups[units], -1)
    tables, untested_names = [], []
    for group, name in enumerate(comparison.names):
        members = np.flatnonzero(groups == group)
        tests = _test_terms(counts[members].astype(float), times[members], units[members])
        if tests.is_empty():
            untested_names.append(name)
        tables.append(_select_discoveries(tests, n).with_columns(perspective=pl.lit(name)))
    if untested_names:
        logger.warning(
            f"A test needs {MIN_SPEAKERS} speakers, two dates and {_MIN_COUNT} uses of a term, "
            f"so there is none for {format_values(untested_names)}."
        )
    trends = pl.concat(tables)
    if trends.is_empty():
        logger.info(f"No term changed at a false discovery rate of {FALSE_DISCOVERY_RATE:.0%}.")
    return trends.select(
        "perspective",
        "direction",
        table.vocabulary.gather(trends["term"]).alias("word"),
        pl.exclude("perspective", "direction", "term"),
    )


def _test_terms(counts: csr_array, times: FloatArray, units: IndexArray) -> pl.DataFrame:
    """Return the score test of a log-linear trend for each term that several speakers use."""
    speakers, row_speakers = np.unique(units, return_inverse=True)
    dates, row_dates = np.unique(times, return_inverse=True)
    if len(speakers) < MIN_SPEAKERS or len(dates) < 2:
        return _SCHEMA.to_frame()
    lengths, totals = counts.sum(axis=1), counts.sum(axis=0)
    by_speaker = build_indicator_matrix(row_speakers, len(speakers))
    user_counts = np.bincount((by_speaker @ counts).indices, minlength=len(totals))
    terms = np.flatnonzero((totals >= _MIN_COUNT) & (user_counts >= MIN_SPEAKERS))
    counts, totals = counts[:, terms], totals[terms]
    rates, centered = totals / lengths.sum(), times - np.average(times, weights=lengths)

    def sum_squared_scores(clusters: IndexArray) -> FloatArray:
        by_cluster = build_indicator_matrix(clusters, int(clusters.max()) + 1, centered)
        observed, exposures = by_cluster @ counts, by_cluster @ lengths
        squares = observed.power(2).sum(axis=0) - 2 * rates * (exposures @ observed)
        return np.asarray(squares + rates**2 * (exposures @ exposures))

    # The Poisson variance is a floor, since a rare term's absence leaves small, equal residuals.
    variances = [rates * (lengths @ centered**2), sum_squared_scores(row_speakers)]
    if len(dates) >= _MIN_DATE_CLUSTERS:
        variances.append(sum_squared_scores(row_dates))
    z = centered @ counts / np.sqrt(np.max(variances, axis=0))
    # This is the one-sample t-test of the speakers' scores.
    degrees = len(speakers) - 1
    t = z * np.sqrt(degrees / (len(speakers) - z**2).clip(1e-9))
    early_rates, late_rates = (
        _RATE_BASE * (half @ counts) / (half @ lengths) for half in (centered < 0, centered >= 0)
    )
    columns = [terms, totals, user_counts[terms], early_rates, late_rates, z]
    columns.append(2 * stdtr(degrees, -np.abs(t)))
    return pl.DataFrame(dict(zip(_SCHEMA, columns, strict=True))).cast(_SCHEMA)


def _select_discoveries(tests: pl.DataFrame, n: int) -> pl.DataFrame:
    """Return the first `n` discoveries in each direction, by the size of their change."""
    early, late = pl.col("early_rate"), pl.col("late_rate")
    discoveries = tests.with_columns(
        q=compute_q_values(tests["p"].to_numpy()),
        direction=pl.when(pl.col("z") > 0).then(pl.lit("rose")).otherwise(pl.lit("fell")),
    ).filter(pl.col("q") <= FALSE_DISCOVERY_RATE)
    # Ranking by z alone would list frequent terms whose rate barely changed.
    score = pl.col("z") * (late - early) / (late + early)
    ranked = discoveries.sort("direction", score, "term", descending=[True, True, False])
    return ranked.filter(pl.int_range(pl.len()).over("direction") < n)
