"""Tuning

Both sides search the same grid on the same five folds of standardised data, and then refit.
`SVMCV` tries C = 2⁻⁵, 2⁻³, … 2¹⁵ and γ = 2⁻¹⁵, 2⁻¹³, … 2³. Its small grids have C = 1 and 10, and
γ = 0.01 and 0.1. On text, C is 0.1, 1 and 10. scikit-learn-intelex joins on svmguide3 and dna, the
only sets where it beat scikit-learn on a sample of the grid.

The regressors try C = 2⁻³, 2⁻¹, … 2⁹ and γ = 2⁻⁹, 2⁻⁷, … 2, and `SVRCV` also ε = 0.05 and 0.2.
They predict the first column of svmguide1, and the logarithm of spambase's number of capitals.

`KernelRidge` gets a large constant in its kernel, which gives it an intercept like ours. `UPSVRCV`
meets it on the same folds, and by its default of leave-one-out. The setting that leave-one-out
chooses must score within 0.01 of the peer's best on the folds. `UPSVMCV` takes 2,000 rows, with the
values of C of `SVMCV` and every second γ unless the row names others.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.datasets import load_diabetes, make_blobs, make_friedman1
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold, cross_val_score
from sklearn.preprocessing import scale
from sklearn.svm import SVC, SVR, LinearSVC
from sklearn.utils.multiclass import _ovr_decision_function

import svmrepro
from experiments.bench.inputs import (
    Agreement,
    Data,
    Inputs,
    fitting,
    gaussians,
    has_intelex,
    intelex,
    many_classes,
    texts,
)
from experiments.bench.race import INTELEX, Group, Match, Race, Task, require

TWO_CLASSES, MANY_CLASSES = Group("SVMCV, two classes", 100), Group("SVMCV, many classes", 80)
REGRESSION = Group("SVRCV", 30)
PROXIMAL = Group("UPSVRCV")
SMALL_GRIDS = Group("SVMCV, small grids and text")
_SETS = {
    TWO_CLASSES: ("heart", "ionosphere", "banknote", "svmguide1", "svmguide3", "spambase"),
    MANY_CLASSES: ("svmguide2", "dna", "digits"),
}
_SETS_FOR_INTELEX = "svmguide3", "dna"  # on all sets, it would add a quarter of an hour
Grid = tuple[Any, Any]  # the values of C and of γ
# The grid of "A Practical Guide to Support Vector Classification".
GRID: Grid = 2.0 ** np.arange(-5, 16, 2), 2.0 ** np.arange(-15, 4, 2)
_REGRESSION_GRID: Grid = 2.0 ** np.arange(-3, 10, 2), 2.0 ** np.arange(-9, 2, 2)
SMALL_GRID: Grid = [1.0, 10.0], [0.01, 0.1]
_EPSILONS = [0.05, 0.2]
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
_PLAIN_FOLDS = KFold(5, shuffle=True, random_state=0)
_REGRESSION_SETS = {"diabetes": 442, "Friedman 1": 1000, "spambase": 2000, "svmguide1": 2000}
_TOL = 1e-3
# We count smaller RBF values as zero, where SVC lets them break a tie between two classes.
_TIED = np.exp(-100)


def tasks(inputs: Inputs) -> Iterator[Task]:
    grid, short_grid = (SMALL_GRID, SMALL_GRID) if inputs.quick else (GRID, _REGRESSION_GRID)
    for group, names in _SETS.items():
        target, peer = 20 if group == TWO_CLASSES else 1, SVC(break_ties=True)
        for name in names:
            load = partial(inputs.standardised, name)
            race = partial(_against_svc, load, grid, peer, target, name in _SETS_FOR_INTELEX)
            yield Task(name, race, group)
    for name, n_rows in _REGRESSION_SETS.items():
        # SVR would need four minutes for 2,000 rows of svmguide1.
        n_rows = inputs.rows(1000 if name == "svmguide1" else n_rows)
        race = partial(_against_svr, partial(_regression, inputs, name, n_rows), short_grid)
        yield Task(f"{name}, {n_rows:,} rows", race, REGRESSION)
    for name, n_rows in _REGRESSION_SETS.items():
        load = partial(_regression, inputs, name, n_rows := inputs.rows(n_rows))
        race = partial(_against_kernel_ridge, "UPSVRCV", load, short_grid, 10)
        yield Task(f"{name}, {n_rows:,} rows", race, PROXIMAL)
    n_rows = inputs.rows(2000)
    spambase, low_rank = (
        partial(inputs.standardised, "spambase", n_rows),
        partial(gaussians, n_rows),
    )
    many_Cs = np.logspace(-4, 2, 2 if inputs.quick else 30)
    for name, data, own_grid, target in (
        ("spambase", spambase, (grid[0], grid[1][::2]), 10),
        ("Gaussians, γ = 1/8", low_rank, (grid[0], [1 / 8]), 10),
        ("Gaussians, γ = 1/8, 30 values of C from 1e-4 to 100", low_rank, (many_Cs, [1 / 8]), 25),
    ):
        race = partial(_against_kernel_ridge, "UPSVMCV", data, own_grid, target)
        yield Task(name, race, Group("UPSVMCV"))
    yield from _small_grids(inputs)


def _small_grids(inputs: Inputs) -> Iterator[Task]:
    n_rows = inputs.rows(10_000)
    blobs = partial(make_blobs, n_rows, 10, centers=2, random_state=0)
    race = partial(_against_svc, blobs, SMALL_GRID, SVC(), 1)
    yield Task(f"2 separate classes, {n_rows:,} × 10", race, SMALL_GRIDS)
    for n_classes, size, kernel in (100, 6, "rbf"), (40, 10, "sigmoid"):
        data = partial(many_classes, 6 if inputs.quick else n_classes, size)
        race = partial(_against_svc, data, SMALL_GRID, SVC(kernel=kernel), 1)
        yield Task(f"{n_classes} classes of {size} rows, {kernel}", race, SMALL_GRIDS)
    # On few rows, a small C leaves the intercept to its penalty, which only LinearSVC has.
    Cs = np.array([10.0] if inputs.quick else [0.1, 1, 10])
    for p in 1, 2:
        work = f"text, {n_rows:,} × 50,000, linear, p = {p}"
        yield Task(work, partial(_against_liblinear, n_rows, Cs, p), SMALL_GRIDS)


def _regression(inputs: Inputs, name: str, n_rows: int) -> Data:
    if name == "diabetes":
        X, y = load_diabetes(return_X_y=True)
    elif name == "Friedman 1":
        X, y = make_friedman1(n_rows, noise=1, random_state=0)
    else:
        return inputs.regression(name, n_rows)
    return scale(X[:n_rows]), scale(y[:n_rows])


def same_scores(two_rows: float = 0, rescore: Callable[[dict], float] | None = None) -> Agreement:
    """`rescore` gives the peer's score with our ties, for each setting whose scores differ."""

    def agree(ours: Any, peer: Any) -> str:
        own, theirs = (search.cv_results_["mean_test_score"] for search in (ours, peer))
        differences, limit = np.abs(own - theirs), max(0.005, two_rows) + 1e-12
        finding = f"mean scores differ by {differences.max():.4f} at most"
        if rescore and len(apart := np.flatnonzero(differences > limit)):
            for index in apart:
                differences[index] = abs(own[index] - rescore(peer.cv_results_["params"][index]))
            finding += f", and by {differences.max():.4f} with ties broken alike"
            finding += f" in {len(apart)} settings"
        return require(differences.max() <= limit, finding)

    return agree


