"""From a configuration to its trials: which estimator is trained on which repeat, in what order."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from svmrepro.columns.axes import (
    GAMMA,
    PARAMETER_PREFIX,
    PENALTY,
    SIGMA2,
    TRAIN_SIZE,
    other_width,
    setting_columns,
)
from svmrepro.columns.cells import in_order
from svmrepro.columns.metrics import ACCURACY, Metric
from svmrepro.common.hashing import digest
from svmrepro.datasets import Split
from svmrepro.errors import InputError
from svmrepro.harness.measure.search import follow_rule, own_search
from svmrepro.harness.measure.task import Task, task_of
from svmrepro.harness.randomness import unseeded, uses_seed
from svmrepro.harness.recipes import C_PARAMETER, Recipe, build, to_cell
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
        The cell of each axis, by column. It is None where the solver ignores the axis.
    recipe : dict
        The solver's class and its own fields.
    from_sweep : dict
        The estimator's parameters that the sweep sets.
    seeded : tuple of str
        The estimator's parameters that receive the trial's random state.
    computes_gamma : bool
        Whether each trial passes the scale rule's gamma as a number. An outside class need not
        understand `gamma="scale"`.
    task, metrics
        What is learnt, and the scores that the sweep asks for. The first ranks and tunes.
    candidates, inner_folds
        With the key `tune`, a solver has one setting, without any axis. Each of its trials
        chooses among `candidates` by cross-validation on this many folds of its training set.
    takes_first_tie : bool
        Whether the first of equally good candidates is taken even if its fit is degenerate.
    trains_once : bool
        Whether every repeat would equal the first: a solver without randomness on a test file.
    raw : bool
        Whether the solver takes the rows as they were read.
    """

    solver: str
    params: dict[str, Any]
    recipe: Recipe
    from_sweep: dict[str, Any]
    seeded: tuple[str, ...]
    computes_gamma: bool
    task: Task
    metrics: tuple[Metric, ...]
    candidates: tuple["Setting", ...] = ()
    inner_folds: int = 0
    takes_first_tie: bool = False
    trains_once: bool = False
    raw: bool = False

    @property
    def train_size(self) -> float:
        return self.params.get(TRAIN_SIZE.column, 1.0)

    def estimator(self, random_state: int, X_train: Any = None) -> Any:
        """The unfitted estimator. The scale rule's gamma is computed if `X_train` is given."""
        estimator, seeded = self._before_seeding()
        estimator.set_params(**dict.fromkeys(seeded, random_state))
        # These are imported late, so that planning does not wait for the estimators' libraries.
        if self.computes_gamma and X_train is not None:
            from svmrepro.estimators.base import scale_gamma

            estimator.set_params(gamma=scale_gamma(X_train))
        if self.from_sweep.get("scoring") == self.metrics[0].column and own_search(estimator):
            estimator.set_params(scoring=self.scorer())
        return estimator

    def model(self, random_state: int, split: Split) -> Any:
        """The estimator as it is trained on this split. A regressor also scales its target."""
        estimator = self.estimator(random_state, split.X_train)
        weights = self.from_sweep.get("class_weight")
        if isinstance(weights, dict) and self.params.get(f"{PARAMETER_PREFIX}class_weight") is None:
            estimator.set_params(class_weight=present_weights(weights, split.y_train))
        if split.search_folds:
            follow_rule(estimator, split.search_folds, random_state)
        return self.task.wrap(estimator)

    def scorer(self) -> Any:
        """The scorer that tunes."""
        from svmrepro.harness.measure.scoring import Scorer

        return Scorer.of(self.metrics[0])

    def _before_seeding(self) -> tuple[Any, tuple[str, ...]]:
        estimator = build(self.recipe).set_params(**build(self.from_sweep))
        # A grid may replace the part of a Pipeline that was to be seeded, or bring a new one.
        if any(isinstance(value, dict) for value in self.from_sweep.values()):
            return estimator, unseeded(estimator.get_params())
        return estimator, self.seeded

    def is_random(self) -> bool:
        """Whether a trial's random state may change the model that the same rows give."""
        return uses_seed(*self._before_seeding())

    def columns(self) -> dict[str, Any]:
        """The cells that identify this setting in a table. σ² is there even if γ was given."""
        cells = {"solver": self.solver, PENALTY.column: None, SIGMA2.column: None} | self.params
        if gamma := self.params.get(GAMMA.column):
            cells[SIGMA2.column] = other_width(gamma)
        return cells

    def identity(self) -> list:
        """Plain data that differ between any two settings whose trials have different outcomes."""
        # Every trial records the task's own scores, whichever of them ranks.
        metrics = [
            list(metric[:2])
            for place, metric in enumerate(self.metrics)
            if metric.column not in self.task.test_scores or (self.candidates and not place)
        ]
        # Empty cells are other solvers' axes. Adding or removing a solver must not change this key.
        grid = [
            [
                {column: cell for column, cell in one.params.items() if cell is not None},
                one.identity(),
            ]
            for one in self.candidates
        ]
        training = [self.train_size, self.inner_folds, self.takes_first_tie, grid, self.raw]
        return [self.solver, self.recipe, self.from_sweep, self.computes_gamma, metrics, training]

    def recipes(self) -> list:
        """Everything in this setting that may name a class."""
        return [self.recipe, *(one.from_sweep for one in (self, *self.candidates))]


