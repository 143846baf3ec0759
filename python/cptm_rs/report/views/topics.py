"""The list of topics, and the view of one topic."""

import numpy as np
import polars as pl

from cptm_rs.corpus import Corpus
from cptm_rs.report.plots import model_charts
from cptm_rs.report.plots.primitives import Chart, Json
from cptm_rs.report.results import RELEVANCES, ModelResults
from cptm_rs.report.serialization import partition_table, serialize_records
from cptm_rs.validation import Result, coherence

_HIDDEN_WORD_COUNT, _SUBJECT_COUNT = 8, 10
_MAX_TIMELINE_PERSPECTIVES = 20


def build_topic_table(
    results: ModelResults, corpus: Corpus | None, checks: list[Result]
) -> pl.DataFrame:
    """Return the topics with their coherence and disagreement, where known."""
    table = results.topics
    if (npmi := _resolve_coherence(results, corpus, checks)) is not None:
        table = table.join(npmi.select("topic", "npmi"), "topic", "left", maintain_order="left")
    if results.contested is not None:
        contested = results.contested.select("topic", "partisanship", "contested")
        table = table.join(contested, "topic", "left", maintain_order="left")
    return table


def _resolve_coherence(
    results: ModelResults, corpus: Corpus | None, checks: list[Result]
) -> pl.DataFrame | None:
    """Take coherence from a check of this model, or else compute it from `corpus` if given."""
    for check in checks:
        if check.kind == "coherence" and check.model_digest == results.fitted.digest:
            return check["topics"]
    if corpus is None or len(results.fitted.vocabulary) < 2:
        return None
    return coherence(results.model, corpus).table


def list_hidden_topics(results: ModelResults) -> dict[int, str]:
    """Return each hidden topic's label, or else its top words."""
    fitted, names = results.fitted, {}
    for topic in fitted.edits.hidden:
        counts = fitted.word_topics[:, [topic]].toarray().ravel()
        words = fitted.vocabulary.gather(np.argsort(-counts, kind="stable")[:_HIDDEN_WORD_COUNT])
        names[topic] = fitted.labels.get(topic) or ", ".join(words)
    return names


def build_topic_data(results: ModelResults, table: pl.DataFrame) -> dict[int, Json]:
    """Return the data of the topic view by topic. `table` is that of `build_topic_table`."""
    data = {row["topic"]: row for row in serialize_records(table.drop("words"))}
    for topic, words in partition_table(results.topic_words, "topic").items():
        rows = words.select(
            "word", pl.col("in_topic", "in_corpus").cast(pl.Float64).round(1)
        ).rows()
        indices = {row: index for index, row in enumerate(dict.fromkeys(rows))}
        rankings = np.reshape([indices[row] for row in rows], (len(RELEVANCES), -1))
        data[topic] |= {"words": list(indices), "rankings": rankings.tolist()}
    for key, terms, columns in (
        ("frames", results.frames, {"score": "z", "count": "count", "speakers": "speakers"}),
        ("opinions", results.opinions, {"score": "score"}),
    ):
        for topic, part in partition_table(terms, "topic").items():
            data[topic][key] = serialize_records(part.select("perspective", "word", **columns))
    return data


def plot_topic_charts(results: ModelResults) -> dict[str, Chart]:
    """Return the charts of every topic, by keys such as "tone/3", and that of the subjects."""
    colors, subjects = results.colors, results.main_subjects.filter(~pl.col("is_general"))
    charts = {"subjects": model_charts.plot_topics("Main subjects", subjects.head(_SUBJECT_COUNT))}
    for topic, table in partition_table(results.shares, "topic").items():
        charts[f"attention/{topic}"] = model_charts.plot_attention(table, colors)
    if results.topic_tones is not None:
        tones = results.filter_charted(results.topic_tones).drop_nulls("tone")
        for topic, table in partition_table(tones, "topic").items():
            charts[f"tone/{topic}"] = model_charts.plot_tone(table, colors)
    if (timeline := results.timeline) is not None:
        names = results.charted_perspectives[:_MAX_TIMELINE_PERSPECTIVES]
        shares = timeline.compute_shares(None, names if len(names) > 1 else [])
        for topic, table in partition_table(shares, "topic").items():
            charts[f"timeline/{topic}"] = model_charts.plot_timeline(table, timeline.unit, colors)
    for topic, table in partition_table(results.effects, "topic").items():
        charts[f"effects/{topic}"] = model_charts.plot_effects(table, "term")
    return charts
