"""Repair of words broken at line ends, and of sources that replaced hyphens with spaces."""

import re
from collections import Counter
from collections.abc import Callable, Iterable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cptm_rs import _native
from cptm_rs.text.cleaning.patterns import replace_matches
from cptm_rs.text.cleaning.text_buffer import Flag, RowIndices, TextBuffer
from cptm_rs.text.cleaning.word_lists import load_word_list

_WORD = r"\p{L}+(?:-\p{L}+)*"
_HYPHENS = "-\u2010\u00ad\u00ac"
_BROKEN_WORD = rf"{_WORD}(?: ?[{_HYPHENS}][ \t]*[\r\n]\s*|[{_HYPHENS}] +){_WORD}"
_BROKEN_WORD_PARTS = re.compile(rf"(.+?)( ?[{_HYPHENS}]\s+)(.+)")

_MIN_FRAGMENT_RATIO = 20

_MIN_SAMPLE_BYTES = 1 << 18
_MAX_SAMPLE_BYTES = 16 << 20
_SAMPLE_GROWTH = 20
"""Sampled bytes per flagged byte, if all text is flagged. It falls with the flagged share."""

_MIN_UNPUNCTUATED_BYTES = 300
"""A shorter text, such as a title, can lack periods and commas by itself."""
_MIN_EXPECTED_HYPHENS = 30
_MAX_RELATIVE_HYPHEN_RATE = 0.05
_MIN_STRIPPED_SHARE = 0.02
_MIN_PHRASE_COUNT = 3
_MIN_SPACED_COUNT = 10


def count_spellings(buffer: TextBuffer) -> Counter[str]:
    """Count the unbroken words of a sample, whose size grows with the need for it."""
    flagged_bytes = int(buffer.texts.sizes[buffer.find_rows(Flag.BROKEN_WORD)].sum())
    flagged_share = flagged_bytes / max(int(buffer.texts.sizes.sum()), 1)
    limit = _MIN_SAMPLE_BYTES + int(_SAMPLE_GROWTH * flagged_share * flagged_bytes)
    rows = buffer.sample_rows(np.arange(len(buffer.texts)), min(limit, _MAX_SAMPLE_BYTES))
    return _count_words(
        (texts.str.replace_all(_BROKEN_WORD, " ") for texts in buffer.iter_batches(rows)), _WORD
    )


def _count_words(batches: Iterable[pl.Series], pattern: str) -> Counter[str]:
    counts = Counter[str]()
    for texts in batches:
        # The pattern runs once per distinct chunk, which is several times faster.
        chunks = texts.rename("word").str.split(" ").explode().value_counts()
        lowercase = pl.col("word").str.to_lowercase().str.replace_all("\u2019", "'")
        words = chunks.with_columns(lowercase.str.extract_all(pattern)).explode("word")
        counts.update(dict(words.drop_nulls().group_by("word").sum().rows()))
    return counts


def join_broken_words(texts: pl.Series, get_count: Callable[[str], int]) -> pl.Series:
    """Join the words that a line end broke. `get_count` gives a lower-case word's frequency."""
    # The second pass joins a word that is broken twice.
    for _ in range(2):
        previous = texts
        texts = replace_matches(texts, _BROKEN_WORD, lambda match: _join_word(match, get_count))
        if texts.equals(previous):
            break
    return texts


def _join_word(broken_word: str, get_count: Callable[[str], int]) -> str:
    parts = _BROKEN_WORD_PARTS.fullmatch(broken_word)
    assert parts is not None
    left, gap, right = parts.groups()
    closed, hyphenated = left + right, f"{left}-{right}"
    if "\u00ad" in gap:
        return closed
    closed_count, hyphenated_count = get_count(closed.lower()), get_count(hyphenated.lower())
    is_line_end = "\n" in gap or "\r" in gap
    if right in load_word_list("conjunctions"):
        # "sect-or" is one word; the Dutch "land- en tuinbouw" is not "landen".
        is_fragment = closed_count > _MIN_FRAGMENT_RATIO * get_count(left.lower())
        return closed if is_line_end and is_fragment else broken_word
    if closed_count or hyphenated_count:
        return closed if closed_count >= hyphenated_count else hyphenated
    is_dash = gap[0] == " " and (
        right[0].isupper() or (get_count(left.lower()) and get_count(right.lower()))
    )
    if is_dash or not is_line_end:
        return broken_word
    changes_case = right.istitle() or left[-1].isupper() != right[0].isupper()
    return hyphenated if changes_case or "-" in closed else closed


