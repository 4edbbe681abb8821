"""One class for each kernel. Each knows its formula, and whether the samples may be centred."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy import ndarray

from svmrepro.common.text import suggest
from svmrepro.errors import InputError
from svmrepro.kernels.vectors import products_to_rbf


@dataclass(frozen=True)
class Kernel:
    """A kernel with the parameters of scikit-learn's `SVC`. The name chooses the subclass."""

    name: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    # Whether moving every sample by the same vector leaves a model with a free intercept as it is.
    may_be_centered: ClassVar[bool] = False
    uses_gamma: ClassVar[bool] = False
    is_linear: ClassVar[bool] = False
    is_rbf: ClassVar[bool] = False
    is_precomputed: ClassVar[bool] = False

    def __new__(cls, name: str | None = None, *args: Any, **kwargs: Any) -> "Kernel":
        return object.__new__(cls if name is None else kernel_class(name))

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Pickles of format 1 hold every kernel as the base class.
        object.__setattr__(self, "__class__", kernel_class(state["name"]))
        vars(self).update(state)

    def map_products(self, tile: ndarray, row_norms: ndarray, norms: ndarray) -> None:
        """Turn a tile of inner products into kernel values in place, given the squared norms."""
        raise NotImplementedError

    def diagonal(self, norms: ndarray) -> ndarray:
        """K(x, x) from ‖x‖²."""
        raise NotImplementedError


class Linear(Kernel):
    """K(x, z) = x·z."""

    may_be_centered = is_linear = True

    def map_products(self, tile: ndarray, row_norms: ndarray, norms: ndarray) -> None:
        """The inner products are the kernel's values already."""

    def diagonal(self, norms: ndarray) -> ndarray:
        return norms


class RBF(Kernel):
    """K(x, z) = exp(−γ‖x − z‖²)."""

    may_be_centered = uses_gamma = is_rbf = True

    def map_products(self, tile: ndarray, row_norms: ndarray, norms: ndarray) -> None:
        products_to_rbf(tile, row_norms, norms, self.gamma)

    def diagonal(self, norms: ndarray) -> ndarray:
        return np.ones(len(norms))


class Polynomial(Kernel):
    """K(x, z) = (γ x·z + coef0) to the power `degree`."""

    uses_gamma = True

    def map_products(self, tile: ndarray, row_norms: ndarray, norms: ndarray) -> None:
        base = self.gamma * tile + self.coef0
        tile.fill(1.0)
        for _ in range(self.degree):  # many times faster than pow
            tile *= base

    def diagonal(self, norms: ndarray) -> ndarray:
        return (self.gamma * norms + self.coef0) ** self.degree


class Sigmoid(Kernel):
    """K(x, z) = tanh(γ x·z + coef0), which is seldom positive semi-definite."""

    uses_gamma = True

    def map_products(self, tile: ndarray, row_norms: ndarray, norms: ndarray) -> None:
        tile *= self.gamma
        tile += self.coef0
        np.tanh(tile, out=tile)

    def diagonal(self, norms: ndarray) -> ndarray:
        # An infinite norm must not pass for a value of 1, since callers check the data by this.
        return np.where(np.isfinite(norms), np.tanh(self.gamma * norms + self.coef0), np.nan)


class Precomputed(Kernel):
    """The user passes the kernel matrix in place of the samples."""

    is_precomputed = True


KERNELS: dict[str, type[Kernel]] = {
    "linear": Linear,
    "rbf": RBF,
    "poly": Polynomial,
    "sigmoid": Sigmoid,
    "precomputed": Precomputed,
}


def kernel_class(name: Any) -> type[Kernel]:
    """The class of a named kernel. Solvers see a kernel function as its precomputed matrix."""
    if callable(name):
        return Precomputed
    if name not in KERNELS:
        raise InputError(f"Unknown kernel {name!r}. {suggest(name, KERNELS)}")
    return KERNELS[name]
