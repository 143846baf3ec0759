"""The `stability` check: whether other documents from the same source give the same topics."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count, product
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cptm_rs._utils.arrays import FloatArray
from cptm_rs._utils.logging import logger
from cptm_rs._utils.progress import track_progress
from cptm_rs._utils.validation import validate_choice, validate_integer, validate_positive
from cptm_rs.analysis.word_lists import list_top_words
from cptm_rs.distributed.cluster import map_tasks
from cptm_rs.errors import InputError, SettingError
from cptm_rs.estimators.lda import TopicModel
from cptm_rs.features.selection import compute_document_ratios
from cptm_rs.models import Settings
from cptm_rs.parameters import TopicParameters
from cptm_rs.validation.result import Check, Result
from cptm_rs.validation.topic_stability.feature_sets import (
    CandidateFeatures,
    FeatureSets,
    apply_feature_set,
    name_feature_sets,
)
from cptm_rs.validation.topic_stability.splits import (
    TRANSFERS,
    fit_solution,
    match_topics,
    score_replication,
    shuffle_tokens,
)

CHECK = Check("stability", ("index", "topics", "repeats"))
"""The columns of each table:

index: features, stability, variance, sd, floor, by_topic, by_topic_variance, by_topic_floor,
    vocabulary, document_ratio, empty
[topics]: features, topic, stability, sd, floor, recurrence, words
repeats: features, repeat, stability, floor, by_topic, by_topic_floor, vocabulary,
    document_ratio, empty
"""

_MIN_DOCUMENTS = 3
"""Per part of a split. Across two documents, every correlation is 1 or -1."""
_TOP_WORD_COUNT = 10
_TEST_SHARE = 0.2


def stability(
    model: TopicParameters,
    corpus: Any,
    *,
    features: FeatureSets | None = None,
    transfer: str = "inference",
    n_repeats: int = 10,
    test_share: float = _TEST_SHARE,
    floor: bool = True,
    by_topic: bool = True,
    random_state: int = 0,
    ray: str | None = None,
) -> Result:
    """Measure how well a fit of most documents predicts a separate fit of the others.

    Parameters
    ----------
    model : LDA, CPT or MultinomialMixture
        Gives the settings. It need not be fitted, and is not modified.
    corpus : Corpus or matrix
        The documents.
    features : mapping or list of mappings, optional
        The changed settings of each feature set to compare, such as `{"phrases": {"chunks":
        "nouns"}}`. All sets use the same splits.
    transfer : {"inference", "svm"}
        How the training part's topics are applied to the test part.
    n_repeats : int
        The number of random splits.
    test_share : float
        The share of the documents in the test part.
    floor : bool
        Whether to score shuffled tokens too. False halves the time and leaves the floors null.
    by_topic : bool
        Whether to compute the topics table, which can take one more fit.
    random_state : int
        The seed of the splits.
    ray : str, optional
        The address of a Ray cluster to fit on.

    Returns
    -------
    index : table, one row per feature set
        `stability` is the mean correlation by document, with `variance` and `sd` over the
        repeats; `by_topic` is the mean correlation by topic. A floor is the same on shuffled
        tokens. `vocabulary` is the mean number of features, and `empty` the share of test
        documents without a feature, which are excluded.
    topics : table, one row per feature set and topic
        `stability` is the topic's correlation across documents, and `recurrence` its correlation
        with its match in the training part's fit. The topics are the fitted model's or, with
        other settings, those of a fit of all documents.
    repeats : table, one row per feature set and split
        The values that `index` summarizes.
    """
    if not isinstance(model, TopicParameters):
        raise SettingError(
            f"stability takes a model and then a corpus, not {type(model).__name__}."
        )
    if validate_positive("test_share (--test-share)", test_share) >= 1:
        raise SettingError(f"test_share (--test-share) must be below 1, not {test_share!r}.")
    options = _SplitOptions(
        validate_choice("transfer (--transfer)", transfer, TRANSFERS),
        validate_integer("n_repeats (--repeats)", n_repeats, 1),
        test_share,
        floor,
        validate_integer("random_state (--seed)", random_state, 0),
    )
    changes = name_feature_sets(features)
    settings_by_name = {
        name: apply_feature_set(model, set_changes) for name, set_changes in changes.items()
    }
    fitted = model if isinstance(model, TopicModel) and hasattr(model, "fitted_") else None
    n_topics = fitted and fitted.fitted_.n_topics
    repeats: list[pl.DataFrame] = []
    topics: list[pl.DataFrame] = []
    step_counter = count(1)
    with (
        track_progress(
            "Splitting and fitting", len(settings_by_name) * options.n_repeats
        ) as report,
        _log_errors_only(),
    ):
        for name, set_settings in settings_by_name.items():
            candidates = CandidateFeatures.build(corpus, set_settings)
            n_topics = n_topics or _choose_default_topic_count(candidates, set_settings)
            settings = replace(set_settings, n_components=set_settings.n_components or n_topics)
            validate_integer("For stability, n_components (-k)", settings.n_components, 2)
            reference, words = None, None
            if by_topic and fitted and not changes[name] and _has_topic_count(fitted, settings):
                reference = np.asarray(fitted.transform(corpus))
                words = fitted.topics(_TOP_WORD_COUNT).select("topic", "words")
            elif by_topic:
                reference, words = _fit_all_documents(candidates, settings)
            tasks, outcomes = product([settings], range(options.n_repeats)), []
            for outcome in map_tasks(_score_split, tasks, ray, candidates, options, reference):
                outcomes.append(outcome)
                report(next(step_counter))
            tables = _build_tables(outcomes, words)
            for accumulated, table in zip((repeats, topics), tables, strict=True):
                accumulated.append(table.insert_column(0, pl.lit(name).alias("features")))
    repeat_table = pl.concat(repeats)
    index = _summarize_repeats(repeat_table)
    result_tables = {
        "index": index,
        **({"topics": pl.concat(topics)} if by_topic else {}),
        "repeats": repeat_table,
    }
    return CHECK.build_result(
        result_tables, _format_sentence(index, options), fitted.fitted_.digest if fitted else None
    )


def compute_stability_by_k(
    model: TopicParameters, corpus: Any, ks: list[int], n_repeats: int, seed: int, ray: str | None
) -> pl.DataFrame:
    """Return a row per K. It is by topic: a dominant topic makes the document floor erratic."""
    validate_integer("For stability, n_components (-k)", min(ks), 2)
    settings, options = (
        apply_feature_set(model, {}),
        _SplitOptions("inference", n_repeats, _TEST_SHARE, True, seed),
    )
    tasks = product([replace(settings, n_components=k) for k in ks], range(n_repeats))
    rows: list[dict[str, Any]] = []
    with track_progress("Splitting and fitting", len(ks) * n_repeats) as report, _log_errors_only():
        for row, _ in map_tasks(
            _score_split, tasks, ray, CandidateFeatures.build(corpus, settings), options, None
        ):
            rows.append(row | {"k": len(rows) // n_repeats})
            report(len(rows))
    by_k = pl.DataFrame(rows).group_by("k", maintain_order=True)
    return by_k.agg(
        stability=pl.col("by_topic").mean(),
        stability_sd=pl.col("by_topic").std(),
        stability_floor=pl.col("by_topic_floor").mean(),
    ).drop("k")


@dataclass(frozen=True)
class _SplitOptions:
    transfer: str
    n_repeats: int
    test_share: float
    floor: bool
    seed: int


type _SplitOutcome = tuple[dict[str, Any], tuple[FloatArray, FloatArray] | None]
"""A split's row and, for the reference's topics, their partners' correlations and recurrences."""


