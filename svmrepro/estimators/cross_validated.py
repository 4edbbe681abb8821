"""UPSVM and UPSVR with C and γ chosen by exact leave-one-out."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy import ndarray
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import _safe_indexing

from svmrepro.errors import InputError
from svmrepro.estimators import multiclass, parameters
from svmrepro.estimators.base import warn_caller
from svmrepro.estimators.grid_scores import FoldScores, HeldOut
from svmrepro.estimators.parameters import Candidates
from svmrepro.estimators.proximal import UPSVM
from svmrepro.estimators.proximal_model import draw_centers
from svmrepro.estimators.regression import UPSVR
from svmrepro.estimators.search import Search, candidates
from svmrepro.estimators.search_results import Results
from svmrepro.estimators.target_range import TargetRange
from svmrepro.estimators.validation import (
    RegressionSet,
    TrainingSet,
    check_regression_set,
    check_training_set,
    check_weights,
    count_samples,
)
from svmrepro.kernels import prepare
from svmrepro.runtime.compiled import clock
from svmrepro.runtime.memory import require_memory
from svmrepro.solvers.proximal import routes
from svmrepro.solvers.proximal.leave_one_out import LeftOut
from svmrepro.solvers.proximal.task import ProximalTask
from svmrepro.solvers.smo.path import INEXACT

_DEFAULT_CS = (1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0, 100.0, 1e3, 1e4)
# The arrays of the size of one γ's leave-one-out values that a search holds at a time.
_COPIES_OF_VALUES = 6


class _LeaveOneOutSearch(Search):
    """Leaves each sample out. With `cv` or `groups`, it is the search on folds of its base."""

    _tuned: ClassVar[type]
    _gamma_factors = 2.0 ** np.arange(-8, 7, 2)
    _leaves_one_out = True
    search = "exact"
    Cs: Candidates
    gamma: float | str
    n_centers: int | None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Score every setting, and fit the best to all samples.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
            With `kernel="precomputed"`, the kernel matrix, of shape (n_samples, n_samples).
        y : array of shape (n_samples,)
            With leave-one-out, a regressor also takes several targets, as columns.
        sample_weight : array of shape (n_samples,), optional
            Weighs the samples in training, and in the scores if the scorer takes weights.
        groups : array of shape (n_samples,), optional
            Passed to the splitter. Without `cv`, there are five folds that keep each group whole.

        Returns
        -------
        self
        """
        if self.cv is not None or groups is not None:
            return super().fit(X, y, sample_weight, groups)
        self._validate_params()
        self._forget()
        scorer, started, model = FoldScores(self.scoring), clock(), self._model()
        data, labels, targets = self._read_whole(model, X, y, sample_weight)
        held_out = _as_held_out(data, X, labels, sample_weight)
        as_trained = replace(held_out, weights=data.weights)
        axes = self._grid(model, data.X, labels)
        results, default_scores, warning = Results(axes, 1, len(targets)), [], ""
        # These are views with a row for each C and a column for each γ, which write to `results`.
        arrays = results.scores, results.statuses, results.tie_breaks
        scores, statuses, tie_breaks = (array.reshape(len(axes["C"]), -1) for array in arrays)
        for g, left_out in enumerate(self._leave_out(model, data, targets, axes)):
            answers = self._answers(data, np.moveaxis(left_out.values, 2, 0))
            default_scores.append(FoldScores(None)(*answers, as_trained))
            scores[:, g] = default_scores[g] if self.scoring is None else scorer(*answers, held_out)
            errors = ((left_out.values - targets[:, :, None]) ** 2).sum(axis=1)
            tie_breaks[:, g] = -np.average(errors, axis=0, weights=data.weights)
            statuses[:, g], warning = INEXACT * left_out.is_inexact, warning or left_out.warning
            if self._choose(results) % scores.shape[1] == g:
                best_g, best_values = g, np.moveaxis(answers[2], 0, -1)
            stage = f" {g + 1}/{scores.shape[1]}, gamma={model.gamma:.3g}" * ("gamma" in axes)
            self._report_best(stage, axes["C"], scores[:, g], started)
        self._finish(model, results, partial(model.fit, X, y, sample_weight), started)
        self._keep_left_out(best_values, np.array(default_scores), best_g)
        if warning:
            self.status_ = "inexact"
            warn_caller(f"{type(self).__name__} {warning}", ConvergenceWarning)
        return self

    def _read_whole(self, model: Any, X: Any, y: Any, weights: Any) -> tuple[Any, ndarray, ndarray]:
        """The samples, their y as a scorer takes it, and their targets as the solver does."""
        raise NotImplementedError

    def _answers(self, data: Any, values: ndarray) -> tuple[ndarray | None, ndarray, ndarray]:
        """What `FoldScores` takes, from values of shape (n_Cs, n_samples, n_targets)."""
        raise NotImplementedError

    def _keep_left_out(self, values: ndarray, default_scores: ndarray, best_g: int) -> None:
        """Set the attributes whose names begin with `loo_`."""
        raise NotImplementedError

    def _model(self) -> Any:
        shared = self._tuned().get_params().keys() & vars(self).keys() - {"verbose"}
        return self._tuned(**{name: getattr(self, name) for name in shared})

    def _axes(self, model: Any, y: ndarray) -> dict[str, ndarray]:
        return {"C": candidates(self.Cs, _DEFAULT_CS)}

    def _gammas(self, X: Any) -> ndarray:
        if self.gammas is None:
            return np.array([self._model()._make_kernel(X).gamma])
        return super()._gammas(X)

    def _leave_out(self, model: Any, data: Any, targets: ndarray, axes: dict) -> Iterator[LeftOut]:
        Cs, gammas = axes["C"], axes.get("gamma", np.ones(1)).tolist()
        size = _COPIES_OF_VALUES * targets.size * len(Cs)
        require_memory(size, "Keeping the leave-one-out values", "Give fewer Cs, or set cv.")
        task = ProximalTask(targets, data.weights, Cs.max())
        # With a copy of the random state, the final fit draws the same centres.
        centers = draw_centers(len(targets), self.n_centers, deepcopy(self.random_state))
        for gamma in gammas:
            kernel = model.set_params(gamma=gamma)._make_kernel(data.X)
            # Overflow and NaN are found by the solvers, which name the cause.
            with np.errstate(invalid="ignore", over="ignore"):
                if kernel.is_linear:
                    left_out = routes.linear_left_out(data.X, task, Cs)
                else:
                    model._check_definite(points := prepare(kernel, data.X))
                    left_out = routes.kernel_left_out(points, task, Cs, centers, len(gammas) > 1)
            yield left_out


