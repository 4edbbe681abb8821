from dataclasses import replace

import pandas as pd
import pytest

from svmrepro.config.folder_plan import Kind
from svmrepro.papers.upsvm.claims import judge_claims
from svmrepro.papers.upsvm.comparison import analyse_with_paper as analyse
from svmrepro.papers.upsvm.comparison import beside_platt
from svmrepro.papers.upsvm.judging import (
    DIRECTION_ONLY,
    FAILS,
    HOLDS,
    NOT_JUDGED,
    UNCLEAR,
    renamed_smos,
)
from svmrepro.papers.upsvm.time_ratios import over_upsvm
from svmrepro.report.tables import score_table
from svmrepro.workflow.folder import SavedFolder
from svmrepro.workflow.reporting import top_tables
from tests.report.builders import as_published, changed, reproduction_tables, rows

TIME = "solve_seconds"
WITHOUT_SMO = ["psvm_bias", "linear_speed_psvm", "kernel_speed_psvm"]


def with_smos(run, **recipes):
    """The run with a copy of its SMO's trials under each of these names."""
    is_smo = run.trials["solver"] == "smo"
    copies = [run.trials[is_smo].assign(solver=name) for name in recipes]
    run = replace(run, trials=pd.concat([*copies, run.trials[~is_smo]], ignore_index=True))
    return changed(run, "config", solver=recipes | {"psvm": {}, "upsvm": {}})


def analysed(**recipes):
    presets = ("circles", "gaussians")
    return {preset: analyse(with_smos(as_published(preset), **recipes)) for preset in presets}


@pytest.fixture(scope="module")
def paper():
    return analysed(smo={}, smo_platt={})


def judged(paper, preset, trials):
    edited = analyse(replace(paper[preset].run, trials=trials))
    return judge_claims(paper | {preset: edited}).set_index("id")


def test_the_claims_hold_on_the_papers_own_figures(paper):
    claims = judge_claims(paper).set_index("id")
    assert claims["verdict"].equals(claims["verdict_modern"])
    # The paper's least ratio is 13.7, which is within the noise between runs of its claim of 13.
    assert claims.loc["linear_speed_smo", "measured"].startswith("SMO takes from 13.7 (12.5–15.1)")
    assert claims.loc["linear_speed_smo", "verdict"] == UNCLEAR
    assert list(claims["verdict"].drop("linear_speed_smo")) == [HOLDS] * 11


@pytest.mark.parametrize(
    ("claim", "preset", "where", "column", "value", "verdict"),
    [
        ("psvm_bias", "circles", "solver == 'psvm'", "accuracy", 99.9, DIRECTION_ONLY),
        ("psvm_bias", "circles", "solver == 'upsvm'", "accuracy", 70.0, FAILS),
        ("linear_saturation", "circles", "C == 0.001", "status", "ok", DIRECTION_ONLY),
        ("kernel_saturation", "gaussians", "C < 1", "status", "ok", FAILS),
        ("variance_grows", "circles", "solver == 'psvm' & C == 1", "b", 0.0, DIRECTION_ONLY),
        ("variance_grows", "circles", "solver == 'psvm' & C == 100", "b", 0.0, FAILS),
        ("smo_variance", "circles", "solver == 'smo'", "b", 0.0, DIRECTION_ONLY),
        ("smo_variance", "circles", "solver == 'smo'", ["w1", "b"], 0.0, FAILS),
        ("near_bayes", "gaussians", "solver == 'upsvm'", "accuracy", 79.8, DIRECTION_ONLY),
        ("near_bayes", "gaussians", "solver == 'upsvm'", "accuracy", 70.0, FAILS),
        ("linear_speed_smo", "circles", "solver == 'smo'", TIME, 0.003, DIRECTION_ONLY),
        ("linear_speed_psvm", "circles", "solver == 'psvm'", TIME, 0.001, FAILS),
        ("kernel_speed_psvm", "gaussians", "solver == 'psvm'", TIME, 0.002, DIRECTION_ONLY),
        ("kernel_time_growth", "gaussians", "C == 0.001", TIME, 0.01, DIRECTION_ONLY),
        ("kernel_time_growth", "gaussians", "solver == 'smo' & C == 100", TIME, 0.0005, FAILS),
        ("kernel_tie", "gaussians", "solver == 'smo'", TIME, 0.0005, FAILS),
        ("kernel_speed_smo", "gaussians", "solver == 'smo'", TIME, 0.001, FAILS),
        ("kernel_speed_smo", "gaussians", "solver == 'smo'", TIME, 1.0, HOLDS),
        ("linear_speed_smo", "circles", "solver == 'smo'", TIME, 1.0, HOLDS),
        ("kernel_speed_psvm", "gaussians", "solver == 'psvm'", TIME, 0.0028, UNCLEAR),
        ("kernel_tie", "gaussians", "solver == 'smo'", TIME, 0.002, UNCLEAR),
        ("kernel_speed_smo", "gaussians", "C == 10", "status", "saturated", NOT_JUDGED),
    ],
)  # fmt: skip
def test_verdicts_follow_the_trials(paper, claim, preset, where, column, value, verdict):
    trials = paper[preset].trials.copy()
    trials.loc[trials.eval(where), column] = value
    assert judged(paper, preset, trials).loc[claim, "verdict_modern"] == verdict


