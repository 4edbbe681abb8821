"""The moments of a small dense matrix in one compiled call, where NumPy's time is all overhead."""

import math

from numpy import ndarray

from svmrepro.runtime.compiled import compiled, compiled_sum

# The products that the plain loops compute in about the time that NumPy needs to start.
MOST_PRODUCTS = 2**15


@compiled
def sum_about_mean(table: ndarray, out: ndarray) -> float:
    """Sum a table whose rows are the features, the targets and the weights. It is overwritten.

    `out` gets each feature's centred products with the features and targets. Its last two rows get
    the means, and what centring took from the sums of squares. The total weight is returned, or
    NaN if a product is not finite.
    """
    weights, products, means, cancelled = table[-1], out[:-2], out[-2], out[-1]
    total = 0.0
    for k in range(len(weights)):
        total += weights[k]
    for j in range(len(means)):
        # The guess is taken about the first value, so that it is exact for a constant.
        guess = table[j, 0] + _sum_about(table[j], table[j, 0], weights) / total
        # `cancelled` holds the guess's rounding error for now, and its square later.
        cancelled[j] = _sum_about(table[j], guess, weights) / total
        means[j] = guess + cancelled[j]
        for k in range(len(weights)):
            table[j, k] -= guess
    is_finite = True
    for j in range(len(means)):
        for i in range(min(j + 1, len(products))):
            product = _dot(table[i], table[j], weights)
            is_finite &= math.isfinite(product)
            products[i, j] = product - total * cancelled[i] * cancelled[j]
            if j < len(products):
                products[j, i] = products[i, j]
    for j in range(len(means)):
        cancelled[j] *= total * cancelled[j]
    return total if is_finite else math.nan


@compiled_sum
def _sum_about(values: ndarray, origin: float, weights: ndarray) -> float:
    total = 0.0
    for k in range(len(values)):
        total += weights[k] * (values[k] - origin)
    return total


@compiled_sum
def _dot(left: ndarray, right: ndarray, weights: ndarray) -> float:
    total = 0.0
    for k in range(len(weights)):
        total += weights[k] * left[k] * right[k]
    return total
