"""The `select-k` check: comparison of numbers of topics."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from cptm_rs._native import MAX_TOPICS
from cptm_rs._utils.logging import logger, suppress_logging
from cptm_rs._utils.threads import resolve_thread_count
from cptm_rs._utils.validation import validate_integer
from cptm_rs.corpus import Corpus
from cptm_rs.distributed.cluster import map_tasks
from cptm_rs.errors import SettingError
from cptm_rs.estimators.lda import TopicModel, validate_model
from cptm_rs.estimators.parallel import clone_for_worker
from cptm_rs.features.learning import learn_encoder
from cptm_rs.models import Settings, fit_matrix
from cptm_rs.models.completion import score_by_frequency, score_document_completion
from cptm_rs.models.fitting import validate_fit_matrix
from cptm_rs.models.matrices import validate_count_matrix
from cptm_rs.validation.dependence import (
    Clustering,
    CorpusOrMatrix,
    build_clustering,
    find_copy_groups,
)
from cptm_rs.validation.held_out import get_topic_settings, reject_keywords, split_documents
from cptm_rs.validation.result import Check, Result
from cptm_rs.validation.topic_coherence import WINDOW, ReferenceCorpus, score_coherence
from cptm_rs.validation.topic_stability.index import compute_stability_by_k
from cptm_rs.validation.uncertainty import compute_perplexity_interval

CHECK = Check("select-k", ("criteria", "baselines"))
"""The columns of each table:

criteria: k, perplexity, perplexity_low, perplexity_high, npmi, npmi_low, npmi_high,
    exclusivity, diversity, [stability, stability_sd, stability_floor], recommended
