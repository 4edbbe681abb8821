"""Writes a run's saved rows as a page with a figure, and as the README's headline."""

import inspect
import json
import os
import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from experiments.bench import (
    PAST_MEMORY,
    job_module,
    large_tuning,
    linear,
    prediction,
    proximal,
    training,
    tuning,
)
from experiments.bench.race import INTELEX
from experiments.common import ROOT, save_figure
from experiments.internals import duration, listing, rounded, style

COLUMNS = [
    *("task", "job", "group", "work", "ours", "against", "threads", "seconds", "peer_seconds"),
    *("ratio", "ratio_low", "ratio_high", "rounds", "intelex_ratio", "peak_mib", "peer_peak_mib"),
    *("value", "target", "at_most", "target_mib", "group_target", "verdict", "finding"),
]
# The work, the peer, and the groups whose rows count.
_HEADLINE = [
    ("Tuning a classifier", "`GridSearchCV(SVC)`", [tuning.TWO_CLASSES, tuning.MANY_CLASSES]),
    ("Tuning a regressor", "`GridSearchCV(SVR)`", [tuning.REGRESSION]),
    ("Halving on 12,000 rows", "our exact search", [large_tuning.HALVING]),
    ("Training `SVC`, `SVR` and their kin", "`sklearn.svm`", [*training.NAMESAKES.values()]),
    ("Training `LinearSVC` and `LinearSVR`", "`sklearn.svm`", [*linear.NAMESAKES.values()]),
    ("Training `SVM` on 20,000 rows or more", INTELEX, [training.LARGE_SETS]),
    ("Training kernel `UPSVM` and `UPSVR`", "`KernelRidge`", [proximal.KERNEL]),
    ("Predicting", "`sklearn.svm`", [prediction.ONE_ROW, prediction.BATCHES]),
]
_GOOD = ("met", "no target")
_MOST_ROWS, _N_WORST = 100, 10  # a longer section lists only its worst rows
_MARGIN: dict[str, Any] = {"ha": "right", "va": "center", "size": 7}
_LOOKS: dict[str, dict[str, Any]] = {
    "a row": {"color": "#0072B2", "marker": "o", "alpha": 0.5, "markeredgewidth": 0},
    "a row that misses its target": {"color": "#D55E00", "marker": "x", "markersize": 4.5},
    "geometric mean": {"color": style.INK, "marker": "|", "markersize": 9, "markeredgewidth": 1.4},
}


def progress_line(row: dict) -> str:
    names = ", ".join(row[key] for key in ("ours", "work") if key in row)
    if "ratio" in row:
        times = f"{duration(row['seconds'])} against {duration(row['peer_seconds'])}"
        return f"{names}: {row['ratio']:.3g}× {row['against']}, {row['verdict']} ({times})"
    return f"{names}: {row.get('finding') or rounded(row['value'])}, {row['verdict']}"


def write_page(folder: Path) -> None:
    table, run = read(folder)
    method_page = Path(os.path.relpath(ROOT / "docs" / "performance.md", folder)).as_posix()
    means = _means(table)
    blocks = [
        "# Benchmark",
        f"`make bench` wrote this page on {run['date']}, from one run of {run['minutes']:.0f} "
        f"minutes at commit {listing(run['commits'])}. The machine was {run['machine']}. It had "
        f"{', '.join(run['versions'])}.",
        "A ratio is the peer's time divided by ours, so above 1 we are faster. "
        f"[Performance]({method_page}) gives the method, and [rows.csv](rows.csv) "
        "every row with the check of its answers.",
    ]
    if len(means := means[means.n_rows > 1]):
        save_figure(folder / "ratios.png", partial(draw, table))
        blocks.append("![The ratio of every row, and the mean of each group](ratios.png)")
    if (folder / PAST_MEMORY).is_dir():
        blocks.append(f"[Work that exceeds its memory]({PAST_MEMORY}/README.md) has its own page.")
    blocks += ["## Missed targets", _count_missed(table)]
    missed = table[~table.verdict.isin(_GOOD)]
    blocks.append(_markdown(map(_mean_cells, means[means.verdict == "missed"].itertuples())))
    blocks += [_rows_table(part) for _, part in missed.groupby(missed.job == "harness")]
    for job, rows in table.groupby("job", sort=False):
        title, _, method = str(inspect.getdoc(job_module(job))).partition("\n\n")
        blocks += [f"## {title}", method]
        blocks.append(_markdown(map(_mean_cells, means[means.job == job].itertuples())))
        if job != "harness":
            rows = _worst_first(rows)
        if len(rows) > _MOST_ROWS:
            blocks.append(f"These are the worst {_N_WORST} of {len(rows)} rows.")
            rows = rows.head(_N_WORST)
        blocks.append(_rows_table(rows))
    (folder / "README.md").write_text("\n\n".join(filter(None, blocks)) + "\n", encoding="utf-8")


