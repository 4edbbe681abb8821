"""`SVC` and `NuSVC`, with the interface of scikit-learn's classes of those names."""

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy import ndarray
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if

from svmrepro.errors import InputError
from svmrepro.estimators import multiclass, parameters
from svmrepro.estimators.multiclass import Problem
from svmrepro.estimators.parameters import Rule
from svmrepro.estimators.probabilities import fit_sigmoids, fold_numbers
from svmrepro.estimators.sklearn_svm_base import (
    FLAG,
    NU,
    RULES,
    SHARED_ATTRIBUTES,
    SHARED_PARAMETERS,
    DropInModel,
)
from svmrepro.estimators.svm import SVM
from svmrepro.estimators.validation import TrainingSet, class_weights, encode, weighted_set
from svmrepro.kernels import Points
from svmrepro.solvers.smo.accuracy import LOCAL_OPTIMUM
from svmrepro.solvers.smo.nu import largest_nu, solve_nu_svm
from svmrepro.solvers.smo.solve import Options
from svmrepro.solvers.smo.split_formulations import solve_indefinite_svm
from svmrepro.solvers.solution import Solution

_RULES: dict[str, Rule] = RULES | {
    "class_weight": parameters.COMMON["class_weight"],
    "decision_function_shape": parameters.one_of("ovr", "ovo"),
    "break_ties": FLAG,
    # "deprecated" is scikit-learn's default, and means False.
    "probability": (FLAG[0], lambda value: FLAG[1](value) or value == "deprecated"),
}

_DOCSTRING = """{summary}

    It takes the place of `sklearn.svm.{name}`, whose parameters and attributes it has.

    Parameters
    ----------
    {own}
    {shared}
    probability : bool, default=False
        Offer `predict_proba`, at the cost of five more fits.
    class_weight : dict or "balanced", optional
        {class_weight}
    decision_function_shape : {{"ovr", "ovo"}}, default="ovr"
        A column of `decision_function` for each class, or for each pair of classes.
    break_ties : bool, default=False
        Break a tied vote by the decision values, and not in favour of the first class.
    random_state : int, RandomState or None
        Accepted and not used: the folds behind the probabilities are not shuffled.

    Attributes
    ----------
    classes_, class_weight_
    {attributes}

    Examples
    --------
    >>> from svmrepro import {name}
    >>> model = {name}().fit([[0], [1], [3], [4]], ["a", "a", "b", "b"])
    >>> model.predict([[1.5], [2.5]]).tolist()
    ['a', 'b']
    """


def _offers_probabilities(model: Any) -> bool:
    if model.probability == "deprecated" or not model.probability:
        raise AttributeError("predict_proba needs probability=True.")
    return True


class _DropInClassifier(DropInModel, SVM):
    p, multi_class, warm_start = 1, "ovo", False
    selection, working_set_size = "second_order", "auto"
    probability: Any
    decision_function_shape: str
    break_ties: bool
    random_state: Any

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the classifier.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
            With `kernel="precomputed"`, the kernel matrix, of shape (n_samples, n_samples).
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,), optional
            A factor on C for each sample. A sample whose weight is not positive is left out.

        Returns
        -------
        self
        """
        if self.random_state is not None:
            check_random_state(self.random_state)
        X, y, weights = self._begin_fit(X, y, sample_weight)
        labels, codes = encode(y)
        self.class_weight_ = class_weights(self.class_weight or {}, labels, codes, None)
        if weights is not None and len(labels) > 1 and np.ptp(codes[weights > 0]) == 0:
            raise InputError(
                "Invalid input - all samples with positive weights belong to the same class. A "
                "classifier needs two classes or more."
            )
        data = weighted_set(self, X, labels, codes, weights, self._factors_of_classes())
        self._train(data)
        if hasattr(self, "predict_proba"):
            kept = weights if weights is None or data.kept is None else weights[data.kept]
            self._sigmoids_ = fit_sigmoids(self._left_out_scores(data), data.codes, kept)
        self.n_iter_ = self._steps.astype(np.int32)
        self._end_fit()
        return self

    def decision_function(self, X: Any) -> ndarray:
        """Compute the decision values.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,), (n_samples, n_classes) or (n_samples, n_pairs)
            For two classes, a value that is positive for `classes_[1]`. For more, what
            `decision_function_shape` asks for. A pair's value is positive for its first class.
        """
        X = self._checked_for_prediction(X)
        by_pair = self.decision_function_shape == "ovo" and len(self.classes_) > 2
        return self._in_blocks(self._pair_values if by_pair else self._scores, X)

    def predict(self, X: Any) -> ndarray:
        """Predict a label for each sample.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        if self.break_ties and self.decision_function_shape == "ovo":
            raise InputError("break_ties must be False with decision_function_shape='ovo'.")
        codes = self._in_blocks(self._winners, self._checked_for_prediction(X))
        return self.classes_[codes]

    @available_if(_offers_probabilities)
    def predict_proba(self, X: Any) -> ndarray:
        """Estimate the probability of each class. Near a boundary it may disagree with `predict`.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        X = self._checked_for_prediction(X)
        if not hasattr(self, "_sigmoids_"):
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False. Fit again."
            )
        scores = self._in_blocks(self._scores, X)
        return self._sigmoids_.predict_proba(scores.reshape(len(scores), -1))

    @available_if(_offers_probabilities)
    def predict_log_proba(self, X: Any) -> ndarray:
        """The logarithm of `predict_proba`."""
        return np.log(self.predict_proba(X))

    def _factors_of_classes(self) -> ndarray | None:
        return None if self.class_weight is None else self.class_weight_

    def _pair_values(self, X: Any) -> ndarray:
        return self._binary_values(X) + self.intercept_

    def _winners(self, X: Any) -> ndarray:
        """LIBSVM gives a value of zero to a pair's second class, and a tied vote to the first."""
        values, n_classes = self._pair_values(X), len(self.classes_)
        if n_classes == 2:
            return (values[:, 0] >= 0).astype(int)
        if self.break_ties:
            return multiclass.vote(values, n_classes).argmax(axis=1)
        first, second = np.triu_indices(n_classes, 1)
        cells = np.where(values > 0, first, second) + n_classes * np.arange(len(values))[:, None]
        wins = np.bincount(cells.ravel(), minlength=n_classes * len(values))
        return wins.reshape(-1, n_classes).argmax(axis=1)

    def _left_out_scores(self, data: TrainingSet) -> ndarray:
        """Each sample's scores from a fit without its fold."""
        folds, n_classes = fold_numbers(data.codes), len(data.classes)
        scores = np.empty((len(folds), n_classes if n_classes > 2 else 1))
        for fold in np.unique(folds):
            train, test = np.flatnonzero((folds != fold) | (fold < 0)), folds == fold
            X, X_test = data.X[train], data.X[test]
            if self._kernel.is_precomputed:
                X, X_test = X.take(train, axis=1), X_test.take(train, axis=1)
            weights = None if data.weights is None else data.weights[train]
            part = TrainingSet(X, data.classes, data.codes[train], weights, None)
            model = self._copy_for(part)
            model._train(part)
            scores[test] = model._in_blocks(model._scores, X_test).reshape(test.sum(), -1)
        return scores

    def _copy_for(self, part: TrainingSet) -> Self:
        model = copy.copy(self)
        model._forget()
        model.n_features_in_ = part.X.shape[1]
        return model

    def _store(self, data: TrainingSet, solved: list[tuple[Problem, Solution]]) -> None:
        super()._store(data, solved)
        self._out_of_steps = any(s.certificate and s.certificate.out_of_steps for _, s in solved)

    def _with_first_class_positive(self, solve: Callable[..., Solution]) -> Callable[..., Solution]:
        """Make a solver take LIBSVM's signs, which decide its path, also with two classes."""

        def solver(points: Points, y: ndarray, costs: ndarray, *_: Any) -> Solution:
            if len(self.classes_) > 2:
                return solve(points, y, costs, self._options())
            solution: Any = solve(points, -y, costs, self._options())
            return replace(solution, intercept=-solution.intercept, dual_coef=-solution.dual_coef)

        return solver


