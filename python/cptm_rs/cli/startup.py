"""Reduction of a command's start-up time."""

import importlib
import inspect
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, Union, get_args, get_origin

from typer.core import TyperCommand

from cptm_rs._utils.deferred import import_lazily

_UNUSED_NUMPY_SUBMODULES = ("ctypeslib", "f2py", "ma", "polynomial", "random", "testing")


def defer_numpy_submodules() -> None:
    """Make `_UNUSED_NUMPY_SUBMODULES` execute on first attribute access.

    Importing `scipy.sparse` copies NumPy's namespace, which would otherwise import all of them,
    and pytest too if it is installed.
    """
    importlib.import_module("numpy")
    for name in _UNUSED_NUMPY_SUBMODULES:
        with suppress(AttributeError):
            import_lazily("numpy", name)


class FastParsingCommand(TyperCommand):
    """A command that converts valid arguments of simple types without Pydantic.

    Typer's conversion imports Pydantic, which takes a fifth of a query's time. It still handles
    every error, --help and --config.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values, extra_arguments, _ = self.make_parser(ctx).parse_args(list(args))
        if not (extra_arguments or ctx.resilient_parsing or "help" in values):
            with suppress(ValueError):
                ctx.params = self._convert_values(values)
                return []
        return super().parse_args(ctx, args)

    def _convert_values(self, values: dict[str, Any]) -> dict[str, Any]:
        """Return the callback's arguments, or raise `ValueError` if Typer must convert one."""
        assert self.callback is not None
        declarations, arguments = inspect.signature(self.callback).parameters, {}
        for parameter in self.params:
            declaration = declarations[str(parameter.name)]
            value = values.get(declaration.name)
            if value in (None, ()) and not parameter.required:
                value = declaration.default
            elif value in (None, ()) or parameter.callback:
                raise ValueError(f"{declaration.name} is missing or has a callback")
            arguments[declaration.name] = (
                None if value is None else _convert_value(value, declaration.annotation)
            )
        return arguments


def _convert_value(value: Any, annotation: Any) -> Any:
    """Convert a parser's `value` to the type `annotation`, or raise `ValueError`."""
    origin, inner_types = get_origin(annotation), get_args(annotation)
    if origin is Annotated or (origin is Union and inner_types[1:] == (NoneType,)):
        return _convert_value(value, inner_types[0])
    if origin is list:
        return [_convert_value(item, inner_types[0]) for item in value]
    is_choice = isinstance(annotation, type) and issubclass(annotation, StrEnum)
    if is_choice or annotation in (str, Path, bool, int, float):
        return annotation(value)
    raise ValueError(f"{annotation} is not a simple type")
