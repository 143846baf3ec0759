"""Columnar storage of tagged text, with a four-byte lexicon index per token."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cptm_rs._utils.batching import compute_offsets, expand_ranges, slice_by_size
from cptm_rs.storage.spill_buffer import SpillBuffer
from cptm_rs.text.source_texts import SourceTexts

LEXICON_SCHEMA = {"word": pl.String, "lemma": pl.String, "upos": pl.String}

_BATCH_TOKENS = 1 << 19
_MAX_PENDING_ENTRIES = 1 << 18
_MAX_PENDING_TOKENS = 1 << 24


@dataclass(frozen=True, eq=False)
class Tokens:
    """The concatenated tokens of several documents."""

    lexicon: pl.DataFrame
    """Each distinct (word, lemma, upos), in order of first use."""
    entries: NDArray[np.uint32]
    """Each token's row index in `lexicon`, shape (token_count,)."""
    starts_sentence: NDArray[np.bool_]
    """True for the first token of each sentence and document, shape (token_count,)."""
    offsets: NDArray[np.int64]
    """Document `d` spans `offsets[d]:offsets[d + 1]`; shape (document_count + 1,)."""
    sources: SourceTexts | None = None
    """Each document's text, if any was read as raw text."""

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> NDArray[np.int64]:
        """Token count of each document, shape (document_count,)."""
        return np.diff(self.offsets)

    @classmethod
    def from_frame(cls, frame: pl.DataFrame, n_documents: int) -> Tokens:
        """Build from one row per token, in order: doc (from 0), sentence, word, lemma, upos."""
        lexicon, entries = _factorize_rows(frame.select(*LEXICON_SCHEMA))
        changed = [pl.col(name).ne_missing(pl.col(name).shift()) for name in ("doc", "sentence")]
        return cls(
            lexicon,
            entries,
            frame.select(pl.any_horizontal(changed)).to_series().to_numpy(),
            compute_offsets(np.bincount(frame["doc"].to_numpy(), minlength=n_documents)),
        )

    def to_frame(self) -> pl.DataFrame:
        """Return one row per token: doc, sentence (from 0 per document), word, lemma, upos."""
        doc = np.repeat(np.arange(len(self), dtype=np.uint32), self.lengths)
        sentence = np.cumsum(self.starts_sentence, dtype=np.uint32)
        sentence -= sentence[self.offsets[doc]]
        return pl.DataFrame({"doc": doc, "sentence": sentence}).hstack(self.lexicon[self.entries])

    def iter_batches(self) -> Iterator[Tokens]:
        """Yield views of whole documents, to bound the size of per-token temporary arrays."""
        for documents in slice_by_size(self.lengths, _BATCH_TOKENS):
            offsets = self.offsets[documents.start : documents.stop + 1]
            span = slice(offsets[0], offsets[-1])
            yield Tokens(
                self.lexicon, self.entries[span], self.starts_sentence[span], offsets - offsets[0]
            )

    def take(self, documents: NDArray[np.integer]) -> Tokens:
        """Return the documents at the indices `documents`, in that order."""
        if np.array_equal(documents, np.arange(len(self))):
            return self
        starts, lengths = self.offsets[documents], self.lengths[documents]
        sources = self.sources and self.sources.take(documents)
        offsets = compute_offsets(lengths)
        if offsets[-1] == len(self.entries) and np.array_equal(offsets[:-1], starts):
            return replace(self, offsets=offsets, sources=sources)  # Only empty documents differ.
        writer = TokenWriter()
        for batch in slice_by_size(lengths, _BATCH_TOKENS):
            ends = starts[batch] + lengths[batch]
            is_contiguous = len(ends) > 0 and np.array_equal(starts[batch][1:], ends[:-1])
            positions = (
                slice(starts[batch][0], ends[-1])
                if is_contiguous
                else expand_ranges(starts[batch], lengths[batch])
            )
            writer.add(self.entries[positions], self.starts_sentence[positions], lengths[batch])
        return replace(writer.finish(self.lexicon), sources=sources)

    @classmethod
    def concat(cls, parts: Iterable[Tokens]) -> Tokens:
        """Concatenate `parts`, merging their lexicons."""
        joiner = TokenJoiner()
        for part in parts:
            joiner.add(part)
        return joiner.finish()


class TokenWriter:
    """Accumulates documents that share a lexicon, spilling to a memory-mapped temporary file."""

    def __init__(self) -> None:
        self._entries, self._starts = SpillBuffer(), SpillBuffer()
        self._lengths = [np.zeros(0, np.int64)]

    def add(
        self, entries: NDArray[np.uint32], starts: NDArray[np.bool_], lengths: NDArray[np.integer]
    ) -> None:
        self._entries.append(np.ascontiguousarray(entries, np.uint32).data)
        self._starts.append(np.ascontiguousarray(starts).data)
        self._lengths.append(lengths.astype(np.int64))

    def finish(self, lexicon: pl.DataFrame) -> Tokens:
        offsets = compute_offsets(np.concatenate(self._lengths))
        return Tokens(
            lexicon, self._entries.to_array(np.uint32), self._starts.to_array(bool), offsets
        )


class TokenJoiner:
    """Accumulates `Tokens` with different lexicons into one."""

    def __init__(self) -> None:
        self._writer = TokenWriter()
        self._lexicon = pl.DataFrame(schema=LEXICON_SCHEMA)
        self._pending_parts: list[Tokens] = []
        self._sources: list[tuple[SourceTexts | None, int]] = []
        self._part_count = self._pending_entry_count = self._pending_token_count = 0

    def add(self, part: Tokens) -> None:
        # A merge is linear in the lexicon size, so parts are buffered to amortize it.
        entry_limit = max(self._lexicon.height, _MAX_PENDING_ENTRIES)
        if (
            self._pending_entry_count > entry_limit
            or self._pending_token_count > _MAX_PENDING_TOKENS
        ):
            self._merge()
        self._pending_parts.append(part)
        self._sources.append((part.sources, len(part)))
        self._part_count += 1
        self._pending_entry_count += part.lexicon.height
        self._pending_token_count += len(part.entries)

    def add_frame(self, frame: pl.DataFrame, n_documents: int) -> None:
        self.add(Tokens.from_frame(frame, n_documents))

    def finish(self) -> Tokens:
        if self._part_count == 1:
            return self._pending_parts[0]
        self._merge()
        tokens = self._writer.finish(self._lexicon)
        return replace(tokens, sources=SourceTexts.concat(self._sources))

    def _merge(self) -> None:
        lexicon_offset = self._lexicon.height
        lexicons = [self._lexicon, *(part.lexicon for part in self._pending_parts)]
        self._lexicon, indices = _factorize_rows(pl.concat(lexicons))
        for part in self._pending_parts:
            for batch in part.iter_batches():
                entries = indices[lexicon_offset:].take(batch.entries)
                self._writer.add(entries, batch.starts_sentence, batch.lengths)
            lexicon_offset += part.lexicon.height
        self._pending_parts, self._pending_entry_count, self._pending_token_count = [], 0, 0


def _factorize_rows(rows: pl.DataFrame) -> tuple[pl.DataFrame, NDArray[np.uint32]]:
    """Return the distinct rows, and each input row's index among them."""
    distinct = rows.unique(maintain_order=True)
    indices = rows.join(
        distinct.with_row_index(), on=rows.columns, maintain_order="left", nulls_equal=True
    )
    return distinct, indices["index"].to_numpy()
