"""Typed records, and pydantic's errors as sentences that name the key and the remedy.

A validator of a record may raise either of two errors. An `InputError` is shown as it is. A
`ValueError` gives the middle of a sentence: "must be odd" becomes "KEY must be odd, but is 4."
"""

import re
from collections.abc import Collection, Iterable
from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from svmrepro.common.text import suggest
from svmrepro.errors import InputError

Item = TypeVar("Item")
Model = TypeVar("Model", bound=BaseModel)
# Keys and values as YAML or JSON gave them, before any record has checked them.
Unchecked = dict[str, Any]

# What a value must be, by the type of pydantic's error.
_REQUIREMENTS = {
    "bool_type": "must be true or false",
    "dict_type": "must have keys and values",
    "finite_number": "must be a finite number",
    "float_type": "must be a finite number",
    "greater_than": "must be greater than {gt:g}",
    "greater_than_equal": "must be at least {ge:g}",
    "less_than": "must be less than {lt:g}",
    "list_type": "must be a list",
    "model_type": "must have keys and values",
    "string_type": "must be text",
}


class UnknownKeyError(InputError):
    """An unknown key. `validated` adds the enclosing key, which a nested record does not know."""


def check_keys(given: Iterable[object], known: Collection[str], prefix: str = "") -> None:
    """Refuse the first unknown key, and suggest the nearest. `prefix` ends with its dot."""
    for key in given:
        if key not in known:
            raise UnknownKeyError(f"Unknown key {prefix}{key}. {suggest(key, known)}")


class Record(BaseModel):
    """An immutable record that refuses unknown keys."""

    # A schema is built on first use, so that a command pays only for the records that it needs.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        # pydantic's own error would not say which keys are known.
        if isinstance(data, dict) and cls.model_config["extra"] == "forbid":
            check_keys(data, [field.alias or name for name, field in cls.model_fields.items()])
        return data


def at_least(minimum: int | None) -> BeforeValidator:
    """For `Annotated[int, at_least(2)]`: a whole number, which may be written like 1e5."""

    def check(value: Any) -> int:
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if type(value) is not int or (minimum is not None and value < minimum):
            bound = "" if minimum is None else f" of at least {minimum}"
            raise ValueError(f"must be a whole number{bound}")
        return value

    return BeforeValidator(check)


def _as_list(value: Any) -> list:
    return value if isinstance(value, list) else [value]


WholeNumber = Annotated[int, at_least(None)]
Count = Annotated[int, at_least(1)]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Positive = Annotated[Number, Field(gt=0)]
# A list that is not empty. A single value stands for a list of one.
OneOrMore = Annotated[list[Item], Field(min_length=1), BeforeValidator(_as_list)]


def choice(key: str, value: Any, known: Collection[str]) -> str:
    """Check a choice among names that are known only at run time. Otherwise use `Literal`."""
    if not isinstance(value, str) or value not in known:
        raise InputError(f"Unknown {key} {value!r}. {suggest(value, known)}")
    return value


def validated(model: type[Model], data: Any, prefix: str = "") -> Model:
    """Build the record, or raise `InputError` for its first fault. `prefix` is its own key."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise InputError(_sentence(error.errors()[0], data, prefix)) from error


def _sentence(error: Any, data: Any, prefix: str) -> str:
    kind, value, context = error["type"], error["input"], error.get("ctx", {})
    cause = context.get("error")
    path = [*filter(None, [prefix]), *_path(error["loc"], data)]
    key = ".".join(path) or "The content"
    if isinstance(cause, UnknownKeyError) and path:
        return str(cause).replace("key ", f"key {key}.", 1)
    if isinstance(cause, InputError):
        return str(cause)
    if kind == "missing":
        return f"{'.'.join([*path, str(error['loc'][-1])])} is missing."
    if kind == "literal_error" and (known := re.findall("'(.*?)'", context["expected"])):
        return f"Unknown {key} {value!r}. {suggest(value, known)}"
    if kind == "too_short" and value == []:
        return f"{key} is an empty list. Give at least one value."
    requirement = cause or _REQUIREMENTS.get(kind, "").format(**context)
    return f"{key} {requirement or error['msg'].removeprefix('Input ')}, but is {value!r}."


def _path(location: tuple, data: Any) -> list[str]:
    """The keys that lead to the faulty value, as a user types them.

    pydantic's location also names the members of unions. Those are left out, and so is the
    position of a single value in a list, since the message quotes that value.
    """
    path = []
    for step in location:
        if isinstance(data, dict) and step in data:
            data = data[step]
            path.append(str(step))
        elif isinstance(data, list) and isinstance(step, int) and step < len(data):
            data = data[step]
            if isinstance(data, dict):
                path.append(str(step))
    return path
