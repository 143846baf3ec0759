"""A model's settings as a file for `fit --config`, and the table of its inputs."""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import polars as pl
import tomli_w

from cptm_rs._utils.logging import logger
from cptm_rs.corpus.origin import SOURCE, InputRecord, Origin
from cptm_rs.errors import InputError
from cptm_rs.estimators.lda import TopicModel
from cptm_rs.models import FittedModel
from cptm_rs.parameters import OpinionParameters
from cptm_rs.storage.output import atomic_write, validate_output_path

_KEY_BY_ARGUMENT: dict[str, str] = {
    SOURCE: "inputs",
    "n_runs": "runs",
    **{
        parameter.name: option.flags[0].partition("/")[0].removeprefix("--")
        for parameter in fields(OpinionParameters)
        if (option := parameter.metadata.get("option")) and option.flags
    },
}
_MAPPING_COLUMNS = {"rename": ["old", "new"], "keywords": ["topic", "word"]}
_WORD_LISTS = ("stop_words", "keep_words")


def require_origin(fitted: FittedModel) -> Origin:
    """Return the model's origin, or raise `InputError` if its release recorded none."""
    if fitted.origin is None:
        raise InputError(f"{_describe_missing_origin(fitted)}; fit it again.")
    return fitted.origin


def list_inputs(fitted: FittedModel) -> pl.DataFrame:
    """Return the argument, name and SHA-256 digest of each input, and of a built-in tagger."""
    records = list(require_origin(fitted).inputs)
    tagger = fitted.encoder and fitted.encoder.tagger_config.record
    if tagger and tagger["kind"] == "built-in":
        records.append(InputRecord("tagger", f"built-in {tagger['language']}", tagger["sha256"]))
    return pl.DataFrame(records, dict.fromkeys(InputRecord._fields, pl.String), orient="row")


def write_config(model: TopicModel, target: Path, force: bool) -> list[Path]:
    """Write the config, and a file beside it for each list or mapping that was not a file."""
    fitted = model.fitted_
    if fitted.encoder is None or fitted.encoder.tagger_config.verbatim:
        raise InputError("A model of a matrix or of lists of words has no config: fit reads text.")
    arguments, contents = _collect_arguments(fitted), {}
    for argument, value in arguments.items():
        if side_file := _encode_side_file(argument, value):
            path = target.with_suffix(f".{_get_key(argument)}{side_file[0]}")
            arguments[argument], contents[path] = path.name, side_file[1]
    values = {_get_key(argument): value for argument, value in arguments.items()}
    contents = {target: _format_header(fitted) + tomli_w.dumps({"fit": values}), **contents}
    for path in contents:
        validate_output_path(path, model.inputs_, kind="config", force=force)
    for path, content in contents.items():
        with atomic_write(path, "config", force=force) as file:
            file.write(content.encode())
    return list(contents)


def _get_key(argument: str) -> str:
    return _KEY_BY_ARGUMENT.get(argument, argument.replace("_", "-"))


def _describe_missing_origin(fitted: FittedModel) -> str:
    return (
        f"The model is from release {fitted.version}, which recorded neither its input files nor "
        "options such as --where and --join"
    )


def _collect_arguments(fitted: FittedModel) -> dict[str, Any]:
    """Return the inputs, the reading options and the settings that are not None."""
    assert fitted.encoder is not None
    metadata, origin = fitted.metadata, fitted.origin or Origin()
    resolved = {
        "perspective": list(metadata.perspective_columns),
        "merge_by": metadata.merge_by,
        "language": fitted.encoder.tagger_config.language,
        "lda": fitted.opinions is None,
        "n_components": fitted.n_topics,
    }
    if fitted.origin is None:
        logger.warning(f"{_describe_missing_origin(fitted)}; add them to the config.")
        tagger = None if fitted.encoder.tagger_config.has_tags else "none"
        resolved |= {"speaker": metadata.speaker_column, "tagger": tagger, "clean": False}
    files = _name_inputs(origin)
    arguments = files | origin.options | fitted.settings | resolved | files
    if isinstance(where := arguments.get("where"), dict):
        arguments["where"] = [_format_condition(*item) for item in where.items()]
    return {argument: value for argument, value in arguments.items() if value not in (None, [])}


def _name_inputs(origin: Origin) -> dict[str, Any]:
    """Return the file of each argument. An object in memory gets a name to save it under."""
    names: dict[str, Any] = {SOURCE: []}
    for index, (argument, name, _) in enumerate(origin.inputs):
        if name is None:
            name = f"{argument}-{index}.parquet"
            logger.warning(f"{argument} was an object in memory; save it as {name}.")
        names[argument] = [*names[SOURCE], name] if argument == SOURCE else name
    return names


def _format_condition(column: str, values: Any) -> str:
    return f"{column}={','.join(map(str, values)) if isinstance(values, list) else values}"


def _encode_side_file(argument: str, value: Any) -> tuple[str, str] | None:
    """Return the suffix and content of a file for a value that only a file can give to `fit`."""
    if argument in _WORD_LISTS and isinstance(value, list):
        return ".txt", "".join(f"{word}\n" for word in value)
    if argument in _MAPPING_COLUMNS and isinstance(value, dict):
        cells = (
            ", ".join(cell) if isinstance(cell, list) else str(cell) for cell in value.values()
        )
        rows = list(zip(value, cells, strict=True))
        return ".csv", pl.DataFrame(rows, _MAPPING_COLUMNS[argument], orient="row").write_csv()
    return None


def _format_header(fitted: FittedModel) -> str:
    """Return comments with the release and the digests. JSON escapes a name's line breaks."""
    lines = [f"Fitted by cptm-rs {json.dumps(fitted.version)}. Paths start from this directory."]
    if fitted.origin is not None:
        records = list_inputs(fitted).drop_nulls().select("sha256", "name").iter_rows()
        lines += (f"SHA-256 {' '.join(map(json.dumps, record))}" for record in records)
    return "".join(f"# {line}\n" for line in lines)
