"""Accuracy and time of PSVM and UPSVM against the number of centres."""

import pandas as pd
from matplotlib.figure import Figure

from experiments.common import EXAMPLE_2_SIGMA2, preset
from experiments.internals import duration, solver_name, style
from experiments.studies.drawing import curves, label
from experiments.studies.question import Question, speed
from experiments.studies.sweeps import StudySweep
from svmrepro import PSVM, UPSVM

_SOLVERS = {"psvm": PSVM, "upsvm": UPSVM}
_DIMENSIONS = (2, 20)
_ENOUGH_POINTS = 0.25


def _dataset(n: int, dimensions: int) -> dict:
    """Example 2, with means of zero in the added dimensions."""
    settings, padding = preset("gaussians"), [0] * (dimensions - 2)
    classes = {
        side: [{**part, "mean": part["mean"] + padding} for part in settings[side]]
        for side in ("positive", "negative")
    }
    return preset("gaussians", n_train=n, n_test=2 * n, **classes)


def measure(quick: bool) -> pd.DataFrame:
    n, repeats, most = (400, 2, 7) if quick else (4000, 5, 10)
    solvers = {
        (solver, centers): kind(n_centers=centers, random_state=0)
        for solver, kind in _SOLVERS.items()
        for centers in [*(2**power for power in range(1, most + 1)), n]
    }
    keys, trials = ["solver", "centers"], []
    for dimensions in _DIMENSIONS:
        dataset, sigma2 = _dataset(n, dimensions), EXAMPLE_2_SIGMA2 * dimensions / 2
        sweep = StudySweep(
            dataset, solvers, C=[1], repeats=repeats, sigma2=sigma2, key_columns=keys
        )
        trials.append(sweep.trials().assign(dimensions=dimensions))
    groups = pd.concat(trials).groupby(["dimensions", *keys])
    table = groups.agg(accuracy=("accuracy", "mean"), seconds=("solve_seconds", "median"))
    return table.assign(n=n, samples=repeats).reset_index()


def method(table: pd.DataFrame) -> str:
    return (
        f"Both solvers train at C = 1 on {table.samples[0]} sets of {table.n[0]:,} samples, with "
        "centres drawn at random, and with the full kernel. The data are Example 2, and the same "
        f"two Gaussians in {_DIMENSIONS[-1]} dimensions with σ² raised in proportion. A number of "
        f"centres is enough if it and all larger ones come within {_ENOUGH_POINTS} points of the "
        "full kernel's mean accuracy. Where the kernel matrix has a low numerical rank, our full "
        "solution already makes use of that."
    )


def conclude(table: pd.DataFrame) -> list[str]:
    sentences = []
    for (dimensions, solver), part in table.groupby(["dimensions", "solver"]):
        falling = part.sort_values("centers", ascending=False)
        full = falling.iloc[0]
        least = falling[falling.accuracy.cummin() >= full.accuracy - _ENOUGH_POINTS].iloc[-1]
        outcome = (
            "No reduced kernel that we tried is enough."
            if least.centers == full.centers
            else f"{least.centers:,} centres are enough: they score {least.accuracy:.2f}%, and are "
            f"{speed(least.seconds, full.seconds)} the full kernel."
        )
        sentences.append(
            f"In {dimensions} dimensions, the full {solver_name(solver)} scores "
            f"{full.accuracy:.2f}% in {duration(full.seconds)}. {outcome}"
        )
    return sentences


def draw(table: pd.DataFrame) -> Figure:
    figure, axes = style.panels(4, 2, 1.8)
    looks = style.solver_looks(_SOLVERS)
    for index, (dimensions, part) in enumerate(table.groupby("dimensions")):
        scores, times = axes[index::2]
        for panel, column in ((scores, "accuracy"), (times, "seconds")):
            curves(panel, part[part.centers < part.n], "centers", column, "solver", looks)
            for _, full in part[part.centers == part.n].iterrows():
                panel.axhline(full[column], **{**style.BAYES, "color": looks[full.solver]["color"]})
        label(scores, "", "Test accuracy (%)", "x", f"{dimensions} dimensions")
        label(times, "Centres", "Time (s)", "xy")
    style.legend(figure, looks, {f"Full kernel, {table.n[0]:,} samples": style.BAYES})
    return figure


STUDY = Question(
    "Reduced kernels",
    "The UPSVM paper points to reduced kernels for large training sets, but does not try them. "
    "How many centres keep the accuracy, and how much time do they save?",
    measure,
    method,
    conclude,
    draw,
)
