import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient
from sklearn.datasets import load_iris, load_wine
from sklearn.neighbors import KNeighborsClassifier

import svmrepro
from svmrepro import UPSVM
from svmrepro.cli import main
from svmrepro.errors import InputError

X, y = load_wine(return_X_y=True)
QUICK = {"repeats": 3, "n_jobs": 1}

NOTEBOOK = """
import os

import svmrepro
from sklearn.datasets import load_iris
from sklearn.neighbors import KNeighborsClassifier

KERNEL = os.getpid()


class Mine(KNeighborsClassifier):
    def fit(self, X, y):
        assert os.getpid() != KERNEL
        return super().fit(X, y)


result = svmrepro.run(
    dataset=load_iris(return_X_y=True),
    solver={"<mine>": Mine()},
    grid={"<mine>": {"n_neighbors": [1, 5]}},
    repeats=3,
    n_jobs=2,
)
assert (result.trials["status"] == "ok").sum() == 6, result.trials
result
"""


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_arrays_and_estimators_give_tables_and_write_nothing(tmp_path, capsys):
    result = svmrepro.run(
        dataset=(X, y),
        solver={"knn": KNeighborsClassifier(), "upsvm": UPSVM()},
        C=np.array([0.1, 1]),
        grid={"knn": {"n_neighbors": (1, 5)}},
        **QUICK,
    )
    assert (len(result.trials), len(result.summary), len(result.best)) == (12, 4, 2)
    assert result.summary["param_n_neighbors"].dropna().tolist() == [1, 5]
    assert (list(tmp_path.iterdir()), *capsys.readouterr()) == ([], "", "")
    # The estimator keeps its RBF kernel, although the command's default is the linear one.
    named = svmrepro.run(dataset="wine", solver="upsvm", kernel="rbf", C=[0.1, 1], **QUICK)
    assert result.trials["accuracy"][6:].tolist() == named.trials["accuracy"].tolist()


def test_a_section_may_be_a_dict_or_keys_with_two_underscores():
    shared = {"solver": "svm", "C": 1, **QUICK}
    nested = svmrepro.run(
        dataset={"name": "wine", "folds": 3}, kernel={"name": "rbf", "gamma": [0.1]}, **shared
    )
    frame = load_wine(as_frame=True).frame
    flat = svmrepro.run(dataset=frame, dataset__folds=3, kernel="rbf", kernel__gamma=0.1, **shared)
    assert nested.trials["accuracy"].tolist() == flat.trials["accuracy"].tolist()
    assert flat.summary["gamma"].tolist() == [0.1]


def test_many_data_sets_are_ranked_and_their_folder_can_be_reported(tmp_path):
    datasets = {"wine": "wine", "iris": load_iris(return_X_y=True)}
    result = svmrepro.run(dataset=datasets, solver=["psvm", "upsvm"], C=1, output="out", **QUICK)
    assert result.best["dataset"].tolist() == ["wine", "wine", "iris", "iris"]
    assert result.tables["ranks"]["mean_rank"].sum() == 3
    assert "too few data sets" in repr(result)
    assert (tmp_path / "out" / "iris" / "report.html").is_file()
    assert main(["report", "out"]) == 0


def test_failed_trials_are_warned_of():
    with pytest.warns(UserWarning, match="3 trials of knn failed"):
        svmrepro.run(dataset=(X, y), solver={"knn": KNeighborsClassifier(1000)}, **QUICK)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"repets": 3}, "Did you mean repeats"),
        ({"dataset": "wines"}, "Did you mean wine"),
        ({"dataset": ["wine", "wine"]}, "twice"),
        ({"dataset": (X, y[1:])}, "178 labels"),
        ({"solver": [UPSVM(), UPSVM(2)]}, "a name of its own"),
        ({"solver": {"class": UPSVM}}, "as an estimator"),
        ({"C__first": 1}, "C has no fields"),
    ],
)
def test_a_mistake_is_named(keys, message):
    with pytest.raises(InputError, match=message):
        svmrepro.run(**QUICK | keys)


def test_a_notebook_trains_its_own_class_on_workers_and_shows_the_report(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(NOTEBOOK)])
    NotebookClient(notebook, timeout=600, startup_timeout=600).execute()
    (shown,) = [out for out in notebook.cells[0].outputs if out.output_type == "execute_result"]
    page = shown.data["text/html"]
    assert ("Conclusion" in page, "&lt;mine&gt;" in page, "<mine>" in page) == (True, True, False)
    assert "data:image/png" in page


def test_what_is_left_out_is_warned_of():
    numbered = np.column_stack([np.arange(len(y)), X])
    with pytest.warns(UserWarning, match="^data: ") as caught:
        svmrepro.run(
            dataset=(numbered, y), solver=KNeighborsClassifier(), class_weight="balanced", **QUICK
        )
    said = " ".join(str(warning.message) for warning in caught)
    assert ("has no class_weight" in said, "identifies the rows" in said) == (True, True)
