from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from svmrepro.analysis.summary import median_interval, score_margin
from svmrepro.analysis.sweep import analyse
from svmrepro.analysis.variances import interval_factor
from svmrepro.report import tables
from tests.report.builders import cell, reproduction_tables, rows, saved

NAN = np.nan


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.integers(0, 10**6), st.integers(2, 30))
def test_a_cell_agrees_with_scipy(seed, repeats):
    accuracy, seconds, w1 = np.random.default_rng(seed).uniform(1, 100, (3, repeats))
    analysis = analyse(saved([cell(accuracy=accuracy, seconds=seconds, w1=w1, w2=1.0, b=0.0)]))
    summary, variance = analysis.summary.iloc[0], analysis.variances.iloc[0]
    interval = stats.ttest_1samp(accuracy, 0).confidence_interval()
    assert summary["accuracy"] + score_margin(analysis.summary, "accuracy")[0] == pytest.approx(
        interval.high
    )
    assert (summary["seconds_low"] <= summary["seconds"] <= summary["seconds_high"]) == (
        repeats > 5
    )
    assert summary["seconds"] == pytest.approx(np.median(seconds))
    assert variance["variance"] == pytest.approx(1e4 * stats.tvar(w1))
    kurtosis = stats.kurtosis(w1, fisher=False)
    assert variance["log_se"] ** 2 * repeats == pytest.approx(kurtosis - 1, abs=1e-9)


def test_the_time_interval_is_the_narrowest_that_covers_the_median_95_times_in_100():
    for repeats in range(6, 120):
        low, high = median_interval(pd.Series(np.arange(1, repeats + 1)))
        assert low + high == repeats + 1
        missed, if_narrower = 2 * stats.binom.cdf([low - 1, low], repeats, 0.5)
        assert missed <= 0.05 < if_narrower
    assert np.isnan(median_interval(pd.Series(np.arange(5.0)))).all()


@pytest.mark.parametrize("repeats", [4, 8, 30, 100])
def test_the_interval_of_a_variance_covers_it_95_times_in_100(repeats):
    draws = np.random.default_rng(0).normal(size=(2000, repeats))
    log_se = np.sqrt((stats.kurtosis(draws, axis=1, fisher=False) - 1) / repeats)
    errors = abs(np.log(draws.var(axis=1, ddof=1)))
    assert 0.945 < np.mean(errors <= np.log(interval_factor(log_se, repeats))) < 0.998


@pytest.mark.parametrize(
    ("statuses", "status"),
    [
        (["ok", "ok", "inexact"], "inexact"),
        (["ok", "one_class"], "ok"),
        (["failed", "not_converged", "ok"], "failed"),
        (["one_class", "one_class", "ok"], "one_class"),
    ],
)
def test_one_bad_fit_marks_its_setting_but_one_class_fits_need_a_majority(statuses, status):
    analysis = analyse(saved([cell(accuracy=[90] * len(statuses), status=statuses)]))
    summary = analysis.csv_tables()["summary.csv"]
    assert list(summary["status"]) == [status]
    assert list(summary["n_inexact"]) == [status == "inexact"]


def test_failed_trials_are_counted_marked_and_never_averaged():
    partly = cell(accuracy=[90, 0, 92], seconds=[1, NAN, 1], status=["ok", "failed", "ok"])
    wholly = cell(C=2.0, accuracy=[NAN] * 3, seconds=NAN, status="failed")
    analysis = analyse(saved([partly, wholly]))
    first = analysis.summary.iloc[0]
    assert list(first[["accuracy", "n_failed", "status", "time_basis"]]) == [
        91,
        1,
        "failed",
        "solve",
    ]
    assert rows(tables.score_table(analysis))[0] == ["PSVM", "accuracy", "†91.00", "failed"]


def test_not_applicable_follows_the_fits_and_not_the_value_of_c():
    small = cell("smo", 1e-4, seconds=4.0, status=["saturated", "ok"])
    large = cell("smo", 100.0, seconds=1.0, status="saturated")
    analysis = analyse(saved([small, large]))
    assert rows(tables.score_table(analysis))[0] == ["SMO", "accuracy", "†91.00", "†91.00"]
    assert rows(tables.score_table(replace(analysis, hides_saturated=True))) == [
        ["SMO", "accuracy", "†91.00", "N/A"],
        ["", "time", "†1.00", "N/A"],
    ]
    tidy = reproduction_tables(dict.fromkeys(["circles", "gaussians"], analysis.run))["table2.csv"]
    assert list(tidy["status"]) == ["ok", "saturated"]
    assert tidy.loc[1, ["accuracy", "accuracy_se", "seconds", "time_normalized"]].isna().all()


def test_one_outside_estimator_puts_every_row_on_fit_times():
    summary = analyse(saved([cell(seconds=1.0), cell("tree", NAN, seconds=3.0, solve_seconds=NAN)]))
    assert list(summary.summary["time_basis"]) == ["fit", "fit"]
    assert list(summary.summary["time_normalized"]) == [1, 2]


def test_layout_has_a_place_for_infinite_c_no_c_and_each_width():
    cells = [
        cell("smo", np.inf, [80], sigma2=4.0),
        cell("smo", 1.0, [70], sigma2=1.0),
        cell("tree", NAN, [60]),
    ]
    narrow, wide, neither = tables.score_tables(analyse(saved(cells)))
    assert [row[0] for row in rows(tables.score_table(analyse(saved(cells))))[::2]] == [
        "SMO at σ² = 1 (γ = 0.5)",
        "SMO at σ² = 4 (γ = 0.125)",
        "tree",
    ]
    assert narrow.caption.endswith("at σ² = 1 (γ = 0.5)")
    assert [(table.header[2:], rows(table)[0]) for table in (narrow, wide, neither)] == [
        (["1"], ["SMO", "accuracy", "70.00"]),
        (["∞"], ["SMO", "accuracy", "80.00"]),
        (["none"], ["tree", "accuracy", "60.00"]),
    ]


def test_the_variance_table_holds_only_solvers_with_planes():
    analysis = analyse(saved([cell("tree", NAN), cell(w1=[0, 0.02], w2=0.0, b=0.0)]))
    assert rows(tables.variance_table(analysis)) == [
        ["PSVM", "var(w1)", "2.00"],
        ["", "var(w2)", "0.00"],
        ["", "var(b)", "0.00"],
    ]
