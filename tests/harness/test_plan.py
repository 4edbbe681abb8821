from collections import Counter

from svmrepro.config import sweep_jobs
from svmrepro.harness.plan import interleave, plan_settings


def settings_of(line):
    return plan_settings(sweep_jobs(line.split())[0].config)


def test_solvers_take_turns_and_each_goes_first_equally_often():
    trials = interleave(settings_of("C=[1,10]"), seed=0, repeats=3)
    assert len({(trial.setting, trial.repeat) for trial in trials}) == len(trials) == 18
    for start in range(0, 18, 3):
        assert len({(t.setting.C, t.repeat) for t in trials[start : start + 3]}) == 1
    assert Counter(t.setting.solver for t in trials[::3]) == {"smo": 2, "psvm": 2, "upsvm": 2}


def test_three_solvers_run_in_all_six_orders():
    names = [t.setting.solver for t in interleave(settings_of("C=1"), seed=0, repeats=6)]
    assert len({tuple(names[start : start + 3]) for start in range(0, 18, 3)}) == 6


def test_a_solver_is_not_swept_along_an_axis_that_it_ignores():
    line = "solver=[upsvm_cv,psvm] kernel=rbf kernel.sigma2=[1,4] C=[1,10] solver.psvm.gamma=1"
    assert [(s.solver, s.C, s.sigma2) for s in settings_of(line)] == [
        ("upsvm_cv", None, 1),
        ("upsvm_cv", None, 4),
        ("psvm", 1, None),
        ("psvm", 10, None),
    ]


def test_random_state_is_shared_within_a_repeat_only():
    trials = interleave(settings_of("solver=[psvm,upsvm]"), seed=0, repeats=3)
    pairs = {(trial.repeat, trial.estimator().random_state) for trial in trials}
    assert len(pairs) == len({state for _, state in pairs}) == 3
