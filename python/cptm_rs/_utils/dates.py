"""Parse a column of dates, which has one unit and one field order.

Each distinct value is reduced to year, month and day fields, which Polars validates and converts.
"""

from datetime import date

import polars as pl

from cptm_rs._utils.columns import cast_to_text
from cptm_rs._utils.month_names import find_month
from cptm_rs.errors import InputError, SettingError

_MISSING = ["-", "na", "n/a", "#n/a", "nan", "nat", "null", "none"]
_TIME = (
    r"(?:(\d)t|,?\s+(?:(?:at|om|um|à|a las|às|alle|ore|klo?\.?)\s+)?)"
    r"\d{1,2}(?:[:h]\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s*(?:[ap]\.?m\.?|uur|uhr))?|\.\d\d (?:uur|uhr))"
    r"\s*(?:z|utc|gmt|bst|[cew]es?t|[ecmp][sd]t)?\s*(?:[+-]\d\d:?(?:\d\d)?)?(\s\d{4})?$"
)
_COMPACT = (
    r"^(1\d{3}|20\d\d|2100)(?:(0[1-9]|1[0-2])(?:([0-3]\d)(?:[0-2]\d[0-5]\d(?:[0-5]\d)?)?)?)?"
    r"(?:\.0)?$"
)
"""A year, optionally followed by month, day and time, without separators."""
_NUMBER = r"^-?\d+(?:[.,]\d+)?(?:e\+?\d+)?$"
_GAP = r"[\p{L}\s/.,'°-]"
_FIELDS = rf"^{_GAP}*(\d{{1,4}})(?:{_GAP}+(\d{{1,4}}))?(?:{_GAP}+(\d{{1,4}}))?{_GAP}*$"
_ORDER_HINT = 'give date_order="dmy" or "mdy" (--date-order)'
_UNIX_EPOCH, _STATA_EPOCH, _EXCEL_EPOCH = date(1970, 1, 1), date(1960, 1, 1), date(1899, 12, 30)
_DAY_SECONDS = 86_400
_MAX_DAY_NUMBER = 99_999
_MIN_UNIX_TIME = 1e8
_MAX_UNIX_SECONDS = 1e10


def parse_dates(values: pl.Series, order: str | None = None) -> pl.Series:
    """Parse `values` as a Date series. A year or a month gives its first day.

    Whether `03/04/2015` is in March follows from `order` ("dmy", "mdy" or "ymd"), or else from the
    other values. If it stays ambiguous, `InputError` is raised.
    """
    return parse_date_ranges(values, order)["first"].rename(values.name)


def parse_date_ranges(values: pl.Series, order: str | None = None) -> pl.DataFrame:
    """Return the `first` and `last` day of each value; `order` is as in `parse_dates`."""
    if order not in (None, "dmy", "mdy", "ymd"):
        raise SettingError(f"date_order (--date-order) must be dmy, mdy or ymd, not {order!r}.")
    text = cast_to_text(values)
    fields = _split_fields(text)
    _validate_unit(fields, values.name)
    ranges = _build_ranges(fields, order or _infer_order(fields, values.name))
    if len(invalid := ranges.filter(pl.col("first").is_null())["value"]):
        row = f" (row {(text == invalid[0]).arg_true()[0] + 1})" if len(text) > 1 else ""
        raise InputError(
            f"{invalid[0]!r} in {values.name!r}{row} is not a date; write it as 2015-03-24."
        )
    return text.to_frame("value").join(ranges, "value", "left", maintain_order="left").drop("value")


def flag_dates(values: pl.Series) -> pl.Series:
    """Return a mask of the `values` that parse as dates, day first or month first."""
    text = cast_to_text(values)
    fields = _split_fields(text)
    ranges = pl.concat(_build_ranges(fields, order) for order in ("dmy", "mdy"))
    return text.is_in(ranges.drop_nulls()["value"].implode()).fill_null(False)


