"""Finds the kernels that a solver really uses, which need not be the sweep's."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from numbers import Real
from typing import Any

from svmrepro.common.hashing import digest
from svmrepro.common.validation import Record
from svmrepro.harness.measure.search import own_search
from svmrepro.harness.plan import solver_settings
from svmrepro.harness.settings import SweepConfig

_WITHOUT_GAMMA = ("linear", "precomputed", "cosine", "knn", "additive_chi2")
_KERNEL_NUMBERS = ("gamma", "degree", "coef0")
_POLYNOMIAL = ("poly", "polynomial")


class KernelUse(Record):
    """One kernel of a solver. A parameter that the kernel does not use is None.

    Attributes
    ----------
    name : str or None
        None for a class that has a `gamma` but no `kernel` parameter.
    gamma, degree, coef0 : float, str or None
        A number, or a rule: "sweep" for the kernel's width, "grid" for an axis of the key `grid`,
        "search" if the solver tries several values, "default" for the class's own rule, or a word
        that it was given, such as "scale".
    """

    name: str | None
    gamma: float | str | None = None
    degree: float | str | None = None
    coef0: float | str | None = None


def describe_solver(name: str, config: SweepConfig) -> list[KernelUse]:
    """Every kernel of the solver, also inside a Pipeline, an ensemble or a search."""
    settings = solver_settings(name, config)
    setting = settings[0]
    estimator = setting.estimator(random_state=0)
    rules = {"gamma": "scale"} if setting.computes_gamma else {}
    rules |= {key: "sweep" for key in setting.from_sweep if key.rpartition("__")[2] == "gamma"}
    widths = own_search(estimator).get("gamma")
    if widths and (getattr(estimator, widths) is not None or not hasattr(estimator, "gamma")):
        rules["gamma"] = "search"
    grid = config.grid.get(name, {})
    rules |= {key: "grid" for key in grid if key.rpartition("__")[2] in _KERNEL_NUMBERS}
    # Any other parameter of the grid may bring another kernel.
    estimators = {
        digest([one.from_sweep[key] for key in grid if key not in rules]): one for one in settings
    }
    uses: list[KernelUse] = []
    for one in estimators.values():
        estimator = one.estimator(random_state=0)
        uses += _kernels(estimator, estimator.get_params() | rules)
    return list(dict.fromkeys(uses))


def _kernels(estimator: Any, parameters: dict[str, Any]) -> Iterator[KernelUse]:
    """`parameters` are those of the estimator and all its parts, in the form `outer__inner`."""
    parts = {"": estimator} | {f"{k}__": v for k, v in parameters.items() if _is_estimator(v)}
    for grid in _grids(parts):
        # A search may replace a whole part, and the part that it replaces is never trained.
        replaced = [key for key, tried in grid.items() if any(map(_is_estimator, tried))]
        for replacements in itertools.product(*(grid[key] for key in replaced)):
            values = dict(parameters)
            for key, part in zip(replaced, replacements, strict=True):
                values = {k: v for k, v in values.items() if not k.startswith(f"{key}__")}
                inner = part.get_params() if _is_estimator(part) else {}
                values |= {f"{key}__{k}": v for k, v in inner.items()}
            yield from _kernels_among({key: [value] for key, value in values.items()} | grid)


def _grids(parts: dict[str, Any]) -> list[dict[str, list]]:
    """The grids of the searches among `parts`, under full names. With no search, one empty grid."""
    combined: list[dict[str, list]] = [{}]
    for prefix, part in parts.items():
        given = getattr(part, "param_grid", None) or getattr(part, "param_distributions", None)
        grids = [
            # What is not a list of values is a distribution to draw them from.
            {
                f"{prefix}estimator__{key}": tried if isinstance(tried, list) else ["search"]
                for key, tried in grid.items()
            }
            for grid in (given if isinstance(given, list) else [given])
            if isinstance(grid, dict)
        ]
        combined = [earlier | grid for earlier in combined for grid in grids or [{}]]
    return combined


def _kernels_among(tried: dict[str, list]) -> Iterator[KernelUse]:
    """`tried` has the values that each parameter takes."""
    by_part: dict[str, dict[str, list]] = defaultdict(dict)
    for key, values in tried.items():
        part, _, parameter = key.rpartition("__")
        # A Pipeline's step may be named kernel.
        if not any(map(_is_estimator, values)):
            by_part[part][parameter] = values
    for own in by_part.values():
        if "kernel" not in own and "gamma" in own:
            yield KernelUse(name=None, gamma=_rule(own["gamma"]))
        for kernel in own.get("kernel", []):
            name = "default" if kernel is None else getattr(kernel, "__name__", str(kernel))
            used = _KERNEL_NUMBERS if name in _POLYNOMIAL else ("gamma",)
            rules = {key: _rule(own[key]) for key in used if key in own}
            yield KernelUse(name=name, **({} if name in _WITHOUT_GAMMA else rules))


def _rule(values: list) -> float | str:
    if len(values) != 1:
        return "search"
    (value,) = values
    return float(value) if isinstance(value, Real) else "default" if value is None else str(value)


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and hasattr(value, "fit") and not isinstance(value, type)
