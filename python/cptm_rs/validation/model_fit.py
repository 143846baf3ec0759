"""The `fit` check: held-out perplexity, and agreement between chains."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from cptm_rs._utils.arrays import FloatArray
from cptm_rs._utils.columns import find_first_column, normalize_key
from cptm_rs._utils.logging import logger
from cptm_rs._utils.threads import resolve_thread_count
from cptm_rs._utils.validation import validate_integer
from cptm_rs.analysis.lookup import require_encoder, require_opinions
from cptm_rs.corpus import Corpus
from cptm_rs.corpus.options import CorpusOptions
from cptm_rs.corpus.row_transforms import RowTransforms
from cptm_rs.estimators.lda import TopicModel
from cptm_rs.estimators.parallel import fit_many
from cptm_rs.models import FittedModel
from cptm_rs.models.completion import DocumentScores, score_by_frequency, score_document_completion
from cptm_rs.models.inference import compute_log_likelihoods, infer_mixtures
from cptm_rs.models.word_likelihoods import build_word_topic_table
from cptm_rs.validation.dependence import (
    Clustering,
    CorpusOrMatrix,
    build_clustering,
    cluster_documents,
    find_copy_groups,
)
from cptm_rs.validation.held_out import (
    count_topic_words,
    drop_seen_rows,
    find_seen_rows,
    get_topic_settings,
    get_word_frequencies,
    has_unseen_text,
    resolve_texts,
    split_documents,
)
from cptm_rs.validation.result import Check, Result
from cptm_rs.validation.uncertainty import compute_perplexity_interval

CHECK = Check("fit", ("perplexity", "chains", "trace", "topics"))
"""The columns of each table:

perplexity: words ("topic", "opinion", "opinion, pooled"), perplexity, low, high, baseline,
    documents, tokens, unknown
