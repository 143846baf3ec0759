"""Feature matrices, folds and supervised classifiers for the `topics` check."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from cptm_rs._utils.arrays import FloatArray
from cptm_rs._utils.sparse import build_sparse_counts
from cptm_rs.analysis.lookup import require_encoder
from cptm_rs.corpus import Corpus
from cptm_rs.errors import InputError
from cptm_rs.features.vocabulary import get_word_keys
from cptm_rs.models import FittedModel
from cptm_rs.validation.topic_coherence import WordGroups

type CodeArray = NDArray[np.int64]
NO_CODE = -1


@dataclass(frozen=True, eq=False)
class Features:
    """Counts of all the texts' topic words, so that the model's filters bias no classifier."""

    texts: csr_array
    """Shape (n_texts, n_words)."""
    topics: csr_array
    """Shape (n_topics, n_words): each topic as a document of its top words."""

    @classmethod
    def build(cls, fitted: FittedModel, corpus: Corpus, top_words: WordGroups) -> Features:
        encoder = require_encoder(fitted)
        occurrences = encoder.find_occurrences(corpus.tokens)[0]
        spellings = occurrences.spellings.gather(np.unique(occurrences.terms))
        words = get_word_keys(spellings, encoder.tagger_config).unique().sort()
        if words.is_empty():
            raise InputError("The coded texts have no topic words.")
        topics, ranks = np.nonzero(top_words >= 0)
        columns = encoder.find_word_indices(fitted.vocabulary, words)[top_words[topics, ranks]]
        is_known = columns >= 0
        return cls(
            occurrences.count(
                corpus.metadata, encoder.find_word_indices(occurrences.spellings, words), len(words)
            ),
            build_sparse_counts(
                np.ones(is_known.sum()),
                topics[is_known],
                columns[is_known],
                (len(top_words), len(words)),
            ),
        )


class Svm:
    """A linear SVM on tf-idf, with scikit-learn's defaults."""

    def __init__(self, texts: csr_array, codes: CodeArray) -> None:
        from sklearn.feature_extraction.text import TfidfTransformer
        from sklearn.pipeline import make_pipeline
        from sklearn.svm import LinearSVC

        self._is_known = texts.sum(axis=0) > 0
        svm = LinearSVC(dual=True, max_iter=10_000, random_state=0)
        self._pipeline = make_pipeline(TfidfTransformer(), svm)
        self._pipeline.fit(texts[:, self._is_known], codes)

    def predict(self, texts: csr_array) -> CodeArray:
        return np.asarray(self._pipeline.predict(texts[:, self._is_known]))

    def map_topics(self, topics: csr_array) -> CodeArray:
        """Return each topic's code, or `NO_CODE` if the training set has none of its words."""
        return np.where(topics[:, self._is_known].sum(axis=1) > 0, self.predict(topics), NO_CODE)

    def predict_from_topics(self, topics: csr_array, mixtures: FloatArray) -> CodeArray:
        """Predict codes from the topics' decision values, weighted by each text's mixture."""
        scores = mixtures @ self._pipeline.decision_function(topics[:, self._is_known])
        class_indices = scores.argmax(axis=1) if scores.ndim == 2 else (scores > 0).astype(int)
        return np.asarray(self._pipeline.classes_[class_indices])


def fit_naive_bayes(texts: csr_array, codes: CodeArray) -> Any:
    from sklearn.naive_bayes import MultinomialNB

    return MultinomialNB().fit(texts, codes)


def assign_folds(
    groups: CodeArray | None, codes: CodeArray, n_folds: int, rng: np.random.Generator
) -> CodeArray:
    """Return each text's fold. A group stays in one fold; without groups, stratify by code."""
    if groups is not None:
        return np.asarray(rng.permutation(int(groups.max()) + 1)[groups] % n_folds)
    return np.argsort(np.lexsort((rng.random(len(codes)), codes))) % n_folds


def factorize(values: pl.Series) -> tuple[pl.Series, CodeArray]:
    """Return the distinct values, sorted numerically where possible, and each value's index."""
    distinct = values.unique().to_frame("value")
    value = pl.col("value")
    order = distinct.sort(value.cast(pl.Float64, strict=False), value, nulls_last=True)["value"]
    return order, values.replace_strict(order, range(len(order))).to_numpy().astype(np.int64)
