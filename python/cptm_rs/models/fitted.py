"""The state of a fitted model, and its conversion to and from an archive."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from cptm_rs import features
from cptm_rs._native import __version__
from cptm_rs._utils.arrays import BoolArray, FloatArray, IndexArray
from cptm_rs._utils.columns import prepend_columns
from cptm_rs._utils.deferred import DeferredAttributesMixin
from cptm_rs._utils.sparse import (
    build_sparse_counts,
    from_triplets,
    get_row_indices,
    smooth_counts,
    to_triplets,
)
from cptm_rs._utils.threads import resolve_thread_count
from cptm_rs.corpus import CorpusMetadata
from cptm_rs.corpus.origin import Origin
from cptm_rs.features.encoder import Encoder
from cptm_rs.models.opinion_estimates import OpinionCounts, OpinionEstimate, Shrinkage
from cptm_rs.models.pooled_assignments import PooledAssignments
from cptm_rs.models.settings import SamplerConfig
from cptm_rs.models.speaker_shares import compute_main_speaker_shares
from cptm_rs.models.topic_edits import TopicEdits
from cptm_rs.models.word_likelihoods import WordTopicTable
from cptm_rs.storage.archive import ArchiveContents, defer_reading

if TYPE_CHECKING:
    from cptm_rs.features import ConceptTable, TermTable


class _PickleFieldsMixin:
    """Pickles only the dataclass fields, because the cached properties are far larger."""

    def __getstate__(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self)}  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class FittedOpinions(_PickleFieldsMixin, DeferredAttributesMixin):
    """The opinion counts of a cross-perspective model."""

    table: pl.DataFrame
    """The non-zero mean counts by perspective, topic and word."""
    assignments: pl.DataFrame
    """The last state's non-zero counts by document, topic and word, sorted by document.

    A merged model of format version 2 splits them further, by a `row` column.
    """
    repeats: pl.DataFrame
    """The number of `documents` of a `perspective` that contain a `word` exactly `times` times."""
    shape: tuple[int, int, int]
    """(perspectives, topics, opinion words)."""
    beta: float
    shrinkage: Shrinkage | None

    @cached_property
    def estimate(self) -> OpinionEstimate:
        counts = OpinionCounts(self.table, self.repeats, self.shape)
        return OpinionEstimate(counts, self.beta, self.shrinkage)

    @classmethod
    def from_parts(
        cls, parts: ArchiveContents, metadata: CorpusMetadata, sampler_config: SamplerConfig
    ) -> FittedOpinions:
        word_count = parts["opinion_vocabulary"].height
        return cls(
            defer_reading(parts, lambda: parts["opinions"]),
            defer_reading(parts, lambda: parts["document_opinions"]),
            defer_reading(parts, lambda: parts["opinion_repeats"]),
            (len(metadata.perspectives), sampler_config.n_topics, word_count),
            sampler_config.opinion_beta,
            parts["shrinkage"] and Shrinkage.from_dict(parts["shrinkage"]),
        )


@dataclass(frozen=True, eq=False)
class FittedModel(_PickleFieldsMixin, DeferredAttributesMixin):
    """The sparse counts and metadata from which every result is computed."""

    settings: dict[str, Any]
    """The constructor's arguments."""
    sampler_config: SamplerConfig
    metadata: CorpusMetadata
    encoder: Encoder | None
    """None for a model of a matrix."""
    document_topics: csr_array
    """Mean counts, (documents, topics)."""
    word_topics: csr_array
    """Mean counts, (words, topics)."""
    alpha: FloatArray
    trace: pl.DataFrame
    opinions: FittedOpinions | None
    labels: dict[int, str] = field(default_factory=dict)
    """The user's labels, by topic index."""
    dropped: dict[str, int] = field(default_factory=dict)
    """The number of input rows that the corpus dropped, by reason."""
    version: str = __version__
    """The version of the release that fitted the model."""
    merged_row_topics: csr_array | None = None
    """Expected counts, (rows, topics), if rows were merged. Format version 1 lacks them."""
    feature_names: list[str] | None = None
    """The column names of a model fitted to a frame of counts."""
    terms: TermTable | None = None
    """Words and phrases by input row. LDA models and format version 1 lack them."""
    concepts: ConceptTable | None = None
    """Dictionary concepts by input row. LDA models and format version 1 lack them."""
    row_valences: NDArray[np.int32] | None = None
    """Each input row's sum of word valences, if the language has a tone lexicon. CPT only."""
    replication: FloatArray | None = None
    """Each topic's mean similarity to its match in the other runs; None after a single run."""
    edits: TopicEdits = field(default_factory=TopicEdits)
    origin: Origin | None = None
    """The inputs and reading options of the fit. Format version 1 lacks them."""
    unmerged: FittedModel | None = None
    """The model as it is stored, if this is its view with merged topics."""

    @property
    def can_compare(self) -> bool:
        """Whether two or more perspectives have opinion words."""
        return self.opinions is not None and self.opinions.table["perspective"].n_unique() > 1

    @property
    def n_topics(self) -> int:
        """The width of every array by topic. `topic_ids` are the topics to enumerate."""
        return self.sampler_config.n_topics

    @cached_property
    def is_listed(self) -> BoolArray:
        """Whether each topic is neither hidden nor merged into another."""
        return ~np.isin(np.arange(self.n_topics), [*self.edits.hidden, *self.edits.merged])

    @cached_property
    def topic_ids(self) -> IndexArray:
        """The ascending indices of the topics that results list."""
        return np.flatnonzero(self.is_listed)

    def select_listed(self, values: FloatArray, axis: int) -> FloatArray:
        """Return the `topic_ids` along `axis` of `values`, without a copy if they are all."""
        return values if self.is_listed.all() else values.take(self.topic_ids, axis)

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the fitted counts. Labels and saving do not change it."""
        digest = hashlib.sha256("\0".join(self.vocabulary).encode())
        for matrix in (self.word_topics.sorted_indices(), self.document_topics.sorted_indices()):
            for array, dtype in (
                (matrix.indptr, "<i8"),
                (matrix.indices, "<i4"),
                (matrix.data, "<f4"),
            ):
                digest.update(np.ascontiguousarray(array, dtype).data)
        if self.opinions is not None:
            digest.update("\0".join(self.metadata.perspectives).encode())
            for column in self.opinions.table:
                digest.update(np.ascontiguousarray(column.to_numpy(), "<f4").data)
        return digest.hexdigest()

    @cached_property
    def vocabulary(self) -> pl.Series:
        """The topic words. For a matrix without column names, the column indices as strings."""
        if self.feature_names is not None:
            return pl.Series("word", self.feature_names, pl.String)
        if self.encoder is None:
            return (
                pl.int_range(self.word_topics.shape[0], eager=True).cast(pl.String).rename("word")
            )
        return self.encoder.topic_vocabulary

    @cached_property
    def topic_word(self) -> FloatArray:
        """Word probabilities, (topics, words)."""
        return smooth_counts(self.word_topics.T, self.sampler_config.beta)

    @cached_property
    def doc_topic(self) -> FloatArray:
        """Topic mixtures, (documents, topics)."""
        return smooth_counts(self.document_topics, self.alpha)

    @cached_property
    def topic_sizes(self) -> FloatArray:
        """The mean number of tokens in each topic."""
        return np.asarray(self.document_topics.astype(np.float64).sum(axis=0))

    @cached_property
    def document_lengths(self) -> NDArray[np.int64]:
        """Each document's number of topic tokens."""
        return np.asarray(self.document_topics.astype(np.float64).sum(axis=1).round(), np.int64)

    @cached_property
    def row_topics(self) -> csr_array:
        """Topic counts, (rows, topics).

        A merged model of format version 1 stores none, so a document's counts are assigned to its
        longest row.
        """
        if self.merged_row_topics is not None:
            return self.merged_row_topics
        if self.metadata.merge_by is None:
            return self.document_topics
        counts = self.document_topics
        shape = (len(self.metadata.ids), self.n_topics)
        return build_sparse_counts(
            counts.data, self._longest_rows[get_row_indices(counts)], counts.indices, shape
        )

    @cached_property
    def row_lengths(self) -> NDArray[np.int64]:
        """Each row's number of topic words."""
        return np.asarray((self.row_topics @ np.ones(self.n_topics)).round(), np.int64)

    @cached_property
    def main_speaker_shares(self) -> FloatArray:
        """Each topic's main speakers' share of it and of the corpus, (2, topics)."""
        return compute_main_speaker_shares(self.row_topics, self.metadata.row_speakers)

    @cached_property
    def opinion_rows(self) -> NDArray[np.integer]:
        """The input row of each entry of `opinions.assignments`."""
        assert self.opinions is not None
        assignments = self.opinions.assignments
        if "row" in assignments:
            return assignments["row"].to_numpy()
        return np.asarray(self._longest_rows[assignments["document"].to_numpy()])

    @cached_property
    def opinion_terms(self) -> TermTable:
        """The opinion words by input row, for a model without `terms`."""
        assert self.opinions is not None
        assert self.encoder is not None
        words, table = self.encoder.opinion_vocabulary, self.opinions.assignments
        shape = len(self.metadata.ids), len(words)
        counts = build_sparse_counts(table["count"], self.opinion_rows, table["word"], shape)
        return features.TermTable.from_opinion_words(words, counts)

    @cached_property
    def _longest_rows(self) -> NDArray[np.intp]:
        return self.metadata.find_top_rows(self.metadata.lengths)

    @cached_property
    def word_totals(self) -> FloatArray:
        """Each topic's sum over `word_topics`."""
        return np.bincount(self.word_topics.indices, self.word_topics.data, self.n_topics).astype(
            float
        )

    @cached_property
    def inference_table(self) -> WordTopicTable:
        """`topic_word` transposed and zero-padded to a multiple of 16 topics, for the extension."""
        counts, beta = self.word_topics, self.sampler_config.beta
        totals = self.word_totals + beta * counts.shape[0]
        table = np.zeros((counts.shape[0], -(-self.n_topics // 16) * 16), np.float32)
        table[:, : self.n_topics] = beta / totals
        probabilities = (counts.data.astype(np.float64) + beta) / totals[counts.indices]
        table[get_row_indices(counts), counts.indices] = probabilities
        return table

    @cached_property
    def pooled_assignments(self) -> PooledAssignments:
        assert self.opinions is not None
        pooled = self.opinions.estimate.pooled
        return PooledAssignments(
            self.opinions.assignments,
            self.opinion_rows,
            self.document_topics,
            pooled,
            resolve_thread_count(-1),
        )

    def compute_pseudo_counts(self) -> FloatArray:
        """Return the mean counts plus beta, (topics, words)."""
        counts = self.word_topics.T.astype(np.float64).toarray(order="C")
        return np.asarray(counts + self.sampler_config.beta)

    def build_document_table(self) -> pl.DataFrame:
        """Return each document's id, topic token count, flags and metadata."""
        metadata, lengths = self.metadata, self.document_lengths
        columns = [
            metadata.documents["id"],
            pl.Series("topic_words", lengths),
            pl.Series("empty", lengths == 0),
        ]
        if metadata.perspective_columns:
            columns.append(pl.Series("no_perspective", metadata.document_perspectives < 0))
        return prepend_columns(metadata.documents.drop("id"), columns)

    def to_parts(self) -> ArchiveContents:
        """Return the archive's contents. The keys are part of the file format."""
        parts = self.metadata.to_parts() | {
            "settings": self.settings,
            "chain": self.sampler_config.to_dict(),
            "n_words": self.word_topics.shape[0],
            "document_topics": to_triplets(self.document_topics, "document"),
            "word_topics": to_triplets(self.word_topics, "word"),
            "alpha": self.alpha,
            "main_speaker_shares": self.main_speaker_shares,
            "trace": self.trace,
            "labels": self.labels,
            "topic_edits": self.edits.to_dict(),
            "replication": self.replication,
            "origin": self.origin and self.origin.to_dict(),
            "dropped": self.dropped,
            "fitted_by": self.version,
            "feature_names": self.feature_names,
        }
        if self.merged_row_topics is not None:
            parts["row_documents"] = pl.DataFrame({"document": self.metadata.row_documents})
            parts["row_topics"] = to_triplets(self.merged_row_topics, "row")
        if self.row_valences is not None:
            parts["row_valences"] = pl.DataFrame({"valence": self.row_valences})
        if self.concepts is not None:
            parts |= self.concepts.to_parts()
        if self.terms is not None:
            parts |= self.terms.to_parts()
        if self.encoder is not None:
            parts |= self.encoder.to_parts()
        if (opinions := self.opinions) is not None:
            parts |= {
                "opinions": opinions.table,
                "document_opinions": opinions.assignments,
                "opinion_repeats": opinions.repeats,
                "shrinkage": opinions.shrinkage and opinions.shrinkage.to_dict(),
            }
        return parts

    @classmethod
    def from_parts(cls, parts: ArchiveContents) -> FittedModel:
        """Invert `to_parts`, for any format version."""
        sampler_config = SamplerConfig.from_dict(parts["chain"])
        metadata = CorpusMetadata.from_parts(parts)
        # Two cached properties are stored, because they would take a third of a query's time.
        if "row_documents" in parts:
            vars(metadata)["row_documents"] = parts["row_documents"]["document"].to_numpy()

        def read_part[T](name: str, build_part: Callable[[ArchiveContents], T]) -> T | None:
            return defer_reading(parts, lambda: build_part(parts)) if name in parts else None

        def read_counts(row_column: str, row_count: int) -> csr_array:
            shape = row_count, sampler_config.n_topics
            return defer_reading(
                parts, lambda: from_triplets(parts[f"{row_column}_topics"], row_column, shape)
            )

        fitted = cls(
            parts["settings"],
            sampler_config,
            metadata,
            read_part("word_rules", Encoder.from_parts),
            read_counts("document", len(metadata)),
            read_counts("word", parts["n_words"]),
            parts["alpha"],
            defer_reading(parts, lambda: parts["trace"]),
            read_part(
                "opinions", lambda _: FittedOpinions.from_parts(parts, metadata, sampler_config)
            ),
            {int(topic): label for topic, label in parts["labels"].items()},
            parts["dropped"],
            parts["fitted_by"],
            read_counts("row", len(metadata.ids)) if "row_topics" in parts else None,
            parts.get("feature_names"),
            row_valences=read_part(
                "row_valences", lambda _: parts["row_valences"]["valence"].to_numpy()
            ),
            concepts=read_part("concepts", lambda _: features.ConceptTable.from_parts(parts)),
            terms=read_part("terms", lambda _: features.TermTable.from_parts(parts)),
            replication=parts.get("replication"),
            origin=Origin.from_dict(parts["origin"]) if parts.get("origin") else None,
            edits=(
                TopicEdits.from_dict(parts["topic_edits"])
                if "topic_edits" in parts
                else TopicEdits()
            ),
        )
        if "main_speaker_shares" in parts:
            vars(fitted)["main_speaker_shares"] = parts["main_speaker_shares"]
        return fitted
