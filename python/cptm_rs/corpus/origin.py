"""The record of the arguments and files behind a corpus or a model, which `replay` repeats."""

import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from cptm_rs import readers
from cptm_rs._utils.columns import format_cell
from cptm_rs.readers.files import escape_file_name, is_frame, translate_read_errors
from cptm_rs.storage.output import PATH_TYPES
from cptm_rs.storage.provenance import digest_file

type ListedSource = tuple[Any, list[Path]]
"""A path with its files, or an object in memory with none."""

SOURCE = "source"
FILE_SETTINGS = ("keywords", "dictionary")
"""The model parameters whose files are recorded."""
_TABLE_ARGUMENTS = ("period", "join")
_FILE_ARGUMENTS = ("rename", *_TABLE_ARGUMENTS, "tagger", *FILE_SETTINGS)
_RESERVED_NAMES = {
    "period": ("year", "quarter", "month"),
    "tagger": ("none",),
    "keywords": ("cap",),
}


class InputRecord(NamedTuple):
    """A file, directory or glob that was an argument. An object in memory has no name."""

    argument: str
    name: str | None = None
    sha256: str | None = None
    """None unless the input consists of regular files."""


@dataclass(frozen=True)
class Origin:
    """The arguments of `Corpus.read`, and the files of a model's parameters."""

    inputs: tuple[InputRecord, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)
    """The other arguments of `Corpus.read` that are not None, as JSON values."""

    @classmethod
    def from_reading(cls, sources: Sequence[ListedSource], arguments: Mapping[str, Any]) -> Self:
        """Record a call of `Corpus.read`, and digest its files."""
        inputs = [
            _record_files(SOURCE, item, files) if files else InputRecord(SOURCE)
            for item, files in sources
        ]
        options = {}
        for argument, value in arguments.items():
            if _is_file_argument(argument, value):
                inputs.append(record_path(argument, value))
            elif _is_table(argument, value):
                inputs.append(InputRecord(argument))
            elif value is not None:
                options[argument] = _convert_to_json(value)
        return cls(tuple(inputs), options)

    def with_settings(self, parameters: object) -> Origin:
        """Add the files that a model's `parameters` name. The model stores keywords itself."""
        inputs = list(self.inputs)
        for argument in FILE_SETTINGS:
            value = getattr(parameters, argument, None)
            if _is_file_argument(argument, value):
                inputs.append(record_path(argument, value))
            elif argument == "dictionary" and value is not None:
                inputs.append(InputRecord(argument))
        return Origin(tuple(inputs), self.options)

    def to_dict(self) -> dict[str, Any]:
        """Return the stored form. Its keys are part of the file format."""
        return {"inputs": [list(record) for record in self.inputs], "options": self.options}

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        """Invert `to_dict`."""
        inputs = (
            InputRecord(argument, name and _get_public_name(name), sha256)
            for argument, name, sha256 in values["inputs"]
        )
        return cls(tuple(inputs), dict(values["options"]))


MEMORY_ORIGIN = Origin((InputRecord(SOURCE),))
"""The origin of lists of words, and of a matrix."""


def record_path(argument: str, path: Any) -> InputRecord:
    """Digest a file, or the digests of the files of a directory or glob."""
    return _record_files(argument, path, readers.expand_inputs(path))


def _record_files(argument: str, path: Any, files: list[Path]) -> InputRecord:
    if not all(map(Path.is_file, files)):
        return InputRecord(argument, _get_public_name(path))
    with translate_read_errors(Path(path)):
        digests = list(map(digest_file, files))
    combined = hashlib.sha256("".join(digests).encode()).hexdigest()
    return InputRecord(argument, _get_public_name(path), combined if files[1:] else digests[0])


def _is_file_argument(argument: str, value: Any) -> bool:
    return (
        argument in _FILE_ARGUMENTS
        and isinstance(value, PATH_TYPES)
        and value not in _RESERVED_NAMES.get(argument, ())
        and Path(value).expanduser().exists()
    )


def _is_table(argument: str, value: Any) -> bool:
    return is_frame(value) or (argument in _TABLE_ARGUMENTS and not isinstance(value, str | None))


def _get_public_name(path: Any) -> str:
    """Return a path below the working directory as it is, and only the name of any other."""
    path = Path(path)
    if path.anchor or ".." in path.parts or str(path).startswith("~"):
        path = Path(Path(os.path.normpath(path.absolute())).name)
    return escape_file_name(path.as_posix())


def _convert_to_json(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {format_cell(key) or "": _convert_to_json(item) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str):
        items = sorted(value, key=str) if isinstance(value, set | frozenset) else value
        return [_convert_to_json(item) for item in items]
    return value if isinstance(value, str | int) else format_cell(value) or ""
