"""Dutch lemmas for the training text.

spaCy's lemmas are often not words ("migranot", "arbeidmarkt"). These come from OpenTaal's spelling
dictionary, or from spelling rules whose result occurs in that dictionary or in the text. Other
words are left to the lemmatizer's suffix rules.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import polars as pl

# Irregular suffix replacements, which also apply to compound heads.
IRREGULAR = {
    "NOUN": "heden:heid steden:stad leden:lid schepen:schip koeien:koe kinderen:kind eieren:ei "
    "liederen:lied volkeren:volk kalveren:kalf runderen:rund bladeren:blad lammeren:lam "
    "goederen:goed lieden:man lui:man excuses:excuus namen:naam genen:gen "
    "atleten:atleet panelen:paneel poten:poot zonen:zoon genoten:genoot volwassenen:volwassene",
    "ADJ": "beter:goed betere:goed best:goed beste:goed latere:laat",
}
# Overrides of the dictionary, which maps "ouderen" to "ouder" and "data" to "datum".
OVERRIDES = {
    "NOUN": "ouderen:oudere jongeren:jongere lozen:loze financiën:financiën media:media data:data "
    "beetje:beetje kosten:kosten inkomsten:inkomsten",
    "ADJ": "zelfde:zelfde",
}
LISTED_ODDS = 3
NOUN_SUFFIXES = "'s: s: ën: ën:e a:um i:us es:is"
PARTICLE = re.compile(
    "aan|achter|af|bij|binnen|deel|door|goed|in|mee|mis|na|neer|om|onder|op|over|plaats|samen|"
    "tegen|terug|toe|uit|vast|voor|voort|vrij|weg|"
)
# Universal Dependencies gives an ordinal the lemma of its number.
ORDINAL = re.compile(
    r"(\d+)(?:e|de|ste)|(.*(?:twee|vier|vijf|zes|zeven|negen|tien|elf|twaalf))de"
    r"|(.*(?:acht|tig|honderd|duizend))ste"
)
IRREGULAR_ORDINALS = {"eerst": "één", "eerste": "één", "derde": "drie"}

Candidates = Iterator[tuple[str, float]]


class SpellingDictionary:
    """The entries of a Hunspell dictionary, and the nouns and adjectives that it inflects."""

    def __init__(self, dictionary_path: Path) -> None:
        rule = re.compile(r"^SFX (\w\w) (\S+) ([\w']+)\S*\s+(\S+)\s+ts:(NN|AJ)", re.MULTILINE)
        suffixes = defaultdict(list)
        for flag, strip, add, condition, kind in rule.findall(
            dictionary_path.with_suffix(".aff").read_text()
        ):
            upos = {"NN": "NOUN", "AJ": "ADJ"}[kind]
            if not add.startswith(("heid", "heden")) or strip == "heid":
                suffixes[flag].append((strip.strip("0"), add, re.compile(condition + "$"), upos))
        self.entries: set[str] = set()
        self.infinitives: set[str] = set()
        self.bases: set[tuple[str, str]] = set()
        self.inflected: dict[tuple[str, str], set[str]] = defaultdict(set)
        for line in dictionary_path.read_text().replace("ĳ", "ij").splitlines()[1:]:
            entry, _, flags = line.partition("/")
            if not entry.replace("-", "").isalpha() or "Fw" in flags:
                continue
            if entry.islower():
                self.entries.add(entry)
            if "Vi" in flags:
                self.infinitives.add(entry)
            for flag in re.findall("..", flags):
                for strip, add, condition, upos in suffixes[flag]:
                    if condition.search(entry) and entry.endswith(strip):
                        base = entry.lower()
                        self.bases.add((base, upos))
                        self.inflected[base.removesuffix(strip) + add, upos].add(base)


def select_dutch_lemmas(tokens: pl.DataFrame, dictionary_path: Path) -> pl.DataFrame:
    """Return the columns word, upos and lemma for the text's and the dictionary's words."""
    spelling = SpellingDictionary(dictionary_path)
    xpos = pl.col("xpos")
    is_base = xpos.str.contains(r"^N\|.*\|ev\||^ADJ.*basis\|zonder|^WW\|(inf|pv\|tgw\|mv)")
    words = (
        tokens.group_by(pl.col("word").str.to_lowercase(), pl.col("upos").replace("AUX", "VERB"))
        .agg(pl.len(), is_base.sum(), pl.col("lemma").str.to_lowercase())
        .sort("word", "upos")
        .rows()
    )
    bases: dict[str, Counter[str]] = defaultdict(Counter)
    counts: Counter[str] = Counter()
    for word, upos, count, base_count, _ in words:
        counts[word] += count
        if 2 * base_count > count:
            bases[upos][word] = base_count

    suggested = {word: lemmas for word, upos, _, _, lemmas in words if upos == "VERB"}
    lemmas = _select_verb_lemmas(suggested, bases["VERB"], spelling)
    nominals = {(word, upos) for word, upos, *_ in words if upos in IRREGULAR}
    for word, upos in nominals | spelling.bases | spelling.inflected.keys():
        lemmas[word, upos] = _select_base(word, upos, bases[upos], spelling)
    for word, upos, *_ in words:
        # Accents mark stress in "géén" and "écht".
        plain = word.translate(str.maketrans("áéíóú", "aeiou"))
        if plain not in (word, "een") and counts[plain] > 3 * counts[word]:
            lemmas[word, upos] = lemmas.get((plain, upos), plain)
        elif upos not in ("NOUN", "ADJ", "VERB"):
            lemmas[word, upos] = word
    rows = sorted((*key, lemma) for key, lemma in lemmas.items() if lemma)
    return pl.DataFrame(rows, schema=["word", "upos", "lemma"], orient="row")


def _select_verb_lemmas(
    suggested: dict[str, list[str]], bases: Counter[str], spelling: SpellingDictionary
) -> dict[tuple[str, str], str | None]:
    """Take frequent strong verbs from spaCy, and generate the forms of weak verbs."""
    listed = {verb for verb in bases if verb in spelling.entries and verb.endswith("n")}
    infinitives = listed | spelling.infinitives
    rarest_first = sorted(infinitives, key=lambda verb: (bases[verb], verb))
    conjugated = {form: verb for verb in rarest_first for form in _conjugate_weak_verb(verb)}
    lemmas = {}
    for word, suggestions in suggested.items():
        real = Counter(lemma for lemma in suggestions if lemma in infinitives).most_common(1)
        lemma = conjugated.get(word)
        if real and (lemma is None or real[0][1] > max(20, len(suggestions) / 2)):
            lemma = real[0][0]
        lemmas[word, "VERB"] = lemmas[word, "AUX"] = word if word in listed else lemma
    return lemmas


def _select_base(
    word: str, upos: str, bases: Counter[str], spelling: SpellingDictionary
) -> str | None:
    if override := next(_replace_suffix(word, OVERRIDES[upos]), None):
        return override
    if upos == "ADJ" and (ordinal := ORDINAL.fullmatch(word)):
        return ordinal[ordinal.lastindex or 0]
    if upos == "ADJ" and word in IRREGULAR_ORDINALS:
        return IRREGULAR_ORDINALS[word]
    for base in _replace_suffix(word, IRREGULAR[upos]):
        if word not in bases and (bases[base] or (base, upos) in spelling.bases):
            return base
    listed = spelling.inflected.get((word, upos), set())
    is_own_entry = word in bases or ((word, upos) in spelling.bases and not listed)
    if word in spelling.entries and is_own_entry:
        return word

    def score_base(base: str) -> float:
        is_entry = base in spelling.entries
        return bases[base] * (1 if is_entry else 0.1) + is_entry + ((base, upos) in spelling.bases)

    by_rule = _generate_noun_bases(word) if upos == "NOUN" else _generate_adjective_bases(word)
    proposed = [*by_rule, *((base, LISTED_ODDS) for base in listed)]
    max_score, best = max(
        ((score_base(base) * odds, base) for base, odds in proposed), default=(0, "")
    )
    if word in bases and not listed:
        # A form that spaCy tags as a base form may be the plural of a more frequent word.
        return word if max_score <= bases[word] else None
    if max_score:
        return best
    return word if upos == "ADJ" and word in spelling.entries else None


def _generate_noun_bases(word: str) -> Candidates:
    yield from ((base, 1) for base in _replace_suffix(word, NOUN_SUFFIXES))
    if word.endswith("en"):
        yield word[:-1], 1
        yield from _close_syllable(word[:-2])


def _generate_adjective_bases(word: str) -> Candidates:
    for ending in ("e", "en", "er", "ere", "eren", "ers"):
        if word.endswith(ending):
            yield from _close_syllable(word.removesuffix(ending))
    for base in _replace_suffix(word, "s: st: ste: sten: rder:r rdere:r ë: ër:"):
        yield base, 0.1


def _close_syllable(stem: str) -> Candidates:
    """Respell a stem as a closed syllable: huiz, grot and witt give huis, groot and wit."""
    stem = re.sub("[vz]$", lambda last: {"v": "f", "z": "s"}[last[0]], stem)
    if re.search(r"([^aeiou])\1$", stem):
        yield stem[:-1], 1
    elif long := re.fullmatch(
        r"(|.*(?:[^aeiou]|i(?=[aoë])|[eu](?=ë)|qu|u(?=e)))([aeouë])([^aeiouwx])", stem
    ):
        start, vowel, consonant = long.groups()
        doubled = vowel * 2 if vowel != "ë" else "ee" if start[-1:] != "e" else "ëe"
        yield start + doubled + consonant, 1
        # Unstressed or irregular: regel, dag.
        yield stem, 0.02
    elif len(stem) > 1:
        yield stem, 1


def _conjugate_weak_verb(infinitive: str) -> Iterator[str]:
    yield from (infinitive + "d", infinitive + "de")
    for stem, _ in _close_syllable(infinitive.removesuffix("en")):
        yield from (stem + ending for ending in ("", "t", "d", "te", "de", "ten", "den"))
        for cut in range(len(stem) - 1):
            if PARTICLE.fullmatch(stem[:cut]):
                for body in (stem + "t", stem + "d", stem, infinitive):
                    participle = f"{body[:cut]}ge{body[cut:]}"
                    yield from (participle, participle + "e", participle + participle[-1] + "e")


def _replace_suffix(word: str, replacements: str) -> Iterator[str]:
    for ending, replacement in (pair.split(":") for pair in replacements.split()):
        if word.endswith(ending):
            yield word.removesuffix(ending) + replacement
