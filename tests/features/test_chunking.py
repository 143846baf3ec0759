"""Chunking compared with NLTK and worked examples, and phrases in a fitted model."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cptm_rs as cptm
from cptm_rs.analysis.query import resolve_query_words
from cptm_rs.features.chunking import find_chunks
from cptm_rs.features.patterns import STRATEGIES, UPOS, compile_pattern
from cptm_rs.text import Tokens

UNFILTERED = {"min_count": 1, "drop_widespread": 0, "max_iter": 10}
FEW_TAGS = ["NOUN", "ADJ", "VERB", "ADP"]
PENN = {
    **dict.fromkeys(["NN", "NNS"], "NOUN"),
    **dict.fromkeys(["NNP", "NNPS"], "PROPN"),
    **dict.fromkeys(["VB", "VBD", "VBG", "VBN"], "VERB"),
    **dict.fromkeys(["JJ", "JJR", "JJS"], "ADJ"),
    **{"VBZ": "AUX", "VBP": "AUX", "DT": "DET", "CD": "NUM", "RB": "ADV"},
}


def find_spans(sentences, pattern):
    rows = [(0, index, "w", "w", tag) for index, tags in enumerate(sentences) for tag in tags]
    schema = {"doc": int, "sentence": int, "word": str, "lemma": str, "upos": str}
    chunks = find_chunks(Tokens.from_frame(pl.DataFrame(rows, schema, orient="row"), 1), pattern)
    return list(zip(chunks.starts.tolist(), chunks.ends.tolist(), strict=True))


def find_nltk_spans(sentences, rules):
    nltk = pytest.importorskip("nltk")
    parser = nltk.RegexpParser("C: " + "\n".join(f"{{{rule}}}" for rule in rules))
    spans, first = [], 0
    for tags in sentences:
        tree = parser.parse(list(enumerate(tags, start=first)))
        spans += [(c[0][0], c[-1][0] + 1) for c in tree if isinstance(c, nltk.Tree)]
        first += len(tags)
    return spans


def generate_sentences(tags):
    return st.lists(st.lists(st.sampled_from(tags), min_size=1, max_size=12), max_size=6)


@st.composite
def generate_rule(draw, depth=0):
    def draw_element(repeats):
        if depth < 1 and draw(st.integers(0, 3)) == 0:
            options = draw(st.lists(generate_rule(depth + 1), min_size=1, max_size=2))
            return f"({'|'.join(options)}){draw(st.sampled_from(repeats))}"
        tag = draw(st.sampled_from([*FEW_TAGS, "NOUN|ADJ", "AD.*", ".*"]))
        return f"<{tag}>{draw(st.sampled_from(repeats))}"

    nonempty_repeats = ["", "+", "{2}", "{1,2}", "{2,}"]
    parts = [
        draw_element([*nonempty_repeats, "*", "?", "{0,2}"]) for _ in range(draw(st.integers(0, 2)))
    ]
    last = draw_element(nonempty_repeats if depth else [*nonempty_repeats, "*", "?"])
    parts.insert(draw(st.integers(0, len(parts))), last)
    return "".join(parts)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(generate_sentences(FEW_TAGS), st.lists(generate_rule(), min_size=1, max_size=3))
def test_find_chunks_matches_nltk_for_random_grammars(sentences, grammar):
    assert find_spans(sentences, ", ".join(grammar)) == find_nltk_spans(sentences, grammar)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(generate_sentences(list(PENN)), st.sampled_from(list(STRATEGIES.values())))
def test_find_chunks_on_upos_matches_nltk_on_penn_tags(sentences, pattern):
    as_upos = [[PENN[tag] for tag in tags] for tags in sentences]
    assert find_spans(as_upos, pattern) == find_nltk_spans(sentences, pattern.split(", "))


def test_find_chunks_stops_at_sentence_boundaries_and_unknown_tags():
    sentences = [["ADJ", "NOUN"], ["NOUN", None, "PROPN", "NOUN", "AUX", "VERB", "ADJ"], ["NOUN"]]
    spans = find_spans(sentences, "<JJ.*>*<NN.*>+, <VB.*>+")
    assert spans == [(0, 2), (2, 3), (4, 6), (6, 8), (9, 10)]


@pytest.mark.parametrize(
    ("pattern", "tags"),
    [
        ("<NN.*>", ["NOUN", "PROPN"]),
        ("<NNS?>", ["NOUN"]),
        ("<VB.*|MD>", ["AUX", "VERB"]),
        ("< NOUN | JJ.* >", ["ADJ", "NOUN"]),
        ("<.*>", UPOS),
    ],
)
def test_pattern_tag_expands_to_upos_tags(pattern, tags):
    assert compile_pattern(pattern).tags == tuple(tags)


@pytest.mark.parametrize(
    ("pattern", "index", "problem"),
    [
        ("<ADJ>*<NOUN+", 6, "never closed"),
        ("<ADJ>(<NOUN>+", 5, "never closed"),
        ("<NOUN>)", 6, "has no matching"),
        ("<ADJ>*<NOUNS>", 6, "neither a Penn tag"),
        ("<NOUN|ADJJ>", 0, "'ADJJ'"),
        ("<JJ.*>*<NNS>+", 7, "cannot tell NNS from NN"),
        ("<NN.*>+, <VBG>", 9, r"write <VERB\|AUX>"),
        ("<TO><VERB>", 0, "no tag for just TO"),
        ("<N.*>+", 0, "both UPOS tags"),
        ("<NOUN>++", 7, "is expected"),
        ("<NOUN>,,<VERB>", 7, "is expected"),
        ("<NOUN>{3,2}", 6, "allows no word"),
        ("<NOUN>{99999}", 6, "exceeds 1,000 tags"),
        ("<NOUN>|<ADJ>*", 7, "empty sequence"),
        ("<*>", 0, "not an expression"),
        ("<>", 0, "neither a Penn tag"),
    ],
)
def test_invalid_pattern_error_points_at_the_character(pattern, index, problem):
    with pytest.raises(cptm.SettingError, match=problem) as error:
        cptm.LDA(chunks=pattern).validate()
    assert str(error.value).splitlines()[-2:] == [f"  {pattern}", f"  {' ' * index}^"]


@pytest.mark.parametrize(
    "options", [{"chunks": "noun"}, {"chunks": 3}, {"chunks": "nouns", "topic_tags": "NOUN"}]
)
def test_validate_rejects_invalid_chunk_settings(options):
    with pytest.raises(cptm.SettingError, match="chunks"):
        cptm.LDA(**options).validate()


def test_fit_with_chunks_rejects_untagged_input():
    for data in (cptm.Corpus.from_tokens([["a", "b"]]), np.eye(3)):
        with pytest.raises(cptm.SettingError, match="chunks"):
            cptm.LDA(2, chunks="nouns").fit(data)


SPEECHES = {
    "Left": "Illegal asylum seekers are vulnerable. The asylum seekers fear border controls.",
    "Right": "The border controls are not strict. The strict policy helps the economy.",
}


@pytest.fixture(scope="module")
def corpus():
    frame = pl.DataFrame({"party": list(SPEECHES) * 3, "text": list(SPEECHES.values()) * 3})
    return cptm.Corpus.read(frame, perspective="party", language="en")


@pytest.fixture(scope="module")
def model(corpus):
    return cptm.CPT(2, chunks="<ADJ>*<NOUN>+", **UNFILTERED).fit(corpus)


def test_opinion_words_exclude_tokens_inside_phrases(model):
    assert sorted(phrase.lower() for phrase in model.vocabulary_) == [
        *("asylum seeker", "border control", "economy", "illegal asylum seeker", "strict policy")
    ]
    assert sorted(model.opinion_vocabulary_) == ["not strict", "vulnerable"]


def test_stop_words_trim_chunks_and_stop_phrases_drop_them(corpus):
    stop_words = ["illegal", "border control", "economy"]
    model = cptm.LDA(2, chunks="adjectives-nouns", stop_words=stop_words, **UNFILTERED).fit(corpus)
    assert model.vocabulary_ == ["asylum seeker", "strict policy"]


def test_chunks_exclude_speaker_names():
    frame = pl.DataFrame({"speaker": ["Jane Smith"], "text": ["We read Jane Smith tax reports."]})
    corpus = cptm.Corpus.read(frame, language="en")
    assert cptm.LDA(1, chunks="nouns", **UNFILTERED).fit(corpus).vocabulary_ == ["tax report"]


def test_loaded_model_chunks_new_text(model, tmp_path):
    model.save(tmp_path / "m.cptm")
    loaded = cptm.load(tmp_path / "m.cptm")
    assert loaded.chunks == "<ADJ>*<NOUN>+"
    table = loaded.infer(["The asylum seekers met the border guards.", "The asylum.", "", "Oh!"])
    assert table["known_words"].to_list() == [1, 0, 0, 0]
    assert table["unknown_words"].to_list() == [1, 1, 0, 0]


@pytest.mark.parametrize(
    ("query", "phrases"),
    [
        ("Asylum seekers", ["asylum seeker"]),
        ("illegal asylum seekers and the economy", ["illegal asylum seeker", "economy"]),
        ("asylum seekers border controls", ["asylum seeker", "border control"]),
        ("young asylum seekers, strict policies", ["asylum seeker", "strict policy"]),
    ],
)
def test_resolve_query_words_chunks_the_query(model, query, phrases):
    word_indices = resolve_query_words(model.fitted_, query)
    assert [model.vocabulary_[index].lower() for index in word_indices] == phrases


def test_query_for_part_of_a_phrase_suggests_the_phrase(model):
    with pytest.raises(cptm.InputError, match="border control"):
        model.opinions(query="border")


def test_fit_command_chunks_a_prepared_corpus(corpus, tmp_path):
    corpus.save(tmp_path / "c.corpus")
    options = "--lda -k 2 --chunks nouns --select 2 --select-by none -o m.cptm"
    command = [sys.executable, "-m", "cptm_rs", "fit", "c.corpus", *options.split()]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "Selected 2 of 4" in result.stderr
    assert "asylum seeker" in cptm.load(tmp_path / "m.cptm").vocabulary_
