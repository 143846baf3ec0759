"""Detect texts that the program which stored them cut off at a length limit."""

import polars as pl

from cptm_rs._utils.logging import logger

_LIMITS = {
    244: "the limit of an old Stata string",
    255: "the limit of many database fields and of old Excel and SPSS files",
    2045: "the limit of a Stata str# variable",
    32_767: "the limit of an Excel cell or an SPSS string",
    50_000: "the limit of a Google Sheets cell",
    65_535: "the limit of a MySQL TEXT field",
}
_MIN_LENGTH = 200
_RARE_LENGTH = 30_000
"""From this length on, a single text at a known limit is evidence."""
_MIN_TEXT_COUNT = 5
_WINDOW = 50
_MIN_DENSITY_RATIO = 10
_SENTENCE_ENDS = list('.!?"”)]')


def measure_texts(texts: pl.Series) -> pl.DataFrame:
    """Return the length and the end of each text that is long enough to have been truncated."""
    text = pl.first()
    measurements = texts.to_frame().select(
        characters=text.str.len_chars(),
        bytes=text.str.len_bytes(),
        is_complete=text.str.tail(1).is_in(_SENTENCE_ENDS),
    )
    return measurements.filter(pl.col("bytes") >= _MIN_LENGTH)


def log_truncation(measurements: pl.DataFrame, origin: str) -> None:
    """Warn if unfinished texts accumulate at the maximum length, in characters or in bytes."""
    for unit in ("characters", "bytes") if measurements.height else ():
        lengths = measurements[unit].cast(pl.Int64)
        maximum = lengths.top_k(1).item()
        # Trimming removes a final space, and Excel counts some characters twice.
        tolerance = 2 + maximum // 2000
        is_at_limit = lengths >= maximum - tolerance
        count = int(is_at_limit.sum())
        unfinished_count = int((is_at_limit & ~measurements["is_complete"]).sum())
        limit = next((limit for limit in _LIMITS if 0 <= limit - maximum <= tolerance), None)
        shorter = lengths.filter(~is_at_limit)
        expected_count = (shorter >= maximum - _WINDOW * tolerance).sum() / _WINDOW
        is_accumulation = (
            unfinished_count >= max(_MIN_TEXT_COUNT, _MIN_DENSITY_RATIO * expected_count)
            and 2 * unfinished_count > count
            and (limit is not None or 10 * len(shorter) > count)
        )
        if is_accumulation or (limit is not None and limit > _RARE_LENGTH):
            logger.warning(
                f"{origin}: {count:,} {'text seems' if count == 1 else 'texts seem'} cut off at "
                f"{limit or maximum:,} {unit}{f', {_LIMITS[limit]}' if limit else ''}. "
                "If so, export the full text again, such as to CSV or Parquet."
            )
            return
