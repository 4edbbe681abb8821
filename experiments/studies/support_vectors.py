"""How the free and the bounded support vectors grow with the training set.

The harness does not count the two kinds apart, so they are read from the models.
"""

import pandas as pd
from matplotlib.figure import Figure

from experiments.common import EXAMPLE_2_SIGMA2, preset
from experiments.internals import Split, bayes_accuracy, span, style
from experiments.studies.drawing import curves, label, shades
from experiments.studies.question import Question, exponent, verdict
from experiments.studies.sweeps import StudySweep
from svmrepro import SVM

_REACHED_POINTS = 1


def _support_counts(model: SVM, _split: Split) -> dict[str, int]:
    return {"free": len(model.free_support_), "bounded": len(model.bounded_support_)}


def measure(quick: bool) -> pd.DataFrame:
    solvers, counts = {"svm": SVM()}, []
    for n in (250 * 2**doublings for doublings in range(3 if quick else 7)):
        # A share is noisiest on the small training sets, which are also the cheap ones.
        dataset, repeats = preset("gaussians", n_train=n), 2 if quick else max(3, 20_000 // n)
        sweep = StudySweep(
            dataset, solvers, C=[1, 10, 100], repeats=repeats, sigma2=EXAMPLE_2_SIGMA2
        )
        counts.append(sweep.inspect(_support_counts).assign(n=n))
    groups = pd.concat(counts).groupby(["C", "n"])[["free", "bounded"]]
    table = groups.mean().assign(samples=groups.size()).reset_index()
    best = bayes_accuracy(preset("gaussians"))
    assert best is not None
    return table.assign(
        bounded_percent=100 * table.bounded / table.n,
        total_percent=100 * (table.free + table.bounded) / table.n,
        bayes_error=100 - best,
    )


def method(table: pd.DataFrame) -> str:
    return (
        f"SVM trains on {table.n.min():,} to {table.n.max():,} samples of Example 2, with its "
        f"kernel. The counts are means over at least {table.samples.min()} repeats. The RBF kernel "
        "can come as close to the Bayes rule as one likes, so B is the Bayes error. A share has "
        f"reached 2B if it is within {_REACHED_POINTS} point of it."
    )


def conclude(table: pd.DataFrame) -> list[str]:
    B = table.bayes_error[0]
    first, last = (table[table.n == n].set_index("C") for n in (table.n.min(), table.n.max()))
    start, end = ((part.total_percent - 2 * B).abs() for part in (first, last))
    if (end <= _REACHED_POINTS).all():
        outcome = "reached 2B at every C"
    else:
        outcome = (
            f"moved towards 2B at {(end < start).sum() or 'none'} of the {len(end)} values of C, "
            f"and reached it at {(end <= _REACHED_POINTS).sum() or 'none'}: it ends {span(end)} "
            "points away"
        )
    free, bounded = (
        span(exponent(part.n, part[kind]) for _, part in table.groupby("C"))
        for kind in ("free", "bounded")
    )
    return [
        f"B is {B:.2f}%. The bounded support vectors are never fewer than "
        f"{table.bounded_percent.min():.1f}% of the samples, so the claim of at least Bn "
        f"{verdict(table.bounded_percent.min() >= B)}.",
        f"All support vectors are {span(first.total_percent)}% of the samples at "
        f"n = {table.n.min():,} and {span(last.total_percent)}% at n = {table.n.max():,}, against "
        f"2B = {2 * B:.1f}%. The share has {outcome}. No finite n can refute a limit.",
        f"The bounded ones grow as n to the power {bounded}, and the free ones to the power "
        f"{free}. At the largest n, {last.free.min():.0f} to {last.free.max():.0f} are free.",
    ]


def draw(table: pd.DataFrame) -> Figure:
    figure, (total, bounded, free) = style.panels(3, 3, 1.9)
    looks, B = shades(table.C), table.bayes_error[0]
    dotted = {**style.BAYES, "linestyle": ":"}
    for panel, column, name in ((total, "total", "All"), (bounded, "bounded", "Bounded")):
        curves(panel, table, "n", f"{column}_percent", "C", looks)
        panel.axhline(B, **dotted)
        panel.axhline(2 * B, **style.BAYES)
        panel.set_ylim(0, 1.1 * table.total_percent.max())
        label(panel, "Training samples n", "Support vectors (% of n)", "x", name)
    curves(free, table, "n", "free", "C", looks)
    free.set_ylim(bottom=0)
    label(free, "Training samples n", "Support vectors (count)", "x", "Free")
    entries = {f"C = {C:g}": look for C, look in looks.items()}
    style.legend(figure, {}, {**entries, "B (Bayes)": dotted, "2B": style.BAYES})
    return figure


STUDY = Question(
    "Support vectors against the Bayes error",
    "With B the best error in the feature space, the decomposition paper expects at least Bn "
    "bounded support vectors among n samples, and 2Bn support vectors in the limit. How close do "
    "real fits come?",
    measure,
    method,
    conclude,
    draw,
)
