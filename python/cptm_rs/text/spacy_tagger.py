"""Adapter that uses an installed spaCy pipeline as a tagger."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cptm_rs import _native
from cptm_rs._utils.batching import compute_offsets
from cptm_rs.errors import SettingError
from cptm_rs.languages import resolve_language_code
from cptm_rs.text.taggers import Tagger, TaggerRecord, TextBatch
from cptm_rs.text.tokens import Tokens

_SEGMENT_PATTERN = re.compile(r".{1,5000}(?:$|[.!?] )|.{1,5000} |.{1,5000}")
"""Splits long texts, preferably after a sentence, because spaCy's memory grows with length."""

_SEGMENTS_PER_BATCH = 16
_BATCH_BYTES = 200_000


class SpacyTagger(Tagger):
    """Tags with a spaCy pipeline in this process; `n_jobs` is ignored."""

    def __init__(self, name: str) -> None:
        try:
            spacy = import_module("spacy")
        except ImportError as error:
            raise SettingError(
                f"The tagger spacy:{name} needs spaCy; install it with `pip install spacy`."
            ) from error
        try:
            self._nlp = spacy.load(name, exclude=["parser", "ner", "senter"])
        except (OSError, ValueError, ImportError, AttributeError) as error:
            raise SettingError(
                f"Cannot load the spaCy pipeline {name!r}; install it with "
                f"`python -m spacy download {Path(name).name}`, or check its name."
            ) from error
        if not self._nlp.has_pipe("sentencizer"):
            self._nlp.add_pipe("sentencizer")
        if not self._nlp("a b").has_annotation("POS"):
            raise SettingError(f"The spaCy pipeline {name!r} gives no parts of speech.")
        self.language = resolve_language_code(self._nlp.lang)
        self.constructor_arguments = (str(Path(name).absolute()) if Path(name).is_dir() else name,)

    def to_record(self) -> tuple[TaggerRecord, None]:
        meta = self._nlp.meta
        package = f"{meta['lang']}_{meta['name']}"
        description = {"language": self.language, "pipeline": package, "version": meta["version"]}
        return {"kind": "spacy", **description}, None

    def get_batch_bytes(self, thread_count: int) -> int:
        return _BATCH_BYTES

    def tag_batches(self, batches: Iterable[TextBatch], thread_count: int) -> Tokens:
        return Tokens.concat(map(self._tag_batch, batches))

    def _tag_batch(self, texts: TextBatch) -> Tokens:
        lengths = np.zeros(len(texts), np.int64)
        segments = [np.zeros((0, 4), np.uint64)]
        docs = self._nlp.pipe(
            self._iter_segments(texts), as_tuples=True, batch_size=_SEGMENTS_PER_BATCH
        )
        for doc, text_index in docs:
            lengths[text_index] += len(doc)
            segments.append(doc.to_array(["ORTH", "LEMMA", "POS", "SENT_START"]))
        return replace(self._build_tokens(segments), offsets=compute_offsets(lengths))

    def _iter_segments(self, texts: TextBatch) -> Iterator[tuple[Any, int]]:
        """Yield each input for spaCy with the index of the text that contains it."""
        make_doc = partial(import_module("spacy.tokens").Doc, self._nlp.vocab)
        for text_index, text in enumerate(texts):
            if isinstance(text, list):
                yield make_doc([word or " " for word in text]), text_index
            else:
                normalized = " ".join(_native.normalize([text.decode()])[0].split())
                yield from (
                    (segment, text_index) for segment in _SEGMENT_PATTERN.findall(normalized)
                )

    def _build_tokens(self, segments: list[NDArray[np.uint64]]) -> Tokens:
        rows = np.concatenate(segments)
        keys, string_indices = np.unique(rows[:, :3].ravel(), return_inverse=True)
        strings = pl.Series([self._nlp.vocab.strings[int(key)] for key in keys], dtype=pl.String)
        word, lemma, upos = (pl.lit(strings[string_indices[column::3]]) for column in range(3))
        lemma = pl.when(lemma == "").then(word).otherwise(lemma)
        if self.language == "nl":
            lemma = lemma.str.replace_all(r"\B_\B", "")
        frame = pl.select(
            doc=np.repeat(np.arange(len(segments)), [len(segment) for segment in segments]),
            sentence=np.cumsum(rows[:, 3] == 1),
            word=word,
            lemma=pl.when(upos == "PROPN").then(lemma).otherwise(lemma.str.to_lowercase()),
            upos=upos.replace(["", "SPACE"], "X"),
        )
        return Tokens.from_frame(frame, len(segments))
