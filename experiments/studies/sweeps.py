"""Runs a study's sweeps on the harness, in memory and in this process."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from svmrepro.common.validation import validated
from svmrepro.datasets import Split, load_dataset
from svmrepro.harness.plan import Trial, plan_settings
from svmrepro.harness.settings import SweepConfig
from svmrepro.harness.sweep import run_in_memory


def recipe(target: str, **fields: Any) -> dict:
    """What a solver's YAML file would hold for the class `target` and its parameters."""
    return {"_target_": target, "C_parameter": "C", **fields}


class StudySweep:
    """A sweep of one data set, with the linear kernel or, given `sigma2`, the RBF kernel.

    To vary a solver's parameter, list one recipe for each value. Each key of `solvers` is a value
    or a tuple of values, and the tables hold those in the columns that `key_columns` names.
    """

    def __init__(
        self,
        dataset: dict,
        solvers: Mapping[Any, dict],
        *,
        C: Iterable[float],
        repeats: int,
        sigma2: float | None = None,
        key_columns: Sequence[str] = ("solver",),
    ) -> None:
        names = [str(key) for key in solvers]
        self._keys = pd.DataFrame(list(solvers), index=names, columns=list(key_columns))
        config = {
            "experiment": None,
            "dataset": dataset,
            "kernel": {"name": "rbf", "sigma2": sigma2} if sigma2 else {"name": "linear"},
            "solver": dict(zip(names, solvers.values(), strict=True)),
            "C": list(C),
            "repeats": repeats,
            "seed": 0,
            "class_weight": None,
        }
        self._config = validated(SweepConfig, config)

    def trials(self) -> pd.DataFrame:
        """Run the sweep, and return a row for each trial with the columns of trials.csv."""
        trials = run_in_memory(self._config).trials
        if "error" in trials:
            failed = trials.dropna(subset="error").iloc[0]
            raise RuntimeError(f"A trial of {failed.solver} failed: {failed.error}")
        return self._with_keys(trials)

    def inspect(self, measure: Callable[[Any, Split], dict]) -> pd.DataFrame:
        """Train each trial without timing it, and return a row of `measure(model, split)` for each.

        This is for quantities that trials.csv lacks. The rows can be merged with those of `trials`.
        """
        config, rows = self._config, []
        dataset, settings = load_dataset(config.dataset), plan_settings(config)
        for repeat in range(config.repeats):
            split = dataset.split(config.seed, repeat)
            for setting in settings:
                model = setting.model(Trial(setting, config.seed, repeat).random_state, split)
                model.fit(split.X_train, split.y_train)
                cells = {"solver": setting.solver, "C": model.C, "repeat": repeat}
                rows.append(cells | measure(model, split))
        return self._with_keys(pd.DataFrame(rows).astype({"C": float}))

    def _with_keys(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.rename(columns={"solver": "name"}).join(self._keys, on="name")
