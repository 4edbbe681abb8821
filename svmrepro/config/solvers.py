"""Checks the solvers' fields against their classes, before anything is trained.

scikit-learn is imported inside the functions, so that any other bad key is refused without it.
"""

import inspect
import math
from typing import Any

from svmrepro.columns.metrics import ERRORS, Metric
from svmrepro.common.text import listing, suggest
from svmrepro.common.validation import check_keys, choice
from svmrepro.errors import InputError
from svmrepro.harness.code_versions import forget_edited_modules
from svmrepro.harness.grids import check_parameters
from svmrepro.harness.measure.task import Task, task_of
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

_COMMON_METRICS = (
    "accuracy",
    "balanced_accuracy",
    "f1_macro",
    "roc_auc",
    "matthews_corrcoef",
    "r2",
)
_METRIC_FUNCTIONS = tuple(f"sklearn.metrics._{kind}" for kind in ("classif", "ranking", "regress"))
# Fields of Hydra's `instantiate` that a recipe may not have, each with advice for the user.
_UNSUPPORTED_FIELDS = {
    "_args_": "Give each parameter by its name.",
    "_partial_": "Leave it out: every class is constructed.",
    "_recursive_": "Leave it out: nested classes are always constructed.",
}


def with_checked_solvers(config: SweepConfig) -> SweepConfig:
    """Import the solvers' classes, fill in `C_parameter`, and check every setting's parameters."""
    forget_edited_modules()
    recipes = {name: _checked_recipe(f"solver.{name}", r) for name, r in config.solver.items()}
    config = _with_target(config.model_copy(update={"solver": recipes}))
    for name, axes in config.grid.items():
        _check_grid(f"grid.{name}", axes, build(recipes[name]).get_params())
    for metric in config.metrics:
        check_metric(metric, task_of(config))
    rows = plan_settings(config)
    for setting in (one for row in rows for one in row.candidates or [row]):
        try:
            _check_setting(setting)
        except (ValueError, TypeError) as error:
            raise InputError(f"solver.{setting.solver}: {error}") from error
    return config.model_copy(update={"repeats": 1}) if all(r.trains_once for r in rows) else config


def _with_target(config: SweepConfig) -> SweepConfig:
    """The solvers decide the task: regressors read the label as a number."""
    from svmrepro.harness.measure.scoring import is_regressor

    regressors = [name for name, recipe in config.solver.items() if is_regressor(build(recipe))]
    classifiers = [name for name in config.solver if name not in regressors]
    if classifiers and (regressors or config.dataset.get("target") == "numbers"):
        others = f"the regressors ({listing(regressors)})" if regressors else "a numeric target"
        raise InputError(
            f"One sweep cannot have both the classifiers ({listing(classifiers)}) and {others}."
        )
    if not regressors:
        return config
    if "scale" not in config.dataset:
        raise InputError(
            f"dataset={config.dataset['name']} generates classes, which the regressors "
            f"({listing(regressors)}) cannot learn. Give dataset=diabetes, or a file."
        )
    return config.model_copy(update={"dataset": config.dataset | {"target": "numbers"}})


def check_metric(metric: Metric, task: Task) -> None:
    from svmrepro.harness.measure.scoring import scorer_names

    known = dict.fromkeys([*_COMMON_METRICS, *scorer_names(), *ERRORS])
    if metric.kind and metric.kind not in known:
        raise InputError(
            f"Unknown metric {metric.kind!r}. {suggest(metric.kind, known, len(_COMMON_METRICS))} "
            "sklearn.metrics.get_scorer_names() lists the others."
        )
    if metric.scorer and metric.column in task.columns:
        raise InputError(
            f"metric: every trial records {metric.column} by itself. Give {metric.column!r} as "
            "its scorer, or give your scorer another name."
        )
    if not metric.kind:
        scorer = build(metric.scorer)
        if not callable(scorer) or getattr(scorer, "__module__", "").startswith(_METRIC_FUNCTIONS):
            raise InputError(
                f"metric: {metric.column} is no scorer. A scorer takes (estimator, X, y). For a "
                "function of (y_true, y_pred), use sklearn.metrics.make_scorer."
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
    for metric in setting.metrics:
        require_responses(estimator, metric)
    if setting.params["C"] == math.inf and not isinstance(estimator, locate("svmrepro.SVM")):
        raise InputError(
            "C=inf is the hard margin, which only the solvers built on svmrepro.SVM have. "
            "Give a finite C, or choose solver=smo."
        )
    check_parameters(estimator)


def _checked_recipe(key: str, recipe: Recipe) -> Recipe:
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
    if not hasattr(estimator, "predict"):
        raise InputError(f"{key}: {named} is not a scikit-learn classifier or regressor.")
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
