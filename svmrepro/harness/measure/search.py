"""How an estimator offers a search over C and γ that is quicker than a fit for each setting.

`_own_search`
    A class attribute that maps each parameter to the parameter which lists its candidates, as in
    `{"C": "Cs"}`. The estimator chooses among them in `fit`, and keeps its choice as `C_`. If it
    has the parameter `scoring`, that receives the sweep's metric.
`_score_grid(Cs, gammas, folds, scoring)`
    A method that returns the scores of shape (n_Cs, n_gammas, n_folds), with NaN where a fit
    failed. `tune` calls it with folds of (X_train, y_train, X_test, y_test).
`_search_on(folds, scoring)`
    A method of a search without the parameter `cv`. It returns one that uses these folds.
"""

from collections.abc import Callable
from typing import Any

from svmrepro.datasets.base import SearchFolds

_DEFAULT_FOLDS = 5


def own_search(estimator: Any) -> dict[str, str]:
    return getattr(type(estimator), "_own_search", {})


def following_rule(estimator: Any, folds: SearchFolds, random_state: int, scorer: Any) -> Any:
    """Make a solver that searches, such as SVMCV or GridSearchCV, use the data's own folds."""
    last = estimator.steps[-1][1] if hasattr(estimator, "steps") else estimator
    name = type(last).__name__
    # CalibratedClassifierCV chooses nothing, and needs every row to be tested once.
    is_search = own_search(last) or (name.endswith("CV") and name != "CalibratedClassifierCV")
    if is_search and isinstance(n_folds := getattr(last, "cv", ""), int | None):
        last.set_params(cv=folds.divide(n_folds or _DEFAULT_FOLDS, random_state))
    elif hasattr(estimator, "_search_on") and folds.protocol.rule.column:
        return estimator._search_on(folds.divide(_DEFAULT_FOLDS, random_state), scorer)
    return estimator


def grid_search(estimator: Any) -> Callable | None:
    # A subclass may train in another way, so it does not inherit the offer.
    return estimator._score_grid if "_score_grid" in vars(type(estimator)) else None
