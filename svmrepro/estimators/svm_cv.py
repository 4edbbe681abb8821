"""The large-margin classifier and regressor, with their settings chosen by cross-validation."""

from functools import partial
from typing import Any

import numpy as np
from numpy import ndarray
from sklearn.base import ClassifierMixin, RegressorMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

from svmrepro.errors import InputError
from svmrepro.estimators import parameters, probabilities
from svmrepro.estimators.grid import Samples
from svmrepro.estimators.parameters import Candidates
from svmrepro.estimators.search import Search, candidates, spread_of
from svmrepro.estimators.search_results import Results
from svmrepro.estimators.sklearn_svm_regression import SVR
from svmrepro.estimators.svm import SVM
from svmrepro.estimators.validation import check_training_set
from svmrepro.solvers import coupling
from svmrepro.solvers.smo.formulations import c_svc

DEFAULT_CS = tuple(2.0**power for power in range(-5, 16, 2))
# For regression, as multiples of the targets' spread.
_C_FACTORS, _EPSILON_FACTORS = 2.0 ** np.arange(-3, 10, 2), np.array([0.02, 0.1, 0.5])
# Numbers are taken for a continuous target if they have more distinct values than this, of which
# at least this share occur only once.
_MOST_NUMBERED_CLASSES, _SHARE_OF_SINGLE_SAMPLES = 20, 1 / 3

_OF_SVR = "kernel", "degree", "coef0", "cache_size"
_OF_SVM = (
    *_OF_SVR,
    *("class_weight", "p", "selection", "working_set_size", "tol", "max_iter", "multi_class"),
)
_RULES: dict[str, parameters.Rule] = parameters.SEARCH | {
    "search": parameters.one_of("exact", "halving")
}

_SHARED_PARAMETERS = """cv : int, splitter or iterable of (train, test) positions, default=5
        A number means shuffled folds, which keep together any `groups` given to `fit`. For a
        classifier they are stratified.
    search : {"exact", "halving"}, default="exact"
        "halving" scores the grid on a sample of about 1,500 rows, or 1,000 in regression. The best
        sixth of the settings go on to three times as many, until one is left or all rows are used.
        Up to twice the first sample's size, it is the exact search.
    cache_size : float, default=1024
        Megabytes of memory for kernel values. The search is quickest if the whole matrix fits.
    random_state : int, RandomState or None
        Shuffles the folds if `cv` is a number, and draws the samples of halving. None gives the
        same ones at every fit.
    verbose : bool, default=False
        Print a line for each γ to standard error."""
_SHARED_ATTRIBUTES = """best_score_, best_params_, best_index_, n_splits_
        As in `GridSearchCV`.
    cv_results_ : dict of arrays
        `GridSearchCV`'s keys for parameters and test scores, in its order. "status" is the worst
        among a setting's folds. "n_samples" is the number of rows on which it was last scored,
        and a setting that reached more rows ranks higher.
    best_estimator_ : estimator
        The refitted model. Its attributes, such as `support_` and `status_`, are this one's too.
    solve_seconds_ : float
        The time of the search and the refit, without compilation."""


