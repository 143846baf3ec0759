import subprocess
import sys

from typer.main import get_command

from cptm_rs.cli import app


def iterate_commands(group, path=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from iterate_commands(command, (*path, name))
        else:
            yield " ".join((*path, name)), command


def test_help_of_every_command_has_an_example():
    for name, command in iterate_commands(get_command(app)):
        assert f"cptm-rs {name} " in command.help


def test_cli_import_loads_neither_numpy_nor_polars():
    script = "import sys, cptm_rs.cli; sys.exit(len({'numpy', 'polars'} & sys.modules.keys()))"
    subprocess.run([sys.executable, "-c", script], check=True)
