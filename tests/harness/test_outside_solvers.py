"""Whatever an outside solver returns or does affects its own trials alone."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeClassifier


class Odd(RidgeClassifier):
    """A ridge classifier whose predictions and fitted attributes a test can replace."""

    returned = staticmethod(lambda labels: labels)
    after_fit = staticmethod(lambda model: None)

    def fit(self, X, y):
        self.after_fit(super().fit(X, y))
        return self

    def predict(self, X):
        return self.returned(super().predict(X))


class UnprintableError(Exception):
    def __str__(self):
        raise RuntimeError


@pytest.fixture
def odd(sweep, user_dir, monkeypatch):
    """Train `Odd` beside UPSVM, whose trials must be whole, and return the trials of `Odd`."""
    (user_dir / "solver" / "odd.yaml").write_text(f"odd:\n  _target_: {__name__}.Odd\n")

    def train(**behaviour):
        for name, function in behaviour.items():
            monkeypatch.setattr(Odd, name, staticmethod(function))
        run, _ = sweep("solver=[upsvm,odd]", "C=1", "resume=false", config_dir=user_dir)
        assert run.trials["status"].tolist()[:3] == ["ok"] * 3
        assert run.trials["solver"].tolist()[3:] == ["odd"] * 3
        return run.trials[3:]

    return train


@pytest.mark.parametrize(
    "form",
    [list, pd.Series, pd.DataFrame, lambda y: y[:, None], lambda y: y.astype(float)],
)
def test_predictions_in_any_form_get_the_same_scores(odd, form):
    scores = ["accuracy", "balanced_accuracy", "train_accuracy", "status"]
    pd.testing.assert_frame_equal(odd()[scores], odd(returned=form)[scores])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda y: (y + 1) // 2, "returned 0, which is not one of the labels: -1, 1"),
        (lambda y: y * np.nan, "returned nan, which"),
        (lambda y: y.astype(str), "returned '-1', which"),
        (lambda y: y[:1], "the shape (1,) for 60 samples"),
        (lambda y: np.c_[y, y], "the shape (60, 2)"),
        (lambda y: None, "the shape ()"),
    ],
)
def test_predictions_that_are_not_labels_fail_the_trial(odd, change, cause):
    trials = odd(returned=change)
    assert (set(trials["status"]), trials["accuracy"].count()) == ({"failed"}, 0)
    assert cause in trials["error"].iloc[0]


@pytest.mark.parametrize("error", [ValueError("a\udc80b\0c\rd"), UnprintableError(), SystemExit(0)])
def test_any_exception_is_saved(odd, error):
    def fail(_):
        raise error

    assert odd(after_fit=fail)["error"].str.startswith(type(error).__name__).all()


@pytest.mark.parametrize(
    ("name", "value", "status"),
    [
        *(("status_", value, "ok") for value in ("", " ", None, 0)),
        ("status_", "inexact", "inexact"),
        ("status_", "failed", "failed"),
        *(("n_iter_", value, "ok") for value in (1e30, 10**30, np.nan, "many")),
        *(("solve_seconds_", value, "ok") for value in (None, np.nan, np.inf, -1)),
        ("support_", None, "ok"),
        ("decision_function", lambda X: X[:, 0] if len(X) > 4 else None, "ok"),
    ],
)
def test_odd_attributes_are_left_out(odd, name, value, status):
    trials = odd(after_fit=lambda model: setattr(model, name, value))
    assert set(trials["status"]) == {status}
    assert trials["accuracy"].count() == (0 if status == "failed" else 3)
    assert trials[["n_iter", "n_support", "solve_seconds"]].count().sum() == 0


def test_the_working_folder_is_restored(odd, tmp_path, user_dir, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert set(odd(after_fit=lambda _: os.chdir(user_dir))["status"]) == {"ok"}
    assert Path.cwd() == tmp_path
