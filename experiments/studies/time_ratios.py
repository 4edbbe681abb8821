"""The UPSVM paper's time ratios, beside those of its methods as printed and of our solvers."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from experiments.common import EXAMPLE_2_SIGMA2, preset
from experiments.internals import listing, published, solver_name, span, style
from experiments.studies.drawing import curves, label
from experiments.studies.printed import AsPrinted
from experiments.studies.question import Question, speed
from experiments.studies.sweeps import StudySweep
from svmrepro import PSVM, SVM, UPSVM

# Each example's data set, and its RBF kernel's width unless the kernel is linear.
_EXAMPLES = {1: ("circles", None), 2: ("gaussians", EXAMPLE_2_SIGMA2)}
_SOLVERS = {
    ("as printed", "smo"): SVM(selection="platt"),
    ("as printed", "psvm"): AsPrinted(method="psvm"),
    ("as printed", "upsvm"): AsPrinted(method="upsvm"),
    ("ours", "smo"): SVM(working_set_size=2),
    ("ours", "psvm"): PSVM(),
    ("ours", "upsvm"): UPSVM(),
}
_EXAMPLE_OF_TABLE = {2: 1, 4: 2}
# Our copy of Table 4 lacks a cell of each of these ratios, but the paper's text states them.
_SMO_RATIOS_IN_TEXT = {10: 4, 100: 38}
_PROGRAMS = {"as printed": "the methods as printed", "ours": "our solvers"}
# A set of programs gives the paper's ratios within the 20% that the report allows its claims.
_NEAR = 1.2


def _paper_ratios() -> pd.DataFrame:
    """Each published time divided by UPSVM's, at every C where SMO did not saturate."""
    cells = published().query("quantity == 'time_normalized'")
    times = cells.pivot(index=["table", "C"], columns="solver", values="paper")
    times = times[times.smo != "N/A"].apply(pd.to_numeric, errors="coerce")

    ratios = times.div(times.upsvm, axis=0)
    for C, ratio in _SMO_RATIOS_IN_TEXT.items():
        ratios.loc[(4, C), "smo"] = ratio
    ratios = ratios.melt(value_name="paper_ratio", ignore_index=False).reset_index()
    return ratios.assign(example=ratios.pop("table").map(_EXAMPLE_OF_TABLE))


def measure(quick: bool) -> pd.DataFrame:
    paper, keys, trials = _paper_ratios(), ["program", "solver"], []
    for example, (name, sigma2) in _EXAMPLES.items():
        Cs, repeats = paper.C[paper.example == example].tolist(), 1 if quick else 10
        sweep = StudySweep(
            preset(name), _SOLVERS, C=Cs, repeats=repeats, sigma2=sigma2, key_columns=keys
        )
        trials.append(sweep.trials().assign(example=example))
    groups = pd.concat(trials).groupby(["example", "C", *keys])
    table = groups.agg(
        seconds=("solve_seconds", "median"),
        accuracy=("accuracy", "mean"),
        samples=("repeat", "size"),
    )
    table["ratio"] = table.seconds.div(table.seconds.xs("upsvm", level="solver"))
    return table.reset_index().merge(paper, how="left")


def method(table: pd.DataFrame) -> str:
    return (
        "Two sets of programs train on both examples, at each C where SMO does not saturate. "
        '"As printed" is SMO with Platt\'s heuristics, compiled, and Eqs. 15, 16, 23 and 30 in '
        'plain NumPy, with one general solve for each inverse. "Ours" is the tables\' solvers. '
        "Each median time is divided by that of UPSVM in the same set. A set gives the paper's "
        f"ratios if the geometric mean of its misses is at most a factor of {_NEAR}. The authors' "
        "code is not at hand, so a match shows where a ratio can come from, and no more. Our copy "
        "lacks two of Table 4's cells: SMO's ratios at C = 10 and 100 come from the paper's text, "
        "and PSVM's at C = 100 is left out."
    )


def conclude(table: pd.DataFrame) -> list[str]:
    sentences = []
    for example, part in table.groupby("example"):
        for solver in ("smo", "psvm"):
            sentences.append(f"Example {example}: {_compare(part[part.solver == solver])}")
        seconds = np.log(part.pivot(index="C", columns=["solver", "program"], values="seconds"))
        typical = np.exp(seconds.mean())
        gains = [
            f"our {solver_name(s)} is {speed(typical[s, 'ours'], typical[s, 'as printed'])} {other}"
            for s, other in (
                ("smo", "Platt's"),
                ("psvm", "the printed one"),
                ("upsvm", "the printed one"),
            )
        ]
        sentences.append(f"Example {example}, in the geometric mean over C: {listing(gains)}.")
    return sentences


def _compare(cells: pd.DataFrame) -> str:
    cells = cells.dropna(subset="paper_ratio")
    misses = np.exp(np.log(cells.ratio / cells.paper_ratio).abs().groupby(cells.program).mean())
    ratios = cells.groupby("program").ratio.agg(span)
    near = [words for program, words in _PROGRAMS.items() if misses[program] <= _NEAR]
    outcome = (
        f"Neither set gives the paper's ratios; {_PROGRAMS[misses.idxmin()]} come closer",
        f"Only {listing(near)} give the paper's ratios",
        "Both sets give the paper's ratios",
    )[len(near)]
    return (
        f"at C from {cells.C.min():g} to {cells.C.max():g}, {solver_name(cells.solver.iloc[0])} "
        f"takes {span(cells.paper_ratio)} times UPSVM's time in the paper, {ratios['as printed']} "
        f"as printed and {ratios['ours']} with ours. {outcome} (the misses are factors of "
        f"{misses['as printed']:.2f} as printed and {misses['ours']:.2f} with ours)."
    )


def draw(table: pd.DataFrame) -> Figure:
    figure, axes = style.panels(4, 2, 1.8)
    colours = style.solver_looks(["smo", "smo_platt", "psvm"])
    paper = {"color": style.INK, "marker": "*", "markersize": 6, "linestyle": "none"}
    hollow = {"linestyle": "--", "markerfacecolor": "white"}
    looks = {
        "smo": {"as printed": {**colours["smo_platt"], **hollow}, "ours": colours["smo"]},
        "psvm": {"as printed": {**colours["psvm"], **hollow}, "ours": colours["psvm"]},
    }
    groups = table[table.solver != "upsvm"].groupby(["example", "solver"])
    for panel, ((example, solver), cells) in zip(axes, groups, strict=True):
        panel.axhline(1, color=style.INK, linewidth=0.5)
        curves(panel, cells, "C", "ratio", "program", looks[solver])
        curves(panel, cells, "C", "paper_ratio", "program", {"ours": paper})
        title = f"Example {example}: {solver_name(solver)}"
        label(panel, "C", "Time ÷ UPSVM's", "xy" if solver == "smo" else "x", title)
    entries = {
        "The paper": paper,
        "Printed PSVM": looks["psvm"]["as printed"],
        "Our PSVM": colours["psvm"],
        "Platt's SMO": looks["smo"]["as printed"],
        "Our SMO": colours["smo"],
    }
    style.legend(figure, {}, entries)
    return figure


STUDY = Question(
    "Where the paper's time ratios come from",
    "Tables 2 and 4 of the UPSVM paper give the times of SMO and PSVM relative to UPSVM's. Do "
    "those ratios belong to the methods, or to the way in which they were programmed?",
    measure,
    method,
    conclude,
    draw,
)
