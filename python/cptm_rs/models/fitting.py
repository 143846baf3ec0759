"""Fitting of a corpus or a count matrix."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from cptm_rs import _native
from cptm_rs._utils.logging import logger
from cptm_rs._utils.sparse import sum_columns, sum_rows
from cptm_rs._utils.threads import resolve_thread_count, run_in_background
from cptm_rs.corpus import Corpus, CorpusMetadata
from cptm_rs.corpus.column_filter import drop_text_columns
from cptm_rs.errors import InputError, SettingError
from cptm_rs.features.concepts import ConceptTable
from cptm_rs.features.dictionaries import read_dictionary
from cptm_rs.features.encoder import Encoder
from cptm_rs.features.keyword_lists import parse_keywords
from cptm_rs.features.keyword_terms import KeywordTerms
from cptm_rs.features.learning import build_encoder
from cptm_rs.features.preparation import PreparedCorpus
from cptm_rs.features.terms import TermTable
from cptm_rs.features.tone import sum_row_valences
from cptm_rs.models.fitted import FittedModel, FittedOpinions
from cptm_rs.models.keyword_priors import (
    KeywordColumns,
    locate_keywords,
    log_unsupported_topics,
    weight_keyword_topics,
)
from cptm_rs.models.matrices import digest_rows, validate_count_matrix
from cptm_rs.models.opinion_estimates import (
    OpinionCounts,
    Shrinkage,
    count_repeats,
    draw_held_out_documents,
    learn_shrinkage,
)
from cptm_rs.models.replication import ChosenRun, choose_run, convert_topic_table, derive_seeds
from cptm_rs.models.row_counts import attach_row_counts
from cptm_rs.models.sampling.checkpoint import Checkpoint
from cptm_rs.models.sampling.driver import DEFAULT_EXECUTION, ExecutionOptions
from cptm_rs.models.sampling.sampler_input import SamplerInput
from cptm_rs.models.settings import OpinionSettings, Settings
from cptm_rs.storage.packed_arrays import round_mantissas
from cptm_rs.storage.spill_buffer import release_pages

_MAX_ID_PERSPECTIVES = 2_000
_LONG_DOCUMENT_TOKENS = 1_000
_MIN_LONG_DOCUMENTS_PER_TOPIC = 5


def validate_fit_matrix(matrix: Any, settings: Settings) -> csr_array:
    """Return `matrix` as counts. Reject the settings that need a `Corpus`."""
    if settings.chunks is not None or settings.select is not None:
        raise SettingError("chunks and select need a Corpus; a matrix is not filtered.")
    return validate_count_matrix(matrix)


def fit_matrix(
    matrix: Any,
    settings: Settings,
    execution: ExecutionOptions = DEFAULT_EXECUTION,
    feature_names: list[str] | None = None,
) -> FittedModel:
    """Fit LDA to (documents, words) counts, without filtering the words."""
    counts = validate_fit_matrix(matrix, settings)
    metadata = replace(CorpusMetadata.from_lengths(sum_rows(counts)), digests=digest_rows(counts))
    settings, keywords = replace(settings, keywords=parse_keywords(settings.keywords)), None
    if settings.keywords is not None:
        if feature_names is None or settings.keywords == "cap":
            raise SettingError(
                "keywords need a Corpus or, unless they are 'cap', a frame with words as column "
                "names."
            )
        names = pl.Series(feature_names, dtype=pl.String)
        terms = KeywordTerms.match_columns(settings.keywords, names)
        keywords = locate_keywords(terms, names, is_built_in=False)
    fitted, _ = _fit_counts(settings, execution, metadata, None, keywords, counts, None)
    return replace(fitted, feature_names=feature_names)


def fit_corpus(
    corpus: Corpus, settings: Settings, execution: ExecutionOptions = DEFAULT_EXECUTION
) -> FittedModel:
    """Select the vocabulary of `corpus`, then fit CPT or LDA, by the type of `settings`."""
    has_opinions, dictionary = isinstance(settings, OpinionSettings), None
    _validate_corpus(corpus, has_opinions)
    if isinstance(settings, OpinionSettings):
        dictionary = read_dictionary(settings.dictionary, corpus.language)
    metadata = drop_text_columns(corpus.metadata, settings.keep_columns)
    settings = replace(settings, keywords=parse_keywords(settings.keywords))
    rules = settings.build_word_rules(corpus.tagger_config)
    thread_count = resolve_thread_count(settings.n_jobs)

    def build_row_tables() -> _RowTables:
        tables = _RowTables()
        if dictionary is not None:
            tables = _RowTables.build(prepared, corpus, dictionary)
        # The tokens take a third of a large fit's memory, and are not read again.
        release_pages(corpus.tokens.entries)
        release_pages(corpus.tokens.starts_sentence)
        return tables

    # Each background task uses a core that a serial stage leaves idle.
    with run_in_background(lambda: corpus.row_digests, thread_count) as digests:
        prepared = PreparedCorpus.learn(corpus, rules, settings.keywords, thread_count)
    metadata = replace(metadata, digests=digests.result())
    with run_in_background(build_row_tables, thread_count) as tables:
        counts = _TrainingCounts.build(prepared)
        corpus.log_duplicates()
        encoder, opinion_words = counts.encoder, counts.opinion_words if has_opinions else None
        keywords, is_built_in = None, settings.keywords == "cap"
        if encoder.keywords is not None:
            vocabulary = encoder.topic_vocabulary
            keywords = locate_keywords(encoder.keywords, vocabulary, is_built_in=is_built_in)
        fitted, run = _fit_counts(
            settings, execution, metadata, encoder, keywords, counts.topic_words, opinion_words
        )
    fitted = replace(fitted, dropped=corpus.dropped, **tables.result()._asdict())
    with run_in_background(partial(_learn_shrinkage, fitted, run), thread_count) as shrinkage:
        if counts.by_row is not None:
            fitted = attach_row_counts(fitted, *counts.by_row, thread_count)
    opinions = fitted.opinions and replace(fitted.opinions, shrinkage=shrinkage.result())
    return replace(fitted, opinions=opinions)


def _validate_corpus(corpus: Corpus, has_opinions: bool) -> None:
    if has_opinions and not corpus.perspectives:
        raise InputError("CPT needs a corpus with perspectives; name their column, or fit LDA.")
    # A file that is read as a single document has almost certainly been misread.
    if len(corpus) == 1 and corpus.inputs:
        raise InputError(
            "One document cannot be fitted: topics come from the differences between documents. "
            'If each line of the file is one, give lines="plain" or "mallet" (--lines).'
        )
    if has_opinions and len(corpus.perspectives) > max(
        _MAX_ID_PERSPECTIVES, len(corpus.tokens) / 2
    ):
        raise InputError(
            f"The {len(corpus.perspectives):,} perspectives have under two rows each, as an id "
            f"column would; the limit for those is {_MAX_ID_PERSPECTIVES:,}. "
            "Name the party's column with perspective (--perspective)."
        )


class _RowTables(NamedTuple):
    """The fields of a CPT's `FittedModel` that are counted by input row, without the sampler."""

    terms: TermTable | None = None
    concepts: ConceptTable | None = None
    row_valences: NDArray[np.int32] | None = None

    @classmethod
    def build(cls, prepared: PreparedCorpus, corpus: Corpus, dictionary: pl.DataFrame) -> Self:
        return cls(
            TermTable.from_counter(prepared.build_term_counter()),
            ConceptTable.learn(corpus, dictionary),
            sum_row_valences(corpus.tokens, prepared.rules.languages or ()),
        )


