"""The variables of the report's templates."""

from functools import partial

from cptm_rs._utils.logging import deduplicate_logging
from cptm_rs._utils.threads import run_in_background
from cptm_rs.corpus import Corpus
from cptm_rs.report import methods
from cptm_rs.report.methods.fit import count_corpus, describe_settings, list_common_words
from cptm_rs.report.plots import model_charts, validation_charts
from cptm_rs.report.plots.primitives import Chart, Json
from cptm_rs.report.results import ModelResults
from cptm_rs.report.search import build_search_index
from cptm_rs.report.serialization import compress_json, serialize_chart, serialize_records
from cptm_rs.report.summary import build_summary
from cptm_rs.report.views import effects, parties, positions, texts, topics
from cptm_rs.validation import Result


def build_context(results: ModelResults, corpus: Corpus | None, checks: list[Result]) -> Json:
    fitted = results.fitted
    # An invalid formula or control fails here, before the slower analyses.
    term_charts, scales = effects.plot_term_charts(results), results.scales
    # The charts need little of what the topics need, and are single-threaded.
    build_charts = partial(_build_chart_context, results, term_charts, checks)
    with run_in_background(build_charts, results.thread_count) as future:
        topic_table = topics.build_topic_table(results, corpus, checks)
        topic_data = topics.build_topic_data(results, topic_table)
        excerpts = None if corpus is None else texts.select_texts(results, corpus)
        search_index = compress_json(build_search_index(fitted, results.opinion_scores))
        chart_context, party_data = future.result()
    paragraphs = methods.describe_methods(results)
    return chart_context | {
        "results": results,
        "left_right_null_reason": scales and scales.null_reason,
        "summary": build_summary(results),
        "counts": count_corpus(fitted),
        "topics": topic_table,
        "hidden_topics": topics.list_hidden_topics(results),
        "perspective_counts": parties.count_texts(fitted),
        "common_words": list_common_words(fitted),
        "methods": paragraphs,
        "references": methods.list_references(paragraphs),
        "settings": describe_settings(fitted),
        "texts": excerpts,
        "search_index": search_index,
        "data": {
            "nouns": results.nouns,
            "perspectives": fitted.metadata.perspectives,
            "colors": list(results.colors.items()),
            "topics": topic_data,
            "parties": party_data,
            "members": [] if results.members is None else serialize_records(results.members),
        },
    }


def _build_chart_context(
    results: ModelResults, term_charts: dict[str, Chart], checks: list[Result]
) -> tuple[Json, list[Json]]:
    """Return the variables that describe the charts, and the data of the party view."""
    with deduplicate_logging(results.null_reason):
        view = positions.build_position_view(results)
        party_data = parties.build_party_data(results, view.table if view else None)
        charts = topics.plot_topic_charts(results) | (view.charts if view else {})
    check_charts = [validation_charts.plot_result(check) for check in checks]
    charts["convergence"] = model_charts.plot_convergence(results.fitted.trace)
    charts |= {f"term/{term}": chart for term, chart in term_charts.items()}
    for index, group in enumerate(check_charts):
        charts |= {f"validation/{index}/{number}": chart for number, chart in enumerate(group)}
    serialized = {key: serialize_chart(chart) for key, chart in charts.items()}
    context = {
        "charts": charts,
        "compressed_charts": compress_json(serialized),
        "dimensions": view.dimensions if view else [],
        "terms": list(term_charts),
        "checks": list(zip(checks, map(len, check_charts), strict=True)),
    }
    return context, party_data
