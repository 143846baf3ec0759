"""The `positions` check: rank correlation of party positions with expert scores."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs

from cptm_rs._utils.arrays import FloatArray
from cptm_rs._utils.logging import logger
from cptm_rs._utils.validation import validate_integer
from cptm_rs.analysis.lookup import require_opinions
from cptm_rs.corpus.row_transforms import RowTransforms
from cptm_rs.errors import InputError
from cptm_rs.estimators.cpt import OpinionModel
from cptm_rs.estimators.lda import validate_model
from cptm_rs.validation.experts import Experts, read_experts
from cptm_rs.validation.member_scores import compute_spearman_interval, score_members
from cptm_rs.validation.party_terms import PartyTerms
from cptm_rs.validation.result import Check, Result
from cptm_rs.validation.uncertainty import format_p_value
from cptm_rs.validation.unmatched_names import build_unmatched_table

CHECK = Check("positions", ("best", "correlations", "members", "points", "unmatched"))
"""The columns of each table:

best: score, dimension, spearman, low, high, kendall, baseline, p, perspectives,
    left_right, left_right_low, left_right_high, left_right_p
correlations: score, dimension, spearman, kendall, p, p_corrected
members (for speakers, instead of those two): score, perspective, members, spearman, low, high, p
points: score, perspective, expert, left_right, dim1, dim2, ...
unmatched: name, source, reason, suggestion
"""

_MIN_PARTIES = 4
_TOLERANCE = 1e-9
_KEY_SCHEMA = {"score": pl.String(), "dimension": pl.Int64()}
_CORRELATION_SCHEMA = pl.Schema(
    _KEY_SCHEMA | dict.fromkeys(("spearman", "kendall", "p", "p_corrected"), pl.Float64())
)
_BEST_SCHEMA = pl.Schema(
    _KEY_SCHEMA
    | dict.fromkeys(("spearman", "low", "high", "kendall", "baseline", "p"), pl.Float64())
    | {"perspectives": pl.Int64()}
    | {f"left_right{suffix}": pl.Float64() for suffix in ("", "_low", "_high", "_p")}
)


def positions(
    model: OpinionModel,
    experts: Any,
    *,
    scores: str | Sequence[str] | None = None,
    party: str | None = None,
    by: str | Sequence[str] | None = None,
    rename: Any = None,
    where: Any = None,
    since: Any = None,
    until: Any = None,
    date: str = "date",
    date_order: str | None = None,
    n_dimensions: int = 5,
    n_permutations: int = 9999,
    random_state: int = 0,
    **axes: Any,
) -> Result:
    """Correlate expert scores with `left_right` and the dimensions of `CPT.positions`, by rank.

    The test permutes whole parties and selects the best dimension in each permutation, so `p` is
    corrected for that selection, and `baseline` is the correlation that selection alone gives.

    Parameters
    ----------
    model : CPT
        A fitted model.
    experts : frame, path or list of those
        CHES files, or any table with a party column.
    scores : str or sequence of str, optional
        The score columns; by default the four of CHES, or else all numeric columns.
    party : str, optional
        The party column of `experts`.
    by : "speaker", optional
        Score members, within each party. `experts` then has one row per speaker.
    rename : mapping, frame or path, optional
        Maps the party names of `experts` to the model's.
    where, since, until : optional
        Row filters for `experts`, as in `Corpus.read`. By default the surveys held during the
        model's speeches are averaged, by term if the model has terms.
    date : str
        The date column of the model's corpus.
    date_order : {"dmy", "mdy"}, optional
        The field order of ambiguous dates.
    n_dimensions : int
        The number of dimensions to select from.
    n_permutations : int
        The number of permutations in the test.
    random_state : int
        The seed of the permutations.
    **axes
        Keyword arguments of `CPT.positions`.

    Returns
    -------
    Result
        The tables best, correlations, points and unmatched.
    """
    require_opinions(validate_model(model).fitted_)
    validate_integer("n_permutations (--permutations)", n_permutations, 1, 1_000_000)
    validate_integer("random_state (--seed)", random_state, 0)
    scores = [scores] if isinstance(scores, str) else scores
    transforms = RowTransforms(where, since, until, rename=rename)
    if by:
        tables, sentence = score_members(model, experts, by, scores, transforms, axes)
        return CHECK.build_result(tables, sentence, model.fitted_.digest)
    expert_scores = read_experts(
        experts,
        PartyTerms.build(model.fitted_.metadata, date, date_order),
        scores,
        party,
        transforms,
    )
    coordinates = model.positions(n_dimensions, n_resamples=0, **axes)
    has_words = pl.col("opinion_words") > 0
    unmatched = expert_scores.unmatched + [
        (name, "model", "no opinion words", None)
        for name in coordinates.filter(~has_words)["perspective"]
    ]
    dimensions = [axis.name for axis in coordinates.select(cs.matches(r"^dim\d+$")) if axis.count()]
    points = expert_scores.scores.join(
        coordinates.filter(has_words).select("perspective", "left_right", *dimensions),
        "perspective",
        maintain_order="left",
    )
    coordinates = coordinates.select("perspective", *dimensions)
    best_rows, correlations = [], []
    for score_points in points.partition_by("score", maintain_order=True):
        if (
            score_points["party"].n_unique() < _MIN_PARTIES
            or score_points["expert"].n_unique() == 1
        ):
            unmatched.append(
                (score_points["score"][0], "experts", "too few different scores", None)
            )
            logger.warning(
                f"Too few parties differ in {score_points['score'][0]!r} to correlate it."
            )
            continue
        row = {"score": score_points["score"][0], "perspectives": score_points.height}
        if dimensions:
            table, baseline = _compute_correlations(
                score_points.drop_nulls(dimensions), n_permutations, random_state
            )
            row = _select_best_dimension(table, baseline, score_points)
            correlations.append(table)
        best_rows.append(row | _correlate_left_right(score_points, n_permutations, random_state))
    if not best_rows:
        raise InputError(
            f"A correlation needs {_MIN_PARTIES} parties that the model and the experts both "
            f"have, with different scores, and there are {points['party'].n_unique()}; "
            "rename (--rename) maps the experts' names to the model's."
        )
    tables = {
        "best": pl.DataFrame(best_rows, _BEST_SCHEMA),
        "correlations": pl.concat([_CORRELATION_SCHEMA.to_frame(), *correlations]),
        "points": points.select("score", "perspective", "expert", "left_right", *dimensions),
        "unmatched": build_unmatched_table(unmatched),
    }
    return CHECK.build_result(
        tables, _format_sentence(best_rows, coordinates, expert_scores), model.fitted_.digest
    )


def _correlate_left_right(points: pl.DataFrame, n_permutations: int, seed: int) -> dict[str, Any]:
    """Return the signed correlation of `left_right` with one score; empty with too few parties."""
    points = points.drop_nulls("left_right").select(
        "score", "party", "term", "expert", dim1="left_right"
    )
    if points["party"].n_unique() < _MIN_PARTIES:
        return {}
    row = _select_best_dimension(*_compute_correlations(points, n_permutations, seed), points)
    suffixes = {"spearman": "", "low": "_low", "high": "_high", "p": "_p"}
    return {f"left_right{suffix}": row[name] for name, suffix in suffixes.items()}


def _compute_correlations(
    points: pl.DataFrame, n_permutations: int, seed: int
) -> tuple[pl.DataFrame, float]:
    """Return one score's correlation with each dimension, and the mean maximum under the null."""
    from scipy.stats import kendalltau

    dimensions, expert = points.select(cs.starts_with("dim")).to_numpy().T, points["expert"]
    axes = _normalize_ranks(dimensions).T
    spearman = _normalize_ranks(expert.to_numpy()) @ axes
    null_correlations = np.abs(
        _normalize_ranks(_permute_scores(points, n_permutations, seed)) @ axes
    )
    null_maxima = null_correlations.max(axis=1, keepdims=True)
    table = pl.DataFrame(
        {
            "score": points["score"][0],
            "dimension": np.arange(len(spearman)) + 1,
            "spearman": np.clip(spearman, -1, 1),
            "kendall": [float(kendalltau(axis, expert).statistic) for axis in dimensions],
            **{
                name: (1 + (null >= np.abs(spearman) - _TOLERANCE).sum(axis=0))
                / (1 + n_permutations)
                for name, null in (("p", null_correlations), ("p_corrected", null_maxima))
            },
        }
    )
    return table, float(null_maxima.mean())


