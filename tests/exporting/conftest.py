"""A model whose names and metadata resemble formulas and paths."""

import numpy as np
import polars as pl
import pytest

import cptm_rs as cptm


@pytest.fixture(scope="module")
def labeled_model():
    rng = np.random.default_rng(0)
    nouns = [[f"n{row % 3}{i}" for i in rng.integers(12, size=20)] for row in range(60)]
    adjectives = [[f"a{i}" for i in rng.integers(8, size=9)] for _ in nouns]
    nouns[0] = []
    metadata = pl.DataFrame(
        {"note": ["=1+1", "{=1+1}", "<r>x</r>", "@x", "http://example.org"] * 12, "topic_1": "mine"}
    )
    parties = ["A/x", "a:x", "../B", "C"] * 15
    corpus = cptm.Corpus.from_tokens(nouns, adjectives, parties, metadata=metadata)
    return cptm.CPT(3, max_iter=30).fit(corpus).set_labels({1: "=Health"})
