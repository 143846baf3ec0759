"""Read files and data frames into metadata rows with raw or tagged text."""

from cptm_rs.readers.dispatch import expand_inputs, read_source
from cptm_rs.readers.formats.conllu import read_conllu
from cptm_rs.readers.periods import get_periods
from cptm_rs.readers.source import Source
from cptm_rs.readers.store import ContentStore, StoredTexts
from cptm_rs.readers.tables import read_table

__all__ = [
    "ContentStore",
    "Source",
    "StoredTexts",
    "expand_inputs",
    "get_periods",
    "read_conllu",
    "read_source",
    "read_table",
]
