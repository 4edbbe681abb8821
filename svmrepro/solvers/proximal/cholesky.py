"""Cholesky factorisation by panels: half the memory of a square, and Ctrl-C between calls."""

from collections.abc import Callable

import numpy as np
from numpy import ndarray
from scipy.linalg import blas, lapack

from svmrepro.runtime.threads import parallel_map, spans

ONE_PANEL = 64


class Cholesky:
    """L with LLᵀ = A + diag(ridge). Raises `LinAlgError` unless that is positive definite.

    `panel(columns)` returns a new C-ordered array of A[columns.start:, columns].
    """

    def __init__(self, panel: Callable[[slice], ndarray], ridge: ndarray) -> None:
        size = len(ridge)
        self._spans = spans(size, ONE_PANEL if size <= 1024 else 256)
        build = parallel_map if size > 1024 else map
        self._panels = list(build(panel, self._spans))
        for index, columns in enumerate(self._spans):
            self._factorise(index, ridge[columns])

    def _factorise(self, index: int, ridge: ndarray) -> None:
        # Transposed, a run of rows is a Fortran array, which BLAS overwrites without a copy.
        panel, width = self._panels[index], len(ridge)
        panel[:width].reshape(-1)[:: width + 1] += ridge
        for earlier in self._panels[:index]:
            beside = earlier[-len(panel) :]
            blas.dgemm(-1.0, beside[:width].T, beside.T, 1.0, panel.T, trans_a=1, overwrite_c=1)
        if lapack.dpotrf(panel[:width].T, overwrite_a=1, clean=0)[1] != 0:
            raise np.linalg.LinAlgError("the matrix is not positive definite")
        if len(panel) > width:
            blas.dtrsm(1.0, panel[:width].T, panel[width:].T, trans_a=1, overwrite_b=1)

    def pivots(self) -> ndarray:
        """The diagonal of L."""
        return np.concatenate([panel.diagonal() for panel in self._panels])

    def solve(self, right_sides: ndarray) -> ndarray:
        """(LLᵀ)⁻¹ right_sides, for a matrix of columns."""
        x = np.array(right_sides, dtype=float, order="C")
        steps = [
            (x[span].T, x[span.stop :].T, panel[: panel.shape[1]].T, panel[panel.shape[1] :].T)
            for span, panel in zip(self._spans, self._panels, strict=True)
        ]
        for here, after, top, below in steps:
            blas.dtrsm(1.0, top, here, side=1, overwrite_b=1)
            if after.size:
                blas.dgemm(-1.0, here, below, 1.0, after, overwrite_c=1)
        for here, after, top, below in reversed(steps):
            if after.size:
                blas.dgemm(-1.0, after, below, 1.0, here, trans_b=1, overwrite_c=1)
            blas.dtrsm(1.0, top, here, side=1, trans_a=1, overwrite_b=1)
        return x
