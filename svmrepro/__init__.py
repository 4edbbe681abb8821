"""Proximal and large-margin support vector classifiers with the scikit-learn interface."""

from svmrepro.estimators.cross_validated import UPSVMCV
from svmrepro.estimators.proximal import PSVM, UPSVM
from svmrepro.estimators.svm import SVM

__all__ = ["PSVM", "SVM", "UPSVM", "UPSVMCV"]
