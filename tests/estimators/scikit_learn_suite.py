"""A pytest plugin that runs scikit-learn's own SVM tests with our classes in their place.

    pytest -p tests.estimators.scikit_learn_suite --pyargs sklearn.svm.tests.test_svm

It keeps the cases that use one of them. Each must pass, unless `EXPECTED_FAILURES` names it.
"""

import re

import pytest
from sklearn import svm

import svmrepro

NAMES = ("SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "LinearSVC", "LinearSVR")
for name in NAMES:
    setattr(svm, name, getattr(svmrepro, name))

# By the reason, patterns for the start of each case's name.
EXPECTED_FAILURES = {
    "An error or a warning has other words": [
        "test_negative_weights_svc_leave_just_one_label.*NuSVC",
        "test_svc_nonfinite_params",
        "test_libsvm_convergence_warnings",
        "test_timeout",
    ],
    "probability, probA_ and probB_ are not deprecated": [
        "test_probability_raises_futurewarning",
        "test_svc_nusvc_probA_probB_deprecated",
    ],
    "A model that was fitted to an array also predicts a sparse matrix": ["test_bad_input"],
    "A kernel function whose result has the wrong shape is refused sooner": ["test_svr_errors"],
    "It expects a warning where we converge within two steps": ["test_linear_svm_convergence_warn"],
    "It uses private attributes": [
        "test_tweak_params",
        "test_svc_raises_error_internal_representation",
    ],
    "It asks two routes to agree more closely than tol or rounding allows": [
        "test_precomputed$",
        "test_svc_clone_with_callable_kernel",
        r"test_custom_kernel_not_array_input\[SVR",
    ],
}


def _uses_ours(item):
    names = set(item.function.__code__.co_names)
    given = str(getattr(getattr(item, "callspec", None), "params", ""))
    return bool(names & set(NAMES) or re.search(rf"\b({'|'.join(NAMES)})\b", given))


def pytest_collection_modifyitems(items):
    items[:] = filter(_uses_ours, items)
    for item in items:
        for reason, patterns in EXPECTED_FAILURES.items():
            if re.match("|".join(patterns), item.name):
                item.add_marker(pytest.mark.xfail(reason=reason))
