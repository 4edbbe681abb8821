"""`LinearSVC` and `LinearSVR`: scikit-learn's classes of those names, trained by our solvers."""

from typing import Any, ClassVar

import numpy as np
from numpy import ndarray
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning

from svmrepro.estimators.base import warn_caller
from svmrepro.estimators.validation import check_regression_set, check_training_set, class_weights
from svmrepro.runtime.compiled import clock
from svmrepro.solvers.linear.penalised import solve_penalised

_DOCSTRING = """{summary}

    It takes the place of `sklearn.svm.{name}`, whose problem, parameters and attributes it
    has. The solver follows from the data, so `dual` and `random_state` do not change the fit.{more}

    Attributes
    ----------
    duality_gap_ : float
        The objective is at most this far above its optimum, summed over the functions.
    status_ : {{"ok", "not_converged"}}
        "not_converged" comes with a warning.
    solve_seconds_ : float
        The time of the solve, without validation or compilation.

    Examples
    --------
    >>> from svmrepro import {name}
    >>> {name}(C=100).fit([[0], [1], [3], [4]], [0, 1, 3, 4]).predict([[4]]).round().tolist()
    [{answer}]
    """


class _LinearModel:
    """The `fit` of both classes."""

    _powers: ClassVar[dict[str, int]]  # for each loss, the power of the errors
    kernel = "linear"  # which the checks of the data ask for
    C: float
    loss: str
    dual: Any
    tol: float
    max_iter: int
    fit_intercept: bool
    intercept_scaling: float
    verbose: int
    intercept_: Any

    def fit(self: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """Fit the model.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,), optional
            A weight of 2 counts a sample twice, and a weight of 0 leaves it out.

        Returns
        -------
        self
        """
        self._validate_params()
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)
        if self._is_left_to_liblinear():
            super().fit(X, y, sample_weight)  # type: ignore[misc]
            self.status_ = "ok" if self.n_iter_ < self.max_iter else "not_converged"
        else:
            self._learn(X, y, sample_weight)
        return self

    def _is_left_to_liblinear(self) -> bool:
        """Whether it alone has this problem, or refuses these parameters."""
        return self._powers[self.loss] == 1 and not self.dual

    def _train(self, X: Any, functions: Any, epsilon: float | None = None) -> ndarray:
        """Solve for each pair of targets and weights in `functions`, and return `coef_`."""
        p, started = self._powers[self.loss], clock()
        bias = float(self.intercept_scaling) ** 2 if self.fit_intercept else 0.0
        # LIBLINEAR's squared errors lack the factor ½.
        problems = ((y, p * float(self.C) * weights) for y, weights in functions)
        fits = solve_penalised(X, problems, p, bias, epsilon, float(self.tol), int(self.max_iter))
        self.solve_seconds_ = clock() - started
        self.intercept_ = np.array([fit.b for fit in fits]) if self.fit_intercept else 0.0
        self.n_iter_ = max(fit.steps for fit in fits)
        self.duality_gap_ = sum(fit.duality_gap for fit in fits)
        self.status_ = "ok" if all(fit.has_converged for fit in fits) else "not_converged"
        progress = f"{self.n_iter_:,} steps, with a duality gap of {self.duality_gap_:.3g}"
        if self.verbose:
            print(f"{type(self).__name__}: {progress}, status {self.status_}")
        if self.status_ != "ok":
            warn_caller(
                f"{type(self).__name__} failed to converge in {progress}. Scale the features (with "
                "StandardScaler, for example), lower C or raise max_iter.",
                ConvergenceWarning,
            )
        return np.array([fit.w for fit in fits])


class LinearSVC(_LinearModel, svm.LinearSVC):
    __doc__ = _DOCSTRING.format(
        name="LinearSVC",
        summary="Linear classifier with a penalised intercept, one class against the rest.",
        more='\n    For `penalty="l1"` and `multi_class="crammer_singer"` it calls scikit-learn.',
        answer=4,
    )
    _powers: ClassVar = {"hinge": 1, "squared_hinge": 2}

    def _is_left_to_liblinear(self) -> bool:
        is_other = self.penalty == "l1" or self.multi_class == "crammer_singer"
        return is_other or super()._is_left_to_liblinear()

    def _learn(self, X: Any, y: Any, sample_weight: Any) -> None:
        data = check_training_set(self, X, y, sample_weight, weighs_classes=False)
        codes, is_binary = data.codes, len(data.classes) == 2
        weights = np.ones(len(codes)) if data.weights is None else data.weights
        by_class = class_weights(self.class_weight or {}, data.classes, codes, data.weights)

        def against_rest(code: int) -> tuple[ndarray, ndarray]:
            # Among many classes, LIBLINEAR weighs only the one that stands against the rest.
            factors = np.where(codes == code, by_class[code], by_class[0] if is_binary else 1.0)
            return np.where(codes == code, 1.0, -1.0), factors * weights

        self.coef_ = self._train(data.X, map(against_rest, range(is_binary, len(data.classes))))
        self.classes_ = data.classes


class LinearSVR(_LinearModel, svm.LinearSVR):
    __doc__ = _DOCSTRING.format(
        name="LinearSVR",
        summary="Linear ε-support vector regression with a penalised intercept.",
        more="",
        answer=4.0,
    )
    _powers: ClassVar = {"epsilon_insensitive": 1, "squared_epsilon_insensitive": 2}

    def _is_left_to_liblinear(self) -> bool:
        return self.epsilon < 0 or super()._is_left_to_liblinear()

    def _learn(self, X: Any, y: Any, sample_weight: Any) -> None:
        data = check_regression_set(self, X, y, sample_weight, several=False)
        weights = np.ones(len(data.targets)) if data.weights is None else data.weights
        (self.coef_,) = self._train(data.X, [(data.targets[:, 0], weights)], float(self.epsilon))
