"""The report on the whole UPSVM paper: its tables, its claims and our departures from its text."""

import math
from dataclasses import replace

import pandas as pd

from svmrepro.analysis.summary import is_saturated
from svmrepro.analysis.sweep import Analysis
from svmrepro.papers.agreement import MANUAL, manual_link, manual_text
from svmrepro.papers.upsvm import claims, claims_page
from svmrepro.papers.upsvm.comparison import MEANING, agreement, beside_platt, cautions
from svmrepro.papers.upsvm.judging import HOLDS, renamed_smos
from svmrepro.papers.upsvm.presets import EXAMPLES
from svmrepro.papers.upsvm.readings import readings_outcome, readings_section
from svmrepro.papers.upsvm.time_ratios import over_upsvm
from svmrepro.report import notes, tables
from svmrepro.report.document import Block, Bullets, Page, Paragraph, Picture, Section, Table
from svmrepro.report.output import report_files
from svmrepro.report.render.latex import to_latex

_TITLE = "Reproduction of “A Fast Training Algorithm for Unbiased Proximal SVM”"
CLAIMS, TIME_RATIOS = "claims.csv", "time_ratios.csv"
_EXAMPLES = ("circles", "gaussians")
_TABLE_FILES = [f"table{number}.{suffix}" for number in (2, 3, 4) for suffix in ("csv", "tex")]
_SWEEP_FIGURES = ["accuracy", "time", "variance", "planes", "boundaries"]
FILES = report_files(
    ["comparison.csv", CLAIMS, TIME_RATIOS, *_TABLE_FILES, MANUAL],
    [*_SWEEP_FIGURES, "bounding_planes", "proximal_planes", "plain_readings"],
)
_ACCURACY_COLUMNS = ["solver", "C", "sigma2", "accuracy", "accuracy_se", "seconds", "time_basis"]
_ACCURACY_COLUMNS += ["time_normalized", "status"]
_VARIANCE_COLUMNS = ["solver", "C", "var_w1", "var_w2", "var_b", "status"]


def page_and_files(
    analyses: dict[str, Analysis], pages: dict[str, Page]
) -> tuple[Page, dict[str, pd.DataFrame | str]]:
    """Both mappings are by preset. Figures on the `pages` are not drawn again."""
    analyses = {name: replace(one, hides_saturated=True) for name, one in analyses.items()}
    circles, gaussians = analyses["circles"], analyses["gaussians"]
    numbered = {
        2: _titled("Example 1", tables.score_table(beside_platt(circles))),
        3: _titled("Example 1", tables.variance_table(_with_one_smo(circles))),
        4: _titled("Example 2", tables.score_table(beside_platt(gaussians))),
    }
    # LaTeX numbers its own tables.
    latex = {
        f"table{number}.tex": to_latex(table, f"table{number}")
        for number, table in numbered.items()
    }
    shown = [replace(table, caption=f"Table {n}. {table.caption}") for n, table in numbered.items()]
    frames = csv_tables(analyses)
    by_title = {EXAMPLES[name].title: analysis for name, analysis in analyses.items()}
    page = Page(
        _TITLE,
        _conclusion(analyses, frames.get("comparison.csv"), frames[CLAIMS]),
        [
            Section("Tables", [*shown, Bullets(notes.unsure_fits(by_title))]),
            Section("Claims", claims_page.blocks(frames[CLAIMS])),
            readings_section(analyses),
            Section("Figures", _pictures(analyses, pages), in_terminal=False),
            notes.provenance(circles),
        ],
    )
    return page, {**frames, **latex, MANUAL: manual_text()}


def csv_tables(analyses: dict[str, Analysis]) -> dict[str, pd.DataFrame]:
    circles, gaussians = analyses["circles"], analyses["gaussians"]
    frames = {
        "table2.csv": _blank_saturated(circles.summary, _ACCURACY_COLUMNS),
        "table3.csv": variance_frame(_with_one_smo(circles)),
        "table4.csv": _blank_saturated(gaussians.summary, _ACCURACY_COLUMNS),
        CLAIMS: claims.judge_claims(analyses),
        TIME_RATIOS: pd.concat(
            [over_upsvm(circles).assign(table=2), over_upsvm(gaussians).assign(table=4)],
            ignore_index=True,
        ),
    }
    if compared := [a.comparison for a in (circles, gaussians) if a.comparison is not None]:
        frames["comparison.csv"] = pd.concat(compared, ignore_index=True)
    return frames


def variance_frame(analysis: Analysis) -> pd.DataFrame:
    return _blank_saturated(tables.with_variances(analysis), _VARIANCE_COLUMNS)


def _with_one_smo(analysis: Analysis) -> Analysis:
    """Both SMOs find the same planes, so Table 3 needs only one."""
    if "smo" not in analysis.solvers:
        return analysis
    summary, variances = (
        frame[frame["solver"] != "smo_platt"].reset_index(drop=True)
        for frame in (analysis.summary, analysis.variances)
    )
    return replace(analysis, summary=summary, variances=variances)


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
    blocks.append(Paragraph(MEANING, links=manual_link()))
    sweeps = list(analyses.values())
    blocks += map(
        Paragraph, [*cautions(sweeps), *notes.run_cautions(sweeps), *renamed_smos(sweeps[0])]
    )
    main = judged.set_index("id").loc[claims.MAIN_CLAIM]
    if main["verdict"] == HOLDS:
        blocks.append(Paragraph(f"The paper's main claim holds. {main.claim} {main.measured}"))
    blocks += map(Paragraph, readings_outcome(analyses))
    return Section("Conclusion", [*blocks, *claims_page.answers(judged)])


def _pictures(analyses: dict[str, Analysis], pages: dict[str, Page]) -> list[Picture]:
    from svmrepro.papers.upsvm.figures import margin_figures, time_figure
    from svmrepro.report.figures import curves

    examples = [analyses[name] for name in _EXAMPLES]
    if not (examples := [analysis for analysis in examples if len(analysis.shown)]):
        return []
    return [
        curves.score_figure(examples),
        *time_figure(examples),
        *_borrowed(pages["circles"], "Example 1", ["variance", "planes"]),
        *margin_figures(analyses["circles"]),
        *_borrowed(pages["gaussians"], "Example 2", ["boundaries"]),
    ]


def _borrowed(page: Page, example: str, names: list[str]) -> list[Picture]:
    return [replace(p, caption=f"{example}. {p.caption}") for p in page.pictures if p.name in names]
