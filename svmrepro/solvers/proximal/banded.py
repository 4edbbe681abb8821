"""The diagonal of (A + I/C)⁻¹ for several C, from one reduction of A to a band.

With A = QBQᵀ and B + I/C = LLᵀ, the inverse is ZZᵀ for Z = QL⁻ᵀ. Reflections reach a band by
matrix products alone, which makes this several times quicker than an eigendecomposition.
"""

import numpy as np
from numpy import ndarray
from scipy.linalg.blas import dgemm, dtrmm
from scipy.linalg.lapack import dgeqrt, dpotrf, dtrtri

from svmrepro.solvers.proximal.cholesky import multiply

# The width of the panels and of the band. The work for each C grows with it.
WIDTH = 64

# V and VT, for the product of reflections I − VTVᵀ.
Reflection = tuple[ndarray, ndarray]


def invert_shifted(panels: list[ndarray], Cs: ndarray, sides: ndarray) -> tuple[ndarray, ndarray]:
    """For each C, the diagonal of (A + I/C)⁻¹ and its product with `sides`; NaN if indefinite.

    A is given as the panels of `cholesky.py`, which are used up.
    """
    size = len(sides)
    blocks, below, reflections = _reduce(panels)
    diagonals, solved = np.zeros((len(Cs), size)), np.zeros((len(Cs), *sides.shape))
    # For each C, the last block of L⁻¹ and the last columns of Z.
    inverses, last = [np.empty(0)] * len(Cs), [np.empty(0)] * len(Cs)
    for step, block in enumerate(blocks):
        columns = _columns_of_q(reflections[:step], size, len(block))
        for index, C in enumerate(Cs):
            pivot, z = block + np.eye(len(block)) / C, columns.copy()
            if step:
                link = below[step - 1] @ inverses[index].T
                pivot -= link @ link.T
                dgemm(-1.0, link, last[index].T, 1.0, z.T, overwrite_c=1)
            factor, failed = dpotrf(pivot, lower=1)
            inverses[index] = factor * np.nan if failed else dtrtri(factor, lower=1)[0]
            last[index] = z = dtrmm(1.0, inverses[index], z.T, lower=1, overwrite_b=1).T
            diagonals[index] += np.einsum("ij,ij->i", z, z)
            rotated = dgemm(1.0, sides.T, z.T, trans_b=1)
            dgemm(1.0, rotated, z.T, 1.0, solved[index].T, overwrite_c=1)
    return diagonals, solved


def _reduce(panels: list[ndarray]) -> tuple[list[ndarray], list[ndarray], list[Reflection]]:
    """The blocks of B on and below its diagonal, and the reflections whose product is Q."""
    blocks, below, reflections = [], [], []
    while len(panels) > 1:
        panel = panels.pop(0)
        count = min(WIDTH, len(panel) - WIDTH)
        packed, t, _ = dgeqrt(count, panel[WIDTH:])
        v = np.ascontiguousarray(np.tril(packed[:, :count], -1))
        np.fill_diagonal(v, 1.0)
        vt = dgemm(1.0, np.triu(t), v.T, trans_a=1).T
        blocks.append(panel[:WIDTH].copy())
        below.append(np.triu(packed[:count]))
        reflections.append((v, vt))
        # Reflecting both sides of the rest subtracts VWᵀ + WVᵀ from it.
        w = multiply(panels, vt)
        dgemm(-0.5, dgemm(1.0, w.T, vt.T, trans_b=1), v.T, 1.0, w.T, overwrite_c=1)
        left, right = np.hstack([v, w]), np.hstack([w, v])
        for rest in panels:
            top = right[-len(rest) :][: rest.shape[1]]
            dgemm(-1.0, top.T, left[-len(rest) :].T, 1.0, rest.T, trans_a=1, overwrite_c=1)
    return [*blocks, panels.pop()], below, reflections


def _columns_of_q(reflections: list[Reflection], size: int, width: int) -> ndarray:
    """The columns of Q that follow these reflections. Later ones leave them as they are."""
    columns = np.eye(size, width, -WIDTH * len(reflections))
    for v, vt in reversed(reflections):
        rows = columns[-len(v) :].T
        dgemm(-1.0, dgemm(1.0, rows, v.T, trans_b=1), vt.T, 1.0, rows, overwrite_c=1)
    return columns
