"""Linear UPSVM on classes of unequal size: as printed, exact, and with class weights.

The harness records neither the objective nor whether the test set's predictions are all one class,
so those are computed from the models. The equations are those of the UPSVM paper.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from experiments.common import preset
from experiments.internals import Split, listing, rounded, style
from experiments.studies.drawing import curves, label
from experiments.studies.printed import AsPrinted
from experiments.studies.question import Question
from experiments.studies.sweeps import StudySweep
from svmrepro import UPSVM

_CS = (1e-4, 1e-2, 1.0)
_METHODS = {"printed": "Eqs. 23–24", "exact": "Exact solution", "weighted": "Balanced weights"}
_CURED_PERCENT = 99
_SOLVERS = {
    "printed": AsPrinted(method="upsvm"),
    "exact": UPSVM(),
    "weighted": UPSVM(class_weight="balanced"),
}


def _objective_and_one_class(model: Any, split: Split) -> dict[str, float]:
    w, errors = np.ravel(model.coef_), split.y_train - model.decision_function(split.X_train)
    return {
        "objective": (model.C * errors @ errors + w @ w) / 2,
        "one_class_share": float(len(np.unique(model.predict(split.X_test))) == 1),
    }


def measure(quick: bool) -> pd.DataFrame:
    shares, repeats = ((10, 50, 90), 2) if quick else ((5, *range(10, 100, 10), 95), 50)
    trials = []
    for share in shares:
        dataset = preset("circles", balance=share / 100)
        sweep = StudySweep(dataset, _SOLVERS, C=_CS, repeats=repeats, key_columns=["method"])
        fits = sweep.trials().merge(sweep.inspect(_objective_and_one_class))
        trials.append(fits.assign(positive_percent=share))
    groups = pd.concat(trials).groupby(["C", "positive_percent", "method"], as_index=False)
    means = groups[["accuracy", "balanced_accuracy", "objective", "one_class_share"]].mean()
    return means.assign(samples=repeats)


def method(table: pd.DataFrame) -> str:
    return (
        f"Class +1 makes up {table.positive_percent.min()}% to {table.positive_percent.max()}% of "
        f"Example 1's training and test samples, in {table.samples[0]} repeats each. We compare "
        "Eqs. 23–24, the exact minimum of Eq. 19 (UPSVM), and UPSVM with "
        'class_weight="balanced". Balanced accuracy is the mean of the two classes\' accuracies, '
        f"so one class for all scores 50%. A cure keeps it at {_CURED_PERCENT}% or more throughout."
    )


def conclude(table: pd.DataFrame) -> list[str]:
    cells = table.pivot(index=["C", "positive_percent"], columns="method")
    ratio = cells.objective.printed / cells.objective.exact
    minimal = np.isclose(ratio, 1, rtol=1e-9)
    shares = ratio.index.get_level_values("positive_percent")
    agreeing = listing(f"{share}%" for share in shares[minimal].unique())
    where = f"a share of {agreeing}" if agreeing else "no share"
    sentences = [
        f"Eqs. 23–24 reach the minimum of Eq. 19 at {where}. Elsewhere their objective is up to "
        f"{rounded(ratio.max())} times the minimum."
    ]
    for C, part in cells.groupby("C"):
        worst = part.balanced_accuracy.min()
        n_one_class = (part.one_class_share.exact > 0.5).sum()
        sentences.append(
            f"At C = {C:g}, the worst balanced accuracy is {worst.printed:.1f}% as printed, "
            f"{worst.exact:.1f}% exact and {worst.weighted:.1f}% with weights. The exact solution "
            f"mostly predicts one class at {n_one_class or 'none'} of the {len(part)} shares."
        )
    cures = cells.balanced_accuracy.min() >= _CURED_PERCENT
    sentences.append(
        f"Solving Eq. 19 exactly {'cures' if cures.exact else 'does not cure'} unequal classes. "
        f"Balanced weights {'cure' if cures.weighted else 'do not cure'} them."
    )
    return sentences


def draw(table: pd.DataFrame) -> Figure:
    figure, axes = style.panels(6, 3, 1.7, share_y=True)
    colours = style.solver_looks(["l2svm", "upsvm", "libsvm"]).values()
    looks = dict(zip(_METHODS, colours, strict=True))
    for index, (C, part) in enumerate(table.groupby("C")):
        plain, balanced = axes[index::3]
        curves(plain, part, "positive_percent", "accuracy", "method", looks)
        curves(balanced, part, "positive_percent", "balanced_accuracy", "method", looks)
        label(plain, "", "" if index else "Accuracy (%)", title=f"C = {C:g}")
        label(balanced, "Share of class +1 (%)", "" if index else "Balanced accuracy (%)")
    style.legend(figure, {}, {_METHODS[name]: look for name, look in looks.items()})
    return figure


STUDY = Question(
    "Unequal classes",
    "The UPSVM paper derives Eqs. 23–24 for classes of equal size. What happens when they are "
    "not, and what mends it?",
    measure,
    method,
    conclude,
    draw,
)
