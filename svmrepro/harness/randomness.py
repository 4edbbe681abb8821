"""Which of an estimator's parameters take a trial's seed, and whether the seed changes its fit."""

from collections.abc import Callable, Iterable
from typing import Any

# Many classes have a `random_state` that only some of their options use. For each such class, this
# says whether an estimator has those options. Any other class is taken to use its seed.
_USES_SEED: dict[str, Callable[[Any], bool]] = {
    "SVC": lambda model: model.probability is True,
    "NuSVC": lambda model: model.probability is True,
    "LogisticRegression": lambda model: model.solver in ("sag", "saga", "liblinear"),
    "LogisticRegressionCV": lambda model: model.solver in ("sag", "saga", "liblinear"),
    "RidgeClassifier": lambda model: model.solver in ("sag", "saga"),
    "DummyClassifier": lambda model: model.strategy in ("stratified", "uniform"),
    "GaussianProcessClassifier": lambda model: model.n_restarts_optimizer > 0,
    "PCA": lambda model: model.svd_solver not in ("full", "covariance_eigh"),
    **dict.fromkeys(("PSVM", "UPSVM", "UPSVR"), lambda model: model.n_centers is not None),
    **dict.fromkeys(("UPSVMCV", "UPSVRCV"), lambda model: bool(model.n_centers or model.cv)),
}


def unseeded(parameters: dict[str, Any]) -> tuple[str, ...]:
    """The parameters, at any depth, that are a `random_state` without a value."""
    return tuple(
        key
        for key in sorted(parameters)
        if key.rpartition("__")[2] == "random_state" and parameters[key] is None
    )


def uses_seed(estimator: Any, seeded: Iterable[str]) -> bool:
    """Whether other values of the parameters `seeded` may give another model."""
    parts = estimator.get_params() | {"": estimator}
    for key in seeded:
        part = parts[key.rpartition("__")[0]]
        # A user's subclass may draw numbers of its own.
        is_known = type(part).__module__.startswith(("sklearn.", "svmrepro."))
        rule = _USES_SEED.get(type(part).__name__) if is_known else None
        if rule is None or rule(part):
            return True
    return False