def _race(ours: Any, peer: GridSearchCV, data: Data, agree: Agreement, target: float) -> Race:
    names = type(ours).__name__, f"GridSearchCV({type(peer.estimator).__name__})"
    return Race(fitting({names[0]: ours, names[1]: peer}, *data), [Match(*names, agree, target)])


def _against_svc(
    load: Callable[[], Data], grid: Grid, svc: SVC, target: float, with_intelex: bool = False
) -> Race:
    X, y = load()

    def accuracy_with_our_ties(model: SVC, X_test: Any, y_test: Any) -> float:
        values = model.decision_function(X_test)
        values[np.abs(values) < _TIED] = 0.0
        # The peer's own vote, since ours would hide a fault of its own.
        scores = _ovr_decision_function(values < 0, -values, len(model.classes_))
        return np.mean(model.classes_[scores.argmax(axis=1)] == y_test)

    def rescore(setting: dict) -> float:
        model = SVC(kernel=svc.kernel, decision_function_shape="ovo", **setting)
        return cross_val_score(model, X, y, cv=FOLDS, scoring=accuracy_with_our_ties).mean()

    ours = svmrepro.SVMCV(*grid, FOLDS, kernel=svc.kernel)
    peer = GridSearchCV(svc, {"C": grid[0], "gamma": grid[1]}, cv=FOLDS)
    agree = same_scores(2 / len(y), rescore if y.max() > 1 else None)
    race = _race(ours, peer, (X, y), agree, target)
    if with_intelex and has_intelex():
        other = clone(peer).set_params(estimator=intelex("SVC", 1, break_ties=True))
        race.calls[INTELEX] = partial(other.fit, X, y)
    return race


