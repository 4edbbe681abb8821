from collections import Counter

import numpy as np
import pandas as pd
import pytest

from svmrepro import UPSVM
from svmrepro.columns.axes import axis, setting_columns
from svmrepro.config import sweep_jobs
from svmrepro.errors import InputError
from svmrepro.harness.plan import interleave, plan_settings

X = np.random.default_rng(0).normal(scale=3, size=(20, 2))
y = np.arange(20) % 2


def settings_of(line):
    return plan_settings(sweep_jobs(line.split())[0].config)


def outside(target, line=""):
    """The first setting of a class from scikit-learn, put in the place of a built-in solver."""
    return settings_of(f"solver=upsvm_cv solver.upsvm_cv._target_=sklearn.{target} {line}")[0]


def test_solvers_take_turns_and_each_goes_first_equally_often():
    trials = interleave(settings_of("C=[1,10]"), seed=0, repeats=3)
    assert len({(trial.setting, trial.repeat) for trial in trials}) == len(trials) == 18
    for start in range(0, 18, 3):
        assert len({(t.setting.params["C"], t.repeat) for t in trials[start : start + 3]}) == 1
    assert Counter(t.setting.solver for t in trials[::3]) == {"smo": 2, "psvm": 2, "upsvm": 2}


def test_three_solvers_run_in_all_six_orders():
    names = [t.setting.solver for t in interleave(settings_of("C=1"), seed=0, repeats=6)]
    assert len({tuple(names[start : start + 3]) for start in range(0, 18, 3)}) == 6


def test_a_solver_is_not_swept_along_an_axis_that_it_ignores():
    line = "solver=[upsvm_cv,psvm] kernel=rbf kernel.sigma2=[1,4] C=[1,10] solver.psvm.gamma=1"
    assert [tuple(s.columns().values()) for s in settings_of(line)] == [
        ("upsvm_cv", None, None),
        ("psvm", 1, None),
        ("psvm", 10, None),
    ]


def test_random_state_is_shared_within_a_repeat_only():
    trials = interleave(settings_of("solver=[psvm,upsvm]"), seed=0, repeats=3)
    pairs = {
        (trial.repeat, trial.setting.estimator(trial.random_state, X).random_state)
        for trial in trials
    }
    assert len(pairs) == len({state for _, state in pairs}) == 3


def test_c_changes_fastest_and_each_axis_sets_its_own_parameter():
    settings = settings_of("solver=psvm kernel=rbf kernel.sigma2=[1,4] C=[1,10]")
    assert [tuple(s.params.values()) for s in settings] == [(1, 1), (10, 1), (1, 4), (10, 4)]
    trained = [s.estimator(random_state=0) for s in settings]
    assert [(e.C, e.gamma) for e in trained] == [(1, 0.5), (10, 0.5), (1, 0.125), (10, 0.125)]


def test_a_parameter_that_receives_c_receives_nothing_else():
    line = "solver=psvm solver.psvm.C_parameter=gamma C=3 kernel=rbf kernel.sigma2=[1,4]"
    (setting,) = settings_of(line)
    assert (setting.params, setting.from_sweep["gamma"]) == ({"C": 3, "sigma2": None}, 3)


def test_an_outside_solver_gets_the_gamma_of_the_scale_rule():
    setting = outside("semi_supervised.LabelSpreading", "kernel=rbf")
    gamma = setting.estimator(0, X).gamma
    assert gamma == pytest.approx(1 / (2 * X.var()))
    by_rule, by_number = (UPSVM(kernel="rbf", gamma=g).fit(X, y) for g in ("scale", gamma))
    assert np.array_equal(by_rule.decision_function(X), by_number.decision_function(X))


@pytest.mark.parametrize(
    ("line", "gamma"),
    [
        ("kernel=rbf solver.upsvm_cv.gamma=7", 7),
        ("kernel=rbf kernel.sigma2=4", 0.125),
        ("kernel=linear solver.upsvm_cv.kernel=rbf", 20),
    ],
)
def test_the_scale_rule_replaces_no_other_gamma(line, gamma):
    setting = outside("semi_supervised.LabelSpreading", line)
    assert setting.estimator(0, X).gamma == gamma


def test_a_kernel_that_is_an_object_is_not_given_a_name():
    estimator = outside("gaussian_process.GaussianProcessClassifier").estimator(random_state=0)
    assert estimator.kernel is None
    assert estimator.fit(X, y).predict(X).shape == y.shape


def test_the_columns_that_identify_a_setting():
    frame = pd.DataFrame(columns=["accuracy", "param_depth", "sigma2", "solver", "C"])
    assert setting_columns(frame) == ["solver", "C", "sigma2", "param_depth"]
    assert [axis(column).symbol for column in ("sigma2", "param_depth")] == ["σ²", "depth"]


def test_an_inner_estimator_is_seeded_unless_it_has_a_seed():
    bagging, inner = "ensemble.BaggingClassifier", "solver.upsvm_cv.estimator"
    line = f"{inner}._target_=sklearn.tree.DecisionTreeClassifier"
    assert outside(bagging, line).estimator(5).estimator.random_state == 5
    assert (
        outside(bagging, f"{line} {inner}.random_state=1").estimator(5).estimator.random_state == 1
    )


def test_the_limit_on_trials_counts_all_solvers_together():
    assert len(settings_of("C=1 solver=[psvm,upsvm] repeats=500000")) == 2
    with pytest.raises(InputError, match="1,000,002 trials"):
        settings_of("C=1 solver=[psvm,upsvm] repeats=500001")
