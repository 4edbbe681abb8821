import json
import shutil

import numpy as np
import pandas as pd
import pytest

from svmrepro.cli import main
from svmrepro.common.files import read_csv
from svmrepro.config import sweep_jobs
from svmrepro.errors import InputError
from svmrepro.harness.storage.lock import lock_folder
from svmrepro.workflow import reporting

SWEEP = ["solver=[upsvm,psvm]", "C=[0.1,1]", "repeats=3", "dataset.folds=3", "n_jobs=1"]
NAMES = ["a_$&", "b"]


def write_table(path, seed, n_rows=45):
    rng = np.random.default_rng(seed)
    y = np.arange(n_rows) % 2
    table = pd.DataFrame(rng.normal(size=(n_rows, 3)) + y[:, None], columns=["u", "v", "w"])
    table.assign(kind=np.array(["no", "yes"])[y]).to_csv(path, index=False)


def run(folder, *words):
    sets = f"dataset.path={folder / 'sets'}"
    return main(["run", "dataset=file", sets, *SWEEP, f"output={folder / 'out'}", *words])


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    (folder / "sets").mkdir()
    for seed, name in enumerate(NAMES):
        write_table(folder / "sets" / f"{name}.csv", seed)
    (folder / "sets" / "README.txt").write_text("These are my data.\n")
    (folder / "paper.csv").write_text("dataset,solver,C,paper\nb,upsvm,1,5.0\n")
    assert run(folder, "repeats=6", f"published={folder / 'paper.csv'}") == 0
    return folder


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


def test_the_tables_above_follow_each_data_sets_trials(finished):
    scores = read_csv(finished / "out" / "datasets.csv")
    assert list(scores) == ["dataset", "solver", "score", "sd"]
    assert scores["dataset"].unique().tolist() == NAMES
    for row in scores.itertuples():
        trials = read_csv(finished / "out" / row.dataset / "trials.csv")
        by_C = trials[trials["solver"] == row.solver].groupby("C")["accuracy"]
        best = read_csv(finished / "out" / row.dataset / "best.csv").set_index("solver")
        assert best["accuracy"][row.solver] == pytest.approx(by_C.mean().max())
        assert row.score == best["corrected"][row.solver] <= by_C.mean().max() + 1e-9
        assert row.sd == pytest.approx(by_C.std().mean(), rel=0.3)
    assert read_csv(finished / "out" / "ranks.csv")["mean_rank"].sum() == 3
    (pair,) = read_csv(finished / "out" / "pairs.csv").to_dict("records")
    assert list(pair) == ["solver", "other", "wins", "ties", "losses", "p", "p_holm"]
    assert pair["wins"] + pair["ties"] + pair["losses"] == 2
    assert read_csv(finished / "out" / "comparison.csv")["verdict"].tolist() == ["differs"]


def test_the_report_says_what_cannot_be_concluded(finished):
    page = (finished / "out" / "report.md").read_text(encoding="utf-8")
    assert "too few data sets" in page
    assert "chosen on the test rows, and its score is corrected" in page
    assert (finished / "out" / "figures" / "critical_difference.pdf").is_file()
    rows = (finished / "out" / "table.tex").read_text(encoding="utf-8").splitlines()
    (first,) = [row for row in rows if row.startswith(r"a\_\$\& &")]
    assert r"\textbf{" in first


def test_the_same_command_reuses_every_trial(copy, capsys):
    assert run(copy) == 0
    assert capsys.readouterr().out.count("Reused 12 of 12 trials") == 2
    assert not (copy / "out" / "comparison.csv").exists()


def test_a_repeated_study_writes_only_the_reports_that_would_differ(copy, monkeypatch, capsys):
    written, write = [], reporting.write_report
    monkeypatch.setattr(
        reporting, "write_report", lambda to, *rest: written.append(to.name) or write(to, *rest)
    )
    assert (run(copy), written) == (0, [*NAMES, "out"])
    shown = capsys.readouterr().out.partition("2 solvers on 2 data sets")[2]
    assert (run(copy), written[3:]) == (0, [])
    assert "Conclusion" in shown
    assert capsys.readouterr().out.endswith(shown)
    (copy / "out" / "ranks.csv").unlink()
    assert (run(copy), written[3:]) == (0, ["out"])
    assert (run(copy, "C=1"), written[4:]) == (0, [*NAMES, "out"])
    (copy / "out" / "b" / "summary.csv").unlink()
    assert (run(copy, "C=1"), written[7:]) == (0, ["b"])


