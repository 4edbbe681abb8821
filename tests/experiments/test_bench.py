import ast
import json
from concurrent.futures import BrokenExecutor, Future
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from experiments.bench import JOBS, PAST_MEMORY, job_module, output, scripts, tuning, worker
from experiments.bench import __main__ as command
from experiments.bench.inputs import Inputs, within
from experiments.bench.race import (
    INTELEX,
    Match,
    MissingInputError,
    Race,
    ShortfallError,
    Task,
    require,
    run_race,
    run_task,
)
from experiments.common import ROOT

EQUAL = Match("SVM", "peer", lambda *_: "equal", 2.5)


@pytest.fixture
def race(monkeypatch):
    """Runs a race whose calls return their own times, the first call's first."""
    monkeypatch.setattr("experiments.bench.race._timed", lambda call: (call(), None))
    monkeypatch.setattr("experiments.bench.race._first_call", lambda call, *_: call())

    def run(times, match=EQUAL):
        calls = {name: iter(own).__next__ for name, own in times.items()}
        (row,) = run_race(Race(calls, [match], seconds=0))
        return row

    return run


def test_the_ratio_pairs_the_times_of_each_round(race):
    row = race({"SVM": [0, 1, 2, 2], "peer": [0, 3, 6, 4]})  # the machine slows in the last round
    assert (row["ratio_low"], row["ratio"], row["ratio_high"]) == pytest.approx((2.2, 3, 3))
    assert row["verdict"] == "met"


def test_a_slow_peer_is_called_once(race):
    row = race({"SVM": [0, 1, 2, 4], "peer": [4]})
    assert (row["ratio"], row["rounds"], row["verdict"]) == (2, 1, "missed")


@pytest.mark.parametrize(("seconds", "shown"), [(4, 2), (9, None)])
def test_intelex_is_shown_where_it_is_the_fastest_peer(race, seconds, shown):
    assert race({"SVM": [2], "peer": [8], INTELEX: [seconds]}).get("intelex_ratio") == shown


def test_an_approximate_method_that_falls_short_misses_however_fast_it_is(race):
    match = EQUAL._replace(agree=lambda *_: require(False, "accuracy 80", ShortfallError))
    row = race({"SVM": [2], "peer": [80]}, match)
    assert (row["ratio"], row["verdict"], row["finding"]) == (40, "missed", "accuracy 80")


def test_no_time_is_reported_for_answers_that_differ():
    match = Match("SVM", "peer", lambda ours, theirs: within(ours, theirs, 0.1), 1)
    (row,) = run_race(Race({"SVM": lambda: 1.0, "peer": lambda: 2.0}, [match], seconds=0))
    assert row["verdict"] == "answers differ"
    assert "ratio" not in row


@pytest.mark.parametrize("job", [job for job in (*JOBS, PAST_MEMORY) if job != "harness"])
def test_in_quick_mode_every_answer_agrees_with_its_peer(job, tmp_path, monkeypatch, capsys):
    def run_here(command, env):
        exec(command[-1], {})
        return capsys.readouterr().out

    # Four new processes would take longer than all the races.
    monkeypatch.setattr(scripts, "subprocess", SimpleNamespace(check_output=run_here))
    tasks = job_module(job).tasks(Inputs(quick=True))
    rows = [
        {"job": job, "group": task.group.name, "work": task.work} | row
        for task in tasks
        for row in run_task(task, quick=True)
        if row["verdict"] != "left out"  # for want of a data file or of intelex
    ]
    table = pd.DataFrame(rows, columns=output.COLUMNS)
    assert rows
    assert table.ratio.notna().all(), table.finding[table.ratio.isna()].tolist()

    command._save(
        tmp_path, rows, {"date": "", "minutes": 1, "commits": ["c"], "machine": "", "versions": []}
    )
    assert output._rows_table(output.read(tmp_path)[0]).count("\n| `") == len(rows)


@pytest.fixture
def bench(tmp_path, monkeypatch):
    """The command, on one job whose tasks the test chooses, and with tmp_path as the project."""
    job = SimpleNamespace(__doc__="Title\n\nMethod.", works={}, called=[])

    def rows_of(work):
        job.called.append(work)
        if isinstance(ratio := job.works[work], BaseException):
            raise ratio
        row = {"ours": "SVRCV", "against": "peer", "ratio": ratio, "target": 15, "seconds": 1}
        return [row | {"peer_seconds": ratio, "verdict": "met" if ratio >= 15 else "missed"}]

    def submit(function, *arguments):
        future = Future()
        task = list(job.tasks(None))[arguments[1]]
        if task.work == "crash":
            future.set_exception(BrokenExecutor())
        else:
            future.set_result(run_task(task, quick=True))
        return future

    job.tasks = lambda _: (Task(w, lambda w=w: rows_of(w), tuning.REGRESSION) for w in job.works)
    pool = SimpleNamespace(submit=submit, shutdown=int)
    monkeypatch.setattr(worker, "ProcessPoolExecutor", lambda *_: pool)
    for module in worker, output:
        monkeypatch.setattr(module, "job_module", lambda _: job)
    monkeypatch.setattr(output, "save_figure", lambda *_: None)
    for name, value in ("JOBS", ("tuning",)), ("ROOT", tmp_path):
        monkeypatch.setattr(command, name, value)
    monkeypatch.setattr(command, "_PUBLISHED", tmp_path / "published")
    monkeypatch.setattr(command, "_SCRATCH", tmp_path / "scratch")
    (tmp_path / "README.md").write_text("a<!-- bench: headline -->old<!-- bench: end -->z")
    job.read = lambda name: (tmp_path / name).read_text(encoding="utf-8")
    return job


