"""The `coherence` check: co-occurrence and exclusivity of each topic's top words."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cptm_rs import _native
from cptm_rs._utils.arrays import FloatArray
from cptm_rs._utils.batching import compute_offsets
from cptm_rs._utils.logging import logger
from cptm_rs._utils.progress import track_progress
from cptm_rs._utils.sparse import to_token_arrays
from cptm_rs._utils.threads import resolve_thread_count
from cptm_rs._utils.validation import validate_integer
from cptm_rs.analysis.topics import list_topics
from cptm_rs.corpus import Corpus
from cptm_rs.errors import InputError, SettingError
from cptm_rs.estimators.lda import TopicModel
from cptm_rs.features.encoder import Encoder
from cptm_rs.models import FittedModel
from cptm_rs.validation.dependence import CorpusOrMatrix
from cptm_rs.validation.held_out import resolve_texts
from cptm_rs.validation.result import Check, Result
from cptm_rs.validation.uncertainty import compute_mean_interval, compute_t_quantile

CHECK = Check("coherence", ("topics", "summary"))
"""The columns of each table:

topics: topic, npmi, low, high, umass, exclusivity, quality ("high" or "low"), absent, words
summary: measure, value, low, high, baseline
"""

type WordGroups = NDArray[np.int64]
"""Word indices of shape (n_groups, group size), padded with -1."""

WINDOW = 10

_EPSILON = 1e-12
"""The probability of a pair that never co-occurs, as in gensim and Palmetto."""
_MAX_BLOCKS, _MAX_CELLS = 20, 20_000_000
_RANDOM_TOPIC_COUNT = 100
_WHOLE_DOCUMENT = _native.MAX_TOKENS


@dataclass(frozen=True, eq=False)
class ReferenceCorpus:
    """A corpus's topic words in text order. Unknown words keep their position in a window."""

    words: NDArray[np.uint32]
    offsets: NDArray[np.uint64]
    n_words: int

    @classmethod
    def build(cls, encoder: Encoder | None, texts: CorpusOrMatrix) -> ReferenceCorpus:
        if encoder is None or not isinstance(texts, Corpus):
            return cls(*to_token_arrays(texts))
        unknown_index = len(encoder.topic_vocabulary)
        occurrences = encoder.find_occurrences(texts.tokens)[0]
        word_indices = encoder.find_word_indices(occurrences.spellings, encoder.topic_vocabulary)
        words = np.where(word_indices < 0, unknown_index, word_indices).astype(np.uint32)[
            occurrences.terms
        ]
        lengths: Any = np.diff(np.searchsorted(occurrences.positions, texts.tokens.offsets))
        if texts.metadata.merge_by is not None:
            documents = np.repeat(texts.metadata.row_documents, lengths)
            words = words[np.argsort(documents, kind="stable")]
            lengths = np.bincount(documents, minlength=len(texts))
        return cls(words, compute_offsets(lengths).astype(np.uint64), unknown_index + 1)

    def count_cooccurrences(
        self, groups: WordGroups, window: int, n_blocks: int, thread_count: int
    ) -> tuple[Any, Any]:
        """Count windows, and windows that contain each pair of a group, per block of documents.

        The shapes are (n_blocks,) and (n_blocks, n_groups, group size, group size). Empty blocks
        are omitted.
        """
        members = groups[groups >= 0].astype(np.uint32)
        offsets = compute_offsets((groups >= 0).sum(axis=1)).astype(np.uint64)
        with track_progress("Counting", n_blocks) as report:
            counts = _native.count_cooccurrences(
                (self.words, self.offsets, self.n_words),
                (members, offsets, self.n_words),
                window,
                n_blocks,
                thread_count,
                report,
            )
        windows, pairs = counts.windows, counts.pairs.reshape(n_blocks, *groups.shape, -1)
        return windows[windows > 0].astype(np.int64), pairs[windows > 0]


