"""The held-out values of a proximal model on a grid of C and γ, over folds."""

from collections.abc import Callable, Generator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy import ndarray
from sklearn.base import is_classifier

from svmrepro.errors import IllConditionedError
from svmrepro.estimators import multiclass
from svmrepro.estimators.multiclass import Problem
from svmrepro.estimators.proximal_model import draw_centers
from svmrepro.estimators.target_range import TargetRange
from svmrepro.estimators.validation import TrainingSet
from svmrepro.kernels import Kernel, prepare
from svmrepro.solvers import voting
from svmrepro.solvers.proximal import held_out
from svmrepro.solvers.proximal.task import ProximalTask
from svmrepro.solvers.smo.path import FAILED
from svmrepro.solvers.smo.search import FoldRows, HeldOutValues

# Takes the training rows, the held-out rows and a task to the values that `held_out.py` describes.
_Solver = Callable[[ndarray, ndarray, ProximalTask], ndarray]


def search_grid(
    model: Any, kernels: Sequence[Kernel], X: Any, folds: Sequence[FoldRows], Cs: ndarray
) -> Generator[HeldOutValues, None, None]:
    """Yield the values of each fold for the kernel of the smallest γ, then for the next."""
    may_be_low_rank = model.n_centers is None
    for index in sorted(range(len(kernels)), key=lambda g: kernels[g].gamma):
        solver: _Solver = partial(held_out.linear_values, X, Cs)
        if not kernels[index].is_linear:
            points = prepare(kernels[index], X)
            # The rank of a kernel matrix grows with γ.
            basis = held_out.exact_basis(points) if may_be_low_rank else None
            may_be_low_rank = basis is not None
            draw = partial(draw_centers, n_centers=model.n_centers, random_state=model.random_state)
            solver = partial(held_out.kernel_values, points, Cs, draw, basis)
            try:
                model._check_definite(points)
            except IllConditionedError:
                solver = partial(held_out.unsolved, Cs)
        for place, fold in enumerate(folds):
            with np.errstate(invalid="ignore", over="ignore"):
                values = (_of_classes if is_classifier(model) else _of_targets)(model, fold, solver)
            failed = np.isnan(values).reshape(len(Cs), -1).any(axis=1)
            yield HeldOutValues(index, place, np.nan_to_num(values), FAILED * failed)


def _training_rows(fold: FoldRows) -> tuple[ndarray, ndarray, ndarray | None]:
    """The rows that a fold trains on, with their targets, and their weights unless all are 1."""
    rows = np.flatnonzero(fold.weights)
    return rows, fold.targets[rows], None if (fold.weights[rows] == 1).all() else fold.weights[rows]


def _task(model: Any, problem: Problem) -> ProximalTask:
    return ProximalTask(problem.targets, problem.weights, 1.0, model._biased)


def _of_targets(model: Any, fold: FoldRows, solver: _Solver) -> ndarray:
    rows, y, weights = _training_rows(fold)
    span = TargetRange.of(y[:, None])
    values = solver(rows, fold.test, _task(model, Problem(None, span.scaled(y[:, None]), weights)))
    return (values * span.scale + span.offset)[..., 0]


def _of_classes(model: Any, fold: FoldRows, solver: _Solver) -> ndarray:
    """`decision_function` for each C."""
    rows, codes, weights = _training_rows(fold)
    data = TrainingSet(None, np.arange(codes.max() + 1), codes, weights, None)
    n_classes = len(data.classes)
    pairwise = n_classes > 2 and model.multi_class != "ovr"
    parts = [
        solver(problem.select(rows), fold.test, _task(model, problem))
        for problem in multiclass.problems(data, pairwise=pairwise)
    ]
    if not pairwise:
        return parts[0][..., 0] if n_classes == 2 else parts[0]
    combine = voting.vote if model.multi_class == "ovo" else voting.eliminate
    # A vote would hide that one of its pairs has failed.
    by_c = map(np.hstack, zip(*parts, strict=True))
    return np.array([combine(np.nan_to_num(own), n_classes) + 0 * own.sum() for own in by_c])
