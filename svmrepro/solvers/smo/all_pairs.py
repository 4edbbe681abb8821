"""The route "all_pairs": every pair of classes in one computation, with no Python for each pair.

The samples are sorted by class, and small classes are joined into groups. A task solves the pairs
of classes between two groups. A sample's K with its own class is computed once for all its pairs.
Where compiled code can compute rows and the classes are large, only the rows that the steps need
are computed. Otherwise BLAS computes K within each group, and between the two groups of a task.
"""

from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations_with_replacement
from queue import SimpleQueue
from threading import Event
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from svmrepro.kernels import Points
from svmrepro.kernels.points import BLOCK, MATRIX, RowSource
from svmrepro.runtime.compiled import compiled, compiled_inner, inlined
from svmrepro.runtime.threads import parallel_map, serial_blas
from svmrepro.solvers import voting
from svmrepro.solvers.smo import certificate
from svmrepro.solvers.smo.certificate import (
    GAP,
    INTERCEPT,
    LENGTH,
    MARGIN,
    NO_RIDGE,
    OUT_OF_STEPS,
    STEPS,
    KernelQuality,
    carried_by,
    certify,
    has_vague_margin,
    is_trusted,
    scaled_tolerance,
)
from svmrepro.solvers.smo.control import Control
from svmrepro.solvers.smo.decomposition import LEAST_FOR_BLOCK, WORK_BEFORE_BLOCK, hand_over
from svmrepro.solvers.smo.indefinite import begin_path, libsvm_steps
from svmrepro.solvers.smo.pairs import State, Terms
from svmrepro.solvers.smo.problem import Problem
from svmrepro.solvers.smo.rows import (
    FINISHED,
    LEAST_CAPACITY,
    NOTHING_SHARED,
    Cache,
    Rows,
    round_rows,
    subtract_rows,
    turn_to,
)
from svmrepro.solvers.smo.starts import fill_sums, make_feasible, shrink_to_best
from svmrepro.solvers.smo.steps import first_turn, take_steps

_GROUP_SIZE = 256
# From this size of class, it is quicker to compute only the rows of K that a pair needs.
_LEAST_CLASS_FOR_ROWS = 64
# Limits on steps × samples. The first is for a large pair of classes, which is only tried in case
# it is easy. The second is for any pair.
_WORK_TO_TRY, _MOST_WORK = 2**18, 2**26
# The entries of `_Space.notes`, on the pair under way.
_TOL, _START_NORM, _STEPS, _ENTRY_ERROR = range(4)
# A sample clearly wins if its decision value, times its label, is above this.
CLEAR_WIN = 0.01


class Machines(NamedTuple):
    """The binary classifiers of one model, which are filled in as they are solved."""

    multipliers: ndarray  # laid out as `dual_coef_`, with a column for every sample
    summaries: ndarray  # for each classifier, as in `certificate.py`
    is_solved: ndarray  # likewise
    is_bounded: ndarray  # for each sample, whether any of its multipliers is at its limit
    may_lose: ndarray  # for each sample, whether any classifier is not clearly right about it

    @classmethod
    def unsolved(cls, multipliers: ndarray, count: int) -> "Machines":
        is_bounded, may_lose = np.zeros((2, multipliers.shape[1]), bool)
        summaries = np.zeros((count, certificate.SUMMARY_SIZE))
        return cls(multipliers, summaries, np.zeros(count, bool), is_bounded, may_lose)


class _Job(NamedTuple):
    """What the tasks share. The first three have a row for a pair's first class and its second."""

    linear: ndarray
    lower: ndarray
    upper: ndarray
    ridge: ndarray
    diagonal: ndarray
    edges: ndarray  # class c has the samples from edges[c] to edges[c + 1]
    terms: Terms
    share: float
    unit: float
    ceiling: float
    is_hard_margin: bool
    by_margin: bool
    is_warm: bool
    follows_libsvm: bool
    shrinking: bool
    tol: float
    max_steps: int
    largest_pair: int  # a larger one is only tried briefly
    most_before_block: int
    errors: tuple


class _Space(NamedTuple):
    """Memory that one pair after another uses."""

    vectors: ndarray  # a pair's `State`, its linear term, its ridge and its diagonal
    active: ndarray  # as in `libsvm_steps`
    progress: ndarray  # likewise, or the schedule of `take_steps`
    moved: ndarray
    notes: ndarray
    matrix: ndarray


