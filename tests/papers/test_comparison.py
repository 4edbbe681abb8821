import numpy as np
import pytest
from scipy import stats

from svmrepro.papers.upsvm.comparison import agreement, numeric_cells, published
from svmrepro.papers.upsvm.comparison import analyse_with_paper as analyse
from svmrepro.report import tables
from tests.report.builders import GAUSSIANS, as_published, cell, saved

SIGNS = np.resize([1.0, -1.0], 100)


def entry(trials, quantity, preset="circles"):
    comparison = analyse(saved([trials], preset)).comparison
    key = (trials["solver"][0], trials["C"][0], quantity)
    return comparison.set_index(["solver", "C", "quantity"]).loc[key]


def test_the_paper_has_92_numeric_cells_and_matches_itself():
    assert len(numeric_cells(published())) == 92
    for preset in ("circles", "gaussians"):
        comparison = analyse(as_published(preset)).comparison
        assert set(numeric_cells(comparison)["verdict"]) == {"match"}
        assert set(comparison.query("paper == 'N/A'")["verdict"]) == {"match"}
    assert list(comparison.query("paper == 'lost'")["verdict"]) == ["not_in_source"] * 4
    assert (comparison["verdict"] == "machine_dependent").sum() == 16


@pytest.mark.parametrize("repeats", [5, 100])
def test_intervals_follow_the_rule_as_written(repeats):
    accuracy, w1 = np.random.default_rng(0).normal(80, 2, (2, repeats))
    trials = cell(accuracy=accuracy, w1=w1, w2=0.0, b=0.0)
    k = 2.6 * np.sqrt(1 / repeats + 1 / 100)
    margin = k * accuracy.std(ddof=1) + 0.005
    factor = np.exp(k * np.sqrt(stats.kurtosis(w1, fisher=False) - 1))
    mean, variance = accuracy.mean(), 1e4 * w1.var(ddof=1)
    for quantity, interval in (
        ("accuracy", [mean - margin, mean + margin]),
        ("var_w1", [variance / factor, variance * factor]),
    ):
        assert list(entry(trials, quantity)[["low", "high"]]) == pytest.approx(interval)


@pytest.mark.parametrize(
    ("offset", "spread", "verdict"),
    [(0.004, 0, "match"), (0.006, 0, "close"), (-0.49, 0, "close"), (0.51, 0, "differs"),
     (0.7, 2, "match"), (-0.8, 2, "differs")],
)  # fmt: skip
def test_accuracy_verdicts(offset, spread, verdict):
    trials = cell(C=1e-4, accuracy=77.9 + offset + spread * SIGNS)
    assert entry(trials, "accuracy")["verdict"] == verdict


@pytest.mark.parametrize(
    ("C", "variance", "verdict"),
    [(1.0, 30.4, "match"), (1.0, 30.6, "close"), (1.0, 60.9, "close"), (1.0, 61.1, "differs"),
     (1.0, 14.7, "differs"), (1e-4, 0, "match"), (1e-4, 1.9, "close"), (1e-4, 2.1, "differs")],
)  # fmt: skip
def test_variance_verdicts(C, variance, verdict):
    # Two equally likely values have a kurtosis of 1, and so an interval of no width.
    w2 = SIGNS / SIGNS.std(ddof=1) * np.sqrt(variance / 1e4)
    trials = cell(C=C, accuracy=90 + SIGNS, w1=0.0, w2=w2, b=0.0)
    assert entry(trials, "var_w2")["verdict"] == verdict


@pytest.mark.parametrize("quantity", ["accuracy", "time_normalized", "var_b"])
@pytest.mark.parametrize(
    ("C", "status", "verdict"),
    [(1e-4, "saturated", "match"), (1e-4, "ok", "differs"), (1.0, "saturated", "differs"),
     (1.0, "failed", "not_run"), (1.0, ["ok", "failed"], "not_run")],
)  # fmt: skip
def test_verdicts_without_numbers(quantity, C, status, verdict):
    assert entry(cell("smo", C, status=status), quantity)["verdict"] == verdict


def test_a_time_and_its_interval_are_in_the_tables_unit():
    trials = cell(accuracy=[90] * 6, seconds=[0.001, *[0.002] * 4, 0.006])
    assert list(entry(trials, "time_normalized")[["ours", "low", "high"]]) == pytest.approx(
        [1, 0.5, 3]
    )


def test_a_differing_cell_is_marked_and_changes_the_conclusion():
    run = as_published("gaussians")
    assert "This run reproduces" in agreement(analyse(run).comparison)
    run.trials.loc[run.trials.eval("solver == 'psvm' and C == 1"), "accuracy"] = 70.0
    analysis = analyse(run)
    conclusion = agreement(analysis.comparison)
    assert "does not fully reproduce" in conclusion
    assert "Of 16 numeric accuracy cells, 15 match and 1 differs." in conclusion
    assert "≠70.00" in tables.score_table(analysis).groups[1][0].cells


def test_a_partial_run_claims_only_its_part():
    run = saved([cell(accuracy=[80.97] * 2)], "gaussians", GAUSSIANS)
    conclusion = agreement(analyse(run).comparison)
    assert "the trained part of" in conclusion
    assert "15 numeric cells could not be judged" in conclusion


def test_a_run_without_the_papers_solvers_says_which_it_would_take():
    conclusion = agreement(analyse(saved([cell("libsvm")], "circles")).comparison)
    assert "no setting to compare with the paper's Tables 2 and 3" in conclusion
    assert "SMO, PSVM or UPSVM" in conclusion
