"""The `opinions` check: attribution of texts of known party by the model's opinions."""

from typing import Any

import numpy as np
import polars as pl

from cptm_rs._utils.columns import (
    find_first_column,
    format_values,
    normalize_key,
    normalize_keys,
    unify_spellings,
)
from cptm_rs._utils.logging import logger
from cptm_rs.analysis.lookup import require_opinions
from cptm_rs.corpus import Corpus
from cptm_rs.errors import InputError
from cptm_rs.estimators.cpt import OpinionModel
from cptm_rs.estimators.lda import validate_model
from cptm_rs.validation.dependence import Clustering, cluster_documents, get_shared_values
from cptm_rs.validation.held_out import drop_seen_rows, find_seen_rows, resolve_corpus
from cptm_rs.validation.party_terms import PartyTerms, get_optional_date_ranges
from cptm_rs.validation.result import Check, Result
from cptm_rs.validation.uncertainty import compare_to_baseline, format_p_value
from cptm_rs.validation.unmatched_names import (
    Unmatched,
    build_unmatched_table,
    format_unmatched,
    suggest_name,
)

CHECK = Check("opinions", ("accuracy", "confusion", "texts", "unmatched"))
"""The columns of each table:

accuracy: score ("party", "own term", "previous term", "next term"), accuracy, low, high,
    baseline, p, correct, texts
confusion: score, actual, predicted, texts
texts: score, id, actual, predicted, correct
unmatched: name, source, reason, suggestion
"""


def opinions(
    model: OpinionModel, texts: Any, *, date: str = "date", date_order: str | None = None
) -> Result:
    """Measure how often the opinions attribute a text to its known party.

    A model of parties and terms is also scored on party and term together: on the term before
    each text's date, on the term after it, and on the texts' term column if they have one.
    Training rows are excluded. The test and the interval need the texts' speakers. The baseline
    always predicts the most frequent answer.

    Parameters
    ----------
    model : CPT
        A fitted model.
    texts : Corpus, frame or path
        Texts with the model's party column, or with another perspective column.
    date : str
        The date column.
    date_order : {"dmy", "mdy"}, optional
        The field order of ambiguous dates.

    Returns
    -------
    Result
        The tables accuracy, confusion, texts and unmatched.
    """
    require_opinions(fitted := validate_model(model).fitted_)
    corpus, metadata = resolve_corpus(model, texts), fitted.metadata
    model_date_column = find_first_column(metadata.rows, [date]) or "date"
    terms = PartyTerms.build(
        metadata, model_date_column if len(metadata.perspective_columns) > 1 else None, date_order
    )
    is_seen = find_seen_rows(fitted, corpus)
    corpus = drop_seen_rows(corpus, is_seen)
    rows = corpus.metadata.rows
    stated_parties, is_mixed = get_shared_values(
        corpus.metadata, _get_stated_parties(corpus, rows, terms)
    )
    if is_mixed.any():
        raise InputError(
            f"Some merged rows differ in {stated_parties.name!r}; make it the perspective "
            "(--perspective)."
        )
    parties, unmatched = _match_parties(stated_parties, terms)
    predictions = model.attribute(corpus).select("id", "predicted")
    party_by_perspective = dict(terms.perspectives.select("perspective", "party").iter_rows())
    scores = {"party": (parties, predictions["predicted"].replace(party_by_perspective))}
    for name, row_terms in _find_candidate_terms(rows, terms, date, date_order).items():
        term, is_mixed = get_shared_values(corpus.metadata, normalize_keys(row_terms))
        pairs = pl.DataFrame({"party": parties, "key": term})
        keyed_perspectives = terms.perspectives.with_columns(
            key=normalize_keys(terms.perspectives["term"])
        )
        actual = pairs.join(keyed_perspectives, ["party", "key"], "left", maintain_order="left")[
            "perspective"
        ]
        scores[name] = actual, predictions["predicted"]
        unmatched += [
            (str(text_id), "texts", f"the model has no {name} of its party", None)
            for text_id in predictions["id"].filter(
                actual.is_null() & parties.is_not_null() & ~is_mixed
            )
        ]
        unmatched += [
            (str(text_id), "texts", f"its merged rows differ in their {name}", None)
            for text_id in predictions["id"].filter(is_mixed)
        ]

    outcomes = pl.concat(
        predictions.select(
            score=pl.lit(name), id="id", actual=actual, predicted=predicted
        ).with_row_index("document")
        for name, (actual, predicted) in scores.items()
    ).drop_nulls("actual")
    outcomes = outcomes.with_columns(correct=pl.col("actual").eq_missing(pl.col("predicted")))
    # One text a party, such as its manifesto, cannot share a speaker with another.
    has_units = (
        corpus.metadata.row_speakers is not None or not parties.drop_nulls().is_duplicated().any()
    )
    if not has_units:
        logger.warning(
            "low, high and p are null: the texts name no speakers, and one speaker's texts are not "
            "independent. Name their column with --speaker, or declare independent texts with "
            "--speaker id."
        )
    clusterings = cluster_documents(corpus) if has_units else None
    accuracy = pl.DataFrame(
        [
            _compute_accuracy(score_outcomes, clusterings)
            for score_outcomes in outcomes.partition_by("score", maintain_order=True)
        ]
    )
    confusion = outcomes.group_by("score", "actual", "predicted").len("texts")
    tables = {
        "accuracy": accuracy,
        "confusion": confusion.sort(
            pl.col("score").cast(pl.Enum(list(scores))), "actual", "predicted"
        ),
        "texts": outcomes.drop("document"),
        "unmatched": build_unmatched_table(unmatched),
    }
    sentence = _format_sentence(accuracy, parties.null_count(), int(is_seen.sum()))
    return CHECK.build_result(tables, sentence, fitted.digest)


