"""Checks the solvers' fields against their classes, before anything is trained."""

import inspect
import math
from typing import Any

from sklearn.base import BaseEstimator, RegressorMixin

from svmrepro import checks
from svmrepro.errors import InputError
from svmrepro.harness.plan import Setting, plan_settings
from svmrepro.harness.recipes import C_PARAMETER, TARGET, build, locate, nested_recipes


def normalise_solvers(solvers: dict) -> dict:
    if TARGET in solvers:
        raise InputError(
            f"A solver's YAML file must nest its fields under its name: `name: {{{TARGET}: ...}}`."
        )
    complete = [n for n, recipe in solvers.items() if isinstance(recipe, dict) and TARGET in recipe]
    for name in solvers:
        if name not in complete:
            raise InputError(
                f"solver.{name} is not a solver of this sweep, or has no {TARGET}. "
                f"Write solver.NAME.FIELD=VALUE. {checks.suggest(name, complete)}"
            )
    if not solvers:
        raise InputError("solver is empty. Give at least one.")
    return {name: _normalise_recipe(f"solver.{name}", recipe) for name, recipe in solvers.items()}


def check_settings(config: dict) -> None:
    """Have every estimator of the sweep judge its own parameters."""
    for setting in plan_settings(config):
        try:
            _check_setting(setting)
        except (ValueError, TypeError) as error:
            raise InputError(f"solver.{setting.solver}: {error}") from error


def _check_setting(setting: Setting) -> None:
    estimator = setting.estimator(random_state=0)
    if math.inf == setting.C and not isinstance(estimator, locate("svmrepro.SVM")):
        raise InputError(
            "C=inf is the hard margin, which only the solvers built on svmrepro.SVM have. "
            "Give a finite C, or choose solver=smo."
        )
    # scikit-learn has no public way to check parameters short of fitting.
    for part in (estimator, *estimator.get_params().values()):
        if _has_parameter_rules(part):
            part._validate_params()


def _has_parameter_rules(part: Any) -> bool:
    """Ours override the check. The one that others inherit needs a table, which many lack."""
    return isinstance(part, BaseEstimator) and (
        hasattr(part, "_parameter_constraints")
        or type(part)._validate_params is not BaseEstimator._validate_params
    )


def _normalise_recipe(key: str, recipe: dict) -> dict:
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
        checks.choice(f"{key}.{C_PARAMETER}", receiver, parameters)
    return {TARGET: recipe[TARGET], C_PARAMETER: receiver} | recipe


def _check_fields(key: str, recipe: dict) -> None:
    parameters = inspect.signature(_import_class(key, recipe[TARGET])).parameters
    if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in parameters.values()):
        checks.mapping(key, recipe, (), optional=(*parameters, TARGET, C_PARAMETER))


def _import_class(key: str, target: Any) -> type:
    try:
        found = locate(target)
    except Exception as error:
        raise InputError(f"{key}: cannot import {target}: {error}") from error
    if not inspect.isclass(found):
        raise InputError(f"{key}: {target} is not a class.")
    return found
