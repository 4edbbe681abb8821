import numpy as np
import pytest
import threadpoolctl
from sklearn.base import BaseEstimator

from svmrepro.config import sweep_jobs
from svmrepro.datasets import load_dataset
from svmrepro.harness import recipes
from svmrepro.harness.measure.task import task_of
from svmrepro.harness.measure.timing import timed_fit, warm_up
from svmrepro.harness.measure.trial import run_trial
from svmrepro.harness.plan import Setting, Trial


def scripted(times, fits):
    """An estimator that claims the given solve times, and logs what each fit found."""

    class Scripted(BaseEstimator):
        def fit(self, X, y):
            threads = max(pool["num_threads"] for pool in threadpoolctl.threadpool_info())
            fits.append({"fresh": not vars(self) and X.all(), "threads": threads, "rows": len(X)})
            self.solve_seconds_ = times[len(fits) - 1]
            X[:] = 0

        def predict(self, X):
            return np.ones(len(X))

    return Scripted


@pytest.mark.parametrize(
    ("times", "median"), [([9e-5, 2e-5, 1e-5, 3e-5, 1e-5], 2e-5), ([2e-3], 2e-3)]
)
def test_only_a_short_solve_is_repeated_and_each_starts_from_scratch(times, median):
    fits = []
    assert timed_fit(scripted(times, fits)(), np.ones((4, 2)), np.ones(4)).solve_seconds == median
    assert [fit["fresh"] for fit in fits] == [True] * len(times)


def test_the_warm_up_stays_small_with_many_classes():
    fits = []
    warm_up(scripted([1], fits)(), np.ones((5000, 2)), np.arange(5000) % 50)
    assert [fit["rows"] for fit in fits] == [400]


def test_one_warm_up_on_a_sample_comes_first_and_all_fits_get_one_thread(monkeypatch):
    fits = []
    config = sweep_jobs(["dataset.n_train=1000"])[0].config
    dataset, task = load_dataset(config.dataset), task_of(config)
    monkeypatch.setattr(recipes, "locate", lambda _: scripted([60, 1, 2], fits))
    setting = Setting(
        "scripted", {}, {"_target_": "scripted"}, {}, (), False, task, task.metrics(config)
    )
    outcomes = [run_trial(dataset, Trial(setting, 0, repeat)) for repeat in (0, 1)]
    assert [outcome.solve_seconds for outcome in outcomes] == [1, 2]
    assert [(fit["rows"], fit["threads"]) for fit in fits] == [(400, 1), (1000, 1), (1000, 1)]
