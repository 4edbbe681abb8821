"""Cholesky factorisation by panels, which halves the memory and lets Ctrl-C in between calls.

A symmetric matrix is a list of C-ordered panels, each a run of columns from the diagonal down.
Transposed, a run of a panel's rows is a Fortran array, which BLAS overwrites without a copy.
"""

from collections.abc import Callable, Iterator

import numpy as np
from numpy import ndarray
from scipy.linalg import get_blas_funcs, get_lapack_funcs, lapack

from svmrepro.errors import IllConditionedError
from svmrepro.kernels import Points
from svmrepro.runtime.threads import parallel_map, spans
from svmrepro.solvers.proximal.task import SILENT, Progress

_NARROW_PANEL, _WIDE_PANEL = 64, 384
# Matrices up to this order have narrow panels, and are built without threads.
_SMALL = 1024
# Below this size the rounds of refinement cost more than the factorisation saves.
_SMALLEST = 3000
# Refinement converges only while single precision resolves the matrix.
_WORST_CONDITION = 1e6
# The relative residual to reach. At that condition number, rounding leaves a tenth of it.
_RESIDUAL = 1e-9
_SAMPLES_TESTED = 1024
# A negative eigenvalue counts from this share of the trace, above rounding in single precision.
_ROUNDING_OF_TRACE = 1e-6


def build_panels(panel: Callable[[slice], ndarray], ridge: ndarray) -> list[ndarray]:
    """A + diag(ridge), where `panel(columns)` makes a new array of A[columns.start:, columns]."""

    def with_ridge(columns: slice) -> ndarray:
        block = panel(columns)
        width = block.shape[1]
        block[:width].reshape(-1)[:: width + 1] += ridge[columns]
        return block

    if len(ridge) <= _SMALL:
        return [with_ridge(columns) for columns in spans(len(ridge), _NARROW_PANEL)]
    return list(parallel_map(with_ridge, spans(len(ridge), _WIDE_PANEL)))


def solve_with_ridge(
    matrix: ndarray, ridge: float, right_sides: ndarray, progress: Progress = SILENT
) -> ndarray | None:
    """(matrix + ridge·I)⁻¹ right_sides, or None if that matrix is not positive definite."""
    if len(matrix) <= _NARROW_PANEL:  # one LAPACK call, since here the time is all overhead
        matrix = matrix.copy()
        matrix.reshape(-1)[:: len(matrix) + 1] += ridge
        _, solved, failed = lapack.dposv(matrix.T, right_sides, overwrite_a=1)
        return None if failed else solved
    panels = build_panels(lambda s: matrix[s.start :, s].copy(), np.full(len(matrix), ridge))
    try:
        return Cholesky(panels, progress).solve(right_sides)
    except np.linalg.LinAlgError:
        return None


def _parts(panels: list[ndarray], x: ndarray) -> Iterator[tuple[ndarray, ...]]:
    """Each panel's diagonal block, the block below it, and their rows of x, all transposed."""
    for panel in panels:
        width, rows = panel.shape[1], x[-len(panel) :]
        yield panel[:width].T, panel[width:].T, rows[:width].T, rows[width:].T


def multiply(panels: list[ndarray], x: ndarray) -> ndarray:
    """The symmetric matrix times the columns of x."""
    gemm = get_blas_funcs("gemm", dtype=float)
    product = np.zeros(x.shape)
    for panel, (_, below, here, after) in zip(panels, _parts(panels, x), strict=True):
        rows = product[-len(panel) :]
        gemm(1.0, here, panel.T, 1.0, rows.T, overwrite_c=1)
        if after.size:
            gemm(1.0, after, below, 1.0, rows[: panel.shape[1]].T, trans_b=1, overwrite_c=1)
    return product


class Cholesky:
    """Overwrites the panels with L. Raises `LinAlgError` unless they are positive definite."""

    def __init__(self, panels: list[ndarray], progress: Progress = SILENT) -> None:
        self._panels, self._dtype = panels, panels[0].dtype
        self._gemm, self._trsm, syrk = get_blas_funcs(("gemm", "trsm", "syrk"), dtype=self._dtype)
        potrf = get_lapack_funcs("potrf", dtype=self._dtype)
        for index, panel in enumerate(panels):
            progress.update(f"factorising panel {index + 1} of {len(panels)}")
            width = panel.shape[1]
            top, below = panel[:width].T, panel[width:].T
            for earlier in panels[:index]:
                beside = earlier[-len(panel) :]
                level, rest = beside[:width].T, beside[width:].T
                syrk(-1.0, level, 1.0, top, trans=1, overwrite_c=1)
                if below.size:
                    self._gemm(-1.0, level, rest, 1.0, below, trans_a=1, overwrite_c=1)
            if potrf(top, overwrite_a=1, clean=0)[1] != 0:
                raise np.linalg.LinAlgError("the matrix is not positive definite")
            if below.size:
                self._trsm(1.0, top, below, trans_a=1, overwrite_b=1)

    def solve(self, right_sides: ndarray) -> ndarray:
        """(LLᵀ)⁻¹ right_sides, for a matrix of columns."""
        x = np.array(right_sides, dtype=self._dtype, order="C")
        parts = list(_parts(self._panels, x))
        for top, below, here, after in parts:
            self._trsm(1.0, top, here, side=1, overwrite_b=1)
            if after.size:
                self._gemm(-1.0, here, below, 1.0, after, overwrite_c=1)
        for top, below, here, after in reversed(parts):
            if after.size:
                self._gemm(-1.0, after, below, 1.0, here, trans_b=1, overwrite_c=1)
            self._trsm(1.0, top, here, side=1, trans_a=1, overwrite_b=1)
        return x


def suits_refinement(diagonal: ndarray, ridge: ndarray) -> bool:
    """Whether to try, judged by trace ÷ ridge, which bounds the condition number."""
    return len(ridge) >= _SMALLEST and diagonal.sum() <= _WORST_CONDITION * ridge.min()


def solve_by_refinement(
    panels: list[ndarray], right_sides: ndarray, progress: Progress = SILENT
) -> ndarray | None:
    """Factorise in single precision, at twice the speed, and refine the solution to double.

    Returns None if the residual stops falling. The panels are left as they are.
    """
    # Added everywhere, this keeps the factor clear of subnormal numbers, which are slow.
    floor = 1e-10 * panels[0][0, 0]
    try:
        factor = Cholesky([np.add(panel, floor, dtype=np.float32) for panel in panels], progress)
    except np.linalg.LinAlgError:
        return None
    x, residual, error = np.zeros(right_sides.shape), right_sides, 1.0
    scale = np.abs(right_sides).max(axis=0)
    while error > _RESIDUAL:
        x += factor.solve(residual)
        residual = right_sides - multiply(panels, x)
        previous, error = error, (np.abs(residual) / scale).max()
        if not error < previous / 4:
            return None
    return x


def require_semi_definite(points: Points) -> None:
    """UPSVM has no minimum otherwise. A random subset is indefinite only if the whole is."""
    chosen = np.random.default_rng(0).permutation(len(points))[:_SAMPLES_TESTED]
    matrix = points[chosen].square()
    slack = _ROUNDING_OF_TRACE * np.abs(matrix.diagonal()).sum() + np.finfo(float).tiny
    matrix[np.diag_indices(len(matrix))] += slack
    if lapack.dpotrf(matrix.T, overwrite_a=1)[1] != 0:
        raise IllConditionedError(
            "The kernel is not positive semi-definite on these samples, so the least-squares "
            "problem has no minimum. Choose another kernel, or use SVC or SVR, which accept it."
        )
