"""Compares runs with the published figures that they saved, and says what came of it."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from svmrepro.analysis.matching import picked, setting_cells
from svmrepro.analysis.summary import by_setting
from svmrepro.analysis.sweep import Analysis, with_setting_types
from svmrepro.analysis.verdicts import PERCENTAGES, VERDICTS, Figure, Judged, judge, printed_number
from svmrepro.columns.axes import PARAMETER_PREFIX
from svmrepro.columns.metrics import ACCURACY
from svmrepro.common.text import count, listing
from svmrepro.errors import InputError
from svmrepro.harness.storage.run_folder import SavedRun
from svmrepro.locations import CONF_DIR
from svmrepro.papers.paper import SavedPaper
from svmrepro.report import notes, wording
from svmrepro.report.document import Block, Bullets, Page, Paragraph, Row, Section, Table
from svmrepro.report.output import report_files
from svmrepro.report.sweep_page import Additions

COMPARISON = "comparison.csv"
# A report has a copy of this page of the manual, so that its link works wherever it goes.
MANUAL = "verdicts.md"
PAPER_FILES = report_files([COMPARISON, MANUAL], [])
_ENOUGH_DRAWS = 6  # with fewer, a true figure matches less than 95 times in 100
_LAST_COLUMNS = ["protocol", "quantity", "positive", "repeats", "paper", *Judged._fields, "note"]
_MEANING = (
    "A figure matches if this run could have given it: within its rounding plus 2.6 standard "
    "errors of the difference, which come from the spread between our shuffles, splits or seeds. "
    "A test file or leave-one-out also allows one test row. A score that does not match is close "
    "if it is within half a point, and else it differs."
)


def compare_runs(runs: dict[str, SavedRun]) -> pd.DataFrame | None:
    """Judge the figures of all runs, in their file's order. None if no run has any."""
    rows = [row for name, run in runs.items() for row in _judged_rows(name, run)]
    if not rows:
        return None
    frame = pd.DataFrame(sorted(rows, key=lambda row: row["line"])).drop(columns="line")
    if len(runs) == 1 or frame["sweep"].equals(frame["dataset"]):
        frame = frame.drop(columns="sweep")
    first = frame.drop(columns=_LAST_COLUMNS, errors="ignore").dropna(axis=1, how="all")
    return first.join(frame[[column for column in _LAST_COLUMNS if column in frame]])


def additions(
    comparison: pd.DataFrame, runs: dict[str, SavedRun], manual_folder: str = ""
) -> Additions:
    """The sentences and the section on a comparison. The section links a copy of the manual."""
    source = next(filter(None, (run.manifest.paper.source for run in runs.values())), "the file")
    meaning = Paragraph(_MEANING, links=manual_link(manual_folder))
    return Additions(
        findings=[_agreement(comparison, source)],
        cautions=_cautions(comparison),
        sections=[Section("Published figures", [_table(comparison), meaning])],
    )


def manual_text() -> str:
    return (CONF_DIR.parent / "docs" / MANUAL).read_text(encoding="utf-8")


def manual_link(folder: str = "") -> dict[str, str]:
    """For `Paragraph.links`. `folder` leads from the report to the copy, and ends in a slash."""
    return {"The manual has the whole rule.": f"{folder}{MANUAL}"}


def paper_page(
    paper: SavedPaper, analyses: dict[str, Analysis]
) -> tuple[Page, dict[str, pd.DataFrame | str]]:
    """The report on a paper that is given as a YAML file and a table of figures."""
    runs = {name: analysis.run for name, analysis in analyses.items()}
    comparison = compare_runs(runs)
    if comparison is None:
        raise InputError(
            f"The sweeps of {paper.title} have no published figures. Reproduce it again."
        )
    added = additions(comparison, runs)
    cautions = [*added.cautions, *notes.run_cautions(list(analyses.values()))]
    if paper.overridden:
        cautions.insert(0, f"This run overrides {listing(paper.overridden)} of the paper's sweeps.")
    cautions += notes.unsure_fits(analyses)
    page = Page(
        f"Reproduction of “{paper.title}”" + (f" by {paper.authors}" if paper.authors else ""),
        Section("Conclusion", [*map(Paragraph, added.findings), Bullets(cautions)]),
        [
            *added.sections,
            Section("Notes on the paper", [Bullets(paper.notes)]),
            Section("Sweeps", _sweeps(paper, analyses), in_terminal=False),
        ],
    )
    return page, {COMPARISON: comparison, MANUAL: manual_text()}


def _sweeps(paper: SavedPaper, analyses: dict[str, Analysis]) -> list[Block]:
    opening = "Each sweep's own report says what was read, and how it was measured."
    if paper.data_source:
        opening += f" The data are not in this folder. They are published at {paper.data_source}"
    sweeps = [
        Paragraph(
            f"{count(len(analysis.trials), 'fit')} on {analysis.title}.",
            lead=f"{name}:",
            links={"Report": f"{name}/report.html"},
        )
        for name, analysis in analyses.items()
    ]
    return [Paragraph(opening), *sweeps]