def _score_split(
    task: tuple[Settings, int],
    candidates: CandidateFeatures,
    options: _SplitOptions,
    reference: FloatArray | None,
) -> _SplitOutcome:
    """Split the documents, fit both parts, and measure their agreement."""
    settings, repeat = task
    rng = np.random.default_rng([options.seed, repeat])
    training, test = _split_indices(candidates.copy_groups, options.test_share, rng)
    columns = candidates.choose_columns(training)
    training_counts, test_counts = (
        candidates.select_counts(documents, columns) for documents in (training, test)
    )
    row = {
        "vocabulary": len(columns),
        "document_ratio": compute_document_ratios(training_counts).mean(),
    }
    training_rows, test_rows = (
        np.flatnonzero(np.diff(part.indptr)) for part in (training_counts, test_counts)
    )
    _require_documents(min(len(training_rows), len(test_rows)), "with a feature")
    row["empty"] = 1 - len(test_rows) / len(test)
    training_counts, test_counts = training_counts[training_rows], test_counts[test_rows]

    seed = int(rng.integers(2**32))
    doc_topic, observed = score_replication(
        training_counts, test_counts, settings, options.transfer, seed
    )
    scores = {"stability": observed.by_document, "floor": np.nan}
    scores |= {"by_topic": observed.topics.mean(), "by_topic_floor": np.nan}
    if options.floor:
        shuffled = shuffle_tokens(training_counts, rng), shuffle_tokens(test_counts, rng)
        null = score_replication(*shuffled, settings, options.transfer, seed)[1]
        scores |= {"floor": null.by_document, "by_topic_floor": null.topics.mean()}
    row = {"repeat": repeat} | scores | row
    if reference is None:
        return row, None
    reference_mixtures = reference[training[training_rows]]
    has_words = ~np.isnan(reference_mixtures[:, 0])
    _require_documents(int(has_words.sum()), "with a word of the model's")
    matches, recurrence = match_topics(reference_mixtures[has_words], doc_topic[has_words])
    return row, (observed.topics[matches], recurrence)