def _against_svr(load: Callable[[], Data], grid: Grid) -> Race:
    ours = svmrepro.SVRCV(*grid, _EPSILONS, _PLAIN_FOLDS, tol=_TOL)
    settings = {"C": grid[0], "epsilon": _EPSILONS, "gamma": grid[1]}
    peer = GridSearchCV(SVR(tol=_TOL), settings, cv=_PLAIN_FOLDS)
    return _race(ours, peer, load(), same_scores(), 15)


def _against_liblinear(n_texts: int, Cs: np.ndarray, p: int) -> Race:
    loss = "hinge" if p == 1 else "squared_hinge"
    ours = svmrepro.SVMCV(Cs, cv=FOLDS, kernel="linear", p=p)
    # Its squared hinge loss lacks the factor ½.
    peer = GridSearchCV(LinearSVC(loss=loss, tol=_TOL, random_state=0), {"C": Cs / p}, cv=FOLDS)
    return _race(ours, peer, texts(n_texts, 50_000, 2), same_scores(2 / n_texts), 1.5)


class _RidgeWithIntercept(KernelRidge):
    """A large constant in the kernel acts as an intercept whose penalty is negligible."""

    def _get_kernel(self, X: Any, Y: Any = None) -> np.ndarray:
        K = super()._get_kernel(X, Y)
        return np.add(K, 1e5, out=K)


def _against_kernel_ridge(name: str, load: Callable[[], Data], grid: Grid, target: float) -> Race:
    (X, y), (Cs, gammas), peer = load(), grid, "GridSearchCV(KernelRidge)"
    accuracy = make_scorer(lambda labels, values: np.mean(np.sign(values) == labels))
    ridges = GridSearchCV(
        _RidgeWithIntercept(kernel="rbf"),
        {"alpha": 1 / np.array(Cs), "gamma": gammas},
        scoring=accuracy if name == "UPSVMCV" else "r2",
        cv=_PLAIN_FOLDS,
    )

    def chooses_as_well(ours: Any, theirs: Any) -> str:
        score = theirs.cv_results_["mean_test_score"][ours.best_index_]
        finding = f"the chosen settings score {score:.4f} against {theirs.best_score_:.4f}"
        return require(score >= theirs.best_score_ - 0.01, finding)

    search = partial(getattr(svmrepro, name), Cs, gammas=gammas)
    models = {f"{name}, leave-one-out": search(), peer: ridges}
    matches = [Match(f"{name}, leave-one-out", peer, chooses_as_well, target)]
    if name == "UPSVRCV":
        models[f"{name}, five folds"] = search(cv=_PLAIN_FOLDS)
        matches.append(Match(f"{name}, five folds", peer, same_scores(), target))
    return Race(fitting(models, X, y), matches)
