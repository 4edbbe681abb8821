"""Linear models that keep only their support vectors.

With sparse samples and many classes, the dense `coef_` of all pairs can be dozens of times as
large as the support vectors that it is made of.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy import ndarray
from scipy import sparse

from svmrepro.kernels import offset_of, shifted
from svmrepro.runtime.memory import require_memory
from svmrepro.runtime.threads import spans

# Bounds the features that a block of samples uses, and so the dense weights that it needs.
_ENTRIES_AT_ONCE = 2**16


class CoefOnDemand:
    """`coef_` for a model that does not store it. A stored attribute takes precedence."""

    def __get__(self, model: Any, owner: type | None = None) -> Any:
        if model is None:
            return self
        require_linear(model)
        shape = len(model.intercept_), model.n_features_in_
        require_memory(shape[0] * shape[1], "coef_", "Use dual_coef_ and support_vectors_.")
        coef = np.zeros(shape)
        for vectors, multipliers, functions in _terms(model, _centered_vectors(model)):
            coef[functions] += multipliers @ vectors
        return coef


def require_linear(model: Any) -> None:
    if not (model.__sklearn_is_fitted__() and model._kernel.is_linear):
        raise AttributeError("coef_ exists only after a fit with the linear kernel.")


def drop_large_coef(model: Any) -> None:
    """Forget `coef_` if it would add much to the size of sparse support vectors."""
    state = vars(model)
    is_sparse = sparse.issparse(state.get("support_vectors_"))
    if is_sparse and np.size(state.get("coef_", ())) > model.support_vectors_.nnz:
        del state["coef_"]


def sparse_coef(model: Any) -> Any:
    """`coef_` as a CSR array, built without its dense form."""
    rows, columns, values = [], [], []
    positions, multipliers = np.arange(len(model.support_)), model._multipliers()
    for run, functions in model._runs():
        rows.append(np.repeat(functions, len(positions[run])))
        columns.append(np.tile(positions[run], len(functions)))
        values.append(multipliers[:, run].ravel())
    entries = np.concatenate(values), (np.concatenate(rows), np.concatenate(columns))
    by_function = sparse.csr_array(entries, shape=(len(model.intercept_), len(positions)))
    return (by_function @ _centered_vectors(model)).sorted_indices()


def values_without_coef(model: Any, X: Any) -> ndarray:
    """X @ coef_.T, from the weights of only those features that each block of X uses."""
    X, vectors = sparse.csr_array(X), _centered_vectors(model)
    values = np.zeros((X.shape[0], len(model.intercept_)))
    for rows in spans(X.shape[0], 1 + _ENTRIES_AT_ONCE * X.shape[0] // (1 + X.nnz)):
        block = X[rows]
        used = np.flatnonzero(np.bincount(block.indices))
        block = block[:, used]
        for part, multipliers, functions in _terms(model, vectors[:, used]):
            values[rows, functions] += block @ (part.T @ multipliers.T)
    return values


def _centered_vectors(model: Any) -> Any:
    """Where the multipliers add up to zero, centring changes nothing but the rounding errors."""
    vectors = sparse.csr_array(model.support_vectors_)
    may_center = model._multipliers_cancel and vectors.shape[0]
    return shifted(vectors, offset_of(vectors)) if may_center else vectors


def _terms(model: Any, vectors: Any) -> Iterator[tuple[Any, ndarray, ndarray]]:
    multipliers = model._multipliers()
    for run, functions in model._runs():
        yield vectors[run], multipliers[:, run], functions
