"""From the binary classifiers of all pairs of classes to a score for each class.

Pairs are numbered as in LIBSVM: (0, 1), (0, 2), … (1, 2), … A positive value favours the first.
"""

import numpy as np
from numpy import ndarray

from svmrepro.kernels.vectors import add_four, add_one
from svmrepro.runtime.compiled import compiled, compiled_sum


def pair_numbers(n_classes: int) -> ndarray:
    """At [i, j] and [j, i], the position of that pair among all pairs."""
    codes = np.arange(n_classes)
    low, high = np.minimum.outer(codes, codes), np.maximum.outer(codes, codes)
    return low * (2 * n_classes - low - 3) // 2 + high - 1


def pairs_of_each_class(n_classes: int) -> ndarray:
    """A row for each class, with the positions of its pairs in the order of `dual_coef_`'s rows."""
    return pair_numbers(n_classes)[~np.eye(n_classes, dtype=bool)].reshape(n_classes, -1)


@compiled
def add_to_pairs(
    K: ndarray, multipliers: ndarray, edges: ndarray, against: ndarray, sums: ndarray
) -> None:
    """Add each class's part of K @ multipliers to the pairs that the class belongs to."""
    n_classes = len(edges) - 1
    for own in range(n_classes):
        first, last = edges[own], edges[own + 1]
        in_fours = last - (last - first) % 4
        for row in range(len(K)):
            values, out, m = K[row], sums[row], multipliers
            for other in range(n_classes - 1):
                against[other] = 0.0
            for s in range(first, in_fours, 4):
                factors = values[s], values[s + 1], values[s + 2], values[s + 3]
                add_four(against, (m[s], m[s + 1], m[s + 2], m[s + 3]), factors)
            for s in range(in_fours, last):
                add_one(against, m[s], values[s])
            start = 0  # of the pairs whose first class is `other`
            for other in range(own):
                out[np.uint64(start + own - other - 1)] += against[other]
                start += n_classes - 1 - other
            add_one(out[start : start + n_classes - 1 - own], against[own:], 1.0)


def vote(values: ndarray, n_classes: int) -> ndarray:
    """One against one: each class's wins, with less than half a vote to break ties."""
    wins, margins = tally(values, n_classes)
    return wins + margins / (3 * (np.abs(margins) + 1))


def tally(values: ndarray, n_classes: int, least_to_win: float = 0.0) -> ndarray:
    """Each class's wins and the sum of its values. A pair's first class needs `least_to_win`."""
    counts = np.zeros((2, len(values), n_classes))
    _tally(np.ascontiguousarray(values), least_to_win, counts[0], counts[1])
    return counts


@compiled_sum
def _tally(values: ndarray, least_to_win: float, wins: ndarray, margins: ndarray) -> None:
    for row in range(len(values)):
        start = 0
        for first in range(wins.shape[1] - 1):
            own = values[row][start:]
            later_wins, later_margins = wins[row][first + 1 :], margins[row][first + 1 :]
            n_won = margin = 0.0
            for k in range(len(later_wins)):
                won = 1.0 if own[k] >= least_to_win else 0.0
                n_won, margin = n_won + won, margin + own[k]
                later_wins[k] += 1.0 - won
                later_margins[k] -= own[k]
            wins[row, first] += n_won
            margins[row, first] += margin
            start += len(later_wins)


def eliminate(values: ndarray, n_classes: int) -> ndarray:
    """The decision DAG: the first class meets the last, and the loser leaves the list.

    A class scores the number of rounds that it survives.
    """
    numbers, rows = pair_numbers(n_classes), np.arange(len(values))
    first, last = np.zeros_like(rows), np.full_like(rows, n_classes - 1)
    scores = np.full((len(values), n_classes), n_classes - 1.0)
    for round_number in range(n_classes - 1):
        first_wins = values[rows, numbers[first, last]] >= 0
        scores[rows, np.where(first_wins, last, first)] = round_number
        first, last = first + ~first_wins, last - first_wins
    return scores
