"""Each study runs small, and its numbers obey what is known of them independently."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from experiments.common import ROOT, example_2, preset
from experiments.studies import operation_counts, tolerance
from experiments.studies.__main__ import STUDIES, default_folder, main
from experiments.studies.printed import AsPrinted
from experiments.studies.question import half_width, speed
from experiments.studies.sweeps import StudySweep
from svmrepro import SVM, UPSVM
from svmrepro.datasets import bayes_accuracy, load_dataset
from tests import reference
from tests.report.builders import shows_data


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    folder = tmp_path_factory.mktemp("studies")
    main(["--quick", "--output", str(folder)])
    return folder


@pytest.fixture
def table(output):
    return lambda name: pd.read_csv(output / f"{name}.csv")


def conclusion(name, table):
    return " ".join(STUDIES[name].conclude(table))


@pytest.mark.parametrize("name", STUDIES)
def test_the_page_has_the_figure_and_the_conclusion_of_the_saved_table(output, table, name):
    page = (output / "README.md").read_text(encoding="utf-8")
    assert f"({name}.png)" in page
    assert shows_data(output / f"{name}.png")
    for sentence in STUDIES[name].conclude(table(name)):
        assert sentence in page
        assert not re.search(r"\b(nan|inf)\b", sentence)


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("operation_counts", "seconds"),
        ("time_ratios", "paper_ratio"),
        ("selection", "steps"),
        ("tolerance", "excess_error"),
        ("support_vectors", "bounded_percent"),
        ("reduced_kernels", "accuracy"),
        ("unequal_classes", "balanced_accuracy"),
        ("real_data", "psvm"),
    ],
)
def test_the_figure_plots_the_values_of_the_table(table, name, column):
    lines = [line for axes in STUDIES[name].draw(table(name)).axes for line in axes.lines]
    drawn = np.concatenate([np.asarray(line.get_ydata(), float) for line in lines])
    rows = table(name).query("solver != 'upsvm'") if name == "time_ratios" else table(name)
    assert np.isin(rows[column].dropna(), drawn).all()


def test_only_a_whole_run_at_full_size_is_published():
    names, results = list(STUDIES), ROOT / "results"
    assert default_folder(names, False) == results / "studies"
    assert (
        default_folder(names, True) == default_folder(names[1:], False) == results / "runs/studies"
    )


def test_the_published_page_follows_from_the_published_tables():
    folder = ROOT / "results" / "studies"
    page = (folder / "README.md").read_text(encoding="utf-8")
    for name, study in STUDIES.items():
        assert all(line in page for line in study.conclude(pd.read_csv(folder / f"{name}.csv")))


def test_an_unknown_study_is_refused_with_the_list(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["tolerence"])
    assert "Choose from operation_counts" in capsys.readouterr().err


def test_an_inspected_model_is_the_one_that_the_harness_scored():
    solvers = {centers: UPSVM(n_centers=centers, random_state=0) for centers in (2, 3)}
    sweep = StudySweep(
        preset("wine"), solvers, C=[1, 9], repeats=2, sigma2=4, key_columns=["centers"]
    )
    scores = sweep.inspect(lambda model, split: {"own": model.score(split.X_train, split.y_train)})
    both = sweep.trials().merge(scores)
    assert sorted(both.centers) == [2] * 4 + [3] * 4
    np.testing.assert_allclose(both.train_accuracy, 100 * both.own)


def test_a_failed_trial_stops_a_study_instead_of_leaving_a_gap_in_its_means():
    solvers = {"good": SVM(), "bad": AsPrinted("unknown")}
    with pytest.warns(match="failed"), pytest.raises(RuntimeError, match=r"AsPrinted.* failed"):
        StudySweep(preset("circles"), solvers, C=[1], repeats=1).trials()


def test_the_interval_is_students_and_widens_for_overlapping_folds():
    values = pd.Series([1.0, 2, 3, 4, 5])
    assert half_width(values) == pytest.approx(2.7764 * (2.5 / 5) ** 0.5, rel=1e-4)
    assert half_width(values, overlap=1 / 4) == pytest.approx(1.5 * half_width(values))


def test_speeds_are_put_in_words():
    assert speed(1, 3) == "3.0 times as fast as"
    assert speed(30, 1) == "30 times as slow as"
    assert speed(1, 1.1) == "about as fast as"


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.integers(0, 10**6), st.sampled_from([1e-3, 1.0, 100.0]))
def test_the_printed_equations_equal_their_literal_forms(seed, C):
    X, y = reference.random_problem(seed)
    K = reference.kernel_matrix(X, X, "rbf")
    for kernel, method, features, literal in [
        ("linear", "psvm", X, reference.psvm),
        ("linear", "upsvm", X, reference.upsvm_as_printed),
        ("rbf", "psvm", K, reference.psvm),
        ("rbf", "upsvm", K, reference.kernel_upsvm_as_printed),
    ]:
        w, b = literal(features, y, C)
        model = AsPrinted(method, C, kernel, gamma=1 / 8).fit(X, y)
        np.testing.assert_allclose(model.decision_function(X), features @ w + b, atol=1e-7)


def test_table_1_adds_up_to_about_n_m_squared():
    assert operation_counts.table_1(N=10, M=3) == (119.5, 148.5)
    assert sum(operation_counts.table_1(10**8, 1000)) == pytest.approx(10**14, rel=0.01)


@pytest.mark.parametrize(("power", "words"), [(1, "O(N) holds"), (2, "O(N) does not hold")])
def test_the_verdict_on_growth_follows_the_times(table, power, words):
    counts = table("operation_counts")
    counts["seconds"] = 1e-9 * counts.M * counts.N**power
    assert words in conclusion("operation_counts", counts)


def test_both_sets_of_programs_train_the_same_classifiers(table):
    ratios = table("time_ratios")
    scores = ratios.pivot(index=["example", "C", "solver"], columns="program", values="accuracy")
    np.testing.assert_allclose(scores["as printed"], scores["ours"], atol=0.31)
    assert (ratios.ratio[ratios.solver == "upsvm"] == 1).all()
    first = ratios.query("example == 1 and C == 0.01 and solver == 'smo'")
    assert first.paper_ratio.tolist() == pytest.approx([24.38 / 1.03] * 2)


def test_the_verdict_on_the_ratios_follows_the_times(table):
    ratios = table("time_ratios")
    ratios["ratio"] = ratios.paper_ratio * np.where(ratios.program == "ours", 1, 10)
    assert conclusion("time_ratios", ratios).count("Only our solvers give") == 4


def test_every_rule_and_size_reaches_the_optimum_of_a_qp_solver(table):
    fits = table("selection")
    sample = example_2(int(fits.n[0]))
    K = reference.kernel_matrix(sample.X_train, sample.X_train, "rbf")
    _, optimum = reference.svm_dual(K, sample.y_train.astype(float), 10)
    np.testing.assert_allclose(fits.dual_objective, optimum, rtol=1e-4)
    assert "brackets share" in conclusion("selection", fits)
    fits.loc[0, "dual_objective"] /= 2
    assert "do not share" in conclusion("selection", fits)


def test_a_looser_tolerance_takes_fewer_steps(table):
    cells = table("tolerance")
    for _, part in cells.groupby("n"):
        assert part.sort_values("tol").steps.is_monotonic_decreasing
    assert cells.added_error[cells.tol <= 1e-3].abs().max() < 0.05


def test_the_excess_error_agrees_with_counting_mistakes():
    sample = example_2(n_test=400_000)
    model = UPSVM(kernel="linear").fit(sample.X_train, sample.y_train)
    counted = bayes_accuracy(preset("gaussians")) - 100 * model.score(sample.X_test, sample.y_test)
    assert tolerance.excess_error(model, sample.X_test) == pytest.approx(counted, abs=0.25)


def test_bounded_support_vectors_outnumber_the_best_error(table):
    counts = table("support_vectors")
    assert counts.bayes_error[0] == pytest.approx(100 - 81.51, abs=0.01)
    assert (counts.bounded_percent > counts.bayes_error).all()
    assert "Bn does not hold" in conclusion("support_vectors", counts.assign(bayes_error=60))


def test_many_centres_score_like_the_full_kernel_and_two_do_not(table):
    scores = table("reduced_kernels").pivot(
        index="centers", columns=["dimensions", "solver"], values="accuracy"
    )
    np.testing.assert_allclose(scores.iloc[-2], scores.iloc[-1], atol=1)
    assert (scores.iloc[0] < scores.iloc[-1]).all()


def test_the_printed_equations_are_exact_for_equal_classes_only(table):
    cells = table("unequal_classes").pivot(index=["positive_percent", "C"], columns="method")
    ratio = cells.objective.printed / cells.objective.exact
    np.testing.assert_allclose(ratio[50], 1)
    assert (ratio.drop(50) > 1.01).all()
    assert cells.balanced_accuracy.exact[90, 1e-4] == 50
    assert cells.balanced_accuracy.weighted.min() > 99


@pytest.mark.parametrize("scale", ["none", "standard"])
def test_the_scores_on_real_data_are_those_of_ridge_regression(table, scale):
    cell = table("real_data").query("dataset == 'wine' and scale == @scale and C == 1e-4").iloc[0]
    dataset = load_dataset(preset("wine", scale=scale, folds=int(cell.folds)))
    folds = [dataset.split(0, repeat) for repeat in range(cell.folds)]
    ridges = {
        "upsvm": RidgeClassifier(1e4),
        "psvm": make_pipeline(PolynomialFeatures(1), RidgeClassifier(1e4, fit_intercept=False)),
    }
    for solver, ridge in ridges.items():
        scores = [ridge.fit(f.X_train, f.y_train).score(f.X_test, f.y_test) for f in folds]
        assert cell[solver] == pytest.approx(100 * np.mean(scores))


@pytest.mark.parametrize(("lead", "count"), [(5, "3"), (0.5, "none"), (-5, "none")])
def test_the_bias_appears_only_beyond_the_interval(table, lead, count):
    cells = table("real_data").assign(upsvm_lead=lead, upsvm_lead_half_width=1)
    assert conclusion("real_data", cells).count(f"the bias appears on {count} of") == 2
