"""Dictionaries of two-sided scales: the built-in left-right scale, and the user's own."""

import re
from importlib.resources import files
from typing import Any

import polars as pl

from cptm_rs._utils.columns import find_column, find_first_column, format_values, normalize_keys
from cptm_rs._utils.logging import logger
from cptm_rs.errors import InputError
from cptm_rs.readers import read_table
from cptm_rs.text import normalize_spelling

LEFT_RIGHT = "left_right"
SUBSCALES = ("economic", "social")
MAX_CONCEPTS = 5_000
MAX_SCALES = 50

CONCEPT_SCHEMA = pl.Schema(
    {
        "scale": pl.String(),
        "subscale": pl.String(),
        "side": pl.String(),
        "sign": pl.Int8(),
        "concept": pl.String(),
        "patterns": pl.List(pl.String),
    }
)
"""One row per concept. A pattern is one or more lower-case words; `*` ends a prefix."""

_TABLE_NAME = "The dictionary (--dictionary)"
_DEFAULT_SCALE = "dictionary"
_LOW_SIDES = r"^(-.*|0|l|left|low|neg(ative)?|against|anti.*|con(tra)?|no)$"
_HIGH_SIDES = r"^(\+.*|r|right|high|pos(itive)?|for|pro([-_ ].*)?|yes)$"
_RESERVED_NAMES = re.compile(
    rf"{LEFT_RIGHT}|{'|'.join(SUBSCALES)}|perspective|speakers?|opinion_words|dim\d+"
    r"|.*_(low|high|deviation)"
)
_VALID_PATTERN = r"^[^\s*]+\*?( [^\s*]+\*?){0,7}$"
_LANGUAGE_ALIASES = {"nb": "no", "nn": "no"}


def load_left_right(language: str | None) -> pl.DataFrame:
    """Return the built-in concepts in `CONCEPT_SCHEMA`; empty if `language` has none."""
    content = files(__package__).joinpath("left_right.tsv").read_bytes()
    table = pl.read_csv(content, separator="\t")
    code = _LANGUAGE_ALIASES.get(language or "", language)
    if code not in table.columns[3:]:
        return CONCEPT_SCHEMA.to_frame()
    return table.select(
        pl.lit(LEFT_RIGHT).alias("scale"),
        "subscale",
        "side",
        pl.col("side").replace_strict({"left": -1, "right": 1}).alias("sign"),
        "concept",
        pl.col(code).str.split(",").alias("patterns"),
    ).cast(CONCEPT_SCHEMA)


def read_dictionary(source: Any, language: str | None) -> pl.DataFrame:
    """Return the concepts of a user's file or frame in `CONCEPT_SCHEMA`.

    Its columns are `side` and `word` (or the code of `language`), and optionally `scale` and
    `concept`. A cell may list several patterns, separated by commas.
    """
    if source is None:
        return CONCEPT_SCHEMA.to_frame()
    table = read_table(source, ["side", "word", "scale", "concept"])
    side = find_column(table, "side", _TABLE_NAME)
    word = find_first_column(table, ["word", "words", *([language] if language else [])])
    word = word or find_column(table, "word", _TABLE_NAME)
    scale, concept = (find_first_column(table, [name]) for name in ("scale", "concept"))
    table = table.drop_nulls(word)
    for column in filter(None, (scale, side)):
        if table[column].has_nulls():
            example = table.filter(pl.col(column).is_null())[word][0]
            raise InputError(f"{_TABLE_NAME} gives {example!r} no {column}.")
    patterns = normalize_spelling(pl.col("pattern")).str.to_lowercase()
    entries = (
        table.select(
            scale=normalize_keys(table[scale]) if scale else pl.lit(_DEFAULT_SCALE),
            side=normalize_keys(table[side]),
            concept=pl.col(concept) if concept else pl.lit(None, pl.String),
            pattern=pl.col(word).str.split(","),
        )
        .explode("pattern")
        .with_columns(patterns.str.replace_all(r"\s+", " ").str.strip_chars())
        .filter(pl.col("pattern") != "")
        .with_columns(pl.col("concept").fill_null(pl.col("pattern")))
    )
    _validate_entries(entries)
    concepts = entries.group_by("scale", "side", "concept", maintain_order=True).agg(
        patterns=pl.col("pattern").unique(maintain_order=True)
    )
    if concepts.height > MAX_CONCEPTS or concepts["scale"].n_unique() > MAX_SCALES:
        raise InputError(
            f"{_TABLE_NAME} has {concepts.height:,} concepts in {concepts['scale'].n_unique():,} "
            f"scales; the limits are {MAX_CONCEPTS:,} and {MAX_SCALES}. "
            "The column 'concept' groups words."
        )
    scales = map(_assign_signs, concepts.partition_by("scale", maintain_order=True))
    return (
        pl.concat(scales).with_columns(subscale=None).select(*CONCEPT_SCHEMA).cast(CONCEPT_SCHEMA)
    )


def _validate_entries(entries: pl.DataFrame) -> None:
    if entries.is_empty():
        raise InputError(f"{_TABLE_NAME} has no words.")
    if len(invalid := entries.filter(~pl.col("pattern").str.contains(_VALID_PATTERN))["pattern"]):
        raise InputError(
            f"{_TABLE_NAME} has the pattern {invalid[0]!r}; expected at most 8 words, "
            "with * only at the end of a word."
        )
    is_two_sided = pl.col("side").n_unique().over("scale", "pattern") > 1
    if len(ambiguous := entries.filter(is_two_sided)["pattern"]):
        raise InputError(f"{_TABLE_NAME} has {ambiguous[0]!r} on both sides of one scale.")
    for name in entries["scale"].unique(maintain_order=True):
        if _RESERVED_NAMES.fullmatch(name):
            raise InputError(f"{_TABLE_NAME} names a scale {name!r}, which is a result column.")


def _assign_signs(concepts: pl.DataFrame) -> pl.DataFrame:
    """Add `sign` to one scale's concepts. Unless their names tell, the first side is negative."""
    scale, sides = concepts["scale"][0], concepts["side"].unique(maintain_order=True)
    if len(sides) != 2:
        raise InputError(
            f"{_TABLE_NAME} gives the scale {scale!r} the sides {format_values(sides)}; "
            "expected exactly two."
        )
    ranks = sides.str.contains(_HIGH_SIDES).cast(int) - sides.str.contains(_LOW_SIDES).cast(int)
    low, high = sides.reverse() if ranks[0] > ranks[1] else sides
    logger.info(f"The scale {scale!r} runs from {low!r} (negative) to {high!r} (positive).")
    return concepts.with_columns(sign=pl.col("side").replace_strict({low: -1, high: 1}))