def test_a_whole_run_publishes_its_means_and_its_misses(bench):
    bench.works = {"wine": 80, "iris": 5}
    assert command.main([]) == 0
    page, readme = bench.read("published/README.md"), bench.read("README.md")
    assert "| SVRCV | 2 | **20.0×** | 5.00× | ≥ 30× | **missed** |" in page
    assert (page.count("| iris |"), page.count("| wine |")) == (2, 1)  # a miss is listed first too
    assert "| `GridSearchCV(SVR)` | 20.0× | 5.00× | 2 of 3 |" in readme
    assert (readme[0], readme[-1], "old" in readme) == ("a", "z", False)


@pytest.mark.parametrize("options", [["--quick"], ["--match", "WINE"], []])
def test_a_partial_run_publishes_nothing(bench, tmp_path, options):
    bench.works = {"wine": 80} | ({} if options else {"a9a": MissingInputError("pass --data")})
    assert command.main(options) == 0
    assert "old" in bench.read("README.md")
    assert not (tmp_path / "published").exists()
    assert command.main(["--match", "none"]) == 2


def test_a_run_outlives_its_tasks_and_resumes_after_ctrl_c(bench):
    bench.works = {"one": 20, "two": ValueError("odd"), "crash": 0, "four": KeyboardInterrupt()}
    with pytest.raises(KeyboardInterrupt):
        command.main([])
    saved = output.read(command._SCRATCH)[0]
    assert saved.verdict.tolist() == ["met", "failed", "failed"]

    bench.works, bench.called = dict.fromkeys(bench.works, 30), []
    assert command.main(["--resume"]) == 1
    assert bench.called == ["two", "four"]
    assert output.read(command._PUBLISHED)[0].ratio.fillna(0).tolist() == [20, 30, 0, 30]
    assert "| SVRCV | 3 of 4 |" in bench.read("published/README.md")

    run = json.loads(bench.read("scratch/run.json")) | {"machine": "another"}
    (command._SCRATCH / "run.json").write_text(json.dumps(run))
    with pytest.raises(SystemExit, match="another machine"):
        command.main(["--resume"])


def test_a_race_runs_in_a_worker():
    ((row,),) = worker.measure(["training"], Inputs(quick=True), "nusvr, digits", set())
    assert (row["ours"], row["work"], row["ratio"] > 0) == ("NuSVR", "digits", True)


def test_a_long_section_lists_its_worst_rows(bench, monkeypatch):
    monkeypatch.setattr(output, "_MOST_ROWS", 11)
    bench.works = {f"problem {ratio}": ratio for ratio in range(32, 20, -1)}
    command.main([])
    listed = [
        line.split(" | ")[1]
        for line in bench.read("published/README.md").splitlines()
        if "| `" in line
    ]
    assert listed == [f"problem {ratio}" for ratio in range(21, 31)]


def test_the_figure_has_every_ratio_and_each_mean():
    table = pd.DataFrame(
        {"group": "a", "ratio": [2, 8, np.nan], "verdict": ["missed", "met", "failed"]}
    )
    lines = output.draw(table).axes[0].lines[1:]
    assert [list(line.get_xdata()) for line in lines] == [[8], [2], [pytest.approx(4)]]


def test_a_data_file_is_read_whole_or_left_out(tmp_path):
    (tmp_path / "table").write_text(
        "".join(f"{i / 2},{i * i % 7},{'ab'[i % 2]}\n" for i in range(30))
    )
    inputs = Inputs(folder=tmp_path)
    X, y = inputs.dataset("table")
    assert (X[:, 0].tolist(), y[:2].tolist()) == ([i / 2 for i in range(30)], [-1, 1])
    (row,) = run_task(Task("work", lambda: inputs.dataset("absent")), quick=True)
    assert (row["verdict"], "absent" in row["finding"]) == ("left out", True)


def test_private_names_are_imported_only_where_a_reason_is_given():
    importers = {
        path.name
        for path in (ROOT / "experiments").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom)
        and node.module.startswith("svmrepro.")
        and node.module != "svmrepro.errors"
        and [name.name for name in node.names] != ["load_dataset"]
    }
    assert importers == {"internals.py", "coverage.py"}
