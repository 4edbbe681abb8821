"""A recipe is an estimator as plain data: its class under `_target_`, then its parameters.

An object that came from Python stands under `_object_` instead. See objects.py.
"""

import contextlib
import copy
import functools
import pickle
import pkgutil
from collections.abc import Iterator
from typing import Any, Self

from svmrepro.columns.cells import Cell, parse_cell
from svmrepro.common.text import printable
from svmrepro.errors import InputError

Recipe = dict[str, Any]

TARGET = "_target_"
OBJECT, DESCRIPTION = "_object_", "_description_"
# The field of a solver's YAML that names the parameter which receives C.
C_PARAMETER = "C_parameter"
# The fields that are not passed to the class. `_convert_` asks Hydra for plain lists and dicts,
# which a class always gets here.
RESERVED_FIELDS = (TARGET, OBJECT, DESCRIPTION, C_PARAMETER, "_convert_")


class LiveObject(str):
    """A string that is the hash of a Python object, and carries the object to the workers.

    The store's keys and config.yaml get only the hash.
    """

    _value: Any

    def __new__(cls, fingerprint: str, value: Any) -> Self:
        self = super().__new__(cls, fingerprint)
        self._value = value
        return self

    def copy(self) -> Any:
        return copy.deepcopy(self._value)

    def __deepcopy__(self, memo: dict) -> Self:
        return self

    def __reduce__(self) -> tuple:
        import cloudpickle

        return _ReceivedObject, (str(self), cloudpickle.dumps(self._value))


class _ReceivedObject(LiveObject):
    """A `LiveObject` in a worker. It unpickles on use, so a failed import fails only its trial."""

    def copy(self) -> Any:
        return copy.deepcopy(_unpickle(self._value))

    def __reduce__(self) -> tuple:
        return _ReceivedObject, (str(self), self._value)


_unpickle = functools.lru_cache(maxsize=64)(pickle.loads)


@functools.cache
def locate(target: str) -> Any:
    # A user's module or class may change the working folder, on which relative paths depend.
    with contextlib.chdir("."):
        return pkgutil.resolve_name(target)


def build(recipe: Any) -> Any:
    """Construct the estimator, and any others that its parameters hold."""
    if isinstance(recipe, list):
        return [build(entry) for entry in recipe]
    if not isinstance(recipe, dict):
        return recipe
    if OBJECT in recipe:
        require_live(recipe)
        # Its other fields only record what the object holds already.
        return recipe[OBJECT].copy()
    fields = {key: build(value) for key, value in recipe.items() if key not in RESERVED_FIELDS}
    if TARGET not in recipe:
        return fields
    with contextlib.chdir("."):
        return locate(recipe[TARGET])(**fields)


def require_live(recipe: Recipe) -> None:
    """Refuse the recipe of an object if it was read from a file, which holds only its hash."""
    if not isinstance(recipe[OBJECT], LiveObject):
        raise InputError(
            f"{recipe.get(DESCRIPTION)} was given as a Python object, which a run's folder does "
            "not keep, so it cannot be trained again from there. Give it to svmrepro.run again, "
            "or name its class in a solver's YAML file."
        )


def targets_of(recipe: Any) -> list[str]:
    return sorted({part[TARGET] for part in nested_recipes(recipe)})


def nested_recipes(recipe: Any) -> Iterator[Recipe]:
    """The recipe and every other one inside it."""
    if isinstance(recipe, dict):
        if TARGET in recipe:
            yield recipe
        recipe = list(recipe.values())
    if isinstance(recipe, list):
        for entry in recipe:
            yield from nested_recipes(entry)


def to_cell(value: Any) -> Cell:
    """The cell of a value in a recipe or a grid. It reads back from a CSV file as it was."""
    return parse_cell(printable(_text(value)) or "''")


def _text(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_text, value))}]"
    if not isinstance(value, dict):
        return str(value)
    if OBJECT in value:
        return str(value.get(DESCRIPTION))
    fields = {key: _text(entry) for key, entry in value.items() if key not in RESERVED_FIELDS}
    if TARGET not in value:
        return "{" + ", ".join(f"{key}: {text}" for key, text in fields.items()) + "}"
    arguments = ", ".join(f"{key}={text}" for key, text in fields.items())
    return f"{str(value[TARGET]).rpartition('.')[2]}({arguments})"
