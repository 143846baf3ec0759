"""Ranking and tabulation of words, shared by topics and opinions."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from cptm_rs._utils.arrays import FloatArray, IndexArray
from cptm_rs._utils.validation import validate_choice, validate_integer

RANKINGS = ("probability", "distinctiveness")


def is_by_probability(by: str) -> bool:
    """Validate `by` and return whether it is "probability"."""
    return validate_choice("by (--by)", by, RANKINGS) == "probability"


def find_top_indices(scores: FloatArray, n: int) -> IndexArray:
    """Return the indices of the `n` highest positive scores; ties go to the lower index."""
    indices = np.flatnonzero(scores > 0)
    if validate_integer("n (--words)", n, 1) < len(indices):
        indices = indices[scores[indices] >= np.partition(scores[indices], -n)[-n]]
    return indices[np.argsort(-scores[indices], kind="stable")[:n]]


def list_top_words(
    rows: Iterable[tuple[FloatArray, FloatArray]], vocabulary: pl.Series, n: int
) -> pl.DataFrame:
    """Return the top `n` words for each (scores, probabilities) pair of (n_words,) arrays."""
    top_words = [
        (indices := find_top_indices(scores, n), shares[indices], scores[indices])
        for scores, shares in rows
    ]
    return build_lists_from_rows(top_words, vocabulary)


def build_lists_from_rows(
    rows: Sequence[tuple[IndexArray, FloatArray, FloatArray]], vocabulary: pl.Series
) -> pl.DataFrame:
    """Return list columns from each row's (word indices, probabilities, scores)."""
    words, probabilities, scores = map(np.concatenate, zip(*rows, strict=True))
    row_indices = np.repeat(np.arange(len(rows)), [len(row[0]) for row in rows])
    return build_word_lists(row_indices, len(rows), vocabulary.gather(words), probabilities, scores)


def build_word_lists(
    rows: IndexArray, n_rows: int, words: pl.Series, probabilities: FloatArray, scores: FloatArray
) -> pl.DataFrame:
    """Group word entries by their index in `rows` into `n_rows` lists, which may be empty."""
    entries = {"row": rows, "words": words, "probability": probabilities, "score": scores}
    lists = pl.DataFrame(entries).group_by("row").agg(pl.all())
    all_rows = pl.DataFrame({"row": np.arange(n_rows)})
    table = all_rows.join(lists, on="row", how="left", maintain_order="left").drop("row")
    return table.select(pl.all().fill_null([]))


def format_word_table(table: pl.DataFrame, long: bool) -> pl.DataFrame:
    """Return a word list per row or, if `long`, a row per word with rank, probability and score."""
    if not long:
        return table.drop("probability", "score")
    ranked = table.filter(pl.col("words").list.len() > 0)
    ranked = ranked.insert_column(
        table.columns.index("words"), pl.int_ranges(1, pl.col("words").list.len() + 1).alias("rank")
    )
    return ranked.explode("rank", "words", "probability", "score").rename({"words": "word"})
