"""The term table: how often each input row has each word and two-word phrase."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csc_array, csr_array

from cptm_rs._utils.arrays import BoolArray, IntegerArray
from cptm_rs._utils.batching import compute_offsets
from cptm_rs._utils.sparse import sum_rows
from cptm_rs.corpus.corpus import Corpus
from cptm_rs.errors import FileFormatError
from cptm_rs.features.encoder import Encoder
from cptm_rs.features.term_counter import PHRASE_SCHEMA, TermCounter
from cptm_rs.storage.archive import ArchiveContents
from cptm_rs.storage.packed_arrays import pack_array, unpack_array

_PROPER_NAME = "proper_noun"


@dataclass(frozen=True, eq=False)
class TermTable:
    """Counts of input rows by terms, which stay compressed until they are used."""

    terms: pl.DataFrame
    """The words, then the phrases: `word`, `rows` (how many have it) and `PHRASE_SCHEMA`."""
    row_count: int
    packed_gaps: bytes
    """For each term in turn, the differences between the rows that have it, starting from 0."""
    packed_counts: bytes
    is_complete: bool = True
    """False if the terms are the opinion words of a model that was stored without a term table."""
    proper_nouns: TermTable | None = None
    """The proper nouns other than names of speakers and parties. Only attribution uses them."""

    @classmethod
    def learn(cls, corpus: Corpus, encoder: Encoder) -> TermTable:
        """Select the terms of `corpus` under the filters of `encoder`, and count them."""
        return cls.from_counter(TermCounter.from_encoder(corpus, encoder))

    @classmethod
    def from_counter(cls, counter: TermCounter) -> TermTable:
        """Select the terms of the corpus of `counter`, and count them."""
        words = counter.select_words()
        phrases = counter.select_phrases(words)
        terms = pl.concat([words.to_frame("word"), phrases], how="diagonal")
        proper_counter = counter.for_proper_nouns()
        proper_words = proper_counter.select_words()
        proper_counts = proper_counter.count(proper_words, PHRASE_SCHEMA.to_frame())
        table = cls._pack(terms, counter.count(words, phrases))
        return replace(
            table, proper_nouns=cls._pack(_build_word_terms(proper_words), proper_counts)
        )

    @classmethod
    def from_opinion_words(cls, words: pl.Series, counts: csr_array) -> TermTable:
        """Build the table of an older model from its (input rows, opinion words) counts."""
        return replace(cls._pack(_build_word_terms(words), counts.tocsc()), is_complete=False)

    @classmethod
    def _pack(cls, terms: pl.DataFrame, counts: csc_array) -> TermTable:
        rows, sizes = counts.indices.astype(np.int32, copy=False), np.diff(counts.indptr)
        gaps, starts = rows.copy(), counts.indptr[:-1][sizes > 0]
        gaps[1:] -= rows[:-1]
        gaps[starts] = rows[starts]
        return cls(
            terms.with_columns(rows=pl.Series(sizes, dtype=pl.UInt32)),
            counts.shape[0],
            pack_array(gaps),
            pack_array(counts.data.astype(np.int32, copy=False)),
        )

    def __getstate__(self) -> dict[str, Any]:
        """Leave the decoded matrices out of a pickle."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @property
    def vocabulary(self) -> pl.Series:
        return self.terms["word"]

    @property
    def word_count(self) -> int:
        """The number of single words, which precede the phrases."""
        return self.terms["first"].null_count()

    @property
    def is_phrase(self) -> BoolArray:
        return np.arange(self.terms.height) >= self.word_count

    @cached_property
    def counts_by_term(self) -> csc_array:
        """Counts of shape (input rows, terms)."""
        sizes = self.terms["rows"].to_numpy().astype(np.int64)
        offsets = compute_offsets(sizes)
        try:
            gaps, counts = unpack_array(self.packed_gaps), unpack_array(self.packed_counts)
            if not len(gaps) == len(counts) == offsets[-1]:
                raise ValueError(f"{len(gaps):,} entries; expected {offsets[-1]:,}")
            # Subtracting each term's last row from the next term's first gap restarts the sum.
            starts = offsets[:-1][sizes > 0]
            gaps[starts[1:]] -= np.add.reduceat(gaps, starts, dtype=np.int32)[:-1]
            arrays = counts, np.cumsum(gaps, out=gaps), offsets.astype(np.int32)
            matrix = csc_array(arrays, shape=(self.row_count, self.terms.height))
            matrix.check_format()
        except ValueError as error:
            raise FileFormatError(f"The model's term table is damaged ({error}).") from error
        return matrix

    @cached_property
    def counts(self) -> csr_array:
        """`counts_by_term` in row-major order."""
        return self.counts_by_term.tocsr()

    @cached_property
    def totals(self) -> IntegerArray:
        """Each term's count in the corpus."""
        return sum_rows(self.counts_by_term.T)

    def count(self, counter: TermCounter) -> csr_array:
        """Count the terms in the corpus of `counter`. The shape is (its input rows, terms)."""
        words, phrases = self.vocabulary[: self.word_count], self.terms[self.word_count :]
        return counter.count(words, phrases).tocsr()

    def to_parts(self, name: str = "term") -> ArchiveContents:
        parts = {
            f"{name}s": self.terms,
            f"{name}_row_gaps": self.packed_gaps,
            f"{name}_counts": self.packed_counts,
        }
        return parts | (self.proper_nouns.to_parts(_PROPER_NAME) if self.proper_nouns else {})

    @classmethod
    def from_parts(cls, parts: ArchiveContents, name: str = "term") -> TermTable:
        has_proper_nouns = name != _PROPER_NAME and f"{_PROPER_NAME}s" in parts
        return cls(
            parts[f"{name}s"].select("word", *PHRASE_SCHEMA, "rows"),
            parts["row_ids"].height,
            parts[f"{name}_row_gaps"],
            parts[f"{name}_counts"],
            proper_nouns=cls.from_parts(parts, _PROPER_NAME) if has_proper_nouns else None,
        )


def _build_word_terms(words: pl.Series) -> pl.DataFrame:
    return pl.concat([words.to_frame("word"), PHRASE_SCHEMA.to_frame()], how="diagonal")
