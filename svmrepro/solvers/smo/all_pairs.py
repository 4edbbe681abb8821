"""One against one: every pair of classes in one computation, with no Python for each pair.

The samples are sorted by class, and small classes are joined into groups. K within a group is
computed once and kept. A task computes K between two groups and solves all their pairs of classes.
"""

from dataclasses import dataclass
from queue import SimpleQueue
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from svmrepro.kernels import Points
from svmrepro.runtime.compiled import compiled
from svmrepro.runtime.threads import parallel_map, serial_blas
from svmrepro.solvers.smo import accuracy, growing
from svmrepro.solvers.smo.class_groups import GROUP_SIZE, ClassGroups
from svmrepro.solvers.smo.class_pair import Blocks, Pair, Workspace, solve_pair, workspace
from svmrepro.solvers.smo.light_samples import with_floor
from svmrepro.solvers.smo.pairs import State, violating_pair
from svmrepro.solvers.smo.solve import Options
from svmrepro.solvers.smo.starts import balance
from svmrepro.solvers.solution import Certificate, Solution

# Beyond this many samples in a pair, shrinking saves more than the shared blocks do.
_LARGEST_PAIR = 2560
# Steps times samples. A task that needs more gives up, which also lets Ctrl-C through in time.
_WORK_PER_TASK = 2**28
_STEP_OVERHEAD = 100  # what a step costs beyond its passes, in samples
# The columns of the table that has a row for each pair.
_INTERCEPT, _GAP, _OBJECTIVE, _DUALITY_GAP, _STEPS, _SATURATED = range(6)


@dataclass(frozen=True, kw_only=True)
class AllPairsSolution(Solution):
    """All the binary classifiers. `support` and `dual_coef.T` are laid out as in `SVC`."""

    support: ndarray
    dual_coef: ndarray
    steps: ndarray  # for each pair
    winning_classes: int  # how many classes have a sample that clearly wins against all others


class _Job(NamedTuple):
    """What the tasks share. Samples are sorted by class, and each task writes its own entries."""

    edges: ndarray  # class c has the samples from edges[c] to edges[c + 1]
    diagonal: ndarray
    limits: ndarray  # on α
    ridge: ndarray
    multipliers: ndarray  # a row for each opposing class: α at the start, and β at the end
    wins: ndarray  # in the same layout, whether the sample is classified correctly
    table: ndarray
    tol: float
    max_steps: int
    error_per_multiplier: float  # a bound on the gradient's rounding error, for Σ|β| = 1


def suits(class_sizes: ndarray, options: Options) -> bool:
    """Whether the default solver is wanted, and the largest pair fits into half the cache."""
    fits = 2 * _floats_per_task(class_sizes) <= options.cache_floats()
    return options.is_default() and fits and _largest_pair(class_sizes) <= _LARGEST_PAIR


