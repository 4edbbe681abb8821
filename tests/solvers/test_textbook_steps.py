"""The textbook rules' step counts, on which the papers' verdicts rest."""

import pytest

from svmrepro import SVM
from tests.reference import random_problem

# Rounding decides many of these rules' choices. In these cases it does not: the counts stay the
# same when the samples change in their last digits, and so on any machine. Platt's rule has no such
# case, so test_platt.py compares each of its steps with his pseudo-code.
PINNED = [
    ("second_order", 2, "rbf", 60, 0.1, 1, 29),
    ("second_order", 2, "rbf", 60, 1, 1, 29),
    ("second_order", 2, "rbf", 120, 3, 1, 79),
    ("second_order", 2, "poly", 60, 0.1, 1, 27),
    ("second_order", 2, "rbf", 1100, 0.03, 1, 295),
    ("second_order", 2, "rbf", 1100, 0.3, 1, 229),
    ("max_violating", 2, "rbf", 60, 0.1, 1, 38),
    ("max_violating", 2, "rbf", 120, 3, 1, 104),
    ("max_violating", 2, "rbf", 120, 10, 1, 451),
    ("max_violating", 2, "linear", 60, 1, 1, 116),
    ("max_violating", 2, "poly", 60, 1, 2, 115),
    ("max_violating", 2, "rbf", 1100, 0.03, 1, 290),
    ("max_gain", 2, "rbf", 60, 0.1, 1, 31),
    ("max_gain", 2, "rbf", 60, 1, 1, 22),
    ("max_gain", 2, "rbf", 120, 3, 1, 55),
    ("max_gain", 2, "rbf", 120, 10, 1, 107),
    ("max_gain", 2, "linear", 60, 0.1, 1, 20),
    ("max_gain", 2, "linear", 60, 1, 1, 54),
    ("max_gain", 2, "poly", 60, 0.1, 1, 20),
    ("max_gain", 2, "poly", 60, 1, 2, 101),
    ("max_violating", 64, "rbf", 60, 0.1, 1, 38),
    ("max_violating", 64, "rbf", 60, 1, 1, 47),
    ("max_violating", 64, "rbf", 120, 10, 1, 191),
    ("max_violating", 64, "linear", 60, 0.1, 1, 48),
    ("max_violating", 64, "poly", 60, 1, 2, 115),
    ("second_order", 16, "rbf", 60, 1, 1, 48),
    ("second_order", 16, "rbf", 120, 3, 1, 114),
    ("second_order", 16, "rbf", 120, 10, 1, 254),
    ("second_order", 16, "linear", 60, 0.1, 1, 34),
    ("second_order", 16, "poly", 60, 0.1, 1, 53),
    ("second_order", 16, "poly", 60, 1, 2, 229),
]


@pytest.mark.filterwarnings("ignore::svmrepro.errors.DegenerateFitWarning")
@pytest.mark.parametrize(("selection", "size", "kernel", "n", "C", "p", "steps"), PINNED)
def test_a_textbook_rule_takes_its_pinned_steps(selection, size, kernel, n, C, p, steps):
    model = SVM(C, kernel=kernel, gamma=0.125, p=p, selection=selection, working_set_size=size)
    assert model.fit(*random_problem(0, n)).n_iter_ == steps