class SVC(_DropInClassifier):
    __doc__ = _DOCSTRING.format(
        name="SVC",
        summary="C-support vector classifier.",
        own="C : float, default=1.0\n        The weight of the training errors.",
        class_weight='A factor on C for each class. "balanced" counts the rows of each class.',
        shared=SHARED_PARAMETERS,
        attributes=SHARED_ATTRIBUTES,
    )
    _rules = _RULES | {"C": parameters.LARGE_MARGIN["C"]}

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = "deprecated",
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: dict | str | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state

    def _solve(self, data: TrainingSet) -> list[tuple[Problem, Solution]]:
        """Take `SVM`'s routes, unless the kernel is indefinite and the path decides the answer."""
        self._indefinite = self.kernel == "sigmoid"
        solved = super()._solve(data)
        if not self._indefinite and any(s.warning == LOCAL_OPTIMUM for _, s in solved):
            self._indefinite = True
            solved = super()._solve(data)
        return solved

    def _suits_all_pairs(self, data: TrainingSet, options: Options) -> bool:
        return not self._indefinite and super()._suits_all_pairs(data, options)

    def _binary_solver(self) -> Callable[..., Solution]:
        if self._indefinite:
            return self._with_first_class_positive(solve_indefinite_svm)
        return super()._binary_solver()


class NuSVC(_DropInClassifier):
    __doc__ = _DOCSTRING.format(
        name="NuSVC",
        summary="ν-support vector classifier.",
        own=(
            "nu : float, default=0.5\n        At most this share of the samples violate the "
            "margin, and at least this share are\n        support vectors."
        ),
        class_weight="Sets `class_weight_` and, as in LIBSVM, does not change the fit.",
        shared=SHARED_PARAMETERS,
        attributes=SHARED_ATTRIBUTES,
    )
    _rules = _RULES | {"nu": NU}
    C = 1.0  # the multipliers are bounded by the samples' weights

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = "deprecated",
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: dict | str | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
    ) -> None:
        self.nu = nu
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state

    def _factors_of_classes(self) -> None:
        return None

    def _suits_all_pairs(self, data: TrainingSet, options: Options) -> bool:
        return False

    def _binary_solver(self) -> Callable[..., Solution]:
        def solve(points: Points, y: ndarray, weights: ndarray, options: Options) -> Solution:
            return solve_nu_svm(points, y, weights, float(self.nu), options)

        return self._with_first_class_positive(solve)

    def _copy_for(self, part: TrainingSet) -> Self:
        """A fold's classes may be a little less even than the whole's, and allow a smaller ν."""
        model, totals = super()._copy_for(part), np.bincount(part.codes, part.weights)
        model.nu = min(self.nu, largest_nu(totals.min(), totals.max()))
        return model
