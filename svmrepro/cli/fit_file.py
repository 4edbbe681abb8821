"""`svmrepro fit FILE MODEL`: tunes an RBF model on a data file, and tests it on held-out rows."""

import time
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rich.console import Console
from sklearn.base import clone
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import make_scorer

from svmrepro import SVMCV, SVRCV
from svmrepro.cli.models import score_text, users_code
from svmrepro.columns.metrics import BALANCED_ACCURACY, ERRORS, Metric
from svmrepro.common.text import count
from svmrepro.config import file_model_request
from svmrepro.config.solvers import check_metric
from svmrepro.config.validate import Request
from svmrepro.datasets.model_data import ModelData
from svmrepro.datasets.samples import Reading, Rows
from svmrepro.datasets.settings import file_settings
from svmrepro.datasets.summary import describe_rows
from svmrepro.errors import GridEdgeWarning, InputError
from svmrepro.estimators.answers import Answers
from svmrepro.harness.measure.scoring import Scorer, answers_of, score_or_nan
from svmrepro.harness.measure.task import task_of
from svmrepro.harness.plan import present_weights
from svmrepro.harness.progress import say
from svmrepro.harness.refit import FinalEstimator, with_spelt_weights
from svmrepro.harness.settings import SweepConfig
from svmrepro.harness.sweep import with_labels_of
from svmrepro.report import wording
from svmrepro.report.conclusion import is_about_as_good

# Where one class has this share of the rows, accuracy hardly rewards finding the others.
_DOMINANT_SHARE = 0.8
# A search on fewer rows ends too soon to need lines of progress.
_QUICK_ROWS = 1600
# Asking for one of these metrics asks for regression.
_OF_NUMBERS = ("r2", ERRORS["rmse"], ERRORS["mse"], ERRORS["mae"])


class _Test(NamedTuple):
    """What the model and the baseline answer for some held-out rows."""

    X: Any
    y: np.ndarray
    model: Answers
    baseline: Answers


