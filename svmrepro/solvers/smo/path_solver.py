"""The problem of `solve_qp` on a stored kernel matrix, solved wholly in compiled code.

Each round takes the multipliers nearest to the margin as a working set, whose rows of the matrix
are copied to a compact block as they are needed. There pair steps alternate with Newton steps.
Work is counted in nanoseconds by a fixed model, never by a clock, so results are reproducible.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from svmrepro.kernels.vectors import add_four, add_one
from svmrepro.runtime.compiled import compiled
from svmrepro.solvers.smo.pairs import State, best_partner, clipped_step, take_step, violating_pair
from svmrepro.solvers.smo.path_newton import Factor, append, keep_free, newton_steps

# The entries of `Workspace.meters`. Credit is the work that Newton steps may still do.
STEPS, WORK, CREDIT = range(3)
_PAIR_STEPS_AT_ONCE = 24


class Workspace(NamedTuple):
    """The memory of one solver. It carries the factor from one call to the next."""

    factor: Factor
    block: ndarray  # flat, for the working set's matrix
    vectors: ndarray
    indices: ndarray
    meters: ndarray
    T: ndarray

    @classmethod
    def empty(cls, n_samples: int, n_floats: int) -> "Workspace":
        """For a problem of `n_samples`, with at most about `n_floats` in its two matrices."""
        factor = Factor.empty(n_samples, n_floats // 2)
        block = np.empty(min(n_floats - factor.upper.size, int((T[0] * n_samples) ** 2)))
        vectors, indices = np.zeros((9, n_samples)), np.zeros((4, n_samples), int)
        return cls(factor, block, vectors, indices, np.zeros(3), T)

T = np.array([0.6, 1.0, 1.0, 0.3, 32, 0.5, 150, 0, 0, 0, 0, 0.])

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


@compiled
def solve_stored(
    matrix: ndarray,
    state: State,
    diagonal: ndarray,
    ridge: ndarray,
    guide: ndarray,
    space: Workspace,
    tol: float,
    max_steps: int,
    max_work: float,
) -> bool:
    """Improve `state`, and return whether it is finished. If not, `max_work` ran out.

    `matrix` is flat. The first working set is chosen by the gradient `guide`.
    """
    meters, n = space.meters, len(diagonal)
    rows, place, loaded = space.indices[0], space.indices[1], space.indices[2]
    while True:
        i, j = violating_pair(state)
        gap = state.gradient[i] - state.gradient[j]
        if min(i, j) < 0 or not gap > tol or meters[STEPS] >= max_steps:
            return True
        if meters[WORK] >= max_work:
            return False
        size = _choose(state, guide, i, j, space)
        guide, whole = state.gradient, size == n
        for k in range(n):
            place[k], loaded[k] = -1, whole
        vectors = space.vectors
        own = State(vectors[0][:size], vectors[1][:size], vectors[2][:size], vectors[3][:size])
        own_diagonal, own_ridge = vectors[4][:size], vectors[5][:size]
        for a, k in enumerate(rows[:size]):
            own.beta[a], own.gradient[a] = state.beta[k], state.gradient[k]
            own.lower[a], own.upper[a] = state.lower[k], state.upper[k]
            place[k], own_diagonal[a], own_ridge[a] = a, diagonal[k], ridge[k]
        block = matrix if whole else space.block
        part = _Part(own, own_diagonal, own_ridge, rows[:size], place, block, loaded, matrix)
        # The whole problem is soon looked at again, since a working set may then serve.
        stop = min(max_steps, meters[STEPS] + space.T[6]) if whole else max_steps
        _alternate(part, space, tol, stop, max_work)
        _write_back(part, state, space)


@compiled
def _choose(state: State, guide: ndarray, i: int, j: int, space: Workspace) -> int:
    """List the working set, which has i and j, in the first row of indices. Returns its size."""
    beta, _, lower, upper = state
    n, rows, slack, T = len(beta), space.indices[0], space.vectors[6], space.T
    level, n_free, n_support = 0.0, 0, 0
    for k in range(n):
        is_free = (lower[k] < beta[k]) & (beta[k] < upper[k])
        level += guide[k] * is_free
        n_free += is_free
        n_support += beta[k] != 0
    level = level / n_free if n_free else (guide[i] + guide[j]) / 2
    for k in range(n):
        rising = level - guide[k] if beta[k] < upper[k] else np.inf
        slack[k] = min(rising, guide[k] - level if beta[k] > lower[k] else np.inf)
    slack[i] = slack[j] = 0.0
    needed = _count_up_to(slack, 0.0)
    wanted = needed + T[2] * n_free + T[3] * (n_support - n_free) + T[4]
    most = int(np.sqrt(len(space.block)))
    if min(wanted, 1.25 * needed + 32) > most:
        for k in range(n):
            rows[k] = k
        return n
    low, high = 0.0, 2.0
    for _ in range(10):
        middle = (low + high) / 2
        low, high = (middle, high) if _count_up_to(slack, middle) <= min(wanted, most) else (low, middle)
    size = 0
    for k in range(n):
        rows[size] = k
        size += slack[k] <= low
    space.meters[WORK] += 10 * n
    return size


@compiled
def _count_up_to(values: ndarray, limit: float) -> int:
    count = 0
    for k in range(len(values)):
        count += values[k] <= limit
    return count


@compiled
def _load(part: _Part, a: int) -> int:
    """Where a row of the part's matrix, without the ridge, begins in the block."""
    size, n = len(part.rows), len(part.place)
    row = part.block[a * size : (a + 1) * size]
    if not part.loaded[a]:
        source = part.matrix[part.rows[a] * n :]
        for b in range(size):
            row[b] = source[np.uint64(part.rows[b])]
        part.loaded[a] = True
    return a * size