class _TrainingCounts(NamedTuple):
    """The results of feature extraction that a fit needs, so that the rest can be freed."""

    encoder: Encoder
    topic_words: csr_array
    opinion_words: csr_array
    by_row: tuple[csr_array, csr_array] | None
    """The same two matrices by input row instead of by document, if rows are merged."""

    @classmethod
    def build(cls, prepared: PreparedCorpus) -> Self:
        metadata = prepared.corpus.metadata
        encoder, topics, opinions = build_encoder(prepared)
        by_row = None
        if metadata.merge_by is not None:
            by_row = topics.count_rows(metadata), opinions.count_rows(metadata)
        by_document = topics.count_documents(), opinions.count_documents()
        return cls(encoder, *by_document, by_row)


def _fit_counts(
    settings: Settings,
    execution: ExecutionOptions,
    metadata: CorpusMetadata,
    encoder: Encoder | None,
    keywords: KeywordColumns | None,
    topic_words: csr_array,
    opinion_words: csr_array | None,
) -> tuple[FittedModel, ChosenRun]:
    """Run the sampler on (documents, words) matrices. `opinion_words` is None for LDA.

    The model's opinions have no shrinkage yet.
    """
    sampler_inputs = _build_sampler_inputs(
        settings, execution.checkpoint, metadata, keywords, topic_words, opinion_words
    )
    _log_unused_documents(metadata, topic_words, opinion_words)
    _log_long_documents(sampler_inputs[0])
    run = choose_run(sampler_inputs, execution, resolve_thread_count(settings.n_jobs))
    output, sampler_config = run.output, run.sampler_input.sampler_config
    document_topics = weight_keyword_topics(
        convert_topic_table(output.documents, sampler_config.n_topics), topic_words, sampler_config
    )
    word_topics = convert_topic_table(output.words, sampler_config.n_topics)
    word_topics.data = round_mantissas(word_topics.data)
    opinions = None
    if opinion_words is not None:
        shape = (len(metadata.perspectives), sampler_config.n_topics, opinion_words.shape[1])
        opinions = _build_opinions(output, run.sampler_input, shape)
    stored_settings = replace(settings, n_runs=len(sampler_inputs)).to_dict(
        sampler_inputs[0].sampler_config, encoder.rules if encoder else None
    )
    fitted = FittedModel(
        stored_settings,
        sampler_config,
        metadata,
        encoder,
        document_topics,
        word_topics,
        output.alpha,
        pl.DataFrame(output.trace, ["sweep", "log_likelihood"], orient="row"),
        opinions,
        labels=dict(enumerate(keywords.labels if keywords else ())),
        replication=run.replication,
    )
    log_unsupported_topics(fitted)
    return fitted, run


