"""Harmonizes the files of the Chapel Hill Expert Survey (CHES) with its trend file."""

import polars as pl

from cptm_rs._utils.columns import find_first_column, normalize_keys
from cptm_rs._utils.logging import logger
from cptm_rs.errors import InputError

# The 2024 file abbreviates the countries that the trend file numbers.
_COUNTRY_CODES = {
    **{"be": 1, "dk": 2, "ge": 3, "gr": 4, "esp": 5, "fr": 6, "irl": 7, "it": 8, "nl": 10},
    **{"uk": 11, "por": 12, "aus": 13, "fin": 14, "sv": 16, "bul": 20, "cz": 21, "est": 22},
    **{"hun": 23, "lat": 24, "lith": 25, "pol": 26, "rom": 27, "slo": 28, "sle": 29, "cro": 31},
    **{"tur": 34, "nor": 35, "swi": 36, "mal": 37, "lux": 38, "cyp": 40, "ice": 45},
}
_SURVEY_YEARS = (1999, 2002, 2006, 2010, 2014, 2019, 2024)


def normalize_countries(countries: pl.Series) -> pl.Series:
    """Return comparison keys in which a CHES abbreviation equals its country number."""
    codes = {name: str(code) for name, code in _COUNTRY_CODES.items()}
    return normalize_keys(countries).replace(codes).fill_null("")


def add_survey_year(table: pl.DataFrame) -> pl.DataFrame:
    """Add `year` to the file of a single CHES survey, which has only `electionyear`.

    `electionyear` is a party's last election before the survey, so the survey is the first one
    that is not earlier than the table's latest election. Other tables are returned unchanged.
    """
    election = find_first_column(table, ["electionyear"])
    if not election or not find_first_column(table, ["party_id"]):
        return table
    if find_first_column(table, ["date", "year"]):
        return table
    latest = table.select(pl.col(election).cast(pl.Float64, strict=False).max()).item()
    if latest is None or latest > _SURVEY_YEARS[-1]:
        raise InputError(
            f"The table of expert scores has no 'year' column, and its {election!r} matches no "
            f"CHES survey up to {_SURVEY_YEARS[-1]}; add a 'year' column."
        )
    year = min(year for year in _SURVEY_YEARS if year >= latest)
    logger.info(f"The expert scores have no 'year'; by their {election!r} they are CHES {year}.")
    return table.with_columns(year=pl.lit(str(year)))
