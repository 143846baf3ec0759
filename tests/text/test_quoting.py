"""Quotation of tokens from their source text."""

import pickle
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import cptm_rs as cptm
from cptm_rs.text.quoting import Quoter

PIECES = [
    "don\u2019t",
    "ﬁne",
    "cafe\u0301",
    "co\u00adop",
    "(",
    ",",
    "5%",
    "“a”",
    "word",
    "Ĳs",
    "😀",
]
GAPS = [" ", "  ", "\n", "\u00a0", "\t", ""]


def read_texts(texts):
    frame = pl.DataFrame({"text": texts, "group": np.arange(len(texts)) % 3})
    return cptm.Corpus.read(frame, language="en", tagger="none", clean=False)


def quote_rows(corpus):
    offsets = corpus.tokens.offsets
    return Quoter(corpus.tokens).quote_spans(offsets[:-1], offsets[1:]).to_list()


@pytest.mark.parametrize("seed", range(3))
def test_quotes_equal_source_after_saving_filtering_and_joining(seed, tmp_path):
    rng = np.random.default_rng(seed)
    texts = [
        "".join(np.char.add(rng.choice(PIECES, size), rng.choice(GAPS, size))).strip()
        for size in rng.integers(1, 600, 90)
    ]
    corpus = read_texts(texts)
    assert quote_rows(corpus) == quote_rows(pickle.loads(pickle.dumps(corpus))) == texts
    corpus.save(tmp_path / "all")
    cptm.Corpus.read([tmp_path / "all", corpus], where="group=1").save(tmp_path / "some")
    assert quote_rows(cptm.Corpus.read(tmp_path / "some")) == 2 * texts[1::3]


def test_split_span_separates_tokens_and_gaps():
    pieces = Quoter(read_texts(["A ﬁne,  cafe\u0301 here"]).tokens).split_span(1, 4)
    assert pieces == ["ﬁne", "", ",", "  ", "cafe\u0301"]


def test_quote_without_source_uses_conventional_spacing():
    tokens = replace(read_texts(["It ( costs )  $ 5 ,ok ."]).tokens, sources=None)
    assert Quoter(tokens).quote(0, len(tokens.entries)) == "It (costs) $5, ok."
