"""The shortcuts that reduce a command's start-up time."""

import inspect
import subprocess
import sys
from typing import get_args

import pytest
from typer.core import TyperCommand
from typer.main import get_command
from typer.testing import CliRunner

from cptm_rs.cli import app
from tests.support.paths import STORED_DIRECTORY

MODEL = STORED_DIRECTORY / "0.2.0" / "unmerged-model"
SCRIPT = """
import sys
from cptm_rs.cli import main
try:
    main()
except SystemExit as exit:
    assert not exit.code
unused = {"numpy.f2py.rules", "pydantic", "pytest", "rich", "scipy.special", "sklearn"}
unused |= {"cptm_rs.corpus.corpus", "cptm_rs.models.fitting", "cptm_rs.readers.registry"}
assert not unused & sys.modules.keys(), unused & sys.modules.keys()
import numpy.testing
numpy.testing.assert_array_equal([1], [1])
"""


def iter_commands(group):
    for command in group.commands.values():
        yield from iter_commands(command) if hasattr(command, "commands") else [command]


def build_arguments(parameter):
    """Return command-line arguments that set `parameter`, twice if it takes several values."""
    choices = parameter.type_descriptor.choices
    value = str(choices[-1]) if choices else "7"
    if parameter.param_type_name == "argument":
        return [value] * (2 if parameter.nargs == -1 else 1)
    if parameter.is_flag:
        return [(parameter.secondary_opts or parameter.opts)[0]]
    return [parameter.opts[0], *[value] * parameter.nargs] * (2 if parameter.multiple else 1)


@pytest.mark.parametrize("command", ["topics", "opinions", "shares"])
def test_query_command_defers_unused_modules(command: str) -> None:
    result = subprocess.run(
        [sys.executable, "-c", SCRIPT, command, MODEL], capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stderr
    assert "topic" in result.stdout


@pytest.mark.parametrize("sets_every_option", [False, True])
def test_fast_parsing_gives_same_arguments_as_typer(sets_every_option):
    for command in iter_commands(get_command(app)):
        arguments = [
            argument
            for parameter in command.params
            if parameter.required or (sets_every_option and parameter.name != "config")
            for argument in build_arguments(parameter)
        ]
        actual, expected = command.context_class(command), command.context_class(command)
        command.parse_args(actual, list(arguments))
        TyperCommand.parse_args(command, expected, list(arguments))
        assert {name: repr(value) for name, value in actual.params.items()} == {
            name: repr(value) for name, value in expected.params.items()
        }, command.name


def test_no_option_declares_constraint_that_fast_parsing_skips():
    for command in iter_commands(get_command(app)):
        for parameter in inspect.signature(command.callback).parameters.values():
            for details in get_args(parameter.annotation)[1:]:
                constraints = (details.envvar, details.parser, details.pattern, details.exists)
                assert not details.has_number_range, (command.name, parameter.name)
                assert not any(constraints), (command.name, parameter.name)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["topics"], "Missing argument"),
        (["topics", "m", "extra"], "unexpected extra argument"),
        (["topics", "m", "-n", "ten"], "Invalid value for '--words'"),
        (["topics", "m", "--by", "size"], "Invalid value for '--by'"),
    ],
)
def test_invalid_arguments_give_usage_error(arguments, message):
    result = CliRunner().invoke(app, arguments)
    assert result.exit_code == 2
    assert message in result.output
