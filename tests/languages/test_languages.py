"""Each built-in language, through tagging and feature extraction."""

import polars as pl
import pytest

import cptm_rs as cptm
from cptm_rs.languages import get_language, list_language_codes
from cptm_rs.text import restore_tagger
from tests.support.languages import TEXTS

NOUNS = {
    "da": {"regering", "skat", "familie", "barn", "skole", "sygehus"},
    "de": {"Regierung", "Steuer", "Familie", "Kind", "Schule", "Krankenhaus"},
    "en": {"government", "tax", "family", "child", "school", "hospital"},
    "es": {"gobierno", "impuesto", "familia", "hijo", "escuela", "hospital"},
    "fi": {"hallitus", "lapsiperhe", "vero", "koulu", "sairaala", "raha"},
    "fr": {"gouvernement", "impôt", "famille", "opposition", "école", "hôpital"},
    "it": {"governo", "tassa", "famiglia", "opposizione", "scuola", "ospedale"},
    "nl": {"regering", "belasting", "gezin", "kind", "school", "ziekenhuis"},
    "no": {"regjering", "skatt", "familie", "barn", "skole", "sykehus"},
    "pt": {"governo", "imposto", "família", "filho", "escola", "hospital"},
    "sv": {"regering", "skatt", "familj", "barn", "skola", "sjukhus"},
}


def fit_model(text, language, **columns):
    frame = pl.DataFrame({"text": [text] * 2, "party": ["A", "B"]} | columns)
    return cptm.CPT(2, max_iter=1).fit(
        cptm.Corpus.read(frame, perspective="party", language=language)
    )


def get_opinion_words(model):
    return set(model.opinion_vocabulary_)


@pytest.mark.parametrize("code", list_language_codes())
def test_tag_lemmatizes_nouns(code):
    tokens = cptm.tag(TEXTS[code], code)
    assert set(tokens.filter(upos="NOUN")["lemma"]) >= NOUNS[code]


@pytest.mark.parametrize("code", list_language_codes())
def test_word_lists_are_in_lower_case(code):
    language = get_language(code)
    values = vars(language) | vars(language.tokenizer)
    del values["locales"]
    words = [word for value in values.values() if isinstance(value, list) for word in value]
    assert len(words) > 100
    assert [word for word in words if word != word.lower().strip()] == []


@pytest.mark.parametrize(
    ("code", "text", "expected"),
    [
        ("da", "Skatten er ikke særlig rimelig.", {"ikke rimelig"}),
        ("de", "Die Steuer ist nicht sehr gerecht.", {"nicht gerecht"}),
        ("de", "Das ist keine gerechte Steuer.", {"kein gerecht"}),
        ("de", "Die Steuer ist nicht nur teuer.", {"teuer"}),
        ("es", "El impuesto no es muy justo.", {"no justo"}),
        ("fi", "Vero ei ole kovin reilu.", {"ei reilu"}),
        ("fr", "La taxe n'est pas très équitable.", {"pas équitable"}),
        ("fr", "La taxe n'est plus équitable.", {"plus équitable"}),
        ("fr", "La taxe est plus équitable.", {"équitable"}),
        ("it", "La tassa non è molto giusta.", {"non giusto"}),
        ("no", "Skatten er ikke særlig rettferdig.", {"ikke rettferdig"}),
        ("no", "Skatten er ikkje rettferdig.", {"ikkje rettferdig"}),
        ("pt", "O imposto não é muito justo.", {"não justo"}),
        ("sv", "Skatten är inte särskilt rättvis.", {"inte rättvis"}),
    ],
)
def test_negation_follows_word_order(code, text, expected):
    assert get_opinion_words(fit_model(text, code)) == expected


@pytest.mark.parametrize(
    ("code", "text", "expected"),
    [
        ("de", "Frau Präsidentin! Herr Zabel, die CDU hilft armen Frauen.", {"Frau"}),
        ("fr", "Madame la ministre, M. Zabel aide les familles pauvres.", {"famille"}),
        ("es", "Señor ministro, el Partido Popular ayuda a las familias pobres.", {"familia"}),
        ("da", "Tak til hr. Zabel. Venstre hjælper fattige familier.", {"familie"}),
    ],
)
def test_fit_drops_forms_of_address_and_party_names(code, text, expected):
    assert set(fit_model(text, code).vocabulary_) == expected


def test_vocative_is_dropped_only_before_a_name():
    dropped = fit_model("Frau Zabel hilft einer armen Frau.", "de").dropped_words()
    assert dropped.filter(word="Frau")["count"].to_list() == [2]


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("fr", "L\u2019État dit-il qu'aujourd'hui", "L' État dit -il qu' aujourd'hui"),
        ("fr", "un rendez-vous", "un rendez-vous"),
        ("it", "dell'Unione un po' più", "dell' Unione un po' più"),
        ("da", "f.eks. EU's 3. pakke", "f.eks. EU 's 3. pakke"),
        ("ca", "l'escola d'estiu", "l' escola d' estiu"),
        (None, "l'école m'n O'Brien", "l' école m'n O'Brien"),
    ],
)
def test_tagger_none_splits_elisions_and_clitics(language, text, expected):
    assert cptm.tag(text, language, tagger="none")["word"].to_list() == expected.split()


def test_tagger_none_of_release_0_2_keeps_elisions():
    tagger = restore_tagger({"kind": "none", "language": "fr"}, None)
    restored = restore_tagger(*tagger.to_record())
    assert restored.tag(pl.Series(["l'école"])).lexicon["word"].to_list() == ["l'école"]


@pytest.mark.parametrize(
    ("code", "foreign"), [("da", "no"), ("no", "da"), ("sv", "da"), ("es", "pt"), ("de", "nl")]
)
def test_read_excludes_rows_in_a_related_language(code, foreign, caplog):
    texts = [TEXTS[code]] * 60 + [f"{TEXTS[foreign]} " * 2]
    frame = pl.DataFrame({"text": texts, "party": ["A"] * 60 + ["B"]})
    corpus = cptm.Corpus.read(frame, perspective="party")
    assert (corpus.language, corpus.perspectives) == (code, ["A"])
    assert f"{get_language(foreign).name}; B: 1 of 1" in caplog.text


def test_chunks_match_adjectives_after_the_noun():
    corpus = cptm.Corpus.read(
        pl.DataFrame({"text": ["Il défend le mariage civil."] * 2}), language="fr"
    )
    assert cptm.LDA(2, max_iter=1, chunks="<NOUN><ADJ>*").fit(corpus).vocabulary_ == [
        "mariage civil"
    ]


def test_query_resolves_an_inflected_lower_case_german_noun():
    model = fit_model("Das gute Krankenhaus braucht Geld.", "de")
    assert model.opinions(query="Krankenhäuser").equals(model.opinions(query="krankenhaus"))


def test_inflections_of_a_german_adjective_share_a_lemma():
    text = "Gas ist nicht erneuerbar. Die erneuerbaren Energien sind eine erneuerbare Quelle."
    assert get_opinion_words(fit_model(text, "de")) == {"erneuerbar", "nicht erneuerbar"}
