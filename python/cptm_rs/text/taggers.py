"""The tagger interface and the taggers implemented in Rust."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cptm_rs import _native
from cptm_rs._utils.batching import batch_by_size, slice_by_size
from cptm_rs._utils.progress import track_progress
from cptm_rs._utils.threads import resolve_thread_count
from cptm_rs.distributed.cluster import map_tasks
from cptm_rs.errors import ClusterError
from cptm_rs.languages import (
    TokenizerRules,
    get_language,
    get_languages,
    list_language_codes,
    resolve_language_code,
)
from cptm_rs.readers.store import CELL_BYTES, StoredTexts
from cptm_rs.text.tokens import LEXICON_SCHEMA, Tokens, TokenWriter

RELEASE_0_2_LANGUAGES = ("en", "nl")
"""The languages that had word lists in release 0.2.0."""

TaggerRecord = dict[str, Any]
TextBatch = list[Any]
"""Texts as UTF-8, or as lists of words."""

_BATCH_BYTES_PER_THREAD = 2_000_000
_BATCHES_PER_SHARD = 8


class Tagger(ABC):
    """Base class of the taggers, which convert texts to `Tokens`."""

    language: str | None
    has_tags: bool = True
    """False if every word is tagged X."""
    constructor_arguments: tuple[Any, ...] = ()
    """Arguments that rebuild this tagger on a cluster worker."""

    def tag(
        self, texts: pl.Series | StoredTexts, n_jobs: int | None = -1, ray: str | None = None
    ) -> Tokens:
        """Tag strings or word lists, locally or on the cluster at `ray`. Null is an empty text."""
        thread_count = resolve_thread_count(n_jobs) if ray is None else 1
        with track_progress("Tagging", len(texts)) as report_progress:
            batches = iter_text_batches(texts, self.get_batch_bytes(thread_count), report_progress)
            if ray is None:
                return self.tag_batches(batches, thread_count)
            shards = batch_by_size(batches, lambda _: 1, _BATCHES_PER_SHARD)
            worker_arguments = type(self), self.constructor_arguments, self.to_record()[0]
            return Tokens.concat(map_tasks(_tag_shard, shards, ray, *worker_arguments))

    def get_batch_bytes(self, thread_count: int) -> int:
        """Return the target size of one batch of text, in bytes."""
        return thread_count * _BATCH_BYTES_PER_THREAD

    @abstractmethod
    def tag_batches(self, batches: Iterable[TextBatch], thread_count: int) -> Tokens:
        """Tag `batches` in order. A text's tokens must not depend on the other batches."""

    @abstractmethod
    def to_record(self) -> tuple[TaggerRecord, bytes | None]:
        """Return the input of `restore_tagger`: a JSON description and any custom weights."""


class NativeTagger(Tagger):
    """A tagger that runs a Rust `TaggerModel`."""

    def __init__(self, model: _native.TaggerModel, is_release_0_2: bool = False) -> None:
        self.model = model
        self.language = resolve_language_code(model.language) or None
        self._rules = _select_tokenizer_rules(model.language, is_release_0_2)

    def tag_batches(self, batches: Iterable[TextBatch], thread_count: int) -> Tokens:
        session, writer, lexicon = _native.TaggerSession(self.model, self._rules), TokenWriter(), []
        for batch in batches:
            tagged = session.tag_batch(batch, thread_count)
            new_rows = [tagged.new_words, tagged.new_lemmas, tagged.new_tags]
            lexicon.append(pl.DataFrame(new_rows, schema=LEXICON_SCHEMA, orient="col"))
            writer.add(tagged.entries, tagged.starts_sentence, tagged.lengths)
        return writer.finish(pl.concat(lexicon, rechunk=True))


class BuiltInTagger(NativeTagger):
    """A tagger that ships with the package."""

    def __init__(self, language: str) -> None:
        super().__init__(_load_built_in_model(language))
        self.constructor_arguments = (language,)

    def to_record(self) -> tuple[TaggerRecord, None]:
        digest = hashlib.sha256(get_language(self.model.language).read_weights()).hexdigest()
        return {"kind": "built-in", "language": self.language, "sha256": digest}, None


