"""Conversion of expert surveys, such as the CHES trend file, to a score per perspective."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from cptm_rs._utils.columns import (
    concat_frames,
    find_column,
    find_first_column,
    format_values,
    normalize_key,
    normalize_keys,
)
from cptm_rs._utils.logging import logger
from cptm_rs.corpus.row_transforms import RowTransforms, transform_rows
from cptm_rs.errors import InputError
from cptm_rs.readers import read_table
from cptm_rs.readers.files import find_files, flatten_sources, is_frame
from cptm_rs.validation.ches import add_survey_year, normalize_countries
from cptm_rs.validation.party_terms import PartyTerms, get_optional_date_ranges
from cptm_rs.validation.unmatched_names import Unmatched, format_unmatched, suggest_name

CHES_SCORES = ("lrgen", "lrecon", "galtan", "eu_position")
_TABLE_NAME = "The table of expert scores"
_NON_SCORE_COLUMNS = {"year", "date", "country", "party_id", "id"}
_MISSING_VALUES = ["na", "n/a", "nan", ".", "-", "null"]


@dataclass(frozen=True, eq=False)
class Experts:
    """Expert scores matched to a model's perspectives."""

    scores: pl.DataFrame
    """perspective, party, term, score, expert: the mean over the surveys that apply."""
    unmatched: list[Unmatched]
    years: list[int]
    gap: str
    """A remark on the years between the surveys and the speeches; empty if they overlap."""


def read_experts(
    source: Any,
    terms: PartyTerms,
    scores: Sequence[str] | None,
    party: str | None,
    transforms: RowTransforms,
) -> Experts:
    """Read the surveys, match their parties and terms to `terms`, and average the scores."""
    names = [party] if party else [terms.party_column, "party", "perspective", "name"]
    table = _read_surveys(source, [*names, *(scores or CHES_SCORES)])
    column = find_first_column(table, names) or find_column(table, names[0], _TABLE_NAME)
    table = transform_rows(table, transforms, [column]).rows
    party_by_key = {normalize_key(name): name for name in terms.perspectives["party"]}
    table = _select_country(table, normalize_keys(table[column]), party_by_key)
    parties = _match_parties(table, column, party_by_key)
    values = _read_scores(table, _find_score_columns(table, scores, column))
    date_ranges, by_term = get_optional_date_ranges(table), terms.term_column is not None
    term = pl.repeat(None, table.height, dtype=pl.String, eager=True)
    is_applicable = term.is_null()
    if terms.term_column and (term_column := find_first_column(table, [terms.term_column])):
        spellings = {normalize_key(name): name for name in terms.perspectives["term"]}
        term = normalize_keys(table[term_column]).replace_strict(
            spellings, default=None, return_dtype=pl.String
        )
        is_applicable = term.is_not_null()
    elif not date_ranges["first"].count() or terms.spans.is_empty():
        by_term = False
    elif by_term:
        term = terms.find_overlapping_term(date_ranges)
        is_applicable = term.is_not_null()
    # A single survey leaves no choice; the result states its gap to the speeches.
    elif transforms.since is transforms.until is None and date_ranges["first"].n_unique() > 1:
        is_applicable = terms.find_overlapping_term(date_ranges).is_not_null()
    if not is_applicable.any():
        years = date_ranges["first"].dt.year().drop_nulls().unique().sort().to_list()
        raise InputError(
            f"No survey falls in the time of the model's speeches{_describe_gap(years, terms)}; "
            "for a model of parties alone, choose surveys with since and until (--since, --until)."
        )

    keys = ["party", "term"] if by_term else ["party"]
    mean_scores = pl.concat(
        pl.DataFrame({"party": parties, "term": term, "expert": score})
        .filter(is_applicable)
        .group_by(keys)
        .agg(pl.col("expert").mean())
        .join(terms.perspectives, keys)
        .select("perspective", "party", "term", score=pl.lit(score.name), expert="expert")
        .drop_nulls("expert")
        .sort("perspective")
        for score in values
    )
    unknown_parties = (
        table[column].filter(parties.is_null() & is_applicable).drop_nulls().unique().sort()
    )
    unmatched = _report_unmatched(terms, mean_scores, set(parties), unknown_parties.to_list())
    years = (
        date_ranges["first"].filter(is_applicable).dt.year().drop_nulls().unique().sort().to_list()
    )
    return Experts(mean_scores, unmatched, years, _describe_gap(years, terms))


def read_member_scores(
    source: Any, speaker_column: str, scores: Sequence[str] | None, transforms: RowTransforms
) -> pl.DataFrame:
    """Return each member's mean of each score: name, key (the normalized name), score, expert."""
    names = [speaker_column, "speaker", "name"]
    table = _read_surveys(source, [*names, *(scores or ())])
    column = find_first_column(table, names) or find_column(table, names[0], _TABLE_NAME)
    table = transform_rows(table, transforms, [column]).rows
    values = pl.DataFrame(_read_scores(table, _find_score_columns(table, scores, column)))
    members = pl.DataFrame({"name": table[column], "key": normalize_keys(table[column])})
    return (
        pl.concat(members.with_columns(score=pl.lit(cells.name), expert=cells) for cells in values)
        .drop_nulls()
        .group_by("score", "key", maintain_order=True)
        .agg(pl.col("name").first(), pl.col("expert").mean())
    )


def _describe_gap(survey_years: list[int], terms: PartyTerms) -> str:
    """Return a remark on the survey nearest to the speeches, or "" if it is held during them."""
    if not survey_years or terms.spans.is_empty():
        return ""
    first, last = min(terms.spans["first"]).year, max(terms.spans["last"]).year
    gap, year = min((max(first - year, year - last, 0), year) for year in survey_years)
    side = "after the last" if year > last else "before the first"
    return f" ({year} is {gap} year{'s' * (gap != 1)} {side} speech)" if gap else ""


