"""Which rows each repeat trains on and tests on, where there is no test file."""

import itertools

import numpy as np
from sklearn.model_selection import StratifiedKFold, StratifiedShuffleSplit

from svmrepro.common.text import count
from svmrepro.datasets.settings import LEAVE_ONE_OUT, RealSettings
from svmrepro.errors import InputError


def divide(
    codes: np.ndarray, settings: RealSettings, seed: int, repeat: int
) -> tuple[np.ndarray, np.ndarray]:
    """The indices of one repeat's training rows and of its test rows, each in rising order."""
    if settings.test_size is not None:
        state = _state(seed, repeat)
        holdout = StratifiedShuffleSplit(1, test_size=settings.test_size, random_state=state)
        train, test = next(holdout.split(codes, codes))
        return np.sort(train), np.sort(test)
    if settings.folds == LEAVE_ONE_OUT:
        row = repeat % len(codes)
        return np.delete(np.arange(len(codes)), row), np.array([row])
    shuffle, fold = divmod(repeat, int(settings.folds))
    folds = StratifiedKFold(settings.folds, shuffle=True, random_state=_state(seed, shuffle))
    return next(itertools.islice(folds.split(codes, codes), fold, None))


def check_holdout(labels: list, sizes: list[int], test_size: float) -> None:
    """Refuse a share that could leave a class out of training or out of the test."""
    size = min(sizes)
    n_test = np.ceil(test_size * sum(sizes))
    for part, n_rows in (("training", sum(sizes) - n_test), ("test", n_test)):
        if n_rows * size < sum(sizes):
            raise InputError(
                f"dataset.test_size={test_size:g} leaves less than one {part} row for the class "
                f"{labels[sizes.index(size)]!r}, which has {count(size, 'row')}. "
                "Give a share nearer to 0.5, or use dataset.folds."
            )


def _state(seed: int, shuffle: int) -> int:
    return int(np.random.SeedSequence(seed, spawn_key=(shuffle,)).generate_state(1)[0])
