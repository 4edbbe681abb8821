"""Run the benchmarks, on a machine that is otherwise idle."""

import argparse
import sys
import warnings
from functools import partial
from itertools import chain
from pathlib import Path

import pandas as pd

from experiments.bench import harness, losses, margin, output, proximal
from experiments.bench.inputs import A9A, SPAMBASE, Inputs
from experiments.bench.race import COLUMNS, run_race
from experiments.common import ROOT, make_folder, save_figure
from svmrepro.common.files import write_csv
from svmrepro.errors import DegenerateFitWarning

_FULL_OUTPUT, _QUICK_OUTPUT = ROOT / "results" / "bench", ROOT / "results" / "runs" / "bench"
_PARTS = ("solvers", "harness")


def race_solvers(inputs: Inputs) -> pd.DataFrame:
    rows = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DegenerateFitWarning)  # the paper's small C saturate
        for race in chain(proximal.races(inputs), margin.races(inputs), losses.races(inputs)):
            for row in run_race(race, budget=0.1 if inputs.quick else 2.0):
                ratio = f"{row['ratio']:.3g}×" if "ratio" in row else row["verdict"]
                print(f"{row['ours']}, {race.work}: {ratio} against {row['against']}", flush=True)
                rows.append(row)
    return pd.DataFrame(rows, columns=COLUMNS)


def _parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m experiments.bench", description=__doc__)
    parser.add_argument("--only", choices=_PARTS, help="run one part (default: both)")
    parser.add_argument("--quick", action="store_true", help="small sizes, to try things out")
    parser.add_argument("--data", type=Path, metavar="DIR", help=f"holds {SPAMBASE} and {A9A}")
    parser.add_argument(
        "--output",
        type=Path,
        metavar="DIR",
        help="default: results/bench, or results/runs/bench with --quick",
    )
    options = parser.parse_args(arguments)
    if options.data and not any((options.data / name).is_file() for name in (SPAMBASE, A9A)):
        parser.error(f"--data must be a folder that holds {SPAMBASE} or {A9A}: {options.data}")
    options.output = options.output or (_QUICK_OUTPUT if options.quick else _FULL_OUTPUT)
    make_folder(options.output, parser)
    return options


def main(arguments: list[str] | None = None) -> int:
    options = _parse(arguments)
    inputs, folder = Inputs(options.quick, options.data), options.output
    tables, disagreed = {}, False
    if options.only != "harness":
        for note in inputs.left_out():
            print(f"Left out, {note}.")
        table = race_solvers(inputs)
        write_csv(folder / "solvers.csv", table)
        save_figure(folder / "solvers.png", partial(output.draw, table))
        tables["solvers"], disagreed = output.solver_tables(table), table.ratio.isna().any()
    if options.only != "solvers":
        table = harness.measure(options.quick)
        write_csv(folder / "harness.csv", table)
        tables["harness"] = output.harness_table(table)
    for part, text in tables.items():
        print(f"\n{text}")
        if folder.resolve() == _FULL_OUTPUT and not options.quick:
            output.replace_tables(ROOT / "docs" / "performance.md", part, text)
    if options.quick:
        print("\nThe targets are set for the full sizes, so a quick run may miss them.")
    return int(disagreed)


if __name__ == "__main__":
    sys.exit(main())
