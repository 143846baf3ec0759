"""Replacement of lemmas that are not real words, or that split the forms of one word."""

from dataclasses import dataclass, field, replace

import polars as pl

from cptm_rs._utils.sparse import count_indices
from cptm_rs.corpus.corpus import Corpus
from cptm_rs.languages import list_language_codes
from cptm_rs.text import Tokens
from cptm_rs.text.taggers import BuiltInTagger, NativeTagger

_SCHEMA = {"lemma": pl.String, "upos": pl.String, "replacement": pl.String}


@dataclass(frozen=True, eq=False)
class LemmaCorrections:
    """The corrections for one corpus, which a model also applies to new text."""

    table: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=_SCHEMA))
    """The columns lemma (in lower case), upos and replacement."""

    @classmethod
    def learn(cls, corpus: Corpus) -> LemmaCorrections:
        """Check the lemmas of `corpus` against its words and its tagger's training lexicon."""
        if (tagger := _load_lexicon_tagger(corpus)) is None:
            return cls()
        tokens = corpus.tokens
        counts = count_indices(tokens.entries, tokens.lexicon.height)
        lexicon = tokens.lexicon.with_columns(count=counts).filter(counts > 0).drop_nulls()
        corrections = tagger.model.correct_lemmas(*(column.to_list() for column in lexicon))
        rows = [(item.lemma, item.upos, item.replacement) for item in corrections]
        return cls(pl.DataFrame(rows, _SCHEMA, orient="row"))

    def apply(self, tokens: Tokens) -> Tokens:
        """Return `tokens` with the corrected lemmas in their lexicon."""
        if self.table.is_empty():
            return tokens
        keys = tokens.lexicon.select(pl.col("lemma").str.to_lowercase(), "upos")
        matches = keys.join(self.table, on=keys.columns, how="left", maintain_order="left")
        lemmas = matches["replacement"].fill_null(tokens.lexicon["lemma"])
        return replace(tokens, lexicon=tokens.lexicon.with_columns(lemma=lemmas))


def _load_lexicon_tagger(corpus: Corpus) -> NativeTagger | None:
    """Return the tagger that knows the real words, or None if the input had its own lemmas."""
    config = corpus.tagger_config
    match config.record:
        case {"kind": "built-in" | "spacy"} if config.language in list_language_codes():
            return BuiltInTagger(str(config.language))
        case {"kind": "file"}:
            tagger = config.load_tagger(pl.Series(dtype=pl.String))
            return tagger if isinstance(tagger, NativeTagger) else None
    return None