def _build_sampler_inputs(
    settings: Settings,
    checkpoint: Checkpoint | None,
    metadata: CorpusMetadata,
    keywords: KeywordColumns | None,
    topic_words: csr_array,
    opinion_words: csr_array | None,
) -> list[SamplerInput]:
    """Return the input of each run. They share their counts, and differ in their seeds."""
    lengths = sum_rows(topic_words).astype(np.uint32)
    if not (token_count := int(lengths.sum())):
        raise InputError("The vocabulary is empty: no document has a word.")
    sampler_config = settings.build_sampler_config(
        token_count,
        topic_words.shape,
        is_plain=checkpoint is not None and checkpoint.resumes_plain_chain,
        label_count=len(keywords.labels) if keywords else 0,
    )
    if keywords is not None:
        priors = keywords.build_priors(sum_columns(topic_words))
        sampler_config = replace(sampler_config, keyword_priors=priors)
    first_seed = sampler_config.seed
    if settings.random_state is None and checkpoint is not None:
        first_seed = checkpoint.resolve_seed(first_seed)
    uses_shrinkage = isinstance(settings, OpinionSettings) and settings.uses_shrinkage
    return [
        SamplerInput(
            replace(sampler_config, seed=seed),
            lengths,
            topic_words,
            opinion_words,
            np.zeros(0, np.int32) if opinion_words is None else metadata.document_perspectives,
            draw_held_out_documents(len(metadata), seed) if uses_shrinkage else None,
        )
        for seed in derive_seeds(
            first_seed, settings.resolve_run_count(token_count, sampler_config)
        )
    ]