def _normalize_ranks(rows: FloatArray) -> FloatArray:
    """Return centered unit-length ranks, whose dot products are Spearman correlations."""
    from scipy.stats import rankdata

    centered = rankdata(rows, axis=-1) - (rows.shape[-1] + 1) / 2
    return np.asarray(centered / np.maximum(np.linalg.norm(centered, axis=-1, keepdims=True), 1e-9))


def _permute_scores(points: pl.DataFrame, n_permutations: int, seed: int) -> FloatArray:
    """Return expert scores permuted among parties, of shape (n_permutations, n_points).

    A party takes another's scores in all its terms, because terms are not independent. A term
    that the other party lacks gets that party's mean.
    """
    party, term = (
        points[name].fill_null("").rank("dense").to_numpy() - 1 for name in ("party", "term")
    )
    means = np.bincount(party, points["expert"]) / np.bincount(party)
    scores = np.tile(means[:, None], (1, term.max() + 1))
    scores[party, term] = points["expert"].to_numpy()
    orders = np.random.default_rng(seed).permuted(
        np.tile(np.arange(len(means)), (n_permutations, 1)), axis=1
    )
    return np.asarray(scores[orders[:, party], term])


def _select_best_dimension(
    correlations: pl.DataFrame, baseline: float, points: pl.DataFrame
) -> dict[str, Any]:
    """Return the row of the dimension with the largest absolute correlation."""
    row = correlations.row(int(correlations["spearman"].abs().to_numpy().argmax()), named=True)
    spearman, n_parties = row["spearman"], points["party"].n_unique()
    low, high = compute_spearman_interval(spearman, n_parties)
    return {
        "score": row["score"],
        "dimension": row["dimension"],
        "spearman": spearman,
        "low": low,
        "high": high,
        "kendall": row["kendall"],
        "baseline": baseline,
        "p": row["p_corrected"],
        "perspectives": points.height,
    }


