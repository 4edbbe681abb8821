"""UPSVR, the unbiased proximal method for regression."""

from typing import Any, Self

import numpy as np
from numpy import ndarray
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from svmrepro.errors import IllConditionedError, InputError
from svmrepro.estimators import parameters
from svmrepro.estimators.multiclass import Problem
from svmrepro.estimators.proximal_model import VERBOSE, ProximalModel, is_dask_array
from svmrepro.estimators.target_range import TargetRange
from svmrepro.estimators.validation import RegressionSet, check_regression_set
from svmrepro.runtime.compiled import clock
from svmrepro.solvers.solution import Solution


class UPSVR(MultiOutputMixin, RegressorMixin, ProximalModel):
    """Unbiased proximal support vector regression: kernel ridge with a free intercept.

    With the linear kernel it equals `Ridge(alpha=1 / C)`. Several targets share one solve.

    Parameters
    ----------
    C : float, default=1.0
        The weight of the squared errors against the penalty.
    kernel : {"rbf", "linear", "poly", "sigmoid", "precomputed"} or callable, default="rbf"
        A kernel that is not positive semi-definite is refused.
    gamma, degree, coef0
        As in scikit-learn's `SVR`.
    n_centers : int, optional
        Use a reduced kernel on this many training samples, drawn at random. The linear kernel
        ignores it.
    random_state : int, RandomState or None
        Seeds the draw of the centres.
    verbose : bool, default=False
        Print the route and its progress.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
        With the linear kernel only. The first shape is for a y of one dimension.
    support_ : ndarray of shape (n_support,)
        With other kernels, the positions in X of the samples that the model is built on.
    support_vectors_ : array or sparse matrix of shape (n_support, n_features)
    dual_coef_ : ndarray of shape (n_targets, n_support)
    intercept_ : float or ndarray of shape (n_targets,)
    status_ : {"ok", "inexact"}
        "inexact" comes with a warning, whose errors are relative to the range of the targets.
    n_iter_, residual_, solve_seconds_
        As in `UPSVM`.

    Examples
    --------
    >>> from svmrepro import UPSVR
    >>> model = UPSVR(C=1e6, kernel="linear").fit([[0], [1], [2]], [10, 12, 14])
    >>> model.predict([[5]]).round(3).tolist()
    [20.0]
    """

    _rules = parameters.KERNEL | VERBOSE | {n: parameters.PROXIMAL[n] for n in ("C", "n_centers")}
    _biased = False

    def __init__(
        self,
        C: float = 1.0,
        *,
        kernel: Any = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        n_centers: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.n_centers = n_centers
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the regressor.

        Parameters
        ----------
        X : array, sparse matrix or Dask array of shape (n_samples, n_features)
            With `kernel="precomputed"`, the kernel matrix. With the linear kernel or `n_centers`,
            the rows of a Dask array stay where they are.
        y : array of shape (n_samples,) or (n_samples, n_targets)
        sample_weight : array of shape (n_samples,), optional
            A weight of 2 counts a sample twice, and a weight of 0 leaves it out.

        Returns
        -------
        self
        """
        self._validate_params()
        self._forget()
        if self._fits_in_blocks(X):
            self._train_on_blocks(X, y, sample_weight)
        else:
            data = check_regression_set(self, X, y, sample_weight)
            self._range_, self._is_vector = TargetRange.of(data.targets), data.is_vector
            self._train(data)
        return self

    @available_if(ProximalModel._is_linear)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add a chunk of samples. The result equals one `fit` on all the chunks so far."""
        self._validate_params()
        if first := not self.__sklearn_is_fitted__():
            self._forget()
        else:
            self._require_sums()
        data = check_regression_set(self, X, y, sample_weight, reset=first)
        if first:
            self._range_, self._is_vector = TargetRange.of(data.targets), data.is_vector
        else:
            self._widen_range(data.targets)
        self._streaming = True
        try:
            self._train(data)
        finally:
            self._streaming = False
        return self

    def predict(self, X: Any) -> ndarray:
        """Predict the targets.

        Parameters
        ----------
        X : array, sparse matrix or Dask array of shape (n_samples, n_features)
            With `kernel="precomputed"`, the kernel between new samples and the training samples.

        Returns
        -------
        array of shape (n_samples,) or (n_samples, n_targets), as y had
            For a Dask array, a Dask array that is not computed yet.
        """
        if is_dask_array(X):
            return self._lazily("predict", X)
        X = self._checked_for_prediction(X)
        if self._kernel.is_linear:
            return X @ self.coef_.T + self.intercept_
        values = self._expand(X, slice(None))
        return (values[:, 0] if self._is_vector else values) + self.intercept_

    def _widen_range(self, targets: ndarray) -> None:
        earlier = self._range_
        if targets.shape[1] != len(earlier.low):
            raise InputError(
                f"The number of targets in y is {targets.shape[1]}, but in the earlier chunks it "
                f"was {len(earlier.low)}."
            )
        self._range_ = earlier | TargetRange.of(targets)
        self._sums_ = [sums and self._range_.converted(sums, earlier) for sums in self._sums_]

    def _train(self, data: RegressionSet) -> None:
        problem = Problem(None, self._range_.scaled(data.targets), data.weights)
        # Overflow and NaN are found by the solvers, which name the cause.
        with np.errstate(invalid="ignore", over="ignore"):
            self._kernel = self._make_kernel(data.X)
            started = clock()
            ((_, solution),) = self._solve_problems(data.X, [problem])
            self.solve_seconds_ = clock() - started
        self._store(solution, data.X, data.kept)
        self._set_status("inexact" if solution.warning else "ok", solution.warning)

    def _train_on_blocks(self, X: Any, y: Any, sample_weight: Any) -> None:
        from svmrepro.estimators.dask_input.blocks import Blocks
        from svmrepro.estimators.dask_input.targets import find_targets
        from svmrepro.estimators.dask_input.training import train

        blocks = Blocks(X, y, sample_weight)
        targets = find_targets(blocks)
        self.n_features_in_ = blocks.shape[1]
        self._range_, self._is_vector = targets.range, len(blocks.y_shape) == 1
        centers, ((_, solution),) = train(self, blocks, targets)
        self._store(solution, centers.X, centers.positions)
        self._set_status("inexact" if solution.warning else "ok", solution.warning)

    def _store(self, solution: Solution, X: Any, positions: ndarray | None) -> None:
        """Keep the solution in the units of y. `positions` places the rows of X in the user's."""
        scale, pick = self._range_.scale, 0 if self._is_vector else slice(None)
        found: Any = solution.dual_coef if solution.coef is None else solution.coef
        with np.errstate(over="ignore"):
            coefficients = (found * scale).T
            self.intercept_ = (solution.intercept * scale + self._range_.offset)[pick]
        if not np.isfinite(coefficients).all():
            raise IllConditionedError("The solution overflows double precision. Scale y.")
        if solution.support is None:
            self.coef_ = coefficients[pick]
            return
        order = solution.support.argsort()
        support, self.dual_coef_ = solution.support[order], coefficients[:, order]
        self.support_ = support if positions is None else positions[support]
        if not self._kernel.is_precomputed:
            self.support_vectors_ = X[support]
