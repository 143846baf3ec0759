"""Estimation of each perspective's opinion word probabilities from counts.

The paper smooths every perspective toward the uniform distribution, so a small perspective differs
from all others merely because it has few tokens. The default is a hierarchical prior centered on
the pooled opinion, whose strengths are learned on held-out documents.
"""

from collections.abc import Callable
from dataclasses import astuple, dataclass
from functools import cache, cached_property, lru_cache
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from cptm_rs._utils.arrays import FloatArray, IntegerArray
from cptm_rs._utils.sparse import build_dense_counts, get_row_indices, normalize_rows

_HELD_OUT_SHARE = 0.2
_MAX_SCORED_TERMS = 600_000
"""The number of (word, topic) pairs to score; more would not change the chosen powers of two."""
_KEY_COLUMNS = ("perspective", "topic", "word")
_STRENGTH_EXPONENTS = range(-2, 21)


@dataclass(frozen=True)
class Shrinkage:
    """The strengths of the opinions' hierarchical prior, in pseudo-counts."""

    pooled: float = 256.0
    """Shrinks a topic's pooled opinion toward the word frequencies of the whole corpus."""
    habit: float = 8.0
    """Shrinks a perspective's habit, its ratio of observed to expected uses of a word, toward 1."""
    repeat: float = 1.0
    """Damps repeats: one document adds at most `1 + repeat` uses of a word to a habit."""
    opinion: float = 1024.0
    """Shrinks a perspective's opinion toward the pooled one, adjusted for its habits."""

    def to_dict(self) -> dict[str, float]:
        """Return the form stored in models. Its keys are part of the format."""
        return {
            "pooled": self.pooled,
            "habit": self.habit,
            "repeat": self.repeat,
            "opinion": self.opinion,
        }

    @classmethod
    def from_dict(cls, values: dict[str, float]) -> Self:
        """Invert `to_dict`."""
        return cls(values["pooled"], values["habit"], values["repeat"], values["opinion"])


class OpinionCounts:
    """Sparse counts by perspective, topic and opinion word."""

    def __init__(
        self, table: pl.DataFrame, repeats: pl.DataFrame, shape: tuple[int, int, int]
    ) -> None:
        self.table, self._repeats = table, repeats
        self.shape = shape
        self._columns = [table[name].to_numpy() for name in (*_KEY_COLUMNS, "count")]
        perspective, topic, word, count = self._columns
        self.totals = build_dense_counts(count, perspective, topic, shape[:2])
        self.by_topic = build_dense_counts(count, topic, word, shape[1:])

    def compute_weighted_sum(self, weights: FloatArray) -> FloatArray:
        """Sum over topics with (perspectives, topics) `weights`; return (perspectives, words)."""
        perspective, topic, word, count = self._columns
        return build_dense_counts(
            count * weights[perspective, topic], perspective, word, self.shape[::2]
        )

    def compute_for_perspective(self, perspective: int, words: IntegerArray) -> FloatArray:
        """Return one perspective's counts of `words`, (len(words), topics)."""
        entries = np.flatnonzero(self._columns[0] == perspective)
        _, topic, word, count = (column[entries] for column in self._columns)
        word_rows = np.full(self.shape[2], len(words))
        word_rows[words] = np.arange(len(words))
        return build_dense_counts(count, word_rows[word], topic, (len(words) + 1, self.shape[1]))[
            :-1
        ]

    def get_counts(self, *cells: IntegerArray) -> FloatArray:
        """Return the counts at parallel arrays of perspective, topic and word indices."""
        queries = pl.DataFrame({"cell": np.ravel_multi_index(cells, self.shape)})
        perspective, topic, word = (pl.col(name).cast(pl.Int64) for name in _KEY_COLUMNS)
        stored = self.table.lazy().select(
            "count", cell=(perspective * self.shape[1] + topic) * self.shape[2] + word
        )
        # The smaller side is hashed first, so that the join takes little memory.
        stored = stored.filter(pl.col("cell").is_in(queries["cell"].implode()))
        matches = queries.join(stored.collect(), on="cell", how="left", maintain_order="left")
        return matches["count"].fill_null(0).to_numpy().astype(np.float64)

    def compute_pooled(self, strength: float) -> FloatArray:
        """Return the (topics, words) probabilities, pooled over all perspectives."""
        return normalize_rows(
            self.by_topic + strength * normalize_rows(self.by_topic.sum(axis=0) + 0.5)
        )

    def compute_habits(self, pooled: FloatArray, strength: float, repeat: float) -> FloatArray:
        """Return the shrunk ratios of observed to topic-predicted uses, (perspectives, words)."""
        perspective, word, times, documents = (column.to_numpy() for column in self._repeats)
        uses = documents * (times * (1 + repeat) / (times + repeat))
        observed = build_dense_counts(uses, perspective, word, (self.shape[0], self.shape[2]))
        # Damping lowers the totals of words and of perspectives, so the prediction follows both.
        expected = normalize_rows((self.totals @ pooled).T).T * observed.sum(axis=0)
        expected = normalize_rows(expected) * observed.sum(axis=1, keepdims=True)
        strengths = _estimate_word_strengths(observed, expected, strength)
        return np.asarray((observed + strengths) / (expected + strengths))


