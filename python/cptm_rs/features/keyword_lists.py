"""Reading of the keywords of labelled topics: the user's own, or a built-in set."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from cptm_rs import readers
from cptm_rs._utils.columns import find_column, find_first_column, format_cell, normalize_key
from cptm_rs.errors import InputError, SettingError
from cptm_rs.languages.registry import find_language_file, list_language_codes
from cptm_rs.readers.files import is_frame
from cptm_rs.storage.output import PATH_TYPES

type KeywordLists = dict[str, list[str]]
"""Each topic's distinct keywords, by its label, in the order of the topics."""
type Keywords = KeywordLists | Literal["cap"]

MAX_KEYWORDS = 20_000
_MAX_PHRASE_WORDS = 8
_TABLE_NAME = "The table of keywords (--keywords)"
_VALID_KEYWORD = re.compile(rf"[^\s*]{{2,}}\*|[^\s*]+( [^\s*]+){{0,{_MAX_PHRASE_WORDS - 1}}}")


def parse_keywords(source: Any) -> Keywords | None:
    """Return the lists of a mapping, a frame or a file. None and "cap" are returned as they are."""
    if source is None:
        return None
    if isinstance(source, str) and source.lower() == "cap":
        return "cap"
    if isinstance(source, Mapping):
        return _group_keywords(source.items())
    if isinstance(source, PATH_TYPES) and not Path(source).expanduser().exists():
        raise InputError(f"There is no file {source}; keywords (--keywords) takes a file or 'cap'.")
    if isinstance(source, PATH_TYPES) or is_frame(source):
        return _read_keyword_table(source)
    raise SettingError(
        f"keywords must be a mapping of labels to words, a table or 'cap', not {source!r}."
    )


def load_keyword_lists(keywords: Keywords, languages: Sequence[str]) -> KeywordLists:
    """Return `keywords`, or for "cap" the built-in set in the only one of `languages`."""
    if keywords != "cap":
        return keywords
    path = find_language_file(languages[0], "cap_keywords.tsv") if len(languages) == 1 else None
    if path is None:
        raise InputError(
            f"The keywords 'cap' need a corpus in one of {', '.join(list_language_codes())}; "
            "name its language (--language), or give a file of keywords."
        )
    return _read_keyword_table(path)


def _read_keyword_table(source: Any) -> KeywordLists:
    table = readers.read_table(source, ["topic", "word"])
    topic, word = (
        find_first_column(table, names) or find_column(table, names[0], _TABLE_NAME)
        for names in (["topic", "label"], ["word", "words", "keyword", "keywords"])
    )
    # A sheet often names a topic only in its first row, or in merged cells.
    return _group_keywords(zip(table[topic].forward_fill(), table[word], strict=True))


def _group_keywords(entries: Iterable[tuple[Any, Any]]) -> KeywordLists:
    """Group (label, keywords) pairs by label. Labels and keywords are compared without case."""
    labels: dict[str, str] = {}
    groups: dict[str, dict[str, str]] = {}
    for name, cell in entries:
        label, keywords = _normalize_text(name), _split_keywords(cell)
        if not label and keywords:
            raise InputError(f"The keyword {keywords[0]!r} has no topic.")
        if label:
            label = labels.setdefault(normalize_key(label).rstrip("."), label)
            group = groups.setdefault(label, {})
            for keyword in keywords:
                group.setdefault(keyword.lower(), keyword)
    lists = {label: list(group.values()) for label, group in groups.items()}
    _validate_lists(lists)
    return lists


def _split_keywords(cell: Any) -> list[str]:
    """Return the keywords of a collection, or of a string that separates them by commas."""
    items = cell if isinstance(cell, Iterable) and not isinstance(cell, str) else [cell]
    parts = (part for item in items for part in re.split(r"[,;|\n]", format_cell(item) or ""))
    return [keyword for part in parts if (keyword := _normalize_text(part).strip('"“”'))]


def _normalize_text(value: Any) -> str:
    return " ".join(unicodedata.normalize("NFC", format_cell(value) or "").split())


def _validate_lists(lists: KeywordLists) -> None:
    keywords = [keyword for group in lists.values() for keyword in group]
    if not 0 < len(keywords) <= MAX_KEYWORDS:
        raise InputError(
            f"keywords (--keywords) has {len(keywords):,} words; expected 1 to {MAX_KEYWORDS:,}."
        )
    if empty_labels := [label for label, group in lists.items() if not group]:
        raise InputError(f"The topic {empty_labels[0]!r} has no keyword.")
    if invalid := [keyword for keyword in keywords if not _VALID_KEYWORD.fullmatch(keyword)]:
        raise InputError(
            f"The keyword {invalid[0]!r} is invalid; expected at most {_MAX_PHRASE_WORDS} words, "
            "or a prefix of two or more letters followed by *."
        )