chains: chain, seed, log_likelihood, late_gain, perplexity, agreement
trace: chain, sweep, log_likelihood
[topics]: topic, agreement, lowest, baseline, words
"""

_MAX_CONVERGED_GAIN = 0.02
"""In log-likelihood per word: 2% of perplexity."""
_MAX_PERPLEXITY_RATIO = 0.9
"""Relative to the baseline. Random topics also adapt to a document, and score just below 1."""
_MIN_MATCH_COSINE = 0.7
"""The cosine similarity at which two topics are considered the same."""


def fit(
    model: TopicModel,
    texts: Any,
    *,
    refit: bool | None = None,
    n_chains: int = 3,
    held_out: float = 0.1,
    random_state: int = 0,
    ray: str | None = None,
) -> Result:
    """Measure held-out perplexity by document completion, and convergence.

    New text scores the model itself. Its training corpus is split instead: chains with the
    model's settings are fitted to one part and scored on the other, and their topics are aligned
    with the model's.

    Parameters
    ----------
    model : LDA or CPT
        A fitted model.
    texts : Corpus, frame, path or matrix
        New text, or the training corpus.
    refit : bool, optional
        Whether to split `texts` and fit chains; by default only if it has no new text.
    n_chains : int
        The number of chains to fit.
    held_out : float
        The share of the documents to score the chains on.
    random_state : int
        The seed of the document split and the token split.
    ray : str, optional
        The address of a Ray cluster to fit the chains on.

    Returns
    -------
    Result
        The tables perplexity, chains, trace and, after a refit, topics.
    """
    validate_integer("n_chains (--chains)", n_chains, 1, 1000)
    validate_integer("random_state (--seed)", random_state, 0)
    texts, fitted, thread_count = (
        resolve_texts(model, texts),
        model.fitted_,
        resolve_thread_count(model.n_jobs),
    )
    is_seen = None if refit else find_seen_rows(fitted, texts)
    if is_seen is None or (refit is None and not has_unseen_text(texts, is_seen)):
        training, texts = split_documents(_merge_like_model(fitted, texts), held_out, random_state)
        chains = _fit_chains(model, training, n_chains, ray)
        subject = "Refitted without the documents that it is scored on, the model"
        # The split samples documents at random, so they are the units whoever their speakers are.
        clusterings = [build_clustering(find_copy_groups(texts))]
    else:
        texts, chains, subject = drop_seen_rows(texts, is_seen), [fitted], "The model"
        clusterings = cluster_documents(texts)

    perplexities = _build_perplexity_table(
        chains[0], texts, clusterings, thread_count, random_state
    )
    counts = count_topic_words(chains[0], texts)
    other_perplexities = [
        score_document_completion(chain, counts, thread_count, random_state).perplexity
        for chain in chains[1:]
    ]
    summary = pl.DataFrame([_summarize_chain(index, chain) for index, chain in enumerate(chains)])
    tables = {
        "perplexity": perplexities,
        "chains": summary.with_columns(
            perplexity=pl.Series([perplexities["perplexity"][0], *other_perplexities]),
            agreement=np.nan,
        ),
        "trace": pl.concat(
            chain.trace.select(pl.lit(index).alias("chain"), pl.all())
            for index, chain in enumerate(chains)
        ),
    }
    if chains[0] is not fitted:
        matches, second_best = np.array(
            [_align_topics(fitted, chain) for chain in chains]
        ).swapaxes(0, 1)
        tables["chains"] = tables["chains"].with_columns(agreement=matches.mean(axis=1))
        tables["topics"] = model.topics().select(
            "topic",
            agreement=matches.mean(axis=0),
            lowest=matches.min(axis=0),
            baseline=second_best.mean(axis=0),
            words="words",
        )
    return CHECK.build_result(tables, _format_sentence(subject, tables), fitted.digest)


def _merge_like_model(fitted: FittedModel, texts: CorpusOrMatrix) -> CorpusOrMatrix:
    """Merge the rows of `texts` by the column that the training corpus was merged by."""
    merge_by = fitted.metadata.merge_by
    if not isinstance(texts, Corpus) or merge_by is None or texts.metadata.merge_by is not None:
        return texts
    if find_first_column(texts.metadata.rows, [merge_by]) is None:
        return texts
    options = CorpusOptions(None, merge_by, None, None, RowTransforms()).with_defaults(
        texts.metadata
    )
    return replace(texts, metadata=options.apply(texts.metadata)[0])


def _fit_chains(
    model: TopicModel, training: CorpusOrMatrix, n_chains: int, ray: str | None
) -> list[FittedModel]:
    logger.info(f"Fitting {n_chains} chains." if n_chains > 1 else "Fitting a chain.")
    # Only the first chain's opinions are scored, and the topics are the same without them.
    topics_only = TopicModel(**get_topic_settings(model))
    # No chain uses the model's seed, which could inflate their agreement.
    copies = [
        replace(
            topics_only if index else model,
            n_components=model.fitted_.n_topics,
            n_runs=1,
            random_state=(model.fitted_.sampler_config.seed + 1 + index) % 2**64,
        )
        for index in range(n_chains)
    ]
    return [chain.fitted_ for chain in fit_many(copies, training, ray=ray)]


def _summarize_chain(index: int, chain: FittedModel) -> dict[str, Any]:
    """Return a row of the chains table. `late_gain` covers the last quarter of the sweeps."""
    sweeps, values = chain.trace.get_columns()
    earlier = values.filter(sweeps <= 0.75 * sweeps[-1])
    return {
        "chain": index,
        "seed": str(chain.sampler_config.seed),
        "log_likelihood": values[-1],
        "late_gain": values[-1] - earlier[-1] if len(earlier) else np.nan,
    }


def _build_perplexity_table(
    fitted: FittedModel,
    texts: CorpusOrMatrix,
    clusterings: list[Clustering],
    thread_count: int,
    seed: int,
) -> pl.DataFrame:
    """Score the topic words and, if there are any, the opinion words."""
    topic_words, opinion_words = (
        require_encoder(fitted).encode(texts) if isinstance(texts, Corpus) else (None, None)
    )
    counts = texts if topic_words is None else topic_words.counts
    baseline = score_by_frequency(get_word_frequencies(fitted), counts, fitted.sampler_config.beta)
    unknown_count = 0 if topic_words is None else topic_words.unknown_counts.sum()
    rows = [
        _build_perplexity_row(
            "topic",
            score_document_completion(fitted, counts, thread_count, seed),
            baseline,
            int(unknown_count),
            clusterings,
        )
    ]
    if fitted.opinions is None or opinion_words is None or not opinion_words.counts.nnz:
        return pl.DataFrame(rows)

    # Opinion words take no part in a mixture, so all of them can be scored.
    mixtures, words = csr_array(infer_mixtures(fitted, counts, thread_count)), opinion_words.counts
    table, (_, _, n_words) = fitted.opinions.table, fitted.opinions.shape
    frequencies = np.bincount(table["word"], table["count"], n_words).astype(np.float64)
    baseline = score_by_frequency(frequencies, words, fitted.opinions.beta)
    pooled = compute_log_likelihoods(
        words, mixtures, build_word_topic_table(fitted.opinions.estimate.pooled), thread_count
    )
    by_perspective = _score_by_perspective(fitted, texts, words, mixtures, pooled, thread_count)
    for name, likelihoods in (("opinion", by_perspective), ("opinion, pooled", pooled)):
        if likelihoods is not None:
            scores = DocumentScores(likelihoods, baseline.tokens)
            rows.append(
                _build_perplexity_row(
                    name, scores, baseline, int(opinion_words.unknown_counts.sum()), clusterings
                )
            )
    return pl.DataFrame(rows)


def _score_by_perspective(
    fitted: FittedModel,
    corpus: Corpus,
    words: csr_array,
    mixtures: csr_array,
    pooled: FloatArray,
    thread_count: int,
) -> FloatArray | None:
    """Return each document's log-likelihood under its perspective, or None if none is known."""
    index_by_key = {
        normalize_key(name): index for index, name in enumerate(fitted.metadata.perspectives)
    }
    model_indices = np.array(
        [*(index_by_key.get(normalize_key(name), -1) for name in corpus.perspectives), -1]
    )
    perspective_indices, likelihoods = (
        model_indices[corpus.metadata.document_perspectives],
        pooled.copy(),
    )
    if unknown_count := int((perspective_indices < 0).sum()):
        logger.warning(
            f"{unknown_count:,} of {len(perspective_indices):,} documents have no perspective "
            "that the model "
            "knows; their opinion words are scored under the pooled opinion."
        )
    for index in np.unique(perspective_indices[perspective_indices >= 0]).tolist():
        documents, opinion = (
            np.flatnonzero(perspective_indices == index),
            require_opinions(fitted).estimate,
        )
        likelihoods[documents] = compute_log_likelihoods(
            words[documents],
            mixtures[documents],
            build_word_topic_table(opinion.compute_for_perspective(index)),
            thread_count,
        )
    return likelihoods if unknown_count < len(perspective_indices) else None


