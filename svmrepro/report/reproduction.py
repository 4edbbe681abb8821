"""The report on the paper: its tables, its claims, and the two places where we depart from it."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from svmrepro.harness.storage.run_folder import SavedRun
from svmrepro.report import claims, sections, tables
from svmrepro.report.analysis import PRESETS, Analysis, analyse
from svmrepro.report.document import Block, Bullets, Page, Paragraph, Picture, Row, Section, Table
from svmrepro.report.figures import curves, planes
from svmrepro.report.output import REPRODUCTION_FILES, write_report
from svmrepro.report.readings import readings_outcome, readings_section
from svmrepro.report.run import write_run_report
from svmrepro.report.summary import usable
from svmrepro.report.wording import count, listing

_TITLE = "Reproduction of “A Fast Training Algorithm for Unbiased Proximal SVM”"
_MARGIN_FIGURES = {
    "smo": (
        "bounding_planes",
        "After the paper's Fig. 1, on Example 1: a large-margin classifier's planes bound the "
        "classes, and only a pattern beyond its class's plane has a slack. The paper draws classes "
        "that overlap; here a small C gives the slacks.",
    ),
    "psvm": (
        "proximal_planes",
        "After the paper's Fig. 2, on the same points: each class clusters around its proximal "
        "plane, and every pattern has a slack, on either side.",
    ),
}


def report_reproduction(runs: dict[str, SavedRun], folder: Path) -> Page:
    """Report each of the four presets in `folder/<preset>`, and the whole above them."""
    analyses = {name: analyse(runs[name]) for name in PRESETS}
    pages = {name: write_run_report(analysis, folder / name) for name, analysis in analyses.items()}
    circles, gaussians = analyses["circles"], analyses["gaussians"]
    numbered = {
        "table2.tex": (2, "Example 1", tables.accuracy_table(circles)),
        "table3.tex": (3, "Example 1", tables.variance_table(circles)),
        "table4.tex": (4, "Example 2", tables.accuracy_table(gaussians)),
    }
    frames = _frames(analyses)
    shown = [_titled(f"Table {n}. {example}", table) for n, example, table in numbered.values()]
    page = Page(
        _TITLE,
        _conclusion(analyses, frames.get("comparison.csv"), frames["claims.csv"]),
        [
            Section("Tables", [*shown, *_trouble(analyses)]),
            Section("Claims", [_claims_table(frames["claims.csv"])]),
            readings_section(analyses),
            Section("Figures", _pictures(analyses, pages), in_terminal=False),
            sections.provenance(circles),
        ],
    )
    # LaTeX numbers its own tables.
    latex = {name: _titled(example, table) for name, (_, example, table) in numbered.items()}
    write_report(folder, page, frames, latex, REPRODUCTION_FILES)
    return page


def reproduction_tables(runs: dict[str, SavedRun]) -> dict[str, pd.DataFrame]:
    """The CSV tables above the presets' folders, by file name. Nothing is drawn or written."""
    return _frames({name: analyse(runs[name]) for name in PRESETS})


def _frames(analyses: dict[str, Analysis]) -> dict[str, pd.DataFrame]:
    circles, gaussians = analyses["circles"], analyses["gaussians"]
    frames = {
        "table2.csv": tables.tidy_accuracy(circles),
        "table3.csv": tables.tidy_variance(circles),
        "table4.csv": tables.tidy_accuracy(gaussians),
        "claims.csv": claims.judge_claims(analyses),
    }
    if compared := [a.comparison for a in (circles, gaussians) if a.comparison is not None]:
        frames["comparison.csv"] = pd.concat(compared, ignore_index=True)
    return frames


def _titled(title: str, table: Table) -> Table:
    return replace(table, caption=f"{title}: {table.caption[0].lower()}{table.caption[1:]}")


def _conclusion(
    analyses: dict[str, Analysis], comparison: pd.DataFrame | None, judged: pd.DataFrame
) -> Section:
    blocks: list[Block] = []
    if comparison is not None:
        blocks.append(Paragraph(sections.agreement(comparison)))
    blocks += map(Paragraph, sections.cautions(list(analyses.values())))
    thesis = judged.set_index("id").loc[claims.THESIS]
    if thesis["verdict"] == claims.HOLDS:
        blocks.append(Paragraph(f"The paper's main claim holds. {thesis.claim} {thesis.measured}"))
    blocks += map(Paragraph, readings_outcome(analyses))
    blocks.append(Paragraph(_claims_outcome(judged["verdict"])))
    doubted = judged[judged["verdict"].isin([claims.DIRECTION_ONLY, claims.FAILS])]
    items = [
        f"“{row.claim[:-1]}” {row.verdict}. {row.measured}"
        for row in doubted.sort_values("verdict", kind="stable").itertuples()
    ]
    return Section("Conclusion", [*blocks, Bullets(items)] if items else blocks)


def _claims_outcome(verdicts: pd.Series) -> str:
    plurals = {
        claims.HOLDS: "hold",
        claims.DIRECTION_ONLY: "hold in direction only",
        claims.FAILS: "do not hold",
    }
    counts = verdicts.value_counts()
    parts = [count(counts[one], one, many) for one, many in plurals.items() if one in counts]
    if claims.NOT_JUDGED in counts:
        parts.append(f"{counts[claims.NOT_JUDGED]} cannot be judged from this run")
    text = f"Of {len(verdicts)} claims in the paper, {listing(parts)}."
    return (
        f"{text} Ratios of times belong to a program and a machine: the paper timed its own code, "
        "with Platt's SMO, and a claim of speed need not hold against our second-order SMO or our "
        "PSVM."
    )


def _claims_table(judged: pd.DataFrame) -> Table:
    groups = [[Row([row.claim, row.measured, row.verdict])] for row in judged.itertuples()]
    header = ["Claim", "Measured", "Verdict"]
    return Table("What the paper says, and what we measured", header, groups, text_columns=3)


def _trouble(analyses: dict[str, Analysis]) -> list[Block]:
    """Saturation is a result here, which the tables and claims give. Other trouble is listed."""
    notes = [
        f"{PRESETS[name].title}. {note}"
        for name, analysis in analyses.items()
        for note in sections.troubled_fits(analysis, ["failed", "not_converged"])
    ]
    return [Bullets(notes)] if notes else []


def _pictures(analyses: dict[str, Analysis], pages: dict[str, Page]) -> list[Picture]:
    examples = [analyses[name] for name in ("circles", "gaussians")]
    examples = [analysis for analysis in examples if len(usable(analysis.summary))]
    if not examples:
        return []
    drawn = planes.first_boundaries(analyses["circles"])["solver"].unique()
    return [
        curves.accuracy_figure(examples),
        curves.time_figure(examples),
        *_borrowed(pages["circles"], "Example 1", ["variance", "planes"]),
        *(
            planes.margin_figure(analyses["circles"], solver, name, caption)
            for solver, (name, caption) in _MARGIN_FIGURES.items()
            if solver in drawn
        ),
        *_borrowed(pages["gaussians"], "Example 2", ["boundaries"]),
    ]


def _borrowed(page: Page, example: str, names: list[str]) -> list[Picture]:
    return [replace(p, caption=f"{example}. {p.caption}") for p in page.pictures if p.name in names]
