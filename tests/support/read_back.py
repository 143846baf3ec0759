"""Read a source and load its contents back from the store, for assertions."""

from types import SimpleNamespace

import polars as pl

from cptm_rs import readers
from cptm_rs.text.tokens import TokenJoiner


def read_source(inputs, **options):
    """Return the `Source` fields, with strings in `texts` and tokens in `tagged`, or None."""
    joiner = TokenJoiner()
    store = readers.ContentStore(joiner.add_frame)
    source = readers.read_source(inputs, store, **options)
    raw_indices, tagged_indices = (
        source.text_indices.is_not_null().arg_true(),
        source.text_indices.is_null().arg_true(),
    )
    texts = tagged = None
    if len(raw_indices):
        encoded_texts = store.get_texts(source.text_indices.drop_nulls()).read_utf8(slice(None))
        texts = source.text_indices.cast(pl.String).scatter(
            raw_indices, [text.decode() for text in encoded_texts]
        )
    if len(tagged_indices):
        tagged = (
            joiner.finish().take(source.tagged_indices.gather(tagged_indices).to_numpy()).to_frame()
        )
        tagged = tagged.with_columns(doc=tagged_indices.gather(tagged["doc"]))
    return SimpleNamespace(**vars(source), texts=texts, tagged=tagged)
