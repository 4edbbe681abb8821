"""Solves the problem of one pair of classes in compiled code.

Few of a pair's samples become support vectors. So the steps are taken in a working set that
grows by the worst violators, and only its members need K with the other class.
"""

from typing import NamedTuple

import numpy as np
from numpy import ndarray

from svmrepro.kernels.rows import two_rbf_rows
from svmrepro.kernels.vectors import add_four, add_one
from svmrepro.runtime.compiled import compiled, inlined
from svmrepro.solvers.smo.pairs import State
from svmrepro.solvers.smo.stored import solve_stored

# Up to this size, a pair is solved whole: a working set would cost more than it saves.
_SMALL_PAIR = 128
_GROWTH = 16  # each class adds two samples, and two more for this many members
_PROGRESS = 0.3  # the share of the gap to which a set is solved before it grows again


class Blocks(NamedTuple):
    """K for two groups of samples. A tuple has an entry for each group, or side."""

    squares: tuple[ndarray, ndarray]  # K within a group
    cross: ndarray  # K between them. If it is empty, its rows are computed from what follows.
    features: tuple[ndarray, ndarray]  # as in ColumnSource
    norms: tuple[ndarray, ndarray]
    gamma: float  # of the RBF kernel


class Pair(NamedTuple):
    """Two classes, one of each group. Their samples are numbered with the first class first."""

    starts: tuple[int, int]  # where each class begins in its group
    edges: tuple[int, int, int]  # side s has the samples from edges[s] to edges[s + 1]
    diagonal: ndarray  # of K + diag(ridge)


class Workspace(NamedTuple):
    """The working set, in memory that one pair after another can use."""

    members: ndarray  # the samples, in the order of their entry
    slots: ndarray  # for each sample its row of `across`, or −1 if it is not a member
    counts: ndarray  # the members on each side
    across: ndarray  # for each side and member, K with the other class
    matrix: ndarray  # K + diag(ridge) among the members
    vectors: ndarray  # the members' `State` and diagonal
    change: ndarray  # in each member's multiplier
    chosen: ndarray  # the samples that are about to enter


def workspace(largest_class: int, largest_pair: int) -> Workspace:
    members, slots, chosen = np.empty((3, largest_pair), np.int64)
    across = np.empty((2, largest_class + 1, largest_class))
    matrix, vectors = np.empty((largest_pair, largest_pair)), np.empty((5, largest_pair))
    counts, change = np.zeros(2, np.int64), np.empty(largest_pair)
    return Workspace(members, slots, counts, across, matrix, vectors, change, chosen)


@inlined
def solve_pair(
    state: State, blocks: Blocks, pair: Pair, space: Workspace, tol: float, max_steps: int
) -> tuple[int, int]:
    """Solve from a feasible β, with `state.gradient` holding the labels.

    Returns the steps taken and the entries of K computed. The caller must check the gap.
    """
    if len(state.beta) <= _SMALL_PAIR and len(blocks.cross):
        _copy_matrix(blocks, pair, space.matrix)
        for k in range(len(state.beta)):
            if state.beta[k]:
                add_one(state.gradient, space.matrix[k], -state.beta[k])
        _shrink_start(state, pair.edges[1])
        return solve_stored(state, space.matrix, pair.diagonal, tol, max_steps), 0
    steps = _grow(state, blocks, pair, space, tol, max_steps)
    _, n_first, size = pair.edges
    computed = space.counts[0] * (size - n_first) + space.counts[1] * n_first
    return steps, 0 if len(blocks.cross) else computed


@inlined
def _copy_matrix(blocks: Blocks, pair: Pair, matrix: ndarray) -> None:
    (first, second), (_, n_first, size) = pair.starts, pair.edges
    for k in range(n_first):
        _copy(blocks.squares[0][first + k][first:], matrix[k][:n_first])
        _copy(blocks.cross[first + k][second:], matrix[k][n_first:size])
    for k in range(n_first, size):
        _copy(matrix[:, k], matrix[k][:n_first])
        _copy(blocks.squares[1][second + k - n_first][second:], matrix[k][n_first:size])
    for k in range(size):
        matrix[k, k] = pair.diagonal[k]


