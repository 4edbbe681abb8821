"""The route for samples with many features, where computing K takes nearly all the time.

The working set grows by the worst violators and keeps its kernel rows, so that few rows are
computed beyond those of the support vectors, each once and in a large block. The rows have single
precision. At the end, the gradient is computed in double precision for every sample whose
multiplier is not zero, or which a bound on the errors cannot keep out of a violating pair.
"""

import numpy as np
from numpy import ndarray

from svmrepro.kernels import Points
from svmrepro.kernels.single import SinglePoints
from svmrepro.runtime.threads import parallel_map, spans
from svmrepro.solvers.smo.dual import Control, Dual
from svmrepro.solvers.smo.pairs import State, violating_pair
from svmrepro.solvers.smo.resident import ResidentSet, capacity
from svmrepro.solvers.smo.working_set import SMALL_PROBLEM

_SMALLEST_BATCH = 32
_LARGEST_BATCH = 512
_GROWTH = 0.5
_PROGRESS = 0.1  # the share of the gap to which a set is solved before it grows again
_ROOM_FOR_ERRORS = 0.8  # the share of `tol` to aim at in single precision
_CORRECTIONS = 4
# More steps than this for each member of the set show a matrix too ill-conditioned for single
# precision, in which Newton steps fail.
_MOST_STEPS_PER_MEMBER = 25
_LARGEST_DIAGONAL = 1e30  # single precision must hold it


def suits(points: Points, n_samples: int, cache_floats: int) -> bool:
    """Whether a problem in this many of `points` should take this route."""
    is_wide = not points.has_column_source() and SinglePoints.can_hold(points)
    has_room = capacity(n_samples, cache_floats) >= 8 * _SMALLEST_BATCH
    return is_wide and n_samples > SMALL_PROBLEM and has_room


def optimise_growing(
    dual: Dual, linear: ndarray, tol: float, control: Control, whole_gradient: bool
) -> None:
    """Improve `dual` in place. If the gap stays above `tol`, the whole gradient is exact anyway."""
    if not (dual.gap() > tol and dual.diagonal.max() < _LARGEST_DIAGONAL):
        return
    resident, start = ResidentSet(dual, control), (dual.beta.copy(), dual.gradient.copy())
    beta, gradient, _, _ = resident.state
    for _ in range(_CORRECTIONS):
        is_solved = _grow(resident, _ROOM_FOR_ERRORS * tol, control)
        if np.abs(beta).max() < control.ceiling:
            dual.beta[resident.order] = beta
        if not is_solved:
            break
        _correct_gradient(resident, dual, linear, control, whole_gradient)
        dual.gradient[resident.order] = gradient
        if dual.gap() <= tol:
            return
    dual.recompute_gradient(linear, control)
    if not dual.beta @ (linear + dual.gradient) >= start[0] @ (linear + start[1]):
        # Single precision has led astray, as it can when the multipliers are huge.
        dual.beta[:], dual.gradient[:] = start


def _ends(state: State) -> tuple[float, float]:
    """The highest gradient that can rise and the lowest that can fall."""
    rising, falling = violating_pair(state)
    gradient = state.gradient
    return gradient[rising] if rising >= 0 else -np.inf, gradient[
        falling
    ] if falling >= 0 else np.inf


def _grow(resident: ResidentSet, tol: float, control: Control) -> bool:
    """Add violators and solve, in turns. Returns whether the approximate gap was closed."""
    first_step = control.steps
    while control.steps_left() and np.abs(resident.state.beta).max() < control.ceiling:
        top, bottom = _ends(resident.state)
        if not top - bottom > tol:
            return True
        new, leaving = _choose(resident, tol)
        if len(new):
            resident.add(new, leaving)
        steps_before = control.steps
        last_step = first_step + _MOST_STEPS_PER_MEMBER * resident.admitted
        resident.solve(max(tol, _PROGRESS * (top - bottom)), last_step)
        if control.steps in (steps_before, last_step):
            break
    return False


