"""Convert CGN and Penn Treebank tags to Universal Dependencies (UPOS) tags."""

import polars as pl

from cptm_rs._utils.columns import format_values
from cptm_rs.errors import InputError

# Under each UPOS tag: CGN (Dutch) tags, with their first feature where it matters; then Penn.
_TAGS_BY_UPOS = {
    "ADJ": "TW(rang JJ JJR JJS AFX",
    "ADP": "VZ IN RP",
    "ADV": "BW RB RBR RBS WRB",
    "AUX": "MD",
    "CCONJ": "VG CC CONJ",
    "DET": "LID DT PDT WDT",
    "INTJ": "TSW UH",
    "NOUN": "N NN NNS",
    "NUM": "TW CD",
    "PART": "POS TO",
    "PRON": "VNW PRP PRP$ WP WP$ EX",
    "PROPN": "N(eigen SPEC(deeleigen NNP NNPS",
    "PUNCT": "LET . , : `` '' -LRB- -RRB- HYPH NFP",
    "SCONJ": "VG(onder",
    "SYM": "SPEC(symb $ #",
    "VERB": "WW VB VBD VBG VBN VBP VBZ",
    "X": "SPEC FW LS ADD GW _",
}
_UPOS_BY_TAG = {tag: upos for upos, tags in _TAGS_BY_UPOS.items() for tag in [upos, *tags.split()]}


def validate_tags(tags: pl.Series, origin: object) -> None:
    """Raise `InputError` if more than 20% of `tags` are not UPOS, CGN or Penn tags."""
    unknown_tags = [tag for tag in tags.unique() if _get_upos(tag) is None]
    if unknown_tags and tags.is_in(unknown_tags).sum() > len(tags) / 5:
        raise InputError(
            f"{origin} has part-of-speech tags that are not UPOS, CGN or Penn: "
            f"{format_values(sorted(unknown_tags)[:8])}."
        )


def convert_to_upos(words: pl.DataFrame) -> pl.DataFrame:
    """Map the `upos` column to UPOS, and replace each missing lemma with the word."""
    upos_by_tag = {tag: _get_upos(tag) or "X" for tag in words["upos"].unique()}
    lemma = pl.when(pl.col("lemma").is_in(["", "_"])).then("word").otherwise("lemma")
    return words.with_columns(
        lemma=lemma, upos=pl.col("upos").replace_strict(upos_by_tag, return_dtype=pl.String)
    )


def is_cgn_tagset(tags: pl.Series) -> bool:
    """Return whether `tags` are from the CGN tagset, which implies Dutch."""
    return bool(tags.str.contains(r"^(WW|VZ|LID|VNW)\b").any())


def _get_upos(tag: str) -> str | None:
    head, _, features = tag.partition("(")
    first_feature = features.rstrip(")").partition(",")[0]
    return _UPOS_BY_TAG.get(f"{head}({first_feature}") or _UPOS_BY_TAG.get(head.upper() or "X")