@dataclass(frozen=True)
class _Plan:
    """How K is divided and computed."""

    points: Points
    edges: ndarray
    groups: list[tuple[int, int]]  # runs of classes, as the first and one past the last
    largest: int  # the size of the largest pair
    by_rows: bool

    def samples(self, group: int) -> slice:
        first, stop = self.groups[group]
        return slice(int(self.edges[first]), int(self.edges[stop]))


def plan_for(points: Points, sizes: ndarray, largest_pair: int, cache_floats: int) -> _Plan | None:
    """How to solve classes of these sizes, with `points` sorted by class; None if it cannot."""
    edges, groups, first = np.concatenate([[0], sizes.cumsum()]), [], 0
    while first < len(sizes):
        stop = max(first + 1, int(edges.searchsorted(edges[first] + _GROUP_SIZE, "right")) - 1)
        groups.append((first, stop))
        first = stop
    within = sum(int(edges[stop] - edges[first]) ** 2 for first, stop in groups)
    kind, largest = points.row_kind(), sum(sorted(sizes.tolist())[-2:])
    has_room = 2 * within <= cache_floats and largest <= largest_pair
    if (
        has_room
        and kind != MATRIX
        and (not kind or len(points) < _LEAST_CLASS_FOR_ROWS * len(sizes))
    ):
        return _Plan(points, edges, groups, largest, by_rows=False)
    return _Plan(points, edges, groups, largest, by_rows=True) if kind else None


