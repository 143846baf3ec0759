"""The files of a ParlaMint release that hold no speeches, or repeat those of another file."""

import re
from collections.abc import Sequence

from cptm_rs._utils.columns import format_values
from cptm_rs._utils.logging import logger
from cptm_rs.readers.files import InputFile, get_stem, get_suffix

LANGUAGE_PART_NAME = re.compile(r"(ParlaMint-.+)-[a-z]{2}(\.conllu(?:\.gz)?)")
"""A bilingual parliament has such a file for each language, beside that of the whole sitting."""

_SITTING_NAME = re.compile(r"(ParlaMint-[A-Z]{2}(?:-[A-Z]{2})?)(-en)?_")
_CONCORDANCER_SUFFIXES = (".vert", ".regi")


def select_release_files(files: Sequence[InputFile]) -> list[InputFile]:
    """Return `files` without a release's schemas and redundant copies, which are logged."""
    matches = filter(None, (_SITTING_NAME.match(file.path.name) for file in files))
    translated_by_parliament: dict[str, bool] = {}
    for match in matches:
        translated_by_parliament[match[1]] = bool(match[2]) and translated_by_parliament.get(
            match[1], True
        )
    if not translated_by_parliament:
        return list(files)
    paths = {file.path for file in files}

    def find_skip_reason(file: InputFile) -> str | None:
        path = file.path
        if file.input_directory is not None and (
            path.parent.name == "Schema" or get_stem(path).endswith(".odd")
        ):
            return "schema files"
        if file.input_directory is not None and get_suffix(path) in _CONCORDANCER_SUFFIXES:
            return "concordancer files"
        sitting = _SITTING_NAME.match(path.name)
        if sitting and sitting[2] and not translated_by_parliament[sitting[1]]:
            return "machine translations of a parliament that is read in the original"
        part = LANGUAGE_PART_NAME.fullmatch(path.name)
        if part and path.with_name(part[1] + part[2]) in paths:
            return "single-language copies of a sitting"
        return None

    files_by_reason: dict[str | None, list[InputFile]] = {}
    for file in files:
        files_by_reason.setdefault(find_skip_reason(file), []).append(file)
    selected = files_by_reason.pop(None, [])
    for reason, skipped in files_by_reason.items():
        names = format_values(file.path.name for file in skipped[:1])
        logger.info(f"Skipped ParlaMint's {reason} ({len(skipped):,}), such as {names}.")
    return selected
