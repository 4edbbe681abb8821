"""Chooses a solver's setting by cross-validation inside one training set.

scikit-learn is imported inside the functions, so that a worker loads it only for a trial.
"""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from svmrepro.columns.axes import CHOSEN_PREFIX, GAMMA, PENALTY, SIGMA2, axis
from svmrepro.columns.metrics import Metric
from svmrepro.columns.ranking import winners
from svmrepro.common.hashing import digest
from svmrepro.datasets import Split
from svmrepro.harness.measure.search import grid_search, own_search, solver_of
from svmrepro.harness.measure.timing import warm_up_rows
from svmrepro.harness.plan import Setting, Trial

_CHOSEN_C, _CHOSEN_GAMMA = (CHOSEN_PREFIX + known.column for known in (PENALTY, GAMMA))


class Choice(NamedTuple):
    setting: Setting
    seconds: float  # of the inner fits and their scoring, without preparing the folds
    n_skipped: int  # the candidates that failed on some inner fold


def choose(trial: Trial, splits: Iterable[Split]) -> Choice:
    """Take the candidate with the highest mean score over `splits`.

    A tie goes to a sound fit. Then it goes to the smallest C, to the smallest γ, and to the other
    axes' first values.
    """
    candidates = trial.setting.candidates
    if len(candidates) == 1:
        return Choice(candidates[0], 0.0, 0)
    scores, seconds, errors = [], 0.0, list[Exception]()
    for split in splits:
        start = time.perf_counter()
        scores.append(_score_candidates(trial, split, errors))
        seconds += time.perf_counter() - start
    means = np.mean(scores, axis=0)
    if not (scored := np.isfinite(means)).any():
        reason = f"{type(errors[0]).__name__}: {errors[0]}" if errors else "It had no finite score."
        raise ValueError(f"Every setting failed on some inner fold. {reason}")
    tied = sorted((candidates[index] for index in winners(means)), key=_flexibility)
    start = time.perf_counter()
    is_settled = len(tied) == 1 or trial.setting.takes_first_tie
    best = tied[0] if is_settled else _soundest(tied, trial, split)
    return Choice(best, seconds + time.perf_counter() - start, int((~scored).sum()))


def warm_up_search(trial: Trial, split: Split) -> None:
    """Run the search on a few samples, so that its compilation does not count in a trial."""
    if len(candidates := trial.setting.candidates) > 1:
        rows = warm_up_rows(split.y_train)
        X, y = getattr(split.X_train, "iloc", split.X_train)[rows], split.y_train[rows]
        ends = candidates[0], candidates[-1]
        short = replace(trial, setting=replace(trial.setting, candidates=ends))
        choose(short, [Split(X, y, X, y)])


def chosen_cells(setting: Setting) -> dict[str, Any]:
    """The cells of trials.csv that record the choice of this setting."""
    cells = dict.fromkeys([_CHOSEN_C, _CHOSEN_GAMMA])
    for column, cell in setting.params.items():
        if cell is not None:
            cells[CHOSEN_PREFIX + axis(column).name] = cell
            if column == SIGMA2.column:
                cells[_CHOSEN_GAMMA] = SIGMA2.convert(cell)
    return cells


def chosen_by_model(model: Any) -> dict[str, Any]:
    """The same for a fitted model that searched by itself. Any other model has none."""
    search = solver_of(model)
    chosen = {name: getattr(search, f"{name}_", None) for name in own_search(search)}
    return {CHOSEN_PREFIX + k: float(v) if isinstance(v, Real) else None for k, v in chosen.items()}


def _flexibility(setting: Setting) -> list[float]:
    cells = chosen_cells(setting)
    return [cells[c] if isinstance(cells[c], Real) else 0 for c in (_CHOSEN_C, _CHOSEN_GAMMA)]


def _soundest(tied: Sequence[Setting], trial: Trial, split: Split) -> Setting:
    """As in SVMCV: the first whose fit is sound, or else the one with the largest ROC area."""
    from svmrepro.harness.measure.scoring import Scorer

    areas = np.zeros(len(tied))
    for place, setting in enumerate(tied):
        # Any error leaves the area at zero, as for a regressor, which has none.
        with suppress(Exception):
            model = _fitted(setting, trial, split)
            is_constant = len(np.unique(model.predict(split.X_train.copy()))) == 1
            if getattr(model, "status_", "ok") == "ok" and not is_constant:
                return setting
            areas[place] = Scorer.of(Metric("roc_auc"))(model, split.X_test.copy(), split.y_test)
    return tied[winners(areas)[0]]


def _score_candidates(trial: Trial, split: Split, errors: list[Exception]) -> list[float]:
    """Each candidate's score on one split, or NaN with an entry in `errors`."""
    # The candidates that differ only in C and γ can share one search.
    groups = defaultdict(list)
    for one in trial.setting.candidates:
        others = {k: value for k, value in one.from_sweep.items() if k not in ("C", "gamma")}
        groups[digest(others)].append(one)
    scores: dict[Setting, float] = {}
    for group in groups.values():
        scores |= _search_quickly(group, trial, split)
    for one in trial.setting.candidates:
        # The search may leave a setting out. If its fit failed there, this tells the error.
        if np.isnan(scores.get(one, np.nan)):
            scores[one] = _fit_and_score(one, trial, split, errors)
    return [scores[one] for one in trial.setting.candidates]


def _search_quickly(group: Sequence[Setting], trial: Trial, split: Split) -> dict[Setting, float]:
    """Score a grid of C and γ by the estimator's own search, or return {} if it offers none."""
    model = group[0].model(trial.random_state, split)
    scorer = trial.setting.scorer()
    # That search has no fitted models, which a scorer of unknown needs may want.
    if not ((score_grid := grid_search(model)) and scorer.responses):
        return {}
    own = {"C": solver_of(model).C, "gamma": None}
    points = {one: [(own | one.from_sweep)[name] for name in own] for one in group}
    # The hard margin, and a γ that is a word such as "scale", are left to plain fits.
    points = {
        one: point
        for one, point in points.items()
        if all(v is None or (isinstance(v, int | float) and 0 < v < np.inf) for v in point)
    }
    if not points:
        return {}
    Cs, gammas = (list(dict.fromkeys(values)) for values in zip(*points.values(), strict=True))
    fold = split.X_train, split.y_train, split.X_test, split.y_test
    try:
        scores = score_grid(Cs, None if gammas == [None] else gammas, [fold], scorer)
    except (ValueError, MemoryError):  # the plain fits then tell which settings fail, and why
        return {}
    return {one: scores[Cs.index(C), gammas.index(gamma), 0] for one, (C, gamma) in points.items()}


def _fitted(setting: Setting, trial: Trial, split: Split) -> Any:
    model = setting.model(trial.random_state, split)
    # Copies, so that a solver cannot spoil the data of the next.
    model.fit(split.X_train.copy(), split.y_train.copy())
    return model


def _fit_and_score(setting: Setting, trial: Trial, split: Split, errors: list[Exception]) -> float:
    try:
        return setting.scorer()(_fitted(setting, trial, split), split.X_test.copy(), split.y_test)
    except Exception as error:
        # Without its traceback, the error holds no model or data.
        errors.append(error.with_traceback(None))
        return np.nan
