from dataclasses import replace

import pytest

from svmrepro.papers.upsvm.claims import DIRECTION_ONLY, FAILS, HOLDS, NOT_JUDGED, judge_claims
from svmrepro.papers.upsvm.comparison import analyse_with_paper as analyse
from tests.report.builders import as_published

TIME = "solve_seconds"


@pytest.fixture(scope="module")
def paper():
    return {preset: analyse(as_published(preset)) for preset in ("circles", "gaussians")}


def judged(paper, preset, trials):
    changed = analyse(replace(paper[preset].run, trials=trials))
    return judge_claims(paper | {preset: changed}).set_index("id")


def test_every_claim_holds_on_the_papers_own_figures(paper):
    claims = judge_claims(paper).set_index("id")
    assert list(claims["verdict"]) == [HOLDS] * 12
    assert claims.loc["linear_speed_smo", "measured"].startswith("SMO takes 13.7–24.3 times")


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
        ("linear_speed_psvm", "circles", "C == 1", TIME, 0.001, FAILS),
        ("kernel_speed_psvm", "gaussians", "solver == 'psvm'", TIME, 0.002, DIRECTION_ONLY),
        ("kernel_time_growth", "gaussians", "C == 0.001", TIME, 0.01, DIRECTION_ONLY),
        ("kernel_time_growth", "gaussians", "solver == 'smo'", TIME, 0.01, FAILS),
        ("kernel_tie", "gaussians", "solver == 'smo'", TIME, 0.0005, FAILS),
        ("kernel_speed_smo", "gaussians", "solver == 'smo'", TIME, 0.001, FAILS),
        ("kernel_speed_smo", "gaussians", "C == 10", "status", "saturated", NOT_JUDGED),
    ],
)  # fmt: skip
def test_verdicts_follow_the_trials(paper, claim, preset, where, column, value, verdict):
    trials = paper[preset].trials.copy()
    trials.loc[trials.eval(where), column] = value
    assert judged(paper, preset, trials).loc[claim, "verdict"] == verdict


def test_a_lead_too_small_to_count_is_called_a_tie(paper):
    trials = paper["circles"].trials.copy()
    trials[TIME] = trials["solver"].map({"smo": 2.0, "psvm": 1.02, "upsvm": 1.0})
    claims = judged(paper, "circles", trials)
    assert claims.loc["linear_speed_psvm", "verdict"] == FAILS
    assert "They tie" in claims.loc["linear_speed_psvm", "measured"]
    assert "They tie" not in claims.loc["linear_speed_smo", "measured"]


def test_a_claim_that_lacks_its_cells_names_them(paper):
    claims = judged(paper, "gaussians", paper["gaussians"].trials.query("solver != 'smo'"))
    assert list(claims.loc["kernel_tie"])[1:] == ["Needs SMO at C = 0.1 and 1.", NOT_JUDGED]
    assert claims.loc["kernel_speed_psvm", "verdict"] == HOLDS
