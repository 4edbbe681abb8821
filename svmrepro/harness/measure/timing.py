"""How a fit is timed."""

import copy
import numbers
import statistics
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

# A solve is repeated until it has filled this much time, or has run this often.
_ENOUGH_SECONDS = 1e-3
_MAX_FITS = 5
# The warm-up shares this many samples among the classes, so that it is always short.
_WARM_UP_ROWS = 400
_MIN_ROWS_PER_CLASS = 2


@dataclass(frozen=True)
class TimedFit:
    model: Any
    fit_seconds: float
    solve_seconds: float | None


def timed_fit(estimator: Any, X: Any, y: np.ndarray) -> TimedFit:
    """Fit a copy of `estimator`. A short solve is repeated from scratch, and the median is kept."""
    fits: list[float] = []
    solves: list[float] = []
    while len(fits) < _MAX_FITS and sum(solves or fits) < _ENOUGH_SECONDS:
        # Each fit gets fresh copies, so that it cannot reuse or spoil another's work.
        model, features, labels = copy.deepcopy(estimator), X.copy(), y.copy()
        start = time.perf_counter()
        model.fit(features, labels)
        fits.append(time.perf_counter() - start)
        reported = getattr(model, "solve_seconds_", None)
        if isinstance(reported, numbers.Real) and 0 <= float(reported) < np.inf:
            solves.append(float(reported))
    return TimedFit(model, statistics.median(fits), statistics.median(solves) if solves else None)


def warm_up(estimator: Any, X: Any, y: np.ndarray) -> None:
    """Fit a few samples untimed, so that imports and compilation do not count in a trial."""
    rows = warm_up_rows(y)
    copy.deepcopy(estimator).fit(getattr(X, "iloc", X)[rows], y[rows])


def warm_up_rows(y: np.ndarray) -> np.ndarray:
    labels = np.unique(y)
    if y.dtype.kind == "f" and len(labels) > _WARM_UP_ROWS / _MIN_ROWS_PER_CLASS:  # amounts
        return np.arange(min(len(y), _WARM_UP_ROWS))
    share = max(_MIN_ROWS_PER_CLASS, _WARM_UP_ROWS // len(labels))
    by_class = [np.flatnonzero(y == label)[:share] for label in labels]
    return np.sort(np.concatenate(by_class))
