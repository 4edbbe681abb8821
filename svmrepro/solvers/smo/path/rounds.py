"""The problem of `solve_qp` on a stored kernel matrix, solved wholly in compiled code.

Each round solves for a working set near the margin, usually in single precision. The change then
enters the whole gradient through K itself, in double precision, and only that gradient is trusted.
"""

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled_inner, inlined
from svmrepro.solvers.smo.pairs import State
from svmrepro.solvers.smo.path.bulk import bulk_steps
from svmrepro.solvers.smo.path.members import SIZE, admit, padded, subtract_rows
from svmrepro.solvers.smo.path.pairs import BLOCKED, set_tags
from svmrepro.solvers.smo.path.sets import measure_slack, near_margin, survey
from svmrepro.solvers.smo.path.steps import solve_part
from svmrepro.solvers.smo.path.workspace import (
    BETA,
    CHANGE,
    CHOSEN,
    DIAGONAL,
    GUIDE,
    LOWER,
    MOVED,
    RIDGE,
    SCORES,
    STEPS,
    UPPER,
    WORK,
    Workspace,
)

# Up to this many samples, all are in the working set.
_SMALL = 500
# From this many samples, bulk steps repay their search.
_LEAST_FOR_BULK = 200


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
    """Improve `state`. Returns False if `max_work` ran out. If not, the caller checks the gap.

    The caller fills the workspace's DIAGONAL, and its GUIDE with the gradient by which to choose
    the first working set.
    """
    meters, vectors, n = space.meters, space.vectors, len(ridge)
    chosen, slack = space.indices[CHOSEN], vectors[SCORES][:n]
    may_bulk, guided = n >= _LEAST_FOR_BULK, True
    while True:
        gap, level, n_free, n_support = survey(state, state.gradient)
        if not gap > tol or meters[STEPS] >= max_steps:
            return True
        if meters[WORK] >= max_work:
            return False
        if may_bulk:
            may_bulk = False
            if bulk_steps(matrix, state, ridge, space, level, tol, max_steps, max_work):
                guided = False
                continue
        if guided and n > _SMALL:
            needed = measure_slack(state, vectors[GUIDE], survey(state, vectors[GUIDE])[1], slack)
        else:
            needed = measure_slack(state, state.gradient, level, slack)
        wanted = n if n <= _SMALL else needed + n_free // 4 + n_support // 6 + 32
        admit(space.members, chosen[: near_margin(slack, wanted, chosen)], vectors[DIAGONAL][:n])
        part = _take_part(state, ridge, level, space)
        # The choice of a pair is exact to about three digits, so this aims a little lower.
        solve_part(part, matrix, space, 0.98 * tol, max_steps, max_work)
        gain = _write_back(part, state, ridge, level, matrix, space)
        if not (gain > 0 or (gain == 0 and guided)):  # rounding errors have ended all progress
            return True
        guided = False


@inlined
def _take_part(state: State, ridge: ndarray, level: float, space: Workspace) -> State:
    """Copy the members' vectors. The padding can never move."""
    vectors, size = space.vectors, space.members.counts[SIZE]
    gradient = space.gradient[: padded(size)]
    part = State(vectors[BETA][:size], gradient, vectors[LOWER], vectors[UPPER])
    for a in range(size):
        row = np.uint64(space.members.rows[a])
        part.beta[a], gradient[a] = state.beta[row], state.gradient[row] - level
        part.lower[a], part.upper[a] = state.lower[row], state.upper[row]
        vectors[RIDGE, a] = ridge[row]
        set_tags(part, a, space.tags)
    for a in range(size, len(gradient)):
        gradient[a], space.tags[0, a], space.tags[1, a] = 0.0, BLOCKED, BLOCKED
    return part


@inlined
def _write_back(
    part: State, state: State, ridge: ndarray, level: float, matrix: ndarray, space: Workspace
) -> float:
    """Take the part's multipliers into the whole problem. Returns the gain."""
    moved, change, count = space.indices[MOVED], space.vectors[CHANGE], 0
    for a in range(len(part.beta)):
        k = np.uint64(space.members.rows[a])
        moved[count], change[count], state.beta[k] = k, part.beta[a] - state.beta[k], part.beta[a]
        count += change[count] != 0
    space.meters[WORK] += len(ridge) * (10 + count / 2)
    return subtract_rows(state.gradient, matrix, ridge, moved[:count], change, level)