def _estimate_word_strengths(
    observed: FloatArray, expected: FloatArray, strength: float
) -> FloatArray:
    """Return each word's inverse variance between perspectives, so divisive words shrink less.

    It is a moment estimate, in which `strength` counts as two more perspectives.
    """
    weights = np.square(strength / (strength + expected))
    excess = np.sum(weights * ((observed - expected) ** 2 - expected), axis=0) + 2 * strength
    variance = excess / (np.sum(weights * expected**2, axis=0) + 2 * strength**2)
    return np.asarray(1 / np.maximum(variance, 1 / (4 * strength)))


class OpinionEstimate:
    """The (perspectives, topics, words) probabilities, by slice: all may not fit in memory."""

    def __init__(self, counts: OpinionCounts, beta: float, shrinkage: Shrinkage | None) -> None:
        self._counts = counts
        self._shrinkage = shrinkage
        self._strength = beta * counts.shape[2] if shrinkage is None else shrinkage.opinion
        self.pooled = counts.compute_pooled((shrinkage or Shrinkage()).pooled)

    @cached_property
    def _prior(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The prior's factors: (words, topics), (perspectives, words), (perspectives, topics)."""
        n_perspectives, n_topics, n_words = self._counts.shape
        if (shrinkage := self._shrinkage) is None:
            base, habits = np.ones((n_words, n_topics)), np.ones((n_perspectives, n_words))
        else:
            base = np.ascontiguousarray(self.pooled.T)
            habits = self._counts.compute_habits(self.pooled, shrinkage.habit, shrinkage.repeat)
        return base, habits, self._strength / (habits @ base)

    def compute_for_perspective(
        self, perspective: int, words: IntegerArray | None = None
    ) -> FloatArray:
        """Return (topics, words) probabilities, for all words or for the distinct `words`."""
        base, habits, scale = self._prior
        words = np.arange(len(base)) if words is None else words
        table = base[words]
        table *= habits[perspective, words, None]
        table *= scale[perspective]
        table += self._counts.compute_for_perspective(perspective, words)
        table /= self._counts.totals[perspective] + self._strength
        return table.T

    def compute_for_mixture(self, weights: FloatArray) -> FloatArray:
        """Return the sum of the topics' opinions, weighted by `weights`, (perspectives, words)."""
        base, habits, scale = self._prior
        topics, count_weights = (
            np.flatnonzero(weights),
            weights / (self._counts.totals + self._strength),
        )
        priors = (count_weights * scale)[:, topics] @ base[:, topics].T * habits
        return np.asarray(self._counts.compute_weighted_sum(count_weights) + priors)

    def compute_probabilities(
        self, perspective: IntegerArray, topic: IntegerArray, word: IntegerArray
    ) -> FloatArray:
        """Return the probabilities at parallel arrays of indices."""
        base, habits, scale = self._prior
        prior = base[word, topic] * habits[perspective, word] * scale[perspective, topic]
        counts, totals = self._counts.get_counts(perspective, topic, word), self._counts.totals
        return np.asarray((counts + prior) / (totals[perspective, topic] + self._strength))


def count_repeats(tokens: pl.DataFrame) -> pl.DataFrame:
    """Count the `documents` of each perspective that contain a word exactly `times` times."""
    # Sorting packed keys takes a fraction of the time and memory of grouping by three columns.
    document, perspective, word, count = (
        tokens[name].to_numpy() for name in ("document", "perspective", "word", "count")
    )
    n_words = int(word.max(initial=0)) + 1
    document_perspectives = np.zeros(int(document.max(initial=0)) + 1, np.int64)
    document_perspectives[document] = perspective
    uses = np.repeat(document.astype(np.int64) * n_words + word, count)
    uses, times = np.unique(uses, return_counts=True)
    shape = (int(document_perspectives.max()) + 1, n_words, int(times.max(initial=0)) + 1)
    keys = np.ravel_multi_index(
        (document_perspectives[uses // n_words], uses % n_words, times), shape
    )
    keys, documents = np.unique(keys, return_counts=True)
    columns = (column.astype(np.uint32) for column in (*np.unravel_index(keys, shape), documents))
    return pl.DataFrame(list(columns), ["perspective", "word", "times", "documents"], orient="col")


def draw_held_out_documents(n_documents: int, seed: int) -> NDArray[np.bool_]:
    """Return a random mask of the documents on which shrinkage is learned.

    Holding out whole speakers shrinks so strongly that attribution is worse even for new speakers.
    """
    return np.random.default_rng(seed).random(n_documents) < _HELD_OUT_SHARE


def learn_shrinkage(
    training: OpinionCounts, held_out: pl.DataFrame, document_topics: csr_array
) -> Shrinkage:
    """Return the strengths that maximize the likelihood of the held-out opinion words."""
    if held_out.is_empty() or training.table.is_empty():
        return Shrinkage()
    term_count = int(np.diff(document_topics.indptr)[held_out["document"].to_numpy()].sum())
    compute_score = _build_scorer(
        training, held_out.gather_every(-(-term_count // _MAX_SCORED_TERMS)), document_topics
    )
    return Shrinkage(*_maximize_by_coordinate(compute_score, astuple(Shrinkage())))


def _build_scorer(
    training: OpinionCounts, held_out: pl.DataFrame, document_topics: csr_array
) -> Callable[..., float]:
    """Return a function from the four strengths to the log-likelihood of `held_out`.

    The held-out tokens' topics are marginalized, so their sampled assignments do not leak.
    """
    mixtures = document_topics[held_out["document"].to_numpy()]
    token, topic = get_row_indices(mixtures), mixtures.indices
    perspective, word = (
        held_out[name].to_numpy()[token].astype(np.intp) for name in ("perspective", "word")
    )
    row = perspective * training.shape[1] + topic
    counts = training.get_counts(perspective, topic, word)
    totals = training.totals.take(row)
    pooled_indices, habit_indices = (
        row_indices.astype(np.intp) * training.shape[2] + word
        for row_indices in (topic, perspective)
    )

    @lru_cache(2)
    def compute_prior(pooled_strength: float, habit_strength: float, repeat: float) -> FloatArray:
        pooled = training.compute_pooled(pooled_strength)
        habits = training.compute_habits(pooled, habit_strength, repeat)
        weights = pooled.take(pooled_indices) * habits.take(habit_indices)
        return np.asarray(weights / (habits @ pooled.T).take(row))

    def compute_score(pooled: float, habit: float, repeat: float, opinion: float) -> float:
        likelihoods = (
            mixtures.data
            * (counts + opinion * compute_prior(pooled, habit, repeat))
            / (totals + opinion)
        )
        return float(np.sum(held_out["count"].to_numpy() * np.log(np.bincount(token, likelihoods))))

    return compute_score


def _maximize_by_coordinate(
    compute_score: Callable[..., float], start: tuple[Any, ...]
) -> list[float]:
    """Double or halve one strength at a time while the score gains more than rounding error."""
    compute_score = cache(compute_score)
    best, improved = list(start), True
    while improved:
        improved = False
        for index, factor in ((index, factor) for index in range(len(best)) for factor in (2, 0.5)):
            while True:
                trial = [value * factor if i == index else value for i, value in enumerate(best)]
                if (
                    np.log2(trial[index]) not in _STRENGTH_EXPONENTS
                    or compute_score(*trial) < compute_score(*best) + 0.01
                ):
                    break
                best, improved = trial, True
    return best
