"""Language detection.

A tagger's coverage of a passage is the share of the passage's words that the tagger knows.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np
import polars as pl

from cptm_rs import _native
from cptm_rs._utils.logging import logger
from cptm_rs.errors import InputError, SettingError
from cptm_rs.languages import (
    get_language,
    get_languages,
    list_language_codes,
    resolve_language_code,
)
from cptm_rs.readers import StoredTexts
from cptm_rs.text.taggers import RELEASE_0_2_LANGUAGES, BuiltInTagger, get_text_sizes
from cptm_rs.text.tokens import Tokens

_SAMPLE_TOKENS = 1000
_PASSAGE_COUNT = 200
_PASSAGE_CHARACTERS = 400
LIKELY_COVERAGE = 0.7
"""Coverage from which a passage may be in the tagger's language."""
CERTAIN_COVERAGE = 0.88
"""Coverage that overrides the character-based detector; Afrikaans stays below it."""
FOREIGN_COVERAGE = 0.45
"""Coverage below which a passage is not in the tagger's language."""
_MIN_DECLARED_SHARE = 0.4
"""Share of passages below which a declared language is rejected, if another has more."""
_MAX_FOREIGN_SHARE = 0.2
"""Share of passages in other languages above which the language must be declared."""
_WARNING_FOREIGN_SHARE = 0.03

_OTHER_TAGGERS_HINT = (
    "use --tagger spacy:MODEL, a file from `cptm-rs tagger train`, or --tagger none for plain words"
)


def normalize_language(language: str | None) -> str | None:
    """Return `en` for English, EN or en-GB, and unknown names in lowercase."""
    if language is None:
        return None
    if not isinstance(language, str) or not language.strip():
        raise SettingError(f"language (--language) must be a name such as 'en', not {language!r}.")
    return resolve_language_code(language)


def detect_language(texts: pl.Series | StoredTexts, declared: str | None) -> str:
    """Return the code of the built-in language of `texts`.

    The `declared` code is returned unless the text clearly contradicts it. Raises `InputError` for
    an unsupported or mismatched language, and for a mixture when `declared` is None.
    """
    if declared is not None and declared not in list_language_codes():
        raise InputError(
            f"The language {declared!r} is unsupported by the built-in tagger, which knows "
            f"{_format_languages()}; {_OTHER_TAGGERS_HINT}."
        )
    passages = list(_sample_passages(texts))
    shares = _compute_language_shares(passages, declared)
    if not shares:
        return _resolve_undetected_language(" ".join(passages), declared)
    codes = _get_codes_by_name()
    main_language = next(iter(shares))
    selected = declared or codes.get(main_language)
    share = shares.get(get_language(selected).name, 0.0) if selected else 0.0
    mixture = ", ".join(f"{part:.0%} {name}" for name, part in list(shares.items())[:3])
    is_mismatch = share < min(_MIN_DECLARED_SHARE, shares[main_language])
    if selected is None or (is_mismatch and main_language not in codes):
        raise InputError(
            f"The text seems to be in {main_language}, a language that is unsupported by the "
            f"built-in tagger (it knows {', '.join(list_language_codes())}); {_OTHER_TAGGERS_HINT}."
        )
    if is_mismatch:
        raise InputError(
            f"The language is set to {get_language(selected).name}, but the text is in "
            f"{main_language}; use --language {codes[main_language]} or text in "
            f"{get_language(selected).name}."
        )
    if declared is None and share < 1 - _MAX_FOREIGN_SHARE:
        raise InputError(
            f"The text mixes languages (about {mixture}); select the rows in one language, "
            f"or pass --language {selected} to model the rows in {get_language(selected).name}."
        )
    if share < 1 - _WARNING_FOREIGN_SHARE:
        logger.warning(
            "The text mixes languages (about %s); the tagger is for %s.",
            mixture,
            get_language(selected).name,
        )
    return selected


def _resolve_undetected_language(sample: str, declared: str | None) -> str:
    """Return the language to use when detection fails on `sample`, or raise `InputError`."""
    if not any(character.isalpha() for character in sample):
        return declared or "en"
    if declared is None:
        raise InputError(
            "The text's language is unsupported or too unclear to recognise; pass --language with "
            f"one of {', '.join(list_language_codes())}, or else {_OTHER_TAGGERS_HINT}."
        )
    # A few words or a list of names are too little evidence to override `declared`.
    if sum(word.islower() for word in sample.split()) >= 10:
        coverage = BuiltInTagger(declared).model.compute_coverage(sample)
        if coverage < FOREIGN_COVERAGE:
            raise InputError(
                f"Few of the text's words are {get_language(declared).name}, so its language "
                f"seems to be unsupported by the built-in tagger; {_OTHER_TAGGERS_HINT}."
            )
        if coverage < LIKELY_COVERAGE:
            logger.warning(
                "The text hardly looks %s, but is tagged as such.", get_language(declared).name
            )
    return declared


