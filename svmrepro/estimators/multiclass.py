"""Splits many classes into binary problems, and combines their values into class scores."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy import ndarray
from scipy import sparse

from svmrepro.estimators.validation import TrainingSet
from svmrepro.kernels import Kernel
from svmrepro.runtime.memory import require_memory

# What the Python objects of one solved pair of classes take, in float64 values.
_FLOATS_PER_PAIR = 200
# The linear solvers turn about this many rows of targets into floats at a time.
_LINEAR_ROWS_AT_ONCE = 2**15


@dataclass(frozen=True)
class Problem:
    """Rows of X with their ±1 targets, which have a column for each binary classifier."""

    rows: ndarray | None  # None: all of them
    targets: ndarray
    weights: ndarray | None

    def select(self, data: Any) -> Any:
        """This problem's part of a matrix, or of `Points`."""
        return data if self.rows is None else data[self.rows]

    def in_data(self, positions: Any) -> ndarray:
        """The rows of X at these positions in the problem."""
        return positions if self.rows is None else self.rows[positions]


def problems(data: TrainingSet, *, pairwise: bool) -> Iterator[Problem]:
    """One problem for each pair of classes, or a single one for each class against the rest.

    As in `SVC`, the second of two classes is +1, but among more the first of each pair is.
    """
    n_classes = len(data.classes)
    if not pairwise:
        positives = np.arange(1 if n_classes == 2 else 0, n_classes, dtype=data.codes.dtype)
        yield Problem(None, _signs(data.codes[:, None] == positives), data.weights)
        return
    for first, second in combinations(range(n_classes), 2):
        chosen = np.flatnonzero((data.codes == first) | (data.codes == second))
        yield Problem(
            chosen,
            _signs(data.codes[chosen, None] == first),
            None if data.weights is None else data.weights[chosen],
        )


def require_room(data: TrainingSet, kernel: Kernel, *, pairwise: bool, dual: bool = False) -> None:
    """Refuse so many classes that their targets and coefficients would not fit in memory.

    A `dual` model has support vectors even with the linear kernel, and can do without `coef_`.
    """
    (n_samples, n_features), n_classes = data.X.shape, len(data.classes)
    if pairwise:
        is_small = dual and coef_is_large(data)
        per_pair = _FLOATS_PER_PAIR + 2 * n_features * (kernel.is_linear and not is_small)
        per_class = 3 * n_samples + n_classes / 2 * per_pair
    elif kernel.is_linear:
        per_class = n_samples / 2 + 4 * min(n_samples, _LINEAR_ROWS_AT_ONCE) + 3 * n_features
    else:
        per_class = 4 * n_samples
    if n_classes > 2:
        require_memory(
            n_classes * per_class,
            f"A fit to {n_classes:,} classes",
            "Check that y holds class labels, and not a quantity or an ID.",
        )


def coef_is_large(data: TrainingSet) -> bool:
    """Whether dense coefficients for every pair of classes would outweigh the sparse samples."""
    n_pairs = len(data.classes) * (len(data.classes) - 1) // 2
    return sparse.issparse(data.X) and n_pairs * data.X.shape[1] > data.X.nnz


def _signs(is_positive: ndarray) -> ndarray:
    return is_positive.view(np.int8) * np.int8(2) - np.int8(1)


def pair_numbers(n_classes: int) -> ndarray:
    """At [i, j] and [j, i], the position of that pair among all pairs."""
    numbers = np.zeros((n_classes, n_classes), dtype=int)
    numbers[np.triu_indices(n_classes, 1)] = np.arange(n_classes * (n_classes - 1) // 2)
    return numbers + numbers.T


def vote(values: ndarray, n_classes: int) -> ndarray:
    """One against one: each class's wins, with less than half a vote to break ties."""
    wins, margins = np.zeros((2, n_classes, len(values)))
    for value, (first, second) in zip(values.T, combinations(range(n_classes), 2), strict=True):
        wins[first] += value >= 0
        wins[second] += value < 0
        margins[first] += value
        margins[second] -= value
    return (wins + margins / (3 * (np.abs(margins) + 1))).T


def eliminate(values: ndarray, n_classes: int) -> ndarray:
    """The decision DAG: the first class meets the last, and the loser leaves the list.

    A class scores the number of rounds that it survives.
    """
    numbers, rows = pair_numbers(n_classes), np.arange(len(values))
    first, last = np.zeros_like(rows), np.full_like(rows, n_classes - 1)
    scores = np.full((len(values), n_classes), n_classes - 1.0)
    for round_number in range(n_classes - 1):
        first_wins = values[rows, numbers[first, last]] >= 0
        scores[rows, np.where(first_wins, last, first)] = round_number
        first, last = first + ~first_wins, last - first_wins
    return scores