@compiled
def _alternate(part: _Part, space: Workspace, tol: float, stop: float, max_work: float) -> None:
    """Give pair steps and Newton steps about equal time, since either may be the quicker."""
    state, diagonal, ridge, meters = part.state, part.diagonal, part.ridge, space.meters
    gradient, step_cost = state.gradient, 1.8 * len(diagonal) + 60
    i, j = violating_pair(state)
    while True:
        if meters[CREDIT] > 0 and _newton(part, space):
            i, j = violating_pair(state)
        for _ in range(_PAIR_STEPS_AT_ONCE):
            row_i = part.block[_load(part, max(i, 0)) :]
            # The choice of a pair is exact to about nine digits, so this aims a little lower.
            if min(i, j) < 0 or not gradient[i] - gradient[j] > tol * (1 - 1e-6):
                meters[WORK] += step_cost
                meters[STEPS] += 1
                return
            j = best_partner(state, i, row_i, diagonal)
            step = clipped_step(state, i, j, diagonal[i] + diagonal[j] - 2.0 * row_i[j])
            gradient[i] -= step * ridge[i]
            gradient[j] += step * ridge[j]
            i, j = take_step(state, i, j, step, row_i, part.block[_load(part, j) :])
            meters[STEPS] += 1
            meters[WORK] += step_cost
            meters[CREDIT] += step_cost * space.T[1]
            if meters[STEPS] >= stop or meters[WORK] >= max_work:
                return


@compiled
def _newton(part: _Part, space: Workspace) -> bool:
    """Bring the factor up to date and take Newton steps, if the credit covers that."""
    beta, gradient, lower, upper = part.state
    factor, place, meters, size = space.factor, part.place, space.meters, len(beta)
    is_new, n_free = space.indices[3], 0
    for a in range(size):
        is_new[a] = (lower[a] < beta[a]) & (beta[a] < upper[a])
        n_free += is_new[a]
    if not 2 < n_free <= len(factor.members):
        return False
    n_kept = 0
    for member in factor.members[: factor.size[0]]:
        if place[member] >= 0:
            n_kept += is_new[place[member]]
    change_cost = n_free * (0.07 * n_free + 12)
    updating = (n_free + factor.size[0] - 2 * n_kept) * change_cost
    renewing = 0.4 * n_free * change_cost
    cost = min(updating, renewing) + 0.2 * n_free * size + 3 * change_cost
    if cost > meters[CREDIT]:
        return False
    if renewing < updating:
        factor.size[0] = 0
    keep_free(factor, part.state, place)
    for member in factor.members[: factor.size[0]]:
        is_new[place[member]] = False
    change = space.vectors[7][:size]
    for a in range(size):
        change[a] = beta[a]
        if is_new[a]:
            append(factor, part.rows[a], part.block[_load(part, a) :], part.diagonal[a], place)
    steps = newton_steps(factor, part.state, place)
    for a in range(size):
        change[a] -= beta[a]
        if change[a]:
            _load(part, a)
            gradient[a] += change[a] * part.ridge[a]
    _add_rows(gradient, part.block, change, is_new)
    cost += 2 * steps * change_cost
    meters[STEPS] += steps
    meters[WORK] += cost
    meters[CREDIT] -= cost
    return True


@compiled
def _write_back(part: _Part, state: State, space: Workspace) -> None:
    """Take the part's multipliers into the whole problem, and update its gradient."""
    change, n = space.vectors[7], len(part.place)
    if len(part.rows) < n:
        for k in range(n):
            change[k] = 0.0
        for a, k in enumerate(part.rows):
            change[k] = state.beta[k] - part.state.beta[a]
        space.meters[WORK] += n * _add_rows(state.gradient, part.matrix, change, space.indices[3])
    for a, k in enumerate(part.rows):
        state.beta[k], state.gradient[k] = part.state.beta[a], part.state.gradient[a]


@compiled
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