def solve_all_pairs(
    points: Points,
    codes: ndarray,
    costs: ndarray,
    p: int,
    options: Options,
    earlier: ndarray | None = None,
) -> AllPairsSolution | None:
    """Solve every pair, with its first class as +1, from the unsigned multipliers `earlier`.

    Returns None unless every pair reaches `tol` with negligible rounding errors and K seems
    semi-definite. `solve_svm` deals with the other cases and names their causes. It is also left
    the large pairs of samples with many features, for which it has a quicker route.
    """
    order, sizes = codes.argsort(kind="stable"), np.bincount(codes)
    if growing.suits(points, int(2 * sizes.mean()), options.cache_floats()):
        return None
    points, costs, n_classes = points[order], costs[order], len(sizes)
    with serial_blas():
        magnitudes, asymmetry, indefinite = accuracy.inspect_kernel(points)
    if indefinite or (np.isinf(costs).any() and np.isfinite(costs).any()) or costs.min() < 1e-280:
        return None
    ridge = 1 / with_floor(costs, codes[order], points) if p == 2 else np.zeros(len(costs))
    shape = (n_classes - 1, len(codes))
    job = _Job(
        edges=np.concatenate([[0], sizes.cumsum()]),
        diagonal=points.diagonal() + ridge,
        limits=costs if p == 1 else np.full(len(costs), np.inf),
        ridge=ridge,
        multipliers=np.zeros(shape) if earlier is None else earlier.take(order, axis=1),
        wins=np.zeros(shape, dtype=bool),
        table=np.empty((n_classes * (n_classes - 1) // 2, 6)),
        tol=options.tol,
        max_steps=options.step_limit(_largest_pair(sizes)),
        error_per_multiplier=float(accuracy.EPSILON * magnitudes.max() + asymmetry),
    )
    with serial_blas() as threads:
        evaluations = _run_tasks(points, job, options.cache_floats(), threads)
    return None if evaluations is None else _solution(job, order, evaluations)


def _largest_pair(class_sizes: ndarray) -> int:
    return int(np.sort(class_sizes)[-2:].sum())


def _floats_per_task(class_sizes: ndarray) -> int:
    """Room for what `solve_pair` needs, and for the three blocks of two groups."""
    group = max(int(class_sizes.max()), min(GROUP_SIZE, int(class_sizes.sum())))
    return _largest_pair(class_sizes) ** 2 + 5 * group**2


def _run_tasks(points: Points, job: _Job, cache_floats: int, threads: int) -> int | None:
    """Returns the entries of K computed, or None as soon as a pair cannot be certified."""
    # Half of the cache keeps the groups' own blocks, and the tasks under way share the other half.
    groups, sizes = ClassGroups(points, job.edges, cache_floats // 2), np.diff(job.edges)
    spaces: SimpleQueue[tuple] = SimpleQueue()
    for _ in range(min(threads, cache_floats // 2 // _floats_per_task(sizes))):
        size = _largest_pair(sizes)
        spaces.put((tuple(workspace(int(sizes.max()), size)), np.empty((5, size))))

    def run(task: tuple[int, int]) -> int | None:
        (g, h), space = task, spaces.get()
        try:
            blocks, evaluations = groups.blocks(g, h)
            classes = groups.classes[g], groups.classes[h]
            more = _solve_groups(tuple(job), *classes, tuple(blocks), space)
            return evaluations + more if more >= 0 else None
        finally:
            spaces.put(space)

    total = groups.n_kept_entries
    for evaluations in parallel_map(run, groups.tasks()):
        if evaluations is None:
            return None
        total += evaluations
    return total


def _solution(job: _Job, order: ndarray, evaluations: int) -> AllPairsSolution:
    largest = np.abs(job.multipliers).max(axis=0)
    used, table = np.flatnonzero(largest), job.table
    certificate = Certificate(
        out_of_steps=False,
        saturated=bool(table[:, _SATURATED].any()),
        kkt_gap=float(table[:, _GAP].max()),
        duality_gap=float(table[:, _DUALITY_GAP].sum()),
        dual_objective=float(table[:, _OBJECTIVE].sum()),
        bounded=largest[used] >= job.limits[used] * (1 - 1e-12),
        steps=int(table[:, _STEPS].sum()),
        kernel_evaluations=evaluations,
    )
    return AllPairsSolution(
        intercept=table[:, _INTERCEPT].copy(),
        support=order[used],
        dual_coef=job.multipliers.take(used, axis=1).T,
        certificate=certificate,
        steps=table[:, _STEPS].astype(int),
        winning_classes=int(np.logical_or.reduceat(job.wins.all(axis=0), job.edges[:-1]).sum()),
    )


@compiled
def _solve_groups(
    fields: tuple, firsts: tuple[int, int], seconds: tuple[int, int], arrays: tuple, memory: tuple
) -> int:
    """Solve the pairs of a class in `firsts` with a later one in `seconds`.

    The plain tuples hold a `_Job`, `Blocks` and a `Workspace` with room for a pair's vectors.
    Returns the entries of K computed, or −1 if a pair fails.
    """
    job, blocks, space, vectors = _Job(*fields), Blocks(*arrays), Workspace(*memory[0]), memory[1]
    edges, work, evaluations = job.edges, _WORK_PER_TASK, 0
    for a in range(firsts[0], firsts[1]):
        for b in range(max(a + 1, seconds[0]), seconds[1]):
            n_first = edges[a + 1] - edges[a]
            size = n_first + edges[b + 1] - edges[b]
            beta, gradient = vectors[0][:size], vectors[1][:size]
            state = State(beta, gradient, vectors[2][:size], vectors[3][:size])
            starts = edges[a] - edges[firsts[0]], edges[b] - edges[seconds[0]]
            pair = Pair(starts, (0 * size, n_first, size), vectors[4])
            start_norm = _pose(job, a, b, state, pair.diagonal)
            allowed = min(job.max_steps, work // (size + _STEP_OVERHEAD))
            steps, computed = solve_pair(state, blocks, pair, space, job.tol, allowed)
            work, evaluations = work - steps * (size + _STEP_OVERHEAD), evaluations + computed
            if not _finish(job, a, b, state, start_norm, steps):
                return -1
    return evaluations


@compiled
def _place(edges: ndarray, a: int, b: int, k: int) -> tuple[int, int, float]:
    """For sample k of the pair, its row and column in `multipliers`, and its label."""
    n_first = edges[a + 1] - edges[a]
    return (b - 1, edges[a] + k, 1.0) if k < n_first else (a, edges[b] + k - n_first, -1.0)


@compiled
def _pose(job: _Job, a: int, b: int, state: State, diagonal: ndarray) -> float:
    """Fill in the pair's problem with a feasible start. Returns a bound on the start's Σ|β|."""
    beta, gradient, lower, upper = state
    norm = 0.0
    for k in range(len(beta)):
        row, sample, label = _place(job.edges, a, b, k)
        limit = job.limits[sample]
        lower[k], upper[k] = min(label * limit, 0.0), max(label * limit, 0.0)
        beta[k], gradient[k] = label * min(job.multipliers[row, sample], limit), label
        diagonal[k], norm = job.diagonal[sample], norm + abs(beta[k])
    if norm:
        balance(beta, lower, upper)
    return norm


@compiled
def _finish(job: _Job, a: int, b: int, state: State, start_norm: float, steps: int) -> bool:
    """Record the pair's solution and certificate. Returns whether it passes `solve_qp`'s checks."""
    beta, gradient, lower, upper = state
    rising, falling = violating_pair(state)
    if min(rising, falling) < 0:
        return False
    n_free, intercept = 0, 0.0
    for k in range(len(beta)):
        if lower[k] < beta[k] < upper[k]:
            n_free, intercept = n_free + 1, intercept + gradient[k]
    intercept = intercept / n_free if n_free else (gradient[rising] + gradient[falling]) / 2
    norm = total = objective = duality_gap = unbounded = their_labels = 0.0
    margin = np.inf
    for k in range(len(beta)):
        row, sample, label = _place(job.edges, a, b, k)
        alpha, limit, ridge = abs(beta[k]), job.limits[sample], job.ridge[sample]
        slack = label * (gradient[k] - intercept) + alpha * ridge  # 1 − y·f(x)
        job.multipliers[row, sample], job.wins[row, sample] = beta[k], slack < 0.99
        norm, total, margin = norm + alpha, total + beta[k], min(margin, 1 - slack)
        objective += beta[k] * (label + gradient[k]) / 2
        if ridge:
            duality_gap += max(slack, 0.0) ** 2 / (2 * ridge) + alpha * (alpha * ridge / 2 - slack)
        else:
            duality_gap += (limit * slack if slack > 0 else 0.0) - alpha * slack
        if alpha < limit * (1 - 1e-12):
            unbounded, their_labels = unbounded + 1, their_labels + label
    if upper[0] == np.inf and not job.ridge[0]:  # the hard margin
        duality_gap = (norm - objective) / margin**2 - objective if margin > 0 else np.inf
    gap = gradient[rising] - gradient[falling]
    record = job.table[a * (2 * len(job.edges) - a - 3) // 2 + b - a - 1]
    record[_INTERCEPT], record[_GAP], record[_STEPS] = intercept, max(gap, 0.0), steps
    record[_OBJECTIVE], record[_DUALITY_GAP] = objective, max(duality_gap, 0.0)
    record[_SATURATED] = abs(their_labels) == unbounded
    error = job.error_per_multiplier * (start_norm + norm) + accuracy.EPSILON * np.sqrt(len(beta))
    is_accurate = error < 1e-3 * job.tol and abs(total) <= 1e-8 * norm
    return gap <= job.tol and is_accurate and np.isfinite(objective)
