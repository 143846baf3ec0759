"""Corpora with known topics, opinions and party positions, for tests and benchmarks."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

import cptm_rs as cptm

NOUNS_PER_TOPIC, ADJECTIVES_PER_TOPIC, SHARED_ADJECTIVE_COUNT = 30, 30, 60


@dataclass(frozen=True)
class SyntheticCorpus:
    """A corpus with each party's true position in [-1, 1] and its size in speeches."""

    corpus: cptm.Corpus
    positions: dict[str, float]
    sizes: dict[str, int]


def make_synthetic_corpus(
    seed: int,
    *,
    n_parties: int = 10,
    n_topics: int = 8,
    smallest: int = 20,
    largest: int = 600,
    polarization: float = 0.5,
    contested_topics: int | None = None,
    idiolect: float = 0.0,
    eccentricity: float = 0.0,
    speeches_per_speaker: int = 10,
) -> SyntheticCorpus:
    """Generate parties on a line, with sizes that are independent of their positions.

    Party sizes range from `smallest` to `largest` speeches. Topic k has the nouns `n{k}_*` and the
    adjectives `a{k}_*`. In the first `contested_topics` topics (default: all), an adjective's log
    weight changes with the party's position, by a normal slope with standard deviation
    `polarization`. `idiolect` is the standard deviation of per-speaker word effects, and
    `eccentricity` that of the smallest party's. Topic proportions also differ between parties.
    """
    rng = np.random.default_rng(seed)
    names = [f"P{party:02}" for party in range(n_parties)]
    positions = np.linspace(-1, 1, n_parties)
    sizes = rng.permutation(np.geomspace(smallest, largest, n_parties).round().astype(int))
    nouns = np.array([f"n{k}_{i}" for k in range(n_topics) for i in range(NOUNS_PER_TOPIC)])
    topic_adjectives = [f"a{k}_{i}" for k in range(n_topics) for i in range(ADJECTIVES_PER_TOPIC)]
    adjectives = np.array(topic_adjectives + [f"any_{i}" for i in range(SHARED_ADJECTIVE_COUNT)])

    topic_nouns = np.kron(np.eye(n_topics), _compute_zipf_probabilities(NOUNS_PER_TOPIC))
    shared = np.tile(_compute_zipf_probabilities(SHARED_ADJECTIVE_COUNT), (n_topics, 1))
    base = np.hstack(
        [np.kron(np.eye(n_topics), _compute_zipf_probabilities(ADJECTIVES_PER_TOPIC)), shared / 2]
    )
    slopes = polarization * rng.normal(size=base.shape)
    slopes[n_topics if contested_topics is None else contested_topics :] = 0

    topic_words, opinion_words, rows = [], [], []
    for name, position, size in zip(names, positions, sizes, strict=True):
        topic_prior = rng.dirichlet(np.full(n_topics, 5.0))
        party_effects = eccentricity * (size == smallest) * rng.normal(size=len(adjectives))
        for speech in range(size):
            if speech % speeches_per_speaker == 0:
                word_effects = party_effects + idiolect * rng.normal(size=len(adjectives))
                opinions = base * np.exp(position * slopes + word_effects)
                opinions /= opinions.sum(axis=1, keepdims=True)
            counts = rng.multinomial(40, rng.dirichlet(topic_prior * 1.5))
            topic_words.append(rng.choice(nouns, 40, p=counts @ topic_nouns / 40).tolist())
            opinion_words.append(rng.choice(adjectives, 25, p=counts @ opinions / 40).tolist())
            rows.append((name, f"{name}-{speech // speeches_per_speaker}"))
    metadata = pl.DataFrame(rows, ["party", "speaker"], orient="row")
    corpus = cptm.Corpus.from_tokens(
        topic_words, opinion_words, metadata["party"], metadata=metadata
    )
    return SyntheticCorpus(
        corpus, *(dict(zip(names, v.tolist(), strict=True)) for v in (positions, sizes))
    )


def _compute_zipf_probabilities(n_words: int) -> NDArray[np.float64]:
    weights = 1 / np.arange(2, n_words + 2)
    return weights / weights.sum()
