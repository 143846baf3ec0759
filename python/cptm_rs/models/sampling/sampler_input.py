"""The sampler's input, and its partition into shards."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from cptm_rs import _native
from cptm_rs._utils.sparse import to_entry_arrays, to_uint32
from cptm_rs.models.settings import SamplerConfig

type SamplerState = Sequence[NDArray[np.uint8]]
"""The serialized state of each grid group between two sweeps; empty for a new fit."""


@dataclass(frozen=True, eq=False)
class Shard:
    """A range of the grid's groups. The extension reads these fields by name.

    `lengths` covers the whole corpus; the other arrays cover only the shard's documents.
    """

    sampler_config: SamplerConfig
    lengths: NDArray[np.uint32]
    groups: tuple[int, int]
    topic_words: Any
    opinion_words: Any
    perspectives: NDArray[np.int32]
    held_out: NDArray[np.bool_] | None
    saved: SamplerState


@dataclass(frozen=True, eq=False)
class SamplerInput:
    """The configuration and the (documents, words) counts of a whole fit."""

    sampler_config: SamplerConfig
    lengths: NDArray[np.uint32]
    """Each document's number of topic words."""
    topic_words: csr_array
    opinion_words: csr_array | None
    perspectives: NDArray[np.int32]
    held_out: NDArray[np.bool_] | None
    """A mask of the documents on which shrinkage is learned."""

    @cached_property
    def _group_starts(self) -> list[int]:
        return _native.compute_group_boundaries(
            self.lengths, self.sampler_config.n_topics, self.sampler_config.n_passes
        )

    @property
    def n_groups(self) -> int:
        return len(self._group_starts) - 1

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the counts and perspectives. Checkpoints store it, so it must not change."""
        shard, digest = self.build_shard(range(self.n_groups), ()), hashlib.sha256()
        for (words, offsets, n_words), counts in filter(
            None, [shard.topic_words, shard.opinion_words]
        ):
            for array in (np.array([len(offsets), n_words], np.int64), offsets, words, counts):
                digest.update(array.data)
        digest.update(np.ascontiguousarray(self.perspectives).data)
        return digest.hexdigest()

    def build_shard(self, groups: range, state: SamplerState) -> Shard:
        """Return the shard of `groups`. Its counts are views, not copies."""
        documents = slice(self._group_starts[groups.start], self._group_starts[groups.stop])
        return Shard(
            self.sampler_config,
            self.lengths,
            (groups.start, groups.stop),
            _slice_rows(self.topic_words, documents),
            None if self.opinion_words is None else _slice_rows(self.opinion_words, documents),
            self.perspectives[documents],
            None if self.held_out is None else self.held_out[documents],
            list(state[groups.start : groups.stop]),
        )


def _slice_rows(counts: csr_array, rows: slice) -> Any:
    words, offsets, n_words = to_entry_arrays(counts)
    offsets = offsets[rows.start : rows.stop + 1]
    entries = slice(offsets[0], offsets[-1])
    return (words[entries], offsets - offsets[0], n_words), to_uint32(counts.data)[entries]
