"""Resolution of query words to vocabulary indices and a topic mixture."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from cptm_rs import _native
from cptm_rs._utils.arrays import FloatArray
from cptm_rs._utils.logging import logger
from cptm_rs._utils.near_matches import format_near_matches
from cptm_rs._utils.sparse import normalize_rows
from cptm_rs.analysis.lookup import require_encoder
from cptm_rs.errors import InputError, SettingError
from cptm_rs.features.dropped_words import COMMON_REASONS, DropReason
from cptm_rs.features.encoder import Encoder
from cptm_rs.models import FittedModel
from cptm_rs.text import normalize_spelling

_QUERY_PUNCTUATION = "\"'.?!"
_EXPLANATIONS = {
    DropReason.TOO_COMMON: "as too common",
    **{reason: f"as too common ({reason})" for reason in COMMON_REASONS},
    DropReason.STOP_WORD: "as a stop word",
    DropReason.NAME: "as the name of a speaker or party",
    DropReason.RARE: "as too rare",
    DropReason.NOT_SELECTED: "because other words were selected by variance",
}


def compute_query_mixture(fitted: FittedModel, query: str | Sequence[str]) -> FloatArray:
    """Return the topic mixture (n_topics,) of a query, following Fang et al.

    A topic's weight is its size times the product of its probabilities of the query words.
    """
    with np.errstate(divide="ignore"):
        log_weights = np.log(fitted.topic_sizes * fitted.is_listed)
    for word in resolve_query_words(fitted, query):
        log_weights += np.log(get_word_probabilities(fitted, word))
    return normalize_rows(np.exp(log_weights - log_weights.max()))


def get_word_probabilities(fitted: FittedModel, word: int) -> FloatArray:
    """Return column `word` of `topic_word`, without computing the whole matrix."""
    beta, counts = fitted.sampler_config.beta, fitted.word_topics
    return np.asarray(
        (counts[[word]].toarray()[0] + beta) / (fitted.word_totals + beta * counts.shape[0])
    )


def validate_query(query: str | Sequence[str]) -> list[str]:
    """Return the strings of `query`; raise `SettingError` if it has no word."""
    parts = list(query) if isinstance(query, Iterable) and not isinstance(query, str) else [query]
    if not all(isinstance(part, str) for part in parts) or not "".join(parts).strip():
        raise SettingError(f"query (--query) must be one or more words, not {query!r}.")
    return parts


def resolve_query_words(fitted: FittedModel, query: str | Sequence[str]) -> list[int]:
    """Return vocabulary indices. Unknown words log a warning, or raise if no word is known."""
    encoder = require_encoder(fitted)
    word_indices, explanations = [], []
    for part in validate_query(query):
        whole_index = _find_word_index(encoder, part.strip())
        if whole_index < 0 and encoder.rules.chunks is not None:
            indices, words = _match_phrases(encoder, part)
            word_indices += indices
            explanations += [
                explain_missing_word(encoder, spellings, "topic") for spellings in words
            ]
            continue
        for word in [part.strip()] if whole_index >= 0 else _split_terms(encoder, part):
            if (index := _find_word_index(encoder, word)) >= 0:
                word_indices.append(index)
            elif (index := _find_name_with_word(encoder, word)) >= 0:
                logger.info(f"{word!r} stands for {encoder.topic_vocabulary[index]!r}.")
                word_indices.append(index)
            else:
                explanations.append(
                    explain_missing_word(encoder, _list_spellings(encoder, word), "topic")
                )
    if not word_indices:
        raise InputError(" ".join(explanations) or f"The query {query!r} has no word.")
    for explanation in explanations:
        logger.warning(f"{explanation} It is omitted from the query.")
    return word_indices


def _split_terms(encoder: Encoder, text: str) -> list[str]:
    """Split `text` into words and the longest multiword names, in their stored spelling."""
    names, terms = dict(encoder.multiword_names.table.iter_rows()), []
    max_length = int(encoder.multiword_names.token_counts.max(initial=0))
    for words in map(str.split, re.split("[,;]", text)):
        keys, start = [word.lower() for word in _native.normalize(words)], 0
        while start < len(words):
            term, stop = words[start], start + 1
            for end in range(start + 2, min(len(words), start + max_length) + 1):
                if name := names.get(" ".join(keys[start:end]).strip(_QUERY_PUNCTUATION)):
                    term, stop = name, end
            terms.append(term)
            start = stop
    return terms


def _find_name_with_word(encoder: Encoder, word: str) -> int:
    """Return the index of the most frequent name with `word`, unless a filter dropped `word`."""
    if encoder.multiword_names.table.is_empty():
        return -1
    spellings = [spelling.lower() for spelling in _list_spellings(encoder, word)]
    dropped = encoder.dropped_words.filter(pl.col("reason") != DropReason.RARE)
    if dropped["word"].str.to_lowercase().is_in(spellings).any():
        return -1
    parts = encoder.topic_vocabulary.str.split(" ").list
    is_match = pl.element().str.contains(r"^\p{Lu}") & (
        pl.element().str.to_lowercase() == spellings[0]
    )
    index = parts.eval(is_match).list.any().index_of(True)
    return -1 if index is None else index


def _match_phrases(encoder: Encoder, text: str) -> tuple[list[int], list[list[str]]]:
    """Return the vocabulary indices of the phrases in `text`, and each unmatched word's spellings.

    Tags of a short query are unreliable, and many chunks are too rare for the vocabulary. So
    outside known multi-word chunks, the longest known phrase that starts at each word is used.
    """
    texts = pl.Series([text])
    tokens = encoder.tagger_config.load_tagger(texts).tag(texts, 1)
    words = [
        list(dict.fromkeys([word, lemma, *encoder.get_lemmas(word)]))
        for word, lemma in tokens.lexicon[tokens.entries].select("word", "lemma").iter_rows()
    ]
    chunks = encoder.find_occurrences(tokens)[0]
    spellings = chunks.spellings.gather(chunks.terms)
    indices = encoder.find_word_indices(spellings, encoder.topic_vocabulary)
    known_chunks = {
        int(start): (int(index), spelling.count(" ") + 1)
        for start, index, spelling in zip(chunks.positions, indices, spellings, strict=True)
        if index >= 0 and " " in spelling
    }
    stops = sorted({*known_chunks, *np.flatnonzero(tokens.starts_sentence).tolist(), len(words)})
    word_indices, unknown_words, start = [], [], 0
    while start < len(words):
        stop = stops[bisect_right(stops, start)]
        index, length = known_chunks.get(start) or _find_longest_phrase(encoder, words[start:stop])
        if index >= 0 and (length > 1 or not _is_dropped_form(encoder, words[start][0])):
            word_indices.append(index)
        elif re.search(r"\w", words[start][0]):
            unknown_words.append(words[start])
        start += length
    return word_indices, unknown_words


def _find_longest_phrase(encoder: Encoder, words: list[list[str]]) -> tuple[int, int]:
    """Return the vocabulary index (or -1) and length of the longest known prefix of `words`."""
    vocabulary = encoder.topic_vocabulary.str.to_lowercase()
    longest, prefixes = (-1, 1), [""]
    for length, spellings in enumerate(words, start=1):
        phrases = [prefix + spelling.lower() for prefix in prefixes for spelling in spellings]
        indices = encoder.find_word_indices(pl.Series(phrases), vocabulary)
        longest = next(((int(index), length) for index in indices if index >= 0), longest)
        prefixes = [
            f"{phrase} "
            for phrase in dict.fromkeys(phrases)
            if vocabulary.str.starts_with(f"{phrase} ").any()
        ]
        if not prefixes:
            break
    return longest


def _list_spellings(encoder: Encoder, word: str) -> list[str]:
    """Return the normalized spelling of `word`, followed by its lemmas."""
    if encoder.tagger_config.verbatim:
        return [word]
    normalized: str = pl.select(normalize_spelling(pl.lit(word))).item().strip(_QUERY_PUNCTUATION)
    return [normalized] if " " in normalized else [normalized, *encoder.get_lemmas(normalized)]


def _find_word_index(encoder: Encoder, word: str) -> int:
    """Return the index of the exact spelling, else of the most frequent lemma, else -1.

    Frequency decides so that "farmers" resolves to "farmer" and not to the name "Farmers".
    """
    spellings, vocabulary = _list_spellings(encoder, word), encoder.topic_vocabulary
    if (exact := vocabulary.index_of(spellings[0])) is not None:
        return exact
    if _is_dropped_form(encoder, spellings[0]):
        return -1
    indices = encoder.find_word_indices(pl.Series(spellings), vocabulary)
    return min((int(index) for index in indices if index >= 0), default=-1)


def _is_dropped_form(encoder: Encoder, word: str) -> bool:
    """Return whether the main lemma of `word` was dropped: "jobs" must not match "Jobs"."""
    vocabulary = encoder.topic_vocabulary
    lemmas = encoder.forms.filter(pl.col("form") == word.lower())["lemma"].head(1)
    if lemmas.is_empty() or word in vocabulary or word.lower() in vocabulary:
        return False
    return bool(encoder.find_word_indices(lemmas, vocabulary)[0] < 0)


def explain_missing_word(encoder: Encoder, spellings: list[str], word_class: str) -> str:
    """Return a message that says why a word is not in the "topic" or "opinion" vocabulary.

    `spellings[0]` is the spelling that the user entered.
    """
    word = spellings[0]
    dropped = encoder.dropped_words.filter(
        pl.col("word").str.to_lowercase().is_in([spelling.lower() for spelling in spellings]),
        pl.col("class").fill_null(word_class) == word_class,
    )
    if not dropped.is_empty():
        explanation = _EXPLANATIONS[DropReason(dropped["reason"][0])]
        return f"{word!r} was dropped {explanation}; fit with --keep-words to keep it."
    vocabulary = encoder.topic_vocabulary if word_class == "topic" else encoder.opinion_vocabulary
    selection_note = (
        ", which were selected by variance" if encoder.selection and word_class == "topic" else ""
    )
    near_matches = format_near_matches(word, vocabulary)
    return f"{word!r} is not among the model's {word_class} words{selection_note}{near_matches}"
