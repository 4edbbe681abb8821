"""The key metric, and the confusion counts, against scikit-learn's own functions."""

import json

import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from svmrepro import UPSVM
from svmrepro.analysis.baseline import baseline_score
from svmrepro.analysis.sweep import analyse
from svmrepro.cli import main
from svmrepro.columns.metrics import Metric
from svmrepro.datasets import load_dataset
from svmrepro.errors import InputError
from svmrepro.harness.measure.scoring import Scorer, responses
from svmrepro.harness.storage.run_folder import read_run

UNEQUAL = ["dataset.balance=0.8", "dataset.negative.center=[0.6,0]", "solver=upsvm"]


@pytest.mark.filterwarnings("ignore::svmrepro.errors.DegenerateFitWarning")
@pytest.mark.parametrize("metric", ["f1_macro", "roc_auc", "matthews_corrcoef", "recall"])
def test_a_metric_is_a_column_and_ranks_the_settings(sweep, metric):
    run = sweep(*UNEQUAL, f"metric={metric}", "C=[0.001,10]", "repeats=2")[0]
    dataset = load_dataset(run.config.dataset)
    for row in run.trials.to_dict("records"):
        split = dataset.split(0, row["repeat"])
        model = UPSVM(C=row["C"], kernel="linear").fit(split.X_train, split.y_train)
        expected = metrics.get_scorer(metric)(model, split.X_test, split.y_test)
        assert row[metric] == pytest.approx(expected)
    by_c = run.trials.groupby("C")[metric]
    summary = analyse(run).csv_tables()["summary.csv"]
    assert summary[metric].tolist() == pytest.approx(by_c.mean().tolist())
    assert summary[f"{metric}_sd"].tolist() == pytest.approx(by_c.std().tolist())


def test_confusions_are_summed_over_the_repeats(sweep):
    run = sweep(*UNEQUAL, "C=10", "class_weight=balanced")[0]
    expected = 0
    for repeat in range(3):
        split = load_dataset(run.config.dataset).split(0, repeat)
        model = UPSVM(C=10, kernel="linear", class_weight="balanced")
        predicted = model.fit(split.X_train, split.y_train).predict(split.X_test)
        expected += metrics.confusion_matrix(split.y_test, predicted)
    counts = run.confusions.pivot_table("count", "label", "predicted", fill_value=0)
    assert counts.to_numpy().tolist() == expected.tolist()


def test_balanced_weights_rank_by_balanced_accuracy_except_in_an_older_run(sweep, tmp_path):
    assert (
        sweep(*UNEQUAL, "class_weight=balanced", "metric=accuracy")[0].metric.column == "accuracy"
    )
    run, printed = sweep(*UNEQUAL, "class_weight=balanced")
    assert (analyse(run).score, "Reused 6 of 6" in printed) == ("balanced_accuracy", True)
    manifest = tmp_path / "run" / "manifest.json"
    fields = json.loads(manifest.read_text())
    del fields["metric"]
    manifest.write_text(json.dumps(fields))
    assert analyse(read_run(manifest.parent)).score == "accuracy"


def test_verify_finds_an_edited_metric_and_an_edited_count(small, tmp_path, capsys):
    assert main(["run", *small, *UNEQUAL, "metric=roc_auc", "C=1", f"output={tmp_path}"]) == 0
    run = read_run(tmp_path)
    run.trials.assign(roc_auc=0.123).to_csv(tmp_path / "trials.csv", index=False)
    run.confusions.assign(count=1).to_csv(tmp_path / "confusions.csv", index=False)
    assert main(["verify", str(tmp_path), "n_jobs=1"]) == 1
    printed = capsys.readouterr().out
    assert "roc_auc is saved as 0.123" in printed
    assert "count is saved as 1," in printed


@pytest.mark.parametrize(("labels", "positive"), [(["B", "M"], "M"), ([1, 2], 1), ([2, 4], 4)])
def test_the_positive_class_is_1_or_else_the_last(labels, positive):
    random = np.random.default_rng(0)
    X = random.normal(size=(60, 2))
    y = np.array(labels)[(X[:, 0] + random.normal(size=60) > 0.5).astype(int)]
    model = LogisticRegression().fit(X, y)
    assert Scorer("f1")(model, X, y) == metrics.f1_score(y, model.predict(X), pos_label=positive)
    for name in ("accuracy", "balanced_accuracy", "roc_auc", "neg_log_loss"):
        assert Scorer(name)(model, X, y) == pytest.approx(metrics.get_scorer(name)(model, X, y))


def test_what_a_scorer_needs_can_be_read_from_it():
    assert responses("f1_macro") == ["predict"]
    assert responses("roc_auc") == ["decision_function", "predict_proba"]


@pytest.mark.parametrize("name", ["accuracy", "balanced_accuracy", "f1_macro", "matthews_corrcoef"])
def test_the_baseline_is_the_score_of_naming_the_largest_class(name):
    y, metric = np.repeat(["a", "b", "c"], [5, 30, 15]), Metric(name)
    model = LogisticRegression().fit(np.zeros((50, 1)), y)
    expected = metrics.get_scorer(name)(model, np.zeros((50, 1)), y) * 100 * metric.point
    assert baseline_score(metric, {"a": 5, "b": 30, "c": 15}, "b") == pytest.approx(expected)


def test_leave_one_out_tests_every_row_and_has_no_balanced_accuracy(sweep, tmp_path):
    path = tmp_path / "few.csv"
    path.write_text("x,y\n" + "".join(f"{x / 2},{'ab'[x > 3]}\n" for x in range(12)))
    words = ["dataset=file", f"dataset.path={path}", "dataset.folds=loo", "class_weight=balanced"]
    run = sweep(*words, "solver=upsvm", "C=1", generated=False)[0]
    assert (len(run.trials), run.config.repeats, run.metric.column) == (12, 12, "accuracy")
    assert run.trials["balanced_accuracy"].isna().all()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("metric=auc", r"Unknown metric 'auc'. Did you mean roc_auc\?"),
        ("metric=roc_auc", "cannot score the 3 classes of wine"),
        ("metric=f1", "cannot score the 3 classes of wine"),
        ("metric=neg_log_loss", "solver.smo: metric=neg_log_loss needs probabilities"),
        ("metric=f1_macro dataset.folds=loo", "tests one sample at a time"),
        ("tune=1", "tune must be a whole number of at least 2"),
        ("tune=100", "has only 64 samples of the class class_1"),
    ],
)
def test_what_cannot_be_scored_is_refused_before_a_folder_exists(sweep, tmp_path, words, message):
    with pytest.raises(InputError, match=message):
        sweep("dataset=wine", *words.split(), generated=False)
    assert not (tmp_path / "run").exists()
