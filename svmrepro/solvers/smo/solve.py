"""Solves one `Problem`: chooses its route from the table below, takes it, and checks the answer."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from threading import Event
from typing import NamedTuple

import numpy as np
from numpy import ndarray

from svmrepro.errors import IllConditionedError, InputError
from svmrepro.kernels import Points
from svmrepro.kernels.formulas import Linear, Sigmoid
from svmrepro.kernels.precomputed import PrecomputedPoints
from svmrepro.runtime.threads import serial_blas
from svmrepro.solvers.linear import routes as linear
from svmrepro.solvers.smo import certificate, wide
from svmrepro.solvers.smo.certificate import (
    ADVICE,
    BALANCE,
    GAP,
    MARGIN,
    OBJECTIVE,
    OUT_OF_STEPS,
    STEPS,
    KernelQuality,
    summarise,
)
from svmrepro.solvers.smo.control import Control, Options
from svmrepro.solvers.smo.decomposition import SMALL_PROBLEM, optimise, solve_whole
from svmrepro.solvers.smo.formulations import NEGLIGIBLE
from svmrepro.solvers.smo.indefinite import finish_exactly, follow_libsvm
from svmrepro.solvers.smo.problem import Problem
from svmrepro.solvers.smo.starts import IN_ORDER, fill_sums, make_feasible, shrink_to_best

Improver = Callable[[Problem, float, Control], None]
Condition = Callable[[Problem, Control], bool]

# Beyond this many samples in a pair of classes, shrinking saves more than sharing K does. With
# larger classes than the second, the linear kernel's own solvers are quicker.
_LARGEST_PAIR, _LINEAR_CLASS_SIZE = 2560, 300
# Up to these sizes, steps in the whole problem beat working sets, if rows can be had one by one.
# Working sets compute many rows twice, so the second holds where rows are costly or are given.
_MOST_FOR_WHOLE, _MOST_FOR_WHOLE_IF_COSTLY = 2560, 6000
# Up to this size, a block costs less than the single rows that a problem with two sides uses.
_FILLED_AT_ONCE = 600
# Regression reads about two rows for each support vector. So it stores the whole matrix, which is
# half the work for each entry, if at least these shares of the samples are support vectors.
_DENSE_SHARE, _DENSE_NU = 0.7, 0.3
# From this size, a rough solve for a part of the samples tells much about the whole at little cost.
_LEAST_FOR_TRIAL = 900
_TRIAL_SHARE = 8
_TRIAL_STEPS_PER_SAMPLE = 3


class UnboundedError(IllConditionedError):
    """The multipliers reached their ceiling or overflowed."""


class Result(NamedTuple):
    """What `solve` knows of the point at which it left its problem."""

    summary: ndarray  # as in `certificate.py`
    evaluations: int  # the entries of K computed
    warning: str  # why a gap within `tol` may prove nothing; empty if it does


@dataclass(frozen=True)
class Route:
    """A way from a feasible start to the optimum."""

    is_possible: Condition
    is_quickest: Condition
    improve: Improver
    resume: Improver = optimise  # if a fresh gradient opens the gap again
    find_start: Callable[[Problem, Control], None] | None = None  # it may use BLAS's threads
    stores_matrix: bool = False


def follows_libsvm(points: Points, quality: KernelQuality, options: Options) -> bool:
    """Whether to take LIBSVM's steps. A sigmoid kernel may be indefinite where no test looks."""
    is_sigmoid = isinstance(getattr(points, "kernel", None), Sigmoid)
    return options.libsvm_path and (quality.indefinite or is_sigmoid)


