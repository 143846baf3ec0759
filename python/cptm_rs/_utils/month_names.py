"""Month and weekday names, from the Unicode CLDR data in Babel."""

import unicodedata
from collections.abc import Iterable
from functools import cache
from itertools import product

from cptm_rs.languages import collect_words

_FILLERS = {
    *("st", "nd", "rd", "th", "ste", "de", "e", "er", "a", "o"),
    *("of", "the", "den", "der", "le", "el", "del", "di"),
    *("tues", "thur", "thurs", "ma", "wo", "do", "vr", "za", "zo"),
}
"""Ordinal suffixes, articles and weekday abbreviations."""


def find_month(words: Iterable[str]) -> int | None:
    """Return the month that `words` name, 0 if they name none, or None if one is unknown."""
    months, weekdays = _load_names()
    keys = [key for key in map(_fold_word, words) if key not in _FILLERS]
    # A name such as "mar" is both a weekday and a month; the weekday comes first.
    if keys and keys[0] in weekdays and (len(keys) > 1 or keys[0] not in months):
        keys.pop(0)
    if len(keys) == 2 and keys[1] in weekdays:
        keys.pop()
    return (months.get(keys[0]) if len(keys) == 1 else None) if keys else 0


def _fold_word(word: str) -> str:
    return "".join(filter(str.isalpha, unicodedata.normalize("NFKD", word.lower())))


@cache
def _load_names() -> tuple[dict[str, int], set[str]]:
    from babel.dates import get_day_names, get_month_names

    months: dict[str, int] = {"mrz": 3, "maerz": 3}
    weekdays: set[str] = set()
    for locale, width, context in product(
        collect_words("locales"), ("wide", "abbreviated"), ("format", "stand-alone")
    ):
        for number, name in get_month_names(width, context, locale).items():  # type: ignore[arg-type]
            months.setdefault(_fold_word(name), number)
        for name in get_day_names(width, context, locale).values():  # type: ignore[arg-type]
            weekdays.add(_fold_word(name))
    return months, weekdays
