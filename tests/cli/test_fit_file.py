"""`svmrepro fit FILE MODEL`."""

import re
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import StandardScaler

from svmrepro import SVM, SVMCV
from svmrepro.cli import main
from svmrepro.datasets.model_data import ModelData
from svmrepro.datasets.samples import Reading
from svmrepro.datasets.settings import file_settings
from svmrepro.errors import InputError

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(120, 2)), columns=["a", "b"])
RINGS = X.assign(y=np.where(np.hypot(X["a"], X["b"]) > 1.15, "Out", "in"))
NOISE = pd.DataFrame(RNG.normal(size=(60, 4))).add_prefix("x").assign(y=["a", "b"] * 30)
GRID = ["C=[1,100]", "kernel.gamma=[0.1,1]"]


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def fit(capsys):
    def printed(table, *words):
        table.to_csv("rows.csv", index=False)
        assert main(["fit", "rows.csv", "model.joblib", *words]) == 0, capsys.readouterr().err
        return capsys.readouterr().out

    return printed


def scores(printed, name="accuracy"):
    found = re.search(rf"  {name} (-?[\d.]+)%?, against (-?[\d.]+)", printed)
    return float(found[1]), float(found[2])


def data(table, **keys):
    table.to_csv("rows.csv", index=False)
    reading = Reading(file_settings(path="rows.csv", **keys), guesses_target=True)
    return ModelData(reading, chose_folds="folds" in keys)


def all_folds(dataset):
    """The row numbers on both sides of every test, and of every fold of its search."""
    for train, test in dataset.held_out(0)[0]:
        yield train.index, test.index
        yield from ((train.index[a], train.index[b]) for a, b in dataset.search_folds(train, 0))


def test_the_model_is_trained_on_all_rows_and_predict_serves_it(fit, capsys):
    printed = fit(RINGS)
    assert "The task is classification.\n" in printed
    score, baseline = scores(printed)
    assert score > 90
    assert baseline == pytest.approx(100 * RINGS["y"].value_counts(normalize=True).max(), abs=0.01)
    model, scaled = joblib.load("model.joblib"), StandardScaler().fit_transform(X)
    by_hand = SVM(model["classifier"].C, kernel="rbf", gamma=model[-1].gamma)
    by_hand.fit(scaled, RINGS["y"])
    np.testing.assert_allclose(
        model.decision_function(X), by_hand.decision_function(scaled), atol=0.02
    )
    assert main(["predict", "model.joblib", "rows.csv"]) == 0
    assert capsys.readouterr().out.split()[1:] == by_hand.predict(scaled).tolist()


def test_prices_are_predicted_in_their_own_unit(fit):
    prices = (300_000 + 80_000 * np.sin(X["a"])).round(-3)
    printed = fit(X.assign(price=prices.map("${:,.0f}".format)))
    assert "The task is regression. For classification, give dataset.target=classes." in printed
    score, baseline = scores(printed, "R²")
    assert baseline <= 0 < 0.9 < score
    assert np.abs(joblib.load("model.joblib").predict(X) - prices).mean() < 8000


@pytest.mark.parametrize(
    ("labels", "are_classes"),
    [
        ([1, 2, 3, 4, 5], True),
        ([0.5, 1.5], True),
        ([200, 404, 500], True),
        (range(1, 21), True),
        ([f"{code:03}" for code in range(5, 150, 10)], True),
        (["1", "2", "3", "5more"], True),
        (range(1995, 2015), False),
        ([0.5, 1, 1.5, 2], False),
        (["$5", "$10", "$20"], False),
        ([0] * 40 + [*range(1, 21)], False),
        (range(1000, 121_000, 1000), False),
    ],
)
def test_the_label_decides_the_task(labels, are_classes):
    dataset = data(X.assign(y=np.resize(list(labels), len(X))))
    assert bool(dataset.labels) == are_classes


@pytest.mark.parametrize("key", ["dataset.target=numbers", "metric=mae"])
def test_the_task_can_be_overridden(fit, key):
    stars = X.assign(stars=(X["a"] + 3).round().clip(1, 5))
    assert "is regression" in fit(stars, key, "dataset.test_size=0.3", f"seed={2**40}", *GRID)
    assert "regressor" in joblib.load("model.joblib").named_steps


@pytest.mark.parametrize("y", [(X["a"] + 9).round(2), (X["a"] > 0).astype(int)])
def test_a_row_of_totals_is_not_learnt(y):
    table = X.assign(y=y)
    dataset = data(pd.concat([table, table.sum().to_frame().T]))
    assert dataset.all_rows().y.tolist() == y.tolist()
    assert "row 122, column y holds the sum" in dataset.summary().warnings[0]


def test_the_search_and_the_scaling_see_no_held_out_row(fit, monkeypatch):
    seen, search = [], SVMCV.fit
    monkeypatch.setattr(SVMCV, "fit", lambda self, X, y: seen.append(X) or search(self, X, y))
    assert "On 36 rows that the search did not see" in fit(RINGS, "dataset.test_size=0.3", *GRID)
    ((train, _),), _ = data(RINGS, test_size=0.3).held_out(0)
    (searched,) = seen
    np.testing.assert_allclose(searched, StandardScaler().fit_transform(X.iloc[train.index]))


