"""The commands, their options and their help."""

import argparse
from importlib import metadata
from pathlib import Path

from svmrepro.locations import GROUPS, group_options

_KEYS_HELP = """\
keys (give each as key=value, and a list as key=[a,b]):
{groups}
  C             a number or a list; inf is the hard margin
  repeats       classifiers for each setting (100)
  seed          decides all random numbers (0)
  class_weight  null, balanced, or weights by label: {{1:2,-1:1}}
  output        the folder to write
  resume        reuse the folder's finished trials (true)
  n_jobs        worker processes; -1 is one a core (-1)

A group's fields take a dot: dataset.n_train=2000 kernel.sigma2=[1,4] solver.smo.tol=1e-5

example:
  svmrepro {example}

exit codes: 0 done, 1 a trial failed, 2 bad input, 130 interrupted
"""


def parse_arguments(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="svmrepro",
        description="Compare SMO, PSVM and UPSVM, and reproduce the tables of the UPSVM paper.",
    )
    parser.add_argument("--version", action="version", version=metadata.version("svmrepro"))
    commands = parser.add_subparsers(dest="command", required=True)

    _add_training_command(
        commands,
        "reproduce",
        "Train everything behind Tables 2-4 and compare it with the paper.",
        groups=GROUPS[1:],
        example="reproduce repeats=10 output=quick",
    )
    run = _add_training_command(
        commands,
        "run",
        "Train one sweep: a data set, solvers, values of C, kernel widths and repeats.",
        groups=GROUPS,
        example="run experiment=gaussians solver=[psvm,upsvm] C=[0.01,1] repeats=20",
    )
    run.add_argument("-c", "--cfg", choices=["job"], help="print the configuration and stop")
    run.add_argument(
        "-m", "--multirun", action="store_true", help="one sweep for each value of key=a,b,c"
    )
    summary = "Rebuild the tables, figures and report from saved trials, without training."
    report = commands.add_parser("report", help=summary, description=summary)
    report.add_argument("folder", type=Path, help="the output of run or reproduce")

    # argparse gathers only the first stretch of overrides; those after an option are left over.
    arguments, rest = parser.parse_known_args(argv)
    for word in rest:
        if word.startswith("-") or "overrides" not in arguments:
            parser.error(f"unrecognized argument: {word}")
        arguments.overrides.append(word)
    return arguments


def _add_training_command(
    commands: argparse._SubParsersAction,
    name: str,
    summary: str,
    groups: tuple[str, ...],
    example: str,
) -> argparse.ArgumentParser:
    options = "\n".join(f"  {group:13} {', '.join(group_options(group))}" for group in groups)
    command = commands.add_parser(
        name,
        help=summary,
        description=summary,
        epilog=_KEYS_HELP.format(groups=options, example=example),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    command.add_argument("overrides", nargs="*", metavar="key=value", help="see the keys below")
    command.add_argument(
        "-cd",
        "--config-dir",
        type=lambda text: Path(text).expanduser(),
        metavar="FOLDER",
        help="your own YAML files, in solver/, dataset/ or experiment/",
    )
    return command
