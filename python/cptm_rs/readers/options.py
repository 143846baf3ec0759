"""The options that every reader receives."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """Options for reading files; each reader uses those that apply to its format."""

    text_column: str | None = None
    """The column that holds the documents; None for a table that is not a corpus."""
    columns: tuple[str, ...] = ()
    """Other expected column names, used to find a header below title rows."""
    encoding: str | None = None
    header: bool = True
    """If False, the header of a CSV file or sheet is returned as the first row."""
    sheets: tuple[str, ...] = ()
    """Workbook sheets to read; by default, the visible sheets that have the required columns."""
    lines: str | None = None
    """The layout of text files that have one document per line: "plain" or "mallet"."""
    thread_count: int = 1

    @property
    def required_columns(self) -> tuple[str, ...]:
        return self.columns if self.text_column is None else (self.text_column, *self.columns)
