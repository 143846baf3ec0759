"""The inputs of the tone lexicons: VADER's ratings, and each language's frequent lemmas."""

from importlib.resources import files

import polars as pl
from treebanks import LEMMA, UPOS, read_gold_tokens
from workspace import Workspace

from cptm_rs import Corpus
from cptm_rs.features.tone import SCORED_TAGS

LEMMA_COUNT = 7_000
_TAGGED_TEXTS = {
    "en": "uk_lords/speeches",
    "nl": "nl_manifestos/manifestos",
    "de": "de_bundestag/speeches",
    "da": "dk_folketing/speeches",
    "es": "es_congreso/speeches",
    "fr": "fr_assemblee_marriage/speeches",
}
"""Political texts for the built-in tagger, whose vocabulary the treebanks lack."""
_TAGGED_BYTES = 6_000_000


def read_vader_ratings() -> pl.DataFrame:
    """Return VADER's words, without emoticons, and their mean `valence` from -4 to 4."""
    text = (files("vaderSentiment") / "vader_lexicon.txt").read_text("utf-8")
    rows = [line.split("\t")[:2] for line in text.splitlines()]
    return (
        pl.DataFrame(rows, ["word", "valence"], orient="row")
        .cast({"valence": pl.Float64})
        .filter(pl.col("word").str.contains("^[a-z]{3,}$"))
        .unique("word", keep="first", maintain_order=True)
    )


def list_frequent_lemmas(workspace: Workspace) -> list[str]:
    """Return the `LEMMA_COUNT` most frequent lemmas with one of `SCORED_TAGS`, in lower case."""
    sources = [read_gold_tokens(workspace)]
    if name := _TAGGED_TEXTS.get(workspace.language):
        texts = pl.read_parquet(workspace.data_directory / f"{name}.parquet", columns=["text"])
        texts = texts.sample(fraction=1, shuffle=True, seed=0)
        texts = texts.filter(pl.col("text").str.len_bytes().cum_sum() < _TAGGED_BYTES)
        tokens = Corpus.read(texts, language=workspace.language).tokens
        sources.append(tokens.lexicon[tokens.entries])
    elif "teacher" in workspace.recipe:
        labels = workspace.label_directory / "*.parquet"
        sources.append(pl.read_parquet(labels, columns=["lemma", "upos"]))
    counts = (
        pl.concat(source.select(LEMMA, UPOS) for source in sources)
        .filter(UPOS.is_in(SCORED_TAGS))
        .group_by(LEMMA.str.to_lowercase().str.replace_all("#", ""))
        .len()
        .filter(LEMMA.str.contains(r"^\p{L}[\p{L}-]*\p{L}$"))
    )
    ranked = counts.sort("len", "lemma", descending=[True, False])
    return ranked["lemma"].head(LEMMA_COUNT).to_list()
