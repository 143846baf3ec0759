"""The feature sets that the stability index compares."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from cptm_rs.corpus import Corpus
from cptm_rs.errors import SettingError
from cptm_rs.estimators.multinomial_mixture import MixtureModel
from cptm_rs.estimators.parallel import clone_for_worker
from cptm_rs.features.boilerplate import WordFlags
from cptm_rs.features.occurrences import extract_terms
from cptm_rs.features.preparation import PreparedCorpus
from cptm_rs.features.rules import WordRules
from cptm_rs.features.vocabulary import choose_topic_words, count_terms, get_word_keys
from cptm_rs.models import Settings
from cptm_rs.models.fitting import validate_fit_matrix
from cptm_rs.parameters import TopicParameters
from cptm_rs.validation.dependence import find_copy_groups
from cptm_rs.validation.held_out import get_topic_settings, reject_keywords
from cptm_rs.validation.topic_stability.splits import MixtureSettings

type Changes = Mapping[str, Any]
type FeatureSets = Mapping[str, Changes] | Iterable[Changes]


def feature_grid(**choices: Iterable[Any]) -> list[Changes]:
    """Return every combination of settings, for the `features` of `stability`.

    Parameters
    ----------
    **choices : iterable
        The values of each setting, as in `feature_grid(chunks=[None, "nouns"], select=[None,
        0.3])`.
    """
    grid: list[Changes] = []
    for values in product(*choices.values()):
        changes = dict(zip(choices, values, strict=True))
        if changes.get("select", True) is None:
            changes.pop("select_by", None)
        if changes not in grid:
            grid.append(changes)
    return grid


def name_feature_sets(features: FeatureSets | None) -> dict[str, Changes]:
    if features is None:
        return {"model": {}}
    sets: list[Any] = list(features.values() if isinstance(features, Mapping) else features)
    if not sets or not all(isinstance(changes, Mapping) for changes in sets):
        raise SettingError(
            "features must hold settings for each feature set, as in "
            f"{{'phrases': {{'chunks': 'nouns'}}}}, not {features!r}."
        )
    names = features if isinstance(features, Mapping) else map(_format_name, sets)
    return dict(zip(map(str, names), sets, strict=True))


def apply_feature_set(model: TopicParameters, changes: Changes) -> Settings:
    """Return the model's topic settings with `changes`, clearing those that conflict."""
    reject_keywords(model, "The stability index")
    values = get_topic_settings(model)
    if unknown := changes.keys() - values.keys():
        raise SettingError(f"There is no setting {min(unknown)!r}.")
    if changes.get("chunks") is not None:
        values["topic_tags"] = None
    if changes.get("topic_tags") is not None:
        values["chunks"] = None
    if changes.get("select", True) is None:
        values["select_by"] = None
    settings_class = MixtureSettings if isinstance(model, MixtureModel) else Settings
    return clone_for_worker(settings_class(**{**values, **changes}))


def _format_name(changes: Changes) -> str:
    parts = (f"{name}={'none' if value is None else value}" for name, value in changes.items())
    return " ".join(parts) or "model"


@dataclass(frozen=True, eq=False)
class CandidateFeatures:
    """Every feature of a corpus, before any filter."""

    words: pl.Series
    counts: csr_array
    alphabetical_order: NDArray[np.intp]
    rules: WordRules | None
    """None for a matrix, which is not filtered."""
    flags: WordFlags
    copy_groups: NDArray[np.int64]

    @classmethod
    def build(cls, data: Any, settings: Settings) -> CandidateFeatures:
        if not isinstance(data, Corpus):
            counts = validate_fit_matrix(data, settings)
            columns = np.arange(counts.shape[1])
            words = pl.Series(columns).cast(pl.String)
            return cls(
                words,
                counts,
                columns,
                None,
                np.zeros(len(columns), np.uint8),
                find_copy_groups(counts),
            )
        prepared = PreparedCorpus.learn(data, settings.build_word_rules(data.tagger_config))
        rules = prepared.rules
        terms = count_terms(
            data, extract_terms(prepared.named_tokens, data.tagger_config, rules)[0]
        )
        words, counts = terms.terms, terms.counts
        alphabetical_order = (
            get_word_keys(words, data.tagger_config).arg_sort().to_numpy().astype(np.intp)
        )
        flags = rules.flag_words(words, "topic", prepared.boilerplate)
        return cls(words, counts, alphabetical_order, rules, flags, find_copy_groups(data))

    def choose_columns(self, documents: NDArray[np.intp]) -> NDArray[np.intp]:
        """Return the columns that a fit of `documents` alone would use, without boilerplate."""
        if self.rules is None:
            return self.alphabetical_order
        counts = self.counts[documents]
        frequencies = counts.sum(axis=0)[self.alphabetical_order]
        columns = self.alphabetical_order[
            np.argsort(-frequencies, kind="stable")[: np.count_nonzero(frequencies)]
        ]
        choice = choose_topic_words(counts[:, columns], self.rules, self.flags[columns])
        return np.asarray(columns[choice.columns])

    def select_counts(self, documents: NDArray[np.intp], columns: NDArray[np.intp]) -> csr_array:
        return self.counts[documents][:, columns].sorted_indices()
