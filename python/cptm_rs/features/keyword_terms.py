"""Matching of keywords to a corpus, so that each one is counted as a topic word."""

from dataclasses import dataclass, replace
from typing import Self, final

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cptm_rs._utils.arrays import IndexArray
from cptm_rs._utils.sparse import count_indices
from cptm_rs.corpus.corpus import Corpus
from cptm_rs.corpus.tagging import TaggerConfig
from cptm_rs.features.keyword_lists import KeywordLists
from cptm_rs.features.rules import WordRules
from cptm_rs.features.token_context import find_tokens, has_next_token
from cptm_rs.text import Tokens, normalize_spelling

_MIN_TOPIC_TAG_SHARE = 0.2
"""A keyword with a lower share of uses under `topic_tags` counts under every tag."""
_MIN_LEMMA_SHARE = 0.1
"""The share of a keyword's uses that one of its lemmas needs."""
_MIN_PREFIX_COUNT = 5
"""The number of uses that a lemma needs to match a prefix, unless it is the most frequent."""

_PHRASE_TYPE = pl.List(pl.List(pl.String))
_SCHEMA = pl.Schema(
    {
        "label": pl.String(),
        "keyword": pl.String(),
        "term": pl.String(),
        "is_retagged": pl.Boolean(),
        "phrase": _PHRASE_TYPE,
    }
)


@final
@dataclass(frozen=True, eq=False)
class KeywordTerms:
    """The topic words that stand for keywords, in the training corpus and in new text."""

    table: pl.DataFrame
    """A row for each `term` of each `label` and `keyword`; the term is null if there is none.

    `is_retagged` marks a lemma that counts under any tag. `phrase` has the lower-case spellings
    of each token of a keyword of several tokens.
    """

    @classmethod
    def learn(cls, lists: KeywordLists, corpus: Corpus, rules: WordRules) -> Self:
        """Find the lemmas and phrases of `corpus` that the keywords stand for."""
        tokens = corpus.tokens
        lexicon = _lowercase_lexicon(tokens).with_columns(
            is_topic_word=tokens.lexicon["upos"].is_in(rules.topic_tags).fill_null(False),
            count=count_indices(tokens.entries, tokens.lexicon.height),
        )
        lexicon = lexicon.filter(pl.col("count") > 0).drop_nulls()
        keywords = _tabulate_keywords(lists, corpus.tagger_config.verbatim)
        spellings = _analyze_keywords(keywords["key"].unique(), lexicon, corpus.tagger_config)
        is_phrase = pl.col("phrase").list.len() > 1
        words = spellings.filter(~is_phrase).select("key", spelling=pl.col("phrase").list.first())
        lemmas = _choose_lemmas(words.explode("spelling"), lexicon)
        phrases = _add_corpus_lemmas(spellings.filter(is_phrase), lexicon)
        table = keywords.join(
            pl.concat([lemmas, phrases], how="diagonal"), "key", "left", maintain_order="left_right"
        ).with_columns(
            pl.col("is_retagged").fill_null(False),
            term=pl.when(is_phrase).then(pl.col("keyword").first().over("key")).otherwise("term"),
        )
        if rules.chunks is not None or corpus.tagger_config.verbatim:
            # The chunks, or the user's own lists, determine the terms.
            table = table.with_columns(is_retagged=False, phrase=None)
        return cls(table.select(*_SCHEMA).cast(_SCHEMA))

    @classmethod
    def match_columns(cls, lists: KeywordLists, names: pl.Series) -> Self:
        """Match the keywords to the column `names` of a matrix, which are not lemmatized."""
        lexicon = pl.DataFrame({"word": names.str.to_lowercase()}).with_columns(
            lemma="word", is_topic_word=True, count=_MIN_PREFIX_COUNT
        )
        keywords = _tabulate_keywords(lists, is_verbatim=True)
        lemmas = _choose_lemmas(keywords.select("key", spelling="key").unique(), lexicon)
        table = keywords.join(lemmas, "key", "left", maintain_order="left_right")
        return cls(table.with_columns(phrase=None).select(*_SCHEMA).cast(_SCHEMA))

    @property
    def lists(self) -> KeywordLists:
        """The keywords as they were given."""
        groups = self.table.group_by("label", maintain_order=True)
        return dict(groups.agg(pl.col("keyword").unique(maintain_order=True)).iter_rows())

    def extend_rules(self, rules: WordRules) -> WordRules:
        """Return `rules` under which no filter drops a term."""
        terms = self.table["term"].drop_nulls().str.to_lowercase()
        return replace(rules, keep_lemmas=tuple(sorted({*rules.keep_lemmas, *terms})))

    def apply(self, tokens: Tokens, rules: WordRules) -> Tokens:
        """Return `tokens` in which each term is one token with the first of `topic_tags`.

        The other tokens of a phrase become blank, so that no position changes.
        """
        keys, topic_tag = _lowercase_lexicon(tokens), rules.topic_tags[0]
        is_retagged = keys["lemma"].is_in(self.table.filter("is_retagged")["term"].implode())
        lexicon = tokens.lexicon.with_columns(
            upos=pl.when(is_retagged).then(pl.lit(topic_tag)).otherwise("upos")
        )
        phrases = self.table.drop_nulls("phrase").unique("term", maintain_order=True)
        if phrases.is_empty():
            return replace(tokens, lexicon=lexicon)
        phrases = phrases.sort(pl.col("phrase").list.len(), descending=True, maintain_order=True)
        additions = phrases.select(word="term", lemma="term", upos=pl.lit(topic_tag))
        blank = pl.DataFrame({name: [""] for name in lexicon.columns})
        entries = _replace_phrases(tokens, keys, phrases["phrase"].to_list())
        return replace(tokens, lexicon=pl.concat([lexicon, additions, blank]), entries=entries)

    def locate_terms(self, vocabulary: pl.Series) -> pl.DataFrame:
        """Return `topic`, `keyword` and `word`, an index into `vocabulary` or null if absent."""
        words = pl.DataFrame({"key": vocabulary.str.to_lowercase()}).with_row_index("word")
        table = self.table.select(
            "keyword",
            topic=pl.col("label").cast(pl.Enum(list(self.lists))).to_physical().cast(pl.Int64),
            key=pl.col("term").str.to_lowercase(),
        ).join(words, "key", "left", maintain_order="left_right")
        is_found = pl.col("word").is_not_null()
        matches = table.filter(is_found | ~is_found.any().over("topic", "keyword"))
        return matches.select("topic", "keyword", "word").unique(maintain_order=True)


