"""Compiled loops over one row of a kernel matrix, shared by dense and sparse samples."""

import math

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled

# Samples handled at a time, so that their values stay in the first-level cache.
BLOCK_WIDTH = 256
# An RBF value from inner products has an error of about 1e-16 · γ(‖x‖² + ‖z‖²) times itself.
# It is computed again from x − z where that factor exceeds this, so its error stays near 1e-13.
_LARGEST_AMPLIFICATION = 1000.0
# That needs both samples to have γ‖x‖² above this. Otherwise they are close to the origin, or
# so far apart that the value is zero.
DISTANT = _LARGEST_AMPLIFICATION / 4
# Beyond this the exponent has no correct digit, so even a value of zero may be wrong.
_NO_DIGITS_LEFT = 1e14

# Below e^-100 the kernel is zero: products of smaller values end as slow subnormal numbers.
CUTOFF = -100.0
_LOG2_E = 1 / math.log(2)
_LN2_HIGH = math.floor(math.log(2) * 2**32) / 2**32
_LN2_LOW = 1.9082149292705877e-10
# Adding this rounds to a whole number, which lands in the low bits with the exponent's bias.
_ROUNDER = 1.5 * 2**52 + 1023
_TAYLOR = tuple(1 / math.factorial(power) for power in range(13))


@compiled
def _exp(x: float) -> float:
    """e^x for x ≤ 0 to a few units in the last place. numba's own exp does not vectorise."""
    rounded = x * _LOG2_E + _ROUNDER
    twos = rounded - _ROUNDER
    r = x - twos * _LN2_HIGH - twos * _LN2_LOW
    square = r * r
    even, odd = _TAYLOR[12], _TAYLOR[11]
    for power in (10, 8, 6, 4, 2):
        even = even * square + _TAYLOR[power]
        odd = odd * square + _TAYLOR[power - 1]
    scale = np.int64(np.float64(rounded).view(np.int64) << 52).view(np.float64)
    return ((even * square + odd * r) + 1.0) * scale if x > CUTOFF else 0.0


@compiled
def products_to_rbf(tile: ndarray, row_norms: ndarray, norms: ndarray, gamma: float) -> None:
    """Turn inner products into exp(−γ‖x − z‖²) in place, given the squared norms."""
    for row in range(tile.shape[0]):
        row_to_rbf(tile[row], row_norms[row], norms, gamma)


@compiled
def row_to_rbf(values: ndarray, own_norm: float, norms: ndarray, gamma: float) -> None:
    """`products_to_rbf` for one row."""
    for k in range(len(values)):
        exponent = gamma * (2.0 * values[k] - (own_norm + norms[k]))
        values[k] = _exp(exponent if exponent < 0.0 else 0.0)


@compiled
def row_to_polynomial(values: ndarray, gamma: float, coef0: float, degree: int) -> None:
    """Turn inner products into (γ x·z + coef0) to the power `degree` in place."""
    if degree < 8:  # a loop over the degree inside this one would not vectorise
        for k in range(len(values)):
            base = gamma * values[k] + coef0
            square = base * base
            low = (base if degree & 1 else 1.0) * (square if degree & 2 else 1.0)
            values[k] = low * (square * square if degree & 4 else 1.0)
    else:
        for k in range(len(values)):
            values[k] = (gamma * values[k] + coef0) ** degree


@compiled
def lost_accuracy(rbf_value: float, scaled_norms: float) -> bool:
    """Whether cancellation has spoilt an RBF value, given γ(‖x‖² + ‖z‖²)."""
    return rbf_value * scaled_norms > _LARGEST_AMPLIFICATION or scaled_norms > _NO_DIGITS_LEFT


@compiled
def add_four(out: ndarray, rows: tuple, factors: tuple) -> None:
    """Add multiples of four rows in one pass, which loads and stores `out` a quarter as often."""
    a, b, c, d = rows
    fa, fb, fc, fd = factors
    for k in range(len(out)):
        out[k] = out[k] + fa * a[k] + fb * b[k] + fc * c[k] + fd * d[k]


@compiled
def add_one(out: ndarray, row: ndarray, factor: float) -> None:
    """Add a multiple of `row` to `out`."""
    for k in range(len(out)):
        out[k] += factor * row[k]


@compiled
def add_rows(matrix: ndarray, rows: ndarray, factors: ndarray, start: int, total: ndarray) -> None:
    """Add multiples of these rows of a matrix, from the column `start` on, to `total`."""
    for at in range(0, len(rows) - 3, 4):
        a, b = matrix[rows[at]][start:], matrix[rows[at + 1]][start:]
        c, d = matrix[rows[at + 2]][start:], matrix[rows[at + 3]][start:]
        four = factors[at], factors[at + 1], factors[at + 2], factors[at + 3]
        add_four(total, (a, b, c, d), four)
    for at in range(len(rows) - len(rows) % 4, len(rows)):
        add_one(total, matrix[rows[at]][start:], factors[at])


@compiled
def place_symmetrically(band: ndarray, matrix: ndarray) -> None:
    """Copy rows that end at the diagonal into a symmetric matrix, and their mirror image."""
    height, width = band.shape
    first = width - height
    for row in range(height):
        source, target = band[row], matrix[first + row]
        for column in range(width):
            target[column] = source[column]
    for column in range(first):
        target = matrix[column, first:]
        for row in range(height):
            target[row] = band[row, column]
