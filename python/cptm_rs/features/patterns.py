"""Compilation of tag patterns such as `<ADJ>*<NOUN>+` to regexes over one letter per token."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NoReturn

from cptm_rs.errors import SettingError, escape_controls

UPOS = (
    *("ADJ", "ADP", "ADV", "AUX", "CCONJ", "DET", "INTJ", "NOUN", "NUM"),
    *("PART", "PRON", "PROPN", "PUNCT", "SCONJ", "SYM", "VERB", "X"),
)
TAG_CODES = {tag: chr(ord("a") + index) for index, tag in enumerate(UPOS)}

STRATEGIES = {
    "nouns": "<NN.*>+",
    "nouns-verbs": "<NN.*>+, <VB.*>+",
    "adjectives-nouns": "<JJ.*>*<NN.*>+",
    "adjectives-nouns-verbs": "<JJ.*>*<NN.*>+, <VB.*>+",
    "words": "<.*>",
}

# UPOS cannot tell the Penn tags of one group apart, so a pattern takes all of them or none.
_PENN_GROUPS = {
    "NN NNS": "NOUN",
    "NNP NNPS": "PROPN",
    "VB VBD VBG VBN VBP VBZ": "VERB AUX",
    "JJ JJR JJS": "ADJ",
    "RB RBR RBS": "ADV",
    "IN": "ADP SCONJ",
    "DT": "DET",
    "CD": "NUM",
    "CC": "CCONJ",
    "PRP PRP$": "PRON",
    "UH": "INTJ",
}
_PENN_WITHOUT_UPOS = "EX FW LS MD PDT POS RP TO WDT WP WP$ WRB"
_PENN = " ".join([*_PENN_GROUPS, _PENN_WITHOUT_UPOS]).split()

_REPEAT = re.compile(r"[*+?]|\{(\d{0,9})(,?)(\d{0,9})\}")
_RULE_ENDS = ",;\n"
_MAX_TAGS = 1000
"""Limit per rule, with counted repetitions expanded."""
_MAX_DEPTH = 20


@dataclass(frozen=True)
class Grammar:
    """A compiled pattern."""

    rules: tuple[str, ...]
    """Regular expressions over `TAG_CODES`. Each applies to the tokens not yet chunked."""
    tags: tuple[str, ...]
    """The tags that a chunk can hold."""


def parse_chunks(chunks: Any) -> str:
    """Validate a strategy name, a pattern or a list of them, and return one pattern string."""
    parts = list(chunks) if isinstance(chunks, list | tuple) else [chunks]
    if not parts or not all(isinstance(part, str) for part in parts):
        raise SettingError(f"chunks (--chunks) must be a name or a tag pattern, not {chunks!r}.")
    if unknown := [p for p in parts if "<" not in p and p.strip().lower() not in STRATEGIES]:
        raise SettingError(
            f"chunks (--chunks) must be one of {', '.join(STRATEGIES)}, or a tag pattern such as "
            f"'<ADJ>*<NOUN>+', not {unknown[0]!r}."
        )
    pattern = ", ".join(STRATEGIES.get(part.strip().lower(), part.strip()) for part in parts)
    compile_pattern(pattern)
    return pattern


@lru_cache(maxsize=64)
def compile_pattern(pattern: str) -> Grammar:
    """Compile `pattern`, or raise a `SettingError` that points at the invalid character."""
    return _Parser(pattern).parse_grammar()


@dataclass(frozen=True)
class _Fragment:
    """The regular expression of a subpattern; `size` is its expanded number of tags."""

    expression: str
    may_be_empty: bool
    size: int


class _Parser:
    """Recursive-descent parser. It rejects the forms on which regex engines disagree."""

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        self.index = 0
        self.tags: set[str] = set()

    def parse_grammar(self) -> Grammar:
        rules: list[str] = []
        while not rules or self._peek_character():
            rules.append(self._parse_alternation(0).expression)
            if self._peek_character() == ")":
                self._raise_error("this ) has no matching (")
            self.index += 1
            while self._peek_character() == "\n":
                self.index += 1
        return Grammar(tuple(rules), tuple(sorted(self.tags)))

    def _peek_character(self) -> str:
        while self.pattern[self.index : self.index + 1] in (" ", "\t", "\r"):
            self.index += 1
        return self.pattern[self.index : self.index + 1]

    def _raise_error(self, problem: str, index: int | None = None) -> NoReturn:
        index = self.index if index is None else index
        displayed = re.sub(r"\s", " ", self.pattern)
        raise SettingError(
            f"In chunks (--chunks), at character {index + 1}, {problem}:",
            f"  {displayed}",
            f"  {' ' * len(escape_controls(displayed[:index]))}^",
        )

    def _parse_alternation(self, depth: int) -> _Fragment:
        start_indices, options = [self.index], [self._parse_sequence(depth)]
        while self._peek_character() == "|":
            self.index += 1
            start_indices.append(self.index)
            options.append(self._parse_sequence(depth))
        if len(options) == 1:
            return options[0]
        for index, option in zip(start_indices, options, strict=True):
            if option.may_be_empty:
                self._raise_error("this alternative can match the empty sequence", index)
        expression = "|".join(option.expression for option in options)
        return self._validate_size(
            _Fragment(expression, False, sum(option.size for option in options))
        )

    def _parse_sequence(self, depth: int) -> _Fragment:
        fragments = [self._parse_repetition(depth)]
        while self._peek_character() not in ("", "|", ")", *_RULE_ENDS):
            fragments.append(self._parse_repetition(depth))
        expression = "".join(fragment.expression for fragment in fragments)
        may_be_empty = all(fragment.may_be_empty for fragment in fragments)
        return self._validate_size(
            _Fragment(expression, may_be_empty, sum(fragment.size for fragment in fragments))
        )

    def _parse_repetition(self, depth: int) -> _Fragment:
        fragment = self._parse_group(depth) if self._peek_character() == "(" else self._parse_tag()
        self._peek_character()
        if not (repeat := _REPEAT.match(self.pattern, self.index)):
            return fragment
        if fragment.may_be_empty:
            self._raise_error("the repeated element can match the empty sequence")
        if repeat[0] in "*+?":
            min_count, max_count = int(repeat[0] == "+"), 1 if repeat[0] == "?" else None
        else:
            min_count = int(repeat[1] or 0)
            max_count = int(repeat[3]) if repeat[3] else None if repeat[2] else min_count
        if max_count is not None and max_count < max(min_count, 1):
            self._raise_error(f"{repeat[0]} allows no word")
        expression = f"{fragment.expression}{{{min_count},{max_count or ''}}}"
        fragment = self._validate_size(
            _Fragment(expression, min_count == 0, fragment.size * (max_count or max(min_count, 1)))
        )
        self.index = repeat.end()
        return fragment

    def _validate_size(self, fragment: _Fragment) -> _Fragment:
        if fragment.size > _MAX_TAGS:
            self._raise_error(f"the expanded pattern exceeds {_MAX_TAGS:,} tags")
        return fragment

    def _parse_group(self, depth: int) -> _Fragment:
        opening = self.index
        if depth == _MAX_DEPTH:
            self._raise_error(f"the nesting depth exceeds {_MAX_DEPTH}")
        self.index += 1
        inner = self._parse_alternation(depth + 1)
        if self._peek_character() != ")":
            self._raise_error("this ( is never closed", opening)
        self.index += 1
        return _Fragment(f"(?:{inner.expression})", inner.may_be_empty, inner.size)

    def _parse_tag(self) -> _Fragment:
        if self._peek_character() != "<":
            self._raise_error("a tag such as <NOUN> is expected")
        if not (match := re.compile("<([^<>]*)>").match(self.pattern, self.index)):
            self._raise_error("this < is never closed")
        tags = self._resolve_tags("".join(match[1].split()))
        self.tags |= tags
        self.index = match.end()
        return _Fragment(f"[{''.join(sorted(TAG_CODES[tag] for tag in tags))}]", False, 1)

    def _resolve_tags(self, expression: str) -> set[str]:
        """Return the UPOS tags denoted by `expression`, the text between < and >."""
        tags, penn = set(), set()
        for option in [expression] if "(" in expression else expression.split("|"):
            as_upos, as_penn = self._match_tags(option, UPOS), self._match_tags(option, _PENN)
            if not as_upos and not as_penn:
                self._raise_error(f"{option!r} is neither a Penn tag nor one of {', '.join(UPOS)}")
            if as_upos and as_penn and len(as_upos) < len(UPOS):
                self._raise_error(
                    f"{option!r} matches both UPOS tags ({_format_tags(as_upos)}) and Penn tags "
                    f"({_format_tags(as_penn)}), so list the tags explicitly"
                )
            tags |= as_upos
            penn |= set() if as_upos else as_penn
        for group, upos in _PENN_GROUPS.items():
            members = set(group.split())
            if members <= penn:
                tags.update(upos.split())
            elif members & penn:
                self._raise_error(
                    f"UPOS tags cannot tell {_format_tags(members & penn)} from "
                    f"{_format_tags(members - penn)}, so write <{upos.replace(' ', '|')}>"
                )
        # Modal verbs are AUX, so they come with the verbs.
        if unmapped := penn & set(_PENN_WITHOUT_UPOS.split()) - (
            {"MD"} if "AUX" in tags else set()
        ):
            self._raise_error(f"UPOS has no tag for just {_format_tags(unmapped)}")
        return tags

    def _match_tags(self, expression: str, tags: Iterable[str]) -> set[str]:
        if not re.fullmatch(r"[\w.*+?|()$\\^\[\]-]*", expression) or "[[" in expression:
            self._raise_error(f"{expression!r} is not an expression for tags")
        try:
            return {tag for tag in tags if tag == expression or re.fullmatch(expression, tag)}
        except re.error as error:
            self._raise_error(f"{expression!r} is not an expression for tags ({error.msg})")


def _format_tags(tags: Iterable[str]) -> str:
    return ", ".join(sorted(tags))