class SVMCV(ClassifierMixin, Search):
    __doc__ = f"""`SVM` with the C and γ that score best in cross-validation, fitted to all samples.

    The scores are those of `GridSearchCV(SVM(), {{"C": Cs, "gamma": gammas}})`, but the folds share
    each kernel matrix, and each C starts from the solution before it.

    Parameters
    ----------
    Cs : sequence of float or int, default: 2⁻⁵, 2⁻³, … 2¹⁵
        A whole number asks for so many values over the default range, on a logarithmic scale.
    gammas : sequence of float or int, optional
        By default 2⁻¹⁰, 2⁻⁸, … 2⁸ times the value of `gamma="scale"`. The linear and precomputed
        kernels ignore it.
    scoring : str or callable, optional
        Any scorer that needs only labels or decision values. By default the accuracy.
    {_SHARED_PARAMETERS}
    probability : bool, default=False
        Offer `predict_proba`, calibrated as in `SVC` but on the folds of `cv`. That takes one more
        fit for each fold.
    ties : {{"sound", "first"}}, default="sound"
        Among equal scores, "sound" takes the first setting whose status is "ok", or else the one
        with the largest held-out ROC area. "first" takes the first, as `GridSearchCV` does.
    kernel, degree, coef0, class_weight, p, selection, working_set_size, tol, max_iter, multi_class
        As in `SVM`.

    Attributes
    ----------
    C_, gamma_ : float
        The best setting. `gamma_` is None if the kernel has no γ.
    {_SHARED_ATTRIBUTES}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from svmrepro import SVMCV
    >>> model = SVMCV().fit(*load_iris(return_X_y=True))
    >>> len(model.cv_results_["params"]), model.best_score_ > 0.95
    (110, True)
    """

    _gamma_factors = 2.0 ** np.arange(-10, 9, 2)
    _rules = (
        _RULES
        | {name: parameters.LARGE_MARGIN[name] for name in _OF_SVM}
        | {"ties": parameters.one_of("sound", "first"), "probability": parameters.FLAG}
    )

    def __init__(
        self,
        Cs: Candidates = DEFAULT_CS,
        gammas: Candidates | None = None,
        cv: Any = 5,
        scoring: Any = None,
        *,
        search: str = "exact",
        probability: bool = False,
        kernel: str = "rbf",
        degree: int = 3,
        coef0: float = 0.0,
        class_weight: dict | str | None = None,
        p: int = 1,
        selection: str = "second_order",
        working_set_size: int | str = "auto",
        tol: float = 1e-3,
        max_iter: int | str = "auto",
        cache_size: float = 1024,
        multi_class: str = "ovo",
        ties: str = "sound",
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.Cs = Cs
        self.gammas = gammas
        self.cv = cv
        self.scoring = scoring
        self.search = search
        self.probability = probability
        self.kernel = kernel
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
        self.ties = ties
        self.random_state = random_state
        self.verbose = verbose

    @available_if(probabilities.are_offered)
    def predict_proba(self, X: Any) -> ndarray:
        """Estimate the probability of each class, as `SVC.predict_proba` does."""
        if not hasattr(self, "probA_"):
            raise NotFittedError("predict_proba needs a fit with probability=True.")
        sigmoids = {"A": self.probA_, "B": self.probB_, "n_classes": len(self.classes_)}
        return self.best_estimator_._values(X, partial(coupling.couple, **sigmoids))

    @available_if(probabilities.are_offered)
    def predict_log_proba(self, X: Any) -> ndarray:
        """The logarithm of `predict_proba`."""
        return np.log(self.predict_proba(X))

    def _model(self) -> SVM:
        return SVM(**{name: getattr(self, name) for name in _OF_SVM})

    def _read(self, model: Any, X: Any, y: Any, sample_weight: Any, groups: Any) -> Samples:
        if y is not None and _is_continuous(np.asarray(y)):
            raise InputError(
                "SVMCV needs classes, but y is a continuous target. Use SVRCV to predict numbers. "
                "If the numbers name classes, pass them as text."
            )
        samples = super()._read(model, X, y, sample_weight, groups)
        if self.probability and self.multi_class == "ovr" and samples.codes.max() > 1:
            raise InputError("probability=True needs pairs of classes. Use multi_class='ovo'.")
        return samples

    def _axes(self, model: SVM, y: ndarray) -> dict[str, ndarray]:
        return {"C": candidates(self.Cs, DEFAULT_CS)}

    def _choose(self, results: Results) -> int:
        if self.ties == "first":
            return int(results.table()["rank_test_score"].argmin())
        return super()._choose(results)

    def _refit(self, model: SVM, samples: Samples, X: Any, y: Any, sample_weight: Any) -> None:
        model.fit(X, y, sample_weight)
        if not self.probability:
            return
        data = check_training_set(clone(model), X, y, sample_weight)
        if data.kept is not None:
            samples = samples.among(data.kept, is_matrix=model._kernel.is_precomputed)
        solve = partial(model._solve_classes, partial(c_svc, p=self.p))
        rows, values = probabilities.held_out_values(model._kernel, data, samples.splits, solve)
        # Class weights move the boundary, and say nothing of how common a class is.
        weights = None if samples.weights is None else samples.weights[rows]
        model.probA_, model.probB_ = coupling.fit_sigmoids(values, data.codes[rows], weights)


def _is_continuous(y: ndarray) -> bool:
    """Whether these are measurements. Prices and counts are, though they are whole numbers."""
    if y.dtype == object and all(isinstance(value, float) for value in y.flat):
        y = y.astype(float)
    if y.dtype.kind not in "iuf":
        return False
    values, counts = np.unique(y[np.isfinite(y)], return_counts=True)
    is_scattered = len(values) > _MOST_NUMBERED_CLASSES
    return bool(
        (values % 1).any() or (is_scattered and np.mean(counts == 1) >= _SHARE_OF_SINGLE_SAMPLES)
    )


class SVRCV(RegressorMixin, Search):
    __doc__ = f"""`SVR` with the C, ε and γ that score best in cross-validation.

    The scores are those of `GridSearchCV(SVR())` over C, epsilon and gamma, from one computation.
    The defaults follow the spread of the targets, which is their standard deviation once the lowest
    and the highest hundredth are clipped. So the targets need no scaling.

    Parameters
    ----------
    Cs : sequence of float or int, optional
        By default 2⁻³, 2⁻¹, … 2⁹ times the spread. A whole number asks for so many values over
        the default range, on a logarithmic scale.
    gammas : sequence of float or int, optional
        By default 2⁻⁸, 2⁻⁶, … 2⁶ times the value of `gamma="scale"`. The linear and precomputed
        kernels ignore it.
    epsilons : sequence of float or int, optional
        By default 0.02, 0.1 and 0.5 times the spread.
    scoring : str or callable, optional
        Any scorer that needs only predictions. By default R².
    {_SHARED_PARAMETERS}
    tol : float, optional
        The KKT gap at which the solver stops. By default 0.001, times the spread if that exceeds 1.
    kernel, degree, coef0, max_iter
        As in `SVR`.

    Attributes
    ----------
    C_, epsilon_, gamma_ : float
        The best setting. `gamma_` is None if the kernel has no γ.
    {_SHARED_ATTRIBUTES}

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from svmrepro import SVRCV
    >>> X, y = make_friedman1(100, 5, random_state=0)
    >>> SVRCV().fit(X, 100_000 * y).best_score_ > 0.9
    True
    """

    _gamma_factors = 2.0 ** np.arange(-8, 7, 2)
    _own_search = parameters.OWN_SEARCH | {"epsilon": "epsilons"}
    _rules = (
        _RULES
        | {name: SVR._rules[name] for name in (*_OF_SVR, "max_iter")}
        | {
            "Cs": parameters.optional(parameters.SEARCH["Cs"]),
            "epsilons": parameters.optional(parameters.candidates_of(parameters.NOT_NEGATIVE)),
            "tol": parameters.optional(parameters.POSITIVE),
        }
    )

    def __init__(
        self,
        Cs: Candidates | None = None,
        gammas: Candidates | None = None,
        epsilons: Candidates | None = None,
        cv: Any = 5,
        scoring: Any = None,
        *,
        search: str = "exact",
        kernel: Any = "rbf",
        degree: int = 3,
        coef0: float = 0.0,
        tol: float | None = None,
        max_iter: int = -1,
        cache_size: float = 1024,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.Cs = Cs
        self.gammas = gammas
        self.epsilons = epsilons
        self.cv = cv
        self.scoring = scoring
        self.search = search
        self.kernel = kernel
        self.degree = degree
        self.coef0 = coef0
        self.tol = tol
        self.max_iter = max_iter
        self.cache_size = cache_size
        self.random_state = random_state
        self.verbose = verbose

    def _model(self) -> SVR:
        return SVR(max_iter=self.max_iter, **{name: getattr(self, name) for name in _OF_SVR})

    def _axes(self, model: SVR, y: ndarray) -> dict[str, ndarray]:
        """This also gives the model its `tol`. The solver itself lowers that for small targets."""
        spread = spread_of(y)
        model.set_params(tol=self.tol or 1e-3 * max(1.0, spread))
        return {
            "C": candidates(self.Cs, spread * _C_FACTORS),
            "epsilon": candidates(self.epsilons, spread * _EPSILON_FACTORS),
        }
