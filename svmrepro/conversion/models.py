"""Our estimators as scikit-learn's. This sets private attributes, which the tests pin."""

from copy import copy
from itertools import combinations
from typing import Any

import numpy as np
from numpy import ndarray
from scipy import sparse
from sklearn import svm
from sklearn.base import clone, is_regressor
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import VotingRegressor
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import StandardScaler

from svmrepro.errors import InputError
from svmrepro.estimators.regression import UPSVR
from svmrepro.estimators.search import Search
from svmrepro.estimators.sklearn_svm_base import configured, stored_whole
from svmrepro.estimators.validation import count_samples

_SHARED_PARAMETERS = {"C", "kernel", "gamma", "degree", "coef0", "class_weight", "tol"}


def refusal(part: str, advice: str = "") -> InputError:
    return InputError(f"{part} has no equivalent in scikit-learn. {advice}".strip())


def converted_model(model: Any) -> Any:
    """The nearest class of scikit-learn, with the same functions. It shares the model's arrays."""
    name = type(model).__name__
    if isinstance(model, (svm.LinearSVC, svm.LinearSVR)):
        fitted = "classes_", "coef_", "intercept_", "n_iter_"
        return _with_attributes_of(model, _unfitted(model), *fitted)
    if not model.__sklearn_is_fitted__():  # such as the template that a search clones
        return _unfitted(model)
    if isinstance(model, Search):
        return converted_model(model.best_estimator_)
    if getattr(model, "_strategy", "") == "dag":
        raise refusal(f"{name} with multi_class='dag'", "Fit it with 'ovo' or 'ovr'.")
    if hasattr(model, "_sigmoids_"):
        raise refusal(f"{name} with a sigmoid for each class", "Fit it again.")
    has_pairs = getattr(model, "_strategy", "") == "ovo"
    if not hasattr(model, "dual_coef_"):
        return (
            _libsvm(_weights_as_vectors(model), _unfitted(model)) if has_pairs else _linear(model)
        )
    if isinstance(model, UPSVR) and np.ndim(model.intercept_):
        whole = MultiOutputRegressor(_unfitted(model))
        whole.estimators_ = _functions_apart(model)
        return _with_attributes_of(model, whole)
    if len(getattr(model, "classes_", ())) > 2 and not has_pairs:
        return _against_the_rest(model)
    return _libsvm(model, _unfitted(model))


def with_scaled_target(scaled: Any, regressor: Any) -> Any:
    """A `ScaledTarget` around its converted `regressor`, which this may change."""
    whole = TransformedTargetRegressor(regressor, transformer=StandardScaler())
    if not hasattr(scaled, "regressor_"):
        return whole
    if type(regressor) in (svm.SVR, svm.NuSVR, svm.LinearSVR, Ridge):
        # Scaling the coefficients needs no wrapper, which skl2onnx could not convert.
        stored = vars(regressor)
        for name in stored.keys() & {"coef_", "dual_coef_", "_dual_coef_"}:
            stored[name] = stored[name] * scaled.spread_
        for name in stored.keys() & {"intercept_", "_intercept_"}:
            stored[name] = stored[name] * scaled.spread_ + scaled.center_
        return regressor
    scaler = StandardScaler().fit([[0.0]])
    scaler.mean_, scaler.scale_ = np.array([scaled.center_]), np.array([scaled.spread_])
    whole.regressor_, whole.transformer_, whole._training_dim = regressor, scaler, 1
    return whole


def _unfitted(model: Any, nearest: Any = None) -> Any:
    """The model's namesake, or else `nearest` with the parameters that mean the same in both."""
    if nearest is None and (namesake := getattr(svm, type(model).__name__, None)):
        return namesake(**model.get_params(deep=False))
    nearest = nearest or (svm.SVR() if is_regressor(model) else svm.SVC(break_ties=True))
    shared = nearest.get_params().keys() & model.get_params().keys() & _SHARED_PARAMETERS
    nearest.set_params(**{name: getattr(model, name) for name in shared})
    if hasattr(model, "probA_") and isinstance(nearest, svm.SVC):
        nearest.set_params(probability=True)
    if hasattr(model, "C_"):
        nearest.set_params(C=model.C_, gamma=model.gamma_ or nearest.gamma)
    return nearest


def _with_attributes_of(model: Any, converted: Any, *more: str) -> Any:
    for name in vars(model).keys() & {"n_features_in_", "feature_names_in_", *more}:
        setattr(converted, name, getattr(model, name))
    return converted


def _linear(model: Any) -> Any:
    """A proximal model that is only `coef_` and `intercept_`."""
    alpha = 1 / _unfitted(model).C
    ridge = Ridge(alpha) if isinstance(model, UPSVR) else _ridge_classifier(model.classes_, alpha)
    return _with_attributes_of(model, ridge, "coef_", "intercept_")


