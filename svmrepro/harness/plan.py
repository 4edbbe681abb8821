"""From a configuration to its trials: which estimator is trained on which repeat, in what order."""

import itertools
import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from svmrepro.common.hashing import digest
from svmrepro.errors import InputError
from svmrepro.harness.axes import AXES
from svmrepro.harness.recipes import Recipe, build
from svmrepro.harness.settings import KERNEL_KEYS, SweepConfig

MAX_TRIALS = 1_000_000


@dataclass(frozen=True, eq=False)
class Setting:
    """A solver with one value on each axis. It is one row of the summary.

    Attributes
    ----------
    solver : str
        The solver's name in the tables.
    params : dict
        The value of each axis, by column. It is None where the solver ignores the axis.
    recipe : dict
        The solver's class and its own fields.
    from_sweep : dict
        The estimator's parameters that the sweep sets.
    seeded : tuple of str
        The estimator's parameters that receive the trial's random state.
    computes_gamma : bool
        Whether each trial passes the scale rule's gamma as a number. An outside class need not
        understand `gamma="scale"`.
    """

    solver: str
    params: dict[str, Any]
    recipe: Recipe
    from_sweep: dict[str, Any]
    seeded: tuple[str, ...]
    computes_gamma: bool = False

    def estimator(self, random_state: int) -> Any:
        seeds = dict.fromkeys(self.seeded, random_state)
        return build(self.recipe).set_params(**self.from_sweep, **seeds)

    def columns(self) -> dict[str, Any]:
        """The cells that identify this setting in a table."""
        return {"solver": self.solver, **self.params}

    def identity(self) -> list:
        """Plain data that differ between any two settings which train different estimators."""
        return [self.solver, self.recipe, self.from_sweep, self.computes_gamma]


@dataclass(frozen=True)
class Trial:
    """One setting, trained on one repeat of the data."""

    setting: Setting
    seed: int
    repeat: int

    def estimator(self, X_train: Any) -> Any:
        # Every setting draws the same numbers in a repeat, so that its comparisons stay paired.
        estimator = self.setting.estimator(int(digest([self.seed, self.repeat])[:7], 16))
        if self.setting.computes_gamma:
            # Imported late, so that planning does not wait for the estimators' libraries.
            from svmrepro.estimators.base import scale_gamma

            estimator.set_params(gamma=scale_gamma(X_train))
        return estimator


def plan_settings(config: SweepConfig) -> list[Setting]:
    """The settings in the order of the tables: by solver, then by the axes from last to first."""
    settings = [setting for name in config.solver for setting in solver_settings(name, config)]
    _check_count(len(settings) * config.repeats)
    return settings


def solver_settings(name: str, config: SweepConfig) -> list[Setting]:
    recipe, kernel = config.solver[name], config.kernel
    defaults = _open_parameters(recipe)
    seeded = tuple(
        key
        for key in sorted(defaults)
        if key.rpartition("__")[2] == "random_state" and defaults[key] is None
    )
    # Each axis takes its parameter out of `defaults`, so that nothing else sets it as well.
    swept = {}
    for axis in AXES:
        values, parameter = axis.values(config), axis.parameter(recipe)
        if values and parameter is not None and parameter in defaults:
            swept[axis, parameter] = values
            del defaults[parameter]
    _check_count(math.prod(map(len, swept.values())) * config.repeats)
    offered = {
        "kernel": kernel.name,
        "degree": kernel.degree,
        "coef0": kernel.coef0,
        "class_weight": config.class_weight,
    }
    shared = {key: value for key, value in offered.items() if key in defaults and value is not None}
    computes_gamma = (
        "sigma2" in KERNEL_KEYS[kernel.name]
        and recipe.get("kernel") != "linear"
        and defaults.get("gamma", "scale") != "scale"
    )

    settings = []
    for combination in itertools.product(*reversed(swept.values())):
        params, from_sweep = dict.fromkeys(axis.column for axis in AXES), dict(shared)
        for (axis, parameter), value in zip(swept, reversed(combination), strict=True):
            params[axis.column], from_sweep[parameter] = value, axis.convert(value)
        settings.append(Setting(name, params, recipe, from_sweep, seeded, computes_gamma))
    return settings


def interleave(settings: list[Setting], seed: int, repeats: int) -> list[Trial]:
    """The trials in training order.

    The solvers take turns at each point of the grid, and another goes first in each repeat, so
    that neither a slow spell of the machine nor a warm cache favours one of them. Once all have
    gone first, the order is reversed, so that none always follows the same solver.
    """
    by_point = defaultdict(list)
    for setting in settings:
        by_point[tuple(setting.params.items())].append(setting)
    return [
        Trial(group[(repeat + turn * (-1) ** (repeat // len(group))) % len(group)], seed, repeat)
        for repeat in range(repeats)
        for group in by_point.values()
        for turn in range(len(group))
    ]


def unweighted_solvers(config: SweepConfig) -> list[str]:
    """The solvers that have no parameter for the sweep's class weights, if it gives any."""
    recipes = config.solver.items() if config.class_weight else ()
    return [name for name, recipe in recipes if "class_weight" not in build(recipe).get_params()]


def _open_parameters(recipe: Recipe) -> dict[str, Any]:
    """The parameters that the sweep may set, with their defaults. A solver's own field wins."""
    estimator = build(recipe)
    defaults = {key: value for key, value in estimator.get_params().items() if key not in recipe}
    # Some classes, such as GaussianProcessClassifier, take an object as their kernel, not a name.
    # Where the default is None, only scikit-learn's table of constraints tells the two apart.
    default = defaults.get("kernel", "")
    rules = getattr(estimator, "_parameter_constraints", {}).get("kernel", [str])
    takes_text = any(rule is str or getattr(rule, "type", None) is str for rule in rules)
    if not isinstance(default, str) and not (default is None and takes_text):
        del defaults["kernel"]
    return defaults


def _check_count(n_trials: int) -> None:
    if n_trials > MAX_TRIALS:
        raise InputError(
            f"This sweep has {n_trials:,} trials or more, past the limit of {MAX_TRIALS:,}. "
            f"Lower repeats, or shorten {', '.join(axis.key for axis in AXES)} or solver."
        )
