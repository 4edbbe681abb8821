"""Dual coordinate descent, for samples with many features.

It changes one multiplier at a time and keeps w = Xᵀβ, so an update costs one row of X. A single
multiplier cannot keep Σβ = 0, so the intercept acts as that constraint's Lagrange multiplier:
during a pass over the samples it is b + ρΣβ, and that value becomes b when the pass ends. For a
penalised intercept, that value is divided by 1 + ρ / bias.
"""

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled_sum
from svmrepro.runtime.prefetch import prefetch
from svmrepro.runtime.threads import spans
from svmrepro.solvers.linear.rows import Rows, row_add, row_dot, row_prefetch
from svmrepro.solvers.linear.task import LinearTask, Point, shrunk, slopes

# ρ, as a share of a typical ‖x‖². A larger one shortens every update.
_PENALTY = 0.1
# Over-relaxation helps where convergence is slow, and hurts where it is quick. So the factor on
# each step starts at 1, and after some passes rises towards 1 plus this.
_OVERSHOOT = 0.75
_PLAIN_PASSES = 5
# All samples are looked at again whenever the gap among the active ones has fallen to this share.
_PROGRESS = 0.05
_LOOK_AHEAD = 4
_LEAST_CURVATURE = 1e-150  # which an empty row lacks if there is no intercept
_ENTRIES_BETWEEN_INTERRUPTS = 2**24
# What a pass costs in Python, as a number of entries.
_OVERHEAD = 10_000


def solve_by_coordinates(
    task: LinearTask, start: ndarray | None, max_steps: int, max_entries: float
) -> Point:
    """Stop at the optimum, after `max_steps` passes, or once they have read `max_entries` of X."""
    n_samples = len(task.y)
    beta = np.zeros(n_samples) if start is None else start.copy()
    row_length = 1 + task.n_entries // n_samples
    penalty = _PENALTY * float(np.median(task.norms + task.ridge) or task.norms.mean() or 1.0)
    damping = 1 / (1 + penalty / task.bias) if task.bias else 0.0
    penalty *= damping
    reach = 1 / np.maximum(task.norms + task.ridge + penalty, _LEAST_CURVATURE)
    # One row for each sample, so that a visit in random order misses the cache once.
    samples = np.column_stack([beta, task.y, task.lower, task.upper, task.ridge, reach])
    rng, steps, entries, b = np.random.default_rng(0), 0, 0, 0.0
    aim = task.aim
    while True:
        w = task.weights(beta)
        gradient = task.gradient(beta, w) if beta.any() else task.y
        highest, lowest = task.extremes(beta, gradient)
        while highest - lowest <= aim and _is_short_in_primal(task, beta, w, aim):
            aim /= 4
        optimal = highest - lowest <= aim
        if optimal or steps >= max_steps or entries >= max_entries or not np.isfinite(w @ w):
            return Point(beta, w, task.intercept(beta, gradient), steps, optimal)
        if not steps:
            b = task.intercept(beta, gradient)
        at_zero = task.epsilon * (beta == 0)
        slope = gradient - task.epsilon * np.sign(beta)
        may_rise = (beta < task.upper) & (slope - at_zero >= lowest)
        active = np.flatnonzero(may_rise | (beta > task.lower) & (slope + at_zero <= highest))
        target = max(aim, _PROGRESS * (highest - lowest))
        samples[:, 0], limits = beta, (np.inf, -np.inf)
        total = beta.sum()
        while limits[0] - limits[1] > target and steps < max_steps and entries < max_entries:
            rng.shuffle(active)
            steps, entries = steps + 1, entries + len(active) * row_length + _OVERHEAD
            seen, kept = np.array([0.0, 0.0, total]), np.empty(len(active), dtype=bool)
            overshoot = 1 + _OVERSHOOT * max(0.0, 1 - _PLAIN_PASSES / steps)
            terms = damping * b, penalty, task.epsilon, overshoot
            for part in spans(len(active), 1 + _ENTRIES_BETWEEN_INTERRUPTS // row_length):
                _sweep(task.rows, samples, active[part], w, *terms, limits, seen, kept[part])
            active, limits, total = active[kept], (seen[0], seen[1]), seen[2]
            b = damping * b + penalty * total
        beta = task.balanced(samples[:, 0], b)


def _is_short_in_primal(task: LinearTask, beta: ndarray, w: ndarray, aim: float) -> bool:
    """Where LIBLINEAR's hinge losses are small, a KKT gap of `tol` can be a large share of them."""
    if task.has_free_intercept or task.p == 2 or aim < task.aim / 1000:
        return False
    primal = task.primal_objective(w, task.bias * beta.sum())
    return primal - task.objective(beta) > task.aim * primal


@compiled_sum
def _sweep(
    rows: Rows,
    samples: ndarray,
    order: ndarray,
    w: ndarray,
    b: float,
    penalty: float,
    epsilon: float,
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
        rising, falling = slopes(beta, slope, epsilon)
        may_rise, may_fall = beta < upper, beta > lower
        kept[place] = (may_rise and rising >= limits[1]) or (may_fall and falling <= limits[0])
        highest = max(highest, rising if may_rise else 0.0)
        lowest = min(lowest, falling if may_fall else 0.0)
        reach = overshoot * samples[row, 5]
        moved = min(max(shrunk(beta + reach * slope, reach * epsilon), lower), upper)
        if moved != beta:
            row_add(rows, row, moved - beta, w)
            samples[row, 0] = moved
            total += moved - beta
    seen[0], seen[1], seen[2] = highest, lowest, total
