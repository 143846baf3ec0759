"""Access to a model's optional parts, and resolution of topic and perspective arguments."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from cptm_rs._utils.columns import format_cell, format_values, normalize_key
from cptm_rs._utils.validation import validate_integer
from cptm_rs.errors import InputError, SettingError
from cptm_rs.features.encoder import Encoder
from cptm_rs.models import FittedModel, FittedOpinions

if TYPE_CHECKING:
    from cptm_rs.features.terms import TermTable


def require_opinions(fitted: FittedModel) -> FittedOpinions:
    """Return the model's opinions; raise `InputError` for an LDA model."""
    if fitted.opinions is None:
        raise InputError("This is an LDA model, which has no opinions; fit one with --perspective.")
    return fitted.opinions


def require_encoder(fitted: FittedModel) -> Encoder:
    """Return the model's encoder; raise `InputError` if it was fitted to a matrix."""
    if fitted.encoder is None:
        raise InputError("This model was fitted to a matrix, so it takes a matrix, not text.")
    return fitted.encoder


def require_terms(fitted: FittedModel) -> TermTable:
    """Return the model's term table, or its opinion words if it was stored without one."""
    require_opinions(fitted)
    return fitted.terms or fitted.opinion_terms


def validate_topic_index(fitted: FittedModel, topic: Any) -> int:
    """Return `topic` as one of `fitted.topic_ids`; raise `SettingError` otherwise."""
    index = validate_integer("topic (--topic)", topic, 0, fitted.n_topics - 1)
    if not fitted.is_listed[index]:
        target = fitted.edits.merged.get(index)
        state = "hidden" if target is None else f"merged into topic {target}"
        raise SettingError(
            f"Topic {index} is {state}; restore_topics (cptm-rs restore) undoes that."
        )
    return index


def find_perspective_index(fitted: FittedModel, name: Any) -> int:
    """Return the index of a perspective. `name` may be a tuple with one value per column."""
    parts = name if isinstance(name, tuple | list) else [name]
    key = normalize_key("/".join(format_cell(part) or "" for part in parts))
    perspectives = fitted.metadata.perspectives
    for index, perspective in enumerate(perspectives):
        if normalize_key(perspective) == key:
            return index
    raise SettingError(
        f"There is no perspective {name!r}; there are {format_values(perspectives)}."
    )


def get_comparable_perspectives(fitted: FittedModel) -> NDArray[np.int32]:
    """Return each row's perspective index (n_rows,), or -1 if the row has no opinion word."""
    require_opinions(fitted)
    if not fitted.can_compare:
        raise InputError("There is nothing to compare: only one perspective has opinion words.")
    metadata = fitted.metadata
    has_words = np.bincount(fitted.opinion_rows, minlength=len(metadata.ids)) > 0
    perspectives = metadata.document_perspectives[metadata.row_documents]
    return np.where(has_words, perspectives, np.int32(-1))