def _as_held_out(data: Any, X: Any, y: ndarray, sample_weight: Any) -> HeldOut:
    """All the samples as one fold. A scorer gets no class weights, as on other folds."""
    rows = np.arange(len(y)) if data.kept is None else data.kept
    weights = check_weights(sample_weight, count_samples(X))
    table = partial(_safe_indexing, X, rows) if hasattr(X, "columns") else lambda: data.X
    return HeldOut(table, y, None if weights is None else weights[rows])


_DOCSTRING = """{tuned} with the C and γ that score best in exact leave-one-out.

    For each γ, one decomposition gives every sample's value when it is left out, for every C. The
    values of all samples are scored together, and among equal scores the least squared error wins.
    {many}

    Parameters
    ----------
    Cs : sequence of float or int, default: the powers of ten from 1e-4 to 1e4
        A whole number asks for so many values over the default range, on a logarithmic scale.
    gammas : sequence of float or int, optional
        The candidates that replace `gamma`, if the kernel has one. A whole number asks for so many
        from 2⁻⁸ to 2⁶ times the value of `gamma="scale"`.
    cv : int, splitter or iterable of (train, test) positions, optional
        Folds, as in `SVMCV`, in place of leave-one-out. Use them for rows that are not independent,
        such as a time series. The attributes that begin with `loo_` then do not exist.
    scoring : str or callable, optional
        {scoring}
    kernel, gamma, degree, coef0, {weights}n_centers
        As in `{tuned}`. The centres stay when a sample is left out.
    random_state : int, RandomState or None
        Draws the centres, and shuffles any folds. None gives the same ones at every fit.
    verbose : bool, default=False
        Print a line for each γ to standard error.

    Attributes
    ----------
    C_, gamma_ : float
        The best setting. `gamma_` is None if the kernel has no γ.
    best_score_, best_params_, best_index_, n_splits_, cv_results_, solve_seconds_
        As in `SVMCV`. Leave-one-out counts as one split.
    best_estimator_ : {tuned}
        The refitted model, whose attributes are this one's too. But `status_` is also "inexact" if
        any leave-one-out values are.
    {attributes}

    Examples
    --------
    {example}
    """


