"""Tone: how positive each group's wording is."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.sparse import coo_array

from cptm_rs._utils.logging import logger
from cptm_rs.analysis.grouping import group_rows
from cptm_rs.analysis.intervals import estimate_means
from cptm_rs.analysis.lookup import validate_topic_index
from cptm_rs.analysis.units import SamplingUnits
from cptm_rs.errors import InputError
from cptm_rs.features.tone import VALENCE_SCALE
from cptm_rs.languages import list_language_codes
from cptm_rs.models import FittedModel

MIN_WORDS = 2_000
_REFERENCE_WORDS = 100


def compute_tone(
    fitted: FittedModel, by: str | Sequence[str] | None = None, topic: int | None = None
) -> pl.DataFrame:
    """Return each group's valence per 100 words, with its 95% interval.

    With `topic`, rows are weighted by their share of it, and the topic's mean is subtracted.
    """
    estimator = _ToneEstimator(fitted, by)
    if topic is None:
        table = estimator.estimate(None)
    else:
        table = estimator.estimate(fitted.row_topics[:, validate_topic_index(fitted, topic)])
    if null_count := table["tone"].null_count():
        logger.warning(
            f"tone is null for {null_count:,} of {table.height:,} groups, which have fewer "
            f"than {MIN_WORDS:,} words{'' if topic is None else ' in the topic'}."
        )
    if null_count := table["tone_low"].null_count() - null_count:
        reason = (
            estimator.units.null_reason
            or "a group's text is from fewer than two speakers or documents"
        )
        logger.warning(f"The interval of tone is null for {null_count:,} groups: {reason}.")
    return table


def compute_topic_tones(fitted: FittedModel) -> pl.DataFrame:
    """Return `compute_tone` for every topic, with a `topic` column and without warnings."""
    estimator, row_topics = _ToneEstimator(fitted, None), fitted.row_topics.tocsc()
    return pl.concat(
        estimator.estimate(row_topics[:, topic]).with_columns(topic=topic)
        for topic in fitted.topic_ids.tolist()
    )


class _ToneEstimator:
    """The groups and sampling units that the tone of every topic shares."""

    def __init__(self, fitted: FittedModel, by: str | Sequence[str] | None) -> None:
        if fitted.row_valences is None:
            raise InputError(
                "The model has no tone counts. They need tagged text in one of the languages "
                f"{', '.join(list_language_codes())}; if the model is from 0.2.0 or earlier, "
                "fit it again."
            )
        self._sums = fitted.row_valences * (_REFERENCE_WORDS / VALENCE_SCALE)
        self._weights = fitted.metadata.lengths.astype(float)
        self._row_lengths = np.maximum(fitted.row_lengths, 1)
        self._groups = groups = group_rows(fitted, by)
        self.units = SamplingUnits.from_groups(fitted, groups.row_groups, len(groups))

    def estimate(self, topic_counts: coo_array | None) -> pl.DataFrame:
        """Return the table for all text, or for a topic with `topic_counts` of shape (rows,)."""
        sums, weights, groups, reference = self._sums, self._weights, self._groups, 0.0
        if topic_counts is not None:
            shares = topic_counts.toarray() / self._row_lengths
            sums, weights = sums * shares, weights * shares
            reference = sums.sum() / (weights.sum() or 1)
        # Bin 0 holds the rows without a group.
        word_counts = np.bincount(groups.row_groups + 1, weights, len(groups) + 1)[1:]
        means, margins = estimate_means(self.units, sums, weights)
        tone = np.where(word_counts >= MIN_WORDS, means - reference, np.nan)
        columns = {"tone": tone, "tone_low": tone - margins, "tone_high": tone + margins}
        words = word_counts.round().astype(np.int64)
        return groups.attach_keys(pl.DataFrame(columns | {"words": words}, nan_to_null=True))
