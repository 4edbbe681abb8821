"""The passes of a second-order pair step, over the rows of `members.py`, in either precision.

Each candidate's score is rounded to single precision and read as an integer, whose lowest bits are
replaced by its tag, so that an integer maximum finds the best. A tag is the member's index, with
the sign bit set if its multiplier cannot move that way, or belongs to another sum.
"""

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled_inner, inlined
from svmrepro.solvers.smo.block.workspace import IN_SECOND, IS_FREE
from svmrepro.solvers.smo.pairs import State

BLOCKED = -(2**31)
# The constant of the fast inverse square root, which is accurate to 4%: enough to choose by.
_INVERSE_ROOT = 0x5F375A86


@inlined
def set_tags(state: State, k: int, tags: ndarray) -> None:
    """Bring one member's tags for rising and for falling up to date."""
    can_rise, can_fall = state.beta[k] < state.upper[k], state.beta[k] > state.lower[k]
    row = 2 * tags[IN_SECOND, k]
    tags[row, k], tags[row + 1, k] = k | (BLOCKED * (not can_rise)), k | (BLOCKED * (not can_fall))
    tags[IS_FREE, k] = can_rise & can_fall


@inlined
def ordered_key(score: float, tag: np.int32, mask: int) -> np.int32:
    """A key that keeps the order of negative scores too, and is negative only if blocked."""
    bits = np.float32(score).view(np.int32)
    ordered = np.int32(bits ^ np.int32((bits >> 31) & ~BLOCKED))
    return np.int32((np.int32((ordered >> 1) + 2**30) & ~mask) | tag)


@inlined
def _key(score: float, tag: np.int32, mask: int) -> np.int32:
    return np.int32((np.float32(score).view(np.int32) & ~mask) | tag)


@compiled_inner
def update_and_choose(
    gradient: ndarray,
    step: float,
    row_i: ndarray,
    row_j: ndarray,
    level: float,
    rise_tags: ndarray,
    mask: int,
) -> int:
    """Take account of a step and subtract `level`, which keeps the entries that matter small.

    Returns the member with the highest gradient that can rise, or −1 if that is negative.
    """
    own_step, own_level = gradient.dtype.type(step), gradient.dtype.type(level)
    best = np.int32(-1)
    for k in range(len(gradient)):
        value = gradient[k] - own_level + own_step * (row_i[k] - row_j[k])
        gradient[k] = value
        best = max(best, _key(value, rise_tags[k], mask))
    return int(best & mask) if best >= 0 else -1


@compiled_inner
def best_partner(
    gradient: ndarray, top: float, row: ndarray, ridge: float, fall_tags: ndarray, mask: int
) -> int:
    """The member whose unclipped Newton step with the owner of `row` gains most, or −1."""
    own_top, own_ridge, best = gradient.dtype.type(top), np.float32(ridge), np.int32(-1)
    for k in range(len(gradient)):
        curvature = np.float32(abs(np.float32(row[k]) + own_ridge))
        inverse_root = np.int32(_INVERSE_ROOT - (curvature.view(np.int32) >> 1)).view(np.float32)
        best = max(best, _key(np.float32(own_top - gradient[k]) * inverse_root, fall_tags[k], mask))
    return int(best & mask) if best >= 0 else -1


@compiled_inner
def extreme(gradient: ndarray, sign: float, tags: ndarray, mask: int) -> int:
    """The member that is not blocked and has the largest sign × gradient, or −1."""
    own_sign, best = gradient.dtype.type(sign), np.int32(-1)
    for k in range(len(gradient)):
        best = max(best, ordered_key(own_sign * gradient[k], tags[k], mask))
    return int(best & mask) if best >= 0 else -1