class UPSVMCV(ClassifierMixin, _LeaveOneOutSearch):
    __doc__ = _DOCSTRING.format(
        tuned="UPSVM",
        many="Many classes are taken one against the rest.",
        scoring="""Any scorer that needs only labels or decision values.
        By default the accuracy, which with leave-one-out is also weighted by `class_weight`.""",
        weights="class_weight, ",
        attributes="""loo_decision_ : ndarray of shape (n_samples, n_Cs)
        Each sample's decision value at `gamma_` when it is left out. For more than two classes, the
        shape is (n_samples, n_classes, n_Cs). Samples of weight zero are not listed.
    loo_accuracy_ : ndarray of shape (n_Cs,)
        The weighted share of samples that are classified correctly when left out, at `gamma_`.
    loo_grid_accuracy_ : ndarray of shape (n_gammas, n_Cs)
        The same at every γ.""",
        example=""">>> from sklearn.datasets import load_iris
    >>> from svmrepro import UPSVMCV
    >>> model = UPSVMCV(Cs=[0.001, 10, 1e5]).fit(*load_iris(return_X_y=True))
    >>> model.C_, model.loo_decision_.shape
    (10.0, (150, 3, 3))""",
    )
    _tuned = UPSVM
    _rules = parameters.LEAVE_ONE_OUT | parameters.COMMON

    def __init__(
        self,
        Cs: Candidates = _DEFAULT_CS,
        *,
        gammas: Candidates | None = None,
        cv: Any = None,
        scoring: Any = None,
        kernel: Any = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        class_weight: dict | str | None = None,
        n_centers: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.Cs = Cs
        self.gammas = gammas
        self.cv = cv
        self.scoring = scoring
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.class_weight = class_weight
        self.n_centers = n_centers
        self.random_state = random_state
        self.verbose = verbose

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_kernel" in state and "status_" in state:
            self._migrate_from_format_2()

    def _migrate_from_format_2(self) -> None:
        """Pickles of formats 1 and 2 are themselves the model, and have no table of results."""
        stored, kernel = self.__dict__, vars(self)["_kernel"]
        axes, best = {"C": np.asarray(self.Cs, float)}, {"C": stored["C_"]}
        if kernel.uses_gamma:
            gammas = [kernel.gamma] if self.gammas is None else self.gammas
            axes["gamma"], best["gamma"] = np.asarray(gammas, float), kernel.gamma
        model = self._model().set_params(**best)
        own = {*self.get_params(), "C_", "loo_decision_", "loo_accuracy_", "loo_grid_accuracy_"}
        model.__setstate__(vars(model) | {name: stored.pop(name) for name in stored.keys() - own})
        accuracies = stored.setdefault("loo_grid_accuracy_", self.loo_accuracy_[None])
        results = Results(axes, 1, len(self.loo_decision_))
        results.scores[:] = accuracies.T.reshape(results.scores.shape)
        table = results.table()
        self._adopt(model, table, table["params"].index(best), clock())
        self.n_splits_, self.solve_seconds_ = 1, model.solve_seconds_

    def _read_whole(self, model: Any, X: Any, y: Any, weights: Any) -> tuple[Any, ndarray, ndarray]:
        data = check_training_set(model, X, y, weights)
        multiclass.require_room(data, self.kernel == "linear", pairwise=False)
        (problem,) = multiclass.problems(data, pairwise=False)
        return data, data.classes[data.codes], problem.targets

    def _answers(self, data: TrainingSet, values: ndarray) -> tuple[ndarray, ndarray, ndarray]:
        if len(data.classes) == 2:
            return data.classes, data.classes[1 * (values[..., 0] > 0)], values[..., 0]
        return data.classes, data.classes[values.argmax(axis=2)], values

    def _keep_left_out(self, values: ndarray, default_scores: ndarray, best_g: int) -> None:
        self.loo_decision_, self.loo_grid_accuracy_ = values, default_scores
        self.loo_accuracy_ = default_scores[best_g]


class UPSVRCV(MultiOutputMixin, RegressorMixin, _LeaveOneOutSearch):
    __doc__ = _DOCSTRING.format(
        tuned="UPSVR",
        many="The best C does not depend on the scale of the targets, so they need no scaling.",
        scoring="Any scorer that needs only predictions. By default R².",
        weights="",
        attributes="""loo_predictions_ : ndarray of shape (n_samples, n_Cs)
        Each sample's prediction at `gamma_` when it is left out. For a y of two dimensions, the
        shape is (n_samples, n_targets, n_Cs). Samples of weight zero are not listed.""",
        example=""">>> from sklearn.datasets import load_diabetes
    >>> from svmrepro import UPSVRCV
    >>> model = UPSVRCV(gammas=4).fit(*load_diabetes(return_X_y=True))
    >>> round(model.best_score_, 1), model.loo_predictions_.shape
    (0.5, (442, 9))""",
    )
    _tuned = UPSVR
    _rules = parameters.LEAVE_ONE_OUT

    def __init__(
        self,
        Cs: Candidates = _DEFAULT_CS,
        *,
        gammas: Candidates | None = None,
        cv: Any = None,
        scoring: Any = None,
        kernel: Any = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        n_centers: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.Cs = Cs
        self.gammas = gammas
        self.cv = cv
        self.scoring = scoring
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.n_centers = n_centers
        self.random_state = random_state
        self.verbose = verbose

    def _read_whole(self, model: Any, X: Any, y: Any, weights: Any) -> tuple[Any, ndarray, ndarray]:
        data = check_regression_set(model, X, y, weights)
        if len(data.targets) < 2:
            raise InputError("Leave-one-out needs two samples or more, but there is only 1 sample.")
        scaled = TargetRange.of(data.targets).scaled(data.targets)
        return data, data.targets[:, 0] if data.is_vector else data.targets, scaled

    def _answers(self, data: RegressionSet, values: ndarray) -> tuple[None, ndarray, ndarray]:
        span = TargetRange.of(data.targets)
        predictions = (values * span.scale + span.offset)[..., 0 if data.is_vector else slice(None)]
        return None, predictions, predictions

    def _keep_left_out(self, values: ndarray, default_scores: ndarray, best_g: int) -> None:
        self.loo_predictions_ = values
