"""Run the studies. Each writes a CSV and a figure, and one page gives their conclusions."""

import argparse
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
from experiments.studies.page import bullets, write_page
from svmrepro.common.files import write_csv
from svmrepro.errors import DegenerateFitWarning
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
    """The folder and the page. Only a whole run replaces those that are committed."""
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
    write_csv(output / f"{name}.csv", table)
    save_figure(output / f"{name}.png", partial(study.draw, table))
    print(f"{bullets(study.conclude(table))}\n({time.perf_counter() - started:.0f} s)\n")
    return table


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
    results = {name: (STUDIES[name], run_study(name, options.quick, folder)) for name in names}
    write_page(page, folder, results, options.quick)
    print(f"Wrote {page}")


if __name__ == "__main__":
    main()
