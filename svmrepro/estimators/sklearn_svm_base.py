"""What the five classes of `sklearn.svm` share, where it differs from our own estimators."""

import math
from abc import abstractmethod
from numbers import Integral
from typing import Any

import numpy as np
from numpy import ndarray
from scipy import sparse
from sklearn import get_config
from sklearn.exceptions import ConvergenceWarning

from svmrepro.errors import InputError
from svmrepro.estimators import parameters
from svmrepro.estimators.base import Diagnosis, warn_caller
from svmrepro.estimators.margin import MarginModel, certificate_of
from svmrepro.estimators.parameters import FLAG, NOT_NEGATIVE, Rule
from svmrepro.estimators.validation import (
    RegressionSet,
    check_arrays,
    check_weights,
    regression_set,
)
from svmrepro.kernels import Kernel
from svmrepro.solvers.smo.certificate import LOCAL_OPTIMUM
from svmrepro.solvers.smo.control import Options
from svmrepro.solvers.smo.formulations import Formulation
from svmrepro.solvers.smo.train import train_function
from svmrepro.solvers.solution import Solution

# A sparse matrix is solved as an array if that has at most this many entries for each non-zero,
_ENTRIES_PER_NON_ZERO = 4
# or at most this many in all. Either way the array is quicker, and takes little more memory.
_FEW_ENTRIES = 2**16

RULES: dict[str, Rule] = parameters.KERNEL | {
    "gamma": (
        f"'scale', 'auto' or {NOT_NEGATIVE[0]}",
        lambda v: v in ("scale", "auto") if isinstance(v, str) else NOT_NEGATIVE[1](v),
    ),
    "tol": parameters.LARGE_MARGIN["tol"],
    "cache_size": parameters.LARGE_MARGIN["cache_size"],
    "shrinking": FLAG,
    "verbose": (
        "True, False or a whole number from 0",
        lambda value: isinstance(value, (int, Integral, np.bool_)) and int(value) >= 0,
    ),
    "max_iter": (
        "a whole number from 0, or -1 for an automatic limit",
        lambda value: isinstance(value, (int, Integral)) and int(value) >= -1,
    ),
}

SHARED_PARAMETERS = """kernel : {"rbf", "linear", "poly", "sigmoid", "precomputed"} or callable, default="rbf"
    degree : int, default=3
    gamma : {"scale", "auto"} or float, default="scale"
    coef0 : float, default=0.0
    tol : float, default=1e-3
        The KKT gap at which the solver stops.
    cache_size : float, default=200
        Megabytes of memory for columns of the kernel matrix.
    max_iter : int, default=-1
        The most steps of one solve. -1 is an automatic limit, of at least five million.
    shrinking : bool, default=True
        Matters only with an indefinite kernel, whose local optimum it can change.
    verbose : bool, default=False
        Print one line about the finished fit."""  # noqa: E501
SHARED_ATTRIBUTES = """support_, support_vectors_, n_support_, dual_coef_, coef_, intercept_
    fit_status_, n_iter_, shape_fit_, n_features_in_, feature_names_in_
        As in scikit-learn. `n_iter_` counts our solver's steps.
    kkt_gap_, duality_gap_, dual_objective_, solve_seconds_
        As in `SVM`.
    status_ : str
        As in `SVM`, or "indefinite" for a local optimum with an indefinite kernel. Only "inexact"
        and "not_converged" come with a warning."""


