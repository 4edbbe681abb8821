"""The problem of `solve_qp` on a stored kernel matrix, solved wholly in compiled code.

Each round takes a working set, whose rows of the matrix are copied to a compact block as they are
needed. There pair steps alternate with Newton steps. Work is counted in rough nanoseconds by a
fixed model, never by a clock, so that results are reproducible.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from svmrepro.kernels.vectors import add_four, add_one
from svmrepro.runtime.compiled import compiled_inner
from svmrepro.solvers.smo.pairs import State, clipped_step, move, violating_pair
from svmrepro.solvers.smo.path_newton import Factor, append, keep_free, newton_steps
from svmrepro.solvers.smo.path_pairs import best_partner, set_barriers, update_and_scan
from svmrepro.solvers.smo.path_sets import LARGEST_SHARE, lately_moved, near_margin

# The entries of `Workspace.meters`.
STEPS, WORK = 0, 1
CREDIT, CREDIT_RATE = 2, 3  # the work that Newton steps may do, earned by the work of pair steps
PAIR_GAIN, PAIR_WORK = 4, 5  # since the last Newton steps
_CLOCK, _REPEATS = 6, 7  # moves in the whole problem, and those of a lately moved multiplier
# The rows of `Workspace.vectors`, after the four of a working set's `State`.
_OWN_DIAGONAL, _OWN_RIDGE, _CHANGE, _NO_RISE, _NO_FALL, _TIMES, DIAGONAL, GUIDE = range(4, 12)
# The rows of `Workspace.indices`.
_ROWS, _PLACE, _LOADED, _MARKS = range(4)

_LEAST_RATE, _HIGHEST_RATE = 3.0, 32.0
_STEPS_BETWEEN_NEWTON = 12
_STEPS_BETWEEN_SETS = 160
# In a large problem, pair steps that keep returning to the same few multipliers get a set of them.
_LARGE, _FEW = 2500, 200


class Workspace(NamedTuple):
    """The memory of one solver. It carries the factor from one call to the next."""

    factor: Factor
    block: ndarray  # flat, for the working set's matrix
    vectors: ndarray
    indices: ndarray
    meters: ndarray

    @staticmethod
    def floats_wanted(n_samples: int) -> int:
        """The most that the factor and the block can use."""
        return Factor.floats_wanted(n_samples) + int((LARGEST_SHARE * n_samples) ** 2)

    @classmethod
    def within(cls, memory: ndarray, n_samples: int) -> "Workspace":
        """An empty workspace, whose two matrices share the flat array `memory`."""
        factor = Factor.within(memory[: 3 * len(memory) // 4], n_samples)
        vectors, indices = np.zeros((12, n_samples)), np.zeros((4, n_samples), int)
        meters = np.zeros(8)
        meters[CREDIT_RATE] = _LEAST_RATE
        return cls(factor, memory[factor.upper.size :], vectors, indices, meters)


class _Part(NamedTuple):
    """A working set, or the whole problem."""

    state: State
    diagonal: ndarray  # with the ridge
    ridge: ndarray
    rows: ndarray  # its positions in the whole problem
    place: ndarray  # the inverse of `rows`, with −1 for the others
    block: ndarray  # flat
    loaded: ndarray  # whether each row of the block is filled in
    matrix: ndarray


@compiled_inner
def solve_stored(
    matrix: ndarray,
    state: State,
    ridge: ndarray,
    space: Workspace,
    tol: float,
    max_steps: int,
    max_work: float,
) -> bool:
    """Improve `state`, and return whether it is finished. If not, `max_work` ran out.

    `matrix` is flat. The caller fills the workspace's DIAGONAL, and its GUIDE with the gradient
    by which to choose the first working set.
    """
    meters, vectors, n = space.meters, space.vectors, len(ridge)
    rows, place, loaded = space.indices[_ROWS], space.indices[_PLACE], space.indices[_LOADED]
    guide = vectors[GUIDE]
    while True:
        i, j = violating_pair(state)
        gap = state.gradient[i] - state.gradient[j]
        if min(i, j) < 0 or not gap > tol or meters[STEPS] >= max_steps:
            return True
        if meters[WORK] >= max_work:
            return False
        size, has_all_violators = _choose(state, guide, i, j, space)
        guide, whole = state.gradient, size == n
        for k in range(n):
            place[k], loaded[k] = -1, whole
        own = State(vectors[0][:size], vectors[1][:size], vectors[2][:size], vectors[3][:size])
        diagonal, own_ridge = vectors[_OWN_DIAGONAL][:size], vectors[_OWN_RIDGE][:size]
        for a in range(size):
            row = np.uint64(rows[a])
            own.beta[a], own.gradient[a] = state.beta[row], state.gradient[row]
            own.lower[a], own.upper[a] = state.lower[row], state.upper[row]
            place[row], diagonal[a], own_ridge[a] = a, vectors[DIAGONAL, row], ridge[row]
        block = matrix if whole else space.block
        part = _Part(own, diagonal, own_ridge, rows[:size], place, block, loaded, matrix)
        stop = min(max_steps, meters[STEPS] + _STEPS_BETWEEN_SETS) if whole else max_steps
        _alternate(part, space, tol if has_all_violators else max(tol, gap / 10), stop, max_work)
        _write_back(part, state, space)


@compiled_inner
def _choose(state: State, guide: ndarray, i: int, j: int, space: Workspace) -> tuple[int, bool]:
    """List a working set that has i and j. Returns its size, and whether it has all violators."""
    n, most, meters = len(guide), int(np.sqrt(len(space.block))), space.meters
    rows, marks, scores = space.indices[_ROWS], space.indices[_MARKS], space.vectors[GUIDE]
    for k in range(n):
        marks[k] = (k == i) | (k == j)
    complete = near_margin(state, guide, (guide[i] + guide[j]) / 2, most - 2, scores, marks)
    if not complete and n > _LARGE and meters[_REPEATS] > _STEPS_BETWEEN_SETS:
        lately_moved(space.vectors[_TIMES], meters[_CLOCK], min(_FEW, most - 2), scores, marks)
    size = meters[_REPEATS] = 0
    for k in range(n):
        rows[size] = k
        size += marks[k]
    meters[WORK] += 10 * n
    if size <= most and (complete or size > 2):
        return size, complete
    for k in range(n):
        rows[k] = k
    return n, True


@compiled_inner
def _load(part: _Part, a: int) -> int:
    """Where a row of the part's matrix, without the ridge, begins in the block."""
    size, n = len(part.rows), len(part.place)
    if not part.loaded[a]:
        source, row = part.matrix[part.rows[a] * n :], part.block[a * size :]
        for b in range(size):
            row[b] = source[np.uint64(part.rows[b])]
        part.loaded[a] = True
    return a * size