def write_headline(folder: Path, readme: Path) -> None:
    table, run = read(folder)
    lines = []
    for work, peer, groups in _HEADLINE:
        rows = table[table.group.isin([group.name for group in groups])]
        ratios, (n_missed, n_targets) = rows.ratio.dropna(), _missed_and_all(rows)
        cells = {"Work": work, "Against": peer, "Times as fast": _times(_geometric_mean(ratios))}
        cells["At the least"] = _times(ratios.min())
        lines.append(cells | {"Targets missed": f"{n_missed} of {n_targets}"})
    summary = f"These are geometric means from one run on {run['machine']}. {_count_missed(table)}"
    if len(ratios := table.intelex_ratio.dropna()):
        summary += (
            f" Where {INTELEX} beats `sklearn.svm`, we are {_times(ratios.min())} to "
            f"{_times(ratios.max())} as fast as it."
        )
    block = f"\n\n{_markdown(lines)}\n\n{summary} See [every row](results/bench/README.md).\n\n"
    place = r"(?s)(?<=<!-- bench: headline -->).*(?=<!-- bench: end -->)"
    text = re.sub(place, lambda _: block, readme.read_text(encoding="utf-8"))
    readme.write_text(text, encoding="utf-8")


def draw(table: pd.DataFrame) -> Figure:
    groups = table.dropna(subset="ratio").groupby("group", sort=False)
    figure = Figure(figsize=(style.PAGE_WIDTH, 0.17 * len(groups) + 0.9), layout="constrained")
    axes = figure.subplots()
    looks = {label: {"linestyle": "", **look} for label, look in _LOOKS.items()}
    axes.axvline(1, color=style.INK, linewidth=0.6)
    for place, (_, rows) in enumerate(groups):
        missed, mean = rows.verdict == "missed", _geometric_mean(rows.ratio)
        for ratios, look in zip(
            (rows.ratio[~missed], rows.ratio[missed], [mean]), looks.values(), strict=True
        ):
            axes.plot(ratios, [place] * len(ratios), **look)
        axes.text(1.08, place, _times(mean), transform=axes.get_yaxis_transform(), **_MARGIN)
    axes.set_yticks(range(len(groups)), [name for name, _ in groups])
    axes.set(xscale="log", xlabel="The peer's time ÷ ours", ylim=(len(groups) - 0.4, -0.6))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid()
    style.legend(figure, {}, looks)
    return figure


def read(folder: Path) -> tuple[pd.DataFrame, dict]:
    texts = dict.fromkeys(["ours", "against", "finding"], "")
    table = pd.read_csv(folder / "rows.csv", dtype=dict.fromkeys(texts, str)).fillna(texts)
    return table, json.loads((folder / "run.json").read_text())


def _geometric_mean(ratios: pd.Series) -> float:
    return float(np.exp(np.log(ratios).mean()))


