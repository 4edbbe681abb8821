"""What a loose stopping tolerance costs in test error, and what it saves in time.

The harness scores against the test labels, whose noise would hide differences of 0.05 points. So
the error is computed here, from the models and the true posteriors.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from experiments.common import EXAMPLE_2_SIGMA2, preset
from experiments.internals import bayes_margin, style
from experiments.studies.drawing import curves, label, shades
from experiments.studies.question import Question, half_width, speed, verdict
from experiments.studies.sweeps import StudySweep
from svmrepro import SVM

_C = 10
_TOLERANCES = (1e-6, 1e-3, 1e-2, 0.1, 0.3, 1.0)
_HARMLESS_POINTS = 0.05
_CONSIDERABLE_SPEED_UP = 2


def excess_error(model: Any, X: np.ndarray) -> float:
    """The model's expected error at X minus the Bayes rule's, in percentage points."""
    log_odds = bayes_margin(preset("gaussians"), X)
    assert log_odds is not None
    return float(100 * np.mean(np.abs(np.tanh(log_odds / 2)) * (model.predict(X) * log_odds < 0)))


def measure(quick: bool) -> pd.DataFrame:
    sizes, repeats, n_test = ((200, 800), 3, 2000) if quick else ((500, 2000, 8000), 8, 20_000)
    solvers = {tol: SVM(tol=tol, working_set_size=2) for tol in _TOLERANCES}
    trials = []
    for n in sizes:
        dataset = preset("gaussians", n_train=n, n_test=n_test)
        sweep = StudySweep(
            dataset, solvers, C=[_C], repeats=repeats, sigma2=EXAMPLE_2_SIGMA2, key_columns=["tol"]
        )
        errors = sweep.inspect(lambda model, split: {"excess": excess_error(model, split.X_test)})
        trials.append(sweep.trials().merge(errors).assign(n=n))
    fits = pd.concat(trials, ignore_index=True).astype({"n_iter": int}).sort_values("tol")
    fits["added"] = fits.excess - fits.groupby(["n", "repeat"]).excess.transform("first")
    return fits.groupby(["n", "tol"], as_index=False).agg(
        samples=("repeat", "size"),
        steps=("n_iter", "median"),
        seconds=("solve_seconds", "median"),
        excess_error=("excess", "mean"),
        added_error=("added", "mean"),
        added_error_half_width=("added", half_width),
    )


def method(table: pd.DataFrame) -> str:
    return (
        f"SMO trains on Example 2 at C = {_C}, on the same {table.samples[0]} training sets at "
        "each tolerance. The KKT gap starts at 2. The test error is given as its excess over the "
        "Bayes error, computed from the true posteriors at the test samples. "
        "A tolerance is harmless if "
        f"neither it nor a tighter one adds over {_HARMLESS_POINTS} points to the mean error at "
        f"{table.tol.min():g}. A speed-up is considerable from a factor of "
        f"{_CONSIDERABLE_SPEED_UP}. Intervals are 95%, on paired differences."
    )


def conclude(table: pd.DataFrame) -> list[str]:
    sentences, gains, limits = [], [], []
    for n, part in table.sort_values("tol").groupby("n"):
        tight, loose = part.iloc[0], part.iloc[-1]
        harmless = part[part.added_error.cummax() <= _HARMLESS_POINTS].iloc[-1]
        gains.append(tight.seconds / harmless.seconds)
        limits.append(part.tol[part.added_error.cummax() < tight.excess_error].max())
        sentences.append(
            f"At n = {n:,}, the tightest fit errs {tight.excess_error:.2f} points above the Bayes "
            f"error, and a tolerance of {loose.tol:g} changes that by {loose.added_error:+.3f} ± "
            f"{loose.added_error_half_width:.3f}. The loosest harmless tolerance is "
            f"{harmless.tol:g}: it takes {harmless.steps:,.0f} steps against {tight.steps:,.0f}, "
            f"and is {speed(harmless.seconds, tight.seconds)} the tightest."
        )
    considerable = sum(gain >= _CONSIDERABLE_SPEED_UP for gain in gains)
    return [
        *sentences,
        "At every size, stopping early adds less error than estimation and approximation do, up "
        f"to a tolerance of {min(limits):g}. A harmless tolerance gives a considerable speed-up at "
        f"{considerable or 'none'} of the {len(gains)} sizes, so that claim "
        f"{verdict(considerable == len(gains))} throughout.",
    ]


def draw(table: pd.DataFrame) -> Figure:
    figure, (error, steps, seconds) = style.panels(3, 3, 1.9)
    looks = shades(table.n)
    for panel, column in ((error, "excess_error"), (steps, "steps"), (seconds, "seconds")):
        curves(panel, table, "tol", column, "n", looks)
    error.set_ylim(bottom=0)
    label(error, "Tolerance", "Test error above Bayes (points)", log="x")
    label(steps, "Tolerance", "Steps", log="xy")
    label(seconds, "Tolerance", "Time (s)", log="xy")
    style.legend(figure, {}, {f"n = {n:,}": look for n, look in looks.items()})
    return figure


STUDY = Question(
    "Tolerance against test error and time",
    "The decomposition paper says that approximate optimisation gives considerable speed-ups, "
    "because its error is small beside those of estimation and approximation. Does that last as "
    "the training set grows?",
    measure,
    method,
    conclude,
    draw,
)
