from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from svmrepro.analysis import across_datasets as across

# Table 6 of Demšar's "Statistical Comparisons of Classifiers over Multiple Data Sets", in
# thousandths. He prints 975 twice in row 13 but ranks the two apart, hence the 975.1.
AUC = pd.DataFrame(
    {
        "plain": [763, 599, 954, 628, 882, 936, 661, 583, 775, 1000, 940, 619, 972, 957],
        "m": [768, 591, 971, 661, 888, 931, 668, 583, 838, 1000, 962, 666, 981, 978],
        "cf": [771, 590, 968, 654, 886, 916, 609, 563, 866, 1000, 965, 614, 975.1, 946],
        "m+cf": [798, 569, 967, 657, 898, 931, 685, 625, 875, 1000, 962, 669, 975, 970],
    }
).div(1000)


def ranks(scores):
    return across.ranks(scores, scores.isna())


def pairs(scores):
    return across.pairs(scores, scores.isna())


def test_the_ranks_and_their_tests_are_demsars():
    means = across.mean_ranks(ranks(AUC)).set_index("solver")["mean_rank"]
    assert means.round(3).to_dict() == {"m+cf": 1.964, "m": 2.0, "cf": 2.893, "plain": 3.143}
    assert across.friedman(ranks(AUC)).statistic == pytest.approx(10.23, abs=0.005)
    assert across.friedman(ranks(AUC)) == pytest.approx(stats.friedmanchisquare(*AUC.T.values))


def test_the_signed_ranks_are_demsars():
    (pair,) = pairs(AUC[["plain", "m"]]).itertuples()
    assert (pair.solver, pair.wins, pair.ties, pair.losses) == ("m", 10, 2, 2)
    # His smaller rank sum is 12, which is below the critical value of 21 at the 5% level.
    assert pair.ahead
    assert pair.p == pair.p_holm < 0.01


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.sampled_from([-np.inf, -3, -2, -1, 0, 1, 2, 3, 5]), min_size=1, max_size=10))
def test_wilcoxons_p_is_the_share_of_all_signs_that_are_as_extreme(gaps):
    signed = np.sign(gaps) * stats.rankdata(np.abs(gaps))
    sums = np.array(list(product([-1, 1], repeat=len(gaps)))) @ signed
    p, ahead = across.wilcoxon(np.array(gaps, float))
    assert p == pytest.approx(np.mean(abs(sums) >= abs(signed.sum())))
    assert ahead == (signed.sum() > 0)


def test_wilcoxons_p_with_a_tie_and_with_many_data_sets():
    assert across.wilcoxon(np.array([1.0, 2, 3, 4, 5, 0]))[0] == 0.0625
    gaps = np.random.default_rng(0).normal(0.2, 1, 45)
    assert across.wilcoxon(gaps)[0] == pytest.approx(stats.wilcoxon(gaps, method="exact").pvalue)


@settings(derandomize=True, max_examples=30)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=6), st.floats(0.001, 0.999))
def test_holms_values_reject_what_his_procedure_rejects(p, alpha):
    rejected = 0
    while rejected < len(p) and sorted(p)[rejected] * (len(p) - rejected) <= alpha:
        rejected += 1
    assert (across.holm(np.array(p)) <= alpha).sum() == rejected


@pytest.mark.parametrize("n_solvers", [2, 3, 4])
def test_one_data_set_fewer_than_needed_cannot_show_a_difference(n_solvers):
    needed = across.datasets_needed(n_solvers * (n_solvers - 1) // 2)
    scores = pd.DataFrame(np.outer(np.arange(1, needed + 1), np.arange(n_solvers)))
    assert pairs(scores)["p_holm"].max() < 0.05 < pairs(scores[1:])["p_holm"].min()


@pytest.mark.filterwarnings("error")
def test_scores_that_differ_by_rounding_tie():
    scores = pd.DataFrame({"a": [0.3] * 9, "b": [0.1 + 0.2] * 9, "c": [0.3] * 9})
    assert across.mean_ranks(ranks(scores))["mean_rank"].tolist() == [2, 2, 2]
    assert across.friedman(ranks(scores)).p == 1
    assert pairs(scores)[["ties", "p_holm"]].to_numpy().tolist() == [[9, 1]] * 3


def test_groups_hold_every_pair_that_does_not_differ_and_no_other():
    differing = {"ab", "ad", "bd"}
    tested = pd.DataFrame(across.compared("abcd", None), columns=["solver", "other"])
    tested["p_holm"] = [0.01 if "".join(pair) in differing else 0.5 for pair in tested.values]
    assert across.indistinguishable("abcd", tested) == [["a", "c"], ["b", "c"], ["c", "d"]]


def test_a_control_is_compared_with_each_other_solver_and_adjusted_for_that_many():
    table = across.pairs(AUC, AUC.isna(), control="plain")
    assert table[["solver", "other"]].values.tolist() == [["plain", s] for s in ("m+cf", "m", "cf")]
    assert table["p_holm"].min() == pytest.approx(3 * table["p"].min())
    assert across.indistinguishable(list(AUC), table) == [["plain", "cf"]]
