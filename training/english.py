"""Conversions that align the English treebank and the teacher's labels."""

import tempfile

import polars as pl
from treebanks import LEMMA, LOWER, UPOS, WORD, XPOS

import cptm_rs as cptm


def retag_function_words(silver: pl.DataFrame, gold: pl.DataFrame) -> pl.DataFrame:
    """Resolve the UD tags that spaCy's Penn tags leave ambiguous, with a tagger of `gold`."""
    sentences = silver.group_by("sentence", maintain_order=True).agg("word")["word"]
    with tempfile.NamedTemporaryFile() as file:
        file.write(cptm.train_tagger(gold, "en"))
        file.flush()
        tagged = cptm.tag(sentences, tagger=file.name)
    ud_tag = pl.lit(tagged["upos"])

    def are_both_in(*tags: str) -> pl.Expr:
        return UPOS.is_in(tags) & ud_tag.is_in(tags)

    is_ambiguous = (
        are_both_in("ADP", "SCONJ")
        | are_both_in("DET", "PRON")
        | (are_both_in("AUX", "VERB") & LEMMA.is_in(["be", "have", "do", "get", "'s", "'ve"]))
        | (are_both_in("ADV", "SCONJ", "PRON") & (XPOS == "WRB"))
        | ((XPOS == "TO") & (ud_tag == "PART"))
    )
    upos = pl.when(is_ambiguous).then(ud_tag).when(XPOS == "MD").then(pl.lit("AUX")).otherwise(UPOS)
    return silver.with_columns(upos=upos)


def retag_name_parts(gold: pl.DataFrame) -> pl.DataFrame:
    """Tag all of "United Nations" PROPN, as spaCy does, so that names yield no opinion words."""
    is_titled = WORD.str.contains(r"^\p{Lu}\p{Ll}")
    nationality = LOWER.str.contains("(an|ese|ish|i|ic|ch|arab|greek|swiss)$")
    is_inside = pl.col("sentence") == pl.col("sentence").shift()
    for _ in range(2):
        in_name = UPOS.is_in(["ADJ", "VERB"]) & is_titled & (UPOS.shift(-1) == "PROPN")
        gold = gold.with_columns(
            upos=pl.when(in_name & is_inside & ~nationality).then(pl.lit("PROPN")).otherwise(UPOS)
        )
    return gold


def join_hyphenated_words(silver: pl.DataFrame) -> pl.DataFrame:
    """Join "long-term" in two of three sentences: the tokenizer keeps it, treebanks split it."""
    is_word = WORD.str.contains(r"^\w+$")
    is_link = (WORD == "-") & ~pl.col("space") & (is_word & ~pl.col("space")).shift()
    is_link &= is_word.shift(-1) & (pl.col("sentence") % 3 > 0)
    continues = (is_link | is_link.shift()).fill_null(False)
    joined = silver.group_by((~continues).cum_sum().alias("token"), maintain_order=True).agg(
        pl.col("doc", "sentence", "weight").first(),
        pl.col("upos", "xpos", "lemma").last(),
        WORD.str.join(),
        last=WORD.last(),
        parts=pl.len(),
    )
    has_prefix = LOWER.str.contains("^(co|re|pre|de|sub|over|under|mis|vice|ex|self|e)-")
    modifies = UPOS.shift(-1).is_in(["NOUN", "ADJ", "PROPN"])
    upos = (
        pl.when((pl.col("parts") == 1) | (UPOS == "ADJ") | ~WORD.str.contains(r"\p{L}"))
        .then(UPOS)
        .when(WORD.str.contains(r"^\p{Lu}") & UPOS.is_in(["PROPN", "NUM"]))
        .then(pl.lit("PROPN"))
        .when(has_prefix & UPOS.is_in(["NOUN", "VERB", "ADV"]))
        .then(UPOS)
        .when((modifies & (XPOS != "NNS")) | XPOS.is_in(["VBN", "VBD", "RB"]))
        .then(pl.lit("ADJ"))
        .otherwise(pl.lit("NOUN"))
    )
    lemma = pl.when(upos == UPOS).then(WORD.str.strip_suffix(pl.col("last")) + LEMMA)
    xpos = pl.when(upos == UPOS).then(XPOS).otherwise(pl.lit(""))
    return joined.with_columns(upos=upos, xpos=xpos, lemma=lemma.otherwise(WORD))
