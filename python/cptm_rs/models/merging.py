"""The view of a fitted model in which the counts of merged topics are summed."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from cptm_rs._utils.arrays import IndexArray
from cptm_rs.models.fitted import FittedModel, FittedOpinions


def build_merged_view(fitted: FittedModel) -> FittedModel:
    """Return `fitted` with the counts of each group of `edits` in its first topic.

    The other members remain as empty topics, so that a topic's index is still its number.
    """
    if not fitted.edits.merged:
        return fitted
    targets, row_topics = fitted.edits.get_targets(fitted.n_topics), fitted.merged_row_topics
    replication = fitted.replication
    if replication is not None:
        weights = fitted.topic_sizes + fitted.alpha
        totals = np.bincount(targets, weights, fitted.n_topics)[targets]
        replication = np.bincount(targets, replication * weights / totals, fitted.n_topics)
    # In descending order, the label of a group's lowest labelled member is the one that remains.
    labels = {int(targets[topic]): label for topic, label in sorted(fitted.labels.items())[::-1]}
    return replace(
        fitted,
        document_topics=_merge_columns(fitted.document_topics, targets),
        word_topics=_merge_columns(fitted.word_topics, targets),
        merged_row_topics=None if row_topics is None else _merge_columns(row_topics, targets),
        alpha=np.bincount(targets, fitted.alpha, fitted.n_topics),
        opinions=fitted.opinions and _merge_opinions(fitted.opinions, targets),
        labels=dict(sorted(labels.items())),
        replication=replication,
        unmerged=fitted,
    )


def _merge_columns(counts: csr_array, targets: IndexArray) -> csr_array:
    topics = targets.astype(counts.indices.dtype)[counts.indices]
    merged = csr_array((counts.data.copy(), topics, counts.indptr.copy()), counts.shape)
    merged.sum_duplicates()
    return merged


def _merge_opinions(opinions: FittedOpinions, targets: IndexArray) -> FittedOpinions:
    def map_topics(table: pl.DataFrame) -> pl.DataFrame:
        return table.with_columns(
            topic=pl.Series(targets).cast(table["topic"].dtype).gather(table["topic"])
        )

    # Lookups need one entry per cell of `table`, whereas `assignments` are only ever summed.
    cells = map_topics(opinions.table).group_by("perspective", "topic", "word", maintain_order=True)
    return replace(opinions, table=cells.sum(), assignments=map_topics(opinions.assignments))
