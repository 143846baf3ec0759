"""Model fitting shared by the analysis tests."""

import polars as pl

import cptm_rs as cptm


def fit_model(corpus, n_topics=8, **settings):
    return cptm.CPT(n_topics, max_iter=100, **settings).fit(corpus)


def fit_from_counts(rows):
    """Fit a one-topic model to rows of (party, speaker, status, {opinion word: count})."""
    table = pl.DataFrame([row[:3] for row in rows], ["party", "speaker", "status"], orient="row")
    words = [[word for word, count in row[3].items() for _ in range(count)] for row in rows]
    return fit_model(
        cptm.Corpus.from_tokens([["noun"]] * len(rows), words, table["party"], metadata=table), 1
    )
