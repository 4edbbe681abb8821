import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_blobs

from svmrepro import UPSVM, UPSVMCV
from svmrepro.kernels import Kernel, prepare
from svmrepro.solvers.proximal import leave_one_out
from svmrepro.solvers.proximal.task import ProximalTask
from tests.reference import gaussians, random_problem

pytestmark = pytest.mark.filterwarnings(
    "ignore::svmrepro.errors.DegenerateFitWarning", "ignore::svmrepro.errors.GridEdgeWarning"
)
CS = [1e-3, 1.0, 100.0]


def refitted(X, y, weights, row, **options):
    rest = np.arange(len(y)) != row
    models = [UPSVM(C, **options).fit(X[rest], y[rest], weights[rest]) for C in CS]
    return np.stack([model.decision_function(X[[row]])[0] for model in models], axis=-1)


@pytest.mark.threads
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


@pytest.mark.threads
@pytest.mark.parametrize("n_samples", [512, 513, 530])
def test_leave_one_out_by_a_band_equals_refitting(n_samples, monkeypatch):
    monkeypatch.delattr("svmrepro.solvers.proximal.leave_one_out._by_inverse")
    X, y = make_blobs(n_samples, 12, centers=3, cluster_std=9, random_state=0)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    model = UPSVMCV(CS, gamma=0.001).fit(X, y, weights)
    for row in 0, 300, n_samples - 1:
        expected = refitted(X, y, weights, row, gamma=0.001)
        assert_allclose(model.loo_decision_[row], expected, atol=1e-6)


@pytest.mark.parametrize("gamma", [0.001, 0.05, 50])
def test_repeated_and_unconnected_samples_are_left_out_like_any_other(gamma, monkeypatch):
    monkeypatch.delattr("svmrepro.solvers.proximal.leave_one_out._by_inverse")
    rng = np.random.default_rng(0)
    X = make_blobs([330, 280] + [9] * 10, 12, cluster_std=3, center_box=(-30, 30), random_state=0)[
        0
    ]
    y, weights = rng.integers(0, 3, len(X)), rng.uniform(0.5, 2, len(X))
    X[1:6], X[-1] = X[0], X[-2]  # with any labels
    model = UPSVMCV(CS, gamma=gamma).fit(X, y, weights)
    for row in 0, 3, 300, len(X) - 1:
        expected = refitted(X, y, weights, row, gamma=gamma)
        assert_allclose(model.loo_decision_[row], expected, atol=1e-6)


@pytest.mark.parametrize("n_distinct", [1, 2, 7])
def test_leave_one_out_among_very_few_distinct_samples(n_distinct):
    X, y = np.arange(600.0)[:, None] % n_distinct, np.arange(600) % 3 == 0
    model = UPSVMCV([*CS, 1e5], gamma=1.0).fit(X, y)
    expected = refitted(X, y, np.ones(600), 0, gamma=1.0)
    assert_allclose(model.loo_decision_[0, :3], expected, atol=1e-6)


@pytest.mark.parametrize(("gamma", "scale"), [(1e-4, 1), (0.03, 1e-40), (1, 1), (30, 1e40)])
def test_single_precision_stays_within_its_error_estimate(gamma, scale, monkeypatch):
    monkeypatch.setattr(leave_one_out, "_SAMPLES_FOR_SINGLE", 0)
    rng = np.random.default_rng(0)
    X, targets = rng.normal(size=(700, 5)), rng.choice([-1.0, 1.0], (700, 1))
    X[:50] = X[50:100] + 1e-3 * rng.normal(size=(50, 5))
    points, Cs = prepare(Kernel("rbf", gamma), X), np.array([0.01, 4e4]) / scale
    task = ProximalTask(targets, scale * rng.uniform(0.5, 2, 700), Cs[-1])
    exact, _ = leave_one_out._by_eigenvectors(points, task, Cs)
    rounded, errors = leave_one_out._by_band(points, task, Cs, may_round=True)
    found = (np.abs(rounded - exact) / np.abs(targets[..., None] - exact).clip(1)).max(axis=(0, 1))
    assert (found > 1e-9).all()
    assert (found <= errors).all()
    assert errors.max() < 1e-4


@pytest.mark.parametrize("options", [{}, {"n_centers": 9, "random_state": 0}])
def test_the_most_accurate_width_is_chosen(options):
    X, y = random_problem(3, 120)
    gammas = [30.0, 0.1, 1e-7]
    model = UPSVMCV(CS, gammas=gammas, **options).fit(X, y)
    singles = [UPSVMCV(CS, gamma=gamma, **options).fit(X, y) for gamma in gammas]
    assert_allclose(model.loo_grid_accuracy_, [single.loo_accuracy_ for single in singles])
    assert model.loo_accuracy_.max() == model.loo_grid_accuracy_.max()
    assert (model.gamma_, model.C_) == (0.1, singles[1].C_)
    assert_allclose(model.loo_decision_, singles[1].loo_decision_)
    assert_allclose(model.decision_function(X), singles[1].decision_function(X))
    assert UPSVMCV(kernel="linear", gammas=gammas).fit(X, y).gamma_ is None
