import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console
from scipy import stats

from svmrepro.analysis.best import paired_differences
from svmrepro.analysis.sweep import analyse
from svmrepro.report import conclusion, notes
from svmrepro.report.best_tables import best_tables
from svmrepro.report.render.terminal import show
from svmrepro.workflow.reporting import run_tables
from tests.report.builders import cell, changed, real, report_run, rows, saved

NAN = np.nan


def grid(solver, accuracies, **columns):
    """A cell at each of C = 1, 10, 100, ..., with the given mean accuracy."""
    return [cell(solver, 10.0**i, [a - 1, a + 1], **columns) for i, a in enumerate(accuracies)]


def cautions(run):
    return " ".join(conclusion.cautions(analyse(run)))


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.integers(0, 10**6), st.integers(2, 30), st.sampled_from([None, 2, 5, 10]))
def test_intervals_are_scipys_widened_by_nadeau_and_bengios_factor(seed, repeats, folds):
    one, other = np.random.default_rng(seed).uniform(50, 70, (2, repeats)) + np.array([[25], [0]])
    cells = [cell("psvm", accuracy=other), cell("upsvm", accuracy=one)]
    frames = run_tables(real(cells, folds=folds) if folds else saved(cells))
    test_over_train = (1 / folds) / (1 - 1 / folds) if folds else 0
    widening = np.sqrt(1 + repeats * test_over_train)
    low, high = stats.ttest_rel(one, other).confidence_interval()
    pair = frames["differences.csv"].iloc[0]
    assert list(pair[["solver", "rival", "quantity"]]) == ["upsvm", "psvm", "accuracy"]
    assert pair["difference"] == pytest.approx((low + high) / 2)
    assert pair["high"] - pair["low"] == pytest.approx((high - low) * widening)
    errors = frames["summary.csv"].loc[1, ["accuracy_se", "balanced_accuracy_se"]]
    assert list(errors) == pytest.approx([stats.sem(one) * widening] * 2)


def test_only_the_corrected_interval_keeps_its_promise_on_reshuffled_folds():
    """Two fixed classifiers of equal worth, scored on ten shuffles of one set of 200 rows."""
    rng = np.random.default_rng(0)
    false_alarms = {0: 0, 1 / 9: 0}
    for _ in range(40):
        right = rng.random((200, 2)) < 0.8
        scores = np.vstack([rng.permutation(right).reshape(10, 20, 2).mean(1) for _ in range(10)])
        trials = saved([cell(s, accuracy=100 * a) for s, a in zip("ab", scores.T, strict=True)])
        for overlap in false_alarms:
            pair = paired_differences(trials.trials, [("a", "b")], overlap, ["accuracy"]).iloc[0]
            false_alarms[overlap] += not pair["low"] <= 0 <= pair["high"]
    assert false_alarms[0] >= 12
    assert false_alarms[1 / 9] <= 5


def test_a_pair_is_compared_on_the_repeats_that_both_finished():
    flaky = cell("flaky", accuracy=[99, 0, 97, 98], status=["ok", "failed", "ok", "ok"])
    analysis = analyse(real([flaky, cell(accuracy=[90, 10, 89, 91])]))
    pair = analysis.differences.iloc[0]
    assert list(pair[["solver", "rival", "difference", "n_pairs"]]) == ["psvm", "flaky", -8, 3]
    best, differences = best_tables(analysis)
    assert rows(best)[1][2].startswith("†(98.00")
    assert "one pair shares only 3 repeats" in differences.note
    assert "PSVM is clearly behind flaky" in conclusion.outcome(analysis)
    assert "flaky at C = 1 ranks below any solver without" in " ".join(
        conclusion.cautions(analysis)
    )


@pytest.mark.parametrize(
    ("status", "C", "remark"),
    [
        (["ok", "failed"], 10, "passed over because some of its fits failed"),
        (["ok", "not_converged"], 100, "although some of its fits did not converge"),
        (["ok", "inexact"], 100, "although some of its fits were inexact"),
        ("one_class", 100, "although most of its fits predicted one class"),
        ("saturated", 100, "although most of its fits saturated"),
    ],
)
def test_only_a_failure_costs_a_setting_its_rank(status, C, remark):
    cells = [*grid("smo", [70, 80]), cell("smo", 100.0, [99, 99], status=status)]
    run = real([cell(accuracy=[85, 85]), *cells])
    best = analyse(run).best.set_index("solver")["C"]
    assert (best["smo"], best.index[0]) == (C, "smo" if C == 100 else "psvm")
    assert remark in cautions(run)


def test_a_tie_goes_to_the_setting_whose_fits_are_sound():
    assert list(analyse(real([cell(status="saturated"), cell(C=10.0)])).best["C"]) == [10]


def test_a_solver_without_numbers_is_named():
    run = real([cell("smo", status="failed"), cell()])
    assert "No best setting for SMO" in cautions(run)
    assert "differences.csv" not in run_tables(run)


