"""Tokenization, sentence splitting, part-of-speech tagging and lemmatization."""

from cptm_rs.text.spelling import normalize_spelling
from cptm_rs.text.tagger_selection import choose_tagger, restore_tagger, tag
from cptm_rs.text.taggers import Tagger
from cptm_rs.text.tokens import Tokens
from cptm_rs.text.training import evaluate_tagger, train_tagger

__all__ = [
    "Tagger",
    "Tokens",
    "choose_tagger",
    "evaluate_tagger",
    "normalize_spelling",
    "restore_tagger",
    "tag",
    "train_tagger",
]
