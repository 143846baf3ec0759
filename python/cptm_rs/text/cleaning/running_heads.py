"""Removal of the running headers and footers in text that was copied out of a PDF file."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from statistics import median

import polars as pl

MIN_PAGED_TEXT_BYTES = 25_000
_MIN_PAGE_COUNT = 12
_MIN_PAGE_LENGTH, _MAX_PAGE_LENGTH = 500, 15_000
_MAX_HEAD_LENGTH = 150
_MIN_DISTINCTIVE_LENGTH = 25
"""A head of this length may skip pages."""
_MIN_SHARE = 0.7
_MAX_SEED_COUNT = 300

_DIGIT = r"[0-9\x0e-\x1f]"
"""A font without a Unicode mapping turns digits into control characters."""
# A seed is a possible part of a head: the characters next to a number or a line's start.
_SEED_PATTERNS = (
    rf"(?:{_DIGIT}|\n)[ |\n]{{0,4}}\p{{L}}[^\n]{{9}}",
    # The longer seed is for a head that ends in a frequent word, such as the party's name.
    *(rf"[^\n]{{{length}}}\p{{L}}[ .|\n-]{{0,4}}{_DIGIT}" for length in (9, 19)),
)
_SEED_PADDING = "0123456789 .|\n-" + "".join(map(chr, range(0x0E, 0x20)))
_GLUED_PAGE_NUMBER = re.compile(r"[0-9]+[A-Z][a-z]")
_PAGE_NUMBER = re.compile(rf"[ |\n-]{{0,5}}{_DIGIT}{{1,4}}")


def remove_running_heads(texts: pl.Series) -> pl.Series:
    """Remove the words that recur beside a number at page-like intervals, outside sentences."""
    rows = (texts.str.count_matches("\n", literal=True) >= _MIN_PAGE_COUNT).arg_true()
    cleaned = [_remove_heads(text) for text in texts.gather(rows)]
    return texts.clone().scatter(rows, cleaned) if cleaned else texts


def _remove_heads(text: str) -> str:
    pieces, position = [], 0
    for start, end in sorted(_find_heads(text)):
        pieces.append(text[position:start])
        position = max(position, end)
    return "\n".join([*pieces, text[position:]])


def _find_heads(text: str) -> Iterator[tuple[int, int]]:
    """Yield the span of each head with its page number."""
    series, heads = pl.Series([text]), list[str]()
    matches = (match for p in _SEED_PATTERNS for match in series.str.extract_all(p).item())
    seeds = Counter(match.strip(_SEED_PADDING) for match in matches)
    for seed, count in seeds.most_common(_MAX_SEED_COUNT):
        if count < _MIN_PAGE_COUNT:
            break
        if any(seed in head for head in heads):
            continue
        starts = [match.start() for match in re.finditer(re.escape(seed), text)]
        # The heads of two facing pages are often adjacent.
        gaps = [end - start for start, end in pairwise(starts) if end - start > _MAX_HEAD_LENGTH]
        if (
            len(gaps) + 1 < _MIN_PAGE_COUNT
            or not _MIN_PAGE_LENGTH <= median(gaps) <= _MAX_PAGE_LENGTH
        ):
            continue
        before = _find_common_prefix([_read_backwards(text, start) for start in starts])[::-1]
        head = before + _find_common_prefix([text[i : i + _MAX_HEAD_LENGTH] for i in starts])
        head = head.strip()
        is_distinctive, is_regular = len(head) >= _MIN_DISTINCTIVE_LENGTH, _are_regular(gaps)
        if not is_distinctive and not is_regular:
            continue
        spans = [_add_page_number(text, *m.span()) for m in re.finditer(re.escape(head), text)]
        is_title = is_distinctive and is_regular and _is_numbered_title(text, head, spans)
        match_count = sum(
            _has_number(text[start:end]) and (is_title or _is_outside_sentence(text, start, end))
            for start, end in spans
        )
        if match_count >= max(_MIN_SHARE * len(starts), _MIN_PAGE_COUNT):
            heads.append(head)
            yield from spans


def _are_regular(gaps: list[int]) -> bool:
    page_length = median(gaps)
    # About half of the gaps between random positions are in this range.
    regular_count = sum(0.4 * page_length <= gap <= 2.2 * page_length for gap in gaps)
    return regular_count >= _MIN_SHARE * len(gaps)


def _read_backwards(text: str, end: int) -> str:
    return text[max(end - _MAX_HEAD_LENGTH, 0) : end][::-1]


def _find_common_prefix(strings: list[str]) -> str:
    """Return the longest prefix that most of `strings` have."""
    prefix = ""
    for length in range(1, _MAX_HEAD_LENGTH):
        candidate, count = Counter(string[:length] for string in strings).most_common(1)[0]
        if count < _MIN_SHARE * len(strings):
            break
        prefix = candidate
    return prefix


def _add_page_number(text: str, start: int, end: int) -> tuple[int, int]:
    before, after = _PAGE_NUMBER.match(_read_backwards(text, start)), _PAGE_NUMBER.match(text, end)
    return start - (before.end() if before else 0), after.end() if after else end


def _is_numbered_title(text: str, head: str, spans: list[tuple[int, int]]) -> bool:
    """Whether `head` is capitalized, and its `spans` differ in their page numbers."""
    variant_count = len({text[start:end] for start, end in spans})
    return head.lstrip(_SEED_PADDING)[:1].isupper() and variant_count >= _MIN_PAGE_COUNT


def _has_number(head: str) -> bool:
    """Whether `head` has a page number or a year."""
    return bool(re.search(rf"^{_DIGIT}|{_DIGIT}$|[0-9]{{4}}", head))


def _is_outside_sentence(text: str, start: int, end: int) -> bool:
    """Whether the span starts or ends a line, or has no space beside a word."""
    is_glued = text[max(start - 1, 0) : start].isalpha() or text[end : end + 1].isalpha()
    is_glued |= bool(_GLUED_PAGE_NUMBER.match(text, start))
    return is_glued or "\n" in text[max(start - 2, 0) : end + 2]
