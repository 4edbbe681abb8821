import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_blobs

from svmrepro import UPSVM, UPSVMCV
from tests.reference import gaussians, random_problem

pytestmark = pytest.mark.filterwarnings("ignore::svmrepro.errors.DegenerateFitWarning")
CS = [1e-3, 1.0, 100.0]


def refitted(X, y, weights, row, **options):
    rest = np.arange(len(y)) != row
    models = [UPSVM(C, **options).fit(X[rest], y[rest], weights[rest]) for C in CS]
    return np.stack([model.decision_function(X[[row]])[0] for model in models], axis=-1)


@pytest.mark.parametrize(
    ("kernel", "data"),
    [
        ("linear", random_problem(0, 25)),
        ("linear", random_problem(0, 25, d=30)),
        ("linear", random_problem(0, 25, d=100)),
        ("rbf", random_problem(1, 25)),
        ("poly", random_problem(2, 25)),
        ("rbf", make_blobs(25, centers=3, random_state=0)),
        ("rbf", gaussians(1600)),
    ],
)
def test_leave_one_out_equals_refitting(kernel, data):
    X, y = data
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    model = UPSVMCV(CS, kernel=kernel, gamma=0.125).fit(X, y, weights)
    for row in range(0, len(y), 1 if len(y) < 100 else 700):
        expected = refitted(X, y, weights, row, kernel=kernel, gamma=0.125)
        assert_allclose(model.loo_decision_[row], expected, atol=1e-6)


@pytest.mark.parametrize("options", [{}, {"kernel": "linear"}, {"n_centers": 9, "random_state": 0}])
def test_the_model_is_upsvm_at_the_most_accurate_c(options):
    X, y = random_problem(3, 120)
    model = UPSVMCV(**options).fit(X, y)
    accuracy = (np.sign(model.loo_decision_) == y[:, None]).mean(axis=0)
    assert_allclose(model.loo_accuracy_, accuracy)
    assert accuracy[model.Cs.index(model.C_)] == accuracy.max() > accuracy.min()
    plain = UPSVM(model.C_, **options).fit(X, y)
    assert_allclose(model.decision_function(X), plain.decision_function(X))