def test_verify_finds_an_edited_rank_and_report_mends_it(copy, capsys):
    ranks, verify = copy / "out" / "ranks.csv", ["verify", str(copy / "out"), "n_jobs=1"]
    before = ranks.read_text()
    ranks.unlink()
    assert main(verify) == 1
    assert "ranks.csv" in capsys.readouterr().out
    assert main(["report", str(copy / "out")]) == 0
    assert ranks.read_text() == before
    assert main([*verify, f"dataset.path={copy / 'sets'}"]) == 0


def test_a_bad_file_is_named_before_anything_is_trained_or_written(copy, capsys):
    shutil.rmtree(copy / "out")
    (copy / "sets" / "z.csv").write_text("u,kind\n1,a\n2,a\n")
    assert run(copy) == 2
    assert "Data set z" in capsys.readouterr().err
    assert not (copy / "out").exists()


def test_runs_of_unlike_sweeps_are_not_compared(copy, capsys):
    config = copy / "out" / "b" / "config.yaml"
    config.write_text(config.read_text().replace("seed: 0", "seed: 1"))
    assert main(["report", str(copy / "out")]) == 2
    assert "different sweeps" in capsys.readouterr().err
    (copy / "out" / "study.json").write_text(json.dumps({"datasets": ["../sets"]}))
    assert main(["report", str(copy / "out")]) == 2
    assert "not the name of a sub-folder" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("run", "out"),
        ("run", "out/b"),
        ("reproduce", "out"),
        ("reproduce", "out/b"),
        ("run dataset=[wine,digits]", "out/b"),
        ("run dataset=[wine,digits]", "holder"),
    ],
)
def test_no_run_replaces_a_part_of_another(copy, capsys, command, output):
    shutil.copytree(copy / "out", copy / "holder" / "wine")
    before = {path: path.is_file() and path.read_bytes() for path in copy.rglob("*")}
    assert main([*command.split(), "n_jobs=1", f"output={copy / output}"]) == 2
    assert "Choose another output" in capsys.readouterr().err
    assert {path: path.is_file() and path.read_bytes() for path in copy.rglob("*")} == before


def test_one_lock_keeps_every_command_out_of_a_study(copy, capsys):
    with lock_folder(copy / "out"):
        other_sets = ["run", "dataset=[wine,digits]", "n_jobs=1", f"output={copy / 'out'}"]
        for command in (other_sets, ["report", f"{copy}/out"], ["report", f"{copy}/out/b"]):
            assert main(command) == 2
            assert "Another run is using" in capsys.readouterr().err


def test_outputs_and_published_figures_among_the_data_are_no_data_sets(copy):
    for path in (copy / "out").iterdir():
        path.rename(copy / "sets" / path.name)
    (copy / "paper.csv").rename(published := copy / "sets" / "paper.csv")
    words = ["dataset=file", f"dataset.path={copy / 'sets'}", f"published={published}", *SWEEP]
    assert [job.config.dataset["name"] for job in sweep_jobs(words)] == NAMES


def test_a_folders_test_files_go_with_their_data_sets(tmp_path):
    for name in ("a", "a.t.bz2", "adult.data", "adult.test", "x.csv", "x.arff", "y.csv.gz", ".z"):
        (tmp_path / name).touch()
    jobs = sweep_jobs(["dataset=file", f"dataset.path={tmp_path}"])
    tests = {job.output.name: job.config.dataset["test_path"] for job in jobs}
    paired = {"a": str(tmp_path / "a.t.bz2"), "adult": str(tmp_path / "adult.test")}
    assert tests == paired | dict.fromkeys(["x.arff", "x.csv", "y"])


def test_a_list_gives_a_sub_folder_for_each_data_set():
    jobs = sweep_jobs(["dataset=[wine,circles]", "output=out"])
    assert [job.output.as_posix() for job in jobs] == ["out/wine", "out/circles"]
    with pytest.raises(InputError, match="wine twice"):
        sweep_jobs(["dataset=[wine,wine]"])
    with pytest.raises(InputError, match="Did you mean digits"):
        sweep_jobs(["dataset=[wine,digit]"])
