"""The moments of a small dense matrix in one compiled call, where NumPy's time is all overhead."""

from numpy import ndarray

from svmrepro.runtime.compiled import compiled

# The products that the plain loops compute in about the time that NumPy needs to start.
MOST_PRODUCTS = 2**15


@compiled
def sum_about_mean(table: ndarray, weights: ndarray, means: ndarray, products: ndarray) -> float:
    """Fill in the columns' means and their centred products, and return the total weight.

    `means` has two rows that add up to the means: a first guess, and its correction by the second
    pass. `products` has a row for each of the first columns. Both come zeroed.
    """
    (n_rows, width), total = table.shape, 0.0
    guess, correction = means[0], means[1]
    for row in range(n_rows):
        total += weights[row]
    for j in range(width):
        moved = 0.0
        for row in range(n_rows):  # about the first row, so that a constant column is exact
            moved += weights[row] * (table[row, j] - table[0, j])
        guess[j] = table[0, j] + moved / total
        moved = 0.0
        for row in range(n_rows):
            moved += weights[row] * (table[row, j] - guess[j])
        correction[j] = moved / total
        for i in range(min(j + 1, len(products))):
            product = 0.0
            for row in range(n_rows):
                product += weights[row] * (table[row, i] - guess[i]) * (table[row, j] - guess[j])
            products[i, j] = product - total * correction[i] * correction[j]
            if j < len(products):
                products[j, i] = products[i, j]
    return total
