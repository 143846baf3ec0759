"""Modules and attributes that are loaded on first use, to shorten a command's start-up."""

import importlib.util
import sys
from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING, Any


class Deferred:
    """A placeholder for the result of `load`, which `DeferredAttributesMixin` resolves."""

    def __init__(self, load: Callable[[], Any]) -> None:
        self.load = load


class DeferredAttributesMixin:
    """Replaces an attribute that is a `Deferred` by its value on first access."""

    if not TYPE_CHECKING:  # A type checker would otherwise accept any attribute name.

        def __getattribute__(self, name: str, /) -> Any:
            value = super().__getattribute__(name)
            if isinstance(value, Deferred):
                value = vars(self)[name] = value.load()
            return value


def import_lazily(package_name: str, name: str) -> ModuleType:
    """Return a submodule that executes on first attribute access, as a package's `__getattr__`."""
    qualified_name = f"{package_name}.{name}"
    if qualified_name in sys.modules:
        return sys.modules[qualified_name]
    spec = importlib.util.find_spec(qualified_name)
    if spec is None or spec.loader is None:
        raise AttributeError(f"module {package_name!r} has no attribute {name!r}")
    spec.loader = importlib.util.LazyLoader(spec.loader)
    module = sys.modules[qualified_name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    setattr(sys.modules[package_name], name, module)
    return module
