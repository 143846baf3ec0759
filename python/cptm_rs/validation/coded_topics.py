"""The `topics` check: coverage of a coding scheme, and prediction of its codes."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from cptm_rs._utils.arrays import FloatArray
from cptm_rs._utils.columns import (
    find_column,
    find_first_column,
    format_cell,
    format_values,
    normalize_key,
    unify_spellings,
)
from cptm_rs._utils.logging import logger, suppress_logging
from cptm_rs._utils.progress import track_progress
from cptm_rs._utils.validation import validate_integer
from cptm_rs.analysis.new_text import transform_texts
from cptm_rs.corpus import Corpus
from cptm_rs.errors import InputError, SettingError
from cptm_rs.estimators.lda import TopicModel
from cptm_rs.readers import read_table
from cptm_rs.validation.classifiers import (
    NO_CODE,
    CodeArray,
    Features,
    Svm,
    assign_folds,
    factorize,
    fit_naive_bayes,
)
from cptm_rs.validation.dependence import (
    Clustering,
    build_clustering,
    cluster_documents,
    find_copy_groups,
    get_shared_values,
)
from cptm_rs.validation.held_out import resolve_corpus, select_documents
from cptm_rs.validation.result import Check, Result
from cptm_rs.validation.topic_coherence import coherence, get_top_words
from cptm_rs.validation.uncertainty import (
    compute_clustered_interval,
    compute_paired_p_value,
)

CHECK = Check("topics", ("classifiers", "coverage", "mapping", "tests", "confusion"))
"""The columns of each table:

classifiers: classifier, accuracy, accuracy_sd, f1, f1_sd, low, high, share_of_svm
coverage: code, name, texts, topics, high_quality_topics, f1
mapping: topic, code, name, agreement, npmi, quality, words
tests: measure, first, second, difference, t, p, p_corrected
confusion: actual, predicted, texts
"""

CLASSIFIERS = ("dominant topic", "all topics", "svm", "naive bayes", "commonest code")
_DOMINANT_INDEX, _SVM_INDEX, _BASELINE_INDEX = 0, 2, 4


@dataclass(frozen=True, eq=False)
class _CrossValidation:
    predictions: CodeArray
    """Predicted codes, of shape (n_classifiers, n_repeats, n_texts)."""
    folds: CodeArray
    """Fold indices, of shape (n_repeats, n_texts)."""
    mappings: CodeArray
    """Each topic's code, of shape (n_repeats * n_folds, n_topics)."""


