"""What a study consists of, and the means that several of them use."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats
from sklearn.base import clone

from experiments.common import Key, median_times
from svmrepro.datasets import Split

# Times that differ by less than this factor count as the same.
SAME_TIME = 1.2
_WARM_UP_ROWS = 200


@dataclass(frozen=True)
class Study:
    """`measure` takes whether to be quick. The other functions see nothing but its table."""

    title: str
    question: str
    measure: Callable[[bool], pd.DataFrame]
    method: Callable[[pd.DataFrame], str]
    conclude: Callable[[pd.DataFrame], list[str]]
    draw: Callable[[pd.DataFrame], Figure]


def timed_fits(
    estimators: Mapping[Key, Any], samples: Iterable[Split]
) -> Iterator[tuple[Key, int, Split, Any]]:
    """Fit the estimators in turn on each sample, and yield key, repeat, sample and model."""

    def fit_all(X: np.ndarray, y: np.ndarray) -> dict:
        fits = {key: partial(clone(model).fit, X, y) for key, model in estimators.items()}
        return median_times(fits, rounds=1, warm_up=False)

    for repeat, sample in enumerate(samples):
        if repeat == 0:
            fit_all(sample.X_train[:_WARM_UP_ROWS], sample.y_train[:_WARM_UP_ROWS])
        for key, timed in fit_all(sample.X_train, sample.y_train).items():
            yield key, repeat, sample, timed.result


def accuracy(model: Any, sample: Split) -> float:
    """In percent, on the sample's test set."""
    return float(100 * np.mean(model.predict(sample.X_test) == sample.y_test))


def half_width(values: pd.Series, overlap: float = 0.0) -> float:
    """Of the 95% interval of the mean. `overlap` is 1/(k − 1) for values from k folds."""
    quantile = stats.t.ppf(0.975, len(values) - 1)
    return float(quantile * values.std() * math.sqrt(1 / len(values) + overlap))


def exponent(x: pd.Series, y: pd.Series) -> float:
    """The p of the best fit of y ∝ xᵖ."""
    return float(np.polyfit(np.log(x), np.log(y), 1)[0])


def speed(seconds: float, reference: float) -> str:
    """For example "3.1 times as fast as", to stand before the name of the reference."""
    factor = max(seconds / reference, reference / seconds)
    if factor < SAME_TIME:
        return "about as fast as"
    return f"{factor:,.{int(factor < 10)}f} times as {'fast' if seconds < reference else 'slow'} as"


def verdict(holds: bool) -> str:
    return "holds" if holds else "does not hold"
