"""Separation of held-out text from training text."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from cptm_rs._utils.arrays import BoolArray
from cptm_rs._utils.logging import logger
from cptm_rs._utils.validation import validate_positive
from cptm_rs.analysis import new_text
from cptm_rs.analysis.lookup import require_encoder
from cptm_rs.corpus import Corpus
from cptm_rs.errors import InputError, SettingError
from cptm_rs.estimators.lda import TopicModel, validate_model
from cptm_rs.models import FittedModel
from cptm_rs.parameters import TopicParameters
from cptm_rs.validation.dependence import (
    CorpusOrMatrix,
    find_copy_groups,
    get_row_digests,
    get_row_lengths,
)


def resolve_corpus(model: TopicModel, source: Any) -> Corpus:
    """Convert `source` as `transform` does, except that a string is a path."""
    fitted = validate_model(model).fitted_
    corpus = new_text.convert_to_corpus(fitted, source, model.n_jobs, string_as="path")
    if not len(corpus):
        raise InputError("There are no documents to check the model on.")
    return corpus


def resolve_texts(model: TopicModel, source: Any) -> CorpusOrMatrix:
    """Return `source` as a corpus or, for a model fitted to a matrix, as a count matrix."""
    fitted = validate_model(model).fitted_
    if fitted.encoder is not None or isinstance(source, Corpus):
        return resolve_corpus(model, source)
    return model.validate_matrix(source)


def count_topic_words(fitted: FittedModel, texts: CorpusOrMatrix) -> csr_array:
    """Return counts of shape (n_documents, vocabulary size) in the model's vocabulary."""
    return require_encoder(fitted).encode(texts)[0].counts if isinstance(texts, Corpus) else texts


def select_documents(texts: CorpusOrMatrix, documents: BoolArray) -> CorpusOrMatrix:
    """Return the documents at which the mask `documents` is true, with all their rows."""
    is_corpus = isinstance(texts, Corpus)
    return _take_rows(texts, documents[texts.metadata.row_documents] if is_corpus else documents)


def _take_rows(texts: CorpusOrMatrix, mask: BoolArray) -> CorpusOrMatrix:
    rows = np.flatnonzero(mask)
    if not isinstance(texts, Corpus):
        return texts[rows]
    return replace(texts, metadata=texts.metadata.take(rows), tokens=texts.tokens.take(rows))


def split_documents(
    texts: CorpusOrMatrix, held_out: float, seed: int
) -> tuple[CorpusOrMatrix, CorpusOrMatrix]:
    """Return documents to fit and a random share of them to score, with no text on both sides."""
    if validate_positive("held_out (--held-out)", held_out) >= 1:
        raise SettingError(f"held_out (--held-out) must be a share below 1, not {held_out!r}.")
    groups = find_copy_groups(texts)
    if (group_count := int(groups.max(initial=-1)) + 1) < 4:
        raise InputError(f"held_out needs at least 4 different documents, not {group_count}.")
    is_held_out = np.random.default_rng(seed).permutation(group_count) < np.clip(
        group_count * held_out, 2, group_count - 2
    )
    training, test = (
        select_documents(texts, ~is_held_out[groups]),
        select_documents(texts, is_held_out[groups]),
    )
    # Different merged documents can still share a row.
    is_seen = np.isin(get_row_digests(test), get_row_digests(training))
    return training, drop_seen_rows(test, is_seen & (get_row_lengths(test) > 0))


def get_topic_settings(model: TopicParameters) -> dict[str, Any]:
    """Return the model's parameters by name, for one run and without the opinion parameters."""
    values = {field.name: getattr(model, field.name) for field in fields(TopicParameters)}
    return values | {"n_runs": 1}


def reject_keywords(model: TopicParameters, check_name: str) -> None:
    """Raise `SettingError` if `model` has keywords, which a refit of counts would ignore."""
    if model.keywords is not None:
        raise SettingError(f"{check_name} does not support keywords (--keywords); omit them.")


def find_seen_rows(fitted: FittedModel, texts: CorpusOrMatrix) -> BoolArray:
    """Return which non-empty input rows the model was fitted to, by content digest.

    A model saved by 0.2.0 or earlier has no digests, so there every row that has the token count
    of a training row is treated as seen.
    """
    metadata, lengths = fitted.metadata, get_row_lengths(texts)
    if metadata.digests is not None:
        return (lengths > 0) & np.isin(get_row_digests(texts), metadata.digests)
    is_seen = (lengths > 0) & np.isin(lengths, metadata.lengths)
    if is_seen.any():
        logger.warning(
            "The model stores no text digests, so every row with the token count of a training "
            "row is treated as training text; fit the model again for an exact match."
        )
    return is_seen


def has_unseen_text(texts: CorpusOrMatrix, is_seen: BoolArray) -> bool:
    return not is_seen.any() or bool(get_row_lengths(texts)[~is_seen].any())


def drop_seen_rows(texts: CorpusOrMatrix, is_seen: BoolArray) -> CorpusOrMatrix:
    """Return `texts` without the rows of `is_seen`. Raises `InputError` if no text remains."""
    if not has_unseen_text(texts, is_seen):
        raise InputError("The model was fitted to this text, so it is not held out; give new text.")
    if not is_seen.any():
        return texts
    logger.warning(
        f"Left out {is_seen.sum():,} of {len(is_seen):,} rows that the model was fitted to."
    )
    return _take_rows(texts, ~is_seen)


def get_word_frequencies(fitted: FittedModel) -> NDArray[np.float64]:
    """Return each topic word's count in the training corpus."""
    return np.asarray(fitted.word_topics.astype(np.float64).sum(axis=1).round())
