"""Label the recipe's texts with its spaCy teacher.

Writes one Parquet file per text, with one row per token, and skips files that exist.
"""

import random
import re
from collections.abc import Iterable

import numpy as np
import polars as pl
import spacy
from workspace import Workspace

PASSAGE_WORDS = 150


def read_texts(workspace: Workspace, source: str) -> Iterable[str]:
    """Read `europarl/LANGUAGE`, `nltk/CORPUS`, or a Parquet file of the data directory."""
    collection, _, name = source.partition("/")
    if collection == "europarl":
        paths = sorted((workspace.nltk_directory / "europarl_raw" / name).iterdir())
        return ["".join(path.read_text() for path in paths)]
    if collection == "nltk":
        return read_nltk_texts(name)
    return pl.read_parquet(workspace.data_directory / f"{source}.parquet")["text"].drop_nulls()


def read_nltk_texts(name: str) -> list[str]:
    from nltk import corpus

    match name:
        case "abc":
            return [corpus.abc.raw()]
        case "rte":
            return [pair.text for pair in corpus.rte.pairs(corpus.rte.fileids())]
        case "masc":
            files = [file for file in corpus.masc_tagged.fileids() if file.startswith("written")]
            sentences = corpus.masc_tagged.sents(files)
        case "conll2002":
            sentences = corpus.conll2002.sents(["ned.train", "ned.testa", "ned.testb"])
        case _:
            sentences = getattr(corpus, name).sents()
    return [" ".join(" ".join(words) for words in sentences)]


def sample_passages(texts: Iterable[str], max_words: int) -> list[str]:
    """Return a seeded sample of distinct passages that end at sentence boundaries."""
    pattern = re.compile(rf"(?:\S+ ){{1,{PASSAGE_WORDS}}}(?:\S+ ){{0,80}}?(?:(?<=[.?!] )|$)")
    passages = sorted(
        {passage for text in texts for passage in pattern.findall(" ".join(text.split()) + " ")}
    )
    random.Random(0).shuffle(passages)
    is_included = np.cumsum([passage.count(" ") for passage in passages]) <= max_words
    return passages[: is_included.sum()]


def label_passages(pipeline: spacy.Language, passages: list[str]) -> pl.DataFrame:
    columns = {"word": "ORTH", "lemma": "LEMMA", "upos": "POS", "xpos": "TAG"}
    attributes = [*columns.values(), "SENT_START", "SPACY"]
    documents = pipeline.pipe(passages, batch_size=32)
    rows = np.concatenate([document.to_array(attributes) for document in documents])
    strings = {int(key): pipeline.vocab.strings[key] for key in np.unique(rows[:, : len(columns)])}
    return pl.DataFrame(rows, schema=[*columns, "starts", "space"]).with_columns(
        pl.col(*columns).replace_strict(strings, return_dtype=pl.String),
        pl.col("starts", "space") == 1,
    )


def main() -> None:
    workspace = Workspace.from_arguments(__doc__)
    recipe = workspace.recipe
    if "teacher" not in recipe:
        return
    for source, max_words in recipe["texts"].items():
        path = workspace.label_directory / f"{source.replace('/', '-')}.parquet"
        if path.exists():
            continue
        pipeline = spacy.load(recipe["teacher"], exclude=["parser", "ner", "senter"])
        pipeline.add_pipe("sentencizer", first=True)
        tokens = label_passages(pipeline, sample_passages(read_texts(workspace, source), max_words))
        path.parent.mkdir(parents=True, exist_ok=True)
        tokens.write_parquet(path)
        print(f"{path}: {tokens.height:,} tokens", flush=True)


if __name__ == "__main__":
    main()
