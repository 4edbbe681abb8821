"""The key metric, and the confusion counts, against scikit-learn's own functions."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

import svmrepro
from svmrepro import UPSVM
from svmrepro.analysis.sweep import analyse
from svmrepro.cli import main
from svmrepro.columns.metrics import Metric
from svmrepro.datasets import load_dataset
from svmrepro.errors import InputError
from svmrepro.harness.measure.classification import Classification
from svmrepro.harness.measure.scoring import Scorer, scores
from svmrepro.harness.storage.run_folder import read_run
from tests.report.builders import cell, real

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


def two_classes(labels, n_rows=90):
    """The first label is the rarer."""
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, 3))
    return X, np.array(labels)[(X[:, 0] + random.normal(size=n_rows) > -0.8).astype(int)]


@pytest.mark.parametrize("labels", [["cancer", "healthy"], [0, 1], [False, True], [2, 4]])
@pytest.mark.parametrize("place", [0, 1])
def test_scores_of_one_class_follow_the_positive_class(labels, place):
    (X, y), positive = two_classes(labels), labels[place]
    model = LogisticRegression().fit(X, y)
    true, called = y == positive, model.predict(X) == positive
    chance = model.predict_proba(X)[:, place]
    expected = {
        "recall": called[true].mean(),
        "specificity": 1 - called[~true].mean(),
        "precision": true[called].mean(),
        "average_precision": metrics.average_precision_score(true, chance),
        "positive_likelihood_ratio": called[true].mean() / called[~true].mean(),
        "roc_auc": metrics.roc_auc_score(true, chance),
    }
    found = scores(model, X, y, [Metric(name).for_class(positive) for name in expected])
    assert found == pytest.approx(expected)
    sizes, constant = {str(label): int(sum(y == label)) for label in labels}, X * 0
    for name in ("recall", "specificity", "f1", "average_precision"):
        metric, run = Metric(name, None, str(positive)), real([cell()], classes=list(sizes.items()))
        baseline = Classification("none").baseline(metric, run)
        score = Scorer(name, positive)(LogisticRegression().fit(constant, y), constant, y)
        assert baseline == pytest.approx(score)


def test_all_metrics_share_one_prediction():
    class Counted(LogisticRegression):
        def predict(self, X):
            calls.append("predict")
            return self.classes_[(super().decision_function(X) > 0).astype(int)]

        def decision_function(self, X):
            calls.append("decision_function")
            return super().decision_function(X)

    calls, (X, y) = [], two_classes(["a", "b"])
    names = ["f1", "roc_auc", "specificity", "average_precision", "matthews_corrcoef"]
    scores(Counted().fit(X, y), X, y, map(Metric, names))
    assert calls == ["predict", "decision_function"]


def test_the_auc_of_many_classes_is_the_mean_of_each_against_the_rest():
    random = np.random.default_rng(0)
    y = random.choice(["a", "b", "c"], 90)
    X = random.normal(size=(90, 2)) + (y == "a")[:, None]
    logistic, svc = LogisticRegression().fit(X, y), SVC().fit(X, y)
    expected = metrics.get_scorer("roc_auc_ovr")(logistic, X, y)
    assert Scorer("roc_auc")(logistic, X, y) == pytest.approx(expected)
    expected = metrics.roc_auc_score(pd.get_dummies(y), svc.decision_function(X))
    assert Scorer("roc_auc")(svc, X, y) == pytest.approx(expected)
    assert 0.5 < Scorer("roc_auc")(svc, X[y != "c"], y[y != "c"]) < 1
    with pytest.raises(ValueError, match="decision_function_shape=ovr"):
        Scorer("roc_auc")(svc.set_params(decision_function_shape="ovo"), X, y)


@pytest.mark.parametrize("tune", [None, 2])
def test_a_dict_of_scorers_gives_a_column_each_and_the_first_ranks(tune, tmp_path):
    scorers = {
        "few": lambda model, X, y: -model.C,
        "F2": metrics.make_scorer(metrics.fbeta_score, beta=2, pos_label="cancer"),
        "hits": "recall",
    }
    keys = {"dataset": two_classes(["cancer", "healthy"]), "solver": "svm", "C": [1, 10]}
    keys |= {"dataset__folds": 3, "repeats": 3, "n_jobs": 1, "tune": tune}
    result = svmrepro.run(**keys, metric=scorers, output=tmp_path)
    listed = svmrepro.run(**keys | {"C": 1}, metric=["recall", "precision"]).trials
    own = result.trials[result.trials["few"] == -1]
    recall, precision = listed["recall"], listed["precision"]
    assert own["hits"].tolist() == recall.tolist()
    assert own["F2"].tolist() == pytest.approx(
        list(5 * precision * recall / (4 * precision + recall))
    )
    assert list(result.best.iloc[0][["few", "positive"]]) == [-1, "cancer"]
    assert main(["report", str(tmp_path)]) == 0
    assert "Hits for class cancer" in (tmp_path / "report.md").read_text(encoding="utf-8")


def test_a_metric_function_is_not_taken_for_a_scorer():
    with pytest.raises(InputError, match="make_scorer"):
        svmrepro.run(dataset="wine", metric={"F": metrics.f1_score})


def test_what_a_scorer_needs_can_be_read_from_it():
    assert Scorer("f1_macro").responses == ["predict"]
    assert Scorer("roc_auc").responses == ["decision_function", "predict_proba"]


@pytest.mark.parametrize("name", ["accuracy", "balanced_accuracy", "f1_macro", "matthews_corrcoef"])
def test_the_baseline_is_the_score_of_naming_the_largest_class(name):
    y, metric = np.repeat(["a", "b", "c"], [5, 30, 15]), Metric(name)
    model = LogisticRegression().fit(np.zeros((50, 1)), y)
    expected = metrics.get_scorer(name)(model, np.zeros((50, 1)), y) * 100 * metric.point
    run = real([cell()], classes=[("a", 5), ("b", 30), ("c", 15)])
    assert Classification("none").baseline(metric, run) == pytest.approx(expected)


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
        ("metric=[roc_auc,specificity]", "specificity cannot score the 3 classes of wine"),
        ("metric=[]", "metric must be a name, a list of names, or a dict"),
        ("metric={status:f1_macro}", "'status' cannot head a column"),
        ("metric={accuracy:f1_macro}", "every trial records accuracy by itself"),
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
