"""The proximal classifiers, PSVM and UPSVM."""

from typing import Any, Self

import numpy as np
from numpy import ndarray
from sklearn.utils.metaestimators import available_if

from svmrepro.errors import InputError
from svmrepro.estimators import multiclass, parameters
from svmrepro.estimators.base import OK, Diagnosis
from svmrepro.estimators.classifier import ONE_CLASS, KernelClassifier
from svmrepro.estimators.proximal_model import VERBOSE, ProximalModel, is_dask_array
from svmrepro.estimators.validation import TrainingSet, check_training_set
from svmrepro.solvers.solution import Solution

SHARED_PARAMETERS = """kernel : {"rbf", "linear", "poly", "sigmoid", "precomputed"} or callable
    gamma, degree, coef0, class_weight
        As in scikit-learn's `SVC`. An RBF kernel of width σ² has `gamma = 1 / (2 * σ²)`.
    n_centers : int, optional
        Use a reduced kernel on this many training samples, drawn at random. The linear kernel
        ignores it.
    random_state : int, RandomState or None
        Seeds the draw of the centres. None draws the same ones at every fit."""


class _ProximalClassifier(KernelClassifier, ProximalModel):
    _rules = parameters.PROXIMAL | VERBOSE

    def __init__(
        self,
        C: float = 1.0,
        *,
        kernel: Any = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        class_weight: dict | str | None = None,
        multi_class: str = "ovr",
        n_centers: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.class_weight = class_weight
        self.multi_class = multi_class
        self.n_centers = n_centers
        self.random_state = random_state
        self.verbose = verbose

    @available_if(ProximalModel._is_linear)
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add a chunk of samples. The result equals one `fit` on all the chunks so far.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
        y : array of shape (n_samples,)
        classes : array of shape (n_classes,)
            All the labels that will occur. The first call needs it.
        sample_weight : array of shape (n_samples,), optional

        Returns
        -------
        self
        """
        self._validate_params()
        if self.class_weight == "balanced":
            raise InputError(
                "partial_fit cannot know the final class sizes that class_weight='balanced' "
                "needs. Pass the weights as a dict."
            )
        first = not self.__sklearn_is_fitted__()
        if first and classes is None:
            raise InputError("classes must be passed on the first call to partial_fit.")
        if not first:
            self._check_continuation(classes)
        data = check_training_set(
            self, X, y, sample_weight, classes=classes if first else self.classes_, reset=first
        )
        self._add_chunk(data)
        return self

    def decision_function(self, X: Any) -> ndarray:
        """Compute the scores that decide the predictions.

        Parameters
        ----------
        X : array, sparse matrix or Dask array of shape (n_samples, n_features)
            With `kernel="precomputed"`, the kernel between new samples and the training samples.

        Returns
        -------
        array of shape (n_samples,) or (n_samples, n_classes)
            For two classes, a value that is positive for `classes_[1]`. For more, a score for each
            class, of which the largest wins. For a Dask array, one that is not computed yet.
        """
        if is_dask_array(X):
            return self._lazily("decision_function", X)
        return super().decision_function(X)

    def predict(self, X: Any) -> ndarray:
        """Predict a label for each sample. A Dask array gives one that is not computed yet."""
        return self._lazily("predict", X) if is_dask_array(X) else super().predict(X)

    def _check_continuation(self, classes: Any) -> None:
        if classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise InputError(f"classes differs from the first call's, {self.classes_.tolist()}.")
        self._require_sums(regrouped=len(self.classes_) > 2 and self.multi_class != self._strategy)

    def _learn(self, X: Any, y: Any, sample_weight: Any) -> Diagnosis:
        if self._fits_in_blocks(X):
            return self._learn_from_blocks(X, y, sample_weight)
        return super()._learn(X, y, sample_weight)

    def _solve(self, data: TrainingSet) -> Solution:
        problems = multiclass.problems(data, pairwise=self._is_pairwise)
        solved = self._solve_problems(data.X, problems)
        return multiclass.joined(data, solved, pairwise=self._is_pairwise)

    def _learn_from_blocks(self, X: Any, y: Any, sample_weight: Any) -> Diagnosis:
        from svmrepro.estimators.dask_input.blocks import Blocks
        from svmrepro.estimators.dask_input.labels import find_labels, predicts_one_class
        from svmrepro.estimators.dask_input.training import train

        blocks = Blocks(X, y, sample_weight)
        labels = find_labels(self, blocks)
        self._set_classes(labels.classes)
        centers, solved = train(self, blocks, labels)
        codes = labels.codes(centers.y)
        data = TrainingSet(centers.X, labels.classes, codes, None, centers.positions)
        solution = multiclass.joined(data, solved, pairwise=self._is_pairwise)
        self._store(data, solution)
        self._make_predictor()
        if solution.warning:
            return self._diagnose(data, solution)
        return ONE_CLASS if predicts_one_class(self, blocks, labels) else OK

    def _predicts_one_class(self, data: TrainingSet, solution: Solution) -> bool:
        # A chunk of one class may well be predicted as one class.
        has_one = self._streaming and len(np.unique(data.codes)) < 2
        return not has_one and super()._predicts_one_class(data, solution)


_DOCSTRING = """{summary}

    X may be a Dask array. With the linear kernel or `n_centers`, its rows stay where they are.

    Parameters
    ----------
    C : float, default=1.0
        The weight of the squared errors against the penalty.
    {shared}
    multi_class : {{"ovr", "ovo", "dag"}}, default="ovr"
        One against the rest (one factorisation for all classes), voting pairs or the decision DAG.
    verbose : bool, default=False
        Print the route and its progress.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    coef_ : ndarray of shape (n_classifiers, n_features)
        With the linear kernel only. Two classes have one binary classifier. More have one for each
        class with "ovr", and otherwise one for each pair.
    support_ : ndarray of shape (n_support,)
        With other kernels, the positions in X of the samples that the model is built on.
    support_vectors_ : array or sparse matrix of shape (n_support, n_features)
    dual_coef_ : ndarray of shape (n_classifiers, n_support)
        Their coefficients. For pairs of classes it has n_classes - 1 rows, as in `SVC`.
    intercept_ : ndarray of shape (n_classifiers,)
    status_ : {{"ok", "one_class", "inexact"}}
        Any status but "ok" comes with a warning that names the cause.
    n_iter_ : int or None
        The iterations of conjugate gradients, or None if the fit was by a factorisation.
    residual_ : float or None
        Their final residual, computed afresh from the answer, relative to the first.
    solve_seconds_ : float
        The time of the solve with its kernel matrix, without validation or compilation.

    Examples
    --------
    >>> from svmrepro import {name}
    >>> model = {name}(C=10).fit([[0, 0], [0, 1], [3, 3], [3, 4]], ["near", "near", "far", "far"])
    >>> model.predict([[1, 0], [4, 4]]).tolist()
    ['near', 'far']
    """


class PSVM(_ProximalClassifier):
    __doc__ = _DOCSTRING.format(
        summary="Proximal SVM: least squares that penalises the intercept with the coefficients.",
        shared=SHARED_PARAMETERS,
        name="PSVM",
    )
    _biased = True


class UPSVM(_ProximalClassifier):
    __doc__ = _DOCSTRING.format(
        summary="Unbiased proximal SVM: least squares with a free intercept.",
        shared=SHARED_PARAMETERS,
        name="UPSVM",
    )
    _biased = False
