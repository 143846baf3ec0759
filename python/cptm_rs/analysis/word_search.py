"""Search of a corpus for the uses of a word or phrase."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from cptm_rs._utils.arrays import BoolArray, IndexArray
from cptm_rs._utils.sparse import count_indices
from cptm_rs.corpus import Corpus
from cptm_rs.features.token_context import has_next_token, match_tokens
from cptm_rs.text import Tokens, normalize_spelling


@dataclass(frozen=True, eq=False)
class Matches:
    """The uses of a word or phrase."""

    positions: IndexArray
    """Ascending positions of their first tokens."""
    length: int
    lemmas: list[str]
    """The lower-case lemma of each word."""


class WordSearch:
    """Finds words in any case and inflection, and phrases within one sentence."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus, self._tokens = corpus, corpus.tokens
        lowercase = pl.col("word", "lemma").str.to_lowercase()
        self._lexicon = corpus.tokens.lexicon.select(lowercase).with_columns(
            count=count_indices(corpus.tokens.entries, corpus.tokens.lexicon.height)
        )

    def find(self, text: str) -> Matches:
        """Return the uses of `text`, whose words are separated by spaces."""
        if not self._corpus.tagger_config.verbatim:
            text = pl.select(normalize_spelling(pl.lit(text))).item()
        words = [token.lower() for word in self._split(text) for token in self._tokenize(word)]
        lemmas = [self._find_lemma(word) for word in words]
        masks = map(self._match_entries, words, lemmas, strict=True)
        ends = np.zeros(0, np.intp)
        for index, mask in enumerate(masks):
            if index == 0:
                ends = _find_entries(self._tokens, mask)
            else:
                ends = ends[has_next_token(self._tokens, ends)] + 1
                ends = ends[match_tokens(self._tokens, ends, mask)]
        return Matches(ends - len(words) + 1, len(words), lemmas)

    def _is_known(self, word: str) -> bool:
        return any(word.lower() in self._lexicon[name] for name in ("word", "lemma"))

    def _split(self, text: str) -> list[str]:
        """Split at spaces, unless a token of pre-tagged text or a token list contains them."""
        words = text.split()
        return [" ".join(words)] if self._is_known(" ".join(words)) else words

    def _tokenize(self, word: str) -> list[str]:
        """Split an unknown word such as "don't" as the corpus's tagger does."""
        config, texts = self._corpus.tagger_config, pl.Series([word])
        if self._is_known(word) or config.record is None:
            return [word]
        tokens = config.load_tagger(texts).tag(texts, 1)
        return tokens.lexicon["word"].gather(tokens.entries).to_list()

    def _find_lemma(self, word: str) -> str:
        """Return `word` if it is mainly a lemma, and else the most frequent lemma of that form."""
        uses = self._lexicon.filter((pl.col("word") == word) | (pl.col("lemma") == word))
        totals = uses.drop_nulls().group_by("lemma").agg(pl.col("count").sum())
        lemmas = totals.sort("count", "lemma", descending=True)["lemma"]
        return str(lemmas[0]) if len(lemmas) else word

    def _match_entries(self, word: str, lemma: str) -> BoolArray:
        is_match = (pl.col("word") == word) | pl.col("lemma").is_in([word, lemma])
        return self._lexicon.select(is_match.fill_null(False)).to_series().to_numpy()


class WordIndex:
    """Finds many words and phrases by lemma or form, with a single pass over the tokens."""

    def __init__(self, tokens: Tokens, texts: pl.Series) -> None:
        """`texts` are the only arguments that `find` accepts."""
        self._tokens = tokens
        words = texts.str.to_lowercase().str.split(" ").explode()
        # A token of pre-tagged text or of a token list can contain spaces.
        keys = pl.concat([words, texts.str.to_lowercase()]).drop_nulls().unique(maintain_order=True)
        self._key_indices = {key: index for index, key in enumerate(keys)}
        lexicon = tokens.lexicon.select(
            pl.col("lemma", "word").str.to_lowercase().cast(pl.Enum(keys), strict=False)
        )
        self._entry_keys = lexicon.select(
            pl.all().to_physical().cast(pl.Int32).fill_null(-1)
        ).to_numpy()
        # A token is listed under its lemma or, if that is no key, under its form.
        main_keys = np.where(self._entry_keys[:, 0] >= 0, *self._entry_keys.T)
        positions = _find_entries(tokens, main_keys >= 0)
        rows = np.repeat(
            np.arange(len(tokens)), np.diff(np.searchsorted(positions, tokens.offsets))
        )
        uses = pl.DataFrame(
            {"key": main_keys[tokens.entries[positions]], "position": positions, "row": rows}
        )
        key_column, self._positions, self._rows = (
            c.to_numpy() for c in uses.sort("key", maintain_order=True)
        )
        self._offsets = np.searchsorted(key_column, np.arange(len(keys) + 1))

    def find(self, text: str) -> tuple[IndexArray, IndexArray, int]:
        """Return the first position and the row of each use of `text`, and its token count."""
        positions, rows = self._get_uses(text.lower())
        first, *others = text.lower().split(" ")
        if len(positions) or not others:
            return positions, rows, 1
        positions, rows = self._get_uses(first)
        for offset, word in enumerate(others):
            is_match = has_next_token(self._tokens, positions + offset)
            entries = self._tokens.entries.take(positions + offset + 1, mode="clip")
            is_match &= (self._entry_keys[entries] == self._key_indices[word]).any(axis=1)
            positions, rows = positions[is_match], rows[is_match]
        return positions, rows, len(others) + 1

    def _get_uses(self, key: str) -> tuple[IndexArray, IndexArray]:
        index = self._key_indices[key]
        span = slice(*self._offsets[index : index + 2])
        return self._positions[span], self._rows[span]


def _find_entries(tokens: Tokens, mask: BoolArray) -> IndexArray:
    """Return the positions of the tokens whose entry is in `mask`, with bounded memory."""
    start, found = 0, [np.zeros(0, np.intp)]
    for batch in tokens.iter_batches():
        found.append(np.flatnonzero(mask.take(batch.entries)) + start)
        start += len(batch.entries)
    return np.concatenate(found)


def find_sentence_spans(
    tokens: Tokens, positions: IndexArray, neighbor_count: int, max_distance: int
) -> tuple[IndexArray, IndexArray]:
    """Return the token span of each position's sentence and `neighbor_count` on either side.

    A span stays within its row, and within `max_distance` tokens of its position.
    """
    offsets = np.append(np.flatnonzero(tokens.starts_sentence), len(tokens.entries))
    sentences = np.searchsorted(offsets, positions, side="right") - 1
    rows = np.searchsorted(tokens.offsets, positions, side="right") - 1
    starts = offsets.take(sentences - neighbor_count, mode="clip")
    ends = offsets.take(sentences + neighbor_count + 1, mode="clip")
    return (
        np.maximum.reduce([starts, tokens.offsets[rows], positions - max_distance]),
        np.minimum.reduce([ends, tokens.offsets[rows + 1], positions + max_distance]),
    )
