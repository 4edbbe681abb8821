"""The report of one sweep."""

from pathlib import Path

import numpy as np
import pandas as pd

from svmrepro.harness.folder import SavedRun
from svmrepro.report import sections, tables
from svmrepro.report.analysis import Analysis, analyse
from svmrepro.report.best import tidy_best
from svmrepro.report.figures import curves, planes
from svmrepro.report.output import RUN_FILES, write_report
from svmrepro.report.page import Block, Bullets, Page, Paragraph, Picture, Section
from svmrepro.report.summary import usable
from svmrepro.report.wording import count, duration, fixed, listing, setting, value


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
            Section("Data", [Paragraph(_sweep(analysis))]),
            Section("Tables", _tables(analysis)),
            Section("Fits to look at", [Bullets(trouble)] if trouble else []),
            Section("Figures", _pictures(analysis), in_terminal=False),
            sections.provenance(analysis),
        ],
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


def _conclusion(analysis: Analysis) -> list[Block]:
    sentences = [_leaders(analysis), *sections.cautions([analysis])]
    if analysis.comparison is not None:
        sentences.insert(0, sections.agreement(analysis.comparison))
    return [Paragraph(sentence) for sentence in sentences]


def _leaders(analysis: Analysis) -> str:
    cells = usable(analysis.summary)
    if cells.empty:
        return "There is no result: in every cell, all fits failed or most saturated."
    if len(analysis.widths) < 2:
        cells = cells.assign(sigma2=np.nan)
    best, fastest = cells.loc[cells["accuracy"].idxmax()], cells.loc[cells["seconds"].idxmin()]
    text = f"The highest mean accuracy is {fixed(best['accuracy'])}%, by "
    text += setting(best["solver"], best["C"], best["sigma2"])
    if ties := int(np.isclose(cells["accuracy"], best["accuracy"], rtol=0).sum()) - 1:
        text += f" and {count(ties, 'other cell')}"
    if analysis.bayes is not None:
        text += f"; the Bayes accuracy is {fixed(analysis.bayes)}%"
    quickest = setting(fastest["solver"], fastest["C"], fastest["sigma2"])
    return f"{text}. The fastest cell is {quickest}, with {duration(fastest['seconds'])} a fit."


def _sweep(analysis: Analysis) -> str:
    config = analysis.run.config
    dataset = config["dataset"]
    text = f"Data set {dataset['name']}"
    if "n_train" in dataset:
        text += f": {dataset['n_train']:,} training and {dataset['n_test']:,} test points a repeat"
    text += f". Kernel: {config['kernel']['name']}"
    if analysis.widths:
        text += f", with σ² = {listing(map(value, analysis.widths))}"
    return f"{text}. {count(len(analysis.trials), 'fit')} in {count(analysis.repeats, 'repeat')}."


def _tables(analysis: Analysis) -> list[Block]:
    blocks: list[Block] = [tables.accuracy_table(analysis)]
    if len(analysis.usable_variances):
        blocks.append(tables.variance_table(analysis))
    return blocks


def _pictures(analysis: Analysis) -> list[Picture]:
    if usable(analysis.summary).empty:
        return []
    pictures = [curves.accuracy_figure([analysis]), curves.time_figure([analysis])]
    if (analysis.usable_variances["variance"] > 0).any():
        pictures.append(curves.variance_figure(analysis))
    # A plane fitted to scaled features does not belong over the raw points.
    unscaled = analysis.run.config["dataset"].get("scale", "none") == "none"
    if len(analysis.variances) and unscaled and analysis.run.points is not None:
        pictures.append(planes.drift_figure(analysis))
    if (planes.first_boundaries(analysis)["level"] == 0).any():
        pictures.append(planes.boundary_figure(analysis))
    return pictures
