"""Argument validation. Errors name the argument, the expected value and the actual one."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

from cptm_rs.errors import SettingError


def validate_integer(name: str, value: Any, minimum: int, maximum: int | None = None) -> int:
    """Return `value` as an int within the inclusive bounds, or raise `SettingError`."""
    is_integer = isinstance(value, Integral) and not isinstance(value, bool)
    if not is_integer or value < minimum or (maximum is not None and value > maximum):
        bounds = f"{minimum:,} or more" if maximum is None else f"from {minimum:,} to {maximum:,}"
        raise SettingError(f"{name} must be a whole number, {bounds}, not {value!r}.")
    return int(value)


def validate_positive(name: str, value: Any) -> float:
    """Return `value` as a finite float above 0, or raise `SettingError`."""
    if (
        not isinstance(value, Real)
        or isinstance(value, bool)
        or not 0 < float(value) < float("inf")
    ):
        raise SettingError(f"{name} must be a number above 0, not {value!r}.")
    return float(value)


def validate_choice(name: str, value: Any, choices: Collection[str]) -> str:
    """Return `value` in lowercase if it is among `choices`, or raise `SettingError`."""
    if not isinstance(value, str) or value.lower() not in choices:
        raise SettingError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
    return value.lower()
