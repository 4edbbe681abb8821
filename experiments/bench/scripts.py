"""Whole scripts in a new process, with their imports and their loading of machine code."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial

from experiments.bench.inputs import Inputs
from experiments.bench.race import Match, Race, require
from svmrepro.runtime.process import ONE_THREAD

_FIT = """
from sklearn.datasets import load_iris
from {module} import SVC

X, y = load_iris(return_X_y=True)
print(SVC().fit(X, y).score(X, y))
"""
_TUNE = """
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import scale

X, y = load_breast_cancer(return_X_y=True)
Cs, gammas = [2.0**k for k in range(-5, 16, 2)], [2.0**k for k in range(-15, 4, {step})]
folds = StratifiedKFold(5, shuffle=True, random_state=0)
{search}
print(search.fit(scale(X), y).best_score_)
"""
_OUR_SEARCH = "from svmrepro import SVMCV\nsearch = SVMCV(Cs=Cs, gammas=gammas, cv=folds)"
_THEIR_SEARCH = (
    "from sklearn.model_selection import GridSearchCV\nfrom sklearn.svm import SVC\n"
    "search = GridSearchCV(SVC(), {'C': Cs, 'gamma': gammas}, cv=folds)"
)


def races(inputs: Inputs) -> Iterator[Race]:
    ours, theirs = (_FIT.format(module=module) for module in ("svmrepro", "sklearn.svm"))
    yield _race("a whole script on iris", {"SVC": ours, "sklearn SVC": theirs}, 1 / 1.5, inputs)
    tune = partial(_TUNE.format, step=10 if inputs.quick else 2)
    scripts = {"SVMCV": tune(search=_OUR_SEARCH), "GridSearchCV(SVC)": tune(search=_THEIR_SEARCH)}
    yield _race("a whole script that tunes on breast cancer", scripts, 2, inputs)


def _race(work: str, scripts: dict[str, str], target: float, inputs: Inputs) -> Race:
    ours, peer = scripts
    calls = {name: partial(_printed_score, script) for name, script in scripts.items()}
    matches = [Match(ours, (peer,), _same_score, target)]
    return Race(work, dict(calls), matches, least_rounds=1 if inputs.quick else 5)


def _printed_score(script: str) -> float:
    # An installed package has its bytecode cached, so this one may write its own.
    variables = os.environ | ONE_THREAD | {"PYTHONDONTWRITEBYTECODE": ""}
    return float(subprocess.check_output([sys.executable, "-c", script], env=variables))


def _same_score(ours: float, theirs: float) -> str:
    return require(abs(ours - theirs) <= 0.005, f"scores of {ours:.4f} and {theirs:.4f}")