def _split_fields(text: pl.Series) -> pl.DataFrame:
    """Return each distinct `value` with its `number`, or its digit groups and `named_month`.

    The groups are `a`, `b` and `c`. `named_month` is 0 without a name, and null for other words.
    """
    clean = pl.col("clean")
    frame = (
        text.drop_nulls()
        .unique(maintain_order=True)
        .to_frame("value")
        .with_columns(clean=pl.col("value").str.to_lowercase())
        .filter(~clean.is_in(_MISSING))
        .with_columns(clean.str.replace(_TIME, "${1}${2}").str.replace("-feira", "", literal=True))
    )
    is_number, is_compact = clean.str.contains(_NUMBER), clean.str.contains(_COMPACT)
    number = clean.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    # Among Unix times, a value such as 19800000 is one too. 03.2015 is a month.
    has_unix_times = (is_number & ~is_compact & (number.abs() >= _MIN_UNIX_TIME)).any()
    is_month = clean.str.contains(r"^(\d\d?\.\d{4}|[12]\d{3}\.\d\d?)$") & ~is_compact
    is_compact &= ~has_unix_times | (clean.str.len_bytes() < 12)
    groups = pl.when(is_compact).then(clean.str.extract_groups(_COMPACT))
    frame = frame.select(
        "value",
        number=pl.when(is_number & ~is_compact & ~is_month).then(number),
        groups=groups.otherwise(clean.str.extract_groups(_FIELDS)).struct.rename_fields([*"abc"]),
        words=pl.when(~is_number).then(clean.str.extract_all(r"\p{L}+").list.join(" ")),
    ).unnest("groups")
    words = frame["words"].fill_null("")
    months = {"": 0} | {value: find_month(value.split()) for value in words.unique() if value}
    return frame.with_columns(named_month=words.replace_strict(months).cast(pl.Int32))


def _is_order_dependent() -> pl.Expr:
    return (pl.col("a").str.len_bytes() <= 2) & pl.col("c").is_not_null()


def _infer_order(fields: pl.DataFrame, column: str) -> str:
    a, b = pl.col("a").cast(pl.Int32, strict=False), pl.col("b").cast(pl.Int32, strict=False)
    evidence = fields.filter(
        _is_order_dependent(), a != b, pl.min_horizontal(a, b) <= 12, named_month=0
    ).select(
        pl.when(a > 12).then(pl.lit("dmy")).when(b > 12).then(pl.lit("mdy")).alias("order"), "value"
    )
    examples = dict(evidence.unique("order", keep="first").iter_rows())
    if "dmy" in examples and "mdy" in examples:
        raise InputError(
            f"{column!r} has the day first in {examples['dmy']!r} but the month first in "
            f"{examples['mdy']!r}; write them one way."
        )
    if set(examples) == {None}:
        raise InputError(
            f"{examples[None]!r} in {column!r} may have its day or month first; {_ORDER_HINT}."
        )
    return "mdy" if "mdy" in examples else "dmy"


def _get_units_per_second(numbers: pl.Series) -> int | None:
    """Return the unit of a column of Unix times, or None if `numbers` are day numbers."""
    largest = numbers.abs().fill_null(0).max() or 0.0
    assert isinstance(largest, float)
    if largest < _MIN_UNIX_TIME:
        return None
    # Milliseconds that all lie within months of 1970 are recognized as whole days.
    if (numbers % (1000 * _DAY_SECONDS) == 0).all() and largest < _MAX_UNIX_SECONDS:
        is_future = largest > (date.today() - _UNIX_EPOCH).days * _DAY_SECONDS
        return 1000 if is_future or numbers.count() > 2 else 1
    return next((unit for unit in (1, 10**3, 10**6) if largest < _MAX_UNIX_SECONDS * unit), 10**9)


