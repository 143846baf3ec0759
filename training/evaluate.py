"""Score one language's tagger and its spaCy peer on the recipe's test treebanks."""

import polars as pl
from nltk.corpus import brown, wordnet
from treebanks import read_treebank
from workspace import Workspace

import cptm_rs as cptm

MEASURES = ["noun_f1", "adj_f1", "lemma_accuracy", "upos_accuracy"]
MAX_TOKENS = 50_000
"""Only the first sentences of a larger treebank are scored."""


def read_brown_corpus() -> pl.DataFrame:
    """Return a tenth of the Brown corpus, with its own tags mapped to NOUN, PROPN and ADJ.

    Brown has no lemmas, so WordNet gives those of plurals and comparatives.
    """
    sentences = brown.tagged_sents(brown.fileids()[5::10])
    rows = [(index, *token) for index, tokens in enumerate(sentences) for token in tokens]
    frame = pl.DataFrame(rows, schema=["sentence", "word", "tag"], orient="row")
    word, tag = pl.col("word"), pl.col("tag")
    # Left out: headlines, and sentences with words that Brown does not split ("John's", "don't").
    frame = frame.filter(~tag.str.contains(r"(NN|NP|NR)S?\$|\+|\w\*|-HL").any().over("sentence"))
    is_name = tag.str.contains("-TL|^NP") | (tag.str.contains("^NR") & word.str.contains("^[A-Z]"))
    frame = frame.with_columns(
        doc=0,
        upos=pl.when(is_name)
        .then(pl.lit("PROPN"))
        .when(tag.str.contains("^N[NR]"))
        .then(pl.lit("NOUN"))
        .when(tag.str.contains("^(JJ|OD|AP$)"))
        .then(pl.lit("ADJ"))
        .otherwise(pl.lit("X")),
    )

    def lemmatize(word: str, tag: str) -> str:
        if tag not in ("NNS", "JJR", "JJT"):
            return word
        bases = wordnet._morphy(word.lower(), "n" if tag == "NNS" else "a")
        return next((base for base in bases if base != word.lower()), "_")

    lemmas = [lemmatize(*row) for row in frame.select("word", "tag").rows()]
    return frame.with_columns(lemma=pl.Series(lemmas))


def read_test_tokens(workspace: Workspace, location: str) -> pl.DataFrame:
    if location == "nltk/brown":
        return read_brown_corpus()
    tokens = read_treebank(workspace, location, with_surface_tokens=False)
    return tokens.filter(pl.col("sentence") <= pl.col("sentence").head(MAX_TOKENS).last())


def main() -> None:
    workspace = Workspace.from_arguments(__doc__)
    taggers = {
        "built-in": workspace.output_directory / "weights.tagger",
        workspace.recipe["peer"]: f"spacy:{workspace.recipe['peer']}",
    }
    for location in workspace.recipe["tests"]:
        tokens = read_test_tokens(workspace, location)
        print(f"{location} ({tokens.height:,} tokens):", *MEASURES)
        for name, tagger in taggers.items():
            scores = dict(cptm.evaluate_tagger(tokens, tagger=tagger)["measure", "score"].rows())
            print(f"  {name:20}", *(f"{scores[measure]:.3f}" for measure in MEASURES), flush=True)


if __name__ == "__main__":
    main()
