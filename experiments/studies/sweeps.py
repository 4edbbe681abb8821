"""Runs a study's sweeps with `svmrepro.run`, in this process."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from typing import Any

import pandas as pd
from sklearn.base import clone

import svmrepro
from experiments.internals import Split
from svmrepro.datasets import load_dataset


class StudySweep:
    """A sweep of one data set, with the linear kernel or, given `sigma2`, the RBF kernel.

    To vary a solver's parameter, list an estimator for each value. A key of `solvers` is a value
    or a tuple of values, and the tables hold those in the columns that `key_columns` names.
    """

    def __init__(
        self,
        dataset: dict,
        solvers: Mapping[Any, Any],
        *,
        C: Iterable[float],
        repeats: int,
        sigma2: float | None = None,
        key_columns: Sequence[str] = ("solver",),
    ) -> None:
        self._solvers = {f"solver{number}": model for number, model in enumerate(solvers.values())}
        self._keys = pd.DataFrame(list(solvers), list(self._solvers), list(key_columns))
        self._dataset, self._Cs, self._repeats = dataset, [float(value) for value in C], repeats
        self._kernel = {"name": "rbf", "gamma": 1 / (2 * sigma2)} if sigma2 else {"name": "linear"}

    def trials(self) -> pd.DataFrame:
        """Run the sweep, and return a row for each trial with the columns of trials.csv."""
        trials = svmrepro.run(
            dataset=self._dataset,
            kernel=self._kernel,
            solver=self._solvers,
            C=self._Cs,
            repeats=self._repeats,
            n_jobs=1,
        ).tables["trials"]
        if "error" in trials:
            failed = self._with_keys(trials).dropna(subset="error").iloc[0]
            raise RuntimeError(f"A trial of {self._solvers[failed['name']]} failed: {failed.error}")
        return self._with_keys(trials)

    def inspect(self, measure: Callable[[Any, Split], dict]) -> pd.DataFrame:
        """Train each trial without timing it, and return a row of `measure(model, split)` for each.

        This is for quantities that trials.csv lacks. The rows can be merged with those of `trials`.
        A solver that draws random numbers needs a `random_state` to give the same model in both.
        """
        dataset, rows, kernel = load_dataset(self._dataset), [], dict(self._kernel)
        kernel["kernel"] = kernel.pop("name")
        for repeat in range(self._repeats):
            split = dataset.split(0, repeat)
            for (name, solver), C in product(self._solvers.items(), self._Cs):
                model = clone(solver).set_params(C=C, **kernel).fit(split.X_train, split.y_train)
                rows.append({"solver": name, "C": C, "repeat": repeat} | measure(model, split))
        return self._with_keys(pd.DataFrame(rows))

    def _with_keys(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.rename(columns={"solver": "name"}).join(self._keys, on="name")
