"""The held-out decision values of a classifier or a regressor on a grid of C and γ, over folds.

Each γ has one kernel matrix, which all folds, binary classifiers and values of C and ε share.
"""

import math
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, combinations
from threading import Event
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from svmrepro.errors import IllConditionedError
from svmrepro.kernels import Kernel, Points, prepare
from svmrepro.kernels.precomputed import PrecomputedPoints
from svmrepro.kernels.widths import fill_symmetric, powers, raise_entries
from svmrepro.runtime.threads import serial_blas, spans, start_map
from svmrepro.solvers import voting
from svmrepro.solvers.linear.routes import has_linear_route
from svmrepro.solvers.smo.block.workspace import Scratch
from svmrepro.solvers.smo.certificate import GAP, INTERCEPT, SATURATED, inspect_kernel
from svmrepro.solvers.smo.control import Options
from svmrepro.solvers.smo.formulations import c_svc
from svmrepro.solvers.smo.path import FAILED, INEXACT, Loss, PathSolver, Start, status_of
from svmrepro.solvers.smo.solve import solve
from svmrepro.solvers.smo.train import Classifiers

# The least memory that a thread needs for its working set, as a share of the kernel matrix.
_SPARE = 0.1
_SHARE_OF_MEMORY = 0.8  # the most of the available memory that the matrices take
# Up to this many samples, a fold is solved as quickly from zero as from a shared start.
_FEW_SAMPLES = 500
# With fewer samples than this in a class, Python takes longer for a pair than its path does.
_SMALL_CLASS = 16
# Above this many samples, a problem is easy if all its fits together take fewer steps than it has
# samples. No more than so many fits count, since each C after the first few takes hardly any.
_LEAST_TO_PROBE, _MOST_FITS_TO_COUNT = 2000, 25
# From this many samples in a binary problem, the linear kernel's own solvers beat a stored matrix.
_LEAST_FOR_LINEAR = 2400


class FoldRows(NamedTuple):
    """A split of the samples. Those that it does not train on have a weight of zero."""

    # The classes that it trains on are numbered from 0, and the other samples have −1.
    targets: ndarray
    weights: ndarray
    test: ndarray
    epsilon: float | None = None  # which makes the problem one of regression


class HeldOutValues(NamedTuple):
    """One fold with one kernel. The arrays run over the Cs."""

    kernel_index: int
    fold_index: int
    values: ndarray  # `decision_function` of the fold's test samples
    statuses: ndarray  # positions in STATUSES


def search_grid(
    kernels: Sequence[Kernel],
    X: Any,
    codes: ndarray,
    folds: Sequence[FoldRows],
    Cs: ndarray,
    p: int,
    multi_class: str,
    options: Options,
) -> Generator[HeldOutValues, None, None]:
    """Yield the values of each fold for the kernel of the smallest γ, then for the next.

    `codes` numbers the classes of all samples, and is zero in regression.
    """
    ascending, positions = np.unique(Cs, return_inverse=True)
    # With each class in one run, a pair's part of the matrix is quick to copy.
    order = codes.argsort(kind="stable")
    place = order.argsort()
    folds = [
        FoldRows(fold.targets[order], fold.weights[order], place[fold.test], fold.epsilon)
        for fold in folds
    ]
    n_matrices, spare_floats, threads = _plan_memory(
        options, np.bincount(codes), multi_class, len(kernels), len(folds)
    )
    task = kernels, X, codes, ascending, p, options
    if n_matrices and (_is_for_linear_solvers(*task) or _is_easy(*task, len(folds))):
        n_matrices, spare_floats, threads = 0, 0, 1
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
        problem = points, inspect_kernel(points), ascending, Loss(p), options
        return _Width(PathSolver(*problem, scratch, cancelled, power[rank]), matrix, multi_class)

    def with_start(width: _Width) -> _Width:
        if joint is None or width.matrix is None:
            return width
        return replace(width, start=width.solver.rough_start(*joint, width.matrix))

    def labelled(index: int, solved: Iterator[tuple[ndarray, ndarray]]) -> Iterator[HeldOutValues]:
        for fold, (values, statuses) in enumerate(solved):
            yield HeldOutValues(index, fold, values[positions], statuses[positions])

    # A thread that finds no fold left fills the next matrix, while the others finish theirs.
    under_way: deque[Iterator[HeldOutValues]] = deque()
    with ExitStack() as stack:
        stack.callback(cancelled.set)
        if threads > 1:
            stack.enter_context(serial_blas())
        for rank, index in enumerate(by_gamma):
            [width] = start_map(with_start, [set_up(rank)], threads)
            under_way.append(labelled(index, start_map(width.held_out_values, folds, threads)))
            if len(under_way) >= n_matrices:
                yield from under_way.popleft()
        yield from chain.from_iterable(under_way)


