"""Matching of dictionary patterns to tokens, without the names of parties and speakers."""

import numpy as np
import polars as pl

from cptm_rs._utils.arrays import BoolArray, IndexArray
from cptm_rs.corpus import CorpusMetadata
from cptm_rs.features.dictionaries import LEFT_RIGHT
from cptm_rs.features.token_context import find_tokens
from cptm_rs.text import Tokens, normalize_spelling

_START, _END = "\x02", "\x03"
"""Delimiters around a word, which turn a substring search into a prefix or whole-word search."""
_PARTY_WORD = r"^(party|partij|partei|parti|partiet|partido|partito|puolue\w*|d[eé]mo[ck]ra+t\w*)$"
_GROUP_WORD = r"^(group|groupe|grupo|gruppo|fractie|fraktion|union|unie)$"
_PARTY_COMPOUND = r".(d[eé]mo[ck]ra+t\w*|unie|partij|partei|parti|partiet|puolue\w*|fractie)$"
_PARTY_NAME_DISTANCE = 3


def find_concept_matches(
    tokens: Tokens, concepts: pl.DataFrame, metadata: CorpusMetadata
) -> tuple[IndexArray, IndexArray]:
    """Return the first token position and the concept index of each match, by position.

    Each word of a pattern matches a token's form or lemma, whatever its part of speech.
    """
    elements = _build_elements(concepts)
    spellings = tokens.lexicon.select(pl.col("word", "lemma").str.to_lowercase())
    entry_keys = pl.concat(_match_keys(column, elements["key"]) for column in spellings).unique()
    entry_elements = entry_keys.join(elements, "key").drop("key")
    heads = entry_elements.filter(pl.col("offset") == 0).drop("offset")
    is_compound = spellings["word"].gather(heads["entry"]).str.contains(_PARTY_COMPOUND)
    heads = heads.filter(~(is_compound & pl.col("is_built_in")))

    is_head = np.zeros(tokens.lexicon.height, bool)
    is_head[heads["entry"].to_numpy()] = True
    positions = find_tokens(tokens, is_head)
    is_name, is_party = _classify_names(tokens, spellings["word"], positions, metadata)
    pending = (
        pl.DataFrame(
            {"position": positions, "entry": tokens.entries[positions], "is_party": is_party}
        )
        .filter(~is_name)
        .join(heads, "entry")
        .filter(~(pl.col("is_party") & pl.col("is_built_in")))
    )
    matches, offset = [], 1
    while True:
        is_complete = pending["length"] == offset
        matches.append(pending.filter(is_complete).select("position", "concept"))
        if (pending := pending.filter(~is_complete)).is_empty():
            break
        entries, is_valid = _get_neighbors(tokens, pending["position"].to_numpy(), offset)
        pending = (
            pending.with_columns(entry=entries)
            .filter(is_valid)
            .join(entry_elements.filter(pl.col("offset") == offset), ["pattern", "entry"], "semi")
        )
        offset += 1
    keys = pl.concat(matches).select(pl.col("position") * concepts.height + pl.col("concept"))
    return np.divmod(
        keys.to_series().sort().unique(maintain_order=True).to_numpy(), concepts.height
    )


def find_own_name_concepts(concepts: pl.DataFrame, perspectives: list[str]) -> BoolArray:
    """Return whether each perspective's name contains each concept: (perspectives, concepts)."""
    elements = _build_elements(concepts).filter(pl.col("length") == 1)
    words = _split_names(pl.Series(perspectives, dtype=pl.String))
    pairs = _match_keys(words["word"], elements["key"]).join(elements, "key")
    is_own_name = np.zeros((len(perspectives), concepts.height), bool)
    is_own_name[words["name"].gather(pairs["entry"]).to_numpy(), pairs["concept"].to_numpy()] = True
    return is_own_name


