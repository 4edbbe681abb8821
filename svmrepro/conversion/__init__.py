"""`to_sklearn`, which rebuilds a fitted model from scikit-learn's own classes."""

import io
import pickle
from types import FunctionType
from typing import Any

from sklearn.utils.validation import check_is_fitted

from svmrepro.conversion.models import converted_model, refusal, with_scaled_target
from svmrepro.estimators.base import Estimator
from svmrepro.estimators.liblinear import LinearSVC, LinearSVR
from svmrepro.estimators.scaled_target import ScaledTarget


def to_sklearn(model: Any) -> Any:
    """Copy a fitted model into scikit-learn's own classes, so that it works without this package.

    Parameters
    ----------
    model : estimator
        One of ours, or anything that holds some: a Pipeline, a search, an ensemble, or a model
        that `svmrepro fit` saved. It is left as it is.

    Returns
    -------
    estimator
        It gives the same predictions, decision values and probabilities.

    Raises
    ------
    InputError
        If a part has no equivalent in scikit-learn. The message names that part.

    Examples
    --------
    >>> from svmrepro import UPSVM, to_sklearn
    >>> model = to_sklearn(UPSVM(C=10).fit([[0], [1], [3], [4]], ["a", "a", "b", "b"]))
    >>> type(model).__module__, model.predict([[1.5], [2.5]]).tolist()
    ('sklearn.svm._classes', ['a', 'b'])
    """
    check_is_fitted(model)
    copy = _copied(model)
    vars(copy).pop("svmrepro_model_", None)  # what `svmrepro predict` knows of a saved model
    return copy


def _copied(model: Any) -> Any:
    """A deep copy through pickle, whose walk finds our objects wherever they are held."""
    replaced: dict[int, tuple[Any, Any]] = {}  # the original is kept, so that its id stays its own

    class Writer(pickle.Pickler):
        def persistent_id(self, part: Any) -> int | None:
            is_code = isinstance(part, (type, FunctionType))
            if not (is_code or _is_ours(type(part))):
                return None
            if id(part) not in replaced:
                replaced[id(part)] = part, _code(part) if is_code else _copied(_converted(part))
            return id(part)

    class Reader(pickle.Unpickler):
        def persistent_load(self, key: int) -> Any:
            return replaced[key][1]

    Writer(stream := io.BytesIO()).dump(model)
    stream.seek(0)
    return Reader(stream).load()


def _is_ours(code: Any) -> bool:
    modules = (each.__module__ or "" for each in getattr(code, "__mro__", [code]))
    return any(module.partition(".")[0] == "svmrepro" for module in modules)


def _code(code: Any) -> Any:
    if _is_ours(code):
        raise refusal(code.__qualname__)
    return code


def _converted(part: Any) -> Any:
    name = type(part).__name__
    if not type(part).__module__.startswith("svmrepro."):
        raise refusal(f"{name}, a subclass of one of our classes,")
    if isinstance(part, (Estimator, LinearSVC, LinearSVR)):
        return converted_model(part)
    if isinstance(part, ScaledTarget):
        return with_scaled_target(part, _copied(getattr(part, "regressor_", part.regressor)))
    if name in ("Scorer", "InTargetUnits"):  # a run's metric, by which a search has chosen already
        return None
    if name == "FeatureReader":
        from svmrepro.conversion.features import converted_reader  # which loads pandas

        return converted_reader(part)
    raise refusal(name)
