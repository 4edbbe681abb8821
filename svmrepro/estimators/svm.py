"""The large-margin classifier."""

import sys
from functools import partial

import numpy as np
from numpy import ndarray

from svmrepro.estimators import parameters
from svmrepro.estimators.classifier import KernelClassifier
from svmrepro.estimators.grid import score_grid
from svmrepro.estimators.margin import MarginModel
from svmrepro.estimators.validation import TrainingSet
from svmrepro.estimators.warm_start import LastFit
from svmrepro.solvers.smo.control import Options
from svmrepro.solvers.smo.formulations import c_svc
from svmrepro.solvers.solution import Solution


class SVM(KernelClassifier, MarginModel):
    """Large-margin support vector classifier, solved by SMO or by decomposition.

    Parameters
    ----------
    C : float, default=1.0
        The weight of the training errors. `inf` asks for the hard margin.
    kernel : {"rbf", "linear", "poly", "sigmoid", "precomputed"} or callable, default="rbf"
    gamma : {"scale", "auto"} or float, default="scale"
        The coefficient of the RBF and polynomial kernels, as in scikit-learn's `SVC`. An RBF
        kernel of width σ² has `gamma = 1 / (2 * σ²)`.
    degree : int, default=3
        The degree of the polynomial kernel.
    coef0 : float, default=0.0
        The constant term of the polynomial kernel.
    class_weight : dict or "balanced", optional
        A factor on C for each class.
    p : {1, 2}, default=1
        The errors ξ cost C/p · Σξᵖ.
    selection : {"second_order", "max_violating", "max_gain", "platt"}, default="second_order"
        How each pair of multipliers is chosen.
    working_set_size : int or "auto", default="auto"
        2 is plain SMO. A larger set is solved by pair steps and Newton steps.
        "auto" picks the quickest for second-order selection, and is 2 for the other rules.
    tol : float, default=1e-3
        The KKT gap at which the solver stops.
    max_iter : int or "auto", default="auto"
        The most steps for each binary classifier. "auto" is finite, and -1 sets no limit.
    cache_size : float, default=200
        Megabytes of memory for columns of the kernel matrix.
    multi_class : {"ovo", "ovr", "dag"}, default="ovo"
        One binary classifier for each pair of classes, with a vote ("ovo") or by elimination
        ("dag"), or one for each class against the rest ("ovr").
    warm_start : bool, default=False
        Start from the last fit's multipliers if the rows are the same. The parameters, weights
        and labels may have changed.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    support_ : ndarray of shape (n_support,)
        The positions of the support vectors in X, sorted by class.
    support_vectors_ : ndarray or sparse matrix of shape (n_support, n_features)
        Absent with a precomputed kernel.
    n_support_ : ndarray of shape (n_classes,)
        The number of support vectors in each class.
    dual_coef_ : ndarray of shape (n_classes - 1, n_support)
        The signed multipliers, laid out as in `SVC`. With "ovr" and more than two classes, it has
        a row for each class.
    coef_ : ndarray of shape (n_binary_classifiers, n_features)
        For the linear kernel only.
    intercept_ : ndarray of shape (n_binary_classifiers,)
    free_support_, bounded_support_ : ndarray of shape (n_free,) and (n_support - n_free,)
        The entries of `support_` whose multipliers are all below C, and the others.
    kkt_gap_ : float
        The largest violation of the optimality conditions; at most `tol` once converged.
    dual_objective_, duality_gap_ : float
        The optimum lies between the objective and the objective plus the gap. Both are summed
        over the binary classifiers.
    n_iter_, n_kernel_evaluations_ : int
        The steps taken and the entries of the kernel matrix computed, summed likewise.
    status_ : {"ok", "inexact", "not_converged", "saturated", "one_class"}
        Every status but "ok" comes with a warning that names the cause.
    solve_seconds_ : float
        The time of the solve with its kernel matrix, without validation or compilation.

    Examples
    --------
    >>> from svmrepro import SVM
    >>> model = SVM(C=10, kernel="linear").fit([[0], [1], [3], [4]], ["a", "a", "b", "b"])
    >>> model.predict([[1.5], [2.5]]).tolist()
    ['a', 'b']
    >>> model.support_.tolist(), model.status_
    ([1, 2], 'ok')
    """

    _last: LastFit | None = None  # only during a fit
    _is_dual = True
    _score_grid = score_grid
    _rules = parameters.LARGE_MARGIN | {"warm_start": parameters.FLAG}

    def __init__(
        self,
        C: float = 1.0,
        *,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        class_weight: dict | str | None = None,
        p: int = 1,
        selection: str = "second_order",
        working_set_size: int | str = "auto",
        tol: float = 1e-3,
        max_iter: int | str = "auto",
        cache_size: float = 200,
        multi_class: str = "ovo",
        warm_start: bool = False,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.class_weight = class_weight
        self.p = p
        self.selection = selection
        self.working_set_size = working_set_size
        self.tol = tol
        self.max_iter = max_iter
        self.cache_size = cache_size
        self.multi_class = multi_class
        self.warm_start = warm_start

    def _options(self) -> Options:
        max_iter = sys.maxsize // 2 if self.max_iter == -1 else self.max_iter
        return Options(
            self.selection,
            None if self.working_set_size == "auto" else int(self.working_set_size),
            float(self.tol),
            None if max_iter == "auto" else int(max_iter),
            self.cache_size,
        )

    def _forget(self) -> None:
        last = self._last_fit() if self.warm_start and self.__sklearn_is_fitted__() else None
        super()._forget()
        self._last = last

    def _last_fit(self) -> LastFit:
        return LastFit(
            positions=self.support_,
            vectors=getattr(self, "support_vectors_", None),
            codes=np.repeat(np.arange(len(self.classes_)), self.n_support_),
            dual_coef=self.dual_coef_,
            has_bounded=len(self.bounded_support_) > 0,
            n_classes=len(self.classes_),
            n_features=getattr(self, "n_features_in_", None),
            C=getattr(self, "_fitted_C", self.C),  # which the oldest pickles lack
        )

    def _solve(self, data: TrainingSet) -> Solution:
        earlier = self._earlier_multipliers(data)
        return self._solve_classes(partial(c_svc, p=self.p), data, earlier=earlier)

    def _earlier_multipliers(self, data: TrainingSet) -> ndarray | None:
        last, self._last, self._fitted_C = self._last, None, float(self.C)
        if last is None or last.n_features != getattr(self, "n_features_in_", None):
            return None
        n_classes = len(data.classes)
        height = n_classes if self._strategy == "ovr" and n_classes > 2 else n_classes - 1
        return last.multipliers(data, float(self.C), height)
