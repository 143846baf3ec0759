"""Regression of topic shares on a formula of metadata. See docs/effects.md."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.special import stdtr, stdtrit

from cptm_rs._utils.arrays import BoolArray, FloatArray, IndexArray
from cptm_rs._utils.columns import format_values, normalize_key
from cptm_rs._utils.logging import logger
from cptm_rs._utils.sparse import build_indicator_matrix
from cptm_rs.analysis.lookup import validate_topic_index
from cptm_rs.analysis.permutations import compute_q_values
from cptm_rs.analysis.regression.design import Design
from cptm_rs.analysis.regression.formula import parse_formula
from cptm_rs.analysis.regression.least_squares import ClusteredRegression
from cptm_rs.analysis.regression.predictions import build_prediction_contrasts
from cptm_rs.analysis.units import CONFIDENCE, find_null_reason
from cptm_rs.errors import InputError, SettingError
from cptm_rs.models import FittedModel

INTERCEPT = "Intercept"
_MAX_DESIGN_ENTRIES = 50_000_000
_BATCH_ENTRIES = 5_000_000
_MIN_REPORTED_SHRINKAGE = 0.1
_POOLED_DEGREES = 3
"""The weight of the pooled variance, in degrees of freedom, where it is the larger one."""
_CLUSTER = "\0cluster"
_RESULT_COLUMNS = ("topic", "share", "estimate", "standard_error", "low", "high", "p")


class ShareRegression:
    """One linear model per topic, of each row's share of that topic."""

    def __init__(self, fitted: FittedModel, formula: str, weighted: bool = False) -> None:
        """If `weighted`, rows count by their topic words, and their shares are not smoothed."""
        self._fitted, self._weighted = fitted, weighted
        clusters = _get_clusters(fitted)
        self._design = design = Design(
            fitted, parse_formula(formula), fitted.row_lengths > 0, clusters
        )
        self._lengths = fitted.row_lengths[design.rows].astype(float)
        self._weights = self._lengths if weighted else np.ones(len(design.rows))
        rows = pl.DataFrame({_CLUSTER: clusters[design.rows], **design.values.to_dict()})
        cells = rows.unique().sort(pl.all())
        if cells.height * design.column_count > _MAX_DESIGN_ENTRIES:
            raise InputError(
                f"formula (--formula) gives {design.column_count:,} coefficients for "
                f"{cells.height:,} distinct rows; the limit of their product is "
                f"{_MAX_DESIGN_ENTRIES:,}. Use fewer terms, or year instead of date."
            )
        indexed = rows.join(cells.with_row_index("\0"), rows.columns, maintain_order="left")
        self._row_cells, self._cell_count = indexed["\0"].to_numpy().astype(np.intp), cells.height
        matrix = design.build_matrix(cells)
        self._spec = matrix.model_spec
        self._regression = ClusteredRegression(
            np.asarray(matrix, float),
            np.bincount(self._row_cells, self._weights),
            cells[_CLUSTER].rank("dense").to_numpy().astype(np.intp) - 1,
        )
        self._log_summary(cells[_CLUSTER].n_unique())

    @property
    def references(self) -> dict[str, str]:
        """The reference level of each categorical column."""
        return self._design.references

    def estimate_coefficients(self, topic: int | None) -> pl.DataFrame:
        """Return each topic's coefficients, with intervals, p-values and q-values."""
        terms = pl.Series("term", self._spec.column_names)
        # A wholly redundant term is removed, which leaves the other terms identified.
        is_retained = np.zeros(len(terms), bool)
        for columns in self._spec.term_indices.values():
            is_retained[columns] = self._regression.is_independent[columns].any()
        table = self._estimate(terms.to_frame(), np.eye(len(terms)), is_retained, topic)
        p_values, q_values = table["p"].to_numpy(), np.empty(table.height)
        # That a share exceeds 0 is no discovery, and must not lower the threshold for the effects.
        is_intercept = (table["term"] == INTERCEPT).to_numpy()
        for family in (is_intercept, ~is_intercept):
            q_values[family] = compute_q_values(p_values[family])
        table = table.with_columns(q=q_values).fill_nan(None)
        return table.select("topic", "term", "estimate", "standard_error", "low", "high", "p", "q")

    def predict_shares(self, names: str | Sequence[str], topic: int | None) -> pl.DataFrame:
        """Return the mean predicted share at each combination of values of the columns `names`."""
        names = [names] if isinstance(names, str) else names
        if not isinstance(names, Sequence) or not names or any(type(n) is not str for n in names):
            raise SettingError(f"predict (--predict) must name one or more columns, not {names!r}.")
        names = list({normalize_key(name): name for name in names}.values())
        grid, contrasts = build_prediction_contrasts(self._design, self._weights, names)
        keys = grid.rename({n: f"input_{n}" for n in names if n in _RESULT_COLUMNS})
        table = self._estimate(keys, contrasts, np.ones(contrasts.shape[1], bool), topic)
        shares = pl.col("estimate", "low", "high").fill_nan(None).clip(0, 1)
        return table.select(*keys.columns, "topic", shares).rename({"estimate": "share"})

    def _estimate(
        self, keys: pl.DataFrame, contrasts: FloatArray, columns: BoolArray, topic: int | None
    ) -> pl.DataFrame:
        """Return a row per topic and contrast, which `keys` names, in the model of `columns`."""
        fitted, regression = self._fitted, self._regression
        topics = fitted.topic_ids
        if topic is not None:
            topics = np.array([validate_topic_index(fitted, topic)])
        is_estimable = regression.find_estimable(contrasts, columns)
        degrees = np.where(is_estimable, regression.compute_degrees_of_freedom(contrasts), np.nan)
        if find_null_reason(fitted):
            degrees[:] = np.nan
        self._log_nulls(keys, is_estimable, degrees)
        batch_count = min(len(topics), 1 + len(topics) * self._cell_count // _BATCH_ENTRIES)
        batches = [
            regression.estimate(contrasts, *self._sum_shares(batch))
            for batch in np.array_split(topics, batch_count)
        ]
        estimates = np.where(is_estimable, np.hstack([b.estimates for b in batches]).T, np.nan)
        variances = np.where(np.isnan(degrees), np.nan, np.hstack([b.variances for b in batches]).T)
        # A few speakers who all ignore a topic agree closely, which understates their variance.
        excess = np.maximum(np.hstack([b.pooled_variances for b in batches]).T - variances, 0)
        test_errors = np.sqrt(variances + excess * _POOLED_DEGREES / (_POOLED_DEGREES + degrees))
        margins = stdtrit(degrees, (1 + CONFIDENCE) / 2) * test_errors
        return keys[np.tile(np.arange(keys.height), len(topics))].with_columns(
            topic=np.repeat(topics, keys.height),
            estimate=estimates.ravel(),
            standard_error=np.sqrt(variances).ravel(),
            low=(estimates - margins).ravel(),
            high=(estimates + margins).ravel(),
            p=2 * stdtr(degrees, -np.abs(estimates) / test_errors.clip(1e-300)).ravel(),
        )

    def _sum_shares(self, topics: IndexArray) -> tuple[FloatArray, FloatArray]:
        """Return each cell's weighted sum of shares and its posterior variance, (cells, topics)."""
        fitted, alpha = self._fitted, self._fitted.alpha[topics]
        counts = fitted.row_topics[self._design.rows][:, topics].astype(float)
        totals = self._lengths + fitted.alpha.sum()

        def sum_by_cell(weights: FloatArray, power: int) -> FloatArray:
            """Sum `weights * (counts + alpha) ** power` without a dense matrix of rows."""
            excess, priors = counts.copy(), alpha[counts.indices]
            excess.data = (counts.data + priors) ** power - priors**power
            by_cell = build_indicator_matrix(self._row_cells, self._cell_count, weights)
            return np.asarray(
                (by_cell @ excess).toarray() + np.outer(by_cell.sum(axis=1), alpha**power)
            )

        # Under the Dirichlet posterior, a share with mean m has variance m * (1 - m) / (total + 1).
        factors = self._weights**2 / (totals + 1)
        variances = sum_by_cell(factors / totals, 1) - sum_by_cell(factors / totals**2, 2)
        if self._weighted:
            sums = (build_indicator_matrix(self._row_cells, self._cell_count) @ counts).toarray()
        else:
            sums = sum_by_cell(1 / totals, 1)
        return sums, np.maximum(variances, 0)

    def _log_summary(self, cluster_count: int) -> None:
        fitted, row_count = self._fitted, len(self._lengths)
        clusters = ""
        if find_null_reason(fitted) is None:
            clusters = f" in {cluster_count:,} clusters by {fitted.metadata.speaker_column!r}"
        empty_count = np.count_nonzero(fitted.row_lengths == 0)
        empty_rows = f"; {empty_count:,} others have no topic words" if empty_count else ""
        logger.info(f"The regression uses {row_count:,} rows{clusters}{empty_rows}.")
        if references := [f"{key} {level!r}" for key, level in self.references.items()]:
            logger.info(f"Reference levels: {', '.join(references)}.")
        shrinkage = np.mean(fitted.alpha.sum() / (self._lengths + fitted.alpha.sum()))
        if not self._weighted and shrinkage >= _MIN_REPORTED_SHRINKAGE:
            logger.info(
                f"The rows are short, so the prior shrinks their shares, and the effects, by about "
                f"{shrinkage:.0%}. weighted (--weighted) gives effects on the share of all words."
            )

    def _log_nulls(self, keys: pl.DataFrame, is_estimable: BoolArray, degrees: FloatArray) -> None:
        names = keys.select(pl.concat_str(pl.all(), separator=", ")).to_series()
        if not is_estimable.all():
            logger.warning(
                "Estimates are null where terms are collinear or a combination has no rows: "
                f"{format_values(names.filter(~is_estimable))}."
            )
        if reason := find_null_reason(self._fitted):
            logger.warning(f"Standard errors and intervals are null where {reason}.")
        elif (is_unreplicated := is_estimable & np.isnan(degrees)).any():
            logger.warning(
                "Standard errors and intervals are null where an estimate rests on a single "
                f"{self._fitted.metadata.speaker_column!r}: "
                f"{format_values(names.filter(is_unreplicated))}."
            )


def _get_clusters(fitted: FittedModel) -> IndexArray:
    """Return each row's cluster. The rows without a speaker form one cluster per perspective."""
    metadata = fitted.metadata
    perspectives = metadata.document_perspectives[metadata.row_documents].astype(np.intp)
    if metadata.row_speakers is None:
        return perspectives
    ranks = metadata.row_speakers.rank("dense").fill_null(0).to_numpy().astype(np.intp)
    return np.where(ranks > 0, ranks, -1 - perspectives)
