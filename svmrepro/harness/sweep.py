"""One sweep from its settings to its tables: plan, reuse, train and assemble."""

import functools
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

import pandas as pd
from rich.console import Console

from svmrepro.common.text import listing
from svmrepro.datasets import Dataset, load_dataset
from svmrepro.errors import ContinuousLabelError, InputError
from svmrepro.harness.backends.batches import Workers
from svmrepro.harness.backends.local import LocalWorkers
from svmrepro.harness.measure.outcome import FAILED, Outcome
from svmrepro.harness.measure.task import task_of
from svmrepro.harness.plan import Setting, interleave, plan_settings, setting_of, unweighted_solvers
from svmrepro.harness.predictions import predictions_table
from svmrepro.harness.progress import introduce, monitor, say
from svmrepro.harness.settings import PaperLink, SweepConfig
from svmrepro.harness.storage import tables
from svmrepro.harness.storage.manifest import make_manifest
from svmrepro.harness.storage.run_folder import SavedRun
from svmrepro.harness.storage.trial_cache import Store, open_store, setting_key


class LoadedSweep:
    """A configuration with its data and its settings. The data are loaded unless they are given.

    A metric, inner folds or class weights that the data do not allow are refused.
    """

    def __init__(self, config: SweepConfig, dataset: Dataset | None = None) -> None:
        with naming_classifiers(config):
            self.dataset = dataset or load_dataset(config.dataset)
        # Leave-one-out has a repeat for each row, whose number only the data can tell.
        repeats = self.dataset.protocol.fixed_repeats or config.repeats
        self.config = config.model_copy(update={"repeats": repeats})
        if config.train_size or config.tune:
            self.dataset.check_training(config.seed, config.smallest_share, config.tune or 0)
        task_of(config).check(self.config, self.dataset)
        self.settings = plan_settings(
            with_labels_of(self.dataset, self.config), self.dataset.positive
        )
        self._keys = {one: setting_key(one, self.dataset, config.seed) for one in self.settings}
        first = self.dataset.split(config.seed, 0)
        self._points = tables.points_table(first) if self.dataset.labels else None

    @property
    def has_two_features(self) -> bool:
        return self._points is not None

    def introduce(self, console: Console) -> None:
        introduce(console, self.dataset.summary())
        for name in unweighted_solvers(self.config):
            say(console, f"Warning: {name} has no class_weight, so it is trained unweighted.")

    def train(
        self, workers: Workers, console: Console, store: Store, resume: bool = True
    ) -> tables.Outcomes:
        """Every trial's outcome. The `store` supplies those it has, and gets each new one."""
        config, name = self.config, self.config.dataset["name"]
        outcomes = {one: self._reusable(store, one) if resume else {} for one in self.settings}
        planned = interleave(self.settings, config.seed, config.repeats)
        missing = [trial for trial in planned if trial.repeat not in outcomes[trial.setting]]
        if reused := len(planned) - len(missing):
            say(console, f"{name}: Reused {reused} of {len(planned)} trials")
        if not missing:
            return outcomes
        batches = workers.train(self.dataset, missing, functools.partial(say, console))
        with monitor(console, name, missing, workers.running) as progress, closing(batches):
            for finished in batches:
                store.save((self._keys[t.setting], t.repeat, outcome) for t, outcome in finished)
                for trial, outcome in finished:
                    outcomes[trial.setting][trial.repeat] = replace(outcome, predictions=b"")
                    progress.finished(trial, outcome.error)
        return outcomes

    def assemble(self, outcomes: tables.Outcomes, paper: PaperLink) -> SavedRun:
        every = [outcome for by_repeat in outcomes.values() for outcome in by_repeat.values()]
        manifest = make_manifest(self.config, self.dataset, paper, every)
        return SavedRun(
            self.config,
            manifest,
            tables.trials_table(outcomes, manifest.machines),
            self._points,
            tables.boundaries_table(outcomes, tables.drawn_settings(outcomes)),
            tables.confusions_table(outcomes),
            tables.parts_table(outcomes),
        )

    def predictions(self, store: Store, best: pd.DataFrame) -> pd.DataFrame | None:
        """The predictions of the `best` settings, from a store that `train` has filled."""
        chosen = {setting_of(row, self.settings) for row in best.to_dict("records")}
        return predictions_table(
            (setting.solver, repeat, packed)
            for setting in self.settings
            if setting in chosen
            for repeat in range(self._repeats(setting))
            if (packed := store.predictions(self._keys[setting], repeat))
        )

    def _repeats(self, setting: Setting) -> int:
        return 1 if setting.trains_once else self.config.repeats

    def _reusable(self, store: Store, setting: Setting) -> dict[int, Outcome]:
        stored = store.load(self._keys[setting], self._repeats(setting))
        return {repeat: outcome for repeat, outcome in stored.items() if outcome.status != FAILED}


def run_in_memory(config: SweepConfig) -> SavedRun:
    """Train a sweep in this process, and print and write nothing."""
    sweep = LoadedSweep(config)
    with open_store() as store:
        outcomes = sweep.train(LocalWorkers(), Console(quiet=True), store)
    return sweep.assemble(outcomes, PaperLink(preset=None, left_out=None))


@contextmanager
def naming_classifiers(config: SweepConfig) -> Iterator[None]:
    """If a label is refused as continuous, add to the message which solvers are classifiers."""
    try:
        yield
    except ContinuousLabelError as error:
        raise InputError(f"{error} These are classifiers: {listing(config.solver)}.") from error


def with_labels_of(dataset: Dataset, config: SweepConfig) -> SweepConfig:
    """The configuration with its class weights under the labels that `dataset` uses."""
    if not isinstance(typed := config.class_weight, dict):
        return config
    try:
        weights = {dataset.label_of(label): weight for label, weight in typed.items()}
    except InputError as error:
        raise InputError(f"class_weight: {error}") from error
    if len(weights) < len(typed):
        raise InputError(f"class_weight names a class twice among {', '.join(map(str, typed))}.")
    return config.model_copy(update={"class_weight": weights})
