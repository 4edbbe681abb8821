"""Checks the solvers' fields against their classes, before anything is trained.

scikit-learn is imported inside the functions, so that any other bad key is refused without it.
"""

import inspect
import math
from typing import Any

from svmrepro.common.validation import check_keys, choice
from svmrepro.errors import InputError
from svmrepro.harness.plan import Setting, plan_settings
from svmrepro.harness.recipes import (
    C_PARAMETER,
    RESERVED_FIELDS,
    TARGET,
    Recipe,
    build,
    locate,
    nested_recipes,
)
from svmrepro.harness.settings import SweepConfig

# Fields of Hydra's `instantiate` that a recipe may not have, each with the way out.
_UNSUPPORTED_FIELDS = {
    "_args_": "Give each parameter by its name.",
    "_partial_": "Leave it out: every class is constructed.",
    "_recursive_": "Leave it out: nested classes are always constructed.",
}


def with_checked_solvers(config: SweepConfig) -> SweepConfig:
    """Import the solvers' classes, fill in `C_parameter`, and check every setting's parameters."""
    recipes = {name: _checked_recipe(f"solver.{name}", r) for name, r in config.solver.items()}
    config = config.model_copy(update={"solver": recipes})
    for setting in plan_settings(config):
        try:
            _check_setting(setting)
        except (ValueError, TypeError) as error:
            raise InputError(f"solver.{setting.solver}: {error}") from error
    return config


def _check_setting(setting: Setting) -> None:
    from sklearn.base import BaseEstimator

    estimator = setting.estimator(random_state=0)
    if setting.params["C"] == math.inf and not isinstance(estimator, locate("svmrepro.SVM")):
        raise InputError(
            "C=inf is the hard margin, which only the solvers built on svmrepro.SVM have. "
            "Give a finite C, or choose solver=smo."
        )
    # scikit-learn has no public way to check parameters short of fitting. Our estimators override
    # its private check. The one that others inherit needs a table of constraints, which many lack.
    for part in (estimator, *estimator.get_params().values()):
        if isinstance(part, BaseEstimator) and (
            hasattr(part, "_parameter_constraints")
            or type(part)._validate_params is not BaseEstimator._validate_params
        ):
            part._validate_params()


def _checked_recipe(key: str, recipe: Recipe) -> Recipe:
    from sklearn.base import RegressorMixin

    for part in nested_recipes(recipe):
        _check_fields(key, part)
    try:
        estimator = build(recipe)
        parameters = estimator.get_params()
    except Exception as error:
        raise InputError(f"{key}: cannot use {recipe[TARGET]} as an estimator: {error}") from error
    if isinstance(estimator, RegressorMixin) or not hasattr(estimator, "predict"):
        raise InputError(f"{key}: {recipe[TARGET]} is not a scikit-learn classifier.")
    receiver = recipe.get(C_PARAMETER, "C" if "C" in parameters else None)
    if receiver is not None:
        choice(f"{key}.{C_PARAMETER}", receiver, parameters)
    return {TARGET: recipe[TARGET], C_PARAMETER: receiver} | recipe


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
