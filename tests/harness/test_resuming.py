"""Which trials a sweep has, and which of them a second sweep trains again."""

import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import svmrepro
from svmrepro.harness.objects import recipe_of
from svmrepro.harness.randomness import unseeded, uses_seed
from tests.processes import assert_same_numbers

BASE = """
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

class Base(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        return self

    def predict(self, X):
        from .answers import LABEL

        return np.full(len(X), SIGN * LABEL)

SIGN = 1
"""


@pytest.mark.parametrize(
    ("file", "edit", "accuracy"),
    [("base.py", "SIGN = -1", 30), ("answers.py", "LABEL = -1", 30), ("unused.py", "A = 1", 70)],
)
def test_an_edit_to_any_file_of_a_solver_trains_it_again(sweep, user_dir, file, edit, accuracy):
    package = user_dir / f"package_{file[:-3]}"
    package.mkdir()
    (package / "base.py").write_text(BASE)
    (package / "answers.py").write_text("LABEL = 1\n")
    (package / "unused.py").touch()
    (package / "model.py").write_text("from . import base\nclass Mine(base.Base): pass\n")
    (user_dir / "solver" / "mine.yaml").write_text(f"mine: {{_target_: {package.name}.model.Mine}}")
    words = ["solver=mine", "dataset.balance=0.7"]
    assert set(sweep(*words, config_dir=user_dir)[0].trials["accuracy"]) == {70}
    with (package / file).open("a") as source:
        source.write(edit)
    run, printed = sweep(*words, config_dir=user_dir)
    assert (set(run.trials["accuracy"]), "Reused" in printed) == ({accuracy}, accuracy == 70)


def test_an_objects_base_class_is_part_of_its_hash(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "its_base.py").write_text(BASE)
    (tmp_path / "its_model.py").write_text("import its_base\nclass Mine(its_base.Base): pass\n")
    before = recipe_of(__import__("its_model").Mine(), takes_kernel=False)
    (tmp_path / "its_base.py").write_text(BASE + "SIGN = -1")
    assert recipe_of(sys.modules["its_model"].Mine(), takes_kernel=False) != before


def test_under_tune_a_solver_with_a_grid_can_come_and_go(sweep):
    words = ["tune=2", "repeats=2"]
    alone, _ = sweep(*words, "solver=upsvm")
    grown = [*words, "solver=[psvm,upsvm]", "grid.psvm.multi_class=[ovr,ovo]"]
    both, printed = sweep(*grown)
    assert "Reused 2 of 4 trials" in printed
    assert_same_numbers(both, sweep(*grown, output="fresh")[0])
    assert_same_numbers(alone, sweep(*words, "solver=upsvm")[0])


def test_with_a_test_file_only_a_solver_with_randomness_is_repeated(tmp_path):
    rng = np.random.default_rng(0)
    for name in ("train", "test"):
        table = pd.DataFrame(rng.normal(size=(80, 3)), columns=list("abc"))
        table.assign(y=rng.integers(2, size=80)).to_csv(tmp_path / f"{name}.csv", index=False)
    files = {"path": tmp_path / "train.csv", "test_path": tmp_path / "test.csv"}
    solvers = {"forest": RandomForestClassifier(3), "svm": "svm", "upsvm": "upsvm", "svc": SVC()}
    trials = svmrepro.run(dataset=files, solver=solvers, C=1, repeats=5, n_jobs=1).trials
    assert trials["solver"].tolist() == ["forest"] * 5 + ["svm", "upsvm", "svc"]
    assert trials["accuracy"][:5].nunique() > 1


@pytest.mark.parametrize(
    ("estimator", "is_random"),
    [
        (LogisticRegression(), False),
        (LogisticRegression(solver="saga"), True),
        (RandomForestClassifier(random_state=3), False),
        (svmrepro.UPSVM(n_centers=5), True),
        (svmrepro.UPSVMCV(), False),
        (svmrepro.SVC(probability=True), True),
        (make_pipeline(PCA(svd_solver="full"), SVC()), False),
        (make_pipeline(PCA(svd_solver="randomized"), SVC()), True),
    ],
)
def test_a_seed_counts_where_the_options_use_it(estimator, is_random):
    assert uses_seed(estimator, unseeded(estimator.get_params())) == is_random
