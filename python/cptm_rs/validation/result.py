"""The declaration of a check, and the result that it returns.

Each check's module lists its tables and their columns at `CHECK`; brackets mark optional ones.
`low` and `high` bound a 95% interval, and `baseline` is the score of an uninformed model.
"""

import json
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any, Self

import polars as pl
import polars.selectors as cs

from cptm_rs._utils.columns import format_values, normalize_key
from cptm_rs.errors import FileFormatError, InputError, SettingError
from cptm_rs.storage.output import PathLike, atomic_write

_FORMAT_NAME, _FORMAT_VERSION = "cptm-rs validation", 2
_SCALAR_DTYPES = (pl.Int64(), pl.Float64(), pl.Boolean(), pl.String())
_DTYPES_BY_NAME = {str(dtype): dtype for dtype in (*_SCALAR_DTYPES, *map(pl.List, _SCALAR_DTYPES))}


@dataclass(frozen=True)
class Check:
    """A check's stored `kind`, and the names of its tables with the main table first."""

    kind: str
    table_names: tuple[str, ...]

    def build_result(
        self, tables: dict[str, pl.DataFrame], sentence: str, model_digest: str | None = None
    ) -> Result:
        """Return a result with `tables` in declared order. An undeclared name is a ValueError."""
        names = sorted(tables, key=self.table_names.index)
        return Result(self.kind, {name: tables[name] for name in names}, sentence, model_digest)


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The tables of a check and a one-sentence summary. `result["name"]` is a table.

    Parameters
    ----------
    kind : str
        The check's name, such as "coherence".
    tables : dict of str to polars.DataFrame
        The tables by name, with the main table first.
    sentence : str
        The summary.
    model_digest : str, optional
        `FittedModel.digest` of the checked model. None without a fitted model, and in version 1
        files.
    """

    kind: str
    tables: dict[str, pl.DataFrame]
    sentence: str
    model_digest: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(
            self,
            "tables",
            {name: _cast_to_json_types(table) for name, table in self.tables.items()},
        )

    @property
    def table(self) -> pl.DataFrame:
        """The main table."""
        return next(iter(self.tables.values()))

    def __getitem__(self, name: str) -> pl.DataFrame:
        if (key := normalize_key(str(name))) not in self.tables:
            raise SettingError(
                f"There is no table {name!r}; there are {format_values(self.tables)}."
            )
        return self.tables[key]

    def __repr__(self) -> str:
        return f"{self.sentence}\n{self.table}\nTables: {', '.join(self.tables)}"

    def _repr_html_(self) -> str:
        names = escape(", ".join(self.tables))
        return f"<p>{escape(self.sentence)}</p>{self.table._repr_html_()}<p>Tables: {names}</p>"

    def to_dict(self) -> dict[str, Any]:
        """Return the content of a result file. Its keys are part of the stored format."""
        return {
            "format": _FORMAT_NAME,
            "version": _FORMAT_VERSION,
            "kind": self.kind,
            "tables": {name: _encode_table(table) for name, table in self.tables.items()},
            "sentence": self.sentence,
            "model_digest": self.model_digest,
        }

    @classmethod
    def from_dict(cls, content: dict[str, Any]) -> Self:
        """Return the result that `to_dict` of this or an earlier release serialized."""
        name, version = content["format"], content["version"]
        if name != _FORMAT_NAME or version not in (1, _FORMAT_VERSION):
            raise ValueError(f"Unsupported format {name!r}, version {version!r}.")
        tables = {name: _decode_table(table) for name, table in content["tables"].items()}
        if not tables:
            raise ValueError("'tables' is empty; expected at least one table.")
        digest = None if version == 1 else content["model_digest"]
        return cls(str(content["kind"]), tables, str(content["sentence"]), digest and str(digest))

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write one JSON file, which `load` and `cptm-rs report --validation` read.

        Parameters
        ----------
        path : str or Path
            The output file.
        force : bool
            Whether to replace a file that is not a validation result.
        """
        content = json.dumps(self.to_dict(), ensure_ascii=False, allow_nan=False)
        with atomic_write(path, "validation result", force=force) as file:
            file.write(content.encode() + b"\n")

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a saved result.

        Parameters
        ----------
        path : str or Path
            A file from `save` or from the option `--save`.
        """
        source = Path(path).expanduser()
        if not source.is_file():
            raise InputError(f"There is no file {source}.")
        try:
            return cls.from_dict(json.loads(source.read_bytes()))
        except (ValueError, LookupError, TypeError, AttributeError, pl.exceptions.PolarsError) as e:
            raise FileFormatError(
                f"{source} is not a validation result that this release can read; "
                "write one with --save."
            ) from e


def _encode_table(table: pl.DataFrame) -> dict[str, Any]:
    return {
        column.name: {"type": str(column.dtype), "values": column.to_list()} for column in table
    }


def _decode_table(columns: dict[str, Any]) -> pl.DataFrame:
    return pl.DataFrame(
        [
            pl.Series(name, column["values"], _DTYPES_BY_NAME[column["type"]])
            for name, column in columns.items()
        ]
    )


def _cast_to_json_types(table: pl.DataFrame) -> pl.DataFrame:
    """Cast to the dtypes that JSON preserves, so that saving and loading changes nothing."""
    table = table.with_columns(
        cs.integer().cast(pl.Int64),
        pl.when(cs.float().is_finite()).then(cs.float().cast(pl.Float64)),
        cs.list(cs.integer()).cast(pl.List(pl.Int64)),
        cs.list(cs.float()).cast(pl.List(pl.Float64)),
    )
    return table.cast(
        {column.name: pl.String for column in table if str(column.dtype) not in _DTYPES_BY_NAME}
    )
