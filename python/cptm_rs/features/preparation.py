"""What is learned from a training corpus before its words are counted."""

from dataclasses import dataclass, replace
from typing import Self

from cptm_rs._utils.arrays import IndexArray
from cptm_rs._utils.threads import run_in_background
from cptm_rs.corpus.corpus import Corpus
from cptm_rs.features.boilerplate import Boilerplate
from cptm_rs.features.keyword_lists import Keywords, load_keyword_lists
from cptm_rs.features.keyword_terms import KeywordTerms
from cptm_rs.features.lemma_corrections import LemmaCorrections
from cptm_rs.features.multiword_names import MultiwordNames
from cptm_rs.features.named_tokens import NamedTokens
from cptm_rs.features.names import NameLists, remove_keep_words
from cptm_rs.features.rules import WordRules
from cptm_rs.features.term_counter import TermCounter, TermFilters
from cptm_rs.features.word_lists import resolve_word_lists, select_languages
from cptm_rs.languages import collect_words
from cptm_rs.text import Tokens


@dataclass(frozen=True, eq=False)
class PreparedCorpus:
    """A training corpus with its corrections, names and boilerplate."""

    corpus: Corpus
    """Its tokens have the corrected lemmas and the keywords' tags."""
    corrected_corpus: Corpus
    """Its tokens have only the corrected lemmas."""
    rules: WordRules
    """With the languages and the word lists resolved."""
    lemma_corrections: LemmaCorrections
    keywords: KeywordTerms | None
    names: NameLists
    named_tokens: NamedTokens
    boilerplate: Boilerplate

    @classmethod
    def learn(
        cls,
        corpus: Corpus,
        rules: WordRules,
        keywords: Keywords | None = None,
        thread_count: int = 1,
    ) -> Self:
        languages, corrections = select_languages(corpus), LemmaCorrections.learn(corpus)
        rules, keyword_terms = replace(rules, languages=languages), None
        corpus = corrected = replace(corpus, tokens=corrections.apply(corpus.tokens))
        if keywords is not None:
            lists = load_keyword_lists(keywords, languages)
            keyword_terms = KeywordTerms.learn(lists, corpus, rules)
            corpus = replace(corpus, tokens=keyword_terms.apply(corpus.tokens, rules))
        tokens, names = corpus.tokens, NameLists()
        with run_in_background(lambda: rules.detect_boilerplate(tokens), thread_count) as future:
            if rules.drop_names:
                names = NameLists.build(corpus.metadata, tokens, languages)
            name_positions = names.find_positions(tokens)
        boilerplate = future.result()
        multiword_names = _learn_multiword_names(tokens, name_positions, rules, boilerplate)
        resolved = resolve_word_lists(rules, corpus, multiword_names.table["form"])
        # A keyword does not split a name: "Home Office" is no use of "home".
        multiword_names = multiword_names.split_at(resolved.stop_words + resolved.keep_lemmas)
        if keyword_terms is not None:
            resolved = keyword_terms.extend_rules(resolved)
        dropped_positions = remove_keep_words(name_positions, tokens, resolved.keep_lemmas)
        named_tokens = NamedTokens(tokens, dropped_positions, multiword_names)
        return cls(
            corpus,
            corrected,
            resolved,
            corrections,
            keyword_terms,
            names,
            named_tokens,
            boilerplate,
        )

    def build_term_counter(self) -> TermCounter:
        """Return the counter of the term table, which does not depend on the vocabularies."""
        addresses = self.boilerplate.forms_of_address
        filters = TermFilters(self.corpus.tagger_config, self.rules, addresses)
        return TermCounter(self.corrected_corpus, filters, self.named_tokens.dropped_positions)


def _learn_multiword_names(
    tokens: Tokens, name_positions: IndexArray, rules: WordRules, boilerplate: Boilerplate
) -> MultiwordNames:
    if not rules.has_multiword_names:
        return MultiwordNames()
    languages = rules.languages or ()
    titles = boilerplate.forms_of_address.union(collect_words("titles", languages))
    min_count = rules.resolve_min_count(len(tokens.entries))
    return MultiwordNames.learn(tokens, name_positions, languages, titles, min_count)
