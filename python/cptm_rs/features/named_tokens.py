"""Tokens with the positions of their names: those that are dropped and those that are joined."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from cptm_rs._utils.arrays import IndexArray
from cptm_rs._utils.batching import expand_ranges
from cptm_rs.features.multiword_names import MultiwordNames
from cptm_rs.text import Tokens


@dataclass(frozen=True, eq=False)
class NamedTokens:
    """The input of term extraction."""

    tokens: Tokens
    dropped_positions: IndexArray
    """The ascending positions of the names of speakers and parties."""
    multiword_names: MultiwordNames

    @cached_property
    def lexicon(self) -> pl.DataFrame:
        """The lexicon of `iter_batches`: that of `tokens`, the multiword names, and a blank."""
        names = self.multiword_names.table.select(word="form", lemma="name", upos=pl.lit("PROPN"))
        blank = pl.DataFrame({column: [""] for column in names.columns})
        return pl.concat([self.tokens.lexicon, names, blank], rechunk=True)

    def iter_batches(self) -> Iterator[tuple[Tokens, IndexArray]]:
        """Yield batches of rows, each with the `dropped_positions` in it.

        A multiword name is one token followed by blanks, so that no position changes.
        """
        starts, rows = self.multiword_names.find(self.tokens, self.dropped_positions)
        lengths, first = self.multiword_names.token_counts[rows], 0
        for batch in self.tokens.iter_batches():
            bounds = [first, first + len(batch.entries)]
            names, entries = slice(*np.searchsorted(starts, bounds)), batch.entries.copy()
            entries[expand_ranges(starts[names] - first, lengths[names])] = self.lexicon.height - 1
            entries[starts[names] - first] = self.tokens.lexicon.height + rows[names]
            dropped = self.dropped_positions[
                slice(*np.searchsorted(self.dropped_positions, bounds))
            ]
            yield (
                Tokens(self.lexicon, entries, batch.starts_sentence, batch.offsets),
                dropped - first,
            )
            first = bounds[1]
