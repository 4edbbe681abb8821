"""Imputing, scaling and one-hot coding, fitted on the training rows alone."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from svmrepro.datasets.samples import Rows

# Without a cap, a column of names would add a feature for every row.
MAX_CATEGORIES = 100


def prepared_width(rows: Rows) -> int:
    """An upper bound on the number of features that a `Preparation` gives."""
    counts = np.nanmax(rows.categories, axis=0, initial=0) + 1
    return rows.numbers.shape[1] + int(np.minimum(counts, MAX_CATEGORIES).sum())


@dataclass(frozen=True)
class Preparation:
    """What was learned from training rows, for a fold and for a saved model alike.

    It holds only arrays, since scikit-learn's fitted objects may not load in another version.

    Attributes
    ----------
    medians
        Of each numeric column, or NaN where it has no value. Empty for sparse data.
    shift, spread
        The mean and the standard deviation, or for minmax the offset and the factor.
    commonest, coded
        For each column of words, the word that fills a gap, and the words that get a feature each.
    has_rest
        Whether a column has so many words that the rarest share one further feature.
    """

    scale: str
    medians: np.ndarray
    shift: np.ndarray
    spread: np.ndarray
    commonest: list[int]
    coded: list[np.ndarray]
    has_rest: list[bool]

    @classmethod
    def fit(cls, numbers: Any, categories: np.ndarray, scale: str) -> "Preparation":
        medians = np.empty(0)
        if not sparse.issparse(numbers):
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
                medians = np.nanmedian(numbers, axis=0)
            numbers = _imputed(numbers, medians)
        counts = list(map(_word_counts, categories.T))
        by_count = [np.argsort(n, kind="stable")[-np.count_nonzero(n) :] for n in counts]
        return cls(
            scale,
            medians,
            *_scaling(numbers, scale),
            commonest=[int(n.argmax()) for n in counts],
            coded=[np.sort(words[1 - MAX_CATEGORIES :]) for words in by_count],
            has_rest=[len(words) >= MAX_CATEGORIES for words in by_count],
        )

    def apply(self, numbers: Any, categories: np.ndarray) -> Any:
        """The scaled numeric columns, and then the unscaled one-hot columns."""
        if not sparse.issparse(numbers):
            numbers = _imputed(numbers, self.medians)
        elif self.scale == "minmax":
            numbers = numbers.toarray()
        else:
            numbers = numbers.copy()
            if self.scale == "standard":
                numbers.data *= 1 / self.spread[numbers.indices]
            return numbers
        if self.scale == "standard":
            numbers = (numbers - self.shift) / self.spread
        elif self.scale == "minmax":
            numbers = numbers * self.spread + self.shift
        blocks = [numbers]
        for at, words in enumerate(categories.T):
            one_hot = np.nan_to_num(words, nan=self.commonest[at])[:, None] == self.coded[at]
            blocks.append(one_hot)
            if self.has_rest[at]:
                blocks.append(~one_hot.any(axis=1, keepdims=True))
        return np.ascontiguousarray(np.hstack(blocks))


def _imputed(numbers: np.ndarray, medians: np.ndarray) -> np.ndarray:
    # A column that is empty in training cannot be scaled, so its test values are ignored too.
    # Unscaled, they could dominate every distance in a kernel.
    gaps = np.isnan(numbers) | np.isnan(medians)
    return np.where(gaps, np.nan_to_num(medians), numbers) if gaps.any() else numbers


def _scaling(numbers: Any, scale: str) -> tuple[np.ndarray, np.ndarray]:
    is_sparse = sparse.issparse(numbers)
    if scale == "none" or not numbers.shape[1]:
        return np.empty(0), np.empty(0)
    if scale == "standard":
        scaler = StandardScaler(with_mean=not is_sparse).fit(numbers)
        return scaler.mean_, scaler.scale_
    scaler = MinMaxScaler((-1, 1)).fit(numbers.toarray() if is_sparse else numbers)
    # LIBSVM's svm-scale drops a constant column, where MinMaxScaler would keep its test values.
    varies = scaler.data_range_ > 0
    return scaler.min_ * varies, scaler.scale_ * varies


def _word_counts(words: np.ndarray) -> np.ndarray:
    """How often each word occurs, once the gaps are filled with the commonest."""
    gaps = np.isnan(words)
    counts = np.bincount(words[~gaps].astype(int), minlength=1)
    counts[counts.argmax()] += gaps.sum()
    return counts