def _format_sentence(
    best: list[dict[str, Any]], coordinates: pl.DataFrame, experts: Experts
) -> str:
    def format_scores(rows: list[dict[str, Any]]) -> str:
        return ", ".join(
            f"{row['score']} (dimension {row['dimension']}, Spearman {row['spearman']:.2f}, "
            f"{format_p_value(row['p'])})"
            for row in rows
        )

    significant, insignificant = (
        [row for row in best if "p" in row and (row["p"] < 0.05) == is_significant]
        for is_significant in (1, 0)
    )
    if significant:
        verdict = (
            f"follow {format_scores(significant)}"
            + f", but not clearly {format_scores(insignificant)}" * bool(insignificant)
        )
    elif insignificant:
        verdict = f"do not clearly follow {format_scores(insignificant)}"
    else:
        verdict = "do not clearly follow any score, since every dimension is noise"
    left_right = ", ".join(
        f"{row['left_right']:.2f} with {row['score']} ({format_p_value(row['left_right_p'])})"
        for row in best
        if "left_right" in row
    )
    surveys = f" and the surveys of {', '.join(map(str, experts.years))}{experts.gap}"
    surveys *= bool(experts.years)
    choice = f", and allowing for the choice among {coordinates.width - 1} dimensions"
    return (
        f"For {max(row['perspectives'] for row in best)} of {coordinates.height} "
        f"perspectives{surveys}"
        f"{choice * (coordinates.width > 2)}, the positions {verdict}."
        + f" left_right has a Spearman correlation of {left_right}."
        * bool(left_right)
    )
