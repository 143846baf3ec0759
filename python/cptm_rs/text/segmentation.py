"""Rejection of text in a script that does not separate words with spaces."""

from cptm_rs.errors import InputError
from cptm_rs.text.tokens import Tokens

_SAMPLE_TOKENS = 20_000
# Segmented text has a mean word length of about 2 in the first group, and 5 in the second.
_MAX_MEAN_WORD_LENGTHS = {
    r"[\p{Han}\p{Hiragana}\p{Katakana}]": 4,
    r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]": 12,
}


def require_word_segmentation(tokens: Tokens) -> None:
    """Raise `InputError` if most letters are in unsegmented Chinese, Japanese, Thai or the like."""
    sample = tokens.entries[:: 1 + len(tokens.entries) // _SAMPLE_TOKENS]
    words = tokens.lexicon["word"].gather(sample)
    for script, max_mean_length in _MAX_MEAN_WORD_LENGTHS.items():
        script_words = words.filter(words.str.contains(script))
        length = script_words.str.len_chars().sum()
        if length > max(max_mean_length * len(script_words), words.str.len_chars().sum() / 2):
            raise InputError(
                f"The text needs word segmentation: {script_words[0][:20]!r} would count as one "
                "word. Put spaces between the words, or use --tagger spacy:MODEL."
            )
