import io

import numpy as np
import pandas as pd
import pytest
from rich.console import Console
from sklearn.metrics import balanced_accuracy_score
from sklearn.svm import SVC

from svmrepro.datasets import load_dataset
from svmrepro.datasets.synthetic.circles import Circles
from svmrepro.errors import InputError
from svmrepro.harness import code_versions
from svmrepro.harness.measure import trial
from svmrepro.harness.progress import monitor
from svmrepro.harness.sweep import run_in_memory
from tests.processes import assert_same_numbers


def test_trials_equal_the_same_fits_made_directly(sweep):
    run, _ = sweep("solver=libsvm", "dataset=gaussians", "dataset.balance=0.7", "seed=5")
    dataset = load_dataset(run.config.dataset)
    assert len(run.trials) == 6
    for row in run.trials.itertuples():
        split = dataset.split(5, row.repeat)
        model = SVC(kernel="linear", C=row.C).fit(split.X_train, split.y_train)
        balanced = balanced_accuracy_score(split.y_test, model.predict(split.X_test))
        assert row.accuracy == pytest.approx(100 * model.score(split.X_test, split.y_test))
        assert row.train_accuracy == pytest.approx(100 * model.score(split.X_train, split.y_train))
        assert row.balanced_accuracy == pytest.approx(100 * balanced)
        assert [row.w1, row.w2, row.b] == [*model.coef_[0], *model.intercept_]
        assert (row.n_iter, row.n_support) == (model.n_iter_[0], len(model.support_))


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_saved_boundaries_lie_on_their_levels(sweep, kernel):
    run, _ = sweep("solver=libsvm", f"kernel={kernel}", "C=1")
    labels = run.points["label"].astype(int)
    model = SVC(kernel=kernel).fit(run.points[["x1", "x2"]].to_numpy(), labels)
    margin = model.decision_function(run.boundaries[["x1", "x2"]].to_numpy())
    np.testing.assert_allclose(margin, run.boundaries["level"], atol=0.01)
    assert set(run.boundaries["level"]) == {-1, 0, 1}


def test_a_large_grid_saves_only_the_boundaries_that_are_drawn(sweep):
    grid = ["solver=upsvm", "kernel=rbf", "repeats=1", "C=[1,2,3,4,5,6,7]"]
    small, _ = sweep(*grid, "kernel.sigma2=[1,2]")
    assert len(small.boundaries.groupby(["C", "sigma2"])) == 14
    large, _ = sweep(*grid, "kernel.sigma2=[1,2,3]")
    drawn = {(C, sigma2) for C in (1, 3, 5, 7) for sigma2 in (1, 2, 3)}
    assert set(large.boundaries.groupby(["C", "sigma2"]).groups) == drawn
    no_width, _ = sweep("solver=upsvm", "repeats=1", f"C={list(range(1, 20))}")
    assert set(no_width.boundaries["C"]) == {1, 7, 13, 19}


def test_a_sweep_in_memory_equals_a_saved_one_and_leaves_no_trace(
    sweep, tmp_path, monkeypatch, capsys
):
    saved, _ = sweep()
    monkeypatch.chdir(tmp_path)
    trials = run_in_memory(saved.config).trials
    same = ["solver", "C", "repeat", "accuracy", "w1", "b"]
    pd.testing.assert_frame_equal(trials[same], saved.trials[same])
    assert list(trials) == list(saved.trials)
    assert (capsys.readouterr().out, list(tmp_path.iterdir())) == ("", [tmp_path / "run"])


def test_three_features_leave_no_boundaries_of_an_earlier_run(sweep):
    sweep()
    means = [f"dataset.{side}.0.mean=[0,0,1]" for side in ("positive", "negative")]
    run, _ = sweep("dataset=gaussians", *means)
    assert (run.points, run.boundaries) == (None, None)
    assert list(run.trials)[-4:] == ["w1", "w2", "w3", "b"]


def test_a_solver_that_cannot_take_the_class_weights_is_named(sweep, user_dir):
    (user_dir / "solver" / "bayes.yaml").write_text(
        "bayes:\n  _target_: sklearn.naive_bayes.GaussianNB\n"
    )
    _, plain = sweep("solver=[upsvm,bayes]", config_dir=user_dir)
    _, weighted = sweep("solver=[upsvm,bayes]", "class_weight=balanced", config_dir=user_dir)
    assert (plain.count("Warning"), weighted.count("Warning")) == (0, 1)
    assert "bayes has no class_weight" in weighted


def test_numbers_follow_the_seed_and_not_the_workers(sweep):
    words = ["experiment=gaussians", "solver.upsvm.n_centers=5", "resume=false"]
    serial, parallel = (sweep(*words, f"n_jobs={n_jobs}")[0] for n_jobs in (1, 2))
    assert_same_numbers(serial, parallel)
    assert not serial.trials["accuracy"].equals(sweep(*words, "seed=1")[0].trials["accuracy"])


