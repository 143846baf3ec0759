"""Select a tagger from the user's options, or restore one from a saved record."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from cptm_rs._utils.fork import require_unforked_process
from cptm_rs._utils.logging import logger
from cptm_rs.errors import FileFormatError, InputError, SettingError
from cptm_rs.languages import get_language, list_language_codes
from cptm_rs.readers import StoredTexts
from cptm_rs.storage.output import PathLike
from cptm_rs.text.cleaning import Cleaner
from cptm_rs.text.language import detect_language, normalize_language
from cptm_rs.text.spacy_tagger import SpacyTagger
from cptm_rs.text.taggers import (
    BuiltInTagger,
    FileTagger,
    PlainTagger,
    Tagger,
    TaggerRecord,
)
from cptm_rs.text.tokens import Tokens

_TAGGER_CHOICES = "'none', 'spacy:MODEL' or a file from `cptm-rs tagger train`"


def tag(
    texts: str | Iterable[str | Sequence[str] | None],
    language: str | None = None,
    *,
    tagger: PathLike | None = None,
    n_jobs: int | None = -1,
) -> pl.DataFrame:
    """Tokenize, tag and lemmatize texts.

    Parameters
    ----------
    texts : str or iterable
        Each text is a string, a list of words (one token each) or None (an empty document).
    language : str, optional
        Language code or name. Detected from `texts` by default.
    tagger : str or path, optional
        "none", "spacy:MODEL" or a tagger file. The default is the built-in tagger.
    n_jobs : int, optional
        Number of threads; -1 uses all cores.

    Returns
    -------
    polars.DataFrame
        One row per token: doc, sentence, word, lemma, upos.
    """
    require_unforked_process()
    return tag_texts(texts, partial(choose_tagger, tagger, language), n_jobs).to_frame()


def tag_texts(
    texts: Iterable[object],
    select_tagger: Callable[[pl.Series], Tagger],
    n_jobs: int | None,
    cleaner: Cleaner | None = None,
) -> Tokens:
    """Tag strings and word lists with the tagger that `select_tagger` returns for them."""
    strings, word_lists, order = _partition_texts([texts] if isinstance(texts, str) else texts)
    if cleaner is not None:
        strings = cleaner.clean(strings, n_jobs)
    tagger = select_tagger(pl.concat([strings, word_lists.list.join(" ")]))
    if strings.is_empty() or word_lists.is_empty():
        return tagger.tag(strings if word_lists.is_empty() else word_lists, n_jobs)
    tokens = Tokens.concat([tagger.tag(strings, n_jobs), tagger.tag(word_lists, n_jobs)])
    return tokens.take(np.argsort(order))


def choose_tagger(
    spec: PathLike | None, language: str | None, texts: pl.Series | StoredTexts
) -> Tagger:
    """Return the tagger for `spec`: "none", "spacy:MODEL", a file, or None for the built-in one."""
    code = normalize_language(language)
    if spec is None:
        return BuiltInTagger(detect_language(texts, code))
    if not isinstance(spec, str | os.PathLike):
        raise SettingError(f"tagger (--tagger) must be {_TAGGER_CHOICES}, not {spec!r}.")
    if isinstance(spec, str) and spec.lower() == "none":
        return PlainTagger(code)
    is_spacy = isinstance(spec, str) and spec.lower().startswith("spacy:")
    tagger = SpacyTagger(str(spec).partition(":")[2]) if is_spacy else _load_tagger_file(Path(spec))
    # Only built-in languages have normalized aliases, so other names cannot be compared.
    languages = {code, normalize_language(tagger.language)}
    if len(languages - {None, "xx"}) == 2 and languages & set(list_language_codes()):
        raise SettingError(
            f"The tagger {spec} is for {tagger.language!r}, but the language is {language!r}."
        )
    return tagger


def restore_tagger(record: TaggerRecord, weights: bytes | None) -> Tagger:
    """Rebuild a tagger from the result of `Tagger.to_record()`."""
    match record:
        case {"kind": "built-in", "language": str(language)} if language in list_language_codes():
            tagger = BuiltInTagger(language)
            if tagger.to_record()[0] != record:
                logger.warning(
                    "This model was fitted with another release's %s tagger, so a few words of "
                    "new text may be tagged differently.",
                    get_language(language).name,
                )
            return tagger
        case {"kind": "none", "language": str() | None as language}:
            return PlainTagger(language, is_release_0_2=not record.get("elisions"))
        case {"kind": "file"} if weights is not None:
            return FileTagger(weights, "The model's tagger")
        case {"kind": "spacy", "pipeline": str(pipeline), "version": str(version)}:
            installed = SpacyTagger(pipeline)
            if (installed_version := installed.to_record()[0]["version"]) != version:
                raise SettingError(
                    f"This model was fitted with the spaCy pipeline {pipeline} {version}, but "
                    f"{installed_version} is installed; install {version}, or fit the model again."
                )
            return installed
    raise FileFormatError("The model's tagger is damaged or unknown to this release of cptm-rs.")


def _load_tagger_file(path: Path) -> Tagger:
    try:
        return FileTagger(path.expanduser().read_bytes(), str(path))
    except OSError as error:
        raise SettingError(
            f"Cannot read the tagger {path} ({error.strerror}); a tagger is {_TAGGER_CHOICES}."
        ) from error


def _partition_texts(texts: Iterable[object]) -> tuple[pl.Series, pl.Series, list[int]]:
    """Return the strings, the word lists, and the indices in `texts` of both, in that order."""
    expected = "texts must hold strings or lists of strings"
    if not isinstance(texts, Iterable) or isinstance(texts, pl.DataFrame | dict):
        raise InputError(f"{expected}, but it is a {type(texts).__name__}.")
    strings_by_index: dict[int, str | None] = {}
    word_lists: dict[int, list[str]] = {}
    for index, text in enumerate(texts):
        if text is None or isinstance(text, str):
            strings_by_index[index] = text
        elif isinstance(text, float) and np.isnan(text):
            strings_by_index[index] = None
        elif isinstance(text, list | tuple | np.ndarray | pl.Series):
            word_lists[index] = list(text)
        else:
            raise InputError(f"{expected}, but text {index} is a {type(text).__name__}.")
    try:
        words = pl.Series([word for text in word_lists.values() for word in text], dtype=pl.String)
        strings = pl.Series(list(strings_by_index.values()), dtype=pl.String)
    except (TypeError, UnicodeError) as error:
        raise InputError(f"{expected}, in valid Unicode.") from error
    if words.has_nulls():
        raise InputError(f"{expected}, but a list holds None.")
    return (
        strings,
        pl.Series(list(word_lists.values()), dtype=pl.List(pl.String)),
        [*strings_by_index, *word_lists],
    )
