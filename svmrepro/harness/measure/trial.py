"""One trial, as a worker runs it: train one estimator on one repeat and measure it."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import traceback
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from threadpoolctl import ThreadpoolController

from svmrepro.columns.metrics import Metric
from svmrepro.common.hashing import digest
from svmrepro.common.text import printable
from svmrepro.datasets.protocols import Folds, LeaveOneOut
from svmrepro.harness.measure import tuning
from svmrepro.harness.measure.contours import planar_points, trace_boundaries
from svmrepro.harness.measure.machine import this_machine
from svmrepro.harness.measure.outcome import FAILED, Outcome
from svmrepro.harness.measure.timing import timed_fit, warm_up
from svmrepro.harness.predictions import pack

if TYPE_CHECKING:
    from svmrepro.datasets import Dataset, Split
    from svmrepro.harness.plan import Trial

_MAX_SAVED_WEIGHTS = 10

# The solvers that this process has warmed up, each with the thread pools loaded by then.
_warmed_up: dict[tuple[str, str], ThreadpoolController] = {}


def run_trial(
    dataset: Dataset, trial: Trial, after_warm_up: Callable[[], None] = lambda: None
) -> Outcome:
    """Train and measure. An exception becomes the status `failed`, with its text."""
    try:
        # A solver may change the working folder, on which the user's relative paths depend.
        with contextlib.chdir(Path.cwd()), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            split = _split(
                dataset,
                dataset.cache_key,
                trial.seed,
                trial.repeat,
                trial.setting.train_size,
                trial.setting.raw,
            )
            # One thread makes times comparable, and the last bits independent of n_jobs.
            with _pools_after_warm_up(dataset, trial, split).limit(limits=1):
                after_warm_up()
                if trial.setting.candidates:
                    outcome = _tune_and_measure(dataset, trial, split, caught)
                else:
                    outcome = _measure(dataset, trial, split, caught)
    except (Exception, SystemExit) as error:
        outcome = Outcome.failure(f"{type(error).__name__}: {_message(error)}")
    machine: dict[str, Any] = this_machine()
    return dataclasses.replace(outcome, **machine)


def _message(error: BaseException) -> str:
    """Like str(error), which an outside solver's exception class may break."""
    return str(traceback.TracebackException(type(error), error, None))


@functools.lru_cache(maxsize=1)
def _split(
    dataset: Dataset, _key: str, seed: int, repeat: int, train_size: float, raw: bool
) -> Split:
    """Trials arrive in the order of their repeats, so only the last split is worth keeping.

    Equal data sets may differ in their names and row numbers, which `_key` tells apart.
    """
    with _default_pools().limit(limits=1):
        return dataset.split(seed, repeat, train_size, raw)


@functools.cache
def _default_pools() -> ThreadpoolController:
    """Finding the thread pools takes longer than most trials, so it is done once."""
    return ThreadpoolController()


def _pools_after_warm_up(dataset: Dataset, trial: Trial, split: Split) -> ThreadpoolController:
    """Warm the solver up once in each process, and return the thread pools that it has loaded."""
    setting = (*trial.setting.candidates, trial.setting)[0]
    # A word, such as the name of a kernel or a method, may select other compiled code.
    words = [value for value in setting.from_sweep.values() if isinstance(value, str | dict)]
    key = dataset.fingerprint, digest([setting.recipe, words, trial.setting.inner_folds])
    if key not in _warmed_up:
        # The warm-up may have too few samples for the solver. A real fault recurs in the timed fit.
        with contextlib.suppress(Exception, SystemExit), ThreadpoolController().limit(limits=1):
            estimator = setting.task.wrap(setting.estimator(trial.random_state, split.X_train))
            warm_up(estimator, split.X_train, split.y_train)
            tuning.warm_up_search(trial, split)
        _warmed_up[key] = ThreadpoolController()
    return _warmed_up[key]


