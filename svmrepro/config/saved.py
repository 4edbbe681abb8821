"""Prepares a saved configuration for `verify`.

The folder may come from a stranger, so its config.yaml must never decide which code is run.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from svmrepro.common.validation import Unchecked
from svmrepro.config.composition import compose
from svmrepro.config.overrides import parse_overrides
from svmrepro.errors import InputError
from svmrepro.harness.recipes import OBJECT, TARGET, Recipe, require_live
from svmrepro.harness.settings import FILE_KEYS, SweepConfig
from svmrepro.locations import group_options

# A Pipeline unpickles whatever it finds in the folder that `memory` names.
_GUARDED_FIELDS = (TARGET, "memory")


def require_trusted_classes(saved: SweepConfig, config_dir: Path | None) -> None:
    """Refuse a solver whose classes differ from those in its built-in or the user's YAML file."""
    if any(field == TARGET for _, field, _ in _fields(saved.dataset, "dataset")):
        raise InputError(f"dataset has a {TARGET}, which only a solver may have.")
    for _, _, part in _fields([saved.solver, saved.grid], ""):
        if isinstance(part, dict) and OBJECT in part:
            require_live(part)
    _require_trusted_grid(saved, config_dir)
    for name, recipe in saved.solver.items():
        trusted = _guarded(f"solver.{name}", _trusted_recipe(name, saved.experiment, config_dir))
        for key, value in _guarded(f"solver.{name}", recipe).items():
            if value != trusted.get(key):
                raise InputError(
                    f"{key} is {value!r}, but the YAML file of {name} gives {trusted.get(key)!r}. "
                    "verify runs only what a built-in file or one in your --config-dir names."
                )


def _require_trusted_grid(saved: SweepConfig, config_dir: Path | None) -> None:
    """Refuse a class among a grid's values unless the run's preset names the same one."""
    if not (guarded := _guarded("grid", saved.grid)):
        return
    trusted = {}
    if saved.experiment in group_options("experiment", config_dir):
        preset = compose(parse_overrides([f"experiment={saved.experiment}"])[0], config_dir)
        trusted = _guarded("grid", preset.get("grid"))
    for key, value in guarded.items():
        if value != trusted.get(key):
            raise InputError(
                f"{key} is {value!r}, and verify runs no code that a saved run names. If you "
                f"trust it, give --config-dir a folder whose experiment/{saved.experiment}.yaml "
                "has that grid."
            )


def find_files(dataset: Unchecked, folder: Path, given: dict[str, str]) -> Unchecked:
    """The `dataset` section with the places where its files are now."""
    found = dict(dataset)
    for key in FILE_KEYS:
        typed = given.get(f"dataset.{key}")
        if dataset.get(key) is None:
            if typed is not None:
                raise InputError(f"This run has no dataset.{key}.")
            continue
        found[key] = typed if typed is not None else _find_file(key, str(dataset[key]), folder)
    return found


def _find_file(key: str, saved: str, folder: Path) -> str:
    path = Path(saved)
    # Prefer a copy in the run's folder, since the file at the old path may have changed.
    for candidate in (folder / path.name, saved, folder.resolve().parent / path.name):
        if os.path.isfile(os.path.expanduser(candidate)):  # noqa: PTH111, PTH113 (never raise)
            return str(candidate)
    raise InputError(
        f"its data file {saved} is not there, nor in or beside {folder}. "
        f"Name it: svmrepro verify FOLDER dataset.{key}=FILE"
    )


def _trusted_recipe(name: str, experiment: str | None, config_dir: Path | None) -> Recipe:
    """The solver of this name in the built-in files or the user's."""
    solvers, built_in = group_options("solver", config_dir), group_options("solver")
    # A user's solver need not have its file's name, and a preset may define one itself.
    choices = [f"solver={option}" for option in solvers if option == name]
    choices += [f"solver={option}" for option in solvers if option not in built_in]
    if experiment in group_options("experiment", config_dir):
        choices.append(f"experiment={experiment}")
    for choice in choices:
        recipe = compose(parse_overrides([choice])[0], config_dir)["solver"].get(name)
        if recipe is not None:
            return recipe
    raise InputError(
        f"the solver {name} is not built in, and verify runs no code that a saved run names. "
        f"If you trust it, give --config-dir a folder that holds solver/{name}.yaml."
    )


def _guarded(section: str, recipe: Any) -> dict[str, Any]:
    """The recipe's fields that can run code, by dotted key."""
    return {
        key: value
        for key, field, value in _fields(recipe, section)
        if str(field).rpartition("__")[2] in _GUARDED_FIELDS
    }


def _fields(content: Any, key: str) -> Iterator[tuple[str, Any, Any]]:
    """Every entry at any depth: its dotted key, its own field or position, and its value."""
    if isinstance(content, list | tuple):
        content = dict(enumerate(content))
    if isinstance(content, dict):
        for field, value in content.items():
            # The quotes keep a field with a dot in its name from posing as a nested one.
            inner = f"{key}.{field!r}" if "." in str(field) else f"{key}.{field}"
            yield inner, field, value
            yield from _fields(value, inner)