baselines: measure, baseline
"""

_MIN_GAIN_SHARE = 0.9
"""The share of the best gain in held-out likelihood that a recommended K must reach."""


def choose_algorithm(stability: int) -> str:
    """Return the default algorithm: `scvb` recommends the same K, but changes stability."""
    return "gibbs" if stability else "scvb"


def select_k(
    corpus: Any,
    ks: Iterable[int] | None = None,
    *,
    model: TopicModel | None = None,
    held_out: float = 0.1,
    stability: int = 0,
    random_state: int = 0,
    ray: str | None = None,
) -> Result:
    """Measure perplexity, coherence and exclusivity for each number of topics.

    Perplexity alone tends to favor the largest K. Among the values that reach 90% of the best
    gain over word frequencies, the one with the highest sum of the other criteria is recommended.

    Parameters
    ----------
    corpus : Corpus or matrix
        The documents.
    ks : iterable of int, optional
        The numbers of topics; by default from an eighth to twice the corpus's default K.
    model : LDA or CPT, optional
        An estimator with the other settings. The default uses `scvb`, unless `stability` is set.
    held_out : float
        The share of the documents to measure perplexity on.
    stability : int
        The number of splits for the stability index, about two fits each; 0 omits it.
    random_state : int
        The seed of the splits, and of the fits if `model` is None.
    ray : str, optional
        The address of a Ray cluster to fit on.

    Returns
    -------
    Result
        The tables criteria and baselines.
    """
    validate_integer("random_state (--seed)", random_state, 0)
    validate_integer("stability (--stability)", stability, 0)
    if model is None:
        model = TopicModel(algorithm=choose_algorithm(stability), random_state=random_state)
    model = clone_for_worker(validate_model(model))
    texts = corpus if isinstance(corpus, Corpus) else validate_count_matrix(corpus)
    ks = _choose_default_ks(texts) if ks is None else ks if isinstance(ks, Iterable) else [ks]
    ks = sorted({validate_integer("Each of ks (-k)", k, 1, MAX_TOPICS) for k in ks})
    if len(ks) < 2:
        raise SettingError(f"ks (-k) needs at least two numbers of topics, not {ks}.")
    shared, rows = _SharedInput.build(model, texts, held_out, random_state), []
    logger.info(f"Fitting {', '.join(map(str, ks))} topics.")
    for k, row in zip(ks, map_tasks(_compute_criteria, ks, ray, shared), strict=True):
        logger.info(f"Fitted {k} topics.")
        rows.append((k, *row))
    names = [
        f"{name}{suffix}" for name in ("perplexity", "npmi") for suffix in ("", "_low", "_high")
    ]
    table = pl.DataFrame(rows, ["k", *names, "exclusivity", "diversity", "random"], orient="row")
    random_npmi = table.drop_in_place("random")[-1]
    if stability:
        logger.info("Measuring their stability.")
        table = table.hstack(compute_stability_by_k(model, texts, ks, stability, random_state, ray))
    frequencies = shared.training.sum(axis=0).astype(np.float64)
    baseline = score_by_frequency(
        frequencies, shared.test_counts, model.topic_word_prior
    ).perplexity
    recommended_k, sentence = _recommend_k(table, baseline)
    tables = {
        "criteria": table.with_columns(recommended=pl.col("k").eq_missing(recommended_k)),
        "baselines": pl.DataFrame(
            {"measure": ["perplexity", "npmi"], "baseline": [baseline, random_npmi]}
        ),
    }
    return CHECK.build_result(tables, sentence)


@dataclass(frozen=True, eq=False)
class _SharedInput:
    """The input common to every K, so that the vocabulary is selected and counted once."""

    settings: Settings
    training: csr_array
    test_counts: csr_array
    reference: ReferenceCorpus
    window: int
    seed: int
    copies: Clustering

    @classmethod
    def build(
        cls, model: TopicModel, texts: CorpusOrMatrix, held_out: float, seed: int
    ) -> _SharedInput:
        reject_keywords(model, "The choice of K")
        settings = Settings(**get_topic_settings(model))
        training, test = split_documents(texts, held_out, seed)
        copies = build_clustering(find_copy_groups(test))
        if not isinstance(training, Corpus):
            counts = validate_fit_matrix(training, settings)
            return cls(settings, counts, test, ReferenceCorpus.build(None, texts), 0, seed, copies)
        encoder, counts, _ = learn_encoder(
            training, settings.build_word_rules(training.tagger_config)
        )
        test = encoder.encode(test)[0].counts
        settings = replace(settings, chunks=None, select=None, select_by=None)
        return cls(
            settings, counts, test, ReferenceCorpus.build(encoder, texts), WINDOW, seed, copies
        )


def _compute_criteria(k: int, shared: _SharedInput) -> tuple[float, ...]:
    """Fit `k` topics. Return a row of the criteria table, followed by the NPMI of random topics."""
    thread_count = resolve_thread_count(shared.settings.n_jobs)
    with suppress_logging():
        fitted = fit_matrix(shared.training, replace(shared.settings, n_components=k))
    scores = score_document_completion(fitted, shared.test_counts, thread_count, shared.seed)
    quality = score_coherence(shared.reference, fitted, shared.window, shared.seed, thread_count)[
        "summary"
    ]
    npmi, _, exclusivity, diversity = quality.drop("measure").rows()
    return (
        *compute_perplexity_interval(scores, [shared.copies]),
        *npmi[:3],
        exclusivity[0],
        diversity[0],
        npmi[3],
    )


def _choose_default_ks(texts: CorpusOrMatrix) -> list[int]:
    # About a fifth of running text is topic words.
    if isinstance(texts, Corpus):
        n_tokens = len(texts.tokens.entries) // (1 if texts.tagger_config.verbatim else 5)
    else:
        n_tokens = texts.sum()
    default_k = Settings().build_sampler_config(int(n_tokens)).n_topics
    return [max(2, round(default_k * factor)) for factor in (0.125, 0.25, 0.5, 0.75, 1, 1.5, 2)]


def _recommend_k(table: pl.DataFrame, baseline: float) -> tuple[int | None, str]:
    """Return the recommended number of topics, or None, and the summary sentence."""
    if not (table["perplexity_high"] < baseline).any():
        return None, (
            "No number of topics predicts held-out words clearly better than their frequencies do "
            f"(perplexity {baseline:,.0f}), so none is recommended."
        )
    gains = np.log(baseline / table["perplexity"].to_numpy())
    criteria = [name for name in ("npmi", "exclusivity", "stability") if name in table.columns]
    scores = table[criteria].sum_horizontal()
    if "stability" in criteria:
        scores -= table["stability_floor"]
    best_index = int(np.where(gains >= _MIN_GAIN_SHARE * gains.max(), scores, -np.inf).argmax())
    k, perplexity = table["k"][best_index], table["perplexity"][best_index]
    sentence = (
        f"{k} topics are recommended: they reach {gains[best_index] / gains.max():.0%} of the "
        "best gain "
        f"in held-out fit (perplexity {perplexity:,.0f} against {baseline:,.0f} without topics) "
        f"and, of those that reach {_MIN_GAIN_SHARE:.0%}, do best on {' + '.join(criteria)}"
    )
    if gains[-1] - gains[:-1].max() > 0.01:
        sentence += "; the fit still improves at the largest K, so a wider range may move this up"
    elif best_index == 0 and k > 2:
        sentence += "; it is the smallest K tried, so try fewer too"
    return k, f"{sentence}."
