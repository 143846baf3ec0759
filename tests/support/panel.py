"""A two-party corpus over several years, with known effects and known changes in its words."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

import cptm_rs as cptm

TOPIC_COUNT, FIRST_YEAR = 4, 2010
PARTY_EFFECTS = np.array([0.06, -0.06, 0.02, -0.02])
"""The mean topic shares of party B, minus those of party A."""
YEAR_EFFECTS = np.array([0.0, 0.005, -0.01, 0.005])
"""The change in the mean topic shares per year."""
RISING_WORD, FALLING_WORD = "a20", "a21"

_NOUNS = np.array([f"n{topic}_{index}" for topic in range(TOPIC_COUNT) for index in range(25)])
_ADJECTIVES = np.array([f"a{index}" for index in range(400)])
_STRUCTURAL_SHARE = 0.5
"""The weight of the party and year effects in a speaker's mean; the rest is the speaker's own."""


def make_panel_corpus(
    seed: int,
    speaker_counts: Sequence[int] = (40,) * 6,
    *,
    has_topic_effects: bool = True,
    polarization: float | Sequence[float] = 0.0,
    word_trend: float = 0.0,
    noun_count: int = 100,
) -> cptm.Corpus:
    """Generate the speeches of `speaker_counts[year]` speakers per party, of unequal activity.

    Topic k has the nouns `n{k}_*`. `polarization`, constant or by year, is the standard deviation
    of the parties' log weights on the adjectives. In party B, the log weights of `RISING_WORD` and
    `FALLING_WORD` change by `word_trend` per year. Every speaker also has words of their own.
    """
    rng, year_count = np.random.default_rng(seed), len(speaker_counts)
    pool_size = max(speaker_counts)
    activity = rng.lognormal(0, 0.8, 2 * pool_size)
    interests = rng.dirichlet(np.full(TOPIC_COUNT, 2.0), 2 * pool_size)
    idiolects = 0.5 * rng.normal(size=(2 * pool_size, len(_ADJECTIVES)))
    # Fixed across seeds, so that replications share one true polarization.
    party_slopes = np.random.default_rng(0).normal(size=len(_ADJECTIVES))

    rows = [
        (year, party, speaker)
        for year, count in enumerate(speaker_counts)
        for party in (0, 1)
        for speaker in party * pool_size + rng.choice(pool_size, count, replace=False)
        for _ in range(1 + rng.poisson(activity[speaker]))
    ]
    years, parties, speakers = np.array(rows).T
    elapsed = years - (year_count - 1) / 2
    effects = np.outer(parties - 0.5, PARTY_EFFECTS) + np.outer(elapsed, YEAR_EFFECTS)
    effects *= has_topic_effects
    means = (
        _STRUCTURAL_SHARE / TOPIC_COUNT + effects + (1 - _STRUCTURAL_SHARE) * interests[speakers]
    )
    mixtures = rng.gamma(2 * means)
    noun_weights = np.kron(mixtures, 1 / np.arange(2, 2 + len(_NOUNS) // TOPIC_COUNT))

    strengths = np.broadcast_to(polarization, year_count)[years] * (2 * parties - 1)
    log_weights = idiolects[speakers] + np.outer(strengths, party_slopes)
    for word, sign in ((RISING_WORD, 1), (FALLING_WORD, -1)):
        log_weights[:, word == _ADJECTIVES] += (sign * word_trend * parties * elapsed)[:, None]
    adjective_weights = np.exp(log_weights) / np.arange(10, 10 + len(_ADJECTIVES))

    days = rng.integers(365, size=len(rows))
    starts = np.datetime64(str(FIRST_YEAR)) + years.astype("timedelta64[Y]")
    dates = starts + days.astype("timedelta64[D]")
    metadata = pl.DataFrame(
        {"party": np.array(["A", "B"])[parties], "speaker": speakers, "date": dates}
    )
    return cptm.Corpus.from_tokens(
        _draw_words(_NOUNS, noun_weights, noun_count, rng),
        _draw_words(_ADJECTIVES, adjective_weights, 40, rng),
        metadata["party"],
        metadata=metadata,
    )


def fit_word_panel(seed: int, speaker_counts: Sequence[int], **planted: Any) -> cptm.CPT:
    """Fit a quick model to a corpus whose parties and years differ only as `planted` says."""
    corpus = make_panel_corpus(
        seed, speaker_counts, has_topic_effects=False, noun_count=20, **planted
    )
    return cptm.CPT(TOPIC_COUNT, max_iter=5, n_jobs=1).fit(corpus)


def find_planted_topics(model: cptm.LDA) -> list[int]:
    """Return the model's topic for each planted one."""
    words = [model.vocabulary_.index(f"n{topic}_0") for topic in range(TOPIC_COUNT)]
    return model.topic_word_[:, words].argmax(axis=0).tolist()


def with_columns[Model: cptm.LDA](model: Model, *columns: pl.Series | pl.Expr) -> Model:
    """Return a copy of `model` with further or changed metadata columns, without refitting."""
    fitted = model.fitted_
    metadata = replace(fitted.metadata, rows=fitted.metadata.rows.with_columns(*columns))
    copy = type(model)()
    copy._fitted = replace(fitted, metadata=metadata)
    return copy


def _draw_words(
    vocabulary: np.ndarray, weights: np.ndarray, count: int, rng: np.random.Generator
) -> list[list[str]]:
    counts = rng.multinomial(count, weights / weights.sum(axis=1, keepdims=True))
    indices = np.repeat(np.tile(np.arange(len(vocabulary)), len(counts)), counts.ravel())
    return vocabulary[indices].reshape(-1, count).tolist()
