"""From the keyword arguments of `svmrepro.run` to checked jobs."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from svmrepro.common.validation import Unchecked, choice
from svmrepro.config import plan_requests
from svmrepro.config.composition import add_config_dir, compose
from svmrepro.config.folder_plan import FolderPlan
from svmrepro.config.many_datasets import check_names
from svmrepro.config.overrides import parse_overrides
from svmrepro.config.validate import Request, read_request
from svmrepro.errors import InputError
from svmrepro.harness.objects import plain_value, recipe_of
from svmrepro.locations import group_options

# The samples of a data set in memory: X, and y unless it is a column of X.
Table = tuple[Any, Any]


def plan_from_python(
    keys: dict[str, Any], config_dir: Path | None
) -> tuple[FolderPlan, dict[str, Table], bool]:
    """Return what to train, the data in memory by name, and whether a folder is to be written."""
    if config_dir:
        add_config_dir(config_dir)
    # A keyword cannot hold a dot, so kernel__gamma stands for kernel.gamma.
    keys = {key if "." in key else key.replace("__", ".", 1): value for key, value in keys.items()}
    datasets = keys.pop("dataset", None)
    if isinstance(datasets, list):
        check_names(names := [_name_of(one, at) for at, one in enumerate(datasets, start=1)])
        datasets = dict(zip(names, datasets, strict=True))
    is_many = isinstance(datasets, Mapping) and not _is_section(datasets)
    if is_many and not datasets:
        raise InputError("dataset is empty. Give at least one data set.")
    requests, tables = [], {}
    for name, dataset in (datasets if is_many else {None: datasets}).items():
        if _is_in_memory(dataset):
            name = "data" if name is None else name
            tables[str(name)] = _table(dataset)
        section = {"name": "memory"} if _is_in_memory(dataset) else _section(dataset)
        requests.append(_request(keys | {"dataset": section}, name, config_dir))
    (plan,) = plan_requests([(requests, is_many)], multirun=False)
    return plan, tables, requests[0].options.output is not None


def _request(keys: dict[str, Any], name: Any, config_dir: Path | None) -> Request:
    """Let Hydra choose each group's file, and then set the other values as they are."""
    words, values, objects = [], dict[str, Any](), {}
    for key, value in keys.items():
        if key in ("experiment", "dataset", "kernel"):
            fields = dict(value) if isinstance(value, Mapping) else {"name": value}
            if (option := fields.pop("name", None)) is not None:
                words.append(f"{key}={choice(key, option, group_options(key, config_dir))}")
            values |= {f"{key}.{field}": entry for field, entry in fields.items()}
        elif key == "solver":
            objects = _solvers(value)
            options = group_options("solver", config_dir)
            names = [choice(key, one, options) for one in objects.values() if isinstance(one, str)]
            words += [f"solver=[{','.join(dict.fromkeys(names))}]"] if names else []
        else:
            values[key] = value
    # Hydra must know which width is given, to drop a preset's other one.
    words += [f"{key}=1" for key in ("kernel.sigma2", "kernel.gamma") if key in values]
    composed = compose(parse_overrides(words)[0], config_dir)
    if objects:
        takes_kernel = any(key.partition(".")[0] in ("kernel", "experiment") for key in keys)
        composed["solver"] = {
            label: dict(composed["solver"].get(one, {}))
            if isinstance(one, str)
            else recipe_of(one, takes_kernel)
            for label, one in objects.items()
        }
    if name is not None:
        composed["dataset"]["name"] = str(name)
    for key, value in values.items():
        _assign(composed, key, os.fspath(value) if isinstance(value, os.PathLike) else value)
    return read_request(composed, {*keys, *values}, config_dir)


def _assign(config: Unchecked, key: str, value: Any) -> None:
    *groups, last = key.split(".")
    for group in groups:
        if not isinstance(config := config.setdefault(group, {}), dict):
            raise InputError(f"Unknown key {key}, since {group} has no fields.")
    is_parameter = groups[:1] == ["solver"]  # where a tuple must stay a tuple
    config[last] = plain_value(value if is_parameter else _with_lists(value))


def _with_lists(value: Any) -> Any:
    """Turn a tuple into a list of values. A tuple nested in it stays one value."""
    if isinstance(value, Mapping):
        return {field: _with_lists(entry) for field, entry in value.items()}
    return list(value) if isinstance(value, tuple) else value


def _solvers(solvers: Any) -> dict[str, Any]:
    """Each solver, as the name of a YAML file or an estimator, by its name in the tables."""
    if isinstance(solvers, Mapping):
        named = [(str(name), one) for name, one in solvers.items()]
    else:
        listed = solvers if isinstance(solvers, list | tuple) else [solvers]
        named = [(one if isinstance(one, str) else type(one).__name__, one) for one in listed]
    if not named or len(dict(named)) < len(named):
        raise InputError(
            "solver needs one solver or more, each with a name of its own. Use a dict."
        )
    return dict(named)


def _is_section(dataset: Mapping) -> bool:
    return any(isinstance(dataset.get(key), str | os.PathLike) for key in ("name", "path"))


def _is_in_memory(dataset: Any) -> bool:
    return not (dataset is None or isinstance(dataset, str | os.PathLike | Mapping))


def _table(dataset: Any) -> Table:
    if not isinstance(dataset, tuple):
        return dataset, None
    if len(dataset) != 2:
        raise InputError(f"dataset must be the pair (X, y), but has {len(dataset)} entries.")
    return dataset


def _section(dataset: Any) -> dict[str, Any]:
    """The `dataset.*` keys that a name, a path or a dict stands for."""
    if isinstance(dataset, Mapping):
        return {"name": "file", **dataset}
    if isinstance(dataset, os.PathLike) or (dataset and ("." in dataset or os.sep in dataset)):
        return {"name": "file", "path": dataset}
    return {"name": dataset}


def _name_of(dataset: Any, position: int) -> str:
    if _is_in_memory(dataset):
        return f"data{position}"
    section = _section(dataset)
    return Path(section["path"]).stem if "path" in section else str(section["name"])
