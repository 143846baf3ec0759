"""Topic shares by metadata column or period, with confidence intervals."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from cptm_rs._utils.arrays import FloatArray, IndexArray
from cptm_rs._utils.columns import prepend_columns
from cptm_rs._utils.logging import logger
from cptm_rs._utils.sparse import build_indicator_matrix
from cptm_rs.analysis.lookup import validate_topic_index
from cptm_rs.analysis.units import SamplingUnits, get_row_values
from cptm_rs.errors import SettingError
from cptm_rs.models import FittedModel


def compute_shares(
    fitted: FittedModel,
    by: str | Sequence[str],
    topic: int | None,
    date: str,
    date_order: str | None,
) -> pl.DataFrame:
    """Return each topic's share of the topic words for each combination of the `by` values."""
    metadata, names = fitted.metadata, [by] if isinstance(by, str) else list(dict.fromkeys(by))
    if not names:
        raise SettingError("by (--by) must name a column, or year, quarter or month.")
    values = pl.DataFrame([get_row_values(fitted, name, date, date_order) for name in names])
    has_words = fitted.row_lengths > 0
    sort_keys = [
        key
        for name in values.columns
        for key in (pl.col(name).cast(pl.Float64, strict=False), pl.col(name).str.to_lowercase())
    ]
    levels = values.filter(has_words).unique().sort(sort_keys, nulls_last=True)
    indexed = values.join(
        levels.with_row_index("\0"),
        on=values.columns,
        how="left",
        nulls_equal=True,
        maintain_order="left",
    )
    groups = np.where(has_words, indexed["\0"].fill_null(0).to_numpy().astype(np.intp), -1)

    topics = fitted.topic_ids if topic is None else np.array([validate_topic_index(fitted, topic)])
    units = SamplingUnits.from_groups(fitted, groups, levels.height)
    if units.null_reason:
        logger.warning(f"Intervals of shares are null where {units.null_reason}.")
    share, low, high = _estimate_shares(fitted, units, topics)
    members = pl.DataFrame({"group": groups, "document": metadata.row_documents})
    document_groups = members.filter(has_words).unique()["group"].to_numpy()
    group = np.repeat(np.arange(levels.height), len(topics))
    share_table = pl.DataFrame(
        {
            "topic": np.tile(topics, levels.height),
            "share": share.ravel(),
            "low": low.ravel(),
            "high": high.ravel(),
            "documents": np.bincount(document_groups)[group],
        }
    ).fill_nan(None)
    if (speakers := metadata.row_speakers) is not None:
        pairs = pl.DataFrame({"group": groups, "speaker": speakers})
        speaker_groups = (
            pairs.filter(pl.col("group") >= 0).drop_nulls().unique()["group"].to_numpy()
        )
        share_table = share_table.with_columns(
            speakers=np.bincount(speaker_groups, minlength=levels.height)[group]
        )
    table = prepend_columns(levels[group], share_table.get_columns())
    return table.select(*table.columns[share_table.width :], *share_table.columns)


def _estimate_shares(
    fitted: FittedModel, units: SamplingUnits, topics: IndexArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return shares and their lower and upper bounds, each (n_groups, len(topics)).

    The variance is the cluster-robust variance of a ratio, with the sampling units as clusters.
    """
    by_unit, by_group = (
        build_indicator_matrix(units.row_units, len(units)),
        build_indicator_matrix(units.groups, units.n_groups),
    )
    counts, lengths = by_unit @ fitted.row_topics[:, topics], by_unit @ fitted.row_lengths
    totals = (by_group @ lengths)[:, None]
    share = np.minimum((by_group @ counts).toarray() / totals, 1)
    squares = (by_group @ counts.multiply(counts)).toarray()
    products = (by_group @ counts.multiply(lengths[:, None])).toarray()
    residuals = np.maximum(
        squares - 2 * share * products + share**2 * (by_group @ lengths**2)[:, None], 0
    )
    n_units = units.counts[:, None]
    variance = residuals / totals**2 * n_units / np.maximum(n_units - 1, 1)

    # Wilson's interval at the effective number of words stays within 0 and 1, even at a share of 0.
    binomial_variance = share * (1 - share)
    effective_size = np.minimum(
        totals,
        np.divide(
            binomial_variance,
            variance,
            out=np.full_like(share, np.inf),
            where=variance * binomial_variance > 0,
        ),
    )
    prior_weight = units.compute_t_quantiles()[:, None] ** 2 / effective_size
    center, half_width = (
        (share + prior_weight / 2) / (1 + prior_weight),
        np.sqrt(prior_weight * binomial_variance + prior_weight**2 / 4) / (1 + prior_weight),
    )
    return share, np.clip(center - half_width, 0, share), np.clip(center + half_width, share, 1)
