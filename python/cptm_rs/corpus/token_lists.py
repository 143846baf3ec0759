"""Conversion of user-supplied word lists to `Tokens`."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from cptm_rs.errors import InputError
from cptm_rs.text import Tagger, Tokens
from cptm_rs.text.taggers import TextBatch

TOPIC_TAG, OPINION_TAG, UNCLASSIFIED_TAG = "NOUN", "ADJ", "X"


class WhitespaceTagger(Tagger):
    """Tokenizer for the new text of a token-list model, whose vocabularies assign the classes."""

    language = None

    def tag_batches(self, batches: Iterable[TextBatch], thread_count: int) -> Tokens:
        return Tokens.concat(
            _build_tokens({UNCLASSIFIED_TAG: _split_texts(b)}, len(b)) for b in batches
        )

    def to_record(self) -> tuple[dict[str, Any], None]:
        return {}, None


def _split_texts(texts: TextBatch) -> pl.Series:
    if texts and isinstance(texts[0], list):
        return pl.Series(texts, dtype=pl.List(pl.String))
    return pl.Series(texts, dtype=pl.Binary).cast(pl.String).str.extract_all(r"\S+")


def build_tokens_from_lists(
    topic_words: Iterable[Iterable[str]], opinion_words: Iterable[Iterable[str]] | None
) -> Tokens:
    """Return one sentence per document: its topic words, then its opinion words."""
    lists_by_tag = {TOPIC_TAG: _parse_word_lists("topic_words", topic_words)}
    n_documents = len(lists_by_tag[TOPIC_TAG])
    if opinion_words is not None:
        lists_by_tag[OPINION_TAG] = _parse_word_lists("opinion_words", opinion_words)
        if len(lists_by_tag[OPINION_TAG]) != n_documents:
            raise InputError(
                f"There are {n_documents:,} lists of topic words but "
                f"{len(lists_by_tag[OPINION_TAG]):,} of opinion words."
            )
    return _build_tokens(lists_by_tag, n_documents)


def _build_tokens(lists_by_tag: dict[str, pl.Series], n_documents: int) -> Tokens:
    words = pl.concat(
        lists.to_frame("word").with_row_index("doc").explode("word").with_columns(upos=pl.lit(tag))
        for tag, lists in lists_by_tag.items()
    )
    ordered = words.drop_nulls("word").sort("doc", maintain_order=True)
    return Tokens.from_frame(ordered.with_columns(lemma="word", sentence=0), n_documents)


def _parse_word_lists(name: str, documents: Any) -> pl.Series:
    input_error = InputError(f"{name} must hold a list of words for each document.")
    if isinstance(documents, str) or not isinstance(documents, Iterable):
        raise input_error
    lists = list(documents)
    if any(isinstance(words, str | bytes) or not isinstance(words, Iterable) for words in lists):
        raise input_error
    try:
        return pl.Series([list(words) for words in lists], strict=False).cast(pl.List(pl.String))
    except (TypeError, pl.exceptions.PolarsError) as error:
        raise input_error from error
