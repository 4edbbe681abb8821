"""Tables, sentences and figures follow the axes and the score that a sweep has."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from svmrepro.analysis.sweep import analyse
from svmrepro.papers.agreement import compare_runs
from svmrepro.report import conclusion, notes, tables
from svmrepro.report.confusion import confusion_tables
from svmrepro.report.figures import curves, style
from svmrepro.report.render.markdown import to_markdown
from svmrepro.report.sweep_page import Additions, sweep_page
from tests.report.builders import cell, changed, real, rows, saved

pytestmark = [
    pytest.mark.renders,
    pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning"),
]


@pytest.fixture(scope="module")
def neighbours():
    cells = [
        cell("knn", np.nan, [k + bonus + 70, k + bonus + 72], param_k=k, param_weights=weights)
        for k in (1, 5, 15)
        for weights, bonus in (("distance", 0), ("uniform", 3))
    ]
    return analyse(saved(cells, drawn=True))


def test_tables_and_sentences_name_the_parameters(neighbours):
    distance, uniform = tables.score_tables(neighbours)
    assert distance.header == ["Solver", "k =", "1", "5", "15"]
    assert uniform.caption.endswith("at weights = uniform")
    assert rows(uniform)[0] == ["knn", "accuracy", "75.00", "79.00", "89.00"]
    assert "is knn at k = 15, weights = uniform," in conclusion.outcome(neighbours)
    assert "Try a larger k for knn." in " ".join(conclusion.cautions(neighbours))
    assert list(neighbours.csv_tables()["best.csv"].loc[0, ["param_k", "edge"]]) == [
        15,
        "largest param_k",
    ]


def test_figures_run_along_the_parameters(neighbours):
    captions = {p.name: p.caption for p in sweep_page(neighbours, Additions()).pictures}
    assert list(captions) == ["accuracy", "time", "heat_map", "boundaries"]
    assert "against k," in captions["accuracy"]
    assert "over k and weights," in captions["heat_map"]


def test_any_published_table_is_judged(neighbours):
    figures = [{"k": "1", "paper": "75"}, {"k": "5", "paper": "99"}]
    figures = [row | {"solver": "knn", "weights": "uniform", "line": "2"} for row in figures]
    link = neighbours.run.manifest.paper.model_copy(update={"figures": figures})
    judged = compare_runs({"": changed(neighbours.run, "manifest", paper=link)})
    assert list(judged["verdict"]) == ["match", "differs"]


def test_a_learning_curve_ranks_by_its_largest_size():
    scores = {(1.0, 0.5): 99, (1.0, 1.0): 70, (2.0, 0.5): 60, (2.0, 1.0): 80}
    cells = [cell(C=C, accuracy=[a, a], train_size=size) for (C, size), a in scores.items()]
    analysis = analyse(real(cells))
    assert analysis.best[["C", "train_size", "accuracy"]].values.tolist() == [[2, 1, 80]]
    assert analysis.best["edge"].tolist() == ["largest C"]
    assert "learning_curve" in [p.name for p in sweep_page(analysis, Additions()).pictures]


def test_another_score_decides_the_best_setting():
    run = saved([cell(C=1.0, accuracy=[90, 92]), cell(C=2.0, accuracy=[80, 82])])
    run.trials["balanced_accuracy"] = [50, 52, 70, 72]
    outcome = conclusion.outcome(analyse(changed(run, "config", metric="balanced_accuracy")))
    assert "PSVM at C = 2, with a mean balanced accuracy of 71.00%" in outcome


def test_a_tie_goes_to_the_smallest_c_and_then_to_the_widest_kernel():
    cells = [cell(C=C, sigma2=width) for C in (1.0, 2.0) for width in (1.0, 4.0)]
    assert list(analyse(saved(cells)).best.iloc[0][["C", "sigma2"]]) == [1, 4]


def drawn_axes(analysis, monkeypatch):
    """The panels of the score's figure, and its caption."""
    monkeypatch.setattr(style, "picture", lambda figure, name, caption: (figure.axes, caption))
    return curves.score_figure([analysis])