def solve_all_pairs(
    plan: _Plan,
    roles: tuple[Problem, Problem],
    machines: Machines,
    quality: KernelQuality,
    largest_pair: int,
    control: Control,
    folds: ndarray | None = None,
) -> ndarray | None:
    """Solve the pairs, from the unsigned `machines.multipliers` if any is not zero.

    `roles` pose all samples as a first class and as a second. A pair that would need more care
    than `certificate.is_trusted` gives is left unsolved, with its start as it was. Returns
    `_Tasks.held_out_values` if there are `folds`.
    """
    first, options = roles[0], control.options
    is_libsvm = control.is_indefinite and options.libsvm_path
    roles = (first.with_two_sides(), roles[1].with_two_sides()) if is_libsvm else roles
    job = _Job(
        linear=np.array([role.linear for role in roles]),
        lower=np.array([role.lower for role in roles]),
        upper=np.array([role.upper for role in roles]),
        ridge=NO_RIDGE if first.ridge is None else first.ridge,
        diagonal=first.diagonal,
        edges=plan.edges,
        terms=first.terms,
        share=first.share,
        unit=float(first.unit),
        ceiling=float(first.ceiling),
        is_hard_margin=first.is_hard_margin,
        by_margin=first.by_margin,
        is_warm=bool(machines.multipliers.any()),
        follows_libsvm=is_libsvm,
        shrinking=bool(options.shrinking),
        tol=options.tol,
        max_steps=control.max_steps,
        largest_pair=largest_pair,
        most_before_block=max(64, WORK_BEFORE_BLOCK // plan.largest),
        errors=quality.errors(in_single=is_libsvm),
    )
    (tasks := _Tasks(plan, job, machines, control)).run()
    return None if folds is None else tasks.held_out_values(folds)


class _Tasks:
    """Half of the cache keeps K within the classes, and the tasks under way share the rest."""

    def __init__(self, plan: _Plan, job: _Job, machines: Machines, control: Control) -> None:
        self._plan, self._job, self._machines, self._control = plan, job, machines, control
        self._size = plan.largest
        # A task's memory must not depend on the number of threads, since its steps can.
        self._floats = min(self._size**2, control.cache_floats // 8)
        self._source = plan.points.row_source() if plan.by_rows else RowSource()
        self._squares: list[ndarray] = []
        self._shared = NOTHING_SHARED if plan.by_rows else self._fill_squares()
        self._workers: SimpleQueue[tuple] = SimpleQueue()
        self._cancelled = Event()

    def run(self) -> None:
        groups, half = self._plan.groups, self._control.cache_floats // 2
        pairs = combinations_with_replacement(range(len(groups)), 2)
        tasks = [(g, h) for g, h in pairs if groups[h][1] - groups[g][0] > 1]
        with serial_blas() as threads:
            count = max(1, min(threads, len(tasks), half // max(1, 2 * self._floats)))
            for _ in range(count):
                self._workers.put(self._new_worker(half // count))
            try:
                self._control.evaluations += sum(parallel_map(self._solve, tasks))
            finally:
                self._cancelled.set()

    def held_out_values(self, folds: ndarray) -> ndarray | None:
        """As `Solution.held_out`, if one block holds all of K and every pair can be solved here.

        For so few samples, setting up a fit to each fold would take far longer than its steps.
        """
        job, sizes = self._job, np.diff(self._plan.edges)
        if len(self._squares) != 1 or sizes.min() == 1:
            return None
        self._cancelled.clear()
        pairs = voting.pairs_of_each_class(len(sizes)).repeat(sizes, axis=0)
        values, of_sides = np.empty(pairs.shape), np.resize(folds, job.lower.shape[1])
        for fold in range(folds.max() + 1):
            lower, upper = np.where(of_sides == fold, 0.0, (job.lower, job.upper))
            self._job = job._replace(lower=lower, upper=upper)
            count = len(self._machines.summaries)
            self._machines = machines = Machines.unsolved(np.zeros(pairs.shape[::-1]), count)
            self._solve((0, 0))
            if not machines.is_solved.all():
                return None
            rows = np.flatnonzero(folds == fold)
            sums = machines.summaries[None, :, INTERCEPT].repeat(len(rows), axis=0)
            terms = self._squares[0][rows], machines.multipliers.T.copy(), job.edges
            voting.add_to_pairs(*terms, np.empty(len(sizes) - 1), sums)
            if job.by_margin:
                sums /= machines.summaries[:, MARGIN]
            values[rows] = sums[np.arange(len(rows))[:, None], pairs[rows]]
        return values

    def _fill_squares(self) -> tuple[ndarray, ndarray]:
        """Compute K within each group. Returns it in the form that a cache shares."""
        plan = self._plan
        parts = [plan.samples(group) for group in range(len(plan.groups))]
        sizes = [part.stop - part.start for part in parts]
        memory, top = np.empty(sum(size**2 for size in sizes)), 0
        starts = plan.edges[:-1].repeat(plan.edges[1:] - plan.edges[:-1])
        for part, size in zip(parts, sizes, strict=True):
            self._squares.append(memory[top : top + size**2].reshape(size, size))
            starts[part] += top - part.start + size * np.arange(size)
            top += size**2
        list(
            parallel_map(
                lambda g: plan.points[parts[g]].square(self._squares[g]), range(len(parts))
            )
        )
        self._control.evaluations += len(memory)
        return memory, np.append(starts, top)

    def _new_worker(self, most_shared: int) -> tuple[_Space, tuple[ndarray, ndarray]]:
        size, shared, edges = self._size, self._shared, self._plan.edges
        if self._plan.by_rows and self._source.kind != MATRIX:
            within = int((np.diff(edges) ** 2).sum())
            shared = np.empty(min(within, most_shared)), np.append(np.full(edges[-1], -1), 0)
        matrix = np.empty((max(LEAST_CAPACITY, self._floats // size), size))
        vectors, active = np.empty((7, 2 * size)), np.empty((2, 2 * size))
        moved = np.empty(2 * size, int)
        return _Space(vectors, active, np.empty(4, int), moved, np.empty(4), matrix), shared

    def _solve(self, task: tuple[int, int]) -> int:
        """Solve the pairs of classes between two groups. Returns the entries of K computed."""
        plan, job, (g, h), evaluations = self._plan, self._job, task, np.zeros(1, int)
        space, shared = worker = self._workers.get()
        try:
            source, computed = self._source, 0
            if not plan.by_rows:
                left, right = plan.samples(g), plan.samples(h)
                block = self._squares[g] if g == h else plan.points[left].block(plan.points[right])
                source = RowSource(BLOCK, block, np.array([left.start, right.start]))
                computed = block.size * (g != h)
            memory = space.matrix, space.vectors[6, : self._size]
            cache = Cache(*memory, source, evaluations, shared=shared)
            given = tuple(job), tuple(self._machines), tuple(space), cache.table
            pair = -1, -1
            with suppress(CancelledError):
                while (pair := _solve_pairs(*given, plan.groups[g], plan.groups[h], pair))[0] >= 0:
                    state, rows = _views.py_func(job, space, cache.table, *pair)
                    self._hand_over(state, rows, space.notes)
            return int(evaluations[0]) if plan.by_rows else computed
        finally:
            self._workers.put(worker)

    def _hand_over(self, state: State, rows: Rows, notes: ndarray) -> None:
        outer, job = self._control, self._job
        limits = self._floats, job.max_steps, job.ceiling, outer.is_indefinite
        control = Control(outer.options, *limits, self._cancelled, int(notes[_STEPS]))
        hand_over(state, rows, job.terms, outer.cache_floats // 8, notes[_TOL], control)
        notes[_STEPS] = control.steps


@compiled
def _solve_pairs(
    job_fields: tuple,
    machine_fields: tuple,
    space_fields: tuple,
    table: ndarray,
    firsts: tuple[int, int],
    seconds: tuple[int, int],
    resumed: tuple[int, int],
) -> tuple[int, int]:
    """Solve the pairs of a class in `firsts` with a later one in `seconds`. Returns (−1, −1).

    It returns a pair that needs many steps instead. The caller finishes that, and calls again with
    it as `resumed`.
    """
    job, machines, space = _Job(*job_fields), Machines(*machine_fields), _Space(*space_fields)
    for a in range(max(firsts[0], resumed[0]), firsts[1]):
        for b in range(resumed[1] if a == resumed[0] else max(a + 1, seconds[0]), seconds[1]):
            state, rows = _views(job, space, table, a, b)
            if (a, b) != resumed:
                if not _pose(job, machines, space, state, rows, a, b):
                    continue
                n, tol, limit = len(state.gradient), space.notes[_TOL], job.max_steps
                count, progress = min(_steps_at_first(job, n), limit), space.progress
                if job.follows_libsvm:
                    begin_path(state, space.active, progress)
                    given = state, rows, job.terms, space.active, progress, job.shrinking
                    steps, outcome = libsvm_steps(*given, tol, count)
                    if outcome == FINISHED and _returns_to_double(job, space, state, rows):
                        begin_path(state, space.active, progress)
                        more, outcome = libsvm_steps(*given, tol, count - steps)
                        steps += more
                else:
                    progress[0] = progress[1] = first_turn(n)
                    steps, outcome = take_steps(state, rows, job.terms, progress, tol, limit, count)
                space.notes[_STEPS] = steps
                if outcome != FINISHED and steps < limit:
                    if job.follows_libsvm or n > job.largest_pair:
                        continue
                    return a, b
            _record(job, machines, space, state, a, b)
    return -1, -1


@inlined
def _views(job: _Job, space: _Space, table: ndarray, a: int, b: int) -> tuple[State, Rows]:
    """The state and the rows of a pair, whose first class comes first."""
    edges, vectors = job.edges, space.vectors
    n = edges[a + 1] - edges[a] + edges[b + 1] - edges[b]
    size = n * (job.lower.shape[1] // edges[-1])
    state = State(vectors[0][:size], vectors[1][:n], vectors[2][:size], vectors[3][:size])
    return state, (space.matrix, vectors[6][:n], table)


@inlined
def _place(edges: ndarray, a: int, b: int, k: int) -> tuple[int, int, int]:
    """For sample k of the pair, its row and column in `multipliers`, and its role."""
    split = edges[a + 1] - edges[a]
    return (b - 1, edges[a] + k, 0) if k < split else (a, edges[b] + k - split, 1)


@inlined
def _pose(
    job: _Job, machines: Machines, space: _Space, state: State, rows: Rows, a: int, b: int
) -> bool:
    """Fill in the pair's problem and its start. Returns whether it is feasible."""
    (beta, gradient, lower, upper), n = state, len(state.gradient)
    linear, ridge, diagonal = space.vectors[4][:n], space.vectors[5], rows[1]
    for k in range(n):
        row, sample, role = _place(job.edges, a, b, k)
        gradient[k] = linear[k] = job.linear[role, sample]
        diagonal[k], ridge[k] = job.diagonal[sample], job.ridge[sample] if len(job.ridge) else 0.0
        for side in range(len(beta) // n):
            own, given = side * n + k, side * job.edges[-1] + sample
            lower[own], upper[own] = job.lower[role, given], job.upper[role, given]
            beta[own] = (1 - 2 * role) * machines.multipliers[row, sample]
    turn_to(rows[2], job.edges[a], job.edges[a + 1] - job.edges[a], job.edges[b], n)
    if job.follows_libsvm:
        round_rows(rows[2], job.follows_libsvm)
    space.notes[_ENTRY_ERROR] = job.errors[2]
    if job.is_warm:
        make_feasible(state)
    if job.share and not fill_sums(state, job.share, job.terms[1], space.moved[:0]):
        return False
    norm = _subtract_outputs(space, state, rows) if job.is_warm or job.share else 0.0
    if job.is_warm and job.ceiling < np.inf:
        shrink_to_best(state, linear)
    space.notes[_TOL] = scaled_tolerance(job.tol, job.unit, linear, gradient)
    space.notes[_START_NORM] = norm
    return True


@compiled_inner
def _subtract_outputs(space: _Space, state: State, rows: Rows) -> float:
    """Turn a gradient that holds the linear term into that of the multipliers. Returns Σ|β|."""
    beta, moved, changes, count, norm = state.beta, space.moved, space.active[0], 0, 0.0
    for k in range(len(beta)):
        moved[count], changes[count] = k, beta[k]
        count, norm = count + (beta[k] != 0), norm + abs(beta[k])
    subtract_rows(rows, moved[:count], changes, state.gradient)
    return norm


@compiled_inner
def _returns_to_double(job: _Job, space: _Space, state: State, rows: Rows) -> bool:
    """If LIBSVM's single precision could matter at this `tol`, compute the gradient without it."""
    squares, (magnitude, _, entry_error) = 0.0, job.errors
    for value in state.beta:
        squares += value * value
    if entry_error * magnitude * np.sqrt(squares) < space.notes[_TOL] / 40:
        return False
    round_rows(rows[2], not job.follows_libsvm)
    space.notes[_ENTRY_ERROR] = 0.0
    for k in range(len(state.gradient)):
        state.gradient[k] = space.vectors[4, k]
    _subtract_outputs(space, state, rows)
    return True


@inlined
def _steps_at_first(job: _Job, n: int) -> int:
    """The steps after which a pair of this size is handed over, or left to the other routes."""
    if n > job.largest_pair:
        return min(_WORK_TO_TRY // n, n // 16)
    if n < LEAST_FOR_BLOCK or job.follows_libsvm:
        return min(50 * n + 1000, _MOST_WORK // n)
    return min(first_turn(n), job.most_before_block)


@compiled_inner
def _record(job: _Job, machines: Machines, space: _Space, state: State, a: int, b: int) -> None:
    """Keep the pair's solution, unless `solve` would have to look at it more closely."""
    (beta, gradient, lower, upper), n, notes = state, len(state.gradient), space.notes
    number = a * (2 * len(job.edges) - a - 3) // 2 + b - a - 1
    linear, ridge, summary = space.vectors[4][:n], space.vectors[5], machines.summaries[number]
    vectors = linear, ridge[: min(n, len(job.ridge))], space.vectors[6][:n]
    certify(state, *vectors, job.terms, job.is_hard_margin, summary)
    is_open, summary[STEPS] = summary[GAP] > notes[_TOL], notes[_STEPS]
    summary[OUT_OF_STEPS] = is_capped = is_open and notes[_STEPS] >= job.max_steps
    carried = carried_by(notes[_START_NORM], summary)
    errors = job.errors[0], job.errors[1], notes[_ENTRY_ERROR]
    is_sound = is_trusted(summary, errors, carried, np.sqrt(n), notes[_TOL])
    if job.by_margin:
        is_vague = has_vague_margin(summary) and not (job.follows_libsvm or is_capped)
        is_sound = is_sound and summary[MARGIN] != 0 and not is_vague
    if not (is_sound and is_open == is_capped and summary[LENGTH] < job.ceiling):
        return
    machines.is_solved[number] = True
    for k in range(n):
        row, sample, role = _place(job.edges, a, b, k)
        last = len(beta) - n + k
        machines.multipliers[row, sample] = net = beta[k] + (beta[last] if last > k else 0.0)
        value = linear[k] - gradient[k] - ridge[k] * net + summary[INTERCEPT]
        # These flags need no lock, since every thread only ever sets them to True.
        if abs(net) >= max(upper[k], -lower[last]):
            machines.is_bounded[sample] = True
        if not (1 - 2 * role) * value > CLEAR_WIN:
            machines.may_lose[sample] = True
