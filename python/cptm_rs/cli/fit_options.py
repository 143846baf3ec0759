"""The options for estimator parameters, generated from their declarations in `parameters`.

A field's name is the estimator's parameter name, and also its key in a checkpoint.
"""

from collections.abc import Iterable
from dataclasses import Field, fields, make_dataclass
from typing import Annotated, Any

from typer import Option

from cptm_rs.parameters import OpinionParameters, TopicParameters


def _build_option_group(parameters: Iterable[Field[Any]]) -> Any:
    """Return a dataclass with a Typer option for each of `parameters` that declares one."""
    members = []
    for parameter in parameters:
        if (option := parameter.metadata.get("option")) is not None:
            details = Option(*option.flags, metavar=option.metavar, help=option.description)
            value_type = option.value_type if option.show_default else option.value_type | None
            default = parameter.default if option.show_default else None
            members.append((parameter.name, Annotated[value_type, details], default))
    return make_dataclass("Options", members, frozen=True)


TopicOptions: Any = _build_option_group(fields(TopicParameters))
OpinionOptions: Any = _build_option_group(fields(OpinionParameters)[len(fields(TopicParameters)) :])


def get_specified_options(group: object) -> dict[str, Any]:
    """Return the fields of an option group that are not None."""
    return {name: value for name, value in vars(group).items() if value is not None}
