"""How often a report's 95% interval holds the true score, under each rule for the folds.

Run it as `python -m experiments.coverage [DATA_SETS]`. The true score is the mean over all the
simulated data sets, which is what a fresh data set of the same size can be expected to score.
It tests the private rules for folds and intervals themselves, so it imports them directly.
"""

import sys

import numpy as np
import pandas as pd

from svmrepro.analysis.summary import margin, standard_error
from svmrepro.datasets.fold_rules import GivenFolds, Groups, Rule, Time
from svmrepro.datasets.protocols import Folds, Holdout, Protocol
from svmrepro.datasets.samples import Rows

_ROWS, _FEATURES, _REPEATS = 300, 5, 100
# Each case has a protocol, the number of values of its column, and whether the target is a number.
_CASES: dict[str, tuple[Protocol, int, bool]] = {
    "10 stratified folds": (Folds.of(Rule(), 10, 0), _ROWS, False),
    "10 plain folds": (Folds.of(Rule(False), 10, 0), _ROWS, False),
    "10 plain folds, regression": (Folds.of(Rule(False), 10, 0), _ROWS, True),
    "10 folds of 60 groups": (Folds.of(Groups(True, "g"), 10, 60), 60, False),
    "10 folds of 20 groups": (Folds.of(Groups(True, "g"), 10, 20), 20, False),
    "3 folds of 8 groups": (Folds.of(Groups(True, "g"), 3, 8), 8, False),
    "5 folds of 15 groups": (Folds.of(Groups(True, "g"), 5, 15), 15, False),
    "each of 15 groups in turn": (Folds.of(Groups(True, "g"), 15, 15), 15, False),
    "holdouts of 30% of 30 groups": (Holdout.of(Groups(True, "g"), 0.3, 30), 30, False),
    "5 folds of a column": (Folds.of(GivenFolds(True, "f"), 5, 5), 5, False),
    "10 blocks of time": (Folds.of(Time(True, "t"), 10, _ROWS), _ROWS, False),
}


def draw(rng: np.random.Generator, rule: Rule, n_keys: int, is_numeric: bool) -> Rows:
    """The rows of a group share an offset. In time, the strength of the signal drifts."""
    keys, y = np.arange(_ROWS) % n_keys, rng.integers(2, size=_ROWS)
    X = rng.normal(size=(_ROWS, _FEATURES))
    signal = np.full(_ROWS, 0.7)
    if isinstance(rule, Time):
        signal += np.cumsum(rng.normal(0, 0.04, _ROWS))
    elif isinstance(rule, Groups):
        y = np.where(rng.random(_ROWS) < 0.8, keys % 2, y)
        X += rng.normal(size=(n_keys, _FEATURES))[keys]
    X += (signal * y)[:, None]
    values, codes = np.unique(
        X.sum(axis=1) + rng.normal(0, 2, _ROWS) if is_numeric else y, return_inverse=True
    )
    return Rows(X, np.empty((_ROWS, 0)), codes, values, np.arange(_ROWS), keys)


def score(train: Rows, test: Rows) -> float:
    """The accuracy of a least-squares fit, or for a numeric target its squared error."""
    A, B = (np.c_[rows.numbers, np.ones(len(rows.codes))] for rows in (train, test))
    fitted = B @ np.linalg.lstsq(A, train.y)[0]
    return np.mean((fitted > 0.5) == test.y if len(train.classes) == 2 else (fitted - test.y) ** 2)


def coverage(protocol: Protocol, n_keys: int, is_numeric: bool, n_sets: int) -> float:
    repeats, means, margins = protocol.fixed_repeats or _REPEATS, [], []
    # Where a rule gives no interval, this shows what the usual correction would do.
    overlap = 1 / (repeats - 1) if protocol.no_intervals else protocol.overlap
    for seed in range(n_sets):
        rows = draw(np.random.default_rng(seed), protocol.rule, n_keys, is_numeric)
        if isinstance(protocol, Folds):  # All the folds of a shuffle at once are quicker.
            states = range(seed * repeats, seed * repeats + repeats // protocol.n_folds)
            folds = [
                f for state in states for f in protocol.rule.folds(rows, protocol.n_folds, state)
            ]
        else:
            folds = [protocol.outer_fold(rows, seed, repeat) for repeat in range(repeats)]
        scores = pd.Series([score(*map(rows.take, fold)) for fold in folds])
        means.append(scores.mean())
        margins.append(margin(standard_error(scores, overlap), repeats))
    return float(np.mean(np.abs(np.array(means) - np.mean(means)) <= margins))


if __name__ == "__main__":
    n_sets = int(sys.argv[1]) if sys.argv[1:] else 200
    for name, case in _CASES.items():
        print(f"{name}: {coverage(*case, n_sets):.1%} of {n_sets} data sets", flush=True)
