"""Inflection tables, and the choice of one lemma for each word and tag."""

import gzip
import json
from functools import cache

import polars as pl
import spacy_lookups_data
import wordfreq
from treebanks import LEMMA, LOWER, UPOS, WORD
from workspace import Workspace

MAX_FREQUENCY_RANK = 250_000
"""Rarer forms of a lexicon are left out, which bounds the size of the tagger file."""

_SCHEMA = ["word", "lemma", "upos"]
_UNIMORPH_TAGS = {"N": "NOUN", "ADJ": "ADJ", "V": "VERB"}
_LOWER_LEMMA = LEMMA.str.to_lowercase()


@cache
def get_word_frequencies(language: str) -> dict[str, float]:
    """Return wordfreq's case-folded words, most frequent first."""
    return wordfreq.get_frequency_dict({"no": "nb"}.get(language, language))


@cache
def read_lexicons(workspace: Workspace) -> pl.DataFrame:
    """Return the word, lemma and upos rows of the recipe's lexicons, including base forms."""
    tables = (
        _read_spacy_lookups(location.removeprefix("spacy-lookups/"))
        if location.startswith("spacy-lookups/")
        else _read_unimorph(workspace.read_repository_file(location))
        for location in workspace.recipe["lexicons"]
    )
    forms = pl.concat(tables).filter(
        pl.all_horizontal(pl.col("word", "lemma").str.contains(r"^\p{L}[\p{L}-]*\p{L}$"))
    )
    forms = pl.concat([forms, forms.with_columns(word=LEMMA)]).unique()
    # Capitalized lemmas are names, except in German.
    if workspace.language != "de":
        forms = forms.filter(LEMMA == _LOWER_LEMMA)
    return forms.sort(_SCHEMA)


def _read_unimorph(text: str) -> pl.DataFrame:
    fields = pl.Series(text.splitlines()).str.split_exact("\t", 2).struct.unnest()
    part_of_speech = pl.col("field_2").str.extract(r"^([A-Z]+)")
    upos = part_of_speech.replace_strict(_UNIMORPH_TAGS, default=None)
    return fields.select(word="field_1", lemma="field_0", upos=upos).drop_nulls()


def _read_spacy_lookups(language: str) -> pl.DataFrame:
    def load_table(name: str) -> dict:
        path = spacy_lookups_data.get_file(f"{language}_{name}.json.gz")
        return dict(json.loads(gzip.decompress(path.read_bytes())))

    tags = ("noun", "adj", "verb", "adv")
    if language == "it":
        rows = [
            (*row, tag.upper()) for tag in tags for row in load_table(f"lemma_lookup_{tag}").items()
        ]
    else:
        exceptions = load_table("lemma_exc")
        rows = [
            (word, lemma, tag.upper())
            for tag in tags
            for word, lemmas in exceptions.get(tag, {}).items()
            for lemma in lemmas
        ]
    return pl.DataFrame(rows, schema=_SCHEMA, orient="row")


def select_lemmas(workspace: Workspace, gold: pl.DataFrame, silver: pl.DataFrame) -> pl.DataFrame:
    """Return one lemma per word and tag: the treebanks', else a lexicon's, else the teacher's."""
    # Compound marks, and Norwegian `$` before punctuation, are not part of a lemma.
    gold = gold.filter(WORD.str.contains(r"\p{L}"), LEMMA.str.contains(r"^[\p{L}\p{N}#'.-]+$"))
    gold = gold.with_columns(LEMMA.str.replace_all("#", ""))
    # Abbreviations are not expanded, and spelling variants ("Paßwort") are not standardized.
    gold = gold.with_columns(lemma=pl.when(WORD.str.ends_with(".")).then(LOWER).otherwise(LEMMA))
    gold = gold.filter(~LEMMA.str.contains("ß") | WORD.str.contains("ß"))
    # Treebanks often leave rare forms unlemmatized; the lexicons decide those.
    lexicon = read_lexicons(workspace).with_columns(word=LOWER)
    bases = lexicon.filter(WORD == _LOWER_LEMMA)
    inflected_only = lexicon.join(bases, on=["word", "upos"], how="anti").select(key=WORD + UPOS)
    is_unlemmatized = (LOWER == _LOWER_LEMMA) & (LOWER + UPOS).is_in(
        inflected_only["key"].implode()
    )
    gold = gold.filter(~is_unlemmatized | (pl.len().over("word", "lemma", "upos") > 3))
    overrides = pl.DataFrame(
        [
            (word, lemma, upos)
            for upos, lemmas in workspace.recipe.get("lemmas", {}).items()
            for lemma, words in lemmas.items()
            for word in words.split()
        ],
        schema=dict.fromkeys(_SCHEMA, pl.String),
        orient="row",
    )
    from_gold = pl.concat([overrides, _select_most_frequent(gold)])

    frequent = list(get_word_frequencies(workspace.language))[:MAX_FREQUENCY_RANK]
    used = pl.concat([pl.Series(frequent), silver["word"].unique().str.to_lowercase()]).implode()
    lemma_counts = gold.group_by(_LOWER_LEMMA.alias("key"), UPOS).len()
    from_lexicons = (
        read_lexicons(workspace)
        .filter(LOWER.is_in(used) | LOWER.str.replace_all("ß", "ss").is_in(used))
        .with_columns(word=LOWER, key=_LOWER_LEMMA)
        .join(lemma_counts, on=["key", "upos"], how="left")
        # Among homographs, prefer a lemma of the treebanks, then the one closest to the form.
        .with_columns(
            pl.col("len").fill_null(0),
            is_base=pl.col("key") == WORD,
            has_same_vowel=WORD.str.strip_suffix("s").str.tail(1) == LEMMA.str.tail(1),
        )
        .sort("len", "is_base", "has_same_vowel", "lemma", descending=True)
        .select(_SCHEMA)
    )

    # The teacher's lemmas are often not words. Keep inflections of a base form that it also saw.
    predicted = _select_most_frequent(silver.filter(UPOS.is_in(["NOUN", "ADJ", "VERB"])))
    bases = predicted.filter(WORD == _LOWER_LEMMA)
    inflected = predicted.filter(WORD != _LOWER_LEMMA).join(bases, on=["lemma", "upos"], how="semi")
    trusted = pl.concat([from_gold, from_lexicons]).unique(["word", "upos"], keep="first")
    inflections = trusted.filter(WORD != _LOWER_LEMMA).select("upos", key="word")
    from_teacher = (
        pl.concat([inflected, bases.join(inflected, on=["lemma", "upos"], how="semi")])
        .with_columns(key=_LOWER_LEMMA)
        .join(inflections, on=["key", "upos"], how="anti")
        .select(_SCHEMA)
    )
    return pl.concat([trusted, from_teacher]).unique(["word", "upos"], keep="first").sort(_SCHEMA)


def _select_most_frequent(tokens: pl.DataFrame) -> pl.DataFrame:
    return tokens.group_by(LOWER, UPOS).agg(LEMMA.mode().min()).select(_SCHEMA)