def _build_elements(concepts: pl.DataFrame) -> pl.DataFrame:
    """Return one row per word of each pattern, with its search `key` and its `offset`."""
    patterns = (
        concepts.select("patterns", is_built_in=pl.col("scale") == LEFT_RIGHT)
        .with_row_index("concept")
        .explode("patterns")
    )
    # A tokenizer may split a word at its hyphens.
    split = patterns.filter(pl.col("patterns").str.contains(r"\w-\w")).with_columns(
        pl.col("patterns").str.replace_all(r"(\w)-(\w)", "$1 - $2")
    )
    words = pl.col("patterns").str.split(" ")
    return (
        pl.concat([patterns, split])
        .with_row_index("pattern")
        .select("pattern", "concept", "is_built_in", key=words, length=words.list.len())
        .explode("key")
        .with_columns(
            key=(_START + pl.col("key") + _END).str.strip_suffix("*" + _END),
            offset=pl.int_range(pl.len()).over("pattern"),
        )
    )


def _match_keys(words: pl.Series, keys: pl.Series) -> pl.DataFrame:
    """Return each pair of an index into `words` (`entry`) and a `key` that matches that word."""
    key_list = keys.unique().to_list()
    return (
        pl.LazyFrame({"key": words})
        .with_columns(key=_START + pl.col("key") + _END)
        .with_row_index("entry")
        .filter(pl.col("key").str.contains_any(key_list))
        .with_columns(pl.col("key").str.extract_many(key_list, overlapping=True))
        .explode("key")
        .collect()
    )


def _get_neighbors(
    tokens: Tokens, positions: IndexArray, offset: int
) -> tuple[np.ndarray, BoolArray]:
    """Return the entries at `positions + offset`, and whether each is in the same sentence."""
    targets = positions + offset
    is_valid = (targets >= 0) & (targets < len(tokens.entries))
    for step in range(min(offset, 0) + 1, max(offset, 0) + 1):
        is_valid &= ~tokens.starts_sentence.take(positions + step, mode="clip")
    return tokens.entries.take(targets, mode="clip"), is_valid


def _classify_names(
    tokens: Tokens, words: pl.Series, positions: IndexArray, metadata: CorpusMetadata
) -> tuple[BoolArray, BoolArray]:
    """Return whether each position is in a name from `metadata`, and whether in any party's name.

    The second covers parties that `metadata` abbreviates: "Socialistische Partij" for SP.
    """
    labels = pl.Series(metadata.perspectives, dtype=pl.String)
    if metadata.speaker_column is not None:
        labels = pl.concat(
            [labels, metadata.rows[metadata.speaker_column].unique().cast(pl.String)]
        )
    is_capitalized, is_proper, is_name_word, is_party_word, is_group_word = (
        column.fill_null(False).to_numpy()
        for column in tokens.lexicon.select(
            capitalized=pl.col("word").str.contains(r"^\p{Lu}"),
            proper=pl.col("upos") == "PROPN",
            name=pl.lit(words).is_in(_split_names(labels)["word"].implode()),
            party=pl.lit(words).str.contains(_PARTY_WORD),
            group=pl.lit(words).str.contains(_GROUP_WORD),
        )
    )
    entries = tokens.entries[positions]
    is_name, is_party = is_name_word[entries] & is_proper[entries], np.zeros(len(positions), bool)
    for offset in (-1, 1):
        neighbors, is_valid = _get_neighbors(tokens, positions, offset)
        is_party |= is_valid & is_party_word[neighbors]
        is_name |= (
            is_valid
            & is_name_word[entries]
            & is_capitalized[entries]
            & is_capitalized[neighbors]
            & ((offset > 0) | is_name_word[neighbors] | is_proper[neighbors])
        )
    capitalized = np.flatnonzero(is_capitalized[entries])
    is_name_head = (is_party_word | is_group_word) & is_capitalized
    for offset in range(-_PARTY_NAME_DISTANCE, _PARTY_NAME_DISTANCE + 1):
        neighbors, is_valid = _get_neighbors(tokens, positions[capitalized], offset)
        heads = is_name_head if abs(offset) == 1 else is_name_head & is_party_word
        is_party[capitalized] |= is_valid & heads[neighbors]
    return is_name, is_party


def _split_names(names: pl.Series) -> pl.DataFrame:
    """Return each lower-case `word` of `names`, with the index of its `name`."""
    words = normalize_spelling(pl.col("word")).str.to_lowercase().str.extract_all(r"\p{L}+")
    table = names.to_frame("word").with_row_index("name").with_columns(words)
    return table.explode("word").drop_nulls()
