"""Run the benchmarks, on a machine that is otherwise idle."""

import argparse
import sys
import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from experiments.bench import RACE_MODULES, harness, output, race_module
from experiments.bench.inputs import Inputs
from experiments.bench.race import COLUMNS, run_race
from experiments.bench.records import record
from experiments.common import ROOT, make_folder, save_figure
from svmrepro.errors import DegenerateFitWarning

_FULL_OUTPUT, _QUICK_OUTPUT = ROOT / "results" / "bench", ROOT / "results" / "runs" / "bench"


def run_races(modules: Iterable[str], inputs: Inputs) -> Iterator[pd.DataFrame]:
    """The rows of one race after another."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DegenerateFitWarning)  # the paper's small C saturate
        warnings.filterwarnings("ignore", "Solver terminated early")  # some races limit the steps
        warnings.filterwarnings("ignore", "Liblinear failed")  # the row gives its shortfall
        warnings.filterwarnings("ignore", ".*prob", FutureWarning)  # scikit-learn's probabilities
        for race in (race for name in modules for race in race_module(name).races(inputs)):
            if inputs.wants(race.work):
                rows = run_race(race, budget=0.1 if inputs.quick else 2.0)
                for row in rows:
                    ratio = f"{row['ratio']:.3g}×" if "ratio" in row else row["verdict"]
                    print(f"{row['ours']}, {race.work}: {ratio} against {row['against']}")
                sys.stdout.flush()
                yield pd.DataFrame(rows, columns=COLUMNS)


def _parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m experiments.bench", description=__doc__)
    parser.add_argument(
        "--only",
        nargs="+",
        action="extend",
        choices=(*RACE_MODULES, "solvers", "harness"),
        help="modules of races, solvers for all of them, or harness (default: everything)",
    )
    parser.add_argument("--match", default="", metavar="TEXT", help="only work with this name")
    parser.add_argument("--quick", action="store_true", help="small sizes, to try things out")
    parser.add_argument("--data", type=Path, metavar="DIR", help="holds the real data files")
    parser.add_argument(
        "--output",
        type=Path,
        metavar="DIR",
        help="default: results/bench, or results/runs/bench with --quick",
    )
    options = parser.parse_args(arguments)
    if options.data and not options.data.is_dir():
        parser.error(f"--data must be a folder: {options.data}")
    options.only = options.only or ["solvers", "harness"]
    options.output = options.output or (_QUICK_OUTPUT if options.quick else _FULL_OUTPUT)
    make_folder(options.output, parser)
    return options


def main(arguments: list[str] | None = None) -> int:
    options = _parse(arguments)
    inputs, folder = Inputs(options.quick, options.data, options.match), options.output
    modules = [name for name in RACE_MODULES if {name, "solvers"} & {*options.only}]
    measured = disagreed = False

    def publish(part: str, text: str) -> None:
        print(f"\n{text}")
        if folder.resolve() == _FULL_OUTPUT and not options.quick:
            output.replace_tables(ROOT / "docs" / "performance.md", part, text)

    def publish_races(table: pd.DataFrame) -> None:
        if table.ratio.notna().any():
            save_figure(folder / "solvers.png", partial(output.draw, table))
        publish("solvers", output.solver_tables(table))

    if modules:
        rows = record(
            run_races(modules, inputs),
            folder / "solvers.csv",
            key=["ours", "work", "threads"],
            publish=publish_races,
            complete=lambda: len(modules) == len(RACE_MODULES) and inputs.complete(),
        )
        measured, disagreed = len(rows) > 0, len(rows) > 0 and rows.ratio.isna().any()
    if "harness" in options.only:
        rows = record(
            harness.measure(inputs),
            folder / "harness.csv",
            key=["measure"],
            publish=lambda table: publish("harness", output.harness_table(table)),
            complete=lambda: not inputs.match,
        )
        measured |= len(rows) > 0
    for name, advice in inputs.left_out.items():
        print(f"Left out, for lack of {name}: {advice}.")
    if not measured:
        print("Nothing was measured. Check --only, --match and --data.", file=sys.stderr)
        return 2
    if options.quick:
        print("\nThe targets are set for the full sizes, so a quick run may miss them.")
    return int(disagreed)


if __name__ == "__main__":
    sys.exit(main())
