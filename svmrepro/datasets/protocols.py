"""Which rows a repeat trains on and tests on, and which of its training rows tune a solver."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from svmrepro.common.text import count
from svmrepro.datasets.fold_rules import Rule, Time, fewest_to_hold_out
from svmrepro.errors import InputError

if TYPE_CHECKING:
    from svmrepro.datasets.fold_rules import Fold
    from svmrepro.datasets.samples import Rows

# Each class's label and number of rows. It is empty for a numeric target.
ClassSizes = Sequence[tuple[str, int]]


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """A way to test solvers. This base class serves data that bring their own test rows.

    Attributes
    ----------
    description : str
        What the solvers are tested on. It follows the words "tested on".
    overlap : float
        The ratio of test rows to training rows where repeats reuse the same rows. The variance of
        a mean score is that of one score times 1 / repeats + overlap (Nadeau and Bengio,
        "Inference for the generalization error"). It is NaN if there are `no_intervals`.
    no_intervals : str or None
        Why the scores get no confidence intervals.
    fixed_repeats : int or None
        The number of repeats, if the protocol decides it.
    identity
        Plain data that tell these folds from any others, for the fingerprint.
    """

    rule: Rule = Rule()  # noqa: RUF009 (it is frozen)
    description: str = "generated data"
    overlap: float = 0
    no_intervals: str | None = None
    fixed_repeats: int | None = None
    identity: object = None

    def check(self, rows: Rows, classes: ClassSizes) -> None:
        """Raise `InputError` if these rows cannot be divided."""

    def outer_fold(self, rows: Rows, seed: int, repeat: int) -> Fold:
        raise NotImplementedError(f"The test rows are not among these, but in {self.description}.")

    def unlearned_classes(self, rows: Rows) -> list:
        """The classes that some training set would lack, apart from those with a single row."""
        import numpy as np

        sizes = np.bincount(rows.codes)
        if self.rule.is_random:
            # Stratifying spreads a class over the folds, unless it is all in one group.
            codes_of_groups = np.unique([rows.codes, rows.keys], axis=1)[0]
            is_lacking = np.bincount(codes_of_groups) == 1
        else:
            is_lacking = np.zeros(len(sizes), bool)
            for repeat in range(self.fixed_repeats or 1):
                trained = rows.codes[self.outer_fold(rows, 0, repeat)[0]]
                is_lacking |= np.bincount(trained, minlength=len(sizes)) == 0
        return rows.classes[is_lacking & (sizes > 1)].tolist()

    def inner_folds(self, rows: Rows, n_folds: int, random_state: int) -> list[Fold]:
        """Divide the training rows of a repeat, to choose a setting on them."""
        n_folds = min(n_folds, self.rule.most_folds(rows))
        folds = list(self.rule.folds(rows, n_folds, random_state))
        # The earliest rows may all be of one class, from which no solver can learn.
        return [
            fold for fold in folds if (rows.codes[fold[0]] != rows.codes[fold[0][0]]).any()
        ] or folds

    def subset(self, rows: Rows, share: float, seed: int, repeat: int) -> Rows:
        """This share of the training rows of a repeat."""
        if share == 1:
            return rows
        return rows.take(self.rule.subset(rows, share, _state(seed, repeat, 1)))


@dataclass(frozen=True, kw_only=True)
class Folds(Protocol):
    """Repeat r tests on fold r mod k of shuffle ⌊r/k⌋."""

    n_folds: int

    @classmethod
    def of(cls, rule: Rule, n_folds: int, n_units: int) -> Folds:
        is_exhaustive = bool(rule.column) and n_folds == n_units and rule.is_random
        description = rule.describe(f"{n_folds} {{}}fold{'s' * (n_folds > 1)}")
        if is_exhaustive:
            description = f"each {rule.column} in turn ({n_folds} groups)"
        overlap = 1 / max(1, n_folds - 1) * (1 if is_exhaustive else _widening(rule, n_units))
        no_intervals = _NO_INTERVALS_IN_TIME if isinstance(rule, Time) else None
        return cls(
            rule=rule,
            n_folds=n_folds,
            description=description,
            overlap=math.nan if no_intervals else overlap,
            no_intervals=no_intervals,
            fixed_repeats=n_folds if is_exhaustive or not rule.is_random else None,
            identity=n_folds,
        )

    def check(self, rows: Rows, classes: ClassSizes) -> None:
        _require_two_classes(classes)
        if self.rule.stratifies_rows and (largest := max(n for _, n in classes)) < self.n_folds:
            label = next(label for label, size in classes if size == largest)
            raise InputError(
                f"The largest class {label!r} has {count(largest, 'row')}, too few for "
                f"{self.n_folds} folds. Give dataset.folds={largest}, or another dataset.label."
            )
        if self.rule.column and (len(set(rows.keys.tolist())) < 2 or not self.n_folds):
            raise InputError(
                f"dataset.{self.rule.key}={self.rule.column} gives no rows to test on "
                "apart from those to train on."
            )
        self.rule.require(rows, self.n_folds, "dataset.folds")

    def outer_fold(self, rows: Rows, seed: int, repeat: int) -> Fold:
        shuffle, fold = divmod(repeat, self.n_folds)
        folds = self.rule.folds(rows, self.n_folds, _state(seed, shuffle))
        return next(itertools.islice(folds, fold, None))


class LeaveOneOut(Protocol):
    @classmethod
    def of(cls, rule: Rule, n_rows: int) -> LeaveOneOut:
        text, overlap = "each row in turn (leave-one-out)", 1 / (n_rows - 1)
        return cls(
            rule=rule, description=text, overlap=overlap, fixed_repeats=n_rows, identity="loo"
        )

    def check(self, rows: Rows, classes: ClassSizes) -> None:
        _require_two_classes(classes)

    def outer_fold(self, rows: Rows, seed: int, repeat: int) -> Fold:
        import numpy as np

        row = repeat % len(rows.codes)
        return np.delete(np.arange(len(rows.codes)), row), np.array([row])


@dataclass(frozen=True, kw_only=True)
class Holdout(Protocol):
    """Each repeat tests on a new sample of the rows. With time order, one tests the latest rows."""

    share: float

    @classmethod
    def of(cls, rule: Rule, share: float, n_units: int) -> Holdout:
        parts = "{}holdouts" if rule.is_random else "a {}holdout"
        return cls(
            rule=rule,
            share=share,
            description=rule.describe(f"{parts} of {100 * share:g}% of the rows"),
            overlap=share / (1 - share) * _widening(rule, n_units),
            fixed_repeats=None if rule.is_random else 1,
            identity=share,
        )

    def check(self, rows: Rows, classes: ClassSizes) -> None:
        _require_two_classes(classes)
        size = n_units = len(self.rule.units(rows)[1])
        subject = f"among {n_units:,}"
        if self.rule.stratifies_rows:
            label, size = sorted(classes, key=lambda one: -one[1])[1]
            subject = f"for the class {label!r}, which has {count(size, 'row')}"
        if size < fewest_to_hold_out(n_units, self.share):
            raise InputError(
                f"dataset.test_size={self.share:g} leaves less than one "
                f"{'test' if self.share < 0.5 else 'training'} {self.rule.column or 'row'} "
                f"{subject}. Give a share nearer to 0.5, or use dataset.folds."
            )

    def outer_fold(self, rows: Rows, seed: int, repeat: int) -> Fold:
        return self.rule.holdout(rows, self.share, _state(seed, repeat))


_NO_INTERVALS_IN_TIME = (
    "Each block of time is tested once, each has a training set of a different size, and "
    "neighbouring blocks are alike. Their spread therefore gives no confidence interval."
)


def _widening(rule: Rule, n_groups: int) -> float:
    """The factor by which the variance grows if the same few groups are shuffled repeatedly.

    It is empirical. Without it, 95% intervals on 5 folds of 15 groups cover only 86% in
    `experiments.coverage`.
    """
    return 1 + 20 / max(1, n_groups) if rule.key == "groups" else 1


def _require_two_classes(classes: ClassSizes) -> None:
    if classes and sum(size > 1 for _, size in classes) < 2:
        label = next(label for label, size in classes if size == 1)
        raise InputError(
            f"The class {label!r} has 1 row, but two classes need a row to train on and a row to "
            "test on. Add rows, or choose another dataset.label."
        )


def _state(seed: int, *stream: int) -> int:
    import numpy as np

    return int(np.random.SeedSequence(seed, spawn_key=stream).generate_state(1)[0])
