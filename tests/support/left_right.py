"""Corpora with planted left-right positions of parties and speakers."""

from dataclasses import replace

import numpy as np
import polars as pl

import cptm_rs as cptm
from cptm_rs.features.dictionaries import load_left_right

CONCEPTS = load_left_right("en")
SIGNS = CONCEPTS["sign"].to_numpy()
_WORDS = np.array([patterns[0].rstrip("*").split() for patterns in CONCEPTS["patterns"]], object)


def fit_left_right_model(
    party_positions, speaker_count=12, spread=0.25, seed=0, tilts=None, document_count=4
):
    """Return a model with the planted positions, and each speaker's position.

    `tilts`, of shape (parties, concepts), adds log rates that are unrelated to the sides.
    """
    rng, documents, rows, speaker_positions = np.random.default_rng(seed), [], [], {}
    for party, party_position in enumerate(party_positions):
        for speaker in range(speaker_count):
            name, position = f"s{party}x{speaker}", rng.normal(party_position, spread)
            speaker_positions[name] = position
            rates = np.exp(SIGNS * position / 2 + (0 if tilts is None else tilts[party]))
            for document in range(document_count):
                counts = rng.poisson(rates)
                words = [word for phrase in np.repeat(_WORDS, counts) for word in phrase]
                documents.append(words + ["thing"] * (200 - len(words)))
                rows.append((f"P{party:03}", name, 2010 + document % 2, party % 2 == 0))
    metadata = pl.DataFrame(rows, ["party", "speaker", "year", "government"], orient="row")
    corpus = cptm.Corpus.from_tokens(
        [["topic"]] * len(rows), documents, metadata["party"], metadata=metadata
    )
    corpus = replace(corpus, tagger_config=replace(corpus.tagger_config, language="en"))
    return cptm.CPT(1, max_iter=2).fit(corpus), speaker_positions
