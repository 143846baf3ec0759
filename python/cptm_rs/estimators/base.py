"""The base class of all models."""

from abc import ABC, abstractmethod
from dataclasses import fields
from typing import Any, ClassVar

from scipy.sparse import csr_array

from cptm_rs.errors import NotFittedError
from cptm_rs.models.matrices import validate_count_matrix
from cptm_rs.models.settings import build_settings
from cptm_rs.parameters import TopicParameters


class BaseModel(TopicParameters, ABC):
    """The interface shared by the topic models and the multinomial mixture."""

    _not_fitted_error: ClassVar[type[NotFittedError]] = NotFittedError

    @property
    @abstractmethod
    def n_components_(self) -> int: ...

    @property
    def topic_ids_(self) -> list[int]:
        """The number of the topic in each row of `topic_word_` and each column of `transform`."""
        return list(range(self.n_components_))

    @property
    @abstractmethod
    def n_features_in_(self) -> int: ...

    @abstractmethod
    def transform(self, texts: Any) -> Any: ...

    def validate(self) -> None:
        """Raise `SettingError` if a parameter is invalid."""
        build_settings(self).validate()

    def validate_matrix(self, matrix: Any) -> csr_array:
        """Return `matrix` as (documents, words) counts, after checking its columns."""
        return validate_count_matrix(matrix, self.n_features_in_)

    def _require_fitted[State](self, state: State | None) -> State:
        """Return `state`, or raise `NotFittedError` if it is None."""
        if state is None:
            raise self._not_fitted_error(
                f"This {type(self).__name__} is not fitted yet; call fit first."
            )
        return state

    @abstractmethod
    def _has_matrix_features(self) -> bool: ...

    @abstractmethod
    def _get_fitted_feature_names(self) -> list[str] | None: ...

    def _read_feature_names(self, matrix: Any) -> list[str] | None:
        """Return None; only the scikit-learn estimators record the column names of a frame."""
        return None

    def __repr__(self) -> str:
        values = (
            (field.name, repr(getattr(self, field.name)), repr(field.default))
            for field in fields(self)
        )
        changed = (f"{name}={value}" for name, value, default in values if value != default)
        return f"{type(self).__name__}({', '.join(changed)})"
