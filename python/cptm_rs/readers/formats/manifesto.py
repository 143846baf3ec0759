"""Manifesto Project tables: one manifesto named by its file, or several, as manifestoR exports."""

import polars as pl

from cptm_rs._utils.columns import find_first_column, normalize_key

_MANIFESTO_ID = r"^(.+?)_([12]\d{3})(0[1-9]|1[0-2])?(?:\D|$)"
"""The party code, and the year and month of the election."""


def add_manifesto_columns(table: pl.DataFrame, name: str) -> pl.DataFrame:
    """Add the missing ones of `id`, `party`, `date` and `debate_id`. `name` is the file's stem."""
    manifesto_ids = _get_manifesto_ids(table, name)
    distinct_ids = manifesto_ids.unique()
    fields = distinct_ids.str.extract_groups(_MANIFESTO_ID).struct.unnest()
    parties = fields["1"].fill_null(distinct_ids)
    dates = fields.select(pl.coalesce(pl.concat_str("2", "3", separator="-"), "2")).to_series()
    inferred_columns: dict[str, pl.Expr | pl.Series] = {
        "id": pl.format("{}.{}", pl.lit(name), pl.int_range(1, pl.len() + 1)),
        "party": manifesto_ids.replace(distinct_ids, parties),
        "date": manifesto_ids.replace(distinct_ids, dates),
        "debate_id": manifesto_ids,
    }
    code_columns = [
        column for column in table.columns if normalize_key(column) in ("cmp_code", "eu_code")
    ]
    return table.with_columns(
        pl.col(code_columns).replace("NA", None),
        **{
            column: value
            for column, value in inferred_columns.items()
            if not find_first_column(table, [column])
        },
    )


def _get_manifesto_ids(table: pl.DataFrame, name: str) -> pl.Series:
    """Return each row's `manifesto_id`, else its party and date if they vary, else `name`."""
    if column := find_first_column(table, ["manifesto_id"]):
        return table[column].fill_null(name)
    party = find_first_column(table, ["party", "partyname", "partyabbrev"])
    date = find_first_column(table, ["date", "edate", "year", "election"])
    if key_columns := [column for column in (party, date) if column]:
        key = pl.concat_str(party or pl.lit(name), *key_columns[bool(party) :], separator="_")
        keys = table.select(key).to_series()
        if keys.drop_nulls().n_unique() > 1:
            return keys.fill_null(name)
    return pl.repeat(name, table.height, dtype=pl.String, eager=True)
