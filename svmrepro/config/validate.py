"""Checks the keys that decide a result, and puts them in the one form that is saved."""

import math
from collections.abc import Callable
from typing import Any

from svmrepro import checks
from svmrepro.config.solvers import check_settings, normalise_solvers
from svmrepro.datasets import normalise_dataset
from svmrepro.errors import InputError

RESULT_KEYS = ("experiment", "dataset", "kernel", "solver", "C", "repeats", "seed", "class_weight")
_KERNEL_KEYS = {"linear": (), "rbf": ("sigma2",), "poly": ("sigma2", "degree", "coef0")}


def normalise(config: dict) -> dict:
    """Takes plain data with the `RESULT_KEYS`. This imports the classes that the solvers name."""
    for group in ("dataset", "kernel", "solver"):
        if not isinstance(config[group], dict):
            raise InputError(f"{group} must be chosen by name, but is {config[group]!r}.")
    normal = {
        "experiment": config["experiment"],
        "dataset": normalise_dataset(config["dataset"]),
        "kernel": _kernel(config["kernel"]),
        "solver": normalise_solvers(config["solver"]),
        "C": _axis("C", config["C"], _penalty),
        "repeats": checks.integer("repeats", config["repeats"], minimum=1),
        "seed": checks.integer("seed", config["seed"], minimum=0),
        "class_weight": _class_weight(config["class_weight"]),
    }
    if normal["dataset"].get("test_path") is not None:
        normal["repeats"] = 1
    check_settings(normal)
    return normal


def _axis(key: str, value: Any, check: Callable[[str, Any], float]) -> list[float]:
    return sorted({check(key, entry) for entry in checks.items(key, value)})


def _penalty(key: str, value: Any) -> float:
    # YAML spells infinity .inf, and the command line spells it inf.
    return math.inf if value in (math.inf, "inf") else checks.positive(key, value)


def _kernel(kernel: dict) -> dict:
    name = checks.choice("kernel.name", kernel.get("name"), _KERNEL_KEYS)
    if name == "linear" and "sigma2" in kernel:
        raise InputError("The linear kernel has no kernel.sigma2. Add kernel=rbf.")
    checks.mapping("kernel", kernel, ("name", *_KERNEL_KEYS[name]))
    normal: dict[str, Any] = {"name": name}
    if name != "linear":
        widths = kernel["sigma2"]
        normal["sigma2"] = (
            None if widths is None else _axis("kernel.sigma2", widths, checks.positive)
        )
    if name == "poly":
        normal["degree"] = checks.integer("kernel.degree", kernel["degree"], minimum=1)
        normal["coef0"] = checks.number("kernel.coef0", kernel["coef0"])
    return normal


def _class_weight(value: Any) -> str | dict | None:
    if value is None or value == "balanced":
        return value
    if not isinstance(value, dict) or not value:
        raise InputError(
            f"class_weight must be null, balanced or weights by label such as {{1:2,-1:1}}, "
            f"but is {value!r}."
        )
    return {label: checks.positive(f"class_weight.{label}", w) for label, w in value.items()}