def test_each_verdict_follows_its_own_smo(paper):
    trials = paper["gaussians"].trials.copy()
    trials.loc[trials["solver"] == "smo_platt", TIME] = 0.001
    claim = judged(paper, "gaussians", trials).loc["kernel_speed_smo"]
    assert (claim["verdict"], claim["verdict_modern"]) == (FAILS, HOLDS)


@pytest.mark.parametrize(
    ("recipes", "unjudged"),
    [
        ({"smo": {}}, ["verdict"]),
        ({"smo_platt": {}}, ["verdict_modern"]),
        ({"smo": {"selection": "platt"}}, ["verdict_modern"]),
        ({"smo": {"selection": "max_gain"}}, ["verdict", "verdict_modern"]),
    ],
)
def test_an_smo_is_known_by_its_rule_and_a_missing_one_is_not_judged(recipes, unjudged):
    analyses = analysed(**recipes)
    claims = judge_claims(analyses).set_index("id")
    for column in ("verdict", "verdict_modern"):
        judged_ids = list(claims.index[claims[column] != NOT_JUDGED])
        assert judged_ids == (WITHOUT_SMO if column in unjudged else list(claims.index))
    assert bool(renamed_smos(analyses["circles"])) == any(recipes.values())
    assert "not_run" not in set(analyses["circles"].comparison["verdict"])


def test_both_smos_keep_the_tables_cells_and_the_papers_times_stand_under_platts(paper):
    tables = reproduction_tables({name: one.run for name, one in paper.items()})
    assert len(tables["comparison.csv"]) == 147
    assert [len(tables[f"table{number}.csv"]) for number in (2, 3, 4)] == [28, 21, 28]
    lines = [row[1] for row in rows(score_table(beside_platt(paper["gaussians"])))]
    assert lines[:7] == ["accuracy", "paper", "time", "accuracy", "paper", "time", "paper"]


def test_our_times_and_the_papers_are_divided_alike(paper):
    ratios = over_upsvm(paper["circles"]).dropna()
    assert set(ratios["solver"]) == {"smo_platt", "psvm"}
    assert list(ratios["ratio"]) == pytest.approx(list(ratios["paper"]))


def test_an_interval_covers_a_machine_that_interrupts_only_the_long_fits(paper):
    # A program that shares the core halves a long fit's speed, but spares most short fits.
    trials = paper["gaussians"].trials.copy()
    is_long = trials[TIME] > 0.01
    trials.loc[is_long, TIME] *= 2
    trials.loc[~is_long & (trials["repeat"] == 0), TIME] *= 11
    quiet, busy = (
        over_upsvm(analysis).set_index(["solver", "C"]).loc["smo_platt", 100]
        for analysis in (
            paper["gaussians"],
            analyse(replace(paper["gaussians"].run, trials=trials)),
        )
    )
    assert busy["ratio"] == pytest.approx(2 * quiet["ratio"])
    assert busy["low"] <= quiet["ratio"]


def test_the_claims_of_format_1_are_checked_but_for_those_of_speed(tmp_path):
    runs = {preset: as_published(preset) for preset in ("circles", "gaussians")}
    today = reproduction_tables(runs)["claims.csv"]
    saved = today[["id", "claim"]].assign(measured="as it was", verdict=FAILS)
    saved.to_csv(tmp_path / "claims.csv", index=False)
    tables, remarks = top_tables(SavedFolder(Kind.UPSVM, runs), tmp_path)
    assert list(tables["claims.csv"]["verdict"]) == [HOLDS] * 6 + [FAILS] * 6
    assert "time_ratios.csv" not in tables
    assert "not checked" in remarks[0]


def test_a_lead_too_small_to_count_is_called_a_tie(paper):
    trials = paper["circles"].trials.copy()
    trials[TIME] = trials["solver"].map({"smo": 2.0, "smo_platt": 2.0, "psvm": 1.02, "upsvm": 1.0})
    claims = judged(paper, "circles", trials)
    assert claims.loc["linear_speed_psvm", "verdict"] == UNCLEAR
    assert "They tie" in claims.loc["linear_speed_psvm", "measured"]
    assert "They tie" not in claims.loc["linear_speed_smo", "measured"]


def test_a_claim_that_lacks_its_cells_names_them(paper):
    claims = judged(paper, "gaussians", paper["gaussians"].trials.query("solver != 'smo'"))
    assert list(claims.loc["kernel_tie"])[3:] == ["Needs SMO at C = 0.1 and 1.", NOT_JUDGED]
    assert claims.loc["kernel_speed_psvm", "verdict"] == HOLDS
