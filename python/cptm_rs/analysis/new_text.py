"""Conversion of new text to a corpus or counts, and inference of its topics and perspective."""

import os
from dataclasses import replace
from pathlib import PurePath
from typing import Any, Literal, overload

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from cptm_rs._utils.arrays import FloatArray, IntegerArray
from cptm_rs._utils.columns import find_first_column
from cptm_rs._utils.logging import logger
from cptm_rs._utils.threads import resolve_thread_count
from cptm_rs.analysis.lookup import require_encoder
from cptm_rs.corpus import Corpus, CorpusMetadata
from cptm_rs.corpus.tagging import TaggerConfig
from cptm_rs.errors import InputError
from cptm_rs.features.encoder import EncodedWords
from cptm_rs.models import FittedModel
from cptm_rs.models.inference import infer_mixtures
from cptm_rs.models.matrices import is_matrix, validate_count_matrix
from cptm_rs.readers.files import is_frame
from cptm_rs.text.tagger_selection import tag_texts

type StringMeaning = Literal["text", "path"]


@overload
def convert_to_corpus(
    fitted: FittedModel, source: Any, n_jobs: int | None, *, string_as: StringMeaning = ...
) -> Corpus: ...
@overload
def convert_to_corpus(
    fitted: FittedModel,
    source: Any,
    n_jobs: int | None,
    *,
    string_as: StringMeaning = ...,
    allow_matrix: bool,
) -> Corpus | csr_array: ...
def convert_to_corpus(
    fitted: FittedModel,
    source: Any,
    n_jobs: int | None,
    *,
    string_as: StringMeaning = "text",
    allow_matrix: bool = False,
) -> Corpus | csr_array:
    """Convert user input to a corpus that is tagged like the model's training corpus.

    `source` is a `Corpus`, a frame or `Path` with a `text` column, a sequence of strings or of
    token lists, or a single string. `string_as` determines the meaning of a single string: one
    document ("text") or a file, directory or glob ("path"). Strings in a sequence are always
    documents. With `allow_matrix`, a matrix is validated and returned as sparse counts of shape
    (n_documents, n_words).
    """
    if allow_matrix and is_matrix(source):
        return validate_count_matrix(source, fitted.word_topics.shape[0])
    tagger_config = require_encoder(fitted).tagger_config
    is_string = isinstance(source, str)
    if isinstance(source, PurePath) or is_frame(source) or (is_string and string_as == "path"):
        source = read_corpus(fitted, source, n_jobs)
    # Unlike `Path`, `os.path` does not parse a long document into path components.
    elif is_string and "." in source and os.path.isfile(source):  # noqa: PTH113
        raise InputError(f"{source!r} could be a text or a file; pass [text], or Path(file).")
    return tag_with_config(tagger_config, source, n_jobs)


def read_corpus(
    fitted: FittedModel,
    source: Any,
    n_jobs: int | None,
    merge_by: str | None = None,
    **options: Any,
) -> Corpus:
    """Read `source` with the model's tagger; `options` are passed to `Corpus.read`.

    The perspective columns default to the model's, if the input has all of them.
    """
    corpus = Corpus.read(
        source,
        tagger=require_encoder(fitted).tagger_config,
        merge_by=merge_by or "",
        n_jobs=n_jobs,
        **options,
    )
    columns = [
        find_first_column(corpus.metadata.rows, [name])
        for name in fitted.metadata.perspective_columns
    ]
    if options.get("perspective") is None and not corpus.perspectives and all(columns):
        return replace(
            corpus,
            metadata=replace(corpus.metadata, perspective_columns=tuple(filter(None, columns))),
        )
    return corpus


def tag_with_config(tagger_config: TaggerConfig, texts: Any, n_jobs: int | None) -> Corpus:
    """Tag strings or token lists, or validate that a `Corpus` matches `tagger_config`."""
    if not isinstance(texts, Corpus):
        tokens = tag_texts(texts, tagger_config.load_tagger, n_jobs, tagger_config.cleaner)
        return Corpus(CorpusMetadata.from_lengths(tokens.lengths), tokens, tagger_config)
    if len({texts.language, tagger_config.language} - {None}) > 1:
        raise InputError(
            f"The text is in {texts.language!r}, but the model in {tagger_config.language!r}."
        )
    if texts.tagger_config.has_tags != tagger_config.has_tags and not tagger_config.verbatim:
        raise InputError(
            "The corpus was prepared with a different tagger than the model; pass the raw text."
        )
    return texts


def transform_texts(fitted: FittedModel, texts: Any, n_jobs: int | None) -> FloatArray:
    """Return the shares of `topic_ids` in each document; NaN for one with no known word."""
    _, words, mixtures = _encode_and_infer(fitted, texts, n_jobs)
    mixtures[words.counts.sum(axis=1) == 0] = np.nan
    return mixtures


def infer_topics(fitted: FittedModel, texts: Any, n_jobs: int | None) -> pl.DataFrame:
    """Return one row per document with its topic mixture and its known and unknown word counts."""
    metadata, words, mixtures = _encode_and_infer(fitted, texts, n_jobs)
    known_counts = words.counts.sum(axis=1)
    mixtures[known_counts == 0] = np.nan
    topics = pl.DataFrame(mixtures, [f"topic_{topic}" for topic in fitted.topic_ids], orient="row")
    return (
        topics.fill_nan(None)
        .insert_column(0, metadata.document_ids.rename("id"))
        .with_columns(
            known_words=known_counts, unknown_words=words.unknown_counts, empty=known_counts == 0
        )
    )


def _encode_and_infer(
    fitted: FittedModel, texts: Any, n_jobs: int | None
) -> tuple[CorpusMetadata, EncodedWords, FloatArray]:
    documents = convert_to_corpus(fitted, texts, n_jobs, allow_matrix=True)
    if isinstance(documents, Corpus):
        metadata, words = documents.metadata, require_encoder(fitted).encode(documents)[0]
    else:
        metadata = CorpusMetadata.from_lengths(documents.sum(axis=1))
        words = EncodedWords(documents, np.zeros(documents.shape[0], np.int64))
    warn_about_unknown_words(fitted, words.counts.sum(axis=1), words, "topic")
    mixtures = infer_mixtures(fitted, words.counts, resolve_thread_count(n_jobs))
    return metadata, words, fitted.select_listed(mixtures, axis=1)


def warn_about_unknown_words(
    fitted: FittedModel, known_counts: IntegerArray, words: EncodedWords, word_class: str
) -> None:
    """Warn about empty documents and low vocabulary coverage of "topic" or "opinion" words."""
    if empty_count := int((known_counts == 0).sum()):
        logger.warning(
            f"No known {word_class} word, and so no result, in {empty_count:,} of "
            f"{len(known_counts):,} documents."
        )
    is_selective = fitted.encoder is not None and fitted.encoder.selection is not None
    if words.unknown_counts.sum() > 2 * known_counts.sum() > 0 and not is_selective:
        logger.warning(
            f"Most {word_class} words here are not in the model; check the subject and language."
        )
