import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from svmrepro.config import sweep_jobs
from svmrepro.datasets import bayes_accuracy, bayes_margin, load_dataset


def section(*words):
    return sweep_jobs(list(words))[0].config.dataset


def gaussians(positive, negative, balance=0.5, size=100_000):
    sizes = {"n_train": size, "n_test": 10, "balance": balance}
    return {"name": "g", "kind": "gaussians", **sizes, "positive": positive, "negative": negative}


def test_classes_have_exact_sizes_and_training_ignores_the_test_size():
    split = load_dataset(section("dataset.balance=0.9")).split(0, 0)
    assert [(split.y_train == label).sum() for label in (1, -1)] == [360, 40]
    assert [(split.y_test == label).sum() for label in (1, -1)] == [900, 100]
    other = load_dataset(section("dataset.balance=0.9", "dataset.n_test=50")).split(0, 0)
    np.testing.assert_array_equal(split.X_train, other.X_train)
    assert not np.isin(split.X_train, split.X_test).any()


@pytest.mark.parametrize(("name", "power"), [("circles", 1), ("circles_by_area", 2)])
def test_discs_are_filled_as_their_reading_says(name, power):
    split = load_dataset(section(f"dataset={name}", "dataset.n_train=20000")).split(0, 0)
    for label, center, radius in [(1, 0, 1), (-1, 2, 0.5)]:
        relative = (split.X_train[split.y_train == label] @ [1, 1j] - center) / radius
        assert stats.kstest(np.abs(relative) ** power, "uniform").pvalue > 1e-3
        assert stats.kstest(np.angle(relative), "uniform", (-np.pi, 2 * np.pi)).pvalue > 1e-3


@pytest.mark.parametrize(
    ("name", "variance", "printed"), [("gaussians", 1, 81.51), ("gaussians_as_printed", 0.5, 87.78)]
)
def test_bayes_rule_of_example_2_is_the_circle_of_the_closed_form(name, variance, printed):
    curvature = 1 / variance - 1 / 4
    center = -0.5 / curvature
    radius2 = center**2 + (1 + 2 * np.log(4 / variance)) / curvature
    inside = [
        stats.ncx2.cdf(radius2 / v, 2, (mean - center) ** 2 / v)
        for mean, v in [(0, variance), (2, 4)]
    ]
    dataset = section(f"dataset={name}")
    assert bayes_accuracy(dataset) == pytest.approx(50 * (inside[0] + 1 - inside[1]), abs=1e-3)
    assert round(bayes_accuracy(dataset), 2) == printed
    margin = bayes_margin(dataset, np.array([[center, 0], [center, radius2**0.5], [9, 9]]))
    assert np.sign(margin.round(9)).tolist() == [1, 0, -1]


def test_bayes_accuracy_of_discs():
    assert bayes_accuracy(section()) == 100
    assert bayes_margin(section(), np.zeros((1, 2))) is None
    # The small disc wins wherever it lies, which is on a quarter of the large one.
    nested = section("dataset=circles_by_area", "dataset.negative.center=[0.2,0]")
    assert bayes_accuracy(nested) == pytest.approx(87.5, abs=0.01)


@settings(derandomize=True, deadline=None, max_examples=8)
@given(st.integers(1, 6), st.integers(1, 3), st.sampled_from([0.2, 0.5]), st.integers(0, 99))
def test_mixtures_agree_with_scipy_and_with_their_own_samples(width, count, balance, seed):
    rng = np.random.default_rng(seed)

    def component():
        root = rng.normal(size=(width, width))
        covariance = (root @ root.T + np.eye(width)).tolist()
        mean = rng.normal(size=width).tolist()
        return {"weight": float(rng.uniform(1, 3)), "mean": mean, "covariance": covariance}

    def density(mixture, X):
        parts = [stats.multivariate_normal(c["mean"], c["covariance"]).pdf(X) for c in mixture]
        return np.average(parts, axis=0, weights=[c["weight"] for c in mixture])

    positive, negative = ([component() for _ in range(count)] for _ in range(2))
    dataset = gaussians(positive, negative, balance)
    split = load_dataset(dataset).split(seed, 0)
    X = split.X_train
    odds = np.log(balance * density(positive, X) / ((1 - balance) * density(negative, X)))
    np.testing.assert_allclose(bayes_margin(dataset, X), odds, atol=1e-8)
    # Four standard errors of 100,000 points.
    sampled = 100 * np.mean(np.sign(odds) == split.y_train)
    assert bayes_accuracy(dataset) == pytest.approx(sampled, abs=0.64)


def test_three_ways_to_write_a_covariance_give_the_same_points():
    def points(covariance):
        mixture = [{"mean": [0, 1], "covariance": covariance}]
        return load_dataset(gaussians(mixture, mixture, size=20)).split(0, 0).X_train

    np.testing.assert_array_equal(points(2), points([2, 2]))
    np.testing.assert_array_equal(points(2), points([[2, 0], [0, 2]]))