@dataclass(frozen=True)
class Trial:
    """One setting, trained on one repeat of the data."""

    setting: Setting
    seed: int
    repeat: int

    @property
    def random_state(self) -> int:
        # Every setting draws the same numbers in a repeat, so that its comparisons stay paired.
        return int(digest([self.seed, self.repeat])[:7], 16)


def present_weights(class_weight: Any, y: Any) -> Any:
    """A training set may lack a very small class, whose weight the solver would refuse."""
    if not isinstance(class_weight, dict):
        return class_weight
    return {label: weight for label, weight in class_weight.items() if label in y} or None


def plan_settings(config: SweepConfig, positive: Any = None) -> list[Setting]:
    """The settings in the order of the tables: by solver, then by the axes from last to first.

    `positive` is the data's positive class, which training needs and checking does not.
    """
    by_solver = [solver_settings(name, config, positive) for name in config.solver]
    sizes: Sequence[float | None] = config.train_size or (None,)
    rows = [
        _at_size(one, size) for grid in by_solver for size in sizes for one in _rows(grid, config)
    ]
    _check_count(
        sum((len(row.candidates) or 1) * (1 if row.trains_once else config.repeats) for row in rows)
    )
    return rows


def _rows(grid: list[Setting], config: SweepConfig) -> list[Setting]:
    """With `tune`, a solver's whole grid is one row of the tables."""
    if not config.tune:
        return grid
    row = replace(grid[0], params={}, from_sweep={}, candidates=tuple(grid))
    return [replace(row, inner_folds=config.tune, takes_first_tie=config.tune_ties == "first")]


def _at_size(setting: Setting, size: float | None) -> Setting:
    if size is None:
        return setting
    # Each repeat draws another part of the rows, also beside a test file.
    params, once = setting.params | {TRAIN_SIZE.column: size}, setting.trains_once and size == 1
    return replace(setting, params=params, trains_once=once)


def setting_of(row: Mapping[str, Any], settings: Iterable[Setting]) -> Setting:
    """The setting of a row of the summary."""
    import pandas as pd  # slow, and a worker needs none of it

    cells = {column: row[column] for column in setting_columns(row.keys())}
    wanted = {column: cell for column, cell in cells.items() if pd.notna(cell)}
    for setting in settings:
        if wanted.items() <= setting.columns().items():
            return setting
    raise InputError("The best setting of trials.csv is not one of those in config.yaml.")