def tally(verdicts: pd.Series) -> str:
    """For example "90 match, 2 are close and none differs"."""
    match, close, differs = (int((verdicts == verdict).sum()) for verdict in VERDICTS)
    parts = [
        count(match, "matches", "match") if match else "none matches",
        count(close, "is close", "are close") if close else "",
        count(differs, "differs", "differ") if differs else "none differs",
    ]
    return listing(filter(None, parts))


def _judged_rows(name: str, run: SavedRun) -> Iterator[dict[str, Any]]:
    if not (figures := run.manifest.paper.figures):
        return
    data, trials = run.manifest.data, with_setting_types(run.trials)
    positives = {metric.column: metric.positive for metric in run.metrics}
    groups = list(by_setting(trials))
    settings = [setting_cells(setting) for setting, _ in groups]
    if f"{PARAMETER_PREFIX}kernel" in trials:
        own = run.config.kernel_of
        settings = [one | {"kernel": one["kernel"] or own(one["solver"])} for one in settings]
    for figure in figures:
        try:
            (position,) = picked(figure, settings)
            setting, group = groups[position]
            cell = Figure.of(figure)
            judged, line = judge(cell, group, data), int(figure["line"])
        except (ValueError, KeyError, ArithmeticError) as error:
            raise InputError(
                f"The published figure {figure} in manifest.json does not fit the saved trials. "
                "Restore the files, or run the sweep again."
            ) from error
        # The paper's own way of giving the width stands beside the run's.
        widths = {key: settings[position][key] for key in ("sigma2", "gamma") if key in figure}
        yield {
            "line": line,
            **{key: figure[key] for key in ("table", "note") if key in figure},
            "sweep": name,
            "dataset": figure.get("dataset")
            or (data.source if data else run.config.dataset["name"]),
            **({"kernel": figure["kernel"]} if "kernel" in figure else {}),
            **setting | widths,
            "protocol": data.protocol.description if data else "generated data",
            "quantity": cell.quantity,
            "repeats": cell.repeats,
            **({"positive": positives[cell.column]} if positives.get(cell.column) else {}),
            "paper": figure["paper"],
            **judged._asdict(),
        }


def _agreement(comparison: pd.DataFrame, source: str) -> str:
    verdicts = comparison["verdict"]
    judged = verdicts[verdicts.isin(VERDICTS)]
    if judged.empty:
        return f"No figure in {source} could be judged."
    verb = "does not fully reproduce" if (judged == "differs").any() else "reproduces"
    scope = "figures" if len(judged) == len(verdicts) else "figures that it can judge"
    return (
        f"This run {verb} the {scope} in {source}. "
        f"Of {count(len(judged), 'figure')}, {tally(judged)}."
    )


def _cautions(comparison: pd.DataFrame) -> list[str]:
    verdicts, found = comparison["verdict"], []
    if unjudged := int((verdicts == "not_run").sum()):
        found.append(
            f"{count(unjudged, 'figure')} could not be judged. That takes finished fits which "
            "record the quantity and, with folds or random splits, repeats for two whole shuffles."
        )
    if times := int((verdicts == "machine_dependent").sum()):
        found.append(
            f"{count(times, 'time is', 'times are')} not judged: times belong to a machine."
        )
    draws = comparison.loc[verdicts.isin(VERDICTS) & (comparison["draws"] > 0), "draws"]
    if draws.min() < _ENOUGH_DRAWS:
        found.append(
            f"Some verdicts rest on {draws.min()} shuffles, splits or seeds. With fewer than "
            f"{_ENOUGH_DRAWS} they are rough, and a figure may match or differ by chance. "
            "Raise repeats."
        )
    return found


def _table(comparison: pd.DataFrame) -> Table:
    rows = comparison.to_dict("records")
    named = "sweep" if "sweep" in comparison else "dataset"
    settings = [{c: cell for c, cell in row.items() if pd.notna(cell)} for row in rows]
    texts = {
        "Table": [row.get("table", "") for row in rows],
        "Sweep" if named == "sweep" else "Data": [row[named] for row in rows],
        "Setting": list(map(wording.setting, settings)),
        "Tested on": [row["protocol"] for row in rows],
        "Quantity": [row["quantity"] for row in rows],
        "Positive class": [row.get("positive", "") for row in settings],
        "Note": [row.get("note", "") for row in rows],
        "Verdict": [row["verdict"].replace("_", " ") for row in rows],
    }
    caption = "The published figures beside ours"
    if set(texts["Quantity"]) == {ACCURACY}:
        del texts["Quantity"]
        caption = "The published accuracies (%) beside ours"
    texts = {title: cells for title, cells in texts.items() if any(cells)}
    lines = [
        Row([*words, *_numbers(row)]) for row, *words in zip(rows, *texts.values(), strict=True)
    ]
    return Table(caption, [*texts, "Paper", "Ours", "Matches within"], [lines], len(texts))


def _numbers(row: Any) -> list[str]:
    """Our figures have one digit more than the paper's, so that its rounding can be seen."""
    printed = -int(printed_number(row["paper"]).as_tuple().exponent)
    numbers = pd.Series([row["ours"], row["low"], row["high"]])
    if row["quantity"] in PERCENTAGES:
        numbers = numbers.clip(0, 100)
    ours, low, high = (wording.fixed(number, min(max(printed + 1, 2), 8)) for number in numbers)
    return [row["paper"], ours, f"{low} to {high}" if pd.notna(row["low"]) else wording.MISSING]
