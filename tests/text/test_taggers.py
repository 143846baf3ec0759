"""Tokens, sentences, tags and lemmas from the built-in tagger."""

import signal
import subprocess
import sys
import unicodedata

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from cptm_rs.errors import InputError
from cptm_rs.text import choose_tagger, evaluate_tagger, normalize_spelling, tag, taggers

deterministic_settings = settings(derandomize=True, deadline=None, database=None, max_examples=150)
edge_case_text = st.text(
    st.sampled_from([*"aAbIsnt19 \n.,-'\u2019!\"@/:é\u0301\u00ad\u00a0ﬁİß中"]), max_size=60
)
any_text = edge_case_text | st.text(max_size=60)


def join_words(text, language="en"):
    return " ".join(tag(text, language)["word"])


def split_sentences(text, language="en"):
    grouped = tag(text, language).group_by("sentence", maintain_order=True)
    return grouped.agg(pl.col("word").str.join(" "))["word"].to_list()


def join_lemmas(text, language, *tags):
    return " ".join(tag(text, language).filter(pl.col("upos").is_in(tags))["lemma"])


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("We don't, can't and cannot.", "en", "We do n't , ca n't and can not ."),
        ("It\u2019s the U.K.'s long-term plan", "en", "It 's the U.K. 's long-term plan"),
        ("(£1,250.50 or 3.5%)", "en", "( £ 1,250.50 or 3.5 % )"),
        ("see https://a.org/b?c=1, a.b@c.org.", "en", "see https://a.org/b?c=1 , a.b@c.org ."),
        ("wait...what—now--no", "en", "wait ... what — now -- no"),
        ("'s Avonds auto's, o.a. in 't donker", "nl", "'s Avonds auto's , o.a. in 't donker"),
        ("het\u00a0be\u00adleid is e\u0301e\u0301n ﬁlm\u200b", "nl", "het beleid is één film"),
    ],
)
def test_tag_tokenizes_contractions_numbers_and_urls(text, language, expected):
    assert join_words(text, language) == expected


def test_tag_splits_sentences_except_after_abbreviations():
    text = 'My hon. Friend Mr. J. Smith went to No. 10. "Why?" he asked. "No." Title\n\nText\nruns.'
    assert split_sentences(text) == [
        "My hon. Friend Mr. J. Smith went to No . 10 .",
        '" Why ? " he asked .',
        '" No . "',
        "Title",
        "Text runs .",
    ]
    assert len(split_sentences("Dat zei dhr. Jansen. Mevr. De Vries niet.", "nl")) == 2
    assert len(split_sentences("the flow is steady . the wing is thin .")) == 2


def test_tag_gives_english_tags_and_lemmas():
    text = "Higher taxes hit the poorest children in Ukraine, and the data show better results."
    assert join_lemmas(text, "en", "NOUN") == "tax child data result"
    assert join_lemmas(text, "en", "ADJ") == "high poor good"
    assert join_lemmas(text, "en", "PROPN") == "Ukraine"
    assert (
        join_lemmas("They plan a cut, and we cut the plan.", "en", "VERB", "NOUN")
        == "plan cut cut plan"
    )
    assert tag("They plan the plan.", "en")["upos"][1:4].to_list() == ["VERB", "DET", "NOUN"]


def test_tag_gives_dutch_tags_and_lemmas():
    text = "De kinderen van studenten uit arme landen wonen in grote huizen bij de ziekenhuizen."
    assert join_lemmas(text, "nl", "NOUN") == "kind student land huis ziekenhuis"
    assert join_lemmas(text, "nl", "ADJ") == "arm groot"
    unseen = "Wij steunen de kabouterarbeidsmarkt en de maanziekenhuizen."
    assert join_lemmas(unseen, "nl", "NOUN") == "kabouterarbeidsmarkt maanziekenhuis"


@pytest.mark.parametrize(
    ("text", "language", "negators"),
    [
        ("It isn\u2019t fair, it ISN'T. Not now, never.", "en", ["not", "not", "not", "never"]),
        ("Niet goed, nooit eerlijk en géén plan.", "nl", ["niet", "nooit", "geen"]),
    ],
)
def test_tag_preserves_negator_lemmas(text, language, negators):
    assert [lemma for lemma in tag(text, language)["lemma"] if lemma in negators] == negators


@pytest.mark.parametrize("recase", [str.upper, str.title])
@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("The company raises prices for poor families in France.", "en"),
        ("De regering verhoogt de belastingen voor arme gezinnen in Frankrijk.", "nl"),
    ],
)
def test_tag_ignores_headline_capitalization(text, language, recase):
    assert_frame_equal(tag(recase(text), language).drop("word"), tag(text, language).drop("word"))


def test_tag_preserves_order_of_strings_and_word_lists():
    words = ["don\u2019t", "New York", "", "ﬁsh"]
    frame = tag([words, None, "Yes.", [], float("nan"), ("no",)], "en")
    assert frame["doc"].to_list() == [0, 0, 0, 0, 2, 2, 5]
    assert frame["word"].to_list() == [*words, "Yes", ".", "no"]
    assert tag([]).schema == frame.schema


@pytest.mark.parametrize("texts", [3, [3], [["a", 3]], [["a", None]], ["\ud800"], [b"a"]])
def test_tag_rejects_non_text_input(texts):
    with pytest.raises(InputError, match="strings or lists of strings"):
        tag(texts, "en")


