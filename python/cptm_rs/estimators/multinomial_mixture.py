"""The multinomial mixture. `sklearn_api` adds scikit-learn's base classes for the public class."""

from typing import Any, Self

import polars as pl

from cptm_rs._utils.arrays import FloatArray
from cptm_rs._utils.fork import require_unforked_process
from cptm_rs.analysis.new_text import tag_with_config
from cptm_rs.analysis.word_lists import format_word_table, list_top_words
from cptm_rs.corpus import Corpus
from cptm_rs.estimators.base import BaseModel
from cptm_rs.features.encoder import Encoder
from cptm_rs.features.learning import learn_encoder
from cptm_rs.models.fitting import validate_fit_matrix
from cptm_rs.models.multinomial_mixture import FittedMixture
from cptm_rs.models.settings import build_settings


class MixtureModel(BaseModel):
    """One topic per document. `doc_topic_prior`, by default 1, is the prior of `weights_`."""

    _mixture: FittedMixture | None = None
    _encoder: Encoder | None = None
    _feature_names: list[str] | None = None

    def fit(self, corpus: Any, y: None = None) -> Self:
        """Fit the model and return it.

        Parameters
        ----------
        corpus : Corpus or matrix
            The training data. A matrix of (documents, words) counts is not filtered.
        y : None
            Ignored; present for scikit-learn's pipelines.
        """
        settings, names = build_settings(self), None
        settings.validate()
        if isinstance(corpus, Corpus):
            require_unforked_process()
            encoder, counts, _ = learn_encoder(
                corpus, settings.build_word_rules(corpus.tagger_config)
            )
        else:
            names = self._read_feature_names(corpus)
            encoder, counts = None, validate_fit_matrix(corpus, settings)
        self._mixture = FittedMixture.fit(counts, settings)
        self._encoder, self._feature_names = encoder, names
        return self

    @property
    def _fitted(self) -> FittedMixture:
        return self._require_fitted(self._mixture)

    def _has_matrix_features(self) -> bool:
        return self._encoder is None

    def _get_fitted_feature_names(self) -> list[str] | None:
        self._require_fitted(self._mixture)
        return self._feature_names

    @property
    def n_components_(self) -> int:
        """The number of topics."""
        return len(self.weights_)

    @property
    def n_features_in_(self) -> int:
        """The vocabulary size."""
        return int(self.topic_word_.shape[1])

    @property
    def n_iter_(self) -> int:
        """The number of sweeps that were run."""
        self._require_fitted(self._mixture)
        return self._fitted.n_sweeps

    @property
    def weights_(self) -> FloatArray:
        """Each topic's share of the documents."""
        return self._fitted.weights

    @property
    def topic_word_(self) -> FloatArray:
        """Word probabilities, (topics, words). Rows sum to 1."""
        return self._fitted.topic_word

    @property
    def doc_topic_(self) -> FloatArray:
        """Posterior topic probabilities, (documents, topics). Rows sum to 1."""
        return self._fitted.doc_topic

    @property
    def vocabulary_(self) -> list[str]:
        """The columns of `topic_word_`."""
        if self._feature_names is not None:
            return list(self._feature_names)
        if self._encoder is None:
            return [str(column) for column in range(self.topic_word_.shape[1])]
        require_unforked_process()
        return self._encoder.topic_vocabulary.to_list()

    def topics(self, n: int = 10) -> pl.DataFrame:
        """Return each topic's share of the documents and its most probable words.

        Parameters
        ----------
        n : int
            The number of words per topic.
        """
        require_unforked_process()
        # Words of the minimum probability have only the prior's mass, unless a topic has them all.
        scores = ((row * (row > row.min()), row) for row in self.topic_word_)
        words = list_top_words(scores, pl.Series(self.vocabulary_), n)
        shares = pl.DataFrame({"topic": range(len(self.weights_)), "share": self.weights_})
        return format_word_table(shares.hstack(words), long=False)

    def transform(self, texts: Any) -> FloatArray:
        """Return the (documents, topics) posterior. A text with no known word gets `weights_`.

        Parameters
        ----------
        texts : iterable of str, Corpus or matrix
            New text, or counts if the model was fitted to a matrix.
        """
        mixture, encoder = self._fitted, self._encoder
        if encoder is None:
            return mixture.posterior(self.validate_matrix(texts))
        require_unforked_process()
        corpus = tag_with_config(encoder.tagger_config, texts, self.n_jobs)
        return mixture.posterior(encoder.encode(corpus)[0].counts)
