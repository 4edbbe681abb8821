"""The rules that choose a pair of multipliers, and the size of the working set.

The harness records no kernel evaluations and no objectives, so those are read from the models.
"""

import pandas as pd
from matplotlib.figure import Figure

from experiments.common import EXAMPLE_2_SIGMA2, preset
from experiments.internals import Split, duration, listing, style
from experiments.studies.drawing import curves, label
from experiments.studies.question import SAME_TIME, Question, speed, verdict
from experiments.studies.sweeps import StudySweep
from svmrepro import SVM

_C = 10
# Each rule's name in the text, and the solver whose colour it takes.
_RULES = {
    "second_order": ("second order", "smo"),
    "max_violating": ("maximal violation", "decomposition"),
    "max_gain": ("maximal gain", "l2svm"),
    "platt": ("Platt's heuristics", "smo_platt"),
}
_QUANTITIES = {
    "steps": "Steps",
    "kernel_evaluations": "Kernel evaluations",
    "seconds": "Time (s)",
    "duality_gap": "Duality gap",
}


def _work_and_objective(model: SVM, _split: Split) -> dict[str, float]:
    return {
        "kernel_evaluations": model.n_kernel_evaluations_,
        "duality_gap": model.duality_gap_,
        "dual_objective": model.dual_objective_,
    }


def measure(quick: bool) -> pd.DataFrame:
    n, sizes = (300, (2, 32, 128)) if quick else (2000, (2, 8, 32, 128, 512))
    solvers: dict[tuple, SVM] = {
        (rule, size): SVM(selection=rule, working_set_size=size)
        for rule in _RULES
        for size in sizes
    }
    solvers["default", None] = SVM()
    keys = ["rule", "working_set_size"]
    sweep = StudySweep(
        preset("gaussians", n_train=n),
        solvers,
        C=[_C],
        repeats=1 if quick else 3,
        sigma2=EXAMPLE_2_SIGMA2,
        key_columns=keys,
    )
    fits = sweep.trials().merge(sweep.inspect(_work_and_objective))
    fits = fits.assign(n=n, steps=fits.n_iter.astype(int), seconds=fits.solve_seconds)
    return fits[["n", *keys, "repeat", *_QUANTITIES, "dual_objective", "status"]]


def method(table: pd.DataFrame) -> str:
    return (
        f"SVM trains on {table.n[0]:,} samples of Example 2 at C = {_C} and the default "
        f"tolerance, with each rule and working sets of 2 to {table.working_set_size.max():.0f} "
        "multipliers. A set of 2 is plain SMO. In a larger one the rule chooses the pairs, and "
        "Newton steps may join in. The figures are medians over the repeats. Each fit brackets the "
        "optimum between its dual objective and that plus its duality gap."
    )


def _medians(table: pd.DataFrame) -> pd.DataFrame:
    return table.groupby(["rule", "working_set_size"])[list(_QUANTITIES)].median()


def conclude(table: pd.DataFrame) -> list[str]:
    medians = _medians(table)
    pairs = medians.xs(2, level="working_set_size").sort_values("steps")
    gain, violation = pairs.loc["max_gain"], pairs.loc["max_violating"]
    step_cost = (gain.seconds / gain.steps) / (violation.seconds / violation.steps)
    (rule, size), best = medians.seconds.idxmin(), medians.seconds.min()
    slow_rule, slow_size = medians.seconds.idxmax()
    default = table.seconds[table.rule == "default"].median()
    evaluations = medians.kernel_evaluations / table.n[0] ** 2
    by_steps = (
        f"{_RULES[row.Index][0]} {row.steps:,.0f} ({duration(row.seconds)})"
        for row in pairs.itertuples()
    )
    return [
        _agreement(table),
        f"With pairs alone, the steps are: {listing(by_steps)}.",
        f"Maximal gain takes {gain.steps / violation.steps:.0%} of the steps of maximal violation, "
        f"and each takes {step_cost:,.0f} times as long. The claim of fewer but slower steps "
        f"{verdict(gain.steps < violation.steps and step_cost > SAME_TIME)}.",
        f"The quickest setting is {_RULES[rule][0]} with a working set of {size:.0f}, at "
        f"{duration(best)}. The slowest is {_RULES[slow_rule][0]} with {slow_size:.0f}, at "
        f"{duration(medians.seconds.max())}. The default SVM is {speed(default, best)} the "
        f"quickest, and {speed(default, pairs.seconds.min())} the best rule with pairs alone.",
        f"The fits compute {evaluations.min():.2f} to {evaluations.max():.2f} times the n² entries "
        "of the kernel matrix.",
    ]


def _agreement(table: pd.DataFrame) -> str:
    floor = table.groupby("repeat").dual_objective.transform("max")
    agree = (table.dual_objective + table.duality_gap >= floor * (1 - 1e-9)).all()
    return (
        f"{(table.status != 'not_converged').sum()} of {len(table)} fits converged, and in each "
        f"repeat their brackets {'share' if agree else 'do not share'} one optimum. The widest "
        f"duality gap is {(table.duality_gap / table.dual_objective).max():.1e} of the objective."
    )


def draw(table: pd.DataFrame) -> Figure:
    figure, axes = style.panels(4, 2, 1.8)
    colours = style.solver_looks(solver for _, solver in _RULES.values())
    looks = {rule: colours[solver] for rule, (_, solver) in _RULES.items()}
    medians = _medians(table).reset_index()
    sizes = medians.working_set_size.unique()
    for panel, (column, name) in zip(axes, _QUANTITIES.items(), strict=True):
        scale = table.n[0] ** 2 if column == "kernel_evaluations" else 1
        medians[column] /= scale
        curves(panel, medians, "working_set_size", column, "rule", looks)
        panel.axhline(table[column][table.rule == "default"].median() / scale, **style.BAYES)
        label(panel, "Working-set size", *((name, "xy") if scale == 1 else (f"{name} ÷ n²", "x")))
        panel.set_xticks(sizes)
    style.legend(figure, {}, {**looks, "Default": style.BAYES})
    return figure


STUDY = Question(
    "Selection rules and working-set sizes",
    "The decomposition paper says that choosing the pair of maximal gain takes fewer but slower "
    "steps, and leaves the size of the working set open. What does each choice cost, and do all "
    "reach the same optimum?",
    measure,
    method,
    conclude,
    draw,
)
