"""UPSVR, the unbiased proximal method for regression."""

from typing import Any, Self

import numpy as np
from numpy import ndarray
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from svmrepro.errors import IllConditionedError, InputError
from svmrepro.estimators import parameters
from svmrepro.estimators.base import Diagnosis
from svmrepro.estimators.multiclass import Problem
from svmrepro.estimators.proximal_model import VERBOSE, ProximalModel, is_dask_array
from svmrepro.estimators.target_range import TargetRange
from svmrepro.estimators.validation import RegressionSet, check_regression_set
from svmrepro.solvers.solution import Solution


class UPSVR(MultiOutputMixin, RegressorMixin, ProximalModel):
    """Unbiased proximal support vector regression: kernel ridge with a free intercept.

    With the linear kernel it equals `Ridge(alpha=1 / C)`. Several targets, as columns of y, share
    one solve. X may be a Dask array, whose rows stay where they are with the linear kernel or
    `n_centers`.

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
        Seeds the draw of the centres. None draws the same ones at every fit.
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
        self._add_chunk(data)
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
        values = self._values(X)
        return values[:, 0] if self._is_vector else values

    def _learn(self, X: Any, y: Any, sample_weight: Any) -> Diagnosis:
        if self._fits_in_blocks(X):
            return self._learn_from_blocks(X, y, sample_weight)
        data = check_regression_set(self, X, y, sample_weight)
        self._range_, self._is_vector = TargetRange.of(data.targets), data.is_vector
        return self._train(data)

    def _widen_range(self, targets: ndarray) -> None:
        earlier = self._range_
        if targets.shape[1] != len(earlier.low):
            raise InputError(
                f"The number of targets in y is {targets.shape[1]}, but in the earlier chunks it "
                f"was {len(earlier.low)}."
            )
        self._range_ = earlier | TargetRange.of(targets)
        self._sums_ = [sums and self._range_.converted(sums, earlier) for sums in self._sums_]

    def _solve(self, data: RegressionSet) -> Solution:
        problem = Problem(None, self._range_.scaled(data.targets), data.weights)
        ((_, solution),) = self._solve_problems(data.X, [problem])
        return solution

    def _learn_from_blocks(self, X: Any, y: Any, sample_weight: Any) -> Diagnosis:
        from svmrepro.estimators.dask_input.blocks import Blocks
        from svmrepro.estimators.dask_input.targets import find_targets
        from svmrepro.estimators.dask_input.training import train

        blocks = Blocks(X, y, sample_weight)
        targets = find_targets(blocks)
        self.n_features_in_ = blocks.shape[1]
        self._range_, self._is_vector = targets.range, len(blocks.y_shape) == 1
        centers, ((_, solution),) = train(self, blocks, targets)
        data = RegressionSet(centers.X, centers.y, None, centers.positions, self._is_vector)
        self._store(data, solution)
        self._make_predictor()
        return self._diagnose(data, solution)

    def _store(self, data: RegressionSet, solution: Solution) -> None:
        """Keep the solution in the units of y, with the support vectors in the order of X."""
        found: Any = solution.dual_coef if solution.coef is None else solution.coef
        with np.errstate(over="ignore"):
            coefficients = found * self._range_.scale
            intercept = solution.intercept * self._range_.scale + self._range_.offset
        if not np.isfinite(coefficients).all():
            raise IllConditionedError("The solution overflows double precision. Scale y.")
        pick = 0 if self._is_vector else slice(None)
        if solution.support is None:
            scaled = Solution(intercept, coefficients[:, pick])
        else:
            order = solution.support.argsort()
            scaled = Solution(intercept, None, solution.support[order], coefficients[order])
        super()._store(data, scaled)
        self.intercept_ = intercept[pick]
