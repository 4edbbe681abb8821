"""The scores of an `SVM` on a grid of C and γ, over folds, as one computation.

Each γ has one kernel matrix, which all folds, binary classifiers and values of C share.
"""

import math
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import chain, combinations
from threading import Event
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray
from scipy import sparse
from sklearn.base import clone

from svmrepro.errors import InputError
from svmrepro.estimators.classifier import winners
from svmrepro.estimators.grid_scores import FoldScores, HeldOut
from svmrepro.estimators.svm import SVM
from svmrepro.estimators.validation import check_training_set
from svmrepro.kernels import Kernel, Points, prepare
from svmrepro.kernels.precomputed import PrecomputedPoints
from svmrepro.kernels.widths import fill_symmetric, powers, raise_entries
from svmrepro.runtime.memory import available_bytes
from svmrepro.runtime.threads import serial_blas, spans, start_map
from svmrepro.solvers import voting
from svmrepro.solvers.smo.accuracy import inspect_kernel
from svmrepro.solvers.smo.path.solve import FAILED, PathSolver, Start
from svmrepro.solvers.smo.path.workspace import Scratch

# The least memory that a thread needs for its working set, as a share of the kernel matrix.
_SPARE = 0.1
# Up to this many samples, a fold is solved as quickly from zero as from a shared start.
_FEW_SAMPLES = 500


@dataclass(frozen=True)
class Fold:
    """A split of the samples. Those that it does not train on have a weight of zero."""

    classes: ndarray
    codes: ndarray  # for each sample, the position of its label in `classes`, or −1
    weights: ndarray
    test: ndarray
    held_out: HeldOut

    @classmethod
    def of(
        cls, model: SVM, y: ndarray, weights: Any, train: ndarray, test: ndarray, held_out: HeldOut
    ) -> "Fold":
        """Find the classes and their weights from the training samples alone, as a fit would."""
        if len(test) == 0:
            raise InputError("A fold has no held-out samples. Use fewer folds.")
        try:
            reader = SVM(class_weight=model.class_weight)
            own_weights = None if weights is None else weights[train]
            data = check_training_set(reader, np.zeros((len(train), 1)), y[train], own_weights)
        except InputError as error:
            raise InputError(f"A fold cannot be trained on. {error}") from None
        rows, codes = train if data.kept is None else train[data.kept], np.full(len(y), -1)
        codes[rows] = data.codes
        summed = np.bincount(rows, data.weights, len(y)).astype(float)
        return cls(data.classes, codes, summed, test, held_out)


class FoldResult(NamedTuple):
    """One fold at one γ. The arrays run over the Cs."""

    gamma_index: int
    fold_index: int
    scores: ndarray
    statuses: ndarray  # positions in STATUSES
    predictions: ndarray  # the held-out samples' labels
    values: ndarray  # their `decision_function`


def score_grid(
    model: SVM,
    Cs: Sequence[float],
    gammas: Sequence[float | str] | None,
    folds: Iterable[tuple[Any, ndarray, Any, ndarray]],
    scoring: Any = None,
) -> ndarray:
    """The scores, of shape (n_Cs, n_gammas, n_folds), on folds that have features of their own.

    A fold is (X_train, y_train, X_test, y_test). No `gammas` stands for the model's own.
    """
    model._validate_params()
    widths, scorer, scores = [model.gamma] if gammas is None else gammas, FoldScores(scoring), []
    for X_train, y_train, X_test, y_test in folds:
        stack = sparse.vstack if sparse.issparse(X_train) else np.vstack
        y = np.concatenate([y_train, y_test])
        data = check_training_set(SVM(), stack([X_train, X_test]), y, None)
        train, test = np.split(np.arange(len(y)), [len(y_train)])
        fold = Fold.of(model, y, None, train, test, HeldOut(lambda X=X_test: X, y[test]))  # type: ignore[misc]
        own = data.X[train]
        kernels = [clone(model).set_params(gamma=gamma)._make_kernel(own) for gamma in widths]
        results = search(model, data.X, data.codes, np.asarray(Cs, float), kernels, [fold], scorer)
        scores.append([each.scores for each in sorted(results, key=lambda r: r.gamma_index)])
    return np.transpose(scores)


