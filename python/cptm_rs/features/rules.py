"""Feature extraction settings, their parsers, and the frequency filters."""

import os
import re
from collections.abc import Iterable, Sized
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from cptm_rs._utils.arrays import BoolArray
from cptm_rs._utils.sparse import count_indices, sum_columns
from cptm_rs.errors import InputError, SettingError
from cptm_rs.features.boilerplate import (
    Boilerplate,
    WordFlag,
    WordFlags,
    find_formulaic_names,
    find_non_bursty_words,
)
from cptm_rs.features.dropped_words import DropReason
from cptm_rs.features.patterns import UPOS
from cptm_rs.readers.files import read_text
from cptm_rs.storage.output import PATH_TYPES, PathLike
from cptm_rs.text import Tokens

WordList = PathLike | Iterable[str] | None

_COMMENT = re.compile(r"(?:^|\s)#(?:[ \t#].*)?$|\|.*$", re.MULTILINE)
"""Snowball's lists comment with `|`. A `#` directly before a word is a hashtag."""
_FILE_NAME = re.compile(r"^[~.]*/|^\w:\\|\.(?:txt|csv|tsv|json)$", re.IGNORECASE)


@dataclass(frozen=True)
class WordRules:
    """Resolved settings that determine which tokens are counted and which words are dropped."""

    topic_tags: tuple[str, ...]
    opinion_tags: tuple[str, ...]
    negation: bool
    drop_names: bool
    stop_words: tuple[str, ...]
    min_count: int | None
    """Minimum corpus frequency; None scales it with the corpus size."""
    drop_frequent: int
    drop_widespread: int | None
    """Number of words to drop by document frequency; None uses the boilerplate filter."""
    chunks: str | None = None
    """A tag pattern. Its matches are then the topic words, and `topic_tags` the tags in it."""
    select: int | float | None = None
    """Number (int) or share (float) of the topic words to select by variance."""
    select_by: str = "none"
    keep_words: tuple[str, ...] = ()
    keep_lemmas: tuple[str, ...] = ()
    """The lower-case lemmas of `keep_words`, from `resolve_word_lists`."""
    languages: tuple[str, ...] | None = None
    """The languages whose word lists apply, from `select_languages`; None in format version 1."""
    join_names: bool = False

    def to_dict(self) -> dict[str, Any]:
        """Return the stored representation, whose keys are part of the file format."""
        return {
            "topic_tags": self.topic_tags,
            "opinion_tags": self.opinion_tags,
            "negation": self.negation,
            "drop_names": self.drop_names,
            "stop_words": self.stop_words,
            "min_count": self.min_count,
            "drop_frequent": self.drop_frequent,
            "drop_widespread": self.drop_widespread,
            "chunks": self.chunks,
            "select": self.select,
            "select_by": self.select_by,
            "keep_words": self.keep_words,
            "keep_lemmas": self.keep_lemmas,
            "languages": self.languages,
            "join_names": self.join_names,
        }

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> WordRules:
        """Invert `to_dict`."""
        return cls(
            topic_tags=tuple(values["topic_tags"]),
            opinion_tags=tuple(values["opinion_tags"]),
            negation=values["negation"],
            drop_names=values["drop_names"],
            stop_words=tuple(values["stop_words"]),
            min_count=values["min_count"],
            drop_frequent=values["drop_frequent"],
            drop_widespread=values["drop_widespread"],
            chunks=values.get("chunks"),
            select=values.get("select"),
            select_by=values.get("select_by", "none"),
            keep_words=tuple(values.get("keep_words", ())),
            keep_lemmas=tuple(values.get("keep_lemmas", ())),
            languages=None if values.get("languages") is None else tuple(values["languages"]),
            join_names=values.get("join_names", False),
        )

    @property
    def has_multiword_names(self) -> bool:
        """Whether `join_names` applies. A chunk pattern defines its own phrases."""
        return self.join_names and self.chunks is None and "PROPN" in self.topic_tags

    def find_rare_words(self, counts: csr_array) -> BoolArray:
        """Return the mask of columns of `counts` whose total is below `min_count`."""
        frequency = sum_columns(counts)
        return np.asarray(frequency < self.resolve_min_count(int(frequency.sum())))

    def resolve_min_count(self, token_count: int) -> int:
        """Return `min_count`, or its default: 2 from 5,000 tokens, and 1 more per factor of 10."""
        return self.min_count or max(1, len(str(token_count // 5)) - 2)

    def detect_boilerplate(self, tokens: Tokens) -> Boilerplate:
        """Detect the boilerplate in `tokens`; empty if `drop_widespread` is set."""
        if self.drop_widespread is not None:
            return Boilerplate()
        return Boilerplate.build(tokens, self.languages or (), self.topic_tags, self.opinion_tags)

    def flag_words(self, words: pl.Series, word_class: str, boilerplate: Boilerplate) -> WordFlags:
        """Return a `WordFlag` for each of `words`, whose class is "topic" or "opinion"."""
        has_names = self.has_multiword_names and word_class == "topic"
        flags = boilerplate.flag_words(words, word_class, has_names)
        flags[words.str.to_lowercase().is_in(list(self.keep_lemmas)).to_numpy()] = WordFlag.KEEP
        return flags

    def apply_filters(self, counts: csr_array, flags: WordFlags) -> dict[DropReason, BoolArray]:
        """Return the columns that each filter drops. Ties go to the earlier column."""
        is_boilerplate = flags == WordFlag.BOILERPLATE
        is_frequent, is_widespread = np.zeros((2, counts.shape[1]), bool)
        is_frequent[np.argsort(-sum_columns(counts), kind="stable")[: self.drop_frequent]] = True
        if self.drop_widespread is None:
            is_boilerplate |= find_non_bursty_words(counts, flags == WordFlag.GENERAL)
            is_boilerplate |= find_formulaic_names(counts, flags == WordFlag.GENERAL_PHRASE)
        else:
            document_frequencies = count_indices(counts.indices, counts.shape[1])
            is_widespread[
                np.argsort(-document_frequencies, kind="stable")[: self.drop_widespread]
            ] = True
        filters = {
            DropReason.FORM_OF_ADDRESS: flags == WordFlag.FORM_OF_ADDRESS,
            DropReason.BOILERPLATE: is_boilerplate,
            DropReason.FREQUENT: is_frequent,
            DropReason.WIDESPREAD: is_widespread,
            DropReason.RARE: self.find_rare_words(counts),
        }
        return {reason: mask & (flags != WordFlag.KEEP) for reason, mask in filters.items()}


def parse_tags(name: str, tags: Any) -> tuple[str, ...]:
    """Return the distinct UPOS tags in `tags`, the value of the parameter `name`."""
    parts = [tags] if isinstance(tags, str) or not isinstance(tags, Iterable) else tags
    parsed_tags = tuple(dict.fromkeys(re.findall(r"[^\s,]+", " ".join(map(str, parts)).upper())))
    if not parsed_tags or set(parsed_tags) - set(UPOS):
        raise SettingError(f"{name} must be some of {', '.join(UPOS)}, not {tags!r}.")
    return parsed_tags


def _parse_word_list(name: str, words: WordList) -> tuple[str, ...]:
    """Return the sorted lower-case entries of a collection or a file, for the parameter `name`."""
    if isinstance(words, PATH_TYPES):
        if not (path := Path(words).expanduser()).is_file():
            raise InputError(f"There is no file {path}; {name} takes a file or a list of words.")
        words = re.split(r"[\r\n\t,;\[\]]", _COMMENT.sub("", read_text(path)))
    elif words is not None and not isinstance(words, Sized):
        raise SettingError(f"{name} must be a file or a list of words, not {words!r}.")
    entries = (str(word).strip().strip('"').lower() for word in (() if words is None else words))
    return tuple(sorted({re.sub(r"^'(.+)'$", r"\1", entry) for entry in entries} - {""}))


def parse_keep_words(words: WordList) -> tuple[str, ...]:
    """As `_parse_word_list`, but a string that names no file holds the words themselves."""
    # Unlike `Path.is_file`, this accepts a string that is too long for a file name.
    if isinstance(words, str) and not (os.path.isfile(words) or _FILE_NAME.search(words)):  # noqa: PTH113
        words = words.split("," if "," in words else None)
    return _parse_word_list("keep_words", words)


def parse_stop_words(words: WordList) -> tuple[str, ...]:
    """Return the sorted lowercase entries of a collection or a file."""
    return _parse_word_list("stop_words", words)
