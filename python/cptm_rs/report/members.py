"""The table of members: each speaker's size, main topics, position and tone."""

import numpy as np
import polars as pl

from cptm_rs._utils.arrays import IndexArray
from cptm_rs._utils.columns import unify_spellings
from cptm_rs._utils.logging import logger
from cptm_rs._utils.sparse import build_indicator_matrix
from cptm_rs.analysis.grouping import group_rows
from cptm_rs.analysis.scales import DictionaryScales
from cptm_rs.analysis.tone import compute_tone
from cptm_rs.models import FittedModel

_MAX_MEMBERS = 5_000
_TOPIC_COUNT = 5
_KEYS = ["perspective", "speaker"]


def build_member_table(
    fitted: FittedModel, topics: IndexArray, scales: DictionaryScales | None, has_tone: bool
) -> pl.DataFrame | None:
    """Return a row for each speaker in each perspective, by descending number of words.

    The result is None if the speakers only repeat the rows or the perspectives, or are too many.
    """
    metadata, column = fitted.metadata, fitted.metadata.speaker_column
    assert column is not None
    speakers = unify_spellings(metadata.rows[column]).rename("speaker")
    rows = pl.DataFrame([metadata.row_perspectives, speakers]).with_columns(words=metadata.lengths)
    groups = rows.with_row_index("row").drop_nulls("speaker").group_by(_KEYS, maintain_order=True)
    members = groups.agg("row", pl.col("words").sum(), texts=pl.len())
    if members["texts"].max() == 1 or members["perspective"].is_unique().all():
        return None
    if members.height > _MAX_MEMBERS:
        logger.warning(f"Omitted the members: {members.height:,} speakers exceed {_MAX_MEMBERS:,}.")
        return None
    row_members = np.full(rows.height, -1)
    row_members[members["row"].explode()] = np.repeat(np.arange(members.height), members["texts"])
    members = members.drop("row").hstack(_find_main_topics(fitted, row_members, topics))
    tables = [compute_tone(fitted, column).drop("words")] if has_tone else []
    if scales is not None:
        speaker_groups = group_rows(fitted, column)
        scores = scales.build_columns(speaker_groups, True).select(pl.col("^left_right.*$"))
        tables.append(speaker_groups.attach_keys(scores))
    for table in tables:
        members = members.join(table, how="left", left_on=_KEYS, right_on=table.columns[:2])
    return members.sort("words", *_KEYS, descending=[True, False, False])


def _find_main_topics(
    fitted: FittedModel, row_members: IndexArray, topics: IndexArray
) -> pl.DataFrame:
    """Return the lists `topics` and `shares` of each member's largest `topics`."""
    by_member = build_indicator_matrix(row_members, int(row_members.max()) + 1)
    counts = (by_member @ fitted.row_topics[:, topics]).toarray()
    shares = counts / (by_member @ fitted.row_lengths).clip(1)[:, None]
    order = np.argsort(-shares, axis=1, kind="stable")[:, :_TOPIC_COUNT]
    top_shares = np.take_along_axis(shares, order, axis=1).round(3)
    return pl.DataFrame({"topics": topics[order].tolist(), "shares": top_shares.tolist()})
