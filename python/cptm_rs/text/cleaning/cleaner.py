"""The order of the repairs, and the spellings that cleaning learns from a corpus."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from cptm_rs._utils.threads import resolve_thread_count
from cptm_rs.readers.store import ContentStore, StoredTexts
from cptm_rs.text.cleaning import hyphens
from cptm_rs.text.cleaning.markup import decode_escapes, remove_html, remove_links
from cptm_rs.text.cleaning.mojibake import repair_encoding
from cptm_rs.text.cleaning.remarks import remove_remarks
from cptm_rs.text.cleaning.running_heads import MIN_PAGED_TEXT_BYTES, remove_running_heads
from cptm_rs.text.cleaning.text_buffer import Flag, Repair, TextBuffer

# Each repair can reveal work for a later one: "&lt;" for the parser, "\xe2\x80\x99" for ftfy.
_REPAIRS: list[tuple[str, Flag, Repair]] = [
    ("escape sequences", Flag.ESCAPE, decode_escapes),
    ("HTML", Flag.HTML, remove_html),
    ("a wrong encoding", Flag.ENCODING, repair_encoding),
    ("links or handles", Flag.LINK, remove_links),
]
_MIN_STORED_COUNT = 2


@dataclass(frozen=True)
class Cleaner:
    """The spellings of a corpus, with which new text is cleaned as that corpus was."""

    word_counts: dict[str, int] = field(default_factory=dict)
    """Frequencies of the words that decide whether a broken word keeps its hyphen."""
    separators: dict[str, str] = field(default_factory=dict)
    """The separator of each phrase. Empty unless part of the corpus had lost its hyphens."""

    def clean(self, texts: pl.Series, n_jobs: int | None) -> pl.Series:
        """Return the cleaned `texts`. Null becomes an empty text."""
        store = ContentStore(lambda *_: None)
        stored = store.get_texts(store.add_texts(texts.fill_null("")))
        stored, _, _ = clean_texts(stored, self, n_jobs)
        return pl.Series(stored.read_utf8(slice(None)), dtype=pl.Binary).cast(pl.String)

    def to_dict(self) -> dict[str, Any]:
        return {"word_counts": self.word_counts, "separators": self.separators}

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Cleaner:
        return cls(
            {str(word): int(count) for word, count in values["word_counts"].items()},
            {str(phrase): str(separator) for phrase, separator in values["separators"].items()},
        )


def clean_texts(
    texts: StoredTexts,
    cleaner: Cleaner | None,
    n_jobs: int | None,
    groupings: Iterable[pl.Series] = (),
) -> tuple[StoredTexts, Cleaner, dict[str, int]]:
    """Return the cleaned `texts`, their cleaner, and the number of changed texts by cause.

    Without a `cleaner`, one is learned from `texts`; each of `groupings` then assigns the texts to
    possible sources. With one, the result for a text does not depend on the other texts.
    """
    buffer = TextBuffer(texts, resolve_thread_count(n_jobs))
    row_counts = {
        cause: buffer.rewrite(buffer.find_rows(flag), repair) for cause, flag, repair in _REPAIRS
    }
    row_counts["running headers"] = buffer.rewrite(
        np.flatnonzero(buffer.texts.sizes >= MIN_PAGED_TEXT_BYTES), remove_running_heads
    )
    counts = cleaner.word_counts if cleaner else hyphens.count_spellings(buffer)
    stored_counts = {
        word: count for word, count in counts.items() if count >= _MIN_STORED_COUNT and "-" in word
    }
    row_counts["broken words"] = buffer.rewrite(
        buffer.find_rows(Flag.BROKEN_WORD),
        partial(hyphens.join_broken_words, get_count=_record_lookups(counts, stored_counts)),
    )
    row_counts["transcribers' remarks"] = buffer.rewrite(
        buffer.find_rows(Flag.BRACKET), remove_remarks
    )
    if cleaner is None:
        separators = hyphens.learn_phrase_separators(buffer, groupings)
        cleaner = Cleaner(dict(sorted(stored_counts.items())), separators)
    if cleaner.separators:
        row_counts["spelling variants"] = buffer.rewrite(
            np.arange(len(texts)),
            partial(
                hyphens.respell_phrases,
                separators=cleaner.separators,
                thread_count=buffer.thread_count,
            ),
        )
    return buffer.texts, cleaner, {cause: count for cause, count in row_counts.items() if count}


def _record_lookups(counts: dict[str, int], found: dict[str, int]) -> Callable[[str], int]:
    """Return a lookup in `counts` that copies each entry it finds to `found`."""

    def get_count(word: str) -> int:
        if count := counts.get(word, 0):
            found[word] = count
        return count

    return get_count
