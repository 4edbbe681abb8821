"""The commands, their options and their help."""

import argparse
from pathlib import Path

from svmrepro.locations import GROUPS, group_options

_PLACEMENT_HELP = """\
  n_jobs        worker processes; -1 is one for each core, 1 is none (-1)
  backend       local, or dask for a Dask cluster on this machine (local)
  scheduler     tcp://host:port of an existing Dask cluster
  timeout       the seconds after which a trial is stopped and fails (none)"""

_VERIFY_HELP = f"""\
keys (give each as key=value):
  dataset.path, dataset.test_path
                where the run's data files are now
  data          the folder that holds a paper's data files
{_PLACEMENT_HELP}

exit codes: 0 the numbers hold, 1 they differ, 2 bad input, 130 interrupted
"""

_FIT_HELP = """\
keys for a data file (give each as key=value):
  dataset.label the column to predict (the last)
  dataset.target
                classes or numbers (chosen from the label's values)
  dataset.groups, dataset.time
                a column whose groups stay together, or whose latest rows are tested
  dataset.test_path, dataset.test_size, dataset.folds
                the rows to test on (5 folds, of which a large file tests one)
  dataset.*     any other key of dataset=file, such as drop, scale or sep
  metric        the score that chooses the setting (accuracy, or r2 for numbers)
  class_weight  null, balanced, or weights by label (balanced if one class has 80% of the rows)
  C, kernel.gamma
                the values to search, as in C=[1,10,100] (a wide grid)
  seed          decides the folds (0)

keys for a run folder:
  solver        the solver whose best setting is trained (the best solver)
  dataset.path  where the run's data file is now
"""

_PREDICT_HELP = """\
keys (give each as key=value):
  output        the CSV file to write (standard output)
  scores        add the decision values or the probabilities (false)
  dataset.sep, dataset.decimal, dataset.encoding, dataset.header, dataset.sheet, dataset.na_values
                how to read the file, as for run

Loading a model runs code, as loading any pickle does. Use only a model that you trust.
"""

_KEYS_HELP = """\
keys (give each as key=value, and a list as key=[a,b]):
{groups}
  {own_key}
  C             a number or a list; inf is the hard margin
  grid          any parameter of one solver: grid.SOLVER.PARAMETER=[1,5]
  metric        a score or a list, whose first ranks: accuracy, f1_macro, roc_auc, ...
  raw           solvers that take the table unprepared, with its names, words and gaps
  control       compare this solver with each other one, instead of all pairs
  tune          choose each solver's setting by this many folds of the training rows
  train_size    shares of the training rows, for a learning curve: [0.1,0.3,1]
  repeats       classifiers for each setting (100)
  seed          decides all random numbers (0)
  class_weight  null, balanced, or weights by label: {{1:2,-1:1}}
  output        the folder to write
  resume        reuse the folder's finished trials (true)
{placement}

A group's fields take a dot: dataset.n_train=2000 kernel.sigma2=[1,4] solver.smo.tol=1e-5
For many data sets, give run dataset=[wine,digits], or a folder as dataset.path.

example:
  svmrepro {example}

exit codes: 0 done, 1 a trial failed, 2 bad input, 130 interrupted
"""


class _Version(argparse.Action):
    """Looks the version up only when asked, since that takes longer than all of --help."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib import metadata

        print(metadata.version("svmrepro"))
        parser.exit()


def parse_arguments(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="svmrepro",
        description="Compare classifiers, check a paper's tables, and train and use a model.",
    )
    parser.add_argument(
        "--version",
        action=_Version,
        nargs=0,
        default=argparse.SUPPRESS,
        help="print the version and stop",
    )
    commands = parser.add_subparsers(dest="command", required=True)

    _add_training_command(
        commands,
        "reproduce",
        "Train everything behind a paper's tables, and compare it with the paper.",
        groups=("paper", *GROUPS[1:]),
        own_key="data          the folder that holds the paper's data files, if it has any",
        example="reproduce repeats=10 output=quick",
    )
    run = _add_training_command(
        commands,
        "run",
        "Train and compare solvers over a grid of settings, on one data set or many.",
        groups=GROUPS,
        own_key="published     a CSV file of a paper's figures, to judge against this sweep",
        example="run experiment=gaussians solver=[psvm,upsvm] C=[0.01,1] repeats=20",
    )
    run.add_argument("-c", "--cfg", choices=["job"], help="print the configuration and stop")
    run.add_argument(
        "-m", "--multirun", action="store_true", help="one sweep for each value of key=a,b,c"
    )
    report = _add_command(
        commands,
        "report",
        "Rebuild the tables, figures and report from saved trials, without training.",
    )
    verify = _add_command(
        commands,
        "verify",
        "Train a saved run again, and say whether its numbers hold.",
        _VERIFY_HELP,
    )
    for command in (report, verify):
        command.add_argument("folder", type=_path, help="the output of run or reproduce")
    _add_overrides(verify)
    _add_model_commands(commands)
    summary = "Compile all solvers for this machine now, so that no later fit has to."
    _add_command(commands, "compile", summary)

    # argparse gathers only the first stretch of overrides; those after an option are left over.
    arguments, rest = parser.parse_known_args(argv)
    for word in rest:
        if word.startswith("-") or "overrides" not in arguments:
            parser.error(f"unrecognized argument: {word}")
        arguments.overrides.append(word)
    return arguments


def _add_model_commands(commands: argparse._SubParsersAction) -> None:
    summary = "Save a model: a tuned RBF SVM from a data file, or the best setting of a run."
    fit = _add_command(commands, "fit", summary, _FIT_HELP)
    fit.add_argument("source", type=_path, help="a data file, or the output folder of run")
    fit.add_argument("model", type=_path, help="the joblib file to write")
    _add_overrides(fit)
    summary = "Predict the label of each row of a file, with a model that fit saved."
    predict = _add_command(commands, "predict", summary, _PREDICT_HELP)
    predict.add_argument("model", type=_path, help="the output of fit")
    predict.add_argument("file", type=_path, help="the rows, in any format that run reads")
    _add_overrides(predict)


def _add_training_command(
    commands: argparse._SubParsersAction,
    name: str,
    summary: str,
    groups: tuple[str, ...],
    own_key: str,
    example: str,
) -> argparse.ArgumentParser:
    options = "\n".join(f"  {group:13} {', '.join(group_options(group))}" for group in groups)
    keys = _KEYS_HELP.format(
        groups=options, own_key=own_key, placement=_PLACEMENT_HELP, example=example
    )
    command = _add_command(commands, name, summary, keys)
    _add_overrides(command)
    return command


def _add_command(
    commands: argparse._SubParsersAction, name: str, summary: str, epilog: str | None = None
) -> argparse.ArgumentParser:
    return commands.add_parser(
        name,
        help=summary,
        description=summary,
        epilog=epilog,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )


def _add_overrides(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "overrides", nargs="*", default=[], metavar="key=value", help="see the keys below"
    )
    command.add_argument(
        "-cd",
        "--config-dir",
        type=_path,
        metavar="FOLDER",
        help="your own YAML files, in solver/, dataset/, experiment/ or paper/",
    )


def _path(text: str) -> Path:
    return Path(text).expanduser()
