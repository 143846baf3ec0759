"""Suggestions for a word that a vocabulary lacks."""

import difflib

import polars as pl

_MAX_SUGGESTIONS = 5


def format_near_matches(word: str, vocabulary: pl.Series) -> str:
    """Return the end of a sentence, which suggests the similar words of `vocabulary`."""
    lowercase_vocabulary, lowercase_word = vocabulary.str.to_lowercase(), word.lower()
    by_key = dict(zip(lowercase_vocabulary, vocabulary, strict=True))
    similar_words = [
        by_key[key]
        for key in difflib.get_close_matches(lowercase_word, by_key, _MAX_SUGGESTIONS, 0.75)
    ]
    compounds = vocabulary.filter(
        lowercase_vocabulary.str.contains(lowercase_word, literal=True)
    ).head(2 * (len(lowercase_word) > 3))
    suggestions = ", ".join(dict.fromkeys([*similar_words, *compounds]))
    return f"; near matches: {suggestions}." if suggestions else "."
