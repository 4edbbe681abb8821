from functools import partial

import pandas as pd
import pytest

from experiments.bench import losses, margin, output, proximal
from experiments.bench.inputs import Inputs, within
from experiments.bench.race import COLUMNS, Match, Race, run_race
from experiments.common import save_figure


def test_no_time_is_reported_for_answers_that_differ():
    match = Match("SVM", ("peer",), lambda ours, theirs: within(ours, theirs, 0.1), 1)
    (row,) = run_race(Race("work", {"SVM": lambda: 1.0, "peer": lambda: 2.0}, [match]), budget=0)
    assert row["verdict"] == "answers differ"
    assert "ratio" not in row
    assert "answers differ" in output.solver_tables(pd.DataFrame([row], columns=COLUMNS))


def test_the_ratio_pairs_the_times_of_each_round(monkeypatch):
    # Each call returns its own time, the warm-up's first. The machine slows during the last round.
    monkeypatch.setattr("experiments.bench.race._timed", lambda call: (call(), None))
    calls = {"SVM": iter([0, 1, 2, 2]).__next__, "peer": iter([0, 3, 6, 4]).__next__}
    match = Match("SVM", ("peer",), lambda *_: "equal", 2.5)
    (row,) = run_race(Race("work", calls, [match]), budget=0)
    assert (row["ratio_low"], row["ratio"], row["ratio_high"]) == pytest.approx((2.2, 3, 3))
    assert row["verdict"] == "met"


@pytest.mark.filterwarnings("ignore::svmrepro.errors.DegenerateFitWarning")
def test_in_quick_mode_every_answer_agrees_with_its_peer(tmp_path):
    races = [race for part in (proximal, margin, losses) for race in part.races(Inputs(quick=True))]
    table = pd.DataFrame([row for race in races for row in run_race(race, 0)], columns=COLUMNS)
    assert len(table) >= len(races)
    assert table.ratio.notna().all(), table.agreement
    assert (table.verdict == "no target").equals(table.target.isna())
    save_figure(tmp_path / "solvers.png", partial(output.draw, table))

    page = tmp_path / "page.md"
    page.write_text("a\n<!-- make bench writes the solvers from here -->old<!-- to here -->\nz")
    output.replace_tables(page, "solvers", output.solver_tables(table))
    text = page.read_text(encoding="utf-8")
    assert (text[0], text[-1], "old" in text, text.count("\n| `")) == ("a", "z", False, len(table))
