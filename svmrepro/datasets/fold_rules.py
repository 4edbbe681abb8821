"""The rules by which rows may be divided. Outer folds, inner folds and subsets all obey them.

A report needs a rule's description and no folds, so the libraries are imported where used.
"""

from __future__ import annotations

import itertools
import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from svmrepro.common.text import count
from svmrepro.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from svmrepro.datasets.samples import Rows

    # The positions of the rows to train on, and of those to test on.
    Fold = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Rule:
    """Rows are independent, so they are shuffled one by one.

    Attributes
    ----------
    key : str
        The `dataset.*` key that names the rule's `column`, whose values are in `Rows.keys`.
    is_random : bool
        Whether another shuffle gives other folds.
    stratified : bool
        Whether each part gets its share of every class.
    """

    key: ClassVar[str] = ""
    is_random: ClassVar[bool] = True
    stratified: bool = True
    column: str | None = None

    @property
    def stratifies_rows(self) -> bool:
        """Whether this is the default rule, which stratifies single rows."""
        return self.stratified and self.column is None

    def describe(self, parts: str) -> str:
        """`parts` is like "10 {}folds", with room for an adjective."""
        return parts.format("stratified " if self.stratified else "shuffled ")

    def units(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's unit, and each unit's stratum. The rows of a unit stay together."""
        import numpy as np

        return np.arange(len(rows.codes)), rows.codes * self.stratified

    def most_folds(self, rows: Rows) -> int:
        return len(self.units(rows)[1])

    def folds(self, rows: Rows, n_folds: int, state: int) -> Iterator[Fold]:
        import numpy as np
        from sklearn.model_selection import KFold, StratifiedKFold

        unit, strata = self.units(rows)
        can_stratify = self.stratified and np.bincount(strata).max() >= n_folds
        kind = StratifiedKFold if can_stratify else KFold
        return _in_rows(kind(n_folds, shuffle=True, random_state=state), unit, strata)

    def holdout(self, rows: Rows, share: float, state: int) -> Fold:
        import numpy as np
        from sklearn.model_selection import ShuffleSplit, StratifiedShuffleSplit

        unit, strata = self.units(rows)
        # Classes that are too small to reach both parts are drawn together with the largest.
        sizes = np.bincount(strata)
        is_small = sizes[strata] < fewest_to_hold_out(len(strata), share)
        strata = np.where(is_small, sizes.argmax(), strata)
        kind = StratifiedShuffleSplit if self.stratified else ShuffleSplit
        return next(_in_rows(kind(1, test_size=share, random_state=state), unit, strata))

    def subset(self, rows: Rows, share: float, state: int) -> np.ndarray:
        """The positions of this share of the rows. Those of a smaller share are among them."""
        import numpy as np

        unit, strata = self.units(rows)
        order = self._order_of_entry(strata, state)
        return np.flatnonzero(np.isin(unit, order[: round(share * len(order))]))

    def _order_of_entry(self, strata: np.ndarray, state: int) -> np.ndarray:
        import numpy as np

        shuffled = np.argsort(np.random.default_rng(state).random(len(strata)))
        by_stratum = shuffled[np.argsort(strata[shuffled], kind="stable")]
        sizes = np.bincount(strata)
        starts, own = np.cumsum(sizes) - sizes, strata[by_stratum]
        # Order the units by the share of their stratum that comes before them, so that every first
        # part of the order is stratified.
        shares = (np.arange(len(strata)) - starts[own]) / sizes[own]
        return by_stratum[np.argsort(shares, kind="stable")]

    def require(self, rows: Rows, n_folds: int, key: str) -> None:
        """Refuse more folds than these rows allow. `key` is the one that asks for them."""
        if (most := self.most_folds(rows)) < n_folds:
            cause = f"dataset.{self.key}={self.column}" if self.column else "the number of rows"
            lower = f"Give {key}={most}" if most > 1 else "Add rows"
            raise InputError(
                f"{key}={n_folds} is too many, since {cause} allows {count(most, 'fold')} of "
                f"these {len(rows.codes):,} rows. {lower}."
            )


class Groups(Rule):
    """The rows of a group are all in training or all in the test."""

    key = "groups"

    def describe(self, parts: str) -> str:
        return f"{super().describe(parts)} that keep each {self.column} whole"

    def units(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        import numpy as np

        # A group's stratum is its rarest class, so that this class is spread over the folds.
        unit = np.unique(rows.keys, return_inverse=True)[1]
        commonest_first = np.argsort(np.argsort(-np.bincount(rows.codes), kind="stable"))
        strata = np.zeros(unit.max() + 1, int)
        np.maximum.at(strata, unit, commonest_first[rows.codes] * self.stratified)
        return unit, strata


class Time(Groups):
    """Every test row is later than every training row."""

    key, is_random = "time", False

    def describe(self, parts: str) -> str:
        return f"{parts.format('')} in order of {self.column}, trained on earlier rows alone"

    def most_folds(self, rows: Rows) -> int:
        return super().most_folds(rows) - 1

    def folds(self, rows: Rows, n_folds: int, state: int) -> Iterator[Fold]:
        from sklearn.model_selection import TimeSeriesSplit

        return _in_rows(TimeSeriesSplit(n_folds), *self.units(rows))

    def holdout(self, rows: Rows, share: float, state: int) -> Fold:
        import numpy as np

        unit, times = self.units(rows)
        is_late = unit >= len(times) - math.ceil(share * len(times))
        return np.flatnonzero(~is_late), np.flatnonzero(is_late)

    def _order_of_entry(self, strata: np.ndarray, state: int) -> np.ndarray:
        import numpy as np

        return np.arange(len(strata))[::-1]


class GivenFolds(Rule):
    """The file gives each row's fold. Rows whose key is −1 are never tested."""

    key, is_random = "fold_column", False

    def describe(self, parts: str) -> str:
        return f"{parts.format('')} that column {self.column} gives"

    def folds(self, rows: Rows, n_folds: int, state: int) -> Iterator[Fold]:
        import numpy as np
        from sklearn.model_selection import PredefinedSplit

        given, keys = np.unique(rows.keys, return_inverse=True)
        # If the rows have fewer than two given folds, as inner folds may, shuffle them instead.
        if len(given) < 2:
            return super().folds(rows, n_folds, state)
        n_untested = int(given[0] < 0)
        return PredefinedSplit(np.where(rows.keys < 0, -1, (keys - n_untested) % n_folds)).split()


RULES = {rule.key: rule for rule in (Rule, Groups, Time, GivenFolds)}


def fewest_to_hold_out(n_units: int, share: float) -> float:
    """The smallest stratum that has a unit in both the training set and the test set."""
    n_test = math.ceil(share * n_units)
    return n_units / min(n_test, n_units - n_test) if n_test < n_units else math.inf


def _in_rows(splitter: Any, unit: np.ndarray, strata: np.ndarray) -> Iterator[Fold]:
    """Let one of scikit-learn's splitters divide the units, and find their rows."""
    import numpy as np

    # A class with fewer rows than folds is no fault.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        folds = splitter.split(strata, strata)
        first = next(folds)
    for train, test in itertools.chain([first], folds):
        yield np.flatnonzero(np.isin(unit, train)), np.flatnonzero(np.isin(unit, test))
