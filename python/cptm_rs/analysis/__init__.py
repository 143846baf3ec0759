"""Analyses of a `FittedModel`, each of which returns a table.

`from cptm_rs.analysis import module` is lazy, so that a command executes only what it calls.
"""

from functools import partial
from typing import TYPE_CHECKING

from cptm_rs._utils.deferred import import_lazily

if not TYPE_CHECKING:
    __getattr__ = partial(import_lazily, __name__)