@pytest.mark.parametrize("has_patients", [False, True])
def test_noise_scores_as_noise_although_rows_are_alike(fit, has_patients):
    table = pd.concat([NOISE] * 4)
    if has_patients:
        table.insert(0, "patient_id", table.index)
        table["x0"] += RNG.normal(0, 0.01, len(table))
    printed = fit(table, "C=100", "kernel.gamma=[1,10]")
    assert scores(printed)[0] < 65


def test_copies_are_not_tested_across_groups_or_times():
    table = pd.concat([NOISE, NOISE[:20]]).assign(k=np.arange(80) // 4)
    for key in ("groups", "time"):
        for train, test in all_folds(data(table, label="y", **{key: "k"})):
            assert not set(train % 60) & set(test % 60)
            assert not set(train // 4) & set(test // 4)
            assert key == "groups" or train.max() < test.min()


def test_the_baseline_names_the_largest_class_of_the_file(fit):
    table = X[:22].assign(g=np.arange(22) // 4, y=[*"aaaabbbb" * 2, *"aabbaa"])
    assert scores(fit(table, "dataset.groups=g", *GRID))[1] == pytest.approx(
        100 * 12 / 22, abs=0.01
    )


def test_rows_that_are_equal_by_chance_may_be_remembered(fit):
    bits = (X > 0).astype(int)
    assert scores(fit(bits.assign(y=bits["a"] ^ bits["b"]), *GRID))[0] == 100


def test_a_large_file_tests_one_fold_which_in_time_is_the_last():
    table = pd.DataFrame({"day": range(2400), "x": RNG.normal(size=2400), "y": ["a", "b"] * 1200})
    ((train, test),), description = data(table, time="day").held_out(0)
    assert (train.index.max(), test.index.tolist()) == (1999, [*range(2000, 2400)])
    assert description.startswith("1 of 5 folds in order of day")


def test_a_test_file_is_scored_and_stays_out_of_the_model(fit):
    RINGS[90:].to_csv("test.csv", index=False)
    printed = fit(RINGS[:100], "dataset.test_path=test.csv", "class_weight={out:2}", *GRID)
    assert "leaves out 10 rows of test.csv" in printed
    assert "On 20 rows that the search did not see (test.csv)" in printed
    assert "on 100 rows.\nModel" in printed
    assert joblib.load("model.joblib")[-1].class_weight == {"Out": 2}


def test_a_dominant_class_is_balanced_unless_the_user_says_otherwise(fit):
    rare = X.assign(y=(X["a"] + RNG.normal(size=len(X)) > 2).astype(int))
    score, baseline = scores(fit(rare, *GRID), "balanced accuracy")
    assert (score > 70, baseline) == (True, 50)
    assert joblib.load("model.joblib")[-1].class_weight == "balanced"
    assert scores(fit(rare, "metric=roc_auc", *GRID), "ROC AUC")[1] == 0.5
    assert joblib.load("model.joblib")[-1].class_weight is None


@pytest.mark.parametrize("labels", [[*"aaabbb"], [*"aaaaaabbbc"], [1.5, 2.25, 7, 3]])
def test_tiny_files_and_rare_classes_give_a_model(fit, labels):
    printed = fit(X[: len(labels)].assign(y=labels), *GRID)
    assert f"On {len(labels)} rows that the search did not see" in printed
    assert len(joblib.load("model.joblib").predict(X)) == len(X)


def test_too_few_rows_are_refused():
    with pytest.raises(InputError, match="has 4 rows, and too few"):
        data(X[:4].assign(y=[*"aabb"])).held_out(0)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("rows.csv rows.csv", "would be overwritten"),
        ("rows.csv dataset.label=y", "Name the model file before"),
        ("rows.csv rows.csv/model", "not a writable folder"),
        ("absent.csv model", "There is no data file or run folder"),
        ("rows.csv model dataset.lable=y", "Did you mean dataset.label"),
        ("rows.csv model dataset.test_path=rows.csv", "cannot test the model"),
        ("rows.csv model label=y", "Did you mean dataset.label"),
        ("rows.csv model metric=r2", "holds words"),
        ("rows.csv model solver=upsvm", "Unknown key of fit"),
        ("rows.csv model metric=f2", "Unknown metric"),
        ("rows.csv model metric=log_loss", "needs probabilities"),
        ("rows.csv model dataset.target=numbers", "holds words"),
        ("rows.csv model dataset.label=a class_weight=balanced", "class_weight needs classes"),
        ("rows.csv model class_weight={up:2}", "There is no class 'up'"),
    ],
)
def test_a_mistake_is_refused_before_the_search(words, message, capsys, monkeypatch):
    monkeypatch.delattr("svmrepro.cli.fit_file.FileSearch.run")
    Path("rows.csv").write_text(content := RINGS.to_csv(index=False))
    assert main(["fit", *words.split()]) == 2
    assert message in capsys.readouterr().err
    assert [path.read_text() for path in Path().iterdir()] == [content]


def test_an_interruption_keeps_the_earlier_model(fit, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    fit(RINGS, *GRID)
    before = Path("model.joblib").read_bytes()
    monkeypatch.setattr(SVMCV, "fit", interrupt)
    assert main(["fit", "rows.csv", "model.joblib"]) == 130
    assert Path("model.joblib").read_bytes() == before
