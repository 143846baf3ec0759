"""The `positions` check for members: rank correlations with external scores within each party."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from cptm_rs._utils.columns import normalize_keys
from cptm_rs._utils.logging import logger
from cptm_rs.analysis.grouping import group_rows
from cptm_rs.analysis.scales import DictionaryScales
from cptm_rs.corpus.row_transforms import RowTransforms
from cptm_rs.errors import InputError, SettingError
from cptm_rs.estimators.cpt import OpinionModel
from cptm_rs.validation.experts import read_member_scores
from cptm_rs.validation.unmatched_names import build_unmatched_table

_MIN_MEMBERS = 10
"""Below this, the asymptotic test and interval of a rank correlation are unreliable."""


def score_members(
    model: OpinionModel,
    experts: Any,
    by: str | Sequence[str],
    scores: Sequence[str] | None,
    transforms: RowTransforms,
    axes: dict[str, Any],
) -> tuple[dict[str, pl.DataFrame], str]:
    """Return the tables members, points and unmatched, and the summary sentence."""
    from scipy.stats import spearmanr

    fitted = model.fitted_
    groups, scales = group_rows(fitted, by), DictionaryScales(fitted, axes.get("control"))
    if groups.speaker_column is None or groups.keys.width != 2:
        raise SettingError(f"by (--by) must be the speaker column alone, not {by!r}.")
    if scales.null_reason:
        raise InputError(f"Members have no left_right to validate, because {scales.null_reason}.")
    external = read_member_scores(experts, groups.speaker_column, scores, transforms)
    members = scales.build_columns(groups, False, axes.get("topic")).select(
        groups.keys["perspective"],
        "left_right",
        speaker=groups.keys[groups.speaker_column].cast(pl.String),
        key=normalize_keys(groups.keys[groups.speaker_column]),
    )
    points = external.join(members.drop_nulls(), "key", maintain_order="left").select(
        "score", "perspective", "speaker", "expert", "left_right"
    )
    rows = []
    for (score, party), table in points.sort("score", "perspective").group_by(
        "score", "perspective", maintain_order=True
    ):
        row = {"score": score, "perspective": party, "members": table.height}
        spearman = low = high = p = np.nan
        if table.height >= _MIN_MEMBERS and table["expert"].n_unique() > 1:
            spearman, p = spearmanr(table["left_right"], table["expert"])
            low, high = compute_spearman_interval(spearman, table.height)
        rows.append(row | {"spearman": spearman, "low": low, "high": high, "p": p})
    correlated = [row for row in rows if not np.isnan(row["spearman"])]
    if not correlated:
        raise InputError(
            f"A correlation needs {_MIN_MEMBERS} members of one party with a left_right and "
            f"different scores; {points['speaker'].n_unique()} speakers match in all."
        )
    if len(correlated) < len(rows):
        logger.warning(f"A correlation is null for a party with under {_MIN_MEMBERS} members.")
    sources = {
        ("model", "not in the expert table"): members.join(external, "key", "anti")["speaker"],
        ("model", "too little text"): members.filter(pl.col("left_right").is_null())["speaker"],
        ("experts", "not in the model"): external.join(members, "key", "anti")["name"],
    }
    unmatched = build_unmatched_table(
        [(name, *cause, None) for cause, names in sources.items() for name in names.unique().sort()]
    )
    summary = ", ".join(
        f"{row['spearman']:.2f} with {row['score']} in {row['perspective']} "
        f"({row['members']} members)"
        for row in correlated
    )
    return (
        {"members": pl.DataFrame(rows).fill_nan(None), "points": points, "unmatched": unmatched},
        f"Within parties, left_right has a Spearman correlation of {summary}.",
    )


def compute_spearman_interval(spearman: float, count: int) -> tuple[float, float]:
    """Return Bonett and Wright's 95% interval; NaN for a perfect correlation."""
    margin = 1.96 * np.sqrt((1 + spearman**2 / 2) / (count - 3))
    center = np.arctanh(spearman) if abs(spearman) < 1 - 1e-9 else np.nan
    return float(np.tanh(center - margin)), float(np.tanh(center + margin))
