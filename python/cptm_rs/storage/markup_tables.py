"""Tables as LaTeX and Markdown, rounded for reading. No text becomes markup."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

_MIN_DECIMALS, _MAX_DECIMALS = 3, 6
_P_VALUE_COLUMNS = ("p", "q", "p_value", "q_value")
_MIN_P_VALUE = 0.001
_MAX_PAGE_ROWS = 40
_MAX_UNWRAPPED_CHARACTERS = 30
_LINE_CHARACTERS = 75
"""The characters in a line of a page, from which the width of a wrapped column is estimated."""
_MIN_WRAPPED_WIDTH = 0.15

_LATEX_ESCAPES = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    # Braces keep "[" and "*" from continuing the preceding \\ or \midrule.
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"{\char34}",  # Active in babel's German and Dutch.
}
_LATEX_LIGATURES = {mark * 2: f"{mark}{{}}{mark}" for mark in "-,'"}


@dataclass(frozen=True)
class _Column:
    cells: pl.Series
    """The header and the rows, as plain text."""
    is_numeric: bool


def format_latex(table: pl.DataFrame) -> str:
    """Return a booktabs `tabular`, or a `longtable` if `table` does not fit on a page."""
    columns = list(map(_format_column, table))
    header, *rows = _join_cells([_escape_latex(column) for column in columns], " & ") + r" \\"
    is_long = table.height > _MAX_PAGE_ROWS
    environment = "longtable" if is_long else "tabular"
    lines = [
        rf"% \usepackage{{array,booktabs{',longtable' * is_long}}}",
        rf"\begin{{{environment}}}{{{_build_column_specification(columns)}}}",
        r"\toprule",
        header,
        r"\midrule" + r"\endhead" * is_long,
        *rows,
        r"\bottomrule",
        rf"\end{{{environment}}}",
    ]
    return "\n".join(lines) + "\n"


def format_markdown(table: pl.DataFrame) -> str:
    """Return a pipe table, as GitHub and Pandoc read it."""
    columns = list(map(_format_column, table))
    header, *rows = _join_cells([_escape_markdown(column.cells) for column in columns], " | ")
    rule = " | ".join("--:" if column.is_numeric else "---" for column in columns)
    return "".join(f"| {line} |\n" for line in (header, rule, *rows))


def _format_column(values: pl.Series) -> _Column:
    cells = _format_floats(values) if values.dtype.is_float() else values.cast(pl.String)
    cells = pl.concat([pl.Series([values.name]), cells.fill_null("")])
    return _Column(cells.str.replace_all(r"[\p{Cc}\p{Zl}\p{Zp}]", " "), values.dtype.is_numeric())


def _choose_decimals(values: pl.Series) -> int:
    """Return enough decimals for three digits of the range, and two of a typical value."""
    numbers = values.filter(values.is_finite() & (values != 0)).to_numpy()
    if not len(numbers):
        return _MIN_DECIMALS
    magnitudes = np.abs(numbers)
    scale = min(magnitudes.max(), np.ptp(numbers) or math.inf, 10 * np.median(magnitudes))
    return min(max(2 - math.floor(math.log10(scale)), _MIN_DECIMALS), _MAX_DECIMALS)


def _format_floats(values: pl.Series) -> pl.Series:
    numbers, is_p_value = values.fill_nan(None).to_list(), values.name in _P_VALUE_COLUMNS
    decimals = _MIN_DECIMALS if is_p_value else _choose_decimals(values)

    def format_number(number: float) -> str:
        is_below_minimum = is_p_value and number < _MIN_P_VALUE
        return f"<{_MIN_P_VALUE}" if is_below_minimum else f"{number:z.{decimals}f}"

    return pl.Series([None if n is None else format_number(n) for n in numbers], dtype=pl.String)


def _join_cells(columns: list[pl.Series], separator: str) -> pl.Series:
    return pl.select(pl.concat_str(columns, separator=separator)).to_series()


def _escape_latex(column: _Column) -> pl.Series:
    cells = column.cells.str.replace_many(_LATEX_ESCAPES)
    # The second pass separates the pairs that overlap in the first.
    cells = cells.str.replace_many(_LATEX_LIGATURES).str.replace_many(_LATEX_LIGATURES)
    return cells.str.replace("^-", "$$-$$") if column.is_numeric else cells


def _escape_markdown(cells: pl.Series) -> pl.Series:
    cells = cells.str.replace_all(r"[\\`*_\[\]<>|&~^$@]", r"\$0")
    # These would start a link or an emoji.
    return cells.str.replace_all(r":(\S)", r"\:$1").str.replace_all(r"(?i)(www)\.", r"$1\.")


def _build_column_specification(columns: list[_Column]) -> str:
    """Align numbers right, and let long text wrap in the width that the other columns leave."""
    lengths = [column.cells.str.len_chars().top_k(1).item() for column in columns]
    wrapped_count = sum(length > _MAX_UNWRAPPED_CHARACTERS for length in lengths)
    used_characters = sum(3 + length * (length <= _MAX_UNWRAPPED_CHARACTERS) for length in lengths)
    width = max(
        (1 - used_characters / _LINE_CHARACTERS) / max(wrapped_count, 1), _MIN_WRAPPED_WIDTH
    )
    return "".join(
        rf">{{\raggedright\arraybackslash}}p{{{width:.2f}\linewidth}}"
        if length > _MAX_UNWRAPPED_CHARACTERS
        else "lr"[column.is_numeric]
        for column, length in zip(columns, lengths, strict=True)
    )
