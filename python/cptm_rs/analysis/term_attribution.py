"""A classifier of perspectives on the term table, calibrated on held-out speakers."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
from scipy.sparse import csr_array, hstack

from cptm_rs._utils.arrays import FloatArray, IndexArray
from cptm_rs._utils.columns import find_first_column, normalize_keys
from cptm_rs._utils.sparse import build_indicator_matrix, get_row_indices, normalize_rows
from cptm_rs.analysis.lookup import require_terms
from cptm_rs.analysis.topic_terms import compute_row_mixtures, estimate_term_topics
from cptm_rs.models import FittedModel

_FOLD_COUNT = 5
_MAX_HELD_OUT_SCORES = 300_000
"""Limit on rows times perspectives in the calibration, above which rows are subsampled."""
_MAX_LENGTH_QUANTILE = 0.99
_PASSAGE_TERMS = 300
_HALF_WEIGHT_COUNT = 0.25
"""A term has half its weight if a text's excess terms are expected to have it this often."""
_MAX_SPEECH_TERMS = 1000
"""A text's terms beyond this number are its excess. Only a text with an excess is discounted."""
_LENGTH_EXPONENT, _MIN_WEIGHTED_SIZE = -0.25, 5
"""A training row's terms are weighted by this power of their number, so long rows count less."""
_TYPICAL_VARIANCE, _TYPICAL_VARIANCE_ROWS = 0.6, 50
"""The prior of the variance of a term's rate ratios, and its weight."""
_PSEUDO_COUNT_SCALE, _PSEUDO_COUNT_RANGE = 0.5, (0.3, 50)
_DEBATE_COLUMNS = ("debate_id", "debate")


@dataclass(frozen=True)
class Calibration:
    """Scales mean log-likelihoods to logits, by a power of the text's length."""

    log_scale: float
    exponent: float
    max_length: float
    """Longer texts get the scale of this length, since held-out rows say nothing about them."""

    @classmethod
    def fit(cls, scores: FloatArray, lengths: FloatArray, groups: IndexArray) -> Calibration:
        """Maximize the likelihood of `groups`, each with the same total weight."""
        from scipy.optimize import minimize

        max_length = float(np.quantile(lengths, _MAX_LENGTH_QUANTILE))
        log_lengths = np.log(np.minimum(lengths, max_length))
        counts, rows = np.bincount(groups), np.arange(len(groups))
        weights = 1 / counts[groups] / np.count_nonzero(counts)
        # As in Platt scaling, smoothed targets keep the scale finite if every row is right.
        error_rates = 1 / (counts[groups] + 2)
        scores = scores - scores.max(axis=1, keepdims=True)
        targets = (1 - error_rates) * scores[rows, groups] + error_rates * scores.mean(axis=1)

        def compute_loss(parameters: FloatArray) -> tuple[float, FloatArray]:
            scales = np.exp(parameters[0] + parameters[1] * log_lengths)
            odds = np.exp(scales[:, None] * scores)
            totals = odds.sum(axis=1)
            slopes = weights * scales * (np.vecdot(odds, scores) / totals - targets)
            loss = weights @ (np.log(totals) - scales * targets)
            return loss, np.array([slopes.sum(), slopes @ log_lengths])

        optimum = minimize(compute_loss, [0, 0.5], jac=True, bounds=[(-20, 20), (0, 1)])
        return cls(optimum.x[0], optimum.x[1], max_length)

    def compute_probabilities(self, scores: FloatArray, lengths: FloatArray) -> FloatArray:
        """Return (texts, perspectives) probabilities, from equal priors."""
        scales = np.exp(self.log_scale) * np.minimum(lengths, self.max_length) ** self.exponent
        return normalize_rows(
            np.exp(scales[:, None] * (scores - scores.max(axis=1, keepdims=True)))
        )


