"""`--config`: a TOML file of defaults for the options."""

import difflib
import inspect
import reprlib
from pathlib import Path
from typing import Any, get_args

from typer import Context

from cptm_rs._utils.logging import logger
from cptm_rs.errors import InputError, SettingError

type ConfigValues = dict[str, Any]


def use_config(context: Context, path: Path | None) -> Path | None:
    """Set the command's defaults from the TOML file at `path`. This is a Typer callback.

    A top-level key applies to every command that has the option, and a table such as [fit] to
    that command only.
    """
    if path is None or context.resilient_parsing:
        return path
    values, root = _read_config(path), context.find_root().command
    _validate_keys(values, root, path)
    command_path: list[str] = []
    current: Any = context
    while current.parent is not None:
        command_path.insert(0, current.info_name or "")
        current = current.parent
    if command_path != ["fit"] and "output" in values:
        del values["output"]  # It names the model, which no other command may replace.
    parameters = _get_parameters(context.command)
    _report_ignored_keys(values, root, command_path, path)
    assert context.command.callback is not None
    signature_parameters = inspect.signature(context.command.callback).parameters
    context.default_map = {}
    for name in [*command_path, ""]:
        for key, value in values.items():
            if not isinstance(value, dict) and (parameter := parameters.get(_normalize_key(key))):
                is_path = _has_path(signature_parameters[parameter.name].annotation)
                context.default_map[parameter.name] = _convert_value(
                    parameter, is_path, key, value, path
                )
        section = values.get(name)
        values = section if isinstance(section, dict) else {}
    return path


def _read_config(path: Path) -> ConfigValues:
    import tomllib

    from cptm_rs.readers.files import read_text

    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    try:
        values: ConfigValues = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error
    except RecursionError:
        raise InputError(f"{path} is nested too deeply; a setting is a value or a list.") from None
    return values


def _validate_keys(values: ConfigValues, command: Any, path: Path, table: str = "") -> None:
    """Reject unknown keys, because an ignored misspelling would silently change a study."""
    for key, value in values.items():
        is_table = isinstance(value, dict)
        valid_keys = getattr(command, "commands", {}) if is_table else _get_parameters(command)
        if (key if is_table else _normalize_key(key)) not in valid_keys:
            matches = difflib.get_close_matches(key, valid_keys, 1)
            raise SettingError(
                f"{path} has an unknown {'command' if is_table else 'setting'} {key!r}"
                + (f" in [{table}]" if table else "")
                + (f"; did you mean {matches[0]!r}?" if matches else ".")
            )
        if is_table:
            _validate_keys(value, valid_keys[key], path, f"{table}.{key}".lstrip("."))


def _report_ignored_keys(
    values: ConfigValues, root: Any, command_path: list[str], path: Path
) -> None:
    """Report a top-level key of another command that resembles an unset option of this one.

    It is an error in `fit`, whose model it would change. The keys of `fit` describe the study, so
    other commands ignore those silently.
    """
    command, table, keys = root, values, list(values)
    for name in command_path:
        command, table = command.commands[name], table.get(name)  # type: ignore[assignment]
        table = table if isinstance(table, dict) else {}
        keys += table
    parameters = _get_parameters(command)
    configured = {parameters[key].name for key in map(_normalize_key, keys) if key in parameters}
    unset = [key for key, parameter in parameters.items() if parameter.name not in configured]
    expected = parameters | _get_parameters(root.commands["fit"])
    for key, value in values.items():
        if isinstance(value, dict) or _normalize_key(key) in expected:
            continue
        if matches := difflib.get_close_matches(_normalize_key(key), unset, 1, cutoff=0.85):
            message = (
                f"In {path}, {' '.join(command_path)} ignores {key!r}; did you mean "
                f"{matches[0]!r}? "
                "If not, move it to the table of its command."
            )
            if command_path == ["fit"]:
                raise SettingError(message)
            logger.warning(message)


def _get_parameters(command: Any) -> dict[str, Any]:
    """Return the parameters by each of their spellings; for a group, those of all its commands."""
    if hasattr(command, "commands"):
        return {
            key: parameter
            for subcommand in command.commands.values()
            for key, parameter in _get_parameters(subcommand).items()
        }
    return {
        _normalize_key(spelling): parameter
        for parameter in command.params
        if parameter.name != "config"
        for spelling in (parameter.name, *parameter.opts, *parameter.secondary_opts)
    }


def _normalize_key(key: str) -> str:
    return key.lstrip("-").replace("_", "-")


def _has_path(annotation: Any) -> bool:
    return annotation is Path or any(map(_has_path, get_args(annotation)))


def _convert_value(parameter: Any, is_path: bool, key: str, value: Any, path: Path) -> Any:
    """Return `value` in command-line form, so that Typer validates it like an argument.

    Relative paths are resolved against the directory of the config file `path`.
    """
    if getattr(parameter, "is_flag", False):
        if not isinstance(value, bool):
            raise SettingError(
                f"In {path}, {key} must be true or false, not {reprlib.repr(value)}."
            )
        return value != (_normalize_key(key) in map(_normalize_key, parameter.secondary_opts))
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, list | dict) for item in items):
        raise SettingError(f"In {path}, {key} is nested too deeply; give a value or a list.")
    arguments = [str(item) for item in items]
    if is_path:
        arguments = [str(path.parent / Path(item).expanduser()) for item in arguments]
    elif "FILE" in (parameter.metavar or ""):
        arguments = [
            str(file) if (file := path.parent / item).is_file() else item for item in arguments
        ]
    return arguments if parameter.multiple or parameter.nargs != 1 else ",".join(arguments)
