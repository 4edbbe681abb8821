"""Proximal and large-margin support vector classifiers with the scikit-learn interface."""

from importlib import import_module

TYPE_CHECKING = False  # importing it from typing would slow --help
if TYPE_CHECKING:
    from svmrepro.estimators.cross_validated import UPSVMCV
    from svmrepro.estimators.proximal import PSVM, UPSVM
    from svmrepro.estimators.svm import SVM

__all__ = ["PSVM", "SVM", "UPSVM", "UPSVMCV"]
_MODULES = {"PSVM": "proximal", "SVM": "svm", "UPSVM": "proximal", "UPSVMCV": "cross_validated"}


# scikit-learn takes seconds to import, and the command must answer --help and Ctrl-C before that.
def __getattr__(name: str) -> type:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"svmrepro.estimators.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
