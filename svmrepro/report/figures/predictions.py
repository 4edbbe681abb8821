"""Figures of the test rows' predictions: ROC and precision–recall, and a regression's fit."""

from typing import Any

import numpy as np
import pandas as pd

from svmrepro.analysis.sweep import Analysis
from svmrepro.common.text import listing
from svmrepro.report.document import Picture
from svmrepro.report.figures import style
from svmrepro.report.wording import solver_name

_STEPS = np.linspace(0, 1, 501)
_MOST_POINTS = 2000
_CHANCE: dict[str, Any] = style.BAYES | {"color": "#888888"}


@style.styled
def roc_figure(analysis: Analysis) -> Picture | None:
    """Draw both curves of each solver that gives decision values or probabilities."""
    positive = analysis.run.positive
    if positive is None or (rows := analysis.run.predictions()) is None or "score" not in rows:
        return None
    if (rows := rows.dropna(subset="score").assign(hit=rows["label"] == positive))[
        "hit"
    ].nunique() < 2:
        return None
    figure, (roc, precision) = style.panels(2, 2, 3.0)
    # A single test row has no curve, and neither has a test set of one class.
    is_pooled = (rows.groupby("repeat")["hit"].nunique() < 2).any()
    looks = {
        s: {"color": look["color"]} for s, look in style.solver_looks(analysis.solvers).items()
    }
    looks = {solver: look for solver, look in looks.items() if (rows["solver"] == solver).any()}
    for solver, look in looks.items():
        own = rows[rows["solver"] == solver]
        tests = [own] if is_pooled else [test for _, test in own.groupby("repeat")]
        recalls, precisions = np.mean([curves_of(t["hit"], t["score"]) for t in tests], axis=0)
        roc.plot([0, *_STEPS], [0, *recalls], **look)
        precision.plot(_STEPS, precisions, **look)
    roc.plot([0, 1], [0, 1], **_CHANCE)
    precision.axhline(rows["hit"].mean(), **_CHANCE)
    roc.set(title="ROC", xlabel="False positive rate", ylabel="True positive rate")
    precision.set(title="Precision–recall", xlabel="Recall", ylabel="Precision")
    for ax in (roc, precision):
        ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), box_aspect=1)
    style.legend(figure, looks, {"chance": _CHANCE})
    how = "over all test rows together" if is_pooled else "averaged over the test sets"
    caption = f"Curves for class {positive} at each solver's chosen setting, {how}."
    if absent := [solver_name(s) for s in analysis.best["solver"] if s not in looks]:
        caption += f" There are no decision values or probabilities from {listing(absent)}."
    return style.picture(figure, "roc", caption)


def curves_of(is_positive: pd.Series, scores: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """The recall at each step of the false positive rate, and the precision at each of recall."""
    order = np.argsort(-scores.to_numpy(), kind="stable")
    # Rows with equal scores pass a threshold together.
    ends = np.flatnonzero(np.diff(scores.to_numpy()[order], append=-np.inf))
    hits = is_positive.to_numpy()[order].cumsum()[ends]
    recall, false_rate = hits / hits[-1], (ends + 1 - hits) / (len(order) - hits[-1])
    first_to_reach = np.searchsorted(recall, _STEPS.clip(1e-9))
    return np.interp(_STEPS, [0, *false_rate], [0, *recall]), (hits / (ends + 1))[first_to_reach]


@style.styled
def fit_figure(analysis: Analysis) -> Picture | None:
    """Draw predicted against true values, in a panel for each solver."""
    if not analysis.data or analysis.data.classes or (rows := analysis.run.predictions()) is None:
        return None
    rows = rows.drop_duplicates(["solver", "row"])
    looks = style.solver_looks(analysis.solvers)
    solvers = [solver for solver in looks if (rows["solver"] == solver).any()]
    per_row = 2 if len(solvers) in (2, 4) else 3
    figure, axes = style.panels(len(solvers), per_row, 2.9 if per_row == 2 else 2.3, share_y=True)
    name = style.short(analysis.data.label)
    ends = np.quantile(rows[["label", "prediction"]], [0, 1])
    for number, (ax, solver) in enumerate(zip(axes, solvers, strict=True)):
        own = rows[rows["solver"] == solver]
        own = own.iloc[:: -(-len(own) // _MOST_POINTS)]
        ax.plot(
            own["label"],
            own["prediction"],
            ".",
            color=looks[solver]["color"],
            alpha=0.5,
            markeredgewidth=0,
            markersize=5,
        )
        ax.plot(ends, ends, **_CHANCE)
        ax.set(title=style.short(solver_name(solver)), xlabel=f"True {name}", box_aspect=1)
        ax.set_ylabel(f"Predicted {name}" * (number % per_row == 0))
    caption = (
        f"Each test row's first prediction against its true value, for up to {_MOST_POINTS:,} "
        "rows. A perfect prediction lies on the dashed line."
    )
    return style.picture(figure, "predicted", caption)
