"""Whole scripts

Each script runs in a new process. Its time includes the imports, and the loading of machine code
that was compiled before.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial

from experiments.bench.inputs import PEER, Inputs
from experiments.bench.race import Group, Match, Race, Task, require

# An installed package has its bytecode cached, so this one may write its own.
ENVIRONMENT = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": ""}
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


def tasks(inputs: Inputs) -> Iterator[Task]:
    group = Group("Whole scripts")
    fits = {"SVC": _FIT.format(module="svmrepro"), PEER: _FIT.format(module="sklearn.svm")}
    yield Task("a fit to iris", partial(_race, fits, 1 / 1.5), group)
    tune = partial(_TUNE.format, step=20 if inputs.quick else 2)
    tunes = {"SVMCV": tune(search=_OUR_SEARCH), "GridSearchCV(SVC)": tune(search=_THEIR_SEARCH)}
    yield Task("tuning on breast cancer", partial(_race, tunes, 2), group)


def _race(scripts: dict[str, str], target: float) -> Race:
    ours, peer = scripts
    calls: dict = {name: partial(_printed_score, script) for name, script in scripts.items()}
    return Race(calls, [Match(ours, peer, _same_score, target)], repeats_slow_calls=True)


def _printed_score(script: str) -> float:
    command = [sys.executable, "-c", script]
    return float(subprocess.check_output(command, env=os.environ | ENVIRONMENT))


def _same_score(ours: float, theirs: float) -> str:
    return require(abs(ours - theirs) <= 0.005, f"scores of {ours:.4f} and {theirs:.4f}")
