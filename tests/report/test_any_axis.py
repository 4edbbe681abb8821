"""Tables, sentences and figures follow the axes and the score that a sweep has."""

import numpy as np
import pandas as pd
import pytest

from svmrepro.analysis.sweep import analyse
from svmrepro.analysis.verdicts import Precision, compare
from svmrepro.report import conclusion, tables
from svmrepro.report.sweep_page import Additions, sweep_page
from tests.report.builders import cell, rows, saved

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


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
    published = pd.DataFrame({"param_k": [1, 5, 7], "paper": ["75", "90", "80"]})
    published = published.assign(solver="knn", param_weights="uniform", quantity="accuracy")
    judged = compare(published, Precision(10, 0.5, 0.5), neighbours.summary, neighbours.variances)
    assert list(judged["verdict"]) == ["match", "differs", "not_run"]


def test_another_score_decides_the_best_setting():
    run = saved([cell(C=1.0, accuracy=[90, 92]), cell(C=2.0, accuracy=[80, 82])])
    run.trials["balanced_accuracy"] = [50, 52, 70, 72]
    outcome = conclusion.outcome(analyse(run, score="balanced_accuracy"))
    assert "PSVM at C = 2, with a mean balanced accuracy of 71.00%" in outcome


def test_a_tie_goes_to_the_smallest_c_and_then_to_the_widest_kernel():
    cells = [cell(C=C, sigma2=width) for C in (1.0, 2.0) for width in (1.0, 4.0)]
    assert list(analyse(saved(cells)).best.iloc[0][["C", "sigma2"]]) == [1, 4]
