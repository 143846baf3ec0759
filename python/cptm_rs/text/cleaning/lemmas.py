"""Removal of the marks that treebanks put between the parts of a compound's lemma."""

import re

import polars as pl

_MARKS = "[_#|=]"
_LINKING_ELEMENTS = ("", "s", "e", "n", "en", "es", "er", "-", "s-", " ")


def remove_compound_marks(lexicon: pl.DataFrame) -> pl.DataFrame:
    """Turn the lemma "zieken_huis" into "ziekenhuis", unless the word has such a mark itself."""
    is_marked = lexicon["lemma"].str.contains(rf"[\p{{L}}\d]{_MARKS}[\p{{L}}\d]")
    rows = (is_marked & ~lexicon["word"].str.contains(_MARKS)).arg_true()
    if rows.is_empty():
        return lexicon
    lemmas = [_join_parts(*pair) for pair in lexicon[rows].select("word", "lemma").iter_rows()]
    return lexicon.with_columns(lexicon["lemma"].clone().scatter(rows, lemmas))


def _join_parts(word: str, marked_lemma: str) -> str:
    """Join the parts with the linking elements of `word`: the "s" of "verkiezingsprogramma"."""
    lemma, *parts = re.split(_MARKS, marked_lemma)
    for part in parts:
        links = (
            link
            for link in _LINKING_ELEMENTS
            if word.lower().startswith(f"{lemma}{link}{part[:2]}".lower())
        )
        lemma += next(links, "") + part
    return lemma
