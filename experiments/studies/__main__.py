"""Run the studies. Each writes a CSV and a figure, and one page gives their conclusions."""

import argparse
import time
import warnings
from functools import partial
from pathlib import Path

import pandas as pd

from experiments.common import ROOT, save_figure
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
from svmrepro.errors import DegenerateFitWarning
from svmrepro.files import write_csv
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
DEFAULT_OUTPUT = ROOT / "results" / "studies"


def page_path(names: list[str], quick: bool, output: Path) -> Path:
    """The manual's page only for the run that it describes."""
    full = set(names) == set(STUDIES) and not quick and output.resolve() == DEFAULT_OUTPUT
    return (ROOT / "docs" if full else output) / "studies.md"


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
        default=DEFAULT_OUTPUT,
        metavar="DIR",
        help="default: results/studies",
    )
    options = parser.parse_args(arguments)
    if unknown := [name for name in options.names if name not in STUDIES]:
        parser.error(f"there is no study {unknown[0]!r}. Choose from {', '.join(STUDIES)}.")
    try:
        options.output.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"cannot make the folder {options.output}: {error.strerror}.")
    names = [name for name in STUDIES if name in options.names or not options.names]
    results = {n: (STUDIES[n], run_study(n, options.quick, options.output)) for n in names}
    page = page_path(names, options.quick, options.output)
    write_page(page, options.output, results, options.quick)
    print(f"Wrote {page}")


if __name__ == "__main__":
    main()
