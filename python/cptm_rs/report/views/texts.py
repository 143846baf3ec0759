"""The corpus text of the page: each topic's typical passages, and the quotations of its words."""

import polars as pl

from cptm_rs.corpus import Corpus
from cptm_rs.report.passages import select_passages
from cptm_rs.report.plots.primitives import Json
from cptm_rs.report.quotations import select_quotations
from cptm_rs.report.results import ModelResults

_DEFAULT_RELEVANCE, _MIN_MARKED_RELEVANCE = 0.6, 0.5


def select_texts(results: ModelResults, corpus: Corpus) -> Json:
    fitted, topic_words = results.fitted, results.topic_words
    # The words that the page shows first are the last to lose quotations to the size limit.
    ranked = topic_words.sort((pl.col("weight") - _DEFAULT_RELEVANCE).abs(), maintain_order=True)
    tables = (
        results.frames,
        results.opinions,
        ranked.with_columns(perspective=pl.lit(None, pl.String)),
    )
    words = pl.concat(
        table.select("topic", "perspective", "word") for table in tables if table is not None
    )
    marked_words = topic_words.filter(pl.col("weight") >= _MIN_MARKED_RELEVANCE)
    return {
        "passages": select_passages(fitted, corpus, marked_words, results.opinions),
        "words": select_quotations(fitted, corpus, words.unique(maintain_order=True)),
    }