def _ridge_classifier(classes: ndarray, alpha: float = 1.0) -> RidgeClassifier:
    """One that knows its classes, and whose weights are yet to be set."""
    labels = classes.repeat(2)
    return RidgeClassifier(alpha).fit(np.zeros((len(labels), 1)), labels)


def _against_the_rest(model: Any) -> Pipeline:
    """The value of each class's function as a feature, and then the choice of the largest.

    skl2onnx would turn a `OneVsRestClassifier` of `SVC` into a model that takes the smallest.
    """
    columns = []
    for number, function in enumerate(_functions_apart(model)):
        as_transformer = VotingRegressor([("function", clone(function))])
        as_transformer.estimators_ = [function]
        columns.append((f"class{number}", as_transformer))
    largest, size = _ridge_classifier(model.classes_), len(columns)
    largest.coef_, largest.intercept_, largest.n_features_in_ = np.eye(size), np.zeros(size), size
    return Pipeline([("values", FeatureUnion(columns)), ("largest", largest)])


def _weights_as_vectors(model: Any) -> Any:
    """Linear pairs without support vectors: each pair's weights become one of its first class.

    They are sparse, since `SVC` then takes samples of both kinds.
    """
    n_classes, model = len(model.classes_), copy(model)
    _, seconds = np.transpose(list(combinations(range(n_classes), 2)))
    model.support_, model.support_vectors_ = np.arange(len(seconds)), sparse.csr_array(model.coef_)
    model.n_support_ = np.arange(n_classes)[::-1]
    model.dual_coef_ = 1.0 * (np.arange(1, n_classes)[:, None] == seconds)
    return model


def _functions_apart(model: Any) -> list[svm.SVR]:
    """Each class against the rest, or each target, as a regressor of its own."""
    parts = [copy(model) for _ in model.intercept_]
    for at, part in enumerate(parts):
        part.dual_coef_, part.intercept_ = model.dual_coef_[[at]], model.intercept_[[at]]
        vars(part).pop("classes_", None)
    return [_libsvm(part, _unfitted(model, svm.SVR())) for part in parts]


def _libsvm(model: Any, made: Any) -> Any:
    """Fill in what `BaseLibSVM.fit` leaves behind."""
    _with_attributes_of(model, made, "classes_", "offset_")
    kernel, is_classifier, n_support = (
        model._kernel,
        hasattr(model, "classes_"),
        len(model.support_),
    )
    if callable(model.kernel):
        made._BaseLibSVM__Xfit = model._samples_
    vectors = np.empty((0, 0)) if kernel.is_precomputed else model.support_vectors_
    made._sparse = sparse.issparse(vectors)
    made.support_ = model.support_.astype(np.int32)
    made.support_vectors_ = _as_libsvm_reads(vectors)
    # LIBSVM treats a single function as two classes.
    made._n_support = np.array(model.n_support_ if is_classifier else [n_support] * 2, np.int32)
    dual_coef = (
        model.dual_coef_.toarray() if sparse.issparse(model.dual_coef_) else model.dual_coef_
    )
    dual_coef = np.ascontiguousarray(dual_coef)
    made.dual_coef_ = stored_whole(dual_coef) if made._sparse else dual_coef
    made.intercept_ = np.atleast_1d(model.intercept_)
    sign = -1 if is_classifier and len(model.classes_) == 2 else 1
    made._dual_coef_, made._intercept_ = sign * made.dual_coef_, sign * made.intercept_
    made._gamma = getattr(model, "_gamma", kernel.gamma)
    made._probA, made._probB = (getattr(model, name, np.empty(0)) for name in ("probA_", "probB_"))
    made._effective_probability = made._probA.size > 0
    made.shape_fit_ = getattr(model, "shape_fit_", None) or _shape_of_fit(model)
    made.fit_status_ = int(model.status_ == "not_converged")
    made.n_iter_ = getattr(model, "n_iter_", None)
    if is_classifier:
        made.class_weight_ = getattr(model, "class_weight_", np.ones(len(model.classes_)))
    return made


def _as_libsvm_reads(vectors: Any) -> Any:
    if sparse.issparse(vectors):
        return configured(vectors.astype(float)).sorted_indices()
    return np.ascontiguousarray(vectors, float)


def _shape_of_fit(model: Any) -> tuple[int, ...]:
    """Only a kernel matrix needs the number of training samples, which other models do not keep."""
    if callable(model.kernel):
        return (count_samples(model._samples_),)
    n_rows = model.n_features_in_ if model._kernel.is_precomputed else len(model.support_)
    return n_rows, model.n_features_in_
