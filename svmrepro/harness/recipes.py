"""A recipe is an estimator as plain data: its class under `_target_`, then its parameters."""

import contextlib
import functools
import pkgutil
from collections.abc import Iterator
from typing import Any

Recipe = dict[str, Any]

TARGET = "_target_"
# The field of a solver's YAML that names the parameter which receives C.
C_PARAMETER = "C_parameter"
# The fields that are not passed to the class. `_convert_` asks Hydra for plain lists and dicts,
# which a class always gets here.
RESERVED_FIELDS = (TARGET, C_PARAMETER, "_convert_")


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
    fields = {key: build(value) for key, value in recipe.items() if key not in RESERVED_FIELDS}
    if TARGET not in recipe:
        return fields
    with contextlib.chdir("."):
        return locate(recipe[TARGET])(**fields)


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
