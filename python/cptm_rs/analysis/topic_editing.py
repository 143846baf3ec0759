"""Hiding, merging and restoring of topics. Only `FittedModel.edits` changes."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from cptm_rs._utils.validation import validate_integer
from cptm_rs.analysis.lookup import validate_topic_index
from cptm_rs.errors import SettingError
from cptm_rs.models import FittedModel
from cptm_rs.models.topic_edits import TopicEdits


def hide_topics(fitted: FittedModel, topics: Any) -> FittedModel:
    """Return the model with `topics` hidden, in addition to those that already are."""
    edits = fitted.edits
    new_topics = set(_parse_topics(fitted, topics)) - set(edits.hidden)
    hidden = {validate_topic_index(fitted, topic) for topic in sorted(new_topics)}
    if len(hidden) == len(fitted.topic_ids):
        raise SettingError("Cannot hide every topic; at least one must remain.")
    return replace(fitted, edits=replace(edits, hidden=tuple(sorted(hidden.union(edits.hidden)))))


def merge_topics(fitted: FittedModel, topics: Any) -> FittedModel:
    """Return the model with `topics`, and any that are merged with them, in one group."""
    merged, members = fitted.edits.merged, _parse_topics(fitted, topics)
    if len(set(members)) < 2:
        raise SettingError(f"topics must be at least two different topics, not {members}.")
    targets = {validate_topic_index(fitted, merged.get(topic, topic)) for topic in members}
    first, *others = sorted(targets)
    others += [member for member, target in merged.items() if target in targets]
    return replace(
        fitted, edits=replace(fitted.edits, merged=merged | dict.fromkeys(others, first))
    )


def restore_topics(fitted: FittedModel, topics: Any) -> FittedModel:
    """Return the model with `topics`, or all if None, neither hidden nor merged."""
    restored = range(fitted.n_topics) if topics is None else _parse_topics(fitted, topics)
    hidden = tuple(topic for topic in fitted.edits.hidden if topic not in restored)
    merged = {
        member: target
        for member, target in fitted.edits.merged.items()
        if member not in restored and target not in restored
    }
    return replace(fitted, edits=TopicEdits(hidden, merged))


def _parse_topics(fitted: FittedModel, topics: Any) -> list[int]:
    """Return the indices in `topics`, which is one index or an iterable of them."""
    is_collection = isinstance(topics, Iterable) and not isinstance(topics, str)
    return [
        validate_integer("Each topic", topic, 0, fitted.n_topics - 1)
        for topic in (topics if is_collection else [topics])
    ]
