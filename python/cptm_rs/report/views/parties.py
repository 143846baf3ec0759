"""The view of one perspective."""

import polars as pl

from cptm_rs.models import FittedModel
from cptm_rs.report.plots.primitives import Json
from cptm_rs.report.results import ModelResults
from cptm_rs.report.serialization import partition_table, serialize_records
from cptm_rs.report.summary.attention import select_higher_attention

_AGENDA_LENGTH = 12


def count_texts(fitted: FittedModel) -> pl.DataFrame:
    """Return each perspective's numbers of texts, words and, if known, speakers."""
    metadata = fitted.metadata
    rows = pl.DataFrame({"perspective": metadata.row_perspectives, "words": metadata.lengths})
    counts = rows.group_by("perspective").agg(texts=pl.len(), words=pl.col("words").sum())
    names = pl.DataFrame({"perspective": metadata.perspectives}, {"perspective": pl.String})
    table = names.join(counts, "perspective", maintain_order="left")
    return table if metadata.row_speakers is None else table.hstack([metadata.speaker_counts])


def build_party_data(results: ModelResults, positions: pl.DataFrame | None) -> list[Json]:
    """Return the data of each charted perspective, in alphabetical order."""
    table = results.filter_charted(count_texts(results.fitted))
    for scores in (positions, results.tone):
        if scores is not None:
            columns = scores.select("perspective", pl.col("^(left_right|tone)(_low|_high)?$"))
            table = table.join(columns, "perspective", "left", maintain_order="left")
    parties = {row["perspective"]: row for row in serialize_records(table)}
    for key, rows in (("agenda", _build_agendas(results)), ("trends", results.term_trends)):
        lists = partition_table(rows, "perspective")
        for name, party in parties.items():
            party[key] = serialize_records(lists[name]) if name in lists else []
    return list(parties.values())


def _build_agendas(results: ModelResults) -> pl.DataFrame | None:
    """Return each perspective's largest subjects, and any other that it owns."""
    if results.attention is None:
        return None
    owned = select_higher_attention(results.attention).select("perspective", "topic", isOwned=True)
    table = results.attention.join(owned, ["perspective", "topic"], "left").sort(
        -pl.col("share"), "topic"
    )
    is_listed = (pl.int_range(pl.len()).over("perspective") < _AGENDA_LENGTH) | pl.col("isOwned")
    return table.filter(is_listed, pl.col("share") > 0).select(
        "perspective", "topic", "share", "other_share", "isOwned"
    )
