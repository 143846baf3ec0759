from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import cptm_rs as cptm
from cptm_rs import validation
from cptm_rs.validation.held_out import split_documents
from tests.validation.inputs import (
    TOPIC_COUNT,
    add_columns,
    make_corpus,
    make_topic_texts,
    select_rows,
)


@pytest.mark.parametrize("has_digests", [True, False])
def test_fit_and_opinions_reject_shuffled_training_rows_without_ids(
    speech_model, training_speeches, has_digests
):
    rows = np.random.default_rng(0).permutation(len(training_speeches))[:20]
    sample = select_rows(training_speeches, rows, ids=pl.Series("id", range(20)))
    if not has_digests:
        fitted, speech_model = speech_model.fitted_, cptm.CPT()
        speech_model._fitted = replace(fitted, metadata=replace(fitted.metadata, digests=None))
    with pytest.raises(cptm.InputError, match="not held out"):
        validation.fit(speech_model, sample, refit=False)
    with pytest.raises(cptm.InputError, match="not held out"):
        validation.opinions(speech_model, sample)


def test_fit_excludes_training_rows_of_a_matrix():
    counts = np.random.default_rng(0).multinomial(40, np.full(30, 1 / 30), 50)
    model = cptm.LDA(2, max_iter=5).fit(counts[:40])
    assert validation.fit(model, counts[::-1]).table["documents"][0] == 10


@pytest.mark.parametrize("merge_by", [None, "debate"])
def test_split_documents_keeps_copies_on_one_side(training_speeches, merge_by):
    doubled = select_rows(training_speeches, np.tile(np.arange(len(training_speeches)), 2))
    debates = pl.Series(np.random.default_rng(0).integers(400, size=len(doubled)))
    doubled = select_rows(
        add_columns(doubled, debate=debates), range(len(doubled)), merge_by=merge_by
    )
    first, second = split_documents(doubled, 0.3, 0)
    assert len(second) > 10
    assert not set(first.row_digests) & set(second.row_digests)


def test_fit_never_scores_training_text(topic_model, training_texts, caplog):
    for seen in (training_texts[::-1], training_texts[40:90]):
        with pytest.raises(cptm.InputError, match="not held out"):
            validation.fit(topic_model, make_corpus(seen), refit=False)
    new = make_topic_texts(4, n=20)[0]
    mixed = validation.fit(topic_model, make_corpus(new + training_texts[10:60]))
    assert "Left out 50 of 70" in caplog.text
    assert mixed.table["tokens"][0] == sum(map(len, new))

    ids = [f"speech {index}" for index in range(len(training_texts))]
    model_with_ids = cptm.LDA(TOPIC_COUNT, max_iter=5).fit(make_corpus(training_texts, id=ids))
    with pytest.raises(cptm.InputError, match="not held out"):
        validation.fit(model_with_ids, make_corpus(training_texts[::-7], id=ids[::-7]), refit=False)