def solver_settings(name: str, config: SweepConfig, positive: Any = None) -> list[Setting]:
    """Every point of one solver's grid."""
    recipe, kernel, grid = config.solver[name], config.kernel, config.grid.get(name, {})
    estimator = build(recipe)
    defaults = {k: v for k, v in _open_parameters(estimator, recipe).items() if k not in grid}
    seeded = unseeded(defaults)
    # Each step takes its parameters out of `defaults`, so that nothing else sets them as well.
    shared = _for_own_search(estimator, defaults, config) if own_search(estimator) else {}
    width = GAMMA if kernel.gamma else SIGMA2
    offered_axes = [
        (PENALTY, recipe[C_PARAMETER], config.C),
        (width, None if recipe.get("kernel") == "linear" else "gamma", kernel.widths),
    ]
    # For each axis, its points as the column, the cell, the parameter and the parameter's value.
    axes = []
    for axis, parameter, values in offered_axes:
        if values and parameter in defaults:
            axes.append([(axis.column, value, parameter, axis.convert(value)) for value in values])
            del defaults[parameter]
    for parameter, values in grid.items():
        by_cell, column = {to_cell(value): value for value in values}, PARAMETER_PREFIX + parameter
        axes.append([(column, cell, parameter, by_cell[cell]) for cell in in_order(by_cell)])
    _check_count(math.prod(map(len, axes)) * (1 if config.has_test_file else config.repeats))
    offered = {
        "kernel": kernel.name,
        "degree": kernel.degree,
        "coef0": kernel.coef0,
        "class_weight": config.class_weight,
    }
    shared |= {k: value for k, value in offered.items() if k in defaults and value is not None}
    raw = name in (config.raw or ())
    computes_gamma = (
        not raw
        and "sigma2" in KERNEL_KEYS[kernel.name]
        and recipe.get("kernel") != "linear"
        and defaults.get("gamma", "scale") != "scale"
    )

    swept = [PARAMETER_PREFIX + key for one in config.solver for key in config.grid.get(one, {})]
    columns, task, settings = [PENALTY.column, width.column, *swept], task_of(config), []
    metrics = task.metrics(config, positive)
    for combination in itertools.product(*reversed(axes)):
        params, from_sweep = dict.fromkeys(columns), dict(shared)
        for column, cell, parameter, value in reversed(combination):
            params[column], from_sweep[parameter] = cell, value
        settings.append(
            Setting(
                name, params, recipe, from_sweep, seeded, computes_gamma, task, metrics, raw=raw
            )
        )
    if config.has_test_file and not any(setting.is_random() for setting in settings):
        return [replace(setting, trains_once=True) for setting in settings]
    return settings


def _for_own_search(
    estimator: Any, defaults: dict[str, Any], config: SweepConfig
) -> dict[str, Any]:
    """The parameters that pass the sweep's grid and metric to an estimator that searches."""
    kernel, lists, offered = config.kernel, own_search(estimator), dict[str, Any]()
    widths = lists.get("gamma", "")
    if "C" in lists and len(config.C) > 1:
        offered[lists["C"]] = config.C
    if kernel.widths and ("gamma" in defaults or not hasattr(estimator, "gamma")):
        offered[widths] = kernel.gamma or list(map(other_width, kernel.widths))
    # The accuracy is a search's default, but UPSVMCV weighs it by class unless it has a scorer.
    metric = task_of(config).metrics(config)[0].column
    if metric != ACCURACY or getattr(estimator, "class_weight", None) or config.class_weight:
        offered["scoring"] = metric
    taken = {key: value for key, value in offered.items() if key in defaults}
    if widths in taken or getattr(estimator, widths, None) is not None:
        defaults.pop("gamma", None)
    return taken


def interleave(settings: list[Setting], seed: int, repeats: int) -> list[Trial]:
    """The trials in training order.

    The solvers take turns at each point of the grid, and a different one goes first in each repeat.
    So neither a slow spell of the machine nor a warm cache favours one of them. Once each has gone
    first, the order is reversed, so that no solver always follows the same other.
    """
    by_point = defaultdict(list)
    # A worker keeps its last split, so the trials of one share of the rows stay together.
    for setting in sorted(settings, key=lambda setting: setting.train_size):
        by_point[tuple(setting.params.items())].append(setting)
    in_order_of_turns = (
        Trial(group[(repeat + turn * (-1) ** (repeat // len(group))) % len(group)], seed, repeat)
        for repeat in range(repeats)
        for group in by_point.values()
        for turn in range(len(group))
    )
    return [
        trial for trial in in_order_of_turns if not (trial.repeat and trial.setting.trains_once)
    ]


def unweighted_solvers(config: SweepConfig) -> list[str]:
    """The solvers that have no parameter for the sweep's class weights, if it gives any."""
    recipes = config.solver.items() if config.class_weight else ()
    return [name for name, recipe in recipes if "class_weight" not in build(recipe).get_params()]


def _open_parameters(estimator: Any, recipe: Recipe) -> dict[str, Any]:
    """The parameters that the sweep may set, with their defaults. A solver's own field wins."""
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
            "Lower repeats, or shorten C, kernel.sigma2, kernel.gamma, grid or solver."
        )
