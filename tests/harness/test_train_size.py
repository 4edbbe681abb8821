"""The axis train_size."""

import pytest
from sklearn.svm import SVC

from svmrepro.cli import main
from svmrepro.datasets import load_dataset
from svmrepro.errors import InputError
from tests.cli.test_verify import write_tables

WINE = ["dataset=wine", "dataset.folds=3"]


@pytest.mark.parametrize("data", [[], WINE], ids=["generated", "real"])
def test_each_share_trains_on_its_rows_and_tests_on_the_same(sweep, data):
    words = [*data, "solver=libsvm", "C=0.1"]
    whole, _ = sweep(*words, generated=not data)
    run, printed = sweep(*words, "train_size=[1,0.2]", generated=not data)
    assert "Reused 3 of 6" in printed
    assert run.trials["train_size"].tolist() == [0.2] * 3 + [1] * 3
    assert run.trials["n_support"][3:].tolist() == whole.trials["n_support"].tolist()
    dataset = load_dataset(run.config.dataset)
    for row in run.trials.itertuples():
        split = dataset.split(0, row.repeat, row.train_size)
        model = SVC(kernel="linear", C=0.1).fit(split.X_train, split.y_train)
        assert row.accuracy == pytest.approx(100 * model.score(split.X_test, split.y_test))
        assert row.n_support == len(model.support_)


def test_each_share_is_tuned_and_the_run_verifies_and_fits(sweep, tmp_path, capsys):
    run, _ = sweep(*WINE, "solver=[svm,upsvm]", "tune=2", "train_size=[0.3,1]", generated=False)
    assert run.trials.groupby(["solver", "train_size"]).size().tolist() == [3] * 4
    assert "chosen_train_size" not in run.trials
    write_tables(tmp_path / "run")
    assert main(["verify", str(tmp_path / "run"), "n_jobs=1"]) == 0
    assert main(["fit", str(tmp_path / "run"), str(tmp_path / "model.joblib")]) == 0
    assert "on 178 rows" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("train_size=100", "share of the training rows, of at most 1, but is 100"),
        ("train_size=[0,1]", "greater than 0"),
        ("train_size=0.05 tune=5", "tune"),
    ],
)
def test_a_share_that_cannot_be_trained_is_refused(sweep, words, message):
    with pytest.raises(InputError, match=message):
        sweep(*WINE, *words.split(), generated=False)
