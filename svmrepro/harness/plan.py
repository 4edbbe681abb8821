"""From a configuration to its trials: which estimator is trained on which repeat, in what order."""

import itertools
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from svmrepro.common.hashing import digest
from svmrepro.errors import InputError
from svmrepro.harness.recipes import C_PARAMETER, build

MAX_TRIALS = 1_000_000


@dataclass(frozen=True, eq=False)
class Setting:
    """One cell of a table: a solver at one C and one width. None is an axis that it ignores."""

    solver: str
    C: float | None
    sigma2: float | None
    recipe: dict
    from_sweep: dict
    seeded: tuple[str, ...]

    def estimator(self, random_state: int) -> Any:
        seeds = dict.fromkeys(self.seeded, random_state)
        return build(self.recipe).set_params(**self.from_sweep, **seeds)


@dataclass(frozen=True)
class Trial:
    setting: Setting
    seed: int
    repeat: int

    def estimator(self) -> Any:
        # Every setting draws the same numbers in a repeat, so that its comparisons stay paired.
        return self.setting.estimator(int(digest([self.seed, self.repeat])[:7], 16))


def plan_settings(config: dict) -> list[Setting]:
    """The settings in the order of the tables: by solver, then width, then C."""
    settings: list[Setting] = []
    for name in config["solver"]:
        settings += _solver_settings(name, config)
    _check_count(len(settings) * config["repeats"])
    return settings


def interleave(settings: list[Setting], seed: int, repeats: int) -> list[Trial]:
    """The trials in training order.

    The solvers take turns at each C, and another goes first in each repeat, so that neither a
    slow spell of the machine nor a warm cache favours one of them. Once all have gone first, the
    order is reversed, so that none always follows the same rival.
    """
    rivals = defaultdict(list)
    for setting in settings:
        rivals[setting.sigma2, setting.C].append(setting)
    return [
        Trial(group[(repeat + turn * (-1) ** (repeat // len(group))) % len(group)], seed, repeat)
        for repeat in range(repeats)
        for group in rivals.values()
        for turn in range(len(group))
    ]


def unweighted_solvers(config: dict) -> list[str]:
    """The solvers that have no parameter for the sweep's class weights, if it gives any."""
    recipes = config["solver"].items() if config["class_weight"] else ()
    return [name for name, recipe in recipes if "class_weight" not in build(recipe).get_params()]


def _solver_settings(name: str, config: dict) -> list[Setting]:
    recipe, kernel = config["solver"][name], config["kernel"]
    defaults = build(recipe).get_params()
    # A solver's own field wins over the sweep's value.
    open_parameters = defaults.keys() - recipe.keys()
    offered = {
        "kernel": kernel["name"],
        "degree": kernel.get("degree"),
        "coef0": kernel.get("coef0"),
        "class_weight": config["class_weight"],
    }
    shared = {k: v for k, v in offered.items() if k in open_parameters and v is not None}
    seeded = tuple(
        key
        for key in sorted(open_parameters)
        if key.rpartition("__")[2] == "random_state" and defaults[key] is None
    )
    has_width = "gamma" in open_parameters and recipe.get("kernel") != "linear"
    widths = (has_width and kernel.get("sigma2")) or [None]
    Cs = config["C"] if recipe[C_PARAMETER] in open_parameters else [None]
    _check_count(len(widths) * len(Cs) * config["repeats"])

    settings = []
    for sigma2, C in itertools.product(widths, Cs):
        from_sweep = dict(shared)
        if C is not None:
            from_sweep[recipe[C_PARAMETER]] = C
        if sigma2 is not None:
            from_sweep["gamma"] = 1 / (2 * sigma2)
        settings.append(Setting(name, C, sigma2, recipe, from_sweep, seeded))
    return settings


def _check_count(n_trials: int) -> None:
    if n_trials > MAX_TRIALS:
        raise InputError(
            f"This sweep has {n_trials:,} trials or more, past the limit of {MAX_TRIALS:,}. "
            "Lower repeats, or shorten C, kernel.sigma2 or solver."
        )
