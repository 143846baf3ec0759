"""The public estimators: this package's models on scikit-learn's base classes.

Importing scikit-learn takes about a second, so no command imports this module.
"""

from dataclasses import fields
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn import exceptions
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import validate_data

from cptm_rs import errors
from cptm_rs.estimators.base import BaseModel
from cptm_rs.estimators.cpt import OpinionModel
from cptm_rs.estimators.lda import TopicModel
from cptm_rs.estimators.loading import load_model
from cptm_rs.estimators.multinomial_mixture import MixtureModel
from cptm_rs.parameters import document_parameters
from cptm_rs.storage.output import PathLike


class NotFittedError(errors.NotFittedError, exceptions.NotFittedError):  # type: ignore[misc]
    """Caught both as `cptm_rs.NotFittedError` and as scikit-learn's `NotFittedError`."""


class _Estimator(BaseModel, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Feature names, output containers and tags, shared by the three estimators."""

    _not_fitted_error = NotFittedError
    # scikit-learn treats every argument that is not named X or y as routable metadata.
    __metadata_request__fit: ClassVar = {"corpus": UNUSED}
    __metadata_request__transform: ClassVar = {"texts": UNUSED}
    __metadata_request__score: ClassVar = {"texts": UNUSED}

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """The column names of the frame given to `fit`. Absent after any other input."""
        if (names := self._get_fitted_feature_names()) is None:
            raise AttributeError(f"This {type(self).__name__} was fitted without feature names.")
        return np.array(names, object)

    def transform(self, texts: Any) -> Any:
        """Return the (documents, topics) mixtures of new text, as `set_output` configures.

        The topics are held fixed. A text with no known word gets a row of NaN, and an empty row of
        a matrix the prior's mean; `MultinomialMixture` gives `weights_` for both.

        Parameters
        ----------
        texts : str, iterable, DataFrame, Corpus or matrix
            Strings, lists of words, a frame with a `text` column, a corpus, or (documents, words)
            counts.
        """
        # scikit-learn wraps only a `transform` that a subclass of its mixin defines.
        return super().transform(texts)  # type: ignore[safe-super]

    def fit_transform(self, corpus: Any, y: None = None, **fit_params: Any) -> Any:
        """Call `fit`, then `transform`.

        Parameters
        ----------
        corpus : Corpus or matrix
            The training data.
        y : None
            Ignored; present for scikit-learn's pipelines.
        **fit_params
            Keyword arguments of `fit`.
        """
        return super().fit_transform(corpus, y, **fit_params)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Return the column names of `transform`, which are also those of `infer`.

        Parameters
        ----------
        input_features : sequence of str, optional
            If given, they are checked against the input features of `fit`.
        """
        names = self._get_fitted_feature_names()
        if input_features is not None:
            if names is not None and list(input_features) != names:
                raise errors.InputError("input_features is not equal to feature_names_in_.")
            if len(input_features) != self.n_features_in_:
                raise errors.InputError(
                    "input_features should have length equal to number of features "
                    f"({self.n_features_in_}), got {len(input_features)}."
                )
        return np.array([f"topic_{topic}" for topic in self.topic_ids_], object)

    def set_params(self, **params: Any) -> Self:
        """Set constructor parameters and return the estimator.

        Parameters
        ----------
        **params
            New values by parameter name. An unknown name raises `SettingError`.
        """
        if unknown := params.keys() - {parameter.name for parameter in fields(self)}:
            raise errors.SettingError(f"{type(self).__name__} has no setting {min(unknown)!r}.")
        super().set_params(**params)
        return self

    def validate_matrix(self, matrix: Any) -> csr_array:
        if self._has_matrix_features():
            try:
                validate_data(self, matrix, reset=False, skip_check_array=True, ensure_2d=False)
            except ValueError as error:
                raise errors.InputError(str(error)) from error
        return super().validate_matrix(matrix)

    def _read_feature_names(self, matrix: Any) -> list[str] | None:
        # Use a throwaway estimator, so that a failed fit leaves this one unchanged.
        validate_data(probe := BaseEstimator(), matrix, skip_check_array=True, ensure_2d=False)
        return list(probe.feature_names_in_) if hasattr(probe, "feature_names_in_") else None

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_components_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # There is no tag for counts; `categorical` makes the estimator checks pass integers.
        tags.input_tags.sparse = tags.input_tags.positive_only = tags.input_tags.categorical = True
        return tags


@document_parameters
class LDA(_Estimator, TopicModel):
    """Latent Dirichlet allocation, by collapsed Gibbs sampling."""


@document_parameters
class CPT(_Estimator, OpinionModel):
    """The cross-perspective topic model: shared topics, and each perspective's opinion of each."""


@document_parameters
class MultinomialMixture(_Estimator, MixtureModel):
    """A model in which each document has one topic.

    It takes the parameters of `LDA`, but `doc_topic_prior` is the prior of `weights_`. It is not
    learned, and is 1 by default.
    """


def load(path: PathLike) -> LDA | CPT:
    """Open a saved model.

    Parameters
    ----------
    path : str or Path
        A file written by `save` or `cptm-rs fit`.
    """
    model = load_model(path)
    estimator = CPT() if isinstance(model, OpinionModel) else LDA()
    estimator.__dict__.update(vars(model))
    return estimator
