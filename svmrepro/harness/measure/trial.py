"""One trial, as a worker runs it: train one estimator on one repeat and measure it."""

import contextlib
import functools
import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

from svmrepro.common.hashing import digest
from svmrepro.datasets import Dataset, Split
from svmrepro.harness.measure.contours import planar_points, trace_boundaries
from svmrepro.harness.measure.timing import timed_fit, warm_up
from svmrepro.harness.plan import Trial

FAILED = "failed"
MAX_SAVED_WEIGHTS = 10

# The solvers that this process has warmed up, each with the thread pools loaded by then.
_warm: dict[tuple[str, str], ThreadpoolController] = {}


def run_trial(dataset: Dataset, trial: Trial) -> dict:
    """The trial's outcome as JSON data. An exception becomes the status `failed`, with its text."""
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            split, estimator = _split(dataset, trial.seed, trial.repeat), trial.estimator()
            # One thread makes times comparable, and the last bits independent of n_jobs.
            with _warmed_pools(dataset, trial, split).limit(limits=1):
                caught.clear()
                return _measure(estimator, split, caught, with_boundaries=trial.repeat == 0)
    except (Exception, SystemExit) as error:
        return {"status": FAILED, "error": f"{type(error).__name__}: {error}"}


@functools.lru_cache(maxsize=1)
def _split(dataset: Dataset, seed: int, repeat: int) -> Split:
    """Trials arrive in the order of their repeats, so the last split is the one worth keeping."""
    with _default_pools().limit(limits=1):
        return dataset.split(seed, repeat)


@functools.cache
def _default_pools() -> ThreadpoolController:
    """Finding the thread pools takes longer than most trials, so it is done once."""
    return ThreadpoolController()


def _warmed_pools(dataset: Dataset, trial: Trial, split: Split) -> ThreadpoolController:
    setting = trial.setting
    key = dataset.fingerprint, digest([setting.recipe, setting.from_sweep.get("kernel")])
    if key not in _warm:
        # The sample may be too small for the solver. A true fault shows again in the timed fit.
        with contextlib.suppress(Exception, SystemExit), ThreadpoolController().limit(limits=1):
            warm_up(trial.estimator(), split.X_train, split.y_train)
        _warm[key] = ThreadpoolController()
    return _warm[key]


def _measure(
    estimator: Any, split: Split, caught: list[warnings.WarningMessage], with_boundaries: bool
) -> dict:
    fit = timed_fit(estimator, split.X_train, split.y_train)
    model = fit.model
    on_train, on_test = (model.predict(X.copy()) for X in (split.X_train, split.X_test))
    correct = on_test == split.y_test
    labels, class_sizes = np.unique(split.y_test, return_counts=True)
    recalls = [_percent(correct[split.y_test == label]) for label in labels]
    n_iter = getattr(model, "n_iter_", None)
    outcome: dict[str, Any] = {
        "accuracy": _percent(correct),
        "balanced_accuracy": sum(recalls) / len(recalls),
        "train_accuracy": _percent(on_train == split.y_train),
        "fit_seconds": fit.fit_seconds,
        "solve_seconds": fit.solve_seconds,
        "status": _status(model, on_train, caught),
        "n_iter": None if n_iter is None else int(np.sum(n_iter)),
        "n_support": len(model.support_) if hasattr(model, "support_") else None,
        **_plane(model),
        # One changed prediction moves each score by at most 100 over these.
        "sizes": {
            "accuracy": len(on_test),
            "balanced_accuracy": len(labels) * int(class_sizes.min()),
            "train_accuracy": len(on_train),
        },
    }
    if with_boundaries and (points := planar_points(split.X_train)) is not None:
        outcome["boundaries"] = trace_boundaries(model, points, split.y_train)
    return outcome


def _percent(correct: np.ndarray) -> float:
    return 100 * int(np.count_nonzero(correct)) / len(correct)


def _status(model: Any, on_train: np.ndarray, caught: list[warnings.WarningMessage]) -> str:
    if hasattr(model, "status_"):
        status = str(model.status_)
    else:
        capped = any(issubclass(warning.category, ConvergenceWarning) for warning in caught)
        status = "not_converged" if capped else "ok"
    return "one_class" if status == "ok" and (on_train == on_train[0]).all() else status


def _plane(model: Any) -> dict[str, float]:
    """w1, w2, ... and b of a small linear model of two classes, where f(x) = w.x + b."""
    coef, intercept = getattr(model, "coef_", None), getattr(model, "intercept_", None)
    if coef is None or intercept is None or np.size(intercept) != 1:
        return {}
    if np.prod(coef.shape) > MAX_SAVED_WEIGHTS:
        return {}
    weights = np.ravel(coef.toarray() if hasattr(coef, "toarray") else coef)
    plane = {f"w{index}": float(weight) for index, weight in enumerate(weights, start=1)}
    return {**plane, "b": float(np.ravel(intercept)[0])}
