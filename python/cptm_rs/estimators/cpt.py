"""The cross-perspective topic model and its queries."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import polars as pl

from cptm_rs._utils.arrays import BoolArray, FloatArray
from cptm_rs._utils.threads import resolve_thread_count
from cptm_rs._utils.validation import validate_choice
from cptm_rs.analysis import (
    attribution,
    contested,
    excerpts,
    frames,
    opinions,
    positions,
    scales,
    tone,
)
from cptm_rs.analysis.comparison import Comparison
from cptm_rs.analysis.grouping import group_rows
from cptm_rs.analysis.labels import add_label_column
from cptm_rs.analysis.lookup import find_perspective_index, require_opinions
from cptm_rs.analysis.periods import tabulate_by_period
from cptm_rs.analysis.units import with_speakers
from cptm_rs.errors import SettingError
from cptm_rs.estimators.lda import TopicModel
from cptm_rs.parameters import OpinionParameters

if TYPE_CHECKING:
    from cptm_rs.analysis.axes import PerspectiveScaling


class OpinionModel(OpinionParameters, TopicModel):
    """The cross-perspective topic model: shared topics, and each perspective's opinion of each."""

    @property
    def perspectives_(self) -> list[str]:
        """The names of the perspectives."""
        return list(self.fitted_.metadata.perspectives)

    @property
    def opinion_vocabulary_(self) -> list[str]:
        """The columns of `opinion_word`."""
        return opinions.get_opinion_vocabulary(self.fitted_).to_list()

    def opinion_word(self, perspective: str) -> FloatArray:
        """Return one perspective's (topics, opinion words) probabilities. Rows sum to 1.

        Parameters
        ----------
        perspective : str
            A name in `perspectives_`.
        """
        index = find_perspective_index(self.fitted_, perspective)
        probabilities = require_opinions(self.fitted_).estimate.compute_for_perspective(index)
        return self.fitted_.select_listed(probabilities, axis=0).copy(order="C")

    def opinions(
        self,
        topic: int | None = None,
        *,
        query: str | Sequence[str] | None = None,
        n: int = 10,
        by: str | Sequence[str] = "distinctiveness",
        long: bool = False,
        control: str | None = None,
        speaker: str | None = None,
    ) -> pl.DataFrame:
        """Return each perspective's top opinion words for a topic, a query, or every topic.

        Parameters
        ----------
        topic : int, optional
            A topic index.
        query : str or sequence of str, optional
            Topic words to use instead of `topic`.
        n : int
            The number of words per perspective.
        by : str or sequence of str
            The score that ranks the words, "distinctiveness" or "probability". Any other name is a
            column, "year", "quarter" or "month", each of whose values gets its own lists.
        long : bool
            If True, return one row per word, with its score.
        control : str, optional
            Compare only within each value of this column, or of "year", "quarter" or "month".
        speaker : str, optional
            The column of independent units.
        """
        fitted = with_speakers(self.fitted_, speaker)
        if topic is not None and query is not None:
            raise SettingError("Give a topic or a query, not both.")
        ranking, columns = opinions.split_ranking(by)

        def list_opinions(row_mask: BoolArray | None) -> pl.DataFrame:
            if query is not None:
                return opinions.list_query_opinions(
                    fitted, query, n, ranking, long, control, row_mask
                )
            threads = resolve_thread_count(self.n_jobs)
            return opinions.list_topic_opinions(
                fitted, topic, n, ranking, long, control, threads, row_mask
            )

        return add_label_column(fitted, tabulate_by_period(fitted, columns, list_opinions))

    def frames(
        self,
        topic: int | None = None,
        *,
        query: str | Sequence[str] | None = None,
        corpus: Any = None,
        n: int = 10,
        long: bool = False,
        shared: bool = False,
        between: Sequence[str] | None = None,
        by: str | Sequence[str] | None = None,
        contrast: str | None = None,
        control: str | None = None,
        speaker: str | None = None,
    ) -> pl.DataFrame:
        """Return each perspective's distinctive terms for a topic, a query, or every topic.

        Parameters
        ----------
        topic : int, optional
            A topic index.
        query : str or sequence of str, optional
            Compare the sentences near these words or phrases instead. Requires `corpus`.
        corpus : Corpus, frame or path, optional
            The text that the model was fitted to.
        n : int
            The maximum number of words, and of phrases, per perspective.
        long : bool
            If True, return one row per term, with its count, speakers and z.
        shared : bool
            If True, return only the terms that all perspectives share.
        between : sequence of str, optional
            Compare only these perspectives, or these values of `contrast`.
        by : str or sequence of str, optional
            Compare separately in each value of these columns, or of "year", "quarter" or "month".
        contrast : str, optional
            Compare the values of this column instead of the perspectives.
        control : str, optional
            Compare only within each value of this column, or of "year", "quarter" or "month".
        speaker : str, optional
            The column of independent units.
        """
        fitted = with_speakers(self.fitted_, speaker)
        table = frames.list_frames(
            fitted,
            partial(Comparison.build, fitted, control, contrast, between),
            topic,
            query,
            corpus,
            by=by,
            n=n,
            shared=shared,
            long=long,
            n_jobs=self.n_jobs,
        )
        return add_label_column(fitted, table)

    def concordance(
        self,
        corpus: Any,
        word: str | None = None,
        *,
        concept: str | None = None,
        topic: int | None = None,
        perspective: str | None = None,
        n: int = 20,
    ) -> pl.DataFrame:
        """Return the sentences that contain a word or phrase, as the corpus spells them.

        Parameters
        ----------
        corpus : Corpus
            The text to search.
        word : str
            The word or phrase, which matches in any inflection.
        concept : str, optional
            A concept of `concepts`, to find instead of `word`.
        topic : int, optional
            Rank the sentences by the probability that the word is about this topic.
        perspective : str, optional
            Search only this perspective's documents.
        n : int
            The maximum number of sentences.
        """
        table = excerpts.build_concordance(
            self.fitted_, corpus, word, topic, perspective, n, self.n_jobs, concept
        )
        return add_label_column(self.fitted_, table)

    def attribute(self, texts: Any, candidates: Sequence[str] | None = None) -> pl.DataFrame:
        """Return each text's most likely perspective, with calibrated probabilities.

        A model of the paper's preset, or of release 0.2.0, gives only opinion perplexities.

        Parameters
        ----------
        texts : str, iterable, DataFrame or Corpus
            Strings, lists of words, a frame with a `text` column, or a corpus.
        candidates : sequence of str, optional
            The perspectives to compare; by default all.
        """
        return attribution.attribute_texts(self.fitted_, texts, candidates, self.n_jobs)

    def contested(
        self,
        of: str = "topics",
        *,
        n_words: int = 200,
        by: str | Sequence[str] | None = None,
        control: str | None = "auto",
        random_state: int = 0,
        speaker: str | None = None,
    ) -> pl.DataFrame:
        """Rank topics or topic words by the disagreement between perspectives.

        Parameters
        ----------
        of : {"topics", "words"}
            What to rank.
        n_words : int
            The number of most frequent topic words to rank, if `of` is "words".
        by : str or sequence of str, optional
            Compare separately in each value of these columns, or of "year", "quarter" or "month".
        control : str or None
            A column, or "year"; speakers are compared only within each of its values. The default
            is a period that suits the dates, if there are any. None or "none" turns it off.
        random_state : int
            The seed of the permutations.
        speaker : str, optional
            The column of independent sampling units; by default the corpus's speakers.
        """
        fitted = with_speakers(self.fitted_, speaker)
        if validate_choice("of (--of)", of, ("topics", "words")) == "topics":
            table = contested.rank_contested_topics(fitted, control, random_state, self.n_jobs, by)
        else:
            table = contested.rank_contested_words(
                fitted, n_words, control, random_state, self.n_jobs, by
            )
        return add_label_column(self.fitted_, table)

    def distances(
        self,
        topic: int | str | None = None,
        *,
        by: str | Sequence[str] | None = None,
        control: str | None = None,
        speaker: str | None = None,
    ) -> pl.DataFrame:
        """Return the distance between each pair of perspectives, with intervals.

        Parameters
        ----------
        topic : int or "each", optional
            A topic index, or "each" for every topic separately; by default all topics together.
        by : str or sequence of str, optional
            Compare separately in each value of these columns, or of "year", "quarter" or "month".
        control : str, optional
            A column, or "year"; words are compared only within each of its values.
        speaker : str, optional
            The column of independent sampling units; by default the corpus's speakers.
        """
        fitted = with_speakers(self.fitted_, speaker)
        compute_table = partial(positions.compute_distances, fitted, topic, control)
        return add_label_column(fitted, tabulate_by_period(fitted, by, compute_table))

    def polarization(
        self,
        by: str | Sequence[str] = "year",
        topic: int | str | None = None,
        *,
        trend: bool = False,
        between: Sequence[str] | None = None,
        speaker: str | None = None,
    ) -> pl.DataFrame:
        """Return how well terms tell the perspectives apart in each period, with 95% intervals.

        The scale runs from 0.5, for not at all, to 1. A period's size does not bias it.

        Parameters
        ----------
        by : str or sequence of str
            The periods: "year", "quarter", "month" or metadata columns.
        topic : int or "each", optional
            A topic index, or "each" for every topic separately; by default all topics together.
        trend : bool
            If True, return the change per year and its test instead of the periods.
        between : sequence of str, optional
            Compare only these perspectives.
        speaker : str, optional
            The column of independent sampling units; by default the corpus's speakers.
        """
        from cptm_rs.analysis.polarization import PolarizationSeries

        fitted, threads = with_speakers(self.fitted_, speaker), resolve_thread_count(self.n_jobs)
        series = PolarizationSeries(fitted, by, topic, between, threads)
        table = series.build_trend_table() if trend else series.build_period_table()
        return add_label_column(fitted, table)

    def trends(
        self, topic: int | None = None, *, n: int = 10, speaker: str | None = None
    ) -> pl.DataFrame:
        """Return the terms that rose or fell in each perspective, at a 5% false discovery rate.

        Parameters
        ----------
        topic : int, optional
            Count only the terms on this topic.
        n : int
            The maximum number of rising terms, and of falling terms, per perspective.
        speaker : str, optional
            The column of independent sampling units; by default the corpus's speakers.
        """
        from cptm_rs.analysis.term_trends import list_term_trends

        return list_term_trends(with_speakers(self.fitted_, speaker), topic, n)

    def positions(
        self,
        n_dimensions: int = 3,
        *,
        by: str | Sequence[str] | None = None,
        n_resamples: int = 200,
        random_state: int = 0,
        **axes: Any,
    ) -> pl.DataFrame:
        """Return each perspective's left-right score and coordinates, with 95% intervals.

        `left_right` is a model-labelled dictionary measure of emphasis. The dimensions are
        unsupervised; `dimensions` shows what they measure.

        Parameters
        ----------
        n_dimensions : int
            The number of axes; at most one fewer than there are perspectives.
        by : str or sequence of str, optional
            Subdivide the perspectives by columns, "speaker", "year", "quarter" or "month".
        n_resamples : int
            The number of resamples behind the intervals of the dimensions; 0 omits all intervals.
        random_state : int
            The seed of the resamples.
        **axes
            `method` ("scaling", or the paper's "pca"), `anchors` (two perspectives that define one
            axis), `topic` (an index), and `control` and `speaker` as in `distances`.
        """
        return positions.compute_positions(
            self._build_scaling(n_dimensions, axes), n_resamples, random_state, by
        )

    def concepts(
        self,
        scale: str = "left_right",
        *,
        by: str | Sequence[str] | None = None,
        control: str | None = None,
    ) -> pl.DataFrame:
        """Return each concept's contribution to each perspective's score, largest first.

        Parameters
        ----------
        scale : str
            "left_right", "economic", "social", or a scale of the model's `dictionary`.
        by : str or sequence of str, optional
            As in `positions`.
        control : str, optional
            As in `positions`.
        """
        groups = group_rows(self.fitted_, by)
        return scales.DictionaryScales(self.fitted_, control).build_concept_table(groups, scale)

    def dimensions(self, n_dimensions: int = 3, **axes: Any) -> pl.DataFrame:
        """Return each axis's correlation with left-right, date, size and government status.

        Parameters
        ----------
        n_dimensions : int
            The number of axes; at most one fewer than there are perspectives.
        **axes
            `method`, `anchors`, `topic`, `control` and `speaker`, as in `positions`.
        """
        return positions.describe_dimensions(self._build_scaling(n_dimensions, axes))

    def tone(
        self,
        topic: int | None = None,
        *,
        by: str | Sequence[str] | None = None,
        speaker: str | None = None,
    ) -> pl.DataFrame:
        """Return how positive each perspective's wording is, with 95% intervals.

        Tone is valence per 100 words. It does not measure support for or opposition to anything.

        Parameters
        ----------
        topic : int, optional
            Weight the rows by their share of this topic, and subtract the topic's mean tone.
        by : str or sequence of str, optional
            Columns that subdivide the perspectives, or "speaker", "year", "quarter" or "month".
        speaker : str, optional
            The column of independent units. Defaults to the model's speaker column.
        """
        return tone.compute_tone(with_speakers(self.fitted_, speaker), by, topic)

    def poles(
        self, n_dimensions: int = 3, *, n: int = 10, long: bool = False, **axes: Any
    ) -> pl.DataFrame:
        """Return the opinion words at both ends of each axis of `positions`.

        Parameters
        ----------
        n_dimensions : int
            The number of axes; at most one fewer than there are perspectives.
        n : int
            The number of words per end.
        long : bool
            If True, return one row per word, with its score.
        **axes
            `method`, `anchors`, `topic`, `control` and `speaker`, as in `positions`.
        """
        return positions.compute_poles(self._build_scaling(n_dimensions, axes), n, long)

    def _build_scaling(self, n_dimensions: int, axes: dict[str, Any]) -> PerspectiveScaling:
        from cptm_rs.analysis.axes import AxisOptions, PerspectiveScaling

        return PerspectiveScaling(self.fitted_, AxisOptions(n_dimensions, **axes))
