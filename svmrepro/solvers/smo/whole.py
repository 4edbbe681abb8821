"""Solving a problem, or a working set, with steps in all its multipliers."""

import numpy as np

from svmrepro.solvers.smo.block.solve import take_over
from svmrepro.solvers.smo.block.workspace import Workspace
from svmrepro.solvers.smo.control import Control
from svmrepro.solvers.smo.fixed_sets import solve_fixed_set
from svmrepro.solvers.smo.max_gain import max_gain_steps
from svmrepro.solvers.smo.pairs import State, Terms, kkt_gap
from svmrepro.solvers.smo.platt import platt_sweeps
from svmrepro.solvers.smo.problem import Problem
from svmrepro.solvers.smo.rows import KernelRows, Rows
from svmrepro.solvers.smo.steps import MOST_FREE, alternate, first_turn, take_pair_steps

# From this many samples, the block solver repays the time that it takes to set up.
LEAST_FOR_BLOCK = 300
# Steps times samples that take about as long as that.
WORK_BEFORE_BLOCK, _SHORTEST_TURN = 2**17, 64


def solve_whole(problem: Problem, tol: float, control: Control, *, at_once: bool) -> None:
    """Step until the gap is within `tol`, or no steps are left.

    The kernel matrix is computed `at_once` if it fits the cache, or else as rows are needed.
    """
    cache, options, n = (
        KernelRows(problem.points, problem.diagonal, control),
        control.options,
        len(problem),
    )
    if at_once:
        cache.fill()
    if options.selection == "max_gain":
        max_gain_steps(problem, cache, tol, control)
    elif options.selection == "platt":
        platt_sweeps(problem, cache, tol, control)
        take_pair_steps(problem, cache, tol, control)  # Platt's tests can stop short of `tol`
    elif (options.working_set_size or 2) > 2 and cache.capacity == n:
        solve_fixed_set(problem, cache, tol, control)
    elif not options.is_default():
        take_pair_steps(problem, cache, tol, control)
    elif n < LEAST_FOR_BLOCK or not can_hand_over(cache, control):
        alternate(problem.state, cache.rows, problem.terms, cache, tol, control)
    elif not _pair_steps_suffice(problem, cache, tol, control):
        finish_by_block(problem, cache, tol, control)


def _pair_steps_suffice(problem: Problem, cache: KernelRows, tol: float, control: Control) -> bool:
    """Take pair steps for as long as each adds a support vector. Returns whether `tol` was met."""
    n, count = len(problem), np.count_nonzero(problem.beta)
    turn = min(first_turn(n), max(_SHORTEST_TURN, WORK_BEFORE_BLOCK // n))
    while True:
        with control.at_most(turn):
            if take_pair_steps(problem, cache, tol, control):
                return True
        before, count = count, np.count_nonzero(problem.beta)
        if count - before < turn:
            return False


def finish_by_block(problem: Problem, cache: KernelRows, tol: float, control: Control) -> None:
    """Hand over with the memory that the cache leaves."""
    spare = control.cache_floats - cache.matrix.size * (not cache.is_given)
    hand_over(problem.state, cache.rows, problem.terms, spare, tol, control)


def can_hand_over(cache: KernelRows, control: Control) -> bool:
    """Whether the block solver can work on this cache."""
    return bool(cache.kind or cache.is_full) and not control.is_indefinite


def hand_over(
    state: State, rows: Rows, terms: Terms, spare_floats: int, tol: float, control: Control
) -> None:
    """Let the block solver finish what a turn of pair steps has not, and check that it did."""
    if control.steps_left() and not control.is_indefinite:
        floats = max(spare_floats, min(control.cache_floats // 4, MOST_FREE**2))
        space = Workspace.of(len(state.beta), floats, MOST_FREE)
        take_over(state, rows, terms, tol, space, control)
    if kkt_gap(state, terms) > tol:
        alternate(state, rows, terms, None, tol, control)
