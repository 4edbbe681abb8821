"""Support vector machines for scikit-learn, `run` to compare classifiers, and `read` for data."""

from importlib import import_module

TYPE_CHECKING = False  # importing it from typing would slow --help
if TYPE_CHECKING:
    from svmrepro.api import run as run
    from svmrepro.conversion import to_sklearn as to_sklearn
    from svmrepro.datasets import read as read
    from svmrepro.estimators.cross_validated import UPSVMCV as UPSVMCV
    from svmrepro.estimators.cross_validated import UPSVRCV as UPSVRCV
    from svmrepro.estimators.liblinear import LinearSVC as LinearSVC
    from svmrepro.estimators.liblinear import LinearSVR as LinearSVR
    from svmrepro.estimators.proximal import PSVM as PSVM
    from svmrepro.estimators.proximal import UPSVM as UPSVM
    from svmrepro.estimators.regression import UPSVR as UPSVR
    from svmrepro.estimators.sklearn_svm import SVC as SVC
    from svmrepro.estimators.sklearn_svm import NuSVC as NuSVC
    from svmrepro.estimators.sklearn_svm_novelty import OneClassSVM as OneClassSVM
    from svmrepro.estimators.sklearn_svm_regression import SVR as SVR
    from svmrepro.estimators.sklearn_svm_regression import NuSVR as NuSVR
    from svmrepro.estimators.svm import SVM as SVM
    from svmrepro.estimators.svm_cv import SVMCV as SVMCV
    from svmrepro.estimators.svm_cv import SVRCV as SVRCV

_ESTIMATORS = {
    "LinearSVC": "liblinear",
    "LinearSVR": "liblinear",
    "NuSVC": "sklearn_svm",
    "NuSVR": "sklearn_svm_regression",
    "OneClassSVM": "sklearn_svm_novelty",
    "PSVM": "proximal",
    "SVC": "sklearn_svm",
    "SVM": "svm",
    "SVMCV": "svm_cv",
    "SVR": "sklearn_svm_regression",
    "SVRCV": "svm_cv",
    "UPSVM": "proximal",
    "UPSVMCV": "cross_validated",
    "UPSVR": "regression",
    "UPSVRCV": "cross_validated",
}
_FUNCTIONS = {"read": "datasets", "run": "api", "to_sklearn": "conversion"}
# The functions are left out, so that `import *` neither loads Hydra nor hides a program's own.
__all__ = list(_ESTIMATORS)


# scikit-learn takes seconds to import, and the command must answer --help and Ctrl-C before that.
def __getattr__(name: str) -> object:
    if name == "__version__":
        return import_module("importlib.metadata").version("svmrepro")
    if name == "svm":
        return import_module("svmrepro.svm")
    if name in _FUNCTIONS:
        return getattr(import_module(f"svmrepro.{_FUNCTIONS[name]}"), name)
    if name not in _ESTIMATORS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"svmrepro.estimators.{_ESTIMATORS[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__, *_FUNCTIONS, "__version__", "svm"]
