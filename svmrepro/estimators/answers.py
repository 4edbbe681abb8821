"""A stand-in for a fitted model, so that many scorers can share one prediction."""

import functools
from collections.abc import Callable
from typing import Any

from numpy import ndarray
from sklearn.base import BaseEstimator

from svmrepro.errors import InputError


class Answers(BaseEstimator):
    """Knows a model's answers for one set of samples, and computes each of them only once.

    `methods` holds a function without arguments for each method that the model has, such as
    `predict`. A regressor's `classes` are None.
    """

    def __init__(self, classes: Any, samples: Any, methods: dict[str, Callable]) -> None:
        self.classes_, self._samples, self._names = classes, samples, list(methods)
        for name, compute in methods.items():
            setattr(self, name, self._method(name, functools.cache(compute)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "regressor" if self.classes_ is None else "classifier"
        return tags

    def __repr__(self, N_CHAR_MAX: int = 0) -> str:
        return "the model of a fold"

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"the scorer asked for {name}", name=name, obj=self)

    def take(self, rows: ndarray, samples: Any) -> "Answers":
        """The answers for some of the rows, which are `samples`."""

        def part(name: str) -> ndarray:
            return getattr(self, name)(self._samples)[rows]

        return Answers(self.classes_, samples, {m: functools.partial(part, m) for m in self._names})

    def _method(self, name: str, compute: Callable) -> Callable:
        samples = self._samples

        def method(X: Any) -> ndarray:
            if X is not samples:
                raise InputError("A scorer must pass the held-out samples to the model unchanged.")
            return compute()

        # scikit-learn's scorers tell the methods apart by their names.
        method.__name__ = name
        return method
