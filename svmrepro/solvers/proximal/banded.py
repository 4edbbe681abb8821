"""The diagonal of (A + I/C)⁻¹ for several C, from one reduction of A to a band.

With A = QBQᵀ and B + I/C = LLᵀ, the inverse is ZZᵀ for Z = QL⁻ᵀ. Reflections reach a band by
matrix products alone, which makes this several times quicker than an eigendecomposition.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy import ndarray
from scipy.linalg import get_blas_funcs
from scipy.linalg.blas import dgemm
from scipy.linalg.lapack import dgeqrt, dpotrf, dtrtri

from svmrepro.runtime.threads import serial_blas, spans
from svmrepro.solvers.proximal.cholesky import multiply

# A and Q are taken this many columns at a time, since BLAS is slow on narrow matrices.
PANEL_WIDTH = 256
# Far below the rounding errors of single precision. Products of smaller numbers would be subnormal.
_NEGLIGIBLE = 1e-12


class _Reflection(NamedTuple):
    """The product of reflections I − VTVᵀ, which acts on the last rows."""

    v: ndarray
    t: ndarray


class _Block(NamedTuple):
    """One block row of L, with a first axis for the Cs."""

    inverse: ndarray  # of the diagonal block
    link: ndarray  # that inverse times the block to its left


def invert_shifted(
    panels: list[ndarray], Cs: ndarray, sides: ndarray, dtype: type = float
) -> tuple[ndarray, ndarray]:
    """For each C, the diagonal of (A + I/C)⁻¹ and its product with `sides`; NaN if indefinite.

    A is given as the panels of `cholesky.py`, which are used up. `dtype` is the precision of Z. It
    affects only the diagonal, which as a sum of squares suffers from no cancellation.
    """
    # A wider band is reached more quickly, but leaves more work for each C.
    width = 128 if len(sides) >= 80 * np.dtype(dtype).itemsize * len(Cs) else 64
    diagonal, below, reflections = _reduce(panels, width)
    # NumPy and SciPy each have a BLAS. The idle threads of one would slow the other.
    with serial_blas():
        factor = _factorise(diagonal, below, Cs)
        rotated = _solve(factor, reflections, sides, width)
    _apply_q(reflections, rotated.reshape(len(sides), -1))
    solved = rotated.transpose(1, 0, 2)
    rows = _rows_of_transposed_q(reflections, len(sides), width, dtype)
    squares, z = np.zeros((len(Cs), len(sides))), np.empty(0)
    gemm = get_blas_funcs("gemm", dtype=dtype)
    for (inverse, link), q in zip(factor, rows, strict=True):
        # Dividing by √C keeps every entry within 1, whatever the scale of A.
        stacked = _rounded(inverse / np.sqrt(Cs)[:, None, None], dtype).reshape(-1, len(q))
        last, z = z, gemm(1.0, q.T, stacked.T).T.reshape(len(Cs), *q.shape)
        for index, coupling in enumerate(_rounded(link, dtype) if last.size else ()):
            gemm(-1.0, last[index].T, coupling.T, 1.0, z[index].T, overwrite_c=1)
        squares += np.einsum("cij,cij->cj", z, z)
    return squares * Cs[:, None], solved


def _reduce(
    panels: list[ndarray], width: int
) -> tuple[list[ndarray], list[ndarray], list[_Reflection]]:
    """The blocks of B on and below its diagonal, and the reflections whose product is Q."""
    diagonal, below, reflections = [], [np.empty((min(width, len(panels[0])), 0))], []
    while len(panels[0]) > width:
        first = panels.pop(0)
        if first.shape[1] > width:
            panels.insert(0, first[width:, width:].copy())
        count = min(width, len(first) - width)
        packed, t, _ = dgeqrt(count, first[width:, :width])
        v, t = np.ascontiguousarray(np.tril(packed[:, :count], -1)), np.triu(t)
        np.fill_diagonal(v, 1.0)
        diagonal.append(first[:width, :width].copy())
        below.append(np.triu(packed[:count]))
        reflections.append(_Reflection(v, t))
        # Reflecting both sides of the rest subtracts VWᵀ + WVᵀ from it.
        vt = dgemm(1.0, t, v.T, trans_a=1).T
        w = multiply(panels, vt)
        dgemm(-0.5, dgemm(1.0, w.T, vt.T, trans_b=1), v.T, 1.0, w.T, overwrite_c=1)
        left, right = np.hstack([v, w]), np.hstack([w, v])
        for rest in panels:
            top = right[-len(rest) :][: rest.shape[1]]
            dgemm(-1.0, top.T, left[-len(rest) :].T, 1.0, rest.T, trans_a=1, overwrite_c=1)
    return [*diagonal, panels.pop()], below, reflections


def _factorise(diagonal: list[ndarray], below: list[ndarray], Cs: ndarray) -> list[_Block]:
    factor, inverse = [], np.empty((len(Cs), 0, 0))
    for block, beside in zip(diagonal, below, strict=True):
        link = beside @ inverse.transpose(0, 2, 1)
        inverse = block + np.eye(len(block)) / Cs[:, None, None] - link @ link.transpose(0, 2, 1)
        for pivot in inverse:
            lower, failed = dpotrf(pivot, lower=1)
            pivot[:] = np.nan if failed else dtrtri(lower, lower=1)[0]
        factor.append(_Block(inverse, inverse @ link))
    return factor


def _solve(
    factor: list[_Block], reflections: list[_Reflection], sides: ndarray, width: int
) -> ndarray:
    """(LLᵀ)⁻¹Qᵀ sides, with a middle axis for the Cs."""
    rotated = sides.copy()
    for v, t in reflections:
        rotated[-len(v) :] -= v @ (t.T @ (v.T @ rotated[-len(v) :]))
    parts, n_Cs = spans(len(sides), width), len(factor[0].inverse)
    solved = np.empty((len(sides), n_Cs, sides.shape[1]))
    x = solved.transpose(1, 0, 2)
    for rows, (inverse, link) in zip(parts, factor, strict=True):
        x[:, rows] = inverse @ rotated[rows] - link @ x[:, rows.start - link.shape[2] : rows.start]
    for rows, (inverse, link) in zip(parts[::-1], factor[::-1], strict=True):
        x[:, rows.start - link.shape[2] : rows.start] -= link.transpose(0, 2, 1) @ x[:, rows]
        x[:, rows] = inverse.transpose(0, 2, 1) @ x[:, rows]
    return solved


def _rows_of_transposed_q(
    reflections: list[_Reflection], size: int, width: int, dtype: type
) -> Iterator[ndarray]:
    """Qᵀ, a block of rows at a time. The reflections are used up."""
    for index, (v, t) in enumerate(reflections):
        reflections[index] = _Reflection(_rounded(v, dtype), _rounded(t, dtype))
    for part in spans(size, PANEL_WIDTH):
        columns: ndarray = np.eye(size, part.stop - part.start, -part.start, dtype)
        columns += 0.0 if dtype is float else _NEGLIGIBLE
        # Later reflections leave these columns as they are.
        _apply_q(reflections[: (part.stop - 1) // width], columns)
        yield from (columns[:, block].T for block in spans(columns.shape[1], width))


def _apply_q(reflections: list[_Reflection], columns: ndarray) -> None:
    gemm = get_blas_funcs("gemm", (columns,))
    for v, t in reversed(reflections):
        rows = columns[-len(v) :].T
        weights = gemm(1.0, gemm(1.0, rows, v.T, trans_b=1), t.T)
        gemm(-1.0, weights, v.T, 1.0, rows, overwrite_c=1)


def _rounded(matrix: ndarray, dtype: type) -> ndarray:
    if dtype is float:
        return matrix
    return np.where(np.abs(matrix) < _NEGLIGIBLE, 0.0, matrix).astype(dtype)
