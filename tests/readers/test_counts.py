"""A corpus gives the same word counts in every input format."""

from collections import Counter

import pytest

import cptm_rs as cptm
from cptm_rs.features.learning import learn_encoder
from cptm_rs.features.rules import WordRules
from tests.support import writers

# Word/tag, then /lemma if it differs. The raw formats rely on the built-in tagger to agree.
SPEECHES = [
    ("Left", "the/DET poor/ADJ families/NOUN/family need/VERB good/ADJ schools/NOUN/school"),
    ("Right", "the/DET high/ADJ prices/NOUN/price hurt/VERB the/DET small/ADJ café/NOUN"),
    ("Left", "a/DET good/ADJ school/NOUN helps/VERB/help the/DET children/NOUN/child"),
]
EXPECTED = (
    {"Left": {"family": 1, "school": 2, "child": 1}, "Right": {"price": 1, "café": 1}},
    {"Left": {"poor": 1, "good": 2}, "Right": {"high": 1, "small": 1}},
)
UNFILTERED_RULES = WordRules(
    topic_tags=("NOUN",),
    opinion_tags=("ADJ",),
    negation=False,
    drop_names=False,
    stop_words=(),
    min_count=1,
    drop_frequent=0,
    drop_widespread=0,
)


def make_token(word, upos, lemma=None):
    return word, lemma or word, upos


def count_by_perspective(corpus, vocabulary, encoded):
    totals = {name: Counter() for name in corpus.perspectives}
    for name, row in zip(corpus.documents["perspective"], encoded.toarray(), strict=True):
        totals[name] += Counter(dict(zip(vocabulary, row.tolist(), strict=True)))
    return totals


@pytest.mark.parametrize("format_name", writers.ALL)
def test_encoder_counts_are_identical_for_every_format(format_name, tmp_path):
    speeches = [
        writers.Speech(
            f"u{index}", party, [[make_token(*word.split("/")) for word in words.split()]]
        )
        for index, (party, words) in enumerate(SPEECHES)
    ]
    corpus = cptm.Corpus.read(
        writers.ALL[format_name](tmp_path, speeches), perspective="party", language="en"
    )
    encoder, topics, opinions = learn_encoder(corpus, UNFILTERED_RULES)
    assert len(corpus) == 3
    assert count_by_perspective(corpus, encoder.topic_vocabulary, topics) == EXPECTED[0]
    assert count_by_perspective(corpus, encoder.opinion_vocabulary, opinions) == EXPECTED[1]
