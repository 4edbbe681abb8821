"""Run the studies. Each writes a CSV and a figure, and one page gives their conclusions."""

import argparse
import os
import time
import warnings
from functools import partial
from pathlib import Path

import pandas as pd

from experiments.common import ROOT, make_folder, save_figure
from experiments.studies import (
    operation_counts,
    real_data,
    reduced_kernels,
    selection,
    support_vectors,
    time_ratios,
    tolerance,
    unequal_classes,
)
from experiments.studies.question import SAME_TIME
from svmrepro.common.files import write_file
from svmrepro.errors import DegenerateFitWarning
from svmrepro.harness.measure.machine import cpu_name
from svmrepro.report.document import Block, Bullets, ImageLink, Page, Paragraph, Section
from svmrepro.report.render.markdown import to_markdown
from svmrepro.runtime.threads import serial_blas

STUDIES = {
    "operation_counts": operation_counts.STUDY,
    "time_ratios": time_ratios.STUDY,
    "selection": selection.STUDY,
    "tolerance": tolerance.STUDY,
    "support_vectors": support_vectors.STUDY,
    "reduced_kernels": reduced_kernels.STUDY,
    "unequal_classes": unequal_classes.STUDY,
    "real_data": real_data.STUDY,
}


def destinations(names: list[str], quick: bool, output: Path | None) -> tuple[Path, Path]:
    """Return the output folder and the page. Only a full run replaces the committed ones."""
    if output is None and set(names) == set(STUDIES) and not quick:
        return ROOT / "results" / "studies", ROOT / "docs" / "studies.md"
    folder = output or ROOT / "results" / "runs" / "studies"
    return folder, folder / "studies.md"


def run_study(name: str, quick: bool, output: Path) -> pd.DataFrame:
    study, started = STUDIES[name], time.perf_counter()
    print(f"{name}: {study.title}", flush=True)
    with serial_blas(), warnings.catch_warnings():
        warnings.simplefilter("ignore", DegenerateFitWarning)  # several studies look for these
        table = study.measure(quick)
    write_file(output / f"{name}.csv", table)
    save_figure(output / f"{name}.png", partial(study.draw, table))
    print(*(f"- {sentence}" for sentence in study.conclude(table)), sep="\n")
    print(f"({time.perf_counter() - started:.0f} s)\n")
    return table


def studies_page(tables: dict[str, pd.DataFrame], folder: str, quick: bool) -> Page:
    """`folder` holds the figures and the tables, and is relative to the page."""
    introduction = [
        Paragraph(
            'The command "make studies" writes this page, and computes the numbers and verdicts of '
            "each conclusion from the study's table. To change the text, edit the study's module "
            'in experiments/studies/. With ARGS="tolerance --quick", the command tries one study '
            "at a small size and writes to results/runs/."
        ),
        Paragraph(
            'The UPSVM paper is "A Fast Training Algorithm for Unbiased Proximal SVM". The '
            'decomposition paper is "Learning Algorithm of Svm Reduce The Optimization Error And '
            "Give The Maximum Accuracy of The QP\". Examples 1 and 2 are the UPSVM paper's."
        ),
        Paragraph(
            f"Times were taken on one thread of this CPU: {cpu_name()}. They are the medians of "
            "solve_seconds over the repeats of a sweep, so they include the kernel matrix and "
            f"leave out validation. Times within a factor of {SAME_TIME} count as the same."
        ),
    ]
    if quick:
        introduction.append(Paragraph("Its conclusions are not to be trusted.", "A quick run."))
    sections = [Section("", introduction)]
    for name, table in tables.items():
        study, links = STUDIES[name], {f"{name}.csv": f"{folder}/{name}.csv"}
        blocks: list[Block] = [
            Paragraph(study.question, lead="Question."),
            Paragraph(study.method(table), lead="Method."),
            ImageLink(study.title, f"{folder}/{name}.png", links),
            Paragraph("From that table:", lead="Conclusion."),
            Bullets(study.conclude(table)),
        ]
        sections.append(Section(study.title, blocks))
    return Page("Studies", None, sections)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m experiments.studies", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(STUDIES)} (default: all)")
    parser.add_argument("--quick", action="store_true", help="small sizes, to try things out")
    parser.add_argument(
        "--output",
        type=Path,
        metavar="DIR",
        help="default: results/studies, or results/runs/studies for a quick or partial run",
    )
    options = parser.parse_args(arguments)
    if unknown := [name for name in options.names if name not in STUDIES]:
        parser.error(f"there is no study {unknown[0]!r}. Choose from {', '.join(STUDIES)}.")
    names = [name for name in STUDIES if name in options.names or not options.names]
    folder, page = destinations(names, options.quick, options.output)
    make_folder(folder, parser)
    tables = {name: run_study(name, options.quick, folder) for name in names}
    relative = Path(os.path.relpath(folder, page.parent)).as_posix()
    write_file(page, to_markdown(studies_page(tables, relative, options.quick)))
    print(f"Wrote {page}")


if __name__ == "__main__":
    main()
