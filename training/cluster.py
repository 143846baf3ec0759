"""Assign words a coarse and a fine cluster, which inform the tagger about unseen words.

The coarse cluster encodes a word's two most probable open-class tags; the fine one is a k-means
cluster. Both come from word vectors and lexicons, or from counts where there are no vectors.
"""

import re
from collections import Counter
from functools import partial

import numpy as np
import polars as pl
import spacy
from label import read_texts, sample_passages
from lexicons import get_word_frequencies, read_lexicons
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from treebanks import LEMMA, LOWER, UPOS, WORD
from workspace import Workspace

OPEN_CLASSES = ["NOUN", "PROPN", "ADJ", "VERB", "ADV"]
KMEANS_WORDS = 30_000
CONTEXT_WORDS = 100
PARADIGM_SUFFIXES = 40

type Matrix = NDArray[np.float32]

_IS_WORD = re.compile(r"[^\W\d_](?:[^\W\d_]|['-])*").fullmatch


def compute_clusters(workspace: Workspace, tokens: pl.DataFrame) -> pl.DataFrame:
    """Return the columns word, coarse and fine, given the tagged training `tokens`."""
    recipe = workspace.recipe
    if "vectors" in recipe:
        words, vectors = _load_vectors(workspace)
    else:
        words = _list_frequent_words(workspace)
        vectors = np.hstack(
            [_count_contexts(workspace, words), _compare_paradigms(workspace, words)]
        )
    features = vectors
    if "lexicons" in recipe:
        features = np.hstack([vectors, _look_up_tags(workspace, words)])

    indices = pl.DataFrame({"word": words}).with_row_index()
    is_initial = pl.col("sentence").ne_missing(pl.col("sentence").shift())
    examples = (
        tokens.filter(UPOS.is_in(OPEN_CLASSES), ~is_initial)
        .group_by("word", "upos")
        .len()
        .join(indices, on="word")
        .with_columns(share=pl.col("len") / (pl.col("len").sum().over("word") + 1))
        .sort("word", "upos")
    )
    classifier = LogisticRegression(alpha=0.1, max_iter=80, tol=1e-3)
    classifier.fit(features[examples["index"]], examples["upos"], examples["share"])
    probabilities = classifier.predict_proba(features)
    first, second = np.argsort(-probabilities, axis=1).T[:2]
    confidence = np.digitize(probabilities.max(axis=1), [0.5, 0.7, 0.85, 0.95])
    coarse = (first * len(OPEN_CLASSES) + second * (confidence < 4)) * 5 + confidence
    kmeans = KMeans(256, init="random", n_init=1, max_iter=12, random_state=0)
    fine = kmeans.fit(features[:KMEANS_WORDS]).predict(features)
    return pl.DataFrame({"word": words, "coarse": coarse, "fine": fine})


def _list_frequent_words(workspace: Workspace) -> list[str]:
    words = filter(_IS_WORD, get_word_frequencies(workspace.language))
    return list(words)[: workspace.recipe["cluster_words"]]


def _load_vectors(workspace: Workspace) -> tuple[list[str], Matrix]:
    vocabulary = spacy.load(workspace.recipe["vectors"], exclude=["parser", "ner"]).vocab
    # Floret vectors are built from subwords and have no word list.
    if vocabulary.vectors.mode == "floret":
        words = _list_frequent_words(workspace)
        return words, normalize(vocabulary.vectors.get_batch(words))
    rows = {vocabulary.strings[key]: row for key, row in vocabulary.vectors.key2row.items()}
    words = list(filter(_IS_WORD, rows))[: workspace.recipe["cluster_words"]]
    return words, normalize(vocabulary.vectors.data)[[rows[word] for word in words]]


def _look_up_tags(workspace: Workspace, words: list[str]) -> Matrix:
    """Return indicators of each word's tags in the lexicons, as any form and as a lemma."""
    lexicon = read_lexicons(workspace)
    forms = pl.Series(words).str.to_lowercase()
    indicators = [
        forms.is_in(lexicon.filter(tag == UPOS, condition).select(LOWER).to_series().implode())
        for tag in ("NOUN", "ADJ", "VERB", "ADV")
        for condition in (True, WORD == LEMMA)
    ]
    return 0.5 * np.column_stack(indicators).astype(np.float32)


def _count_contexts(workspace: Workspace, words: list[str]) -> Matrix:
    """Return the square roots of each word's smoothed left and right neighbour frequencies."""
    passages = (
        passage
        for source, max_words in workspace.recipe["texts"].items()
        for passage in sample_passages(read_texts(workspace, source), max_words)
    )
    tokens = pl.Series(passages).str.to_lowercase().str.extract_all(r"\w+|[.,]").explode()
    get_indices = partial(tokens.replace_strict, default=-1, return_dtype=pl.Int32)
    contexts = tokens.value_counts().sort("count", tokens.name, descending=True)[:CONTEXT_WORDS, 0]
    rows = get_indices(words, range(len(words))).to_numpy()
    columns = get_indices(contexts, range(CONTEXT_WORDS)).to_numpy()
    blocks = []
    for offset in (1, -1):
        # Index -1 selects the extra row or column, which collects all other words.
        counts = np.zeros((len(words) + 1, CONTEXT_WORDS + 1), np.float32)
        np.add.at(counts, (rows, np.roll(columns, offset)), 1)
        blocks.append(np.sqrt(counts[:-1] / (counts[:-1].sum(axis=1, keepdims=True) + 1)))
    return np.hstack(blocks)


def _compare_paradigms(workspace: Workspace, words: list[str]) -> Matrix:
    """Return how frequent each word's stem is with each common suffix, relative to the word.

    An Italian adjective has four forms of similar frequency, whereas a noun has two.
    """
    frequencies = get_word_frequencies(workspace.language)
    stems = [re.sub(r"[aeio]?s?$", "", word, count=1) for word in words]
    known_stems = set(stems[:KMEANS_WORDS])
    suffixes = Counter(
        word[start:]
        for word in words[:KMEANS_WORDS]
        for start in range(4, len(word) + 1)
        if word[:start] in known_stems
    )
    own = np.array([frequencies[word] for word in words])
    columns = []
    for suffix, _ in suffixes.most_common(PARADIGM_SUFFIXES):
        related = np.array([frequencies.get(stem + suffix, 0) for stem in stems])
        has_suffix = [stem + suffix == word for stem, word in zip(stems, words, strict=True)]
        columns += [0.5 * np.sqrt(related / (related + own)), 0.5 * np.array(has_suffix)]
    return np.column_stack(columns).astype(np.float32)
