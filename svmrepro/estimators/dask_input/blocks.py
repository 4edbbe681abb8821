"""The samples of a Dask array as blocks of whole rows, and work on each block where it lies."""

import copy
from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from numpy import ndarray
from sklearn.utils import check_array

from svmrepro.errors import InputError
from svmrepro.estimators.validation import canonical, check_weights

# Results that one task combines.
_FAN_IN = 8


class Block(NamedTuple):
    start: int  # the position of its first row in X
    X: Any  # None in a pass that does not need it
    y: ndarray
    weights: ndarray | None


class Blocks:
    """X, y and the weights, cut at the same rows."""

    def __init__(self, X: Any, y: Any, sample_weight: Any) -> None:
        X = _with_known_shape(_in_whole_rows(X))
        if 0 in X.shape:
            raise InputError(f"X must have samples and features, but its shape is {X.shape}.")
        if y is None:
            raise InputError("fit requires y to be passed, but the target y is None.")
        y, lengths = _cut_like(X, y, "y"), X.chunks[0]
        weights = [None] * len(lengths)
        if sample_weight is not None:
            if np.isscalar(sample_weight):
                sample_weight = da.full(len(X), sample_weight, chunks=(lengths,))
            weights = _pieces(_cut_like(X, sample_weight, "sample_weight"))
        self.shape, self.y_shape = X.shape, y.shape
        starts = np.cumsum([0, *lengths[:-1]]).tolist()
        pieces = zip(starts, _pieces(X), _pieces(y), weights, strict=True)
        self._pieces = [piece for piece, length in zip(pieces, lengths, strict=True) if length]

    def __len__(self) -> int:
        return len(self._pieces)

    def map(self, function: Callable[[Block], Any], *, with_X: bool = True) -> list[Any]:
        """The function's result for each block."""
        return list(dask.compute(*self._calls(function, with_X)))

    def first(self, function: Callable[[Block], Any]) -> Any:
        """The function's result for the first block alone."""
        return self._calls(function, True)[0].compute()

    def reduce(
        self,
        function: Callable[[Block], Any],
        combine: Callable[[Any, Any], Any],
        *,
        with_X: bool = True,
    ) -> Any:
        """The results of all blocks, combined by the workers in a fixed tree."""
        level, merge = self._calls(function, with_X), dask.delayed(partial(reduce, combine))
        while len(level) > 1:
            level = [merge(level[at : at + _FAN_IN]) for at in range(0, len(level), _FAN_IN)]
        return level[0].compute()

    def _calls(self, function: Callable[[Block], Any], with_X: bool) -> list[Any]:
        shared, call = _sent_once(function), dask.delayed(_on_block)
        return [call(shared, at, X if with_X else None, y, w) for at, X, y, w in self._pieces]


def lazily(model: Any, method: str, X: Any) -> Any:
    """`model.method(X)` as a Dask array, which a later fit of the model leaves as it is."""
    X = _in_whole_rows(X)
    function = getattr(copy.copy(model), method)
    example = function(np.zeros((1, X.shape[1])))[:0]  # which also checks the number of features
    return X.map_blocks(
        _predict_block,
        _sent_once(function),
        example=example,
        chunks=(X.chunks[0], *example.shape[1:]),
        drop_axis=[1] if example.ndim == 1 else [],
        meta=example,
    )


def _sent_once(function: Callable[..., Any]) -> Any:
    """A function, with all that it refers to, as one item of the graph and not one in each task."""
    return dask.delayed({"function": function}, traverse=False, pure=False)


def _on_block(shared: dict[str, Any], start: int, X: Any, y: Any, weights: Any) -> Any:
    X = None if X is None else canonical(check_array(X, "csr", dtype=[float, np.float32]))
    with np.errstate(invalid="ignore", over="ignore"):  # the solvers name the cause
        return shared["function"](Block(start, X, np.asarray(y), check_weights(weights, len(y))))


def _predict_block(X: Any, shared: dict[str, Any], example: ndarray) -> ndarray:
    return shared["function"](X) if X.shape[0] else example


def _in_whole_rows(X: Any) -> Any:
    if X.ndim != 2:
        raise InputError(f"X must have two dimensions, samples and features. Got shape {X.shape}.")
    return (_with_known_shape(X) if np.isnan(X.shape[1]) else X).rechunk({1: -1})


def _with_known_shape(array: Any) -> Any:
    return array.copy().compute_chunk_sizes() if np.isnan(array.size) else array


def _cut_like(X: Any, values: Any, name: str) -> Any:
    is_lazy = isinstance(values, da.Array)
    values = _with_known_shape(values) if is_lazy else np.asarray(values)
    if values.shape[:1] != X.shape[:1] or values.ndim > 2:
        raise InputError(f"{name} has shape {values.shape}, but X has {len(X):,} rows.")
    chunks = (X.chunks[0], *values.shape[1:])
    return values.rechunk(chunks) if is_lazy else da.from_array(values, chunks, name=False)


def _pieces(array: Any) -> list[Any]:
    # Unoptimised, so that a block from which both X and y are cut is computed once in a pass.
    return array.to_delayed(optimize_graph=False).ravel().tolist()
