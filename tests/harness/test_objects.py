"""Estimator objects as solvers, those of a notebook included."""

import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from rich.console import Console
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from svmrepro import UPSVM
from svmrepro.cli import main
from svmrepro.config import sweep_jobs
from svmrepro.config.folder_plan import FolderPlan, Kind
from svmrepro.config.solvers import with_checked_solvers
from svmrepro.config.validate import read_sweep_config
from svmrepro.errors import InputError
from svmrepro.harness.backends.workers import open_workers
from svmrepro.harness.objects import plain_value, recipe_of
from svmrepro.harness.plan import plan_settings
from svmrepro.harness.recipes import build
from svmrepro.workflow.training import open_folder

CELL = """
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

SIGN = 1

class Threshold(ClassifierMixin, BaseEstimator):
    def __init__(self, at=1.2):
        self.at = at

    def fit(self, X, y):
        return self

    def predict(self, X):
        return SIGN * np.where(X[:, 0] < self.at, 1, -1)
"""


def run_cell(code=CELL):
    names = {"__name__": "__main__"}
    exec(code, names)
    return names


def with_objects(job, solvers, takes_kernel=False, **keys):
    recipes = {name: recipe_of(one, takes_kernel) for name, one in solvers.items()}
    keys = job.config.plain() | {"solver": recipes} | plain_value(keys)
    return replace(job, config=with_checked_solvers(read_sweep_config(keys)))


def test_a_notebooks_class_trains_on_workers_and_is_not_reused_once_changed(
    small, tmp_path, capsys
):
    (job,) = sweep_jobs([*small, "n_jobs=2", f"output={tmp_path}"])

    def train(model, job=job):
        grid = {"mine": {"at": np.array([1.2, 9])}}
        plan = FolderPlan(Kind.SWEEP, tmp_path, {"": with_objects(job, {"mine": model}, grid=grid)})
        with open_folder(plan) as folder, open_workers(job.placement) as workers:
            trials = folder.train_sweep("", workers, Console()).trials
        return trials.query("param_at == 1.2")["accuracy"].mean()

    here, notebook = (
        replace(job, placement=job.placement.model_copy(update={"n_jobs": 1})),
        run_cell(),
    )
    assert train(notebook["Threshold"]()) == 100
    assert train(run_cell()["Threshold"](), here) == 100
    assert capsys.readouterr().out.count("Reused 6 of 6") == 1
    notebook["SIGN"] = -1
    assert train(notebook["Threshold"](), here) == 0
    assert main(["report", str(tmp_path)]) == 0
    assert main(["verify", str(tmp_path), "n_jobs=1"]) == 2
    assert "Threshold() was given as a Python object" in capsys.readouterr().err


def test_the_hash_follows_code_and_parameters_and_is_the_same_in_another_process():
    def fingerprint(code=CELL, **parameters):
        return recipe_of(run_cell(code)["Threshold"](**parameters), False)["_object_"]

    assert len({fingerprint(), fingerprint(at=2), fingerprint(CELL.replace("<", ">"))}) == 3
    script = (
        f"names = {{'__name__': '__main__'}}; exec({CELL!r}, names)\n"
        "from svmrepro.harness.objects import recipe_of\n"
        "print(recipe_of(names['Threshold'](), False)['_object_'])"
    )
    other = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert other.stdout.strip() == fingerprint()


def test_a_plain_object_becomes_the_recipe_of_a_yaml_file():
    assert recipe_of(SVC(tol=0.1), True) == {"_target_": "sklearn.svm.SVC", "tol": 0.1}
    assert recipe_of(UPSVM(), True) == {"_target_": "svmrepro.UPSVM"}


def test_an_object_keeps_its_kernel_and_its_own_c_unless_they_are_left_open(small):
    (job,) = sweep_jobs(small)
    solvers = {"open": SVC(), "fixed": SVC(C=7)}
    for takes_kernel, kernel in ((False, "rbf"), (True, "linear")):
        settings = plan_settings(with_objects(job, solvers, takes_kernel).config)
        models = [setting.estimator(0) for setting in settings]
        assert [(m.kernel, m.C) for m in models] == [(kernel, C) for C in (0.1, 1, 7)]


def test_a_pipeline_travels_unfitted_and_apart_from_the_users():
    pipeline = make_pipeline(StandardScaler(), SVC(C=3)).fit([[0], [1]], [0, 1])
    recipe = recipe_of(pipeline, False)
    pipeline.set_params(svc__C=5)
    received = build(pickle.loads(pickle.dumps(recipe)))
    assert (received["svc"].C, hasattr(received["svc"], "support_")) == (3, False)


@pytest.mark.parametrize("given", [SVC, "svm", len])
def test_what_is_no_estimator_is_refused(given):
    with pytest.raises(InputError, match="as an estimator"):
        recipe_of(given, False)
