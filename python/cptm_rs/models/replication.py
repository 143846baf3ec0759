"""Several runs of the sampler, the choice of the most central one, and its topics' replication."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.sparse import csr_array

from cptm_rs import _native
from cptm_rs._utils.arrays import FloatArray, IndexArray
from cptm_rs._utils.logging import logger
from cptm_rs._utils.sparse import get_row_indices
from cptm_rs.models.sampling.driver import ExecutionOptions, run_sampler
from cptm_rs.models.sampling.sampler_input import SamplerInput

_MAX_RETAINED_TOKENS = 10_000_000
"""If all runs together have more tokens, the chosen one is repeated instead of kept in memory."""


@dataclass(frozen=True, eq=False)
class ChosenRun:
    """The run that a fit keeps."""

    sampler_input: SamplerInput
    output: _native.SamplerOutput
    replication: FloatArray | None
    """Each topic's mean similarity to its match in the other runs; None after a single run."""


def derive_seeds(seed: int, run_count: int) -> list[int]:
    """Return the seed of each run. The first is `seed`, and different seeds share no run."""
    return [seed, *np.random.SeedSequence(seed).generate_state(run_count - 1).tolist()]


def choose_run(inputs: list[SamplerInput], execution: ExecutionOptions, threads: int) -> ChosenRun:
    """Sample each of `inputs`, and return the run whose topics best match the others'."""
    if len(inputs) == 1:
        return ChosenRun(inputs[0], run_sampler(inputs[0], execution, threads), None)
    checkpoint, tables, outputs = execution.checkpoint, [], {}
    retains_outputs = len(inputs) * int(inputs[0].lengths.sum()) <= _MAX_RETAINED_TOKENS
    for index, sampler_input in enumerate(inputs):
        if checkpoint is None or (table := checkpoint.get_run(sampler_input)) is None:
            output = run_sampler(sampler_input, execution, threads)
            table = convert_topic_table(output.words, sampler_input.sampler_config.n_topics)
            if retains_outputs:
                outputs[index] = output
            if checkpoint is not None:
                checkpoint.add_run(sampler_input, table)
        tables.append(table)
    scores = score_replication(tables)
    best = int(scores.mean(axis=1).argmax())
    logger.info(
        f"Kept run {best + 1} of {len(inputs)}, the most central; "
        f"its topics' mean replication is {scores[best].mean():.2f}."
    )
    output = outputs.get(best) or run_sampler(inputs[best], execution, threads)
    return ChosenRun(inputs[best], output, scores[best])


def score_replication(tables: list[csr_array]) -> FloatArray:
    """Return each topic's mean similarity to its matches, (runs, topics).

    Each of `tables` has one run's (words, topics) counts of the same tokens.
    """
    profiles = list(map(_TopicProfiles, tables))
    scores = np.zeros((len(tables), tables[0].shape[1]))
    for first, second in combinations(range(len(tables)), 2):
        similarities = profiles[first].compute_similarities(profiles[second])
        rows, columns = _match_topics(similarities)
        scores[first, rows] += similarities[rows, columns]
        scores[second, columns] += similarities[rows, columns]
    return scores / (len(tables) - 1)


class _TopicProfiles:
    """Each topic's Pearson residuals: its word counts minus those that the corpus predicts.

    The counts themselves would make any two topics similar, through the frequent words.
    """

    def __init__(self, counts: csr_array) -> None:
        self._scaled = counts.astype(np.float64)
        frequencies, sizes = self._scaled.sum(axis=1), self._scaled.sum(axis=0)
        self._scaled.data /= np.sqrt(frequencies)[get_row_indices(counts)]
        self._centers = sizes / np.sqrt(sizes.sum())
        squares = self._scaled.power(2).sum(axis=0) - self._centers**2
        self._norms = np.sqrt(squares.clip(1e-9))

    def compute_similarities(self, other: _TopicProfiles) -> FloatArray:
        """Return the (topics, other topics) cosines, or 0 where they are negative."""
        products = (self._scaled.T @ other._scaled).toarray()
        products -= np.outer(self._centers, other._centers)
        return np.asarray((products / np.outer(self._norms, other._norms)).clip(0, 1))


def _match_topics(similarities: FloatArray) -> tuple[IndexArray, IndexArray]:
    """Return the rows and columns of the one-to-one matching of the highest total similarity."""
    # `scipy.optimize` would take several times as long to import.
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    # Integer costs above 0, because a zero would be a missing edge.
    costs = np.round(1e6 * (2 - similarities))
    rows, columns = min_weight_full_bipartite_matching(csr_array(costs))
    return rows, columns


def convert_topic_table(table: _native.TopicTable, n_topics: int) -> csr_array:
    """Return the sampler's `table` as a (keys, topics) matrix."""
    return csr_array((table.counts, table.topics, table.offsets), shape=(len(table.keys), n_topics))
