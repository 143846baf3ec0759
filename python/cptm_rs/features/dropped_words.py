"""The table of the words that the filters removed."""

from collections.abc import Iterable
from enum import StrEnum

import polars as pl

SCHEMA = pl.Schema({"word": pl.String, "class": pl.String, "count": pl.Int64, "reason": pl.String})


class DropReason(StrEnum):
    """Why a word was dropped. Where several apply, the first is recorded."""

    STOP_WORD = "stop word"
    NAME = "name"
    FORM_OF_ADDRESS = "form of address"
    BOILERPLATE = "boilerplate"
    FREQUENT = "frequent"
    WIDESPREAD = "widespread"
    RARE = "rare"
    NOT_SELECTED = "not selected"
    TOO_COMMON = "too common"
    """Format version 1 does not separate the four `COMMON_REASONS`."""


COMMON_REASONS = (
    DropReason.FORM_OF_ADDRESS,
    DropReason.BOILERPLATE,
    DropReason.FREQUENT,
    DropReason.WIDESPREAD,
)


def combine_dropped_words(tables: Iterable[pl.DataFrame], is_verbatim: bool) -> pl.DataFrame:
    """Return one row per word, class and reason, under the most frequent spelling, by count."""
    key = pl.col("word") if is_verbatim else pl.col("word").str.to_lowercase()
    return (
        pl.concat(table.select(SCHEMA.names()).cast(SCHEMA) for table in tables)
        .group_by("word", "class", "reason")
        .sum()
        .sort("count", "word", descending=True)
        .group_by(key.alias("key"), "class", "reason")
        .agg(pl.col("word").first(), pl.col("count").sum())
        .sort("count", "key", "class", "reason", descending=[True, False, False, False])
        .select(SCHEMA.names())
    )


def list_version_1_words(words: dict[DropReason, Iterable[str]]) -> pl.DataFrame:
    """Build the table from the lists of format version 1, which stores no classes or counts."""
    rows = [
        (word, None, None, reason.value)
        for reason, listed in words.items()
        for word in dict.fromkeys(listed)
    ]
    return pl.DataFrame(rows, SCHEMA, orient="row")
