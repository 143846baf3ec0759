"""Words of the headers and footers that rows share."""

import numpy as np
import polars as pl
import pytest

import cptm_rs as cptm
from cptm_rs.features.templates import find_template_lemmas

WORDS = [first + second for first in ("ba", "de", "ki", "mo", "tu") for second in "lmnprst"]
FOOTER = "to leave this mailing list at any time please write to our office in town"


def make_corpus(template, copy_count=1):
    """Return 60 rows of random words, of which every third is put into `template`."""
    generator = np.random.default_rng(0)
    texts = [" ".join(generator.choice(WORDS, 200)) for _ in range(60)]
    texts[::3] = [template.format(text=text, day=day) for day, text in enumerate(texts[::3])]
    return cptm.Corpus.read(pl.DataFrame({"text": texts * copy_count}), tagger="none")


def test_fit_drops_words_of_header_and_footer():
    corpus = make_corpus("FOR IMMEDIATE RELEASE May {day} 2020 {text} " + FOOTER)
    assert set(cptm.LDA(2, max_iter=1).fit(corpus).vocabulary_) == set(WORDS)
    model = cptm.LDA(2, max_iter=1, keep_words=["mailing"]).fit(corpus)
    assert set(model.vocabulary_) == {*WORDS, "mailing"}


@pytest.mark.parametrize(
    ("template", "copy_count"),
    [("{text}", 1), ("{text} and migration is dangerous", 1), ("Title{day} A B C D {text}", 12)],
    ids=["no template", "short closing sentence", "duplicated rows"],
)
def test_find_template_lemmas_keeps_content(template, copy_count):
    lemmas = find_template_lemmas(make_corpus(template, copy_count).tokens)
    assert lemmas <= set("abcd")


def test_find_template_lemmas_keeps_word_that_is_commoner_in_the_body():
    corpus = make_corpus("PRESS RELEASE May {day} 2020 {text} press press {text}")
    assert find_template_lemmas(corpus.tokens) & {"press", "release"} == {"release"}
