"""Whether PSVM's bias at small C shows on real data, with and without scaling."""

from itertools import product

import pandas as pd
from matplotlib.figure import Figure

from experiments.common import preset
from experiments.internals import listing, style
from experiments.studies.drawing import curves, label
from experiments.studies.question import Question, half_width
from experiments.studies.sweeps import StudySweep
from svmrepro import PSVM, UPSVM

_DATASETS = {"breast_cancer": "Breast cancer", "wine": "Wine", "digits": "Digits"}
_SCALES = {"none": "unscaled", "standard": "standardised"}
_SOLVERS = {
    "psvm": PSVM(),
    "upsvm": UPSVM(),
    "upsvm_balanced": UPSVM(class_weight="balanced"),
}
_SMALL_C = 0.01


def measure(quick: bool) -> pd.DataFrame:
    folds, shuffles = (5, 1) if quick else (10, 3)
    Cs = [10.0**power for power in range(-4, 3, 3 if quick else 1)]
    scores = {}
    for name, scale in product(_DATASETS, _SCALES):
        dataset = preset(name, scale=scale, folds=folds)
        trials = StudySweep(dataset, _SOLVERS, C=Cs, repeats=folds * shuffles).trials()
        scores[name, scale] = trials.pivot(
            index=["C", "repeat"], columns="solver", values="accuracy"
        )
    fits = pd.concat(scores, names=["dataset", "scale"]).eval("upsvm_lead = upsvm - psvm")
    groups = fits.groupby(["dataset", "scale", "C"], sort=False)
    widths = groups.upsvm_lead.agg(half_width, overlap=1 / (folds - 1))
    table = groups.mean().assign(upsvm_lead_half_width=widths, folds=folds, shuffles=shuffles)
    return table.reset_index()


def method(table: pd.DataFrame) -> str:
    return (
        "Linear PSVM and UPSVM train on scikit-learn's breast cancer, wine and digits data, on the "
        f"same {table.shuffles[0]} × {table.folds[0]} stratified folds, one class against the "
        "rest. Scaling is fitted inside each training fold. The bias appears if UPSVM leads at "
        f"some C ≤ {_SMALL_C} by more than the 95% interval of the paired difference, which is "
        "corrected for overlapping folds but not for the number of comparisons. On centred "
        "features the two solvers have the same w, and PSVM only shrinks the intercept that UPSVM "
        "takes from the class sizes. So UPSVM with balanced class weights is shown too."
    )


def conclude(table: pd.DataFrame) -> list[str]:
    small = table[table.C <= _SMALL_C]
    groups = small.groupby(["dataset", "scale"], sort=False)
    sentences = [f"{_case(*key)}: {_finding(part)}" for key, part in groups]
    clear = small[small.upsvm_lead.abs() > small.upsvm_lead_half_width]
    for scale, words in _SCALES.items():
        cells = clear[clear.scale == scale]
        biased, reverse = (cells.dataset[sign * cells.upsvm_lead > 0].nunique() for sign in (1, -1))
        sentences.append(
            f"With {words} features, the bias appears on {biased or 'none'} of the "
            f"{len(_DATASETS)} data sets, and PSVM is the better one on {reverse or 'none'}."
        )
    return sentences


def _case(dataset: str, scale: str) -> str:
    return f"{_DATASETS[dataset]}, {_SCALES[scale]}"


def _finding(cells: pd.DataFrame) -> str:
    findings = []
    for sign, leader in ((1, "the bias appears. UPSVM"), (-1, "PSVM")):
        ahead = cells[sign * cells.upsvm_lead > cells.upsvm_lead_half_width]
        if len(ahead):
            most = ahead.loc[ahead.upsvm_lead.abs().idxmax()]
            findings.append(
                f"{leader} leads at C = {listing(f'{C:g}' for C in ahead.C)}, by up to "
                f"{abs(most.upsvm_lead):.1f} ± {most.upsvm_lead_half_width:.1f} points (PSVM "
                f"{most.psvm:.1f}%, UPSVM {most.upsvm:.1f}%, UPSVM with weights "
                f"{most.upsvm_balanced:.1f}%)."
            )
    widest = cells.upsvm_lead.abs().max()
    return " ".join(findings) or f"no clear difference; the means lie within {widest:.1f} points."


def draw(table: pd.DataFrame) -> Figure:
    figure, axes = style.panels(6, 3, 1.6)
    looks = style.solver_looks(["psvm", "upsvm"])
    weighted = {**looks["upsvm"], "linestyle": ":", "markerfacecolor": "white"}
    long = table.melt(["dataset", "scale", "C"], list(_SOLVERS), "solver", "accuracy")
    for unscaled, scaled in zip(axes[:3], axes[3:], strict=True):
        scaled.sharey(unscaled)
    for index, (scale, dataset) in enumerate(product(_SCALES, _DATASETS)):
        part = long[(long.dataset == dataset) & (long.scale == scale)]
        curves(axes[index], part, "C", "accuracy", "solver", {"upsvm_balanced": weighted, **looks})
        label(axes[index], "C", "" if index % 3 else "Accuracy (%)", "x", _case(dataset, scale))
    style.legend(figure, looks, {"UPSVM, balanced weights": weighted})
    return figure


STUDY = Question(
    "PSVM's bias on real data",
    "In the UPSVM paper's examples, PSVM loses accuracy at small C because it penalises its "
    "intercept. Does that happen on real data, with and without scaling?",
    measure,
    method,
    conclude,
    draw,
)
