"""Gold and model-labelled tokens, as frames with one row per token."""

import gzip
from collections.abc import Iterator

import polars as pl
from workspace import Workspace

from cptm_rs import _native

GOLD_WEIGHT = 3
"""The number of times that a gold sentence is repeated per epoch."""

WORD, LEMMA, UPOS, XPOS = (pl.col(name) for name in ("word", "lemma", "upos", "xpos"))
LOWER = WORD.str.to_lowercase()


def read_treebank(
    workspace: Workspace, location: str, *, with_surface_tokens: bool
) -> pl.DataFrame:
    """Read CoNLL-U into the columns doc, sentence, word, lemma, upos and xpos.

    Treebanks split contractions ("im" into "in dem"), but the tokenizer does not. With
    `with_surface_tokens`, two of three sentences keep them whole, so that both forms are learned.
    """
    if ":" in location:
        text = workspace.read_repository_file(location)
    else:
        text = gzip.decompress((workspace.data_directory / location).read_bytes()).decode()
    rows = [
        (index, *token)
        for index, sentence in enumerate(text.strip().split("\n\n"))
        for token in _parse_sentence(sentence, with_surface_tokens and index % 3 > 0)
    ]
    tokens = pl.DataFrame(rows, schema=["sentence", "word", "lemma", "upos", "xpos"], orient="row")
    return normalize_columns(tokens).with_columns(doc=0)


def _parse_sentence(sentence: str, joins_contractions: bool) -> Iterator[tuple[str, ...]]:
    lines = (line.split("\t") for line in sentence.split("\n") if line[:1].isdigit())
    for index, word, lemma, upos, xpos, *_ in lines:
        if index.isdigit():
            yield word, lemma, upos, xpos
        elif "-" in index and joins_contractions:
            first, last = map(int, index.split("-"))
            parts = [next(lines) for _ in range(first, last + 1)]
            _, _, lemma, upos, xpos, *_ = parts[0]
            yield word, lemma if upos in ("VERB", "AUX") else word.lower(), upos, xpos


def read_gold_tokens(workspace: Workspace) -> pl.DataFrame:
    weights = dict.fromkeys(workspace.recipe["treebanks"], GOLD_WEIGHT)
    weights |= dict.fromkeys(workspace.recipe.get("secondary_treebanks", ()), 1)
    return pl.concat(
        read_treebank(workspace, location, with_surface_tokens=True).with_columns(
            doc=index, weight=weight
        )
        for index, (location, weight) in enumerate(weights.items(), 1)
    )


def read_model_labelled_tokens(workspace: Workspace) -> pl.DataFrame:
    tokens = normalize_columns(pl.read_parquet(workspace.label_directory / "*.parquet"))
    tokens = tokens.with_columns(doc=0, sentence=pl.col("starts").cum_sum(), weight=1)
    return tokens.filter(WORD.str.contains(r"^\S+$"), ~UPOS.is_in(["SPACE", ""]))


def normalize_columns(tokens: pl.DataFrame) -> pl.DataFrame:
    """Give the word and lemma columns the tokenizer's Unicode normalization."""
    for name in ("word", "lemma"):
        values = tokens[name].unique().to_list()
        tokens = tokens.with_columns(pl.col(name).replace(values, _native.normalize(values)))
    return tokens
