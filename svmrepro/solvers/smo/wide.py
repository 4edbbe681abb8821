"""The route for samples with many features, where computing K takes nearly all the time.

The working set grows by the worst violators and keeps its kernel rows, so that few rows are
computed beyond those of the support vectors, each once and in a large block. The rows have single
precision. At the end, the gradient is computed in double precision for every sample whose
multiplier is not zero, or which a bound on the errors cannot keep out of a violating pair.
"""

import numpy as np
from numpy import ndarray

from svmrepro.kernels import Points
from svmrepro.kernels.single import ERROR_OF_ZERO, SinglePoints
from svmrepro.kernels.vectors import add_rows
from svmrepro.runtime.compiled import compiled
from svmrepro.runtime.threads import parallel_map, spans
from svmrepro.solvers.smo.control import Control
from svmrepro.solvers.smo.pairs import FAR, State, survey, violating_pair
from svmrepro.solvers.smo.problem import Problem
from svmrepro.solvers.smo.rows import stored_rows
from svmrepro.solvers.smo.steps import alternate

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
_BAND = 3072


def can_grow(points: Points, n_samples: int, cache_floats: int) -> bool:
    """Whether a problem with one side, in this many of `points`, can take this route."""
    has_room = _capacity(n_samples, cache_floats) >= min(n_samples, 8 * _SMALLEST_BATCH)
    return has_room and SinglePoints.can_hold(points)


