"""The stored kernel matrices of a search over γ. For RBF, K(rγ) is K(γ) to the power r."""

import math
from itertools import pairwise

import numpy as np
from numpy import ndarray

from svmrepro.kernels.formulas import Kernel
from svmrepro.kernels.points import Points
from svmrepro.kernels.vectors import CUTOFF
from svmrepro.runtime.compiled import compiled
from svmrepro.runtime.threads import parallel_map, spans

# A power multiplies the relative rounding errors, so beyond this the matrix is computed afresh.
_LARGEST_POWER = 256
# A tile of this side stays in the processor's cache while it is mirrored.
_TILE_SIDE = 200


def powers(kernels: list[Kernel]) -> list[int]:
    """For each kernel, its power of the last one to be computed afresh. Those have a power of 1."""
    found = [1]
    for before, kernel in pairwise(kernels):
        ratio = min(kernel.gamma / before.gamma, 2 * _LARGEST_POWER)
        whole = kernel.is_rbf and ratio > 1.5 and math.isclose(ratio, round(ratio), rel_tol=5e-16)
        power = found[-1] * round(ratio)
        found.append(power if whole and power <= _LARGEST_POWER else 1)
    return found


def fill_symmetric(points: Points, matrix: ndarray) -> None:
    """Like `Points.square`, but by tiles, and on all threads."""
    parts = [(rows.start, points[rows]) for rows in spans(len(points), _TILE_SIDE)]

    def fill(index: int) -> None:
        (top, left), buffer = parts[index], np.empty(_TILE_SIDE**2)
        for first, right in parts[: index + 1]:
            tile = buffer[: len(left) * len(right)].reshape(len(left), len(right))
            _mirror(left.block(right, tile), top, first, matrix)

    list(parallel_map(fill, range(len(parts))[::-1]))


@compiled
def _mirror(tile: ndarray, top: int, first: int, matrix: ndarray) -> None:
    """Copy a tile to this row and column, and its transpose to the other side of the diagonal."""
    height, width = tile.shape
    for row in range(height):
        source, target = tile[row], matrix[top + row][first:]
        for column in range(width):
            target[column] = source[column]
    for column in range(width if top != first else 0):
        target = matrix[first + column][top:]
        for row in range(height):
            target[row] = tile[row, column]


def raise_entries(matrix: ndarray, power: int, out: ndarray) -> None:
    """Raise each entry to a whole power from 2. `out` may be the matrix itself."""

    def fill(rows: slice) -> None:
        if power not in (2, 4):
            _raise(matrix[rows], power, np.empty(len(matrix)), out[rows])
            return
        if out is not matrix:
            out[rows] = matrix[rows]
        _square(out[rows].reshape(-1), power == 4)

    list(parallel_map(fill, spans(len(matrix), max(1, 2**17 // len(matrix)))))


@compiled
def _square(values: ndarray, twice: bool) -> None:
    """The usual steps of a grid, in one pass."""
    least = math.exp(CUTOFF / (4 if twice else 2))
    for k in range(len(values)):
        square = values[k] * values[k] if values[k] > least else 0.0
        values[k] = square * square if twice else square


@compiled
def _raise(band: ndarray, power: int, base: ndarray, out: ndarray) -> None:
    least, highest_bit = math.exp(CUTOFF / power), 1
    while 2 * highest_bit <= power:
        highest_bit *= 2
    for row in range(len(band)):
        source, target, bit = band[row], out[row], highest_bit // 2
        for k in range(len(base)):
            base[k] = source[k] if source[k] > least else 0.0
        for k in range(len(base)):
            target[k] = base[k] * base[k] * (base[k] if power & bit else 1.0)
        while bit := bit // 2:
            for k in range(len(base)):
                target[k] *= target[k] * (base[k] if power & bit else 1.0)
