import re
from types import SimpleNamespace

import pandas as pd
import pytest

from experiments.bench import DRAW, RACE_MODULES, output, race_module
from experiments.bench.__main__ import main
from experiments.bench.inputs import Inputs, within
from experiments.bench.race import COLUMNS, Match, Race, run_race


def test_no_time_is_reported_for_answers_that_differ():
    match = Match("SVM", ("peer",), lambda ours, theirs: within(ours, theirs, 0.1), 1)
    (row,) = run_race(Race("work", {"SVM": lambda: 1.0, "peer": lambda: 2.0}, [match]), budget=0)
    assert row["verdict"] == "answers differ"
    assert "ratio" not in row
    table = pd.DataFrame([row], columns=COLUMNS).assign(cpu="", versions="")
    assert "answers differ" in output.solver_tables(table)


def test_the_ratio_pairs_the_times_of_each_round(monkeypatch):
    # Each call returns its own time, the warm-up's first. The machine slows during the last round.
    monkeypatch.setattr("experiments.bench.race._timed", lambda call: (call(), None))
    calls = {"SVM": iter([0, 1, 2, 2]).__next__, "peer": iter([0, 3, 6, 4]).__next__}
    match = Match("SVM", ("peer",), lambda *_: "equal", 2.5)
    (row,) = run_race(Race("work", calls, [match]), budget=0)
    assert (row["ratio_low"], row["ratio"], row["ratio_high"]) == pytest.approx((2.2, 3, 3))
    assert row["verdict"] == "met"


@pytest.mark.filterwarnings("ignore::svmrepro.errors.DegenerateFitWarning")
@pytest.mark.parametrize("name", RACE_MODULES)
def test_in_quick_mode_every_answer_agrees_with_its_peer(name, tmp_path):
    # A race's files and its cluster last only until the module yields the next.
    by_race = [run_race(race, 0) for race in race_module(name).races(Inputs(quick=True))]
    table = pd.DataFrame([row for rows in by_race for row in rows], columns=COLUMNS)
    assert by_race
    assert all(by_race)
    assert table.ratio.notna().all(), table.agreement
    assert (table.verdict == "no target").equals(table.target.isna())

    page = tmp_path / "page.md"
    page.write_text("a\n<!-- make bench writes the solvers from here -->old<!-- to here -->\nz")
    output.replace_tables(page, "solvers", output.solver_tables(table.assign(cpu="", versions="")))
    text = page.read_text(encoding="utf-8")
    n_listed = 5 if name == "ordinary" else len(table)
    assert (text[0], text[-1], "old" in text, text.count("\n| `")) == ("a", "z", False, n_listed)


def test_the_draw_is_reported_by_its_median_and_its_worst_rows():
    match = Match("SVM", ("peer",), lambda *_: "equal", 1)
    (row,) = run_race(Race("work", {"SVM": int, "peer": int}, [match], group=DRAW), budget=0)
    ratios = [7, 1, 6, float("nan"), 3, 4, 5, 2]
    rows = [row | {"work": f"problem {ratio}", "ratio": ratio} for ratio in ratios]
    text = output.solver_tables(pd.DataFrame(rows, columns=COLUMNS).assign(cpu="", versions=""))
    assert re.findall(r"problem (\w+)", text) == ["nan", "1", "2", "3", "4"]
    assert "4.00× in the median" in text


def test_a_slow_peer_is_called_once():
    called = []
    calls = {name: lambda name=name: called.append(name) for name in ("SVM", "peer")}
    match = Match("SVM", ("peer",), lambda *_: "equal", 1)
    (row,) = run_race(Race("work", calls, [match], once=("peer",)), budget=0.001)
    assert (called.count("peer"), row["rounds"]) == (1, 1)
    assert called.count("SVM") >= 4


def test_partial_and_interrupted_runs_merge_into_the_table(tmp_path, monkeypatch, capsys):
    works = ["one", "two", "three"]

    def races(inputs):
        for work in works:
            if work == "Ctrl-C":
                raise KeyboardInterrupt
            match = Match("NewSVR", ("peer",), lambda *_: "equal", 1)
            yield Race(work, {"NewSVR": int, "peer": int}, [match], group="all")

    def run(cpu, *options):
        monkeypatch.setattr("experiments.bench.records.cpu_name", lambda: cpu)
        return main(["--quick", "--output", str(tmp_path), "--only", *options])

    def saved():
        return pd.read_csv(tmp_path / "solvers.csv")[["work", "cpu"]].agg(" ".join, axis=1).tolist()

    module = SimpleNamespace(races=races, GROUP_TARGETS={"all": 1e9})
    for user in ("__main__", "output"):
        monkeypatch.setattr(f"experiments.bench.{user}.RACE_MODULES", ("new",))
        monkeypatch.setattr(f"experiments.bench.{user}.race_module", lambda _: module)
    assert run("A", "new") == run("B", "new", "--match", "TWO") == 0
    assert saved() == ["one A", "two B", "three A"]
    printed = capsys.readouterr().out
    assert ("2. B, with numpy" in printed, "target 1e+09×, missed" in printed) == (True, True)
    assert run("B", "new", "--match", "none") == 2

    works[:] = ["four", "one", "Ctrl-C"]
    with pytest.raises(KeyboardInterrupt):
        run("C", "solvers")
    assert saved() == ["one C", "two B", "three A", "four C"]
    works.pop()
    run("D", "solvers")
    assert saved() == ["four D", "one D"]


def test_a_data_file_is_read_whole_or_noted_as_left_out(tmp_path):
    (tmp_path / "table").write_text(
        "".join(f"{i / 2},{i * i % 7},{'ab'[i % 2]}\n" for i in range(30))
    )
    inputs = Inputs(folder=tmp_path)
    X, y = inputs.dataset("table")
    assert (X[:, 0].tolist(), y[:2].tolist()) == ([i / 2 for i in range(30)], [-1, 1])
    assert (inputs.dataset("absent"), list(inputs.left_out)) == (None, ["absent"])
