"""Regular-expression replacements that call Python only for matching rows or distinct matches."""

from collections.abc import Callable

import polars as pl


def map_matching_rows(texts: pl.Series, pattern: str, function: Callable[[str], str]) -> pl.Series:
    """Apply `function` to the `texts` that contain `pattern`."""
    rows = texts.str.contains(pattern).arg_true()
    if rows.is_empty():
        return texts
    return texts.clone().scatter(rows, [function(text) for text in texts.gather(rows)])


def find_distinct_matches(texts: pl.Series, pattern: str) -> pl.Series:
    """Return each distinct match of `pattern` in `texts`."""
    return texts.str.extract_all(pattern).explode().drop_nulls().unique()


def replace_literals(texts: pl.Series, replacements: dict[str, str]) -> pl.Series:
    """Replace the leftmost longest occurrences of the keys of `replacements`."""
    if all(old == new for old, new in replacements.items()):
        return texts
    keys = sorted(replacements, key=len, reverse=True)
    return texts.str.replace_many(keys, [replacements[key] for key in keys], leftmost=True)


def replace_matches(texts: pl.Series, pattern: str, function: Callable[[str], str]) -> pl.Series:
    """Replace each match of `pattern`, which must not depend on its context, by `function`."""
    matches = find_distinct_matches(texts, pattern)
    return replace_literals(texts, {match: function(match) for match in matches})
