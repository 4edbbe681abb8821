"""The rule for any paper's figures. With -s, the simulations print the rates in the manual."""

import numpy as np
import pandas as pd
import pytest

from svmrepro import UPSVM
from svmrepro.analysis import verdicts as rule
from svmrepro.config import sweep_jobs
from svmrepro.datasets import load_dataset
from tests.report.builders import cell, real

ROUNDS = 400


def judge(row, trials, data):
    return rule.judge(rule.Figure.of(row), trials, data)


def data(**read):
    return real([cell()], **read).manifest.data


def trials(values, quantity="accuracy", status="ok"):
    return pd.DataFrame({"repeat": np.arange(len(values)), quantity: values, "status": status})


@pytest.mark.parametrize(
    ("paper", "verdict"),
    [("96.15", "match"), ("96.1550", "close"), ("96.1500", "match"), ("96.10", "match"),
     ("96.09", "close"), ("96", "match"), ("96.0", "close"), ("96.62", "close"),
     ("96.63", "differs"), ("96.15%", "match")],
)  # fmt: skip
def test_a_test_file_allows_the_rounding_and_one_row(paper, verdict):
    tested = data(folds=None, test_rows=4000)
    assert judge({"paper": paper}, trials([96.125]), tested).verdict == verdict


@pytest.mark.parametrize("repeats", [1, 10])
def test_folds_are_judged_by_the_spread_of_whole_shuffles(repeats):
    folds = np.random.default_rng(0).normal(80, 3, (9, 5))
    # The last shuffle is unfinished, and the first has a failed fold.
    status = ["failed"] + ["ok"] * 42
    figure = {"paper": "80.0", "repeats": str(repeats)}
    judged = judge(figure, trials(folds.ravel()[:43], status=status), data(folds=5))
    means = folds[1:8].mean(axis=1)
    half = 2.6 * means.std(ddof=1) * np.sqrt(1 / 7 + 1 / repeats) + 0.05
    assert judged[:3] == pytest.approx((means.mean(), means.mean() - half, means.mean() + half))
    assert judged.draws == 7


def test_the_share_of_all_rows_matches_where_folds_differ_in_size():
    folds = trials([4500 / 79, *[4400 / 78] * 4] * 2)
    for paper, verdict in (("56.5217", "match"), ("56.5206", "match"), ("56.5219", "close")):
        assert judge({"paper": paper}, folds, data(folds=5, rows=391)).verdict == verdict


def test_leave_one_out_allows_one_row_and_needs_every_row():
    read, scores = data(folds=100, leave_one_out=True), [100.0] * 90 + [0.0] * 10
    verdicts = [judge({"paper": paper}, trials(scores), read).verdict for paper in ("91.0", "92.0")]
    assert verdicts == ["match", "differs"]
    assert judge({"paper": "90"}, trials(scores[1:]), read).verdict == "not_run"


def test_a_test_file_allows_for_the_spread_over_the_solvers_seeds():
    tested, rng = data(folds=None, test_rows=4000), np.random.default_rng(0)
    runs = [judge({"paper": "80.00"}, trials(rng.normal(80, 1.5, 20)), tested) for _ in range(100)]
    figures = rng.normal(80, 1.5, 1000)
    assert 0.96 < np.mean([(run.low <= figures) & (figures <= run.high) for run in runs]) < 0.995
    assert {run.draws for run in runs} == {20}


@pytest.mark.parametrize(
    ("quantity", "column", "ours", "paper"),
    [("error", "accuracy", 96.125, "3.85"), ("train_error_rate", "train_accuracy", 90, "10.0"),
     ("rmse", "neg_root_mean_squared_error", -54.32, "54.3")],
)  # fmt: skip
def test_an_error_is_judged_through_the_score_that_it_complements(quantity, column, ours, paper):
    tested = data(folds=None, test_rows=4000)
    judged = judge({"paper": paper, "quantity": quantity}, trials([ours], column), tested)
    assert (judged.verdict, judged.ours) == ("match", pytest.approx(float(paper), abs=0.03))


def test_one_shuffle_gives_a_value_but_no_verdict():
    judged = judge({"paper": "80"}, trials([79.0, 81.0, 80.0]), data(folds=2))
    assert (judged.ours, judged.verdict) == (80, "not_run")


@pytest.mark.parametrize(
    ("quantity", "ours", "paper", "verdict"),
    [("n_support", 132, "133", "match"), ("n_support", 132, "134", "differs"),
     ("roc_auc", 0.95, "0.9540", "close"), ("roc_auc", 0.95, "0.9560", "differs"),
     ("balanced_accuracy", 90, "90.031", "match"), ("balanced_accuracy", 90, "90.033", "close"),
     ("b", -0.4245, "−0.42", "match"), ("b", -0.4245, "-0.4240", "differs"),
     ("fit_seconds", 1.0, "20", "machine_dependent"), ("n_iter", np.nan, "20", "not_run")],
)  # fmt: skip
def test_other_quantities(quantity, ours, paper, verdict):
    figure, tested = {"paper": paper, "quantity": quantity}, data(folds=None, test_rows=4000)
    assert judge(figure, trials([ours], quantity), tested).verdict == verdict


def normal_shuffles():
    return np.random.default_rng(0).normal(80, 2, (20_000, 5)), data(folds=5)


def real_shuffles():
    words = ["dataset=breast_cancer", "dataset.folds=5"]
    dataset = load_dataset(sweep_jobs(words)[0].config.dataset)
    splits = (dataset.split(0, repeat) for repeat in range(5 * 150))
    scores = [
        np.mean(UPSVM(kernel="linear").fit(s.X_train, s.y_train).predict(s.X_test) == s.y_test)
        for s in splits
    ]
    return 100 * np.reshape(scores, (-1, 5)), dataset.summary()


@pytest.mark.parametrize(("shuffles", "ours"), [(normal_shuffles, 10), (real_shuffles, 20)])
def test_a_true_figure_passes_and_one_four_standard_errors_off_is_caught(shuffles, ours):
    (folds, read), rng = shuffles(), np.random.default_rng(1)
    means = folds.mean(axis=1)
    error = means.std() * np.sqrt(1 / ours + 1)
    passed, caught = [], []
    # Each of our runs is set against the figure of every shuffle, since judging is the slow part.
    for _ in range(ROUNDS):
        run = trials(folds[rng.integers(len(folds), size=ours)].ravel())
        _, low, high, *_ = judge({"paper": "80.0000"}, run, read)
        off = means + 4 * error * rng.choice([-1, 1])
        passed.append(np.mean((low <= means) & (means <= high)))
        caught.append(np.mean((off < low) | (off > high)))
    print(f"{shuffles.__name__}: {np.mean(passed):.1%} pass, {np.mean(caught):.1%} are caught")
    assert np.mean(passed) >= 0.95
    assert np.mean(caught) >= 0.85
