"""Checks of plain settings. Each returns the value in its normal form, or names the bad key."""

import math
from collections.abc import Collection, Iterable
from typing import Any

from svmrepro.common.text import suggest
from svmrepro.errors import InputError


def mapping(key: str, value: Any, required: Collection[str], optional: Iterable[str] = ()) -> dict:
    """A mapping with every required field and no unknown one. `key` is empty at the top level."""
    known = [*required, *optional]
    prefix = f"{key}." if key else ""
    if not isinstance(value, dict):
        raise InputError(f"{key} must have the fields {', '.join(known)}, but is {value!r}.")
    for field in value:
        if field not in known:
            raise InputError(f"Unknown key {prefix}{field}. {suggest(field, known)}")
    for field in required:
        if field not in value:
            raise InputError(f"{prefix}{field} is missing.")
    return value


def choice(key: str, value: Any, known: Collection[str]) -> str:
    if not isinstance(value, str) or value not in known:
        raise InputError(f"Unknown {key} {value!r}. {suggest(value, known)}")
    return value


def integer(key: str, value: Any, minimum: int | None = None) -> int:
    """A whole number, which may be written like 1e5."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is not int or (minimum is not None and value < minimum):
        bound = "" if minimum is None else f" of at least {minimum}"
        raise InputError(f"{key} must be a whole number{bound}, but is {value!r}.")
    return value


def number(key: str, value: Any) -> float:
    if type(value) not in (int, float) or not math.isfinite(value):
        raise InputError(f"{key} must be a finite number, but is {value!r}.")
    return float(value)


def positive(key: str, value: Any) -> float:
    if number(key, value) <= 0:
        raise InputError(f"{key} must be greater than 0, but is {value!r}.")
    return float(value)


def items(key: str, value: Any) -> list:
    """A list that is not empty. A single value stands for a list of one."""
    if value == []:
        raise InputError(f"{key} is an empty list. Give at least one value.")
    return value if isinstance(value, list) else [value]


def vector(key: str, value: Any) -> list[float]:
    return [number(key, entry) for entry in items(key, value)]