def topics(
    model: TopicModel,
    coded: Any,
    *,
    code: str = "code",
    group: str | None = None,
    names: Any = None,
    reference: Any = None,
    n: int = 10,
    n_folds: int = 5,
    n_repeats: int = 10,
    random_state: int = 0,
) -> Result:
    """Measure the content and criterion validity of the topics on coded texts.

    An SVM maps each topic's top words to a code, and a text takes the code of its dominant topic.
    This is cross-validated, like the SVM and Naive Bayes classifiers it is compared with: no text
    is scored by a mapping trained on it, on a copy of it, or on a text of its group.

    Parameters
    ----------
    model : LDA or CPT
        A fitted model.
    coded : Corpus, frame or path
        The coded texts.
    code : str
        The column of the codes.
    group : str, optional
        A column; texts with the same value are in the same fold.
    names : mapping, frame or path, optional
        The codes and their names.
    reference : Corpus, frame or path, optional
        The corpus for topic coherence; by default `coded`.
    n : int
        The number of top words per topic.
    n_folds, n_repeats : int
        The number of folds and of repetitions of the cross-validation.
    random_state : int
        The seed of the folds.

    Returns
    -------
    Result
        The tables classifiers, coverage, mapping, tests and confusion.
    """
    validate_integer("n_folds (--folds)", n_folds, 2, 1000)
    validate_integer("n_repeats (--repeats)", n_repeats, 1, 1000)
    rng = np.random.default_rng(validate_integer("random_state (--seed)", random_state, 0))
    corpus = _select_coded_documents(resolve_corpus(model, coded), code)
    scheme, codes = factorize(_get_document_values(corpus, code))
    groups = (
        None if group is None else factorize(_get_document_values(corpus, group).fill_null(""))[1]
    )
    units = np.arange(len(codes)) if groups is None else groups
    if units.max() + 1 < n_folds:
        raise InputError(
            f"{n_folds} folds (--folds) need as many {'texts' if groups is None else 'groups'}, "
            f"but there are {units.max() + 1}."
        )
    legend = pl.DataFrame({"code": scheme, "name": _read_code_names(names, scheme)})
    if reference is None:
        logger.info(
            "Topic quality is judged on the coded texts; a large corpus (--reference) is fairer."
        )
    with suppress_logging(reference is None):
        quality = coherence(model, corpus if reference is None else reference, n=n).table
    features = Features.build(model.fitted_, corpus, get_top_words(model.fitted_, n)[1])
    folds = np.array([assign_folds(groups, codes, n_folds, rng) for _ in range(n_repeats)])
    mixtures = transform_texts(model.fitted_, corpus, model.n_jobs)
    cross_validation = _cross_validate(features, mixtures, codes, folds, find_copy_groups(corpus))

    topic_codes = Svm(features.texts, codes).map_topics(features.topics)
    mapping = quality.select(
        "topic",
        *_look_up_codes(legend, topic_codes),
        agreement=(cross_validation.mappings == topic_codes).mean(axis=0),
        npmi="npmi",
        quality="quality",
        words="words",
    )
    is_high_quality = (quality["quality"] == "high").to_numpy()
    coverage = legend.with_columns(
        texts=np.bincount(codes),
        topics=np.bincount(topic_codes[topic_codes != NO_CODE], minlength=len(scheme)),
        high_quality_topics=np.bincount(
            topic_codes[is_high_quality & (topic_codes != NO_CODE)], minlength=len(scheme)
        ),
        f1=np.mean(
            [
                _compute_f1_by_code(codes, predicted)
                for predicted in cross_validation.predictions[_DOMINANT_INDEX]
            ],
            axis=0,
        ),
    )
    measures = _compute_measures(cross_validation.predictions, codes)
    clusterings = [*cluster_documents(corpus), build_clustering(units)]
    tables = {
        "classifiers": _build_classifier_table(
            measures, cross_validation.predictions == codes, clusterings
        ),
        "coverage": coverage,
        "mapping": mapping,
        "tests": _compare_classifiers(measures, cross_validation, codes, clusterings),
        "confusion": _build_confusion_table(
            legend, codes, cross_validation.predictions[_DOMINANT_INDEX, 0]
        ),
    }
    return CHECK.build_result(tables, _format_sentence(tables), model.fitted_.digest)


def topic_labels(result: Result) -> dict[int, str]:
    """Return a label for each topic, for `set_labels`: its code's name and its top word.

    Parameters
    ----------
    result : Result
        A result of `topics`.
    """
    if result.kind != CHECK.kind:
        raise SettingError(f"result must be of kind {CHECK.kind!r}, not {result.kind!r}.")
    label = pl.format("{}: {}", pl.coalesce("name", "code"), pl.col("words").list.first())
    return dict(result["mapping"].select("topic", label).drop_nulls().iter_rows())


def _get_document_values(corpus: Corpus, name: str) -> pl.Series:
    """Return each document's value of the column `name`, which its merged rows must share."""
    metadata = corpus.metadata
    values = unify_spellings(metadata.rows[find_column(metadata.rows, name, "The coded input")])
    shared, is_mixed = get_shared_values(metadata, values)
    if is_mixed.any():
        raise InputError(f"Some merged rows differ in {name!r}; merge only rows that share it.")
    return shared


def _select_coded_documents(corpus: Corpus, code: str) -> Corpus:
    """Validate the column `code`, and return the documents that have a code."""
    codes = _get_document_values(corpus, code)
    if codes.drop_nulls().n_unique() < 2:
        raise InputError(f"The column {code!r} needs at least two different codes.")
    if codes.n_unique() > max(20, codes.count() / 2):
        raise InputError(f"Nearly every text has its own {code!r}, so that is no coding scheme.")
    if not codes.null_count():
        return corpus
    logger.warning(f"Left out texts without a code: {codes.null_count():,}.")
    return select_documents(corpus, codes.is_not_null().to_numpy())


