"""Assembly of the Typer application from the modules in `commands`."""

import logging
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import Annotated

from typer import Exit, Option, Typer
from typer.models import CommandInfo

from cptm_rs.cli.decorators import with_common_options
from cptm_rs.cli.options import Quiet
from cptm_rs.cli.startup import FastParsingCommand

_COMMAND_MODULES = (
    "fit",
    "query",
    "compare",
    "tone",
    "effects",
    "texts",
    "label",
    "report",
    "chart",
    "select_k",
    "export",
    "replay",
)
"""The modules of the top-level commands, in the order of --help. Each has a Typer, `app`."""


def build_app(arguments: Sequence[str] = ()) -> Typer:
    """Return the application, with only the command that `arguments` start with, if there is one.

    Importing and building every command takes about 0.1 s. --config needs them all to validate
    its keys.
    """
    uses_config = any(argument.startswith("--config") for argument in arguments)
    command = _find_command(arguments[0]) if arguments and not uses_config else None
    app = Typer(
        help="Find what was debated, and how each party talks about it.",
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
        callback=_apply_global_options,
        # These options precede a command, and parsing them imports Pydantic.
        add_completion=command is None,
        add_help_option=command is None,
    )
    if command is not None:
        app.registered_commands.append(command)
        return app
    for module_name in _COMMAND_MODULES:
        app.add_typer(_load_commands(module_name))
    app.add_typer(_load_validate_group(), name="validate")
    app.add_typer(_load_commands("tagger"), name="tagger")
    return app


def _find_command(name: str) -> CommandInfo | None:
    """Import modules until one has the top-level command `name`, starting with the queries."""
    groups = map(_load_commands, ("query", *_COMMAND_MODULES))
    commands = (command for group in groups for command in group.registered_commands)
    return next((command for command in commands if command.name == name), None)


@cache
def _load_commands(module_name: str) -> Typer:
    """Import a module of `commands`, and add --config and --quiet to each of its commands."""
    group: Typer = import_module(f"cptm_rs.cli.commands.{module_name}").app
    for command in group.registered_commands:
        assert command.callback is not None
        command.callback, command.cls = with_common_options(command.callback), FastParsingCommand
    return group


@cache
def _load_validate_group() -> Typer:
    group = _load_commands("validate")
    for module_name in ("validate_checks", "validate_stability"):
        group.add_typer(_load_commands(module_name))
    return group


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from cptm_rs import __version__

        print(f"cptm-rs {__version__}")
        raise Exit


def _apply_global_options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
    quiet: Quiet = False,
) -> None:
    logging.getLogger("cptm_rs").setLevel(logging.WARNING if quiet else logging.INFO)
