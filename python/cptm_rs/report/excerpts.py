"""The format of the page's corpus excerpts, which text.js converts to elements."""

import re
from collections.abc import Mapping
from typing import Any

import polars as pl

from cptm_rs._utils.arrays import IndexArray
from cptm_rs._utils.columns import find_first_column
from cptm_rs.corpus import CorpusMetadata
from cptm_rs.text import Tokens
from cptm_rs.text.quoting import Quoter

TOPIC_WORD_MARK, OPINION_WORD_MARK = "t", "o"
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def format_excerpt(
    quoter: Quoter, tokens: Tokens, start: int, end: int, marks: Mapping[int, str]
) -> str:
    """Quote the tokens [start, end), with an ellipsis where that cuts a sentence.

    `marks` maps token offsets to marks. A marked token becomes U+0001, its mark, itself and U+0002.
    """
    pieces = quoter.split_span(start, end)
    if _CONTROL_CHARACTERS.search("".join(pieces)):
        pieces = [_CONTROL_CHARACTERS.sub(" ", piece) for piece in pieces]
    for offset, mark in marks.items():
        pieces[2 * offset] = f"\x01{mark}{pieces[2 * offset]}\x02"
    # The last position wraps to 0, which starts a sentence.
    is_whole = tokens.starts_sentence.take([start, end], mode="wrap")
    return ("" if is_whole[0] else "… ") + "".join(pieces) + ("" if is_whole[1] else " …")


def describe_sources(metadata: CorpusMetadata, rows: IndexArray) -> list[dict[str, Any]]:
    """Return the `perspective` of each of `rows`, and as `source` its speaker, date and id."""
    names = [metadata.speaker_column, find_first_column(metadata.rows, ["date", "year"])]
    parts = [metadata.rows[name].gather(rows) for name in names if name]
    ids = "id " + metadata.ids.gather(rows).cast(pl.String)
    perspectives = metadata.row_perspectives.gather(rows)
    return [
        {"perspective": perspective, "source": " · ".join(str(v) for v in values if v is not None)}
        for perspective, *values in zip(perspectives, *parts, ids, strict=True)
    ]
