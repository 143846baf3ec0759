"""The built-in languages. Each subdirectory holds one language's data; see docs/tagger.md."""

from cptm_rs.languages.definition import Language, TokenizerRules
from cptm_rs.languages.registry import (
    collect_words,
    get_language,
    get_languages,
    list_language_codes,
    resolve_language_code,
)

__all__ = [
    "Language",
    "TokenizerRules",
    "collect_words",
    "get_language",
    "get_languages",
    "list_language_codes",
    "resolve_language_code",
]