def _lowercase_lexicon(tokens: Tokens) -> pl.DataFrame:
    return tokens.lexicon.select(pl.col("word", "lemma").str.to_lowercase())


def _tabulate_keywords(lists: KeywordLists, is_verbatim: bool) -> pl.DataFrame:
    """Return `label`, `keyword`, and `key`, the keyword as a lower-case lexicon would spell it."""
    table = pl.DataFrame({"label": list(lists), "keyword": list(lists.values())}).explode("keyword")
    spelling = pl.col("keyword") if is_verbatim else normalize_spelling(pl.col("keyword"))
    return table.with_columns(key=spelling.str.to_lowercase())


def _analyze_keywords(
    keys: pl.Series, lexicon: pl.DataFrame, tagger_config: TaggerConfig
) -> pl.DataFrame:
    """Return each `key` with its `phrase`. The tagger splits and lemmatizes the unknown ones."""
    is_known = keys.str.ends_with("*")
    for column in ("word", "lemma"):
        is_known |= keys.is_in(
            lexicon[column].filter(lexicon[column].is_in(keys.implode())).implode()
        )
    phrases = {key: [[key]] for key in keys.filter(is_known)}
    unknown = keys.filter(~is_known).sort()
    if tagger_config.record is None:
        phrases |= {key: [[word] for word in key.split()] for key in unknown}
    elif len(unknown):
        tokens = tagger_config.load_tagger(unknown).tag(unknown, 1).to_frame()
        for index, word, lemma in tokens.select("doc", "word", "lemma").iter_rows():
            spellings = dict.fromkeys([word.lower(), (lemma or word).lower()])
            phrases.setdefault(unknown[index], []).append(list(spellings))
    return pl.DataFrame(
        [list(phrases), list(phrases.values())],
        {"key": pl.String, "phrase": _PHRASE_TYPE},
        orient="col",
    )


