"""A low-rank factor of the kernel matrix, by randomly pivoted Cholesky, as a preconditioner."""

import numpy as np
from numpy import ndarray
from scipy.linalg import lapack

from svmrepro.kernels import Points
from svmrepro.runtime.threads import interruptible, serial_blas
from svmrepro.solvers.proximal.cholesky import Cholesky, build_panels
from svmrepro.solvers.proximal.dual_equations import Operator
from svmrepro.solvers.proximal.task import ProximalTask

PIVOTS_AT_ONCE = 128
# Of the candidates drawn together, one is dropped if the others explain all but this share of it.
_LEAST_NEW_SHARE = 1e-2
# What is unexplained of a sample counts as rounding below this share of its K(x, x).
_NEGLIGIBLE = {8: 1e-11, 4: 1e-4}  # by the bytes of a number
# The traces of the scaled matrix, which bound its condition, for which single precision is enough.
_TRACES_IN_SINGLE = 1e2, 1e6
# Well above the rounding of a precomputed matrix in single precision.
_MOST_NEGATIVE = -1e-3


class Factor:
    """F with FᵀF ≈ √S K √S, scaled so that the ridge is 1. It grows by blocks of rows.

    Pivots are drawn in proportion to what the factor leaves unexplained of each sample. Its errors
    can only slow the iteration, so it is kept in single precision where that resolves the ridge.
    """

    def __init__(self, points: Points, task: ProximalTask, largest_rank: int, room: float) -> None:
        """`room` is the memory that the factor may take, in numbers of double precision."""
        self._points, self._task = points, task
        self._root = np.sqrt(task.all_weights() * (task.C**0.5 if task.biased else task.C))
        self._diagonal = points.diagonal() * self._root**2
        least, most = _TRACES_IN_SINGLE
        in_single = not task.biased and least <= self._diagonal.sum() <= most
        dtype = np.dtype(np.float32 if in_single else float)
        self.precision = dtype.itemsize / 8  # the memory and time of a number, against a double
        largest_rank = max(1, min(largest_rank, int(room / self.precision / len(points))))
        self._unexplained = self._diagonal.copy()
        # The system gives memory only to the rows that are written.
        self._rows = np.empty((largest_rank, len(points)), dtype)
        self._gram = np.empty((largest_rank, largest_rank))
        self._random = np.random.default_rng(0)
        self.rank = 0
        # An estimate of the largest eigenvalue of what the factor leaves out.
        self.remainder = float(self._diagonal.sum())

    def size(self) -> float:
        """Its memory so far, in numbers of double precision."""
        return self.rank * len(self._points) * self.precision

    def is_semi_definite(self) -> bool:
        """False if the factor has shown that K is not."""
        return bool((self._unexplained >= _MOST_NEGATIVE * self._diagonal).all())

    def grow(self) -> bool:
        """Add a block of rows, or return False if there is no room or nothing left to explain."""
        rounding = _NEGLIGIBLE[self._rows.itemsize] * self._diagonal
        odds = np.where(self._unexplained > rounding, self._unexplained, 0)
        count = min(PIVOTS_AT_ONCE, len(self._rows) - self.rank)
        if not (count and odds.any() and self.is_semi_definite()):
            return False
        drawn = np.unique(self._random.choice(len(odds), count, p=odds / odds.sum()))
        pivots, whitener = self._independent(drawn)
        old, new = self._rows[: self.rank], slice(self.rank, self.rank + len(pivots))
        columns = self._points[pivots].block(self._points)
        columns *= self._root
        whitener *= self._root[pivots]
        if old.dtype != float:  # the floor keeps clear of subnormal numbers, which are slow
            columns = np.add(
                columns, 1e-10 * self._diagonal.mean() / self._root.mean(), dtype=old.dtype
            )
        known = (old[:, pivots] / self._root[pivots]).astype(old.dtype)
        columns -= np.matmul(known.T, old, out=self._rows[new])
        rows = np.matmul(whitener.astype(old.dtype), columns, out=self._rows[new])
        self._unexplained -= np.einsum("ij,ij->j", rows, rows)
        self._gram[new, : new.start] = rows @ old.T
        # The first block holds the largest eigenvalues, beside which the ridge must still count.
        rows = rows if self.rank else rows.astype(float, copy=False)
        self._gram[new, new] = rows @ rows.T
        self._gram[: new.start, new] = self._gram[new, : new.start].T
        self.rank = new.stop
        # The block's own largest eigenvalue is about that of the remainder before it.
        in_block = np.linalg.eigvalsh(self._gram[new, new])[-1]
        self.remainder = max(0.0, min(in_block, self._unexplained.sum()))
        return True

    def _independent(self, drawn: ndarray) -> tuple[ndarray, ndarray]:
        """The candidates that add something, and the inverse of their block's Cholesky factor."""
        known, root = self._rows[: self.rank, drawn].astype(float), self._root[drawn]
        block = self._points[drawn].square() * root * root[:, None] - known.T @ known
        scale = self._unexplained[drawn] ** -0.5
        block *= scale * scale[:, None]
        np.fill_diagonal(block, 1.0)
        with serial_blas():  # SciPy's idle BLAS threads would compete with NumPy's afterwards
            factor, order, rank, _ = lapack.dpstrf(block, _LEAST_NEW_SHARE, lower=1)
            inverse = lapack.dtrtri(np.tril(factor[:rank, :rank]), lower=1)[0]
        chosen = order[:rank] - 1
        return drawn[chosen], inverse * scale[chosen]

    def inverse(self) -> Operator:
        """The inverse of G + S⁻¹/C, by the Woodbury formula, with the factor in place of K."""
        rows, root = (
            self._rows[: self.rank],
            np.sqrt(self._task.C * self._task.all_weights())[:, None],
        )
        solve_small = self._small_inverse(self._gram[: self.rank, : self.rank])

        def precondition(residual: ndarray) -> ndarray:
            scaled = root * residual
            solved = solve_small(rows @ scaled.astype(rows.dtype)).astype(rows.dtype)
            return root * (scaled - (solved.T @ rows).T)

        return precondition

    def _small_inverse(self, gram: ndarray) -> Operator:
        if self._task.biased:  # G = KSK, whose eigenvalues are the squares
            values, vectors = interruptible(lambda: np.linalg.eigh(gram))
            shrunk = (values.clip(0) / (values**2 + 1))[:, None]
            return lambda x: vectors @ (shrunk * (vectors.T @ x))
        panels = build_panels(lambda s: gram[s.start :, s].copy(), np.ones(len(gram)))
        with serial_blas():
            cholesky = Cholesky(panels)

        def solve(x: ndarray) -> ndarray:
            with serial_blas():
                return cholesky.solve(x)

        return solve
