"""Successive halving: ever fewer settings are scored on ever more samples."""

import math
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
from numpy import ndarray

from svmrepro.estimators import parameters
from svmrepro.estimators.grid import Samples
from svmrepro.estimators.search_results import Results

# Halving begins with this many samples. Regression is slower, and its scores are less noisy.
_FIRST_SAMPLES, _FIRST_IN_REGRESSION = 1500, 1000
# Each round has _GROWTH times the samples of the last, and one in _THINNING of its settings.
_GROWTH, _THINNING = 3, 6
# The first round is larger if it would lack this many samples for each class on average, or this
# many outside the largest class.
_SAMPLES_PER_CLASS, _SAMPLES_OF_MINORITIES = 30, 100
# So many settings stay until a round has had a quarter of the samples.
_FINALISTS = 3


def rounds(
    samples: Samples, results: Results, random_state: Any, *, is_matrix: bool
) -> Iterator[tuple[Samples, ndarray]]:
    """The samples of each round, and which settings take part, given the results so far."""
    n, size, is_left = len(samples.y), _first_size(samples), np.ones(results.statuses.shape, bool)
    if 2 * size < n:
        order, n_needed = _order_of_entry(samples, random_state)
        size = max(size, n_needed)
        while size < n:
            yield samples.among(np.sort(order[:size]), is_matrix=is_matrix), is_left
            results.require_scores()
            count = max(math.ceil(is_left.sum() / _THINNING), _FINALISTS * (4 * size < n))
            is_left = results.best_first().argsort().reshape(is_left.shape) < count
            is_left = _without_large_cs(is_left, results)
            if is_left.sum() == 1:
                return
            size *= _GROWTH
    yield samples, is_left


def _first_size(samples: Samples) -> int:
    """The number of samples in the first round of halving."""
    if len(sizes := np.bincount(samples.codes)) == 1:
        return _FIRST_IN_REGRESSION
    enough = math.ceil(_SAMPLES_OF_MINORITIES / (1 - sizes.max() / sizes.sum()))
    return max(_FIRST_SAMPLES, _SAMPLES_PER_CLASS * len(sizes), enough)


def _order_of_entry(samples: Samples, random_state: Any) -> tuple[ndarray, int]:
    """A random order of the samples, in any first part of which the classes have their shares.

    It begins with those that every round needs, whose number is returned too: two samples of each
    class for both parts of each fold. Samples of weight zero come last.
    """
    codes, sizes = samples.codes, np.bincount(samples.codes)
    order = parameters.generator(random_state).permutation(len(codes))
    order, turn = order[codes[order].argsort(kind="stable")], np.empty(len(codes))
    turn[order] = np.concatenate([(np.arange(size) + 0.5) / size for size in sizes])
    if samples.weights is not None:
        turn[samples.weights == 0] += 1
    is_needed = np.zeros(len(codes), bool)
    for part in chain.from_iterable(samples.splits):
        rows = part[np.lexsort([turn[part], codes[part]])]
        is_needed[rows[np.arange(len(rows)) - codes[rows].searchsorted(codes[rows]) < 2]] = True
    return np.lexsort([turn, ~is_needed]), int(is_needed.sum())


def _without_large_cs(is_left: ndarray, results: Results) -> ndarray:
    """Drop each C far above the best one of its ε and γ. It overfits, and is slow to solve."""
    Cs = results.axes["C"]
    order = Cs.argsort()
    peaks = np.where(is_left, results.means(), -np.inf)[order].argmax(axis=0)
    limits = np.maximum(Cs[order][(peaks + 1).clip(max=len(Cs) - 1)], 4 * Cs[order][peaks])
    return is_left & np.less_equal.outer(Cs, limits)
