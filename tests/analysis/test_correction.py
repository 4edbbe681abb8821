"""The corrected score of a best setting."""

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

import svmrepro
from svmrepro.analysis.sweep import analyse
from svmrepro.cli import main
from svmrepro.report import conclusion
from tests.report.builders import cell, real


def guesses(rng, solver, n_settings, chance=0.5):
    """Settings that guess each of 100 rows, tested on two shuffles of ten folds."""
    right = rng.random((100, n_settings)) < chance
    scores = np.vstack([rng.permutation(right).reshape(10, 10, -1).mean(axis=1) for _ in range(2)])
    return [cell(solver, C + 1.0, 100 * own) for C, own in enumerate(scores.T)]


def test_the_best_of_many_guesses_is_corrected_to_chance():
    rng = np.random.default_rng(0)
    best = [
        analyse(real(guesses(rng, "a", 15))).csv_tables()["best.csv"].iloc[0] for _ in range(20)
    ]
    assert np.mean([row["accuracy"] for row in best]) > 57
    assert np.mean([row["corrected"] for row in best]) == pytest.approx(50, abs=3)


def test_ranks_and_differences_use_the_corrected_score():
    analysis = analyse(
        real([*guesses(np.random.default_rng(1), "lucky", 30), cell(accuracy=[57] * 20)])
    )
    tables = analysis.csv_tables()
    steady, lucky = tables["best.csv"].to_dict("records")
    assert lucky["corrected"] < steady["corrected"] == steady["accuracy"] < lucky["accuracy"]
    assert tables["differences.csv"]["difference"][0] == pytest.approx(57 - lucky["corrected"])
    assert "The best setting is PSVM" in conclusion.outcome(analysis)


def test_a_setting_that_wins_everywhere_keeps_its_score():
    analysis = analyse(real([cell(accuracy=[90, 95]), cell(C=2.0, accuracy=[70, 80])]))
    assert (analysis.best["accuracy"].tolist(), analysis.corrected) == ([92.5], [])


def test_one_fold_cannot_be_corrected_and_the_report_says_so():
    analysis = analyse(real([cell(accuracy=[90]), cell(C=2.0, accuracy=[70])]))
    assert "The score of PSVM is optimistic" in " ".join(conclusion.cautions(analysis))


@pytest.mark.parametrize("metric", ["accuracy", "roc_auc"])
def test_a_holdout_is_corrected_on_parts_of_its_rows(metric):
    found = []
    for seed in range(4):
        data = np.random.default_rng(seed).normal(size=(120, 4)), np.resize(["a", "b"], 120)
        grid = {"knn": {"n_neighbors": [1, 3, 7, 15, 31]}}
        keys = {"dataset__test_size": 0.5, "repeats": 1, "n_jobs": 1, "metric": metric}
        best = svmrepro.run(
            dataset=data, solver={"knn": KNeighborsClassifier()}, grid=grid, **keys
        ).best
        found.append(1 - best["corrected"][0] / best[metric][0])
    assert min(found) >= 0
    assert np.mean(found) > 0.03


def test_the_parts_are_saved_and_verified(tmp_path, capsys):
    words = ["dataset=wine", "dataset.test_size=0.3", "solver=upsvm", "C=[0.1,1]", "repeats=2"]
    assert main(["run", *words, "n_jobs=1", f"output={tmp_path}"]) == 0
    assert main(["verify", str(tmp_path), "n_jobs=1"]) == 0
    (tmp_path / "parts.csv").unlink()
    assert main(["verify", str(tmp_path), "n_jobs=1"]) == 1
    assert "parts.csv is missing" in capsys.readouterr().out
