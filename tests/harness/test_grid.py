"""The keys grid and kernel.gamma, from the command line to the saved tables."""

import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from svmrepro.cli import main
from svmrepro.columns.cells import parse_cell
from svmrepro.config import sweep_jobs
from svmrepro.datasets import load_dataset
from svmrepro.errors import InputError
from svmrepro.harness.plan import plan_settings
from svmrepro.harness.recipes import to_cell
from svmrepro.harness.storage.own_files import own_files
from svmrepro.workflow.reporting import run_tables

TREE = "tree: {_target_: sklearn.tree.DecisionTreeClassifier, max_depth: 9, random_state: 0}"
PIPELINE = """
piped:
  _target_: sklearn.pipeline.Pipeline
  C_parameter: svm__C
  steps:
    - [scale, {_target_: sklearn.preprocessing.StandardScaler}]
    - [svm, {_target_: sklearn.svm.SVC}]
"""


@pytest.fixture
def mine(user_dir):
    (user_dir / "solver" / "tree.yaml").write_text(TREE)
    (user_dir / "solver" / "piped.yaml").write_text(PIPELINE)
    return user_dir


def settings(*words, config_dir=None):
    return plan_settings(sweep_jobs(list(words), config_dir)[0].config)


def as_text(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def test_whole_numbers_words_and_none_reach_the_solver_and_the_tables(mine, small, tmp_path):
    out = tmp_path / "out"
    words = [
        "solver=[tree,psvm]",
        "grid.tree.max_depth=[None,2,1]",
        "grid.tree.min_samples_leaf=[1,9]",
    ]
    words += ["dataset.negative.center=[0.5,0]", "repeats=1", f"output={out}"]
    assert main(["run", "--config-dir", str(mine), *small, *words]) == 0
    for name in ("trials.csv", "summary.csv", "confusions.csv", "boundaries.csv"):
        table = as_text(out / name)
        assert list(table["param_max_depth"].unique()) == ["1", "2", "None", ""]
        assert list(table["param_min_samples_leaf"].unique()) == ["1", "9", ""]
    assert set(as_text(out / "best.csv")["param_min_samples_leaf"]) <= {"1", "9", ""}
    split = load_dataset(sweep_jobs([*small, *words], mine)[0].config.dataset).split(0, 0)
    for row in as_text(out / "trials.csv").query("solver == 'tree'").itertuples():
        depth = None if row.param_max_depth == "None" else int(row.param_max_depth)
        tree = DecisionTreeClassifier(
            max_depth=depth, min_samples_leaf=int(row.param_min_samples_leaf), random_state=0
        ).fit(split.X_train, split.y_train)
        assert float(row.accuracy) == pytest.approx(100 * tree.score(split.X_test, split.y_test))
    assert main(["verify", str(out), "--config-dir", str(mine), "n_jobs=1"]) == 0
    # Edited tables are still known as ours, and so may be rebuilt.
    names = ["trials.csv", "summary.csv", "best.csv", "confusions.csv"]
    for name in names:
        (out / name).write_bytes((out / name).read_bytes() + b"edited")
    assert own_files(out).keys() >= set(names)


def test_a_grid_reaches_inside_a_pipeline_and_replaces_the_sweeps_c(mine):
    words = ["solver=piped", "grid.piped.svm__C=[3,0.5]", "grid.piped.scale__with_mean=false"]
    found = settings(*words, config_dir=mine)
    assert [one.estimator(0).get_params()["svm__C"] for one in found] == [0.5, 3]
    assert found[0].estimator(0)["scale"].with_mean is False
    assert found[0].columns() == {
        **{"solver": "piped", "C": None, "sigma2": None},
        **{"param_svm__C": 0.5, "param_scale__with_mean": "False"},
    }


def test_a_class_in_a_grid_is_seeded_and_never_run_by_verify(mine, small, tmp_path, capsys):
    grid = "grid.piped.svm=[{_target_:sklearn.linear_model.SGDClassifier}]"
    words = ["solver=piped", "solver.piped.C_parameter=null", grid]
    (setting,) = settings(*words, config_dir=mine)
    assert setting.estimator(7)["svm"].random_state == 7
    assert setting.params["param_svm"] == "SGDClassifier()"
    options = ["--config-dir", str(mine)]
    assert main(["run", *options, *small, *words, "repeats=1", f"output={tmp_path / 'o'}"]) == 0
    assert main(["verify", str(tmp_path / "o"), *options, "n_jobs=1"]) == 2
    assert "grid.piped.svm.0._target_" in capsys.readouterr().err


@pytest.mark.parametrize(
    "value", [5, -3, 0.5, 1e-7, 1e22, float("inf"), None, True, "rbf", "007", "", "nan", [10, 10]]
)
def test_a_cell_reads_back_as_it_was(value):
    cell = to_cell(value)
    assert repr(parse_cell(str(cell))) == repr(cell)
    assert (cell == value) == (type(value) in (int, float, str) and value != "")


def test_gamma_gives_the_trials_of_the_same_sigma2(sweep):
    words = ["experiment=gaussians", "solver=upsvm"]
    by_gamma = sweep(*words, "kernel.gamma=[0.125,0.5]", output="gamma")[0]
    by_sigma2 = sweep(*words, "kernel.sigma2=[1,4]")[0]
    assert "gamma" not in by_sigma2.trials
    columns = ["sigma2", "gamma", "C", "accuracy"]
    one, other = (
        run_tables(run)["summary.csv"][columns].sort_values(columns).to_numpy().tolist()
        for run in (by_gamma, by_sigma2)
    )
    assert one == other
    assert (by_gamma.trials["sigma2"] * by_gamma.trials["gamma"] == 0.5).all()


def test_keys_left_at_their_defaults_do_not_rename_the_folder():
    words = ["experiment=gaussians", "kernel.sigma2=null"]
    idle = ["grid={}", "metric=null", "tune=null", "kernel.gamma=scale"]
    assert sweep_jobs([*words, *idle])[0].output == sweep_jobs(words)[0].output
    assert sweep_jobs([*words, "tune=3"])[0].output != sweep_jobs(words)[0].output


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("grid.svm.p=[1,2]", "grid.svm is not a solver of this sweep"),
        ("grid.smo.pp=[1,2]", r"Unknown key grid.smo.pp. Did you mean p\?"),
        ("grid.smo.p=[]", "grid.smo.p is an empty list"),
        ("grid.smo.p=[1,7]", "'p' parameter of SVM"),
        ("grid.smo.p=[1,7] tune=3", "'p' parameter of SVM"),
        ("grid.smo.p=1,2", r"Write grid.smo.p=\[1,2\]"),
        ("grid.smo=[1]", "grid.SOLVER.PARAMETER"),
        ("grid.smo.coef0=[1,1.0]", "could not tell apart"),
        ("kernel.gamma=1", "The linear kernel has no kernel.gamma"),
        ("kernel=rbf kernel.gamma=0", "kernel.gamma must be greater than 0"),
        ("kernel=rbf kernel.gamma=1 kernel.sigma2=1", "Give only one of them"),
    ],
)
def test_a_bad_axis_is_refused(words, message):
    with pytest.raises(InputError, match=message):
        sweep_jobs(words.split())