@inlined
def _copy(source: ndarray, target: ndarray) -> None:
    for k in range(len(target)):
        target[k] = source[k]


@compiled
def _shrink_start(state: State, n_first: int) -> None:
    """Without bounds, scale a start that is too large to its best multiple, as in `warm_start`."""
    beta, gradient, _, upper = state
    norm = slope = 0.0
    for k in range(len(beta) if upper[0] == np.inf else 0):
        norm, slope = norm + abs(beta[k]), slope + beta[k] * gradient[k]
    for k in range(len(beta) if slope < 0 else 0):
        scale, label = norm / (norm - slope), 1.0 if k < n_first else -1.0
        beta[k], gradient[k] = scale * beta[k], label + scale * (gradient[k] - label)


@compiled
def _grow(
    state: State, blocks: Blocks, pair: Pair, space: Workspace, tol: float, max_steps: int
) -> int:
    """Add violators and solve, in turns. Returns the steps taken."""
    beta, gradient, lower, upper = state
    members, slots, counts, _, matrix, vectors, change, chosen = space
    counts[0] = counts[1] = 0
    for side in range(2):
        count = 0
        for k in range(pair.edges[side], pair.edges[side + 1]):
            slots[k], chosen[count] = -1, k
            count += beta[k] != 0
        _admit(blocks, pair, space, side, chosen[:count])
    size = counts[0] + counts[1]
    for m in range(size):
        change[m] = beta[members[m]]
    _update_gradient(gradient, blocks, pair, space)
    _shrink_start(state, pair.edges[1])
    steps = 0
    while steps < max_steps:
        top, bottom = _ends(state, members[:size])
        level = (top + bottom) / 2 if np.isfinite(top - bottom) else 0.0
        before = size
        for side in range(2):
            # Violations of less than half of `tol` on each side leave the gap within it.
            least, batch = (level, -level)[side] + 0.49 * tol, 2 + 2 * (before // _GROWTH)
            count = _violators(gradient, pair, space, side, least, batch)
            _admit(blocks, pair, space, side, chosen[:count])
        size = counts[0] + counts[1]
        top, bottom = _ends(state, members[:size])
        if size == before and not top - bottom > tol:
            break
        part = State(vectors[0][:size], vectors[1][:size], vectors[2][:size], vectors[3][:size])
        for m in range(size):
            k = members[m]
            part.beta[m], part.gradient[m] = beta[k], gradient[k]
            part.lower[m], part.upper[m], vectors[4, m] = lower[k], upper[k], pair.diagonal[k]
        aim = max(tol, _PROGRESS * (top - bottom)) if size > before else tol
        taken = solve_stored(part, matrix, vectors[4], aim, max_steps - steps)
        if taken == 0 and size == before:
            break
        steps += taken
        for m in range(size):
            change[m], beta[members[m]] = part.beta[m] - beta[members[m]], part.beta[m]
        _update_gradient(gradient, blocks, pair, space)
    return steps


@compiled
def _ends(state: State, members: ndarray) -> tuple[float, float]:
    """Among the members, the highest gradient that can rise and the lowest that can fall."""
    beta, gradient, lower, upper = state
    top, bottom = -np.inf, np.inf
    for k in members:
        top = max(top, gradient[k] if beta[k] < upper[k] else -np.inf)
        bottom = min(bottom, gradient[k] if beta[k] > lower[k] else np.inf)
    return top, bottom


@inlined
def _violators(
    gradient: ndarray, pair: Pair, space: Workspace, side: int, least: float, batch: int
) -> int:
    """List in `chosen` those non-members of one side whose y·gradient is highest and above `least`.

    Returns how many there are, at most `batch`.
    """
    chosen, label, count, to_beat = space.chosen, 1.0 - 2.0 * side, 0, least
    for k in range(np.uint64(pair.edges[side]), np.uint64(pair.edges[side + 1])):
        value = label * gradient[k]
        if value > to_beat and space.slots[k] < 0:
            place = min(count, batch - 1)
            while place and label * gradient[chosen[place - 1]] < value:
                chosen[place] = chosen[place - 1]
                place -= 1
            chosen[place], count = k, min(count + 1, batch)
            if count == batch:
                to_beat = label * gradient[chosen[count - 1]]
    return count


@compiled
def _admit(blocks: Blocks, pair: Pair, space: Workspace, side: int, new: ndarray) -> None:
    """Make these samples of one side members."""
    members, counts, matrix, edges = space.members, space.counts, space.matrix, pair.edges
    shift = pair.starts[side] - edges[side]  # from a sample to its place in the group
    start, n_others = pair.starts[1 - side], edges[2 - side] - edges[1 - side]
    for index in range(len(new)):
        k, m, slot = new[index], counts[0] + counts[1], counts[side]
        i, row = k + shift, space.across[side][slot][:n_others]
        if len(blocks.cross) and side == 0:
            _copy(blocks.cross[i][start:], row)
        elif len(blocks.cross):
            _copy(blocks.cross[start:, i], row)
        elif index % 2 == 0:
            # An odd sample out is paired with itself, and its copy goes to the spare next row.
            j = new[min(index + 1, len(new) - 1)] + shift
            own, norms = blocks.features[side], blocks.norms[side]
            others = blocks.features[1 - side], blocks.norms[1 - side], start, blocks.gamma
            rows = row, space.across[side][slot + 1][:n_others]
            two_rbf_rows((own[:, i], own[:, j]), (norms[i], norms[j]), *others, rows)
        within, first_other = blocks.squares[side][i], edges[1 - side]
        for earlier in range(m):
            e = members[earlier]
            value = within[e + shift] if (e >= edges[1]) == side else row[e - first_other]
            matrix[m, earlier] = matrix[earlier, m] = value
        members[m], space.slots[k], matrix[m, m] = k, slot, pair.diagonal[k]
        counts[side] += 1


@compiled
def _update_gradient(gradient: ndarray, blocks: Blocks, pair: Pair, space: Workspace) -> None:
    """Take account of the `change` in the members' multipliers."""
    edges, change, moved = pair.edges, space.change, space.chosen
    for side in range(2):
        start, shift = pair.starts[side], pair.starts[side] - edges[side]
        square, across, count = blocks.squares[side], space.across[side], 0
        for m in range(space.counts[0] + space.counts[1]):
            moved[count] = m
            count += (change[m] != 0) & ((space.members[m] >= edges[1]) == side)
        own = gradient[edges[side] : edges[side + 1]]
        other = gradient[edges[1 - side] : edges[2 - side]]
        for first in range(0, count, 4):
            (a, fa), (b, fb) = _term(space, first, count), _term(space, first + 1, count)
            (c, fc), (d, fd) = _term(space, first + 2, count), _term(space, first + 3, count)
            ra, rb = square[a + shift][start:], square[b + shift][start:]
            rc, rd = square[c + shift][start:], square[d + shift][start:]
            add_four(own, (ra, rb, rc, rd), (fa, fb, fc, fd))
            ra, rb = across[space.slots[a]], across[space.slots[b]]
            rc, rd = across[space.slots[c]], across[space.slots[d]]
            add_four(other, (ra, rb, rc, rd), (fa, fb, fc, fd))
        for m in moved[:count]:
            k = space.members[m]
            gradient[k] -= change[m] * (pair.diagonal[k] - square[k + shift, k + shift])


@inlined
def _term(space: Workspace, index: int, count: int) -> tuple[int, float]:
    """A sample that has moved, with the factor on its row; past the last one, a factor of zero."""
    m = space.chosen[min(index, count - 1)]
    return space.members[m], -space.change[m] if index < count else 0.0