class FileTagger(NativeTagger):
    """A tagger loaded from the output of `train_tagger`. `name` identifies it in errors."""

    def __init__(self, weights: bytes, name: str) -> None:
        model = _native.TaggerModel.from_bytes(weights, name)
        super().__init__(model, is_release_0_2=model.format_version == 1)
        self.constructor_arguments = (weights, name)

    def to_record(self) -> tuple[TaggerRecord, bytes]:
        return {"kind": "file", "language": self.language}, self.constructor_arguments[0]


class PlainTagger(NativeTagger):
    """A tokenizer without tags, for any language that separates words with spaces."""

    has_tags = False

    def __init__(self, language: str | None, is_release_0_2: bool = False) -> None:
        super().__init__(_native.TaggerModel.untrained(language or ""), is_release_0_2)
        self.constructor_arguments = (language, is_release_0_2)

    def to_record(self) -> tuple[TaggerRecord, None]:
        language, is_release_0_2 = self.constructor_arguments
        return {"kind": "none", "language": language, "elisions": not is_release_0_2}, None


def _select_tokenizer_rules(code: str, is_release_0_2: bool) -> TokenizerRules:
    """Return the rules for `code`. Files and models of release 0.2.0 keep its tokenization."""
    if is_release_0_2 and code not in RELEASE_0_2_LANGUAGES:
        return TokenizerRules()
    if code in list_language_codes():
        return get_language(code).tokenizer
    # Other languages share most elisions: Catalan and Occitan have "l'" and "d'".
    elisions = {word for language in get_languages() for word in language.tokenizer.elisions}
    return TokenizerRules(elisions=sorted(elisions))


@cache
def _load_built_in_model(code: str) -> _native.TaggerModel:
    language = get_language(code)
    name = f"The built-in {language.name} tagger"
    return _native.TaggerModel.from_bytes(language.read_weights(), name)


def get_text_sizes(texts: pl.Series | StoredTexts, word_bytes: int) -> NDArray[np.int64]:
    """Return each text's size in bytes, counting `word_bytes` per word of a word list."""
    if isinstance(texts, StoredTexts):
        return texts.sizes
    if isinstance(texts.dtype, pl.List):
        return (texts.list.len().fill_null(0).cast(pl.Int64) * word_bytes).to_numpy()
    return texts.cast(pl.String).str.len_bytes().fill_null(0).cast(pl.Int64).to_numpy()


def iter_text_batches(
    texts: pl.Series | StoredTexts, batch_bytes: int, report_progress: Callable[[int], None]
) -> Iterator[TextBatch]:
    for rows in slice_by_size(get_text_sizes(texts, CELL_BYTES) + CELL_BYTES, batch_bytes):
        report_progress(rows.start)
        if isinstance(texts, StoredTexts):
            yield texts.read_utf8(rows)
        elif isinstance(texts.dtype, pl.List):
            yield texts[rows].fill_null([]).to_list()
        else:
            yield texts[rows].cast(pl.String).fill_null("").cast(pl.Binary).to_list()


def _tag_shard(
    shard: list[TextBatch],
    tagger_class: Callable[..., Tagger],
    constructor_arguments: tuple[Any, ...],
    record: TaggerRecord,
) -> Tokens:
    tagger, worker_record = _load_worker_tagger(tagger_class, constructor_arguments)
    if worker_record != record:
        raise ClusterError(f"A worker's tagger is {worker_record}, but this machine's is {record}.")
    return tagger.tag_batches(shard, resolve_thread_count(-1))


@lru_cache(maxsize=1)
def _load_worker_tagger(
    tagger_class: Callable[..., Tagger], constructor_arguments: tuple[Any, ...]
) -> tuple[Tagger, TaggerRecord]:
    tagger = tagger_class(*constructor_arguments)
    return tagger, tagger.to_record()[0]
