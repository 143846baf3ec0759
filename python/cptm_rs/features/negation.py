"""Finding negated adjectives: "not fair", "not a very good", "geen goed", "n'est plus juste"."""

import numpy as np
import polars as pl

from cptm_rs._utils.arrays import IndexArray
from cptm_rs.features.token_context import (
    compute_lexicon_masks,
    find_tokens,
    has_next_token,
    is_lowercase_in,
    match_tokens,
)
from cptm_rs.languages import collect_words
from cptm_rs.text import Tokens

_MAX_GAP_TOKENS = 3


class NegationFinder:
    """Matcher of negated adjectives for batches of tokens that share one lexicon."""

    def __init__(self, lexicon: pl.DataFrame, languages: tuple[str, ...]) -> None:
        def is_listed(column: str, key: str) -> pl.Expr:
            return is_lowercase_in(column, collect_words(key, languages))

        self._negators, self._paired, self._particles, self._between, adjectives = (
            compute_lexicon_masks(
                lexicon,
                is_listed("lemma", "negators") | is_listed("word", "negators"),
                is_listed("word", "paired_negators"),
                is_listed("word", "negation_particles"),
                is_listed("word", "degree_words"),
                pl.col("upos") == "ADJ",
            )
        )
        self._adjectives = adjectives & ~self._negators

    def find_negators(self, tokens: Tokens) -> IndexArray:
        """Return the positions of negators, including "plus" in "ne ... plus"."""
        found = [find_tokens(tokens, self._negators)]
        positions = find_tokens(tokens, self._particles)
        for _ in range(_MAX_GAP_TOKENS + 1):
            positions = positions[has_next_token(tokens, positions)] + 1
            is_paired = match_tokens(tokens, positions, self._paired)
            found.append(positions[is_paired])
            # The first negator completes the particle: "pas plus juste" has only one.
            positions = positions[~is_paired & ~match_tokens(tokens, positions, self._negators)]
        return np.concatenate(found)

    def find(self, tokens: Tokens) -> tuple[IndexArray, IndexArray]:
        """Return the positions of the negated adjectives, and of the negator of each."""
        positions = negators = self.find_negators(tokens)
        adjectives = np.full(len(negators), -1)
        active = np.arange(len(negators))
        for _ in range(_MAX_GAP_TOKENS + 1):
            has_next = has_next_token(tokens, positions)
            positions, active = positions[has_next] + 1, active[has_next]
            # The last adjective wins: in "niet heel goed", "heel" is also tagged ADJ.
            is_adjective = match_tokens(tokens, positions, self._adjectives)
            adjectives[active[is_adjective]] = positions[is_adjective]
            skipped = match_tokens(tokens, positions, self._between)
            positions, active = positions[skipped], active[skipped]
        return adjectives[adjectives >= 0], negators[adjectives >= 0]
