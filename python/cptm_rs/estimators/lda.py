"""LDA and its queries. `sklearn_api` adds scikit-learn's base classes for the public `LDA`."""

# scikit-learn evaluates the annotations of `fit`, whose `Checkpoint` is not imported at run time.
from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import polars as pl
from scipy.sparse import csr_array

from cptm_rs._utils.arrays import FloatArray
from cptm_rs._utils.fork import require_unforked_process
from cptm_rs._utils.threads import resolve_thread_count
from cptm_rs.analysis import excerpts, new_text, shares, topic_editing
from cptm_rs.analysis.labels import add_label_column, update_labels
from cptm_rs.analysis.lookup import require_encoder
from cptm_rs.analysis.topics import describe_topics, list_topics
from cptm_rs.analysis.units import with_speakers
from cptm_rs.corpus.origin import MEMORY_ORIGIN
from cptm_rs.errors import InputError, SettingError
from cptm_rs.estimators.base import BaseModel
from cptm_rs.features.selection import Selection
from cptm_rs.models import FittedModel
from cptm_rs.models.completion import DocumentScores, score_document_completion
from cptm_rs.models.inference import infer_mixtures
from cptm_rs.models.matrices import is_matrix
from cptm_rs.models.merging import build_merged_view
from cptm_rs.models.settings import build_settings
from cptm_rs.parameters import OpinionParameters
from cptm_rs.storage.archive import write_archive
from cptm_rs.storage.output import PathLike, validate_output_path

if TYPE_CHECKING:
    from cptm_rs.corpus import Corpus
    from cptm_rs.models.sampling.checkpoint import Checkpoint