def _choose(resident: ResidentSet, tol: float) -> tuple[ndarray, ndarray]:
    """The positions of the samples to bring in, and of those that must make room for them."""
    (beta, gradient, lower, upper), size = resident.state, resident.size
    top, bottom = _ends(State(*(vector[:size] for vector in resident.state))) if size else (0, 0)
    if not (size and np.isfinite(top - bottom)):
        top, bottom = _ends(resident.state)
    excess = gradient - (top + bottom) / 2
    violations = np.where(beta < upper, excess, -np.inf), np.where(beta > lower, -excess, -np.inf)
    worst = np.maximum(*violations)
    if not worst[size:].max(initial=0) > max(top - bottom if size else 0, tol) / 4:
        return np.empty(0, int), np.empty(0, int)
    batch = max(2 * _SMALLEST_BATCH, int(_GROWTH * np.count_nonzero(beta)))
    batch = min(batch, _LARGEST_BATCH, resident.capacity // 4)
    chosen = []
    for violation in violations:
        outside = violation[size:]
        # A block of a few rows costs nearly as much as a larger one, so near misses fill it up.
        count = np.clip(np.count_nonzero(outside > 0), _SMALLEST_BATCH // 2, batch // 2)
        ranked = _largest(outside, int(count))
        chosen.append(size + ranked[outside[ranked] > -np.inf])
    new = np.union1d(*chosen)
    worst[list(violating_pair(resident.state))] = np.inf
    return new, _largest(-worst[:size], size + len(new) - resident.capacity)


def _largest(values: ndarray, count: int) -> ndarray:
    if not 0 < count < len(values):
        return np.arange(len(values) if count > 0 else 0)
    return np.argpartition(-values, count)[:count]


def _correct_gradient(
    resident: ResidentSet, dual: Dual, linear: ndarray, control: Control, everywhere: bool
) -> None:
    """Make the gradient exact `everywhere`, or wherever its error could change the certificate."""
    (beta, gradient, lower, upper), order = resident.state, resident.order
    errors, support = resident.errors(), np.flatnonzero(beta)
    vectors, values = dual.points[order[support]], beta[support]
    gradient[support] = linear[order[support]] - _square_product(vectors, values, control)
    if dual.ridge is not None:
        gradient[support] -= dual.ridge[order[support]] * values
    errors[support] = 0
    # A sample is settled if, whatever its error, it lies beyond both ends of the gap.
    top, bottom = _ends(State(*(vector[support] for vector in resident.state)))
    if not np.isfinite(top - bottom):
        top, bottom = np.inf, -np.inf
    may_rise = (beta < upper) & (gradient + errors >= min(top, bottom))
    may_fall = (beta > lower) & (gradient - errors <= max(top, bottom))
    doubtful = np.flatnonzero((may_rise | may_fall | everywhere) & (errors > 0))
    samples = order[doubtful]
    gradient[doubtful] = linear[samples] - dual.points[samples].apply(vectors, values)
    errors[doubtful] = 0
    control.evaluations += len(doubtful) * len(support)


def _square_product(points: Points, values: ndarray, control: Control) -> ndarray:
    """K(points, points) @ values, from the tiles on and below the diagonal."""
    bands = spans(len(points), 256)
    tiles = [(rows, columns) for k, rows in enumerate(bands) for columns in bands[: k + 1]]

    def products(tile: tuple[slice, slice]) -> tuple[ndarray, ndarray]:
        rows, columns = tile
        block = points[rows].block(points[columns])
        return block @ values[columns], values[rows] @ block

    total = np.zeros(len(points))
    for (rows, columns), (own, mirrored) in zip(tiles, parallel_map(products, tiles), strict=True):
        total[rows] += own
        total[columns] += mirrored if rows != columns else 0
        control.evaluations += len(own) * len(mirrored)
    return total
