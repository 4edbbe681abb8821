"""What a study concludes from its data sets' runs, and what its table says of them."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import svmrepro
from svmrepro.analysis.study import StudyAnalysis
from svmrepro.analysis.sweep import analyse
from svmrepro.harness.grids import Grid
from svmrepro.report.figures import ranks, style
from svmrepro.report.render.markdown import to_markdown
from svmrepro.report.study_page import score_tables, study_page
from svmrepro.report.sweep_page import Additions
from tests.report.builders import cell, real, rows


def study_of(*datasets):
    return StudyAnalysis({f"set{n}": analyse(real(cells)) for n, cells in enumerate(datasets)})


def test_a_solver_that_failed_on_any_fold_ranks_last_and_is_marked():
    flaky = cell("flaky", accuracy=[99, np.nan], status=["ok", "failed"])
    broken = cell("flaky", accuracy=[np.nan] * 2, status="failed")
    study = study_of(*[[flaky, cell()]] * 5, [broken, cell()])
    tables = study.csv_tables()
    assert tables["ranks.csv"].to_numpy().tolist() == [["psvm", 1], ["flaky", 2]]
    assert tables["pairs.csv"].iloc[0].tolist() == ["psvm", "flaky", 6, 0, 0, 1 / 32, 1 / 32]
    (table,) = score_tables(study).values()
    assert [row[1] for row in rows(table)[-3:]] == ["†(99.00)", "failed", "2.00"]
    assert {tuple(row.bold) for row in table.groups[0]} == {(2,)}
    assert "in parentheses" in table.note


@pytest.mark.parametrize("status", ["saturated", "one_class", "not_converged"])
def test_a_marked_score_keeps_its_rank_and_its_data_set(status):
    lost, won = (cell("svm", accuracy=[a, a], status=status) for a in (85, 95))
    study = study_of([lost, cell()], [lost, cell()], [won, cell()])
    assert study.mean_ranks.round(2).to_numpy().tolist() == [["psvm", 1.33], ["svm", 1.67]]
    assert rows(score_tables(study)["accuracy"])[0][1] == "†85.00 ± 0.00"


def test_edges_are_told_once_below_the_table():
    rising = [cell(C=1.0, accuracy=[70, 72]), cell(C=10.0)]
    text = to_markdown(study_page(study_of(rising, rising, rising), Additions()))
    assert text.count("edge") == 1
    assert text.index("| set2 |") < text.index("Try a larger C (on every data set) for PSVM.")


@pytest.mark.parametrize(
    ("estimator", "parameter", "values", "ends"),
    [
        (svmrepro.SVM(), "p", [1, 2], []),
        (KNeighborsClassifier(), "p", [1, 2], ["largest"]),
        (RandomForestClassifier(), "min_samples_leaf", [1, 5], ["largest"]),
        (RandomForestClassifier(), "min_samples_split", [2, 5], ["largest"]),
        (RandomForestClassifier(), "max_features", [0.5, 1.0], ["smallest"]),
        (make_pipeline(SVC()), "svc__C", [1, 10], ["smallest", "largest"]),
        (None, "depth", [1, 3], ["largest"]),
    ],
)
def test_a_grid_has_no_open_end_at_a_parameters_limit(estimator, parameter, values, ends):
    grid = Grid.of({f"param_{parameter}": values}, estimator)
    assert [end for end, *_ in grid.open_ends()] == ends


def test_a_solver_keeps_its_colour_whatever_its_rank(monkeypatch):
    seen = []
    monkeypatch.setattr(ranks, "solver_looks", lambda s: seen.append(s) or style.solver_looks(s))
    study = study_of([cell("a", accuracy=[70, 71]), cell("b")])
    ranks.rank_figure(study)
    assert seen == [study.first.solvers]


@pytest.mark.renders
def test_the_caption_states_the_protocol_and_each_metric_has_a_table(tmp_path):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40, 3)), np.repeat(["ill", "well"], [12, 28])
    solvers = {"svm": "svm", "pipe": make_pipeline(StandardScaler(), KNeighborsClassifier())}
    keys = {"C": [0.1, 1], "tune": 2, "repeats": 2, "dataset__folds": 2, "seed": 7, "n_jobs": 1}
    sets = {"a": (X, y), "b": (-X, y)}
    result = svmrepro.run(
        dataset=sets, solver=solvers, metric=["recall", "roc_auc"], output=tmp_path, **keys
    )
    latex = (tmp_path / "table.tex").read_text(encoding="utf-8")
    for fact in (
        "Tested on 2 stratified folds, in 2 repeats. Seed: 7. Scaling: standard.",
        "Kernels: linear for SVM; none for pipe.",
        r"Grids: C $\in$ \{0.1, 1\} for SVM; none (untuned) for pipe.",
        "on 2 inner folds",
        "a (ill) &",
        r"\label{tab:roc-auc}",
    ):
        assert fact in latex
    assert "The positive class is ill." in repr(result)
    assert list(result.tables["datasets"])[2:] == [
        "score",
        "sd",
        "roc_auc",
        "roc_auc_sd",
        "positive",
    ]
    own = (tmp_path / "a" / "report.md").read_text(encoding="utf-8")
    assert "pipe (untuned)" in own
    assert "a mean recall for class ill of" in own
    assert "paper" not in own
