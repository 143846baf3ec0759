"""Builders of synthetic inputs for the tests of the checks."""

from dataclasses import replace

import numpy as np
import polars as pl

import cptm_rs as cptm


def select_rows(corpus, rows, **changes):
    metadata = replace(corpus.metadata.take(np.asarray(rows)), **changes)
    return replace(corpus, metadata=metadata, tokens=corpus.tokens.take(np.asarray(rows)))


def add_columns(corpus, **columns):
    rows = corpus.metadata.rows.with_columns(**columns)
    return replace(corpus, metadata=replace(corpus.metadata, rows=rows))


def replace_columns(corpus, *perspective, **columns):
    rows = corpus.metadata.rows.drop("perspective", strict=False).with_columns(**columns)
    metadata = replace(corpus.metadata, rows=rows, perspective_columns=perspective)
    return replace(corpus, metadata=metadata)


TOPIC_COUNT = 5


def make_topic_texts(seed, n_topics=TOPIC_COUNT, n=300, length=30, noise=0.2):
    """Return token lists and their topics. A share `noise` of tokens is from a random topic."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(n_topics, size=n)
    weights = 1 / np.arange(2, 22)
    texts = []
    for code in codes:
        size = length + rng.integers(20)
        topics = np.where(rng.random(size) < noise, rng.integers(n_topics, size=size), code)
        ranks = rng.choice(20, size, p=weights / weights.sum())
        texts.append([f"t{k}w{i}" for k, i in zip(topics, ranks, strict=True)])
    return texts, codes


def make_corpus(texts, **columns):
    return cptm.Corpus.from_tokens(texts, metadata=pl.DataFrame(columns) if columns else None)


FAST_SETTINGS = {"max_iter": 100, "n_jobs": 1}


def make_planted_counts(n_topics=4, n_documents=400, concentration=0.05):
    """Return counts of shape (n_documents, 20 * n_topics); each topic has 20 distinct words."""
    rng = np.random.default_rng(0)
    shares = rng.dirichlet(np.full(n_topics, concentration), n_documents)
    return rng.multinomial(60, np.repeat(shares, 20, axis=1) / 20)


def make_corpus_from_counts(counts):
    words = np.array([f"t{column // 20}_{column % 20}" for column in range(counts.shape[1])])
    return cptm.Corpus.from_tokens([np.repeat(words, row).tolist() for row in counts])
