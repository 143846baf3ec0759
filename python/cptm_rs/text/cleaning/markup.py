"""Removal of escape sequences, HTML, links and handles."""

import html
import re

import polars as pl

from cptm_rs.text.cleaning.patterns import map_matching_rows, replace_matches

_MAX_NESTING = 3
"""Number of times that a text can have been escaped."""

_HEX = "[0-9a-fA-F]"
# Python and JSON; R's bytes and code points; Excel's control characters.
_CODE_ESCAPES = (
    rf"(?:\\+x{_HEX}{{2}})+|(?:\\+u{_HEX}{{4}})+|\\+U00{_HEX}{{6}}|(?:\\[23][0-7]{{2}}){{2,}}"
    rf"|(?:<[c-f][0-9a-f]>(?:<[89ab][0-9a-f]>)+)+|<[89][0-9a-f]>|<U\+{_HEX}{{4,8}}>"
    rf"|_x00{_HEX}{{2}}_"
)
_WHITESPACE_BY_ESCAPE = {"\\r\\n": "\n", "\\n": "\n", "\\r": "\n", "\\t": " "}

_BLOCK_TAGS = (
    "address|article|aside|blockquote|body|caption|center|dd|div|dl|dt|figcaption|figure|footer"
    "|form|h[1-6]|header|hr|html|li|main|nav|ol|option|p|pre|section|table|tbody|td|th|title|tr|ul"
)
_INLINE_TAGS = "a|abbr|b|br|em|font|i|iframe|img|link|meta|script|span|strong|style|sub|sup|u"
# Neither "a <b and c> d" nor the ticker symbol "<DD>" is a tag.
_TAG = (
    rf"<(?:{_BLOCK_TAGS}|{_INLINE_TAGS}|P|BR|LI)\s*>|(?i)<[a-z][\w:-]*\s[^<>]*\w=[^<>]*>"
    r"|</[a-z][\w:-]*\s*>|<[a-z][\w:-]*\s*/>|<!--|<!\[|<!doctype"
)
_ENTITY = rf"&(?:(?:[A-Za-z][A-Za-z0-9]{{1,31}}|#[0-9]{{1,7}}|#[xX]{_HEX}{{1,6}});|nbsp)"

_URL_TAIL = r"""(?:[^\s<>"“”]*[\w/=#…])?"""
_GENERIC_DOMAINS = "com|org|net|gov|edu|mil|info"
_COUNTRY_DOMAINS = "uk|eu|nl|be|de|at|ch|fr|es|pt|br|it|se|dk|no|fi|ie|ca|au|nz"
_LINK = "|".join(
    [
        r"(?:mailto:)?[A-Za-z0-9][A-Za-z0-9._%+-]*@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)*\.[A-Za-z]{2,}",
        rf"(?i:(?:https?|ftp)://|www\.){_URL_TAIL}",
        r"pic\.twitter\.com/\w*",
        # Without a path, a domain needs two characters and a known ending: "i.e" is none.
        rf"(?-u:\b)(?:[A-Za-z0-9][A-Za-z0-9-]*\.)+[a-z]{{2,6}}/[\w#?~]{_URL_TAIL}",
        rf"(?-u:\b)(?:[A-Za-z0-9][A-Za-z0-9-]+\.)+(?:{_GENERIC_DOMAINS}|{_COUNTRY_DOMAINS})(?-u:\b)",
        # A link from a source that replaced punctuation with spaces.
        rf"(?-u:\b)(?:https? |www )(?:[A-Za-z0-9]+ ){{1,4}}(?:{_GENERIC_DOMAINS})(?-u:\b)",
        r"(?-u:\b)(?:https? www|https?|www)(?-u:\b)",
    ]
)
# The "@" of the Spanish "tod@s" follows a letter.
_HANDLE = r"(^|[^\w@])(?:(?:RT|MT|via|cc):? ?)?(?:@[A-Za-z0-9_]+)+(?:@[\w.]+\w)?(?:['’]s)?:?"  # noqa: RUF001


def decode_escapes(texts: pl.Series) -> pl.Series:
    """Decode the escape sequences that an export left as literal text."""
    bytes_literal = r"""(?s)^b(?:'(.*\\x.*)'|"(.*\\x.*)")$"""
    texts = replace_matches(texts.str.replace(bytes_literal, "$1$2"), _CODE_ESCAPES, _decode_codes)
    texts = texts.str.replace_all(r"""\\+(["'/])""", "$1").str.replace_all(r"\\+([nrt])", r"\$1")
    return texts.str.replace_many(_WHITESPACE_BY_ESCAPE, leftmost=True)


def _decode_codes(escapes: str) -> str:
    base = 8 if escapes[1].isdigit() and escapes[0] == "\\" else 16
    codes = [int(digits, base) for digits in re.findall(f"{_HEX}+", escapes)]
    if max(codes) > 0x10FFFF:
        return " "
    text = "".join(map(chr, codes))
    # Bytes become Latin-1 characters, which `repair_encoding` decodes. This joins surrogate pairs.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def remove_html(texts: pl.Series) -> pl.Series:
    """Replace HTML with its text, also where the HTML is itself escaped."""
    for _ in range(_MAX_NESTING):
        previous = texts
        texts = map_matching_rows(texts, _TAG, _extract_html_text)
        texts = replace_matches(texts, _ENTITY, _decode_entity)
        if texts.equals(previous):
            break
    return texts


def _decode_entity(entity: str) -> str:
    decoded = html.unescape(entity)
    # `unescape` also decodes a known prefix, such as the "&not" of "&notes;".
    return entity if len(decoded) > 2 else decoded


def _extract_html_text(text: str) -> str:
    from selectolax.lexbor import LexborHTMLParser

    text = re.sub(rf"(?i)(?=</?(?:{_BLOCK_TAGS})[\s/>])", "\n\n", text)
    tree = LexborHTMLParser(re.sub(r"(?i)(?=<(?:br|img|sup)[\s/>])", "\n", text))
    tree.strip_tags(["script", "style", "noscript", "template", "iframe"])
    return tree.body.text() if tree.body else ""


def remove_links(texts: pl.Series) -> pl.Series:
    """Remove links, e-mail addresses, handles and retweet marks. Hashtags stay."""
    return texts.str.replace_all(_LINK, " ").str.replace_all(_HANDLE, "$1 ")