def _capacity(n_samples: int, cache_floats: int) -> int:
    return min(n_samples, 2 * cache_floats // n_samples)


class ResidentSet:
    """A working set whose rows stay in memory, with a bound on each gradient's error.

    It is a copy of the problem, reordered so that the set comes first. The set's own matrix is then
    the top left corner of the stored rows.
    """

    def __init__(self, problem: Problem, control: Control) -> None:
        self._control, self._points = control, SinglePoints.of(problem.points)
        self.size, self.capacity = 0, _capacity(len(problem), control.cache_floats)
        self.admitted = 0  # also counts those that have left
        self.order = np.arange(len(problem))  # for each position, its sample in `problem`
        self.state = State(*(vector.copy() for vector in problem.state))
        self._diagonal, self._factors = problem.diagonal.copy(), self._points.error_factors()
        self._rows = np.empty((self.capacity, len(problem)), np.float32)
        self._errors = np.zeros(len(problem))
        # The errors of the changes from these multipliers are not yet in `_errors`.
        self._counted = problem.beta.copy()

    def add(self, new: ndarray, leaving: ndarray) -> None:
        """Bring in the samples at positions `new`, in place of those `leaving` and at the end."""
        self._count_errors(leaving)
        old_size, self.admitted = self.size, self.admitted + len(new)
        self.size += len(new) - len(leaving)
        places = np.concatenate([leaving, np.arange(old_size, self.size)])
        sources, targets = np.setdiff1d(new, places), np.setdiff1d(places, new)
        here, there = np.concatenate([sources, targets]), np.concatenate([targets, sources])
        own = (self.order, self._diagonal, self._factors, self._errors, self._counted)
        for array in (*self.state, *own, self._points.rows, self._points.norms):
            array[here] = array[there]
        # The rows that are there already hold the new rows' first entries.
        first = 0 if len(leaving) else old_size

        def rearrange(band: slice) -> None:
            _swap(self._rows[band], sources, targets)
            if first:
                _mirror(self._rows, band.start, band.stop, first, self.size)

        list(parallel_map(rearrange, spans(old_size, 256)))
        self._points.fill(places, first, self._rows)
        self._rows[places, places] = self._diagonal[places]
        self._control.evaluations += len(places) * (len(self.order) - first)

    def solve(self, tol: float, last_step: int) -> None:
        """Solve for the set's multipliers with the others fixed, and update the whole gradient."""
        beta, gradient, lower, upper = (vector[: self.size] for vector in self.state)
        part, before = State(beta, gradient.copy(), lower, upper), beta.copy()
        control, rows = self._control, stored_rows(self._rows, self._diagonal[: self.size])
        with control.at_most(last_step - control.steps):
            alternate(part, rows, (0.0, False), None, tol, control)
        control.diverged = False  # single precision is no proof of divergence
        moved = np.flatnonzero(beta != before)
        self._add_rows(moved, (before - beta)[moved], self.state.gradient)

    def errors(self) -> ndarray:
        """Bounds on the errors that single precision left in the gradient. They may be reset."""
        self._count_errors(np.arange(self.size))
        return self._errors

    def _count_errors(self, positions: ndarray) -> None:
        beta = self.state.beta
        moved = positions[beta[positions] != self._counted[positions]]
        changes, total = np.abs(beta - self._counted)[moved], np.zeros(len(beta))
        self._add_rows(moved, changes * self._factors[moved], total)
        self._errors += self._factors * total + ERROR_OF_ZERO * changes.sum()
        self._counted[moved] = beta[moved]

    def _add_rows(self, positions: ndarray, factors: ndarray, total: ndarray) -> None:
        def add(band: slice) -> None:
            add_rows(self._rows, positions, factors, band.start, total[band])

        if len(positions):
            list(parallel_map(add, spans(len(total), _BAND)))


@compiled
def _swap(rows: ndarray, sources: ndarray, targets: ndarray) -> None:
    """Exchange these columns."""
    for index in range(len(rows)):
        row = rows[index]
        for k in range(len(sources)):
            row[sources[k]], row[targets[k]] = row[targets[k]], row[sources[k]]


@compiled
def _mirror(rows: ndarray, top: int, bottom: int, left: int, right: int) -> None:
    """Copy a block to its mirror image."""
    for column in range(left, right):
        target = rows[column][top:bottom]
        for k in range(len(target)):
            target[k] = rows[top + k, column]


def optimise_wide(problem: Problem, tol: float, control: Control) -> None:
    """Improve `problem` in place. If the gap stays above `tol`, the whole gradient is exact."""
    if not (problem.gap() > tol and problem.diagonal.max() < _LARGEST_DIAGONAL):
        return
    linear = problem.linear
    resident, start = ResidentSet(problem, control), (problem.beta.copy(), problem.gradient.copy())
    beta, gradient, _, _ = resident.state
    for _ in range(_CORRECTIONS):
        is_solved = _grow(resident, _ROOM_FOR_ERRORS * tol, control)
        if np.abs(beta).max() < control.ceiling:
            problem.beta[resident.order] = beta
        if not is_solved:
            break
        _correct_gradient(resident, problem, control)
        problem.gradient[resident.order] = gradient
        if problem.gap() <= tol:
            return
    problem.recompute_gradient(control)
    if not problem.beta @ (linear + problem.gradient) >= start[0] @ (linear + start[1]):
        # Single precision made the objective worse, as it can when the multipliers are huge.
        problem.beta[:], problem.gradient[:] = start


def _grow(resident: ResidentSet, tol: float, control: Control) -> bool:
    """Add violators and solve, in turns. Returns whether the approximate gap was closed."""
    first_step = control.steps
    while control.steps_left() and np.abs(resident.state.beta).max() < control.ceiling:
        top, bottom = survey(resident.state)[:2]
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
    top, bottom, _, _ = survey(State(*(vector[:size] for vector in resident.state)))
    if not abs(top - bottom) < FAR / 2:
        top, bottom = survey(resident.state)[:2]
    excess = gradient - (top + bottom) / 2
    violations = np.where(beta < upper, excess, -np.inf), np.where(beta > lower, -excess, -np.inf)
    worst = np.maximum(*violations)
    if not worst[size:].max(initial=0) > max(top - bottom if size else 0, tol) / 4:
        return np.empty(0, int), np.empty(0, int)
    batch = max(2 * _SMALLEST_BATCH, int(_GROWTH * np.count_nonzero(beta)))
    batch = min(batch, _LARGEST_BATCH, max(2 * _SMALLEST_BATCH, resident.capacity // 4))
    chosen = []
    for violation in violations:
        outside = violation[size:]
        # A small block of rows costs nearly as much as a larger one, so near-violators are added.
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


def _correct_gradient(resident: ResidentSet, problem: Problem, control: Control) -> None:
    """Make the gradient exact wherever its error could change the certificate, or everywhere."""
    linear, everywhere = problem.linear, control.options.whole_gradient
    (beta, gradient, lower, upper), order = resident.state, resident.order
    errors, support = resident.errors(), np.flatnonzero(beta)
    vectors, values = problem.points[order[support]], beta[support]
    gradient[support] = linear[order[support]] - _square_product(vectors, values, control)
    if problem.ridge is not None:
        gradient[support] -= problem.ridge[order[support]] * values
    errors[support] = 0
    # A sample is settled if, whatever its error, it lies beyond both ends of the gap.
    top, bottom = survey(State(*(vector[support] for vector in resident.state)))[:2]
    if not abs(top - bottom) < FAR / 2:
        top, bottom = np.inf, -np.inf
    may_rise = (beta < upper) & (gradient + errors >= min(top, bottom))
    may_fall = (beta > lower) & (gradient - errors <= max(top, bottom))
    doubtful = np.flatnonzero((may_rise | may_fall | everywhere) & (errors > 0))
    samples = order[doubtful]
    gradient[doubtful] = linear[samples] - problem.points[samples].apply(vectors, values)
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