def _get_stated_parties(corpus: Corpus, rows: pl.DataFrame, terms: PartyTerms) -> pl.Series:
    """Return each row's party as the texts spell it."""
    perspective_columns = corpus.metadata.perspective_columns
    candidate_columns = (
        [terms.party_column]
        if terms.party_column in perspective_columns
        else [*perspective_columns[:1], terms.party_column]
    )
    if (column := find_first_column(rows, candidate_columns)) is None:
        raise InputError(
            f"The texts have no column {terms.party_column!r} to say whose they are; name theirs "
            f"as the perspective (--perspective), from {format_values(rows.columns)}."
        )
    return unify_spellings(rows[column])


def _match_parties(stated: pl.Series, terms: PartyTerms) -> tuple[pl.Series, list[Unmatched]]:
    """Return the parties in the model's spelling (null if absent), and the unmatched names."""
    party_by_key = {normalize_key(party): party for party in terms.perspectives["party"]}
    parties = normalize_keys(stated).replace_strict(
        party_by_key, default=None, return_dtype=pl.String
    )
    unmatched: list[Unmatched] = [
        (
            name or "(blank)",
            "texts",
            "not in the model",
            suggest_name(name or "", party_by_key.values()),
        )
        for name in stated.filter(parties.is_null()).unique().sort()
    ]
    if not parties.count():
        raise InputError(
            f"The model has none of the texts' parties, {format_unmatched(unmatched)}; "
            f"rename (--rename) maps them to its own, {format_values(party_by_key.values())}."
        )
    if unmatched:
        logger.warning(
            "Not scored, since the model lacks their party (see --rename): "
            f"{format_unmatched(unmatched)}."
        )
    return parties, unmatched


def _find_candidate_terms(
    rows: pl.DataFrame, terms: PartyTerms, date: str, date_order: str | None
) -> dict[str, pl.Series]:
    """Return each row's term under each score: "own term", "previous term" and "next term"."""
    if terms.term_column is None:
        return {}
    column = find_first_column(rows, [terms.term_column])
    candidates = {"own term": rows[column]} if column else {}
    date_ranges = get_optional_date_ranges(rows, date, date_order)
    if date_ranges["first"].count() and terms.spans.height:
        return candidates | dict(
            zip(("previous term", "next term"), terms.find_adjacent_terms(date_ranges), strict=True)
        )
    logger.warning(
        "The previous and next term are not scored: that needs a date or year, "
        "in the texts and in the model's corpus."
    )
    return candidates


def _compute_accuracy(
    outcomes: pl.DataFrame, clusterings: list[Clustering] | None
) -> dict[str, Any]:
    """Return the row of the accuracy table for the `outcomes` of one score."""
    is_correct, documents = outcomes["correct"].to_numpy(), outcomes["document"].to_numpy()
    baseline = max(outcomes["actual"].unique_counts()) / outcomes.height
    test = {"low": np.nan, "high": np.nan, "baseline": baseline, "p": np.nan}
    if clusterings is not None:
        test = compare_to_baseline(
            is_correct, baseline, [clustering[:, documents] for clustering in clusterings]
        )
    return {
        "score": outcomes["score"][0],
        "accuracy": is_correct.mean(),
        **test,
        "correct": int(is_correct.sum()),
        "texts": outcomes.height,
    }


def _format_sentence(accuracy: pl.DataFrame, n_unmatched: int, n_seen: int) -> str:
    party = accuracy.row(0, named=True)
    sentence = (
        f"The opinions give {party['correct']:,} of {party['texts']:,} texts to the right party "
        f"({party['accuracy']:.0%}), "
    )
    if np.isnan(party["p"]):
        sentence += (
            f"against {party['baseline']:.0%} for always naming the commonest one "
            "(not tested, since the speakers are unknown)"
        )
    else:
        sentence += (
            f"which is {'' if party['p'] < 0.05 else 'not '}clearly better than always naming the "
            f"commonest one ({party['baseline']:.0%}; {format_p_value(party['p'])})"
        )
    if n_seen:
        sentence += f"; rows that the model was fitted to ({n_seen:,}) are not scored"
    for row in accuracy[1:].iter_rows(named=True):
        sentence += (
            f"; party and {row['score']} are right for {row['correct']:,} of {row['texts']:,}"
        )
    if n_unmatched:
        sentence += f"; texts of parties that the model lacks ({n_unmatched:,}) are not scored"
    return f"{sentence}."