@dataclass(frozen=True, eq=False)
class TermClassifier:
    """Each perspective's term distribution, adjusted for the topics that it discusses."""

    log_probabilities: FloatArray
    """Shape (terms + proper nouns, perspectives)."""
    pooled_rates: FloatArray
    """Shape (terms + proper nouns,)."""
    calibration: Calibration | None
    """None if fewer than two perspectives have rows to hold out."""

    @classmethod
    def train(cls, fitted: FittedModel) -> TermClassifier:
        metadata, terms = fitted.metadata, require_terms(fitted)
        counts = hstack([t.counts for t in (terms, terms.proper_nouns) if t], format="csr")
        group_count, mixtures = len(metadata.perspectives), compute_row_mixtures(fitted)
        presence = _weigh_presence(counts)
        sizes = presence.sum(axis=1, dtype=np.float64)
        groups = metadata.document_perspectives[metadata.row_documents].astype(np.intp)
        groups[(sizes == 0) | (mixtures.sum(axis=1) == 0)] = -1
        folds = _assign_folds(fitted, groups)
        cells = np.where(groups >= 0, folds * group_count + groups, -1)
        cell_count = _FOLD_COUNT * group_count
        observed = build_indicator_matrix(cells, cell_count).astype(np.float32) @ presence
        topic_sizes = (build_indicator_matrix(cells, cell_count, sizes) @ mixtures).toarray()
        pooled_rates = normalize_rows(observed.sum(axis=0, dtype=float) + 1)
        term_topics = estimate_term_topics(presence, mixtures)

        def estimate_without(fold: int | None) -> FloatArray:
            indices = np.arange(cell_count)
            by_group = build_indicator_matrix(
                np.where(indices // group_count == fold, -1, indices % group_count), group_count
            )
            expected = term_topics @ (by_group @ topic_sizes).T.astype(np.float32)
            totals = (by_group @ observed).T.toarray()
            # Which places and bodies a party names is evidence, even if the topics explain it.
            proper = slice(terms.terms.height, None)
            expected[proper] = np.outer(
                totals[proper].sum(axis=1), normalize_rows(totals.sum(axis=0))
            )
            return _compute_log_probabilities(totals, expected)

        # A perspective within a single fold has no training rows when that fold is held out.
        fold_counts = np.bincount(np.unique(cells[cells >= 0]) % group_count, minlength=group_count)
        if len(candidates := np.flatnonzero(fold_counts > 1)) < 2:
            return cls(estimate_without(None), pooled_rates, None)
        rows = _sample_rows(groups, candidates)
        scores, lengths = np.empty((len(rows), len(candidates))), np.empty(len(rows))
        for fold in range(_FOLD_COUNT):
            is_held_out = folds[rows] == fold
            scores[is_held_out], lengths[is_held_out] = score_texts(
                counts[rows[is_held_out]], estimate_without(fold)[:, candidates], pooled_rates
            )
        calibration = Calibration.fit(scores, lengths, np.searchsorted(candidates, groups[rows]))
        return cls(estimate_without(None), pooled_rates, calibration)


_classifiers: WeakKeyDictionary[FittedModel, TermClassifier] = WeakKeyDictionary()


def get_classifier(fitted: FittedModel) -> TermClassifier:
    """Return the model's classifier. It is trained on first use, so that a fit stays fast."""
    if fitted not in _classifiers:
        _classifiers[fitted] = TermClassifier.train(fitted)
    return _classifiers[fitted]


def score_texts(
    counts: csr_array, log_probabilities: FloatArray, pooled_rates: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return mean log-likelihoods (texts, perspectives), and the texts' total weights.

    A term's weight is ln(1 + count) in each passage, as if its count were spread evenly over them.
    In a long text, the terms that any text of that length would have mostly show its genre, so
    their log-probabilities are moved toward the pooled ones.
    """
    rows, token_counts = get_row_indices(counts), np.maximum(counts.sum(axis=1), 1)
    passages = np.maximum(token_counts / _PASSAGE_TERMS, 1)[rows]
    weights = passages * np.log1p(counts.data / passages)
    rates, log_rates = pooled_rates[counts.indices], np.log(pooled_rates)
    excess_counts = np.maximum(token_counts - _MAX_SPEECH_TERMS, 0)
    specific_weights = weights * _compute_specificities(excess_counts[rows] * rates)
    damped, specific = (
        csr_array((values, counts.indices, counts.indptr), counts.shape)
        for values in (weights, specific_weights)
    )
    log_ratios, lengths = log_probabilities - log_rates[:, None], damped.sum(axis=1)
    offsets = _compute_offsets(log_ratios, pooled_rates, excess_counts)
    sums = specific @ log_ratios - specific.sum(axis=1)[:, None] * offsets
    sums += (damped @ log_rates)[:, None]
    return sums / np.maximum(lengths, np.log(2))[:, None], lengths


def _compute_specificities(expected_counts: FloatArray) -> FloatArray:
    return _HALF_WEIGHT_COUNT / (_HALF_WEIGHT_COUNT + expected_counts)


def _compute_offsets(
    log_ratios: FloatArray, pooled_rates: FloatArray, excess_counts: FloatArray
) -> FloatArray:
    """Return the mean log-ratio of a pooled text of each length, shape (texts, perspectives).

    It is scaled by the share of such a text that is discounted, so it is 0 without an excess.
    """
    exponents, indices = np.unique(np.log2(1 + excess_counts).round(), return_inverse=True)
    rates = pooled_rates * _compute_specificities(np.outer(2**exponents - 1, pooled_rates))
    totals = rates.sum(axis=1, keepdims=True)
    return np.asarray(((1 - totals) * (rates @ log_ratios) / totals)[indices])


def _weigh_presence(counts: csr_array) -> csr_array:
    """Replace each count by its row's weight. The weights have a mean of 1 over the entries."""
    weights = np.maximum(np.diff(counts.indptr), _MIN_WEIGHTED_SIZE) ** _LENGTH_EXPONENT
    values = weights.astype(np.float32)[get_row_indices(counts)]
    values *= counts.nnz / max(values.sum(dtype=float), 1e-9)
    return csr_array((values, counts.indices, counts.indptr), counts.shape)


def _compute_log_probabilities(observed: FloatArray, expected: FloatArray) -> FloatArray:
    """Scale the pooled rates by each perspective's ratio of observed to expected rows.

    The ratios of a term are shrunk toward 1 less, the more they vary beyond sampling noise.
    """
    totals = observed.sum(axis=1, keepdims=True)
    chi_squares = ((observed - expected) ** 2 / (expected + 1e-9)).sum(axis=1, keepdims=True)
    excess = (chi_squares - observed.shape[1] + 1).clip(0)
    variances = (excess + _TYPICAL_VARIANCE * _TYPICAL_VARIANCE_ROWS) / (
        totals + _TYPICAL_VARIANCE_ROWS
    )
    pseudo_counts = (_PSEUDO_COUNT_SCALE / variances).clip(*_PSEUDO_COUNT_RANGE)
    rates = (totals + 1) * (observed + pseudo_counts) / (expected + pseudo_counts)
    return np.asarray(np.log(rates / rates.sum(axis=0)))


def _assign_folds(fitted: FittedModel, groups: IndexArray) -> IndexArray:
    """Deal each group's speakers into folds; if it has only one, its debates, or else its rows."""
    metadata = fitted.metadata
    debate_column = metadata.merge_by or find_first_column(metadata.rows, _DEBATE_COLUMNS)
    debates = normalize_keys(metadata.rows[debate_column]) if debate_column else None
    rows = pl.DataFrame({"group": groups}).with_row_index("row")
    unit = pl.col("row")
    for name, values in (("debate", debates), ("speaker", metadata.row_speakers)):
        if values is not None:
            rows = rows.with_columns(values.alias(name))
            has_several = pl.col(name).drop_nulls().n_unique().over("group") > 1
            unit = (
                pl.when(has_several).then(pl.col("row").min().over("group", name)).otherwise(unit)
            )
    folds = rows.with_columns(unit=unit).select(
        pl.col("unit").rank("dense").over("group") % _FOLD_COUNT
    )
    return folds.to_series().to_numpy().astype(np.intp)


def _sample_rows(groups: IndexArray, candidates: IndexArray) -> IndexArray:
    """Return evenly spaced rows of each candidate group, within `_MAX_HELD_OUT_SCORES`."""
    max_count = max(_FOLD_COUNT, _MAX_HELD_OUT_SCORES // len(candidates) ** 2)
    members = [np.flatnonzero(groups == group) for group in candidates]
    return np.concatenate([rows[:: -(-len(rows) // max_count)] for rows in members])
