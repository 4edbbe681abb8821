"""The compiled loops behind a tile of a kernel matrix."""

import math

import numpy as np
from numpy import ndarray

from svmrepro.runtime.compiled import compiled, compiled_with_arrays

# Below e^-100 the kernel is zero: products of smaller values end as slow subnormal numbers.
_CUTOFF = -100.0
_LOG2_E = 1 / math.log(2)
_LN2_HIGH = math.floor(math.log(2) * 2**32) / 2**32
_LN2_LOW = 1.9082149292705877e-10
# Adding this rounds to a whole number, which lands in the low bits with the exponent's bias.
_ROUNDER = 1.5 * 2**52 + 1023
# Patterns handled at a time, so that their values stay in the first-level cache.
_WIDTH = 256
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
    return ((even * square + odd * r) + 1.0) * scale if x > _CUTOFF else 0.0


@compiled
def products_to_rbf(tile: ndarray, row_norms: ndarray, norms: ndarray, gamma: float) -> None:
    """Turn inner products into exp(−γ‖x − z‖²) in place, given the squared norms."""
    for row in range(tile.shape[0]):
        _row_to_rbf(tile[row], row_norms[row], norms, gamma)


@compiled
def _row_to_rbf(values: ndarray, own_norm: float, norms: ndarray, gamma: float) -> None:
    for k in range(len(values)):
        exponent = gamma * (2.0 * values[k] - (own_norm + norms[k]))
        values[k] = _exp(exponent if exponent < 0.0 else 0.0)


@compiled
def dense_column(source: tuple, index: int, out: ndarray) -> None:
    """One column of K, from (Xᵀ, squared norms, γ). γ = 0 stands for the linear kernel."""
    features, norms, gamma = source
    _products(features, features[:, index], out)
    if gamma:
        _row_to_rbf(out, norms[index], norms, gamma)


@compiled_with_arrays
def dense_rbf_apply(
    left: tuple, right: tuple, gamma: float, weights: ndarray, out: ndarray
) -> None:
    """Add K(left, right) @ weights to `out`, for (rows, squared norms) with few features."""
    (rows, norms), (centers, center_norms) = left, right
    for first in range(0, len(rows), 2 * _WIDTH):
        last = min(first + 2 * _WIDTH, len(rows))
        features, values = np.empty((rows.shape[1], last - first)), np.empty(last - first)
        for k in range(last - first):
            for f in range(rows.shape[1]):
                features[f, k] = rows[first + k, f]
        for center in range(len(centers)):
            _products(features, centers[center], values)
            _row_to_rbf(values, center_norms[center], norms[first:last], gamma)
            _add_one(out[first:last], values, weights[center])


@compiled
def _products(features: ndarray, pattern: ndarray, out: ndarray) -> None:
    for k in range(len(out)):
        out[k] = 0.0
    in_fours = len(features) // 4 * 4
    for f in range(0, in_fours, 4):
        rows = features[f], features[f + 1], features[f + 2], features[f + 3]
        _add_four(out, rows, (pattern[f], pattern[f + 1], pattern[f + 2], pattern[f + 3]))
    for f in range(in_fours, len(features)):
        _add_one(out, features[f], pattern[f])


@compiled
def _add_four(out: ndarray, rows: tuple, factors: tuple) -> None:
    """Four rows a pass, to load and store `out` a quarter as often."""
    a, b, c, d = rows
    fa, fb, fc, fd = factors
    for k in range(len(out)):
        out[k] = out[k] + fa * a[k] + fb * b[k] + fc * c[k] + fd * d[k]


@compiled
def _add_one(out: ndarray, row: ndarray, factor: float) -> None:
    for k in range(len(out)):
        out[k] += factor * row[k]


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


@compiled_with_arrays
def sparse_products(left: tuple, right: tuple, place: ndarray, out: ndarray) -> None:
    """Inner products of two sets of sparse rows, each (starts, ends, features, values).

    A few right-hand rows at a time are spread over the features that the left-hand rows use,
    so that the sums vectorise. `place` comes zeroed, with an entry per feature.
    """
    spread = _room_to_spread(left, place)
    for first in range(0, out.shape[1], spread.shape[1]):
        last = min(first + spread.shape[1], out.shape[1])
        _spread(right, first, last, place, spread, 1.0)
        for row in range(len(out)):
            _combine(left, row, place, spread, out[row, first:last])
        _spread(right, first, last, place, spread, 0.0)


@compiled_with_arrays
def sparse_rbf_apply(
    left: tuple, right: tuple, place: ndarray, gamma: float, weights: ndarray, out: ndarray
) -> None:
    """Add K(left, right) @ weights to `out`, for (sparse rows, squared norms)."""
    (rows, norms), (centers, center_norms) = left, right
    spread = _room_to_spread(centers, place)
    for first in range(0, len(out), spread.shape[1]):
        last = min(first + spread.shape[1], len(out))
        values = np.empty(last - first)
        _spread(rows, first, last, place, spread, 1.0)
        for center in range(len(weights)):
            _combine(centers, center, place, spread, values)
            _row_to_rbf(values, center_norms[center], norms[first:last], gamma)
            _add_one(out[first:last], values, weights[center])
        _spread(rows, first, last, place, spread, 0.0)


@compiled_with_arrays
def _room_to_spread(rows: tuple, place: ndarray) -> ndarray:
    """Number the features that these rows use from 1; all others share place 0."""
    starts, ends, features, _ = rows
    used = 0
    for row in range(len(starts)):
        for entry in range(starts[row], ends[row]):
            if place[features[entry]] == 0:
                used += 1
                place[features[entry]] = used
    return np.zeros((used + 1, min(_WIDTH, max(8, 2**21 // (used + 1)))))


@compiled
def _spread(
    rows: tuple, first: int, last: int, place: ndarray, spread: ndarray, factor: float
) -> None:
    starts, ends, features, values = rows
    for row in range(first, last):
        for entry in range(starts[row], ends[row]):
            spread[place[features[entry]], row - first] = factor * values[entry]


@compiled
def _combine(rows: tuple, row: int, place: ndarray, spread: ndarray, out: ndarray) -> None:
    starts, ends, features, values = rows
    for k in range(len(out)):
        out[k] = 0.0
    entry = starts[row]
    while entry + 4 <= ends[row]:
        a, b = spread[place[features[entry]]], spread[place[features[entry + 1]]]
        c, d = spread[place[features[entry + 2]]], spread[place[features[entry + 3]]]
        factors = values[entry], values[entry + 1], values[entry + 2], values[entry + 3]
        _add_four(out, (a, b, c, d), factors)
        entry += 4
    for rest in range(entry, ends[row]):
        _add_one(out, spread[place[features[rest]]], values[rest])


@compiled_with_arrays
def sparse_linear_apply(left: tuple, right: tuple, coefficients: ndarray, w: ndarray) -> ndarray:
    """left @ (right.T @ coefficients) for sparse rows. `w` comes zeroed."""
    starts, ends, features, values = right
    for row in range(len(starts)):
        for entry in range(starts[row], ends[row]):
            w[features[entry]] += coefficients[row] * values[entry]
    starts, ends, features, values = left
    out = np.zeros(len(starts))
    for row in range(len(starts)):
        for entry in range(starts[row], ends[row]):
            out[row] += w[features[entry]] * values[entry]
    return out
