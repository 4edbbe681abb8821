"""The benchmarks as a figure, and as the tables of the manual."""

import math
import statistics
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from experiments.bench.inputs import has_intelex
from experiments.bench.margin import GROUP_TARGETS
from svmrepro.common.files import write_text
from svmrepro.harness.storage.manifest import cpu_name
from svmrepro.report.figures.style import INK, PAGE_WIDTH, legend, solver_looks
from svmrepro.report.wording import duration, rounded

_SOLVERS = {"UPSVM": "upsvm", "UPSVMCV": "upsvm_cv", "SVM": "smo"}
_TARGET: dict[str, Any] = {"color": INK, "marker": "|", "markersize": 8, "linestyle": ""}


def draw(table: pd.DataFrame) -> Figure:
    rows = table.dropna(subset="ratio").reset_index()
    figure = Figure(figsize=(PAGE_WIDTH, 0.19 * len(rows) + 1), layout="constrained")
    axes, looks = figure.subplots(), solver_looks(_SOLVERS.values())
    axes.axvline(1, color=INK, linewidth=0.6)
    for place, row in enumerate(rows.itertuples()):
        look = looks[_SOLVERS[row.ours]]
        axes.plot([row.ratio_low, row.ratio_high], [place, place], color=look["color"])
        axes.plot(row.ratio, place, **look)
        end = (max(row.ratio_high, row.target), place)
        axes.annotate(
            f"{rounded(row.ratio)}×", end, (5, -2.3), textcoords="offset points", size=6.5
        )
    axes.plot(rows.target, rows.index, **_TARGET)
    labels = [f"{row.ours}, {row.work} | {row.against}" for row in rows.itertuples()]
    axes.set_yticks(rows.index, labels)
    axes.set(xscale="log", xlabel="the peer's time ÷ ours", ylim=(len(rows) - 0.3, -0.7))
    axes.margins(x=0.17)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(axis="y")
    named = {name: looks[solver] for name, solver in _SOLVERS.items()}
    legend(figure, {}, {**named, "target": _TARGET})
    return figure


def solver_tables(table: pd.DataFrame) -> str:
    peers = ["scikit-learn", *(["scikit-learn-intelex"] if has_intelex() else [])]
    versions = ", ".join(f"{p} {metadata.version(p)}" for p in ["numpy", "scipy", "numba", *peers])
    header = "Ours|Work|Against|Threads|Our time|Theirs|Ratio (10–90%)|Peak MiB, ours / theirs"
    blocks = [
        f"Measured on {cpu_name()}, with {versions}.",
        _markdown([*header.split("|"), "Target", "Verdict"], map(_cells, table.to_dict("records"))),
    ]
    for group, target in GROUP_TARGETS.items():
        ratios = table[table.group == group].ratio
        if len(ratios) and ratios.notna().all():
            mean = statistics.geometric_mean(ratios)
            blocks.append(
                f"{group}, over its {len(ratios)} one-thread fits: {rounded(mean)}× in the "
                f"geometric mean (target {target:g}×, {'met' if mean >= target else 'missed'}), "
                f"and {rounded(ratios.min())}× at the least."
            )
    return "\n\n".join(blocks)


def harness_table(table: pd.DataFrame) -> str:
    rows = (
        [
            row.measure,
            rounded(row.value),
            _limit("≥", row.at_least) + _limit("≤", row.at_most),
            row.verdict,
        ]
        for row in table.itertuples()
    )
    return _markdown(["The harness", "Measured", "Target", "Verdict"], rows)


def replace_tables(page: Path, part: str, tables: str) -> None:
    start, end = f"<!-- make bench writes the {part} from here -->", "<!-- to here -->"
    before, _, rest = page.read_text(encoding="utf-8").partition(start)
    write_text(page, f"{before}{start}\n\n{tables}\n\n{end}{rest.partition(end)[2]}")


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


def _markdown(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