def test_workers_get_the_data_once_and_nothing_from_the_working_folder(
    sweep, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "joblib.py").write_text("raise SystemExit(1)")
    sent = []
    monkeypatch.setattr(Circles, "__getstate__", lambda self: sent.append(1) or vars(self))
    assert len(sweep("solver=upsvm", "repeats=50", "n_jobs=2")[0].trials) == 100
    assert 1 <= len(sent) <= 2


def test_each_trial_keeps_its_machine_across_a_resume(sweep, monkeypatch):
    for name, repeats in (("one", 1), ("two", 2)):
        machine = {"machine": name, "numerics": name}
        monkeypatch.setattr(trial, "this_machine", machine.copy)
        run, _ = sweep(f"repeats={repeats}")
    assert run.manifest.machines == ["one", "two"]
    assert run.trials["machine"].tolist() == run.trials["repeat"].tolist()
    assert sweep("repeats=1")[0].manifest.machines == ["one"]


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("solver=smo C=1e-4", "saturated"),
        ("solver=smo C=100 dataset=gaussians solver.smo.max_iter=2", "not_converged"),
        ("solver=libsvm C=100 dataset=gaussians solver.libsvm.max_iter=2", "not_converged"),
        ("solver=libsvm C=1e-4 dataset.balance=0.9", "one_class"),
        ("solver=upsvm C=1e-4 dataset.balance=0.9", "one_class"),
        ("solver=upsvm C=1e-4 dataset.balance=0.9 class_weight={1:1,-1:9}", "ok"),
        ("solver=smo C=inf", "ok"),
    ],
)
def test_warnings_become_a_status(sweep, recwarn, line, status):
    assert set(sweep(*line.split())[0].trials["status"]) == {status}
    assert not recwarn.list


def test_a_grown_sweep_trains_only_the_new_trials(sweep):
    first, printed = sweep("solver=[smo,psvm]")
    assert "Reused" not in printed
    growth = ["C=[0.1,1,10]", "repeats=4"]
    grown, printed = sweep(*growth)
    assert "Reused 12 of 36 trials" in printed
    assert "Trained 24 trials" in printed
    assert first.trials["fit_seconds"].isin(grown.trials["fit_seconds"]).all()
    fresh, printed = sweep(*growth, "resume=false")
    assert "Reused" not in printed
    assert_same_numbers(grown, fresh)


@pytest.mark.parametrize(
    "change",
    [
        "seed=1",
        "dataset.negative.radius=0.6",
        "kernel=rbf",
        "class_weight=balanced",
        "solver.smo.tol=1e-4",
    ],
)
def test_changed_settings_are_not_reused(sweep, change):
    sweep("solver=smo")
    assert "Reused" not in sweep("solver=smo", change)[1]
    assert "Reused 6 of 6 trials" in sweep("solver=smo")[1]


def test_changed_code_is_not_reused(sweep, user_dir, tmp_path, monkeypatch):
    def reuses():
        code_versions.own_code.cache_clear()
        return "Reused" in sweep("solver=probe", config_dir=user_dir)[1]

    package = tmp_path / "package"
    monkeypatch.setattr(code_versions, "PACKAGE_DIR", package)
    assert not reuses()
    for edited, matters in [
        (package / "report" / "tables.py", False),
        (package / "solvers" / "smo.py", True),
        (next(user_dir.glob("*.py")), True),
    ]:
        edited.parent.mkdir(parents=True, exist_ok=True)
        with edited.open("a") as source:
            source.write("# An edit.\n")
        assert reuses() != matters
    code_versions.own_code.cache_clear()


def test_a_failure_is_reported_once_recorded_and_tried_again(sweep, user_dir):
    (user_dir / "fault").touch()
    run, printed = sweep("solver=probe", config_dir=user_dir)
    assert printed.count("probe failed at C=1, repeat 0: RuntimeError: [bold]boom") == 1
    assert run.trials["status"].tolist() == ["ok"] * 3 + ["failed"] * 3
    assert run.trials["accuracy"].isna().tolist() == [False] * 3 + [True] * 3
    assert run.trials["error"].iloc[-1] == "RuntimeError: [bold]boom"
    (user_dir / "fault").unlink()
    run, printed = sweep("solver=probe", config_dir=user_dir)
    assert "Reused 3 of 6 trials" in printed
    assert set(run.trials["status"]) == {"ok"}


def test_a_weight_for_an_unknown_label_is_refused(sweep):
    with pytest.raises(InputError, match="class_weight: There is no class 0"):
        sweep("class_weight={0:2}")


@pytest.mark.parametrize("is_terminal", [True, False])
def test_the_bar_is_drawn_on_a_terminal_only(is_terminal):
    printed = io.StringIO()
    console = Console(file=printed, force_terminal=is_terminal, _environ={"TERM": "xterm"})
    with monitor(console, "circles", [None] * 2, dict) as watcher:
        watcher.finished(None, error=None)
    assert ("1/2" in printed.getvalue()) == is_terminal
    assert is_terminal or len(printed.getvalue().splitlines()) == 1
