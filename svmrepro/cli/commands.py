"""One function for each command. Each returns the exit code.

A command checks its keys and starts its workers before it imports `actions`, which loads the
numerical libraries. A mistyped key is then refused at once, and the workers import meanwhile.
"""

from argparse import Namespace
from pathlib import Path
from types import ModuleType

from svmrepro.config import plan_runs
from svmrepro.config.reproduction import plan_reproduction
from svmrepro.harness.backends.workers import SharedWorkers


def reproduce(arguments: Namespace) -> int:
    with SharedWorkers() as workers:
        plan = plan_reproduction(arguments.overrides, arguments.config_dir, workers.start_early)
        from svmrepro.cli import reproduction

        return reproduction.reproduce(plan, workers)


def run(arguments: Namespace) -> int:
    with SharedWorkers() as workers:
        start = None if arguments.cfg else workers.start_early
        plans = plan_runs(arguments.overrides, arguments.config_dir, arguments.multirun, start)
        from svmrepro.cli import actions

        return actions.print_configs(plans) if arguments.cfg else actions.run(plans, workers)


def report(arguments: Namespace) -> int:
    return _module_for(arguments.folder).report(arguments.folder)


def verify(arguments: Namespace) -> int:
    folder = arguments.folder
    return _module_for(folder).verify(folder, arguments.overrides, arguments.config_dir)


def fit(arguments: Namespace) -> int:
    from svmrepro.cli import models

    return models.fit(arguments.folder, arguments.model, arguments.overrides, arguments.config_dir)


def predict(arguments: Namespace) -> int:
    from svmrepro.cli import models

    options = arguments.overrides, arguments.config_dir
    return models.predict(arguments.model, arguments.file, *options)


def _module_for(folder: Path) -> ModuleType:
    """The module that reports and verifies many data sets, a paper or one sweep."""
    from svmrepro.cli import actions, reproduction
    from svmrepro.harness.study import is_study

    if is_study(folder):
        from svmrepro.cli import study

        return study
    return reproduction if reproduction.holds_paper(folder) else actions
