"""Detect the rows that are not in the tagger's language."""

import re

from cptm_rs._utils.threads import resolve_thread_count
from cptm_rs.languages import get_language, list_language_codes
from cptm_rs.readers import StoredTexts
from cptm_rs.text.language import (
    CERTAIN_COVERAGE,
    FOREIGN_COVERAGE,
    identify_languages,
)
from cptm_rs.text.taggers import NativeTagger, Tagger, iter_text_batches

_UNKNOWN_LANGUAGE = "unknown"
_MAX_UNKNOWN_COVERAGE = 0.2
"""Dictionary coverage below which a row in no identifiable language is foreign."""
_MAX_PASSAGE_BYTES = 5000
_SAMPLE_BYTES, _SAMPLE_WORDS = 2_000_000, 1000
_LONG_PHRASE = re.compile(r"(?:\b[a-zà-ÿ]{2,}\b[^a-zà-ÿ]+){5}")
"""Five lower-case words in a row. Names, codes and tables of numbers are in no language."""


def find_foreign_rows(texts: StoredTexts, tagger: Tagger, n_jobs: int | None) -> dict[int, str]:
    """Return the language of each of `texts` that is not in that of `tagger`, by row index."""
    if not isinstance(tagger, NativeTagger) or not tagger.has_tags:
        return {}
    is_built_in = tagger.language in list_language_codes()
    if is_built_in:
        expected = get_language(str(tagger.language)).name
    elif (identified := _identify_main_language(texts)) is not None:
        expected = identified
    else:
        return {}
    thread_count, row, language_by_row = resolve_thread_count(n_jobs), 0, {}
    for batch in iter_text_batches(texts, tagger.get_batch_bytes(thread_count), lambda _: None):
        names = identify_languages(batch, expected, thread_count)
        for index in (index for index, name in enumerate(names) if name != expected):
            passage = batch[index][:_MAX_PASSAGE_BYTES].decode(errors="ignore")
            if name := names[index]:
                # Without a profile, a language can be mistaken for a related one that has one.
                max_coverage = CERTAIN_COVERAGE if is_built_in else FOREIGN_COVERAGE
            elif is_built_in and _LONG_PHRASE.search(passage):
                name, max_coverage = _UNKNOWN_LANGUAGE, _MAX_UNKNOWN_COVERAGE
            else:
                continue
            if tagger.model.compute_coverage(passage) < max_coverage:
                language_by_row[row + index] = name
        row += len(batch)
    return language_by_row


def _identify_main_language(texts: StoredTexts) -> str | None:
    """Return the language of evenly spaced words of evenly spaced `texts`."""
    step = 1 + int(texts.sizes.sum()) // _SAMPLE_BYTES
    words = b" ".join(texts.read_utf8(slice(None, None, step))).split()
    return identify_languages([b" ".join(words[:: 1 + len(words) // _SAMPLE_WORDS])])[0]