def test_tag_with_tagger_none_gives_lowercase_words():
    frame = tag("Über 12 Häuser, schön!", tagger="none")
    assert frame["lemma"].to_list() == ["über", "12", "häuser", ",", "schön", "!"]
    assert frame["upos"].to_list() == ["X", "NUM", "X", "PUNCT", "X", "PUNCT"]


def test_normalize_spelling_composes_and_removes_invisible_characters():
    spellings = pl.DataFrame(
        {"a": ["cafe\u0301", "z\u2019n", "eﬃ\u00adcient", "ĳs\u200b", "m²", None]}
    )
    expected = ["café", "z'n", "efficient", "ijs", "m²", None]
    assert spellings.select(normalize_spelling(pl.col("a")))["a"].to_list() == expected


@deterministic_settings
@given(any_text, st.sampled_from(["en", "nl"]))
def test_tag_preserves_every_visible_character(text, language):
    def get_visible_characters(text):
        characters = (c for c in text if unicodedata.category(c) not in ("Cc", "Zs", "Zl", "Zp"))
        return sorted(unicodedata.normalize("NFD", "".join(characters)))

    frame = taggers.BuiltInTagger(language).tag(pl.Series([text])).to_frame()
    normalized = pl.select(normalize_spelling(pl.lit(text))).item()
    assert get_visible_characters("".join(frame["word"])) == get_visible_characters(normalized)
    assert all(frame["word"])
    assert all(frame["lemma"])
    assert all(lemma == lemma.lower() for lemma in frame.filter(pl.col("upos") != "PROPN")["lemma"])


@deterministic_settings
@given(edge_case_text)
def test_tag_ignores_unicode_form_and_padding(text):
    variants = [text, unicodedata.normalize("NFD", text), f"\t{text}{' ' * 20}"]
    tokens = taggers.BuiltInTagger("en").tag(pl.Series(variants))
    first, *others = (part.tolist() for part in np.split(tokens.entries, tokens.offsets[1:-1]))
    assert others == [first, first]


@deterministic_settings
@given(st.lists(any_text, max_size=8))
def test_tag_gives_one_token_per_listed_word(words):
    tokens = taggers.BuiltInTagger("nl").tag(pl.Series([words], dtype=pl.List(pl.String)))
    assert tokens.to_frame()["word"].to_list() == words


def test_tag_is_independent_of_thread_count_and_batch_size(monkeypatch):
    rng = np.random.default_rng(0)
    vocabulary = ["the", "plan", "Plan", "PLAN", "works", ".", "to", *(f"w{n}s" for n in range(40))]
    texts = pl.Series(" ".join(rng.choice(vocabulary, n)) for n in rng.integers(0, 200, 1500))
    tagger = taggers.BuiltInTagger("en")
    expected = tagger.tag(texts, 1)
    monkeypatch.setattr(taggers, "_BATCH_BYTES_PER_THREAD", 50_000)
    actual = tagger.tag(texts, 3)
    assert_frame_equal(
        actual.lexicon, expected.to_frame().drop("doc", "sentence").unique(maintain_order=True)
    )
    assert_frame_equal(actual.to_frame(), expected.to_frame())
    single_document = tagger.tag(texts[700:701]).to_frame()
    assert_frame_equal(single_document.drop("doc"), expected.to_frame().filter(doc=700).drop("doc"))


def test_tag_handles_vocabulary_larger_than_cache():
    numbers = pl.int_range(420_000, eager=True).cast(pl.String)
    frame = tag((numbers + " cats").str.join(" ").item(), "en")
    assert frame["word"].gather_every(2).equals(numbers)
    assert frame["word"].gather_every(2, 1).unique().to_list() == ["cats"]


@pytest.mark.parametrize("space", [" ", "\u00a0"])
def test_tag_handles_50_megabyte_document(space):
    sentence = "The new school needs more good teachers. ".replace(" ", space)
    repeat_count = 50_000_000 // len(sentence.encode())
    texts = pl.Series([sentence * repeat_count])
    tokens = choose_tagger(None, None, texts).tag(texts)
    assert tokens.starts_sentence.sum() == repeat_count
    assert np.bincount(tokens.entries).tolist() == [repeat_count] * 8


def test_tag_preserves_text_without_spaces():
    assert "".join(tag("é中a" * 2000, tagger="none")["word"]) == "é中a" * 2000


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_tag_batches_stops_on_sigint_within_document():
    # The generator's last line runs only if the batch was tagged to its end.
    script = """
import os, signal, threading
from cptm_rs.text.taggers import BuiltInTagger
def batches():
    batch = [b"They plan to cut it. " * 5_000_000]
    threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
    yield batch
    print("finished")
signal.signal(signal.SIGINT, signal.default_int_handler)
BuiltInTagger("en").tag_batches(batches(), 1)
"""
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (process.returncode, process.stdout) == (-signal.SIGINT, "")


@pytest.mark.parametrize(
    ("treebank", "spacy_scores"),
    [("en_ewt", (0.906, 0.893, 0.954)), ("nl_alpino", (0.946, 0.907, 0.904))],
)
def test_built_in_tagger_scores_within_one_point_of_spacy(data, treebank, spacy_scores):
    table = evaluate_tagger(data / "ud" / f"{treebank}-ud-test.conllu.gz")
    scores = dict(table.select("measure", "score").rows())
    for measure, spacy_score in zip(
        ("noun_f1", "adj_f1", "lemma_accuracy"), spacy_scores, strict=True
    ):
        assert scores[measure] > spacy_score - 0.01