def _build_perplexity_row(
    words: str,
    scores: DocumentScores,
    baseline: DocumentScores,
    unknown_count: int,
    clusterings: list[Clustering],
) -> dict[str, Any]:
    perplexity, low, high = compute_perplexity_interval(scores, clusterings)
    return {
        "words": words,
        "perplexity": perplexity,
        "low": low,
        "high": high,
        "baseline": baseline.perplexity,
        "documents": int((scores.tokens > 0).sum()),
        "tokens": int(scores.tokens.sum()),
        "unknown": int(unknown_count),
    }


def _align_topics(model: FittedModel, chain: FittedModel) -> tuple[FloatArray, FloatArray]:
    """Return each topic's cosine with its match in `chain`, and with the nearest other topic."""
    from scipy.optimize import linear_sum_assignment

    word_indices = np.arange(len(model.vocabulary), dtype=np.int32)
    if model.encoder is not None:
        word_indices = model.encoder.find_word_indices(chain.vocabulary, model.vocabulary)
    model_topics, chain_topics = (
        topic_word / np.linalg.norm(topic_word, axis=1, keepdims=True)
        for topic_word in (model.select_listed(model.topic_word, axis=0), chain.topic_word)
    )
    cosines = (
        model_topics[:, word_indices[word_indices >= 0]] @ chain_topics[:, word_indices >= 0].T
    )
    assignment = linear_sum_assignment(cosines, maximize=True)
    matches = cosines[assignment]
    cosines[assignment] = 0
    return matches, cosines.max(axis=1)


def _format_sentence(subject: str, tables: dict[str, pl.DataFrame]) -> str:
    topic = tables["perplexity"].row(0, named=True)
    verdict = "not clearly better"
    if topic["high"] < topic["baseline"]:
        verdict = (
            "better"
            if topic["perplexity"] < _MAX_PERPLEXITY_RATIO * topic["baseline"]
            else "barely better"
        )
    sentence = (
        f"{subject} predicts held-out topic words {verdict} than their frequencies do "
        f"(perplexity {topic['perplexity']:,.0f} against {topic['baseline']:,.0f})"
    )
    if "topics" in tables:
        agreement = tables["topics"]["agreement"]
        sentence += (
            f"; {(agreement >= _MIN_MATCH_COSINE).sum()} of {len(agreement)} topics come back in "
            "other "
            f"chains (mean cosine {_MIN_MATCH_COSINE} or more)"
        )
    if not tables["chains"]["late_gain"].to_numpy().mean() <= _MAX_CONVERGED_GAIN:
        return f"{sentence}; the sampler had not settled, so more iterations would help."
    return f"{sentence}; the sampler had settled."
