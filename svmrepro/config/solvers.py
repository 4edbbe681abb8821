"""Checks the solvers' fields against their classes, before anything is trained.

scikit-learn is imported inside the functions, so that any other bad key is refused without it.
"""

import inspect
import math
from typing import Any

from svmrepro.common.text import suggest
from svmrepro.common.validation import check_keys, choice
from svmrepro.errors import InputError
from svmrepro.harness.code_versions import forget_edited_modules
from svmrepro.harness.grids import check_parameters
from svmrepro.harness.plan import Setting, plan_settings
from svmrepro.harness.recipes import (
    C_PARAMETER,
    DESCRIPTION,
    OBJECT,
    RESERVED_FIELDS,
    TARGET,
    Recipe,
    build,
    locate,
    nested_recipes,
    to_cell,
)
from svmrepro.harness.settings import SweepConfig

_COMMON_METRICS = ("accuracy", "balanced_accuracy", "f1_macro", "roc_auc", "matthews_corrcoef")
# Fields of Hydra's `instantiate` that a recipe may not have, each with the way out.
_UNSUPPORTED_FIELDS = {
    "_args_": "Give each parameter by its name.",
    "_partial_": "Leave it out: every class is constructed.",
    "_recursive_": "Leave it out: nested classes are always constructed.",
}


def with_checked_solvers(config: SweepConfig) -> SweepConfig:
    """Import the solvers' classes, fill in `C_parameter`, and check every setting's parameters."""
    forget_edited_modules()
    recipes = {name: _checked_recipe(f"solver.{name}", r) for name, r in config.solver.items()}
    config = config.model_copy(update={"solver": recipes})
    for name, axes in config.grid.items():
        _check_grid(f"grid.{name}", axes, build(recipes[name]).get_params())
    if config.metric is not None:
        _check_metric(config.metric)
    rows = plan_settings(config)
    for setting in (one for row in rows for one in row.candidates or [row]):
        try:
            _check_setting(setting)
        except (ValueError, TypeError) as error:
            raise InputError(f"solver.{setting.solver}: {error}") from error
    return config.model_copy(update={"repeats": 1}) if all(r.trains_once for r in rows) else config


def _check_metric(metric: str) -> None:
    from sklearn.metrics import get_scorer_names

    known = dict.fromkeys([*_COMMON_METRICS, *get_scorer_names()])
    if metric not in known:
        raise InputError(
            f"Unknown metric {metric!r}. {suggest(metric, known, len(_COMMON_METRICS))} "
            "sklearn.metrics.get_scorer_names() lists them all."
        )


def _check_grid(key: str, axes: dict[str, list], parameters: dict[str, Any]) -> None:
    check_keys(axes, parameters, f"{key}.")
    for parameter, values in axes.items():
        for part in nested_recipes(values):
            _check_fields(f"{key}.{parameter}", part)
        seen: dict[Any, Any] = {}
        for value in values:
            # To scikit-learn, max_features=1 is one feature and 1.0 is all of them.
            if repr(earlier := seen.setdefault(to_cell(value), value)) != repr(value):
                raise InputError(
                    f"{key}.{parameter} has {earlier!r} and {value!r}, which the tables could not "
                    "tell apart. Leave one out, or give it to a solver of another name."
                )


def _check_setting(setting: Setting) -> None:
    from svmrepro.harness.measure.scoring import require_responses

    estimator = setting.estimator(random_state=0)
    require_responses(estimator, setting.metric)
    if setting.params["C"] == math.inf and not isinstance(estimator, locate("svmrepro.SVM")):
        raise InputError(
            "C=inf is the hard margin, which only the solvers built on svmrepro.SVM have. "
            "Give a finite C, or choose solver=smo."
        )
    check_parameters(estimator)


def _checked_recipe(key: str, recipe: Recipe) -> Recipe:
    from sklearn.base import RegressorMixin

    for part in nested_recipes(recipe):
        _check_fields(key, part)
    first = TARGET if TARGET in recipe else OBJECT
    named = recipe.get(TARGET) or recipe.get(DESCRIPTION)
    try:
        estimator = build(recipe)
        parameters = estimator.get_params()
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{key}: cannot use {named} as an estimator: {error}") from error
    if isinstance(estimator, RegressorMixin) or not hasattr(estimator, "predict"):
        raise InputError(f"{key}: {named} is not a scikit-learn classifier.")
    receiver = recipe.get(C_PARAMETER, "C" if "C" in parameters else None)
    if receiver is not None:
        choice(f"{key}.{C_PARAMETER}", receiver, parameters)
    return {first: recipe[first], C_PARAMETER: receiver} | recipe


def _check_fields(key: str, recipe: Recipe) -> None:
    for field, advice in _UNSUPPORTED_FIELDS.items():
        if field in recipe:
            raise InputError(f"{key}: Hydra's {field} is not supported. {advice}")
    parameters = inspect.signature(_import_class(key, recipe[TARGET])).parameters
    if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in parameters.values()):
        check_keys(recipe, (*parameters, *RESERVED_FIELDS), f"{key}.")


def _import_class(key: str, target: Any) -> type:
    try:
        found = locate(target)
    except Exception as error:
        raise InputError(f"{key}: cannot import {target}: {error}") from error
    if not inspect.isclass(found):
        raise InputError(f"{key}: {target} is not a class.")
    return found