def coherence(
    model: TopicModel, reference: Any, *, n: int = 10, window: int = WINDOW, random_state: int = 0
) -> Result:
    """Measure NPMI, UMass and exclusivity of each topic's top words.

    A pair with a word that `reference` lacks has an NPMI of -1. The baseline assigns the same top
    words to topics at random.

    Parameters
    ----------
    model : LDA or CPT
        A fitted model.
    reference : Corpus, frame, path or matrix
        The texts in which co-occurrences are counted.
    n : int
        The number of top words per topic.
    window : int
        The length of the sliding window in topic words. 0, or a matrix, uses whole documents.
    random_state : int
        The seed of the baseline.

    Returns
    -------
    Result
        The tables topics and summary.
    """
    validate_integer("n (--words)", n, 2, 100)
    if validate_integer("window (--window)", window, 0, _WHOLE_DOCUMENT) == 1:
        raise SettingError("window (--window) must be at least 2, or 0 for whole documents, not 1.")
    validate_integer("random_state (--seed)", random_state, 0)
    texts, fitted = resolve_texts(model, reference), model.fitted_
    reference_corpus = ReferenceCorpus.build(fitted.encoder, texts)
    window = window if isinstance(texts, Corpus) else 0
    return score_coherence(
        reference_corpus, fitted, window, random_state, resolve_thread_count(model.n_jobs), n
    )