def _joint_problem(codes: ndarray, folds: list[FoldRows]) -> tuple[ndarray, ndarray] | None:
    """The labels and weights of all training samples, if one start can serve many folds."""
    weights = np.max([fold.weights for fold in folds], axis=0)
    agree = all(((fold.weights == weights) | (fold.weights == 0)).all() for fold in folds)
    is_worthwhile = agree and codes.max() == 1 and len(folds) > 2 and len(codes) > _FEW_SAMPLES
    return (np.where(codes == 1, 1.0, -1.0), weights) if is_worthwhile else None


def _is_for_linear_solvers(
    kernels: Sequence[Kernel], X: Any, codes: ndarray, Cs: ndarray, p: int, options: Options
) -> bool:
    size = 2 * len(codes) // (int(codes.max()) + 1)
    if not (kernels[0].is_linear and codes.any() and size >= _LEAST_FOR_LINEAR):
        return False
    return has_linear_route(prepare(kernels[0], X[:size]), p, options)


def _is_easy(
    kernels: Sequence[Kernel],
    X: Any,
    codes: ndarray,
    Cs: ndarray,
    p: int,
    options: Options,
    n_folds: int,
) -> bool:
    """Whether many samples of two classes need so few rows of K that storing it would not pay."""
    if len(codes) <= _LEAST_TO_PROBE or codes.max() != 1:
        return False
    brief = replace(options, max_steps=len(codes) // min(n_folds * len(Cs), _MOST_FITS_TO_COUNT))
    for kernel in sorted(kernels, key=lambda kernel: -kernel.gamma):
        problem = c_svc(prepare(kernel, X), 2.0 * codes - 1, np.full(len(codes), Cs[0]), p)
        try:
            result = solve(problem, brief) if problem.points.row_kind() else None
        except IllConditionedError:
            return False
        if result is None or result.warning or result.summary[GAP] > options.tol:
            return False
    return True


def _plan_memory(
    options: Options, class_sizes: ndarray, multi_class: str, n_kernels: int, n_folds: int
) -> tuple[int, int, int]:
    """How many kernel matrices to store, the floats left for each thread, and the threads."""
    if not options.is_default():
        return 0, 0, 1
    with serial_blas() as most_threads:
        size = (n := int(class_sizes.sum())) ** 2
    budget = options.cache_floats(n * most_threads, _SHARE_OF_MEMORY)
    pairwise = len(class_sizes) > 2 and multi_class != "ovr"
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
    def held_out_values(self, fold: FoldRows) -> tuple[ndarray, ndarray]:
        """For each C, `decision_function` of the fold's test samples, and the worst status."""
        everyone = np.arange(len(fold.targets))
        if fold.epsilon is not None:
            solver = replace(self.solver, loss=Loss(epsilon=fold.epsilon))
            found = solver.solve(everyone, fold.targets, fold.weights, self.matrix)
            return found.outputs[:, fold.test] + found.intercepts[:, None], found.statuses
        n_classes = int(fold.targets.max()) + 1
        if n_classes > 2 and self.multi_class != "ovr":
            return self._by_pairs(fold, n_classes)
        values, statuses = [], []
        for code in range(n_classes == 2, n_classes):
            y = np.where(fold.targets == code, 1.0, -1.0)
            solutions = self.solver.solve(everyone, y, fold.weights, self.matrix, self.start)
            values.append(solutions.outputs[:, fold.test] + solutions.intercepts[:, None])
            statuses.append(solutions.statuses)
        if n_classes == 2:
            return values[0], statuses[0]
        return np.stack(values, -1), np.max(statuses, axis=0)

    def _by_pairs(self, fold: FoldRows, n_classes: int) -> tuple[ndarray, ndarray]:
        points: Points = self.solver.points
        if self.matrix is not None:
            points = PrecomputedPoints(self.matrix, np.arange(len(points)))
        n_Cs = len(self.solver.Cs)
        members = [np.flatnonzero(fold.targets == code) for code in range(n_classes)]
        is_small = sum(map(len, members)) < _SMALL_CLASS * n_classes
        if is_small or self.solver.quality.indefinite:
            betas, intercepts, statuses = self._fit_each_c(fold, members)
        else:
            betas, intercepts, statuses = self._follow_each_pair(fold, members, points)
        combine = voting.vote if self.multi_class == "ovo" else voting.eliminate
        scores = np.empty((n_Cs, len(fold.test), n_classes))
        for part in spans(len(fold.test), max(16, 2**21 // intercepts.size)):
            test = points[fold.test[part]]
            values = np.repeat(intercepts[:, :, None], len(test), axis=2)
            for code, pairs in enumerate(voting.pairs_of_each_class(n_classes)):
                own = test.apply(points[members[code]], betas[code].reshape(len(betas[code]), -1))
                values[pairs] += own.T.reshape(n_classes - 1, n_Cs, -1)
            combined = combine(values.reshape(len(values), -1).T, n_classes)
            scores[:, part] = combined.reshape(n_Cs, -1, n_classes)
        return scores, statuses

    def _follow_each_pair(
        self, fold: FoldRows, members: list[ndarray], points: Points
    ) -> tuple[list[ndarray], ndarray, ndarray]:
        """Each class's multipliers against each other, the intercepts, and the worst statuses.

        The last axis of each runs over the Cs.
        """
        n_Cs = len(self.solver.Cs)
        betas = [np.empty((len(rows), len(members) - 1, n_Cs)) for rows in members]
        intercepts, statuses = [], np.zeros(n_Cs, int)
        largest = max(map(len, members))
        signs = np.repeat([1.0, -1.0], largest)
        for first, second in combinations(range(len(members)), 2):
            rows, split = np.concatenate([members[first], members[second]]), len(members[first])
            y = signs[largest - split :][: len(rows)]
            block = None if self.matrix is None else points[rows].square()
            solutions = self.solver.solve(rows, y, fold.weights[rows], block)
            betas[first][:, second - 1] = solutions.betas[:, :split].T
            betas[second][:, first] = solutions.betas[:, split:].T
            intercepts.append(solutions.intercepts)
            np.maximum(statuses, solutions.statuses, out=statuses)
        return betas, np.array(intercepts), statuses

    def _fit_each_c(
        self, fold: FoldRows, members: list[ndarray]
    ) -> tuple[list[ndarray], ndarray, ndarray]:
        """The same from a plain fit at each C, which solves all pairs at once."""
        solver, k, rows = self.solver, len(members), np.concatenate(members)
        given = partial(c_svc, p=solver.loss.p), solver.points[rows], fold.targets[rows]
        betas = np.zeros((len(rows), k - 1, len(solver.Cs)))
        intercepts, statuses = np.zeros((k * (k - 1) // 2, len(solver.Cs))), []
        for index, C in enumerate(solver.Cs):
            fit = Classifiers(*given, C * fold.weights[rows], solver.options, solver.cancelled)
            try:
                fit.in_pairs()
            except IllConditionedError:
                statuses.append(FAILED)
                continue
            summaries = fit.machines.summaries
            betas[..., index], intercepts[:, index] = (
                fit.machines.multipliers.T,
                summaries[:, INTERCEPT],
            )
            worst = summaries[:, GAP].max(), summaries[:, SATURATED].max()
            statuses.append(INEXACT if fit.warnings else status_of(*worst, solver.options.tol))
        return (
            np.split(betas, np.cumsum([len(own) for own in members[:-1]])),
            intercepts,
            np.array(statuses),
        )
