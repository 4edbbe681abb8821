"""The report on the whole UPSVM paper: its tables, its claims and our departures from its text."""

import math
from dataclasses import replace
from pathlib import Path

import pandas as pd

from svmrepro.analysis.summary import is_saturated, usable
from svmrepro.analysis.sweep import Analysis
from svmrepro.common.text import count, listing
from svmrepro.papers.upsvm import claims
from svmrepro.papers.upsvm.comparison import agreement, cautions
from svmrepro.papers.upsvm.presets import EXAMPLES
from svmrepro.papers.upsvm.readings import readings_outcome, readings_section
from svmrepro.report import notes, tables
from svmrepro.report.document import Block, Bullets, Page, Paragraph, Picture, Row, Section, Table
from svmrepro.report.output import report_files, write_report
from svmrepro.report.render.latex import to_latex

_TITLE = "Reproduction of “A Fast Training Algorithm for Unbiased Proximal SVM”"
_TABLE_FILES = [f"table{number}.{suffix}" for number in (2, 3, 4) for suffix in ("csv", "tex")]
_SWEEP_FIGURES = ["accuracy", "time", "variance", "planes", "boundaries"]
FILES = report_files(
    ["comparison.csv", "claims.csv", *_TABLE_FILES],
    [*_SWEEP_FIGURES, "bounding_planes", "proximal_planes", "plain_readings"],
)
_ACCURACY_COLUMNS = ["solver", "C", "sigma2", "accuracy", "accuracy_se", "seconds", "time_basis"]
_ACCURACY_COLUMNS += ["time_normalized", "status"]
_VARIANCE_COLUMNS = ["solver", "C", "var_w1", "var_w2", "var_b", "status"]


def write_page(analyses: dict[str, Analysis], pages: dict[str, Page], folder: Path) -> Page:
    """Write the report. Both mappings are by preset; figures on the `pages` are not drawn again."""
    circles, gaussians = analyses["circles"], analyses["gaussians"]
    numbered = {
        2: _titled("Example 1", tables.score_table(circles)),
        3: _titled("Example 1", tables.variance_table(circles)),
        4: _titled("Example 2", tables.score_table(gaussians)),
    }
    # LaTeX numbers its own tables.
    latex = {f"table{number}.tex": to_latex(table) for number, table in numbered.items()}
    shown = [replace(table, caption=f"Table {n}. {table.caption}") for n, table in numbered.items()]
    frames = csv_tables(analyses)
    page = Page(
        _TITLE,
        _conclusion(analyses, frames.get("comparison.csv"), frames["claims.csv"]),
        [
            Section("Tables", [*shown, *_problem_fits(analyses)]),
            Section("Claims", [_claims_table(frames["claims.csv"])]),
            readings_section(analyses),
            Section("Figures", _pictures(analyses, pages), in_terminal=False),
            notes.provenance(circles),
        ],
    )
    write_report(folder, page, frames | latex, FILES)
    return page


def csv_tables(analyses: dict[str, Analysis]) -> dict[str, pd.DataFrame]:
    circles, gaussians = analyses["circles"], analyses["gaussians"]
    frames = {
        "table2.csv": _blank_saturated(circles.summary, _ACCURACY_COLUMNS),
        "table3.csv": _blank_saturated(tables.with_variances(circles), _VARIANCE_COLUMNS),
        "table4.csv": _blank_saturated(gaussians.summary, _ACCURACY_COLUMNS),
        "claims.csv": claims.judge_claims(analyses),
    }
    if compared := [a.comparison for a in (circles, gaussians) if a.comparison is not None]:
        frames["comparison.csv"] = pd.concat(compared, ignore_index=True)
    return frames


def _blank_saturated(settings: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """Keep these columns, without the measured numbers where the paper would print N/A."""
    table = settings[columns].copy()
    measured = table.columns.difference(["solver", "C", "sigma2", "time_basis", "status"])
    table.loc[is_saturated(settings), measured] = math.nan
    return table


def _titled(title: str, table: Table) -> Table:
    return replace(table, caption=f"{title}: {table.caption[0].lower()}{table.caption[1:]}")


def _conclusion(
    analyses: dict[str, Analysis], comparison: pd.DataFrame | None, judged: pd.DataFrame
) -> Section:
    blocks: list[Block] = []
    if comparison is not None:
        blocks.append(Paragraph(agreement(comparison)))
    sweeps = list(analyses.values())
    blocks += map(Paragraph, [*cautions(sweeps), *notes.run_cautions(sweeps)])
    main = judged.set_index("id").loc[claims.MAIN_CLAIM]
    if main["verdict"] == claims.HOLDS:
        blocks.append(Paragraph(f"The paper's main claim holds. {main.claim} {main.measured}"))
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


def _problem_fits(analyses: dict[str, Analysis]) -> list[Block]:
    """List the fits that gave no sure result. Saturation is a finding, and is in the tables."""
    items = [
        f"{EXAMPLES[name].title}. {note}"
        for name, analysis in analyses.items()
        for note in notes.problem_fits(analysis, ["failed", "not_converged", "inexact"])
    ]
    return [Bullets(items)] if items else []


def _pictures(analyses: dict[str, Analysis], pages: dict[str, Page]) -> list[Picture]:
    from svmrepro.papers.upsvm.figures import margin_figures
    from svmrepro.report.figures import curves

    examples = [analyses[name] for name in ("circles", "gaussians")]
    if not (examples := [analysis for analysis in examples if len(usable(analysis.summary))]):
        return []
    return [
        curves.score_figure(examples),
        curves.time_figure(examples),
        *_borrowed(pages["circles"], "Example 1", ["variance", "planes"]),
        *margin_figures(analyses["circles"]),
        *_borrowed(pages["gaussians"], "Example 2", ["boundaries"]),
    ]


def _borrowed(page: Page, example: str, names: list[str]) -> list[Picture]:
    return [replace(p, caption=f"{example}. {p.caption}") for p in page.pictures if p.name in names]