def _read_code_names(source: Any, scheme: pl.Series) -> pl.Series:
    """Return the name of each code in `scheme`, or null."""
    if source is None:
        return scheme.clear(len(scheme))
    if isinstance(source, Mapping):
        pairs = list(source.items())
    elif (table := read_table(source, ["code", "name"], header=False)).width < 2:
        raise InputError("The table of names needs two columns: the code and its name.")
    else:
        table_with_header = read_table(source, ["code", "name"])
        code = find_first_column(table_with_header, ["code"])
        name = code and (
            find_first_column(table_with_header, ["name", "label"])
            or table_with_header.drop(code).columns[0]
        )
        pairs = (
            table_with_header.select(code, name).rows()
            if code
            else [row[:2] for row in table.rows()]
        )

    def normalize_code(code: Any) -> str:  # pandas writes 3 as 3.0 in a column that has a blank.
        return normalize_key(format_cell(code) or "").removesuffix(".0")

    name_by_code = {normalize_code(code): format_cell(name) for code, name in pairs}
    names = pl.Series([name_by_code.get(normalize_code(code)) for code in scheme], dtype=pl.String)
    if names.null_count():
        logger.warning(f"Codes without a name: {format_values(scheme.filter(names.is_null()))}.")
    return names


def _cross_validate(
    features: Features,
    mixtures: FloatArray,
    codes: CodeArray,
    folds: CodeArray,
    copy_groups: CodeArray,
) -> _CrossValidation:
    """Train and score every classifier on each fold, excluding copies of its test texts."""
    n_folds = int(folds.max()) + 1
    predictions, mappings = np.empty((len(CLASSIFIERS), *folds.shape), np.int64), []
    # A text with no word that the model knows has no topics, and counts as an error.
    has_topics, mixtures = ~np.isnan(mixtures[:, 0]), np.nan_to_num(mixtures)
    with track_progress("Cross-validating", len(folds) * n_folds) as report:
        for step, (repeat, fold) in enumerate(np.ndindex(len(folds), n_folds)):
            test = np.flatnonzero(folds[repeat] == fold)
            train = np.flatnonzero(~np.isin(copy_groups, copy_groups[test]))
            train_counts, train_codes, test_counts = (
                features.texts[train],
                codes[train],
                features.texts[test],
            )
            if len(np.unique(train_codes)) < 2 or not train_counts.nnz:
                raise InputError(
                    f"Without fold {fold} and the copies of its texts, the training set has no "
                    "words or fewer than 2 codes; give more distinct coded texts."
                )
            svm = Svm(train_counts, train_codes)
            mappings.append(mapping := svm.map_topics(features.topics))
            all_topic_predictions = svm.predict_from_topics(features.topics, mixtures[test])
            predictions[:, repeat, test] = [
                np.where(has_topics[test], mapping[mixtures[test].argmax(axis=1)], NO_CODE),
                np.where(has_topics[test], all_topic_predictions, NO_CODE),
                svm.predict(test_counts),
                fit_naive_bayes(train_counts, train_codes).predict(test_counts),
                np.full(len(test), np.bincount(codes).argmax()),
            ]
            report(step + 1)
    return _CrossValidation(predictions, folds, np.array(mappings))


def _compute_f1_by_code(codes: CodeArray, predicted: CodeArray) -> FloatArray:
    actual_counts = np.bincount(codes)
    predicted_counts = np.bincount(predicted[predicted != NO_CODE], minlength=len(actual_counts))
    return np.asarray(
        2 * np.bincount(codes, codes == predicted) / (actual_counts + predicted_counts)
    )


def _compute_measures(predictions: CodeArray, codes: CodeArray) -> dict[str, FloatArray]:
    """Return accuracy and support-weighted F1, each of shape (n_classifiers, n_repeats)."""
    f1 = np.array(
        [
            [_compute_f1_by_code(codes, predicted) for predicted in repeats]
            for repeats in predictions
        ]
    )
    accuracy = (predictions == codes).mean(axis=2)
    return {"accuracy": accuracy, "f1": f1 @ np.bincount(codes) / len(codes)}


