"""Run the studies. Each writes a CSV and a figure, and one page gives their conclusions."""

import argparse
import time
import warnings
from functools import partial
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_limits

from experiments.common import ROOT, make_folder, save_figure
from experiments.internals import cpu_name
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
from svmrepro.errors import DegenerateFitWarning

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


def default_folder(names: list[str], quick: bool) -> Path:
    """Only a whole run at full size replaces the published results."""
    is_whole = set(names) == set(STUDIES) and not quick
    return ROOT / "results" / ("studies" if is_whole else "runs/studies")


def run_study(name: str, quick: bool, output: Path) -> pd.DataFrame:
    study, started = STUDIES[name], time.perf_counter()
    print(f"{name}: {study.title}", flush=True)
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", DegenerateFitWarning)  # several studies look for these
        table = study.measure(quick)
    table.to_csv(output / f"{name}.csv", index=False)
    save_figure(output / f"{name}.png", partial(study.draw, table))
    print(*(f"- {sentence}" for sentence in study.conclude(table)), sep="\n")
    print(f"({time.perf_counter() - started:.0f} s)\n")
    return table


def studies_page(tables: dict[str, pd.DataFrame], quick: bool) -> str:
    blocks = [
        "# Studies",
        "`make studies` writes this page, and computes the numbers and verdicts of each conclusion "
        "from the study's table. To change the text, edit the study's module in "
        '`experiments/studies/`. With `ARGS="tolerance --quick"`, the command tries one study at a '
        "small size and writes to `results/runs/`.",
        'The UPSVM paper is "A Fast Training Algorithm for Unbiased Proximal SVM". The '
        'decomposition paper is "Learning Algorithm of Svm Reduce The Optimization Error And '
        "Give The Maximum Accuracy of The QP\". Examples 1 and 2 are the UPSVM paper's.",
        f"Times were taken on one thread of this CPU: {cpu_name()}. They are the medians of "
        "`solve_seconds` over the repeats of a sweep, so they include the kernel matrix and "
        f"leave out validation. Times within a factor of {SAME_TIME} count as the same.",
    ]
    if quick:
        blocks.append("**This was a quick run.** Its conclusions are not to be trusted.")
    for name, table in tables.items():
        study = STUDIES[name]
        blocks += [
            f"## {study.title}",
            f"**Question.** {study.question}",
            f"**Method.** {study.method(table)}",
            f"![{study.title}]({name}.png)",
            f"**Conclusion.** From [{name}.csv]({name}.csv):",
            "\n".join(f"- {sentence}" for sentence in study.conclude(table)),
        ]
    return "\n\n".join(blocks) + "\n"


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
    folder = options.output or default_folder(names, options.quick)
    make_folder(folder, parser)
    tables = {name: run_study(name, options.quick, folder) for name in names}
    (folder / "README.md").write_text(studies_page(tables, options.quick), encoding="utf-8")
    print(f"Wrote {folder / 'README.md'}")


if __name__ == "__main__":
    main()
