"""Which multipliers to work on next."""

import numpy as np
from numpy import ndarray

from svmrepro.solvers.smo.dual import Control, Dual

# Up to this size, working sets and shrinking cost more time in Python than they save.
SMALL_PROBLEM = 1024
_SMALLEST_AUTOMATIC = 256
_LARGEST_AUTOMATIC = 2048
_RANDOM_SHARE = 0.1  # of the gap: the noise in the ranking of the candidates


def working_set_size(dual: Dual, control: Control) -> int:
    """The size of the next working set, or `len(dual)` to take steps in the whole problem."""
    if control.working_set_size is not None:
        return len(dual) if control.working_set_size == 2 else control.working_set_size
    if len(dual) <= SMALL_PROBLEM:
        return len(dual)
    # The free multipliers depend on one another: a set that leaves some out converges slowly.
    n_free = int(np.count_nonzero(dual.free()))
    size = max(_SMALLEST_AUTOMATIC, 2 * n_free)
    if (
        size > min(_LARGEST_AUTOMATIC, len(dual) // 2)
        and n_free * len(dual) <= control.cache_floats
    ):
        return len(dual)
    return min(size, _LARGEST_AUTOMATIC, max(_SMALLEST_AUTOMATIC, int(control.cache_floats**0.5)))


def choose_working_set(dual: Dual, size: int, rng: np.random.Generator) -> ndarray:
    """The maximal violating pair, free multipliers, and violators: half to rise, half to fall.

    The worst violators tend to be similar samples, and moving a few of them satisfies the rest.
    So the choice is random among all whose gradient lies beyond the middle of the gap.
    """
    pair = np.array(dual.violating_pair())
    top, bottom = dual.gradient[pair]
    excess = (dual.gradient - (top + bottom) / 2) / (top - bottom)
    can_rise, can_fall = dual.beta < dual.upper, dual.beta > dual.lower
    can_rise[pair] = can_fall[pair] = False

    def take(candidates: ndarray, direction: int, count: int) -> ndarray:
        rows = np.flatnonzero(candidates)
        if count < len(rows):
            noise = _RANDOM_SHARE * rng.random(len(rows))
            distance = np.maximum(-direction * excess[rows], 0) + noise
            rows = rows[np.argpartition(distance, count)[:count]]
        can_rise[rows] = can_fall[rows] = False
        return rows

    room = size - 2
    free = take(can_rise & can_fall, 0, 2 * room // 3)
    rising = take(can_rise, 1, (room - len(free)) // 2)
    falling = take(can_fall, -1, room - len(free) - len(rising))
    return np.concatenate([pair, free, rising, falling])


def unsettled(dual: Dual) -> ndarray:
    """Which multipliers could be part of a violating pair. Shrinking sets the others aside."""
    rising, falling = dual.violating_pair()
    gradient = dual.gradient
    return ((dual.beta < dual.upper) & (gradient >= gradient[falling])) | (
        (dual.beta > dual.lower) & (gradient <= gradient[rising])
    )