@compiled_inner
def _alternate(part: _Part, space: Workspace, tol: float, stop: float, max_work: float) -> None:
    """Take pair steps, and Newton steps as often as their credit allows."""
    state, diagonal, meters, times = part.state, part.diagonal, space.meters, space.vectors[_TIMES]
    no_rise, no_fall = space.vectors[_NO_RISE], space.vectors[_NO_FALL]
    gradient, step_cost = state.gradient, 0.8 * len(diagonal) + 60
    i = j = -1
    while True:
        if (meters[CREDIT] > 0 and _newton(part, space)) or i < 0:
            for k in range(len(diagonal)):
                set_barriers(state, k, no_rise, no_fall)
            i, j = violating_pair(state)
        for _ in range(_STEPS_BETWEEN_NEWTON):
            meters[STEPS] += 1
            meters[WORK] += step_cost
            meters[PAIR_WORK] += step_cost
            meters[CREDIT] += step_cost * meters[CREDIT_RATE]
            # The choice of a pair is exact to about nine digits, so this aims a little lower.
            if min(i, j) < 0 or not gradient[i] - gradient[j] > tol * (1 - 1e-6):
                return
            row_i = part.block[_load(part, i) :]
            partner = best_partner(gradient, i, row_i, diagonal, no_fall)
            j = partner if partner >= 0 and gradient[partner] < gradient[i] else j
            row_j = part.block[_load(part, j) :]
            curvature = diagonal[i] + diagonal[j] - 2.0 * row_i[j]
            step = clipped_step(state, i, j, curvature)
            meters[PAIR_GAIN] += step * (gradient[i] - gradient[j] - step * curvature / 2)
            for k, change in ((i, step), (j, -step)):
                move(state, k, change)
                set_barriers(state, k, no_rise, no_fall)
                gradient[k] -= change * part.ridge[k]
                if len(diagonal) == len(times):
                    meters[_REPEATS] += times[k] > max(0, meters[_CLOCK] - 3 * _FEW)
                    times[k] = meters[_CLOCK] = meters[_CLOCK] + 1
            i, j = update_and_scan(gradient, step, row_i, row_j, gradient[i], no_rise, no_fall)
            if meters[STEPS] >= stop or meters[WORK] >= max_work:
                return


