"""Text files with one document per line, plain or in MALLET's layout."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO

import polars as pl

from cptm_rs._utils.batching import batch_by_size
from cptm_rs.errors import InputError
from cptm_rs.readers import store
from cptm_rs.readers.decoding import TextFile
from cptm_rs.readers.options import ReadOptions

LINE_LAYOUTS = ("plain", "mallet")

_TAB_FIELDS = r"^([^\t]*)\t([^\t]*)\t(.*)$"
_SPACE_FIELDS = r"^\s*([^\s,]+)[\s,]+([^\s,]+)[\s,]*(.*)$"


def read_lines(file: IO[bytes], path: Path, options: ReadOptions) -> Iterator[pl.DataFrame]:
    """Yield a row per non-blank line, with its number as `line` or MALLET's `id` and `label`."""
    text_column = options.required_columns[0]
    lines = TextFile(file, path, options.encoding).iter_lines()
    first_line = 1
    for batch in batch_by_size(lines, lambda line: len(line) + store.CELL_BYTES, store.BATCH_BYTES):
        content = pl.col("content")
        rows = (
            pl.Series("content", batch, pl.String)
            .str.strip_suffix("\n")
            .to_frame()
            .with_row_index("line", first_line)
            .filter(content.str.contains(r"\S"))
        )
        first_line += len(batch)
        if options.lines == "plain":
            yield rows.rename({"content": text_column})
            continue
        # Only tabs allow a label with spaces.
        fields = (
            pl.when(content.str.contains(_TAB_FIELDS))
            .then(content.str.extract_groups(_TAB_FIELDS))
            .otherwise(content.str.extract_groups(_SPACE_FIELDS))
            .struct.rename_fields(["id", "label", text_column])
        )
        table = rows.select(fields).unnest("content")
        if len(invalid_lines := rows["line"].filter(table["id"].is_null())):
            raise InputError(
                f"{path}, line {invalid_lines[0]}: expected an id, a label and the text; "
                'for text alone, give lines="plain" (--lines plain).'
            )
        yield table.with_columns(party="label", perspective="label")
