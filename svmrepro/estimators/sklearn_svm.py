"""`SVC` and `NuSVC`, with the interface of scikit-learn's classes of those names."""

import math
from abc import abstractmethod
from functools import partial
from typing import Any

import numpy as np
from numpy import ndarray
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state, column_or_1d
from sklearn.utils.metaestimators import available_if

from svmrepro.errors import InputError
from svmrepro.estimators import parameters, probabilities
from svmrepro.estimators.base import Diagnosis
from svmrepro.estimators.classifier import KernelClassifier
from svmrepro.estimators.margin import certificate_of
from svmrepro.estimators.parameters import FLAG, NU, Rule
from svmrepro.estimators.sklearn_svm_base import (
    RULES,
    SHARED_ATTRIBUTES,
    SHARED_PARAMETERS,
    DropInModel,
)
from svmrepro.estimators.validation import (
    TrainingSet,
    check_weights,
    class_weights,
    encode,
    weighted_set,
)
from svmrepro.solvers import coupling, voting
from svmrepro.solvers.smo.formulations import (
    Formulation,
    c_svc,
    largest_nu,
    nu_svc,
    require_feasible_nu,
)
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
        Shuffles the folds behind the probabilities. None gives the same folds at every fit.

    Attributes
    ----------
    classes_, class_weight_
    probA_, probB_ : ndarray of shape (n_pairs,)
        Each pair's sigmoid, as in LIBSVM. They are empty without `probability=True`.
    {attributes}

    Examples
    --------
    >>> from svmrepro import {name}
    >>> model = {name}().fit([[0], [1], [3], [4]], ["a", "a", "b", "b"])
    >>> model.predict([[1.5], [2.5]]).tolist()
    ['a', 'b']
    """


class _DropInClassifier(KernelClassifier, DropInModel):
    _is_dual = True
    probability: Any
    decision_function_shape: str
    break_ties: bool
    random_state: Any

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
        by_pair = self.decision_function_shape == "ovo" and self._is_pairwise
        return self._values(X) if by_pair else super().decision_function(X)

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
        return super().predict(X)

    @available_if(probabilities.are_offered)
    def predict_proba(self, X: Any) -> ndarray:
        """Estimate the probability of each class. Near a boundary it may disagree with `predict`.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        return self._values(X, self._probabilities)

    @available_if(probabilities.are_offered)
    def predict_log_proba(self, X: Any) -> ndarray:
        """The logarithm of `predict_proba`."""
        return np.log(self.predict_proba(X))

    @abstractmethod
    def _formulation(self, fold: TrainingSet | None = None) -> Formulation:
        """The problem for all the samples, or for those that a fold trains on."""

    def _learn(self, X: Any, y: Any, sample_weight: Any) -> Diagnosis:
        seed = parameters.repeatable(self.random_state)
        if not (isinstance(seed, int) and seed >= 0):  # which spares making a slow RandomState
            check_random_state(seed)
        X, y, weights = self._read(X, y, sample_weight)
        labels, codes = encode(y)
        self.class_weight_ = class_weights(self.class_weight or {}, labels, codes, None)
        if weights is not None and len(labels) > 1 and np.ptp(codes[weights > 0]) == 0:
            raise InputError(
                "Invalid input - all samples with positive weights belong to the same class. A "
                "classifier needs two classes or more."
            )
        data = weighted_set(self, X, labels, codes, weights, self._factors_of_classes())
        diagnosis = self._train(data)
        self.probA_, self.probB_ = np.empty(0), np.empty(0)
        if (values := self.__dict__.pop("_held_out_", None)) is not None:
            # Class weights move the boundary, and say nothing of how common a class is.
            kept = weights if weights is None or data.kept is None else weights[data.kept]
            self.probA_, self.probB_ = coupling.fit_sigmoids(values, data.codes, kept)
        return diagnosis

    def _factors_of_classes(self) -> ndarray | None:
        return None if self.class_weight is None else self.class_weight_

    def _strategy_for_many(self) -> str:
        return "ovo"

    def _solve(self, data: TrainingSet) -> Solution:
        if self.probability == "deprecated" or not self.probability:
            return self._solve_classes(self._formulation(), data)
        folds = probabilities.fold_numbers(data.codes, self.random_state)
        solution = self._solve_classes(self._formulation(), data, folds=folds)
        values = solution.held_out
        if values is None:
            is_tested = folds == np.arange(folds.max() + 1)[:, None]
            splits = [(np.flatnonzero(~each), np.flatnonzero(each)) for each in is_tested]
            rows, values = probabilities.held_out_values(
                self._kernel, data, splits, self._solve_fold
            )
            values = values[rows.argsort()]
        self._held_out_ = values  # for `_learn`, which has the samples' own weights
        return solution

    def _solve_fold(self, fold: TrainingSet) -> Solution:
        return self._solve_classes(self._formulation(fold), fold)

    def _store(self, data: TrainingSet, solution: Solution) -> None:
        super()._store(data, solution)
        self.n_iter_ = certificate_of(solution).steps.astype(np.int32)

    def _winners(self, values: ndarray) -> ndarray:
        """LIBSVM gives a value of zero to a pair's second class, and a tied vote to the first."""
        if not self._is_pairwise:
            return (values[:, 0] >= 0).astype(int)
        if self.break_ties:
            return super()._winners(values)
        wins, _ = voting.tally(values, len(self.classes_), least_to_win=math.ulp(0.0))
        return wins.argmax(axis=1)

    def _probabilities(self, values: ndarray) -> ndarray:
        if hasattr(self, "_sigmoids_"):  # see `probabilities.GivenScores`
            return self._sigmoids_.predict_proba(self._scores(values).reshape(len(values), -1))
        if not len(getattr(self, "probA_", ())):
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False. Fit again."
            )
        return coupling.couple(values, self.probA_, self.probB_, len(self.classes_))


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

    def _formulation(self, fold: TrainingSet | None = None) -> Formulation:
        return c_svc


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

    def _read(self, X: Any, y: Any, sample_weight: Any) -> tuple[Any, ndarray, ndarray | None]:
        if callable(self.kernel):  # whose whole matrix would be computed before the solver's check
            codes = encode(column_or_1d(y))[1]
            totals = np.bincount(codes, check_weights(sample_weight, len(codes), clip=True))
            if np.count_nonzero(totals) > 1:
                require_feasible_nu(self.nu, totals[totals > 0].min(), totals.max())
        return super()._read(X, y, sample_weight)

    def _factors_of_classes(self) -> None:
        return None

    def _formulation(self, fold: TrainingSet | None = None) -> Formulation:
        nu = float(self.nu)
        if fold is not None:  # a fold's classes may be more unequal, which lowers the largest ν
            totals = np.bincount(fold.codes, fold.weights)
            nu = min(nu, largest_nu(totals.min(), totals.max()))
        return partial(nu_svc, nu=nu)
