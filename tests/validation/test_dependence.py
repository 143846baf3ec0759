import polars as pl

import cptm_rs as cptm
from cptm_rs.validation.dependence import cluster_documents
from tests.validation.inputs import add_columns, select_rows


def test_cluster_documents_divides_merged_document_among_its_speakers():
    corpus = cptm.Corpus.from_tokens([["a"], ["b", "c", "d"], ["e"]])
    corpus = add_columns(corpus, debate=pl.Series([1, 1, 2]), speaker=pl.Series(["x", "y", "x"]))
    merged = select_rows(corpus, range(3), merge_by="debate", speaker_column="speaker")
    assert cluster_documents(merged)[1].toarray().tolist() == [[0.25, 1], [0.75, 0]]
