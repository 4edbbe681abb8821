"""How an estimator offers a search over C and γ that is quicker than a fit for each setting.

`_own_search`
    A class attribute that maps each parameter to the parameter which lists its candidates, as in
    `{"C": "Cs"}`. The estimator chooses among them in `fit`, and keeps its choice as `C_`. If it
    has the parameter `scoring`, that receives the sweep's metric.
`_score_grid(Cs, gammas, folds, scoring)`
    A method that returns the scores of shape (n_Cs, n_gammas, n_folds), with NaN where a fit
    failed. `tune` calls it with folds of (X_train, y_train, X_test, y_test).
"""

from collections.abc import Callable
from typing import Any


def own_search(estimator: Any) -> dict[str, str]:
    return getattr(type(estimator), "_own_search", {})


def grid_search(estimator: Any) -> Callable | None:
    # A subclass may train in another way, so it does not inherit the offer.
    return estimator._score_grid if "_score_grid" in vars(type(estimator)) else None