def _validate_unit(fields: pl.DataFrame, column: str) -> None:
    """Reject numbers that mix units, and day numbers whose epoch is ambiguous."""
    numbers = fields.select("value", "number").drop_nulls()
    number = pl.col("number")
    if unit := _get_units_per_second(numbers["number"]):
        # A value in a coarser unit would be a time near 1970 with a fraction of a second.
        is_coarser = (number.abs() < _MAX_UNIX_SECONDS * unit / 1000) & (number % unit != 0)
        is_day_number = number.is_between(10_000, _MAX_DAY_NUMBER) & (number != _DAY_SECONDS)
        if len(others := numbers.filter((is_coarser & (unit > 1)) | is_day_number)["value"]):
            largest = numbers.sort(number.abs())["value"][-1]
            raise InputError(
                f"{others[0]!r} and {largest!r} in {column!r} are times in different units; "
                "write them one way, such as 2015-03-24."
            )
    elif numbers.height:
        value, largest = numbers.sort("number").row(-1)
        if 1000 <= largest <= (date.today() - _STATA_EPOCH).days:
            excel, stata, r = (
                date.fromordinal(epoch.toordinal() + int(largest))
                for epoch in (_EXCEL_EPOCH, _STATA_EPOCH, _UNIX_EPOCH)
            )
            raise InputError(
                f"{value!r} in {column!r} may be a day number of Excel ({excel}), Stata ({stata}) "
                f"or R ({r}); export the column as dates, such as 2015-03-24."
            )


def _build_ranges(fields: pl.DataFrame, order: str) -> pl.DataFrame:
    """Return each `value` with its `first` and `last` day, both null if it is invalid."""
    a, b, c, named_month, number = map(pl.col, ("a", "b", "c", "named_month", "number"))
    null = pl.lit(None, pl.String)
    name, is_year_first = named_month.cast(pl.String), a.str.len_bytes() == 4
    layouts = [
        ((named_month > 0) & c.is_null() & is_year_first, (a, name, b)),
        ((named_month > 0) & c.is_null(), (b, name, a)),
        ((named_month == 0) & is_year_first, (a, b, c)),
        ((named_month == 0) & _is_order_dependent(), [(a, b, c)[order.index(f)] for f in "ymd"]),
        ((named_month == 0) & (b.str.len_bytes() == 4) & c.is_null(), (b, a, null)),
    ]
    parts = pl.coalesce(
        pl.when(condition).then(pl.struct(year=year, month=month, day=day))
        for condition, (year, month, day) in layouts
    )
    year, month, day = map(pl.col, ("year", "month", "day"))

    def build_date(century: str) -> pl.Expr:
        iso = pl.concat_str(century + year, month.fill_null("1"), day.fill_null("1"), separator="-")
        is_valid = (century + year).str.len_bytes() == 4
        return pl.when(is_valid).then(iso).str.to_date("%Y-%m-%d", strict=False)

    if unit := _get_units_per_second(fields["number"]):
        days = number // (unit * _DAY_SECONDS)
    else:
        offset = (_EXCEL_EPOCH - _UNIX_EPOCH).days
        days = pl.when(number.is_between(1000, _MAX_DAY_NUMBER), number.max() >= 10_000).then(
            number.floor() + offset
        )
    numbered = pl.when(days.abs() < 200_000).then(days).cast(pl.Int32).cast(pl.Date)
    recent = pl.when(build_date("20") <= date.today()).then(build_date("20"))
    calendar = pl.coalesce(build_date(""), recent, build_date("19"))
    first = pl.col("first")
    return (
        fields.select("value", "number", parts.alias("parts"))
        .unnest("parts")
        .with_columns(first=pl.when(number.is_null()).then(calendar).otherwise(numbered))
        .select(
            "value",
            "first",
            last=pl.when(number.is_not_null() | day.is_not_null())
            .then(first)
            .when(month.is_not_null())
            .then(first.dt.month_end())
            .otherwise(pl.date(first.dt.year(), 12, 31)),
        )
    )
