"""Train one language's tagger, and write it and the word frequencies to its language directory."""

import os
from pathlib import Path

import english
import polars as pl
from cluster import compute_clusters
from dutch_lemmas import select_dutch_lemmas
from english_lemmas import select_english_lemmas
from lexicons import select_lemmas
from profiles import write_profile
from treebanks import (
    LEMMA,
    LOWER,
    UPOS,
    WORD,
    XPOS,
    read_gold_tokens,
    read_model_labelled_tokens,
)
from workspace import Workspace

import cptm_rs as cptm

COLUMNS = ["doc", "sentence", "word", "upos", "weight"]
NEGATOR_LEMMAS = {"n't": "not"} | {word: word for word in ("not", "never", "niet", "nooit", "geen")}


def prepare_tokens(workspace: Workspace) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the tagged training tokens, and the word, upos and lemma rows."""
    gold = read_gold_tokens(workspace)
    silver = read_model_labelled_tokens(workspace) if "teacher" in workspace.recipe else gold[:0]
    match workspace.language:
        case "en":
            silver = english.join_hyphenated_words(english.retag_function_words(silver, gold))
            lemmas = add_negator_lemmas(select_english_lemmas(silver, gold))
            gold = english.retag_name_parts(gold)
        case "nl":
            # UD tags "ouderen" and "daklozen" ADJ, but in a debate they are topic words.
            is_group = (UPOS == "ADJ") & LOWER.str.contains("(ouderen|jongeren|lozen)$")
            gold, silver = (retag(tokens, is_group, "NOUN") for tokens in (gold, silver))
            dictionary_path = Path(os.environ.get("NL_DIC", "/usr/share/hunspell/nl.dic"))
            lemmas = add_negator_lemmas(select_dutch_lemmas(silver, dictionary_path))
        case "de":
            # The teacher tags predicative adjectives ADV; the treebank tags nouns in names PROPN.
            silver = retag(silver, XPOS == "ADJD", "ADJ")
            gold = retag(gold, (UPOS == "PROPN") & (XPOS == "NN"), "NOUN")
            gold = retag(gold, (UPOS == "PROPN") & (XPOS == "ADJA"), "ADJ")
            lemmas = select_lemmas(workspace, *map(drop_infinitive_lemmas, (gold, silver)))
        case "es":
            # AnCora tags every word of some fixed expressions NOUN.
            is_noun = UPOS == "NOUN"
            gold = retag(gold, is_noun & (LOWER == "es") & (LOWER.shift(-1) == "decir"), "AUX")
            gold = retag(gold, is_noun & (LOWER == "decir") & (LOWER.shift() == "es"), "VERB")
            gold = retag(gold, is_noun & (LOWER == "humanos") & (UPOS.shift() == "NOUN"), "ADJ")
            lemmas = select_lemmas(workspace, gold, silver)
        case _:
            lemmas = select_lemmas(workspace, gold, silver)
    tokens = pl.concat([gold.select(COLUMNS), silver.select(COLUMNS)], how="vertical_relaxed")
    return retag_punctuation(tokens), lemmas


def retag(tokens: pl.DataFrame, condition: pl.Expr, upos: str) -> pl.DataFrame:
    return tokens.with_columns(upos=pl.when(condition).then(pl.lit(upos)).otherwise(UPOS))


def drop_infinitive_lemmas(tokens: pl.DataFrame) -> pl.DataFrame:
    """Drop the German adjectives that are lemmatized as verbs: "bekannt" as "bekennen"."""
    is_infinitive = LEMMA.str.contains("[elr]n$") & ~LOWER.str.starts_with(LEMMA.str.to_lowercase())
    return tokens.filter((UPOS != "ADJ") | ~is_infinitive)


def retag_punctuation(tokens: pl.DataFrame) -> pl.DataFrame:
    """Tag punctuation and symbols by their spelling, because spaCy tags some of them NOUN."""
    words = tokens.select(pl.concat_list(WORD.unique())).to_series()
    marks = cptm.tag(words, tagger="none").filter(
        UPOS.is_in(["PUNCT", "SYM"]), ~WORD.is_in(["'", "&", "/"])
    )
    is_mistagged = UPOS.is_in(["NOUN", "PROPN", "ADJ", "VERB", "ADV", "NUM"])
    tokens = retag(tokens, is_mistagged & WORD.is_in(["'", "/"]), "PUNCT")
    return tokens.with_columns(upos=WORD.replace_strict(marks["word"], marks["upos"], default=UPOS))


def add_negator_lemmas(lemmas: pl.DataFrame) -> pl.DataFrame:
    """Give negators one lemma under every tag, and drop the lemmas of names such as "Lords"."""
    negators = pl.DataFrame({"word": NEGATOR_LEMMAS.keys(), "lemma": NEGATOR_LEMMAS.values()})
    negators = negators.join(lemmas.select(UPOS.unique().sort()), how="cross")
    lemmas = pl.concat([lemmas.filter(~WORD.is_in(list(NEGATOR_LEMMAS))), negators], how="diagonal")
    return lemmas.filter(UPOS != "PROPN", LEMMA.is_not_null())


def main() -> None:
    workspace = Workspace.from_arguments(__doc__)
    tokens, lemmas = prepare_tokens(workspace)
    clusters = compute_clusters(workspace, tokens)
    # A sentence of weight 0 trains only the lemmatizer.
    lemma_examples = lemmas.with_columns(doc=-1, sentence=0, weight=0)
    treebank = pl.concat([tokens, lemma_examples], how="diagonal_relaxed")
    weights = cptm.train_tagger(treebank, workspace.language, clusters=clusters.rows())
    workspace.output_directory.mkdir(parents=True, exist_ok=True)
    (workspace.output_directory / "weights.tagger").write_bytes(weights)
    write_profile(workspace)
    print(f"{tokens.height:,} tokens, {lemmas.height:,} lemmas, {len(weights):,} bytes")


if __name__ == "__main__":
    main()
