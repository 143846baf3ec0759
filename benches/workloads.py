"""Loaders of the real corpora, and conversions to the input formats of other libraries."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

import cptm_rs as cptm

DUTCH, LORDS = "nl_tweede_kamer/speeches.parquet", "uk_lords/speeches.parquet"
REUTERS, MANIFESTOS = "reuters21578/articles.parquet", "nl_manifestos/manifestos.parquet"


def read_dutch_corpus(data: Path) -> cptm.Corpus:
    return cptm.Corpus.read(data / DUTCH, perspective="party", merge_by="debate_id")


def read_lords_corpus(data: Path) -> cptm.Corpus:
    return cptm.Corpus.read(data / LORDS, perspective="party")


def count_topic_words(corpus: cptm.Corpus, **settings: Any) -> csr_array:
    """Return the counts (n_documents, n_words) that `LDA(**settings)` would be fitted to."""
    # Imported here, because the other releases that `fits` runs under may lack these modules.
    from cptm_rs.features.learning import learn_encoder
    from cptm_rs.models.settings import build_settings

    return learn_encoder(
        corpus, build_settings(cptm.LDA(**settings)).build_word_rules(corpus.tagger_config)
    )[1]


def convert_to_token_lists(counts: csr_array, words: list[str] | None = None) -> list[list[str]]:
    """Return a token list per document. By default a word is spelled as its column index."""
    spellings = np.array(words or list(map(str, range(counts.shape[1]))), object)
    tokens = spellings[np.repeat(counts.indices, counts.data)]
    return [part.tolist() for part in np.split(tokens, np.cumsum(counts.sum(axis=1))[:-1])]
