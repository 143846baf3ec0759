"""The concept table: how often each input row has each dictionary concept."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from cptm_rs._utils.logging import logger
from cptm_rs._utils.sparse import build_sparse_counts, get_row_indices
from cptm_rs.corpus.corpus import Corpus
from cptm_rs.features.concept_matching import find_concept_matches
from cptm_rs.features.dictionaries import CONCEPT_SCHEMA, LEFT_RIGHT, load_left_right
from cptm_rs.storage.archive import ArchiveContents


@dataclass(frozen=True, eq=False)
class ConceptTable:
    """The concepts of every scale, counted before any vocabulary filter."""

    concepts: pl.DataFrame
    """In `CONCEPT_SCHEMA`. Empty if the language has no dictionary and the user gave none."""
    counts: csr_array
    """Shape (input rows, concepts)."""

    @classmethod
    def learn(cls, corpus: Corpus, user_concepts: pl.DataFrame) -> Self:
        """Count the built-in concepts of the corpus's language, and `user_concepts`."""
        concepts = pl.concat([load_left_right(corpus.language), user_concepts])
        shape = len(corpus.tokens), concepts.height
        if concepts.is_empty():
            return cls(concepts, csr_array(shape, dtype=np.int32))
        positions, indices = find_concept_matches(corpus.tokens, concepts, corpus.metadata)
        offsets = np.searchsorted(positions, corpus.tokens.offsets).astype(np.int32)
        counts = csr_array(
            (np.ones(len(indices), np.int32), indices.astype(np.int32), offsets), shape
        )
        counts.sum_duplicates()
        is_absent = np.bincount(indices, minlength=concepts.height) == 0
        if len(absent := concepts.filter(is_absent, pl.col("scale") != LEFT_RIGHT)["concept"]):
            logger.warning(
                f"{len(absent):,} concepts of the dictionary (--dictionary) do not occur, "
                f"such as {absent[0]!r}."
            )
        return cls(concepts, counts)

    def to_parts(self) -> ArchiveContents:
        triplets: dict[str, Any] = {
            "row": get_row_indices(self.counts),
            "concept": self.counts.indices.astype(np.uint16),
            "count": self.counts.data,
        }
        return {"concepts": self.concepts, "concept_counts": pl.DataFrame(triplets)}

    @classmethod
    def from_parts(cls, parts: ArchiveContents) -> Self:
        concepts, table = parts["concepts"].select(*CONCEPT_SCHEMA), parts["concept_counts"]
        shape = parts["row_ids"].height, concepts.height
        return cls(
            concepts, build_sparse_counts(table["count"], table["row"], table["concept"], shape)
        )
