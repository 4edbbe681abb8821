"""What each constructor parameter may be."""

import math
from collections.abc import Callable, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from svmrepro.errors import InputError
from svmrepro.kernels import KERNELS

Rule = tuple[str, Callable[[Any], bool]]
Candidates = Sequence[float] | np.ndarray | int  # the values that a search tries, or their number


def _is_number(value: Any) -> bool:
    return isinstance(value, (float, int, Real)) and not isinstance(value, bool)


def _is_positive(value: Any) -> bool:
    return _is_number(value) and 0 < value < math.inf


def _is_count(value: Any, least: int) -> bool:
    return _is_number(value) and value >= least and isinstance(value, (int, Integral))


def _is_word(value: Any, *words: str) -> bool:
    return isinstance(value, str) and value in words


def one_of(*words: str) -> Rule:
    return f"one of {', '.join(map(repr, words))}", lambda value: _is_word(value, *words)


def optional(rule: Rule) -> Rule:
    return f"None or {rule[0]}", lambda value: value is None or rule[1](value)


def candidates_of(rule: Rule) -> Rule:
    """The values that a search tries."""

    def is_valid(value: Any) -> bool:
        is_list = np.ndim(value) == 1 and len(value) > 0
        return all(map(rule[1], value)) if is_list else _is_count(value, 1)

    return f"a whole number of values to try, or a list in which each is {rule[0]}", is_valid


POSITIVE: Rule = ("a positive, finite number", _is_positive)
NOT_NEGATIVE: Rule = "a finite number from 0", lambda v: _is_number(v) and 0 <= v < math.inf
NU: Rule = "a number above 0 and at most 1", lambda value: _is_number(value) and 0 < value <= 1
FLAG: Rule = "True or False", lambda value: isinstance(value, (bool, np.bool_))
KERNEL: dict[str, Rule] = {
    "kernel": (
        f"{one_of(*KERNELS)[0]}, or a function",
        lambda value: callable(value) or _is_word(value, *KERNELS),
    ),
    "gamma": (
        "'scale', 'auto' or a positive number",
        lambda value: _is_word(value, "scale", "auto") or _is_positive(value),
    ),
    "degree": ("a whole number from 0", lambda value: _is_count(value, 0)),
    "coef0": ("a finite number", lambda value: _is_number(value) and math.isfinite(value)),
}
COMMON: dict[str, Rule] = KERNEL | {
    "class_weight": (
        "None, 'balanced' or a dict from class to weight",
        lambda value: value is None or _is_word(value, "balanced") or isinstance(value, dict),
    ),
}
_MULTI_CLASS = one_of("ovr", "ovo", "dag")
_N_CENTERS: Rule = ("None or a whole number from 1", lambda v: v is None or _is_count(v, 1))

PROXIMAL: dict[str, Rule] = COMMON | {
    "C": ("a positive, finite number (only SVM has a hard margin)", _is_positive),
    "multi_class": _MULTI_CLASS,
    "n_centers": _N_CENTERS,
}
SEARCH: dict[str, Rule] = {
    "Cs": candidates_of(POSITIVE),
    "gammas": optional(candidates_of(POSITIVE)),
    "cv": (
        "a whole number from 2, a splitter, or (train, test) pairs of positions",
        lambda cv: (
            int(cv) >= 2
            if isinstance(cv, Integral)
            else cv is None
            or (not isinstance(cv, str) and (hasattr(cv, "split") or np.iterable(cv)))
        ),
    ),
    "scoring": (
        "None, the name of one scorer or a callable",
        lambda value: value is None or isinstance(value, str) or callable(value),
    ),
}
LEAVE_ONE_OUT: dict[str, Rule] = SEARCH | KERNEL | {"n_centers": _N_CENTERS}
LARGE_MARGIN: dict[str, Rule] = COMMON | {
    "C": ("a positive number, or inf for the hard margin", lambda v: _is_number(v) and v > 0),
    "multi_class": _MULTI_CLASS,
    "p": ("1 or 2", lambda value: _is_number(value) and value in (1, 2)),
    "selection": one_of("second_order", "max_violating", "max_gain", "platt"),
    "working_set_size": (
        "'auto' or a whole number from 2",
        lambda value: _is_word(value, "auto") or _is_count(value, 2),
    ),
    "max_iter": (
        "'auto', a whole number from 1, or -1 for no limit",
        lambda value: _is_word(value, "auto") or (_is_count(value, -1) and value != 0),
    ),
    "tol": ("a positive number", _is_positive),
    "cache_size": ("a positive number of megabytes", _is_positive),
}
# For an estimator that tunes itself: each parameter, and the list that it is chosen from.
OWN_SEARCH = {"C": "Cs", "gamma": "gammas"}


def repeatable(random_state: Any) -> Any:
    """The seed that `random_state` stands for. None is a fixed one, so fits are repeatable."""
    return 0 if random_state is None else random_state


def generator(random_state: Any) -> Any:
    """Random numbers for a `random_state`. A seed spares making a RandomState, which is slow."""
    seed = repeatable(random_state)
    is_seed = isinstance(seed, Integral)
    return np.random.default_rng(int(seed)) if is_seed else check_random_state(seed)


def check_parameters(estimator: Any, rules: dict[str, Rule]) -> None:
    """Raise `InputError` for the first parameter that breaks its rule."""
    for name, (expected, is_valid) in rules.items():
        if not is_valid(value := getattr(estimator, name)):
            raise InputError(
                f"The {name!r} parameter of {type(estimator).__name__} must be {expected}. "
                f"Got {value!r} instead."
            )