class TopicModel(BaseModel):
    """Latent Dirichlet allocation, and the queries that it shares with `OpinionModel`."""

    _fitted: FittedModel | None = None
    _inputs: tuple[Path, ...] = ()
    _loaded_from: tuple[Path, ...] = ()

    def fit(
        self,
        corpus: Any,
        y: None = None,
        *,
        checkpoint: PathLike | Checkpoint | None = None,
        resume: bool = False,
        ray: str | None = None,
    ) -> Self:
        """Fit the model and return it.

        `checkpoint`, `resume` and `ray` do not change the result.

        Parameters
        ----------
        corpus : Corpus or matrix
            The training data. LDA also takes (documents, words) counts, which are not filtered.
        y : None
            Ignored; present for scikit-learn's pipelines.
        checkpoint : path or Checkpoint, optional
            The file to which the sampler's state is saved periodically.
        resume : bool
            If True, continue from `checkpoint`, and reject one of other data or settings.
        ray : str, optional
            The address of a Ray cluster over which to shard the fit.
        """
        # A query command imports this module, but none of these.
        from cptm_rs.corpus import Corpus
        from cptm_rs.models import fit_corpus, fit_matrix
        from cptm_rs.models.sampling.checkpoint import open_checkpoint
        from cptm_rs.models.sampling.driver import ExecutionOptions

        settings = build_settings(self)
        settings.validate()
        is_corpus = isinstance(corpus, Corpus)
        if is_corpus:
            require_unforked_process()
        elif isinstance(self, OpinionParameters):
            raise InputError(f"CPT fits a Corpus with perspectives, not a {type(corpus).__name__}.")
        inputs, origin = (corpus.inputs, corpus.origin) if is_corpus else ((), MEMORY_ORIGIN)
        with open_checkpoint(checkpoint, resume, inputs) as active_checkpoint:
            execution = ExecutionOptions(active_checkpoint, ray)
            if is_corpus:
                fitted = fit_corpus(corpus, settings, execution)
            else:
                fitted = fit_matrix(corpus, settings, execution, self._read_feature_names(corpus))
        self._fitted, self._inputs = replace(fitted, origin=origin.with_settings(self)), inputs
        return self

    @property
    def fitted_(self) -> FittedModel:
        """The sparse state from which all results are computed."""
        fitted = self._fitted_arrays
        require_unforked_process()
        return fitted

    @property
    def _fitted_arrays(self) -> FittedModel:
        """`fitted_` for callers that use only its arrays, which also works after a `fork`."""
        return self._require_fitted(self._fitted)

    @property
    def _unmerged(self) -> FittedModel:
        """The state that is saved, and to which labels and edits apply."""
        return self.fitted_.unmerged or self.fitted_

    @property
    def components_(self) -> FloatArray:
        """Mean counts plus the prior, (topics, words). `topic_word_` normalizes its rows."""
        fitted = self._fitted_arrays
        return fitted.select_listed(fitted.compute_pseudo_counts(), axis=0)

    @property
    def topic_word_prior_(self) -> float:
        """Beta, the symmetric prior of topic words."""
        return self._fitted_arrays.sampler_config.beta

    @property
    def n_features_in_(self) -> int:
        """The size of the topic vocabulary."""
        return int(self._fitted_arrays.word_topics.shape[0])

    @property
    def n_iter_(self) -> int:
        """The number of Gibbs sweeps after initialization, or of passes with "scvb"."""
        return self._fitted_arrays.sampler_config.n_iterations

    @property
    def inputs_(self) -> tuple[Path, ...]:
        """The files that the model was fitted to or loaded from, which no result may replace."""
        return self._inputs + self._loaded_from

    @property
    def n_components_(self) -> int:
        """The number of topics, without those that are hidden or merged into another."""
        return len(self.topic_ids_)

    @property
    def topic_ids_(self) -> list[int]:
        """The number of the topic in each row of `topic_word_` and each column of `transform`."""
        return list(map(int, self._fitted_arrays.topic_ids))

    @property
    def hidden_topics_(self) -> list[int]:
        """The numbers of the hidden topics."""
        return list(self._fitted_arrays.edits.hidden)

    @property
    def merged_topics_(self) -> dict[int, list[int]]:
        """The members of each merged topic, by its number."""
        return self._fitted_arrays.edits.groups

    @property
    def topic_word_(self) -> FloatArray:
        """Word probabilities, (topics, words). Rows sum to 1."""
        return self._fitted_arrays.select_listed(self._fitted_arrays.topic_word, axis=0)

    @property
    def doc_topic_(self) -> FloatArray:
        """Topic mixtures, (documents, topics). An empty document has the prior's mean."""
        return self._fitted_arrays.select_listed(self._fitted_arrays.doc_topic, axis=1)

    @property
    def doc_topic_prior_(self) -> FloatArray:
        """Alpha, learned or given, (topics,)."""
        return self._fitted_arrays.select_listed(self._fitted_arrays.alpha, axis=0)

    @property
    def vocabulary_(self) -> list[str]:
        """The columns of `topic_word_`."""
        return self.fitted_.vocabulary.to_list()

    @property
    def selection_(self) -> Selection | None:
        """The result of `select`: candidates, kept, mean_document_ratio and emptied_documents."""
        return self._fitted_arrays.encoder.selection if self._fitted_arrays.encoder else None

    @property
    def trace_(self) -> pl.DataFrame:
        """The log-likelihood per topic word, at least every tenth iteration and after the last.

        It is the joint log-likelihood of words and topics; with "scvb", that of the words alone.
        """
        return self.fitted_.trace

    @property
    def documents_(self) -> pl.DataFrame:
        """The rows of `doc_topic_`: id, metadata, and the flags `empty` and `no_perspective`."""
        return self.fitted_.build_document_table()

    @property
    def labels_(self) -> dict[int, str]:
        """The labels of the topics that have one."""
        return dict(self.fitted_.labels)

    def set_labels(self, labels: Any) -> Self:
        """Label topics and return the model.

        Every table with a `topic` column then has a `label` column. Fitting again discards the
        labels.

        Parameters
        ----------
        labels : mapping, list, DataFrame or path
            Labels by topic index; a frame or file needs the columns `topic` and `label`. Other
            topics keep their labels, and a blank label removes one.
        """
        return self._apply_edit(update_labels(self._unmerged, labels))

    def hide_topics(self, topics: int | Iterable[int]) -> Self:
        """Leave topics out of every result, and return the model.

        The other topics keep their numbers and their shares, which then sum to less than 1.

        Parameters
        ----------
        topics : int or iterable of int
            The numbers of the topics.
        """
        return self._apply_edit(topic_editing.hide_topics(self._unmerged, topics))

    def merge_topics(self, topics: Iterable[int]) -> Self:
        """Sum topics into one in every result, and return the model.

        The merged topic has the lowest of their numbers. The other topics keep theirs.

        Parameters
        ----------
        topics : iterable of int
            The numbers of two or more topics.
        """
        return self._apply_edit(topic_editing.merge_topics(self._unmerged, topics))

    def restore_topics(self, topics: int | Iterable[int] | None = None) -> Self:
        """Undo `hide_topics` and `merge_topics`, and return the model.

        Parameters
        ----------
        topics : int or iterable of int, optional
            The numbers of the topics; by default all. A merged topic's number restores all of its
            members.
        """
        return self._apply_edit(topic_editing.restore_topics(self._unmerged, topics))

    def _apply_edit(self, edited: FittedModel) -> Self:
        self._fitted = build_merged_view(edited)
        return self

    def topics(self, n: int = 10, *, by: str = "probability", long: bool = False) -> pl.DataFrame:
        """Return each topic's share of the corpus, top words, flags and replication.

        Parameters
        ----------
        n : int
            The number of words per topic.
        by : {"probability", "distinctiveness"}
            The score that ranks the words.
        long : bool
            If True, return one row per word, with its score and without flags or replication.
        """
        fitted = self.fitted_
        table = list_topics(fitted, n, by, long) if long else describe_topics(fitted, n, by)
        return add_label_column(fitted, table)

    def dropped_words(self) -> pl.DataFrame:
        """Return every word that a filter removed, by count: word, class, count and reason."""
        return require_encoder(self.fitted_).dropped_words.clone()

    def read(self, source: Any, **options: Any) -> Corpus:
        """Read a corpus with this model's tagger. Rows are merged only if `merge_by` is given.

        Parameters
        ----------
        source : path, DataFrame or iterable
            Any source that `Corpus.read` accepts.
        **options
            The reading options of `Corpus.read`.
        """
        return new_text.read_corpus(self.fitted_, source, self.n_jobs, **options)

    def transform(self, texts: Any) -> Any:
        """Return the (documents, topics) mixtures of new text, with the topics held fixed.

        A text with no known word gets a row of NaN; an empty row of a matrix gets the prior's mean.

        Parameters
        ----------
        texts : str, iterable, DataFrame, Corpus or matrix
            Strings, lists of words, a frame with a `text` column, a corpus, or (documents, words)
            counts.
        """
        if self._is_text_input(texts):
            return new_text.transform_texts(self.fitted_, texts, self.n_jobs)
        fitted, thread_count = self._fitted_arrays, resolve_thread_count(self.n_jobs)
        mixtures = infer_mixtures(fitted, self._encode_counts(texts), thread_count)
        return fitted.select_listed(mixtures, axis=1)

    def score(self, texts: Any, y: None = None) -> float:
        """Return the log-likelihood of new text's topic words, by document completion.

        Parameters
        ----------
        texts : str, iterable, DataFrame, Corpus or matrix
            Strings, lists of words, a frame with a `text` column, a corpus, or (documents, words)
            counts.
        y : None
            Ignored; present for scikit-learn's pipelines.
        """
        return self._score_documents(texts).log_likelihood

    def perplexity(self, texts: Any) -> float:
        """Return exp(-`score` / number of tokens). Lower is better.

        Parameters
        ----------
        texts : str, iterable, DataFrame, Corpus or matrix
            Strings, lists of words, a frame with a `text` column, a corpus, or (documents, words)
            counts.
        """
        return self._score_documents(texts).perplexity

    def _score_documents(self, texts: Any) -> DocumentScores:
        return score_document_completion(
            self._fitted_arrays, self._encode_counts(texts), resolve_thread_count(self.n_jobs)
        )

    def _is_text_input(self, texts: Any) -> bool:
        return self._fitted_arrays.encoder is not None and not is_matrix(texts)

    def _encode_counts(self, texts: Any) -> csr_array:
        from cptm_rs.corpus import Corpus

        if not self._is_text_input(texts) and not isinstance(texts, Corpus):
            return self.validate_matrix(texts)
        corpus = new_text.convert_to_corpus(self.fitted_, texts, self.n_jobs)
        return require_encoder(self.fitted_).encode(corpus)[0].counts

    def infer(self, texts: Any) -> pl.DataFrame:
        """Return `transform` as a table, with ids and the numbers of known and unknown words.

        Parameters
        ----------
        texts : str, iterable, DataFrame or Corpus
            Strings, lists of words, a frame with a `text` column, or a corpus.
        """
        return new_text.infer_topics(self.fitted_, texts, self.n_jobs)

    def shares(
        self,
        by: str | Sequence[str] = "perspective",
        topic: int | None = None,
        *,
        date: str = "date",
        date_order: str | None = None,
        speaker: str | None = None,
    ) -> pl.DataFrame:
        """Return topic shares by group or period, with 95% intervals.

        Parameters
        ----------
        by : str or sequence of str
            Metadata columns, "perspective", "year", "quarter" or "month".
        topic : int, optional
            A topic index; by default every topic.
        date : str
            The column from which periods are computed.
        date_order : str, optional
            The order of day and month in ambiguous dates, as in `Corpus.read`.
        speaker : str, optional
            The column of independent sampling units; by default the corpus's speakers.
        """
        fitted = with_speakers(self.fitted_, speaker)
        return add_label_column(fitted, shares.compute_shares(fitted, by, topic, date, date_order))

    def effects(
        self,
        formula: str,
        topic: int | None = None,
        *,
        predict: str | Sequence[str] | None = None,
        weighted: bool = False,
        speaker: str | None = None,
    ) -> pl.DataFrame:
        """Regress the topic shares on metadata, with standard errors clustered by speaker.

        Parameters
        ----------
        formula : str
            The covariates, such as "party * government + s(date)". It is parsed, never executed.
        topic : int, optional
            A topic index; by default every topic.
        predict : str or sequence of str, optional
            Columns of `formula`. Return the mean predicted share at each combination of their
            values, instead of the coefficients.
        weighted : bool
            If True, weight the rows by their topic words and omit the prior, as `shares` does.
        speaker : str, optional
            The column to cluster by; by default the corpus's speakers.
        """
        from cptm_rs.analysis.effects import ShareRegression

        regression = ShareRegression(with_speakers(self.fitted_, speaker), formula, weighted)
        if predict is None:
            return add_label_column(self.fitted_, regression.estimate_coefficients(topic))
        return add_label_column(self.fitted_, regression.predict_shares(predict, topic))

    def typical(
        self, topic: int, perspective: str | None = None, *, n: int = 5, corpus: Any = None
    ) -> pl.DataFrame:
        """Return the documents that are most typical of a topic.

        Parameters
        ----------
        topic : int
            The topic index.
        perspective : str, optional
            Consider only this perspective's documents.
        n : int
            The number of documents.
        corpus : Corpus, optional
            The training corpus. If given, the table includes the start of each text.
        """
        return excerpts.find_typical_documents(
            self.fitted_, topic, perspective, n, corpus, self.n_jobs
        )

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the model to one file, which `load` reads.

        Parameters
        ----------
        path : str or Path
            The output file.
        force : bool
            If True, replace an existing file that is not a model.
        """
        validate_output_path(path, self._inputs, kind="model", force=force)
        write_archive(path, "model", self._unmerged.to_parts(), force=force)

    def _has_matrix_features(self) -> bool:
        return self._fitted_arrays.encoder is None

    def _get_fitted_feature_names(self) -> list[str] | None:
        return self._fitted_arrays.feature_names

    def __repr__(self) -> str:
        constructor = super().__repr__()
        if (fitted := self._fitted) is None:
            return constructor
        sizes = {
            "topics": self.n_components_,
            "documents": len(fitted.metadata),
            "words": self.n_features_in_,
            "perspectives": len(fitted.metadata.perspectives),
        }
        summary = ", ".join(f"{count:,} {name}" for name, count in sizes.items() if count)
        return f"<{constructor}: {summary}>"


def validate_model[Model: TopicModel](model: Model) -> Model:
    """Return `model`, or raise `SettingError` if it is not a topic model."""
    if not isinstance(model, TopicModel):
        raise SettingError(f"model must be an LDA or a CPT, not a {type(model).__name__}.")
    return model