class FileSearch:
    """Reads the file and checks the keys. `run` then does the long work."""

    def __init__(self, file: Path, words: list[str], console: Console) -> None:
        request, self._console = file_model_request(file, words), console
        self._given = request.given
        keys, is_open = request.config.dataset, "dataset.target" not in self._given
        if is_open and any(one.kind in _OF_NUMBERS for one in request.config.metrics):
            keys, is_open = keys | {"target": "numbers"}, False
        reading = Reading(file_settings(**keys), guesses_target=is_open)
        self.dataset = ModelData(reading, chose_folds="dataset.folds" in self._given)
        self._config, remarks = self._completed(request)
        self._task = task_of(self._config)
        self.metrics = self._task.metrics(self._config, self.dataset.spelt_positive)
        self._check_metrics()
        self._seed = self._config.seed % 2**32  # scikit-learn takes no larger seed
        self._tests, self._description = self.dataset.held_out(self._seed)
        summary = self.dataset.summary()
        cautions = (f"Warning: {warning}" for warning in summary.warnings)
        for line in (*describe_rows(summary), *cautions, *remarks):
            say(console, line)

    def run(self) -> FinalEstimator:
        """Print the score on held-out rows, and return the estimator to train on all rows."""
        n_tests, tests = len(self._tests), []
        for number, (train, test) in enumerate(self._tests, start=1):
            start, split = time.perf_counter(), self.dataset.prepare(train, test)
            search = self._search(train, split.X_train, is_final=n_tests == 1)
            models = search, self._baseline(train)
            X, y = split.X_test, split.y_test
            tests.append(_Test(X, y, *(answers_of(model, X, y) for model in models)))
            if n_tests > 1:
                chosen, seconds = _setting(search), time.perf_counter() - start
                found = f"{wording.parameters(chosen)} ({seconds:.1f} s)"
                say(self._console, f"Fold {number} of {n_tests}: the search chose {found}.")
        self._report(tests)
        if n_tests > 1:
            rows = self.dataset.all_rows()
            search = self._search(rows, self.dataset.prepare(rows, rows.take([0])).X_train, True)
        estimator = clone(search.best_estimator_)
        if self.dataset.labels:
            estimator.set_params(class_weight=self._config.class_weight)
        return FinalEstimator(estimator, _setting(search))

    def _baseline(self, train: Rows) -> Any:
        """The class is the whole file's largest, since holding its rows out may demote it."""
        if not self.dataset.labels:
            return DummyRegressor().fit(train.y, train.y)
        y = self.dataset.all_rows().y
        return DummyClassifier().fit(y, y)

    def _completed(self, request: Request) -> tuple[SweepConfig, list[str]]:
        """The configuration with what the label decides, and the sentences that say so."""
        config, sizes = request.config, [size for _, size in self.dataset.summary().classes]
        target, other = ("classes", "numbers") if sizes else ("numbers", "classes")
        tasks = {"classes": "classification", "numbers": "regression"}
        remark = f"The task is {tasks[target]}."
        if "dataset.target" not in self._given and not _are_words(self.dataset.labels):
            remark += f" For {tasks[other]}, give dataset.target={other}."
        remarks = [remark]
        changes: dict[str, Any] = {"dataset": config.dataset | {"target": target}}
        share = max(sizes) / sum(sizes) if sizes else 0
        is_open = "class_weight" not in self._given and config.metric in (None, BALANCED_ACCURACY)
        if is_open and share >= _DOMINANT_SHARE:
            changes |= {"class_weight": "balanced", "metric": BALANCED_ACCURACY}
            remarks.append(
                f"One class has {share:.0%} of the rows, so the classes get equal weight, and "
                "balanced accuracy chooses the setting. class_weight=null turns this off."
            )
        if config.class_weight and not sizes:
            raise InputError("class_weight needs classes. Give dataset.target=classes.")
        config = with_labels_of(self.dataset, config.model_copy(update=changes))
        return with_spelt_weights(config, self.dataset), remarks

    def _check_metrics(self) -> None:
        for metric in self.metrics:
            check_metric(metric, self._task)
            if Scorer.of(metric).responses == ["predict_proba"]:
                raise InputError(
                    f"metric={metric.column} needs probabilities, which this model does not give. "
                    "Choose a metric such as roc_auc or f1_macro."
                )
        if self._config.metric:
            self._task.check(self._config, self.dataset)

    def _search(self, rows: Rows, X: Any, is_final: bool) -> Any:
        config = self._config
        options: dict[str, Any] = {
            "cv": self.dataset.search_folds(rows, self._seed),
            "scoring": _scorer(self.metrics[0], rows.y),
            "gammas": config.kernel.gamma,
            "search": "halving",
            "random_state": self._seed,
            "verbose": len(rows.codes) > _QUICK_ROWS,
        } | ({"Cs": config.C} if "C" in self._given else {})
        search: Any
        if self.dataset.labels:
            search = SVMCV(class_weight=present_weights(config.class_weight, rows.y), **options)
        else:
            search = SVRCV(**options)
        if is_final or options["verbose"]:
            say(self._console, f"Searching for the best setting on {count(len(rows.y), 'row')}.")
        # Any warning about the chosen model comes again when it is trained on all rows.
        with users_code("Cannot tune the model"), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("ignore")
            warnings.simplefilter("always", GridEdgeWarning)
            search.fit(X, rows.y)
        if is_final and caught:
            advice = "The keys C=[...] and kernel.gamma=[...] set the grid."
            say(self._console, f"Warning: {caught[0].message} {advice}")
        return search

    def _report(self, tests: list[_Test]) -> None:
        n_rows = sum(len(test.y) for test in tests)
        say(
            self._console,
            f"On {count(n_rows, 'row')} that the search did not see ({self._description}):",
        )
        named = [*self.metrics, *map(Metric, self._task.test_scores)]
        scores = {
            metric: [_pooled(metric, tests, who) for who in ("model", "baseline")]
            for metric in named
        }
        for metric, (score, baseline) in scores.items():
            say(
                self._console,
                f"  {score_text(metric, score)}, against {score_text(metric, baseline, False)} "
                f"for {self._task.baseline_name}",
            )
        first = self.metrics[0]
        score, baseline = (100 * first.point * one for one in scores[first])
        if is_about_as_good(first, baseline, score):
            say(
                self._console,
                f"Warning: {self._task.baseline_name} scores about as well as the model. The "
                "features may say little about the label.",
            )


def _scorer(metric: Metric, y: np.ndarray) -> Any:
    """R² uses the variance of all rows, since a fold may have one row or a few equal ones."""
    if metric.kind != "r2" or y.dtype.kind != "f":
        return Scorer.of(metric)
    variance = y.var()
    return make_scorer(lambda true, predicted: 1 - np.mean((true - predicted) ** 2) / variance)


def _pooled(metric: Metric, tests: list[_Test], who: str) -> float:
    """The score of all held-out predictions together, since a fold may be tiny or lack a class.

    The decision values of different models are not comparable, so their scores are averaged.
    """
    answers = [getattr(test, who) for test in tests]
    if Scorer.of(metric).responses != ["predict"]:
        each = [score_or_nan(a, t.X, t.y, metric) for a, t in zip(answers, tests, strict=True)]
        return float(np.ma.masked_invalid(each).mean()) if np.isfinite(each).any() else np.nan
    y = np.concatenate([test.y for test in tests])
    predicted = np.concatenate([a.predict(t.X) for a, t in zip(answers, tests, strict=True)])
    is_regression = answers[0].classes_ is None
    classes = None if is_regression else np.unique(np.concatenate([a.classes_ for a in answers]))
    return score_or_nan(Answers(classes, y, {"predict": predicted.copy}), y, y, metric)


def _setting(search: Any) -> dict[str, Any]:
    chosen = {name: float(f"{value:.5g}") for name, value in search.best_params_.items()}
    cells = {"param_epsilon" if name == "epsilon" else name: chosen[name] for name in chosen}
    return {"solver": "svr" if "epsilon" in chosen else "svm"} | cells


def _are_words(labels: list) -> bool:
    return any(isinstance(label, str) and not label[-1:].isdigit() for label in labels)
