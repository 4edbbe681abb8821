"""Many classes as binary problems: splitting them, and joining their solutions."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy import ndarray
from scipy import sparse

from svmrepro.estimators.validation import TrainingSet
from svmrepro.runtime.memory import require_memory
from svmrepro.solvers.solution import Solution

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


Solved = list[tuple[Problem, Solution]]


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


def joined(data: TrainingSet, solved: Solved, *, pairwise: bool) -> Solution:
    """The solutions of `problems` as one, laid out as in `SVC`: the samples are sorted by class."""
    solutions = [solution for _, solution in solved]
    if len(solved) == 1 and solutions[0].support is None:
        return solutions[0]
    intercept = np.concatenate([solution.intercept for solution in solutions])
    coefs = [solution.coef.T for solution in solutions if solution.coef is not None]
    coef = np.concatenate(coefs).T if coefs else None
    warning = next((solution.warning for solution in solutions if solution.warning), "")
    expansions = [
        (problem.in_data(solution.support), dual)
        for problem, solution in solved
        if (dual := solution.dual_coef) is not None
    ]
    if not expansions:
        return Solution(intercept, coef, warning=warning)
    codes, n_classes = data.codes, len(data.classes)
    used = np.zeros(len(codes), dtype=bool)
    for rows, _ in expansions:
        used[rows] = True
    support = np.flatnonzero(used)
    support = support[codes[support].argsort(kind="stable")]
    place = np.empty(len(codes), dtype=int)
    place[support] = np.arange(len(support))
    dual_coef = np.zeros((n_classes - 1 if pairwise else len(intercept), len(support)))
    if pairwise:
        pairs = combinations(range(n_classes), 2)
        for (first, second), (rows, dual) in zip(pairs, expansions, strict=True):
            dual_coef[np.where(codes[rows] == first, second - 1, first), place[rows]] = dual[:, 0]
    else:
        top = 0
        for rows, dual in expansions:
            dual_coef[top : top + dual.shape[1], place[rows]] = dual.T
            top += dual.shape[1]
    return Solution(intercept, coef, support, dual_coef.T, warning=warning)


def require_room(data: TrainingSet, is_linear: bool, *, pairwise: bool, dual: bool = False) -> None:
    """Refuse so many classes that their targets and coefficients would not fit in memory.

    A `dual` model has support vectors even with the linear kernel, and can do without `coef_`.
    """
    (n_samples, n_features), n_classes = data.X.shape, len(data.classes)
    if pairwise:
        is_small = dual and coef_is_large(data)
        per_pair = _FLOATS_PER_PAIR + 2 * n_features * (is_linear and not is_small)
        per_class = 3 * n_samples + n_classes / 2 * per_pair
    elif is_linear:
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