def _read_surveys(source: Any, columns: list[str]) -> pl.DataFrame:
    """Read each file or frame separately, because each may be a survey of another year."""
    items = [item for item in flatten_sources(source) if is_frame(item)]
    tables = []
    for item in [*items, *(file.path for file in find_files(source))]:
        if (table := read_table(item, columns)).is_empty():
            raise InputError(f"{_TABLE_NAME if is_frame(item) else item} has no rows.")
        tables.append(add_survey_year(table))
    if not tables:
        raise InputError("No table of expert scores was given.")
    table = concat_frames(tables)
    if (column := find_first_column(table, ["country"])) is None:
        return table
    # Give each country one spelling, so that `where` selects its rows in every file.
    spelling = pl.col(column).sort().first().over(pl.lit(normalize_countries(table[column])))
    return table.with_columns(spelling)


def _select_country(
    table: pl.DataFrame, keys: pl.Series, party_by_key: dict[str, str]
) -> pl.DataFrame:
    """Select the country with the most matching party names.

    Names are unique only within a country: Belgium has an SP and a PVDA too.
    """
    if (column := find_first_column(table, ["country"])) is None:
        return table
    countries = normalize_countries(table[column])
    if countries.n_unique() <= 1:
        return table
    pairs = pl.DataFrame({"country": countries, "key": keys}).unique()
    matches = pairs.group_by("country").agg(n=pl.col("key").is_in(list(party_by_key)).sum())
    (country, match_count), (_, next_match_count) = matches.sort(
        "n", "country", descending=True
    ).rows()[:2]
    if match_count == next_match_count:
        raise InputError(
            f"{_TABLE_NAME} has several countries, and the model's party names do not tell which "
            "is "
            f"meant; choose one with --where {column}=..., "
            f"from {format_values(sorted(set(countries)))}."
        )
    logger.info(
        f"Selected {column} {country}, where {match_count} party names match; "
        "--where selects another."
    )
    return table.filter(countries == country)


def _match_parties(table: pl.DataFrame, column: str, party_by_key: dict[str, str]) -> pl.Series:
    """Return each row's party in the model. CHES changes a party's spelling, but keeps its id."""
    parties = normalize_keys(table[column]).replace_strict(
        party_by_key, default=None, return_dtype=pl.String
    )
    if (id_column := find_first_column(table, ["party_id"])) is None:
        return parties
    by_id = pl.when(pl.col("id").is_not_null()).then(pl.col("party").drop_nulls().last().over("id"))
    pairs = pl.DataFrame({"party": parties, "id": table[id_column]})
    return pairs.select(pl.coalesce("party", by_id)).to_series()


def _find_score_columns(table: pl.DataFrame, scores: Sequence[str] | None, party: str) -> list[str]:
    if scores:
        return list(dict.fromkeys(find_column(table, name, _TABLE_NAME) for name in scores))
    ches_columns = [column for name in CHES_SCORES if (column := find_first_column(table, [name]))]
    columns = ches_columns or [
        cells.name
        for cells in table
        if cells.name != party
        and normalize_key(cells.name) not in _NON_SCORE_COLUMNS
        and _parse_numbers(cells).count()
    ]
    if not columns:
        raise InputError(
            f"{_TABLE_NAME} has no column of numbers among {format_values(table.columns)}."
        )
    return columns


def _parse_numbers(cells: pl.Series) -> pl.Series:
    """Parse strings, accepting a decimal comma and a Unicode minus. Invalid cells become null."""
    text = cells.str.replace(",", ".", literal=True).str.replace("\u2212", "-", literal=True)
    numbers = text.cast(pl.Float64, strict=False)
    return numbers.set(~numbers.is_finite(), None)


def _read_scores(table: pl.DataFrame, names: list[str]) -> list[pl.Series]:
    """Return the columns `names` as floats. A cell must be a number or a missing-value marker."""
    columns = [_parse_numbers(table[name]) for name in names]
    for numbers in columns:
        cells = table[numbers.name]
        if len(
            invalid_cells := cells.filter(
                numbers.is_null() & ~normalize_keys(cells).is_in(_MISSING_VALUES)
            )
        ):
            raise InputError(
                f"{invalid_cells[0]!r} in the column {numbers.name!r} is not a number."
            )
    return columns


def _report_unmatched(
    terms: PartyTerms, scored: pl.DataFrame, matched: set[str], unknown_parties: list[str]
) -> list[Unmatched]:
    """Log and return the parties and perspectives that cannot be compared."""
    unscored = terms.perspectives.join(scored, "perspective", "anti", maintain_order="left")
    absent_parties = [party for party in unscored["party"].unique().sort() if party not in matched]
    model_only: list[Unmatched] = [
        (party, "model", "not in the expert table", suggest_name(party, unknown_parties))
        for party in absent_parties
    ]
    table_only: list[Unmatched] = [
        (name, "experts", "not in the model", suggest_name(name, absent_parties))
        for name in unknown_parties
    ]
    without_survey: list[Unmatched] = [
        (name, "model", "no score for its time", None)
        for name in unscored.filter(~pl.col("party").is_in(absent_parties))["perspective"]
    ]
    if model_only:
        logger.warning(f"Not in the expert table: {format_unmatched(model_only)}.")
    if table_only:
        logger.warning(f"Not in the model (--rename maps names): {format_unmatched(table_only)}.")
    if without_survey:
        logger.warning(f"No expert score for their time: {format_unmatched(without_survey)}.")
    return model_only + table_only + without_survey
