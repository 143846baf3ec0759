"""Language detection and validation of a declared language."""

import polars as pl
import pytest

from cptm_rs.errors import InputError, SettingError
from cptm_rs.languages import list_language_codes
from cptm_rs.text import choose_tagger
from tests.support.languages import TEXTS

UNSUPPORTED_TEXTS = {
    "Afrikaans": "Die regering wil die belasting vir gesinne met kinders verlaag, maar die "
    "opposisie sê dat skole en hospitale nie sonder die geld kan klaarkom nie.",
    "Catalan": "El govern vol abaixar els impostos de les famílies amb fills, però l'oposició "
    "creu que les escoles i els hospitals necessiten més aquests diners.",
    "Polish": "Rząd chce obniżyć podatki dla rodzin z dziećmi, ale opozycja uważa, że szkoły i "
    "szpitale bardziej potrzebują tych pieniędzy.",
    "Mandarin": "政府希望为有孩子的家庭减税但反对党认为学校和医院更需要这笔钱。",
}


def detect_language(texts, declared=None):
    return choose_tagger(None, declared, pl.Series(texts, dtype=pl.String)).language


def split_into_word_pairs(text):
    words = text.split()
    return [" ".join(words[start : start + 2]) for start in range(0, len(words), 2)]


@pytest.mark.parametrize("code", list_language_codes())
def test_detect_language_ignores_case_and_document_length(code):
    text = TEXTS[code]
    for texts in (
        [text],
        [None, "", text.upper()],
        split_into_word_pairs(text),
        [text * 500],
    ):
        assert detect_language(texts) == code


@pytest.mark.parametrize(
    ("text", "code"), [("The government", "en"), ("De regering", "nl"), ("hôpitaux écoles", "fr")]
)
def test_detect_language_identifies_two_words_by_dictionary(text, code):
    assert detect_language([text]) == code


@pytest.mark.parametrize(
    ("declared", "code"),
    [("EN", "en"), ("en-GB", "en"), (" dutch", "nl"), ("nl_BE", "nl"), ("Français", "fr")],
)
def test_detect_language_normalizes_declared_name(declared, code):
    assert detect_language(["1"], declared) == code


@pytest.mark.parametrize("declared", [None, "en", "nl"])
@pytest.mark.parametrize("name", UNSUPPORTED_TEXTS)
def test_detect_language_rejects_unsupported_language(name, declared):
    with pytest.raises(InputError, match=r"unsupported.*--tagger none"):
        detect_language([UNSUPPORTED_TEXTS[name]], declared)


def test_detect_language_error_names_detected_language():
    with pytest.raises(InputError, match="seems to be in Polish"):
        detect_language([UNSUPPORTED_TEXTS["Polish"]])


@pytest.mark.parametrize("name", ["Catalan", "Polish"])
def test_detect_language_rejects_unsupported_short_texts(name):
    with pytest.raises(InputError, match="unsupported"):
        detect_language(split_into_word_pairs(UNSUPPORTED_TEXTS[name]))


def test_detect_language_rejects_invalid_declared_language():
    with pytest.raises(InputError, match="text is in Dutch; use --language nl"):
        detect_language([TEXTS["nl"]], "en")
    with pytest.raises(InputError, match="'pl' is unsupported"):
        detect_language([UNSUPPORTED_TEXTS["Polish"]], "pl")
    with pytest.raises(SettingError, match="not 3"):
        detect_language(["a"], 3)


def test_detect_language_rejects_mixture_unless_declared(caplog):
    texts = [TEXTS["en"], TEXTS["nl"]] * 200
    with pytest.raises(InputError, match="mixes languages"):
        detect_language(texts)
    assert detect_language(texts, "nl") == "nl"
    assert "mixes languages" in caplog.text


def test_detect_language_warns_on_small_foreign_share(caplog):
    assert detect_language([TEXTS["en"]] * 90 + [TEXTS["fr"]] * 10) == "en"
    assert "% French" in caplog.text


@pytest.mark.parametrize(
    ("corpus", "code"),
    [
        ("nl_tweede_kamer/speeches", "nl"),
        ("nl_manifestos/manifestos", "nl"),
        ("cap/us_bill_titles", "en"),
        ("reuters21578/articles", "en"),
    ],
)
def test_detect_language_identifies_real_corpora_without_warning(data, caplog, corpus, code):
    assert (
        detect_language(pl.read_parquet(data / f"{corpus}.parquet", columns=["text"])["text"])
        == code
    )
    assert not caplog.text