def _build_opinions(
    output: _native.SamplerOutput, sampler_input: SamplerInput, shape: tuple[int, int, int]
) -> FittedOpinions:
    """Convert the sampler's opinion counts."""
    table = _build_perspective_table(output.opinions)
    if table.is_empty():
        raise InputError("No document has topic words, opinion words and a perspective together.")
    tokens = output.assignments
    assignments = _build_count_table(
        "document", tokens.documents, tokens.topics, tokens.words, tokens.counts
    )
    repeats = count_repeats(_add_perspectives(assignments, sampler_input))
    beta = sampler_input.sampler_config.opinion_beta
    return FittedOpinions(table, assignments, repeats, shape, beta, None)


def _learn_shrinkage(fitted: FittedModel, run: ChosenRun) -> Shrinkage | None:
    """Return the shrinkage of the opinions of `fitted`, if `run` held out documents."""
    if fitted.opinions is None or run.sampler_input.held_out is None:
        return None
    tokens = _add_perspectives(fitted.opinions.assignments, run.sampler_input)
    is_held_out = run.sampler_input.held_out[tokens["document"].to_numpy()]
    training = OpinionCounts(
        _build_perspective_table(run.output.training_split_opinions),
        count_repeats(tokens.filter(~is_held_out)),
        fitted.opinions.shape,
    )
    return learn_shrinkage(training, tokens.filter(is_held_out), fitted.document_topics)


def _add_perspectives(assignments: pl.DataFrame, sampler_input: SamplerInput) -> pl.DataFrame:
    documents = assignments["document"].to_numpy()
    return assignments.with_columns(perspective=sampler_input.perspectives[documents])


def _build_perspective_table(table: _native.TopicTable) -> pl.DataFrame:
    """Convert a table whose 64-bit keys pack a perspective (high half) and a word (low half)."""
    sizes = np.diff(table.offsets).astype(np.intp)
    perspectives, words = (
        np.repeat(key_part.astype(np.uint32), sizes) for key_part in divmod(table.keys, 2**32)
    )
    counts = round_mantissas(table.counts)
    return _build_count_table("perspective", perspectives, table.topics, words, counts)


def _build_count_table(key_column: str, *columns: Any) -> pl.DataFrame:
    return pl.DataFrame(dict(zip((key_column, "topic", "word", "count"), columns, strict=True)))


def _log_long_documents(sampler_input: SamplerInput) -> None:
    lengths, n_topics = sampler_input.lengths, sampler_input.sampler_config.n_topics
    has_few_documents = len(lengths) < _MIN_LONG_DOCUMENTS_PER_TOPIC * n_topics
    if has_few_documents and lengths.mean() >= _LONG_DOCUMENT_TOKENS:
        logger.warning(
            f"With only {len(lengths):,} documents, of {lengths.mean():,.0f} topic words on "
            f"average, the {n_topics:,} topics will describe documents rather than subjects. "
            "To find subjects, give one row per passage of about 200 words."
        )


def _log_unused_documents(
    metadata: CorpusMetadata, topic_words: csr_array, opinion_words: csr_array | None
) -> None:
    document_count = len(metadata)
    if empty_count := int((np.diff(topic_words.indptr) == 0).sum()):
        logger.warning(
            f"{empty_count:,} of {document_count:,} documents have no topic word; "
            "they keep their rows, flagged as empty."
        )
    if opinion_words is not None and (
        unlabeled_count := int((metadata.document_perspectives < 0).sum())
    ):
        logger.warning(
            f"{unlabeled_count:,} of {document_count:,} documents have no perspective; "
            "they count for topics, not for opinions."
        )