def largest_for_all_pairs(
    points: Points, sizes: ndarray, costs: ndarray, options: Options, cache_floats: int
) -> int:
    """The largest pair of classes that the route "all_pairs" finishes; 0 if it is not to be tried.

    It tries a larger pair briefly, and leaves it to the routes below unless it is easy.
    """
    # The floor under negligible costs, and the hard margin, depend on which classes meet.
    has_even_costs = costs.min() >= NEGLIGIBLE * costs.max()
    if not (options.is_default() and has_even_costs and options.route in (None, "all_pairs")):
        return 0
    if options.route:
        return len(points)
    if _is_for_wide_route(points, 2 * len(points) // len(sizes), cache_floats):
        return 0
    is_linear = isinstance(getattr(points, "kernel", None), Linear)
    has_large_classes = len(points) > _LINEAR_CLASS_SIZE * len(sizes)
    return 2 * _LINEAR_CLASS_SIZE if is_linear and has_large_classes else _LARGEST_PAIR


def _is_for_wide_route(points: Points, n_samples: int, cache_floats: int) -> bool:
    """Whether a classifier on this many of `points` is quickest on the wide route."""
    is_large = n_samples > SMALL_PROBLEM and not points.row_kind()
    return is_large and wide.can_grow(points, n_samples, cache_floats)


def _always(problem: Problem, control: Control) -> bool:
    return True


def _by_own_rule(problem: Problem, tol: float, control: Control) -> None:
    """Take the steps that the caller chose."""
    if problem.is_hard_margin:
        # The caller's steps are slow to show that the classes overlap, so the default solver goes
        # first. It stops at a gap of 1, since any gap below 2 proves that they can be separated.
        chosen, first = control.options, problem.part(np.arange(len(problem)))
        control.options = replace(chosen, selection="second_order", working_set_size=None)
        optimise(first, 1.0, control)
        control.options = chosen
        if not control.steps_left():
            problem.beta[:], problem.gradient[:] = first.beta, first.gradient
    optimise(problem, tol, control)


def _start_from_linear_solvers(problem: Problem, control: Control) -> None:
    """The linear kernel's own solvers supply a start, unless a few steps of SMO already do."""
    options = control.options
    if steps := linear.steps_to_try_first(problem, options):
        trial = problem.part(np.arange(len(problem)))
        with serial_blas(), control.at_most(steps):
            trial.recompute_gradient(control)
            optimise(trial, options.tol, control)
        if trial.gap() <= options.tol or not control.steps_left():
            problem.beta[:] = trial.beta
            return
    problem.beta[:], steps = linear.find_start(problem, options, control.steps_left())
    control.steps += steps


def _grow(problem: Problem, tol: float, control: Control) -> None:
    wide.optimise_wide(problem, tol, control)
    _finish(problem, tol, control)


def _finish(problem: Problem, tol: float, control: Control) -> None:
    if not problem.gap() <= tol:
        optimise(problem, tol, control)


def _reads_most_rows(problem: Problem, control: Control) -> bool:
    """Whether computing the symmetric K costs less than computing the rows that will be needed."""
    if not (problem.is_two_sided and problem.points.is_costly()):
        return False
    if len(problem) <= _FILLED_AT_ONCE:
        return True
    if problem.share:
        return not problem.by_margin and 2 * problem.share >= _DENSE_NU
    trial = _solve_trial(problem, control)
    return trial is not None and int(np.count_nonzero(trial.net())) >= _DENSE_SHARE * len(trial)


def _is_small(problem: Problem, control: Control) -> bool:
    points, n = problem.points, len(problem)
    if isinstance(points, PrecomputedPoints) and problem.ridge is None and points.is_whole():
        return n <= _MOST_FOR_WHOLE_IF_COSTLY
    if not (points.row_kind() and n**2 <= control.cache_floats):
        return n <= SMALL_PROBLEM
    # The start of a ν form takes many rows at once, which BLAS computes quicker.
    is_costly = points.is_costly() and not problem.share
    return n <= (_MOST_FOR_WHOLE_IF_COSTLY if is_costly else _MOST_FOR_WHOLE)


def _step_in_whole(problem: Problem, tol: float, control: Control) -> None:
    solve_whole(problem, tol, control, at_once=not problem.points.row_kind())


# The first route that is possible and quickest is taken. Pairs of classes come here only if the
# route "all_pairs" has left them: see `largest_for_all_pairs`.
ROUTES = {
    "own_rule": Route(lambda _, control: not control.options.is_default(), _always, _by_own_rule),
    "libsvm": Route(
        lambda _, control: control.is_indefinite and control.options.libsvm_path,
        _always,
        follow_libsvm,
        resume=finish_exactly,
    ),
    "linear": Route(
        lambda problem, _: linear.can_solve(problem),
        lambda problem, control: linear.has_linear_route(
            problem.points, 1 if problem.ridge is None else 2, control.options
        ),
        _finish,
        find_start=_start_from_linear_solvers,
    ),
    "wide": Route(
        lambda problem, control: (
            not problem.is_two_sided
            and wide.can_grow(problem.points, len(problem), control.cache_floats)
        ),
        lambda problem, control: _is_for_wide_route(
            problem.points, len(problem), control.cache_floats
        ),
        _grow,
    ),
    "stored": Route(
        lambda problem, control: len(problem) ** 2 <= control.cache_floats,
        _reads_most_rows,
        optimise,
        stores_matrix=True,
    ),
    "whole": Route(_always, _is_small, _step_in_whole),
    "working_sets": Route(_always, _always, optimise),
}


def choose_route(problem: Problem, control: Control) -> str:
    """The name of the route in `Options` if that is possible, or else of the quickest."""
    wanted = control.options.route
    if wanted in ROUTES and ROUTES[wanted].is_possible(problem, control):
        return wanted
    return next(
        name
        for name, route in ROUTES.items()
        if route.is_possible(problem, control) and route.is_quickest(problem, control)
    )


@np.errstate(invalid="ignore", over="ignore")
def solve(
    problem: Problem,
    options: Options,
    earlier: ndarray | None = None,
    *,
    quality: KernelQuality | None = None,
    cancelled: Event | None = None,
) -> Result:
    """Take `problem` to its optimum in place, from zero or from near the multipliers `earlier`.

    Raises `problem.no_optimum`, or else `UnboundedError`, if the multipliers grow without limit.
    """
    n, points = len(problem), problem.points
    limits = options.cache_floats(n), options.step_limit(n), problem.ceiling
    quality = quality or certificate.inspect_kernel(points)
    is_indefinite = quality.indefinite or follows_libsvm(points, quality, options)
    control = Control(options, *limits, is_indefinite, cancelled)
    route = ROUTES[choose_route(problem, control)]
    is_libsvm = route.improve is follow_libsvm
    if is_libsvm and problem.is_hard_margin:
        raise InputError("C=inf needs a positive semi-definite kernel. Use a finite C.")
    _choose_start(problem, earlier, control)
    if route.find_start:
        route.find_start(problem, control)
    with serial_blas():
        if route.stores_matrix:
            problem.points = _stored(points)
        start_sum, start_norm = _begin(problem, control, is_warm=earlier is not None)
        tol = certificate.scaled_tolerance(
            options.tol, problem.unit, problem.linear, problem.gradient
        )
        route.improve(problem, tol, control)
        if problem.by_margin and not is_libsvm:
            _close_in_on_margin(problem, tol, control)
        summary, warning = _summary(problem, start_sum, tol, control), ""
        errors, linear_norm = quality.errors(in_single=is_libsvm), _length(problem.linear)
        carried = certificate.carried_by(start_norm, summary)
        if not certificate.is_trusted(summary, errors, carried, linear_norm, tol):
            if _correct_drift(problem, route, tol, control):
                error = certificate.gap_error(problem, quality.magnitudes, tol)
                warning = certificate.rounding_warning(error, options.tol)
            summary = _summary(problem, start_sum, tol, control)
    problem.points = points
    _require_optimum(problem, summary, control)
    evaluations = n**2 if route.stores_matrix else int(control.evaluations[0])
    return Result(summary, evaluations, _worst_doubt(problem, summary, warning, control))


def _length(vector: ndarray) -> float:
    return math.sqrt(vector @ vector)


def _stored(points: Points) -> Points:
    matrix = points.square()
    matrix.reshape(-1)[:: len(points) + 1] = points.diagonal()
    return PrecomputedPoints(matrix, np.arange(len(points)), rows_are_columns=True)


def _choose_start(problem: Problem, earlier: ndarray | None, control: Control) -> None:
    """Set feasible multipliers.

    The ν forms cannot start from zero. A poor start costs a row of K to set each wrong multiplier
    and another to clear it, so they start from the samples that a trial's solution fits worst.
    """
    if problem.share:
        order = IN_ORDER
        if not control.is_indefinite and (trial := _solve_trial(problem, control)) is not None:
            support = np.flatnonzero(net := trial.net())
            with serial_blas():
                values = problem.points.apply(trial.points[support], net[support])
            order = np.argsort(values - problem.linear)
        fill_sums(problem.state, problem.share, problem.two_sums, order)
    elif earlier is not None and np.abs(earlier).max() < problem.ceiling:
        problem.beta[:] = earlier
        make_feasible(problem.state)


def _begin(problem: Problem, control: Control, *, is_warm: bool) -> tuple[float, float]:
    """Compute the start's gradient. Returns the Σβ to keep, and Σ|β|."""
    if not problem.beta.any():
        return 0.0, 0.0
    problem.recompute_gradient(control)
    norm = float(np.abs(problem.beta).sum())
    is_untouched = control.steps == 0  # by the linear solvers
    if is_warm and is_untouched and problem.ceiling < np.inf:
        shrink_to_best(problem.state, problem.linear)
    return problem.beta.sum() if problem.share else 0.0, norm


def _solve_trial(problem: Problem, control: Control) -> Problem | None:
    """A rough solution for a random part of a large problem, whose limits weigh as all do."""
    if (n := len(problem)) < _LEAST_FOR_TRIAL or problem.ceiling < np.inf:
        return None
    count = math.ceil(n / _TRIAL_SHARE)
    trial = problem.part(np.sort(np.random.default_rng(0).choice(n, count, replace=False)))
    if problem.two_sums and not (trial.upper.any() and trial.lower.any()):
        return None
    factor = problem.limits().sum() / trial.limits().sum()
    trial.lower *= factor
    trial.upper *= factor
    options = control.options
    tol, max_steps = max(options.tol, 1e-2), _TRIAL_STEPS_PER_SAMPLE * count
    solve(trial, Options(tol=tol, max_steps=max_steps, cache_megabytes=options.cache_megabytes))
    return trial


def _close_in_on_margin(problem: Problem, tol: float, control: Control) -> None:
    """`tol` is absolute, so a narrow margin gets some more steps, towards a smaller gap."""
    if certificate.has_vague_margin(summarise(problem)):
        gap, beta, gradient = problem.gap(), problem.beta.copy(), problem.gradient.copy()
        with control.at_most(max(control.steps, 1000)):
            optimise(problem, 1e-4 * tol, control)
        if problem.gap() > gap:
            problem.beta[:], problem.gradient[:] = beta, gradient


def _summary(problem: Problem, start_sum: float, tol: float, control: Control) -> ndarray:
    summary = summarise(problem)
    summary[BALANCE] -= start_sum
    summary[STEPS] = control.steps
    summary[OUT_OF_STEPS] = control.steps >= control.max_steps and summary[GAP] > tol
    return summary


def _correct_drift(problem: Problem, route: Route, tol: float, control: Control) -> bool:
    """Recompute the gradient, which large updates make drift, and go on if the gap reopens.

    Returns whether the gap of the recomputed gradient is within `tol`.
    """
    for attempts_left in (2, 1, 0):
        problem.recompute_gradient(control)
        if problem.gap() <= tol or not (attempts_left and control.steps_left()):
            break
        route.resume(problem, tol / 2, control)
    return problem.gap() <= control.options.tol


def _require_optimum(problem: Problem, summary: ndarray, control: Control) -> None:
    # The objective is NaN or infinite if any multiplier or any entry of the gradient is.
    if math.isfinite(summary[OBJECTIVE]) and not control.diverged:
        return
    if control.is_indefinite and not control.options.libsvm_path:
        raise IllConditionedError(f"The problem has no optimum: {certificate.INDEFINITE}")
    raise problem.no_optimum or UnboundedError(
        "The multipliers grew without limit. Either rounding errors swamp the kernel matrix, "
        f"or it is not positive semi-definite. {ADVICE}"
    )


def _worst_doubt(problem: Problem, summary: ndarray, rounding: str, control: Control) -> str:
    """The warning for a finished solve, given the one for the rounding errors of its gradient."""
    advice = "Raise nu, lower tol, or use a more flexible kernel."
    at_nu = f"nu={2 * problem.share:g} the margin between two classes"
    if problem.by_margin and summary[MARGIN] == 0:
        raise IllConditionedError(
            f"At {at_nu} is zero, so there is no decision function. Raise nu, or use a more "
            "flexible kernel."
        )
    if control.is_indefinite and not control.options.libsvm_path:
        return certificate.LOCAL_OPTIMUM
    is_vague = problem.by_margin and certificate.has_vague_margin(summary)
    if is_vague and not (control.is_indefinite or summary[OUT_OF_STEPS]):
        return f"is inexact: at {at_nu} cannot be told from zero. {advice}"
    if not certificate.keeps_balance(summary):
        return f"is inexact: rounding errors changed the multipliers' sum. {ADVICE}"
    return rounding or (certificate.LOCAL_OPTIMUM if control.is_indefinite else "")