def test_solvers_with_other_axes_get_tables_and_panels_of_their_own(monkeypatch):
    cells = [cell(C=C) for C in (1.0, 10.0)] + [cell("bayes", np.nan, [80, 84])]
    cells += [cell("tree", np.nan, param_depth=depth) for depth in (2, "None")]
    analysis = analyse(real(cells))
    assert [table.header[1:] for table in tables.score_tables(analysis)] == [
        ["C =", "1", "10", "none"],
        ["depth =", "2", "None"],
    ]
    (by_c, by_depth), caption = drawn_axes(analysis, monkeypatch)
    assert [tick.get_text() for tick in by_c.get_xticklabels()] == ["10", "1", "no C"]
    assert by_depth.get_xlabel() == "depth"
    assert [list(line.get_ydata()) for line in by_c.lines].count([82]) == 1
    assert "A solver that takes no C is a point on the right." in caption


def test_without_any_axis_each_solver_is_a_point_over_its_name(monkeypatch):
    analysis = analyse(real([cell("svm", np.nan), cell("bayes", np.nan, [80, 84])]))
    (ax,), caption = drawn_axes(analysis, monkeypatch)
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["SVM", "bayes"]
    assert caption.startswith("Mean test accuracy by solver, with 95% intervals.")


def test_the_report_speaks_of_gamma_alone_if_that_was_given():
    cells = [cell(accuracy=[90 + g, 92], sigma2=0.5 / g, gamma=g) for g in (0.1, 1.0)]
    text = to_markdown(sweep_page(analyse(real(cells)), Additions()))
    assert "is PSVM at C = 1, γ = 1," in text
    assert "Try a larger γ" in text
    assert "σ²" not in text


def test_a_metric_that_is_no_percentage_is_written_without_one():
    cells = [cell(roc_auc=[0.9, 0.92, 0.91], accuracy=[70] * 3)]
    cells += [cell("smo", roc_auc=[0.8, 0.821, 0.81], accuracy=[99] * 3)]
    text = conclusion.outcome(analyse(changed(real(cells), "config", metric="roc_auc")))
    assert "is PSVM at C = 1, with a mean ROC AUC of 0.9100." in text
    assert "clearly ahead of SMO, by 0.0997." in text
    assert "%" not in text


@pytest.mark.parametrize(
    ("sizes", "accuracy", "way_out"),
    [
        ((97, 3), 97.4, "run again with metric=balanced_accuracy and class_weight=balanced."),
        ((50, 50), 53, "the features may say little about the labels."),
        ((97, 3), 99.5, ""),
        ((50, 50), 60, ""),
    ],
)
def test_a_score_near_that_of_the_largest_class_is_called_out(sizes, accuracy, way_out):
    run = real([cell(accuracy=[accuracy] * 2)], classes=list(zip("ab", sizes, strict=True)))
    warning = conclusion.baseline_caution(analyse(run))
    assert warning.endswith(way_out)
    assert bool(warning) == bool(way_out)


def test_the_confusion_matrix_is_that_of_the_best_setting():
    run = real([cell(C=1.0), cell(C=2.0, accuracy=[50, 50])])
    counts = {
        "C": [1.0, 1, 1, 2],
        "label": ["2", "2", "10", "2"],
        "predicted": ["2", "10", "10", "2"],
    }
    counts = pd.DataFrame(counts).assign(solver="psvm", sigma2=np.nan, count=[3, 1, 5, 99])
    (matrix,) = confusion_tables(analyse(replace(run, confusions=counts)))
    assert matrix.header == ["True class", "2", "10", "Recall (%)"]
    assert rows(matrix) == [["2", "3", "1", "75.0"], ["10", "0", "5", "100.0"]]


def test_a_problem_is_placed_on_the_axis_of_the_grid_that_causes_it():
    statuses = {1: "not_converged", 99: "ok"}
    cells = [cell(C=C, param_max_iter=n, status=statuses[n]) for C in (1.0, 2.0) for n in statuses]
    (note,) = notes.problem_fits(analyse(saved(cells)))
    assert note.startswith("4 fits did not converge: PSVM at C = 1 and 2, max_iter = 1.")