def _build_tables(
    outcomes: list[_SplitOutcome], words: pl.DataFrame | None
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return one feature set's rows of the repeats table and of the topics table."""
    rows, matches = zip(*outcomes, strict=True)
    repeats = pl.DataFrame(list(rows))
    if words is None:
        return repeats, pl.DataFrame()
    correlations, recurrences = np.swapaxes(matches, 0, 1)
    topics = {
        "topic": words["topic"],
        "stability": correlations.mean(axis=0),
        "sd": correlations.std(axis=0, ddof=1) if len(rows) > 1 else np.nan,
        "floor": repeats["by_topic_floor"].mean(),
        "recurrence": recurrences.mean(axis=0),
        "words": words["words"],
    }
    return repeats, pl.DataFrame(topics)


def _split_indices(
    copy_groups: NDArray[np.int64], test_share: float, rng: np.random.Generator
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the indices of training and test documents. Copies stay on one side."""
    n_documents = int(copy_groups.max(initial=-1)) + 1
    n_test = round(test_share * n_documents)
    _require_documents(min(n_test, n_documents - n_test), f"of the {n_documents:,}")
    is_test = np.isin(copy_groups, rng.permutation(n_documents)[:n_test])
    return np.flatnonzero(~is_test), np.flatnonzero(is_test)


def _require_documents(document_count: int, description: str) -> None:
    if document_count < _MIN_DOCUMENTS:
        raise InputError(
            f"The stability index needs at least {_MIN_DOCUMENTS} documents in each part, "
            f"but one part has {document_count} {description}."
        )


def _choose_default_topic_count(candidates: CandidateFeatures, settings: Settings) -> int:
    columns = candidates.choose_columns(np.arange(candidates.counts.shape[0]))
    return settings.build_sampler_config(int(candidates.counts.sum(axis=0)[columns].sum())).n_topics


def _has_topic_count(model: TopicModel, settings: Settings) -> bool:
    """Return whether the fitted K is that of `settings`. `set_params` can make them differ."""
    return model.fitted_.n_topics == settings.n_components


def _fit_all_documents(
    candidates: CandidateFeatures, settings: Settings
) -> tuple[FloatArray, pl.DataFrame]:
    """Return mixtures and top words of the model that `settings` give, in its topic order."""
    documents = np.arange(candidates.counts.shape[0])
    columns = candidates.choose_columns(documents)
    solution = fit_solution(candidates.select_counts(documents, columns), settings)
    scored = ((row, row) for row in solution.topic_word)
    words = list_top_words(scored, candidates.words.gather(columns), _TOP_WORD_COUNT)
    return solution.doc_topic, words.select(topic=pl.int_range(pl.len()), words="words")


def _summarize_repeats(repeats: pl.DataFrame) -> pl.DataFrame:
    by_document, by_topic = pl.col("stability"), pl.col("by_topic")
    return repeats.group_by("features", maintain_order=True).agg(
        by_document.mean(),
        by_document.var().alias("variance"),
        by_document.std().alias("sd"),
        pl.col("floor").mean(),
        by_topic.mean(),
        by_topic.var().alias("by_topic_variance"),
        pl.col("by_topic_floor").mean(),
        pl.col("vocabulary").mean().round().cast(pl.Int64),
        pl.col("document_ratio", "empty").mean(),
    )


def _format_sentence(index: pl.DataFrame, options: _SplitOptions) -> str:
    """Describe the feature set with the largest margin over its floor.

    A setting can raise the index and its floor together. The margin is by topic, because one
    dominant topic makes the floor by document erratic.
    """
    margin = pl.col("by_topic") - (pl.col("by_topic_floor") if options.floor else 0)
    best = index.sort(margin, descending=True, maintain_order=True).row(0, named=True)
    rank = "is furthest above its floor" if options.floor else "scores highest"
    opening = f"Of {index.height} feature sets, {best['features']!r} {rank} by topic: its"
    return (
        f"{opening if index.height > 1 else 'The'} stability index is {best['stability']:.2f} "
        f"by document and {best['by_topic']:.2f} by topic, where 1 means that other documents "
        "give the same topics"
    ) + (
        f"; shuffled words score {best['floor']:.2f} and {best['by_topic_floor']:.2f}."
        if options.floor
        else "."
    )


@contextmanager
def _log_errors_only() -> Iterator[None]:
    """Suppress the progress bars, notices and warnings of the individual fits."""
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)