def _means(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each group. One whose rows do not all have a ratio misses its target."""
    means = table.groupby(["job", "group"], sort=False, as_index=False).agg(
        n_rows=("work", "size"),
        n_timed=("ratio", "count"),
        ratio=("ratio", _geometric_mean),
        least=("ratio", "min"),
        target=("group_target", "first"),
    )
    is_met = (means.ratio >= means.target) & (means.n_timed == means.n_rows)
    verdicts = np.select([means.target.isna(), is_met], ["no target", "met"], "missed")
    return means.assign(verdict=verdicts)[means.n_timed > 0]


def _missed_and_all(table: pd.DataFrame) -> tuple[int, int]:
    """How many targets of rows and of means are missed. A row without a result counts as missed."""
    verdicts = pd.concat([table.verdict, _means(table).verdict])
    return (~verdicts.isin(_GOOD)).sum(), (verdicts != "no target").sum()


def _count_missed(table: pd.DataFrame) -> str:
    return "The whole run misses {} of its {} targets.".format(*_missed_and_all(table))


def _worst_first(rows: pd.DataFrame) -> pd.DataFrame:
    keyed = rows.assign(is_good=rows.verdict.isin(_GOOD))
    return keyed.sort_values(["is_good", "ratio"], na_position="first")


def _times(ratio: float) -> str:
    return "" if np.isnan(ratio) else f"{rounded(ratio)}×"


def _limit(sign: str, value: float, unit: str = "") -> str:
    return "" if np.isnan(value) else f"{sign} {round(value, 3 if value < 10 else 0):g}{unit}"


def _verdict(verdict: str, finding: str = "") -> str:
    if verdict in _GOOD:
        return "met" if verdict == "met" else ""
    return f"**{verdict}**" + (f": {finding[:200]}" if finding else "")


def _mean_cells(mean: Any) -> dict[str, str]:
    return {
        "Group": mean.group,
        "Rows": str(mean.n_timed) + (f" of {mean.n_rows}" if mean.n_timed < mean.n_rows else ""),
        "Geometric mean": f"**{_times(mean.ratio)}**",
        "Least": _times(mean.least),
        "Target": _limit("≥", mean.target, "×"),
        "Verdict": _verdict(mean.verdict),
    }


def _rows_table(rows: pd.DataFrame) -> str:
    cells = _harness_cells if (rows.job == "harness").all() else _race_cells
    return _markdown(map(cells, rows.itertuples()))


def _harness_cells(row: Any) -> dict[str, str]:
    return {
        "The harness": row.work,
        "Measured": "" if np.isnan(row.value) else rounded(row.value),
        "Target": _limit("≥", row.target) + _limit("≤", row.at_most),
        "Verdict": _verdict(row.verdict, row.finding),
    }


def _race_cells(row: Any) -> dict[str, str]:
    is_timed = not np.isnan(row.ratio)
    spread = f" ({rounded(row.ratio_low)}–{rounded(row.ratio_high)})" if row.rounds > 1 else ""
    targets = _limit("≥", row.target, "×"), _limit("≤", row.target_mib, " MiB")
    shows_finding = row.job == "large_tuning"  # whose accuracies matter as much as its times
    # A finding explains a miss only where neither the time nor the memory does.
    is_explained = row.ratio < row.target or row.peak_mib > row.target_mib
    return {
        "Ours": f"`{row.ours}`" if row.ours else row.group,
        "Work": row.work + (", two threads" if row.threads == 2 else ""),
        "Against": row.against,
        "Our time": duration(row.seconds) if is_timed else "",
        "Ratio": f"**{_times(row.ratio)}**{spread}" if is_timed else "",
        "Against intelex": _times(row.intelex_ratio),
        "MiB, ours / theirs": f"{row.peak_mib:,.0f} / {row.peer_peak_mib:,.0f}" if is_timed else "",
        "Target": ", ".join(filter(None, targets)),
        "Verdict": _verdict(row.verdict, "" if is_explained or shows_finding else row.finding),
        "Finding": row.finding if shows_finding else "",
    }


def _markdown(rows: Iterable[dict[str, str]]) -> str:
    """A table without its empty columns, or nothing if there are no rows."""
    table = pd.DataFrame(list(rows)).replace(r"[\s|]+", " ", regex=True)
    table = table.loc[:, (table != "").any()]
    lines = [table.columns, ["---"] * table.shape[1], *table.to_numpy()]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines) if len(table) else ""
