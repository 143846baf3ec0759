"""Conversion between the fields of a `Corpus` and the contents of its archive."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cptm_rs.corpus.metadata import CorpusMetadata
from cptm_rs.corpus.tagging import TaggerConfig
from cptm_rs.storage.archive import ArchiveContents
from cptm_rs.storage.spill_buffer import SpillBuffer
from cptm_rs.text import Tokens
from cptm_rs.text.source_texts import SourceTexts
from cptm_rs.text.tokens import LEXICON_SCHEMA


def pack_corpus(
    metadata: CorpusMetadata, tokens: Tokens, tagger_config: TaggerConfig, dropped: dict[str, int]
) -> ArchiveContents:
    """Return the archive contents for a corpus with these fields."""
    parts = {
        "lexicon": tokens.lexicon,
        "entries": tokens.entries,
        "sentence_starts": np.packbits(tokens.starts_sentence),
        "offsets": tokens.offsets,
        "dropped": dropped,
    }
    if tokens.sources is not None:
        parts |= tokens.sources.to_parts()
    return parts | metadata.to_parts() | tagger_config.to_parts()


def unpack_corpus(
    parts: ArchiveContents,
) -> tuple[CorpusMetadata, Tokens, TaggerConfig, dict[str, int]]:
    """Invert `pack_corpus`. Raise `ValueError` if `parts` are inconsistent."""
    starts = _unpack_bits(parts["sentence_starts"])[: len(parts["entries"])]
    sources = SourceTexts.from_parts(parts) if "text_blocks" in parts else None
    tokens = Tokens(parts["lexicon"], parts["entries"], starts, parts["offsets"], sources)
    metadata = CorpusMetadata.from_parts(parts)
    _validate_consistency(metadata, tokens, parts["sentence_starts"])
    dropped = {str(reason): int(count) for reason, count in parts["dropped"].items()}
    return metadata, tokens, TaggerConfig.from_parts(parts), dropped


def _unpack_bits(bits: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """Unpack `bits` block by block into a boolean array that can spill to disk."""
    flags = SpillBuffer()
    for block in np.array_split(bits, 1 + len(bits) // 2**17):
        flags.append(np.unpackbits(block).data)
    return flags.to_array(bool)


def _validate_consistency(
    metadata: CorpusMetadata, tokens: Tokens, packed_starts: NDArray[Any]
) -> None:
    """Raise `ValueError` for inconsistent contents, which a valid checksum does not rule out."""
    entries, offsets, lengths = tokens.entries, tokens.offsets, tokens.lengths
    if (
        tokens.lexicon.schema != LEXICON_SCHEMA
        or (entries.dtype.name, entries.ndim, offsets.dtype.name) != ("uint32", 1, "int64")
        or (len(entries) and entries.max() >= tokens.lexicon.height)
    ):
        raise ValueError("its tokens do not fit its lexicon")
    if (
        (offsets[0], offsets[-1]) != (0, len(entries))
        or lengths.min(initial=0) < 0
        or not np.array_equal(lengths, metadata.lengths)
        or metadata.rows.height != len(tokens)
        or (tokens.sources is not None and len(tokens.sources.ranges) != len(tokens))
        or packed_starts.shape != ((len(entries) + 7) // 8,)
        or not tokens.starts_sentence[offsets[:-1][lengths > 0]].all()
    ):
        raise ValueError("its tokens do not fit its rows")
    roles = {*metadata.perspective_columns, metadata.merge_by, metadata.speaker_column}
    if roles - {None, *metadata.rows.columns}:
        raise ValueError("a column is missing")