@compiled_inner
def _newton(part: _Part, space: Workspace) -> bool:
    """Bring the factor up to date and take Newton steps, if the credit covers that."""
    beta, gradient, lower, upper = part.state
    factor, place, meters, size = space.factor, part.place, space.meters, len(beta)
    is_new, change, n_free, n_kept = space.indices[_MARKS], space.vectors[_CHANGE][:size], 0, 0
    for a in range(size):
        is_new[a] = (lower[a] < beta[a]) & (beta[a] < upper[a])
        n_free += is_new[a]
    for member in factor.members[: factor.size[0]]:
        n_kept += is_new[place[member]] * (place[member] >= 0)
    change_cost = n_free * (0.07 * n_free + 12)
    updating = (n_free + factor.size[0] - 2 * n_kept) * change_cost
    renewing = 0.4 * n_free * change_cost
    cost = min(updating, renewing) + 0.2 * n_free * size + 3 * change_cost
    if not 2 < n_free <= len(factor.members) or cost > meters[CREDIT]:
        return False
    factor.size[0] *= updating <= renewing
    keep_free(factor, part.state, place)
    for member in factor.members[: factor.size[0]]:
        is_new[place[member]] = False
    for a in range(size):
        change[a] = beta[a]
        if is_new[a]:
            append(factor, part.rows[a], part.block[_load(part, a) :], part.diagonal[a], place)
    steps = newton_steps(factor, part.state, place)
    gain = 0.0
    for a in range(size):
        change[a] -= beta[a]
        if change[a]:
            _load(part, a)
            gain -= change[a] * gradient[a] / 2
            gradient[a] += change[a] * part.ridge[a]
    _add_rows(gradient, part.block, change, is_new)
    for a in range(size):
        gain -= change[a] * gradient[a] / 2
    _charge(meters, steps, cost + 2 * steps * change_cost, gain)
    return True


@compiled_inner
def _charge(meters: ndarray, steps: int, cost: float, gain: float) -> None:
    """Count Newton steps, and allow more of them if they gained nearly as fast as pair steps."""
    meters[STEPS] += steps
    meters[WORK] += cost
    meters[CREDIT] -= cost
    if meters[PAIR_WORK] > 0:
        paid_off = 5 * gain * meters[PAIR_WORK] > meters[PAIR_GAIN] * cost
        rate = meters[CREDIT_RATE] * (2.0 if paid_off else 0.5)
        meters[CREDIT_RATE] = min(max(rate, _LEAST_RATE), _HIGHEST_RATE)
    meters[PAIR_GAIN] = meters[PAIR_WORK] = 0


@compiled_inner
def _write_back(part: _Part, state: State, space: Workspace) -> None:
    """Take the part's multipliers into the whole problem, and update its gradient."""
    change, n = space.vectors[_CHANGE], len(part.place)
    if len(part.rows) < n:
        for k in range(n):
            change[k] = 0.0
        for a, k in enumerate(part.rows):
            change[k] = state.beta[k] - part.state.beta[a]
        n_moved = _add_rows(state.gradient, part.matrix, change, space.indices[_MARKS])
        space.meters[WORK] += n * n_moved
    for a in range(len(part.rows)):
        row = np.uint64(part.rows[a])
        state.beta[row], state.gradient[row] = part.state.beta[a], part.state.gradient[a]


@compiled_inner
def _add_rows(target: ndarray, matrix: ndarray, factors: ndarray, moved: ndarray) -> int:
    """Add the product of a flat matrix with `factors`, and return how many are not zero."""
    n, count = len(target), 0
    for k in range(n):
        moved[count] = k
        count += factors[k] != 0
    for first in range(0, count - 3, 4):
        a, b, c, d = moved[first], moved[first + 1], moved[first + 2], moved[first + 3]
        rows = matrix[a * n :], matrix[b * n :], matrix[c * n :], matrix[d * n :]
        add_four(target, rows, (factors[a], factors[b], factors[c], factors[d]))
    for a in moved[count - count % 4 : count]:
        add_one(target, matrix[a * n :], factors[a])
    return count
