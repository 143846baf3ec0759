"""Matching the user's stop words and keep words to a corpus."""

from dataclasses import replace

import polars as pl

from cptm_rs.corpus.corpus import Corpus
from cptm_rs.features.rules import WordRules
from cptm_rs.features.token_context import is_lowercase_in
from cptm_rs.languages import get_languages, resolve_language_code
from cptm_rs.text import normalize_spelling
from cptm_rs.text.language import identify_token_language
from cptm_rs.text.taggers import RELEASE_0_2_LANGUAGES


def resolve_word_lists(rules: WordRules, corpus: Corpus, names: pl.Series) -> WordRules:
    """Return `rules` with both lists in the corpus's terms, which then also apply to new text.

    `names` are the lower-case multiword names.
    """
    stop_words = _split_phrases(rules.stop_words, rules, corpus, names)
    keep_words = _split_phrases(rules.keep_words, rules, corpus, names)
    lemmas = {lemma for word in keep_words for lemma in find_lemmas(word, corpus)}
    return replace(
        rules, stop_words=stop_words, keep_words=keep_words, keep_lemmas=tuple(sorted(lemmas))
    )


def select_languages(corpus: Corpus) -> tuple[str, ...]:
    """Return the codes of the languages whose word lists apply to `corpus`."""
    # Tagged input and untagged text need not state their language.
    name = corpus.language or identify_token_language(corpus.tokens)
    if name is None:
        return RELEASE_0_2_LANGUAGES
    return tuple(language.code for language in get_languages([resolve_language_code(name)]))


def find_lemmas(word: str, corpus: Corpus) -> set[str]:
    """Return `word` and its lemmas in lower case: the corpus's, or else the tagger's."""
    word = pl.select(normalize_spelling(pl.lit(word))).item()
    if " " in word:
        modifiers, _, head = word.rpartition(" ")
        return {f"{modifiers} {lemma}" for lemma in find_lemmas(head, corpus)}
    lexicon = corpus.tokens.lexicon
    # Lower-casing only the words of a similar length keeps a long list fast.
    similar = lexicon.filter(pl.col("word").str.len_bytes() == len(word.encode()))
    lemmas = similar.filter(is_lowercase_in("word", [word]))["lemma"]
    if lemmas.is_empty() and corpus.tagger_config.record is not None:
        tagger = corpus.tagger_config.load_tagger(pl.Series([word]))
        lemmas = tagger.tag(pl.Series([[word]]), 1).lexicon["lemma"]
    return {word, *lemmas.drop_nulls().str.to_lowercase()}


def _split_phrases(
    entries: tuple[str, ...], rules: WordRules, corpus: Corpus, names: pl.Series
) -> tuple[str, ...]:
    """Without chunks, an entry with spaces is several words, unless it is a token or a name."""
    phrases = [entry for entry in entries if len(entry.split()) > 1]
    if rules.chunks is not None or not phrases:
        return entries
    spellings = corpus.tokens.lexicon.select(pl.col("word", "lemma").str.to_lowercase())
    tokens = set(spellings.unpivot().filter(pl.col("value").is_in(phrases))["value"])
    tokens.update(names)
    words = (word for entry in entries for word in ([entry] if entry in tokens else entry.split()))
    return tuple(sorted(set(words)))
