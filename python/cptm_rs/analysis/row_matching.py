"""Matching of a model's rows to the rows of a corpus."""

import numpy as np
import polars as pl

from cptm_rs._utils.arrays import IndexArray
from cptm_rs._utils.columns import find_first_column, normalize_keys
from cptm_rs.corpus import Corpus, CorpusMetadata
from cptm_rs.errors import InputError


def match_rows(metadata: CorpusMetadata, corpus: Corpus) -> IndexArray:
    """Return, for each row of a model, the index of the corpus row with the same text, or -1."""
    if metadata.digests is None:
        matches = _match_by_metadata(metadata, corpus.metadata)
    elif np.array_equal(metadata.digests, corpus.row_digests):
        return np.arange(len(metadata.digests))
    else:
        model_keys, corpus_keys = (
            pl.DataFrame({"digest": digests}).with_columns(
                copy=pl.int_range(pl.len()).over("digest")
            )
            for digests in (metadata.digests, corpus.row_digests)
        )
        matches = _join_indices(model_keys, corpus_keys.with_row_index())
    if 2 * matches.count() < min(len(matches), len(corpus.tokens)) or not matches.count():
        hint = "" if metadata.digests is not None else " Pass its inputs unchanged, or fit again."
        raise InputError(
            f"This is not the corpus that the model was fitted to: {matches.count():,} of its "
            f"{len(corpus.tokens):,} rows match the model's.{hint}"
        )
    return np.asarray(matches.cast(pl.Int64).fill_null(-1).to_numpy())


def find_model_rows(metadata: CorpusMetadata, corpus: Corpus) -> IndexArray:
    """Invert `match_rows`: return each corpus row's index in the model, or -1."""
    corpus_rows, model_rows = match_rows(metadata, corpus), np.full(len(corpus.tokens), -1)
    model_rows[corpus_rows[corpus_rows >= 0]] = np.flatnonzero(corpus_rows >= 0)
    return model_rows


def _match_by_metadata(model: CorpusMetadata, corpus: CorpusMetadata) -> pl.Series:
    """Match rows that are unique in id, length, speaker and date; format 1 has no digests."""
    names = [
        name
        for name in (model.speaker_column, "date")
        if name and find_first_column(model.rows, [name]) and find_first_column(corpus.rows, [name])
    ]

    def build_keys(metadata: CorpusMetadata) -> pl.DataFrame:
        columns = [metadata.rows[find_first_column(metadata.rows, [name]) or ""] for name in names]
        keys = [
            metadata.ids.cast(pl.String),
            pl.Series(metadata.lengths),
            *map(normalize_keys, columns),
        ]
        return pl.DataFrame({f"key_{index}": key for index, key in enumerate(keys)})

    model_keys, corpus_keys = build_keys(model), build_keys(corpus)
    matches = _join_indices(
        model_keys, corpus_keys.with_row_index().filter(corpus_keys.is_unique())
    )
    # Row numbers shift when a file is edited, so they identify rows only if nothing has changed.
    is_reliable = model_keys.equals(corpus_keys) or not model.ids.dtype.is_integer()
    return pl.select(pl.when(model_keys.is_unique() & is_reliable).then(matches)).to_series()


def _join_indices(keys: pl.DataFrame, candidates: pl.DataFrame) -> pl.Series:
    return keys.join(candidates, keys.columns, "left", nulls_equal=True, maintain_order="left")[
        "index"
    ]
