"""The commands that train. Each returns the exit code.

They check their keys and start their workers before they import `actions`, which loads the
numerical libraries. A mistyped key is then refused at once, and the workers import meanwhile.
"""

from pathlib import Path

from svmrepro.config import plan_runs
from svmrepro.config.reproduction import plan_reproduction
from svmrepro.harness.backends.workers import SharedWorkers


def reproduce(overrides: list[str], config_dir: Path | None) -> int:
    with SharedWorkers() as workers:
        plan = plan_reproduction(overrides, config_dir, workers.start_early)
        from svmrepro.cli import actions

        return actions.train([plan], workers)


def run(overrides: list[str], config_dir: Path | None, multirun: bool, cfg: str | None) -> int:
    with SharedWorkers() as workers:
        plans = plan_runs(overrides, config_dir, multirun, None if cfg else workers.start_early)
        from svmrepro.cli import actions

        return actions.print_configs(plans) if cfg else actions.train(plans, workers)