def _build_classifier_table(
    measures: dict[str, FloatArray], is_correct: Any, clusterings: list[Clustering]
) -> pl.DataFrame:
    columns: dict[str, Any] = {"classifier": CLASSIFIERS}
    for name, values in measures.items():
        deviations = [pl.Series(repeats).std() for repeats in values]
        columns |= {
            name: values.mean(axis=1),
            f"{name}_sd": pl.Series(deviations, dtype=pl.Float64),
        }
    sizes = np.ones(is_correct.shape[-1])
    intervals = [
        compute_clustered_interval(outcomes.mean(axis=0), sizes, clusterings)
        for outcomes in is_correct
    ]
    _, low, high = np.clip(intervals, 0, 1).T
    accuracy = pl.col("accuracy")
    return pl.DataFrame(columns).with_columns(
        low=low, high=high, share_of_svm=accuracy / accuracy.get(_SVM_INDEX)
    )


def _compare_classifiers(
    measures: dict[str, FloatArray],
    cross_validation: _CrossValidation,
    codes: CodeArray,
    clusterings: list[Clustering],
) -> pl.DataFrame:
    """Compare each pair of classifiers. `t` is the paper's Welch statistic over the repeats.

    Repeats share their texts, so no p-value follows from `t`. For accuracy, `p` is the larger of
    Nadeau and Bengio's test over the folds and a paired test over each of `clusterings`.
    """
    from scipy.special import stdtr

    n_repeats, n_folds = len(cross_validation.folds), int(cross_validation.folds.max()) + 1
    cells = (cross_validation.folds + n_folds * np.arange(n_repeats)[:, None]).ravel()
    by_fold = [
        np.bincount(cells, (predictions == codes).ravel()) / np.bincount(cells)
        for predictions in cross_validation.predictions
    ]
    rows, by_text = [], (cross_validation.predictions == codes).mean(axis=1)
    for name, values in measures.items():
        for first, second in combinations(range(len(CLASSIFIERS)), 2):
            difference = values[first].mean() - values[second].mean()
            fold_differences = by_fold[first] - by_fold[second]
            with np.errstate(divide="ignore", invalid="ignore"):
                errors = values[[first, second]].var(axis=1).round(15) / (n_repeats - 1)
                t = difference / np.sqrt(errors.sum())
                standard_error = np.sqrt(
                    fold_differences.var(ddof=1) * (1 / len(fold_differences) + 1 / (n_folds - 1))
                )
                p_values = [
                    2
                    * stdtr(
                        len(fold_differences) - 1, -abs(fold_differences.mean() / standard_error)
                    )
                ]
                differences = by_text[first] - by_text[second]
                p_values += [
                    compute_paired_p_value(differences, clustering) for clustering in clusterings
                ]
            p = np.max(p_values) if name == "accuracy" else np.nan
            rows.append((name, CLASSIFIERS[first], CLASSIFIERS[second], difference, t, p, p))
    columns = ["measure", "first", "second", "difference", "t", "p", "p_corrected"]
    return pl.DataFrame(rows, columns, orient="row")


def _look_up_codes(legend: pl.DataFrame, codes: CodeArray) -> pl.DataFrame:
    """Return the rows of `legend` for `codes`, with nulls for `NO_CODE`."""
    return legend.select(pl.all().gather(pl.Series(codes).replace(NO_CODE, None)))


def _build_confusion_table(
    legend: pl.DataFrame, codes: CodeArray, predictions: CodeArray
) -> pl.DataFrame:
    (actual, predicted), texts = np.unique([codes, predictions], axis=1, return_counts=True)
    pairs = {"actual": actual, "predicted": predicted}
    columns = {name: _look_up_codes(legend, indices)["code"] for name, indices in pairs.items()}
    return pl.DataFrame(columns).with_columns(texts=texts)


def _format_sentence(tables: dict[str, pl.DataFrame]) -> str:
    rows, coverage = tables["classifiers"].rows(named=True), tables["coverage"]
    dominant, svm, baseline = (
        rows[index]["accuracy"] for index in (_DOMINANT_INDEX, _SVM_INDEX, _BASELINE_INDEX)
    )
    verdict = "better" if rows[_DOMINANT_INDEX]["low"] > baseline else "not clearly better"
    return (
        f"The dominant topic gives {dominant:.0%} of {coverage['texts'].sum():,} texts their code, "
        f"which is {verdict} than always naming the commonest code ({baseline:.0%}), where a "
        f"supervised SVM reaches {svm:.0%}; the topics cover {(coverage['topics'] > 0).sum()} of "
        f"{coverage.height} codes, and the high-quality ones "
        f"{(coverage['high_quality_topics'] > 0).sum()}."
    )
