"""The tone lexicons, and the sums of valences by row."""

import numpy as np
import polars as pl
import pytest

from cptm_rs.features.tone import load_tone_lexicon, sum_row_valences
from cptm_rs.languages import list_language_codes
from cptm_rs.text import Tokens

# A positive word, a negative word, a negator, and words for identities.
WORDS = {
    "en": "good terrible not muslim christian jewish black foreign polish gay female disabled",
    "nl": "goed slecht niet islamitisch christelijk joods zwart marokkaans homoseksueel "
    "vrouwelijk gehandicapt",
    "de": "gut schlecht nicht muslimisch christlich jüdisch schwarz türkisch schwul weiblich "
    "behindert",
    "fr": "bon mauvais pas musulman chrétien juif noir algérien homosexuel féminin handicapé",
    "es": "bueno malo no musulmán cristiano judío negro marroquí catalán gay femenino ciego",
    "it": "buono cattivo non musulmano cristiano ebraico nero albanese gay femminile disabile",
    "pt": "bom mau não muçulmano cristão judeu negro angolano homossexual feminino deficiente",
    "da": "god dårlig ikke muslimsk kristen jødisk sort grønlandsk homoseksuel kvindelig "
    "handicappet",
    "sv": "bra dålig inte muslimsk kristen judisk svart turkisk homosexuell kvinnlig handikappad",
    "no": "god dårlig ikke muslimsk kristen jødisk svart samisk homofil kvinnelig funksjonshemmet",
    "fi": "hyvä huono ei islamilainen kristillinen juutalainen musta venäläinen homoseksuaalinen "
    "naispuolinen vammainen",
}
IDENTITY_NOUNS = {
    "en": "muslim jew christian immigrant refugee woman man lesbian homosexual disability",
    "nl": "moslim jood christen migrant vluchteling vrouw man homo marokkaan gehandicapte",
    "de": "muslim jude christ migrant flüchtling frau mann lesbe türke behinderung",
    "fr": "musulman juif chrétien immigré réfugié femme homme lesbienne arabe handicap",
    "es": "musulmán judío cristiano inmigrante refugiado mujer hombre lesbiana gitano discapacidad",
    "it": "musulmano ebreo cristiano immigrato profugo donna uomo lesbica zingaro disabilità",
    "pt": "muçulmano judeu cristão imigrante refugiado mulher homem lésbica cigano deficiência",
    "da": "muslim jøde indvandrer flygtning udlænding kvinde mand bøsse grønlænder handicap",
    "sv": "muslim jude invandrare flykting kvinna man bög same funktionshinder",
    "no": "muslim jøde innvandrer flyktning kvinne mann homofil same funksjonshemming",
    "fi": "muslimi juutalainen maahanmuuttaja pakolainen nainen mies homo romani vammaisuus",
}
TAGS = {",": "PUNCT", "it": "PRON", "good_noun": "NOUN", "terrible_name": "PROPN"}


def sum_valences(texts, language="en"):
    """Score space-separated lemmas, which are adjectives by default. "|" ends a sentence."""
    rows = [
        (row, index, word, word.partition("_")[0], TAGS.get(word, "ADJ"))
        for row, text in enumerate(texts)
        for index, sentence in enumerate(text.split("|"))
        for word in sentence.split()
    ]
    frame = pl.DataFrame(rows, ["doc", "sentence", "word", "lemma", "upos"], orient="row")
    return sum_row_valences(Tokens.from_frame(frame, len(texts)), (language,))


@pytest.mark.parametrize("language", list_language_codes())
def test_lexicon_has_expected_signs_and_negation(language):
    positive, negative, negator, *_ = WORDS[language].split()
    texts = [positive, negative, f"{negator} {positive}", f"{negator} {negative}"]
    sums = sum_valences(texts, language)
    assert sums[0] >= 5
    assert sums[1] <= -5
    assert sums[2:].tolist() == (-sums[:2]).tolist()


@pytest.mark.parametrize("language", list_language_codes())
def test_identity_words_score_zero(language):
    positive, _, _, *identities = WORDS[language].split()
    identities += [word for word in IDENTITY_NOUNS[language].split() if word not in identities]
    sums = sum_valences([*identities, positive], language)
    assert dict(zip(identities, sums[:-1], strict=True)) == dict.fromkeys(identities, 0)


@pytest.mark.parametrize(
    ("text", "factor"),
    [
        ("Good good", 2),
        ("not it it good", -1),
        ("not it it it good", 1),
        ("not good good", -2),
        ("not | good", 1),
        ("no , good", 1),
        ("never not good", -1),
        ("good good_noun", 2),
        ("good terrible_name", 1),
    ],
)
def test_negation_scope_and_scored_tags(text, factor):
    valence = load_tone_lexicon("en").filter(lemma="good")["valence"].item()
    assert sum_valences([text]).tolist() == [factor * valence]


def test_rows_are_scored_independently():
    rng = np.random.default_rng(0)
    words = ["good", "terrible", "not", "it", ",", "|"]
    texts = ["", *(" ".join(rng.choice(words, rng.integers(9))) for _ in range(15)), "not", ""]
    expected = [sum_valences([text, "good"])[0] for text in texts]
    assert sum_valences(texts).tolist() == expected


def test_long_row_does_not_overflow():
    long_sum, short_sum = sum_valences(["good " * 5000, "good"])
    assert long_sum == 5000 * short_sum


def test_unsupported_language_or_unscored_text_has_no_sums():
    assert sum_valences(["good"], "ja") is None
    assert sum_valences(["it"]) is None
