"""The report of one sweep."""

from pathlib import Path

import pandas as pd

from svmrepro.datasets import describe
from svmrepro.harness.storage.run_folder import SavedRun
from svmrepro.report import answer, sections, tables
from svmrepro.report.analysis import Analysis, analyse
from svmrepro.report.best import tidy_best
from svmrepro.report.document import Block, Bullets, Page, Paragraph, Picture, Section
from svmrepro.report.figures import curves, heat_map, planes
from svmrepro.report.output import RUN_FILES, write_report
from svmrepro.report.summary import usable
from svmrepro.report.wording import count, gamma, listing, value


def report_run(run: SavedRun, folder: Path) -> Page:
    """Write a sweep's summary, comparison, figures and reports into `folder`."""
    return write_run_report(analyse(run), folder)


def run_tables(run: SavedRun) -> dict[str, pd.DataFrame]:
    """The CSV tables of a sweep's report, by file name. Nothing is drawn or written."""
    return _frames(analyse(run))


def write_run_report(analysis: Analysis, folder: Path) -> Page:
    trouble = sections.troubled_fits(analysis)
    page = Page(
        analysis.title if analysis.preset else f"Sweep on {analysis.title}",
        Section("Conclusion", _conclusion(analysis)),
        [
            Section("Sweep", [Paragraph(_sweep(analysis))]),
            Section("Tables", _tables(analysis)),
            Section("Best settings", answer.answer_tables(analysis)),
            Section("Fits to look at", [Bullets(trouble)] if trouble else []),
            Section("Figures", _pictures(analysis), in_terminal=False),
            sections.provenance(analysis),
        ],
        preface=[Section("What was read", _what_was_read(analysis))],
    )
    write_report(folder, page, _frames(analysis), {}, RUN_FILES)
    return page


def _frames(analysis: Analysis) -> dict[str, pd.DataFrame]:
    frames = {
        "summary.csv": analysis.summary,
        "best.csv": tidy_best(analysis.best),
        "differences.csv": analysis.differences,
        "comparison.csv": analysis.comparison,
    }
    return {name: frame for name, frame in frames.items() if frame is not None and len(frame)}


def _what_was_read(analysis: Analysis) -> list[Block]:
    if not analysis.data:
        return []
    warnings = [Paragraph(f"Warning: {warning}") for warning in analysis.data["warnings"]]
    return [Bullets(describe(analysis.data)), *warnings]


def _conclusion(analysis: Analysis) -> list[Block]:
    blocks: list[Block] = [Paragraph(answer.outcome(analysis))]
    if analysis.comparison is not None:
        blocks.insert(0, Paragraph(sections.agreement(analysis.comparison)))
    cautions = [*sections.cautions([analysis]), *answer.cautions(analysis)]
    return [*blocks, Bullets(cautions)] if cautions else blocks


def _sweep(analysis: Analysis) -> str:
    dataset = analysis.run.config["dataset"]
    text = f"{count(len(analysis.trials), 'fit')} in {count(analysis.repeats, 'repeat')}"
    if "n_train" in dataset:
        text += f" of {dataset['n_train']:,} training and {dataset['n_test']:,} test points"
    elif folds := analysis.data.get("folds"):
        text += f", each tested on one of {folds} folds"
    text += f". Kernel: {_kernel(analysis)}."
    if analysis.data:
        text += (
            " The comparison with the paper is left out, since it has no figures for these data."
        )
    return text


def _kernel(analysis: Analysis) -> str:
    kernel = analysis.run.config["kernel"]
    text = kernel["name"] + (f" of degree {kernel['degree']}" if "degree" in kernel else "")
    if widths := analysis.widths:
        return (
            f"{text}, with σ² = {listing(map(value, widths))} (γ = {listing(map(gamma, widths))})"
        )
    if kernel.get("sigma2", ()) is None:
        return f"{text}, with γ = 1/(2σ²) = 1/(features × their variance) in each training set"
    return text


def _tables(analysis: Analysis) -> list[Block]:
    blocks: list[Block] = [*tables.accuracy_tables(analysis)]
    if len(analysis.usable_variances):
        blocks.append(tables.variance_table(analysis))
    return blocks


def _pictures(analysis: Analysis) -> list[Picture]:
    if usable(analysis.summary).empty:
        return []
    pictures = [curves.accuracy_figure([analysis]), curves.time_figure([analysis])]
    if len(usable(heat_map.mapped_cells(analysis))):
        pictures.append(heat_map.heat_map_figure(analysis))
    if (analysis.usable_variances["variance"] > 0).any():
        pictures.append(curves.variance_figure(analysis))
    if len(analysis.variances) and analysis.run.points is not None:
        pictures.append(planes.drift_figure(analysis))
    if (planes.first_boundaries(analysis)["level"] == 0).any():
        pictures.append(planes.boundary_figure(analysis))
    return pictures
