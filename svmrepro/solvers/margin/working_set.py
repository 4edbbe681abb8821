"""Which multipliers to work on next."""

import numpy as np
from numpy import ndarray

from svmrepro.solvers.margin.dual import Dual


def choose_working_set(dual: Dual, size: int, level: float, rng: np.random.Generator) -> ndarray:
    """The maximal violating pair, then free multipliers, then violators of the intercept `level`.

    The worst violators lie side by side, and moving a few of them satisfies the rest. So they are
    drawn at random, in proportion to their violation, half to rise and half to fall.
    """
    excess = dual.gradient - level
    can_rise, can_fall = dual.beta < dual.upper, dual.beta > dual.lower
    free = np.flatnonzero(can_rise & can_fall)
    open_to_choice = np.ones(len(dual), dtype=bool)
    chosen = []

    def take(candidates: ndarray, scores: ndarray, count: int) -> int:
        if count < len(candidates):
            candidates = candidates[np.argpartition(-scores, count)[:count]]
        chosen.append(candidates)
        open_to_choice[candidates] = False
        return len(candidates)

    def take_violators(can_move: ndarray, sign: float, count: int) -> int:
        candidates = np.flatnonzero(can_move & open_to_choice)
        scores = sign * excess[candidates]
        scores *= np.where(scores > 0, rng.random(len(scores)), 1.0)
        return take(candidates, scores, count)

    room = size - take(np.array(dual.violating_pair()), excess, 2)
    free = free[open_to_choice[free]]
    room -= take(free, np.abs(excess[free]), room // 2)
    room -= take_violators(can_rise, 1.0, room // 2)
    take_violators(can_fall, -1.0, room)
    return np.concatenate(chosen)


def unsettled(dual: Dual) -> ndarray:
    """Which multipliers could be part of a violating pair. Shrinking sets the others aside."""
    rising, falling = dual.violating_pair()
    gradient = dual.gradient
    return ((dual.beta < dual.upper) & (gradient >= gradient[falling])) | (
        (dual.beta > dual.lower) & (gradient <= gradient[rising])
    )
