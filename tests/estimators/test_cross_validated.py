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


def test_weights_count_in_the_accuracy_that_chooses_c():
    X, y = random_problem(3, 60)
    weights = np.where(y > 0, 1.0, 0.2) * np.random.default_rng(0).uniform(0.1, 3, len(y))
    model = UPSVMCV().fit(X, y, weights)
    correct = np.sign(model.loo_decision_) == y[:, None]
    accuracy = weights @ correct / weights.sum()
    assert_allclose(model.loo_accuracy_, accuracy)
    chosen = model.Cs.index(model.C_)
    assert accuracy[chosen] == pytest.approx(accuracy.max())
    assert not np.allclose(correct.mean(axis=0), accuracy, atol=0.01)


def test_among_equal_accuracies_the_smallest_weighted_squared_error_wins():
    X, y = np.array([[-1.0], [-1], [-1], [-3], [1], [1], [1], [3]]), np.repeat([-1, 1], 4)
    chosen = set()
    for far_weight in 0.01, 1:
        weights = np.where(np.abs(X[:, 0]) > 1, far_weight, 1)
        model = UPSVMCV([0.1, 0.3, 1, 3, 100], kernel="linear").fit(X, y, weights)
        assert_allclose(model.loo_accuracy_, 1)
        errors = weights @ (model.loo_decision_ - y[:, None]) ** 2
        assert model.Cs[errors.argmin()] == model.C_
        chosen.add(model.C_)
    assert len(chosen) == 2


@pytest.mark.parametrize("options", [{}, {"kernel": "linear"}, {"n_centers": 9, "random_state": 0}])
def test_the_model_is_upsvm_at_the_most_accurate_c(options):
    X, y = random_problem(3, 120)
    model = UPSVMCV(**options).fit(X, y)
    accuracy = (np.sign(model.loo_decision_) == y[:, None]).mean(axis=0)
    assert_allclose(model.loo_accuracy_, accuracy)
    assert accuracy[model.Cs.index(model.C_)] == accuracy.max() > accuracy.min()
    plain = UPSVM(model.C_, **options).fit(X, y)
    assert_allclose(model.decision_function(X), plain.decision_function(X))
