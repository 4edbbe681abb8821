"""Every name of `sklearn.svm`, so that `from svmrepro import svm` can replace its import."""

from sklearn.svm import l1_min_c

from svmrepro import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM

__all__ = ["SVC", "SVR", "LinearSVC", "LinearSVR", "NuSVC", "NuSVR", "OneClassSVM", "l1_min_c"]
