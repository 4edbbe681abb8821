"""One function for each command. Each returns the exit code.

A command checks its keys and starts its workers before it imports `actions`, which loads the
numerical libraries. A mistyped key is then refused at once, and the workers import meanwhile.
"""

from argparse import Namespace

from svmrepro.config import sweep_jobs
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
        jobs = sweep_jobs(arguments.overrides, arguments.config_dir, arguments.multirun, start)
        from svmrepro.cli import actions

        return actions.print_configs(jobs) if arguments.cfg else actions.run(jobs, workers)


def report(arguments: Namespace) -> int:
    from svmrepro.cli import actions, reproduction

    module = reproduction if reproduction.holds_paper(arguments.folder) else actions
    return module.report(arguments.folder)


def verify(arguments: Namespace) -> int:
    from svmrepro.cli import actions, reproduction

    module = reproduction if reproduction.holds_paper(arguments.folder) else actions
    return module.verify(arguments.folder, arguments.overrides, arguments.config_dir)