def _tune_and_measure(
    dataset: Dataset, trial: Trial, split: Split, caught: list[warnings.WarningMessage]
) -> Outcome:
    """Choose a setting without the test set, then train and test it. The time is that of both."""
    rows = dataset.training_rows(trial.seed, trial.repeat, trial.setting.train_size)
    splits = dataset.inner_splits(
        rows, trial.setting.inner_folds, trial.random_state, trial.setting.raw
    )
    choice = tuning.choose(trial, splits)
    outcome = _measure(dataset, dataclasses.replace(trial, setting=choice.setting), split, caught)
    if outcome.fit_seconds is None:
        return outcome
    found = {column: cell for column, cell in outcome.chosen.items() if cell is not None}
    return dataclasses.replace(
        outcome,
        fit_seconds=choice.seconds + outcome.fit_seconds,
        solve_seconds=None,
        chosen=tuning.chosen_cells(choice.setting) | found,
        n_skipped=choice.n_skipped,
    )


def _measure(
    dataset: Dataset, trial: Trial, split: Split, caught: list[warnings.WarningMessage]
) -> Outcome:
    estimator = trial.setting.model(trial.random_state, split)
    caught.clear()
    fit = timed_fit(estimator, split.X_train, split.y_train)
    model = fit.model
    status = _status(model, caught)
    if status == FAILED:
        return Outcome.failure("The solver set its status_ to failed.")
    tested = trial.setting.task.test(model, dataset, split, trial.setting.metrics)
    for column, score in tested.scores.items():
        if not np.isfinite(score):
            raise ValueError(f"{column} is {score} on this test set.")
    parts = []
    # Correcting a best score needs independent test rows. Folds and fresh samples have them. A
    # holdout or a test file does not, so it is divided into parts.
    if split.test_rows is not None and not isinstance(dataset.protocol, Folds | LeaveOneOut):
        from svmrepro.harness.measure.scoring import part_scores

        metrics = [*map(Metric, trial.setting.task.test_scores), *trial.setting.metrics]
        parts = part_scores(model, split, metrics, tested.answers)
    boundaries, rows = [], split.test_rows
    if (
        trial.repeat == 0
        and dataset.labels
        and not trial.setting.raw
        and (points := planar_points(split.X_train)) is not None
    ):
        # The grid reaches past the data, where a solver may refuse to predict. Its scores stand.
        with contextlib.suppress(Exception):
            boundaries = trace_boundaries(model, points, split.y_train)
    return Outcome(
        fit_seconds=fit.fit_seconds,
        solve_seconds=fit.solve_seconds,
        status=tested.flaw if tested.flaw and status in ("ok", "indefinite") else status,
        n_iter=_iterations(model),
        n_support=len(model.support_) if np.ndim(getattr(model, "support_", 0)) else None,
        scores=tested.scores,
        parts=parts,
        chosen=tuning.chosen_by_model(model),
        confusion=tested.confusion,
        coefficients=_coefficients(model),
        score_denominators=tested.score_denominators,
        boundaries=boundaries,
        predictions=b"" if rows is None else pack({"row": rows, **tested.predictions}),
    )


def _status(model: Any, caught: list[warnings.WarningMessage]) -> str:
    """The model's `status_` if that is a word, and otherwise what its warnings say."""
    from sklearn.exceptions import ConvergenceWarning

    reported = getattr(model, "status_", None)
    if isinstance(reported, str) and reported.strip():
        return printable(reported.strip())
    capped = any(issubclass(warning.category, ConvergenceWarning) for warning in caught)
    return "not_converged" if capped else "ok"


def _iterations(model: Any) -> int | None:
    """The sum of `n_iter_`, or None if the model has no such count."""
    counts = np.asarray(getattr(model, "n_iter_", None))
    is_count = counts.dtype.kind in "iuf" and 0 <= counts.sum() < 2**53
    return int(counts.sum()) if is_count else None


def _coefficients(model: Any) -> dict[str, float]:
    """w1, w2, ... and b of a small linear binary classifier, where f(x) = w.x + b."""
    coef, intercept = getattr(model, "coef_", None), getattr(model, "intercept_", None)
    if coef is None or intercept is None or np.size(intercept) != 1:
        return {}
    if np.prod(np.shape(coef)) > _MAX_SAVED_WEIGHTS:
        return {}
    weights = np.ravel(coef.toarray() if hasattr(coef, "toarray") else coef)
    named = {f"w{index}": float(weight) for index, weight in enumerate(weights, start=1)}
    named["b"] = float(np.ravel(intercept)[0])
    return named if np.isfinite(list(named.values())).all() else {}
