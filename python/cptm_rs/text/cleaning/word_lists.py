"""The word lists of cleaning, from each language's `cleaning.toml`."""

import tomllib
from functools import cache
from importlib import resources


@cache
def load_word_list(name: str) -> frozenset[str]:
    """Return the list `name` of all languages together, since cleaning precedes detection.

    - `conjunctions` follow a suspended hyphen: "short- and long-term".
    - `remarks` are words that speakers hardly put in brackets: "applause".
    - `ambiguous_remarks` are also a speaker's words: "noise".
    - `modifiers` accompany either: "loud".
    - `connectors` lead from a remark to its source: "from".
    - `remark_phrases` mark a remark wherever they stand in it. "_" is a space.
    """
    return frozenset(word for lists in _load_files() for word in lists[name].split())


@cache
def _load_files() -> list[dict[str, str]]:
    directories = (resources.files("cptm_rs.languages")).iterdir()
    files = [directory / "cleaning.toml" for directory in directories if directory.is_dir()]
    return [tomllib.loads(file.read_text("utf-8")) for file in files if file.is_file()]
