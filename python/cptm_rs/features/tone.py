"""Summing of word valences by input row, with negation."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cptm_rs.features.negation import NegationFinder
from cptm_rs.features.token_context import has_next_token, match_tokens
from cptm_rs.languages import collect_words
from cptm_rs.languages.registry import find_language_file
from cptm_rs.text import Tokens

LEXICON_NAME = "tone.tsv"
SCORED_TAGS = ("ADJ", "NOUN", "VERB", "ADV")
VALENCE_SCALE = 10
"""Valences are stored as integer tenths of a point on VADER's scale, from -4 to 4."""
_NEGATION_SCOPE_TOKENS = 3


def load_tone_lexicon(language: str) -> pl.DataFrame | None:
    """Return the lower-case `lemma` and `valence` columns, or None for another language."""
    if (path := find_language_file(language, LEXICON_NAME)) is None:
        return None
    schema = {"lemma": pl.String, "valence": pl.Int8}
    return pl.read_csv(path.read_bytes(), separator="\t", schema=schema)


def sum_row_valences(tokens: Tokens, languages: tuple[str, ...]) -> NDArray[np.int32] | None:
    """Return each row's sum of valences, in units of 1 / `VALENCE_SCALE`.

    Return None unless `languages` is one language with a lexicon and some token is scored.
    """
    if len(languages) != 1 or (lexicon := load_tone_lexicon(languages[0])) is None:
        return None
    lexicon = lexicon.filter(~pl.col("lemma").is_in(collect_words("negators", languages)))
    scored = (
        tokens.lexicon.lazy()
        .with_row_index("entry")
        .filter(pl.col("upos").is_in(SCORED_TAGS))
        .select("entry", pl.col("lemma").str.to_lowercase())
        .join(lexicon.lazy(), "lemma")
        .collect()
    )
    if scored.is_empty():
        return None
    entry_valences = np.zeros(tokens.lexicon.height, np.int8)
    entry_valences[scored["entry"].to_numpy()] = scored["valence"].to_numpy()
    is_punctuation = tokens.lexicon["upos"].eq_missing("PUNCT").to_numpy()
    finder = NegationFinder(tokens.lexicon, languages)

    sums = []
    for batch in tokens.iter_batches():
        valences = entry_valences.take(batch.entries)
        positions = finder.find_negators(batch)
        for _ in range(_NEGATION_SCOPE_TOKENS):
            positions = positions[has_next_token(batch, positions)] + 1
            positions = positions[~match_tokens(batch, positions, is_punctuation)]
            # Assigning from the lexicon flips a word once, also after two negators: "ne ... pas".
            valences[positions] = -entry_valences[batch.entries[positions]]
        # `reduceat` does not return 0 for an empty row.
        has_tokens, row_sums = batch.lengths > 0, np.zeros(len(batch), np.int32)
        starts = batch.offsets[:-1][has_tokens]
        row_sums[has_tokens] = np.add.reduceat(valences, starts, dtype=np.int32)
        sums.append(row_sums)
    return np.concatenate(sums)
