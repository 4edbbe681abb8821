"""What holds for every solver that has a YAML file."""

import json

import pytest

from svmrepro.config import sweep_jobs
from svmrepro.harness.plan import plan_settings
from svmrepro.locations import group_options

# test_regression.py and test_tuning.py have the regressors.
CLASSIFIERS = [name for name in group_options("solver") if "svr" not in name]
pytestmark = pytest.mark.parametrize("solver", CLASSIFIERS)


def estimator(solver, *words):
    (job,) = sweep_jobs([f"solver={solver}", *words])
    return plan_settings(job.config)[0].estimator(random_state=7)


@pytest.mark.parametrize("kernel", group_options("kernel"))
def test_it_separates_the_circles(sweep, solver, kernel):
    extra = ["kernel.coef0=1"] if kernel == "poly" else []
    trials = sweep(f"solver={solver}", f"kernel={kernel}", "C=10", *extra)[0].trials
    assert trials["solver"].tolist() == [solver] * 3
    assert trials["status"].tolist() == ["ok"] * 3
    assert trials["accuracy"].min() >= 95
    assert not (trials["solve_seconds"] > trials["fit_seconds"]).any()
    assert trials["solve_seconds"].notna().all() == (solver != "libsvm")
    assert ("w1" in trials) == (kernel == "linear")


def test_it_receives_the_sweeps_values(solver):
    words = ["kernel=poly", "kernel.sigma2=4", "kernel.degree=2", "kernel.coef0=1", "C=5"]
    parameters = estimator(solver, *words, "class_weight=balanced").get_params()
    expected = {"kernel": "poly", "degree": 2, "coef0": 1}
    expected |= {"gammas": [1 / 8]} if "gammas" in parameters else {"gamma": 1 / 8}
    assert {key: parameters[key] for key in expected} == expected
    assert parameters["class_weight"] == "balanced"
    assert (parameters.get("C", 5), parameters.get("random_state", 7)) == (5, 7)


def test_each_of_its_parameters_can_be_set_without_a_plus(solver):
    parameters = json.loads(json.dumps(estimator(solver).get_params()))
    parameters |= {"gamma": 0.25} if "gamma" in parameters else {"gammas": [0.25]}
    words = [f"solver.{solver}.{key}={json.dumps(value)}" for key, value in parameters.items()]
    assert estimator(solver, *words).get_params() == parameters