def _choose_lemmas(spellings: pl.DataFrame, lexicon: pl.DataFrame) -> pl.DataFrame:
    """Return `key`, `term` and `is_retagged` for the main lemmas of each `key` and `spelling`."""
    is_prefix, count = pl.col("spelling").str.ends_with("*"), pl.col("count")
    words = pl.concat(
        [spellings.filter(~is_prefix), _expand_prefixes(spellings.filter(is_prefix), lexicon)]
    )
    lexicon = lexicon.with_row_index()
    uses = pl.concat(
        words.join(lexicon, left_on="spelling", right_on=column, coalesce=False)
        for column in ("word", "lemma")
    ).unique(["key", "spelling", "index"])
    # Each lemma of a prefix is judged as a keyword of its own.
    group = ["key", pl.when(pl.col("key").str.ends_with("*")).then("spelling")]
    # A noun, such as Danish "tog", can also be a form of an unrelated verb.
    is_homograph = (pl.col("lemma") != pl.col("spelling")) & ~pl.col("is_topic_word")
    uses = uses.filter(~(is_homograph & pl.col("is_topic_word").any().over(group)))
    topic_tag_share = (count * pl.col("is_topic_word")).sum() / count.sum()
    uses = uses.with_columns(is_retagged=topic_tag_share.over(group) < _MIN_TOPIC_TAG_SHARE)
    uses = uses.filter(pl.col("is_retagged") | pl.col("is_topic_word"))
    uses = uses.filter(
        count.sum().over([*group, "lemma"]) >= _MIN_LEMMA_SHARE * count.sum().over(group)
    )
    terms = uses.group_by("key", term="lemma").agg(pl.col("is_retagged").all())
    return terms.sort("key", "term")


def _expand_prefixes(prefixes: pl.DataFrame, lexicon: pl.DataFrame) -> pl.DataFrame:
    """Replace each `spelling`, which ends in *, by the frequent lemmas that start with it."""
    if prefixes.is_empty():
        return prefixes
    totals = lexicon.group_by("lemma").agg(pl.col("count").sum()).sort("lemma")
    stems = prefixes["spelling"].str.strip_suffix("*")
    starts, ends = (totals["lemma"].search_sorted(bound) for bound in (stems, stems + "\U0010ffff"))
    matches = prefixes.select("key", row=pl.int_ranges(starts, ends)).explode("row").drop_nulls()
    matches = matches.hstack(totals[matches["row"]])
    min_count = pl.min_horizontal(_MIN_PREFIX_COUNT, pl.col("count").max().over("key"))
    return matches.filter(pl.col("count") >= min_count).select("key", spelling="lemma")


def _add_corpus_lemmas(phrases: pl.DataFrame, lexicon: pl.DataFrame) -> pl.DataFrame:
    """Add to each token of each `phrase` the most frequent lemma of its first spelling."""
    words = [token[0] for phrase in phrases["phrase"].to_list() for token in phrase]
    uses = lexicon.filter(pl.col("word").is_in(words)).sort("count", "lemma")
    lemmas = dict(uses.select("word", "lemma").iter_rows())
    extended = [
        [list(dict.fromkeys([*token, lemmas.get(token[0], token[0])])) for token in phrase]
        for phrase in phrases["phrase"].to_list()
    ]
    return phrases.with_columns(phrase=pl.Series(extended, dtype=_PHRASE_TYPE))


def _replace_phrases(
    tokens: Tokens, keys: pl.DataFrame, phrases: list[list[list[str]]]
) -> NDArray[np.uint32]:
    """Return `tokens.entries`, with phrase `i` as the entry `keys.height + i` and then blanks.

    The blank entry follows those of the phrases. Of overlapping phrases, the earlier one wins.
    """
    spellings = {spelling for phrase in phrases for token in phrase for spelling in token}
    matches = keys.with_row_index().unpivot(index="index").filter(pl.col("value").is_in(spellings))
    indices = dict(matches.group_by("value").agg("index").iter_rows())

    def find_entries(token: list[str]) -> list[int]:
        return [index for spelling in token for index in indices.get(spelling, ())]

    is_first = np.zeros(keys.height, bool)
    is_first[[index for phrase in phrases for index in find_entries(phrase[0])]] = True
    candidates, entries = find_tokens(tokens, is_first), np.array(tokens.entries)
    first_entries = entries[candidates]
    for index, phrase in enumerate(phrases):
        ends: IndexArray = candidates[np.isin(first_entries, find_entries(phrase[0]))]
        ends = ends[entries[ends] < keys.height]
        for token in phrase[1:]:
            ends = ends[has_next_token(tokens, ends)] + 1
            ends = ends[np.isin(entries[ends], find_entries(token))]
        entries[ends[:, None] - np.arange(len(phrase) - 1)] = keys.height + len(phrases)
        entries[ends - len(phrase) + 1] = keys.height + index
    return entries
