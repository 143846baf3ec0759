"""`replay`: fits a model again from its recorded inputs, and compares the two."""

import glob
import json
import reprlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from cptm_rs._utils.columns import format_values
from cptm_rs._utils.logging import logger
from cptm_rs.corpus import Corpus
from cptm_rs.corpus.origin import FILE_SETTINGS, SOURCE, InputRecord, record_path
from cptm_rs.errors import InputError
from cptm_rs.estimators.lda import TopicModel, validate_model
from cptm_rs.exporting.config import list_inputs, require_origin
from cptm_rs.models import FittedModel
from cptm_rs.models.matrices import is_matrix
from cptm_rs.storage.archive import ArchiveContents
from cptm_rs.storage.output import PATH_TYPES

_SETTING_PARTS = ("settings", "chain", "word_rules", "tagger")
_IGNORED_PARTS = ("origin", "fitted_by", "labels", "topic_edits", *_SETTING_PARTS)
_PARTS_BY_RESULT = {
    "rows": ("rows", "row_ids", "perspective_columns", "merge_by", "speaker_column"),
    "text": ("row_digests",),
    "vocabulary": ("topic_vocabulary", "opinion_vocabulary"),
    "topics": ("word_topics", "document_topics", "alpha"),
    "opinions": ("opinions", "document_opinions"),
}
_OTHER_RESULTS = "other counts"


class _Check(NamedTuple):
    kind: str
    name: str
    same: bool
    detail: str | None = None


def replay(
    model: TopicModel, source: Any = None, *, ray: str | None = None, **files: Any
) -> pl.DataFrame:
    """Fit `model` again with its recorded inputs and settings, and compare every stored count.

    Recorded files are looked for in the working directory, beside the model and beside `source`.

    Parameters
    ----------
    model : LDA or CPT
        A fitted model, which is not changed.
    source : path, frame, Corpus or matrix, optional
        The data, if it has moved or was not a file. A `Corpus` or matrix is fitted as it is.
    ray : str, optional
        The address of a Ray cluster on which to tag and fit.
    **files
        `rename`, `period`, `join`, `tagger`, `keywords` or `dictionary`, if it has moved or was
        not a file.

    Returns
    -------
    DataFrame
        The columns kind ("input", "setting" or "result"), name, same and detail. The last row,
        "model", tells whether the whole result is the same.
    """
    recorded = validate_model(model).fitted_.unmerged or model.fitted_
    origin = require_origin(recorded)
    is_prepared = isinstance(source, Corpus) or (recorded.encoder is None and is_matrix(source))
    given = files if source is None else {SOURCE: source, **files}
    records = [r for r in origin.inputs if r.argument in FILE_SETTINGS or not is_prepared]
    arguments = _locate_inputs(records, given, recorded, _list_directories(model, source))
    settings = {name: arguments.pop(name) for name in FILE_SETTINGS if name in arguments}
    refitted = type(model)(**recorded.settings | settings, n_jobs=model.n_jobs)
    if not is_prepared:
        source = _read_corpus(recorded, arguments | {"n_jobs": model.n_jobs, "ray": ray})
    checks = _compare_models(recorded, refitted.fit(source, ray=ray).fitted_)
    return pl.DataFrame(checks, _Check.__annotations__, orient="row")


def _read_corpus(recorded: FittedModel, arguments: dict[str, Any]) -> Corpus:
    # A prepared corpus supplies these two, which the text behind it does not.
    roles: dict[str, Any] = {
        "perspective": recorded.metadata.perspective_columns,
        "merge_by": recorded.metadata.merge_by,
    }
    return Corpus.read(**roles | require_origin(recorded).options | arguments)


def _list_directories(model: TopicModel, source: Any) -> list[Path]:
    sources = source if isinstance(source, list | tuple) else [source]
    paths = [*model.inputs_, *(Path(item) for item in sources if isinstance(item, PATH_TYPES))]
    return list(dict.fromkeys([Path(), *(path.parent for path in paths)]))


def _locate_inputs(
    records: Sequence[InputRecord],
    given: dict[str, Any],
    recorded: FittedModel,
    directories: Sequence[Path],
) -> dict[str, Any]:
    """Return `given` and the path of each other record. Keywords, which are stored, need none."""
    arguments = dict(given)
    for record in records:
        argument = record.argument
        if argument in given:
            continue
        if record.name is None:
            raise InputError(f"The model's {argument} was an object in memory; give it to replay.")
        if (path := _find_file(record, directories)) is not None:
            arguments[argument] = [*arguments.get(SOURCE, ()), path] if argument == SOURCE else path
        elif argument not in recorded.settings:
            remedy = "give its path" if argument == SOURCE else "copy it there"
            raise InputError(
                f"The model's {argument} {record.name!r} is neither in the working directory nor "
                f"beside the model or its data; {remedy}."
            )
    return arguments