@pytest.mark.parametrize(
    ("cells", "C", "advice"),
    [
        (grid("psvm", [70, 80, 90]), 100, "a larger C for PSVM"),
        (grid("psvm", [90, 80, 70]), 1, "a smaller C for PSVM"),
        (grid("psvm", [70, 90, 80]), 10, None),
        (grid("psvm", [90, 90, 90, 90]), 10, None),
        (grid("psvm", [90]), 1, None),
        ([cell(accuracy=[70, 70]), cell(C=10.0, accuracy=[100, 100])], 10, None),
        ([cell("smo", 1.0, [70, 71]), cell("smo", np.inf)], np.inf, None),
        (
            grid("psvm", [70, 80], sigma2=1.0) + grid("psvm", [70, 90], sigma2=4.0),
            10,
            "a larger C and a larger σ² for PSVM",
        ),
        (
            [cell("own", NAN, sigma2=1.0), cell("own", NAN, [70, 71], sigma2=4.0)],
            NAN,
            "a smaller σ² for own",
        ),
    ],
)
def test_a_best_setting_on_the_edge_gets_a_warning(cells, C, advice):
    run = real(cells)
    assert list(analyse(run).best["C"]) == pytest.approx([C], nan_ok=True)
    assert (f"Try {advice}." in cautions(run)) if advice else ("edge" not in cautions(run))


def test_the_outcome_tells_a_clear_lead_from_chance():
    base = np.array([80.0, 90, 85, 70])
    cells = [
        cell("smo", accuracy=base + np.array([1, -2, 2, -2]), seconds=1.0),
        cell("psvm", accuracy=base - [9, 10, 11, 10], seconds=0.5),
        cell("upsvm", accuracy=base, seconds=2.0),
    ]
    assert conclusion.outcome(analyse(real(cells))) == (
        "The best setting is UPSVM at C = 1, with a mean accuracy of 81.25%. Always naming the "
        "largest class scores 60.00%. In accuracy, UPSVM is clearly ahead of PSVM, by 10.0 points, "
        "and cannot be told apart from SMO. Of the solvers' best settings, that of PSVM trains "
        "fastest, in 500 ms."
    )


def test_a_tie_for_the_lead_is_named():
    run = real([cell("psvm", accuracy=[80]), cell("upsvm", accuracy=[80])], folds=None)
    assert "80.00%, shared by UPSVM." in conclusion.outcome(analyse(run))


@pytest.mark.parametrize(("scale", "weights"), [("none", None), ("standard", "balanced")])
def test_each_problem_is_told_once_with_the_remedies_not_yet_tried(scale, weights):
    cells = grid("smo", [70, 80], status="not_converged") + grid("psvm", [60], status="one_class")
    run = real(cells)
    run = changed(
        run, "config", dataset=run.config.dataset | {"scale": scale}, class_weight=weights
    )
    capped, one_class = notes.problem_fits(analyse(run))
    assert capped.startswith("4 fits did not converge: SMO at C = 1 and 10.")
    assert ("dataset.scale=standard" in capped) == (scale == "none")
    assert ("class_weight=balanced" in one_class) == (weights is None)


@pytest.mark.parametrize("seeds", [[85], [83, 85, 87]])
def test_a_test_file_gives_no_intervals_and_says_so(tmp_path, seeds):
    cells = [cell("psvm", accuracy=[80]), cell("upsvm", accuracy=seeds)]
    report_run(real(cells, folds=None, test_source="test.csv", test_rows=20), tmp_path)
    text = (tmp_path / "report.md").read_text(encoding="utf-8")
    assert "A test file gives one set of test rows, so there are no intervals" in text
    assert "| UPSVM − PSVM | +5.00 | +5.00 |" in text
    assert not any(word in text for word in ("±", "95%", "clearly", "nan"))


def test_the_files_open_with_what_was_read_and_the_terminal_does_not_repeat_it(tmp_path):
    cells = grid("psvm", [70, 80], sigma2=1.0) + grid("psvm", [70, 90], sigma2=4.0)
    run = real(cells, notes=["3 cells were imputed."], warnings=["id looks like an ID."])
    run.trials["balanced_accuracy"] -= 5
    run = changed(run, "manifest", machines=["Old CPU", "New CPU"])
    console = Console(file=io.StringIO(), width=200)
    page = report_run(run, tmp_path)
    show(page, console)
    shown, text = console.file.getvalue(), (tmp_path / "report.md").read_text(encoding="utf-8")
    opening = text.split("\n## ")[1]
    for fact in ("tumours.csv", "diagnosis", "B (60)", "3 cells were imputed", "looks like an ID"):
        assert fact in opening
    assert "imputed" not in shown
    for form in (shown, text):
        assert "the times come from different machines (Old CPU; New CPU)" in form
        assert "at σ² = 4 (γ = 0.125)" in form
        assert "Only 2 of the 10 folds" in form
    assert "|  | balanced | 65.00 | 85.00 |" in text
    assert [picture.name for picture in page.pictures] == ["accuracy", "time", "heat_map"]
