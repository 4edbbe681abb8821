"""A pytest plugin that runs scikit-learn's own SVM tests with our five classes in their place.

    pytest -p tests.estimators.scikit_learn_suite --pyargs sklearn.svm.tests.test_svm

It prints one line for each case that used one of the five.
"""

import re

from sklearn import svm

import svmrepro

NAMES = ("SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM")
for name in NAMES:
    setattr(svm, name, getattr(svmrepro, name))


def _uses_the_five(item):
    names = set(item.function.__code__.co_names)
    given = str(getattr(getattr(item, "callspec", None), "params", ""))
    return bool(names & set(NAMES) or re.search(rf"\b({'|'.join(NAMES)})\b", given))


def pytest_collection_modifyitems(items):
    items[:] = filter(_uses_the_five, items)


def pytest_runtest_logreport(report):
    if report.when == "call" or report.failed:
        print(f"\nCASE {report.outcome} {report.nodeid.split('::', 1)[-1]}")
