"""`published=` and `paper=`, as a user gives them."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file
from sklearn.linear_model import RidgeClassifier

from svmrepro.cli import main
from svmrepro.config import sweep_jobs
from svmrepro.config.reproduction import plan_reproduction
from svmrepro.errors import InputError
from svmrepro.report import sweep_page

SWEEP = ["dataset=wine", "solver=[psvm,upsvm]", "kernel=rbf", "kernel.gamma=[0.125,0.5]", "C=1"]
PAPER = """\
title: A <b>study</b>
data_source: the authors' page
shared: dataset=file dataset.path=train solver=upsvm C=1 dataset.scale=none
sweeps:
  held_out: dataset.test_path=test
  2019: dataset.folds=3 repeats=6
"""


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sweep_page, "sweep_pictures", lambda analysis: [])


def figures(text, words=SWEEP, multirun=False):
    Path("p.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return [job.paper.figures for job in sweep_jobs([*words, "published=p.csv"], None, multirun)]


@pytest.fixture
def paper():
    """A user's paper in conf/, with its files in data/. Its first figure is scikit-learn's."""
    rng = np.random.default_rng(0)
    y = np.resize([-1, 1], 260)
    X = rng.normal(size=(260, 3)) + y[:, None] / 2
    for folder in ("data", "conf/paper"):
        Path(folder).mkdir(parents=True)
    dump_svmlight_file(X[:60], y[:60], "data/train", zero_based=False)
    dump_svmlight_file(X[60:], y[60:], "data/test", zero_based=False)
    score = 100 * RidgeClassifier().fit(X[:60], y[:60]).score(X[60:], y[60:])
    Path("conf/paper/mine.yaml").write_text(PAPER)
    Path("conf/paper/mine.csv").write_text(f"sweep,paper\n2019,10.50\nheld_out,{score:.2f}\n")
    return ["paper=mine", f"data={Path('data').resolve()}"]


def test_a_spreadsheets_file_reads_like_a_clean_one():
    clean = figures("solver,gamma,paper\nupsvm,0.125,96.10\n")
    assert clean == [[{"solver": "upsvm", "gamma": "0.125", "paper": "96.10", "line": "2"}]]
    assert figures("\ufeffSolver; gamma ;Paper;\r\nupsvm;0,125;96,10;\r\n;;\r\n") == clean


@pytest.mark.parametrize(
    "text", ["solver,sigma2\nupsvm,4", "solver,gamma\nUPSVM,2^-3", "solver,gamma,C\npsvm,1/2,1.0"]
)
def test_a_setting_may_be_written_as_papers_do(text):
    assert len(figures(text.replace("\n", ",paper\n") + ",90")[0]) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("solver,paper\nupsvm,90", "line 2: it picks 2 settings, which differ in sigma2 and gamma"),
        ("C,paper\n\n3,90", "line 3: it picks no setting. It has C 3, and the run has 1"),
        ("dataset,paper\niris,90", "It has dataset iris, and the run has wine"),
        ("gama,paper\n1,90", "unknown column 'gama'. Did you mean gamma"),
        ("solver,gamma\nupsvm,0.5", "the column paper"),
        ("paper,paper\n1,2", "column paper twice"),
        ("paper\n", "has no figures"),
        ("paper\n96,1", "more cells than the header"),
        ("paper\n96.1 ± 2", "one number"),
        ("paper\nnan", "one number"),
        ("paper\n0.961", "Write 96.1,"),
        ("paper\n961", "cannot be 961"),
        ("paper,repeats\n96,0", "repeats must be"),
        ("solver,gamma,quantity,paper\npsvm,0.5,acuracy,9", "Did you mean accuracy"),
        (b"paper\0", "Save it as CSV"),
    ],
)
def test_a_bad_file_is_refused_before_training(text, message):
    with pytest.raises(InputError, match=message):
        figures(text)


def test_each_job_of_a_multirun_gets_its_own_rows():
    words = ["dataset=wine,digits", "solver=upsvm", "C=1"]
    by_job = figures("dataset,paper\ndigits,90\n,80\n", words, multirun=True)
    assert [[row["paper"] for row in rows] for rows in by_job] == [["80"], ["90", "80"]]


def test_a_run_keeps_its_figures_when_it_moves():
    Path("p.csv").write_text("solver,max_iter,paper,note\nsvm,5000,98.0,=a\nsvm,9000,50.0,\n")
    words = ["dataset=wine", "dataset.test_size=0.3", "solver=svm", "grid.svm.max_iter=[5000,9000]"]
    words += ["kernel=rbf", "C=1", "repeats=8", "n_jobs=1", "output=out"]
    assert main(["run", *words, "published=p.csv"]) == 0
    assert "Of 2 figures, 1 matches and 1 differs." in Path("out/report.md").read_text("utf-8")
    comparison = pd.read_csv("out/comparison.csv", dtype={"paper": str})
    assert list(comparison["paper"]) == ["98.0", "50.0"]
    assert list(comparison["ours"]) == pytest.approx(
        list(pd.read_csv("out/summary.csv")["accuracy"])
    )

    shutil.copytree("out", "moved")
    Path("p.csv").unlink()
    assert main(["verify", "moved", "n_jobs=1"]) == 0
    table = Path("moved/comparison.csv")
    table.write_text(table.read_text().replace("differs", "match"))
    assert main(["verify", "moved", "n_jobs=1"]) == 1
    table.unlink()
    assert main(["report", "moved"]) == 0
    assert table.read_text() == Path("out/comparison.csv").read_text()
    assert "(verdicts.md)" in Path("moved/report.md").read_text(encoding="utf-8")
    assert Path("moved/verdicts.md").read_text(encoding="utf-8").startswith("# Verdicts")

    assert main(["run", *words]) == 0
    assert not any(Path("out", name).exists() for name in ("comparison.csv", "verdicts.md"))


def test_a_users_paper_is_reproduced_reported_and_verified(paper, tmp_path, capsys):
    assert main(["reproduce", "-cd", "conf", *paper, "n_jobs=1"]) == 0
    assert [path.name for path in Path("results").iterdir()] == ["mine"]
    comparison = pd.read_csv("results/mine/comparison.csv")
    assert list(comparison["sweep"]) == ["2019", "held_out"]
    assert list(comparison["verdict"]) == ["differs", "match"]
    files = [path for path in Path("results").rglob("*") if path.is_file()]
    assert not [path for path in files if str(tmp_path).encode() in path.read_bytes()]
    page = Path("results/mine/report.html").read_text(encoding="utf-8")
    assert "<b>study" not in page

    assert main(["reproduce", "output=results/mine", "n_jobs=1"]) == 2
    assert "holds another run's results" in capsys.readouterr().err
    shutil.move("results/mine", "moved")
    shutil.rmtree("conf")
    assert main(["report", "moved"]) == 0
    assert Path("moved/report.html").read_text(encoding="utf-8") == page
    assert main(["verify", "moved", "data=data", "n_jobs=1"]) == 0
    assert main(["verify", "moved", "n_jobs=1"]) == 2
    assert "train and test are not in the current folder" in capsys.readouterr().err


def test_keys_that_change_a_papers_sweeps_are_recorded(paper):
    plan = plan_reproduction([*paper, "dataset.scale=minmax", "seed=3"], Path("conf"))
    assert plan.paper.overridden == ["dataset.scale"]
    assert {job.config.dataset["scale"] for job in plan.jobs.values()} == {"minmax"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("held_out:", "../up:", "names a folder"),
        ("title", "titel", "Did you mean title"),
        ("dataset.folds=3 repeats=6", "{C: 1}", "sweeps.2019 must be text"),
        ("repeats=6", "repeat=6", "In the sweep 2019 of .* Did you mean repeats"),
        ("repeats=6", "output=x", "may not set output"),
        ("repeats=6", "C=[1,2]", r"mine.csv, line 2: it picks 2 settings"),
        ("=test", "=gone", "gone is not in .* published at the authors' page"),
    ],
)
def test_a_bad_paper_is_refused(paper, old, new, message):
    Path("conf/paper/mine.yaml").write_text(PAPER.replace(old, new))
    with pytest.raises(InputError, match=message):
        plan_reproduction(paper, Path("conf"))


def test_the_guide_asks_for_its_files_and_each_figure_picks_one_setting():
    for name in ("svmguide1", "svmguide1.t", "svmguide2", "svmguide3"):
        Path(name).touch()
    with pytest.raises(InputError, match=r"svmguide3\.t is not in \..*libsvmtools/datasets"):
        plan_reproduction(["paper=libsvm_guide", "data=."])
    Path("svmguide3.t").touch()
    plan = plan_reproduction(["paper=libsvm_guide"])
    assert plan.output == Path("results/libsvm_guide")
    assert [len(job.paper.figures) for job in plan.jobs.values()] == [1] * 11


def test_an_altered_platt_is_not_compared_and_reaches_only_the_sweeps_that_have_it():
    jobs = plan_reproduction(["solver.smo_platt.tol=1"]).jobs
    assert "solver.smo_platt.tol" in jobs["gaussians"].paper.left_out
    assert jobs["gaussians_as_printed"].paper.left_out is None


def test_a_figure_picks_a_solver_by_its_own_kernel():
    words = ["dataset=wine", "solver=[psvm,upsvm]", "C=1", "solver.psvm.kernel=poly"]
    ((figure,),) = figures("kernel,paper\npoly,90\n", words)
    assert figure["kernel"] == "poly"
    with pytest.raises(InputError, match="picks no setting"):
        figures("solver,kernel,paper\npsvm,linear,90\n", words)
