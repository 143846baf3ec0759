"""Repair of text that was decoded with the wrong encoding."""

# ruff: noqa: RUF001

import polars as pl

from cptm_rs.text.cleaning.patterns import map_matching_rows

_CLITIC = r"(s|t|m|d|re|ve|ll)\b"
_MAC_PUNCTUATION = {"Õ": "’", "Ô": "‘", "Ò": "“", "Ó": "”", " Ð ": " – ", " Ñ ": " — "}


def repair_encoding(texts: pl.Series) -> pl.Series:
    """Decode mojibake, and restore the punctuation whose bytes were partly lost."""
    from ftfy import fix_encoding

    # A quotation mark or dash whose first byte was replaced with an ASCII mark, or lost.
    texts = texts.str.replace_all(r"""['"–-](\x80[\x90-\xa6])""", "â$1")
    texts = texts.str.replace_all(r"(^|[\x00-\x7f])(\x80[\x90-\xa6])", "${1}â$2")
    texts = pl.Series([fix_encoding(text) for text in texts], dtype=pl.String)
    # Without its last two bytes, each such mark is "â". No French text has it as its only accent.
    texts = texts.str.replace_all(r"(?:Ã¢|â)(?:Â?[¢¦])", " ").str.replace_all("Ã¢", "â")
    text = pl.col("text")
    has_lost_bytes = text.str.contains(r"\wâs\b|nât\b|\bIâm\b|â\p{Lu}|[\s.,]â\s") & ~(
        text.str.contains(r"[éèàêçãõôîășțŵŷ]")
    )
    restored = text.str.replace_all(rf"(\w)â{_CLITIC}", "$1’$2").str.replace_all("â", " ")
    texts = (
        texts.to_frame("text").select(pl.when(has_lost_bytes).then(restored).otherwise(text))
    ).to_series()
    texts = texts.str.replace_all(r"(\w)âs\b", "$1’s")
    texts = texts.str.replace_all(rf"(\w)(?:\x{{FFFD}}+|â€.?){_CLITIC}", "$1’$2")
    texts = texts.str.replace_all(r"â€|Â(\s)", " $1")
    return map_matching_rows(texts, rf"\p{{Ll}}Õ{_CLITIC}", _decode_mac_punctuation)


def _decode_mac_punctuation(text: str) -> str:
    """Repair the punctuation of Mac Roman text that was decoded as Latin-1."""
    for misread, mark in _MAC_PUNCTUATION.items():
        text = text.replace(misread, mark)
    return text
