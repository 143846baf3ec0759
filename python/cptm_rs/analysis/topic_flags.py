"""Flags for topics that are probably not a subject of debate."""

from collections.abc import Callable
from enum import StrEnum

import numpy as np
import polars as pl

from cptm_rs._utils.arrays import BoolArray, FloatArray
from cptm_rs.languages import collect_words
from cptm_rs.models import FittedModel
from cptm_rs.models.keyword_priors import find_unsupported_topics

TOP_WORD_COUNT = 20
"""The number of most probable words by which a topic is judged."""
_MIN_PROCEDURE_SHARE, _MIN_CONTACT_SHARE = 0.4, 0.25
_MIN_MATCH_COUNT = 3
"""One listed word, such as "speech" or "press", can be a topic's subject."""
_MIN_SPEAKER_SHARE, _MIN_SPEAKER_SHARE_WITH_NAMES = 0.5, 0.25
_MIN_SPEAKER_LIFT = 5
"""The ratio of the main speakers' share of the topic to their share of the corpus."""
_MIN_NAME_SHARE = 0.6
_MIN_RELATIVE_SIZE = 0.01
"""The ratio of a topic's tokens to those of the mean topic."""

type _TopWords = list[dict[str, float]]
"""For each topic, the probability of each of its top words."""


class TopicFlag(StrEnum):
    PROCEDURE = "procedure"
    CONTACT_DETAILS = "contact details"
    FEW_SPEAKERS = "few speakers"
    NO_KEYWORD_SUPPORT = "no keyword support"
    NEARLY_EMPTY = "nearly empty"


def flag_topics(fitted: FittedModel, ranked_words: pl.DataFrame) -> pl.Series:
    """Return the comma-separated flags of each of `fitted.topic_ids`, or null.

    `ranked_words` has the list columns `words` and `probability`, most probable first.
    """
    top_words = [
        dict(zip(words[:TOP_WORD_COUNT], probabilities, strict=False))
        for words, probabilities in ranked_words.select("words", "probability").iter_rows()
    ]

    languages = fitted.encoder.rules.languages if fitted.encoder else None

    def compute_listed_shares(key: str) -> FloatArray:
        listed = set(collect_words(key, languages))
        return _compute_matching_shares(top_words, lambda word: word.lower() in listed)

    sizes = fitted.select_listed(fitted.word_totals, axis=0)
    masks = {
        TopicFlag.PROCEDURE: compute_listed_shares("procedure_words") >= _MIN_PROCEDURE_SHARE,
        TopicFlag.CONTACT_DETAILS: compute_listed_shares("contact_words") >= _MIN_CONTACT_SHARE,
        TopicFlag.FEW_SPEAKERS: _find_dominated_topics(fitted, top_words),
        TopicFlag.NO_KEYWORD_SUPPORT: np.isin(fitted.topic_ids, find_unsupported_topics(fitted)),
        TopicFlag.NEARLY_EMPTY: sizes < _MIN_RELATIVE_SIZE * fitted.word_totals.mean(),
    }
    flags = [
        ", ".join(flag for flag, mask in masks.items() if mask[row]) or None
        for row in range(len(top_words))
    ]
    return pl.Series("flag", flags, pl.String)


def _compute_matching_shares(top_words: _TopWords, is_match: Callable[[str], bool]) -> FloatArray:
    """Return the matches' share of each topic's top words, or 0 below `_MIN_MATCH_COUNT`."""
    shares = np.zeros(len(top_words))
    for row, probabilities in enumerate(top_words):
        matches = [probability for word, probability in probabilities.items() if is_match(word)]
        if len(matches) >= _MIN_MATCH_COUNT:
            shares[row] = sum(matches) / sum(probabilities.values())
    return shares


def _find_dominated_topics(fitted: FittedModel, top_words: _TopWords) -> BoolArray:
    """Return which topics come from few speakers. For a topic of names, a lower share suffices."""
    name_shares = _compute_matching_shares(top_words, lambda word: word[:1].isupper())
    # Where most topics are capitalized, as German nouns are, a capital does not mark a name.
    has_names = (name_shares >= _MIN_NAME_SHARE) & (np.median(name_shares) < _MIN_NAME_SHARE)
    min_shares = np.where(has_names, _MIN_SPEAKER_SHARE_WITH_NAMES, _MIN_SPEAKER_SHARE)
    shares, corpus_shares = fitted.select_listed(fitted.main_speaker_shares, axis=1)
    return np.asarray((shares >= min_shares) & (shares >= _MIN_SPEAKER_LIFT * corpus_shares))
