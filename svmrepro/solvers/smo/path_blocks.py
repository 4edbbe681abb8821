"""The path along C when the kernel matrix is too large to store.

The part of it near the margin usually fits, and is solved as a stored matrix. Where that part is
too large as well, as at the start, `solve_qp` does the work with its cache of columns.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy import ndarray

from svmrepro.kernels import Points
from svmrepro.solvers.smo.pairs import State, violating_pair
from svmrepro.solvers.smo.path_steps import Path
from svmrepro.solvers.smo.solve import Options, solve_qp

# The share of `cache_size` for a stored block. The rest is for the solver's workspace.
BLOCK_SHARE = 0.6
_MOST_ROUNDS = 30
# A block takes one further sample for this many support vectors.
_SUPPORT_PER_EXTRA = 4
# The gap at which the samples near the margin can be told from the rest.
_ROUGH_GAP = 0.5


def solve_by_blocks(
    path: Path,
    guide: ndarray,
    points: Points,
    options: Options,
    solve_block: Callable[[Path, ndarray], None],
) -> None:
    """Solve the path's present problem. The first block is chosen by the gradient `guide`."""
    beta, gradient, _, _ = state = path.state
    most = int((BLOCK_SHARE * options.cache_megabytes * 2**20 / 8) ** 0.5)
    by_default = options.selection == "second_order" and options.working_set_size is None
    for _ in range(_MOST_ROUNDS if by_default and options.max_steps is None else 0):
        if not (gap := _gap(state)) > options.tol:
            return
        rows, guide = _near_margin(state, guide, most), gradient
        if len(rows):
            part = Path.at_zero(path.y[rows], path.weights[rows], path.Cs[:1], 1)
            own = State(*(vector[rows] for vector in state))
            solve_block(part._replace(state=own, ridge=path.ridge[rows]), points[rows].square())
            change = own.beta - beta[rows]
            moved = np.flatnonzero(change)
            gradient -= points.apply(points[rows[moved]], change[moved])
            beta[rows], gradient[rows] = own.beta, own.gradient
        elif gap > _ROUGH_GAP > options.tol:
            _solve_change(path, points, replace(options, tol=_ROUGH_GAP))
        else:
            break
    _solve_change(path, points, options)


def _gap(state: State) -> float:
    i, j = violating_pair(state)
    return state.gradient[i] - state.gradient[j] if min(i, j) >= 0 else 0.0


def _near_margin(state: State, guide: ndarray, most: int) -> ndarray:
    """The free multipliers, the violators and the next in line; none if they exceed `most`."""
    can_rise, can_fall = state.beta < state.upper, state.beta > state.lower
    free = can_rise & can_fall
    excess = guide - guide[free if free.any() else list(violating_pair(state))].mean()
    slack = np.minimum(np.where(can_rise, -excess, np.inf), np.where(can_fall, excess, np.inf))
    needed = np.count_nonzero(slack <= 0)
    # From zero, every sample is a violator.
    if 1.2 * needed + 32 > most or not state.beta.any():
        return np.empty(0, int)
    size = min(most, needed + np.count_nonzero(state.beta) // _SUPPORT_PER_EXTRA + 32)
    return np.sort(slack.argsort()[:size])


def _solve_change(path: Path, points: Points, options: Options) -> None:
    """Solve for the change in the multipliers, since its gradient at zero is known."""
    beta, gradient, lower, upper = path.state
    fall, rise, ridge = lower - beta, upper - beta, path.ridge if path.squared else None
    result = solve_qp(points, gradient, fall, rise, ridge=ridge, options=options)
    change, gradient[:] = result.beta, result.gradient
    moved = (beta + change).clip(lower, upper)
    beta[:] = np.select([change == fall, change == rise], [lower, upper], moved)
