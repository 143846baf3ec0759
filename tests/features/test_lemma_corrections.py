"""Only real words are shown, also with a tagger file."""

import polars as pl
import pytest

import cptm_rs as cptm


@pytest.fixture(scope="module")
def tagger_path(tmp_path_factory):
    """Train a tagger in which plural "-en" mostly comes from "", and sometimes from "-e"."""
    stems = [f"{first}a{last}" for first in "bdfgklmp" for last in "rst"]
    pairs = [(f"{stem}en", stem) for stem in stems[:18]]
    pairs += [(f"{stem}oren", f"{stem}or") for stem in stems[:9]]
    pairs += [(f"{stem}oren", f"{stem}ore") for stem in stems[9:13]]
    rows = [(0, index, word, lemma, "NOUN") for index, (word, lemma) in enumerate(pairs)]
    treebank = pl.DataFrame(rows, ["doc", "sentence", "word", "lemma", "upos"], orient="row")
    path = tmp_path_factory.mktemp("tagger") / "xx.tagger"
    path.write_bytes(cptm.train_tagger(treebank))
    return path


def fit_model(text, tagger_path):
    corpus = cptm.Corpus.read(pl.DataFrame({"text": [text] * 2}), tagger=tagger_path)
    return cptm.LDA(2, max_iter=1).fit(corpus)


def test_unattested_lemma_is_shown_as_its_form(tagger_path):
    assert cptm.tag("zuzoren", tagger=tagger_path)["lemma"].to_list() == ["zuzor"]
    assert fit_model("zuzoren", tagger_path).vocabulary_ == ["zuzoren"]


def test_lemma_of_the_training_lexicon_is_kept(tagger_path):
    assert fit_model("baren", tagger_path).vocabulary_ == ["bar"]


def test_forms_of_one_word_share_a_lemma(tagger_path):
    assert fit_model("zuzoren zuzore", tagger_path).vocabulary_ == ["zuzore"]


def test_distinct_attested_words_are_not_merged(tagger_path):
    assert set(fit_model("zuzor zuzore", tagger_path).vocabulary_) == {"zuzor", "zuzore"}


def test_saved_model_corrects_new_text(tagger_path, tmp_path):
    fit_model("zuzoren zuzore", tagger_path).save(tmp_path / "m.cptm")
    assert cptm.load(tmp_path / "m.cptm").infer(["zuzoren"])["known_words"].to_list() == [1]


def test_frequent_name_is_shown_as_the_corpus_spells_it():
    texts = ["Wir sprechen heute über Russland und über die Lage in der Ukraine."] * 30
    assert "Rußland" in cptm.tag(texts[0], language="de")["lemma"]
    corpus = cptm.Corpus.read(pl.DataFrame({"text": texts}), language="de")
    assert "Russland" in cptm.LDA(2, max_iter=1).fit(corpus).vocabulary_
