"""Linear UPSVM on classes of unequal size: as printed, exact, and with class weights."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from experiments.common import example_1
from experiments.studies import printed
from experiments.studies.drawing import curves, label
from experiments.studies.study import Study
from svmrepro import UPSVM
from svmrepro.datasets import Split
from svmrepro.report.figures.style import legend, panels, solver_looks
from svmrepro.report.wording import listing, rounded

_CS = (1e-4, 1e-2, 1.0)
_METHODS = {"printed": "Eqs. 23–24", "exact": "Exact solution", "weighted": "Balanced weights"}
_CURED_PERCENT = 99


def _models(sample: Split, C: float) -> dict[str, Any]:
    X, y = sample.X_train, sample.y_train
    return {
        "printed": printed.linear_upsvm(X, y, C),
        "exact": UPSVM(C, kernel="linear").fit(X, y),
        "weighted": UPSVM(C, kernel="linear", class_weight="balanced").fit(X, y),
    }


def _scores(model: Any, sample: Split, C: float) -> dict[str, float]:
    w = model.w if isinstance(model, printed.Plane) else model.coef_[0]
    errors = sample.y_train - model.decision_function(sample.X_train)
    predicted = model.predict(sample.X_test)
    recalls = [np.mean(predicted[sample.y_test == side] == side) for side in (1, -1)]
    return {
        "accuracy": 100 * np.mean(predicted == sample.y_test),
        "balanced_accuracy": 50 * sum(recalls),
        "objective": (C * errors @ errors + w @ w) / 2,
        "one_class_share": float(len(np.unique(predicted)) == 1),
    }


def measure(quick: bool) -> pd.DataFrame:
    shares, repeats = ((10, 50, 90), 2) if quick else ((5, *range(10, 100, 10), 95), 50)
    rows = []
    for share, repeat in product(shares, range(repeats)):
        sample = example_1(repeat=repeat, balance=share / 100)
        rows += [
            {"C": C, "positive_percent": share, "method": name, **_scores(model, sample, C)}
            for C in _CS
            for name, model in _models(sample, C).items()
        ]
    means = pd.DataFrame(rows).groupby(["C", "positive_percent", "method"], as_index=False).mean()
    return means.assign(samples=repeats)


def method(table: pd.DataFrame) -> str:
    return (
        f"Class +1 makes up {table.positive_percent.min()}% to {table.positive_percent.max()}% of "
        f"Example 1's training and test points, in {table.samples[0]} samples each. We compare "
        "Eqs. 23–24, the exact minimum of Eq. 19 (`UPSVM`), and `UPSVM` with "
        '`class_weight="balanced"`. Balanced accuracy is the mean of the two classes\' accuracies, '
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
        lone = (part.one_class_share.exact > 0.5).sum()
        sentences.append(
            f"At C = {C:g}, the worst balanced accuracy is {worst.printed:.1f}% as printed, "
            f"{worst.exact:.1f}% exact and {worst.weighted:.1f}% with weights. The exact solution "
            f"mostly predicts one class at {lone or 'none'} of the {len(part)} shares."
        )
    cures = cells.balanced_accuracy.min() >= _CURED_PERCENT
    sentences.append(
        f"Solving Eq. 19 exactly {'cures' if cures.exact else 'does not cure'} unequal classes. "
        f"Balanced weights {'cure' if cures.weighted else 'do not cure'} them."
    )
    return sentences


def draw(table: pd.DataFrame) -> Figure:
    figure, axes = panels(6, 3, 1.7, share_y=True)
    colours = solver_looks(["l2svm", "upsvm", "libsvm"]).values()
    looks = dict(zip(_METHODS, colours, strict=True))
    for index, (C, part) in enumerate(table.groupby("C")):
        plain, balanced = axes[index::3]
        curves(plain, part, "positive_percent", "accuracy", "method", looks)
        curves(balanced, part, "positive_percent", "balanced_accuracy", "method", looks)
        label(plain, "", "" if index else "Accuracy (%)", title=f"C = {C:g}")
        label(balanced, "Share of class +1 (%)", "" if index else "Balanced accuracy (%)")
    legend(figure, {}, {_METHODS[name]: look for name, look in looks.items()})
    return figure


STUDY = Study(
    "Unequal classes",
    "The UPSVM paper derives Eqs. 23–24 for classes of equal size. What happens when they are "
    "not, and what mends it?",
    measure,
    method,
    conclude,
    draw,
)