def score_coherence(
    reference_corpus: ReferenceCorpus,
    fitted: FittedModel,
    window: int,
    seed: int,
    thread_count: int,
    n: int = 10,
) -> Result:
    """Return the result of `coherence` for an encoded reference corpus."""
    rng, window = np.random.default_rng(seed), window or _WHOLE_DOCUMENT
    words, top_words = get_top_words(fitted, n)
    if top_words.shape[1] < 2:
        raise InputError("No topic has two words, so there is no coherence to measure.")
    groups = np.vstack([top_words, _sample_random_topics(top_words, rng)])
    model_rows = slice(len(top_words))
    n_blocks = int(np.clip(_MAX_CELLS // (groups.size * n), 2, _MAX_BLOCKS))
    windows, pairs = reference_corpus.count_cooccurrences(groups, window, n_blocks, thread_count)
    total = pairs.sum(axis=0, dtype=np.int64)
    absent = ((total[model_rows].diagonal(axis1=1, axis2=2) == 0) & (top_words >= 0)).sum(axis=1)
    _warn_of_absent_words(int(absent.sum()), int((top_words >= 0).sum()))
    npmi = _compute_npmi(total / windows.sum(), groups)
    margins = _compute_jackknife_margins(windows, pairs[:, model_rows], top_words)
    documents, document_pairs = reference_corpus.count_cooccurrences(
        groups, _WHOLE_DOCUMENT, n_blocks, thread_count
    )
    umass = _compute_umass(document_pairs.sum(axis=0, dtype=np.int64) / documents.sum(), groups)
    table = pl.DataFrame(
        {
            "topic": fitted.topic_ids,
            "npmi": npmi[model_rows],
            "low": np.maximum(npmi[model_rows] - margins, -1),
            "high": np.minimum(npmi[model_rows] + margins, 1),
            "umass": umass[model_rows],
            "exclusivity": _compute_exclusivity(fitted, top_words),
            "quality": np.where(npmi[model_rows] > np.nanmean(npmi[model_rows]), "high", "low"),
            "absent": absent,
            "words": words,
        }
    )
    baselines: dict[str, Any] = {
        "npmi": np.nanmean(npmi[len(top_words) :]),
        "umass": np.nanmean(umass[len(top_words) :]),
        "exclusivity": 1 / len(top_words),
    }
    rows = [
        (name, *compute_mean_interval(table[name].drop_nans()), baseline)
        for name, baseline in baselines.items()
    ]
    rows.append(
        (
            "diversity",
            len(set(top_words[top_words >= 0])) / (top_words >= 0).sum(),
            np.nan,
            np.nan,
            np.nan,
        )
    )
    summary = pl.DataFrame(rows, ["measure", "value", "low", "high", "baseline"], orient="row")
    _, mean, low, _, baseline = rows[0]
    verdict = "more" if low > baseline else "not clearly more"
    sentence = (
        f"The topics' top words occur together {verdict} than the same "
        f"words dealt out at random (mean NPMI {mean:.3f} against {baseline:.3f}); "
        f"{(table['quality'] == 'high').sum()} of {len(top_words)} topics lie above that mean, "
        "which the "
        "CPT paper calls high quality."
    )
    return CHECK.build_result({"topics": table, "summary": summary}, sentence, fitted.digest)


def get_top_words(fitted: FittedModel, n: int) -> tuple[pl.Series, WordGroups]:
    """Return each topic's `n` most probable words and their indices. A small topic has fewer."""
    words, vocabulary = (
        list_topics(fitted, n, "probability", long=False)["words"],
        fitted.vocabulary,
    )
    lengths = words.list.len().to_numpy()
    is_word = np.arange(lengths.max()) < lengths[:, None]
    indices = np.full(is_word.shape, -1)
    spellings = words.filter(lengths > 0).explode()
    indices[is_word] = spellings.replace_strict(vocabulary, range(len(vocabulary))).to_numpy()
    return words, indices


def _sample_random_topics(top_words: WordGroups, rng: np.random.Generator) -> WordGroups:
    words, counts = np.unique(top_words[top_words >= 0], return_counts=True)
    probabilities, size = counts / counts.sum(), top_words.shape[1]
    return np.array(
        [rng.choice(words, size, False, probabilities) for _ in range(_RANDOM_TOPIC_COUNT)]
    )


def _compute_npmi(shares: FloatArray, groups: WordGroups) -> FloatArray:
    """Return each group's mean NPMI. `shares` has shape (n_groups, group size, group size)."""
    later, earlier = np.tril_indices(groups.shape[1], -1)
    joint = shares[:, later, earlier] + _EPSILON
    independent = shares[:, later, later] * shares[:, earlier, earlier]
    with np.errstate(divide="ignore", invalid="ignore"):
        pair_scores = np.log(joint / independent) / -np.log(joint)
    pair_scores = np.select([independent == 0, joint >= 1], [-1, 1], np.clip(pair_scores, -1, 1))
    return _compute_masked_mean(pair_scores, groups[:, later] >= 0)


def _compute_umass(shares: FloatArray, groups: WordGroups) -> FloatArray:
    later, earlier = np.tril_indices(groups.shape[1], -1)
    marginal = shares[:, earlier, earlier]
    pair_scores = np.log(
        (shares[:, later, earlier] + _EPSILON) / np.where(marginal > 0, marginal, 1)
    )
    return _compute_masked_mean(pair_scores, groups[:, later] >= 0)


def _compute_exclusivity(fitted: FittedModel, top_words: WordGroups) -> FloatArray:
    """Return each topic's mean share of its top words' probability, summed over the topics."""
    topic_word = fitted.select_listed(fitted.topic_word, axis=0)
    probabilities = np.take_along_axis(topic_word, top_words, axis=1)
    return _compute_masked_mean(probabilities / topic_word.sum(axis=0)[top_words], top_words >= 0)


def _compute_masked_mean(values: FloatArray, mask: NDArray[np.bool_]) -> FloatArray:
    with np.errstate(invalid="ignore"):
        return np.asarray(values.sum(axis=1, where=mask) / mask.sum(axis=1))


def _compute_jackknife_margins(windows: Any, pairs: Any, groups: WordGroups) -> FloatArray:
    """Return the half-width of each group's 95% NPMI interval, leaving out one block at a time."""
    if (n_blocks := len(windows)) < 2:
        return np.full(len(groups), np.nan)
    total = pairs.sum(axis=0, dtype=np.int64)
    leave_one_out = [
        _compute_npmi((total - block) / (windows.sum() - size), groups)
        for block, size in zip(pairs, windows, strict=True)
    ]
    return np.asarray(
        compute_t_quantile(n_blocks) * np.sqrt((n_blocks - 1) * np.var(leave_one_out, axis=0))
    )


def _warn_of_absent_words(absent_count: int, word_count: int) -> None:
    if absent_count:
        logger.warning(
            f"{absent_count:,} of {word_count:,} top words are not in the reference corpus, and "
            "their pairs "
            "count as -1; a larger reference would be fairer."
        )
