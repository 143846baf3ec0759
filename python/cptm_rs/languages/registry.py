"""Lookup of the language directories, which are read on first use."""

import re
from collections.abc import Collection
from functools import cache
from pathlib import Path

from cptm_rs.languages.definition import Language

_DIRECTORY = Path(__file__).parent


@cache
def list_language_codes() -> tuple[str, ...]:
    """Return the codes of the built-in languages, in alphabetical order."""
    return tuple(sorted(path.parent.name for path in _DIRECTORY.glob("*/language.toml")))


@cache
def get_language(code: str) -> Language:
    """Return the language of one of `list_language_codes()`."""
    return Language.load(_DIRECTORY / code)


def find_language_file(code: str, name: str) -> Path | None:
    """Return the path of a data file, or None if `code` is not a built-in language."""
    return _DIRECTORY / code / name if code in list_language_codes() else None


def get_languages(codes: Collection[str | None] | None = None) -> list[Language]:
    """Return the built-in languages among `codes`, or all of them."""
    built_in = list_language_codes()
    return [get_language(code) for code in built_in if codes is None or code in codes]


def collect_words(key: str, codes: Collection[str | None] | None = None) -> list[str]:
    """Return the distinct words of the `Language` attribute `key` in `get_languages(codes)`."""
    words = (word for language in get_languages(codes) for word in getattr(language, key))
    return list(dict.fromkeys(words))


def resolve_language_code(name: str) -> str:
    """Return `de` for German, Deutsch, DE or de-AT; an unknown name is returned in lower case."""
    key = re.split(r"[-_]", name.strip().lower())[0]
    if key in list_language_codes():
        return key
    matches = (
        language.code
        for language in get_languages()
        if key == language.name.lower() or key in language.aliases
    )
    return next(matches, key)
