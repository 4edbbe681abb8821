"""Products with (A + I/C)⁻¹, and its diagonal, for several C from one reduction of A to a band.

With A = QBQᵀ and B + I/C = LLᵀ, the inverse is ZZᵀ for Z = QL⁻ᵀ. Reflections reach a band by
matrix products alone, which makes this several times quicker than an eigendecomposition.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy import ndarray
from scipy.linalg.blas import dgemm
from scipy.linalg.lapack import dgeqrt, dpbtrf, dpbtrs, dpotrf, dtrtri

from svmrepro.runtime.threads import parallel_map, serial_blas, spans
from svmrepro.solvers.proximal.cholesky import multiply

# A and Q are taken this many columns at a time, since BLAS is slow on narrow matrices.
PANEL_WIDTH = 256
_WIDTH_FOR_SOLVING = 64
# So many rows of Z stay in the processor's cache from one block to the next.
_ROWS_AT_ONCE = 600
# Far below the rounding errors of single precision. Products of smaller numbers would be subnormal.
_NEGLIGIBLE = 1e-12


class _Reflection(NamedTuple):
    """The product of reflections I − VTVᵀ, which acts on the last rows."""

    v: ndarray
    t: ndarray


class _Block(NamedTuple):
    """One block row of L."""

    inverse: ndarray  # of the diagonal block
    link: ndarray  # that inverse times the block to its left


def shifted_solver(matrix: ndarray, Cs: ndarray) -> Callable[[ndarray], ndarray]:
    """A function that multiplies each `sides[:, c]` by (A + I/Cs[c])⁻¹; NaN if indefinite."""
    width = min(_WIDTH_FOR_SOLVING, len(matrix))
    panels = [matrix[part.start :, part].copy() for part in spans(len(matrix), 2 * width)]
    diagonal, below, reflections = _reduce(panels, width)
    # LAPACK stores each column of a band from its diagonal entry down.
    blocks = np.zeros((len(diagonal), 2 * width, width))
    for block, top, bottom in zip(blocks, diagonal, [*below[1:], blocks[0, :0]], strict=True):
        block[: len(top), : len(top)], block[width : width + len(bottom)] = top, bottom
    rows, columns = np.ogrid[: width + 1, :width]
    band = np.hstack(tuple(blocks[:, rows + columns, columns]))[:, : len(matrix)]
    with serial_blas():
        factors = [dpbtrf(band + (rows == 0) / C, lower=1) for C in Cs]

    def solve(sides: ndarray) -> ndarray:
        x = _times_q_transposed(reflections, sides.reshape(len(sides), -1))
        for (factor, failed), own in zip(factors, np.split(x, len(Cs), axis=1), strict=True):
            own[:] = np.nan if failed else dpbtrs(factor, own, lower=1)[0]
        _apply_q(reflections, x)
        return x.reshape(sides.shape)

    return solve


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
    # The remaining products are small, so they are quicker on our threads than on those of BLAS.
    with serial_blas() as threads:
        rotated = _times_q_transposed(reflections, sides)

        def solve(C: float) -> tuple[ndarray, list[ndarray]]:
            factor = _factorise(diagonal, below, C)
            # Dividing by √C keeps every entry of Z within 1, whatever the scale of A.
            steps = [_rounded(np.hstack([-link, own / C**0.5]), dtype) for own, link in factor]
            return _solve(factor, rotated), steps

        solutions, steps = zip(*parallel_map(solve, Cs.tolist()), strict=True)
        solved = np.stack(solutions, axis=1)
        shares = np.array_split(solved.reshape(len(sides), -1), threads, axis=1)
        list(parallel_map(partial(_apply_q, reflections), shares))
        q_blocks = _blocks_of_q(reflections, len(sides), width, dtype)
        n_chunks = threads * math.ceil(len(sides) / (threads * _ROWS_AT_ONCE))
        chunks = spans(len(sides), math.ceil(len(sides) / n_chunks))
        squares = parallel_map(partial(_squared_rows_of_z, q_blocks, steps), chunks)
        return np.hstack(list(squares)) * Cs[:, None], solved.transpose(1, 0, 2)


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


def _factorise(diagonal: list[ndarray], below: list[ndarray], C: float) -> list[_Block]:
    factor, inverse = [], np.empty((0, 0))
    for block, beside in zip(diagonal, below, strict=True):
        link = beside @ inverse.T
        lower, failed = dpotrf(block + np.eye(len(block)) / C - link @ link.T, lower=1)
        inverse = np.full_like(lower, np.nan) if failed else dtrtri(lower, lower=1)[0]
        factor.append(_Block(inverse, inverse @ link))
    return factor


def _solve(factor: list[_Block], sides: ndarray) -> ndarray:
    """(LLᵀ)⁻¹ sides."""
    parts, x = spans(len(sides), len(factor[0].inverse)), np.empty(sides.shape)
    for rows, (inverse, link) in zip(parts, factor, strict=True):
        x[rows] = inverse @ sides[rows] - link @ x[rows.start - link.shape[1] : rows.start]
    for rows, (inverse, link) in zip(parts[::-1], factor[::-1], strict=True):
        x[rows.start - link.shape[1] : rows.start] -= link.T @ x[rows]
        x[rows] = inverse.T @ x[rows]
    return x


def _blocks_of_q(
    reflections: list[_Reflection], size: int, width: int, dtype: type
) -> list[ndarray]:
    """Q, in blocks of `width` columns. The reflections are used up."""
    for index, (v, t) in enumerate(reflections):
        reflections[index] = _Reflection(_rounded(v, dtype), _rounded(t, dtype))

    def blocks(part: slice) -> list[ndarray]:
        columns: ndarray = np.eye(size, part.stop - part.start, -part.start, dtype)
        columns += 0.0 if dtype is float else _NEGLIGIBLE
        # Later reflections leave these columns as they are.
        _apply_q(reflections[: (part.stop - 1) // width], columns)
        return [columns[:, block] for block in spans(columns.shape[1], width)]

    # The last columns take longest, so they start first.
    panels = list(parallel_map(blocks, spans(size, PANEL_WIDTH)[::-1]))
    reflections.clear()
    return [block for panel in reversed(panels) for block in panel]


def _squared_rows_of_z(
    q_blocks: list[ndarray], steps: Sequence[list[ndarray]], samples: slice
) -> ndarray:
    """For each C, the squared norms of some rows of Z.

    A step maps one block of Z, joined with the next block of Q, to the next block of Z.
    """
    count, width = samples.stop - samples.start, q_blocks[0].shape[1]
    squares = np.zeros((len(steps), count))
    for own_steps, total in zip(steps, squares, strict=True):
        joined, following = np.empty((2, count, 2 * width), q_blocks[0].dtype)
        for q, step in zip(q_blocks, own_steps, strict=True):
            height, length = step.shape
            joined[:, length - height : length] = q[samples]
            z = np.matmul(joined[:, :length], step.T, out=following[:, :height])
            total += np.vecdot(z, z)
            joined, following = following, joined
    return squares


def _apply_q(reflections: list[_Reflection], columns: ndarray) -> None:
    for v, t in reversed(reflections):
        columns[-len(v) :] -= v @ (t @ (v.T @ columns[-len(v) :]))


def _times_q_transposed(reflections: list[_Reflection], columns: ndarray) -> ndarray:
    rotated = columns.copy()
    for v, t in reflections:
        rotated[-len(v) :] -= v @ (t.T @ (v.T @ rotated[-len(v) :]))
    return rotated


def _rounded(matrix: ndarray, dtype: type) -> ndarray:
    if dtype is float:
        return matrix
    return np.where(np.abs(matrix) < _NEGLIGIBLE, 0.0, matrix).astype(dtype)
