"""Rebuild the tone lexicons: python training/tone.py DATA CACHE [LANGUAGE...]

A ridge regression predicts VADER's valence from multilingual word embeddings, and is applied to
each language's frequent lemmas. CACHE is that of rebuild.sh, which leaves the teacher's labels.
"""

import argparse
import tomllib
from pathlib import Path

import numpy as np
import polars as pl
from embeddings import Array, WordEncoder
from sklearn.linear_model import RidgeCV
from sklearn.metrics.pairwise import cosine_similarity
from tone_sources import list_frequent_lemmas, read_vader_ratings
from workspace import RECIPES, Workspace

from cptm_rs.features.tone import LEXICON_NAME, VALENCE_SCALE

_IDENTITY_WORDS = tomllib.loads((Path(__file__).parent / "identity_words.toml").read_text("utf-8"))
_PENALTIES = (0.01, 0.03, 0.1, 0.3, 1, 3)
_MIN_IDENTITY_COSINE = 0.5
_WHITENING_RIDGE = 0.3
"""The share of the mean eigenvalue that is added to each eigenvalue."""


def build_identity_pattern(language: str) -> str:
    """Return a regular expression that matches the language's words for identities."""
    groups = [*_IDENTITY_WORDS["all"].values(), *_IDENTITY_WORDS[language].values()]
    return f"(?:^|-)(?:{'|'.join(' '.join(groups).split())})"


def compute_identity_cosines(vectors: Array, encoder: WordEncoder) -> Array:
    """Return each row's highest cosine with a prototype of the words for identities.

    The vectors are whitened, because all short words have similar raw embeddings.
    """
    prototypes = encoder.embed_words(_IDENTITY_WORDS["prototypes"].split(), "prototypes")
    mean, (variances, axes) = vectors.mean(axis=0), np.linalg.eigh(np.cov(vectors.T))
    whitening = axes / np.sqrt(variances + _WHITENING_RIDGE * variances.mean())
    cosines = cosine_similarity((vectors - mean) @ whitening, (prototypes - mean) @ whitening)
    return np.asarray(cosines.max(axis=1))


def fit_valence_regression(encoder: WordEncoder) -> RidgeCV:
    """Fit the regression. Leave-one-out validation on VADER selects the penalty."""
    ratings = read_vader_ratings()
    vectors = encoder.embed_words(ratings["word"].to_list(), "vader")
    return RidgeCV(_PENALTIES).fit(vectors, ratings["valence"].to_numpy())


def collect_rated_words(language: str) -> pl.DataFrame:
    """Return the lemmas that take a VADER rating directly, through their English translation.

    The encoder misreads short words that other languages share: Danish "god", Spanish "malo".
    """
    ratings = read_vader_ratings()
    translations = pl.read_csv(Path(__file__).parent / "tone_translations.tsv", separator="\t")
    return (
        translations.select(word="en", lemma=pl.col(language).str.split(" "))
        .explode("lemma")
        .drop_nulls()
        .join(ratings, "word")
        .drop("word")
    )


def write_lexicon(workspace: Workspace, encoder: WordEncoder, regression: RidgeCV) -> None:
    lemmas = list_frequent_lemmas(workspace)
    vectors = encoder.embed_words(lemmas, workspace.language)
    valences = regression.predict(vectors).clip(-4, 4)
    valences[compute_identity_cosines(vectors, encoder) >= _MIN_IDENTITY_COSINE] = 0
    table = pl.DataFrame({"lemma": lemmas, "valence": valences.astype(float)})
    if workspace.language == "en":
        table = table.update(read_vader_ratings().rename({"word": "lemma"}), "lemma")
    is_identity = pl.col("lemma").str.contains(build_identity_pattern(workspace.language))
    (
        table.update(collect_rated_words(workspace.language), "lemma", how="full")
        .with_columns((pl.col("valence") * VALENCE_SCALE).round().cast(pl.Int8))
        .filter(~is_identity, pl.col("valence") != 0)
        .sort("lemma")
        .write_csv(workspace.output_directory / LEXICON_NAME, separator="\t")
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("cache_directory", type=Path)
    parser.add_argument("languages", nargs="*", choices=RECIPES["languages"])
    arguments = parser.parse_args()
    encoder = WordEncoder(arguments.cache_directory / "embeddings")
    regression = fit_valence_regression(encoder)
    for language in arguments.languages or RECIPES["languages"]:
        workspace = Workspace(language, arguments.data_directory, arguments.cache_directory)
        write_lexicon(workspace, encoder, regression)


if __name__ == "__main__":
    main()
