"""Builds the report, a self-contained HTML file."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from cptm_rs._utils.columns import find_first_column
from cptm_rs._utils.logging import deduplicate_logging, logger
from cptm_rs.analysis.new_text import convert_to_corpus
from cptm_rs.analysis.units import with_speakers
from cptm_rs.errors import CptmError, InputError
from cptm_rs.estimators.lda import TopicModel
from cptm_rs.models import FittedModel
from cptm_rs.report.context import build_context
from cptm_rs.report.plots.colors import assign_colors
from cptm_rs.report.rendering import render_page
from cptm_rs.report.results import ModelResults
from cptm_rs.report.timeline import Timeline
from cptm_rs.storage.output import PATH_TYPES, PathLike, atomic_write, validate_output_path
from cptm_rs.validation import Result


def write_report(
    model: TopicModel,
    path: PathLike,
    *,
    corpus: Any = None,
    validation: Result | PathLike | Sequence[Result | PathLike] = (),
    title: str | None = None,
    control: str | None = None,
    date: str = "date",
    date_order: str | None = None,
    speaker: str | None = None,
    formula: str | None = None,
    colors: Mapping[str, str] | None = None,
    members: bool = True,
    force: bool = False,
) -> None:
    """Write the report of a model as one HTML file that works offline.

    Parameters
    ----------
    model : LDA or CPT
        A fitted model.
    path : str or path-like
        The output file.
    corpus : Corpus, path or table, optional
        The corpus that the model was fitted on. It adds quotations and coherence; without it, the
        report contains no document text.
    validation : Result, path or sequence of those, optional
        Validation results to include.
    title : str, optional
        The page's title.
    control : str, optional
        A metadata column; positions are compared within each of its values.
    date : str, default "date"
        The metadata column with the dates.
    date_order : {"dmy", "mdy", "ymd"}, optional
        The order of numeric dates; inferred from the values by default.
    speaker : str, optional
        The column of independent sampling units; by default the corpus's speakers.
    formula : str, optional
        A formula of `effects`, whose results the report then shows.
    colors : mapping of str to str, optional
        A CSS color name or a code such as "#0087dc" for any of the perspectives.
    members : bool, default True
        List the speakers by name. If False, only quotations from `corpus` name them.
    force : bool, default False
        Replace a file that is not a previous report.
    """
    fitted = with_speakers(model.fitted_, speaker)
    items = [validation] if isinstance(validation, (Result, *PATH_TYPES)) else list(validation)
    result_paths = [item for item in items if not isinstance(item, Result)]
    validate_output_path(path, [*model.inputs_, *result_paths], kind="report", force=force)
    checks, palette = [verify_result(item, fitted) for item in items], assign_colors(fitted, colors)
    if corpus is not None:
        corpus = convert_to_corpus(fitted, corpus, model.n_jobs, string_as="path")
        validate_output_path(path, corpus.inputs, kind="report", force=force)

    timeline = _select_timeline(fitted, date, date_order)
    results = ModelResults(model, fitted, speaker, palette, timeline, control, formula, members)
    if results.null_reason:
        logger.warning(f"The report has no tests or intervals, because {results.null_reason}.")
    with deduplicate_logging(results.null_reason):
        context = build_context(results, corpus, checks)
    default_title = "Topics" if fitted.opinions is None else "Topics and opinions"
    page = render_page(title=title or default_title, **context)
    text_sources = () if corpus is None else corpus.inputs
    with atomic_write(path, "report", force=force, text_sources=text_sources) as file:
        file.write(page.encode(errors="replace"))


def verify_result(item: Result | PathLike, fitted: FittedModel) -> Result:
    """Load `item`, reject another model's result, and mark one that names no model."""
    result = item if isinstance(item, Result) else Result.load(item)
    # The choice of K is a result of a corpus, not of a fitted model.
    if result.kind == "select-k" or result.model_digest == fitted.digest:
        return result
    name = f"The {result.kind} result" if isinstance(item, Result) else item
    if result.model_digest is not None:
        raise InputError(f"{name} was computed for another model; run the check on this model.")
    logger.warning(f"{name} does not record its model, so the report marks it as unverified.")
    warning = "Unverified: this result does not record its model and may describe another."
    return replace(result, sentence=f"{warning} {result.sentence}")


def _select_timeline(fitted: FittedModel, date: str, date_order: str | None) -> Timeline | None:
    """Return the model's periods; None without a column of valid dates."""
    if date == "date" and not find_first_column(fitted.metadata.rows, ["date", "year"]):
        return None
    try:
        return Timeline.select(fitted, date, date_order)
    except CptmError as error:
        logger.warning(f"The report shows nothing over time. {error}")
        return None
