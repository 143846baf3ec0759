"""Removal of transcribers' remarks in brackets."""

import re
from functools import cache
from itertools import dropwhile

import polars as pl

from cptm_rs.text.cleaning.patterns import find_distinct_matches, replace_literals
from cptm_rs.text.cleaning.word_lists import load_word_list

_BRACKETS = r"\((?:[^()]|\([^()]*\))+\)|\[(?:[^\[\]]|\[[^\[\]]*\])+\]"
_MAX_REMARK_LENGTH = 1000
# The Bundestag's form of a heckle, "(Name [Party]: ...)", and Microsoft Word's conditions.
_REMARK_SYNTAX = (
    r"^\(\p{Lu}[^\[\]:]{2,60}\[[^\[\]]{2,40}\][^:]{0,60}:|^\[(?:if [!g][\w ]+|endif)\]$"
)


def remove_remarks(texts: pl.Series) -> pl.Series:
    """Remove remarks such as "[Interruption.]". A speaker's own parenthesis stays."""
    # The second pass finds a remark inside a speaker's parenthesis.
    for pattern in (_BRACKETS, r"\([^()\[\]]+\)|\[[^()\[\]]+\]"):
        spans = find_distinct_matches(texts, pattern)
        spans = spans.filter(spans.str.len_chars() <= _MAX_REMARK_LENGTH)
        remarks = spans.filter(spans.str.contains(_REMARK_SYNTAX)).to_list()
        words = spans.str.to_lowercase().str.extract_all(r"\p{L}+")
        has_cue = words.list.eval(pl.element().is_in(_list_cue_words())).list.any()
        remarks += filter(_is_remark, spans.filter(has_cue))
        texts = replace_literals(texts, dict.fromkeys(remarks, " "))
        if not spans.str.contains(r".[(\[]").any():
            break
    return texts


@cache
def _list_cue_words() -> list[str]:
    """Return words of which every remark has one."""
    phrase_words = [max(phrase.split("_"), key=len) for phrase in load_word_list("remark_phrases")]
    return [*load_word_list("remarks"), *load_word_list("ambiguous_remarks"), *phrase_words]


def _is_remark(span: str) -> bool:
    """Classify `span`, which includes its brackets."""
    remarks, ambiguous = load_word_list("remarks"), load_word_list("ambiguous_remarks")
    modifiers, connectors = load_word_list("modifiers"), load_word_list("connectors")
    is_square = span[0] == "["
    is_set_apart = is_square or next(filter(str.isalpha, span)).isupper()
    words = re.findall(r"[^\W\d_]+", span.lower())
    key = f"_{'_'.join(words)}_"
    for phrase in load_word_list("remark_phrases"):
        if f"_{phrase}_" in key and (is_set_apart or key == f"_{phrase}_"):
            return True
    other_words = set(words) - modifiers - connectors
    # "(Noise)" is part of the title of an act; "(Noise.)" and "[noise]" are remarks.
    has_remark_form = is_square or (is_set_apart and span[:-1].rstrip()[-1] in ".!")
    if (
        other_words
        and other_words <= remarks | ambiguous
        and (other_words & remarks or has_remark_form)
    ):
        return True
    # A remark that goes on to its source or a quotation: "(Applause from the Greens)".
    tokens = re.findall(r"[^\W\d_]+|[.,:;!\u2013\u2014]", span.lower())
    head, following, *_ = [*dropwhile((modifiers | connectors).__contains__, tokens), "", ""]
    if is_square:
        return head in remarks or (head in ambiguous and not following.isalpha())
    ends_phrase = not following.isalpha() or following in connectors or following in modifiers
    return is_set_apart and head in remarks and ends_phrase
