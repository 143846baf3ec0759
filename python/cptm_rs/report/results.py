"""The tables behind a report, each computed once for all topics."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from cptm_rs._utils.arrays import IndexArray
from cptm_rs._utils.columns import normalize_key
from cptm_rs._utils.logging import logger
from cptm_rs._utils.threads import resolve_thread_count
from cptm_rs.analysis.attention import compare_attention
from cptm_rs.analysis.controls import AUTO_CONTROL, Control, resolve_control
from cptm_rs.analysis.opinions import OpinionScores, score_opinions, tabulate_topic_opinions
from cptm_rs.analysis.polarization import PolarizationSeries
from cptm_rs.analysis.positions import is_within_limits
from cptm_rs.analysis.scales import DictionaryScales
from cptm_rs.analysis.term_trends import list_term_trends
from cptm_rs.analysis.tone import compute_tone, compute_topic_tones
from cptm_rs.analysis.topics import rank_relevant_words
from cptm_rs.analysis.units import find_null_reason
from cptm_rs.errors import InputError
from cptm_rs.estimators.cpt import OpinionModel
from cptm_rs.estimators.lda import TopicModel
from cptm_rs.models import FittedModel
from cptm_rs.report.members import build_member_table
from cptm_rs.report.plots.colors import Colors
from cptm_rs.report.plots.model_charts import get_topic_names
from cptm_rs.report.timeline import Timeline

MAX_CHARTED_PERSPECTIVES = 60
RELEVANCES = [step / 10 for step in range(11)]
_TOPIC_WORD_COUNT, _OPINION_WORD_COUNT, _TREND_COUNT = 15, 10, 8
_MIN_RELATIVE_CONCENTRATION = 0.7
_MIN_COMPARABLE_SHARE = 0.9
"""The share of rows whose period needs two perspectives, for positions relative to the period."""


@dataclass(eq=False)
class ModelResults:
    """Lazily computed results. A property is None if the model cannot give that result."""

    model: TopicModel
    fitted: FittedModel
    """The state of `model`, with `speaker` as its sampling units."""
    speaker: str | None
    colors: Colors
    dates: Timeline | None
    control: str | None
    formula: str | None
    has_member_names: bool

    @property
    def thread_count(self) -> int:
        return resolve_thread_count(self.model.n_jobs)

    @property
    def timeline(self) -> Timeline | None:
        """`dates`, if they span two or more periods."""
        return self.dates if self.dates and len(self.dates.labels) > 1 else None

    @cached_property
    def date_range(self) -> str | None:
        return self.dates.format_range() if self.dates and self.dates.labels else None

    @cached_property
    def null_reason(self) -> str | None:
        """Why the model supports no test or interval."""
        return find_null_reason(self.fitted)

    @cached_property
    def nouns(self) -> tuple[str, str]:
        """What the page calls one perspective, and several."""
        columns = list(map(normalize_key, self.fitted.metadata.perspective_columns))
        return ("party", "parties") if columns == ["party"] else ("perspective", "perspectives")

    @cached_property
    def charted_perspectives(self) -> list[str]:
        """The largest perspectives, in descending order; the limit bounds the page's size."""
        return list(self.colors)[:MAX_CHARTED_PERSPECTIVES]

    @cached_property
    def row_perspectives(self) -> IndexArray:
        metadata = self.fitted.metadata
        return metadata.document_perspectives[metadata.row_documents].astype(np.intp)

    @cached_property
    def topics(self) -> pl.DataFrame:
        """The table of `topics`, with each topic's `name`."""
        table = self.model.topics(8)
        return table.with_columns(name=pl.Series(get_topic_names(table)))

    @cached_property
    def topic_names(self) -> dict[int, str]:
        return dict(self.topics.select("topic", "name").rows())

    @cached_property
    def subjects(self) -> IndexArray:
        """The topics without a flag, about which the summary makes claims."""
        return self.topics.filter(pl.col("flag").is_null())["topic"].to_numpy()

    @cached_property
    def main_subjects(self) -> pl.DataFrame:
        """The `subjects` by descending share, with `is_general` for one of general vocabulary.

        Such a topic is spread thinly: its tokens lie in documents of which it is a small part.
        """
        fitted = self.fitted
        squares = (1 / fitted.document_lengths.clip(1)) @ fitted.document_topics.power(2)
        concentration = pl.Series((squares / fitted.topic_sizes.clip(1))[self.subjects])
        table = self.topics.filter(pl.col("flag").is_null()).with_columns(
            is_general=concentration < _MIN_RELATIVE_CONCENTRATION * pl.lit(concentration).median()
        )
        return table.sort("share", descending=True, maintain_order=True)

    @cached_property
    def topic_words(self) -> pl.DataFrame:
        return rank_relevant_words(self.fitted, RELEVANCES, _TOPIC_WORD_COUNT)

    @cached_property
    def shares(self) -> pl.DataFrame | None:
        """The shares of the charted perspectives."""
        return self.filter_charted(self.model.shares(speaker=self.speaker)) if self.colors else None

    @cached_property
    def attention_control(self) -> Control:
        return resolve_control(self.fitted, AUTO_CONTROL, self.row_perspectives)

    @cached_property
    def attention(self) -> pl.DataFrame | None:
        """The table of `compare_attention` for the charted perspectives and the `subjects`."""
        names, metadata = self.charted_perspectives, self.fitted.metadata
        if len(names) < 2:
            return None
        # The other perspectives form one last group.
        groups = metadata.row_perspectives.replace_strict(
            names, range(len(names)), default=len(names), return_dtype=pl.Int64
        )
        row_groups = np.where(self.row_perspectives >= 0, groups, -1)
        table = compare_attention(
            self.fitted, row_groups, len(names) + 1, self.subjects, self.attention_control
        ).filter(pl.col("group") < len(names))
        return table.with_columns(perspective=pl.Series(names).gather(table["group"]))

    @cached_property
    def comparable_model(self) -> OpinionModel | None:
        """The model, if it has opinion words of two or more perspectives."""
        model = self.model
        return model if isinstance(model, OpinionModel) and self.fitted.can_compare else None

    @cached_property
    def has_positions(self) -> bool:
        return self.comparable_model is not None and is_within_limits(self.fitted)

    @cached_property
    def contested(self) -> pl.DataFrame | None:
        model = self.comparable_model
        return None if model is None else model.contested(speaker=self.speaker)

    @cached_property
    def frames(self) -> pl.DataFrame | None:
        if self.comparable_model is None or self.fitted.terms is None:
            return None
        return self.comparable_model.frames(long=True, speaker=self.speaker)

    @cached_property
    def opinion_scores(self) -> OpinionScores | None:
        if self.fitted.opinions is None:
            return None
        return score_opinions(self.fitted, self.fitted.topic_ids, None, self.thread_count)

    @cached_property
    def opinions(self) -> pl.DataFrame | None:
        if (scores := self.opinion_scores) is None:
            return None
        topics = self.fitted.topic_ids
        return tabulate_topic_opinions(self.fitted, topics, scores, _OPINION_WORD_COUNT, long=True)

    @property
    def has_tone(self) -> bool:
        return self.has_positions and self.fitted.row_valences is not None

    @cached_property
    def tone(self) -> pl.DataFrame | None:
        return compute_tone(self.fitted) if self.has_tone else None

    @cached_property
    def topic_tones(self) -> pl.DataFrame | None:
        return compute_topic_tones(self.fitted) if self.has_tone else None

    @cached_property
    def scales(self) -> DictionaryScales | None:
        return DictionaryScales(self.fitted, self.control) if self.has_positions else None

    @property
    def has_left_right(self) -> bool:
        return self.scales is not None and self.scales.null_reason is None

    @cached_property
    def period_control(self) -> str | None:
        """The period within which positions over time are compared, if the perspectives overlap."""
        if self.timeline is None:
            return None
        control = Control.from_values(self.timeline.unit, self.timeline.values)
        is_comparable = (
            control.compute_comparable_share(self.row_perspectives) >= _MIN_COMPARABLE_SHARE
        )
        return control.name if is_comparable else None

    @cached_property
    def period_scales(self) -> DictionaryScales | None:
        """The scales for positions over time, if left-right applies."""
        if self.timeline is None or not self.has_left_right:
            return None
        scales = DictionaryScales(self.timeline.fitted, self.period_control)
        return None if scales.null_reason else scales

    @cached_property
    def members(self) -> pl.DataFrame | None:
        if not self.has_member_names or self.null_reason:
            return None
        scales = self.scales if self.has_left_right else None
        return build_member_table(self.fitted, self.subjects, scales, self.has_tone)

    @cached_property
    def effects(self) -> pl.DataFrame | None:
        if self.formula is None:
            return None
        from cptm_rs.report.effects import estimate_named_effects

        return estimate_named_effects(self.fitted, self.formula, None)

    @cached_property
    def polarization(self) -> tuple[pl.DataFrame, pl.DataFrame] | None:
        """The table by period, and that of its trend."""
        if (timeline := self.timeline) is None or not self.has_positions:
            return None
        series = PolarizationSeries(timeline.fitted, timeline.unit, None, None, self.thread_count)
        table = series.build_period_table()
        try:
            return (
                (table, series.build_trend_table()) if table["polarization"].count() > 1 else None
            )
        except InputError as error:
            logger.warning(f"The report shows no polarization. {error}")
            return None

    @cached_property
    def term_trends(self) -> pl.DataFrame | None:
        if self.timeline is None or not self.has_positions or self.null_reason:
            return None
        try:
            return list_term_trends(self.timeline.fitted, None, _TREND_COUNT)
        except InputError as error:
            logger.warning(f"The report shows no rising or falling terms. {error}")
            return None

    def filter_charted(self, table: pl.DataFrame) -> pl.DataFrame:
        """Keep the rows whose `perspective` and, if present, `other` are charted."""
        names = pl.col("^(perspective|other)$")
        return table.filter(pl.all_horizontal(names.is_in(self.charted_perspectives)))