class DropInModel(MarginModel):
    """Gives an estimator the conventions of scikit-learn's LIBSVM classes."""

    shrinking: bool
    verbose: Any

    def _options(self) -> Options:
        max_steps = None if self.max_iter == -1 else int(self.max_iter)
        return Options(
            tol=float(self.tol),
            max_steps=max_steps,
            cache_megabytes=self.cache_size,
            libsvm_path=True,
            shrinking=self.shrinking,
        )

    def _read(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, ndarray, ndarray | None]:
        """Validate the arguments of `fit`, and fix the kernel. A negative weight counts as 0."""
        if sparse.issparse(X) and self.kernel == "precomputed":
            raise TypeError("Sparse precomputed kernels cannot be used. Pass X.toarray().")
        X, y = check_arrays(self, X, y, reset=True, thorough=sample_weight is not None)
        weights = check_weights(sample_weight, len(y), clip=True)
        if weights is not None and not weights.any():
            raise InputError(
                "Invalid input - all samples have zero or negative weights. Give some samples a "
                "positive sample_weight."
            )
        given = vars(self).get("_samples_", X)
        self.shape_fit_ = getattr(given, "shape", (len(y),))
        self._is_sparse = sparse.issparse(X)
        if self._is_sparse and math.prod(X.shape) <= max(
            _ENTRIES_PER_NON_ZERO * X.nnz, _FEW_ENTRIES
        ):
            X = X.toarray()
        # As in scikit-learn, gamma="scale" also counts the samples that have no weight.
        with np.errstate(invalid="ignore", over="ignore"):
            self._kernel = super()._make_kernel(X)
        self._gamma = self._kernel.gamma
        if self._kernel.is_rbf and self._gamma == 0:
            self._kernel = Kernel("poly", degree=0)  # which is also 1 everywhere
        return X, y, weights

    def _make_kernel(self, X: Any) -> Kernel:
        return self._kernel

    def _store(self, data: Any, solution: Solution) -> None:
        """Give the fitted attributes scikit-learn's types."""
        super()._store(data, solution)
        self.fit_status_ = int(certificate_of(solution).out_of_steps)
        self.support_ = self.support_.astype(np.int32)
        self.n_support_ = self.n_support_.astype(np.int32)
        self.dual_coef_ = np.ascontiguousarray(self.dual_coef_)
        vectors = getattr(self, "support_vectors_", np.empty((0, 0)))
        self.support_vectors_ = vectors.astype(float, copy=False)
        if self._is_sparse:
            self.support_vectors_ = configured(self.support_vectors_)
            self.dual_coef_ = stored_whole(self.dual_coef_)
            self._drop_large_coef()

    def _diagnose(self, data: Any, solution: Solution) -> Diagnosis:
        is_local = solution.warning == LOCAL_OPTIMUM
        if self.fit_status_ or (is_local and self.kkt_gap_ > self.tol):
            return self._not_converged(certificate_of(solution))
        return Diagnosis("indefinite") if is_local else super()._diagnose(data, solution)

    def _set_status(self, diagnosis: Diagnosis) -> None:
        """As in scikit-learn, a fit that is only useless gives no warning."""
        self.status_, name = diagnosis.status, type(self).__name__
        if self.verbose:
            print(
                f"{name}: {np.sum(self.n_iter_):,} steps, {len(self.support_):,} support vectors, "
                f"KKT gap {self.kkt_gap_:.3g}, status {self.status_}"
            )
        if diagnosis.is_doubtful:
            early = f"Solver terminated early (max_iter={self.max_iter}). " * self.fit_status_
            warn_caller(f"{early}{name} {diagnosis.advice}", ConvergenceWarning)

    def _coef(self) -> Any:
        """Read-only, and sparse after a sparse fit."""
        if sparse.issparse(self.support_vectors_):
            coef = configured(self._predictor_.sparse_coef())
            coef.data.flags.writeable = False
        else:
            coef = super()._coef().view()
            coef.flags.writeable = False
        return coef


class SingleFunctionModel(DropInModel):
    """What `SVR`, `NuSVR` and `OneClassSVM` share: one function, from one solve."""

    @abstractmethod
    def _formulation(self) -> Formulation: ...

    def _learn(self, X: Any, y: Any, sample_weight: Any) -> Diagnosis:
        return self._train(regression_set(self, *self._read(X, y, sample_weight)))

    def _solve(self, data: RegressionSet) -> Solution:
        given = self._kernel, data.X, data.targets[:, 0], self._costs(data)
        return train_function(self._formulation(), *given, self._options())

    def _store(self, data: RegressionSet, solution: Solution) -> None:
        self.n_support_ = np.array([len(certificate_of(solution).bounded)])
        super()._store(data, solution)


def stored_whole(array: ndarray) -> Any:
    """A sparse matrix that stores its zeros too, since LIBSVM reads `data` as the whole matrix."""
    height, width = array.shape
    layout = np.tile(np.arange(width), height), width * np.arange(height + 1)
    return configured(sparse.csr_array((array.ravel(), *layout), array.shape))


def configured(matrix: Any) -> Any:
    """A CSR matrix with 32-bit indices, or an array if scikit-learn is set to return those."""
    matrix = sparse.csr_array(matrix)
    # Unlike the array's constructor, the matrix's narrows the indices where they fit.
    matrix = sparse.csr_matrix((matrix.data, matrix.indices, matrix.indptr), matrix.shape)
    return sparse.csr_array(matrix) if get_config().get("sparse_interface") == "sparray" else matrix