def learn_phrase_separators(buffer: TextBuffer, groupings: Iterable[pl.Series]) -> dict[str, str]:
    """Return the usual separator ("-", "'" or "") of each phrase that is not usually spaced.

    The result is empty unless part of the corpus lost its hyphens. Each of `groupings` assigns the
    texts to possible sources, such as speakers.
    """
    is_stripped = _flag_stripped_rows(buffer, groupings)
    sizes = buffer.texts.sizes
    if sizes[is_stripped].sum() <= _MIN_STRIPPED_SHARE * sizes.sum():
        return {}
    intact_rows, stripped_rows = (
        buffer.sample_rows(np.flatnonzero(mask), _MAX_SAMPLE_BYTES)
        for mask in (~is_stripped, is_stripped)
    )
    counts = _count_words(buffer.iter_batches(intact_rows), r"[\p{L}\d]+(?:['-][\p{L}\d]+)*")
    spellings = {
        word.replace(separator, " "): (count, separator)
        for word, count in sorted(counts.items(), key=lambda item: item[::-1])
        for separator in "-'"
        if count >= _MIN_PHRASE_COUNT and set(word) & set("-'") == {separator}
    }
    spaced_counts = _count_spaced_phrases(buffer, intact_rows, list(spellings))
    separators = {}
    for phrase, (count, separator) in spellings.items():
        closed_count = counts[phrase.replace(" ", "")] if separator == "-" else 0
        if count > spaced_counts[phrase]:
            separators[phrase] = separator if count >= closed_count else ""
    evidence = _count_spaced_phrases(buffer, stripped_rows, list(separators))
    return separators if evidence.total() >= _MIN_SPACED_COUNT else {}


def _flag_stripped_rows(buffer: TextBuffer, groupings: Iterable[pl.Series]) -> NDArray[np.bool_]:
    """Flag the long texts without punctuation, and the groups with almost no hyphens."""
    sizes, hyphen_counts = buffer.texts.sizes, buffer.hyphen_counts
    is_stripped = np.zeros(len(sizes), bool)
    is_stripped[buffer.find_rows(Flag.UNPUNCTUATED)] = True
    is_stripped &= (sizes >= _MIN_UNPUNCTUATED_BYTES) & (hyphen_counts == 0)
    rate = int(hyphen_counts.sum()) / max(int(sizes.sum()), 1)
    for groups in groupings:
        rows = pl.DataFrame({"group": groups, "size": sizes, "hyphens": hyphen_counts})
        expected = rate * pl.col("size")
        totals = rows.group_by("group").sum()
        stripped_groups = totals.filter(
            expected >= _MIN_EXPECTED_HYPHENS,
            pl.col("hyphens") < _MAX_RELATIVE_HYPHEN_RATE * expected,
        )["group"]
        if len(stripped_groups):
            is_stripped |= groups.is_in(stripped_groups.implode(), nulls_equal=True).to_numpy()
    return is_stripped


def _count_spaced_phrases(buffer: TextBuffer, rows: RowIndices, phrases: list[str]) -> Counter[str]:
    counts = Counter[str]()
    for texts in buffer.iter_batches(rows):
        batch_counts = _native.count_spaced_phrases(texts.to_list(), phrases, buffer.thread_count)
        counts.update(dict(zip(phrases, batch_counts, strict=True)))
    return counts


def respell_phrases(texts: pl.Series, separators: dict[str, str], thread_count: int) -> pl.Series:
    """Join each phrase of `separators` with its separator, and split other hyphenated words."""
    respelled = _native.respell_phrases(texts.to_list(), list(separators.items()), thread_count)
    return pl.Series(respelled, dtype=pl.String)
