"""One function for each command. Each returns the exit code.

A command checks its keys and starts its workers before it imports `actions`, which loads the
numerical libraries. A mistyped key is then refused at once, and the workers import meanwhile.
"""

from argparse import Namespace

from svmrepro.config import plan_runs
from svmrepro.config.reproduction import plan_reproduction
from svmrepro.harness.backends.workers import SharedWorkers


def reproduce(arguments: Namespace) -> int:
    with SharedWorkers() as workers:
        plan = plan_reproduction(arguments.overrides, arguments.config_dir, workers.start_early)
        from svmrepro.cli import actions

        return actions.train([plan], workers)


def run(arguments: Namespace) -> int:
    with SharedWorkers() as workers:
        start = None if arguments.cfg else workers.start_early
        plans = plan_runs(arguments.overrides, arguments.config_dir, arguments.multirun, start)
        from svmrepro.cli import actions

        return actions.print_configs(plans) if arguments.cfg else actions.train(plans, workers)


def report(arguments: Namespace) -> int:
    from svmrepro.cli import actions

    return actions.report(arguments.folder)


def verify(arguments: Namespace) -> int:
    from svmrepro.cli import actions

    return actions.verify(arguments.folder, arguments.overrides, arguments.config_dir)


def fit(arguments: Namespace) -> int:
    from svmrepro.cli import fit

    return fit.fit(arguments.folder, arguments.model, arguments.overrides, arguments.config_dir)


def predict(arguments: Namespace) -> int:
    from svmrepro.cli import predict

    options = arguments.overrides, arguments.config_dir
    return predict.predict(arguments.model, arguments.file, *options)
