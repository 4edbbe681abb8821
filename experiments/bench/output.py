"""The benchmarks as a figure, and as the tables of the manual."""

import math
import statistics
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from experiments.bench import DRAW, RACE_MODULES, race_module
from svmrepro.common.files import write_file
from svmrepro.report.figures.style import INK, PAGE_WIDTH, legend, solver_looks
from svmrepro.report.wording import duration, rounded

_SOLVERS = {"UPSVM": "upsvm", "UPSVMCV": "upsvm_cv", "SVM": "smo"}  # their colours in reports
_N_WORST = 5
_TARGET: dict[str, Any] = {"color": INK, "marker": "|", "markersize": 8, "linestyle": ""}


def draw(table: pd.DataFrame) -> Figure:
    rows = _listed(table).dropna(subset="ratio").reset_index()
    figure = Figure(figsize=(PAGE_WIDTH, 0.19 * len(rows) + 1), layout="constrained")
    solvers = {name: _SOLVERS.get(name, name) for name in rows.ours}
    axes, looks = figure.subplots(), solver_looks(solvers.values())
    axes.axvline(1, color=INK, linewidth=0.6)
    for place, row in enumerate(rows.itertuples()):
        look = looks[solvers[row.ours]]
        axes.plot([row.ratio_low, row.ratio_high], [place, place], color=look["color"])
        axes.plot(row.ratio, place, **look)
        end = (max(row.ratio_high, row.target), place)
        axes.annotate(
            f"{rounded(row.ratio)}×", end, (5, -2.3), textcoords="offset points", size=6.5
        )
    axes.plot(rows.target, rows.index, **_TARGET)
    # The work may repeat the solver's name, which the label gives only once.
    phrases = [dict.fromkeys(f"{row.ours}, {row.work}".split(", ")) for row in rows.itertuples()]
    labels = [f"{', '.join(a)} | {b}" for a, b in zip(phrases, rows.against, strict=True)]
    axes.set_yticks(rows.index, labels)
    axes.set(xscale="log", xlabel="the peer's time ÷ ours", ylim=(len(rows) - 0.3, -0.7))
    axes.margins(x=0.17)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(axis="y")
    named = {name: looks[solver] for name, solver in solvers.items()}
    legend(figure, {}, {**named, "target": _TARGET})
    return figure


def solver_tables(table: pd.DataFrame) -> str:
    header = "Ours|Work|Against|Threads|Our time|Theirs|Ratio (10–90%)|Peak MiB, ours / theirs"
    listed = _listed(table)
    cells = map(_cells, listed.to_dict("records"))
    blocks = [_with_machines(listed, [*header.split("|"), "Target", "Verdict"], cells)]
    targets = [getattr(race_module(name), "GROUP_TARGETS", {}) for name in RACE_MODULES]
    for group, target in (pair for of_module in targets for pair in of_module.items()):
        ratios = table[table.group == group].ratio
        if len(ratios) and ratios.notna().all():
            mean = statistics.geometric_mean(ratios)
            blocks.append(
                f"{group}, over its {len(ratios)} rows: {rounded(mean)}× in the "
                f"geometric mean (target {target:g}×, {'met' if mean >= target else 'missed'}), "
                f"and {rounded(ratios.min())}× at the least."
            )
    if len(drawn := table[table.group == DRAW]):
        blocks.append(
            f"{DRAW}, over {len(drawn)} rows of a seeded draw: {rounded(drawn.ratio.median())}× in "
            f"the median. {(drawn.verdict == 'missed').sum()} missed the target, and the answers "
            f"of {drawn.ratio.isna().sum()} differ. The table ends with the {_N_WORST} worst."
        )
    return "\n\n".join(blocks)


def _listed(table: pd.DataFrame) -> pd.DataFrame:
    """All rows but the draw's, and then its worst. Answers that differ are worse than any time."""
    drawn = table[table.group == DRAW].sort_values("ratio", na_position="first")
    return pd.concat([table[table.group != DRAW], drawn.head(_N_WORST)])


def harness_table(table: pd.DataFrame) -> str:
    rows = (
        [
            row.measure,
            rounded(row.value),
            _limit("≥", row.at_least) + _limit("≤", row.at_most),
            row.verdict if isinstance(row.verdict, str) else "",
        ]
        for row in table.itertuples()
    )
    return _with_machines(table, ["The harness", "Measured", "Target", "Verdict"], rows)


def replace_tables(page: Path, part: str, tables: str) -> None:
    start, end = f"<!-- make bench writes the {part} from here -->", "<!-- to here -->"
    before, _, rest = page.read_text(encoding="utf-8").partition(start)
    write_file(page, f"{before}{start}\n\n{tables}\n\n{end}{rest.partition(end)[2]}")


def _limit(sign: str, value: float, unit: str = "") -> str:
    return "" if math.isnan(value) else f"{sign} {round(value, 3):.4g}{unit}"


def _cells(row: dict) -> list[str]:
    names = [f"`{row['ours']}`", row["work"], row["against"], str(row["threads"])]
    if math.isnan(row["ratio"]):
        return [*names, *[""] * 5, f"{row['verdict']}: {row['agreement']}"]
    spread = f"{rounded(row['ratio_low'])}–{rounded(row['ratio_high'])}"
    targets = _limit("≥", row["target"], "×"), _limit("≤", row["target_mib"], " MiB")
    return [
        *names,
        duration(row["seconds"]),
        duration(row["peer_seconds"]),
        f"**{rounded(row['ratio'])}×** ({spread if row['rounds'] > 1 else 'one run'})",
        f"{row['peak_mib']:,.0f} / {row['peer_peak_mib']:,.0f}",
        ", ".join(filter(None, targets)),
        row["verdict"],
    ]


def _with_machines(table: pd.DataFrame, header: list[str], rows: Iterable[list[str]]) -> str:
    """The Markdown table below the machines that measured it. Several get a number in each row."""
    machines = (table.cpu + ", with " + table.versions).fillna("a machine that was not recorded")
    numbers, names = pd.factorize(machines)
    if len(names) == 1:
        return f"Measured on {names[0]}.\n\n{_markdown(header, rows)}"
    listed = "\n".join(f"{number}. {name}" for number, name in enumerate(names, 1))
    rows = ([*cells, str(number + 1)] for cells, number in zip(rows, numbers, strict=True))
    return f"Measured on these machines:\n\n{listed}\n\n{_markdown([*header, 'Machine'], rows)}"


def _markdown(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
