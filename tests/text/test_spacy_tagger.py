"""The spaCy adapter, on a real pipeline that is trained here."""

import sys

import polars as pl
import pytest

from cptm_rs.errors import SettingError
from cptm_rs.text import choose_tagger, restore_tagger, spacy_tagger, tag

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

WORDS = ["Anna", "baut", "neue", "Häuser", "."]
LEMMAS = ["Anna", "bauen", "neu", "Haus", "."]
TAGS = ["PROPN", "VERB", "ADJ", "NOUN", "PUNCT"]
TEXT = "Anna baut neue Häuser. "
NO_TEXTS = pl.Series([], dtype=pl.String)


@pytest.fixture(scope="module")
def pipeline_directory(tmp_path_factory):
    spacy = pytest.importorskip("spacy")
    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("de")
    nlp.meta |= {"name": "tiny", "version": "1.0.0"}
    nlp.add_pipe("morphologizer")
    nlp.add_pipe("trainable_lemmatizer", config={"min_tree_freq": 1})
    examples = [
        spacy.training.Example.from_dict(
            nlp.make_doc(TEXT * n), {"words": WORDS * n, "lemmas": LEMMAS * n, "pos": TAGS * n}
        )
        for n in (1, 3)
    ]
    optimizer = nlp.initialize(lambda: examples)
    for _ in range(25):
        nlp.update(examples, sgd=optimizer)
    pipeline_directory = tmp_path_factory.mktemp("pipelines")
    nlp.to_disk(pipeline_directory / "de_tiny")
    spacy.blank("de").to_disk(pipeline_directory / "blank")
    return pipeline_directory


def test_tag_accepts_strings_and_word_lists(pipeline_directory):
    texts = [None, "Anna  baut\nneue Ha\u0308user. " + TEXT, " ", WORDS, []]
    frame = tag(texts, tagger=f"spacy:{pipeline_directory / 'de_tiny'}")
    assert frame["doc"].to_list() == [1] * 10 + [3] * 5
    assert frame["sentence"].to_list() == [0] * 5 + [1] * 5 + [0] * 5
    assert frame["word"].to_list() == WORDS * 3
    assert frame["lemma"].to_list() == ["Anna", "bauen", "neu", "haus", "."] * 3
    assert frame["upos"].to_list() == TAGS * 3
    assert tag([""], tagger=f"spacy:{pipeline_directory / 'de_tiny'}").is_empty()


def test_tag_splits_long_text_at_sentence_boundaries(pipeline_directory):
    frame = tag(TEXT * 700, tagger=f"spacy:{pipeline_directory / 'de_tiny'}")
    assert frame["word"].to_list() == WORDS * 700
    assert frame["sentence"].max() == 699


def test_restore_tagger_requires_same_pipeline_and_version(pipeline_directory, monkeypatch):
    record, weights = choose_tagger(
        f"spacy:{pipeline_directory / 'de_tiny'}", None, NO_TEXTS
    ).to_record()
    assert record == {"kind": "spacy", "language": "de", "pipeline": "de_tiny", "version": "1.0.0"}
    with pytest.raises(SettingError, match="Cannot load the spaCy pipeline 'de_tiny'"):
        restore_tagger(record, weights)
    monkeypatch.chdir(pipeline_directory)
    assert restore_tagger(record, weights).language == "de"
    with pytest.raises(SettingError, match=r"de_tiny 0\.9, but 1\.0\.0 is installed"):
        restore_tagger(record | {"version": "0.9"}, weights)


def test_choose_tagger_rejects_pipeline_without_tags(pipeline_directory):
    with pytest.raises(SettingError, match="no parts of speech"):
        choose_tagger(f"spacy:{pipeline_directory / 'blank'}", None, NO_TEXTS)


def test_tag_lemmatizes_with_published_pipeline():
    pytest.importorskip("en_core_web_sm")
    frame = tag("The children like London.", tagger="spacy:en_core_web_sm")
    assert frame["lemma"].to_list() == ["the", "child", "like", "London", "."]


def test_tag_without_spacy_explains_installation(monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy", None)
    with pytest.raises(SettingError, match="pip install spacy"):
        tag("Text.", tagger="spacy:en_core_web_sm")


def test_tag_on_cluster_matches_local_result(pipeline_directory, ray_address, monkeypatch):
    monkeypatch.chdir(pipeline_directory)
    monkeypatch.setattr(spacy_tagger, "_BATCH_BYTES", 200)
    texts = pl.Series([TEXT * (n % 4) for n in range(40)])
    tagger = choose_tagger("spacy:de_tiny", None, texts)
    remote_tokens = tagger.tag(texts, ray=ray_address).to_frame()
    assert remote_tokens.equals(tagger.tag(texts).to_frame())
    assert remote_tokens["upos"].to_list() == TAGS * 60
