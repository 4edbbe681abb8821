"""Dual coordinate descent, for samples with many features.

It changes one multiplier at a time and keeps w = Xᵀβ, so an update costs one row of X. A single
multiplier cannot keep Σβ = 0, so the intercept acts as that constraint's Lagrange multiplier:
during a pass over the samples it is b + ρΣβ, and that value becomes b when the pass ends.
"""

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled_sum
from svmrepro.runtime.threads import spans
from svmrepro.solvers.linear.rows import Rows, prefetch, row_add, row_dot, row_prefetch
from svmrepro.solvers.linear.task import Task

# ρ, as a share of a typical ‖x‖². A larger one shortens every update.
_PENALTY = 0.1
# Going beyond each multiplier's own optimum speeds up slow convergence and slows down quick. So
# the factor starts at 1, and after some passes rises towards 1 plus this.
_OVERSHOOT = 0.75
_PLAIN_PASSES = 5
# All samples are looked at again whenever the gap among the active ones has fallen to this share.
_PROGRESS = 0.05
_LOOK_AHEAD = 4
_ENTRIES_BETWEEN_INTERRUPTS = 2**24
# What a pass costs in Python, as a number of entries.
_OVERHEAD = 10_000


def solve_by_coordinates(
    task: Task, start: ndarray | None, max_steps: int, max_entries: float
) -> tuple[ndarray, int, bool]:
    """Stop at the optimum, after `max_steps` passes, or once they have read `max_entries` of X.

    Returns feasible multipliers, the number of passes, and whether the multipliers are optimal.
    """
    n_samples = len(task.y)
    beta = np.zeros(n_samples) if start is None else start.copy()
    row_length = 1 + task.n_entries // n_samples
    penalty = _PENALTY * float(np.median(task.norms + task.ridge) or task.norms.mean() or 1.0)
    reach = 1 / (task.norms + task.ridge + penalty)
    # One row for each sample, so that a visit in random order misses the cache once.
    samples = np.column_stack([beta, task.y, task.lower, task.upper, task.ridge, reach])
    rng, steps, entries, b = np.random.default_rng(0), 0, 0, None
    while True:
        w = task.weights(beta)
        gradient = task.gradient(beta, w)
        highest, lowest = task.extremes(beta, gradient)
        optimal = highest - lowest <= task.aim
        if optimal or steps >= max_steps or entries >= max_entries or not np.isfinite(w @ w):
            return beta, steps, optimal
        b = task.intercept(beta, gradient) if b is None else b
        can_rise, can_fall = beta < task.upper, beta > task.lower
        active = np.flatnonzero(can_rise & (gradient >= lowest) | can_fall & (gradient <= highest))
        target = max(task.aim, _PROGRESS * (highest - lowest))
        samples[:, 0], total, limits = beta, 0.0, (np.inf, -np.inf)
        while limits[0] - limits[1] > target and steps < max_steps and entries < max_entries:
            rng.shuffle(active)
            steps, entries = steps + 1, entries + len(active) * row_length + _OVERHEAD
            seen, kept = np.array([0.0, 0.0, total]), np.empty(len(active), dtype=bool)
            terms = b, penalty, 1 + _OVERSHOOT * max(0.0, 1 - _PLAIN_PASSES / steps)
            for part in spans(len(active), 1 + _ENTRIES_BETWEEN_INTERRUPTS // row_length):
                _sweep(task.rows, samples, active[part], w, *terms, limits, seen, kept[part])
            active, limits, total = active[kept], (seen[0], seen[1]), seen[2]
            b += penalty * total
        beta = task.balanced(samples[:, 0])


@compiled_sum
def _sweep(
    rows: Rows,
    samples: ndarray,
    order: ndarray,
    w: ndarray,
    b: float,
    penalty: float,
    overshoot: float,
    limits: tuple[float, float],
    seen: ndarray,
    kept: ndarray,
) -> None:
    """Update the multipliers in `order`, with w and `seen`: the extreme violations, and Σβ.

    A multiplier that is pressed against its bound by more than the last pass's violations,
    `limits`, is marked as not to be kept for the next pass.
    """
    highest, lowest, total = seen[0], seen[1], seen[2]
    for place in range(len(order)):
        if place + _LOOK_AHEAD < len(order):
            row_prefetch(rows, order[place + _LOOK_AHEAD])
            prefetch(samples, order[place + _LOOK_AHEAD] * samples.shape[1])
        row = order[place]
        beta, y, lower, upper = samples[row, 0], samples[row, 1], samples[row, 2], samples[row, 3]
        slope = y - row_dot(rows, row, w) - samples[row, 4] * beta - (b + penalty * total)
        kept[place] = (beta < upper or slope <= limits[0]) and (beta > lower or slope >= limits[1])
        highest = max(highest, slope if beta < upper else 0.0)
        lowest = min(lowest, slope if beta > lower else 0.0)
        moved = min(max(beta + overshoot * slope * samples[row, 5], lower), upper)
        if moved != beta:
            row_add(rows, row, moved - beta, w)
            samples[row, 0] = moved
            total += moved - beta
    seen[0], seen[1], seen[2] = highest, lowest, total