def search(
    model: SVM,
    X: Any,
    codes: ndarray,
    Cs: ndarray,
    kernels: list[Kernel],
    folds: list[Fold],
    score: FoldScores,
) -> Generator[FoldResult, None, None]:
    """Yield the result of each fold for the kernel of the smallest γ, then for the next."""
    ascending, positions = np.unique(Cs, return_inverse=True)
    # With each class in one run, a pair's part of the matrix is quick to copy.
    order = codes.argsort(kind="stable")
    place = order.argsort()
    folds = [
        replace(fold, codes=fold.codes[order], weights=fold.weights[order], test=place[fold.test])
        for fold in folds
    ]
    n_matrices, spare_floats, threads = _plan_memory(
        model, np.bincount(codes), len(kernels), len(folds)
    )
    matrices = [np.empty((len(codes), len(codes))) for _ in range(n_matrices)]
    scratch, cancelled = Scratch(spare_floats), Event()
    joint = _joint_problem(codes[order], folds)
    by_gamma = sorted(range(len(kernels)), key=lambda g: kernels[g].gamma)
    power = powers([kernels[g] for g in by_gamma]) if matrices else [1] * len(kernels)

    @np.errstate(invalid="ignore", over="ignore")
    def set_up(rank: int) -> _Width:
        points = prepare(kernels[by_gamma[rank]], X)[order]
        matrix = matrices[rank % n_matrices] if matrices else None
        if matrix is not None and power[rank] > 1:
            before = matrices[(rank - 1) % n_matrices]
            raise_entries(before, power[rank] // power[rank - 1], matrix)
        elif matrix is not None:
            fill_symmetric(points, matrix)
        problem = points, inspect_kernel(points), ascending, model.p, model._options()
        solver = PathSolver(*problem, scratch, cancelled, power[rank])
        return _Width(solver, matrix, model.multi_class)

    def with_start(width: _Width) -> _Width:
        if joint is None or width.matrix is None:
            return width
        return replace(width, start=width.solver.rough_start(*joint, width.matrix))

    def scored(index: int, solved: Iterator[tuple[ndarray, ndarray]]) -> Iterator[FoldResult]:
        for f, (fold, (values, statuses)) in enumerate(zip(folds, solved, strict=True)):
            predicted = winners(values.reshape(-1, *values.shape[2:])).reshape(len(values), -1)
            with np.errstate(invalid="ignore"):
                scores = score(fold.classes, predicted, values, fold.held_out)
            scores[statuses == FAILED] = np.nan
            labels = fold.classes[predicted[positions]]
            yield FoldResult(
                index, f, scores[positions], statuses[positions], labels, values[positions]
            )

    # A thread that finds no fold left fills the next matrix, while the others finish theirs.
    under_way: deque[Iterator[FoldResult]] = deque()
    with ExitStack() as stack:
        stack.callback(cancelled.set)
        if threads > 1:
            stack.enter_context(serial_blas())
        for rank, index in enumerate(by_gamma):
            [width] = start_map(with_start, [set_up(rank)], threads)
            under_way.append(scored(index, start_map(width.held_out_values, folds, threads)))
            if len(under_way) >= n_matrices:
                yield from under_way.popleft()
        yield from chain.from_iterable(under_way)


def _joint_problem(codes: ndarray, folds: list[Fold]) -> tuple[ndarray, ndarray] | None:
    """The labels and weights of all training samples, if one start can serve many folds."""
    weights = np.max([fold.weights for fold in folds], axis=0)
    agree = all(((fold.weights == weights) | (fold.weights == 0)).all() for fold in folds)
    is_worthwhile = agree and codes.max() == 1 and len(folds) > 2 and len(codes) > _FEW_SAMPLES
    return (np.where(codes == 1, 1.0, -1.0), weights) if is_worthwhile else None


def _plan_memory(
    model: SVM, class_sizes: ndarray, n_kernels: int, n_folds: int
) -> tuple[int, int, int]:
    """How many kernel matrices to store, the floats left for each thread, and the threads."""
    if model.selection != "second_order" or model.working_set_size != "auto":
        return 0, 0, 1
    with serial_blas() as most_threads:
        size = int(class_sizes.sum()) ** 2
    budget = int(model.cache_size * 2**20 / 8)
    if size > 2**22:
        budget = min(budget, int(0.8 * available_bytes() / 8))
    pairwise = len(class_sizes) > 2 and model.multi_class != "ovr"
    pair = int(np.sort(class_sizes)[-2:].sum()) ** 2 * pairwise
    for threads in (most_threads, 1):
        if (room := budget - threads * (pair + int(_SPARE * size))) >= size:
            # Further matrices give work to the threads that one matrix's folds would leave idle.
            wanted = min(threads // math.gcd(threads, n_folds), math.ceil(threads / n_folds) + 1)
            count = min(room // size, n_kernels, wanted)
            return count, (budget - count * size) // threads - pair, threads
    return 0, 0, 1


@dataclass(frozen=True)
class _Width:
    """All the samples under one kernel."""

    solver: PathSolver
    matrix: ndarray | None
    multi_class: str
    start: Start | None = None

    @np.errstate(invalid="ignore", over="ignore")
    def held_out_values(self, fold: Fold) -> tuple[ndarray, ndarray]:
        """For each C, `decision_function` of the fold's test samples, and the worst status."""
        n_classes = len(fold.classes)
        if n_classes > 2 and self.multi_class != "ovr":
            return self._by_pairs(fold)
        everyone, values, statuses = np.arange(len(fold.codes)), [], []
        for code in range(n_classes == 2, n_classes):
            y = np.where(fold.codes == code, 1.0, -1.0)
            solutions = self.solver.solve(everyone, y, fold.weights, self.matrix, self.start)
            values.append(solutions.outputs[:, fold.test] + solutions.intercepts[:, None])
            statuses.append(solutions.statuses)
        if n_classes == 2:
            return values[0], statuses[0]
        return np.stack(values, -1), np.max(statuses, axis=0)

    def _by_pairs(self, fold: Fold) -> tuple[ndarray, ndarray]:
        points: Points = self.solver.points
        if self.matrix is not None:
            points = PrecomputedPoints(self.matrix, np.arange(len(points)))
        n_classes, n_Cs = len(fold.classes), len(self.solver.Cs)
        members = [np.flatnonzero(fold.codes == code) for code in range(n_classes)]
        # For each class, its multipliers against each of the others.
        betas = [np.empty((len(rows), n_classes - 1, n_Cs)) for rows in members]
        intercepts, statuses = [], np.zeros(n_Cs, int)
        for first, second in combinations(range(n_classes), 2):
            rows, split = np.concatenate([members[first], members[second]]), len(members[first])
            y = np.where(np.arange(len(rows)) < split, 1.0, -1.0)
            block = None if self.matrix is None else points[rows].square()
            solutions = self.solver.solve(rows, y, fold.weights[rows], block)
            betas[first][:, second - 1] = solutions.betas[:, :split].T
            betas[second][:, first] = solutions.betas[:, split:].T
            intercepts.append(solutions.intercepts)
            np.maximum(statuses, solutions.statuses, out=statuses)
        combine = voting.vote if self.multi_class == "ovo" else voting.eliminate
        scores = np.empty((n_Cs, len(fold.test), n_classes))
        for part in spans(len(fold.test), max(16, 2**21 // (len(intercepts) * n_Cs))):
            test = points[fold.test[part]]
            values = np.repeat(np.array(intercepts)[:, :, None], len(test), axis=2)
            for code, pairs in enumerate(voting.pairs_of_each_class(n_classes)):
                own = test.apply(points[members[code]], betas[code].reshape(len(betas[code]), -1))
                values[pairs] += own.T.reshape(n_classes - 1, n_Cs, -1)
            combined = combine(values.reshape(len(values), -1).T, n_classes)
            scores[:, part] = combined.reshape(n_Cs, -1, n_classes)
        return scores, statuses
