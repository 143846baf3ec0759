"""The contents of a language directory. All words are in lower case."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

type Words = Sequence[str]


@dataclass(frozen=True)
class TokenizerRules:
    """The `[tokenizer]` table of `language.toml`."""

    abbreviations: Words = ()
    """Words that include their final period: "hon."."""
    elisions: Words = ()
    """Prefixes that are split off before a vowel: "l'"."""
    clitic_suffixes: Words = ()
    """Suffixes with an apostrophe or hyphen that are split off: "n't", "-il"."""
    apostrophe_clitics: Words = ()
    """Words that include the preceding apostrophe: the "s" of Dutch "'s avonds"."""
    contractions: Words = ()
    """Words that are split at `|` and nowhere else: "can|not", "rendez-vous"."""
    ordinal_periods: bool = False
    """Whether a number of one or two digits includes a following period: "3. Oktober"."""


@dataclass(frozen=True)
class Language:
    """One language: the keys of its `language.toml`, and access to its other files."""

    directory: Path
    name: str
    """In English."""
    tokenizer: TokenizerRules
    aliases: Words = ()
    """Other codes and names that `--language` accepts."""

    negators: Words = ()
    degree_words: Words = ()
    """Words that may stand between a negator and its adjective, including copulas and articles."""
    paired_negators: Words = ()
    """Words that negate only after one of `negation_particles`: "plus" in "ne ... plus"."""
    negation_particles: Words = ()

    compound_link: str = ""
    """The preposition that forms compounds, as in "projet de loi"."""
    capitalizes_nouns: bool = False
    capitalizes_nationalities: bool = False
    """Whether an adjective such as "Syrian" has a capital outside names too."""

    titles: Words = ()
    """Words after which an ambiguous surname refers to a person."""
    vocatives: Words = ()
    """Titles that are dropped with the name after them: "Frau Merkel", but not "die Frau"."""
    forms_of_address: Words = ()
    """Lemmas that are always dropped."""
    honorifics: Words = ()
    """Adjectives that mark the next word as a form of address: "honourable"."""
    possessives: Words = ()
    """First-person possessives, which precede honorifics."""
    non_person_markers: Words = ()
    """Words that rarely precede a person's name: "in", "the"."""
    locative_prepositions: Words = ()
    name_links: Words = ()
    """Words between a person's name and a location: the "of" of "Bishop of London"."""
    party_names: Words = ()
    """Names of parties that a party column usually holds only as abbreviations."""

    function_words: Words = ()
    """Lemmas that the treebanks tag ADJ although they express no opinion. Always dropped."""
    general_words: Words = ()
    """Procedure words and general words, which are dropped if they are evenly spread."""

    procedure_words: Words = ()
    """Nouns of parliamentary procedure, by which a topic is flagged: "amendment"."""
    contact_words: Words = ()
    """Nouns of contact details and press release headers, by which a topic is flagged: "fax"."""

    chair_roles: Words = ()
    party_columns: Words = ()
    """Regular expressions that match part of a party column's name."""
    locales: Words = ()
    """The Unicode CLDR locales whose month and weekday names dates may use."""

    @classmethod
    def load(cls, directory: Path) -> Language:
        """Read `directory/language.toml`."""
        values = tomllib.loads((directory / "language.toml").read_text(encoding="utf-8"))
        values["tokenizer"] = TokenizerRules(**values["tokenizer"])
        return cls(directory, **values)

    @property
    def code(self) -> str:
        return self.directory.name

    def read_weights(self) -> bytes:
        """Return the tagger file."""
        return (self.directory / "weights.tagger").read_bytes()

    def read_word_probabilities(self) -> list[tuple[str, float]]:
        """Return the most frequent words with their relative frequencies."""
        lines = (self.directory / "frequent_words.tsv").read_text(encoding="utf-8").splitlines()
        return [(word, int(per_million) / 1e6) for word, per_million in map(str.split, lines[1:])]