def _sample_passages(texts: pl.Series | StoredTexts) -> Iterator[str]:
    """Yield passages from the whole corpus, sampling each character with equal probability."""
    sizes = get_text_sizes(texts, 6)
    ends = np.cumsum(sizes, dtype=np.int64)
    if not sizes.any():
        return
    # Golden-ratio steps, because equal steps could alias with alternating languages.
    byte_offsets = (np.arange(_PASSAGE_COUNT) * 0.6180339887 % 1 * ends[-1]).astype(np.int64)
    rows = np.searchsorted(ends, byte_offsets, side="right")
    for row in np.unique(rows):
        document = texts[int(row)]
        text = document.str.join(" ").item() if isinstance(document, pl.Series) else str(document)
        character_offsets = (1 - (ends[row] - byte_offsets[rows == row]) / sizes[row]) * len(text)
        for start in np.unique(character_offsets.astype(np.int64) // _PASSAGE_CHARACTERS):
            start = max(0, min(start * _PASSAGE_CHARACTERS, len(text) - _PASSAGE_CHARACTERS))
            yield text[start : start + _PASSAGE_CHARACTERS]


def _compute_language_shares(passages: list[str], declared: str | None) -> dict[str, float]:
    """Return each language's share of `passages` by English name, in descending order."""
    groups: dict[str | None, list[str]] = defaultdict(list)
    for name, passage in zip(identify_languages(passages), passages, strict=True):
        groups[name].append(passage)
    # Passages that are too short individually may be identifiable when concatenated.
    if None in groups and (name := identify_languages([" ".join(groups[None])])[0]):
        groups[name] += groups.pop(None)
    codes = _get_codes_by_name()
    votes: Counter[str | None] = Counter()
    for name, group in groups.items():
        if name not in codes and len(group) > _MAX_FOREIGN_SHARE * len(passages):
            votes[_match_dictionary(" ".join(group), name, declared)] += len(group)
        else:
            votes[name] += len(group)
    if votes.pop(None, 0) > votes.total():
        return {}
    return {name: count / votes.total() for name, count in votes.most_common() if name}


def _match_dictionary(text: str, identified: str | None, declared: str | None) -> str | None:
    """Return the language whose tagger knows the words of `text`, or else `identified`.

    Keywords and titles have too few function words for `identify_languages`.
    """
    coverages = {}
    # English goes first, because the other dictionaries hold English words too.
    for code in dict.fromkeys([declared or "en", *RELEASE_0_2_LANGUAGES, *list_language_codes()]):
        name = get_language(code).name
        coverages[name] = BuiltInTagger(code).model.compute_coverage(text)
        if coverages[name] >= CERTAIN_COVERAGE:
            return name
    best = max(coverages, key=coverages.__getitem__)
    return identified or (best if coverages[best] >= LIKELY_COVERAGE else None)


def identify_languages(
    texts: Sequence[str | bytes], expected: str | None = None, thread_count: int = 1
) -> list[str | None]:
    """Return the English name of each text's language, or None if it is undetermined.

    The language named `expected` is preferred unless another fits clearly better.
    """
    encoded = [text.encode() if isinstance(text, str) else text for text in texts]
    return _load_identifier().identify(encoded, expected, thread_count)


def identify_token_language(tokens: Tokens) -> str | None:
    """Return the English name of the language of a sample of `tokens`, or None."""
    sample = tokens.entries[:: 1 + len(tokens.entries) // _SAMPLE_TOKENS]
    return identify_languages([" ".join(tokens.lexicon["word"].gather(sample).drop_nulls())])[0]


def _get_codes_by_name() -> dict[str | None, str]:
    return {language.name: language.code for language in get_languages()}


def _format_languages() -> str:
    return ", ".join(f"{language.name} ({language.code})" for language in get_languages())


@cache
def _load_identifier() -> _native.LanguageIdentifier:
    profiles = [(language.name, language.read_word_probabilities()) for language in get_languages()]
    return _native.LanguageIdentifier(profiles)
