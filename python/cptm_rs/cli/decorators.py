"""Decorators that add options to the signature that Typer reads from a command."""

import functools
import inspect
import logging
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from cptm_rs._utils.logging import logger
from cptm_rs.cli.config import use_config
from cptm_rs.cli.options import Quiet
from cptm_rs.cli.startup import defer_numpy_submodules
from cptm_rs.errors import OutputError
from cptm_rs.storage.output import is_input

_Config = Annotated[
    Path | None,
    Option(
        callback=use_config,
        is_eager=True,
        help="Read options from this TOML file. Flags override it.",
    ),
]


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Expose the fields of each dataclass parameter as options, which Typer does not support."""
    parameters = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {
        parameter.name: parameter.annotation
        for parameter in parameters
        if is_dataclass(parameter.annotation)
    }

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        for name, group in groups.items():
            arguments[name] = group(
                **{field.name: arguments.pop(field.name) for field in fields(group)}
            )
        command(**arguments)

    flattened = [parameter for parameter in parameters if parameter.name not in groups]
    flattened += [
        parameter
        for group in groups.values()
        for parameter in inspect.signature(group).parameters.values()
    ]
    return _set_signature(flattened, wrapper)


def with_common_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add --config and --quiet, and reject an output that would overwrite the config file."""

    def wrapper(config: _Config = None, quiet: Quiet = False, **arguments: Any) -> None:
        if quiet:
            logger.setLevel(logging.WARNING)
        for output in map(arguments.get, ("output", "report", "save", "labelled")):
            if config and output and is_input(Path(output).expanduser(), [config]):
                raise OutputError(f"Cannot write {output}: it is an input; choose another name.")
        defer_numpy_submodules()
        command(**arguments)

    *common_parameters, _ = inspect.signature(wrapper).parameters.values()
    functools.update_wrapper(wrapper, command)
    return _set_signature(
        [*inspect.signature(command).parameters.values(), *common_parameters], wrapper
    )


def _set_signature(
    parameters: list[inspect.Parameter], command: Callable[..., None]
) -> Callable[..., None]:
    """Give `command` a signature of keyword-only `parameters`, and return it."""
    command.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    )
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command
