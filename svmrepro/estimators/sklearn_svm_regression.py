"""`SVR` and `NuSVR`, with the interface of scikit-learn's classes of those names."""

from functools import partial
from typing import Any

from numpy import ndarray
from sklearn.base import RegressorMixin

from svmrepro.estimators import parameters
from svmrepro.estimators.grid import score_grid
from svmrepro.estimators.parameters import NOT_NEGATIVE, NU
from svmrepro.estimators.sklearn_svm_base import (
    RULES,
    SHARED_ATTRIBUTES,
    SHARED_PARAMETERS,
    SingleFunctionModel,
)
from svmrepro.solvers.smo.formulations import Formulation, epsilon_svr, nu_svr

_DOCSTRING = """{summary}

    It takes the place of `sklearn.svm.{name}`, whose parameters and attributes it has.

    Parameters
    ----------
    C : float, default=1.0
        The weight of the errors.
    {own}
    {shared}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from svmrepro import {name}
    >>> model = {name}(kernel="linear", C=10).fit([[0], [1], [2], [3]], [1, 3, 5, 7])
    >>> model.predict([[1.5]]).round(2).tolist()
    [4.0]
    """


class _DropInRegressor(RegressorMixin, SingleFunctionModel):
    def predict(self, X: Any) -> ndarray:
        """Predict a target for each sample.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self._values(X)[:, 0]


class SVR(_DropInRegressor):
    __doc__ = _DOCSTRING.format(
        name="SVR",
        summary="ε-support vector regression.",
        own="epsilon : float, default=0.1\n        Errors up to this size cost nothing.",
        shared=SHARED_PARAMETERS,
        attributes=SHARED_ATTRIBUTES,
    )
    _rules = RULES | {"C": parameters.LARGE_MARGIN["C"], "epsilon": NOT_NEGATIVE}
    _score_grid = score_grid

    def __init__(
        self,
        *,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
    ) -> None:
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.C = C
        self.epsilon = epsilon
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter

    def _formulation(self) -> Formulation:
        return partial(epsilon_svr, epsilon=float(self.epsilon))


class NuSVR(_DropInRegressor):
    __doc__ = _DOCSTRING.format(
        name="NuSVR",
        summary="ν-support vector regression, which chooses ε itself.",
        own=(
            "nu : float, default=0.5\n        At most this share of the errors exceed ε, and at "
            "least this share of the samples are\n        support vectors."
        ),
        shared=SHARED_PARAMETERS,
        attributes=SHARED_ATTRIBUTES,
    )
    _rules = RULES | {"C": parameters.POSITIVE, "nu": NU}

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
    ) -> None:
        self.nu = nu
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.tol = tol
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter

    def _formulation(self) -> Formulation:
        return partial(nu_svr, nu=float(self.nu))
