"""English lemmas for the training text.

spaCy's rules take the first dictionary word that fits ("taxes" gives "taxis"). Its prediction
is compared with the other regular analyses, and the most frequent base form is selected.
"""

import re
from collections import Counter
from collections.abc import Iterator

import polars as pl

BASE_TAGS = {"NOUN": ("NN",), "ADJ": ("JJ",), "VERB": ("VB", "VBP")}
INFLECTIONS = {"NOUN": "e?s", "ADJ": "er|est", "VERB": "e?s|ed|ing"}
PREDICTION_ODDS = 5
OVERRIDES = {
    ("data", "NOUN"): "data",
    ("media", "NOUN"): "media",
    ("better", "ADJ"): "good",
    ("best", "ADJ"): "good",
    ("further", "ADJ"): "further",
}


def select_english_lemmas(silver: pl.DataFrame, gold: pl.DataFrame) -> pl.DataFrame:
    """Return the columns word, upos and lemma for the words whose lemma is reliable."""
    upos, lower = pl.col("upos"), pl.col("word").str.to_lowercase()
    most_frequent = pl.col("lemma").str.to_lowercase().mode().min()
    is_base = pl.any_horizontal(
        (upos == tag) & pl.col("xpos").is_in(penn) for tag, penn in BASE_TAGS.items()
    )
    singular = pl.col("word").str.extract("^([A-Z]{2,})s$")  # spaCy leaves "MPs" as it is.
    silver = silver.with_columns(lemma=pl.coalesce(singular, "lemma"))
    words = silver.filter(upos.is_in(BASE_TAGS.keys())).group_by(lower, upos)
    rows = words.agg(most_frequent, pl.len(), is_base.sum().alias("base_count")).rows()
    bases = Counter({(word, tag): base_count for word, tag, _, _, base_count in rows})

    lemmas = {}
    for word, tag, predicted, count, base_count in rows:
        evidence, best = max(
            [(bases[base, tag], base) for base in _generate_regular_bases(word, tag)]
            + [(PREDICTION_ODDS * bases[predicted, tag] + 0.5, predicted)]
        )
        if 2 * base_count <= count:
            lemmas[word, tag] = best
        # A base-form tag that occurs only once or twice may be a tagging error.
        elif count > 2 or best == word or evidence < 1:
            lemmas[word, tag] = word

    for word, tag, lemma, count in gold.group_by(lower, upos).agg(most_frequent, pl.len()).rows():
        # Ignore the treebank's corrections of typos and its expansions of abbreviations.
        is_function_word = tag not in BASE_TAGS and (len(word) > 1 or lemma == word)
        is_plural_only = tag == "NOUN" and lemma == word and bases[word[:-1], tag] < 100
        if count > 1 and (is_function_word or is_plural_only or word.startswith("'")):
            lemmas[word, tag] = lemma
    found = sorted((*key, lemma) for key, lemma in (lemmas | OVERRIDES).items())
    return pl.DataFrame(found, schema=["word", "upos", "lemma"], orient="row")


def _generate_regular_bases(word: str, upos: str) -> Iterator[str]:
    if not (found := re.fullmatch(rf"(.{{2,}}?)({INFLECTIONS[upos]})", word)):
        return
    stem, ending = found.groups()
    if ending != "es" or stem.endswith(("s", "x", "z", "ch", "sh", "o")):
        yield stem
    if ending != "s":
        yield stem + "e"
        if stem.endswith("i"):
            yield stem[:-1] + "y"
        elif stem[-1] == stem[-2]:
            yield stem[:-1]