def _find_file(record: InputRecord, directories: Sequence[Path]) -> Path | None:
    """Return the path with the name of `record`; of several, preferably one with its digest."""
    names = dict.fromkeys([str(record.name), Path(str(record.name)).name or "."])
    paths = [
        directory / name
        for directory in directories
        for name in names
        if (directory / name).exists() or glob.glob(name, root_dir=directory, recursive=True)  # noqa: PTH207
    ]
    if len({path.resolve() for path in paths}) > 1:
        paths.sort(key=lambda path: record_path(record.argument, path).sha256 != record.sha256)
    return next(iter(paths), None)


def _compare_models(recorded: FittedModel, refitted: FittedModel) -> list[_Check]:
    """Return every check, ending with the verdict, which is also logged."""
    expected, actual = recorded.to_parts(), refitted.to_parts()
    causes = [*_compare_inputs(recorded, refitted), *_compare_settings(expected, actual)]
    results = list(_compare_results(expected, actual))
    is_same = all(check.same for check in results)
    changes = format_values(check.name for check in causes if not check.same)
    verdict = f"The result {'is the same' if is_same else 'differs'}."
    detail = f"Changed inputs and settings: {changes}."
    (logger.info if is_same else logger.warning)(f"{verdict} {detail}")
    return [*causes, *results, _Check("result", "model", is_same, detail)]


def _compare_inputs(recorded: FittedModel, refitted: FittedModel) -> Iterator[_Check]:
    """Compare the digests of each argument for which both fits read files."""
    expected, actual = (
        list_inputs(fitted).drop_nulls().rows_by_key("argument") for fitted in (recorded, refitted)
    )
    for argument in filter(actual.__contains__, expected):
        digests = [digest for _, digest in actual[argument]]
        for name, digest in expected[argument]:
            yield _Check("input", name, digest in digests, f"{argument}, SHA-256 {digest[:16]}")


def _compare_settings(expected: ArchiveContents, actual: ArchiveContents) -> Iterator[_Check]:
    """Yield the release, and each argument or resolved default that differs."""
    releases = expected["fitted_by"], actual["fitted_by"]
    yield _Check(
        "setting", "release", len(set(releases)) == 1, ", now ".join(dict.fromkeys(releases))
    )
    recorded_values, values = (
        {key: value for part in _SETTING_PARTS for key, value in (parts.get(part) or {}).items()}
        for parts in (expected, actual)
    )
    for key, value in recorded_values.items():
        if key != "sha256" and not _is_equal(value, values.get(key)):
            detail = f"{reprlib.repr(value)}, now {reprlib.repr(values.get(key))}"
            yield _Check("setting", key, False, detail)


def _compare_results(expected: ArchiveContents, actual: ArchiveContents) -> Iterator[_Check]:
    result_by_part = {part: name for name, parts in _PARTS_BY_RESULT.items() for part in parts}
    changed_parts: dict[str, list[str]] = {name: [] for name in (*_PARTS_BY_RESULT, _OTHER_RESULTS)}
    for part, value in expected.items():
        if part not in _IGNORED_PARTS and not _is_equal(value, actual.get(part)):
            changed_parts[result_by_part.get(part, _OTHER_RESULTS)].append(part)
    if "opinions" not in expected:
        del changed_parts["opinions"]
    for name, parts in changed_parts.items():
        detail = _describe_text(expected, actual) if name == "text" and parts else ", ".join(parts)
        yield _Check("result", name, not parts, detail or None)


def _describe_text(expected: ArchiveContents, actual: ArchiveContents) -> str:
    recorded_digests, digests = expected["row_digests"], actual["row_digests"]
    ids = expected["row_ids"]["id"].filter(~np.isin(recorded_digests, digests))
    return f"{len(recorded_digests):,} rows, now {len(digests):,}" + (
        f"; changed or missing ids: {format_values(ids)}" if len(ids) else ""
    )


def _is_equal(expected: Any, actual: Any) -> bool:
    if isinstance(expected, pl.DataFrame):
        return isinstance(actual, pl.DataFrame) and expected.equals(actual)
    if isinstance(expected, np.ndarray | bytes) or isinstance(actual, np.ndarray | bytes):
        return np.array_equal(expected, actual)
    return json.dumps(expected) == json.dumps(actual)
