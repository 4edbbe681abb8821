"""Run the benchmarks, on a machine that is otherwise idle."""

import argparse
import json
import shutil
import subprocess
import sys
import time
from datetime import date
from importlib import metadata
from pathlib import Path

import joblib
import pandas as pd
import psutil
from threadpoolctl import threadpool_info

from experiments.bench import JOBS, PAST_MEMORY, output
from experiments.bench.inputs import Inputs, has_intelex
from experiments.bench.race import INTELEX
from experiments.bench.worker import measure
from experiments.common import ROOT, make_folder
from experiments.internals import cpu_name

_PUBLISHED, _SCRATCH = ROOT / "results" / "bench", ROOT / "results" / "runs" / "bench"
_UNFINISHED = {"failed", "answers differ", "left out"}


def _describe_run() -> dict:
    packages = ["numpy", "scipy", "numba", "scikit-learn", *[INTELEX] * has_intelex()]
    blas = {
        f"{library['internal_api']} ({library.get('architecture', 'default')} kernels)"
        for library in threadpool_info()
        if library["user_api"] == "blas"
    }
    memory = psutil.virtual_memory().total / 2**30
    git = ["git", "describe", "--always", "--dirty"]
    return {
        "date": date.today().isoformat(),
        "minutes": 0,
        "commits": [subprocess.run(git, cwd=ROOT, capture_output=True, text=True).stdout.strip()],
        "machine": f"{cpu_name()}, with {joblib.cpu_count()} cores and {memory:.0f} GiB",
        "versions": [*(f"{name} {metadata.version(name)}" for name in packages), *sorted(blas)],
    }


def _parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m experiments.bench", description=__doc__)
    parser.add_argument("--data", type=Path, metavar="DIR", help="holds the real data files")
    parser.add_argument("--only", nargs="+", choices=JOBS, default=JOBS, help="only these jobs")
    parser.add_argument("--match", default="", metavar="TEXT", help="only work with this name")
    parser.add_argument("--quick", action="store_true", help="small sizes, to try things out")
    parser.add_argument("--past-memory", action="store_true", help="only work that exceeds memory")
    parser.add_argument("--resume", action="store_true", help="measure what the last run lacks")
    parser.add_argument("--redraw", action="store_true", help="publish the last run as it is")
    options = parser.parse_args(arguments)
    if options.data and not options.data.is_dir():
        parser.error(f"--data must be a folder: {options.data}")
    options.only = [PAST_MEMORY] if options.past_memory else [j for j in JOBS if j in options.only]
    options.part = PAST_MEMORY if options.past_memory else ""
    options.output = _SCRATCH / ("quick" if options.quick else "") / options.part
    if (options.resume or options.redraw) and not (options.output / "run.json").exists():
        parser.error(f"{options.output} holds no run.")
    make_folder(options.output, parser)
    return options


def _resumed(folder: Path, run: dict) -> tuple[list[dict], dict]:
    """The rows of the tasks that the last run finished, and the description of both runs."""
    table, last = output.read(folder)
    if any(last[key] != run[key] for key in ("machine", "versions")):
        sys.exit("The last run had another machine or other packages, so it cannot be resumed.")
    table = table[~table.task.isin(table.task[table.verdict.isin(_UNFINISHED)])]
    commits = list(dict.fromkeys(last["commits"] + run["commits"]))
    return table.to_dict("records"), last | {"commits": commits}


def _save(folder: Path, rows: list[dict], run: dict) -> None:
    table = pd.DataFrame(rows, columns=output.COLUMNS)
    table = table.sort_values(
        "job", key=lambda jobs: jobs.map((*JOBS, PAST_MEMORY).index), kind="stable"
    )
    table.to_csv(folder / "rows.csv", index=False, float_format="%.5g")
    (folder / "run.json").write_text(json.dumps(run, indent=2) + "\n")


def _publish(source: Path, part: str) -> None:
    (_PUBLISHED / part).mkdir(parents=True, exist_ok=True)
    for name in "rows.csv", "run.json":
        shutil.copy(source / name, _PUBLISHED / part)
    output.write_page(_PUBLISHED / part)
    if not part:
        output.write_headline(_PUBLISHED, ROOT / "README.md")
    print(f"Wrote {_PUBLISHED / part}" + ("." if part else " and the README's headline."))


def main(arguments: list[str] | None = None) -> int:
    options = _parse(arguments)
    folder, run = options.output, _describe_run()
    rows, run = _resumed(folder, run) if options.resume else ([], run)
    started, done = time.monotonic() - 60 * run["minutes"], {row["task"] for row in rows}
    inputs = Inputs(options.quick, options.data)
    for new_rows in measure([] if options.redraw else options.only, inputs, options.match, done):
        rows += new_rows
        run["minutes"] = round((time.monotonic() - started) / 60, 1)
        _save(folder, rows, run)
        for row in new_rows:
            print(f"[{run['minutes']:4} min] {output.progress_line(row)}", flush=True)
    if not (rows or options.redraw):
        print("No work matches --only and --match.", file=sys.stderr)
        return 2
    verdicts = {row["verdict"] for row in rows}
    is_whole = not options.match and options.only in (list(JOBS), [PAST_MEMORY])
    if options.quick or not is_whole or "left out" in verdicts:
        output.write_page(folder)
        print(f"Wrote {folder}. Only a whole run at full size replaces {_PUBLISHED}.")
    else:
        _publish(folder, options.part)
    return int(bool(verdicts & {"failed", "answers differ"}))


if __name__ == "__main__":
    sys.exit(main())
